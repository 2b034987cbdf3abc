//! What one queue is entitled to on one partition, and how its settings are read into that. In
//! Hadoop: `QueueCapacities`, `QueueResourceQuotas`.

use niddy_cluster::{Amounts, Calculator, Cluster, ConfigError, ResourceTypes};

use crate::config::LabelOptions;
use crate::keys::{self, Prefix};
use crate::{Capacity, Share};

/// A queue's part of its parent and of its partition, in 32 bits as Hadoop keeps them.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Fractions {
    pub(crate) of_parent: f32,
    pub(crate) of_partition: f32,
    pub(crate) maximum_of_parent: f32,
    pub(crate) maximum_of_partition: f32,
    /// Its weight over its siblings' sum. Hadoop's `QueueCapacities.clearConfigurableFields` keeps
    /// this when a refresh takes the weight away.
    pub(super) by_weight: f32,
}

impl Fractions {
    /// What the root multiplies its own by.
    pub(super) const WHOLE: Self = Self {
        of_parent: 1.0,
        of_partition: 1.0,
        maximum_of_parent: 1.0,
        maximum_of_partition: 1.0,
        by_weight: 0.0,
    };

    /// Multiplies its parts of `parent` into parts of the partition.
    pub(super) fn descend_from(&mut self, parent: &Self, mixed: bool) {
        let part = if mixed { self.of_parent } else { self.of_parent.max(self.by_weight) };
        if mixed || part > 0.0 {
            self.of_partition = part * parent.of_partition;
        }
        if self.maximum_of_parent > 0.0 {
            self.maximum_of_partition = self.maximum_of_parent * parent.maximum_of_partition;
        }
    }
}

#[derive(Clone, Debug, Default)]
#[repr(C)] // What every offer reads comes first.
pub(crate) struct Entitlement {
    /// Hadoop's effective maximum capacity.
    pub(crate) maximum: Amounts,
    /// Hadoop's effective capacity.
    pub(crate) guarantee: Amounts,
    /// What a managed leaf with no capacity measures its use against.
    pub(super) promised: Option<Amounts>,
    pub(crate) fractions: Fractions,
    /// Its place among siblings whose use is equal.
    pub(crate) tie_break: u32,
    /// Whether the queue has any setting for the partition. If not, nothing here is worked out.
    pub(crate) configured: bool,
    pub(crate) master_share: f32,
    /// The guarantee in amounts as it was written, or zero.
    pub(crate) least: Amounts,
    /// The maximum in amounts as it was written or inherited, or zero.
    pub(crate) most: Amounts,
    pub(crate) is_absolute: bool,
    pub(crate) weight: Option<f32>,
    /// For mixed capacities: the guarantee and the maximum by type, each empty if unset.
    pub(super) shares: Vec<Share>,
    pub(super) maximum_shares: Vec<Share>,
    /// Whether a managed leaf holds its template's capacity.
    pub(super) activated: bool,
}

/// One queue's settings for one label, with what is needed to read them.
pub(super) struct Source<'a> {
    pub(super) options: &'a LabelOptions,
    pub(super) prefix: &'a Prefix,
    pub(super) label: &'a str,
    pub(super) is_root: bool,
    pub(super) mixed: bool,
}

impl Entitlement {
    /// Forgets what the old settings said. What was worked out from them stands until it is again.
    pub(super) fn clear(&mut self) {
        self.configured = false;
        self.weight = None;
        self.fractions = Fractions { by_weight: self.fractions.by_weight, ..Fractions::default() };
    }

    pub(super) fn read(&mut self, source: &Source<'_>, types: &ResourceTypes) {
        let LabelOptions { capacity, maximum, .. } = source.options;
        let percent = |capacity: &Option<Capacity>| match capacity {
            Some(Capacity::Percent(percent)) => Some(*percent),
            _ => None,
        };
        let by_type = |capacity: &Option<Capacity>| {
            let each = |capacity| types.names().map(move |name| Capacity::share(capacity, name));
            Vec::from_iter(capacity.iter().flat_map(each))
        };
        let has_maximum = !source.is_root || source.label.is_empty();
        let most = percent(maximum).filter(|&most| has_maximum && most != -1.0);
        self.configured = true;
        self.fractions.of_parent =
            if source.is_root { 1.0 } else { percent(capacity).unwrap_or(0.0) / 100.0 };
        self.fractions.maximum_of_parent = most.unwrap_or(100.0) / 100.0;
        self.shares = by_type(capacity);
        self.maximum_shares = by_type(maximum);
        if percent(maximum).is_some_and(|most| most < 0.0) {
            self.maximum_shares.clear();
        }
        self.weight = match self.shares[..] {
            [first @ Share::Weight(weight), ..] if self.shares.iter().all(|s| *s == first) => {
                Some(weight).filter(|&weight| weight >= 0.0)
            }
            _ => None,
        };
        self.is_absolute = match source.mixed {
            true => capacity.is_some() && self.shares.iter().all(|s| matches!(s, Share::Amount(_))),
            false => capacity.as_ref().is_some_and(Capacity::is_absolute),
        };
        (self.least, self.most) = (amounts(capacity, types), amounts(maximum, types));
    }

