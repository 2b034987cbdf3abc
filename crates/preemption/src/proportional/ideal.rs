//! The ideal assignment: what each queue would hold if containers could be divided freely. In
//! Hadoop: `PreemptableResourceCalculator`.
//!
//! A parent's ideal is divided among its children. Each starts with what it uses of its guarantee,
//! plus any extra that it cannot lose. Then the least filled are offered a part of the rest in
//! proportion to their guarantees, again and again, until nothing is left or nobody wants it.
//! Queues with no guarantee share evenly what remains after that.

use niddy_cluster::preemption::QueueResources;
use niddy_cluster::{Amounts, Calculator, QueueKey};

use super::heap::{Heap, Need};
use super::{QueuePartition, Round};

/// What one computation of ideals aims for.
#[derive(Clone, Copy, Debug)]
pub(super) struct Pass {
    /// Whether asks that hold a reservation count as demand. Such a pass takes all of an excess.
    pub(super) reserved_asks_count: bool,
    /// Whether a leaf may be assigned more than both its guarantee and its use.
    pub(super) balance: bool,
}

/// One parent's ideal, being divided among its children.
struct Distribution<'a> {
    pass: Pass,
    partition: usize,
    whole: &'a Amounts,
    left: Amounts,
    /// What was left after the first offer.
    left_at_first: Option<Amounts>,
}

/// Sums over the queues that still want more, from which each one's part of an offer follows.
#[derive(Clone, Default)]
struct Weights {
    queues: i64,
    guaranteed: Amounts,
    /// How many have a guarantee as a fraction of the partition.
    with_fraction: i64,
    /// How many of those are nevertheless guaranteed none of each type.
    rounded_away: Amounts,
}

impl Weights {
    fn count(&mut self, calculator: Calculator, resources: &QueueResources, sign: i64) {
        self.queues += sign;
        self.guaranteed += &resources.guaranteed.map(|amount| amount.saturating_mul(sign));
        if resources.fraction != 0.0 {
            self.with_fraction += sign;
            for kind in calculator.types().filter(|&kind| resources.guaranteed.get(kind) == 0) {
                self.rounded_away.set(kind, self.rounded_away.get(kind) + sign);
            }
        }
    }

    /// Whether some queue's guarantee of a type is too small to be counted in whole units.
    fn needs_fractions(&self, kind: usize) -> bool {
        self.rounded_away.get(kind) > 0 && self.guaranteed.get(kind) != 0
    }

    fn part(&self, resources: &QueueResources, kind: usize, fractions: f32) -> f32 {
        if self.needs_fractions(kind) {
            resources.fraction / fractions
        } else if self.with_fraction == 0 || self.guaranteed.get(kind) == 0 {
            1.0 / self.queues as f32
        } else {
            resources.guaranteed.get(kind) as f32 / self.guaranteed.get(kind) as f32
        }
    }
}

