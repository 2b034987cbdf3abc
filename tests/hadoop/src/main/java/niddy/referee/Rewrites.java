package niddy.referee;

import static niddy.referee.ClassEditor.MANAGER;
import static niddy.referee.ClassEditor.YARN;

import java.util.List;

/**
 * Makes Hadoop's decisions repeatable: named hash collections iterate in a chosen order, and
 * comparators that are no valid order are replaced. {@link Orders} has the code that they call.
 */
final class Rewrites {
  private static final String ORDERS = "niddy.referee.Orders.";
  private static final String SORTED_MAP = "new java.util.concurrent.ConcurrentSkipListMap()";
  private static final String SORTED_SET = "new java.util.TreeSet()";
  private static final String LINKED_MAP = "new java.util.LinkedHashMap()";
  private static final String LINKED_SET = "new java.util.LinkedHashSet()";
  private static final String NODE_MAP = ORDERS + "nodeMap()";

  private final ClassEditor editor;

  Rewrites(ClassEditor editor) {
    this.editor = editor;
  }

  void register() {
    pinSharedOrders();
    pinFairOrders();
    pinCapacityOrders();
    pinPreemptionOrders();
    replaceInvalidComparators();
  }

  private void pinSharedOrders() {
    editor.local(YARN + "util.resource.ResourceUtils", "getResourceInformationMapFromConfig", "HashMap", LINKED_MAP);
    field("scheduler.ClusterNodeTracker", "nodes", NODE_MAP);
    field("scheduler.SchedulerNode", "launchedContainers", SORTED_MAP);
    field("scheduler.SchedulerApplicationAttempt", "liveContainers", SORTED_MAP);
    field("scheduler.SchedulerApplicationAttempt", "reservedContainers", SORTED_MAP);
    local("scheduler.SchedulerApplicationAttempt", "commonReserve", "HashMap", NODE_MAP);
    field("scheduler.AppSchedulingInfo", "schedulerKeyToAppPlacementAllocator", SORTED_MAP);
    field("scheduler.placement.LocalityAppPlacementAllocator", "resourceRequestMap", ORDERS + "placeMap()");
  }

  private void pinFairOrders() {
    local("scheduler.fair.allocation.QueueProperties$Builder", "QueueProperties$Builder", "HashSet", LINKED_SET);
    field("scheduler.fair.QueueManager", "incompatibleQueuesPendingRemoval", LINKED_SET);
    field("scheduler.fair.FSPreemptionThread$PreemptableContainers", "containersByApp", SORTED_MAP);
    local("scheduler.fair.MaxRunningAppsEnforcer", "updateAppsRunnability", "MultiListStartTimeIterator",
        ORDERS + "byStartTime($1)");
  }

  private void pinCapacityOrders() {
    String capacity = "scheduler.capacity.";
    local(capacity + "AbstractParentQueue", "getQueuesMap", "HashMap", LINKED_MAP);
    after(capacity + "AbstractParentQueue", "reinitialize", ORDERS + "asConfigured(childQueues, $1);");
    field(capacity + "UsersManager", "users", SORTED_MAP);
    field(capacity + "UsersManager", "activeUsersSet", SORTED_SET);
    field(capacity + "UsersManager", "nonActiveUsersSet", SORTED_SET);
    field(capacity + "UsersManager", "usersApplications", SORTED_MAP);
    field(capacity + "AutoCreatedQueueDeletionPolicy", "sentForDeletion", SORTED_SET);
    local(capacity + "CapacityScheduler", "getNodesHeartbeated", "HashMap", NODE_MAP);
    local(capacity + "CSMaxRunningAppsEnforcer", "updateAppsRunnability", "MultiListStartTimeIterator",
        ORDERS + "byStartTime($1)");
    local(capacity + "queuemanagement.GuaranteedOrZeroCapacityOverTimePolicy", "deactivateLeafQueuesIfInActive",
        "HashMap", LINKED_MAP);
    field("scheduler.common.fica.FiCaSchedulerNode", "killableContainers", SORTED_MAP);
  }

  private void pinPreemptionOrders() {
    String monitor = "monitor.capacity.";
    String policy = monitor + "ProportionalCapacityPreemptionPolicy";
    local(policy, "getLeafQueueNames", "HashSet", LINKED_SET);
    local(policy, "containerBasedPreemptOrKill", "HashSet", SORTED_SET);
    local(policy, "containerBasedPreemptOrKill", "HashMap", LINKED_MAP);
    local(policy, "addTempQueuePartition", "HashMap", SORTED_MAP);
    local(monitor + "PreemptableResourceCalculator", "computeIdealResourceDistribution", "HashSet",
        ORDERS + "linkedSet($args)");
    local(monitor + "CapacitySchedulerPreemptionUtils", "getResToObtainByPartitionForLeafQueue", "HashMap", SORTED_MAP);
    local(monitor + "CapacitySchedulerPreemptionUtils", "addToPreemptMap", "HashSet", SORTED_SET);
    for (String selector : List.of("FifoCandidates", "IntraQueueCandidates", "ReservedContainerCandidates",
        "QueuePriorityContainerCandidate")) {
      local(monitor + selector + "Selector", "selectCandidates", "HashMap", SORTED_MAP);
    }
  }

  private void replaceInvalidComparators() {
    String dominant = "scheduler.fair.policies.DominantResourceFairnessPolicy$DominantResourceFairnessComparator";
    after(dominant + "2", "calculateClusterAndFairRatios", "$_ = " + ORDERS + "withoutNaN($1, $3, $4);");
    after(dominant + "2", "calculateMinShareRatios", ORDERS + "zeroNaN($_);");
    after(dominant + "N", "calculateClusterAndFairRatios", "$_ = " + ORDERS + "withoutNaN($3);");
    after(dominant + "N", "calculateMinShareRatios", ORDERS + "withoutNaN($3);");
    // A heap in which each newcomer is the greatest keeps them in the order found. Timers sorts them.
    editor.before(MANAGER + "scheduler.fair.FSStarvedApps$StarvationComparator", "compare", "if ($1 != null) return 1;");
    editor.call(MANAGER + "monitor.capacity.QueuePriorityContainerCandidateSelector", ClassEditor.ANY_METHOD, "sort",
        ORDERS + "byQueuePriority($1, this);");
    after("monitor.capacity.FifoIntraQueuePreemptionPlugin", "createTempAppForResCalculation", ORDERS + "rankApps($_);");
    editor.before(MANAGER + "monitor.capacity.IntraQueueCandidatesSelector$TAFairOrderingComparator", "compare",
        "if (" + ORDERS + "isRanked($1)) return " + ORDERS + "compareRanks($1, $2);");
  }

  private void field(String owner, String name, String collection) {
    editor.field(MANAGER + owner, name, collection);
  }

  private void local(String owner, String method, String made, String collection) {
    editor.local(MANAGER + owner, method, made, collection);
  }

  private void after(String owner, String method, String code) {
    editor.after(MANAGER + owner, method, code);
  }
}
