//! Attempts, to and from Hadoop's `ApplicationAttemptStateData`. Hadoop counts use for each attempt
//! and niddy for the application, so the latest attempt's record has what the others lack.

use niddy_records::{
    AttemptId, AttemptReport, AttemptState, Container, ExitStatus, Millis, Resource,
};
use niddy_yarn_protocol::common::Seconds;
use niddy_yarn_protocol::recovery::{AttemptData, attempt_end};
use niddy_yarn_protocol::{Credentials, Entry, Units, master};

use super::applications::time;
use crate::application::Application;
use crate::details::ClientKey;
use crate::figures::signed;
use crate::usage::by_type;
use crate::{ApplicationDetails, MasterAddresses, Named, Usage};

const CLIENT_KEY: &[u8] = b"YARN_CLIENT_TOKEN_MASTER_KEY";
/// A master that ended so has not failed: the cluster was at fault.
const BLAMELESS: [ExitStatus; 4] = [
    ExitStatus::ABORTED,
    ExitStatus::DISKS_FAILED,
    ExitStatus::PREEMPTED,
    ExitStatus::KILLED_BY_RESOURCE_MANAGER,
];

/// What an attempt's record says that it used.
#[derive(Clone, Default)]
pub(super) struct Counted {
    seconds: Resource,
    preempted_seconds: Resource,
    containers: i64,
}

impl Counted {
    fn of(data: &AttemptData) -> Self {
        let read = |listed: &[Seconds], memory, vcores| {
            let all = listed.iter().fold(Resource::ZERO, |all, it| all.with(&it.name, it.value));
            all.with(Resource::MEMORY, memory).with(Resource::VCORES, vcores).map(|it| it.max(0))
        };
        let (memory, vcores) = (data.preempted_memory_seconds, data.preempted_vcore_seconds);
        Self {
            seconds: read(&data.seconds, data.memory_seconds, data.vcore_seconds),
            preempted_seconds: read(&data.preempted_seconds, memory, vcores),
            containers: data.containers.max(0).into(),
        }
    }

    fn sum(attempts: &[(AttemptId, Self)]) -> Self {
        let each = || attempts.iter().map(|(_, counted)| counted);
        Self {
            seconds: each().map(|it| &it.seconds).sum(),
            preempted_seconds: each().map(|it| &it.preempted_seconds).sum(),
            containers: each().map(|it| it.containers).sum(),
        }
    }
}

impl Application {
    /// There is none for an attempt that still waits for its master, which Hadoop would take as running.
    pub(in crate::stored) fn encode_attempt_for_hadoop(
        &mut self,
        id: AttemptId,
        units: &Units,
        now: Millis,
    ) -> Option<Vec<u8>> {
        let attempt = self.attempts.iter().rfind(|attempt| attempt.id() == id)?.report();
        let state = match attempt.state {
            AttemptState::Scheduled => return None,
            AttemptState::Finishing | AttemptState::Finished => Some(attempt_end::FINISHED),
            AttemptState::Failed => Some(attempt_end::FAILED),
            AttemptState::Killed => Some(attempt_end::KILLED),
            _ => None,
        };
        let Counted { seconds, preempted_seconds, containers } = self.count_for(id, now)?;
        let (record, addresses) = (self.record.as_ref()?, self.details.master(id));
        let (report, has_finished) = (record.report(), state == Some(attempt_end::FINISHED));
        let is_blameless = attempt.ended_at.is_some_and(|at| !record.failures().contains(&at));
        let secrets = addresses.client_key.iter().filter(|_| state.is_none());
        let secret = |key: &ClientKey| Entry {
            alias: CLIENT_KEY.to_vec(),
            secret: key.0.clone(),
            ..Entry::default()
        };
        let mut data = AttemptData {
            id: id.into(),
            master: attempt.master.map(|container| master::Container {
                id: container.id.into(),
                node: (&container.node).into(),
                node_http_address: addresses.node_http_address.clone().unwrap_or_default(),
                size: units.write(&container.resource),
                priority: container.priority.into(),
                token: None,
                request_id: container.request_id,
            }),
            // Without this field, even if it holds nothing, Hadoop would lock the master out.
            credentials: Credentials { tokens: Vec::new(), secrets: secrets.map(secret).collect() }
                .write(),
            state,
            tracking_url: addresses.tracking_url.clone().filter(|_| has_finished),
            diagnostics: if has_finished { report.diagnostics } else { attempt.diagnostics },
            started_at: signed(attempt.started_at),
            final_status: has_finished.then(|| report.final_status.code()),
            memory_seconds: seconds.memory_mb(),
            vcore_seconds: seconds.vcores(),
            ended_at: attempt.ended_at.or(report.ended_at).map_or(0, signed),
            preempted_memory_seconds: preempted_seconds.memory_mb(),
            preempted_vcore_seconds: preempted_seconds.vcores(),
            seconds: by_type(&seconds),
            preempted_seconds: by_type(&preempted_seconds),
            containers: containers.try_into().unwrap_or(i32::MAX),
            ..AttemptData::default()
        };
        if is_blameless && state == Some(attempt_end::FAILED) {
            data.exit = ExitStatus::ABORTED.code();
        }
        Some(niddy_yarn_protocol::Message::encode_to_vec(&data))
    }

