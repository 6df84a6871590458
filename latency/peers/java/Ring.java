final class Ring extends Workload {
  private final long[][] slots;
  private final Cursor cursor;

  Ring(Spec spec) {
    slots = new long[(spec.multiple() * 200_000) >> spec.halvings()][];
    cursor = new Cursor(slots.length);
  }

  @Override
  void run(long i) {
    int slot = cursor.next();
    if (slots[slot] != null) sequence.mix(slots[slot][(int) (i & 127)]);
    slots[slot] = sequence.blob(128);
  }
}
