//! Starting masters on their nodes: Hadoop's `ApplicationMasterLauncher`.

use std::time::Duration;

use niddy_hadoop_rpc::{Client, ClientError, Identity, Protection};
use niddy_records::AttemptState;
use niddy_service::Launch;
use niddy_yarn_protocol::common::Token;
use niddy_yarn_protocol::exception;
use niddy_yarn_protocol::launch::{self, Start, Started};
use tokio::sync::mpsc::UnboundedReceiver;
use tokio::time::error::Elapsed;
use tokio::time::{Instant, sleep, timeout};

use crate::link::Link;

/// The time allowed to connect, and then for the node's answer.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(20);
const CALL_TIMEOUT: Duration = Duration::from_secs(120);

pub(crate) async fn run(link: &Link, mut launches: UnboundedReceiver<Launch>) {
    while let Some(launch) = launches.recv().await {
        let link = link.clone();
        tokio::spawn(async move {
            let container = launch.container.clone();
            let result = start(&link, launch).await;
            link.call(|service| service.master_launched(&container, result));
        });
    }
}

/// Keeps trying a node that cannot be reached or is not ready, as Hadoop's `ServerProxy` does, for as
/// long as the attempt wants its master.
async fn start(link: &Link, launch: Launch) -> Result<(), String> {
    let (options, began) = (link.site().options(), Instant::now());
    loop {
        let why = match try_once(&launch, &options.security.protection).await {
            Ok(started) => {
                let failure = started.failures.into_iter().next();
                return failure.map_or(Ok(()), |failure| Err(failure.exception.message));
            }
            Err(ClientError::Fault(fault)) if fault.class() != exception::NODE_NOT_READY => {
                return Err(fault.to_string());
            }
            Err(passing) => passing.to_string(),
        };
        let attempt = link.call(|it| it.core().attempt(launch.container.id.attempt())).flatten();
        // A master that has registered was started, even if the node's answer was lost.
        if attempt.is_none_or(|it| it.state != AttemptState::Allocated)
            || began.elapsed() + options.launch_interval > options.launch_timeout
        {
            return Err(why);
        }
        sleep(options.launch_interval).await;
    }
}

async fn try_once(launch: &Launch, levels: &[Protection]) -> Result<Started, ClientError> {
    let (node, Token { identifier, password, .. }) = (&launch.container.node, &launch.node_token);
    let late = |elapsed: Elapsed| ClientError::Io(elapsed.into());
    let identity = Identity::Token { identifier, password };
    let connecting =
        Client::connect_with((node.host(), node.port()), launch::PROTOCOL, identity, levels);
    let mut client = timeout(CONNECT_TIMEOUT, connecting).await.map_err(late)??;
    let request = Start { containers: vec![launch.request.clone()] };
    timeout(CALL_TIMEOUT, client.call("startContainers", &request)).await.map_err(late)?
}