    /// All the application's use that the records of its other attempts do not have.
    fn count_for(&mut self, id: AttemptId, now: Millis) -> Option<Counted> {
        let (details, counted) = (&self.details, &mut self.hadoop.as_mut()?.counted);
        counted
            .retain(|(other, _)| *other != id && self.attempts.iter().any(|it| it.id() == *other));
        let (used, lost) = (details.usage.seconds(now), details.preempted_usage.seconds(now));
        let others = Counted::sum(counted);
        let own = Counted {
            seconds: used.saturating_sub(&others.seconds),
            preempted_seconds: lost.saturating_sub(&others.preempted_seconds),
            containers: (signed(details.containers_granted) - others.containers).max(0),
        };
        counted.push((id, own.clone()));
        Some(own)
    }
}

/// An application's attempts.
#[derive(Default)]
pub(super) struct Read {
    pub(super) reports: Vec<AttemptReport>,
    pub(super) failures: Vec<Millis>,
    pub(super) counted: Vec<(AttemptId, Counted)>,
}

/// Reads records that are in order, and enters their masters and their use in `details`.
pub(super) fn read(all: &[AttemptData], units: &Units, details: &mut ApplicationDetails) -> Read {
    let mut read = Read::default();
    for (index, data) in all.iter().enumerate() {
        let mut report = AttemptReport::new(data.id.read(), time(data.started_at).unwrap_or(0));
        report.state = match data.state {
            Some(attempt_end::FINISHED) => AttemptState::Finished,
            Some(attempt_end::KILLED) => AttemptState::Killed,
            None if index + 1 == all.len() => AttemptState::Launched,
            _ => AttemptState::Failed,
        };
        report.ended_at =
            report.state.has_ended().then(|| time(data.ended_at).unwrap_or(report.started_at));
        report.diagnostics.clone_from(&data.diagnostics);
        report.master = data.master.as_ref().map(|it| {
            let mut container = Container::new(it.id.read(), it.node.read(), units.read(&it.size));
            (container.priority, container.request_id) = (it.priority.value.into(), it.request_id);
            container.master = true;
            container
        });
        let is_failure = report.state == AttemptState::Failed
            && !BLAMELESS.contains(&ExitStatus::new(data.exit));
        read.failures.extend(report.ended_at.filter(|_| is_failure));
        let secrets = Credentials::read(&data.credentials).unwrap_or_default().secrets;
        let addresses = MasterAddresses {
            node_http_address: data.master.as_ref().map(|it| it.node_http_address.clone()),
            rpc_address: None,
            // For any other, Hadoop keeps the address of its own page there.
            tracking_url: (data.tracking_url.clone()).filter(|url| {
                report.state == AttemptState::Finished && !["", "N/A"].contains(&&**url)
            }),
            client_key: secrets
                .into_iter()
                .find(|it| it.alias == CLIENT_KEY)
                .map(|it| ClientKey(it.secret)),
        };
        details.masters.push((report.id, addresses));
        read.counted.push((report.id, Counted::of(data)));
        read.reports.push(report);
    }
    let Counted { seconds, preempted_seconds, containers } = Counted::sum(&read.counted);
    details.usage = Usage::of_seconds(&seconds);
    details.preempted_usage = Usage::of_seconds(&preempted_seconds);
    details.containers_granted = containers.unsigned_abs();
    read
}
