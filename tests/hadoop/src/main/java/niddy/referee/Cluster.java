package niddy.referee;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.hadoop.yarn.api.records.*;
import org.apache.hadoop.yarn.event.Event;
import org.apache.hadoop.yarn.server.resourcemanager.RMAppManagerEvent;
import org.apache.hadoop.yarn.server.resourcemanager.ResourceManager.ApplicationAttemptEventDispatcher;
import org.apache.hadoop.yarn.server.resourcemanager.amlauncher.AMLauncherEvent;
import org.apache.hadoop.yarn.server.resourcemanager.amlauncher.AMLauncherEventType;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.*;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.attempt.*;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.attempt.event.RMAppAttemptContainerFinishedEvent;
import org.apache.hadoop.yarn.server.resourcemanager.rmcontainer.RMContainer;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.SchedulerApplication;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.CSQueue;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.event.*;

/** The world around the {@link Manager}: it delivers Hadoop's events, and notes the decisions in them. */
final class Cluster {
  final Answer answer;
  /** In order of joining. */
  final Map<String, Node> nodes = new LinkedHashMap<>();
  /** Granted, and not yet ended. */
  final Map<ContainerId, Task> tasks = new HashMap<>();
  /** For each application, the tasks that its master has taken, in that order. */
  final Map<Integer, List<Task>> taken = new HashMap<>();
  /** Submitted, and not yet done. */
  final Set<Integer> open = new HashSet<>();
  final Stopwatch stopwatch = new Stopwatch();
  Manager manager;
  Timers timers;

  private final Set<Integer> accepted = new HashSet<>();
  private final Map<Integer, Integer> grants = new HashMap<>();
  private final Set<Node> reserved = new LinkedHashSet<>();

  Cluster(Answer answer) {
    this.answer = answer;
  }

  static ApplicationId appId(int app) {
    return ApplicationId.newInstance(VirtualClock.EPOCH, app);
  }

  RMApp app(int app) {
    return open.contains(app) ? manager.context.getRMApps().get(appId(app)) : null;
  }

  String queue(int app) {
    var queue = manager.scheduler.getSchedulerApplications().get(appId(app)).getQueue();
    return queue instanceof CSQueue capacity ? capacity.getQueuePath() : queue.getQueueName();
  }

  /**
   * Delivers everything that the last call into Hadoop set off. Its events for the scheduler go
   * first; then each other event, with all that follows from it, before the next.
   */
  void settle() {
    if (manager.events.isEmpty()) return;
    for (ContainerId id : manager.started) if (!tasks.containsKey(id)) granted(id);
    manager.started.clear();
    List<Event<?>> causes = new ArrayList<>();
    for (Event<?> event : takeEvents()) {
      if (event instanceof SchedulerEvent) deliver(event);
      else causes.add(event);
    }
    causes.addAll(takeEvents());
    for (Event<?> cause : causes) {
      for (var queue = new ArrayDeque<Event<?>>(List.of(cause)); !queue.isEmpty(); queue.addAll(takeEvents())) {
        deliver(queue.poll());
      }
    }
    watchReservations(List.copyOf(reserved));
  }

  void schedule(SchedulerEvent event) {
    stopwatch.start();
    manager.scheduler.handle(event);
    stopwatch.stop();
  }

  private List<Event<?>> takeEvents() {
    List<Event<?>> events = List.copyOf(manager.events);
    manager.events.clear();
    for (Event<?> event : events) {
      if (event instanceof RMAppAttemptContainerFinishedEvent finished) ended(finished.getContainerStatus());
    }
    return events;
  }

  private void deliver(Event<?> event) {
    if (event instanceof SchedulerEvent forScheduler) {
      if (event.getType() == SchedulerEventType.MARK_CONTAINER_FOR_PREEMPTION) marked(((ContainerPreemptEvent) event).getContainer());
      schedule(forScheduler);
    } else if (event instanceof RMAppEvent forApp) {
      if (event.getType() == RMAppEventType.APP_ACCEPTED) accepted(forApp.getApplicationId());
      manager.context.getRMApps().get(forApp.getApplicationId()).handle(forApp);
    } else if (event instanceof RMAppAttemptEvent forAttempt) {
      new ApplicationAttemptEventDispatcher(manager.context).handle(forAttempt);
    } else if (event instanceof AMLauncherEvent launch && event.getType() == AMLauncherEventType.LAUNCH) {
      RMAppAttempt attempt = launch.getAppAttempt();
      Task master = tasks.get(attempt.getMasterContainer().getId());
      if (master != null) master.node().start(master);
      attempt.handle(new RMAppAttemptEvent(attempt.getAppAttemptId(), RMAppAttemptEventType.LAUNCHED));
    } else if (event instanceof RMAppManagerEvent completed) {
      done(completed.getApplicationId().getId());
    }
  }

  private void accepted(ApplicationId id) {
    SchedulerApplication<?> app = manager.scheduler.getSchedulerApplications().get(id);
    if (!accepted.add(id.getId())) return; // A restart accepts a waiting application again.
    answer.say("accept", "app" + id.getId(), queue(id.getId()), app.getPriority() == null ? 0 : app.getPriority().getPriority());
  }

  void done(int app) {
    RMApp record = app(app);
    if (!open.remove(app)) return;
    taken.remove(app);
    if (accepted.contains(app)) answer.say("done", "app" + app, record.getState().name().toLowerCase());
    else answer.say("reject", "app" + app);
  }

  private void granted(ContainerId id) {
    Container container = manager.scheduler.getRMContainer(id).getContainer();
    int app = id.getApplicationAttemptId().getApplicationId().getId();
    boolean master = app(app).getCurrentAppAttempt().getAppAttemptState() == RMAppAttemptState.SCHEDULED;
    Task task = new Task(app, grants.merge(app, 1, Integer::sum), container, nodes.get(container.getNodeId().getHost()), master);
    tasks.put(id, task);
    answer.say("grant", task, container.getNodeId().getHost(), container.getResource(),
        master ? "master" : container.getPriority() + "/" + container.getAllocationRequestId());
  }

  void marked(RMContainer container) {
    Task task = tasks.get(container.getContainerId());
    if (task != null) answer.say("mark", task);
  }

  private void ended(ContainerStatus status) {
    Task task = tasks.remove(status.getContainerId());
    if (task == null) return;
    answer.say("end", task, status.getExitStatus());
    task.node().stop(task, ContainerExitStatus.KILLED_BY_RESOURCEMANAGER);
    taken.getOrDefault(task.app(), new ArrayList<>()).remove(task);
  }

  /** Says what changed in these nodes' reservations. Hadoop sends no event for them. */
  void watchReservations(Collection<Node> candidates) {
    for (Node node : candidates) {
      var scheduled = manager.scheduler.getSchedulerNode(node.id);
      RMContainer held = scheduled == null ? null : scheduled.getReservedContainer();
      String now = held == null ? null
          : "app" + held.getApplicationAttemptId().getApplicationId().getId() + " " + answer.text(held.getReservedResource());
      if (now == null ? node.reservation == null : now.equals(node.reservation)) continue;
      node.reservation = now;
      if (now == null) {
        reserved.remove(node);
        answer.say("unreserve", node.id.getHost());
      } else {
        reserved.add(node);
        answer.say("reserve", node.id.getHost(), now);
      }
    }
  }
}
