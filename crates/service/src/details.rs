//! An application beyond its scheduling, as reports and pages show it.

use niddy_records::{AttemptId, AttemptReport, Millis, Resource};
use serde::{Deserialize, Serialize};

use crate::Usage;
use crate::figures::log_url;

/// What the service knows of an application.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ApplicationDetails {
    /// Its type, such as `SPARK` or `MAPREDUCE`.
    pub kind: String,
    /// Its tags.
    pub tags: Vec<String>,
    /// Whether its master runs outside the cluster.
    pub unmanaged: bool,
    /// The label that it was submitted with.
    pub label: Option<String>,
    /// The label that its master asked for.
    pub master_label: Option<String>,
    /// Who else may see it while ACLs are on, in Hadoop's form.
    pub view_acl: String,
    /// Who else may kill or move it while ACLs are on.
    pub modify_acl: String,
    /// From 0 to 1, as its master says.
    pub progress: f32,
    /// When its first master was launched.
    pub launched_at: Option<Millis>,
    pub(crate) masters: Vec<(AttemptId, MasterAddresses)>,
    /// How many containers it was granted.
    pub containers_granted: u64,
    /// Whether its latest attempt has had one. Until then Hadoop's `QueueMetrics` calls it pending.
    pub(crate) attempt_has_run: bool,
    /// How many of those that it holds were asked for with a label.
    pub(crate) labelled_containers: usize,
    /// Whether it has an outcome, and no line in the summary log yet.
    pub(crate) awaits_summary: bool,
    /// What its containers have held.
    pub usage: Usage,
    /// The part of that which was in containers that were preempted.
    pub preempted_usage: Usage,
    /// What its preempted containers add up to.
    pub preempted: Resource,
    /// How many of its masters were preempted.
    pub preempted_masters: u32,
    /// How many of its other containers were.
    pub preempted_tasks: u32,
    /// How far the nodes are with gathering its logs.
    pub logs: LogStatus,
}

/// Where an attempt's master can be reached.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct MasterAddresses {
    /// The `host:port` of the pages of its node.
    pub node_http_address: Option<String>,
    /// The host and port at which its master serves its own clients, as it says.
    pub rpc_address: Option<(String, i32)>,
    /// Its master's page, or at the end its history page, exactly as the master gave it. It may lack
    /// a scheme, and may name any host.
    pub tracking_url: Option<String>,
    /// Under Kerberos, from its registration on.
    pub(crate) client_key: Option<ClientKey>,
}

/// What signs the tokens that clients show to one master. Its serde form is stored.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct ClientKey(pub(crate) Vec<u8>);

impl std::fmt::Debug for ClientKey {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("ClientKey")
    }
}

impl ApplicationDetails {
    /// What is known so far of an attempt's master.
    pub fn master(&self, attempt: AttemptId) -> &MasterAddresses {
        static UNKNOWN: MasterAddresses = MasterAddresses {
            node_http_address: None,
            rpc_address: None,
            tracking_url: None,
            client_key: None,
        };
        self.masters.iter().rfind(|(id, _)| *id == attempt).map_or(&UNKNOWN, |(_, master)| master)
    }

    /// Where its node shows the logs of an attempt's master.
    pub fn master_log_url(
        &self,
        scheme: &str,
        attempt: &AttemptReport,
        user: &str,
    ) -> Option<String> {
        let pages = self.master(attempt.id).node_http_address.as_ref()?;
        Some(log_url(scheme, pages, attempt.master.as_ref()?.id, user))
    }
}

/// How far the nodes are with gathering an application's logs. Its serde form is stored.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum LogStatus {
    /// Log aggregation is off.
    #[default]
    Disabled,
    /// No node has begun.
    NotStarted,
    /// Some have.
    Running,
    /// All are done.
    Succeeded,
    /// All are done, and some failed.
    Failed,
    /// Some never said.
    TimedOut,
}
