//! Changes as a diff of the operator's own files, which keeps their layout.
//!
//! An edit is a guess from the text around a setting. It is taken only if the file, read again, has the
//! new value and differs in nothing else.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use niddy_config::{Loaded, Sources, is_secret};
use similar::{ChangeTag, TextDiff};

use crate::adjust::{CAPACITY, Change};

/// A file on one line may have the same value in many places.
const MOST_GUESSES: usize = 300;

const EMPTY_SITE: &str = "<?xml version=\"1.0\"?>\n<configuration>\n</configuration>\n";

/// The diff, and the keys that it has.
pub(super) fn of(loaded: &Loaded, changes: &[Change]) -> (String, BTreeSet<String>) {
    let (mut files, mut patched) = (BTreeMap::<PathBuf, [String; 2]>::new(), BTreeSet::new());
    for change in changes {
        let Some(path) = file_for(loaded, &change.key) else { continue };
        let texts = files.get(&path).cloned().or_else(|| match path.exists() {
            true => std::fs::read_to_string(Some(&path).filter(|it| it.is_file())?)
                .ok()
                .map(|it| [it.clone(), it]),
            false => {
                path.ends_with("yarn-site.xml").then(|| [String::new(), EMPTY_SITE.to_owned()])
            }
        });
        let Some([old, latest]) = texts else { continue };
        if let Some(new) = edited(&path, &latest, change).filter(|new| !shows_secret(&latest, new))
        {
            files.insert(path, [old, new]);
            patched.insert(change.key.clone());
        }
    }
    let diff = |(path, [old, new]): (&PathBuf, &[String; 2])| {
        let (name, diff) = (path.display().to_string(), TextDiff::from_lines(old, new));
        let context = if is_secret(old) { 0 } else { 3 };
        diff.unified_diff()
            .context_radius(context)
            .header(if old.is_empty() { "/dev/null" } else { &name }, &name)
            .to_string()
    };
    (files.iter().map(diff).collect(), patched)
}

fn shows_secret(old: &str, new: &str) -> bool {
    TextDiff::from_lines(old, new)
        .iter_all_changes()
        .any(|it| it.tag() != ChangeTag::Equal && is_secret(it.value()))
}

/// The file in which a key belongs.
#[derive(PartialEq)]
enum FileKind {
    Allocations,
    Capacity,
    Site,
}

fn file_kind(key: &str) -> FileKind {
    match key {
        _ if key.starts_with(CAPACITY) => FileKind::Capacity,
        _ if key.starts_with("yarn.") => FileKind::Site,
        _ => FileKind::Allocations,
    }
}

/// The key of the same file that shares the longest start with `key`, the last of those in the file.
fn neighbour<'a>(loaded: &'a Loaded, key: &str) -> Option<&'a str> {
    let is_like = |other: &&str| {
        let is_foreign = other.contains('.')
            && !["yarn.", "root", "user."].iter().any(|it| other.starts_with(it));
        file_kind(other) == file_kind(key)
            && !is_foreign
            && loaded.setting(other).is_some_and(|it| it.file().is_some())
    };
    let shared =
        |other: &str| other.split('.').zip(key.split('.')).take_while(|(a, b)| a == b).count();
    loaded
        .keys()
        .filter(is_like)
        .max_by_key(|other| (shared(other), loaded.setting(other).and_then(|it| it.line())))
}

fn file_for(loaded: &Loaded, key: &str) -> Option<PathBuf> {
    let file = |key: &str| loaded.setting(key)?.file().map(Path::to_owned);
    let is_queue_file = |it: &&PathBuf| {
        ["capacity-scheduler.xml", "fair-scheduler.xml"].iter().any(|name| it.ends_with(name))
    };
    let site = || {
        let read = loaded.files().iter().find(|it| it.ends_with("yarn-site.xml")).cloned();
        let beside =
            loaded.files().iter().find(is_queue_file).map(|it| it.with_file_name("yarn-site.xml"));
        read.or(beside.filter(|it| !it.exists())).filter(|_| file_kind(key) == FileKind::Site)
    };
    file(key).or_else(|| file(neighbour(loaded, key)?)).or_else(site)
}

fn edited(path: &Path, text: &str, change: &Change) -> Option<String> {
    let read = |text: &str| Sources::new().with_text(path, text).load();
    // A queue of Fair's is a key too, with no value.
    let values = |loaded: &Loaded| {
        let set =
            loaded.keys().filter(|key| loaded.setting(key).is_some_and(|it| it.file().is_some()));
        let values =
            set.filter_map(|key| Some((key.to_owned(), loaded.value(key)?.trim().to_owned())));
        BTreeMap::from_iter(values.filter(|(_, value)| !value.is_empty()))
    };
    let loaded = read(text);
    let mut wanted = values(&loaded);
    let file = File { text, loaded: &loaded };
    let guesses = match wanted.insert(change.key.clone(), change.value.clone()) {
        Some(old) => file.replacing(change, &old),
        None if file_kind(&change.key) == FileKind::Allocations => file.with_element(change),
        None => file.with_property(change),
    };
    let spliced =
        guesses.into_iter().map(|(start, end, new)| [&text[..start], &new, &text[end..]].concat());
    spliced.take(MOST_GUESSES).find(|new| values(&read(new)) == wanted)
}

/// Where a piece of the text starts and ends, and what replaces it.
type Edit = (usize, usize, String);

struct File<'a> {
    text: &'a str,
    loaded: &'a Loaded,
}

