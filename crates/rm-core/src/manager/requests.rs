//! From the requests that masters send to entries in the ask table: sizes, labels and counts. In
//! Hadoop this is `SchedulerUtils.normalizeAndValidateRequest` and `RMServerUtils`.

use niddy_cluster::{
    Amounts, AppKey, AskKey, AskRules, Level, PartitionKey, Placed, Request, Settings,
};
use niddy_records::{ExecutionType, Resource, ResourceRequest};

use super::ResourceManager;
use crate::error::undeclared;
use crate::submission::MasterKind;
use crate::{Error, Submission, validation};

/// What each attempt asks for to run its master. It is empty where there is none to run.
#[derive(Clone, Debug, Default)]
pub(super) struct MasterAsk {
    /// `None` until the queue, which gives the default, exists.
    pub(super) partition: Option<PartitionKey>,
    pub(super) requests: Vec<Request>,
}

impl MasterAsk {
    pub(super) fn size(&self) -> Amounts {
        self.requests.first().map_or(Amounts::ZERO, |request| request.level.size.clone())
    }
}

impl ResourceManager {
    /// Validates and normalises a submission's master. One that is `recovering` was valid before.
    pub(super) fn master_ask(
        &mut self,
        submission: &Submission,
        placed: &Placed,
        recovering: bool,
    ) -> Result<MasterAsk, Error> {
        let MasterKind::Managed(requests) = &submission.master else {
            return Ok(MasterAsk::default());
        };
        let [any] = Vec::from_iter(requests.iter().filter(|one| one.is_any_location()))[..] else {
            return Err(Error::Invalid("a master needs exactly one request for *".to_owned()));
        };
        let (settings, rules) = (self.cluster.settings(), &placed.rules);
        let own = submission.label.as_deref();
        let label = enforce(settings, any.label(), own).filter(|label| !label.is_empty());
        let label = label.or(settings.master_label()).or(own).map(str::to_owned);
        let size = self.cluster.types().dense(any.capability()).map_err(undeclared)?;
        let maximum = self.maximum(Some(rules));
        if !recovering {
            self.check_size(&size, &maximum, rules, &placed.queue)?;
            validation::partition_for(&self.cluster, label.as_deref(), rules, &placed.queue)
                .map_err(Error::Refused)?;
        }
        let size = self.policy.normalize(&self.cluster, &size, &maximum);
        let partition =
            label.map(|label| self.cluster.partition(&label)).or(rules.default_partition);
        let dense = |request: &ResourceRequest| Request {
            key: AskKey { priority: 0, request_id: any.request_id() },
            place: (!request.is_any_location())
                .then(|| self.cluster.place(request.resource_name())),
            level: Level { size: size.clone(), count: 1, relax: request.relax_locality() },
            partition: PartitionKey::DEFAULT,
        };
        let requests = requests.iter().map(dense).collect();
        Ok(MasterAsk { partition, requests })
    }

    /// Leaves the dense form of a master's requests in `self.requests`, unless one is invalid.
    pub(super) fn validate_requests(
        &mut self,
        app: AppKey,
        requests: &[ResourceRequest],
    ) -> Result<(), Error> {
        self.requests.clear();
        self.forget_unused_places();
        let mut last: Option<(&Resource, Amounts)> = None;
        for request in requests {
            // An ask names many places, and nearly always one size for all.
            let known = last.take().filter(|(size, _)| *size == request.capability());
            let (size, partition) = self.validate(app, request, known.map(|(_, size)| size))?;
            last = Some((request.capability(), size.clone()));
            let named = !request.is_any_location();
            self.requests.push(Request {
                key: AskKey {
                    priority: request.priority().value(),
                    request_id: request.request_id(),
                },
                place: named.then(|| self.cluster.place(request.resource_name())),
                level: Level { size, count: request.count(), relax: request.relax_locality() },
                partition,
            });
        }
        Ok(())
    }

