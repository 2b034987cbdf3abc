//! What is said in a conversation. It depends on the seed alone, and on no answer.

use std::fmt;

use fastrand::Rng;
use niddy_yarn_protocol::admin::manner::GRACEFUL;

pub(super) const NODES: usize = 3;
const STEPS: usize = 60;
/// `boss` administers the cluster, `cy` the queue `a`, and `di` is in some applications' ACLs.
const USERS: [&str; 5] = ["ann", "bo", "boss", "cy", "di"];
const QUEUES: [&str; 6] = ["a", "a", "b", "root.b", "closed", "nope"];

#[derive(Clone, Copy, Debug)]
pub(super) enum Step {
    Node(usize, NodeStep),
    Submit(Job),
    Master(usize, MasterStep),
    Client(&'static str, usize, ClientStep),
    /// The same over REST.
    Rest(&'static str, usize, ClientStep),
    Admin(&'static str, AdminStep),
    /// A change to the labels, over REST.
    RestAdmin(&'static str, AdminStep),
    /// Every list and every application, over RPC and REST.
    Survey(&'static str),
}

#[derive(Clone, Copy, Debug)]
pub(super) enum NodeStep {
    /// If it is running, it restarts and has lost its containers.
    Register,
    Heartbeats,
    Health(bool),
    Unregister,
}

#[derive(Clone, Copy)]
pub(super) struct Job {
    pub(super) user: &'static str,
    pub(super) queue: &'static str,
    pub(super) memory_mb: i64,
    pub(super) attempts: i32,
    pub(super) label: Option<&'static str>,
    pub(super) unmanaged: bool,
    pub(super) keeps_containers: bool,
    pub(super) has_acls: bool,
    pub(super) over_rest: bool,
}

impl fmt::Debug for Job {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { user, queue, memory_mb, attempts, .. } = self;
        write!(f, "{user} to {queue}, {memory_mb} MB, {attempts} attempts")?;
        let traits = [
            self.label,
            self.unmanaged.then_some("unmanaged"),
            self.keeps_containers.then_some("keeps containers"),
            self.has_acls.then_some("ACLs"),
            self.over_rest.then_some("REST"),
        ];
        traits.into_iter().flatten().try_for_each(|it| write!(f, ", {it}"))
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) enum MasterStep {
    Register,
    /// So many containers of so many megabytes, with this label.
    Ask(i32, i64, &'static str),
    Heartbeat,
    /// A heartbeat whose number is off by so much.
    OutOfOrder(i32),
    Release,
    ReleaseAnothers,
    /// This node, or `*`.
    Blacklist(Option<usize>),
    Finish(i32),
    /// Its process exits with this status.
    Exit(i32),
    TaskExits(i32),
}

#[derive(Clone, Copy, Debug)]
pub(super) enum ClientStep {
    Report,
    Attempts,
    /// Those of the attempt with this number.
    Containers(u32),
    Kill,
    Move(&'static str),
    Priority(i32),
    Lifetime(&'static str),
    /// The rest have no route in REST.
    FailAttempt(u32),
    /// The container with this number, of the first attempt.
    Container(u64),
    Signal(u64),
}

#[derive(Clone, Copy, Debug)]
pub(super) enum AdminStep {
    /// Excludes this node alone or none, in one of the manners of `refreshNodes`.
    Exclude(Option<usize>, i32),
    Resize(usize, i32),
    AddLabel(&'static str, bool),
    RemoveLabel(&'static str),
    Label(usize, &'static str),
    /// Edits the queues' file, and refreshes them.
    Edit(Queues),
    Refresh(&'static str),
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Queues {
    Usual,
    /// `b` takes no application, or under Fair none of `ann`'s.
    Stricter,
    OtherAdministrator,
    Wrong,
}

fn pick<T: Copy, const N: usize>(random: &mut Rng, choices: [T; N]) -> T {
    choices[random.usize(..N)]
}

pub(super) fn generate(seed: u64) -> Vec<Step> {
    let random = &mut Rng::with_seed(seed);
    let mut steps = vec![Step::Admin("boss", AdminStep::AddLabel("gpu", true))];
    steps.extend((0..NODES - 1).map(|node| Step::Node(node, NodeStep::Register)));
    steps.extend((random.u8(..3) == 0).then_some(Step::Admin("boss", AdminStep::Label(1, "gpu"))));
    // The jobs that are likely to have a master.
    let (mut jobs, mut sound) = (0, Vec::new());
    while steps.len() < STEPS {
        let (node, any) = (random.usize(..NODES), random.usize(..jobs.max(1)));
        let job = random.choice(sound.iter().rev().take(2)).copied().unwrap_or(any);
        let beat = Step::Node(pick(random, [0, 0, 1, node]), NodeStep::Heartbeats);
        let (user, master) = (pick(random, USERS), |step| Step::Master(job, step));
        match if jobs == 0 { 0 } else { random.u8(..24) } {
            0..=2 => {
                let is_sound = jobs == 0 || random.bool();
                steps.push(Step::Submit(self::job(random, is_sound)));
                if jobs == 0 || random.u8(..4) > 0 {
                    steps.extend([beat, Step::Master(jobs, MasterStep::Register)]);
                }
                sound.extend(is_sound.then_some(jobs));
                jobs += 1;
            }
            3..=5 => {
                let size = pick(random, [1024, 1024, 1024, 1500, 9999]);
                let label = pick(random, ["", "", "", "", "", "gpu", "gpu", "nope"]);
                let ask = MasterStep::Ask(random.i32(0..4), size, label);
                steps.extend([master(ask), beat, master(MasterStep::Heartbeat)]);
            }
            6..=10 => {
                let step = self::master(random, node);
                steps.push(master(step));
                if matches!(step, MasterStep::Exit(_)) && random.bool() {
                    let beats = (0..NODES - 1).map(|it| Step::Node(it, NodeStep::Heartbeats));
                    steps.extend(beats.chain([master(MasterStep::Register)]));
                }
            }
            11..=14 => steps.push(Step::Client(user, any, client(random, false))),
            15 | 16 => steps.push(Step::Rest(user, any, client(random, true))),
            17..=19 => {
                let step = admin(random, node);
                let Step::Admin(_, AdminStep::Exclude(Some(_), GRACEFUL)) = step else {
                    steps.push(step);
                    continue;
                };
                // Hadoop takes note of a drain only at the node's next heartbeat, and loses the
                // containers that are on their way to the node. So the node is given time for both.
                let beat = Step::Node(node, NodeStep::Heartbeats);
                let masters = (0..jobs).map(|job| Step::Master(job, MasterStep::Heartbeat));
                steps.extend([beat].into_iter().chain(masters).chain([beat, step, beat]));
            }
            20 | 21 => {
                use NodeStep::*;
                let step =
                    pick(random, [Register, Register, Health(false), Health(true), Unregister]);
                steps.push(Step::Node(node, step));
            }
            _ => steps.push(beat),
        }
    }
    steps.push(Step::Survey(pick(random, USERS)));
    steps
}

fn job(random: &mut Rng, is_sound: bool) -> Job {
    let unmanaged = random.u8(..3) == 0;
    Job {
        user: pick(random, ["ann", "bo"]),
        queue: if is_sound { pick(random, ["a", "b"]) } else { pick(random, QUEUES) },
        memory_mb: if is_sound { 1024 } else { pick(random, [100, 1024, 1024, 9999]) },
        attempts: random.i32(0..4),
        label: pick(random, [None, None, Some("gpu"), Some("nope")])
            .filter(|_| !is_sound && !unmanaged),
        unmanaged,
        keeps_containers: random.bool(),
        has_acls: random.bool(),
        over_rest: random.u8(..6) == 0,
    }
}

fn master(random: &mut Rng, node: usize) -> MasterStep {
    use MasterStep::*;
    let (offset, outcome) = (pick(random, [-1, 5]), random.i32(0..5));
    let (status, node) = (pick(random, [0, 1, -101, -104]), random.bool().then_some(node));
    pick(
        random,
        [
            Register,
            Register,
            Heartbeat,
            OutOfOrder(offset),
            Release,
            ReleaseAnothers,
            Blacklist(node),
            Finish(outcome),
            Exit(status),
            Exit(status),
            TaskExits(status),
        ],
    )
}

fn client(random: &mut Rng, over_rest: bool) -> ClientStep {
    use ClientStep::*;
    let at = pick(random, ["2100-01-01T00:00:00.000+0000", "2001-01-01T00:00:00.000+0100"]);
    let (queue, priority) = (pick(random, QUEUES), random.i32(0..20));
    let (attempt, container) = (pick(random, [1, 1, 2]), random.u64(1..4));
    let steps = [
        Report,
        Attempts,
        Containers(attempt),
        Kill,
        Move(queue),
        Move(queue),
        Priority(priority),
        Lifetime(at),
        Report,
        FailAttempt(attempt),
        Container(container),
        Signal(container),
    ];
    steps[random.usize(..if over_rest { 8 } else { steps.len() })]
}

fn admin(random: &mut Rng, node: usize) -> Step {
    use AdminStep::*;
    use Queues::*;
    let label = pick(random, ["gpu", "ssd", "ssd", "no good"]);
    let refresh = pick(random, ["Queues", "AdminAcls", "UserToGroupsMappings", "NodesResources"]);
    let (manner, size, exclusive) = (random.i32(1..4), pick(random, [48, 96]), random.bool());
    let given = pick(random, ["", "gpu", label]);
    let queues = pick(random, [Usual, Stricter, OtherAdministrator, Wrong]);
    let step = pick(
        random,
        [
            Exclude(Some(node), GRACEFUL),
            Exclude(Some(node), manner),
            Exclude(None, 1),
            Resize(node, size),
            AddLabel(label, exclusive),
            RemoveLabel("ssd"),
            Label(node, given),
            Edit(queues),
            Refresh(refresh),
        ],
    );
    let user = pick(random, ["boss", "boss", "boss", "boss", "ann"]);
    match step {
        // Fair would take the file up by itself, some seconds later.
        Edit(_) => Step::Admin("boss", step),
        AddLabel(..) | RemoveLabel(_) | Label(..) if random.u8(..3) == 0 => {
            Step::RestAdmin(user, step)
        }
        _ => Step::Admin(user, step),
    }
}
