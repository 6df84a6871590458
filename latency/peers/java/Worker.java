import java.io.IOException;
import java.io.PrintStream;
import java.util.Arrays;

/** One measured thread: the loop of ../../measure/window.h, and its histogram. */
final class Worker {
  private final Workload workload;
  private final StallMeter meter;
  private final long[] buckets = new long[2048];
  private long done; // Operations, with the warm-up.
  private long max, elapsed, unserved;

  Worker(Workload workload, long stallThreshold) throws IOException {
    this.workload = workload;
    meter = new StallMeter(stallThreshold);
  }

  /** The warm-up is such a window too, so that this code is compiled before it is timed. */
  void runWindow(long length, long rate, long leastOperations) throws IOException {
    Arrays.fill(buckets, 0);
    max = 0;
    long start = meter.restart();
    long end = start + length;
    long deadline = rate != 0 ? end + length : end;
    double period = rate != 0 ? 1e9 / rate : 0;
    long now = start;
    long due;
    for (long k = 0; ; k++) {
      due = rate != 0 ? start + (long) (k * period) : now;
      while (now < due) now = meter.observe(System.nanoTime());
      if ((due >= end || now >= deadline) && k >= leastOperations) break;
      now = timeOperation(due);
    }
    unserved = due < end ? 1 + (long) ((end - due - 1) / period) : 0;
    elapsed = now - start;
  }

  private long timeOperation(long due) throws IOException {
    workload.run(done++);
    long now = System.nanoTime();
    long latency = now - due;
    int shift = 64 - Long.numberOfLeadingZeros(latency >> 6);
    buckets[32 * shift + (int) (latency >> shift)]++;
    max = Math.max(max, latency);
    return meter.observe(now);
  }

  void report(PrintStream out) {
    for (int index = 0; index < buckets.length; index++) {
      if (buckets[index] == 0) continue;
      int shift = Math.max(index / 32, 1) - 1;
      long edge = ((index - 32L * shift + 1) << shift) - 1;
      Main.print(out, "bucket", Math.min(edge, max), buckets[index]);
    }
    for (StallMeter.Stall stall : meter.stalls) {
      Main.print(out, "stall", stall.start(), stall.length(), stall.own(), stall.queued());
    }
    Main.print(out, "thread", elapsed, unserved);
  }
}
