//! Which rules the server plays, and which a question put to it does.

use std::process::Command;

use serde_json::Value;

use crate::site::Site;

#[test]
fn a_question_put_to_the_server_is_answered_under_its_rules() {
    let played = |site: Site, arguments: &[&str]| {
        let (server, _) = site.start();
        let mut explain = Command::new(env!("CARGO_BIN_EXE_niddy"));
        explain
            .args(["explain", "--json", "--server", &server.web().0.to_string()])
            .args(arguments);
        let output = explain.current_dir(site.path("")).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        serde_json::from_slice::<Value>(&output.stdout).unwrap()["rules"].clone()
    };
    assert_eq!(played(Site::new(), &["."]), "mended");
    // With no folder the queues come from the server's replies, although it has no node.
    assert_eq!(played(Site::new(), &[]), "mended");
    assert_eq!(played(Site::new(), &[".", "--set=niddy.rules=hadoop"]), "hadoop");
    assert_eq!(played(Site::new().with("niddy.rules", "global"), &["."]), "global");
}
