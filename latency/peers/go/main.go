// Runs one workload for tandem-latency, and prints the records of ../protocol.h.
package main

import (
	"bufio"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"strings"
	"syscall"
)

// spec is the command line, as peer_arguments() in ../protocol.cpp writes it.
type spec struct {
	family                                 string
	arrayBytes, multiple, halvings, warmUp uint64
	threads                                int
	length, rate, stallThreshold           int64
}

var setUps = map[string]func(spec, *sequence) workload{
	"ring": ring, "trees": trees, "trees-kept": keptTrees, "cache": cache, "bigarray": bigArray,
	"shared-readers": sharedReader, "chase": chase, "churn": churn, "frag": frag,
}

// adviseHugePages marks the addresses that the heap will use, since Go has no option for that.
// Where huge pages are refused, the heap does without.
func adviseHugePages() {
	_ = syscall.Madvise(make([]byte, debug.SetMemoryLimit(-1)), syscall.MADV_HUGEPAGE)
	runtime.GC()
}

// work sends its worker when it is ready and after the window, and waits to be told to go on.
func work(spec spec, start <-chan bool, idle chan<- *worker, results chan<- [2]uint64) {
	s := newSequence()
	w := &worker{workload: setUps[spec.family](spec, s)}
	w.meter = stallMeter{threshold: spec.stallThreshold, stalls: make([]stall, 0, 1<<12)}
	w.runWindow(0, 0, spec.warmUp)
	proof := sequence{checksum: s.checksum}
	if spec.rate != 0 {
		w.period = 0
	}
	idle <- w
	<-start
	w.runWindow(spec.length, spec.rate, w.period)
	idle <- w
	<-start
	if w.finalValue != nil {
		proof.mix(w.finalValue())
	}
	results <- [2]uint64{proof.checksum, w.liveBytes}
}

func main() {
	var spec spec
	_, err := fmt.Sscan(strings.Join(os.Args[1:], " "), &spec.family, &spec.arrayBytes,
		&spec.multiple, &spec.halvings, &spec.warmUp, &spec.threads, &spec.length,
		&spec.rate, &spec.stallThreshold)
	check(err)
	if spec.family != "frag" {
		adviseHugePages()
	}

	out := bufio.NewWriter(os.Stdout)
	workers := make([]*worker, spec.threads)
	start, idle, results := make(chan bool), make(chan *worker), make(chan [2]uint64)
	awaitAll := func() {
		for j := range workers {
			workers[j] = <-idle
		}
	}
	for range workers {
		go work(spec, start, idle, results)
	}
	awaitAll()
	before := processUsage()
	for range workers {
		start <- true
	}
	awaitAll()
	after := processUsage()
	for _, w := range workers {
		w.report(out)
	}
	fmt.Fprintln(out, "window", after[0]-before[0], after[1]-before[1], after[2]-before[2],
		after[3]-before[3], statusBytes("VmRSS:"), statusBytes("VmHWM:"))
	if spec.family == "frag" {
		debug.FreeOSMemory()
		fmt.Fprintln(out, "released", statusBytes("VmRSS:"))
	}
	close(start)
	for range workers {
		result := <-results
		fmt.Fprintln(out, "result", result[0], result[1])
	}
	check(out.Flush())
}
