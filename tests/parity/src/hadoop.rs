//! Hadoop's side: builds and runs the referee in `tests/hadoop`, and keeps its answers.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use flate2::{Compression, read::GzDecoder, write::GzEncoder};
use tempfile::TempDir;

use crate::{Answer, Scenario};

const PROJECT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../hadoop");
const SOURCES: &str = "src/main/java/niddy/referee";
const SHORT_RUN: [&str; 2] = ["-Xms512m", "-XX:TieredStopAtLevel=1"];
const LONG_BATCH: [&str; 2] = ["-Xms1g", "-XX:CICompilerCount=2"];
const LONG_RUN: [&str; 2] = ["-Xms6g", "-Xmx6g"];

/// What a benchmark's scenario cost one side.
#[derive(Clone, Copy, Debug)]
pub struct Cost {
    /// The time in the scheduler after the clock was started.
    pub time: Duration,
    /// Bytes of heap.
    pub heap: usize,
}

/// Answers scenarios as Hadoop does. Java starts only when an answer is not in the cache.
pub struct Hadoop {
    /// This version of the referee in the user's cache folder: its build and its answers.
    home: PathBuf,
    sources: BTreeMap<PathBuf, Vec<u8>>,
    /// Hadoop fixes its resource types as its classes load, so each set of them has its own JVM.
    machines: BTreeMap<String, Machine>,
    java_options: [&'static str; 2],
}

impl Hadoop {
    /// Finds the referee's source and the cache.
    pub fn new() -> Result<Self> {
        let project = Path::new(PROJECT);
        let mut names = vec![PathBuf::from("pom.xml")];
        for entry in fs::read_dir(project.join(SOURCES)).context("cannot read tests/hadoop")? {
            names.push(Path::new(SOURCES).join(entry?.file_name()));
        }
        let read = |name: PathBuf| fs::read(project.join(&name)).map(|bytes| (name, bytes));
        let sources: BTreeMap<_, _> = names.into_iter().map(read).collect::<Result<_, _>>()?;
        let cache = std::env::var_os("XDG_CACHE_HOME")
            .map(PathBuf::from)
            .or_else(|| std::env::home_dir().map(|home| home.join(".cache")))
            .context("set HOME or XDG_CACHE_HOME, for the referee's cache")?;
        let home = cache.join("niddy/parity").join(digest(&sources));
        fs::create_dir_all(home.join("answers"))
            .with_context(|| format!("cannot create {}", home.display()))?;
        Ok(Self { home, sources, machines: BTreeMap::new(), java_options: SHORT_RUN })
    }

    /// Turns on Java's optimising compiler. It pays for itself in a scenario of many minutes, or
    /// one that is timed.
    #[must_use]
    pub fn with_long_runs(mut self) -> Self {
        self.java_options = LONG_RUN;
        self
    }

    /// The same with a small heap, for a batch of many minutes.
    #[must_use]
    pub fn with_long_batch(mut self) -> Self {
        self.java_options = LONG_BATCH;
        self
    }

    /// Hadoop's answer, from the cache if it was asked before.
    pub fn answer(&mut self, scenario: &Scenario) -> Result<Answer> {
        let file = self.answer_file(scenario);
        if let Ok(text) = read_gzip(&file) {
            return Answer::parse(&text);
        }
        let (answer, _) = self.play(scenario)?;
        write_gzip(&file, &answer.to_string(), Compression::fast())?;
        Ok(answer)
    }

    /// Whether [`answer`](Self::answer) needs no Java.
    pub fn has_answer(&self, scenario: &Scenario) -> bool {
        self.answer_file(scenario).exists()
    }

    fn answer_file(&self, scenario: &Scenario) -> PathBuf {
        self.home.join("answers").join(digest(&scenario.to_string()) + ".gz")
    }

    /// Plays a scenario now.
    pub fn play(&mut self, scenario: &Scenario) -> Result<(Answer, Cost)> {
        let files = scenario.setup.files.values();
        let types = files.filter(|text| text.contains("yarn.resource-types<")).cloned().collect();
        let class_path = self.build()?;
        let machine = match self.machines.entry(types) {
            Entry::Occupied(running) => running.into_mut(),
            Entry::Vacant(slot) => slot.insert(Machine::start(&class_path, self.java_options)?),
        };
        machine.play(scenario)
    }

