//! The records that Hadoop's ResourceManager stores, and its files of labels.

use prost::Message;

use crate::admin::{AddLabels, Relabel, RemoveLabels};
use crate::client::{Submission, Timeout};
use crate::common::{AttemptId, Seconds};
use crate::master::Container;
use crate::token::Key;

messages! {
    /// The version of all the records.
    Version { 1 major: required int32, 2 minor: required int32 }
    /// The epoch of the next server that becomes active.
    Epoch { 1 next: required int64 }
    /// The keys that sign masters' tokens.
    MasterKeys { 1 current: required message<Key>, 2 next: optional message<Key> }
    /// An application. While it is live it has no state, and its timeouts are times, not lengths.
    /// The last field is niddy's. Hadoop passes over it, and leaves it out when it writes the record.
    ApplicationData {
        1 submitted_at: required int64,
        2 submission: required message<Submission>,
        3 user: required string,
        4 started_at: required int64,
        5 state: optional int32,
        6 diagnostics: optional string,
        7 ended_at: required int64,
        8 caller_context: optional bytes,
        9 timeouts: repeated message<Timeout>,
        10 launched_at: required int64,
        11 real_user: optional string,
        1000 additions: optional bytes,
    }
    /// An attempt. While it is live it has no state, and Hadoop takes its master to be running.
    AttemptData {
        1 id: required message<AttemptId>,
        2 master: optional message<Container>,
        3 credentials: required bytes,
        4 state: optional int32,
        5 tracking_url: optional string,
        6 diagnostics: required string,
        7 started_at: required int64,
        8 final_status: optional int32,
        9 exit: required int32 = "-1000",
        10 memory_seconds: required int64,
        11 vcore_seconds: required int64,
        12 ended_at: required int64,
        13 preempted_memory_seconds: required int64,
        14 preempted_vcore_seconds: required int64,
        15 seconds: repeated message<Seconds>,
        16 preempted_seconds: repeated message<Seconds>,
        17 containers: required int32,
    }
    /// A delegation token.
    TokenData { 1 identifier: required bytes, 2 expires_at: required int64 }
}

codes! {
    /// Of [`ApplicationData`].
    application_end { FINISHED = 8, FAILED = 9, KILLED = 10 }
    /// Of [`AttemptData`].
    attempt_end { FAILED = 6, FINISHED = 9, KILLED = 10 }
}

/// An entry of `nodelabel.mirror` or `nodelabel.editlog`.
pub enum LabelEdit {
    /// Labels were declared.
    Add(AddLabels),
    /// Nodes were labelled.
    Replace(Relabel),
    /// Labels were removed.
    Remove(RemoveLabels),
}

/// The entries of both files, in order, or `None` if the mirror is damaged. The log ends with its
/// last whole entry, since a server may have died while it wrote one.
pub fn read_labels(mut mirror: &[u8], mut log: &[u8]) -> Option<Vec<LabelEdit>> {
    fn next<M: Message + Default>(bytes: &mut &[u8]) -> Option<M> {
        M::decode_length_delimited(bytes).ok()
    }
    let mut edits = Vec::new();
    if !mirror.is_empty() {
        edits.push(LabelEdit::Add(next(&mut mirror)?));
    }
    if !mirror.is_empty() {
        edits.push(LabelEdit::Replace(next(&mut mirror)?));
    }
    edits.extend(std::iter::from_fn(|| match log.split_off(..4)? {
        [0, 0, 0, 0] => next(&mut log).map(LabelEdit::Add),
        [0, 0, 0, 1] => next(&mut log).map(LabelEdit::Replace),
        [0, 0, 0, 2] => next(&mut log).map(LabelEdit::Remove),
        _ => None,
    }));
    Some(edits)
}

/// A `nodelabel.mirror`.
pub fn write_labels(declared: &AddLabels, nodes: &Relabel) -> Vec<u8> {
    [declared.encode_length_delimited_to_vec(), nodes.encode_length_delimited_to_vec()].concat()
}
