//! A master's three calls: Hadoop's `ApplicationMasterService` and `DefaultAMSProcessor`.

use std::borrow::Cow;

use niddy_records::{AttemptId, ContainerId, ContainerState, Resource, ResourceRequest};
use niddy_rm_core::{Error, Event, MasterHeartbeat, MasterReply, Reason};
use niddy_yarn_protocol::common::{self as wire, Acl, access};
use niddy_yarn_protocol::exception;
use niddy_yarn_protocol::master::{
    Allocate, Allocation, Finish, Finished, Negotiable, Preemption, RefusedUpdate, Register,
    Registered, Strict, Victim, Wanted, scheduled_type,
};

use crate::application::Master;
use crate::details::ClientKey;
use crate::figures::{clip, count};
use crate::nodes::{NO_LABELS, next_id};
use crate::view::is_fair;
use crate::{NodeView, Refusal, Service};

/// The exception by which a master or a client knows what to do about the core's refusal.
pub(crate) fn exception_class(error: &Error) -> &'static str {
    match error {
        Error::UnknownAttempt(_) => exception::ATTEMPT_NOT_FOUND,
        Error::NotRegistered(_) => exception::NOT_REGISTERED,
        Error::AlreadyRegistered(_) => exception::INVALID_MASTER_REQUEST,
        Error::Refused(wait) => match wait.reason() {
            Reason::NoLabelAccess => exception::INVALID_LABEL,
            Reason::AskTooLarge | Reason::QueueMaximum => exception::INVALID_RESOURCE_REQUEST,
            _ => exception::OTHER,
        },
        Error::Invalid(_) | Error::Unsupported(_) => exception::INVALID_RESOURCE_REQUEST,
        _ => exception::OTHER,
    }
}

fn refusal(error: Error) -> Refusal {
    let why = match error {
        // Hadoop's `AMRMClientRelayer` looks for these words.
        Error::AlreadyRegistered(attempt) => {
            format!("Application Master is already registered : {}", attempt.application())
        }
        _ => error.to_string(),
    };
    Refusal::Exception(exception_class(&error), why)
}

/// For `ApplicationMasterService`, only a heartbeat can come from an attempt that is not found.
fn out_of_order(error: Error) -> Refusal {
    match error {
        Error::UnknownAttempt(_) => {
            Refusal::Exception(exception::INVALID_MASTER_REQUEST, error.to_string())
        }
        other => refusal(other),
    }
}

/// No host or rack has a longer name.
const LONGEST_PLACE: usize = 1024;

pub(crate) fn check_places<'a>(mut names: impl Iterator<Item = &'a str>) -> Result<(), Refusal> {
    names.find(|name| name.len() > LONGEST_PLACE).map_or(Ok(()), |name| {
        let why = format!("a host or a rack has {} bytes in its name", name.len());
        Err(Refusal::Exception(exception::INVALID_RESOURCE_REQUEST, why))
    })
}

fn url(text: String) -> Option<String> {
    (!matches!(text.trim(), "" | "N/A")).then(|| clip(text))
}

impl Service {
    /// The master of an attempt that has not ended.
    pub(crate) fn master(&mut self, attempt: AttemptId) -> Option<&mut Master> {
        let master = self.applications.get_mut(&attempt.application())?.master.as_mut();
        master.filter(|master| master.attempt == attempt)
    }

