//! What is stored, and under which key. All of it is a promise to later releases.
//!
//! This is format 2. Like Hadoop's `ZKRMStateStore`, it has a record for an application and below
//! that one for each attempt. A record holds its own id, so no key is ever taken apart.
//!
//! | key | value |
//! |---|---|
//! | `run` | [`Run`], as JSON |
//! | `master-keys` | the [`Keys`] that sign masters' tokens, as JSON |
//! | `labels` | [`Labels`], as JSON |
//! | `applications/APPLICATION` | [`ApplicationRecord`] as JSON; then, until it ends, a zero byte and the submission as on the wire |
//! | `applications/APPLICATION/ATTEMPT` | [`AttemptRecord`], as JSON |
//! | `RMDTSecretManagerRoot/...` | [delegation tokens](crate::delegation), as Hadoop has them |
//!
//! In ZooKeeper the records are [Hadoop's](hadoop) instead.

mod format_1;
mod hadoop;
mod records;
mod writing;

use std::collections::BTreeMap;

use niddy_records::{ApplicationId, AttemptId, Millis};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub(crate) use self::hadoop::HadoopParts;
pub use self::hadoop::{HadoopLayout, LABEL_FILES};
use self::records::{ApplicationRecord, AttemptRecord};
use crate::application::Application;
use crate::delegation::Delegation;
use crate::keys::Keys;
use crate::nodes::Labels;

/// Values by key. Among those that were read, one that is not as it was written has `None`.
pub type Records = BTreeMap<String, Option<Vec<u8>>>;

const RUN: &str = "run";
const MASTER_KEYS: &str = "master-keys";
const LABELS: &str = "labels";
const APPLICATIONS: &str = "applications/";
const FORMAT: u32 = 2;

fn application_key(id: ApplicationId) -> String {
    format!("{APPLICATIONS}{id}")
}

fn attempt_key(id: AttemptId) -> String {
    format!("{}/{id}", application_key(id.application()))
}

fn json(value: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec(value).expect("every stored map has text for keys")
}

fn from_json<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, String> {
    // serde's message may quote the value, which may be a key.
    serde_json::from_slice(bytes).map_err(|why| format!("is not valid at byte {}", why.column()))
}

/// The latest start of a server on this state.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Run {
    /// The version of every record here.
    format: u32,
    /// How often it has restarted. It goes into containers' ids.
    pub(crate) epoch: u32,
    pub(crate) started_at: Millis,
    demo: bool,
}

/// All that a service starts from.
#[derive(Default)]
pub struct Stored {
    /// Each record that cannot be used, with what is wrong.
    pub damage: Vec<String>,
    /// The keys to set aside before starting without those: theirs, and their applications' others.
    pub unusable: Vec<String>,
    run: Option<Run>,
    pub(crate) master_keys: Option<Keys>,
    pub(crate) labels: Labels,
    pub(crate) applications: Vec<Application>,
    pub(crate) delegation: Delegation,
    /// If the records are Hadoop's, with the epoch that they give the next server.
    pub(crate) hadoop: Option<(HadoopLayout, u32)>,
    /// The one batch that turns the records of an earlier format into this one's.
    pub(crate) migration: Records,
    unread: Records,
}

impl Stored {
    /// Decodes a store's records, of this format or an earlier one.
    pub fn read(records: Records) -> Result<Self, String> {
        #[derive(Deserialize)]
        struct Versioned {
            format: u32,
        }
        if let Some(Some(run)) = records.get(RUN)
            && let Ok(Versioned { format }) = from_json(run)
            && !(1..=FORMAT).contains(&format)
        {
            return Err(format!(
                "its records have format {format}, and this release reads {FORMAT}"
            ));
        }
        let mut stored = Self { unread: records, ..Self::default() };
        stored.run = stored.take(RUN, from_json);
        stored.master_keys = stored.take(MASTER_KEYS, from_json);
        stored.labels = stored.take(LABELS, from_json).unwrap_or_default();
        stored.read_delegation();
        stored.read_applications(APPLICATIONS, Self::take_application);
        stored.read_format_1();
        for key in std::mem::take(&mut stored.unread).into_keys() {
            stored.damage.push(format!("{key} belongs to no sound application"));
            stored.unusable.push(key);
        }
        Ok(stored)
    }