impl File<'_> {
    /// The offset of the line that sets `key`.
    fn line_of(&self, key: &str) -> usize {
        let line = self.loaded.setting(key).and_then(|it| it.line()).unwrap_or(1);
        self.text.split_inclusive('\n').take(line.saturating_sub(1) as usize).map(str::len).sum()
    }

    /// A line break and the indentation of the line that has `offset`.
    fn break_like(&self, offset: usize) -> String {
        let line = &self.text[self.text[..offset].rfind('\n').map_or(0, |it| it + 1)..];
        let indent = &line[..line.len() - line.trim_start_matches([' ', '\t']).len()];
        format!("{}\n{indent}", if self.text.contains("\r\n") { "\r" } else { "" })
    }

    /// One level of indentation.
    fn level(&self) -> &str {
        let indents = self.text.lines().filter_map(|line| Some(&line[..line.find('<')?]));
        indents
            .filter(|it| !it.is_empty() && it.trim().is_empty())
            .min_by_key(|it| it.len())
            .unwrap_or("  ")
    }

    fn find_from(&self, from: usize, wanted: &str) -> Vec<usize> {
        self.text[from..].match_indices(wanted).map(|(offset, _)| from + offset).collect()
    }

    fn replacing(&self, change: &Change, old: &str) -> Vec<Edit> {
        let is_whole = |&start: &usize| {
            self.text[..start].trim_end().ends_with(['>', '"', '\'', '=', ':', '['])
        };
        let starts = self.find_from(self.line_of(&change.key), old).into_iter().filter(is_whole);
        starts.map(|start| (start, start + old.len(), change.value.clone())).collect()
    }

    fn with_property(&self, Change { key, value }: &Change) -> Vec<Edit> {
        let (text, near) = (self.text, neighbour(self.loaded, key));
        let at = near.and_then(|near| text[..self.line_end(self.line_of(near))].rfind(near));
        let mut edits = Vec::new();
        if let Some((at, start)) = at.and_then(|at| Some((at, text[..at].rfind("<property")?))) {
            let (outer, inner) = (self.break_like(start), self.break_like(at));
            let (name, long) = (format!("<name>{key}</name>"), format!("<value>{value}</value>"));
            let (closing, new) = match &text[start..at] {
                opening if !opening.contains('>') => {
                    ("/>", format!("<property name=\"{key}\" value=\"{value}\"/>"))
                }
                opening if opening.contains('\n') => (
                    "</property>",
                    format!("<property>{inner}{name}{inner}{long}{outer}</property>"),
                ),
                _ => ("</property>", format!("<property>{name}{long}</property>")),
            };
            let end = text[at..].find(closing).map(|offset| at + offset + closing.len());
            edits.extend(end.map(|end| (end, end, outer + &new)));
        } else if let Some(at) = at.filter(|&at| text[..at].ends_with('"')) {
            edits.push((at, at, format!("{key}\": \"{value}\",{}\"", self.break_like(at))));
        } else if let Some(at) = at {
            edits.push((at, at, format!("{key}={value}{}", self.break_like(at))));
        }
        if let Some(end) = text.rfind("</configuration>") {
            let new = format!(
                "{}<property><name>{key}</name><value>{value}</value></property>",
                self.level()
            );
            edits.push((end, end, new + &self.break_like(end)));
        }
        edits
    }

    fn line_end(&self, offset: usize) -> usize {
        self.text[offset..].find('\n').map_or(self.text.len(), |length| offset + length)
    }

    /// A file may leave the root out. To give it an `element`, its queues are enclosed as they stand.
    fn within_new_root(&self, element: &str) -> Option<Edit> {
        let start = self.text.find("<queue ")?;
        let last = self.text.rfind("<queue ").max(self.text.rfind("</queue>"))?;
        let (end, gap) = (last + self.text[last..].find('>')? + 1, self.break_like(start));
        let queues = &self.text[start..end];
        Some((start, end, format!("<queue name=\"root\">{gap}{element}{gap}{queues}{gap}</queue>")))
    }

    /// Adds an element to the nearest queue above it that the allocation file declares.
    fn with_element(&self, Change { key, value }: &Change) -> Vec<Edit> {
        let (mut owner, name) = key.rsplit_once('.').unwrap_or(("", key));
        let mut new = format!("<{name}>{value}</{name}>");
        while self.loaded.setting(owner).is_none()
            && let Some((parent, child)) = owner.rsplit_once('.')
        {
            let tag = if parent == "user" { "user" } else { "queue" };
            (owner, new) = (parent, format!("<{tag} name=\"{child}\">{new}</{tag}>"));
        }
        if key.matches('.').count() == 1 && owner == "root" && self.loaded.setting(owner).is_none()
        {
            return Vec::from_iter(self.within_new_root(&new));
        }
        let tags: &[&str] = if self.loaded.setting(owner).is_some() {
            &["queue", "pool", "user"]
        } else {
            &["allocations"]
        };
        let starts = tags.iter().flat_map(|tag| {
            self.find_from(self.line_of(owner), &format!("<{tag}"))
                .into_iter()
                .map(move |it| (it, tag))
        });
        let edit = |(start, tag): (usize, &&str)| {
            let end = start + self.text[start..].find('>')?;
            let is_spread = self.text[end + 1..self.line_end(end)].trim().is_empty();
            Some(match (self.text[..end].ends_with('/'), is_spread) {
                (true, _) => (end - 1, end + 1, format!(">{new}</{tag}>")),
                (false, true) => {
                    (end + 1, end + 1, format!("{}{}{new}", self.break_like(start), self.level()))
                }
                (false, false) => (end + 1, end + 1, new.clone()),
            })
        };
        starts.filter_map(edit).collect()
    }
}
