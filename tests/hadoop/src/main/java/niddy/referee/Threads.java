package niddy.referee;

import java.util.concurrent.locks.Lock;

/**
 * Lets Capacity's asynchronous threads run, in real time. They commit under the scheduler's lock,
 * which the referee holds except while it waits for the next step.
 */
final class Threads {
  private final Cluster cluster;
  private final Lock lock;
  private final long began = System.nanoTime();

  Threads(Cluster cluster) {
    this.cluster = cluster;
    lock = Private.field(cluster.manager.scheduler, "writeLock");
    cluster.manager.scheduler.start();
    lock.lock();
  }

  void runUntil(long time) throws InterruptedException {
    for (long now; (now = (System.nanoTime() - began) / 1_000_000) < time; ) {
      lock.unlock();
      try {
        Thread.sleep(1);
      } finally {
        lock.lock();
      }
      VirtualClock.now = Math.max(VirtualClock.now, now);
      cluster.settle();
    }
  }

  void release() {
    lock.unlock();
  }
}
