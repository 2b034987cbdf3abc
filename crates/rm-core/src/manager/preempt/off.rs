//! What stands in for preemption in a build without it.

use niddy_cluster::ConfigError;
use niddy_records::Millis;

use super::ResourceManager;
use crate::Config;

impl ResourceManager {
    pub(super) fn configure_preemption(&mut self, _: &Config) -> Result<(), ConfigError> {
        Ok(())
    }

    pub(super) fn preempt_before_policy(&mut self) {}

    pub(super) fn preempt_after_policy(&mut self) {}

    pub(super) fn next_preemption(&self) -> Option<Millis> {
        None
    }

    pub(super) fn is_preemption_stalled(&self) -> bool {
        true
    }
}
