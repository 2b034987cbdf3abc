//! The state as Hadoop's `ZKRMStateStore` keeps it, so that either ResourceManager can take over
//! from the other. Hadoop's records are the truth.
//!
//! | key | value |
//! |---|---|
//! | `RMVersionNode`, `EpochNode`, `AMRMTokenSecretManagerRoot` | Hadoop's |
//! | `RMAppRoot/APPLICATION` | Hadoop's, with a further field of [niddy's](applications) |
//! | `RMAppRoot/APPLICATION/ATTEMPT` | Hadoop's |
//! | `RMDTSecretManagerRoot/...` | [Delegation tokens](crate::delegation), as Hadoop has them |
//! | `NiddyRoot/labels` | [`SavedLabels`], as JSON |
//! | [`LABEL_FILES`] | Hadoop's labels, which it keeps in files |

mod applications;
mod attempts;

use niddy_records::Millis;
use niddy_rm_core::{Config, ResourceManager};
use niddy_yarn_protocol::recovery::{self, Epoch, MasterKeys, Version};
use niddy_yarn_protocol::{Message, Units};
use serde::{Deserialize, Serialize};

pub(crate) use self::applications::HadoopParts;
use self::applications::Reader;
use super::{Records, Run, Stored, from_json, json};
use crate::Options;
use crate::keys::Keys;
use crate::nodes::Labels;

/// The keys of Hadoop's mirror of the labels, and of its log of later changes.
pub const LABEL_FILES: [&str; 2] = ["nodelabel.mirror", "nodelabel.editlog"];
pub(super) const APPLICATIONS: &str = "RMAppRoot/";
const VERSION: &str = "RMVersionNode";
const EPOCH: &str = "EpochNode";
const MASTER_KEYS: &str = "AMRMTokenSecretManagerRoot";
const LABELS: &str = "NiddyRoot/labels";
/// The version of what niddy adds.
const FORMAT: u32 = 1;
/// A container's id has 24 bits for it.
const LAST_EPOCH: i64 = (1 << 24) - 1;

/// The settings that Hadoop's records depend on.
#[derive(Clone, Copy, Debug)]
pub struct HadoopLayout {
    /// The most bytes in an application's record.
    pub largest_record: usize,
    /// The bytes in a key for masters' tokens. Hadoop replaces a key of another length.
    pub key_bytes: usize,
    /// The epoch of the first server.
    pub first_epoch: u32,
    /// After how many the epochs begin again, or 0.
    pub epoch_range: u32,
}

#[derive(Serialize, Deserialize)]
struct SavedLabels {
    format: u32,
    /// That of the last server of ours. If one of Hadoop's came after it, the files are newer.
    epoch: u32,
    labels: Labels,
}

fn decode<M: Message + Default>(bytes: &[u8]) -> Result<M, String> {
    M::decode(bytes).map_err(|why| format!("is damaged: {why}"))
}

impl HadoopLayout {
    fn epoch_after(self, epoch: u32) -> u32 {
        let count = epoch.saturating_sub(self.first_epoch) + 1;
        self.first_epoch + count.checked_rem(self.epoch_range).unwrap_or(count)
    }

    pub(super) fn put_run(self, batch: &mut Records, run: &Run) {
        let next = self.epoch_after(run.epoch).into();
        batch.insert(VERSION.to_owned(), Some(Version { major: 1, minor: 5 }.encode_to_vec()));
        batch.insert(EPOCH.to_owned(), Some(Epoch { next }.encode_to_vec()));
    }
}

pub(super) fn put_master_keys(batch: &mut Records, keys: &Keys) {
    let keys = MasterKeys { current: keys.current.clone(), next: keys.next().cloned() };
    batch.insert(MASTER_KEYS.to_owned(), Some(keys.encode_to_vec()));
}

pub(super) fn put_labels(batch: &mut Records, labels: &Labels, epoch: u32) {
    let (declared, nodes) = labels.requests();
    batch.insert(LABEL_FILES[0].to_owned(), Some(recovery::write_labels(&declared, &nodes)));
    let saved = SavedLabels { format: FORMAT, epoch, labels: labels.clone() };
    batch.insert(LABELS.to_owned(), Some(json(&saved)));
}

impl Stored {
    /// Decodes Hadoop's records. A damaged application or token is only named in
    /// [`damage`](Self::damage), and any other damage is an error.
    pub fn read_in_hadoop_layout(
        records: Records,
        layout: HadoopLayout,
        (config, options): (&Config, &Options),
        now: Millis,
    ) -> Result<Self, String> {
        let mut stored = Self { unread: records, ..Self::default() };
        let version = stored.take(VERSION, decode::<Version>).map_or(1, |it| it.major);
        let epoch =
            stored.take(EPOCH, decode::<Epoch>).map_or(layout.first_epoch.into(), |it| it.next);
        let keys = stored.take(MASTER_KEYS, decode::<MasterKeys>);
        let saved_labels = stored.take(LABELS, from_json::<SavedLabels>);
        if version != 1 || saved_labels.as_ref().is_some_and(|it| it.format != FORMAT) {
            return Err("its records are of a later version than this release reads".to_owned());
        } else if !stored.damage.is_empty() {
            return Err(stored.damage.join("; "));
        } else if !(0..=LAST_EPOCH).contains(&epoch) {
            return Err(format!("its epoch, {epoch}, does not fit in a container's id"));
        }
        stored.hadoop = Some((layout, epoch as u32));
        stored.master_keys = keys.map(|it| Keys::recovered(it.current, it.next, now));
        stored.read_labels(
            saved_labels.map(|it| (layout.epoch_after(it.epoch) == epoch as u32, it.labels)),
        )?;
        stored.read_delegation();
        let core =
            ResourceManager::new(stored.labels.complete(config)).map_err(|why| why.to_string())?;
        let units = Units::new(config.settings().resource_types());
        let reader = Reader { config, options, queues: core.queues(), units, now };
        stored.read_applications(APPLICATIONS, |stored, key, attempts| {
            let data = stored.take(key, decode);
            let attempts = Vec::from_iter(attempts.iter().map(|key| stored.take(key, decode)));
            let read = reader.application(key, data?, attempts.into_iter().collect::<Option<_>>()?);
            read.inspect_err(|why| stored.damage.push(format!("{key} {why}"))).ok()
        });
        Ok(stored)
    }

    /// `own` is our copy, and whether no server has been active since the one that wrote it.
    fn read_labels(&mut self, own: Option<(bool, Labels)>) -> Result<(), String> {
        let [mirror, log] = LABEL_FILES.map(|name| self.unread.remove(name).flatten());
        self.labels = match (own, mirror) {
            (Some((true, labels)), _) | (Some((false, labels)), None) => labels,
            (_, mirror) => {
                let edits =
                    recovery::read_labels(&mirror.unwrap_or_default(), &log.unwrap_or_default());
                Labels::from_edits(edits.ok_or(format!("{} is damaged", LABEL_FILES[0]))?)
            }
        };
        Ok(())
    }
}
