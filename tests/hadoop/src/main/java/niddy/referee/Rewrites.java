package niddy.referee;

import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import javassist.CannotCompileException;
import javassist.ClassPool;
import javassist.CtBehavior;
import javassist.CtClass;
import javassist.NotFoundException;
import javassist.expr.ExprEditor;
import javassist.expr.FieldAccess;
import javassist.expr.MethodCall;
import javassist.expr.NewExpr;

/**
 * Everything that is changed in Hadoop's classes as they load: they read the virtual clock, named
 * hash collections iterate in a chosen order, and comparators that are no valid order are replaced.
 * A rewrite that finds nothing to change is an error, so another Hadoop cannot slip past this list.
 */
final class Rewrites {
  private static final String YARN = "org.apache.hadoop.yarn.";
  private static final String MANAGER = YARN + "server.resourcemanager.";
  private static final String ORDERS = "niddy.referee.Orders.";
  private static final String SORTED_MAP = "new java.util.concurrent.ConcurrentSkipListMap()";
  private static final String SORTED_SET = "new java.util.TreeSet()";
  private static final String LINKED_MAP = "new java.util.LinkedHashMap()";
  private static final String LINKED_SET = "new java.util.LinkedHashSet()";
  private static final String NODE_MAP = ORDERS + "nodeMap()";

  private interface Edit {
    void apply(CtClass type) throws CannotCompileException, NotFoundException;
  }

  private final ClassPool pool = new ClassPool(true);
  private final Map<String, List<Edit>> edits = new HashMap<>();
  private int replaced;

  Rewrites() {
    pinSharedOrders();
    pinFairOrders();
    pinCapacityOrders();
    pinPreemptionOrders();
    replaceInvalidComparators();
  }

  private void pinSharedOrders() {
    edit(YARN + "util.resource.ResourceUtils",
        type -> replaceNew(type, "getResourceInformationMapFromConfig", "HashMap", LINKED_MAP));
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
    edit(MANAGER + "scheduler.fair.FSStarvedApps$StarvationComparator", type -> {
      type.getDeclaredMethod("compare").setBody("return 1;");
      replaced++;
    });
    edit(MANAGER + "monitor.capacity.QueuePriorityContainerCandidateSelector", type -> type.instrument(
        calls("java.util.Collections", "sort", ORDERS + "byQueuePriority($1, this);")));
    after("monitor.capacity.FifoIntraQueuePreemptionPlugin", "createTempAppForResCalculation", ORDERS + "rankApps($_);");
    edit(MANAGER + "monitor.capacity.IntraQueueCandidatesSelector$TAFairOrderingComparator", type -> {
      type.getDeclaredMethod("compare").insertBefore(
          "if (" + ORDERS + "isRanked($1)) return " + ORDERS + "compareRanks($1, $2);");
      replaced++;
    });
  }

  /** The changed class, or null if it is to load as released. */
  byte[] apply(String name) throws CannotCompileException, NotFoundException, IOException {
    boolean mayReadClock = name.startsWith(MANAGER) || name.startsWith(YARN + "util.")
        || name.equals("org.apache.hadoop.util.Time");
    CtClass type = mayReadClock ? pool.getOrNull(name) : null;
    if (type == null) return null;
    for (Edit edit : edits.getOrDefault(name, List.of())) {
      replaced = 0;
      edit.apply(type);
      if (replaced == 0) throw new NotFoundException("a rewrite of " + name + " changed nothing");
    }
    if (type.getClassFile2().getConstPool().getClassNames().contains("java/lang/System")) {
      type.instrument(calls("java.lang.System", "currentTimeMillis", "$_ = niddy.referee.VirtualClock.millis();"));
      type.instrument(calls("java.lang.System", "nanoTime", "$_ = niddy.referee.VirtualClock.nanos();"));
    }
    return type.isModified() ? type.toBytecode() : null;
  }

  private void edit(String type, Edit edit) {
    edits.computeIfAbsent(type, unused -> new ArrayList<>()).add(edit);
  }

  /** The constructors give a field another collection. */
  private void field(String owner, String name, String collection) {
    edit(MANAGER + owner, type -> type.instrument(new ExprEditor() {
      @Override
      public void edit(FieldAccess access) throws CannotCompileException {
        if (access.isWriter() && access.getFieldName().equals(name) && access.where().getMethodInfo().isConstructor()) {
          access.replace("$proceed(" + collection + ");");
          replaced++;
        }
      }
    }));
  }

  /** One method or constructor makes another collection wherever it makes the named one. */
  private void local(String owner, String method, String made, String collection) {
    edit(MANAGER + owner, type -> replaceNew(type, method, made, collection));
  }

  private void replaceNew(CtClass type, String method, String made, String collection) throws CannotCompileException {
    for (CtBehavior behavior : type.getDeclaredBehaviors()) {
      if (!behavior.getName().equals(method)) continue;
      behavior.instrument(new ExprEditor() {
        @Override
        public void edit(NewExpr expression) throws CannotCompileException {
          if (expression.getClassName().endsWith(made)) {
            expression.replace("$_ = " + collection + ";");
            replaced++;
          }
        }
      });
    }
  }

  private void after(String owner, String method, String code) {
    edit(MANAGER + owner, type -> {
      type.getDeclaredMethod(method).insertAfter(code);
      replaced++;
    });
  }

  private ExprEditor calls(String owner, String method, String code) {
    return new ExprEditor() {
      @Override
      public void edit(MethodCall call) throws CannotCompileException {
        if (call.getMethodName().equals(method) && call.getClassName().equals(owner)) {
          call.replace(code);
          replaced++;
        }
      }
    };
  }
}
