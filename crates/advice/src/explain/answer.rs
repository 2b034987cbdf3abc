//! What `explain` says of one application. Serialised, it is the output of `--json`.

use std::collections::BTreeMap;

use niddy_config::Loaded;
use niddy_records::{Millis, Resource};
use niddy_rm_core::{Reason, Rules, Wait};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::blocker;
use crate::adjust::{Change, counts_only_memory};

/// Why one application waits or waited.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Answer {
    /// Its id.
    pub app: String,
    /// Its queue.
    pub queue: String,
    /// Its user.
    pub user: String,
    /// Where it stands, in lower case.
    pub state: String,
    /// Whether the reason holds it now or had it refused, rather than held it once.
    pub is_held: bool,
    /// Whether the replay ended with it held, because nothing more could happen.
    pub is_endless: bool,
    /// Whether all who hold what it needs are masters that wait for a task.
    pub is_deadlock: bool,
    /// Whether it lacks something and the cause cannot be known. `cause` says what to supply.
    pub is_unknown: bool,
    /// For how long that reason held it, where that is known.
    pub held_ms: Option<Millis>,
    /// The code of what holds it now or else held it longest.
    pub reason: Option<String>,
    /// The reason in words.
    pub cause: String,
    /// The same with its numbers and its setting, as one line.
    pub message: String,
    /// The numbers that were compared: resources and counts.
    pub numbers: BTreeMap<String, Value>,
    /// The resource types that it asks for and that the scheduler counts.
    pub counted: Vec<String>,
    /// Those of them that ran out.
    pub short_of: Vec<String>,
    /// What else stands in its way, as sentences.
    pub notes: Vec<String>,
    /// The setting that binds.
    pub setting: Option<Setting>,
    /// The smallest change that helps, if a single one does.
    pub remedy: Option<Change>,
    /// The changes that help together. A remedy is the only one.
    pub changes: Vec<Change>,
    /// How it fares as things are.
    pub before: AppResult,
    /// How it fared when it was run again with the changes.
    pub after: Option<AppResult>,
    /// When in the replay the changes were made, unless they held from its start.
    pub changed_at_ms: Option<Millis>,
    /// If the changes need a setting that Hadoop lacks, the best that was found without one.
    pub in_hadoop: Option<Alternative>,
    /// The nodes that are held for a container, and are in its way.
    pub reservations: Vec<Reservation>,
    /// The largest of the applications that hold what it waits for.
    pub holders: Vec<Holder>,
    /// What its ResourceManager itself says of it.
    pub diagnostics: Option<String>,
    /// The rules that were played, unless the server that answered does not say.
    pub rules: Option<Rules>,
    /// Why the answer may be wrong.
    pub warnings: Vec<String>,
    /// What was guessed.
    pub assumptions: Vec<String>,
}

/// Other changes that help.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Alternative {
    /// The changes, which help together.
    pub changes: Vec<Change>,
    /// How the application fared with them.
    pub after: AppResult,
}

/// A node that is held until a container fits.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reservation {
    /// Its host name.
    pub node: String,
    /// The application that it is held for.
    pub app: String,
    /// The container's size.
    pub size: Resource,
}

/// A setting, and where it got its value.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Setting {
    /// Its key, as `--set` takes it.
    pub key: String,
    /// Its value.
    pub value: String,
    /// The file that sets it, unless it is at its default or overridden.
    pub file: Option<String>,
    /// The line of that file.
    pub line: Option<u32>,
}

/// How far an application got.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct AppResult {
    /// Whether it was rejected or killed.
    pub is_refused: bool,
    /// From its submission to its master's grant, in a replay.
    pub wait_ms: Option<Millis>,
    /// From its submission to its finish, in a replay.
    pub runtime_ms: Option<Millis>,
    /// The containers that it got and did not lose to preemption, its master's included.
    pub containers: u64,
}

/// An application that holds what another waits for.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Holder {
    /// Its id.
    pub id: String,
    /// Its queue.
    pub queue: String,
    /// Its user.
    pub user: String,
    /// How many containers it has.
    pub containers: usize,
    /// What they add up to.
    pub used: Resource,
}

impl Answer {
    /// The answer for an application that nothing held, which says so in these `words`.
    pub(super) fn unheld(app: &str, queue: &str, user: &str, state: &str, words: &str) -> Self {
        Self {
            app: app.to_owned(),
            queue: queue.to_owned(),
            user: user.to_owned(),
            state: state.to_lowercase(),
            cause: words.to_owned(),
            message: words.to_owned(),
            ..Self::default()
        }
    }

    /// The same, in other `words`.
    pub(super) fn saying(self, words: &str) -> Self {
        Self { cause: words.to_owned(), message: words.to_owned(), ..self }
    }

    /// The same, held for a `reason` of which only the words are known.
    pub(super) fn held_as_stated(self, reason: Reason, words: &str, remark: &str) -> Self {
        let (reason, notes) = (Some(reason.code().to_owned()), vec![remark.to_owned()]);
        Self { reason, notes, is_held: true, ..self.saying(words) }
    }

    pub(super) fn results_mut(&mut self) -> impl Iterator<Item = &mut AppResult> {
        let in_hadoop = self.in_hadoop.as_mut().map(|it| &mut it.after);
        [Some(&mut self.before), self.after.as_mut(), in_hadoop].into_iter().flatten()
    }

    /// Takes its reason, words, numbers and setting from `wait`.
    pub(super) fn describe(&mut self, wait: &Wait, loaded: &Loaded) {
        self.reason = Some(wait.reason().code().to_owned());
        (self.cause, self.message) = (wait.cause(), wait.to_string());
        let number = |(name, figure): (&str, _)| (name.to_owned(), serde_json::json!(figure));
        self.numbers = wait.numbers().map(number).collect();
        self.setting = Setting::behind(wait, loaded);
        let is_counted = |kind: &str| {
            kind == Resource::MEMORY
                || wait.reason() == Reason::AskTooLarge
                || !counts_only_memory(loaded)
        };
        let asked = blocker::resource(wait, "ask").into_iter().flat_map(Resource::amounts);
        let counted = asked.filter(|&(kind, amount)| amount > 0 && is_counted(kind));
        self.counted = counted.map(|(kind, _)| kind.to_owned()).collect();
        self.short_of = blocker::short_of(wait);
        self.short_of.retain(|kind| is_counted(kind));
    }
}

impl Setting {
    pub(super) fn of(loaded: &Loaded, key: &str, value: &str) -> Self {
        let written = loaded.setting(key);
        Self {
            key: key.to_owned(),
            value: value.to_owned(),
            file: written.and_then(|it| Some(it.file()?.display().to_string())),
            line: written.and_then(niddy_config::Setting::line),
        }
    }

    pub(super) fn behind(wait: &Wait, loaded: &Loaded) -> Option<Self> {
        Some(Self::of(loaded, wait.key()?, wait.value()?))
    }
}
