//! Stories of the service: wire messages in, and a store that can lag, fail and be restarted from.

mod peers;

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use niddy_rm_core::Config;
use niddy_rm_core::records::{ApplicationId, AttemptId, AttemptState, Millis, NodeId, NodeState};
use niddy_service::{
    Change, HadoopLayout, Launch, Options, Output, Records, Refusal, Rolling, Service, Stored,
    Ticket, User, Write, Written,
};
use niddy_yarn_protocol::client::Submission;
use niddy_yarn_protocol::token::Key;

use self::peers::Job;
use crate::narrator::Narrator;

/// What the store does with a write.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Disk {
    /// It is durable at once.
    Working,
    /// It is kept waiting.
    Stalled,
    /// It is refused, and tried again later.
    Failing,
}

/// A service, its peers and its store, and the text so far, which is what the story prints as.
///
/// The service is audited after every call. Each second has the same order: whatever the test does,
/// the tick, the nodes, the launches and the masters. A node is lost after 10 s of silence, and a
/// master after 20 s.
pub struct ServiceStory {
    service: Service,
    config: Arc<Config>,
    now: Millis,
    disk: Disk,
    stored: Records,
    layout: Option<HadoopLayout>,
    unsaved: Write,
    /// Who waits for each ticket, and what they asked.
    callers: BTreeMap<Ticket, (String, &'static str)>,
    nodes: BTreeMap<NodeId, niddy_fakes::Node<()>>,
    joined: usize,
    jobs: BTreeMap<ApplicationId, Job>,
    launches: Vec<Launch>,
    /// The lines of the summary log.
    pub summaries: Vec<String>,
    /// The states that were last told.
    attempts: BTreeMap<AttemptId, AttemptState>,
    node_states: BTreeMap<NodeId, NodeState>,
    narrator: Narrator,
}

fn options() -> Options {
    let rolling = Rolling { interval: 100_000, notice: 30_000 };
    Options {
        node_expiry: 10_000,
        master_expiry: 20_000,
        container_expiry: 10_000,
        drain_seconds: 30,
        log_timeout: 10_000,
        container_key: rolling,
        node_key: rolling,
        master_key: rolling,
        untracked_timeout: 60_000,
        own_user: None,
        lowers_tags: true,
        pages: ("rm.invalid".to_owned(), 8088),
        proxy: None,
        largest_submission: 1 << 20,
        most_tags: 10,
        longest_tag: 100,
        aggregates_logs: true,
        nodes_label_themselves: false,
        hides_others: false,
        counts_vcores: false,
        preempts_within: false,
        security: Default::default(),
    }
}

/// A key whose id is the second in which it was made.
fn key(now: Millis) -> Key {
    Key { id: (now / 1000) as i32, secret: now.to_be_bytes().to_vec() }
}

fn start(
    config: &Arc<Config>,
    records: &Records,
    layout: Option<HadoopLayout>,
    now: Millis,
) -> (Service, Write) {
    let stored = match layout {
        Some(layout) => {
            Stored::read_in_hadoop_layout(records.clone(), layout, (config, &options()), now)
        }
        None => Stored::read(records.clone()),
    };
    let stored = stored.expect("the format is this release's");
    assert_eq!(stored.damage, [""; 0]);
    let settings = (Arc::clone(config), Arc::new(options()));
    Service::start(stored, settings, false, now, || key(now)).expect("the service starts")
}

impl ServiceStory {
    /// An empty cluster at time 0.
    pub fn new(config: Config) -> Self {
        Self::on(config, Records::new(), None)
    }

    /// The same, with these records of Hadoop's ZooKeeper store.
    pub fn on_hadoops_records(config: Config, records: Records) -> Self {
        let layout =
            HadoopLayout { largest_record: 1 << 20, key_bytes: 8, first_epoch: 0, epoch_range: 0 };
        Self::on(config, records, Some(layout))
    }

    fn on(config: Config, stored: Records, layout: Option<HadoopLayout>) -> Self {
        let config = Arc::new(config);
        let (service, unsaved) = start(&config, &stored, layout, 0);
        let mut story = Self {
            service,
            config,
            now: 0,
            disk: Disk::Working,
            stored,
            layout,
            unsaved,
            callers: BTreeMap::new(),
            nodes: BTreeMap::new(),
            joined: 0,
            jobs: BTreeMap::new(),
            launches: Vec::new(),
            summaries: Vec::new(),
            attempts: BTreeMap::new(),
            node_states: BTreeMap::new(),
            narrator: Narrator::default(),
        };
        story.set_disk(Disk::Working);
        story
    }

    /// The user who makes every call.
    pub fn user() -> User {
        User { name: "ann".to_owned(), ..User::default() }
    }

    /// Submits a job of so many tasks of 1 GB, which each take 3 s. It is named by its submission.
    pub fn submit(&mut self, mut submission: Submission, tasks: usize) -> &mut Self {
        let (id, name) = (self.call(Service::new_application).id, submission.name.clone());
        self.jobs.insert(id.read(), Job::new(name.clone(), tasks));
        submission.id = Some(id);
        self.request(&name, "submission", |service| service.submit(&Self::user(), submission))
    }

