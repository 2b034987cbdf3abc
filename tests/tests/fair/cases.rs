//! Faults that were reported against Hadoop's Fair Scheduler. Those of its comparators (YARN-4743)
//! are property tests in the policy's own crate.

use insta::assert_snapshot;
use niddy_rm_core::fair::{FairConfig, GrantsPerOffer};
use niddy_rm_core::records::Resource;
use niddy_rm_core::{Config, NodeRegistration, ResourceManager};
use niddy_tests::{Story, app, gb, size, tasks};

use crate::{queue, queues, wanting};

#[test]
fn yarn_10528_a_parent_cannot_limit_masters() {
    let parent = queue("eng").with_max_master_share(Some(0.2)).with_queue(queue("ci"));
    let error = ResourceManager::new(Config::new(queues([parent]))).err().unwrap();
    assert_eq!((error.key(), error.value()), ("root.eng.maxAMShare", "0.2"));
}

#[test]
fn yarn_4270_reservations_do_not_take_the_whole_cluster() {
    let config = queues([queue("base"), queue("a"), queue("b")]);
    let mut story = Story::new(config.with_grants_per_offer(GrantsPerOffer::One));
    story.nodes(20, gb(8)).submit(app("base", "base").unmanaged().with(tasks(20, gb(5)))).run(2);
    story.submit(app("A", "a").unmanaged().with(tasks(20, gb(6)))).run(2);
    assert_snapshot!(story.submit(wanting("B", "b", 20)).run(4), @"
    0s   base joins root.base
    1s   base starts 20 x 5G on 20 nodes
    2s   A    joins root.a
    2s   A    waits: no-node-fits
    3s   A    reserves 1 x 6G on n0
    4s   B    joins root.b
    5-6s B    starts 20 x 1G on 19 nodes
    ");
}

#[test]
fn yarn_7560_shares_of_a_huge_cluster_do_not_overflow() {
    let config = FairConfig::new().with_queue(queue("a")).with_queue(queue("b"));
    let mut core = ResourceManager::new(Config::new(config)).unwrap();
    for index in 0..4700 {
        core.apply(0, &NodeRegistration::new(&*format!("n{index}"), size(256, 64)).into()).unwrap();
    }
    let shares: Vec<_> = core.queues().into_iter().skip(1).map(|queue| queue.guaranteed).collect();
    assert_eq!(shares, [size(2350 * 256, 0), size(2350 * 256, 0)]);
}

#[test]
fn yarn_1458_weights_of_zero_leave_only_the_minimums() {
    let minimum = queue("a").with_weight(0.0).with_min_resources(Resource::new(1024, 0));
    let mut story = Story::new(queues([minimum, queue("b").with_weight(0.0)]));
    assert_snapshot!(story.nodes(1, gb(8)).show_queues(), @"
    0s a uses 0G: guarantee 1G, maximum 8G, share 0G
    0s b uses 0G: guarantee 0G, maximum 8G, share 0G
    ");
}
