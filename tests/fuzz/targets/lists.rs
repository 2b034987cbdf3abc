//! The small lists: users' groups, hosts as text and as XML, and the table of racks.

#![no_main]

use std::sync::LazyLock;

use niddy_config::{Loaded, Sources};
use niddy_workload::{Encoding, Workload};
use tempfile::TempDir;

static SITE: LazyLock<(TempDir, Loaded)> = LazyLock::new(|| {
    let folder = TempDir::new().unwrap();
    let path = |name| folder.path().join(name).display().to_string();
    let sources = Sources::new()
        .with_override("yarn.resourcemanager.nodes.include-path", path("list"))
        .with_override("yarn.resourcemanager.nodes.exclude-path", path("list.xml"))
        .with_override("net.topology.table.file.name", path("list"))
        .with_override("net.topology.node.switch.mapping.impl", "TableMapping");
    (folder, sources.load())
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let _ = Workload::default().parse_groups("input", bytes, Encoding::default());
    for name in ["list", "list.xml"] {
        std::fs::write(SITE.0.path().join(name), bytes).unwrap();
    }
    // No text is both a list of names and a list in XML.
    assert!(!niddy_server::check(&SITE.1).is_empty());
});
