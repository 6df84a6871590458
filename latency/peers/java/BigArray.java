final class BigArray extends Workload {
  private final long[][] slots;
  private final int[] recent;
  private final Cursor cursor;

  BigArray(Spec spec) {
    slots = new long[(int) (spec.arrayBytes() / Long.BYTES) >> spec.halvings()][];
    recent = new int[(1 << 20) >> spec.halvings()];
    cursor = new Cursor(recent.length);
  }

  @Override
  void run(long i) {
    int j = cursor.next();
    long[] oldest = slots[recent[j]];
    if (oldest != null) {
      sequence.mix(oldest[(int) (i & 15)]);
      slots[recent[j]] = null;
    }
    recent[j] = sequence.below(slots.length);
    slots[recent[j]] = sequence.blob(16);
  }
}
