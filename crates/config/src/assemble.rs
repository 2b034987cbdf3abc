//! Calls each part's reader, and puts the core's configuration together from what they give.

use niddy_rm_core::{Config, ConfigError, Rules};

use crate::builder::Set;
use crate::diagnostic::Place;
use crate::document::CAPACITY_PREFIX;
use crate::loaded::Scheduler;
use crate::properties::Properties;
use crate::selection::{ALLOCATION_FILE, SCHEDULER_CLASS};
use crate::xml::Element;
use crate::{capacity, fair, global, preemption, site};

const DOMINANT_CALCULATOR: &str = "org.apache.hadoop.yarn.util.resource.DominantResourceCalculator";

/// The rules that the files choose, if they do.
pub(crate) fn rules(properties: &Properties) -> Option<Rules> {
    properties.parsed(Rules::KEY, |text| {
        text.parse().map_err(|error: ConfigError| error.problem().to_owned())
    })
}

/// The configuration, unless anything is wrong with it.
pub(crate) fn assemble(
    properties: &Properties,
    scheduler: Scheduler,
    rules: Rules,
    allocations: Option<&Element>,
) -> Option<Config> {
    properties.mark_read(SCHEDULER_CLASS);
    let settings = site::read(properties, scheduler);
    let config = match scheduler {
        Scheduler::Fair => {
            properties.mark_read(ALLOCATION_FILE);
            Config::new(fair::read(properties, allocations, &settings))
        }
        Scheduler::Capacity => Config::new(capacity::read(properties, &settings)),
    };
    let preemption = preemption::read(properties, scheduler);
    let config =
        config.with_rules(rules).with_settings(settings).set(preemption, Config::with_preemption);
    if rules == Rules::Global {
        global::warn_of_unused(properties);
    }
    for problem in config.problems() {
        report(&problem, properties);
    }
    (!properties.has_errors()).then_some(config)
}

/// Looks a builder's error up to its file and line.
fn report(problem: &ConfigError, properties: &Properties) {
    let key = problem.key();
    let mut place = properties.place(&site::key_to_blame(key, properties));
    if properties.contains(key) || !key.starts_with(CAPACITY_PREFIX) || !problem.value().is_empty()
    {
        return properties.error_at(&place, problem.to_string());
    }
    if place.file.is_none() {
        let neighbours = properties.keys_under(CAPACITY_PREFIX);
        place.file = neighbours.iter().find_map(|key| properties.place(key).file);
    }
    properties.error_at(&place, format!("{key} is not set: {}", problem.problem()));
}

/// Stands in for a `capacity-scheduler.xml` that was not given, with the one that Hadoop ships.
pub(crate) fn supply_default_queue(properties: &mut Properties) {
    let key = |setting: &str| format!("{CAPACITY_PREFIX}{setting}");
    if properties.contains(&key("root.queues")) {
        return;
    }
    let mut defaults = vec![("root.queues", "default"), ("root.default.capacity", "100")];
    let mut message = "no queues were given, so there is only root.default, as Hadoop ships it";
    if site::declares_resource_types(properties) {
        defaults.push(("resource-calculator", DOMINANT_CALCULATOR));
        message = "no queues were given, so there is only root.default, under the dominant \
                   resource calculator that further resource types need";
    }
    properties.warn_at(&Place::default(), message);
    for (setting, value) in defaults {
        if !properties.contains(&key(setting)) {
            properties.insert(&key(setting), value.to_owned(), Place::default());
        }
    }
}
