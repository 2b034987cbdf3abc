package niddy.referee;

/** Adds up the time spent in Hadoop's scheduler, so that a benchmark leaves out the referee's own. */
final class Stopwatch {
  private long total;
  private long began;

  void reset() {
    total = 0;
  }

  void start() {
    began = System.nanoTime();
  }

  void stop() {
    total += System.nanoTime() - began;
  }

  long nanos() {
    return total;
  }

  /** The bytes that survive a collection. */
  static long liveHeap() {
    System.gc();
    return Runtime.getRuntime().totalMemory() - Runtime.getRuntime().freeMemory();
  }
}