    /// Ends every JVM, so that the next scenario gets a fresh one.
    pub fn stop(&mut self) {
        self.machines.clear();
    }

    /// Compiles the referee unless that is done, and returns its class path.
    fn build(&self) -> Result<String> {
        let target = self.home.join("target");
        if !target.exists() {
            eprintln!("building the referee with Maven");
            let copy = TempDir::new_in(&self.home)?;
            fs::create_dir_all(copy.path().join(SOURCES))?;
            for (name, bytes) in &self.sources {
                fs::write(copy.path().join(name), bytes)?;
            }
            let maven = Command::new("mvn")
                .args(["--quiet", "--batch-mode", "-Dstyle.color=never", "compile"])
                .current_dir(copy.path())
                .output()
                .context("cannot run mvn: the referee needs Maven and Java 17")?;
            let said = String::from_utf8_lossy(&maven.stdout);
            ensure!(maven.status.success(), "the referee does not build:\n{said}");
            // Another run may have finished the same build first.
            let moved = fs::rename(copy.path().join("target"), &target);
            ensure!(target.exists(), "cannot keep the referee's build: {moved:?}");
        }
        let jars = fs::read_to_string(target.join("classpath"))?;
        Ok(format!("{}:{jars}", target.join("classes").display()))
    }
}

/// One running referee.
struct Machine {
    process: Child,
    requests: ChildStdin,
    replies: BufReader<ChildStdout>,
    folder: TempDir,
}

impl Machine {
    fn start(class_path: &str, options: [&str; 2]) -> Result<Self> {
        let folder = TempDir::new()?;
        let config = folder.path().join("config");
        fs::create_dir(&config)?;
        // With a hosts file of its own, Java never asks a name server about a scenario's hosts.
        let hosts = folder.path().join("hosts");
        fs::write(&hosts, "127.0.0.1 localhost\n")?;
        let mut process = Command::new("java")
            .args(["-XX:+UseSerialGC", "-XX:-OmitStackTraceInFastThrow"])
            .args(options)
            .arg(format!("-Djdk.net.hosts.file={}", hosts.display()))
            .args(["-cp", class_path, "niddy.referee.Main"])
            .arg(config)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .context("cannot run java: the referee needs Java 17")?;
        let requests = process.stdin.take().context("java has no input")?;
        let replies = BufReader::new(process.stdout.take().context("java has no output")?);
        Ok(Self { process, requests, replies, folder })
    }

    fn play(&mut self, scenario: &Scenario) -> Result<(Answer, Cost)> {
        let [question, answer] = ["scenario", "answer"].map(|name| self.folder.path().join(name));
        fs::write(&question, scenario.to_string())?;
        writeln!(self.requests, "{}\t{}", question.display(), answer.display())?;
        let mut reply = String::new();
        self.replies.read_line(&mut reply)?;
        let (nanos, bytes) =
            reply.trim().split_once(' ').context("the referee stopped without an answer")?;
        let cost = Cost { time: Duration::from_nanos(nanos.parse()?), heap: bytes.parse()? };
        Ok((Answer::parse(&fs::read_to_string(answer)?)?, cost))
    }
}

impl Drop for Machine {
    fn drop(&mut self) {
        // It holds nothing worth saving, and can only fail to die by being dead.
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

/// A cache key. It may change with the Rust release, which only costs a run of Hadoop.
fn digest(value: &impl Hash) -> String {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    format!("{:016x}", hasher.finish())
}

pub(crate) fn read_gzip(file: &Path) -> Result<String> {
    let mut text = String::new();
    GzDecoder::new(fs::File::open(file)?).read_to_string(&mut text)?;
    Ok(text)
}

/// Writes the whole file or nothing, since other runs share the folder.
pub(crate) fn write_gzip(file: &Path, text: &str, level: Compression) -> Result<()> {
    let folder = file.parent().context("a file has a folder")?;
    let mut encoder = GzEncoder::new(tempfile::NamedTempFile::new_in(folder)?, level);
    encoder.write_all(text.as_bytes())?;
    encoder.finish()?.persist(file)?;
    Ok(())
}
