//! The configuration folder that the server, the nodes and the clients share.

use std::fs;
use std::path::Path;

use anyhow::Result;
use clap::ValueEnum;

use crate::Suite;

/// Performance data is filed by process id, and ids repeat from one suite's namespace to another's.
pub(crate) const SMALL_JVM: [&str; 3] =
    ["-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData"];
/// Hadoop before 3.5 needs it on Java 17, in every daemon and container.
pub(crate) const OPENS: &str = "--add-opens=java.base/java.lang=ALL-UNNAMED";
pub(crate) const MANAGER: &str = "org.apache.hadoop.yarn.server.resourcemanager";

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub(crate) enum Policy {
    Capacity,
    Fair,
}

/// What a suite chooses. Settings are lines of `KEY=VALUE`.
pub(crate) struct Site {
    pub(crate) core: String,
    pub(crate) yarn: String,
    /// The leaves under the root, and their percentages.
    pub(crate) queues: Vec<(String, f64)>,
    /// The part of a queue that its masters may take.
    pub(crate) master_share: f64,
}

impl Default for Site {
    fn default() -> Self {
        let queues = vec![("default".to_owned(), 75.0), ("batch".to_owned(), 25.0)];
        Self { core: String::new(), yarn: String::new(), queues, master_share: 0.9 }
    }
}

impl Site {
    /// Writes `conf` in `folder`, where all else that the cluster writes will be too.
    pub(crate) fn write(&self, folder: &Path, suite: &Suite, jars: &Path) -> Result<()> {
        let policy = suite.policy;
        let rules = suite.rules.as_ref().map_or(String::new(), |it| format!("niddy.rules={it}"));
        let conf = folder.join("conf");
        fs::create_dir_all(&conf)?;
        let (run, jvm) = (folder.display(), SMALL_JVM.join(" "));
        let classes = format!("{},{}/*", conf.display(), jars.display());
        let (name, queues, class) = match policy {
            Policy::Capacity => ("capacity", self.capacity_queues(), "CapacityScheduler"),
            Policy::Fair => ("fair", self.fair_queues(), "FairScheduler"),
        };
        let yarn = format!(
            "yarn.resourcemanager.hostname=localhost
             yarn.resourcemanager.bind-host=127.0.0.1
             yarn.resourcemanager.scheduler.class={MANAGER}.scheduler.{name}.{class}
             yarn.resourcemanager.recovery.enabled=true
             yarn.resourcemanager.connect.retry-interval.ms=1000
             yarn.resourcemanager.connect.max-wait.ms=90000
             yarn.scheduler.minimum-allocation-mb=256
             yarn.scheduler.maximum-allocation-mb=4096
             yarn.application.classpath={classes}
             yarn.nodemanager.admin-env=JDK_JAVA_OPTIONS={OPENS} {jvm}
             yarn.nodemanager.hostname=localhost
             yarn.nodemanager.bind-host=127.0.0.1
             yarn.nodemanager.resource.memory-mb=4096
             yarn.nodemanager.resource.cpu-vcores=4
             yarn.nodemanager.vmem-check-enabled=false
             yarn.nodemanager.disk-health-checker.max-disk-utilization-per-disk-percentage=100
             yarn.nodemanager.aux-services=mapreduce_shuffle
             yarn.nodemanager.remote-app-log-dir={run}/gathered-logs
             {}",
            self.yarn
        );
        let mapreduce = format!(
            "mapreduce.framework.name=yarn
             mapreduce.application.classpath={classes}
             mapreduce.map.memory.mb=1024
             mapreduce.reduce.memory.mb=1024
             mapreduce.task.io.sort.mb=16
             mapreduce.client.completion.pollinterval=500
             mapreduce.job.reduce.slowstart.completedmaps=1
             yarn.app.mapreduce.am.staging-dir={run}/staging
             yarn.app.mapreduce.am.resource.mb=1024
             yarn.app.mapreduce.am.command-opts=-Xmx384m"
        );
        let logging = "log4j.rootLogger=INFO,err
            log4j.appender.err=org.apache.log4j.ConsoleAppender
            log4j.appender.err.target=System.err
            log4j.appender.err.layout=org.apache.log4j.PatternLayout
            log4j.appender.err.layout.ConversionPattern=%d{ISO8601} %p %c{1}: %m%n";
        for (file, text) in [
            (
                "core-site.xml",
                xml(&format!("fs.defaultFS=file:///\nhadoop.tmp.dir={run}/tmp\n{}", self.core)),
            ),
            ("yarn-site.xml", xml(&format!("{yarn}\n{rules}"))),
            ("mapred-site.xml", xml(&mapreduce)),
            (&format!("{name}-scheduler.xml"), queues),
            ("log4j.properties", logging.to_owned()),
        ] {
            fs::write(conf.join(file), text)?;
        }
        Ok(())
    }

    fn capacity_queues(&self) -> String {
        let names = Vec::from_iter(self.queues.iter().map(|(name, _)| name.as_str())).join(",");
        let leaves = self.queues.iter().map(|(name, part)| format!("root.{name}.capacity={part}"));
        let general = [
            format!("root.queues={names}"),
            format!("maximum-am-resource-percent={}", self.master_share),
            "maximum-applications=100000".to_owned(),
            "user-limit-factor=4".to_owned(),
        ];
        let lines = leaves.chain(general).map(|line| format!("yarn.scheduler.capacity.{line}\n"));
        xml(&String::from_iter(lines))
    }

    fn fair_queues(&self) -> String {
        let leaf = |(name, part): &(String, f64)| {
            let masters = format!("<maxAMShare>{}</maxAMShare>", self.master_share);
            format!("<queue name='{name}'><weight>{part}</weight>{masters}</queue>\n")
        };
        format!(
            "<allocations>\n{}
             <defaultFairSharePreemptionTimeout>1</defaultFairSharePreemptionTimeout>
             <defaultFairSharePreemptionThreshold>1</defaultFairSharePreemptionThreshold>
             <queuePlacementPolicy><rule name='specified' create='false'/><rule name='default'/>
             </queuePlacementPolicy></allocations>",
            String::from_iter(self.queues.iter().map(leaf)),
        )
    }
}

pub(crate) fn xml(settings: &str) -> String {
    let property =
        |(key, value)| format!("<property><name>{key}</name><value>{value}</value></property>\n");
    let properties = settings.lines().filter_map(|line| line.trim().split_once('=')).map(property);
    format!("<configuration>\n{}</configuration>\n", String::from_iter(properties))
}
