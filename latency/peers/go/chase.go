package main

type listNode struct {
	next   *listNode
	values [2]uint64
}

func chase(_ spec, s *sequence) workload {
	var lists [2]*listNode
	for j := 0; j < 512; j++ {
		list := &lists[s.below(2)]
		*list = &listNode{*list, [2]uint64{s.next(), s.next()}}
	}
	return workload{run: func(i uint64) {
		var sum uint64
		for node := lists[s.below(2)]; node != nil; node = node.next {
			sum += node.values[i%2]
		}
		s.mix(sum)
	}}
}
