class Trees extends Workload {
  private static final class Node {
    Node left;
    Node right;
    long value;
  }

  private final Node[] old;

  Trees(Spec spec) {
    old = new Node[spec.multiple()];
    for (int tree = 0; tree < old.length; tree++) old[tree] = build(21 - spec.halvings(), 1);
  }

  @Override
  void run(long i) {
    sequence.mix(walk(buildYoung(i)));
  }

  @Override
  long conclude(long checksum) {
    long sum = 0;
    for (Node tree : old) sum += walk(tree);
    return checksum * 31 + sum;
  }

  final Node buildYoung(long i) {
    return build(8 + sequence.below(3), i);
  }

  private static Node build(int depth, long value) {
    Node node = new Node();
    node.value = value;
    if (depth > 0) {
      node.left = build(depth - 1, 2 * value);
      node.right = build(depth - 1, 2 * value + 1);
    }
    return node;
  }

  private static long walk(Node node) {
    return node.left != null ? node.value + walk(node.left) + walk(node.right) : node.value;
  }

  static final class Kept extends Trees {
    private final Node[] ring = new Node[64];

    Kept(Spec spec) {
      super(spec);
      for (int slot = 0; slot < ring.length; slot++) ring[slot] = buildYoung(slot);
    }

    @Override
    void run(long i) {
      int slot = (int) (i & 63);
      sequence.mix(walk(ring[slot]));
      ring[slot] = buildYoung(i);
    }
  }
}
