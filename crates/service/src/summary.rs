//! The line that sums up an application that has ended: Hadoop's `RMAppManager.ApplicationSummary`.
//! Charge-back tools parse it, so its fields, their order and its escapes are Hadoop's.

use std::collections::BTreeSet;

use niddy_records::{ApplicationId, ApplicationReport, Resource};

use crate::figures::java_resource;
use crate::{Named, Output, Service};

/// An application that has ended.
pub struct Summary {
    /// Its last report.
    pub report: ApplicationReport,
    /// Its line in the summary log.
    pub line: String,
}

impl Service {
    pub(crate) fn summarize(&mut self, id: ApplicationId) {
        self.outputs.extend(self.summary(id).map(|it| Output::Ended(Box::new(it))));
        if let Some(application) = self.applications.get_mut(&id) {
            application.details_mut().awaits_summary = false;
            self.saving.applications.insert(id);
        }
    }

    /// For the applications whose outcome the last run saved, and whose end it did not see.
    pub(crate) fn summarize_overdue(&mut self) {
        let overdue = self
            .applications
            .values()
            .filter(|it| it.ended_at.is_some() && it.details.awaits_summary);
        BTreeSet::from_iter(overdue.map(|it| it.id)).into_iter().for_each(|id| self.summarize(id));
    }

    fn summary(&self, id: ApplicationId) -> Option<Summary> {
        let (report, details) = (self.core.application(id)?, &self.applications.get(&id)?.details);
        let attempt = report.attempt.and_then(|id| self.core.attempt(id));
        let url = attempt.as_ref().map(|it| self.reporter().attempt(details, it).tracking_url);
        let host = attempt.as_ref().and_then(|it| Some(it.master.as_ref()?.node.host()));
        let [used, lost] =
            [&details.usage, &details.preempted_usage].map(|it| it.seconds(self.now));
        let (preempted, mut tags) = (&details.preempted, details.tags.clone());
        tags.sort();
        let fields: [(&str, &dyn ToString); 26] = [
            ("appId", &id),
            ("name", &report.name),
            ("user", &report.user),
            ("queue", &report.queue),
            ("state", &report.state.name()),
            ("trackingUrl", &url.as_deref().unwrap_or("N/A")),
            ("appMasterHost", &host.unwrap_or("N/A")),
            ("submitTime", &report.submitted_at),
            ("startTime", &report.submitted_at),
            ("launchTime", &details.launched_at.unwrap_or(0)),
            ("finishTime", &report.ended_at.unwrap_or(self.now)),
            ("finalStatus", &report.final_status.name()),
            ("memorySeconds", &used.memory_mb()),
            ("vcoreSeconds", &used.vcores()),
            ("preemptedMemorySeconds", &lost.memory_mb()),
            ("preemptedVcoreSeconds", &lost.vcores()),
            ("preemptedAMContainers", &details.preempted_masters),
            ("preemptedNonAMContainers", &details.preempted_tasks),
            ("preemptedResources", &java_resource(preempted)),
            ("applicationType", &details.kind),
            ("resourceSeconds", &self.resource_seconds(&used)),
            ("preemptedResourceSeconds", &self.resource_seconds(&lost)),
            ("applicationTags", &tags.join(",")),
            ("applicationNodeLabel", &details.label.as_deref().unwrap_or_default()),
            ("diagnostics", &report.diagnostics),
            ("totalAllocatedContainers", &details.containers_granted),
        ];
        let line = fields.map(|(key, it)| format!("{key}={}", escape(&it.to_string()))).join(",");
        Some(Summary { report, line })
    }

    /// The form of Hadoop's `StringHelper.getResourceSecondsString`.
    fn resource_seconds(&self, seconds: &Resource) -> String {
        let types = self.config.settings().resource_types();
        let further = String::from_iter(seconds.further().map(|(name, amount)| {
            let unit = types.iter().find(|it| it.name() == name).map(|it| String::from(it.unit()));
            format!(", {amount} {name}-{}seconds", unit.unwrap_or_default())
        }));
        format!("{} MB-seconds, {} vcore-seconds{further}", seconds.memory_mb(), seconds.vcores())
    }
}

fn escape(value: &str) -> String {
    let mut escaped = String::with_capacity(value.len());
    for character in value.chars() {
        match character {
            ',' | '=' | '\\' => escaped.extend(['\\', character]),
            '\n' => escaped.push_str("\\n"),
            '\r' => escaped.push_str("\\r"),
            _ => escaped.push(character),
        }
    }
    escaped
}
