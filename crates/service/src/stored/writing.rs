//! Putting the service's state in a batch, in whichever layout the store has.

use niddy_records::{ApplicationId, AttemptId};
use niddy_yarn_protocol::token::Key;

use super::{APPLICATIONS, LABELS, MASTER_KEYS, RUN, Run, hadoop, json};
use crate::Service;
use crate::keys::Keys;
use crate::nodes::Labels;
use crate::saving::Saving;

impl Saving {
    pub(crate) fn application_key(&self, id: ApplicationId) -> String {
        let folder = if self.hadoop.is_some() { hadoop::APPLICATIONS } else { APPLICATIONS };
        format!("{folder}{id}")
    }

    pub(crate) fn attempt_key(&self, id: AttemptId) -> String {
        format!("{}/{id}", self.application_key(id.application()))
    }

    pub(crate) fn delete(&mut self, key: String) {
        self.batch.insert(key, None);
    }

    pub(crate) fn put_run(&mut self, run: &Run) {
        match self.hadoop {
            Some((layout, _)) => layout.put_run(&mut self.batch, run),
            None => drop(self.batch.insert(RUN.to_owned(), Some(json(run)))),
        }
    }

    pub(crate) fn put_master_keys(&mut self, keys: &Keys) {
        match self.hadoop {
            Some(_) => hadoop::put_master_keys(&mut self.batch, keys),
            None => drop(self.batch.insert(MASTER_KEYS.to_owned(), Some(json(keys)))),
        }
    }

    pub(crate) fn put_labels(&mut self, labels: &Labels) {
        match self.hadoop {
            Some((_, epoch)) => hadoop::put_labels(&mut self.batch, labels, epoch),
            None => drop(self.batch.insert(LABELS.to_owned(), Some(json(labels)))),
        }
    }

    /// A new key, as one for masters' tokens.
    pub(crate) fn master_key(&self, mut key: Key) -> Key {
        key.secret.truncate(self.hadoop.map_or(usize::MAX, |(layout, _)| layout.key_bytes));
        key
    }
}

impl Service {
    /// Encodes the applications and attempts that have changed.
    pub(crate) fn put_applications(&mut self) {
        let (saving, known) = (&mut self.saving, &mut self.applications);
        for application in
            std::mem::take(&mut saving.applications).iter().filter_map(|id| known.get(id))
        {
            let Some((layout, _)) = saving.hadoop else {
                saving.batch.extend(application.encode());
                continue;
            };
            let record = application.encode_for_hadoop(layout);
            saving
                .batch
                .extend(record.map(|it| (saving.application_key(application.id), Some(it))));
            // Hadoop has an application's use and outcome there. The very last may have no record.
            saving.attempts.extend(application.attempts.last().map(|attempt| attempt.id()));
        }
        for id in std::mem::take(&mut saving.attempts) {
            let Some(application) = known.get_mut(&id.application()) else { continue };
            let entry = match saving.hadoop {
                Some(_) => (application.encode_attempt_for_hadoop(id, &self.units, self.now))
                    .map(|record| (saving.attempt_key(id), Some(record))),
                None => application.encode_attempt(id),
            };
            saving.batch.extend(entry);
        }
    }
}
