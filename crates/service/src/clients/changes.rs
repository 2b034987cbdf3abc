//! What users do to an application after submitting it, and whether they may.

use niddy_records::{ApplicationId, AttemptId, ContainerId, Millis, Priority};
use niddy_rm_core::{Error, Event};
use niddy_yarn_protocol::common::Signal;

use super::queues::find_queue;
use super::reports::no_attempt;
use crate::figures::clip;
use crate::saving::Waiter;
use crate::{Refusal, Service, Ticket, User};

/// A change to an application.
pub enum Change {
    /// Kills it, with the caller's reason. One that has ended stays as it is.
    Kill(String),
    /// Moves it to this queue.
    Move(String),
    /// Sets its priority, as near to this as is allowed.
    Priority(Priority),
    /// Sets when its lifetime runs out, as near to this as is allowed.
    Expiry(Millis),
    /// Fails this attempt of it.
    FailAttempt(AttemptId),
    /// Sends one of its containers a signal, by its number on the wire.
    Signal(ContainerId, i32),
}

impl Service {
    /// Makes a change as `user`.
    pub fn change(
        &mut self,
        user: &User,
        id: ApplicationId,
        change: Change,
    ) -> Result<Ticket, Refusal> {
        self.make(user, id, change).map(|()| self.saving.wait(Waiter::Caller))
    }

    fn make(&mut self, user: &User, id: ApplicationId, change: Change) -> Result<(), Refusal> {
        let (name, application) = (&user.name, self.applications.get(&id));
        let unknown = || match change {
            Change::Signal(container, _) => no_container(container),
            _ => Refusal::Unknown(id),
        };
        let has_ended = application.ok_or_else(unknown)?.submission.is_none();
        if !self.may_modify(user, id) {
            let why = format!("User {name} cannot perform operation MODIFY_APP on {id}");
            return Err(Refusal::Forbidden(why));
        }
        let event = match change {
            Change::Kill(why) => {
                tracing::info!(app = %id, user = name, "Asked to kill");
                let mut diagnostics = format!("Application {id} was killed by user {name}");
                diagnostics.extend(user.address.map(|address| format!(" at {address}")));
                if !why.trim().is_empty() {
                    diagnostics += &format!(" with diagnostic message: {}", clip(why).trim());
                }
                Event::Kill { application: id, diagnostics }
            }
            Change::Move(queue) => {
                self.check_move(user, &queue)?;
                Event::Move { application: id, queue }
            }
            Change::FailAttempt(attempt) if self.core.attempt(attempt).is_none() => {
                return Err(no_attempt(attempt));
            }
            // `ClientRMService` takes these as done.
            Change::Priority(_) | Change::Expiry(_) | Change::FailAttempt(_) if has_ended => {
                return Ok(());
            }
            Change::Priority(priority) => Event::SetPriority { application: id, priority },
            Change::Expiry(at) if at < self.now => {
                return Err("Expire time is less than current time".to_owned().into());
            }
            Change::Expiry(at) => Event::SetExpiry { application: id, at },
            Change::FailAttempt(attempt) => {
                self.master(attempt).into_iter().for_each(|it| it.is_failed_by_user = true);
                Event::MasterLost {
                    attempt,
                    diagnostics: format!("Attempt failed by user {name}."),
                }
            }
            Change::Signal(container, command) => return self.signal(container, command),
        };
        match self.apply(event) {
            // The attempt to fail has failed already.
            Ok(()) | Err(Error::UnknownAttempt(_)) => Ok(()),
            Err(why) => Err(Refusal::Invalid(why.to_string())),
        }
    }

    /// A move must be no way round the ACL of the queue that it leads to.
    fn check_move(&self, user: &User, queue: &str) -> Result<(), Refusal> {
        let queues = self.core.queues();
        // While ACLs are on, nobody may submit to a queue that is not there.
        let path = find_queue(&self.config, &queues, queue).map_or(queue, |it| &it.path);
        match user.passes(|name, groups| self.core.may_submit(path, name, groups)) {
            true => Ok(()),
            false => Err(Refusal::Forbidden(format!(
                "User {} cannot submit applications to target queue {queue}, or it does not exist",
                user.name
            ))),
        }
    }

    fn signal(&mut self, id: ContainerId, command: i32) -> Result<(), Refusal> {
        let held =
            self.core.containers(id.application()).into_iter().find(|it| it.container.id == id);
        let node = held.and_then(|it| self.nodes.get_mut(&it.container.node));
        // A node could not decode a heartbeat's reply with another command in it.
        let node = node.filter(|_| (1..=3).contains(&command));
        let node = node.ok_or_else(|| no_container(id))?;
        node.orders.signals.push(Signal { container: id.into(), command });
        Ok(())
    }
}

fn no_container(id: ContainerId) -> Refusal {
    Refusal::Invalid(format!("{id} cannot be signalled"))
}
