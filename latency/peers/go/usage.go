package main

import (
	"bytes"
	"fmt"
	"log"
	"os"
	"runtime/debug"
	"syscall"
	"time"
	"unsafe"
)

var epoch = time.Now()

func monotonicNow() int64 { return int64(time.Since(epoch)) }

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// The clocks of CPU time, which package syscall does not name.
const processClock, threadClock = 2, 3

func readClock(clock uintptr) int64 {
	var reading syscall.Timespec
	syscall.RawSyscall(syscall.SYS_CLOCK_GETTIME, clock, uintptr(unsafe.Pointer(&reading)), 0)
	return reading.Nano()
}

// threadUsage is what the kernel has counted for the thread that a goroutine is on.
type threadUsage struct {
	thread                         int
	onCPU, queued, waits, switches int64
}

// refresh reads the run-queue time only if it can have changed, since it is the dearest reading.
func (u *threadUsage) refresh() {
	var counts syscall.Rusage
	thread, onCPU := syscall.Gettid(), readClock(threadClock)
	check(syscall.Getrusage(syscall.RUSAGE_THREAD, &counts))
	switches := counts.Nvcsw + counts.Nivcsw
	if thread != u.thread || switches != u.switches {
		u.queued = readQueued()
	}
	*u = threadUsage{thread, onCPU, u.queued, counts.Nvcsw, switches}
}

// readQueued parses by hand, so that measuring leaves next to no garbage.
func readQueued() (queued int64) {
	var text [96]byte
	file, err := syscall.Open("/proc/thread-self/schedstat", syscall.O_RDONLY, 0)
	check(err)
	_, err = syscall.Read(file, text[:])
	check(err)
	check(syscall.Close(file))
	for at := bytes.IndexByte(text[:], ' ') + 1; text[at] != ' '; at++ {
		queued = queued*10 + int64(text[at]-'0')
	}
	return queued
}

// processUsage is the first four numbers of a window's record, counted from the start.
func processUsage() [4]int64 {
	var stats debug.GCStats
	debug.ReadGCStats(&stats)
	return [4]int64{monotonicNow(), readClock(processClock), stats.NumGC, int64(replacements.Load())}
}

func statusBytes(field string) int64 {
	status, err := os.ReadFile("/proc/self/status")
	check(err)
	_, rest, _ := bytes.Cut(status, []byte(field))
	var kib int64
	_, err = fmt.Sscan(string(rest), &kib)
	check(err)
	return kib << 10
}
