import java.io.IOException;
import java.io.RandomAccessFile;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.util.ArrayList;
import java.util.List;

/**
 * Splits the long gaps of the thread that constructs it as ../../measure/stall_meter.h does. Java
 * has no cheap count of voluntary waits, so any context switch is taken for one.
 */
final class StallMeter {
  record Stall(long start, long length, long own, long queued) {}

  private static final long REFRESH_PERIOD = 1_000_000;
  private static final ThreadMXBean THREADS = ManagementFactory.getThreadMXBean();

  final List<Stall> stalls = new ArrayList<>();
  private final RandomAccessFile schedstat;
  private final byte[] text = new byte[96];
  private final long[] fields = new long[3];
  private final long threshold;
  private long onCpu, queued, switches;
  private long start, sampledAt, last;

  StallMeter(long threshold) throws IOException {
    this.threshold = threshold;
    schedstat = new RandomAccessFile("/proc/thread-self/schedstat", "r");
  }

  /** Begins a window, and returns its start. */
  long restart() throws IOException {
    stalls.clear();
    readUsage();
    start = sampledAt = last = System.nanoTime();
    return start;
  }

  /** Takes a reading of the clock, and returns the time from which the next gap counts. */
  long observe(long now) throws IOException {
    last = now - last >= threshold || now - sampledAt >= REFRESH_PERIOD ? sample(now) : now;
    return last;
  }

  private long sample(long now) throws IOException {
    long onCpuBefore = onCpu, queuedBefore = queued, switchesBefore = switches;
    readUsage();
    long sampling = System.nanoTime() - now;
    long length = now - last;
    if (length >= threshold) {
      long offCpu = clamp(now - sampledAt - (onCpu - onCpuBefore), length);
      long inQueue = clamp(queued - queuedBefore - sampling, offCpu);
      long machine = switches == switchesBefore ? offCpu : inQueue;
      stalls.add(new Stall(last - start, length, length - machine, inQueue));
    }
    sampledAt = now;
    return sampling < threshold ? now + sampling : now;
  }

  private static long clamp(long value, long most) {
    return Math.max(0, Math.min(value, most));
  }

  // Parsed by hand, because measuring must not allocate.
  private void readUsage() throws IOException {
    onCpu = THREADS.getCurrentThreadCpuTime();
    schedstat.seek(0);
    schedstat.read(text);
    for (int field = 0, at = 0; field < fields.length; field++, at++) {
      fields[field] = 0;
      while (text[at] >= '0') fields[field] = fields[field] * 10 + (text[at++] - '0');
    }
    queued = fields[1];
    switches = fields[2];
  }
}
