//! How many more nodes would meet the goals.

use std::convert::Infallible;
use std::iter::successors;

use niddy_rm_core::Config;
use niddy_workload::Node;

use super::budget::Deadline;
use super::trial::Trial;
use crate::Replay;
use crate::parallel::{bisect, cores, map_in_parallel};

/// The cluster is grown to at most so many times its size.
const MOST_GROWTH: usize = 8;

/// The fewest further nodes with which `config` meets the goals. They are copies of the cluster's
/// own, in turn, so that it keeps its mix of sizes and labels.
pub(super) fn more_nodes(
    replay: &Replay,
    config: &Config,
    trial: &Trial,
    deadline: Deadline,
) -> Option<usize> {
    let own = &replay.nodes.list;
    let suffices = |&count: &usize| {
        // A stride that is prime to any likely size samples the list evenly.
        let copy = |number: usize| Node {
            name: format!("further-node{number}"),
            ..own[number * 7919 % own.len()].clone()
        };
        let mut grown = replay.clone();
        grown.nodes.list.extend((0..count).map(copy));
        let run = (!deadline.has_passed()).then(|| grown.start(config, ()).ok()).flatten();
        run.and_then(|run| deadline.finish(run)).is_some_and(|it| trial.score(&it).shortfall == 0.0)
    };
    let most = own.len() * (MOST_GROWTH - 1);
    let doubled = |&count: &usize| (count < most).then(|| most.min(2 * count));
    let counts = Vec::from_iter(successors(Some(own.len().div_ceil(8)), doubled));
    let place =
        counts.chunks(cores()).flat_map(|it| map_in_parallel(it, suffices)).position(|it| it)?;
    let least = counts[..place].last().map_or(1, |too_few| too_few + 1);
    let Ok(fewest) = bisect(least..counts[place], cores(), |_, counts| {
        map_in_parallel(counts, |count| Ok::<_, Infallible>(suffices(count)))
    });
    Some(fewest)
}