    /// Checks the written amounts against each other and the parent's, whose maximum it inherits.
    pub(super) fn bound_by(
        &mut self,
        parent_most: &Amounts,
        source: &Source<'_>,
        by: Calculator,
        cluster: &Cluster,
    ) -> Result<(), ConfigError> {
        let exceeds = |amounts: &Amounts, bound: &Amounts| {
            let above = !bound.is_zero() && by.compare(cluster.total(), amounts, bound).is_gt();
            above.then(|| cluster.types().named(bound))
        };
        if let Some(bound) = exceeds(&self.most, parent_most) {
            return Err(source.maximum_error(format!("it is above its parent's maximum, {bound}")));
        }
        if self.most.is_zero() && !self.least.is_zero() {
            self.most = parent_most.clone();
        }
        match exceeds(&self.least, &self.most) {
            Some(bound) => Err(source.capacity_error(format!("it is above the maximum, {bound}"))),
            None => Ok(()),
        }
    }
}

/// The amounts in a capacity that is written in them. With no memory, it counts as unset.
fn amounts(capacity: &Option<Capacity>, types: &ResourceTypes) -> Amounts {
    let mut amounts = Amounts::ZERO;
    for capacity in capacity.iter().filter(|capacity| capacity.is_absolute()) {
        for (index, name) in types.names().enumerate() {
            if let Share::Amount(amount) = capacity.share(name) {
                amounts.set(index, amount);
            }
        }
    }
    if amounts.memory == 0 { Amounts::ZERO } else { amounts }
}

impl Source<'_> {
    /// What is wrong with each value in itself.
    pub(super) fn problems(&self, types: &ResourceTypes) -> impl Iterator<Item = ConfigError> {
        let is_percent = |percent: &f32| self.is_root || (0.0..=100.0).contains(percent);
        let capacity = self.options.capacity.as_ref().and_then(|capacity| match capacity {
            Capacity::Percent(percent) if !is_percent(percent) => {
                Some("a percentage lies between 0 and 100".to_owned())
            }
            Capacity::Weight(weight) if *weight != -1.0 && !(0.0..=1e4).contains(weight) => {
                Some("a weight lies between 0 and 10000".to_owned())
            }
            other => per_type_problem(other, types),
        });
        let is_weight = |(_, share): &(_, Share)| matches!(share, Share::Weight(_));
        let maximum = self.options.maximum.as_ref().and_then(|maximum| match maximum {
            // Hadoop's `CapacitySchedulerConfiguration.getNonLabeledQueueMaximumCapacity` takes any
            // number as the maximum on the default partition.
            Capacity::Percent(percent)
                if !percent.is_finite() || !(self.label.is_empty() || is_percent(percent)) =>
            {
                Some("a percentage lies between 0 and 100".to_owned())
            }
            Capacity::Weight(_) if self.mixed || self.label.is_empty() => {
                Some("a maximum cannot be a weight".to_owned())
            }
            Capacity::PerType(shares) if self.mixed && shares.iter().any(is_weight) => {
                Some("a maximum cannot be a weight".to_owned())
            }
            other => per_type_problem(other, types),
        });
        let capacity = capacity.map(|problem| self.capacity_error(problem));
        capacity.into_iter().chain(maximum.map(|problem| self.maximum_error(problem)))
    }

    fn capacity_error(&self, problem: String) -> ConfigError {
        self.error(keys::CAPACITY, self.options.capacity.as_ref(), problem)
    }

    fn maximum_error(&self, problem: String) -> ConfigError {
        self.error(keys::MAXIMUM, self.options.maximum.as_ref(), problem)
    }

    fn error(&self, setting: &str, value: Option<&Capacity>, problem: String) -> ConfigError {
        let value = value.map(Capacity::to_string).unwrap_or_default();
        ConfigError::new(self.prefix.key_on(self.label, setting), value, problem)
    }
}

fn per_type_problem(capacity: &Capacity, types: &ResourceTypes) -> Option<String> {
    let Capacity::PerType(shares) = capacity else { return None };
    shares.iter().find_map(|(name, share)| {
        let sound = match *share {
            Share::Amount(amount) => amount >= 0,
            Share::Percent(part) | Share::Weight(part) => part.is_finite() && part >= 0.0,
        };
        match types.index(name) {
            None => Some(format!("the resource type {name:?} is not declared")),
            Some(_) => (!sound).then(|| format!("the share of {name} must not be negative")),
        }
    })
}
