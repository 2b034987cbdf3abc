//! Calls each part's reader, and puts the core's configuration together from what they give.

use niddy_rm_core::Config;

use crate::diagnostic::Place;
use crate::document::CAPACITY_PREFIX;
use crate::loaded::Scheduler;
use crate::properties::Properties;
use crate::selection::{ALLOCATION_FILE, SCHEDULER_CLASS};
use crate::xml::Element;
use crate::{capacity, fair, preemption, site};

/// The configuration, unless anything is wrong with it.
pub(crate) fn assemble(
    properties: &mut Properties,
    scheduler: Scheduler,
    allocations: Option<&Element>,
) -> Option<Config> {
    properties.mark_read(SCHEDULER_CLASS);
    let settings = site::read(properties, scheduler);
    let config = match scheduler {
        Scheduler::Fair => {
            properties.mark_read(ALLOCATION_FILE);
            Config::new(fair::read(properties, allocations, &settings))
        }
        Scheduler::Capacity => {
            supply_default_queue(properties);
            Config::new(capacity::read(properties, &settings))
        }
    };
    let config = config.with_settings(settings);
    let config =
        preemption::read(properties, scheduler).into_iter().fold(config, Config::with_preemption);
    for problem in config.problems() {
        properties.error(&site::key_to_blame(problem.key(), properties), problem.to_string());
    }
    (!properties.has_errors()).then_some(config)
}

/// Hadoop ships a `capacity-scheduler.xml` with one queue, which stands in where none was given.
fn supply_default_queue(properties: &mut Properties) {
    let root = format!("{CAPACITY_PREFIX}root.");
    let keys = properties.keys_under(&root);
    if keys.iter().any(|key| properties.place(key).file.is_some()) {
        return;
    }
    if !properties.contains(&format!("{root}queues")) {
        let message = "no queues were given, so there is only root.default, as Hadoop ships it";
        properties.warn_at(&Place::default(), message);
        properties.set(&format!("{root}queues"), "default".to_owned(), Place::default());
        let capacity = format!("{root}default.capacity");
        if !properties.contains(&capacity) {
            properties.set(&capacity, "100".to_owned(), Place::default());
        }
    }
}
