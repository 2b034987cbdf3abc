//! The clients and the administrator of a conversation, over REST.

use anyhow::{Result, bail};
use niddy_records::ApplicationId;
use serde_json::{Value, json};
use ureq::http::Request;

use super::player::Player;
use super::script::{AdminStep, ClientStep, Job};

const OF_APPLICATION: &str = "user queue state finalStatus priority trackingUI progress allocatedMB \
    runningContainers masterNodeId amRPCAddress unmanagedApplication appNodeLabelExpression \
    amNodeLabelExpression logAggregationStatus";
const OF_ATTEMPT: &str = "appAttemptId appAttemptState containerId nodeId";
const OF_CONTAINER: &str = "containerId containerState allocatedMB nodeId priority";

impl Player<'_> {
    /// The reply's body, or its status if that is no success.
    fn send(
        &self,
        method: &str,
        route: &str,
        user: &str,
        body: &Value,
    ) -> Result<Result<Value, String>> {
        let separator = if route.contains('?') { '&' } else { '?' };
        let url =
            format!("http://{}/ws/v1/cluster/{route}{separator}user.name={user}", self.server.web);
        let request =
            Request::builder().method(method).uri(url).header("Accept", "application/json");
        let agent = ureq::Agent::config_builder()
            .proxy(None)
            .http_status_as_error(false)
            .build()
            .new_agent();
        let reply = match body {
            Value::Null if method == "GET" => agent.run(request.body(())?),
            Value::Null => agent.run(request.body("")?),
            _ => agent
                .run(request.header("Content-Type", "application/json").body(body.to_string())?),
        }?;
        if !reply.status().is_success() {
            return Ok(Err(reply.status().as_str().to_owned()));
        }
        Ok(Ok(serde_json::from_str(&reply.into_body().read_to_string()?).unwrap_or_default()))
    }

    /// What a route gives an administrator, or null.
    pub(super) fn rest(&self, route: &str) -> Result<Value> {
        Ok(self.send("GET", route, "boss", &Value::Null)?.unwrap_or_default())
    }

    /// Those of the fields `names` that it has.
    pub(super) fn fields(&self, object: &Value, names: &str) -> String {
        let field = |name| Some(format!("{name}={}", object.get(name)?).replace('"', ""));
        self.name(Vec::from_iter(names.split(' ').filter_map(field)).join(" "))
    }

    pub(super) fn application_fields(&self, reply: &Value) -> String {
        self.fields(&reply["app"], OF_APPLICATION)
    }

    pub(super) fn submit_over_rest(&self, id: ApplicationId, job: Job) -> Result<String> {
        let acls = ["VIEW_APP", "MODIFY_APP"].map(|key| json!({"key": key, "value": "di"}));
        let mut body = json!({
            "application-id": id.to_string(),
            "queue": job.queue,
            "unmanaged-AM": job.unmanaged,
            "max-app-attempts": job.attempts,
            "keep-containers-across-application-attempts": job.keeps_containers,
            "resource": {"memory": job.memory_mb, "vCores": 1},
            "application-tags": {"tag": [self.tag()]},
            "am-container-spec": {"commands": {"command": "true"}},
        });
        if job.has_acls {
            body["am-container-spec"]["application-acls"] = json!({"entry": acls});
        }
        if let Some(label) = job.label {
            body["app-node-label-expression"] = label.into();
        }
        Ok(self.send("POST", "apps", job.user, &body)?.err().unwrap_or("done".into()))
    }

    pub(super) async fn client_over_rest(
        &self,
        user: &str,
        job: usize,
        step: ClientStep,
    ) -> Result<String> {
        let id = self.applications[job].id;
        let (part, body) = match step {
            ClientStep::Report => (String::new(), Value::Null),
            ClientStep::Attempts => ("/appattempts".into(), Value::Null),
            ClientStep::Containers(number) => {
                (format!("/appattempts/{}/containers", id.attempt(number)), Value::Null)
            }
            ClientStep::Kill => ("/state".into(), json!({"state": "KILLED"})),
            ClientStep::Move(queue) => ("/queue".into(), json!({"queue": queue})),
            ClientStep::Priority(value) => ("/priority".into(), json!({"priority": value})),
            ClientStep::Lifetime(at) => {
                ("/timeout".into(), json!({"timeout": {"type": "LIFETIME", "expiryTime": at}}))
            }
            _ => bail!("REST has no such route"),
        };
        if matches!(step, ClientStep::Report) {
            tokio::time::sleep(self.server.list_age).await;
        }
        let method = if body.is_null() { "GET" } else { "PUT" };
        let reply = match self.send(method, &format!("apps/{id}{part}"), user, &body)? {
            Ok(reply) => reply,
            Err(status) => return Ok(status),
        };
        let list = |items: &Value, names| {
            let items = items.as_array().cloned().unwrap_or_else(|| vec![items.clone()]);
            self.sorted(items.iter().map(|it| self.fields(it, names)))
        };
        Ok(match step {
            ClientStep::Report => self.application_fields(&reply),
            ClientStep::Attempts => list(&reply["appAttempts"]["appAttempt"], OF_ATTEMPT),
            ClientStep::Containers(_) => list(&reply["container"], OF_CONTAINER),
            ClientStep::Move(_) | ClientStep::Priority(_) => self.fields(&reply, "queue priority"),
            ClientStep::Lifetime(_) => self.fields(&reply["timeout"], "type expiryTime"),
            // Hadoop answers while the kill is under way.
            _ => "done".to_owned(),
        })
    }

    pub(super) fn administer_over_rest(&self, user: &str, step: AdminStep) -> Result<String> {
        let (route, body) = match step {
            AdminStep::AddLabel(name, exclusive) => (
                "add-node-labels".into(),
                json!({"nodeLabelInfo": [{"name": name, "exclusivity": exclusive}]}),
            ),
            AdminStep::RemoveLabel(name) => {
                (format!("remove-node-labels?labels={name}"), Value::Null)
            }
            AdminStep::Label(node, "") => {
                (format!("nodes/{}/replace-labels", self.node_id(node)), Value::Null)
            }
            AdminStep::Label(node, label) => {
                let entry = json!({"nodeId": self.node_id(node).to_string(), "labels": [label]});
                ("replace-node-to-labels".to_owned(), json!({"nodeToLabels": [entry]}))
            }
            _ => bail!("REST has no such route"),
        };
        Ok(self.send("POST", &route, user, &body)?.err().unwrap_or("done".into()))
    }
}
