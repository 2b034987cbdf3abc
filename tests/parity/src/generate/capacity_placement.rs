//! Capacity's mapping rules, and both of its ways to create queues.

use serde_json::{Value, json};

use super::capacity::File;
use super::tree::Queue;

impl File<'_> {
    pub(super) fn placement(&mut self, root: &Queue) {
        if self.draw.has("managed-parents") {
            self.managed_parent();
        }
        if self.draw.has("auto-queues") {
            self.dynamic_parent();
        }
        if self.draw.has("json-mappings") {
            self.json_mappings(root);
        } else {
            self.legacy_mappings(root);
        }
        if self.draw.has("workflow-priorities") {
            let mappings = root.leaves().into_iter().map(|leaf| format!("nightly:{}:3", leaf.path));
            self.set("workflow-priority-mappings", mappings.collect::<Vec<_>>().join(","));
            let overrides = self.draw.percent(70);
            self.set("workflow-priority-mappings-override.enable", overrides);
        }
    }

    fn managed_parent(&mut self) {
        let template = "root.managed.leaf-queue-template";
        self.set("root.managed.auto-create-child-queue.enabled", true);
        self.maybe(
            "managed-parents",
            20,
            "root.managed.auto-create-child-queue.max-queues",
            &["2"],
        );
        let strict = "root.managed.auto-create-child-queue.fail-on-exceeding-parent-capacity";
        // It can refuse a reload halfway, which Hadoop cannot always take back.
        self.maybe(
            "managed-parents",
            if self.draw.has("reloads") { 0 } else { 20 },
            strict,
            &["true"],
        );
        let capacity = if self.draw.has("absolute") {
            self.vector([2048, 2, 0, 0].iter().map(ToString::to_string))
        } else {
            self.draw.one(&["25", "40", "60"]).to_owned()
        };
        self.set(format!("{template}.capacity"), capacity);
        self.leaf(template);
    }

    fn dynamic_parent(&mut self) {
        let key = |name: &str| format!("root.auto.auto-queue-creation-v2.{name}");
        self.set(key("enabled"), true);
        self.maybe("auto-queues", 20, key("max-queues"), &["2", "3"]);
        self.maybe("auto-queues", 20, key("maximum-queue-depth"), &["1", "3"]);
        self.maybe("auto-queues", 40, key("template.capacity"), &["2w", "0.5w"]);
        self.maybe("auto-queues", 30, key("parent-template.capacity"), &["3w"]);
        self.maybe("maximums", 40, key("leaf-template.maximum-capacity"), &["40", "70"]);
        let wildcard = "root.auto.*.auto-queue-creation-v2.leaf-template.capacity";
        self.maybe("auto-queues", 30, wildcard, &["4w"]);
        self.leaf(&key("leaf-template"));
        if self.draw.has("auto-removal") {
            self.set("auto-queue-creation-v2.queue-expiration-time", 6);
        }
    }

    fn legacy_mappings(&mut self, root: &Queue) {
        let mut rules = Vec::new();
        if self.draw.has("managed-parents") {
            rules.extend(["bob", "cy", "dee"].map(|user| format!("u:{user}:managed.%user")));
        }
        if self.draw.has("legacy-mappings") {
            let leaves = root.lasting_leaves();
            let choices = [
                format!("u:ann:{}", self.draw.one(&leaves).path),
                format!("g:labs:{}", self.draw.one(&leaves).path),
                "u:%user:%secondary_group".to_owned(),
                "u:%user:%primary_group.%user".to_owned(),
                "u:%user:%primary_group".to_owned(),
                "u:%user:%user".to_owned(),
            ];
            rules.extend(choices.into_iter().filter(|_| self.draw.percent(40)));
            self.maybe("legacy-mappings", 35, "queue-mappings-override.enable", &["true"]);
            if self.draw.percent(40) {
                let rule = format!("report:{}", self.draw.one(&leaves).path);
                self.properties.set("yarn.scheduler.queue-placement-rules.app-name", rule);
            }
        }
        if !rules.is_empty() {
            self.set("queue-mappings", rules.join(","));
        }
    }

    fn json_mappings(&mut self, root: &Queue) {
        let leaves = root.lasting_leaves();
        let leaf = &self.draw.one(&leaves).path;
        let user = |policy: &str| json!({"type": "user", "matches": "*", "policy": policy});
        let mut choices: Vec<(u32, Value)> = vec![
            (
                25,
                json!({"type": "user", "matches": "eve", "policy": "setDefaultQueue", "value": leaf}),
            ),
            (15, json!({"type": "application", "matches": "junk", "policy": "reject"})),
            (
                30,
                json!({"type": "application", "matches": "report", "policy": "custom", "customPlacement": leaf}),
            ),
            (20, json!({"type": "group", "matches": "guests", "policy": "defaultQueue"})),
            (60, user("specified")),
        ];
        let placed = [
            "user",
            "primaryGroup",
            "secondaryGroup",
            "primaryGroupUser",
            "secondaryGroupUser",
            "applicationName",
        ];
        choices.extend(placed.map(|policy| (20, user(policy))));
        if self.draw.has("auto-queues") {
            let custom = "root.auto.%primary_group.%user";
            choices.insert(2, (40, json!({"type": "group", "matches": "labs", "policy": "custom", "customPlacement": custom})));
            choices.push((50, json!({"type": "user", "matches": "*", "policy": "user", "parentQueue": "root.auto"})));
        }
        if self.draw.has("managed-parents") {
            choices.insert(0, (100, json!({"type": "user", "matches": "bob,cy,dee", "policy": "user", "parentQueue": "root.managed"})));
        }
        choices.push((60, user("defaultQueue")));
        let mut rules = Vec::new();
        for (percent, mut rule) in choices {
            if self.draw.percent(percent) {
                rule["fallbackResult"] = self
                    .draw
                    .one(&["skip", "skip", "skip", "skip", "placeDefault", "reject"])
                    .into();
                if percent < 100 && self.draw.percent(20) {
                    rule["create"] = false.into();
                }
                rules.push(rule);
            }
        }
        self.set("mapping-rule-format", "json");
        self.set("mapping-rule-json", json!({ "rules": rules }));
    }
}
