//! Keeping the names of hosts, racks and labels from piling up in a core that runs for years.

use super::ResourceManager;

impl ResourceManager {
    /// Must come before an event's own places get their keys, since nothing refers to those yet.
    #[inline]
    pub(super) fn forget_unused_places(&mut self) {
        if self.cluster.has_many_places() {
            self.cluster.forget_unused_places(self.attempts.iter().flat_map(|(_, it)| it.places()));
        }
    }
}

#[cfg(all(test, feature = "capacity"))]
mod tests {
    use niddy_cluster::Key;
    use niddy_records::{ApplicationId, NodeId, Resource, ResourceRequest};

    use crate::capacity::{Capacity, CapacityConfig, CapacityQueue};
    use crate::{
        Config, Event, MasterHeartbeat, NodeRegistration, ResourceManager, Settings, Submission,
    };

    fn config(labels: &[&str]) -> Config {
        let queues = CapacityConfig::new()
            .with_queue(CapacityQueue::new("default").with_capacity(Capacity::Percent(100.0)));
        let add = |settings: Settings, label: &&str| settings.with_label(label, true);
        Config::from(queues).with_settings(labels.iter().fold(Settings::default(), add))
    }

    fn apply(core: &mut ResourceManager, event: impl Into<Event>) {
        core.apply(0, &event.into()).unwrap();
    }

    #[test]
    fn the_names_of_hosts_are_forgotten_unless_something_still_names_them() {
        let (mut core, size) = (ResourceManager::new(config(&[])).unwrap(), Resource::new(1024, 1));
        let attempt = ApplicationId::new(0, 1).attempt(1);
        apply(&mut core, NodeRegistration::new("stays", size.clone()));
        apply(&mut core, Submission::unmanaged(attempt.application(), "ann"));
        apply(&mut core, Event::MasterRegistered(attempt));
        let mut beat = MasterHeartbeat::new(attempt);
        beat.requests.push(ResourceRequest::builder(size.clone()).resource_name("wanted").build());
        beat.blacklist_add.push("shunned".to_owned());
        apply(&mut core, beat);
        let kept = ["stays", "wanted", "shunned"].map(|name| (core.cluster.place(name), name));

        for number in 0..10_000 {
            let (node, mut beat) =
                (NodeId::new(&format!("n{number}"), 1), MasterHeartbeat::new(attempt));
            apply(&mut core, NodeRegistration::new(node.clone(), size.clone()));
            apply(&mut core, Event::NodeLost(node));
            beat.blacklist_remove.push(format!("b{number}"));
            apply(&mut core, beat);
        }
        assert!(core.cluster.place("new").index() < 5000);
        assert_eq!(kept.map(|(key, _)| (key, core.cluster.place_name(key))), kept);
        core.check_invariants().unwrap();
    }

    #[test]
    fn a_removed_label_makes_way_for_a_new_one_unless_a_node_still_has_it() {
        let mut core = ResourceManager::new(config(&["held"])).unwrap();
        apply(&mut core, NodeRegistration::new("a", Resource::new(1024, 1)).with_label("held"));
        for number in 0..100 {
            let label = format!("l{number}");
            apply(&mut core, Event::Reconfigure(Box::new(config(&[&label]))));
            apply(&mut core, NodeRegistration::new("b", Resource::new(2048, 1)).with_label(&label));
            assert_eq!(core.node(&"b".into()).unwrap().label, label);
            core.check_invariants().unwrap();
            apply(&mut core, Event::NodeLost("b".into()));
        }
        assert_eq!(core.cluster.partitions().count(), 4);
        assert_eq!(core.node(&"a".into()).unwrap().label, "held");
    }
}
