//! Ways to make room for an application, besides lifting the limit that binds.

use niddy_charts::figures::exact_memory;
use niddy_config::{Loaded, Scheduler};
use niddy_records::{QueuePath, QueueReport};
use niddy_rm_core::{Reason, Rules};

use super::blocker::{Blocker, resource};
use crate::adjust::{
    CAPACITY, CAPACITY_PREEMPTION, FAIR_PREEMPTION, FAIR_TIMEOUT, MONITOR, Step, Steps,
    allowing_preemption, change, down, is_set_to, joined, larger_share, lower_maximum, number,
    queue_key, steps, up,
};

const PROTECT: &str = "niddy.preemption.protect";
const FAIR_UTILIZATION: &str = "yarn.scheduler.fair.preemption.cluster-utilization-threshold";

/// Only the largest holders' queues are worth a run each.
const MOST_OTHER_QUEUES: usize = 3;

/// The kinds of change, in the order in which they are offered.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    /// It has the queue get what it is already due, by one of Hadoop's settings.
    Hadoop,
    /// It does so by one of ours.
    Niddy,
    /// It takes a share from another queue for good, or caps it.
    Shares,
}

/// The ways that could matter to one wait.
pub(super) struct Ways<'a> {
    loaded: &'a Loaded,
    blocker: &'a Blocker,
    pub(super) all: Vec<(Kind, Steps)>,
    /// What was seen to stand in the way, as sentences.
    pub(super) notes: Vec<String>,
}

impl<'a> Ways<'a> {
    pub(super) fn of(blocker: &'a Blocker, loaded: &'a Loaded) -> Self {
        let mut ways = Self { loaded, blocker, all: Vec::new(), notes: Vec::new() };
        let Some(own) = blocker.app.as_ref().and_then(|app| blocker.queue(&app.queue)) else {
            return ways;
        };
        let reason = blocker.wait.reason();
        let is_space = matches!(reason, Reason::ClusterFull | Reason::NoNodeFits)
            || (reason == Reason::MasterLimit && ways.others(own).next().is_some());
        if blocker.is_deadlock {
            ways.fewer_masters();
        } else if !blocker.holders.is_empty() && (is_space || reason >= Reason::UserLimit) {
            ways.within_queue(own);
            match (is_space, ways.is_fair()) {
                (true, true) => ways.fair_preemption(own),
                (true, false) => ways.capacity_preemption(own),
                (false, _) => {}
            }
            if ways.preempts() && loaded.rules() == Rules::Hadoop {
                ways.set(Kind::Niddy, &[(Rules::KEY, "mended")]);
            }
            if is_space {
                ways.shares(own);
            }
        }
        ways.all.retain(|(_, steps)| !steps.is_empty());
        ways
    }

    fn is_fair(&self) -> bool {
        self.loaded.scheduler() == Scheduler::Fair
    }

    fn preempts(&self) -> bool {
        self.loaded.config().is_some_and(|config| config.preemption().is_some())
    }

