//! How much of a leaf one user may take. In Hadoop: `UsersManager.computeUserLimit`.
//!
//! The leaf's *current capacity* is its guarantee, or one container more than it uses if that is
//! more. A user may have an equal part of what the competing users hold, plus one container, and at
//! least a set percentage of the current capacity. A ceiling caps both.

use niddy_cluster::{Amounts, Calculator, ResourceCalculator, ResourceTypes, setters};
use niddy_records::{Resource, ResourceType};

/// The figures of one leaf on one partition.
pub(crate) struct UserLimitInputs<'a> {
    pub(crate) by: Calculator,
    pub(crate) step: &'a Amounts,
    pub(crate) partition: &'a Amounts,
    pub(crate) guarantee: &'a Amounts,
    pub(crate) maximum: &'a Amounts,
    pub(crate) percent: f32,
    pub(crate) factor: f32,
    /// The sum over all users of their largest share of the partition.
    pub(crate) usage_ratio: f32,
    /// The sum of the weights of the users who compete.
    pub(crate) weights: f32,
    /// What those users hold. Without it, they share the current capacity.
    pub(crate) held: Option<&'a Amounts>,
    /// Whether the partition is being lent, so that only its size is a ceiling.
    pub(crate) borrowing: bool,
}

impl UserLimitInputs<'_> {
    /// The limit of a user of weight 1.
    #[inline(always)]
    pub(crate) fn limit(&self) -> Amounts {
        let (share, ceiling) = (self.share(), self.ceiling());
        self.by.round_up(self.by.min(self.partition, &share, &ceiling), self.step)
    }

    #[inline(always)]
    fn capacity(&self) -> &Amounts {
        self.by.max(self.partition, self.guarantee, self.step)
    }

    /// What competition leaves one user.
    #[inline(always)]
    pub(crate) fn share(&self) -> Amounts {
        let Self { by, step, partition, .. } = *self;
        let consumed = by.scale_up(partition, self.usage_ratio.into(), step);
        let current = match by.compare(partition, &consumed, self.capacity()).is_lt() {
            true => self.capacity().clone(),
            false => by.sum(&consumed, step),
        };
        let least = by.divide_up(&current.scale(self.percent.into()), 100);
        let shared = self.held.map_or(current, |held| by.sum(held, step));
        by.max(partition, &by.divide_up_by_weight(&shared, self.weights), &least).clone()
    }

    /// Whether the ceiling is the queue's maximum, rather than a multiple of its guarantee.
    pub(crate) fn reaches_maximum(&self) -> bool {
        self.factor == -1.0 || self.guarantee.is_zero()
    }

    #[inline(always)]
    pub(crate) fn ceiling(&self) -> Amounts {
        if self.borrowing {
            self.partition.clone()
        } else if self.reaches_maximum() {
            self.by.round_down(self.maximum, self.step)
        } else {
            self.capacity().scale(self.factor.into())
        }
    }
}

/// The most that one user may take of a leaf queue.
///
/// A user is refused only once they are *above* their limit, so they can pass it by one container.
///
/// ```
/// use niddy_policy_capacity::{Resource, UserLimit};
///
/// let gb = |count: i64| Resource::new(count * 1024, count);
/// let queue = UserLimit::new(gb(100), gb(40)).with_minimum_percent(25.0).with_factor(2.0);
///
/// // Four users who hold 10 GB each and all want more may each add one container.
/// let crowded = (0..4).fold(queue, |queue, _| queue.with_competing_user(gb(10), 1.0));
/// assert_eq!(crowded.for_weight(1.0).memory_mb(), 11 * 1024);
/// ```
#[derive(Clone, Debug)]
#[doc(alias = "UsersManager")]
pub struct UserLimit {
    cluster: Resource,
    guarantee: Resource,
    maximum: Resource,
    smallest: Resource,
    calculator: ResourceCalculator,
    percent: f32,
    factor: f32,
    /// What each user holds, and their weight if they compete.
    users: Vec<(Resource, Option<f32>)>,
}

impl UserLimit {
    /// For a queue with this `guarantee`, no users yet and Hadoop's defaults.
    pub fn new(cluster: Resource, guarantee: Resource) -> Self {
        Self {
            maximum: cluster.clone(),
            cluster,
            guarantee,
            smallest: Resource::new(1024, 1),
            calculator: ResourceCalculator::Memory,
            percent: 100.0,
            factor: 1.0,
            users: Vec::new(),
        }
    }

    setters! {
        /// The queue's maximum. The default is the cluster.
        with_maximum(maximum: Resource) { maximum = maximum }
        /// The smallest container, to which the limit is rounded. The default is 1 GB and 1 vcore.
        with_minimum_allocation(size: Resource) { smallest = size }
        /// See [`CapacityConfig::with_calculator`](crate::CapacityConfig::with_calculator).
        with_calculator(calculator: ResourceCalculator) { calculator = calculator }
        /// See
        /// [`CapacityQueue::with_user_minimum_percent`](crate::CapacityQueue::with_user_minimum_percent).
        with_minimum_percent(percent: f32) { percent = percent }
        /// See
        /// [`CapacityQueue::with_user_limit_factor`](crate::CapacityQueue::with_user_limit_factor).
        with_factor(factor: f32) { factor = factor }
        /// Adds a user who `holds` so much and is asking for more.
        with_competing_user(holds: Resource, weight: f32) { users.push((holds, Some(weight))) }
        /// Adds a user who `holds` so much and wants no more.
        with_satisfied_user(holds: Resource) { users.push((holds, None)) }
    }

    /// The limit of a user with this `weight`. Resource types that the cluster lacks are left out.
    pub fn for_weight(&self, weight: f32) -> Resource {
        let further = self.cluster.further().map(|(name, _)| ResourceType::new(name));
        let types = ResourceTypes::new(further.collect());
        let names = Vec::from_iter(types.names());
        let dense = |size: &Resource| Amounts::from_fn(names.len(), |i| size.get(names[i]).max(0));
        let (by, step) = (Calculator::new(self.calculator, names.len()), dense(&self.smallest));
        let partition = dense(&self.cluster);
        let ratio = |(holds, _): &(Resource, _)| by.ratio(&dense(holds), &partition);
        let competing = self.users.iter().filter(|(_, weight)| weight.is_some());
        let held = competing.fold(Amounts::ZERO, |sum, (holds, _)| sum + &dense(holds));
        let inputs = UserLimitInputs {
            by,
            step: &step,
            partition: &partition,
            guarantee: &dense(&self.guarantee),
            maximum: &dense(&self.maximum),
            percent: self.percent,
            factor: self.factor,
            usage_ratio: self.users.iter().map(ratio).sum(),
            weights: self.users.iter().filter_map(|(_, weight)| *weight).sum(),
            held: Some(&held),
            borrowing: false,
        };
        types.named(&by.scale_down(&inputs.limit(), weight.into(), &step))
    }
}
