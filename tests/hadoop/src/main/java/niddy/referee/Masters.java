package niddy.referee;

import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeSet;
import niddy.referee.Scenario.Allocate;
import niddy.referee.Scenario.Ask;
import niddy.referee.Scenario.Submit;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hadoop.yarn.api.protocolrecords.*;
import org.apache.hadoop.yarn.api.records.*;
import org.apache.hadoop.yarn.exceptions.YarnException;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.RMApp;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.RMAppEvent;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.RMAppEventType;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.attempt.RMAppAttempt;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.attempt.RMAppAttemptState;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.event.ContainerExpiredSchedulerEvent;
import org.apache.hadoop.yarn.util.Records;

/** The steps of applications: what their users and their masters say to the ResourceManager. */
record Masters(Cluster cluster, Scenario.Setup setup) {
  void submit(Submit step) {
    var submission = Records.newRecord(ApplicationSubmissionContext.class);
    submission.setApplicationId(Cluster.appId(step.app()));
    submission.setApplicationName(step.name());
    submission.setApplicationType("YARN");
    submission.setQueue(step.queue());
    submission.setAMContainerSpec(Records.newRecord(ContainerLaunchContext.class));
    submission.setUnmanagedAM(step.master() == null);
    if (step.master() != null) submission.setResource(setup.resource(step.master()));
    if (step.priority() != null) submission.setPriority(Priority.newInstance(step.priority()));
    submission.setNodeLabelExpression(step.label());
    submission.setApplicationTags(Set.copyOf(orEmpty(step.tags())));
    submission.setKeepContainersAcrossApplicationAttempts(step.keepContainers());
    submission.setMaxAppAttempts(step.attempts());
    if (step.lifetime() > 0) {
      submission.setApplicationTimeouts(new HashMap<>(Map.of(ApplicationTimeoutType.LIFETIME, step.lifetime())));
    }
    cluster.open.add(step.app());
    try {
      cluster.manager.apps.submit(submission, step.user());
    } catch (YarnException refused) {
      cluster.done(step.app());
    }
  }

  /** The attempt whose master can speak, registered if it has just started; else null. */
  private RMAppAttempt speaker(int app) throws IOException, YarnException {
    RMApp record = cluster.app(app);
    RMAppAttempt attempt = record == null ? null : record.getCurrentAppAttempt();
    if (attempt == null) return null;
    if (attempt.getAppAttemptState() == RMAppAttemptState.LAUNCHED) {
      cluster.manager.masters.registerApplicationMaster(attempt.getAppAttemptId(),
          RegisterApplicationMasterRequest.newInstance("", 0, ""), Records.newRecord(RegisterApplicationMasterResponse.class));
      cluster.settle();
    }
    return attempt.getAppAttemptState() == RMAppAttemptState.RUNNING ? attempt : null;
  }

  void allocate(Allocate step) throws IOException, YarnException {
    RMAppAttempt attempt = speaker(step.app());
    if (attempt == null) return;
    List<Task> taken = cluster.taken.computeIfAbsent(step.app(), app -> new ArrayList<>());
    List<ContainerId> release = Player.pick(taken, step.release()).stream().map(task -> task.container().getId()).toList();
    var request = AllocateRequest.newInstance(0, 0, orEmpty(step.asks()).stream().map(this::request).toList(), release,
        ResourceBlacklistRequest.newInstance(orEmpty(step.avoid()), orEmpty(step.forgive())));
    var reply = Records.newRecord(AllocateResponse.class);
    try {
      cluster.stopwatch.start();
      cluster.manager.masters.allocate(attempt.getAppAttemptId(), request, reply);
      cluster.stopwatch.stop();
    } catch (YarnException refused) {
      cluster.answer.say("refuse", "app" + step.app());
      return;
    }
    cluster.settle();
    for (Container container : reply.getAllocatedContainers()) {
      Task task = cluster.tasks.get(container.getId());
      if (task == null) continue;
      taken.add(task);
      if (!step.idle()) task.node().start(task);
    }
    cluster.answer.say("headroom", "app" + step.app(), reply.getAvailableResources());
    sayWarnings(reply.getPreemptionMessage());
  }

  private ResourceRequest request(Ask ask) {
    return ResourceRequest.newBuilder().priority(Priority.newInstance(ask.priority())).allocationRequestId(ask.id())
        .resourceName(ask.place()).capability(setup.resource(ask.size())).numContainers(ask.count())
        .relaxLocality(!ask.strict()).nodeLabelExpression(ask.label()).build();
  }

  private void sayWarnings(PreemptionMessage message) {
    if (message == null) return;
    List<PreemptionContainer> named = new ArrayList<>();
    if (message.getStrictContract() != null) named.addAll(message.getStrictContract().getContainers());
    if (message.getContract() != null) named.addAll(message.getContract().getContainers());
    Set<ContainerId> ids = new TreeSet<>(named.stream().map(PreemptionContainer::getId).toList());
    ids.stream().map(cluster.tasks::get).filter(Objects::nonNull).forEach(task -> cluster.answer.say("warn", task));
  }

  void unregister(int app) throws IOException, YarnException {
    RMAppAttempt attempt = speaker(app);
    if (attempt == null) return;
    cluster.manager.masters.finishApplicationMaster(attempt.getAppAttemptId(),
        FinishApplicationMasterRequest.newInstance(FinalApplicationStatus.SUCCEEDED, "", ""),
        Records.newRecord(FinishApplicationMasterResponse.class));
  }

  void stopMaster(int app, int status) {
    RMApp record = cluster.app(app);
    Container container = record == null ? null : record.getCurrentAppAttempt().getMasterContainer();
    Task master = container == null ? null : cluster.tasks.get(container.getId());
    if (master != null) master.node().stop(master, status);
  }

  void expire(int app) {
    for (Task task : cluster.taken.getOrDefault(app, List.of())) {
      if (!task.node().running.contains(task)) cluster.manager.events.add(new ContainerExpiredSchedulerEvent(task.container().getId()));
    }
  }

  void kill(int app) {
    if (cluster.app(app) != null) cluster.manager.events.add(new RMAppEvent(Cluster.appId(app), RMAppEventType.KILL, ""));
  }

  void move(int app, String queue) {
    if (cluster.app(app) == null || cluster.app(app).isAppInCompletedStates()) return;
    try {
      cluster.manager.apps.moveApplicationAcrossQueue(Cluster.appId(app), queue);
      cluster.answer.say("move", "app" + app, cluster.queue(app));
    } catch (YarnException refused) {
      cluster.answer.say("refuse", "app" + app);
    }
  }

  void prioritize(int app, int priority) {
    RMApp record = cluster.app(app);
    if (record == null || record.isAppInCompletedStates()) return;
    try {
      cluster.manager.apps.updateApplicationPriority(
          UserGroupInformation.createRemoteUser(record.getUser()), Cluster.appId(app), Priority.newInstance(priority));
      cluster.answer.say("priority", "app" + app,
          cluster.manager.scheduler.getSchedulerApplications().get(Cluster.appId(app)).getPriority());
    } catch (YarnException refused) {
      cluster.answer.say("refuse", "app" + app);
    }
  }

  private static <T> List<T> orEmpty(List<T> list) {
    return list == null ? List.of() : list;
  }
}
