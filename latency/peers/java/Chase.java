final class Chase extends Workload {
  private static final class Node {
    Node next;
    long even;
    long odd;
  }

  private final Node[] lists = new Node[2];

  Chase() {
    for (int j = 0; j < 512; j++) {
      int list = sequence.below(lists.length);
      Node node = new Node();
      node.even = sequence.next();
      node.odd = sequence.next();
      node.next = lists[list];
      lists[list] = node;
    }
  }

  @Override
  void run(long i) {
    long sum = 0;
    for (Node node = lists[sequence.below(lists.length)]; node != null; node = node.next) {
      sum += (i & 1) == 0 ? node.even : node.odd;
    }
    sequence.mix(sum);
  }
}
