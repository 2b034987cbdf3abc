//! The clients of a conversation, over RPC.

use anyhow::Result;
use niddy_fakes::slots;
use niddy_records::ApplicationId;
use niddy_yarn_protocol::Message;
use niddy_yarn_protocol::client::{
    Attempts, Containers, ExpirySet, ExpiryTime, NewApplication, OfApplication, OfAttempt,
    OfContainer, PrioritySet, SetExpiry, SetPriority, Submission, Submit,
};
use niddy_yarn_protocol::common::{Acl, Empty, Priority, Resource, Signal, access};
use niddy_yarn_protocol::launch::LaunchContext;

use super::player::{Application, MOST_REPEATS, Player, outcome};
use super::script::{ClientStep, Job};

impl Player<'_> {
    /// What tells this conversation's applications from earlier ones.
    pub(super) fn tag(&self) -> String {
        format!("conversation{}", self.seed)
    }

    pub(super) async fn submit(&mut self, job: Job) -> Result<String> {
        let mut user = self.user(job.user).await?;
        let new: NewApplication = user.client.call("getNewApplication", &Empty {}).await?;
        let acls =
            [access::VIEW, access::MODIFY].map(|access| Acl { access, acl: "di".to_owned() });
        let acls = acls.into_iter().filter(|_| job.has_acls).collect();
        let submission = Submission {
            id: Some(new.id.clone()),
            queue: job.queue.to_owned(),
            launch_context: LaunchContext { acls, ..LaunchContext::default() }.encode_to_vec(),
            unmanaged: job.unmanaged,
            keep_containers: job.keeps_containers,
            max_attempts: job.attempts,
            master_size: Some(Resource { memory_mb: job.memory_mb, ..slots(1) }),
            label: job.label.map(str::to_owned),
            tags: vec![self.tag()],
            ..Submission::default()
        };
        let (id, (master, container, tasks)) = (new.id.read(), Default::default());
        self.applications.push(Application {
            id,
            owner: job.user,
            keeps_containers: job.keeps_containers && !job.unmanaged,
            awaits_token: job.unmanaged,
            master,
            container,
            tasks,
        });
        let answer = match job.over_rest {
            true => self.submit_over_rest(id, job)?,
            false => {
                let answer = user.client.call("submitApplication", &Submit { submission }).await;
                outcome(answer, |Empty {}| "done".into())?
            }
        };
        self.settle().await?;
        // Hadoop refuses some submissions in the call, and fails others a moment later. Its client
        // reports both in one way. Those that it has failed stay in its lists, so they are left out.
        let is_taken = answer == "done" && user.report(id).await?.final_status == 0;
        if let Some(application) = self.applications.last_mut().filter(|_| !is_taken) {
            (application.id, application.awaits_token) = (ApplicationId::new(1, 1), false);
        }
        Ok(format!(
            "{} call={answer} largest={}",
            if is_taken { "accepted" } else { "refused" },
            new.maximum.memory_mb
        ))
    }

    fn containers(&self, all: &Containers) -> String {
        self.sorted(all.reports.iter().map(|it| {
            let (id, node, size) = (it.id.read(), it.node.read(), it.size.memory_mb);
            format!("{id} {node} {size} priority {} state {}", it.priority.value, it.state)
        }))
    }

    pub(super) async fn client(
        &mut self,
        name: &str,
        job: usize,
        step: ClientStep,
    ) -> Result<String> {
        let (mut user, id) = (self.user(name).await?, self.applications[job].id);
        let done = |Empty {}| "done".to_owned();
        match step {
            ClientStep::Report => outcome(user.report(id).await, |it| self.report(&it)),
            ClientStep::Attempts => {
                let answer = user
                    .client
                    .call::<Attempts>("getApplicationAttempts", &OfApplication { id: id.into() })
                    .await;
                outcome(answer, |all| {
                    self.sorted(all.reports.iter().map(|it| {
                        let master = it.master.as_ref().map(|it| it.read().to_string());
                        format!(
                            "{} state {} {}:{} {master:?}",
                            it.id.read(),
                            it.state,
                            it.host,
                            it.rpc_port
                        )
                    }))
                })
            }
            ClientStep::Containers(number) => {
                let request = OfAttempt { id: id.attempt(number).into() };
                outcome(user.client.call("getContainers", &request).await, |it| {
                    self.containers(&it)
                })
            }
            ClientStep::Container(number) => {
                let request = OfContainer { id: id.attempt(1).container(number).into() };
                outcome(user.client.call("getContainerReport", &request).await, |it| {
                    self.containers(&it)
                })
            }
            ClientStep::Signal(number) => {
                let request =
                    Signal { container: id.attempt(1).container(number).into(), command: 1 };
                outcome(user.client.call("signalToContainer", &request).await, done)
            }
            ClientStep::Kill => {
                for _ in 0..MOST_REPEATS {
                    match user.kill(id).await {
                        Ok(false) => self.settle().await?,
                        answer => return outcome(answer, |_| "done".into()),
                    }
                }
                Ok("never done".to_owned())
            }
            ClientStep::Move(queue) => outcome(user.move_to(id, queue).await, |()| "done".into()),
            ClientStep::Priority(value) => {
                let request = SetPriority { id: id.into(), priority: Priority { value } };
                outcome(
                    user.client.call("updateApplicationPriority", &request).await,
                    |it: PrioritySet| it.priority.value.to_string(),
                )
            }
            ClientStep::FailAttempt(number) => {
                let request = OfAttempt { id: id.attempt(number).into() };
                let more = if self.applications[job].keeps_containers {
                    ", keeping containers"
                } else {
                    ""
                };
                outcome(user.client.call("failApplicationAttempt", &request).await, |it| {
                    done(it) + more
                })
            }
            ClientStep::Lifetime(at) => {
                let request = SetExpiry {
                    id: id.into(),
                    times: vec![ExpiryTime { kind: 1, at: at.to_owned() }],
                };
                outcome(
                    user.client.call("updateApplicationTimeouts", &request).await,
                    |it: ExpirySet| self.sorted(it.times.into_iter().map(|it| it.at)),
                )
            }
        }
    }
}
