//! The change in each figure of a queue or a user.

use std::cmp::{Ordering, Reverse};
use std::collections::{BTreeMap, BTreeSet};

use niddy_records::{Millis, QueuePath};
use niddy_simulator::{ApplicationReport, Figures, Report, State};
use serde::ser::{Serialize, SerializeMap, Serializer};
use serde_json::{Value, json};

use super::Moved;

/// A queue's or a user's figures on both sides. It serialises as its name and after minus before.
#[derive(Clone, Debug, PartialEq)]
pub struct Difference {
    /// The queue's path, or the user's name.
    pub name: String,
    /// The queue that it is compared with, where all its jobs went to one of another name.
    pub after_path: Option<String>,
    /// Its figures before, which are empty if it is new.
    pub before: Figures,
    /// Its figures afterwards, which are empty if it is gone.
    pub after: Figures,
    /// Whether some job of its own is refused, killed or stuck afterwards, and counts for less time.
    has_jobs_cut_short: bool,
    is_user: bool,
}

impl Difference {
    /// How one of its times changed. A fall is none if jobs that did not get done may be its cause.
    pub fn change_ms(&self, before: Option<Millis>, after: Option<Millis>) -> Option<i64> {
        Some(after? as i64 - before? as i64)
            .filter(|&change| change >= 0 || !self.has_jobs_cut_short)
    }

    /// Whether its jobs are better off afterwards. Jobs that get done count before any time does.
    pub fn outcome(&self) -> Ordering {
        let lost = |it: &Figures| it.rejected + it.unfinished;
        lost(&self.before).cmp(&lost(&self.after)).then(0.cmp(&(self.worst_ms() / 1000)))
    }

    /// The larger of the changes in the 95th percentiles of waits and of run times.
    pub fn worst_ms(&self) -> i64 {
        let change =
            |of: fn(&Figures) -> Option<u64>| self.change_ms(of(&self.before), of(&self.after));
        let changes = [change(|it| it.wait_p95_ms), change(|it| it.runtime_p95_ms)];
        changes.into_iter().flatten().max_by_key(|change| change.abs()).unwrap_or(0)
    }

    /// Whether a count of its jobs or of its preempted containers changed, or a time by a second.
    fn is_noticeable(&self) -> bool {
        let times =
            |it: &Figures| [it.wait_p50_ms, it.wait_p95_ms, it.runtime_p50_ms, it.runtime_p95_ms];
        let counts =
            |it: &Figures| [it.applications, it.rejected, it.unfinished, it.containers_preempted];
        let differs = |pair: (Option<Millis>, Option<Millis>)| match pair {
            (Some(before), Some(after)) => before.abs_diff(after) >= 1000,
            (before, after) => before != after,
        };
        counts(&self.before) != counts(&self.after)
            || times(&self.before).into_iter().zip(times(&self.after)).any(differs)
    }

    /// Those of `all` in which a figure that jobs would notice has changed. Those who lose most come
    /// first, and those who gain most last.
    pub fn noticeable(all: &[Self]) -> Vec<&Self> {
        let mut changed = Vec::from_iter(all.iter().filter(|it| it.is_noticeable()));
        changed.sort_by_key(|it| {
            let loses_jobs = it.has_jobs_cut_short && it.outcome().is_lt();
            (!loses_jobs, it.outcome(), Reverse(it.worst_ms()))
        });
        changed
    }

    /// Its name, and its new name if it has one.
    pub fn label(&self) -> String {
        self.after_path.as_ref().map_or(self.name.clone(), |new| format!("{} → {new}", self.name))
    }
}

/// The jobs that do not get done afterwards and count for less time than before, on both sides.
fn cut_short<'a>(
    before: &'a Report,
    after: &'a Report,
) -> impl Iterator<Item = &'a ApplicationReport> {
    let is_cut = |(old, new): &(&ApplicationReport, &ApplicationReport)| {
        let ends_sooner =
            new.finish_ms.unwrap_or(after.end_ms) < old.finish_ms.unwrap_or(before.end_ms);
        let is_newly_rejected = new.state == State::Rejected && old.state != new.state;
        new.state != State::Finished && (ends_sooner || is_newly_rejected)
    };
    before
        .applications
        .iter()
        .zip(&after.applications)
        .filter(is_cut)
        .flat_map(|(old, new)| [old, new])
}

