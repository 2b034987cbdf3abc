package niddy.referee;

import java.io.IOException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.hadoop.security.AccessControlException;
import org.apache.hadoop.yarn.api.records.ApplicationId;
import org.apache.hadoop.yarn.api.records.NodeId;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.event.Event;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.RMAppEvent;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.RMAppEventType;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.attempt.RMAppAttemptState;
import org.apache.hadoop.yarn.server.resourcemanager.rmcontainer.RMContainer;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.Queue;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.*;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.allocator.AllocationState;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.allocator.ContainerAllocation;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.preemption.KillableContainer;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.preemption.PreemptionManager;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.common.ResourceCommitRequest;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.common.fica.FiCaSchedulerApp;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.common.fica.FiCaSchedulerNode;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.event.AppAddedSchedulerEvent;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.fair.FSAppAttempt;
import org.apache.hadoop.yarn.server.resourcemanager.security.AppPriorityACLsManager;
import org.apache.hadoop.yarn.util.resource.Resources;

/** The code that {@link Patches} has Hadoop call. Each method first tests for its fault. */
public final class Corrections {
  /** The scenario that is being played. */
  static Cluster cluster;

  private Corrections() {}

  /** To be asked only when the fault is about to strike: whether to prevent it. */
  public static boolean applies(String patch) {
    return cluster.answer.patch(patch);
  }

  private static CapacityScheduler capacity() {
    return (CapacityScheduler) cluster.manager.scheduler;
  }

  /** A leaf has just added the use of an attempt that it already held. */
  public static void countOnce(FSAppAttempt attempt) {
    Resource used = attempt.getResourceUsage();
    if (!Resources.isNone(used) && applies("held-containers-count-twice")) Private.call(attempt.getQueue(), "decUsedResource", used);
  }

  public static void keepBusyQueues(CSQueueStore before, CSQueueStore after) throws IOException {
    for (CSQueue queue : before.getQueues()) {
      if (!(queue instanceof LeafQueue leaf) || leaf.isDynamicQueue() || leaf.getNumApplications() == 0) continue;
      if (!(after.get(leaf.getQueuePath()) instanceof LeafQueue) && applies("refresh-drops-busy-queue")) {
        throw new IOException(leaf.getQueuePath() + " still has applications");
      }
    }
  }

  /** Whether an application is about to be told the headroom of a queue that was removed. */
  public static boolean forgetsQueue(AbstractLeafQueue queue, FiCaSchedulerApp app) {
    return queue != app.getQueue() && capacity().getQueue(queue.getQueuePath()) != queue && applies("removed-queue-lingers");
  }

  /** Its type is private to Hadoop's package. */
  public static Object limitsOf(AbstractLeafQueue leaf) {
    return Private.field(leaf, "queueResourceLimitsInfo");
  }

  public static void forgetPriorityAcls(AppPriorityACLsManager acls, String queue) {
    List<?> left = Private.<Map<String, List<?>>>field(acls, "allAcls").getOrDefault(queue, List.of());
    if (!left.isEmpty() && capacity().getQueue(queue) == null && applies("removed-queue-lingers")) acls.clearPriorityACLs(queue);
  }

  public static void moveCounts(FiCaSchedulerApp app, Queue target) {
    AbstractLeafQueue source = app.getCSLeafQueue();
    if (source == target) return;
    for (RMContainer held : app.getReservedContainers()) {
      if (!applies("move-leaves-counts-behind")) return;
      String partition = capacity().getNode(held.getReservedNode()).getPartition();
      source.decReservedResource(partition, held.getReservedResource());
      target.incReservedResource(partition, held.getReservedResource());
    }
    PreemptionManager condemned = capacity().getPreemptionManager();
    for (RMContainer live : app.getLiveContainers()) {
      FiCaSchedulerNode node = capacity().getNode(live.getAllocatedNode());
      if (!node.getKillableContainers().containsKey(live.getContainerId()) || !applies("move-leaves-counts-behind")) continue;
      condemned.removeKillableContainer(new KillableContainer(live, node.getPartition(), source.getQueuePath()));
      var moved = new KillableContainer(live, node.getPartition(), ((CSQueue) target).getQueuePath());
      knowQueue(moved);
      condemned.addKillableContainer(moved);
    }
  }