    /// `registerApplicationMaster`.
    pub fn register_master(
        &mut self,
        attempt: AttemptId,
        request: Register,
    ) -> Result<Registered, Refusal> {
        let (id, gone) = (attempt.application(), || refusal(Error::UnknownAttempt(attempt)));
        let submission = self.applications.get(&id).and_then(|it| it.submission.as_ref());
        // Such a master may restart outside the cluster, and take its containers over.
        let may_return = submission.is_some_and(|it| it.unmanaged && it.keep_containers);
        match self.apply(Event::MasterRegistered(attempt)) {
            Err(Error::AlreadyRegistered(_)) if may_return => {}
            result => result.map_err(out_of_order)?,
        }
        tracing::info!(%attempt, "Master registered");
        let (now, master) = (self.now, self.master(attempt).ok_or_else(gone)?);
        (master.heard_at, master.last_reply) = (Some(now), Some(Box::default()));
        master.node_tokens.clear();
        master.first_node_update = u64::MAX;
        let inherited = Vec::from_iter(
            (self.core.containers(id).into_iter())
                .filter(|it| {
                    let is_running = it.state == ContainerState::Running;
                    match may_return {
                        true => is_running || it.state == ContainerState::Acquired,
                        false => is_running && it.container.id.attempt() < attempt,
                    }
                })
                .map(|it| it.container),
        );
        let node_tokens = self.node_tokens(attempt, &inherited);
        let inherited = inherited.iter().map(|it| self.hand_over(it, false)).collect();
        self.saving.applications.insert(id);
        self.saving.attempts.insert(attempt);
        let application = self.applications.get_mut(&id).ok_or_else(gone)?;
        application.details_mut().launched_at.get_or_insert(self.now);
        application.next_node_update.get_or_insert(self.node_updates.next);
        let addresses = application.addresses_mut(attempt);
        addresses.rpc_address = Some((clip(request.host), request.rpc_port));
        addresses.tracking_url = url(request.tracking_url);
        let new_key = || ClientKey(self.client_keys.password(attempt.to_string().as_bytes()));
        let client_key = (self.options.security.kerberos)
            .then(|| addresses.client_key.get_or_insert_with(new_key).0.clone());
        let acls = [
            (access::VIEW, &application.details.view_acl),
            (access::MODIFY, &application.details.modify_acl),
        ];
        let acls = acls.into_iter().filter(|(_, acl)| !acl.is_empty());
        let vcores = self.options.counts_vcores.then_some(scheduled_type::VCORES);
        Ok(Registered {
            maximum: self.units.write(&self.core.maximum_allocation(Some(id))),
            acls: acls.map(|(access, acl)| Acl { access, acl: acl.clone() }).collect(),
            client_key,
            inherited,
            queue: application.queue.clone(),
            node_tokens,
            scheduled_types: [scheduled_type::MEMORY].into_iter().chain(vcores).collect(),
            types: self.units.types(),
        })
    }