impl Round<'_> {
    /// Sets every queue's ideal and excess, and what to take from each leaf.
    pub(super) fn assign_ideals(&mut self, pass: Pass) {
        let tree = self.tree;
        for partition in 0..self.partitions.len() {
            let root = QueuePartition { partition, queue: QueueKey::ROOT };
            self.figures_mut(root).ideal = self.resources(root).guaranteed.clone();
            for &queue in self.order.iter().filter(|&&queue| !tree[queue].children.is_empty()) {
                let parent = QueuePartition { partition, queue };
                let whole = self.figures(parent).ideal.clone();
                self.divide(parent, &whole, pass);
                if self.makes_claims() {
                    self.trim_ideals(parent, pass);
                }
                self.find_excess(parent, &whole);
            }
            for queue in self.leaves().filter(|&queue| tree[queue].preemptable) {
                let slot = QueuePartition { partition, queue };
                self.figures_mut(slot).to_take = self.amount_to_take(slot, pass);
            }
        }
    }

    fn divide(&mut self, parent: QueuePartition, whole: &Amounts, pass: Pass) {
        let (calculator, resources) = (self.calculator, &self.partitions[parent.partition].1);
        let positive =
            |amounts: &Amounts| calculator.compare(whole, amounts, &Amounts::ZERO).is_gt();
        let children = self.tree[parent.queue].children.iter().copied();
        let guaranteed = |&child: &QueueKey| positive(&resources[child].guaranteed);
        let (partition, left) = (parent.partition, whole.clone());
        let mut dividing = Distribution { pass, partition, whole, left, left_at_first: None };
        self.distribute(&mut dividing, children.clone().filter(guaranteed), false);
        // Hadoop's `AbstractPreemptableResourceCalculator.computeFixpointAllocation` tells its
        // caller of the first offer only, so these queues can be due too much.
        dividing.left = dividing.left_at_first.take().unwrap_or(dividing.left);
        if positive(&dividing.left) {
            self.distribute(&mut dividing, children.filter(|child| !guaranteed(child)), true);
        }
    }

    fn distribute(
        &mut self,
        dividing: &mut Distribution<'_>,
        queues: impl Iterator<Item = QueueKey>,
        even: bool,
    ) {
        let (calculator, partition, whole) = (self.calculator, dividing.partition, dividing.whole);
        let resources = &self.partitions[partition].1;
        let positive =
            |amounts: &Amounts| calculator.compare(whole, amounts, &Amounts::ZERO).is_gt();
        let (mut needy, mut weights) = (Heap::default(), Weights::default());
        for queue in queues {
            if self.start(dividing, queue) {
                needy.push(self.need(dividing, queue));
                weights.count(calculator, &resources[queue], 1);
            }
        }
        let (step, mut tied) = (Amounts::from_fn(calculator.types().end, |_| 1), Vec::new());
        while !needy.entries().is_empty() && positive(&dividing.left) {
            let mut fractions = 0.0;
            if calculator.types().any(|kind| weights.needs_fractions(kind)) {
                fractions = needy.entries().iter().map(|need| resources[need.queue].fraction).sum();
            }
            let (among, on_offer) = (weights.clone(), dividing.left.clone());
            self.pop_tied(&mut needy, partition, &mut tied);
            for &queue in &tied {
                let part = |kind| match even {
                    true => 1.0 / among.queues as f32,
                    false => among.part(&resources[queue], kind, fractions),
                };
                let offer = calculator.scale_each_up(&on_offer, |kind| part(kind).into(), &step);
                if calculator.any_positive(&dividing.left)
                    && positive(&self.offer(dividing, queue, &offer))
                {
                    needy.push(self.need(dividing, queue));
                } else {
                    weights.count(calculator, &resources[queue], -1);
                }
            }
        }
        while let Some(need) = needy.pop() {
            self.note_under_served(partition, need.queue);
        }
    }

    /// Gives a queue its first assignment, and says whether it wants more.
    fn start(&mut self, dividing: &mut Distribution<'_>, queue: QueueKey) -> bool {
        let slot = QueuePartition { partition: dividing.partition, queue };
        let (calculator, QueueResources { used, guaranteed, .. }) =
            (self.calculator, self.resources(slot));
        let figures = self.figures_mut(slot);
        figures.ideal = match calculator.compare(dividing.whole, used, guaranteed).is_gt() {
            true => guaranteed.min(used) + &figures.untouchable_extra,
            false => used.clone(),
        };
        dividing.left -= &figures.ideal;
        calculator.compare(dividing.whole, &figures.ideal, &(used + &figures.pending)).is_lt()
    }

    fn need(&self, dividing: &Distribution<'_>, queue: QueueKey) -> Need {
        let slot = QueuePartition { partition: dividing.partition, queue };
        let (guaranteed, ideal) = (&self.resources(slot).guaranteed, &self.figures(slot).ideal);
        let filled = match self.calculator.compare(dividing.whole, guaranteed, &Amounts::ZERO) {
            std::cmp::Ordering::Greater => {
                self.calculator.divide(dividing.whole, ideal, guaranteed).into()
            }
            _ => i32::MAX.into(),
        };
        Need { queue, filled, priority: self.tree[queue].priority }
    }

    /// Moves the neediest queue, and all that tie with it, into `tied`.
    fn pop_tied(&mut self, needy: &mut Heap, partition: usize, tied: &mut Vec<QueueKey>) {
        tied.clear();
        while let Some(need) = needy.pop() {
            tied.push(need.queue);
            self.note_under_served(partition, need.queue);
            if let Some(next) = needy.entries().first().filter(|next| need.compare(next).is_lt()) {
                return self.note_under_served(partition, next.queue);
            }
        }
    }

    fn note_under_served(&mut self, partition: usize, queue: QueueKey) {
        if !std::mem::replace(&mut self.figures[partition][queue].under_served, true) {
            self.under_served[partition].push(queue);
        }
    }

    /// Lets a queue take what it can use of `offer`, and returns that.
    fn offer(
        &mut self,
        dividing: &mut Distribution<'_>,
        queue: QueueKey,
        offer: &Amounts,
    ) -> Amounts {
        let slot = QueuePartition { partition: dividing.partition, queue };
        let (calculator, whole, resources) =
            (self.calculator, dividing.whole, self.resources(slot));
        let (offer, figures) = (offer.min(&dividing.left), self.figures(slot));
        let pending = match dividing.pass.reserved_asks_count {
            true => &figures.pending,
            false => &figures.unreserved_pending,
        };
        let wanted = &resources.used + pending - &figures.ideal;
        let below_maximum = (&resources.maximum - &figures.ideal).non_negative();
        let mut taken = below_maximum.min(calculator.min(whole, &offer, &wanted));
        if !dividing.pass.balance && self.tree[queue].children.is_empty() {
            // Nothing is preempted to lift a leaf above its guarantee.
            let room =
                calculator.max(whole, &resources.used, &resources.guaranteed) - &figures.ideal;
            let (zero, wanted) = (Amounts::ZERO, taken);
            taken = calculator.min(whole, &wanted, calculator.max(whole, &room, &zero)).clone();
        }
        let taken = taken.non_negative().min(&offer);
        self.figures_mut(slot).ideal += &taken;
        dividing.left -= &taken;
        dividing.left_at_first.get_or_insert_with(|| dividing.left.clone());
        dividing.left = dividing.left.non_negative();
        taken
    }

    /// Takes from each leaf's ideal what it has no call on, under the `mended` rules.
    ///
    /// Hadoop's `TempQueuePerPartition.offer` accepts an offer in all types or in none. A leaf that
    /// lacks memory is so assigned idle vcores too, until those are the dominant share of its ideal,
    /// and it seems to be within that however much memory it has borrowed.
    fn trim_ideals(&mut self, parent: QueuePartition, pass: Pass) {
        let tree = self.tree;
        for &queue in tree[parent.queue].children.iter().filter(|&&it| tree[it].children.is_empty())
        {
            let slot = QueuePartition { queue, ..parent };
            let (resources, figures) = (self.resources(slot), self.figures_mut(slot));
            let pending = if pass.balance { &figures.pending } else { const { &Amounts::ZERO } };
            let most = resources.guaranteed.max(&(&resources.used + pending));
            figures.ideal = figures.ideal.min(&most);
        }
    }

    /// Sets what each child holds beyond its due, scaled so that together they fit the budget.
    fn find_excess(&mut self, parent: QueuePartition, whole: &Amounts) {
        let calculator = self.calculator;
        let exceeds =
            |left: &Amounts, right: &Amounts| calculator.compare(whole, left, right).is_gt();
        let children = self.tree[parent.queue]
            .children
            .iter()
            .copied()
            .map(|queue| QueuePartition { queue, ..parent });
        let mut over = Amounts::ZERO;
        for child in children.clone() {
            let (used, ideal) = (&self.resources(child).used, &self.figures(child).ideal);
            if exceeds(used, ideal) {
                over += &(used - ideal);
            }
        }
        let scale = match exceeds(&over, &self.budget) {
            true => calculator.divide(whole, &self.budget, &over),
            false => 1.0,
        };
        for child in children {
            let (resources, figures) = (self.resources(child), self.figures_mut(child));
            let (living, demand) =
                (&resources.used - &resources.killable, &resources.used + &figures.pending);
            let owed = calculator.min(whole, &demand, &resources.guaranteed);
            let kept = calculator.max(whole, owed, &figures.ideal);
            figures.excess = match exceeds(&living, kept) {
                true => (living - kept).scale(scale.into()),
                false => Amounts::ZERO,
            };
        }
    }

    fn amount_to_take(&self, leaf: QueuePartition, pass: Pass) -> Amounts {
        let (resources, excess) = (self.resources(leaf), &self.figures(leaf).excess);
        let tolerated = resources.guaranteed.scale(1.0 + self.config.dead_zone);
        if self.compare(&resources.used, &tolerated).is_le() {
            Amounts::ZERO
        } else if pass.reserved_asks_count || !self.is_positive(excess) {
            excess.clone()
        } else {
            self.calculator.scale_up(excess, self.config.natural_termination, &Amounts::new(1, 1))
        }
    }
}
