//! The features that generated scenarios are drawn from, and how each is shown to have mattered.

use crate::scenario::{Action, Allocate, Policy, Scenario, Submission};

/// A family of generated scenarios.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Suite {
    /// The Fair Scheduler.
    Fair,
    /// The Capacity Scheduler.
    Capacity,
    /// The Fair Scheduler with preemption.
    FairPreemption,
    /// The Capacity Scheduler with preemption.
    CapacityPreemption,
}

impl Suite {
    /// All four.
    pub const ALL: [Self; 4] =
        [Self::Fair, Self::Capacity, Self::FairPreemption, Self::CapacityPreemption];

    /// Its name on the command line.
    pub fn name(self) -> &'static str {
        ["fair", "capacity", "fair-preemption", "capacity-preemption"][self as usize]
    }

    pub(crate) fn policy(self) -> Policy {
        match self {
            Self::Fair | Self::FairPreemption => Policy::Fair,
            Self::Capacity | Self::CapacityPreemption => Policy::Capacity,
        }
    }

    /// Whether its scenarios have preemption on.
    pub fn preempts(self) -> bool {
        matches!(self, Self::FairPreemption | Self::CapacityPreemption)
    }

    /// The features that its scenarios may have.
    pub fn features(self) -> impl Iterator<Item = &'static Feature> {
        let (policy, preemption) = match self.policy() {
            Policy::Fair => (FAIR, FAIR_PREEMPTION),
            Policy::Capacity => (CAPACITY, CAPACITY_PREEMPTION),
        };
        COMMON.iter().chain(policy).chain(if self.preempts() { preemption } else { &[] })
    }
}

/// Something that a scenario may have.
pub struct Feature {
    /// Its name on the command line and in the coverage.
    pub name: &'static str,
    /// In how many of a hundred scenarios it is drawn.
    pub(crate) percent: u32,
    pub(crate) evidence: Evidence,
}

/// What shows that a feature mattered in a scenario.
pub(crate) enum Evidence {
    /// Without the lines of configuration that contain one of these, some decision changes.
    Settings(&'static [&'static str]),
    /// Without these steps, some decision changes.
    Steps(fn(&Action) -> bool),
    /// With every submission changed like this, some decision changes.
    Submissions(fn(&mut Submission)),
    /// With every master's heartbeat changed like this, some decision changes.
    Allocates(fn(&mut Allocate)),
    /// Hadoop's answer has a fact that starts with the first of these and contains the second.
    Fact(&'static str, &'static str),
    /// It shapes the whole scenario, so any grant was made under it.
    Shape,
}

impl Evidence {
    /// The scenario without the feature, where the evidence is of that kind.
    pub(crate) fn remove(&self, scenario: &Scenario) -> Option<Scenario> {
        let mut without = scenario.clone();
        match self {
            Fact(..) | Shape => return None,
            Settings(keys) => without.drop_settings(|line| keys.iter().any(|k| line.contains(k))),
            Steps(unwanted) => without.steps.retain(|step| !unwanted(&step.action)),
            Submissions(_) | Allocates(_) => {
                for step in &mut without.steps {
                    match (self, &mut step.action) {
                        (Submissions(change), Action::Submit(submission)) => change(submission),
                        (Allocates(change), Action::Allocate(allocate)) => change(allocate),
                        _ => {}
                    }
                }
            }
        }
        Some(without)
    }
}

use Evidence::{Allocates, Fact, Settings, Shape, Steps, Submissions};

const fn feature(name: &'static str, percent: u32, evidence: Evidence) -> Feature {
    Feature { name, percent, evidence }
}

#[rustfmt::skip]
const COMMON: &[Feature] = &[
    feature("deep-trees", 60, Shape),
    feature("unequal-nodes", 60, Shape),
    feature("resource-types", 25, Shape),
    feature("large-asks", 60, Fact("reserve", "")),
    feature("allocation-limits", 30, Settings(&["um-allocation-", "increment-allocation"])),
    feature("locality", 45, Allocates(|a| a.asks.retain(|ask| ask.place == "*"))),
    feature("strict-locality", 20, Allocates(|a| a.asks.iter_mut().for_each(|ask| ask.strict = false))),
    feature("blacklists", 30, Allocates(|a| a.avoid.clear())),
    feature("releases", 40, Allocates(|a| a.release.clear())),
    feature("cancelled-asks", 60, Allocates(|a| a.asks.retain(|ask| ask.count > 0))),
    feature("resized-asks", 15, Shape),
    feature("invalid-asks", 15, Fact("refuse", "")),
    feature("autocorrect", 10, Settings(&["autocorrect"])),
    feature("expiry", 15, Steps(|step| matches!(step, Action::Expire { .. }))),
    feature("node-loss", 35, Steps(|step| matches!(step, Action::RemoveNode { .. }))),
    feature("node-resizes", 20, Steps(|step| matches!(step, Action::ResizeNode { .. }))),
    feature("kills", 40, Fact("done", "killed")),
    feature("failed-masters", 30, Steps(|step| matches!(step, Action::StopMaster { status: 1, .. }))),
    feature("kept-containers", 15, Submissions(|app| app.keep_containers = false)),
    feature("unmanaged-masters", 15, Submissions(|app| _ = app.master.get_or_insert(vec![1024, 1]))),
    feature("wrong-queues", 25, Fact("reject", "")),
    feature("acls", 20, Settings(&["<acl", ".acl_submit", ".acl_administer"])),
    feature("moves", 25, Steps(|step| matches!(step, Action::Move { .. }))),
    feature("reloads", 35, Steps(|step| matches!(step, Action::Reload { .. }))),
    feature("added-queues", 20, Fact("accept", ".added")),
    feature("removed-queues", 15, Fact("queue", "none")),
    feature("converted-queues", 10, Fact("queue", "old.inner exists")),
    feature("invalid-reloads", 10, Fact("reload", "refused")),
    feature("restarts", 10, Steps(|step| matches!(step, Action::Restart))),
];

