//! Topology files, the shorthand of `--nodes`, and the replies of a snapshot, parted by zero bytes.

#![no_main]

use niddy_workload::{Encoding, Nodes, Snapshot};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Err(error) = Nodes::parse("input", bytes) {
        assert!(error.to_string().contains("input"), "{error}");
    }
    // Anything else would be taken for the name of a file.
    if let Ok(text) = str::from_utf8(bytes)
        && text.starts_with(|first: char| first.is_ascii_digit())
    {
        let _ = (Nodes::from_arguments(&[text]), niddy_workload::container_size(text));
    }
    let parts = bytes.split(|&byte| byte == 0).map(|part| ("input".to_owned(), part.to_vec()));
    if let [apps, nodes, rest @ ..] = &Vec::from_iter(parts)[..] {
        let _ = Snapshot::parse(apps, nodes, rest.first(), Encoding::default());
    }
});
