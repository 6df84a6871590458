final class Cache extends Workload {
  private static final class Entry {
    Entry next;
    long[] value;
    long key;
  }

  private final int entries;
  private final int tableBits;
  private final int indexBits;
  private final Entry[] table;
  private Entry[] served;
  private Entry[] building;
  private long built;

  Cache(Spec spec) {
    entries = 1_000_000 >> spec.halvings();
    tableBits = 20 - spec.halvings();
    indexBits = 16 - spec.halvings();
    table = new Entry[1 << tableBits];
    building = new Entry[1 << indexBits];
    for (long key = 0; key < entries; key++) push(table, tableBits, key).value = newValue();
    for (long key = 0; key < entries; key++) growIndex();
  }

  @Override
  void run(long i) {
    long key = sequence.below(1 + sequence.below(1 + sequence.below(entries)));
    Entry entry = table[hash(key, tableBits)];
    while (entry.key != key) entry = entry.next;
    if (sequence.below(10) == 0) {
      entry.value = newValue();
    } else {
      sequence.mix(entry.value[(int) (i & 7)]);
    }
    if ((i & 3) == 0) growIndex();
  }

  @Override
  long period() {
    return 4L * entries;
  }

  private static int hash(long key, int bits) {
    return (int) ((key * Sequence.GOLDEN) >>> (64 - bits));
  }

  private static Entry push(Entry[] buckets, int bits, long key) {
    int bucket = hash(key, bits);
    Entry entry = new Entry();
    entry.key = key;
    entry.next = buckets[bucket];
    buckets[bucket] = entry;
    return entry;
  }

  private long[] newValue() {
    return sequence.blob(8 + sequence.below(121));
  }

  private void growIndex() {
    push(building, indexBits, built);
    if (++built < entries) return;
    if (served != null) sequence.mix(served[sequence.below(served.length)].key);
    served = building; // Drops a whole index.
    building = new Entry[served.length];
    built = 0;
  }
}
