//! Running figures for every queue and user.

use std::collections::BTreeMap;

use niddy_records::{Millis, Resource};

use crate::tally::{Meter, Tally, rounded};
use crate::timeline::Recorder;
use crate::{ApplicationReport, Figures, Options, QueueReport, State, Timeline, UserReport};

/// A queue or a user in the [`Ledger`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Account(u32);

/// Who answers for a job's containers: its user, and its queue with every queue above.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Owner {
    pub(crate) queue: Account,
    pub(crate) user: Account,
}

/// The figures of all queues and users.
pub(crate) struct Ledger {
    /// The resource types beyond memory and vcores.
    further_types: Vec<String>,
    tallies: Vec<Tally>,
    queues: BTreeMap<String, Account>,
    users: BTreeMap<String, Account>,
    /// The size of the container in hand, one number for each meter.
    amounts: Vec<i64>,
    warm_up_ms: Millis,
    is_warm: bool,
    recorder: Option<Recorder>,
    /// When the warm-up ends or the recorder reads next, so that an entry costs one comparison.
    due_ms: Millis,
}

impl Ledger {
    pub(crate) fn new(further_types: Vec<String>, options: &Options) -> Self {
        let amounts = vec![0; 2 + further_types.len()];
        let (queues, users) = Default::default();
        Self {
            further_types,
            tallies: Vec::new(),
            queues,
            users,
            amounts,
            warm_up_ms: options.warm_up_ms,
            is_warm: false,
            recorder: options.timeline.then(Recorder::default),
            due_ms: 0,
        }
    }

