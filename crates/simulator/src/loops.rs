//! Notices preemption that kills again and again without helping whom it kills for.

use std::collections::BTreeMap;

use niddy_records::Millis;

use crate::PreemptionLoop;
use crate::ledger::{Account, Ledger};

/// Kills at this many different moments in a row, all in vain, make a loop. A rescue that works
/// shows by the second or third.
const FUTILE_WAVES: u32 = 10;

/// Whom a kill is for, and how they stand.
#[derive(Clone)]
pub(crate) struct Claimant {
    pub(crate) queue: Account,
    /// The application, if the victim is in the same queue.
    pub(crate) app: Option<usize>,
    /// What they hold, in any measures that rise as they gain.
    pub(crate) used: Vec<i64>,
    /// How many of their containers have run to their end.
    pub(crate) finished: u64,
}

/// One container that was preempted.
pub(crate) struct Kill {
    pub(crate) at_ms: Millis,
    pub(crate) victim: Account,
    pub(crate) ran_ms: Millis,
    /// How many containers have run to their end in the whole cluster.
    pub(crate) finished_anywhere: u64,
}

/// The kills for one claimant since it last gained anything.
#[derive(Clone)]
struct Streak {
    /// The claimant, with the most that it held at any kill since one of its containers finished.
    best: Claimant,
    since_ms: Millis,
    latest_ms: Millis,
    found_ms: Option<Millis>,
    waves: u32,
    /// The waves since any container at all finished, and the count of those then.
    barren_waves: u32,
    finished_anywhere: u64,
    kills_by_victim: BTreeMap<Account, u64>,
    lost_work_ms: Millis,
}

/// Watches every kill of a run.
#[derive(Default)]
pub(crate) struct LoopWatch {
    streaks: BTreeMap<(Account, Option<usize>), Streak>,
    first_loop: Option<Streak>,
    latest_hopeless_kill_ms: Option<Millis>,
}

impl LoopWatch {
    pub(crate) fn killed(&mut self, mut claimant: Claimant, kill: &Kill) {
        let whom = (claimant.queue, claimant.app);
        let streak =
            self.streaks.entry(whom).or_insert_with(|| Streak::new(claimant.clone(), kill));
        if claimant.finished == streak.best.finished {
            let pairs = claimant.used.iter_mut().zip(&streak.best.used);
            pairs.for_each(|(used, &best)| *used = best.max(*used));
        }
        if (claimant.finished, &claimant.used) != (streak.best.finished, &streak.best.used) {
            *streak = Streak::new(claimant, kill);
        }
        streak.extend(kill);
        if streak.barren_waves >= FUTILE_WAVES {
            self.latest_hopeless_kill_ms = Some(kill.at_ms);
        }
        let is_same = |first: &Streak| {
            (first.best.queue, first.best.app) == whom && first.since_ms == streak.since_ms
        };
        if streak.found_ms.is_some() && self.first_loop.as_ref().is_none_or(is_same) {
            self.first_loop = Some(streak.clone());
        }
    }

    /// Whether a loop killed at `now`, and nothing in the cluster has finished for as long as it
    /// takes to make one.
    #[inline]
    pub(crate) fn is_hopeless(&self, now: Millis) -> bool {
        self.latest_hopeless_kill_ms == Some(now)
    }

    pub(crate) fn report(&self, ledger: &Ledger) -> Option<PreemptionLoop> {
        let streak = self.first_loop.as_ref()?;
        let (&victim, _) = streak.kills_by_victim.iter().max_by_key(|&(_, kills)| kills)?;
        Some(PreemptionLoop {
            since_ms: streak.since_ms,
            found_ms: streak.found_ms?,
            for_queue: ledger.name(streak.best.queue).to_owned(),
            victim_queue: ledger.name(victim).to_owned(),
            containers_preempted: streak.kills_by_victim.values().sum(),
            lost_work_ms: streak.lost_work_ms,
        })
    }
}

impl Streak {
    fn new(best: Claimant, first: &Kill) -> Self {
        Self {
            best,
            since_ms: first.at_ms,
            latest_ms: first.at_ms,
            found_ms: None,
            waves: 1,
            barren_waves: 1,
            finished_anywhere: first.finished_anywhere,
            kills_by_victim: BTreeMap::new(),
            lost_work_ms: 0,
        }
    }

    fn extend(&mut self, kill: &Kill) {
        if kill.finished_anywhere != self.finished_anywhere {
            (self.finished_anywhere, self.barren_waves) = (kill.finished_anywhere, 0);
        }
        if kill.at_ms != self.latest_ms {
            self.latest_ms = kill.at_ms;
            self.waves += 1;
            self.barren_waves += 1;
        }
        if self.waves >= FUTILE_WAVES {
            self.found_ms.get_or_insert(kill.at_ms);
        }
        *self.kills_by_victim.entry(kill.victim).or_default() += 1;
        self.lost_work_ms = self.lost_work_ms.saturating_add(kill.ran_ms);
    }
}
