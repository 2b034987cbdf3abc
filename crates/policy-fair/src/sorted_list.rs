//! Members in order of rank.
//!
//! Every grant moves one member at each level of the tree, and most lists are short. So this is a
//! sorted vector, cut into pieces so that a move in a long one shifts only its neighbours.

use crate::rank::{Rank, Standing};

const LONGEST_PIECE: usize = 32;

#[derive(Clone, Debug)]
pub(crate) struct SortedList<K> {
    /// Only the last can be empty, and then it is the only one.
    pieces: Vec<Vec<(Rank, K)>>,
    /// The least rank that belongs in each piece but the first.
    bounds: Vec<Rank>,
}

impl<K> Default for SortedList<K> {
    fn default() -> Self {
        Self { pieces: Vec::new(), bounds: Vec::new() }
    }
}

impl<K: Copy + Eq> SortedList<K> {
    #[inline]
    pub(crate) fn iter(&self) -> impl Iterator<Item = &(Rank, K)> {
        self.pieces.iter().flatten()
    }

    /// The first answer that `ask` gets from a member. It is much quicker than by [`iter`](Self::iter).
    #[inline(always)]
    pub(crate) fn find_map<T>(&self, mut ask: impl FnMut(K) -> Option<T>) -> Option<T> {
        for piece in &self.pieces {
            for &(_, member) in piece {
                if let answer @ Some(_) = ask(member) {
                    return answer;
                }
            }
        }
        None
    }

    /// The piece that holds `rank` or should, and the place in it.
    #[inline]
    fn find(&self, rank: &Rank) -> (usize, usize) {
        let piece = self.bounds.partition_point(|bound| bound <= rank);
        (piece, self.pieces[piece].partition_point(|(other, _)| other < rank))
    }

    pub(crate) fn insert(&mut self, rank: Rank, member: K) {
        if self.pieces.is_empty() {
            self.pieces = vec![Vec::new()];
        }
        let (index, place) = self.find(&rank);
        let piece = &mut self.pieces[index];
        // There is a list or two for every queue, and doubling would leave much of each empty.
        if piece.len() == piece.capacity() {
            piece.reserve_exact(4);
        }
        piece.insert(place, (rank, member));
        if piece.len() > LONGEST_PIECE {
            let rest = piece.split_off(LONGEST_PIECE / 2);
            self.bounds.insert(index, rest[0].0.clone());
            self.pieces.insert(index + 1, rest);
        }
    }

    /// Takes out the member that has `rank`.
    pub(crate) fn remove(&mut self, rank: &Rank) {
        let (index, place) = self.find(rank);
        self.remove_at(index, place);
    }

    fn remove_at(&mut self, index: usize, place: usize) {
        self.pieces[index].remove(place);
        if self.pieces[index].is_empty() && self.pieces.len() > 1 {
            self.pieces.remove(index);
            self.bounds.remove(index.saturating_sub(1));
        } else if self.pieces[index].is_empty() && self.pieces[index].capacity() > 4 {
            // A leaf's list of masters is long only for moments.
            self.pieces[index] = Vec::new();
        }
    }

    /// Gives `member`, which has the rank `held`, a new `standing` there and here.
    #[inline(always)]
    pub(crate) fn rerank(&mut self, member: K, held: &mut Rank, standing: Standing) {
        if held.standing == standing {
            return;
        }
        let (index, place) = match &self.pieces[..] {
            [only] => (0, only.iter().position(|(_, other)| *other == member).unwrap_or(0)),
            _ => self.find(held),
        };
        let (has_fallen, is_alone) = (held.standing < standing, self.pieces.len() == 1);
        let piece = &mut self.pieces[index];
        let stays_in_piece = is_alone
            || piece[0].0.standing < standing && standing < piece[piece.len() - 1].0.standing;
        if !stays_in_piece {
            self.remove_at(index, place);
            held.standing = standing;
            return self.insert(held.clone(), member);
        }
        piece[place].0.standing.clone_from(&standing);
        held.standing = standing;
        if has_fallen && piece.get(place + 1).is_some_and(|(next, _)| next < held) {
            let passed = piece[place + 2..].partition_point(|(other, _)| other < held) + 1;
            piece[place..=place + passed].rotate_left(1);
        } else if !has_fallen && place > 0 && *held < piece[place - 1].0 {
            let to = piece[..place - 1].partition_point(|(other, _)| other < held);
            piece[to..=place].rotate_right(1);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use niddy_cluster::Amounts;
    use proptest::prelude::*;

    use super::*;
    use crate::SchedulingPolicy;
    use crate::rank::{Load, TieBreak};

    fn rank(member: usize, memory: i64) -> Rank {
        let (used, minimum) = (&Amounts::new(memory, 0), &Amounts::ZERO);
        let tie_break = TieBreak::of_queue(member);
        let load = Load { used, minimum, demand_mb: 1, weight: 1.0, tie_break };
        Rank::new(SchedulingPolicy::Fair, load, &Amounts::ZERO, 2)
    }

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(40))]
        #[test]
        fn a_list_of_any_length_stays_sorted(
            members in 1..150_usize,
            moves in prop::collection::vec((0..150_usize, prop::option::weighted(0.8, 0..50_i64)), 400),
        ) {
            let (mut list, mut uses) = (SortedList::default(), BTreeMap::new());
            for (member, used) in moves.into_iter().map(|(member, used)| (member % members, used)) {
                match (uses.remove(&member), used) {
                    (Some(old), Some(new)) => list.rerank(member, &mut rank(member, old), rank(member, new).standing),
                    (Some(old), None) => list.remove(&rank(member, old)),
                    (None, Some(new)) => list.insert(rank(member, new), member),
                    (None, None) => {}
                }
                uses.extend(used.map(|used| (member, used)));
                let mut sorted = Vec::from_iter(uses.keys().copied());
                sorted.sort_by_key(|member| uses[member]);
                prop_assert_eq!(Vec::from_iter(list.iter().map(|(_, member)| *member)), sorted);
            }
        }
    }
}