    /// Does what was due by `now`. Every change of use comes after it.
    #[cold]
    pub(crate) fn catch_up(&mut self, now: Millis) {
        if !self.is_warm && self.warm_up_ms <= now {
            self.is_warm = true;
            self.tallies.iter_mut().for_each(|tally| tally.start_measuring(self.warm_up_ms));
        }
        self.due_ms = if self.is_warm { Millis::MAX } else { self.warm_up_ms };
        if let Some(recorder) = &mut self.recorder {
            while recorder.next_ms() <= now {
                let at_ms = recorder.next_ms();
                let read = |&Account(index): &Account| {
                    (index as usize, self.tallies[index as usize].read(at_ms))
                };
                recorder.record(self.queues.values().map(read));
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
        let last = |(path, &Account(index)): (&String, &Account)| {
            (
                index as usize,
                path.clone(),
                self.tallies[index as usize].read(end_ms),
                bounds_of(path),
            )
        };
        Some(self.recorder.take()?.finish(
            end_ms,
            &self.further_types,
            self.queues.iter().map(last),
        ))
    }

    /// All the containers that were granted and that were preempted, in the warm-up too.
    pub(crate) fn container_totals(&self) -> [u64; 2] {
        self.queues.get("root").map_or([0; 2], |&root| self.tally(root).container_totals())
    }

    /// The account of the queue at `path`, opened with its ancestors' if it is new.
    pub(crate) fn queue(&mut self, path: &str) -> Account {
        self.queues.get(path).copied().unwrap_or_else(|| {
            let parent = path.rsplit_once('.').map(|(parent, _)| self.queue(parent));
            let account = self.open(path, parent);
            self.queues.insert(path.to_owned(), account);
            account
        })
    }

    pub(crate) fn user(&mut self, name: &str) -> Account {
        self.users.get(name).copied().unwrap_or_else(|| {
            let account = self.open(name, None);
            self.users.insert(name.to_owned(), account);
            account
        })
    }

    fn open(&mut self, name: &str, parent: Option<Account>) -> Account {
        let meters = vec![Meter::default(); self.amounts.len()];
        self.tallies.push(Tally { name: name.to_owned(), parent, meters, ..Tally::default() });
        Account(self.tallies.len() as u32 - 1)
    }

    /// The full path of the queue that a job names as `asked`, which may be a leaf's short name.
    pub(crate) fn path_for(&self, asked: &str) -> String {
        if asked == "root" || asked.starts_with("root.") {
            return asked.to_owned();
        }
        let under_root = format!("root.{asked}");
        if self.queues.contains_key(&under_root) {
            return under_root;
        }
        let mut namesakes =
            self.queues.keys().filter(|path| path.rsplit('.').next() == Some(asked));
        match (namesakes.next(), namesakes.next()) {
            (Some(only), None) => only.clone(),
            _ => under_root,
        }
    }

    pub(crate) fn name(&self, account: Account) -> &str {
        &self.tally(account).name
    }

    pub(crate) fn used(&self, account: Account) -> Vec<i64> {
        self.tally(account).meters.iter().map(|meter| meter.used).collect()
    }

    pub(crate) fn containers_finished(&self, account: Account) -> u64 {
        self.tally(account).containers_finished
    }

    pub(crate) fn all_containers_finished(&self) -> u64 {
        self.queues.get("root").map_or(0, |&root| self.containers_finished(root))
    }

    fn tally(&self, account: Account) -> &Tally {
        &self.tallies[account.0 as usize]
    }

    pub(crate) fn granted(&mut self, now: Millis, owner: Owner, size: &Resource) {
        if now >= self.due_ms {
            self.catch_up(now);
        }
        self.measure(size);
        self.post(owner, |tally, amounts| {
            tally.figures.containers_allocated += 1;
            for (meter, &amount) in tally.meters.iter_mut().zip(amounts) {
                meter.change(now, amount);
                meter.peak = meter.peak.max(meter.used);
            }
        });
    }

    pub(crate) fn freed(&mut self, now: Millis, owner: Owner, size: &Resource, is_finished: bool) {
        if now >= self.due_ms {
            self.catch_up(now);
        }
        self.measure(size);
        self.post(owner, |tally, amounts| {
            tally.containers_finished += u64::from(is_finished);
            for (meter, &amount) in tally.meters.iter_mut().zip(amounts) {
                meter.change(now, -amount);
            }
        });
    }

    pub(crate) fn preempted(&mut self, owner: Owner) {
        self.post(owner, |tally, _| tally.figures.containers_preempted += 1);
    }

    /// Enters the work of a container that must start over.
    pub(crate) fn lost(&mut self, owner: Owner, size: &Resource, ran_ms: Millis) {
        self.measure(size);
        self.post(owner, |tally, amounts| {
            tally.figures.lost_work_ms = tally.figures.lost_work_ms.saturating_add(ran_ms);
            for (meter, &amount) in tally.meters.iter_mut().zip(amounts) {
                meter.lost += i128::from(amount) * i128::from(ran_ms);
            }
        });
    }

    pub(crate) fn tasks_waited(&mut self, owner: Owner, wait_ms: Millis, tasks: u32) {
        self.post(owner, |tally, _| tally.task_waits.record(wait_ms, tasks.into()));
    }

    /// Enters how an application stands when the run ends, at `end_ms`.
    pub(crate) fn close(&mut self, owner: Owner, app: &ApplicationReport, end_ms: Millis) {
        if app.submit_ms < self.warm_up_ms {
            return;
        }
        let finish_ms = app.finish_ms.unwrap_or(end_ms);
        self.post(owner, |tally, _| {
            tally.figures.applications += 1;
            tally.recorded_waits.extend(app.recorded_wait_ms);
            tally.recorded_runtimes.extend(app.recorded_runtime_ms);
            if let Some(reason) = app.reason {
                *tally.reasons.entry(reason).or_default() += 1;
            }
            if app.state == State::Rejected {
                tally.figures.rejected += 1;
                return;
            }
            tally.figures.unfinished += u64::from(app.state != State::Finished);
            tally.waits.push(app.start_ms.unwrap_or(finish_ms) - app.submit_ms);
            tally.runtimes.push(finish_ms - app.submit_ms);
        });
    }

    #[inline]
    fn measure(&mut self, size: &Resource) {
        self.amounts[..2].copy_from_slice(&[size.memory_mb(), size.vcores()]);
        for (amount, name) in self.amounts[2..].iter_mut().zip(&self.further_types) {
            *amount = size.get(name);
        }
    }

    #[inline]
    fn post(&mut self, owner: Owner, mut enter: impl FnMut(&mut Tally, &[i64])) {
        enter(&mut self.tallies[owner.user.0 as usize], &self.amounts);
        let mut queue = Some(owner.queue);
        while let Some(Account(index)) = queue {
            let tally = &mut self.tallies[index as usize];
            enter(tally, &self.amounts);
            queue = tally.parent;
        }
    }

    /// Every queue, each parent before its children.
    pub(crate) fn queue_reports(
        &self,
        end_ms: Millis,
        guarantee_of: impl Fn(&str) -> Option<Resource>,
    ) -> Vec<QueueReport> {
        let report = |(path, &account): (&String, &Account)| QueueReport {
            path: path.clone(),
            guaranteed: guarantee_of(path).unwrap_or_else(|| self.resource(&[], |_| 0)),
            figures: self.figures(account, end_ms),
        };
        let mut reports: Vec<QueueReport> = self.queues.iter().map(report).collect();
        reports.sort_by(|left, right| left.path.split('.').cmp(right.path.split('.')));
        reports
    }

    pub(crate) fn user_reports(&self, end_ms: Millis) -> Vec<UserReport> {
        let report = |(user, &account): (&String, &Account)| UserReport {
            user: user.clone(),
            figures: self.figures(account, end_ms),
        };
        self.users.iter().map(report).collect()
    }

    fn figures(&self, account: Account, end_ms: Millis) -> Figures {
        let tally = self.tally(account);
        let [wait_p50_ms, wait_p95_ms, wait_max_ms] = percentiles(&tally.waits);
        let [runtime_p50_ms, runtime_p95_ms, runtime_max_ms] = percentiles(&tally.runtimes);
        let [recorded_wait_p50_ms, recorded_wait_p95_ms, _] = percentiles(&tally.recorded_waits);
        let [recorded_runtime_p50_ms, recorded_runtime_p95_ms, _] =
            percentiles(&tally.recorded_runtimes);
        Figures {
            recorded_wait_p50_ms,
            recorded_wait_p95_ms,
            recorded_runtime_p50_ms,
            recorded_runtime_p95_ms,
            wait_p50_ms,
            wait_p95_ms,
            wait_max_ms,
            task_wait_p50_ms: tally.task_waits.percentile(50),
            task_wait_p95_ms: tally.task_waits.percentile(95),
            task_wait_max_ms: tally.task_waits.percentile(100),
            runtime_p50_ms,
            runtime_p95_ms,
            runtime_max_ms,
            lost_work: self.resource(&tally.meters, |meter| rounded(meter.lost, 1000)),
            use_mean: self.resource(&tally.meters, |meter| meter.mean(self.warm_up_ms, end_ms)),
            use_peak: self.resource(&tally.meters, |meter| meter.peak),
            commonest_reason: tally
                .reasons
                .iter()
                .max_by_key(|&(_, apps)| apps)
                .map(|(reason, _)| *reason),
            ..tally.figures.clone()
        }
    }

    /// One reading of each meter, with a key for every type.
    fn resource(&self, meters: &[Meter], read: impl Fn(&Meter) -> i64) -> Resource {
        let further = self.further_types.iter().map(String::as_str);
        let names = [Resource::MEMORY, Resource::VCORES].into_iter().chain(further);
        names.enumerate().fold(Resource::ZERO, |resource, (index, name)| {
            resource.with(name, meters.get(index).map_or(0, &read))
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