  /** A recovered application that has had no master is admitted as if it were new. */
  public static void keepAccepted(Event<?> added) {
    var app = (AppAddedSchedulerEvent) added;
    List<Event<?>> events = cluster.manager.events;
    Event<?> last = events.isEmpty() ? null : events.get(events.size() - 1);
    boolean rejected = last instanceof RMAppEvent verdict && verdict.getType() == RMAppEventType.APP_REJECTED
        && verdict.getApplicationId().equals(app.getApplicationId());
    if (!rejected || !applies("restart-refuses-accepted")) return;
    events.remove(last);
    int said = events.size();
    cluster.manager.scheduler.handle(new AppAddedSchedulerEvent(app.getApplicationId(), app.getQueue(), app.getUser(), true,
        app.getReservationID(), app.getApplicatonPriority(), app.getPlacementContext()));
    events.subList(said, events.size()).clear();
    boolean hasQueue = cluster.manager.scheduler.getSchedulerApplications().containsKey(app.getApplicationId());
    events.add(hasQueue ? new RMAppEvent(app.getApplicationId(), RMAppEventType.APP_ACCEPTED) : last);
  }

  public static boolean hasNoMaster(FSAppAttempt attempt) {
    var record = cluster.app(attempt.getApplicationId().getId());
    return record.getCurrentAppAttempt().getAppAttemptState() == RMAppAttemptState.SUBMITTED;
  }

  /** Hadoop ignores a refusal of an application that it recovers, but then its parents do not count it. */
  public static void countRecovered(CSQueue leaf, ApplicationId app, String user, String name) {
    try {
      leaf.submitApplication(app, user, name);
    } catch (AccessControlException refused) {
      if (!applies("restart-refuses-accepted")) return;
      Private.call(leaf, "updateLastSubmittedTimeStamp");
      for (CSQueue parent = leaf.getParent(); parent != null; parent = parent.getParent()) Private.call(parent, "addApplication", app, user);
    }
  }

  /**
   * Hadoop is about to move a master's charge from its node's old partition to the new one, whether
   * or not it stands there. This makes the outcome right.
   */
  public static void rechargeMaster(FiCaSchedulerApp app, RMContainer container, String from, String to) {
    if (!container.isAMContainer()) return;
    AbstractLeafQueue leaf = app.getCSLeafQueue();
    String charged = app.getAppAMNodePartitionName();
    boolean active = leaf.getOrderingPolicy().getSchedulableEntities().stream().anyMatch(other -> other == app);
    if ((charged.equals(from) && (active || from.equals(to))) || !applies("master-charged-to-wrong-label")) return;
    Resource size = container.getAllocatedResource();
    app.getAppAttemptResourceUsage().decAMUsed(charged, size);
    app.getAppAttemptResourceUsage().incAMUsed(from, size);
    leaf.decAMUsedResource(active ? charged : to, size, app);
    leaf.incAMUsedResource(from, size, app);
  }

  /** The container that fulfils a reservation has the reserved size, whatever its ask has become. */
  public static ContainerAllocation keepReservedSize(ContainerAllocation found, FiCaSchedulerNode node, RMContainer held) {
    if (held == null || found.getAllocationState() != AllocationState.ALLOCATED) return found;
    Resource size = held.getReservedResource();
    if (size.equals(found.getResourceToBeAllocated()) || !applies("resized-reservation")) return found;
    Resource room = Resources.clone(node.getUnallocatedResource());
    if (found.getToKillContainers() != null) found.getToKillContainers().forEach(victim -> Resources.addTo(room, victim.getAllocatedResource()));
    Private.set(found, "resourceToBeAllocated", size);
    if (!Resources.fitsIn(capacity().getResourceCalculator(), size, room)) {
      Private.set(found, "state", AllocationState.RESERVED);
      found.setToKillContainers(null);
    }
    return found;
  }