pub(crate) fn of_queues(before: &Report, after: &Report, moved: &[Moved]) -> Vec<Difference> {
    let mut successors = BTreeMap::<&str, (&str, u64)>::new();
    for Moved { before, after, .. } in moved {
        let (first, count) = successors.entry(before).or_insert((after, 0));
        *count += u64::from(first == after);
    }
    let [old, new] = [before, after]
        .map(|it| BTreeMap::from_iter(it.queues.iter().map(|it| (&*it.path, &it.figures))));
    successors.retain(|path, (_, count)| {
        old.get(path).is_some_and(|it| it.applications - it.rejected == *count)
    });
    let renamed = BTreeSet::from_iter(successors.values().map(|&(new, _)| new));
    let added = new.keys().filter(|path| !old.contains_key(*path) && !renamed.contains(*path));
    let mut paths = Vec::from_iter(old.keys().chain(added).copied());
    paths.sort_by_key(|&path| QueuePath::new(path));
    let cut = BTreeSet::from_iter(
        cut_short(before, after).flat_map(|app| QueuePath::new(&app.queue).ancestors()),
    );
    let difference = |path: &str| {
        let after_path = successors.get(path).map(|(new, _)| *new);
        let figures = |side: &BTreeMap<&str, &Figures>, path| {
            side.get(path).map(|&it| it.clone()).unwrap_or_default()
        };
        Difference {
            name: path.to_owned(),
            before: figures(&old, path),
            after: figures(&new, after_path.unwrap_or(path)),
            after_path: after_path.map(str::to_owned),
            has_jobs_cut_short: cut.contains(&QueuePath::new(path)),
            is_user: false,
        }
    };
    paths.into_iter().map(difference).collect()
}

/// Both sides have the same jobs, and so the same users.
pub(super) fn of_users(before: &Report, after: &Report) -> Vec<Difference> {
    let cut = BTreeSet::from_iter(cut_short(before, after).map(|app| &app.user));
    let pairs = before.users.iter().zip(&after.users);
    Vec::from_iter(pairs.map(|(old, new)| Difference {
        name: old.user.clone(),
        after_path: None,
        before: old.figures.clone(),
        after: new.figures.clone(),
        has_jobs_cut_short: cut.contains(&old.user),
        is_user: true,
    }))
}

impl Serialize for Difference {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut fields = serializer.serialize_map(None)?;
        fields.serialize_entry(if self.is_user { "user" } else { "path" }, &self.name)?;
        if let Some(path) = &self.after_path {
            fields.serialize_entry("after_path", path)?;
        }
        let changes = minus(&json!(self.after), &json!(self.before));
        for (name, change) in changes.as_object().into_iter().flatten() {
            let is_fall = name.ends_with("_ms") && change.as_i64().is_some_and(|it| it < 0);
            if name != "commonest_reason" {
                fields.serialize_entry(
                    name,
                    if is_fall && self.has_jobs_cut_short { &Value::Null } else { change },
                )?;
            }
        }
        fields.end()
    }
}

/// A time that either side lacks has no change. A resource type that it lacks is 0.
fn minus(after: &Value, before: &Value) -> Value {
    let (Some(new), Some(old)) = (after.as_object(), before.as_object()) else {
        return json!(after.as_i64().zip(before.as_i64()).map(|(new, old)| new - old));
    };
    let zero = json!(0);
    let change = |name: &String| {
        (name.clone(), minus(new.get(name).unwrap_or(&zero), old.get(name).unwrap_or(&zero)))
    };
    new.keys().chain(old.keys()).map(change).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_change_of_under_a_second_would_not_show_and_gets_no_row() {
        let waiting = |millis| Figures { wait_p95_ms: Some(millis), ..Figures::default() };
        let change = |after: Millis| Difference {
            name: after.to_string(),
            after_path: None,
            before: waiting(5000),
            after: waiting(after),
            has_jobs_cut_short: false,
            is_user: false,
        };
        let all = [4000, 4001, 5999, 6000].map(change);
        let shown = Vec::from_iter(Difference::noticeable(&all).into_iter().map(|it| &*it.name));
        assert_eq!(shown, ["6000", "4000"]);
    }
}
