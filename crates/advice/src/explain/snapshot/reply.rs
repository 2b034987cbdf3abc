//! The fields of a `scheduler` reply, in the forms that Hadoop 2 and 3 write.

use niddy_config::Scheduler;
use niddy_records::QueuePath;
use serde_json::Value;

pub(super) fn scheduler_of(info: &Value) -> Option<Scheduler> {
    match info["type"].as_str()? {
        "capacityScheduler" => Some(Scheduler::Capacity),
        "fairScheduler" => Some(Scheduler::Fair),
        _ => None,
    }
}

/// Every queue with its full path, each parent before its children.
pub(super) fn queues(info: &Value) -> Vec<(String, &Value)> {
    let mut found = vec![("root".to_owned(), info.get("rootQueue").unwrap_or(info))];
    let mut next = 0;
    while let Some((path, queue)) = found.get(next).cloned() {
        let path = QueuePath::new(&path);
        let name = |child| QueuePath::new(text(child, "queueName")).name();
        found.extend(children(queue).into_iter().map(|child| (path.child(name(child)), child)));
        next += 1;
    }
    found
}

pub(super) fn children(queue: &Value) -> Vec<&Value> {
    match queue.get("childQueues") {
        Some(only) if only.get("queueName").is_some() => vec![only],
        fair => items(fair.unwrap_or(&queue["queues"]), "queue"),
    }
}

/// The smallest container of a type. Hadoop 3 gives it in a queue's configured sizes, and 0 in the rest.
pub(super) fn minimum_allocation(value: &Value, kind: &str) -> Option<i64> {
    match value {
        Value::Object(_) if value["name"] == kind => {
            number(&value["minimumAllocation"]).map(|least| least as i64).filter(|&least| least > 0)
        }
        Value::Object(fields) => fields.values().find_map(|it| minimum_allocation(it, kind)),
        Value::Array(items) => items.iter().find_map(|it| minimum_allocation(it, kind)),
        _ => None,
    }
}

/// The list under `name`. Hadoop 2 gives some lists bare, and a list of one without its brackets.
pub(super) fn items<'a>(owner: &'a Value, name: &str) -> Vec<&'a Value> {
    match owner.get(name).unwrap_or(if owner.is_array() { owner } else { &Value::Null }) {
        Value::Array(items) => items.iter().collect(),
        Value::Null => Vec::new(),
        only => vec![only],
    }
}

pub(super) fn text<'a>(owner: &'a Value, field: &str) -> &'a str {
    owner[field].as_str().unwrap_or_default()
}

/// In a reply that was XML, every value is text.
pub(super) fn number(value: &Value) -> Option<f64> {
    value.as_f64().or_else(|| value.as_str()?.parse().ok()).filter(|it| it.is_finite())
}

pub(super) fn flag(value: &Value) -> Option<bool> {
    value.as_bool().or_else(|| value.as_str()?.parse().ok())
}

/// Megabytes and vcores.
pub(super) fn amounts(resource: &Value) -> [i64; 2] {
    const MOST: f64 = (1_u64 << 40) as f64;
    let amount = |field| number(&resource[field]).unwrap_or(0.0).clamp(-MOST, MOST) as i64;
    ["memory", "vCores"].map(amount)
}

/// Whether `shown`, an application's queue, is the one at `path`. Capacity may give a leaf's name.
pub(super) fn is_queue(shown: &str, path: &str) -> bool {
    shown == path || shown == QueuePath::new(path).name()
}