    /// `allocate`, from a master whose token was signed with the key `signed_with`.
    pub fn allocate(
        &mut self,
        attempt: AttemptId,
        signed_with: i32,
        request: Allocate,
    ) -> Result<Cow<'_, Allocation>, Refusal> {
        let gone = || refusal(Error::UnknownAttempt(attempt));
        // A master that has finished has one expiry to exit in, however often it calls.
        let known = self.applications.get(&attempt.application());
        let is_open = known.is_some_and(|it| it.submission.is_some());
        let (now, master) = (self.now, self.master(attempt).ok_or_else(gone)?);
        master.heard_at = master.heard_at.map(|at| if is_open { now } else { at });
        let last = master.last_reply.as_ref().map(|reply| reply.response_id);
        let last = last.ok_or_else(|| refusal(Error::NotRegistered(attempt)))?;
        if request.response_id == last {
            let mut reply = self.serve_master(attempt, request)?;
            reply.response_id = next_id(last);
            if self.master_keys.newest().id != signed_with {
                reply.master_token = Some(self.master_token(attempt));
            }
            self.master(attempt).ok_or_else(gone)?.last_reply = Some(Box::new(reply));
        } else if next_id(request.response_id) != last {
            // Hadoop's own clients read the expected id out of these words.
            let why = format!(
                "Invalid responseId in AllocateRequest from application attempt: {attempt}, expect \
                 responseId to be {last}, but get {}",
                request.response_id
            );
            return Err(Refusal::Exception(exception::INVALID_MASTER_REQUEST, why));
        }
        let application = self.applications.get(&attempt.application()).ok_or_else(gone)?;
        let master = application.master.as_ref().ok_or_else(gone)?;
        let mut reply = Cow::Borrowed(master.last_reply.as_deref().ok_or_else(gone)?);
        let end = application.next_node_update.unwrap_or(0);
        for (id, update) in self.node_updates.between(master.first_node_update, end) {
            let Some(node) = self.nodes.get(id) else { continue };
            let report = NodeView::new(id, &node.details, self.core.node(id).as_ref());
            let report = wire::NodeReport { update: Some(*update), ..report.report(&self.units) };
            reply.to_mut().updated_nodes.push(report);
        }
        Ok(reply)
    }

    /// What Hadoop's `RMServerUtils` refuses in a heartbeat, beyond what the core does.
    fn check_heartbeat_of(&self, beat: &mut MasterHeartbeat) -> Result<(), Refusal> {
        let (attempt, id) = (beat.attempt, beat.attempt.application());
        let is_labelled = |ask: &&ResourceRequest| ask.label().is_some_and(|it| !it.is_empty());
        // The core refuses one that is too large, which comes first.
        let fits = |ask: &ResourceRequest| {
            ask.capability().fits_in(&self.core.maximum_allocation(Some(id)))
        };
        if !self.has_labels() && beat.requests.iter().filter(is_labelled).any(fits) {
            return Err(Refusal::Exception(exception::INVALID_LABEL, NO_LABELS.to_owned()));
        }
        if beat.blacklist_add.iter().any(|name| name == ResourceRequest::ANY) {
            let why = "Cannot add * to the blacklist!".to_owned();
            return Err(Refusal::Exception(exception::INVALID_BLACKLIST, why));
        }
        let blacklisted = beat.blacklist_add.iter().chain(&beat.blacklist_remove);
        check_places(beat.requests.iter().map(|it| it.resource_name()))?;
        check_places(blacklisted.map(String::as_str))?;
        let Some(other) = beat.release.iter().find(|it| it.attempt() != attempt) else {
            return Ok(());
        };
        if self.applications.get(&id).is_none_or(|it| !it.keeps_containers) {
            let why = format!("{other} is not a container of {attempt}");
            return Err(Refusal::Exception(exception::INVALID_RELEASE, why));
        }
        // Hadoop lets such a master name any container. Here, another application's is left alone.
        beat.release.retain(|it| it.application() == id);
        Ok(())
    }

    fn serve_master(
        &mut self,
        attempt: AttemptId,
        request: Allocate,
    ) -> Result<Allocation, Refusal> {
        let gone = || refusal(Error::UnknownAttempt(attempt));
        // As in Hadoop, this much holds even if the call is refused.
        let application = self.applications.get_mut(&attempt.application()).ok_or_else(gone)?;
        let progress =
            if request.progress.is_nan() { 0.0 } else { request.progress.clamp(0.0, 1.0) };
        if application.submission.is_some() {
            application.details_mut().progress = progress;
        }
        if !request.constrained_asks.is_empty() {
            return Err(refusal(Error::Unsupported("placement constraints")));
        }
        let mut beat = MasterHeartbeat::new(attempt);
        beat.requests = request.asks.iter().map(|ask| self.units.read_request(ask)).collect();
        beat.release = request.release.iter().map(wire::ContainerId::read).collect();
        (beat.blacklist_add, beat.blacklist_remove) =
            request.blacklist.map(|it| (it.add, it.remove)).unwrap_or_default();
        self.check_heartbeat_of(&mut beat)?;
        self.apply(beat).map_err(refusal)?;
        let MasterReply { granted, ended, marked, headroom, .. } =
            self.reply.take().ok_or_else(gone)?;

        let application = self.applications.get_mut(&attempt.application()).ok_or_else(gone)?;
        if let Some(moved) = request.tracking_url.and_then(url) {
            application.addresses_mut(attempt).tracking_url = Some(moved);
        }
        let priority = application.priority.into();
        let heard = std::mem::replace(
            &mut application.sent_ends,
            std::mem::take(&mut application.unsent_ends),
        );
        let master = application.master.as_mut().ok_or_else(gone)?;
        let (inherited, next) = (
            std::mem::take(&mut master.inherited),
            self.node_updates.next.min(master.end_of_node_updates),
        );
        master.first_node_update = application.next_node_update.replace(next).unwrap_or(next);
        let preemption = self.preemption_message(attempt, &marked);
        self.let_nodes_forget(heard);
        let reason = "niddy does not support changing a container's size or type";
        let refuse = |update| RefusedUpdate { reason: reason.to_owned(), update };
        Ok(Allocation {
            node_tokens: self.node_tokens(attempt, granted.iter().chain(&inherited)),
            granted: granted.iter().map(|it| self.hand_over(it, true)).collect(),
            inherited: inherited.iter().map(|it| self.hand_over(it, false)).collect(),
            ended: ended.into_iter().map(Into::into).collect(),
            headroom: self.units.write(&headroom),
            nodes: count(self.core.node_count(attempt.application())),
            preemption,
            priority,
            refused_updates: request.updates.into_iter().map(refuse).collect(),
            ..Allocation::default()
        })
    }

    /// Fair names what will go. Capacity also says how much, in containers of the least size, so
    /// that the master may give up others (`DefaultAMSProcessor.generatePreemptionMessage`).
    fn preemption_message(&self, attempt: AttemptId, marked: &[ContainerId]) -> Option<Preemption> {
        if marked.is_empty() {
            return None;
        }
        let containers = marked.iter().map(|&id| Victim { id: id.into() }).collect();
        if is_fair(&self.config) {
            return Some(Preemption { strict: Some(Strict { containers }), negotiable: None });
        }
        let held = self.core.containers(attempt.application()).into_iter().map(|it| it.container);
        let memory: i64 =
            held.filter(|it| marked.contains(&it.id)).map(|it| it.resource.memory_mb()).sum();
        let least: &Resource = self.config.settings().minimum_allocation();
        let request = wire::ResourceRequest {
            priority: wire::Priority { value: -1 },
            place: ResourceRequest::ANY.to_owned(),
            size: self.units.write(least),
            count: count(
                memory.unsigned_abs().div_ceil(least.memory_mb().max(1).unsigned_abs()) as usize
            ),
            ..wire::ResourceRequest::default()
        };
        let negotiable = Some(Negotiable { wanted: vec![Wanted { request }], containers });
        Some(Preemption { strict: None, negotiable })
    }

    /// `finishApplicationMaster`. The master asks again until its outcome is durable.
    pub fn finish_master(
        &mut self,
        attempt: AttemptId,
        request: Finish,
    ) -> Result<Finished, Refusal> {
        let (id, status) = (attempt.application(), request.outcome());
        // It may repeat its call, or may have been killed meanwhile.
        if self.applications.get(&id).is_some_and(|it| it.submission.is_none()) {
            return Ok(Finished {
                done: self.core.application(id).is_none_or(|it| it.state.has_ended()),
            });
        }
        let diagnostics = clip(request.diagnostics);
        self.apply(Event::MasterFinished { attempt, status, diagnostics }).map_err(out_of_order)?;
        if let (now, next, Some(master)) = (self.now, self.node_updates.next, self.master(attempt))
        {
            (master.heard_at, master.end_of_node_updates) = (Some(now), next);
        }
        if let Some(application) = self.applications.get_mut(&id) {
            application.details_mut().progress = 1.0;
            if application.attempts.last().is_some_and(|last| last.id() == attempt) {
                application.addresses_mut(attempt).tracking_url = url(request.tracking_url);
            }
        }
        Ok(Finished { done: self.core.application(id).is_none_or(|it| it.state.has_ended()) })
    }
}
