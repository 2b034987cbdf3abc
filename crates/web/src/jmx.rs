//! `/jmx`: the beans of Hadoop's `ClusterMetrics`, `QueueMetrics`, `RpcMetrics` and `RMNMInfo`, which
//! monitoring tools read.

use niddy_records::{NodeState, QueueReport};
use niddy_service::Named;
use niddy_yarn_protocol::client::QueueStatistics;
use regex_lite::Regex;
use serde_json::{Value, json};

use crate::http::{self, Failure, Request};
use crate::moment::{Load, Moment};
use crate::rest::shapes::{fraction, merged};
use crate::stream::Answer;

/// A name, and the way to get its attributes.
type Bean<'a> = (String, Box<dyn FnOnce() -> Value + 'a>);

pub(crate) fn answer<'a>(moment: &'a Moment, request: &'a Request) -> Result<Answer<'a>, Failure> {
    let malformed = || Failure::bad("expected qry=DOMAIN:KEY=VALUE, or get=NAME::ATTRIBUTE");
    let one =
        request.text("get").map(|it| it.split_once("::").ok_or_else(malformed)).transpose()?;
    let query = one.map(|(name, _)| name).or(request.text("qry")).unwrap_or("*:*");
    let pattern = Pattern::parse(query).ok_or_else(malformed)?;
    let beans = beans(moment).filter_map(move |(short, attributes)| {
        let name = format!("Hadoop:service=ResourceManager,name={short}");
        let mut attributes = pattern.matches(&name).then(attributes)?;
        if let Some((_, wanted)) = one {
            attributes = json!({wanted: attributes.get(wanted)?});
        }
        Some(merged(attributes, json!({"name": name, "modelerType": short})))
    });
    // With no bean, the list is still there.
    let mut beans = beans.peekable();
    if beans.peek().is_none() {
        return Ok(http::json_reply(hyper::StatusCode::OK, &json!({"beans": []})).into());
    }
    Ok(http::long_document(false, |all| {
        all.list("beans", beans, |list, it| list.object("", &it, |_| Ok(())))
    }))
}

/// A pattern of Java's `ObjectName`, such as `Hadoop:name=QueueMetrics,*`.
struct Pattern {
    domain: Regex,
    properties: Vec<Regex>,
    allows_more: bool,
}

impl Pattern {
    fn parse(text: &str) -> Option<Self> {
        let compile = |part: &str| {
            let part = regex_lite::escape(part).replace(r"\*", ".*").replace(r"\?", ".");
            Regex::new(&format!("^{part}$")).ok()
        };
        let (domain, properties) = text.split_once(':').filter(|_| text.len() <= 1024)?;
        let (more, named): (Vec<_>, Vec<_>) = properties.split(',').partition(|it| *it == "*");
        let properties = named.into_iter().map(compile).collect::<Option<_>>()?;
        Some(Self { domain: compile(domain)?, properties, allows_more: !more.is_empty() })
    }

    fn matches(&self, name: &str) -> bool {
        let (domain, properties) = name.split_once(':').unwrap_or_default();
        self.domain.is_match(domain)
            && self.properties.iter().all(|it| properties.split(',').any(|own| it.is_match(own)))
            && (self.allows_more || properties.split(',').count() == self.properties.len())
    }
}

fn beans<'a>(moment: &'a Moment) -> impl Iterator<Item = Bean<'a>> {
    let (running, loads) = (&moment.web.running, moment.loads());
    let mut statistics = moment.view.statistics();
    let general: [Bean; 2] = [
        ("ClusterMetrics".to_owned(), Box::new(|| cluster(moment))),
        ("RMNMInfo".to_owned(), Box::new(|| live_nodes(moment))),
    ];
    let ports =
        running.rpc_ports().into_iter().zip(&running.timings().calls).map(|(port, time)| -> Bean {
            let (calls, seconds) = (time.get_sample_count(), time.get_sample_sum());
            let attributes = json!({
                "tag.port": port.to_string(),
                "tag.Context": "rpc",
                "TotalRequests": calls,
                "RpcProcessingTimeNumOps": calls,
                "RpcProcessingTimeAvgTime": 1000.0 * seconds / calls.max(1) as f64,
            });
            (format!("RpcActivityForPort{port}"), Box::new(|| attributes))
        });
    let queues = moment.view.queues.iter().map(move |report| -> Bean {
        let parts = (0..).zip(report.path.split('.')).map(|(depth, it)| format!(",q{depth}={it}"));
        let load = loads.get(&*report.path).copied().unwrap_or_default();
        let counts = statistics.remove(&*report.path).unwrap_or_default();
        (
            format!("QueueMetrics{}", String::from_iter(parts)),
            Box::new(move || queue(moment, report, load, &counts)),
        )
    });
    general.into_iter().chain(ports).chain(queues)
}

