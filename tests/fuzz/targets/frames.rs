//! All that a peer may send on a connection, and the requests in its calls.

#![no_main]

use std::net::Ipv4Addr;

use bytes::BytesMut;
use niddy_hadoop_rpc::{Passwords, Protection, Security, Session, Step};
use niddy_yarn_protocol::{Message, Units, client, master, tracker};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    for simple in [true, false] {
        let passwords: Box<Passwords> = Box::new(|_| Ok(b"known to no input".to_vec()));
        let protection = Protection::ALL.to_vec();
        let security = Security { tokens: Some(passwords), kerberos: None, simple, protection };
        let (mut session, mut input) =
            (Session::new(Ipv4Addr::LOCALHOST.into(), 4096, security), BytesMut::from(bytes));
        loop {
            match session.step(&mut input) {
                Err(_) | Ok(Step::Read) => break,
                Ok(Step::Introduced(..)) => assert!(simple, "it got in without a token"),
                Ok(Step::Call { body, .. }) => read_requests(&body),
                Ok(_) => {}
            }
        }
    }
    read_requests(bytes);
    niddy_hadoop_rpc::unwrap_under_fixed_keys(bytes);
});

fn read_requests(body: &[u8]) {
    let units = Units::new(&[niddy_rm_core::records::ResourceType::new("gpu")]);
    let submitted =
        client::Submit::decode(body).into_iter().flat_map(|it| it.submission.master_requests);
    let asked = master::Allocate::decode(body).into_iter().flat_map(|it| it.asks);
    submitted.chain(asked).for_each(|ask| drop(units.read_request(&ask)));
    if let Ok(node) = tracker::Register::decode(body) {
        drop((node.node.read(), units.read(&node.size)));
    }
    let statuses = tracker::Heartbeat::decode(body).into_iter().flat_map(|it| it.status.containers);
    statuses.for_each(|status| drop(status.read()));
}