    /// Changes an application.
    pub fn change(&mut self, name: &str, change: Change) -> &mut Self {
        let id = self.id(name);
        self.request(name, "change", |service| service.change(&Self::user(), id, change))
    }

    /// Makes any call that waits for the store. The story says how `what` of `who` is answered.
    pub fn request(
        &mut self,
        who: &str,
        what: &'static str,
        call: impl FnOnce(&mut Service) -> Result<Ticket, Refusal>,
    ) -> &mut Self {
        self.service.set_time(self.now, self.now);
        match call(&mut self.service) {
            Ok(ticket) => drop(self.callers.insert(ticket, (who.to_owned(), what))),
            Err(why) => drop(self.tell(who, format!("{what} is refused: {why}"))),
        }
        self.call(|_| ());
        self
    }

    /// Makes any other call, and carries out the outputs.
    pub fn call<T>(&mut self, call: impl FnOnce(&mut Service) -> T) -> T {
        self.service.set_time(self.now, self.now);
        let result = call(&mut self.service);
        if let Err(why) = self.service.audit() {
            panic!("{why}\nat {} ms of this story:\n{self}", self.now);
        }
        self.tell_new_states();
        while let Some(output) = self.service.next_output() {
            match output {
                Output::Write(Write { batch, up_to }) => {
                    self.unsaved.batch.extend(batch);
                    self.unsaved.up_to = up_to;
                    self.set_disk(self.disk);
                }
                Output::Ended(summary) => self.summaries.push(summary.line),
                Output::Granted(_) | Output::Released(_) => {}
                Output::Launch(launch) => self.launches.push(*launch),
                Output::Reply(ticket, result) => {
                    let (who, what) = self.callers.remove(&ticket).expect("it is answered once");
                    let how = result
                        .map_or_else(|why| format!("refused: {why}"), |()| "acknowledged".into());
                    self.tell(&who, format!("{what} is {how}"));
                }
            }
        }
        result
    }

    /// Says what the store does from now on, also with the writes that it has kept waiting.
    pub fn set_disk(&mut self, disk: Disk) -> &mut Self {
        self.disk = disk;
        let outcome = match disk {
            Disk::Stalled => return self,
            Disk::Failing => Written::Failed("the disk fails".to_owned()),
            Disk::Working => {
                self.stored.append(&mut self.unsaved.batch);
                self.stored.retain(|_, value| value.is_some());
                Written::Durable
            }
        };
        let up_to = self.unsaved.up_to;
        self.call(|service| service.written(up_to, outcome));
        self
    }

    /// Kills the service with all that is not durable, and starts another on a disk that works.
    pub fn restart(&mut self) -> &mut Self {
        (self.service, self.unsaved) = start(&self.config, &self.stored, self.layout, self.now);
        self.callers.clear();
        self.launches.clear();
        self.tell("service", "restarts").set_disk(Disk::Working)
    }

    /// Puts another configuration in force.
    pub fn reconfigure(&mut self, config: Config) -> &mut Self {
        let config = Arc::new(config);
        match self.call(|service| service.reconfigure(Arc::clone(&config), Arc::new(options()))) {
            Ok(()) => self.config = config,
            Err(why) => drop(self.tell("config", format!("is refused: {why}"))),
        }
        self
    }

    /// Lets so many seconds pass.
    pub fn run(&mut self, seconds: u64) -> &mut Self {
        for _ in 0..seconds {
            let now = self.now;
            self.call(|service| service.tick(|| key(now)));
            self.play_peers();
            self.now += 1000;
        }
        self
    }

    /// Lets so many seconds pass in which the service does not run.
    pub fn stand_still(&mut self, seconds: u64) -> &mut Self {
        self.now += seconds * 1000;
        self
    }

    /// Adds a line of the test's own.
    pub fn tell(&mut self, who: &str, what: impl Into<String>) -> &mut Self {
        self.narrator.say(self.now, who, what);
        self
    }

    /// The service, for questions.
    pub fn service(&self) -> &Service {
        &self.service
    }

    /// What is durable.
    pub fn stored(&self) -> &Records {
        &self.stored
    }

    /// The id of the application with this name.
    pub fn id(&self, name: &str) -> ApplicationId {
        let found = self.jobs.iter().find(|(_, job)| job.name == name);
        *found.unwrap_or_else(|| panic!("the story has no application {name:?}")).0
    }

    fn tell_new_states(&mut self) {
        for (&id, job) in &self.jobs {
            for attempt in self.service.core().attempts(id) {
                if self.attempts.insert(attempt.id, attempt.state) != Some(attempt.state) {
                    let (number, why) = (attempt.id.number(), attempt.diagnostics);
                    let what = format!("attempt {number} is {:?}. {why}", attempt.state);
                    self.narrator.say(self.now, &job.name, what.trim_end_matches([' ', '.']));
                }
            }
        }
        for (id, node) in &self.service.view().node_details {
            let before = self.node_states.insert(id.clone(), node.state);
            if before.unwrap_or_default() != node.state {
                self.narrator.say(self.now, id.host(), format!("is {:?}", node.state));
            }
        }
    }
}

impl fmt::Display for ServiceStory {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.narrator.fmt(f)
    }
}