#[rustfmt::skip]
const FAIR: &[Feature] = &[
    feature("weights", 70, Settings(&["<weight>"])),
    feature("zero-weights", 12, Settings(&["<weight>0<"])),
    feature("minimums", 50, Settings(&["<minResources>"])),
    feature("maximums", 50, Settings(&["<maxResources>"])),
    feature("percent-maximums", 25, Settings(&["%"])),
    feature("child-maximums", 20, Settings(&["<maxChildResources>"])),
    feature("container-maximums", 12, Settings(&["<maxContainerAllocation>"])),
    feature("drf", 50, Settings(&["drf"])),
    feature("fifo", 30, Settings(&["fifo"])),
    feature("master-shares", 45, Settings(&["<maxAMShare>"])),
    feature("running-apps", 30, Settings(&["<maxRunningApps>"])),
    feature("user-running-apps", 20, Settings(&["<user ", "<userMaxAppsDefault>"])),
    feature("queue-defaults", 20, Settings(&["<queueMax"])),
    feature("assign-multiple", 45, Settings(&["assignmultiple"])),
    feature("max-assign", 20, Settings(&["max.assign"])),
    feature("size-based-weight", 20, Settings(&["sizebasedweight"])),
    feature("delay-by-count", 35, Settings(&["locality.threshold"])),
    feature("continuous", 10, Settings(&["continuous-scheduling"])),
    feature("delay-by-time", 8, Settings(&["locality-delay"])),
    feature("reservation-limits", 40, Settings(&["reservable-nodes", "increment-multiple"])),
    feature("update-interval", 20, Settings(&["update-interval-ms"])),
    feature("dynamic-queues", 35, Fact("accept", ".made")),
    feature("placement-rules", 30, Settings(&["<rule ", "queuePlacementPolicy"])),
    feature("placement-flags", 15, Settings(&["user-as-default-queue", "allow-undeclared-pools"])),
];

#[rustfmt::skip]
const FAIR_PREEMPTION: &[Feature] = &[
    feature("queue-timeouts", 50, Settings(&["<fairSharePreemptionTimeout>"])),
    feature("min-share-timeouts", 55, Settings(&["inSharePreemptionTimeout>"])),
    feature("share-thresholds", 70, Settings(&["PreemptionThreshold>"])),
    feature("utilization-threshold", 70, Settings(&["cluster-utilization-threshold"])),
    feature("protected-queues", 30, Settings(&["<allowPreemptionFrom>"])),
    feature("protected-masters", 35, Settings(&["am.preemption"])),
];

