//! Fits a gang of several sizes where first fit has failed.
//!
//! It goes through the nodes once. For each count of the other groups' tasks that are still to be
//! placed, it keeps the way that has placed most of the largest group. That finds a fit if there is
//! one, and for a driver and its workers there are only two counts. In general the problem is
//! NP-hard, so the work is bounded.

use std::collections::BTreeMap;

use niddy_cluster::{Amounts, NodeKey};
use smallvec::SmallVec;

use crate::placement::{Candidates, Packing};
use crate::shape::Group;

/// The search gives up after trying this many tasks on nodes.
const MOST_TRIES: usize = 200_000;

/// One way to have placed some of the tasks.
#[derive(Clone)]
struct Way {
    /// How many of each group are still to be placed.
    left: SmallVec<[u32; 4]>,
    /// The position of its last task among those tried.
    last: Option<usize>,
}

/// Each task that was tried: its group, its node, and the position of the one before it.
type Tried = Vec<(usize, NodeKey, Option<usize>)>;

impl Way {
    /// Places one more task of the group at `index`, if one is left and fits in `room`.
    fn place(
        &mut self,
        (index, group): (usize, &Group),
        (node, room): (NodeKey, &mut Amounts),
        tried: &mut Tried,
    ) -> bool {
        let fits = self.left[index] > 0 && group.size.0.fits_in(room) && tried.len() < MOST_TRIES;
        if fits {
            *room -= &group.size.0;
            self.left[index] -= 1;
            tried.push((index, node, self.last.replace(tried.len())));
        }
        fits
    }

    fn packing(&self, tried: &Tried) -> Packing {
        let positions = std::iter::successors(self.last, |&at| tried[at].2);
        let mut packing = Packing::from_iter(positions.map(|at| (tried[at].0, tried[at].1)));
        packing.reverse();
        packing.sort_by_key(|&(group, _)| group);
        packing
    }
}

pub(crate) fn exact_fit(groups: &[Group], candidates: &Candidates) -> Option<Packing> {
    let needed = groups.iter().fold(Amounts::ZERO, |sum, it| sum + &it.size.0.times(it.count));
    let offered = candidates.iter().fold(Amounts::ZERO, |sum, (_, it)| sum + &it.non_negative());
    let largest = groups.iter().enumerate().max_by_key(|(_, group)| group.count);
    let largest = largest.filter(|_| needed.fits_in(&offered))?;
    let mut ways = vec![Way { left: groups.iter().map(|group| group.count).collect(), last: None }];
    let (mut tried, mut visits) = (Tried::new(), 0);
    for (node, room) in candidates {
        let mut open = Vec::from_iter(ways.into_iter().map(|way| (way, room.clone())));
        for group in groups.iter().enumerate().filter(|(index, _)| *index != largest.0) {
            visits += open.len();
            for at in 0..open.len() {
                let (mut way, mut room) = open[at].clone();
                while way.place(group, (*node, &mut room), &mut tried) {
                    open.push((way.clone(), room.clone()));
                }
            }
        }
        let mut best = BTreeMap::<_, Way>::new();
        for (mut way, mut room) in open {
            while way.place(largest, (*node, &mut room), &mut tried) {}
            if way.left.iter().all(|&left| left == 0) {
                return Some(way.packing(&tried));
            }
            let mut others = way.left.clone();
            let left = others.remove(largest.0);
            if best.get(&others).is_none_or(|best| left < best.left[largest.0]) {
                best.insert(others, way);
            }
        }
        if tried.len().max(visits) >= MOST_TRIES {
            break;
        }
        ways = best.into_values().collect();
    }
    None
}
