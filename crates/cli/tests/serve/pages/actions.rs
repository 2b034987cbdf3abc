//! Killing, moving and setting priorities from the pages.

use std::fs;

use super::*;
use crate::assert_has;
use crate::peers::ann;
use crate::web::Reply;

const FORM: &str = "Content-Type: application/x-www-form-urlencoded";

fn site() -> Site {
    let site = Site::new().with_acls().with("niddy.web.secret-file", "secret");
    fs::write(site.path("secret"), "purl").unwrap();
    site.with("yarn.cluster.max-application-priority", "10")
}

fn header<'a>(reply: &'a Reply, start: &str) -> &'a str {
    let found = reply.head.lines().find_map(|line| line.strip_prefix(start));
    found.unwrap_or_else(|| panic!("no {start} in {}\n{}", reply.head, text_of(&reply.body)))
}

/// Gives the header with which a browser then calls.
async fn sign_in(web: Web, user: &str) -> String {
    let reply =
        web.send("POST /cluster/sign-in", &[FORM], &format!("user={user}&secret=purl")).await;
    let token = header(&reply, "set-cookie: niddy.sign-in=").split(';').next().unwrap();
    format!("Cookie: niddy.sign-in={token}")
}

/// Takes the first step, and gives the address of the confirmation and its proof.
async fn propose(web: Web, cookie: &str, path: &str, body: &str) -> (String, String) {
    let reply = web.send(&format!("POST {path}"), &[FORM, cookie], body).await;
    let (address, proof) = header(&reply, "location: ").split_once('#').unwrap();
    (address.to_owned(), proof.to_owned())
}

async fn confirm(web: Web, (address, proof): &(String, String)) -> u16 {
    web.send(&format!("POST {address}"), &[FORM, "Origin: null"], &format!("proof={proof}"))
        .await
        .status
}

#[tokio::test]
async fn whoever_has_signed_in_acts_after_a_confirmation_under_the_acls_and_the_audit() {
    let site = with_queues(
        site(),
        "root.acl_submit_applications=boss\nroot.a.acl_submit_applications=ann",
    );
    let (process, server) = site.start();
    let (web, id) = (process.web(), ann(server).await.submit(job("a")).await.unwrap());
    let (owner, boss, other) =
        (sign_in(web, "ann").await, sign_in(web, "boss").await, sign_in(web, "bo").await);
    let path = |action| format!("/cluster/app/{id}/{action}");
    let field = async |name: &str| web.rest(&format!("apps/{id}/{name}")).await[name].take();

    // Whatever name the address gives, the action is of the one who signed in.
    let as_boss = format!("{}?user.name=boss", path("kill"));
    assert_eq!(confirm(web, &propose(web, &other, &as_boss, "").await).await, 403);
    assert_eq!(confirm(web, &propose(web, &owner, &path("move"), "queue=root.b").await).await, 403);
    assert_eq!(confirm(web, &propose(web, &boss, &path("move"), "queue=root.b").await).await, 303);
    assert_eq!(
        confirm(web, &propose(web, &owner, &path("priority"), "priority=7").await).await,
        303
    );
    assert_eq!(
        [field("queue").await, field("priority").await],
        [serde_json::json!("root.b"), 7.into()]
    );

    let kill = propose(web, &owner, &path("kill"), "").await;
    assert_has(read(web, &kill.0).await, "Kill this application?");
    assert_eq!(field("state").await, "ACCEPTED");
    assert_eq!([confirm(web, &kill).await, confirm(web, &kill).await], [303, 410]);
    assert_eq!(field("state").await, "KILLED");

    let audit = site
        .await_log("rm-audit.log", "USER=ann\tIP=127.0.0.1\tOPERATION=Kill Application Request")
        .await;
    let kills = audit.lines().filter(|line| line.contains("Kill Application Request"));
    let kills = kills.map(|line| (line.contains("USER=bo\t"), line.contains("RESULT=SUCCESS")));
    assert_eq!(Vec::from_iter(kills), [(true, false), (false, true)], "{audit}");
}

#[tokio::test]
async fn nothing_is_done_without_a_sign_in_from_another_site_or_without_the_proof() {
    let site = site();
    let (process, server) = site.start();
    let (web, id) = (process.web(), ann(server).await.submit(job("a")).await.unwrap());
    let wrong = web.send("POST /cluster/sign-in", &[FORM], "user=ann&secret=knit").await;
    assert!(wrong.status == 403 && !wrong.head.contains("set-cookie"), "{}", wrong.head);
    site.await_log("rm-audit.log", "OPERATION=Sign In").await;

    let (cookie, kill) = (sign_in(web, "ann").await, format!("/cluster/app/{id}/kill"));
    let request = format!("POST {kill}?user.name=ann");
    for headers in [
        &["Cookie: niddy.user=ann"][..],
        &["Cookie: niddy.sign-in=guess"],
        &[&cookie, "Origin: http://other.invalid"],
        &[&cookie, "Origin: null"],
        &[&cookie, "Sec-Fetch-Site: same-site"],
    ] {
        assert_eq!(web.send(&request, headers, "").await.status, 403, "{headers:?}");
    }
    assert_eq!(web.send(&format!("GET {kill}"), &[&cookie], "").await.status, 404);
    let (address, proof) = propose(web, &cookie, &kill, "").await;
    let page = web.get(&address).await;
    assert!(page.head.contains("sandbox allow-forms") && !page.body.contains(&proof));
    let refused = web.send(&format!("GET {address}"), &["Host: other.invalid"], "").await;
    assert!(refused.status == 403 && refused.head.contains("sandbox allow-forms"));
    assert_eq!(confirm(web, &(address, String::new())).await, 403);

    web.send("POST /cluster/sign-out", &[&cookie], "").await;
    assert_eq!(web.send(&request, &[&cookie], "").await.status, 403);
    assert_eq!(web.rest(&format!("apps/{id}/state")).await["state"], "ACCEPTED");
    let away = web
        .send("POST /cluster/sign-in", &[FORM], "user=ann&secret=purl&next=//other.invalid")
        .await;
    assert_eq!(header(&away, "location: "), "/cluster");
}

#[tokio::test]
async fn with_no_way_to_sign_in_the_page_says_how_to_turn_it_on() {
    let site = Site::new();
    let (process, server) = site.start();
    let id = ann(server).await.submit(job("a")).await.unwrap();
    assert_has(
        read(process.web(), &format!("/cluster/app/{id}")).await,
        "To turn it on, set niddy.web.secret-file",
    );
    assert_eq!(
        process.web().send("POST /cluster/sign-in", &[FORM], "user=ann&secret=").await.status,
        403
    );
}
