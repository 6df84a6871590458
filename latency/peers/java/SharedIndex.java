import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;

/** The search tree of shared-readers, and the thread that replaces its nodes. */
final class SharedIndex {
  private static final int KEYS = (1 << 16) - 1;
  private static final int BATCH = 200;
  private static final long BATCH_PERIOD = 2_000_000;

  // The values are fields, since an array would be a second object.
  private static final class Node {
    volatile Node left;
    volatile Node right;
    long key;
    long a, b, c, d;

    // Both are read, so that the choice need not be a branch; in C++ it is an index.
    Node toward(long wanted) {
      Node lower = left;
      Node higher = right;
      return wanted > key ? higher : lower;
    }
  }

  final AtomicLong replacements = new AtomicLong();
  private final Node head = new Node();

  SharedIndex() {
    head.right = build((KEYS + 1) / 2, (KEYS + 1) / 4);
    Thread writer = new Thread(this::write);
    writer.setDaemon(true);
    writer.start();
  }

  final class Reader extends Workload {
    @Override
    void run(long i) {
      long key = 1 + sequence.below(KEYS);
      Node node = head.right;
      while (node.key != key) node = node.toward(key);
      sequence.mix(switch ((int) (i & 3)) {
        case 0 -> node.a;
        case 1 -> node.b;
        case 2 -> node.c;
        default -> node.d;
      });
    }
  }

  private static Node build(long key, long step) {
    Node node = new Node();
    node.key = key;
    node.a = key * Sequence.GOLDEN;
    node.b = node.a + 1;
    node.c = node.a + 2;
    node.d = node.a + 3;
    if (step > 0) {
      node.left = build(key - step, step / 2);
      node.right = build(key + step, step / 2);
    }
    return node;
  }

  private void write() {
    Sequence sequence = new Sequence();
    for (long due = System.nanoTime(); ; due += BATCH_PERIOD) {
      while (System.nanoTime() < due) LockSupport.parkNanos(due - System.nanoTime());
      for (int j = 0; j < BATCH; j++) replace(1 + sequence.below(KEYS));
      replacements.addAndGet(BATCH);
    }
  }

  private void replace(long key) {
    Node parent = head;
    while (parent.toward(key).key != key) parent = parent.toward(key);
    Node old = parent.toward(key);
    Node fresh = new Node();
    fresh.key = key;
    fresh.a = old.a;
    fresh.b = old.b;
    fresh.c = old.c;
    fresh.d = old.d;
    fresh.left = old.left;
    fresh.right = old.right;
    if (key > parent.key) {
      parent.right = fresh;
    } else {
      parent.left = fresh;
    }
  }
}
