//! Attempts, to and from Hadoop's `ApplicationAttemptStateData`. Hadoop counts use for each attempt
//! and niddy for the application, so the latest attempt's record has what the others lack.

use niddy_records::{
    AttemptId, AttemptReport, AttemptState, Container, ExitStatus, Millis, Resource,
};
use niddy_yarn_protocol::recovery::{AttemptData, Seconds, attempt_end};
use niddy_yarn_protocol::{Credentials, Entry, Units, master};

use super::applications::time;
use crate::application::Application;
use crate::details::ClientKey;
use crate::figures::signed;
use crate::{ApplicationDetails, MasterAddresses, Named, Usage};

const CLIENT_KEY: &[u8] = b"YARN_CLIENT_TOKEN_MASTER_KEY";
/// A master that ended so has not failed: the cluster was at fault.
const BLAMELESS: [ExitStatus; 4] = [
    ExitStatus::ABORTED,
    ExitStatus::DISKS_FAILED,
    ExitStatus::PREEMPTED,
    ExitStatus::KILLED_BY_RESOURCE_MANAGER,
];

/// Megabyte-seconds and vcore-seconds, the same of what was preempted, and containers.
pub(super) type Counted = [i64; 5];

fn sum<'a>(all: impl Iterator<Item = &'a Counted>) -> Counted {
    all.fold([0; 5], |sum, more| {
        std::array::from_fn(|index| sum[index].saturating_add(more[index]))
    })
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
        let [memory, vcores, lost_memory, lost_vcores, containers] = self.count_for(id, now)?;
        let (record, addresses) = (self.record.as_ref()?, self.details.master(id));
        let (report, has_finished) = (record.report(), state == Some(attempt_end::FINISHED));
        let is_blameless = attempt.ended_at.is_some_and(|at| !record.failures().contains(&at));
        let secrets = addresses.client_key.iter().filter(|_| state.is_none());
        let secret = |key: &ClientKey| Entry {
            alias: CLIENT_KEY.to_vec(),
            secret: key.0.clone(),
            ..Entry::default()
        };
        let by_type = |amounts: [i64; 2]| {
            let named = [Resource::MEMORY, Resource::VCORES].into_iter().zip(amounts);
            named.map(|(name, value)| Seconds { name: name.to_owned(), value }).collect()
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
            memory_seconds: memory,
            vcore_seconds: vcores,
            ended_at: attempt.ended_at.or(report.ended_at).map_or(0, signed),
            preempted_memory_seconds: lost_memory,
            preempted_vcore_seconds: lost_vcores,
            seconds: by_type([memory, vcores]),
            preempted_seconds: by_type([lost_memory, lost_vcores]),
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
        let total = [used.0, used.1, lost.0, lost.1, signed(details.containers_granted)];
        let others = sum(counted.iter().map(|(_, it)| it));
        let own = std::array::from_fn(|index| total[index].saturating_sub(others[index]).max(0));
        counted.push((id, own));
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
        let (lost_memory, lost_vcores) =
            (data.preempted_memory_seconds, data.preempted_vcore_seconds);
        let counted = [
            data.memory_seconds,
            data.vcore_seconds,
            lost_memory,
            lost_vcores,
            data.containers.into(),
        ];
        read.counted.push((report.id, counted.map(|it| it.max(0))));
        read.reports.push(report);
    }
    let [memory, vcores, lost_memory, lost_vcores, containers] =
        sum(read.counted.iter().map(|it| &it.1));
    details.usage = Usage::of_seconds(memory, vcores);
    details.preempted_usage = Usage::of_seconds(lost_memory, lost_vcores);
    details.containers_granted = containers.unsigned_abs();
    read
}