    /// The queues of the largest holders.
    fn holding(&self) -> Vec<&'a QueueReport> {
        let mut queues = Vec::<&QueueReport>::new();
        for queue in self.blocker.holders.iter().filter_map(|it| self.blocker.queue(&it.queue)) {
            queues.extend(queues.iter().all(|it| it.path != queue.path).then_some(queue));
        }
        queues
    }

    fn others(&self, own: &QueueReport) -> impl Iterator<Item = &'a QueueReport> + use<'a> {
        let own = own.path.clone();
        self.holding().into_iter().filter(move |it| it.path != own).take(MOST_OTHER_QUEUES)
    }

    /// Those of `settings` that are not so already.
    fn step(&self, settings: &[(&str, &str)]) -> Step {
        let present =
            |key: &str| self.loaded.value(key).unwrap_or_else(|| default_of(key).to_owned());
        let is_new = |&&(key, value): &&(&str, &str)| present(key).trim() != value;
        settings.iter().filter(is_new).map(|it| change(it.0, it.1)).collect()
    }

    fn set(&mut self, kind: Kind, settings: &[(&str, &str)]) {
        self.add(kind, self.step(settings));
    }

    fn add(&mut self, kind: Kind, step: Step) {
        let steps = vec![step];
        if !steps[0].is_empty() && self.all.iter().all(|(_, known)| *known != steps) {
            self.all.push((kind, steps));
        }
    }

    fn fewer_masters(&mut self) {
        self.notes.push(
            "This is a deadlock of masters: they alone hold the space, and each waits for a task. \
             None of them will run until one is killed. A lower share for masters prevents it."
                .to_owned(),
        );
        let key = |queue: &QueueReport| {
            let own =
                queue_key(self.loaded, &queue.path, ["maximum-am-resource-percent", "maxAMShare"]);
            let general = match self.is_fair() {
                true => "queueMaxAMShareDefault".to_owned(),
                false => format!("{CAPACITY}.maximum-am-resource-percent"),
            };
            let is_general =
                self.loaded.setting(&own).is_none() && self.loaded.setting(&general).is_some();
            if is_general { general } else { own }
        };
        let step = |share: f32| {
            let is_above =
                |it: &&QueueReport| it.max_master_share.is_none_or(|it| it < 0.0 || it > share);
            let queues = self.holding().into_iter().filter(is_above);
            queues.fold(Step::new(), |step, queue| joined(&step, &[change(key(queue), share)]))
        };
        let steps = [0.5, 0.25, 0.1].map(step).into_iter().filter(|step| !step.is_empty());
        self.all.push((Kind::Hadoop, steps.collect()));
    }

    fn within_queue(&mut self, own: &QueueReport) {
        let user = self.blocker.app.as_ref().map(|app| &app.user);
        if self.blocker.is_behind_earlier && own.order == "fifo" {
            self.notes.push(format!(
                "{} serves its jobs in order of arrival, so an earlier one takes every container \
                 that is freed.",
                own.path
            ));
            let key = queue_key(self.loaded, &own.path, ["ordering-policy", "schedulingPolicy"]);
            self.set(Kind::Hadoop, &[(&key, "fair")]);
        }
        let Some(terms) = &own.terms else { return };
        if self.blocker.holders.iter().any(|it| it.queue == own.path && Some(&it.user) != user) {
            let key = format!("{CAPACITY}.{}.minimum-user-limit-percent", own.path);
            let present = terms.user_minimum_percent.into();
            self.all.push((Kind::Hadoop, down(&key, present, &[10.0, 25.0, 50.0])));
            if self.preempts() {
                let within = |name| format!("{MONITOR}.intra-queue-preemption.{name}");
                let (enabled, conservative) = (within("enabled"), within("conservative-drf"));
                self.set(Kind::Hadoop, &[(&enabled, "true")]);
                self.set(Kind::Hadoop, &[(&enabled, "true"), (&conservative, "false")]);
            }
        }
    }

    /// The changes that would let the holders lose containers.
    fn making_preemptible(&mut self, own: &QueueReport) -> Step {
        let changes = self.others(own).map(|it| allowing_preemption(self.loaded, &it.path));
        let changes = changes.fold(Step::new(), |all, more| joined(&all, &more));
        for key in changes.iter().map(|it| &it.key).filter(|_| self.preempts()).collect::<Vec<_>>()
        {
            let value = self.loaded.value(key).unwrap_or_default();
            self.notes
                .push(format!("Preemption may not take from a holder: {key} is {}.", value.trim()));
        }
        changes
    }

    fn fair_preemption(&mut self, own: &QueueReport) {
        let base = joined(&self.step(&[(FAIR_PREEMPTION, "true")]), &self.making_preemptible(own));
        let key = |name: &str| format!("{}.{name}", own.path);
        let lineage = QueuePath::new(&own.path).ancestors();
        let mut timeouts = lineage.map(|it| format!("{}.fairSharePreemptionTimeout", it.as_str()));
        let timeout =
            timeouts.find(|it| self.loaded.setting(it).is_some()).unwrap_or(FAIR_TIMEOUT.into());
        let is_slow = number(self.loaded, &timeout).is_none_or(|seconds| seconds > 60.0);
        let timed = joined(&base, &Vec::from_iter(is_slow.then(|| change(&timeout, 60))));
        let whole_share =
            joined(&timed, &self.step(&[(&key("fairSharePreemptionThreshold"), "1")]));
        let at_any_use = joined(&timed, &self.step(&[(FAIR_UTILIZATION, "0")]));
        for step in [base, timed, whole_share, at_any_use] {
            self.add(Kind::Hadoop, step);
        }
        if self.preempts() {
            self.set(Kind::Niddy, &[(PROTECT, "queue")]);
        }
    }

    fn capacity_preemption(&mut self, own: &QueueReport) {
        let key = |name| format!("{MONITOR}.{name}");
        let mut base =
            joined(&self.step(&[(CAPACITY_PREEMPTION, "true")]), &self.making_preemptible(own));
        if is_set_to(self.loaded, &key("observe_only"), "true") {
            self.notes.push(format!("Preemption only watches: {} is true.", key("observe_only")));
            base.push(change(key("observe_only"), false));
        }
        self.add(Kind::Hadoop, base.clone());
        let on_base = |steps: Steps| Vec::from_iter(steps.iter().map(|step| joined(&base, step)));
        let factor = self.user_limit_below_guarantee(own);
        self.all.push((Kind::Hadoop, on_base(factor)));
        // A large container needs its victims on one node, and in one round.
        let for_reserved = self.step(&[(&key("select_based_on_reserved_containers"), "true")]);
        let per_round = key("total_preemption_per_round");
        let larger = up(&per_round, number(self.loaded, &per_round).unwrap_or(0.1), &[0.5, 1.0]);
        let rounds = [Step::new()].into_iter().chain(larger).map(|it| joined(&for_reserved, &it));
        self.all.push((Kind::Hadoop, on_base(rounds.filter(|step| !step.is_empty()).collect())));
        for (name, value) in [("conservative-drf", "false"), ("max_ignored_over_capacity", "0")] {
            self.add(Kind::Hadoop, joined(&base, &self.step(&[(&key(name), value)])));
        }
    }

    /// Higher factors, if the user's limit stops preemption short of the queue's guarantee.
    fn user_limit_below_guarantee(&mut self, own: &QueueReport) -> Steps {
        let (Some(terms), Some(app)) = (&own.terms, &self.blocker.app) else { return Vec::new() };
        let Some(user) = terms.users.iter().find(|user| user.name == app.user) else {
            return Vec::new();
        };
        let ask_mb = resource(&self.blocker.wait, "ask").map_or(0, |ask| ask.memory_mb());
        let [used, limit, guarantee] =
            [&user.used, &user.limit, &own.guaranteed].map(|it| it.memory_mb());
        let factor = f64::from(terms.user_limit_factor);
        if !(0.0..1.0).contains(&factor) || limit >= guarantee {
            return Vec::new();
        }
        if self.preempts() && (used + ask_mb > limit || app.pending.memory_mb() > limit) {
            self.notes.push(format!(
                "Preemption stops at the user's limit, which is {} of the queue's guarantee of {}.",
                exact_memory(limit),
                exact_memory(guarantee),
            ));
        }
        steps(&format!("{CAPACITY}.{}.user-limit-factor", own.path), [1])
    }

    fn shares(&mut self, own: &QueueReport) {
        for other in self.others(own) {
            // The two queues compete as these siblings above them.
            let (own_path, other_path) = (QueuePath::new(&own.path), QueuePath::new(&other.path));
            let Some(parent) = own_path.ancestors().find(|it| it.contains(other_path)) else {
                continue;
            };
            let below = |path: QueuePath| {
                self.blocker
                    .queue(path.ancestors().find(|it| it.parent() == Some(parent))?.as_str())
            };
            let whole = self.blocker.queue(if self.is_fair() { "root" } else { parent.as_str() });
            if let (Some(own), Some(other), Some(whole)) =
                (below(own_path), below(other_path), whole)
            {
                self.all.push((Kind::Shares, larger_share(self.loaded, own, other)));
                self.all.push((Kind::Shares, lower_maximum(self.loaded, other, whole)));
            }
        }
    }
}

/// The default of a key that a way may change.
pub(super) fn default_of(key: &str) -> &'static str {
    match key.rsplit('.').next().unwrap_or(key) {
        "rules" => "hadoop",
        "protect" => "application",
        "conservative-drf" if key.contains("intra-queue") => "true",
        "ordering-policy" => "fifo",
        "schedulingPolicy" | "maxResources" => "not set",
        "minimum-user-limit-percent" | "maximum-capacity" => "100",
        "user-limit-factor" | "weight" => "1",
        "fairSharePreemptionThreshold" | "maxAMShare" => "0.5",
        "cluster-utilization-threshold" => "0.8",
        "total_preemption_per_round"
        | "max_ignored_over_capacity"
        | "maximum-am-resource-percent" => "0.1",
        FAIR_TIMEOUT => "never",
        _ => "false",
    }
}
