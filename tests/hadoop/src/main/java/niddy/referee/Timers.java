package niddy.referee;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.function.LongSupplier;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.server.resourcemanager.monitor.SchedulingEditPolicy;
import org.apache.hadoop.yarn.server.resourcemanager.monitor.SchedulingMonitor;
import org.apache.hadoop.yarn.server.resourcemanager.monitor.capacity.ProportionalCapacityPreemptionPolicy;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.RMAppEvent;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.RMAppEventType;
import org.apache.hadoop.yarn.server.resourcemanager.rmcontainer.RMContainer;
import org.apache.hadoop.yarn.server.resourcemanager.rmcontainer.RMContainerEventType;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.SchedulerUtils;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.fair.FSAppAttempt;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.fair.FairScheduler;

/** What Hadoop's background threads do, done at exact times: deadlines first, then periodic work. */
final class Timers {
  private static final long ALLOCATION_FILE_CHECK_MS = 10_000;

  private record Periodic(LongSupplier interval, Runnable work) {}
  private record Kill(long at, List<RMContainer> victims) {}

  /** Capacity's preemption, or null. */
  ProportionalCapacityPreemptionPolicy proportional;

  private final Cluster cluster;
  private final Manager manager;
  private final List<Periodic> periodic = new ArrayList<>();
  private final Queue<Kill> kills = new ArrayDeque<>();
  /** Everything up to and including this time has run. */
  private long reached;

  Timers(Cluster cluster) {
    this.cluster = cluster;
    manager = cluster.manager;
    reached = cluster.answer.step == 0 ? -1 : VirtualClock.now;
    if (manager.scheduler instanceof FairScheduler fair) addFairWork(fair);
    else addMonitors();
  }

  @SuppressWarnings("deprecation") // Continuous scheduling is deprecated, and still in use.
  private void addFairWork(FairScheduler fair) {
    periodic.add(new Periodic(fair.getConf()::getUpdateInterval, () -> update(fair)));
    periodic.add(new Periodic(() -> ALLOCATION_FILE_CHECK_MS, () -> {
      fair.getQueueManager().removeEmptyDynamicQueues();
      fair.getQueueManager().removePendingIncompatibleQueues();
    }));
    if (fair.isContinuousSchedulingEnabled()) {
      periodic.add(new Periodic(fair::getContinuousSchedulingSleepMs, () -> Private.call(fair, "continuousSchedulingAttempt")));
    }
  }

  private void addMonitors() {
    Map<String, SchedulingMonitor> monitors = Private.field(manager.scheduler.getSchedulingMonitorManager(), "runningSchedulingMonitors");
    for (String name : manager.conf.getTrimmedStrings(YarnConfiguration.RM_SCHEDULER_MONITOR_POLICIES)) {
      if (!monitors.containsKey(name)) continue;
      SchedulingEditPolicy policy = monitors.get(name).getSchedulingEditPolicy();
      if (policy instanceof ProportionalCapacityPreemptionPolicy preemption) proportional = preemption;
      periodic.add(new Periodic(policy::getMonitoringInterval, policy::editSchedule));
    }
  }

  void runUntil(long time) {
    while (reached < time) {
      long next = Math.min(time, nextDeadline());
      for (Periodic each : periodic) {
        long interval = each.interval().getAsLong();
        next = Math.min(next, (Math.floorDiv(reached, interval) + 1) * interval);
      }
      reached = next;
      VirtualClock.now = next;
      runDeadlines();
      for (Periodic each : periodic) {
        if (next % each.interval().getAsLong() != 0) continue;
        cluster.stopwatch.start();
        each.work().run();
        cluster.stopwatch.stop();
        cluster.settle();
        cluster.watchReservations(cluster.nodes.values());
      }
    }
  }

  private long nextDeadline() {
    long next = kills.isEmpty() ? Long.MAX_VALUE : kills.peek().at();
    for (long at : manager.lifetimes.values()) next = Math.min(next, at);
    return Math.max(next, reached + 1);
  }

  private void runDeadlines() {
    for (var app : List.copyOf(manager.lifetimes.keySet())) {
      if (manager.lifetimes.get(app) > VirtualClock.now) continue;
      manager.lifetimes.remove(app);
      manager.events.add(new RMAppEvent(app, RMAppEventType.KILL, ""));
      cluster.settle();
    }
    while (!kills.isEmpty() && kills.peek().at() <= VirtualClock.now) {
      for (RMContainer victim : kills.poll().victims()) {
        cluster.stopwatch.start();
        manager.scheduler.completedContainer(victim, SchedulerUtils.createPreemptedContainerStatus(
            victim.getContainerId(), SchedulerUtils.PREEMPTED_CONTAINER), RMContainerEventType.KILL);
        cluster.stopwatch.stop();
      }
    }
    cluster.settle();
  }

  /** Fair's update, and then its preemption thread's turn for each app that was found starved. */
  private void update(FairScheduler fair) {
    Object thread = Private.field(fair, "preemptionThread");
    fair.update();
    if (thread == null) return;
    Queue<FSAppAttempt> heap = Private.field(Private.field(fair.getContext(), "starvedApps"), "appsToProcess");
    List<FSAppAttempt> starved = new ArrayList<>(heap); // In the order found: see Rewrites.
    heap.clear();
    starved.sort(Comparator.comparing(app -> Private.<Resource>call(app, "getStarvation")));
    for (FSAppAttempt app : starved) {
      List<RMContainer> victims = Private.call(thread, "identifyContainersToPreempt", app);
      cluster.stopwatch.stop();
      victims.forEach(cluster::marked);
      cluster.stopwatch.start();
      kills.add(new Kill(VirtualClock.now + Private.<Long>field(thread, "warnTimeBeforeKill"), victims));
      Private.call(app, "preemptionTriggered", Private.<Long>field(thread, "delayBeforeNextStarvationCheck"));
    }
  }
}
