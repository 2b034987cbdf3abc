//! Why an application waits or waited, who holds what it waits for, and what would help.
//!
//! The application is in a replay, in a snapshot of Hadoop's replies, or in our own server's core.
//! Each is run once to see what holds the application, and again, as a [`what_if`], for each value
//! that [`remedy`] tries.

mod answer;
mod blocker;
mod candidates;
mod listing;
mod live;
mod outcome;
mod remedy;
mod replay;
mod snapshot;
mod ways;
mod what_if;

use niddy_config::Loaded;
use niddy_rm_core::Config;

pub use self::answer::{Alternative, Answer, AppResult, Holder, Reservation, Setting};
pub use self::listing::{Group, Listing};
pub(crate) use self::live::LOOK_AHEAD_MS;
pub use self::live::explain_live;
use self::outcome::Outcome;
use self::remedy::Remedy;
pub use self::replay::{explain_replay, list_replay};
pub use self::snapshot::RebuiltCluster;
use crate::Error;

const AWAITS_TURN: &str = "no limit holds it, and a node has room: it waits for its turn";

pub(crate) fn valid(loaded: &Loaded) -> Result<&Config, Error> {
    loaded.config().ok_or_else(|| Error::Input("the configuration is not valid".to_owned()))
}

/// Completes an `answer` that names the application, from its `outcome` under `loaded`.
fn complete(
    mut answer: Answer,
    outcome: &Outcome,
    remedy: Option<Remedy>,
    loaded: &Loaded,
) -> Answer {
    (answer.before, answer.rules) = (outcome.result, Some(loaded.rules()));
    let Some(blocker) = outcome.blocker() else { return answer };
    answer.describe(&blocker.wait, loaded);
    (answer.is_held, answer.held_ms) = (outcome.now.is_some(), outcome.time_held_by(&blocker.wait));
    answer.holders.clone_from(&blocker.holders);
    answer.reservations.clone_from(&blocker.reservations);
    answer.is_endless = outcome.is_stuck && answer.is_held && !outcome.result.is_refused;
    answer.is_deadlock = blocker.is_deadlock;
    answer.notes.extend(ways::Ways::of(blocker, loaded).notes);
    let Some(remedy) = remedy else { return answer };
    let (changes, after) = remedy.best;
    // Where space is short no limit binds, and the setting to name is the one that frees some.
    if let (None, [only]) = (&answer.setting, &changes[..]) {
        let value = loaded.value(&only.key).unwrap_or_else(|| ways::default_of(&only.key).into());
        answer.setting = Some(Setting::of(loaded, &only.key, value.trim()));
    }
    answer.remedy = changes.first().filter(|_| changes.len() == 1).cloned();
    (answer.changes, answer.after) = (changes, Some(after.result));
    answer.in_hadoop =
        remedy.in_hadoop.map(|(changes, it)| Alternative { changes, after: it.result });
    answer
}
