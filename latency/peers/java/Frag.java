final class Frag extends Workload {
  private final long[][] kept;
  private final long[][] ring;
  private final Cursor cursor;
  private int count;

  Frag(Spec spec) {
    long[][] all = new long[(1 << 24) >> spec.halvings()][];
    kept = new long[spec.halvings() == 0 ? 1_700_000 : all.length / 4][];
    ring = new long[(1 << 18) >> spec.halvings()][];
    cursor = new Cursor(ring.length);
    for (int j = 0; j < all.length; j++) all[j] = sequence.blob(8);
    for (int j = 0; j < all.length; j++) {
      if (sequence.below(10) == 0) kept[count++] = all[j];
      all[j] = null;
    }
  }

  @Override
  void run(long i) {
    sequence.mix(kept[sequence.below(count)][(int) (i & 7)]);
    ring[cursor.next()] = sequence.blob(32);
  }

  @Override
  long liveBytes() {
    return Long.BYTES * (kept.length + 8L * count + 33L * ring.length);
  }
}
