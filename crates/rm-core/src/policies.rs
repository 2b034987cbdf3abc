//! The policies that this build has, behind one type.

use std::any::Any;

use niddy_cluster::{Cluster, ConfigError, Entitlements, Policy, Rules, Settings};
use niddy_global::GlobalScheduler;
#[cfg(feature = "capacity")]
use niddy_policy_capacity::{CapacityConfig, internal::CapacityScheduler};
#[cfg(feature = "fair")]
use niddy_policy_fair::{FairConfig, internal::FairScheduler};
use serde::{Deserialize, Serialize};

use crate::Config;

/// A policy with its queues.
///
/// In serde it is a table with one key, `fair` or `capacity`, so that a file can choose.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum PolicyConfig {
    /// The Fair Scheduler. It needs the feature `fair`.
    #[cfg(feature = "fair")]
    Fair(Box<FairConfig>),
    /// The Capacity Scheduler. It needs the feature `capacity`.
    #[cfg(feature = "capacity")]
    Capacity(Box<CapacityConfig>),
}

#[cfg(feature = "fair")]
impl From<FairConfig> for PolicyConfig {
    fn from(config: FairConfig) -> Self {
        Self::Fair(Box::new(config))
    }
}

#[cfg(feature = "capacity")]
impl From<CapacityConfig> for PolicyConfig {
    fn from(config: CapacityConfig) -> Self {
        Self::Capacity(Box::new(config))
    }
}

impl PolicyConfig {
    /// `"fair"` or `"capacity"`.
    pub fn name(&self) -> &'static str {
        match *self {
            #[cfg(feature = "fair")]
            Self::Fair(_) => "fair",
            #[cfg(feature = "capacity")]
            Self::Capacity(_) => "capacity",
        }
    }

    pub(crate) fn build(
        &self,
        cluster: &mut Cluster,
    ) -> Result<Box<dyn Entitlements>, ConfigError> {
        Ok(match *self {
            #[cfg(feature = "fair")]
            Self::Fair(ref config) => Box::new(FairScheduler::new(config, cluster)?),
            #[cfg(feature = "capacity")]
            Self::Capacity(ref config) => Box::new(CapacityScheduler::new(config, cluster)?),
        })
    }

    pub(crate) fn problems(&self, settings: &Settings) -> Vec<ConfigError> {
        match *self {
            #[cfg(feature = "fair")]
            Self::Fair(ref config) => config.problems(settings),
            #[cfg(feature = "capacity")]
            Self::Capacity(ref config) => config.problems(settings),
        }
    }
}

/// What schedules: the policy's own cycle, or under the `global` rules that cycle around it.
pub(crate) fn new(config: &Config, cluster: &mut Cluster) -> Result<Box<dyn Policy>, ConfigError> {
    Ok(match config.rules() {
        Rules::Global => Box::new(new_global(config, cluster)?),
        _ => config.policy().build(cluster)?,
    })
}

/// The `global` cycle, over the queues of either policy.
pub(crate) fn new_global(
    config: &Config,
    cluster: &mut Cluster,
) -> Result<GlobalScheduler, ConfigError> {
    Ok(GlobalScheduler::new(config.policy().build(cluster)?, config.global(), cluster))
}

/// Gives the cluster and its policy a new configuration, or changes nothing.
pub(crate) fn reload(
    policy: &mut dyn Policy,
    config: &Config,
    cluster: &mut Cluster,
) -> Result<(), ConfigError> {
    config.check()?;
    let (old, new) = (cluster.rules(), config.rules());
    if (old == Rules::Global) != (new == Rules::Global) {
        let problem = format!("the rules change from {old} to {new} only with a restart");
        return Err(ConfigError::new(Rules::KEY, new, problem));
    }
    let mut own: Box<dyn Any> = match *config.policy() {
        #[cfg(feature = "fair")]
        PolicyConfig::Fair(ref config) => config.clone(),
        #[cfg(feature = "capacity")]
        PolicyConfig::Capacity(ref config) => config.clone(),
    };
    if new == Rules::Global {
        own = Box::new((own, config.global()));
    }
    let before = cluster.configuration();
    cluster.reconfigure(config.settings())?;
    cluster.set_rules(new);
    let result = policy.reconfigure(&*own, cluster).unwrap_or_else(|| {
        let (key, name) = ("yarn.resourcemanager.scheduler.class", config.policy().name());
        Err(ConfigError::new(key, name, "the policy changes only with a restart"))
    });
    result.inspect_err(|_| {
        cluster.roll_back(before);
        cluster.set_rules(old);
    })
}
