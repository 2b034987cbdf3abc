//! The lists of nodes that may and may not join.

use std::collections::HashMap;
use std::net::{IpAddr, ToSocketAddrs};
use std::path::Path;

use niddy_config::Properties;
use niddy_service::HostLists;
use xml::common::Position;
use xml::reader::{EventReader, XmlEvent};

use super::refuse_file;

/// Host names in lower case or addresses, each with its own time to drain in, in seconds.
type List = HashMap<String, Option<i64>>;
/// A message, and its line.
type Problem = (String, Option<u32>);

/// The keys for the included and the excluded, with their files.
pub(super) fn paths(keys: &Properties) -> [(String, Option<String>); 2] {
    ["include", "exclude"].map(|which| {
        let key = format!("yarn.resourcemanager.nodes.{which}-path");
        let path = keys.trimmed(&key);
        (key, path)
    })
}

/// Many sites name a list of excluded hosts before they have one. Any other missing file is an error,
/// since going on without it would let nodes in.
pub(super) fn read(keys: &Properties, in_force: &HostLists) -> HostLists {
    let [included, excluded] = paths(keys).map(|(key, path)| {
        let Some(path) = path else { return List::new() };
        let may_be_missing = key.ends_with("exclude-path") && in_force.excluded.is_empty();
        let path = Path::new(&path);
        let parsed = match std::fs::read(path) {
            Ok(bytes) if path.extension().is_some_and(|it| it == "xml") => from_xml(&bytes),
            Ok(bytes) => from_text(&bytes),
            Err(why) if may_be_missing && why.kind() == std::io::ErrorKind::NotFound => {
                keys.warn_of(&key, "there is no such file, so no node is excluded");
                return List::new();
            }
            Err(why) => {
                keys.refuse(&key, &format!("cannot read it: {why}"));
                return List::new();
            }
        };
        parsed.map_err(|(message, line)| refuse_file(keys, path, line, message)).unwrap_or_default()
    });
    HostLists { included, excluded }
}

/// Names between spaces, and comments from `#`.
fn from_text(bytes: &[u8]) -> Result<List, Problem> {
    let text = str::from_utf8(bytes).map_err(|_| ("the file is not UTF-8".to_owned(), None))?;
    let mut list = List::new();
    for (number, line) in (1..).zip(text.trim_start_matches('\u{feff}').lines()) {
        for name in line.split('#').next().unwrap_or_default().split_whitespace() {
            if !name.chars().all(|it| it.is_ascii_alphanumeric() || ".-_:".contains(it)) {
                let message = format!("{name:?} is not a host name or an address");
                return Err((message, Some(number)));
            }
            list.insert(name.to_ascii_lowercase(), None);
        }
    }
    Ok(list)
}

/// `<hosts><host><name>a, b</name><timeout>60</timeout></host></hosts>`
fn from_xml(bytes: &[u8]) -> Result<List, Problem> {
    let mut list = List::new();
    let (mut text, mut names, mut timeout) = (String::new(), String::new(), None);
    let mut events = EventReader::new(bytes);
    loop {
        let event = events.next();
        let line = u32::try_from(events.position().row + 1).ok();
        match event.map_err(|why| (why.to_string(), line))? {
            XmlEvent::StartElement { .. } => text.clear(),
            XmlEvent::Characters(more) | XmlEvent::CData(more) => text += &more,
            XmlEvent::EndElement { name } => match &*name.local_name {
                "name" => names = text.to_ascii_lowercase(),
                "timeout" => {
                    let wrong = |_| (format!("{text:?} is not a number of seconds"), line);
                    timeout = Some(text.trim().parse().map_err(wrong)?);
                }
                "host" => {
                    let (names, timeout) = (std::mem::take(&mut names), timeout.take());
                    let names = names.split(',').map(str::trim).filter(|name| !name.is_empty());
                    list.extend(names.map(|name| (name.to_owned(), timeout)));
                }
                "hosts" => {}
                other => return Err((format!("a list of hosts has no <{other}>"), line)),
            },
            XmlEvent::EndDocument => return Ok(list),
            _ => {}
        }
    }
}

/// What a host name stands for, as Hadoop's `NetUtils.normalizeHostName` finds it. It may block.
pub(crate) fn address_of(host: &str) -> Option<IpAddr> {
    Some((host, 0).to_socket_addrs().ok()?.min_by_key(|it| it.is_ipv6())?.ip())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_as_people_save_it_names_the_same_hosts() {
        let messy = "\u{feff}# old rack\r\nWorker1  10.0.0.7\t# for now\r\n\r\n";
        let clean = from_text(b"worker1\n10.0.0.7\n").unwrap();
        assert_eq!((from_text(messy.as_bytes()).unwrap(), clean.len()), (clean, 2));
        let problem = ("\"b,c\" is not a host name or an address".to_owned(), Some(2));
        assert_eq!(from_text(b"a\nb,c"), Err(problem));
    }

    #[test]
    fn xml_gives_each_host_its_own_time_to_drain() {
        let xml = b"<hosts><host><name>a, b</name><timeout>60</timeout></host>
                    <host><name>c</name></host></hosts>";
        let lists = HostLists { included: List::new(), excluded: from_xml(xml).unwrap() };
        let address = std::net::IpAddr::from([10, 0, 0, 1]);
        let seconds = ["a", "b", "c"].map(|host| lists.drain_seconds(host, address));
        assert_eq!(seconds, [Some(60), Some(60), None]);
        assert!(!lists.admits("c", address) && lists.admits("d", address));
    }
}
