//! What the core does under either policy. Each story is played under both, and must read the same.
#![cfg(any(feature = "fair", feature = "capacity"))]

mod asks;
mod faults;
#[cfg(feature = "preemption")]
mod fleet;
mod gangs;
#[cfg(feature = "handle")]
mod handle;
mod masters;
mod nodes;
mod plain;
mod saving;
#[cfg(feature = "service")]
mod service;

use niddy_rm_core::{Config, Settings};
use niddy_tests::Story;

/// Each policy of this build, with one queue, `root.work`, and no limit on masters.
fn policies() -> Vec<Config> {
    vec![
        #[cfg(feature = "fair")]
        {
            use niddy_rm_core::fair::{FairConfig, FairQueue};
            let queue = FairQueue::new("work").with_max_master_share(None);
            FairConfig::new().with_queue(queue).into()
        },
        #[cfg(feature = "capacity")]
        {
            use niddy_rm_core::capacity::{Capacity, CapacityConfig, CapacityQueue};
            let queue = CapacityQueue::new("work").with_capacity(Capacity::Percent(100.0));
            let config =
                CapacityConfig::new().with_max_master_share(1.0).with_user_limit_factor(-1.0);
            config.with_queue(queue).into()
        },
    ]
}

/// Plays `plot` under each policy, and returns the text that they agree on.
fn play_with(settings: Settings, plot: impl Fn(&mut Story)) -> String {
    let texts = Vec::from_iter(policies().into_iter().map(|config| {
        let mut story = Story::new(config.with_settings(settings.clone())).with_late_nodes();
        plot(&mut story);
        story.to_string()
    }));
    for other in &texts[1..] {
        assert!(*other == texts[0], "the policies disagree:\n{}\n{other}", texts[0]);
    }
    texts[0].clone()
}

/// Tells why an application waits, with every resource type. A wait's own words leave out those that
/// its policy does not count.
fn why(story: &mut Story, name: &str) {
    let wait = story.core().wait(story.id(name)).unwrap();
    let numbers = Vec::from_iter(wait.numbers().map(|(name, figure)| format!("{name} {figure}")));
    story.tell(name, format!("is told: {}: {}", wait.cause(), numbers.join(", ")));
}

fn play(plot: impl Fn(&mut Story)) -> String {
    play_with(Settings::default(), plot)
}
