//! The masters of a conversation.

use std::time::Duration;

use anyhow::Result;
use niddy_fakes::slots;
use niddy_records::ApplicationId;
use niddy_yarn_protocol::common::{Priority, Resource, ResourceRequest};
use niddy_yarn_protocol::master::{
    Allocate, Allocation, Blacklist, Finish, Finished, Register, Registered,
};

use super::idle::until_idle;
use super::player::{FOR_EVER, MOST_REPEATS, Player, outcome};
use super::script::MasterStep;

impl Player<'_> {
    pub(super) async fn master(&mut self, job: usize, step: MasterStep) -> Result<String> {
        let place = match step {
            MasterStep::Blacklist(Some(node)) => self.node_id(node).host().to_owned(),
            _ => "*".to_owned(),
        };
        let application = &mut self.applications[job];
        let Some((client, next)) = &mut application.master else {
            return Ok("it is not running".to_owned());
        };
        let mut request = Allocate { response_id: *next, progress: 0.25, ..Allocate::default() };
        match step {
            MasterStep::Register => {
                let own = Register {
                    host: "master.invalid".into(),
                    rpc_port: 7,
                    tracking_url: "master.invalid:8".into(),
                };
                let answer = client.call::<Registered>("registerApplicationMaster", &own).await;
                *next = if answer.is_ok() { 0 } else { *next };
                return outcome(answer, |it| {
                    let kept = self.sorted(it.inherited.iter().map(|it| it.id.read().to_string()));
                    let (most, acls, tokens) =
                        (it.maximum.memory_mb, it.acls.len(), it.node_tokens.len());
                    format!(
                        "{} {most} MB {:?} {acls} ACLs, keeps {kept} with {tokens} tokens",
                        it.queue, it.scheduled_types
                    )
                });
            }
            MasterStep::Finish(final_status) => {
                let finish = Finish {
                    final_status,
                    diagnostics: "over".into(),
                    tracking_url: "history.invalid".into(),
                };
                for _ in 0..MOST_REPEATS {
                    match client.call::<Finished>("finishApplicationMaster", &finish).await {
                        Ok(Finished { done: false }) => until_idle(self.server.process).await?,
                        answer => return outcome(answer, |_| "done".into()),
                    }
                }
                return Ok("never done".to_owned());
            }
            MasterStep::Exit(status) | MasterStep::TaskExits(status) => {
                let is_task = matches!(step, MasterStep::TaskExits(_));
                let found =
                    if is_task { application.tasks.pop() } else { application.container.take() };
                let Some((node, id)) = found else { return Ok("there is none".to_owned()) };
                self.run(&node, id, Duration::ZERO, status);
                return Ok(self.name(id));
            }
            MasterStep::Ask(count, memory_mb, label) => {
                let size = Resource { memory_mb, ..slots(1) };
                let priority = Priority { value: if label.is_empty() { 1 } else { 2 } };
                request.asks.push(ResourceRequest {
                    place,
                    label: (!label.is_empty()).then(|| label.to_owned()),
                    size,
                    count,
                    priority,
                    ..Default::default()
                });
            }
            MasterStep::Heartbeat => {}
            MasterStep::OutOfOrder(offset) => request.response_id += offset,
            MasterStep::Release => {
                request.release.extend(application.tasks.pop().map(|(_, id)| id.into()))
            }
            MasterStep::ReleaseAnothers => {
                request.release.push(ApplicationId::new(1, 1).attempt(1).container(2).into())
            }
            MasterStep::Blacklist(_) => {
                request.blacklist = Some(Blacklist { add: vec![place], remove: Vec::new() })
            }
        }
        let mut answer = client.call::<Allocation>("allocate", &request).await;
        // Hadoop tells of a released container's end in this reply or the next, as its threads run.
        if let (MasterStep::Release, false, Ok(reply)) =
            (step, request.release.is_empty(), &mut answer)
        {
            until_idle(self.server.process).await?;
            let again = Allocate { response_id: reply.response_id, release: Vec::new(), ..request };
            let next: Allocation = client.call("allocate", &again).await?;
            reply.response_id = next.response_id;
            reply.ended.extend(next.ended);
        }
        if let Some(reply) = answer.as_ref().ok().filter(|it| it.response_id != *next) {
            *next = reply.response_id;
            let mut granted =
                Vec::from_iter(reply.granted.iter().map(|it| (it.node.read(), it.id.read())));
            granted.sort_by_key(|(_, id)| *id);
            application.tasks.extend(granted.clone());
            granted.into_iter().for_each(|(node, id)| self.run(&node, id, FOR_EVER, 0));
        }
        outcome(answer, |reply| self.allocation(&reply))
    }

    fn allocation(&self, reply: &Allocation) -> String {
        let granted = reply
            .granted
            .iter()
            .map(|it| format!("{} {} {}", it.id.read(), it.node.read(), it.size.memory_mb));
        let ended = reply.ended.iter().map(|it| format!("{} {}", it.id.read(), it.exit));
        let nodes = reply
            .updated_nodes
            .iter()
            .map(|it| format!("{} {} {:?}", it.id.read(), it.state, it.update));
        let Allocation { response_id, nodes: count, priority, node_tokens, .. } = reply;
        let (granted, ended, nodes) =
            (self.sorted(granted), self.sorted(ended), self.sorted(nodes));
        format!(
            "#{response_id} granted {granted} ended {ended} nodes {nodes} of {count}, {} tokens, priority={} headroom={}",
            node_tokens.len(),
            priority.value,
            reply.headroom.memory_mb
        )
    }
}
