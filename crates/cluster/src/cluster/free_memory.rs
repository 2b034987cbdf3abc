//! Each node's free memory in one dense list, so that passing over full nodes touches none of them.

use std::ops::Range;

use crate::{Cluster, Node};

/// So many are compared at once.
const CHUNK: usize = 16;
const RESERVED: i32 = i32::MAX;

/// By position, and cut to 32 bits. A reserved node counts as having unlimited memory, since its
/// heartbeat matters even when it is full.
#[derive(Clone, Debug, Default)]
pub(super) struct FreeMemory(pub(super) Vec<i32>);

impl FreeMemory {
    #[inline]
    pub(super) fn note(&mut self, node: &Node) {
        self.0[node.position] = Self::of(node);
    }

    #[inline]
    pub(super) fn of(node: &Node) -> i32 {
        if node.reservation.is_some() { RESERVED } else { narrow(node.free.memory) }
    }

    #[inline]
    fn first(&self, positions: Range<usize>, test: impl Fn(i32) -> bool) -> Option<usize> {
        let some = self.0.get(positions.start..positions.end.min(self.0.len()))?;
        if test(*some.first()?) {
            return Some(positions.start);
        }
        let fails =
            |chunk: &&[i32; CHUNK]| !chunk.iter().fold(false, |any, &free| any | test(free));
        let passed = CHUNK * some.as_chunks().0.iter().take_while(fails).count();
        Some(positions.start + passed + some[passed..].iter().position(|&free| test(free))?)
    }
}

#[inline]
fn narrow(memory: i64) -> i32 {
    memory.clamp(i32::MIN.into(), (RESERVED - 1).into()) as i32
}

impl Cluster {
    /// The first of `positions` whose node is reserved, or may have at least `memory` free.
    #[inline]
    pub fn first_with_room(&self, positions: Range<usize>, memory: i64) -> Option<usize> {
        let least = narrow(memory);
        self.free_memory.first(positions, |free| free >= least)
    }

    /// The first position from `start` on whose node is not reserved, and may have that much.
    pub(super) fn first_unreserved_with_room(&self, start: usize, memory: i64) -> Option<usize> {
        let least = narrow(memory);
        self.free_memory.first(start..usize::MAX, |free| (free >= least) & (free != RESERVED))
    }
}
