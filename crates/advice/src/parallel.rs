//! Runs that do not depend on each other, on every core. No result depends on how many there are.

use std::collections::{BTreeMap, VecDeque};
use std::num::NonZero;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

pub(crate) fn cores() -> usize {
    thread::available_parallelism().map_or(1, NonZero::get)
}

/// The results of `work`, in the order of `items`.
pub(crate) fn map_in_parallel<T: Sync, R: Send>(
    items: &[T],
    work: impl Fn(&T) -> R + Sync,
) -> Vec<R> {
    let next = AtomicUsize::new(0);
    let take_turns = || {
        let indices = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        Vec::from_iter(indices.map_while(|index| Some((index, work(items.get(index)?)))))
    };
    let mut results = thread::scope(|scope| {
        let others = Vec::from_iter((1..cores().min(items.len())).map(|_| scope.spawn(take_turns)));
        let own = take_turns();
        let others = others
            .into_iter()
            .map(|it| it.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        Vec::from_iter(own.into_iter().chain(others.flatten()))
    });
    results.sort_by_key(|&(index, _)| index);
    results.into_iter().map(|(_, result)| result).collect()
}

/// The number in `range` from which on a test holds, or the end of `range`, found by bisection.
///
/// `test` is given what is left of the range, and up to `width` numbers to try side by side: the
/// middle, and the middles that may come after it. Only those that a plain bisection asks for count,
/// so the result is the same for any `width`, even if the test holds here and there.
pub(crate) fn bisect<E>(
    mut range: Range<usize>,
    width: usize,
    mut test: impl FnMut(&Range<usize>, &[usize]) -> Vec<Result<bool, E>>,
) -> Result<usize, E> {
    let mut results = BTreeMap::new();
    while !range.is_empty() {
        let middle = range.start.midpoint(range.end);
        if !results.contains_key(&middle) {
            let numbers = Vec::from_iter(middles(range.clone()).take(width));
            results = numbers.iter().copied().zip(test(&range, &numbers)).collect();
        }
        match results.remove(&middle).transpose()? {
            Some(true) => range.end = middle,
            _ => range.start = middle + 1,
        }
    }
    Ok(range.end)
}

/// The middle of `range`, then those of its halves, then those of its quarters, and so on.
pub(crate) fn middles(range: Range<usize>) -> impl Iterator<Item = usize> {
    let mut parts = VecDeque::from([range]);
    std::iter::from_fn(move || {
        let part = std::iter::from_fn(|| parts.pop_front()).find(|part| !part.is_empty())?;
        let middle = part.start.midpoint(part.end);
        parts.extend([part.start..middle, middle + 1..part.end]);
        Some(middle)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The result, and the rounds that it took.
    fn search(width: usize, holds: impl Fn(usize) -> bool) -> (usize, usize) {
        let mut rounds = 0;
        let found = bisect(0..255, width, |_, numbers| {
            rounds += 1;
            numbers.iter().map(|&number| Ok::<_, ()>(holds(number))).collect()
        });
        (found.unwrap(), rounds)
    }

    #[test]
    fn more_cores_take_fewer_rounds_to_the_same_number() {
        for first in [0, 1, 100, 254, 255] {
            let found = [1, 3, 15].map(|width| search(width, |number| number >= first));
            assert_eq!(found, [(first, 8), (first, 4), (first, 2)]);
        }
    }

    #[test]
    fn a_test_that_holds_here_and_there_gives_one_number_on_any_cores() {
        for period in 2..20 {
            let found = |width| search(width, |number| number % period == 0).0;
            assert!((2..40).all(|width| found(width) == found(1)), "period {period}");
        }
    }
}