    /// `known` is the normalised form of its size, if that has passed already.
    fn validate(
        &self,
        app: AppKey,
        request: &ResourceRequest,
        known: Option<Amounts>,
    ) -> Result<(Amounts, PartitionKey), Error> {
        if request.execution_type() != ExecutionType::Guaranteed {
            return Err(Error::Unsupported("opportunistic containers"));
        }
        let size = known.map_or_else(|| self.valid_size(app, request.capability()), Ok)?;
        let (cluster, queue) = (&self.cluster, self.cluster[app].queue);
        let partition = if request.is_any_location() {
            let own = cluster[app].label.map(|label| &*cluster[label].name);
            validation::partition_for(
                cluster,
                enforce(cluster.settings(), request.label().or(own), own),
                self.policy.ask_rules(queue),
                self.policy.queue_path(queue),
            )
            .map_err(Error::Refused)?
        } else if request.label().is_some_and(|label| !label.is_empty()) {
            return Err(Error::Invalid("only the request for * may name a label".to_owned()));
        } else {
            PartitionKey::DEFAULT
        };
        // Neither policy can tell a grant of nothing from no grant.
        if request.count() > 0 && !self.policy.calculator().any_positive(&size) {
            return Err(Error::Invalid("a container must have some size".to_owned()));
        }
        Ok((size, partition))
    }

    /// The size that is granted for an ask of `asked`, unless that is too large.
    fn valid_size(&self, app: AppKey, asked: &Resource) -> Result<Amounts, Error> {
        let (cluster, queue) = (&self.cluster, self.cluster[app].queue);
        let rules = self.policy.ask_rules(queue);
        let size = cluster.types().dense(asked).map_err(undeclared)?;
        let mut maximum = self.maximum(Some(rules));
        self.check_size(&size, &maximum, rules, self.policy.queue_path(queue))?;
        self.policy.check_ask(cluster, app, &size).map_err(Error::Refused)?;
        if self.policy.rounds_past_queue_maximum() {
            maximum = self.maximum(None);
        }
        Ok(self.policy.normalize(cluster, &size, &maximum))
    }

    /// The largest container: as configured, within the queue's own limit and the largest node.
    pub(super) fn maximum(&self, rules: Option<&AskRules>) -> Amounts {
        validation::maximum(&self.cluster, self.started_at, rules)
    }

    fn check_size(
        &self,
        size: &Amounts,
        maximum: &Amounts,
        rules: &AskRules,
        queue: &str,
    ) -> Result<(), Error> {
        let types = self.cluster.types();
        if size.any_negative() {
            return Err(Error::Invalid(format!("<{}> is a negative size", types.named(size))));
        }
        validation::check_size(&self.cluster, size, maximum, rules, queue).map_err(Error::Refused)
    }

    /// Lowers each count by the matching containers that are granted but not yet fetched, which
    /// the master could not have counted, and takes back those that it no longer wants.
    pub(super) fn auto_correct(&mut self, app: AppKey) {
        if !self.cluster.settings().auto_correct() {
            return;
        }
        let (cluster, mut surplus) = (&self.cluster, Vec::new());
        for Request { key, level, .. } in &mut self.requests {
            let like = |&other: &_| {
                let container: &niddy_cluster::Container = &cluster[other];
                container.key == *key && container.size == level.size
            };
            let matching = Vec::from_iter(cluster[app].unfetched.iter().copied().filter(like));
            let wanted = level.count as usize;
            level.count = wanted.saturating_sub(matching.len()) as u32;
            if matching.len() > wanted {
                // Of several places under one key, the last with a surplus decides.
                surplus.retain(|earlier| !matching.contains(earlier));
                surplus.extend(&matching[..matching.len() - wanted]);
            }
        }
        surplus.into_iter().for_each(|container| self.expire_container(container));
    }

    /// Enters `self.requests` in the ask table, and says whether they included a `*`.
    pub(super) fn enter_requests(&mut self, app: AppKey) -> bool {
        self.requests.sort_by_key(|request| request.key);
        let mut totals = false;
        for same_key in self.requests.chunk_by(|left, right| left.key == right.key) {
            if let Some(change) = self.cluster.update_ask(app, same_key) {
                self.policy.ask_changed(&self.cluster, app, &change);
                totals = true;
            }
        }
        totals
    }
}

/// An enforced label is for the applications submitted with it, and they get no other.
fn enforce<'a>(
    settings: &Settings,
    asked: Option<&'a str>,
    own: Option<&'a str>,
) -> Option<&'a str> {
    let enforced =
        [asked, own].into_iter().flatten().any(|label| settings.is_enforced_label(label));
    if enforced { own } else { asked }
}
