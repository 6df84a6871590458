package main

type entry struct {
	next  *entry
	value *[8]uint64 // The first words of the value, which keep all of it alive.
	key   uint64
}

func hash(key, bits uint64) uint64 { return (key * golden) >> (64 - bits) }

func push(head **entry, key uint64) *entry {
	*head = &entry{next: *head, key: key}
	return *head
}

func cache(spec spec, s *sequence) workload {
	entries := uint64(1_000_000) >> spec.halvings
	tableBits, indexBits := 20-spec.halvings, 16-spec.halvings
	table, building := make([]*entry, 1<<tableBits), make([]*entry, 1<<indexBits)
	var served []*entry
	var built uint64
	newValue := func() *[8]uint64 { return (*[8]uint64)(s.blob(8 + s.below(121))) }
	growIndex := func() {
		push(&building[hash(built, indexBits)], built)
		if built++; built < entries {
			return
		}
		if served != nil {
			s.mix(served[s.below(1<<indexBits)].key)
		}
		served, building, built = building, make([]*entry, 1<<indexBits), 0 // Drops a whole index.
	}

	for key := uint64(0); key < entries; key++ {
		push(&table[hash(key, tableBits)], key).value = newValue()
	}
	for key := uint64(0); key < entries; key++ {
		growIndex()
	}
	return workload{period: 4 * entries, run: func(i uint64) {
		key := s.below(1 + s.below(1+s.below(entries)))
		found := table[hash(key, tableBits)]
		for found.key != key {
			found = found.next
		}
		if s.below(10) == 0 {
			found.value = newValue()
		} else {
			s.mix(found.value[i%8])
		}
		if i%4 == 0 {
			growIndex()
		}
	}}
}
