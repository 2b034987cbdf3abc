package niddy.referee;

import static niddy.referee.ClassEditor.MANAGER;

/**
 * Where the faults of Hadoop's that niddy does not follow are patched. Each patch has the name of
 * a scenario in tests/parity/differences. It does nothing until its fault is about to strike, and
 * then only if {@link Corrections#applies} says so, which notes it in the answer.
 */
final class Patches {
  private static final String FAIR = MANAGER + "scheduler.fair.";
  private static final String CAPACITY = MANAGER + "scheduler.capacity.";
  private static final String SCHEDULER = CAPACITY + "CapacityScheduler";
  private static final String LEAF = CAPACITY + "AbstractLeafQueue";
  private static final String ATTEMPT = MANAGER + "scheduler.common.fica.FiCaSchedulerApp";
  private static final String CORRECT = "niddy.referee.Corrections.";

  private final ClassEditor editor;

  Patches(ClassEditor editor) {
    this.editor = editor;
  }

  void register() {
    patchFair();
    patchLimits();
    patchQueues();
    patchRestarts();
    patchOffers();
    patchPreemption();
  }

  private static String applies(String patch) {
    return CORRECT + "applies(\"" + patch + "\")";
  }

  private void patchFair() {
    editor.call(FAIR + "MaxRunningAppsEnforcer", "updateAppsRunnability", "addApp",
        "$proceed($$); " + CORRECT + "countOnce($1);");
    editor.before(FAIR + "FSAppAttempt", "reserve", "if ($3 == null && $2.getReservedAppSchedulable() == this"
        + " && !reservationExceedsThreshold($2, $4) && " + applies("node-is-reserved-twice") + ") return false;");
    editor.before(MANAGER + "scheduler.AbstractYarnScheduler", "completedContainer", "if ($1 != null && $1.completed()"
        + " && $1.getContainerRequest() != null && " + applies("late-kill-revives-ask") + ") return;");
  }

  private void patchLimits() {
    String unlessHeld = "if (application.isRunnable() || !" + applies("held-application-makes-user-vanish") + ") $proceed($$);";
    editor.call(LEAF, "removeApplicationAttempt", "finishApplication", unlessHeld);
    editor.call(LEAF, "removeApplicationAttempt", "removeUser", unlessHeld);
    editor.call(LEAF, "updateApplicationPriority", "addSchedulableEntity",
        "if (attempt.isRunnable() || !" + applies("priority-passes-parallel-limit") + ") $proceed($$);");
    editor.call(CAPACITY + "CSMaxRunningAppsEnforcer", "updateAppsRunnability", "checkRunnabilityWithUpdate",
        "$_ = !($1.isRunnable() && " + applies("running-application-is-held-again") + ") && $proceed($$);");
    editor.before(MANAGER + "scheduler.policy.AbstractComparatorOrderingPolicy", "reorderSchedulableEntity",
        "if (!schedulableEntities.contains($1) && " + applies("release-passes-master-limit") + ") {"
            + "updateSchedulingResourceUsage($1.getSchedulingResourceUsage()); return; }");
  }

  private void patchQueues() {
    editor.before(CAPACITY + "CapacitySchedulerConfigValidator", "validateQueueHierarchy", CORRECT + "keepBusyQueues($1, $2);");
    editor.before(CAPACITY + "AbstractCSQueue", "internalSetMaximumCapacity",
        "if ($2.length() > 0 && $1 != queueCapacities.getMaximumCapacity() && " + applies("label-overwrites-maximum") + ") return;");
    editor.before(CAPACITY + "CapacityHeadroomProvider", "getHeadroom",
        "if (" + CORRECT + "forgetsQueue(queue, application)) {"
            + LEAF + " own = application.getCSLeafQueue();"
            + "return new " + CAPACITY + "CapacityHeadroomProvider(own.getUser(application.getUser()), own, application,"
            + "(" + LEAF + "$QueueResourceLimitsInfo) " + CORRECT + "limitsOf(own)).getHeadroom(); }");
    editor.before(SCHEDULER, "checkAndGetApplicationPriority", CORRECT + "forgetPriorityAcls(appPriorityACLManager, $3);");
    editor.call(SCHEDULER, "moveApplication", "move", CORRECT + "moveCounts($0, $1); $proceed($$);");
  }

  private void patchRestarts() {
    editor.call(MANAGER + "rmapp.RMAppImpl$RMAppRecoveredTransition", "transition", "handle",
        "$proceed($$); " + CORRECT + "keepAccepted($1);");
    // Until nodes rejoin, a maximum in percent is 0. Fair then refuses the ask for a master for good.
    editor.call(FAIR + "FairScheduler", "allocate", "validateResourceRequests", "$_ = $proceed($$);"
        + "if (!$_.isEmpty() && " + CORRECT + "hasNoMaster(application) && " + applies("restart-refuses-accepted") + ") $_.clear();");
    editor.call(SCHEDULER, "addApplicationOnRecovery", "submitApplication", CORRECT + "countRecovered($0, $$);");
    editor.before(ATTEMPT, "nodePartitionUpdated",
        "if ($1.completed() && " + applies("relabelling-moves-ended-container") + ") return;" + CORRECT + "rechargeMaster(this, $$);");
  }

  private void patchOffers() {
    editor.after(CAPACITY + "allocator.RegularContainerAllocator", "assignContainer",
        "$_ = " + CORRECT + "keepReservedSize($_, $2, $6);");
    editor.after(MANAGER + "scheduler.SchedulerUtils", "isNodeHeartbeated", "$_ = $_ || " + applies("silent-node-is-skipped") + ";");
    editor.after(SCHEDULER, "refreshLabelToNodeCache", CORRECT + "relistNodes();");
  }

  private void patchPreemption() {
    editor.call(SCHEDULER, "markContainerForKillable", "addKillableContainer", CORRECT + "knowQueue($1); $proceed($$);");
    editor.after(MANAGER + "scheduler.SchedulerApplicationAttempt", "getQueueName", "$_ = " + CORRECT + "unambiguous($_, queue);");
    editor.before(LEAF, "apply", CORRECT + "relistBorrower(this, $2);");
    editor.before(SCHEDULER, "markContainerForKillable", "if (isLazyPreemptionEnabled && " + CORRECT + "dropsReservation($1)) return;");
    editor.before(SCHEDULER, "markContainerForKillable", "if (isLazyPreemptionEnabled && " + CORRECT + "isSettled($1)) return;");
  }
}
