//! The text of one element of the allocation file, read as the kind of value that it should be.

use std::time::Duration;

use niddy_records::Resource;
use niddy_rm_core::fair::{ResourceLimit, SchedulingPolicy};
use niddy_rm_core::{Acl, Settings};

use super::resources::{self, Amounts, Parsed};
use crate::java;
use crate::properties::Properties;
use crate::xml::Element;

const POLICY_PACKAGE: &str =
    "org.apache.hadoop.yarn.server.resourcemanager.scheduler.fair.policies.";

/// An element with its key. Each getter returns `None` once it has reported why there is no value.
pub(super) struct Field<'a> {
    properties: &'a Properties,
    settings: &'a Settings,
    element: &'a Element,
    key: String,
}

impl<'a> Field<'a> {
    /// `owner` is the key of the queue or the user that the element is in.
    pub(super) fn new(
        properties: &'a Properties,
        settings: &'a Settings,
        element: &'a Element,
        owner: Option<&str>,
    ) -> Self {
        let key = owner.map_or(element.name.clone(), |owner| format!("{owner}.{}", element.name));
        Self { properties, settings, element, key }
    }

    pub(super) fn name(&self) -> &str {
        &self.element.name
    }

    fn describe(&self, problem: &str) -> String {
        match java::trim(&self.element.text) {
            "" => format!("{}: {problem}", self.key),
            value => format!("{} is {value:?}: {problem}", self.key),
        }
    }

    pub(super) fn warn(&self, problem: &str) {
        self.properties.warn_at(&self.element.place, self.describe(problem));
    }

    pub(super) fn warn_unknown(&self, owner: &str) {
        let hint = match self.name() {
            "property" => "; properties belong in yarn-site.xml",
            _ => "",
        };
        let message =
            format!("{} has no effect: {owner} has no element <{}>{hint}", self.key, self.name());
        self.properties.warn_at(&self.element.place, message);
    }

    pub(super) fn warn_of_advance_reservations(&self) {
        self.warn("it is for advance reservations, which niddy does not have");
    }

    fn refuse<T>(&self, problem: &str) -> Option<T> {
        self.properties.error_at(&self.element.place, self.describe(problem));
        None
    }

    pub(super) fn text(&self) -> Option<&str> {
        match self.element.text.is_empty() {
            true => self.refuse("it is empty; give it a value or take it out"),
            false => Some(java::trim(&self.element.text)),
        }
    }

    fn parsed<T>(&self, parse: impl FnOnce(&str) -> Option<T>, expected: &str) -> Option<T> {
        parse(self.text()?).or_else(|| self.refuse(&format!("it must be {expected}")))
    }

    /// A number of applications.
    pub(super) fn count(&self) -> Option<u32> {
        let count = self.parsed(java::int, "a whole number, at most 2147483647")?;
        if count < 0 {
            self.warn("a negative limit lets nothing run; take the element out for no limit");
        }
        Some(count.max(0) as u32)
    }

    pub(super) fn weight(&self) -> Option<f32> {
        let weight = self.parsed(java::double, "a number")? as f32;
        if weight < 0.0 {
            self.warn("a negative weight earns no share");
        }
        Some(weight)
    }

    pub(super) fn timeout(&self) -> Option<Duration> {
        let seconds = self.parsed(java::long, "a whole number of seconds")?;
        if seconds < 0 {
            self.warn("a negative timeout runs out at once; take the element out for no timeout");
        }
        Some(Duration::from_secs(seconds.max(0) as u64))
    }

    pub(super) fn threshold(&self) -> Option<f32> {
        self.parsed(java::float, "a number from 0 to 1").map(|number| self.clamped(number))
    }

    /// The inner `None` is no limit.
    pub(super) fn master_share(&self) -> Option<Option<f32>> {
        let share = self.parsed(java::float, "a number from 0 to 1, or -1 for no limit")?;
        let is_off = f64::from((share + 1.0).abs()) < 0.0001;
        Some((!is_off).then(|| self.clamped(share)))
    }

    fn clamped(&self, number: f32) -> f32 {
        let fraction = if number.is_nan() { 0.0 } else { number.clamp(0.0, 1.0) };
        if fraction != number {
            self.warn(&format!("it is a fraction from 0 to 1, and counts as {fraction}"));
        }
        fraction
    }

    pub(super) fn boolean(&self) -> Option<bool> {
        let text = self.text()?;
        if !text.eq_ignore_ascii_case("true") && !text.eq_ignore_ascii_case("false") {
            self.warn("anything but true counts as false");
        }
        Some(text.eq_ignore_ascii_case("true"))
    }

    pub(super) fn policy(&self) -> Option<SchedulingPolicy> {
        let parse = |text: &str| match (&*text.to_lowercase(), text.strip_prefix(POLICY_PACKAGE)) {
            ("fair", _) | (_, Some("FairSharePolicy")) => Some(SchedulingPolicy::Fair),
            ("drf", _) | (_, Some("DominantResourceFairnessPolicy")) => Some(SchedulingPolicy::Drf),
            ("fifo", _) | (_, Some("FifoPolicy")) => Some(SchedulingPolicy::Fifo),
            _ => None,
        };
        self.parsed(parse, "fair, drf or fifo")
    }

    /// Spaces matter in an ACL, so its text is not trimmed.
    pub(super) fn acl(&self) -> Option<Acl> {
        match self.element.text.is_empty() {
            true => self.refuse("it is empty; a single space admits nobody, and * everyone"),
            false => Some(Acl::parse(&self.element.text)),
        }
    }

    fn resources(&self) -> Option<Parsed> {
        let parsed = resources::parse(self.text()?, self.settings);
        parsed.map_or_else(|problem| self.refuse(&problem), Some)
    }

    pub(super) fn limit(&self) -> Option<ResourceLimit> {
        self.resources().map(|parsed| self.to_limit(parsed))
    }

    fn to_limit(&self, parsed: Parsed) -> ResourceLimit {
        if let Some(further) = self.settings.resource_types().first().filter(|_| parsed.is_old_form)
        {
            let name = further.name();
            self.warn(&format!(
                "this form allows no {name} at all; write memory-mb=..., vcores=..."
            ));
        }
        parsed.into_limit()
    }

    /// Resources that cannot follow the size of the cluster.
    fn absolute(&self) -> Option<Parsed> {
        let parsed = self.resources()?;
        if matches!(parsed.amounts, Amounts::Whole(_)) {
            return Some(parsed);
        }
        self.warn("it has no effect, since it cannot be a percentage");
        None
    }

    pub(super) fn absolute_limit(&self) -> Option<ResourceLimit> {
        self.absolute().map(|parsed| self.to_limit(parsed))
    }

    pub(super) fn minimum(&self) -> Option<Resource> {
        let Amounts::Whole(amounts) = self.absolute()?.amounts else { return None };
        Some(amounts.iter().fold(Resource::ZERO, |sum, (name, amount)| sum.with(name, *amount)))
    }
}