  /** Hadoop renews neither the list of unlabelled nodes, nor one that has become empty. */
  public static void relistNodes() {
    if (!capacity().isMultiNodePlacementEnabled()) return;
    var tracker = capacity().getNodeTracker();
    List<String> partitions = new ArrayList<>(cluster.manager.context.getNodeLabelManager().getClusterNodeLabelNames());
    partitions.add("");
    for (String partition : partitions) {
      Set<NodeId> listed = new HashSet<>(), actual = new HashSet<>();
      var nodes = tracker.getNodesPerPartition(partition);
      if (nodes != null) nodes.forEach(node -> listed.add(node.getNodeID()));
      tracker.getNodes(node -> node.getPartition().equals(partition)).forEach(node -> actual.add(node.getNodeID()));
      if (!listed.equals(actual) && applies("unlabelled-node-is-not-offered")) tracker.updateNodesPerPartition(partition, actual);
    }
  }

  /** Lazy preemption hears of queues only at a refresh. */
  public static void knowQueue(KillableContainer container) {
    PreemptionManager condemned = capacity().getPreemptionManager();
    boolean known = Private.<Map<String, ?>>field(condemned, "entities").containsKey(container.getLeafQueueName());
    if (!known && applies("condemned-in-created-queue")) condemned.refreshQueues(null, capacity().getRootQueue());
  }

  /**
   * A reservation on a lent node is being fulfilled. Its leaf would go on listing it in place of
   * the container, and preemption would take its mark for a warning to the container's master.
   */
  public static void relistBorrower(AbstractLeafQueue leaf, ResourceCommitRequest<?, ?> request) {
    if (!request.anythingAllocatedOrReserved()) return;
    var proposal = request.getFirstAllocatedOrReservedContainer();
    if (proposal.getAllocateFromReservedContainer() == null || cluster.timers.proportional == null) return;
    var granted = proposal.getAllocatedOrReservedContainer();
    Map<String, Set<RMContainer>> borrowers = Private.field(leaf, "ignorePartitionExclusivityRMContainers");
    Set<RMContainer> listed = borrowers.getOrDefault(granted.getNodePartition(), Set.of());
    RMContainer container = granted.getRmContainer();
    if (!granted.isAllocated() || !listed.contains(container) || !applies("lent-reservation-stays-listed")) return;
    listed.remove(container);
    listed.add(container);
    Private.<Map<RMContainer, Long>>field(cluster.timers.proportional, "preemptionCandidates").remove(container);
  }

  /** Lazy preemption would count a reservation as condemned, though no grant can kill one. */
  public static boolean dropsReservation(RMContainer victim) {
    var node = capacity().getNode(victim.getAllocatedNode());
    if (node == null || node.getReservedContainer() != victim || !applies("lent-reservation-stays-listed")) return false;
    capacity().killReservedContainer(victim);
    return true;
  }

  /** A victim that has ended, or is condemned already, would count as condemned for ever. */
  public static boolean isSettled(RMContainer victim) {
    var node = capacity().getNode(victim.getAllocatedNode());
    boolean condemned = node != null && node.getKillableContainers().containsKey(victim.getContainerId());
    return (victim.completed() || condemned) && applies("condemned-for-ever");
  }

  /** Preemption looks up the queue of an application or a container by this name. */
  public static String unambiguous(String name, Queue queue) {
    boolean shared = cluster.timers.proportional != null && capacity().isAmbiguous(name);
    return shared && applies("shared-short-name") ? ((CSQueue) queue).getQueuePath() : name;
  }
}
