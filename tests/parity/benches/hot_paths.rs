//! The core's hot paths, with no Java: `cargo bench -p niddy-parity`.
//!
//! Each plays the timed part of one of the loads in `docs/performance.md` on a new core.

use divan::Bencher;
use divan::counter::ItemsCount;
use niddy_parity::{Load, Policy, Work};

const POLICIES: [Policy; 2] = [Policy::Fair, Policy::Capacity];

fn main() {
    divan::main();
}

fn time(bencher: Bencher, load: Load, policy: Policy, items: fn(Work) -> usize) {
    let (_, tape) = niddy_parity::tape(&load.scenario(policy)).expect("the load is valid");
    bencher
        .counter(ItemsCount::new(items(tape.finish(&mut tape.set_up()))))
        .with_inputs(|| tape.set_up())
        .bench_local_refs(|core| tape.finish(core));
}

#[divan::bench(args = POLICIES, sample_count = 10)]
fn grants(bencher: Bencher, policy: Policy) {
    time(bencher, Load::Small, policy, |work| work.grants);
}

#[divan::bench(args = POLICIES, sample_count = 10)]
fn grants_among_many_queues(bencher: Bencher, policy: Policy) {
    time(bencher, Load::Busy, policy, |work| work.grants);
}

#[divan::bench(args = POLICIES, sample_count = 10)]
fn grants_with_locality(bencher: Bencher, policy: Policy) {
    time(bencher, Load::Local, policy, |work| work.grants);
}

#[divan::bench(args = POLICIES, sample_count = 10)]
fn grants_of_four_types(bencher: Bencher, policy: Policy) {
    time(bencher, Load::Gpu, policy, |work| work.grants);
}

#[divan::bench(args = POLICIES, sample_count = 10)]
fn heartbeats_at_a_limit(bencher: Bencher, policy: Policy) {
    time(bencher, Load::Blocked, policy, |work| work.heartbeats);
}

#[divan::bench(args = POLICIES, sample_count = 3)]
fn preemption_marks(bencher: Bencher, policy: Policy) {
    time(bencher, Load::Preempting, policy, |work| work.marks);
}
