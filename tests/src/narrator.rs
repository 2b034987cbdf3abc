//! The text of a story.

use std::collections::BTreeMap;
use std::fmt;

use niddy_rm_core::records::{Container, Millis, Resource};

#[derive(Default)]
pub(crate) struct Narrator {
    lines: Vec<Line>,
    /// Lines before this one take no more containers.
    closed: usize,
    /// Whether each second's containers keep their own lines.
    pub(crate) detailed: bool,
}

struct Line {
    seconds: (u64, u64),
    who: String,
    what: String,
    /// For a line about containers: how many on each node.
    nodes: BTreeMap<String, usize>,
    size: String,
    tail: String,
}

/// `2G`, with vcores and further types only where they are not the usual: `2G:4 gpu=1`.
pub(crate) fn short(size: &Resource) -> String {
    let mut text = match size.memory_mb() {
        memory if memory % 1024 == 0 => format!("{}G", memory / 1024),
        memory => format!("{memory}M"),
    };
    if size.vcores() > 1 {
        text += &format!(":{}", size.vcores());
    }
    for (name, amount) in size.further().filter(|(_, amount)| *amount != 0) {
        text += &format!(" {}={amount}", name.rsplit('/').next().unwrap_or(name));
    }
    text
}

impl Narrator {
    pub(crate) fn say(&mut self, now: Millis, who: &str, what: impl Into<String>) {
        let (seconds, who, what) = ((now / 1000, now / 1000), who.to_owned(), what.into());
        let (nodes, size, tail) = Default::default();
        self.lines.push(Line { seconds, who, what, nodes, size, tail });
    }

    /// Keeps whatever comes next out of the lines so far.
    pub(crate) fn pause(&mut self) {
        self.closed = self.lines.len();
    }

    /// Tells of one container, on the line of its like if that was this second or just before.
    pub(crate) fn count(
        &mut self,
        now: Millis,
        who: &str,
        what: &str,
        one: &Container,
        tail: &str,
    ) {
        let (second, size) = (now / 1000, short(&one.resource));
        let gap = if self.detailed { 0 } else { 2 };
        let like = self.lines[self.closed..].iter().rposition(|line| {
            (&*line.who, &*line.what, &line.size, &*line.tail) == (who, what, &size, tail)
                && line.seconds.1 + gap >= second
        });
        let index = like.map(|index| self.closed + index).unwrap_or_else(|| {
            self.say(now, who, what);
            self.lines.len() - 1
        });
        let line = &mut self.lines[index];
        (line.seconds.1, line.size, line.tail) = (second, size, tail.to_owned());
        *line.nodes.entry(one.node.host().to_owned()).or_default() += 1;
    }
}

impl Line {
    fn time(&self) -> String {
        match self.seconds {
            (first, last) if first == last => format!("{first}s"),
            (first, last) => format!("{first}-{last}s"),
        }
    }

    fn containers(&self) -> String {
        let several = self.nodes.len() > 1;
        let node = |(node, &count): (&String, &usize)| match several && count > 1 {
            true => format!("{node}({count})"),
            false => node.clone(),
        };
        let nodes = match self.nodes.len() {
            0 => return String::new(),
            1..=4 => Vec::from_iter(self.nodes.iter().map(node)).join(" "),
            many => format!("{many} nodes"),
        };
        format!(" {} x {} on {nodes}{}", self.nodes.values().sum::<usize>(), self.size, self.tail)
    }
}

impl fmt::Display for Narrator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let time = self.lines.iter().map(|line| line.time().len()).max().unwrap_or(0);
        let who = self.lines.iter().map(|line| line.who.len()).max().unwrap_or(0);
        self.lines.iter().try_for_each(|line| {
            writeln!(
                f,
                "{:time$} {:who$} {}{}",
                line.time(),
                line.who,
                line.what,
                line.containers()
            )
        })
    }
}
