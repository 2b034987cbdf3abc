//! Waiting for the store. Whatever must not happen before a change is durable takes a ticket here.

use std::collections::{BTreeSet, VecDeque};

use niddy_records::{ApplicationId, AttemptId};
use niddy_rm_core::Event;

use crate::clients::failed_to_submit;
use crate::keys::Keys;
use crate::stored::{HadoopLayout, Records};
use crate::{Output, Refusal, Service};

/// A place in the line for the store. A call that returns one is answered by an [`Output::Reply`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Ticket(u64);

/// Changes to store together or not at all.
#[derive(Default)]
pub struct Write {
    /// `None` deletes.
    pub batch: Records,
    /// The last ticket that it covers.
    pub up_to: Ticket,
}

/// How a [`Write`] went.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Written {
    /// It is durable, and so are all before it.
    Durable,
    /// So it is, and the store has no room for new applications.
    DurableWithoutRoom,
    /// It is not, for this reason. The driver keeps it, and tries it again with the next.
    Failed(String),
}

/// What holds a ticket.
pub(crate) enum Waiter {
    /// The core, with the revision of a record.
    Core(u64),
    Caller,
    /// The caller who submitted this application.
    Submitter(ApplicationId),
    /// The next keys for masters' tokens. A token must outlive a restart, so these sign nothing yet.
    MasterKeys(Keys),
}

/// What is to be written, and who waits for that.
#[derive(Default)]
pub(crate) struct Saving {
    pub(crate) batch: Records,
    /// The records to encode for the next write, once however often they have changed.
    pub(crate) applications: BTreeSet<ApplicationId>,
    pub(crate) attempts: BTreeSet<AttemptId>,
    waiting: VecDeque<(Ticket, Waiter)>,
    last_given: Ticket,
    last_written: Ticket,
    /// Why new applications are refused.
    pub(crate) trouble: Option<String>,
    /// If the records are Hadoop's, with this server's epoch.
    pub(crate) hadoop: Option<(HadoopLayout, u32)>,
}

impl Saving {
    pub(crate) fn new(batch: Records, hadoop: Option<(HadoopLayout, u32)>) -> Self {
        Self { batch, hadoop, ..Self::default() }
    }

    /// Has `waiter` wait until all that has changed so far is durable.
    pub(crate) fn wait(&mut self, waiter: Waiter) -> Ticket {
        self.last_given.0 += 1;
        self.waiting.push_back((self.last_given, waiter));
        self.last_given
    }

    pub(crate) fn is_awaited(&self) -> bool {
        !self.waiting.is_empty()
    }

    pub(crate) fn has_master_keys(&self) -> bool {
        self.waiting.iter().any(|(_, waiter)| matches!(waiter, Waiter::MasterKeys(_)))
    }

    pub(crate) fn has_news(&self) -> bool {
        self.last_written < self.last_given
            || !(self.batch.is_empty() && self.applications.is_empty() && self.attempts.is_empty())
    }
}

impl Service {
    pub(crate) fn take_write(&mut self) -> Write {
        self.put_applications();
        self.saving.last_written = self.saving.last_given;
        Write { batch: std::mem::take(&mut self.saving.batch), up_to: self.saving.last_given }
    }

    /// Says that the store will not take this record, nor so those below it. That ends its application.
    pub fn record_too_large(&mut self, key: &str) {
        let why = "its record is too large for the store";
        tracing::error!(key, "A record is too large for the store");
        let Some(id) = key.split('/').nth(1).and_then(|id| id.parse().ok()) else { return };
        let is_submitter =
            |it: &(Ticket, Waiter)| matches!(it.1, Waiter::Submitter(own) if own == id);
        let index = self.saving.waiting.iter().position(is_submitter);
        if let Some((ticket, _)) = index.and_then(|index| self.saving.waiting.remove(index)) {
            self.outputs.push_back(Output::Reply(ticket, Err(failed_to_submit(id, why).into())));
        }
        match self.applications.get_mut(&id) {
            Some(it) if it.submission.is_some() => {
                self.tell(Event::Kill {
                    application: id,
                    diagnostics: format!("It was ended: {why}"),
                });
            }
            // An earlier record of it would bring it back to life.
            Some(it) => {
                (it.hadoop, it.attempts) = (None, Vec::new());
                self.saving.delete(self.saving.application_key(id));
            }
            None => {}
        }
    }

    /// Says how the writes up to a ticket went. On a failure callers are refused at once, and the
    /// core goes on waiting.
    pub fn written(&mut self, up_to: Ticket, outcome: Written) {
        let (failure, trouble) = match outcome {
            Written::Durable => (None, None),
            Written::DurableWithoutRoom => {
                (None, Some("the disk that holds the state is full".to_owned()))
            }
            Written::Failed(why) => {
                let why = format!("the state cannot be saved: {why}");
                (Some(why.clone()), Some(why))
            }
        };
        match &trouble {
            _ if trouble == self.saving.trouble => {}
            Some(why) => tracing::error!(why, "Refusing new applications"),
            None => tracing::info!("The state can be saved again"),
        }
        self.saving.trouble = trouble;
        let is_due = |(ticket, waiter): &(Ticket, Waiter)| {
            *ticket <= up_to && (failure.is_none() || !matches!(waiter, Waiter::Core(_)))
        };
        let (due, rest): (VecDeque<_>, _) = self.saving.waiting.drain(..).partition(is_due);
        self.saving.waiting = rest;
        for (ticket, waiter) in due {
            let result = match (waiter, &failure) {
                (Waiter::Core(revision), _) => {
                    self.tell(Event::Saved(revision));
                    continue;
                }
                (Waiter::MasterKeys(keys), None) => {
                    self.master_keys.replace("master", keys);
                    continue;
                }
                (Waiter::MasterKeys(_), Some(_)) => continue,
                (Waiter::Caller | Waiter::Submitter(_), None) => Ok(()),
                (Waiter::Caller, Some(why)) => Err(Refusal::Unavailable(why.clone())),
                (Waiter::Submitter(application), Some(why)) => {
                    let diagnostics = format!("It was refused: {why}");
                    self.tell(Event::Kill { application, diagnostics });
                    Err(Refusal::Unavailable(failed_to_submit(application, why)))
                }
            };
            self.outputs.push_back(Output::Reply(ticket, result));
        }
    }
}
