//! A short run of the checker. `cargo xtask guarantees` is the long one.

use niddy_guarantees::{Counts, Options, Policy, Suite, explain, generate, run};

const SEEDS: u64 = 500;
/// Later seeds, each of which meets a rare case that once went wrong.
const RARE: [u64; 23] = [
    3340, 4162, 6180, 7623, 9030, 9759, 16625, 16712, 21943, 22191, 31814, 45283, 46045, 47839,
    49656, 50799, 51554, 53969, 58844, 60187, 73365, 74498, 86336,
];

/// A clean run proves little unless each of these has occurred in it.
const PLAIN: &[&str] = &[
    "holds",
    "waits for a held node",
    "starts past a job of higher rank",
    "owed",
    "warnings withdrawn",
    "kills for a due",
    "kills on a node that shrank",
    "rests in which the killing ended",
    "large jobs among small ones",
    "clones that get no hopeless job",
    "tasks lost",
    "reconfigurations",
    "refused calls",
];

const FEATURES: &[&str] = &[
    "gang starts",
    "kills of a gang's task for a due",
    "kills of a broken gang",
    "kills within a queue",
    "backfills",
    "kills of backfill",
    "starts with a selector or a domain",
    "changes to a job",
    "tasks adopted",
    "estimates",
    "restores",
    "clones",
];

fn check(policy: Policy, suite: Suite, situations: &[&str]) {
    let mut counts = Counts::new();
    for seed in (0..SEEDS).chain(RARE) {
        let scenario = generate(seed, policy, suite);
        if run(&scenario, Options::default(), &mut counts).is_some() {
            panic!("seed {seed}:\n{}", explain(&scenario, Options::default()).unwrap_or_default());
        }
    }
    let missing = Vec::from_iter(situations.iter().filter(|name| !counts.contains_key(**name)));
    assert!(missing.is_empty(), "no seed had {missing:?}");
}

#[test]
fn the_guarantees_hold_under_fair() {
    check(Policy::Fair, Suite::Plain, PLAIN);
}

#[test]
fn the_guarantees_hold_under_capacity() {
    check(Policy::Capacity, Suite::Plain, PLAIN);
}

#[test]
fn they_hold_with_every_feature_under_fair() {
    check(Policy::Fair, Suite::Features, FEATURES);
}

#[test]
fn they_hold_with_every_feature_under_capacity() {
    check(Policy::Capacity, Suite::Features, FEATURES);
}