    /// How many applications are whole.
    pub fn applications(&self) -> usize {
        self.applications.len()
    }

    /// Those whose records have no outcome, each with whether it has an advance reservation.
    pub fn live(&self) -> Vec<(ApplicationId, bool)> {
        let live = |it: &Application| Some((it.id, it.submission.as_ref()?.reservation.is_some()));
        self.applications.iter().filter_map(live).collect()
    }

    /// `take` is given the key of each application in `folder`, and those of its attempts.
    fn read_applications(
        &mut self,
        folder: &str,
        take: impl Fn(&mut Self, &str, &[String]) -> Option<Application>,
    ) {
        // An application's key sorts before its attempts'.
        for key in self.keys_from(folder) {
            if self.unread.contains_key(&key) {
                let attempts = self.keys_from(&format!("{key}/"));
                let application = take(self, &key, &attempts);
                self.keep_whole(application, [vec![key], attempts].concat());
            }
        }
    }

    pub(crate) fn keys_from(&self, prefix: &str) -> Vec<String> {
        let keys = self.unread.range(prefix.to_owned()..).map(|(key, _)| key);
        keys.take_while(|key| key.starts_with(prefix)).cloned().collect()
    }

    pub(crate) fn take<T>(
        &mut self,
        key: &str,
        decode: impl FnOnce(&[u8]) -> Result<T, String>,
    ) -> Option<T> {
        let bytes = self.unread.remove(key)?.ok_or_else(|| "is cut short or altered".to_owned());
        let decoded = bytes.and_then(|bytes| decode(&bytes)).inspect_err(|why| {
            self.damage.push(format!("{key} {why}"));
            self.unusable.push(key.to_owned());
        });
        decoded.ok()
    }

    fn take_application(&mut self, key: &str, attempts: &[String]) -> Option<Application> {
        let record = self.take(key, ApplicationRecord::decode);
        let attempts = attempts.iter().map(|key| self.take(key, from_json::<AttemptRecord>));
        let attempts = Vec::from_iter(attempts).into_iter().collect::<Option<_>>()?;
        record.map(|(record, submission)| record.into_application(attempts, submission))
    }

    /// An application is used with all its records, or not at all.
    fn keep_whole(&mut self, application: Option<Application>, keys: Vec<String>) {
        match application {
            Some(it) if it.submission.is_some() || it.has_outcome() => self.applications.push(it),
            Some(it) => {
                self.damage.push(format!("{} lacks its submission", it.id));
                self.unusable.extend(keys);
            }
            None => self.unusable.extend(keys),
        }
    }

    pub(crate) fn next_run(&self, demo: bool, now: Millis) -> Result<Run, String> {
        if let Some((_, epoch)) = self.hadoop {
            let times =
                self.applications.iter().map(|it| it.id.cluster_timestamp().saturating_add(1));
            // A client may submit under any id, so one that is a day ahead is not ours.
            let started_at = times.filter(|at| *at < now + 86_400_000).fold(now, Millis::max);
            return Ok(Run { format: FORMAT, epoch, started_at, demo });
        }
        let (last, is_busy) = (self.run, !self.applications.iter().all(Application::has_outcome));
        let epoch = match last {
            Some(last) if last.demo != demo && is_busy => {
                let whose = if last.demo { "a demo's" } else { "a real cluster's" };
                return Err(format!("it has {whose} running applications"));
            }
            Some(last) => last.epoch.checked_add(1).filter(|epoch| *epoch <= u16::MAX.into()),
            // The record was damaged. Containers of earlier runs must still have a lower epoch.
            None if is_busy => Some((u16::MAX / 2).into()),
            None => Some(0),
        };
        let epoch = epoch.or((!is_busy).then_some(0));
        let epoch = epoch.ok_or("it has been restarted 65,535 times without a moment of rest")?;
        // Ids carry this time, so it must be new even if the clock was set back.
        let started_at = last.map_or(now, |last| now.max(last.started_at + 1));
        Ok(Run { format: FORMAT, epoch, started_at, demo })
    }
}
