//! What an application is charged.

use std::time::Duration;

use niddy_fakes::slots;
use niddy_rm_core::Settings;
use niddy_rm_core::records::NodeId;
use niddy_service::Records;
use niddy_tests::ServiceStory;
use niddy_yarn_protocol::admin::{NodeSize, Size};
use niddy_yarn_protocol::client::Submission;
use niddy_yarn_protocol::common::{Amount, Resource};

use super::{job, kill};
use crate::policies;

const GPU: &str = "yarn.io/gpu";

fn with_gpus(size: Resource, value: i64) -> Resource {
    Resource { amounts: vec![Amount { name: GPU.to_owned(), value, unit: String::new() }], ..size }
}

#[test]
fn gpu_seconds_are_in_the_summary_and_the_report_and_outlive_a_restart_on_either_store() {
    let settings = Settings::default().with_recovery_wait(Duration::ZERO).with_resource_type(GPU);
    // The policy has no part in this, and Fair takes a further type with no other setting.
    let config = policies().remove(0).with_settings(settings);
    let hadoops = ServiceStory::on_hadoops_records(config.clone(), Records::new());
    for mut story in [ServiceStory::new(config), hadoops] {
        let size = Size { size: with_gpus(slots(4), 8), grace_ms: -1 };
        let sizes = [NodeSize { node: (&NodeId::from("n0")).into(), size }];
        story.nodes(1, 4).call(|service| service.set_node_sizes(&sizes)).unwrap();
        let master_size = Some(with_gpus(slots(1), 3));
        story.submit(Submission { master_size, ..job("a", "work") }, 99);
        story.run(5).change("a", kill()).run(1).restart();

        // The tasks have no GPU, and the master has three for five seconds.
        assert!(
            story.summaries[0].contains(r"\, 15 yarn.io/gpu-seconds,"),
            "{:?}",
            story.summaries
        );
        let report = story.service().application(&ServiceStory::user(), story.id("a")).unwrap();
        let gpus = report.usage.seconds.iter().find(|it| it.name == GPU);
        assert_eq!(gpus.map(|it| it.value), Some(15));
    }
}
