//! Running figures for every queue and user.

use std::collections::BTreeMap;

use niddy_records::{Millis, QueuePath, Resource, ResourceType};

use crate::timeline::Recorder;
use crate::totals::{Change, Meter, Totals, rounded};
use crate::{ApplicationReport, Figures, Options, QueueReport, State, Timeline, UserReport};

/// A queue or a user in the [`Statistics`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct TotalsKey(u32);

/// Whose totals a job's containers count in: its user, and its queue with every queue above.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Owner {
    pub(crate) queue: TotalsKey,
    pub(crate) user: TotalsKey,
}

/// The figures of all queues and users.
#[derive(Clone)]
pub(crate) struct Statistics {
    /// The resource types, memory and vcores first.
    types: Vec<String>,
    totals: Vec<Totals>,
    queues: BTreeMap<String, TotalsKey>,
    users: BTreeMap<String, TotalsKey>,
    warm_up_ms: Millis,
    is_warm: bool,
    recorder: Option<Recorder>,
    /// When the warm-up ends or the recorder reads next, so that an entry costs one comparison.
    due_ms: Millis,
}

impl Statistics {
    pub(crate) fn new(further: &[ResourceType], options: &Options) -> Self {
        let names = [Resource::MEMORY, Resource::VCORES]
            .into_iter()
            .chain(further.iter().map(ResourceType::name));
        let types = Vec::from_iter(names.map(str::to_owned));
        let (queues, users) = Default::default();
        Self {
            types,
            totals: Vec::new(),
            queues,
            users,
            warm_up_ms: options.warm_up_ms,
            is_warm: false,
            recorder: options.timeline.then(Recorder::default),
            due_ms: 0,
        }
    }

    /// Ends the warm-up and the timeline's steps that were due by `now`. Call it before use changes.
    #[cold]
    pub(crate) fn catch_up(&mut self, now: Millis) {
        if !self.is_warm && self.warm_up_ms <= now {
            self.is_warm = true;
            self.totals.iter_mut().for_each(|totals| totals.start_measuring(self.warm_up_ms));
        }
        self.due_ms = if self.is_warm { Millis::MAX } else { self.warm_up_ms };
        if let Some(recorder) = &mut self.recorder {
            while recorder.next_ms() <= now {
                let at_ms = recorder.next_ms();
                recorder.record(
                    self.queues.values().map(|&key| (key, self.totals[key.0 as usize].read(at_ms))),
                );
            }
            self.due_ms = self.due_ms.min(recorder.next_ms());
        }
    }

    /// `bounds_of` gives a queue's guarantee and maximum.
    pub(crate) fn timeline(
        &mut self,
        end_ms: Millis,
        bounds_of: impl Fn(&str) -> [Resource; 2],
    ) -> Option<Timeline> {
        let mut recorder = self.recorder.take()?;
        let series = |(path, &key): (&String, &TotalsKey)| {
            let last = self.totals(key).read(end_ms);
            (path.clone(), recorder.series(key, (end_ms, last), bounds_of(path)))
        };
        let queues = self.queues.iter().map(series).collect();
        Some(Timeline { step_ms: recorder.step_ms(), types: self.types.clone(), queues })
    }

    /// All the containers that were granted and that were preempted, in the warm-up too.
    pub(crate) fn container_totals(&self) -> [u64; 2] {
        self.queues.get("root").map_or([0; 2], |&root| self.totals(root).container_totals())
    }

    pub(crate) fn open_queues(&mut self, queues: &[niddy_records::QueueReport]) {
        // With room for the first users, so that the table of a large tree does not double for them.
        self.totals.reserve_exact((queues.len() + 64).saturating_sub(self.totals.len()));
        for queue in queues {
            self.queue(&queue.path);
        }
    }

    /// The key of the queue at `path`. A new queue gets totals, as do those above it.
    pub(crate) fn queue(&mut self, path: &str) -> TotalsKey {
        self.queues.get(path).copied().unwrap_or_else(|| {
            let parent = QueuePath::new(path).parent().map(|parent| self.queue(parent.as_str()));
            let key = self.open(path, parent);
            self.queues.insert(path.to_owned(), key);
            key
        })
    }

    pub(crate) fn user(&mut self, name: &str) -> TotalsKey {
        self.users.get(name).copied().unwrap_or_else(|| {
            let key = self.open(name, None);
            self.users.insert(name.to_owned(), key);
            key
        })
    }

