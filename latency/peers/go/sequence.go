package main

const golden = 0x9E3779B97F4A7C15

// sequence gives the random numbers that drive a workload, and sums what it reads back.
type sequence struct {
	state, checksum uint64
	_               [112]byte // Keeps the sequences of two threads off one cache line.
}

func newSequence() *sequence { return &sequence{state: golden} }

func (s *sequence) next() uint64 {
	x := s.state
	x ^= x << 13
	x ^= x >> 7
	x ^= x << 17
	s.state = x
	return x
}

func (s *sequence) below(bound uint64) uint64 { return ((s.next() >> 32) * bound) >> 32 }

func (s *sequence) mix(value uint64) { s.checksum = s.checksum*31 + value }

// blob returns a slice, of which callers keep an array pointer: one word, as in C++.
func (s *sequence) blob(size uint64) []uint64 {
	words, first := make([]uint64, size), s.next()
	for j := range words {
		words[j] = first + uint64(j)
	}
	return words
}

// cursor is an index that goes round an array without a division.
type cursor struct{ size, at int }

func (c *cursor) next() int {
	if c.at == c.size {
		c.at = 0
	}
	c.at++
	return c.at - 1
}