#[rustfmt::skip]
const CAPACITY: &[Feature] = &[
    feature("dominant", 45, Settings(&["resource-calculator"])),
    feature("weights", 25, Shape),
    feature("absolute", 15, Shape),
    feature("vectors", 15, Shape),
    feature("zero-capacities", 15, Shape),
    feature("maximums", 55, Settings(&["maximum-capacity"])),
    feature("container-maximums", 12, Settings(&[".maximum-allocation-mb"])),
    feature("labels", 25, Fact("used", "@")),
    feature("shared-labels", 15, Fact("used", "@shared")),
    feature("default-labels", 12, Settings(&["default-node-label-expression"])),
    feature("enforced-partitions", 5, Settings(&["exclusive-enforced-partitions"])),
    feature("relabelling", 10, Steps(|step| matches!(step, Action::RelabelNode { .. }))),
    feature("user-limit-factors", 80, Settings(&["user-limit-factor"])),
    feature("user-limit-percents", 50, Settings(&["minimum-user-limit-percent"])),
    feature("user-weights", 25, Settings(&["user-settings"])),
    feature("master-limits", 50, Settings(&["maximum-am-resource-percent"])),
    feature("application-limits", 20, Settings(&["maximum-applications", "queue-max-application"])),
    feature("parallel-apps", 25, Settings(&["max-parallel-apps"])),
    feature("app-priorities", 40, Settings(&["application-priority"])),
    feature("priority-changes", 20, Steps(|step| matches!(step, Action::Prioritize { .. }))),
    feature("priority-acls", 8, Settings(&["acl_application_max_priority"])),
    feature("workflow-priorities", 8, Settings(&["workflow-priority-mappings"])),
    feature("lifetimes", 15, Settings(&["application-lifetime"])),
    feature("queue-priorities", 30, Settings(&["priority-utilization<"])),
    feature("fair-ordering", 40, Settings(&[">fair<"])),
    feature("size-based-weight", 15, Settings(&["enable-size-based-weight"])),
    feature("other-orderings", 10, Settings(&["fifo-"])),
    feature("locality-delays", 35, Settings(&["-locality-"])),
    feature("no-continue-looking", 25, Settings(&["continue-look-all-nodes"])),
    feature("heartbeat-limits", 55, Settings(&["per-node-heartbeat"])),
    feature("multi-node", 10, Settings(&["multi-node"])),
    feature("legacy-mappings", 18, Settings(&["queue-mappings", "queue-placement-rules"])),
    feature("json-mappings", 18, Settings(&["mapping-rule"])),
    feature("managed-parents", 15, Fact("accept", "root.managed.")),
    feature("auto-queues", 20, Fact("accept", ".made")),
    feature("auto-removal", 12, Settings(&["queue-expiration-time"])),
    feature("stopped-queues", 15, Settings(&["STOPPED"])),
];

#[rustfmt::skip]
const CAPACITY_PREEMPTION: &[Feature] = &[
    feature("round-cap", 70, Settings(&["total_preemption_per_round"])),
    feature("dead-zone", 50, Settings(&["max_ignored_over_capacity"])),
    feature("termination-factor", 75, Settings(&["natural_termination_factor"])),
    feature("observe-only", 3, Settings(&["observe_only"])),
    feature("protected-queues", 30, Settings(&["disable_preemption"])),
    feature("conservative-drf", 25, Settings(&["conservative-drf"])),
    feature("priority-selector", 25, Settings(&["underutilized-preemption"])),
    feature("moved-reservations", 15, Settings(&["allow-move-reservation"])),
    feature("reserved-selector", 25, Settings(&["select_based_on_reserved_containers"])),
    feature("reserved-balance", 15, Settings(&["additional_res_balance"])),
    feature("balance-selector", 25, Settings(&["preemption-to-balance"])),
    feature("intra-queue", 35, Settings(&["intra-queue-preemption.enabled"])),
    feature("priority-first", 15, Settings(&["priority_first"])),
    feature("lazy-preemption", 20, Settings(&["lazy-preemption-enabled"])),
];

/// A feature that is drawn brings along those without which it could not matter. A suite that
/// lacks the second of a pair ignores it.
#[rustfmt::skip]
pub(crate) const NEEDS: &[(&str, &str)] = &[
    ("priority-first", "intra-queue"), ("priority-first", "app-priorities"),
    ("intra-queue", "user-limit-percents"), ("moved-reservations", "priority-selector"),
    ("priority-selector", "queue-priorities"), ("priority-selector", "large-asks"),
    ("reserved-selector", "large-asks"), ("reserved-balance", "large-asks"),
    ("conservative-drf", "dominant"), ("resource-types", "dominant"),
    ("min-share-timeouts", "minimums"), ("delay-by-time", "continuous"),
    ("delay-by-time", "locality"), ("delay-by-count", "locality"), ("locality-delays", "locality"),
    ("strict-locality", "locality"), ("max-assign", "assign-multiple"),
    ("child-maximums", "dynamic-queues"), ("reservation-limits", "large-asks"),
    ("no-continue-looking", "large-asks"), ("kept-containers", "failed-masters"),
    ("shared-labels", "labels"), ("default-labels", "labels"), ("relabelling", "labels"),
    ("enforced-partitions", "labels"), ("priority-changes", "app-priorities"),
    ("priority-acls", "app-priorities"), ("workflow-priorities", "app-priorities"),
    ("size-based-weight", "fair-ordering"), ("auto-removal", "auto-queues"),
    ("added-queues", "reloads"), ("removed-queues", "reloads"), ("converted-queues", "reloads"),
    ("invalid-reloads", "reloads"),
];

/// Features that exclude each other: a scenario that has the first loses the second.
#[rustfmt::skip]
pub(crate) const EXCLUSIONS: &[(&str, &str)] = &[
    // Each of these is a way to write every capacity.
    ("vectors", "absolute"), ("absolute", "weights"),
    // Hadoop creates queues only among weights, and manages only percentages or amounts.
    ("absolute", "auto-queues"), ("vectors", "managed-parents"),
    // Hadoop ignores the second if it has the first.
    ("json-mappings", "legacy-mappings"), ("placement-rules", "placement-flags"),
];