    fn open(&mut self, name: &str, parent: Option<TotalsKey>) -> TotalsKey {
        let further = vec![Meter::default(); self.types.len() - 2];
        self.totals.push(Totals { name: name.to_owned(), parent, further, ..Totals::default() });
        TotalsKey(self.totals.len() as u32 - 1)
    }

    /// The full path of the queue that a job names as `asked`, which may be a leaf's short name.
    pub(crate) fn path_for(&self, asked: &str) -> String {
        let full = QueuePath::qualify(asked);
        if full == asked || self.queues.contains_key(&full) {
            return full;
        }
        let mut namesakes = self.queues.keys().filter(|path| QueuePath::new(path).name() == asked);
        match (namesakes.next(), namesakes.next()) {
            (Some(only), None) => only.clone(),
            _ => full,
        }
    }

    pub(crate) fn name(&self, key: TotalsKey) -> &str {
        &self.totals(key).name
    }

    pub(crate) fn used(&self, key: TotalsKey) -> Vec<i64> {
        self.totals(key).meters().map(|meter| meter.used).collect()
    }

    pub(crate) fn containers_finished(&self, key: TotalsKey) -> u64 {
        self.totals(key).containers_finished
    }

    pub(crate) fn all_containers_finished(&self) -> u64 {
        self.queues.get("root").map_or(0, |&root| self.containers_finished(root))
    }

    fn totals(&self, key: TotalsKey) -> &Totals {
        &self.totals[key.0 as usize]
    }

    #[inline]
    pub(crate) fn granted(&mut self, now: Millis, owner: Owner, size: &Resource) {
        self.change_use(now, owner, size, 1, |totals| totals.counts.containers_allocated += 1);
    }

    #[inline]
    pub(crate) fn freed(&mut self, now: Millis, owner: Owner, size: &Resource, is_finished: bool) {
        let count = |totals: &mut Totals| totals.containers_finished += u64::from(is_finished);
        self.change_use(now, owner, size, -1, count);
    }

    #[inline(always)]
    fn change_use(
        &mut self,
        now: Millis,
        owner: Owner,
        size: &Resource,
        sign: i64,
        count: impl Fn(&mut Totals),
    ) {
        if now >= self.due_ms {
            self.catch_up(now);
        }
        let [memory, vcores] =
            [size.memory_mb(), size.vcores()].map(|it| Change::new(now, it * sign));
        self.update(owner, |totals| {
            count(totals);
            totals.basic[0].change(memory);
            totals.basic[1].change(vcores);
        });
        for index in 2..self.types.len() {
            let change = Change::new(now, size.get(&self.types[index]) * sign);
            self.update(owner, |totals| totals.further[index - 2].change(change));
        }
    }

    pub(crate) fn preempted(&mut self, owner: Owner) {
        self.update(owner, |totals| totals.counts.containers_preempted += 1);
    }

    /// Enters the work of a container that must start over.
    pub(crate) fn lost(&mut self, owner: Owner, size: &Resource, ran_ms: Millis) {
        let amounts = Vec::from_iter(self.types.iter().map(|name| size.get(name)));
        self.update(owner, |totals| {
            totals.counts.lost_work_ms = totals.counts.lost_work_ms.saturating_add(ran_ms);
            for (meter, &amount) in totals.meters_mut().zip(&amounts) {
                meter.lost += i128::from(amount) * i128::from(ran_ms);
            }
        });
    }

    /// The queues above get these at the end, by [`sum_task_waits`](Self::sum_task_waits).
    #[inline(always)]
    pub(crate) fn tasks_waited(&mut self, owner: Owner, wait_ms: Millis, tasks: u32) {
        for TotalsKey(index) in [owner.user, owner.queue] {
            self.totals[index as usize].task_waits.record(wait_ms, tasks.into());
        }
    }

    /// Adds each queue's task waits to its parent's, which is always the older of the two.
    pub(crate) fn sum_task_waits(&mut self) {
        for index in (0..self.totals.len()).rev() {
            let (older, [totals, ..]) = self.totals.split_at_mut(index) else { continue };
            if let Some(TotalsKey(parent)) = totals.parent {
                older[parent as usize].task_waits.add(&totals.task_waits);
            }
        }
    }

    /// Enters how an application stands when the run ends, at `end_ms`.
    pub(crate) fn close(&mut self, owner: Owner, app: &ApplicationReport, end_ms: Millis) {
        if app.submit_ms < self.warm_up_ms {
            return;
        }
        let finish_ms = app.finish_ms.unwrap_or(end_ms);
        self.update(owner, |totals| {
            totals.counts.applications += 1;
            totals.recorded_waits.extend(app.recorded_wait_ms);
            totals.recorded_runtimes.extend(app.recorded_runtime_ms);
            if let Some(reason) = app.reason {
                *totals.reasons.entry(reason).or_default() += 1;
            }
            if app.state == State::Rejected {
                totals.counts.rejected += 1;
                return;
            }
            totals.counts.unfinished += u64::from(app.state != State::Finished);
            totals.waits.push(app.start_ms.unwrap_or(finish_ms) - app.submit_ms);
            totals.runtimes.push(finish_ms - app.submit_ms);
        });
    }

