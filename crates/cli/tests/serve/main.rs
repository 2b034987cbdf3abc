//! `niddy serve`, called over real RPC by simulated users, nodes and masters.

mod access;
mod crashes;
mod frames;
mod lifetimes;
mod logs;
mod membership;
mod pages;
mod peers;
mod proxy;
mod refreshes;
mod released;
mod rest;
mod restart;
mod rules;
mod site;
mod space;
mod tokens;
mod tools;
mod viewers;
mod web;

use std::time::Duration;

use niddy_fakes::Answer;
use niddy_hadoop_rpc::{ClientError, Fault};

/// How long anything may take, on a machine that is very busy.
const PATIENCE: Duration = Duration::from_secs(60);

/// Tries until there is a result.
async fn eventually<T>(what: &str, mut attempt: impl AsyncFnMut() -> Option<T>) -> T {
    let attempts = async {
        loop {
            match attempt().await {
                Some(result) => return result,
                None => tokio::time::sleep(Duration::from_millis(5)).await,
            }
        }
    };
    let result = tokio::time::timeout(PATIENCE, attempts).await;
    result.unwrap_or_else(|_| panic!("gave up waiting for {what}"))
}

/// Why the server said no.
#[track_caller]
fn refusal<T>(answer: Answer<T>) -> Fault {
    match answer {
        Err(ClientError::Fault(fault)) => fault,
        Err(ClientError::Io(error)) => panic!("the server gave no reason: {error}"),
        Ok(_) => panic!("the server did not refuse"),
    }
}

#[track_caller]
fn assert_has(text: impl ToString, part: &str) {
    let text = text.to_string();
    assert!(text.contains(part), "{part:?} is not in:\n{text}");
}
