/** The random numbers that drive a workload, and the checksum of what it reads back. */
final class Sequence {
  static final long GOLDEN = 0x9E3779B97F4A7C15L;

  private long state = GOLDEN;
  long checksum;

  long next() {
    state ^= state << 13;
    state ^= state >>> 7;
    state ^= state << 17;
    return state;
  }

  int below(long bound) {
    return (int) (((next() >>> 32) * bound) >>> 32);
  }

  void mix(long value) {
    checksum = checksum * 31 + value;
  }

  long[] blob(int size) {
    long first = next();
    long[] words = new long[size];
    for (int j = 0; j < size; j++) words[j] = first + j;
    return words;
  }
}
