//! Fair's allocation file, one element to a line.

use std::fmt::{Display, Write};

use super::USERS;
use super::draw::Draw;
use super::nodes::Cluster;
use super::tree::{Kind, Queue};

pub(super) fn file(draw: &mut Draw, cluster: &Cluster, root: &Queue, broken: bool) -> String {
    // Hadoop leaves out a `drf` queue under a `fair` one, so `drf` starts at the root.
    let drf = draw.uses("drf", 90);
    let mut file = File { draw, cluster, text: String::from("<allocations>\n") };
    file.defaults(drf);
    file.queue(root, drf, 100);
    if file.draw.has("placement-rules") {
        file.placement(root);
    }
    if broken {
        let mistakes = [
            "<queue name=\"bad\"><weight>heavy</weight></queue>",
            "<queue name=\"bad\"><minResources>plenty</minResources></queue>",
            "<queue name=\"bad.name\"/>",
        ];
        let mistake = file.draw.one(&mistakes);
        file.line(mistake);
    }
    file.text + "</allocations>\n"
}

struct File<'a> {
    draw: &'a mut Draw,
    cluster: &'a Cluster,
    text: String,
}

impl File<'_> {
    fn line(&mut self, line: impl Display) {
        let _ = writeln!(self.text, "{line}");
    }

    fn element(&mut self, name: &str, value: impl Display) {
        self.line(format_args!("<{name}>{value}</{name}>"));
    }

    /// Writes an element in `percent` of the places where it could stand.
    fn maybe(&mut self, feature: &str, percent: u32, name: &str, values: &[&str]) {
        if self.draw.uses(feature, percent) {
            let value = self.draw.one(values);
            self.element(name, value);
        }
    }

    fn defaults(&mut self, drf: bool) {
        if drf {
            self.element("defaultQueueSchedulingPolicy", "drf");
        }
        self.maybe("queue-defaults", 60, "queueMaxAppsDefault", &["6", "12"]);
        self.maybe("queue-defaults", 60, "queueMaxAMShareDefault", &["0.2", "0.8", "-1"]);
        if self.draw.uses("queue-defaults", 50) {
            let most = self.maximum(100);
            self.element("queueMaxResourcesDefault", most);
        }
        self.maybe("user-running-apps", 50, "userMaxAppsDefault", &["2", "3"]);
        for user in USERS {
            if self.draw.uses("user-running-apps", 40) {
                let most = self.draw.count(1..=3);
                self.line(format!(
                    "<user name=\"{user}\"><maxRunningApps>{most}</maxRunningApps></user>"
                ));
            }
        }
        if self.draw.suite.preempts() && self.draw.percent(90) {
            let seconds = self.draw.one(&[0, 1, 3, 8]);
            self.element("defaultFairSharePreemptionTimeout", seconds);
        }
        self.maybe("min-share-timeouts", 60, "defaultMinSharePreemptionTimeout", &["0", "2", "5"]);
        self.maybe(
            "share-thresholds",
            80,
            "defaultFairSharePreemptionThreshold",
            &["0.7", "0.9", "1"],
        );
    }

    /// `share` is about how many percent of the cluster the queue would get.
    fn queue(&mut self, queue: &Queue, under_drf: bool, share: u64) {
        let kind = if queue.kind == Kind::Dynamic { " type=\"parent\"" } else { "" };
        self.line(format!("<queue name=\"{}\"{kind}>", queue.name));
        if queue.is_leaf() && self.draw.uses("fifo", 35) {
            self.element("schedulingPolicy", "fifo");
        } else if queue.is_leaf() && under_drf && self.draw.percent(25) {
            self.element("schedulingPolicy", "fair");
        }
        if !queue.is_root() {
            self.limits(queue, share);
        }
        if !queue.is_leaf() && self.draw.uses("child-maximums", 80) {
            let most = self.maximum(share / 2);
            self.element("maxChildResources", most);
        }
        if self.draw.has("acls") && queue.is_root() {
            self.element("aclSubmitApps", " ");
            self.element("aclAdministerApps", "ann");
        } else {
            self.maybe("acls", 85, "aclSubmitApps", &["*", "*", "bob,cy labs", " staff,guests"]);
            self.maybe("acls", 20, "aclAdministerApps", &["eve", " labs"]);
        }
        for child in &queue.children {
            self.queue(child, under_drf, share / queue.children.len() as u64);
        }
        self.line("</queue>");
    }

    fn limits(&mut self, queue: &Queue, share: u64) {
        if self.draw.uses("zero-weights", 30) {
            self.element("weight", 0);
        } else {
            self.maybe("weights", 70, "weight", &["0.3", "0.5", "1.5", "2", "3", "7.7"]);
        }
        if self.draw.uses("minimums", 45) {
            let percent = self.draw.number(share / 4..=share * 2);
            let least = self.amounts(percent);
            self.element("minResources", least);
        }
        if self.draw.uses("maximums", 40) || self.draw.uses("percent-maximums", 25) {
            let most = self.maximum(share);
            self.element("maxResources", most);
        }
        if self.draw.uses("container-maximums", 30) {
            let most = self.draw.one(&["4096 mb, 4 vcores", "memory-mb=6000, vcores=2"]);
            self.element("maxContainerAllocation", most);
        }
        if queue.is_leaf() {
            self.maybe("master-shares", 60, "maxAMShare", &["0.1", "0.25", "0.9", "-1"]);
        }
        self.maybe("running-apps", 40, "maxRunningApps", &["1", "2", "3"]);
        self.maybe("queue-timeouts", 40, "fairSharePreemptionTimeout", &["1", "4", "20"]);
        self.maybe("min-share-timeouts", 50, "minSharePreemptionTimeout", &["0", "1", "6"]);
        self.maybe("share-thresholds", 30, "fairSharePreemptionThreshold", &["0.2", "0.6", "1"]);
        self.maybe("protected-queues", 30, "allowPreemptionFrom", &["false"]);
    }

    fn maximum(&mut self, share: u64) -> String {
        let percent = self.draw.number(share.max(8)..=(share * 3).max(30));
        if !self.draw.uses("percent-maximums", 70) {
            return self.amounts(percent);
        }
        let (memory, vcores) = (percent.min(100), self.draw.number(20..=100));
        match self.draw.count(0..=2) {
            0 => format!("{memory}%"),
            1 => format!("{memory}.5% memory, {vcores}% cpu").replace("100.5", "100"),
            _ => format!("vcores={vcores}%, memory-mb={memory}%"),
        }
    }

    /// About this part of the cluster, in one of the file's spellings.
    fn amounts(&mut self, percent: u64) -> String {
        let total = self.cluster.total(None);
        let part = |index: usize, percent: u64| total[index] * percent as i64 / 100;
        let memory = part(0, percent);
        let vcores = part(1, self.draw.number(percent / 2..=percent * 2)).max(1);
        if self.draw.percent(50) {
            return format!("{memory} mb, {vcores} vcores");
        }
        let mut text = format!("memory-mb={memory}, vcores={vcores}");
        for (index, name) in self.cluster.types.iter().enumerate() {
            if self.draw.percent(60) {
                let _ = write!(text, ", {name}={}", part(index + 2, percent));
            }
        }
        text
    }

    fn placement(&mut self, root: &Queue) {
        let leaf = &self.draw.one(&root.leaves()).path;
        let parents: Vec<_> = root.all().into_iter().filter(|queue| !queue.is_leaf()).collect();
        let parent = &self.draw.one(&parents).path;
        let nested = |inner: &str| format!("<rule name=\"nestedUserQueue\">{inner}</rule>");
        let rules = [
            (70, "<rule name=\"specified\" create=\"false\"/>".to_owned()),
            (30, "<rule name=\"user\" create=\"false\"/>".into()),
            (30, "<rule name=\"secondaryGroupExistingQueue\" create=\"false\"/>".into()),
            (30, "<rule name=\"primaryGroup\" create=\"false\"/>".into()),
            (25, nested("<rule name=\"primaryGroup\" create=\"false\"/>")),
            (20, nested("<rule name=\"secondaryGroupExistingQueue\" create=\"false\"/>")),
            (50, "<rule name=\"specified\"/>".into()),
            (15, nested(&format!("<rule name=\"default\" queue=\"{parent}\" create=\"false\"/>"))),
        ];
        self.line("<queuePlacementPolicy>");
        for (percent, rule) in rules {
            if self.draw.percent(percent) {
                self.line(rule);
            }
        }
        let last = self.draw.one(&[
            "<rule name=\"default\"/>".to_owned(),
            format!("<rule name=\"default\" queue=\"{leaf}\"/>"),
            "<rule name=\"user\"/>".into(),
            "<rule name=\"primaryGroup\"/>".into(),
            "<rule name=\"reject\"/>".into(),
        ]);
        if last.contains("reject") {
            self.line("<rule name=\"specified\" create=\"false\"/>");
        }
        self.line(last);
        self.line("</queuePlacementPolicy>");
    }
}
