//! The figures that a look compares. Those that are zero are left out.

use std::collections::BTreeMap;

use niddy_records::Resource;
use niddy_rm_core::ResourceManager;

use crate::scenario::{Policy, Setup};

/// Each figure's value, by its name and owner. `is_open` says which applications are not done.
pub(super) fn read(
    core: &ResourceManager,
    setup: &Setup,
    is_open: impl Fn(u32) -> bool,
) -> BTreeMap<String, String> {
    let mut figures = BTreeMap::new();
    let apps: Vec<_> =
        core.applications().into_iter().filter(|app| is_open(app.id.sequence())).collect();
    for queue in core.queues() {
        figures.insert(format!("queue {}", queue.path), "exists".to_owned());
    }
    for app in apps.iter().filter(|_| setup.policy == Policy::Capacity) {
        let thousandths = (f64::from(app.queue_usage_percent) * 1000.0).round();
        if thousandths != 0.0 {
            figures.insert(format!("usage app{}", app.id.sequence()), thousandths.to_string());
        }
    }
    let mut put = |figure: &str, owner: &str, value: &Resource| {
        if !value.is_zero() {
            figures.insert(format!("{figure} {owner}"), setup.text(value));
        }
    };
    let labels = setup.labels.keys().filter(|_| setup.policy == Policy::Capacity);
    for label in labels.map(String::as_str).chain([""]) {
        for queue in if label.is_empty() { core.queues() } else { core.queues_on(label) } {
            let owner = owner(&queue.path, label);
            put("used", &owner, &queue.used);
            put("guaranteed", &owner, &queue.guaranteed);
            put("maximum", &owner, &queue.maximum);
            queue.fair_share.iter().for_each(|share| put("share", &owner, share));
        }
    }
    for app in &apps {
        let owner = format!("app{}", app.id.sequence());
        app.fair_share.iter().for_each(|share| put("share", &owner, share));
        if let Some((fair, least)) = core.starvation(app.id) {
            put("below-fair-share", &owner, &fair);
            put("below-min-share", &owner, &least);
        }
    }
    for queue in core.preemption_figures() {
        let owner = owner(&queue.path, &queue.partition);
        put("ideal", &owner, &queue.ideal);
        put("to-take", &owner, &queue.excess);
    }
    figures
}

fn owner(path: &str, label: &str) -> String {
    if label.is_empty() { path.to_owned() } else { format!("{path}@{label}") }
}
