//! The pages, read as text. What needs a browser is in `tests/interop`.

mod actions;
mod advice;
mod figures;
mod lists;

use niddy_fakes::{Master, Node, User};
use niddy_hadoop_rpc::{Client, Identity};
use niddy_records::{ApplicationId, NodeId};
use niddy_server::Addresses;
use niddy_yarn_protocol::admin::{AddLabels, Relabel};
use niddy_yarn_protocol::client::Submission;
use niddy_yarn_protocol::common::{Amount, NodeLabels, Resource};
use niddy_yarn_protocol::master::Allocation;
use niddy_yarn_protocol::tracker::{self, Orders, Register};

use crate::eventually;
use crate::peers::{administer, job};
use crate::site::{Process, Site};
use crate::web::Web;

const CAPACITY: &str = "yarn.scheduler.capacity";

/// What a person reads: a line for each block or row, with ` | ` after each cell.
fn text_of(html: &str) -> String {
    let (mut text, mut is_hidden) = (String::new(), false);
    for (tag, words) in html.split('<').filter_map(|piece| piece.split_once('>')) {
        match tag.split(' ').next().unwrap_or_default() {
            "svg" | "/svg" => is_hidden = !tag.starts_with('/'),
            "/td" | "/th" | "/dt" | "/option" => text += " | ",
            "/tr" | "/p" | "/h1" | "/h2" | "/dd" | "/li" | "/select" => text += "\n",
            "small" => text += " ",
            _ => {}
        }
        text += if is_hidden { "" } else { words };
    }
    text.replace("&lt;", "<").replace("&gt;", ">").replace("&quot;", "\"").replace("&amp;", "&")
}

async fn read(web: Web, path: &str) -> String {
    let reply = web.get(path).await;
    assert_eq!(reply.status, 200, "{path}: {}", text_of(&reply.body));
    text_of(&reply.body)
}

/// Waits until a page has `part`, since lists are up to a second old, and gives its text.
async fn read_until(web: Web, path: &str, part: &str) -> String {
    let (began, mut page) = (std::time::Instant::now(), read(web, path).await);
    while !page.contains(part) {
        assert!(began.elapsed() < crate::PATIENCE, "{part:?} never came to {path}:\n{page}");
        tokio::time::sleep(std::time::Duration::from_millis(50)).await;
        page = read(web, path).await;
    }
    page
}

fn size(gigabytes: i64, vcores: i32, gpus: i64) -> Resource {
    let amount = Amount { name: "yarn.io/gpu".to_owned(), value: gpus, unit: String::new() };
    Resource {
        memory_mb: 1024 * gigabytes,
        vcores,
        amounts: Vec::from_iter((gpus > 0).then_some(amount)),
    }
}

/// `site`, with lines of `KEY=VALUE` under `yarn.scheduler.capacity.`.
fn with_queues(site: Site, settings: &str) -> Site {
    let pairs = settings.lines().filter_map(|line| line.trim().split_once('='));
    pairs.fold(site, |site, (key, value)| site.with(&format!("{CAPACITY}.{key}"), value))
}

/// A site whose scheduler counts every type.
fn dominant() -> Site {
    let class = "org.apache.hadoop.yarn.util.resource.DominantResourceCalculator";
    with_queues(Site::new(), &format!("resource-calculator={class}"))
}

/// A server with nodes of any size, and applications whose masters run outside the cluster.
struct Cluster {
    process: Process,
    server: Addresses,
    web: Web,
    tracker: Client,
    nodes: Vec<Node<()>>,
}

impl Cluster {
    async fn start(site: &Site) -> Self {
        // So that containers are granted at the nodes' heartbeats, and not some time later.
        let setting = format!("--set={CAPACITY}.schedule-asynchronously.enable=false");
        let (process, server) = site.start_as(site.command().arg(setting));
        let tracker = Client::connect(server.tracker, tracker::PROTOCOL, Identity::User("yarn"));
        Self {
            web: process.web(),
            process,
            server,
            tracker: tracker.await.unwrap(),
            nodes: Vec::new(),
        }
    }

    async fn add_node(&mut self, size: Resource, label: Option<&str>) {
        let id = NodeId::new("127.0.0.1", 1 + self.nodes.len() as u16);
        if let Some(label) = label {
            let (names, node) = (vec![label.to_owned()], (&id).into());
            let add = AddLabels { labels: Vec::new(), names: names.clone() };
            administer(self.server, "addToClusterNodeLabels", &add).await.unwrap();
            let relabel = Relabel {
                nodes: vec![NodeLabels { node, labels: names }],
                known_nodes_only: false,
            };
            administer(self.server, "replaceLabelsOnNodes", &relabel).await.unwrap();
        }
        let mut node = Node::new((), id, 0);
        let request = Register { size, ..node.registration() };
        node.registered = self.tracker.call("registerNodeManager", &request).await.unwrap();
        self.nodes.push(node);
    }

    async fn heartbeat(&mut self) {
        for node in &mut self.nodes {
            let orders: Orders = self.tracker.call("nodeHeartbeat", &node.request()).await.unwrap();
            node.receive(&orders);
        }
    }

    /// Submits an application that asks for so many containers, and has the nodes report until they
    /// have granted all that they will.
    async fn ask(
        &mut self,
        [user, queue]: [&str; 2],
        count: i32,
        size: Resource,
        label: Option<&str>,
    ) -> ApplicationId {
        let mut client = User::connect(self.server.client, user).await.unwrap();
        let submission =
            Submission { name: format!("job-of-{user}"), unmanaged: true, ..job(queue) };
        let id = client.submit(submission).await.unwrap();
        let token =
            eventually("its token", async || client.report(id).await.unwrap().master_token).await;
        let mut master = Master::register(self.server.master, &token).await.unwrap();
        let mut request = master.request(count, size);
        request.asks[0].label = label.map(str::to_owned);
        master.client.call::<Allocation>("allocate", &request).await.unwrap();
        for _ in 0..count {
            self.heartbeat().await;
        }
        id
    }
}
