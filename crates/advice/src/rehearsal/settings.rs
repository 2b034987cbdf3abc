//! The settings of a queue that may be tried, and the lines that put them in a file.

use maud::html;
use niddy_config::{Loaded, Scheduler};
use niddy_records::{QueuePath, QueueReport};
use serde::Serialize;

use crate::Error;
use crate::adjust::{Change, change, number, queue_key};

const LONGEST_VALUE: usize = 200;

/// Each setting's name, whether only a leaf has it, and a value in its usual form.
const CAPACITY: [(&str, bool, &str); 9] = [
    ("capacity", false, "25"),
    ("maximum-capacity", false, "100"),
    ("user-limit-factor", true, "1"),
    ("minimum-user-limit-percent", true, "100"),
    ("maximum-am-resource-percent", true, "0.1"),
    ("max-parallel-apps", false, "10"),
    ("ordering-policy", true, "fair"),
    ("priority", false, "0"),
    ("disable_preemption", false, "false"),
];
const FAIR: [(&str, bool, &str); 10] = [
    ("weight", false, "1"),
    ("minResources", false, "8192 mb, 4 vcores"),
    ("maxResources", false, "50%"),
    ("maxRunningApps", false, "10"),
    ("maxAMShare", true, "0.5"),
    ("schedulingPolicy", false, "drf"),
    ("fairSharePreemptionTimeout", false, "60"),
    ("fairSharePreemptionThreshold", false, "0.5"),
    ("minSharePreemptionTimeout", false, "60"),
    ("allowPreemptionFrom", false, "true"),
];

/// A setting of one queue.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct QueueSetting {
    /// The part of its key that follows the queue's path.
    pub name: String,
    /// Its whole key.
    pub key: String,
    /// Its value, if it is set.
    pub value: Option<String>,
    /// A value in its usual form.
    pub example: &'static str,
    /// Whether it is a percentage of the parent, so that a sibling must make up for a change.
    pub needs_donor: bool,
}

/// Those that may be tried for `queue`, in a cluster that has these `labels`.
pub fn queue_settings(loaded: &Loaded, queue: &QueueReport, labels: &[&str]) -> Vec<QueueSetting> {
    let is_fair = loaded.scheduler() == Scheduler::Fair;
    let is_root = QueuePath::new(&queue.path).is_root();
    let own = (if is_fair { &FAIR[..] } else { &CAPACITY[..] }).iter();
    let own = own.filter(|(name, is_for_leaf, _)| {
        (queue.leaf || !is_for_leaf)
            && !(is_root && (name.ends_with("capacity") || *name == "weight"))
    });
    let may_use = |label: &&&str| {
        !is_fair
            && !is_root
            && queue.labels.as_ref().is_none_or(|all| all.iter().any(|it| it == *label))
    };
    let on_labels = labels.iter().filter(may_use).flat_map(|label| {
        let named =
            move |it: &(&str, _, _)| (format!("accessible-node-labels.{label}.{}", it.0), it.2);
        CAPACITY[..2].iter().map(named)
    });
    let setting = |(name, example): (String, _)| {
        let key = queue_key(loaded, &queue.path, [&name, &name]);
        let value = loaded.setting(&key).map(|it| it.value().trim().to_owned());
        let is_percentage = value.is_none() || number(loaded, &key).is_some();
        let needs_donor = name.rsplit('.').next() == Some("capacity") && is_percentage;
        QueueSetting { name, key, value, example, needs_donor }
    };
    own.map(|it| (it.0.to_owned(), it.2)).chain(on_labels).map(setting).collect()
}

/// The changes that `wanted` comes to. It has a value for some of `settings`, by name. What a
/// percentage of the parent gains or loses, the sibling at the path `donor` makes up for.
pub(super) fn changes(
    loaded: &Loaded,
    settings: &[QueueSetting],
    wanted: &[(String, String)],
    donor: Option<&str>,
) -> Result<Vec<Change>, Error> {
    let mut changes = Vec::new();
    for (name, value) in wanted {
        let unknown = || Error::Input(format!("{name:?} is no setting that can be tried here"));
        let setting = settings.iter().find(|it| it.name == *name).ok_or_else(unknown)?;
        // A variable could bring a password into a message.
        if value.len() > LONGEST_VALUE || value.contains(|it: char| it == '$' || it.is_control()) {
            let why = format!("a value has one line of up to {LONGEST_VALUE} bytes, and no $");
            return Err(Error::Input(format!("{name}: {why}")));
        }
        if setting.value.as_ref() == Some(value) {
            continue;
        }
        changes.push(change(&setting.key, value));
        let percentage = value.parse::<f64>().ok().filter(|_| setting.needs_donor);
        if let Some((new, donor)) = percentage.zip(donor) {
            let key = queue_key(loaded, donor, [name, name]);
            let [old, other] = [&setting.key, &key].map(|it| number(loaded, it).unwrap_or(0.0));
            let left = ((other + old - new) * 1e6).round() / 1e6;
            if left < 0.0 {
                return Err(Error::Input(format!("{donor} has only {other}% to give")));
            }
            changes.push(change(key, left));
        }
    }
    Ok(changes)
}

/// The lines to put in the queues' file, each after a comment that says where.
pub(super) fn lines(loaded: &Loaded, changes: &[Change]) -> String {
    let line = |Change { key, value }: &Change| {
        let (queue, name) = key.rsplit_once('.').unwrap_or_default();
        let is_fair = loaded.scheduler() == Scheduler::Fair;
        let written = loaded.setting(key);
        let place = match written
            .map(|it| it.file().and_then(|file| file.file_name()).zip(it.line()))
        {
            Some(Some((file, line))) => format!("in place of line {line} of {}", file.display()),
            Some(None) => "in place of an override on the command line".to_owned(),
            None if is_fair => format!("new, in the element of the queue {queue}"),
            None => "new".to_owned(),
        };
        let [key, value] = [key, value].map(|text| html! { (text) }.into_string());
        // No comment in XML may hold two hyphens.
        let place = place.replace("--", "- -");
        match is_fair {
            true => format!("<!-- {place} -->\n<{name}>{value}</{name}>\n"),
            false => format!(
                "<!-- {place} -->\n<property>\n  <name>{key}</name>\n  <value>{value}</value>\n</property>\n"
            ),
        }
    };
    changes.iter().map(line).collect()
}