    #[inline(always)]
    fn update(&mut self, owner: Owner, mut enter: impl FnMut(&mut Totals)) {
        enter(&mut self.totals[owner.user.0 as usize]);
        let mut queue = Some(owner.queue);
        while let Some(TotalsKey(index)) = queue {
            let totals = &mut self.totals[index as usize];
            enter(totals);
            queue = totals.parent;
        }
    }

    /// Every queue, each parent before its children.
    pub(crate) fn queue_reports(
        &self,
        end_ms: Millis,
        guarantee_of: impl Fn(&str) -> Option<Resource>,
    ) -> Vec<QueueReport> {
        let report = |(path, &key): (&String, &TotalsKey)| QueueReport {
            path: path.clone(),
            guaranteed: guarantee_of(path).unwrap_or_else(|| self.resource([].iter(), |_| 0)),
            figures: self.figures(key, end_ms),
        };
        let mut reports: Vec<QueueReport> = self.queues.iter().map(report).collect();
        reports.sort_by(|left, right| QueuePath::new(&left.path).cmp(&QueuePath::new(&right.path)));
        reports
    }

    pub(crate) fn user_reports(&self, end_ms: Millis) -> Vec<UserReport> {
        let report = |(user, &key): (&String, &TotalsKey)| UserReport {
            user: user.clone(),
            figures: self.figures(key, end_ms),
        };
        self.users.iter().map(report).collect()
    }

    fn figures(&self, key: TotalsKey, end_ms: Millis) -> Figures {
        let totals = self.totals(key);
        let [wait_p50_ms, wait_p95_ms, wait_max_ms] = percentiles(&totals.waits);
        let [runtime_p50_ms, runtime_p95_ms, runtime_max_ms] = percentiles(&totals.runtimes);
        let [recorded_wait_p50_ms, recorded_wait_p95_ms, _] = percentiles(&totals.recorded_waits);
        let [recorded_runtime_p50_ms, recorded_runtime_p95_ms, _] =
            percentiles(&totals.recorded_runtimes);
        let [task_wait_p50_ms, task_wait_p95_ms, task_wait_max_ms] =
            totals.task_waits.percentiles([50, 95, 100]);
        let counts = totals.counts;
        Figures {
            applications: counts.applications,
            rejected: counts.rejected,
            unfinished: counts.unfinished,
            containers_allocated: counts.containers_allocated,
            containers_preempted: counts.containers_preempted,
            lost_work_ms: counts.lost_work_ms,
            recorded_wait_p50_ms,
            recorded_wait_p95_ms,
            recorded_runtime_p50_ms,
            recorded_runtime_p95_ms,
            wait_p50_ms,
            wait_p95_ms,
            wait_max_ms,
            task_wait_p50_ms,
            task_wait_p95_ms,
            task_wait_max_ms,
            runtime_p50_ms,
            runtime_p95_ms,
            runtime_max_ms,
            lost_work: self.resource(totals.meters(), |meter| rounded(meter.lost, 1000)),
            use_mean: self.resource(totals.meters(), |meter| meter.mean(self.warm_up_ms, end_ms)),
            use_peak: self.resource(totals.meters(), |meter| meter.peak),
            commonest_reason: totals
                .reasons
                .iter()
                .max_by_key(|&(_, apps)| apps)
                .map(|(reason, _)| *reason),
        }
    }

    /// One reading of each meter, with a key for every type.
    fn resource<'a>(
        &self,
        mut meters: impl Iterator<Item = &'a Meter>,
        read: impl Fn(&Meter) -> i64,
    ) -> Resource {
        self.types.iter().fold(Resource::ZERO, |resource, name| {
            resource.with(name, meters.next().map_or(0, &read))
        })
    }
}

/// The median, the 95th percentile and the maximum, each by nearest rank.
fn percentiles(values: &[Millis]) -> [Option<Millis>; 3] {
    let mut sorted = values.to_vec();
    sorted.sort_unstable();
    [50, 95, 100]
        .map(|percent| Some(sorted[(sorted.len() * percent).div_ceil(100).checked_sub(1)?]))
}
