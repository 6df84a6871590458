package main

type treeNode struct {
	left, right *treeNode
	value       uint64
}

func buildTree(depth, value uint64) *treeNode {
	node := &treeNode{value: value}
	if depth > 0 {
		node.left = buildTree(depth-1, 2*value)
		node.right = buildTree(depth-1, 2*value+1)
	}
	return node
}

func (node *treeNode) walk() uint64 {
	if node.left == nil {
		return node.value
	}
	return node.value + node.left.walk() + node.right.walk()
}

func buildYoung(s *sequence, i uint64) *treeNode { return buildTree(8+s.below(3), i) }

func trees(spec spec, s *sequence) workload {
	old := make([]*treeNode, spec.multiple)
	for tree := range old {
		old[tree] = buildTree(21-spec.halvings, 1)
	}
	return workload{
		run: func(i uint64) { s.mix(buildYoung(s, i).walk()) },
		finalValue: func() (sum uint64) {
			for _, tree := range old {
				sum += tree.walk()
			}
			return sum
		},
	}
}

func keptTrees(spec spec, s *sequence) workload {
	result := trees(spec, s)
	var kept [64]*treeNode
	for slot := range kept {
		kept[slot] = buildYoung(s, uint64(slot))
	}
	result.run = func(i uint64) {
		s.mix(kept[i%64].walk())
		kept[i%64] = buildYoung(s, i)
	}
	return result
}
