//! Why an application waits or waited, who holds what it waits for, and what would help.
//!
//! A [`Scene`] is a replay or a cluster's present. It is played once to see what holds the
//! application, and again for each value that [`remedy`] tries.

mod answer;
mod hold;
mod ladder;
mod listing;
mod past;
mod present;
mod remedy;

use niddy_config::{Loaded, Sources};
use niddy_rm_core::Config;

pub use self::answer::{Answer, Change, Fate, Holder, Setting};
use self::hold::Outcome;
pub use self::listing::{Group, Listing};
pub use self::past::{explain_replay, list_replay};
pub use self::present::Present;
use crate::Error;

/// One application among others, which can be played under any configuration.
trait Scene {
    /// What becomes of the application under `config`.
    fn play(&self, config: &Config) -> Result<Outcome, Error>;

    /// The labels that its nodes have.
    fn labels(&self) -> Vec<&str>;
}

fn valid(loaded: &Loaded) -> Result<&Config, Error> {
    loaded.config().ok_or_else(|| Error::Input("the configuration is not valid".to_owned()))
}

/// Completes an `answer` that names the application, from its `outcome` under `sources`.
fn complete(
    mut answer: Answer,
    outcome: &Outcome,
    scene: &dyn Scene,
    (sources, loaded): (&Sources, &Loaded),
) -> Answer {
    answer.before = outcome.fate;
    let Some(hold) = outcome.hold() else { return answer };
    answer.describe(&hold.wait, loaded);
    (answer.is_held, answer.held_ms) = (outcome.now.is_some(), outcome.time_held_by(&hold.wait));
    answer.holders.clone_from(&hold.holders);
    if let Some((changes, fate)) = remedy::find(scene, sources, &answer.user, outcome) {
        // Where space is short no limit binds, and the setting to name is the one that frees some.
        if let (None, [only]) = (&answer.setting, &changes[..]) {
            let value = loaded.value(&only.key).unwrap_or_else(|| ladder::default_of(&only.key));
            answer.setting = Some(Setting::of(loaded, &only.key, &value));
        }
        answer.remedy = changes.first().filter(|_| changes.len() == 1).cloned();
        (answer.changes, answer.after) = (changes, Some(fate));
    }
    answer
}
