import com.sun.management.OperatingSystemMXBean;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;

/** What the whole process has used so far. */
record Usage(long time, long cpu, long collections, long replacements) {
  static Usage read(SharedIndex index) {
    long collections = 0;
    for (var collector : ManagementFactory.getGarbageCollectorMXBeans()) {
      // These count the pauses within cycles that another bean counts.
      String name = collector.getName();
      if (name.endsWith("Pauses") || name.endsWith("Concurrent GC")) continue;
      collections += collector.getCollectionCount();
    }
    long cpu = ManagementFactory.getPlatformMXBean(OperatingSystemMXBean.class).getProcessCpuTime();
    return new Usage(System.nanoTime(), cpu, collections,
                     index != null ? index.replacements.get() : 0);
  }

  /** A field of /proc/self/status. */
  static long statusBytes(String field) throws IOException {
    String status = Files.readString(Path.of("/proc/self/status"));
    int start = status.indexOf(field) + field.length();
    return Long.parseLong(status.substring(start, status.indexOf("kB", start)).trim()) << 10;
  }
}