fn cluster(moment: &Moment) -> Value {
    let (nodes, [total, _]) = (|state| moment.view.nodes_that_are(state), moment.total_and_used());
    let (busy_mb, busy_vcores) = moment.utilized();
    json!({
        "tag.ClusterMetrics": "ResourceManager",
        "tag.Context": "yarn",
        "CapabilityMB": total.memory_mb(),
        "CapabilityVirtualCores": total.vcores(),
        "UtilizedMB": busy_mb,
        "UtilizedVirtualCores": busy_vcores,
        "NumActiveNMs": nodes(NodeState::Running),
        "NumDecommissioningNMs": nodes(NodeState::Decommissioning),
        "NumDecommissionedNMs": nodes(NodeState::Decommissioned),
        "NumLostNMs": nodes(NodeState::Lost),
        "NumUnhealthyNMs": nodes(NodeState::Unhealthy),
        "NumShutdownNMs": nodes(NodeState::Shutdown),
        "NumRebootedNMs": 0,
    })
}

/// Hadoop gives these as JSON inside a string.
fn live_nodes(moment: &Moment) -> Value {
    let live = moment.view.all_nodes().filter(|node| node.details.state.is_active());
    let nodes = Value::from_iter(live.map(|node| {
        json!({
            "HostName": node.id.host(),
            "Rack": node.details.rack,
            "State": node.details.state.name(),
            "NodeId": node.id.to_string(),
            "NodeHTTPAddress": node.details.http_address,
            "LastHealthUpdate": node.details.health_reported_at,
            "HealthReport": node.details.health_report,
            "NodeManagerVersion": node.details.version,
            "NumContainers": node.containers,
            "UsedMemoryMB": node.used.memory_mb(),
            "AvailableMemoryMB": node.free.memory_mb(),
        })
    }));
    json!({"LiveNodeManagers": nodes.to_string()})
}

fn queue(moment: &Moment, report: &QueueReport, load: Load, counts: &QueueStatistics) -> Value {
    let (allocated, available) = moment.allocated_and_available(report);
    let mut attributes = json!({
        "tag.Queue": report.path,
        "tag.Context": "yarn",
        "AppsSubmitted": load.counts.submitted,
        "AppsCompleted": load.counts.finished,
        "AppsFailed": load.counts.failed,
        "AppsKilled": load.counts.killed,
        "AppsPending": counts.pending,
        "AppsRunning": counts.running,
        "AllocatedContainers": counts.containers,
        "PendingContainers": counts.pending_containers,
        "ReservedContainers": load.reservations,
        "AggregateContainersAllocated": load.counts.containers_granted,
        "AggregateContainersPreempted": load.counts.containers_preempted,
        "UsedCapacity": report.used_capacity.filter(|_| !moment.view.is_fair()).map(fraction),
    });
    let (shares, none) = (report.fair_share.as_ref(), None);
    let (fair, capacity) = match moment.view.is_fair() {
        true => (Some(report), none),
        false => (none, Some(report)),
    };
    for (name, size) in [
        ("Allocated", Some(&allocated)),
        ("Available", Some(&available)),
        ("Pending", Some(&report.pending)),
        ("Reserved", Some(&report.reserved)),
        ("FairShare", shares),
        ("SteadyFairShare", fair.map(|it| &it.guaranteed)),
        ("MinShare", fair.and_then(|it| it.minimum.as_ref())),
        ("MaxShare", fair.map(|it| &it.maximum)),
        ("Guaranteed", capacity.map(|it| &it.guaranteed)),
        ("MaxCapacity", capacity.map(|it| &it.maximum)),
        ("AMResourceLimit", capacity.and_then(|it| it.master_limit.as_ref())),
        ("UsedAMResource", capacity.map(|it| &it.masters_used)),
    ] {
        attributes[format!("{name}MB")] = size.map(|it| it.memory_mb()).into();
        attributes[format!("{name}VCores")] = size.map(|it| it.vcores()).into();
    }
    attributes
}
