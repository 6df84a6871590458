import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.PrintStream;
import java.io.UncheckedIOException;
import java.util.concurrent.Phaser;

/** Runs one workload for tandem-latency, and prints the records of ../protocol.h. */
final class Main {
  private final PrintStream out = new PrintStream(new BufferedOutputStream(System.out));
  private final Spec spec;
  private final SharedIndex index;
  private final Worker[] workers;
  private final Phaser step; // All threads meet when ready, to go, when stopped and to end.

  private Main(Spec spec) {
    this.spec = spec;
    index = spec.family().equals("shared-readers") ? new SharedIndex() : null;
    workers = new Worker[spec.threads()];
    step = new Phaser(spec.threads() + 1);
  }

  public static void main(String[] arguments) throws IOException, InterruptedException {
    Thread.setDefaultUncaughtExceptionHandler((thread, error) -> {
      System.err.println(error);
      Runtime.getRuntime().halt(1);
    });
    new Main(Spec.parse(arguments)).supervise();
  }

  static void print(PrintStream out, String tag, long... numbers) {
    StringBuilder line = new StringBuilder(tag);
    for (long number : numbers) line.append(' ').append(Long.toUnsignedString(number));
    out.println(line);
  }

  private Workload setUp() {
    return switch (spec.family()) {
      case "ring" -> new Ring(spec);
      case "trees" -> new Trees(spec);
      case "trees-kept" -> new Trees.Kept(spec);
      case "cache" -> new Cache(spec);
      case "bigarray" -> new BigArray(spec);
      case "churn" -> new Churn(spec);
      case "shared-readers" -> index.new Reader();
      case "chase" -> new Chase();
      case "frag" -> new Frag(spec);
      default -> throw new IllegalArgumentException("no workload is named " + spec.family());
    };
  }

  private void work(int thread) {
    try {
      Workload workload = setUp();
      Worker worker = workers[thread] = new Worker(workload, spec.stallThreshold());
      worker.runWindow(0, 0, spec.warmUp());
      long checksum = workload.sequence.checksum;
      step.arriveAndAwaitAdvance();
      step.arriveAndAwaitAdvance();
      worker.runWindow(spec.length(), spec.rate(), spec.rate() == 0 ? workload.period() : 0);
      step.arriveAndAwaitAdvance();
      step.arriveAndAwaitAdvance();
      print(out, "result", workload.conclude(checksum), workload.liveBytes());
      step.arrive();
    } catch (IOException error) {
      throw new UncheckedIOException(error);
    }
  }

  private void supervise() throws IOException, InterruptedException {
    Usage.read(index); // Loads its classes.
    for (int thread = 0; thread < workers.length; thread++) {
      int number = thread;
      new Thread(() -> work(number)).start();
    }
    step.arriveAndAwaitAdvance();
    Usage before = Usage.read(index);
    step.arriveAndAwaitAdvance();
    step.arriveAndAwaitAdvance();
    Usage after = Usage.read(index);
    for (Worker worker : workers) worker.report(out);
    print(out, "window", after.time() - before.time(), after.cpu() - before.cpu(),
          after.collections() - before.collections(),
          after.replacements() - before.replacements(), Usage.statusBytes("VmRSS:"),
          Usage.statusBytes("VmHWM:"));
    if (spec.family().equals("frag")) {
      System.gc();
      Thread.sleep(3000 >> spec.halvings()); // Memory goes back in the background.
      print(out, "released", Usage.statusBytes("VmRSS:"));
    }
    step.arriveAndAwaitAdvance();
    step.arriveAndAwaitAdvance();
    out.flush();
  }
}
