package main

import (
	"sync"
	"sync/atomic"
	"time"
)

const (
	indexKeys   = 1<<16 - 1
	batch       = 200
	batchPeriod = 2 * time.Millisecond
)

type indexNode struct {
	children [2]atomic.Pointer[indexNode]
	key      uint64
	values   [4]uint64
}

// The search tree of shared-readers. The first reader builds it, and starts its writer.
var (
	indexRoot    atomic.Pointer[indexNode]
	indexStarted sync.Once
	replacements atomic.Uint64
)

func buildIndex(key, step uint64) *indexNode {
	first := key * golden
	node := &indexNode{key: key, values: [4]uint64{first, first + 1, first + 2, first + 3}}
	if step > 0 {
		node.children[0].Store(buildIndex(key-step, step/2))
		node.children[1].Store(buildIndex(key+step, step/2))
	}
	return node
}

// findKey returns the node of a key, and the link that leads to it.
func findKey(key uint64) (*atomic.Pointer[indexNode], *indexNode) {
	link := &indexRoot
	for {
		node := link.Load()
		if node.key == key {
			return link, node
		}
		link = &node.children[(node.key-key)>>63] // No branch, as in C++.
	}
}

func replaceNodes() {
	s := newSequence()
	for due := time.Now(); ; due = due.Add(batchPeriod) {
		time.Sleep(time.Until(due))
		for j := 0; j < batch; j++ {
			link, old := findKey(1 + s.below(indexKeys))
			fresh := &indexNode{key: old.key, values: old.values}
			fresh.children[0].Store(old.children[0].Load())
			fresh.children[1].Store(old.children[1].Load())
			link.Store(fresh)
		}
		replacements.Add(batch)
	}
}

func sharedReader(_ spec, s *sequence) workload {
	indexStarted.Do(func() {
		indexRoot.Store(buildIndex((indexKeys+1)/2, (indexKeys+1)/4))
		go replaceNodes()
	})
	return workload{run: func(i uint64) {
		_, node := findKey(1 + s.below(indexKeys))
		s.mix(node.values[i%4])
	}}
}
