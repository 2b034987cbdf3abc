package niddy.referee;

/** The only clock that the rewritten Hadoop can read. */
public final class VirtualClock {
  /** The calendar time of a scenario's zero, and the cluster timestamp in every id. */
  static final long EPOCH = 1_700_000_000_000L;

  /** Milliseconds since the scenario began. */
  static volatile long now;

  private VirtualClock() {}

  public static long millis() {
    return EPOCH + now;
  }

  public static long nanos() {
    return millis() * 1_000_000;
  }
}
