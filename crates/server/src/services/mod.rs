//! The four ports. Each decodes a call on the network thread and has the core's thread answer it.

mod admin;
mod clients;
mod masters;
mod tracker;

use std::net::IpAddr;

use niddy_hadoop_rpc::{Call, Caller, Fault, Responder};
use niddy_yarn_protocol::{Message, exception};
use tokio::sync::Semaphore;

pub(crate) use self::admin::{Admin, follow_allocation_file};
pub(crate) use self::clients::Clients;
pub(crate) use self::masters::Masters;
pub(crate) use self::tracker::Tracker;
use crate::books::Turn;
use crate::link::Link;
use crate::site::{Site, User};

/// Each lookup starts a process, and thousands of nodes may register at once.
static LOOKUPS: Semaphore = Semaphore::const_new(8);

fn failure(why: impl Into<String>) -> Fault {
    Fault::new(exception::OTHER, why)
}

fn admits(link: &Link, address: IpAddr) -> Result<(), Fault> {
    match link.site().options().listen.admits(address) {
        true => Ok(()),
        false => Err(Fault::forbidden(format!("{address} is not in niddy.allowed-addresses"))),
    }
}

fn lacking(call: Call) {
    let method = String::from_iter(call.method.chars().take(100));
    call.responder.fail(&Fault::no_such_method(format!("niddy does not support {method}")));
}

/// The call's request and the way to answer it. One that cannot be decoded is answered here.
fn open<R: Message + Default>(call: Call) -> Option<(R, Responder)> {
    match R::decode(call.body) {
        Ok(request) => Some((request, call.responder)),
        Err(why) => {
            call.responder.fail(&failure(why.to_string()));
            None
        }
    }
}

/// Has `work` see to a call on the core's thread.
fn hand_on<R: Message + Default + 'static>(
    link: &Link,
    call: Call,
    work: impl FnOnce(&mut Turn, R, Responder) + Send + 'static,
) {
    if let Some((request, responder)) = open(call) {
        link.run(move |turn| work(turn, request, responder));
    }
}

/// The same for a heartbeat, which takes less time than handing it on would.
fn take_heartbeat<R: Message + Default + 'static>(
    link: &Link,
    call: Call,
    work: impl FnOnce(&mut Turn, R, Responder) + Send + 'static,
) {
    if let Some((request, responder)) = open(call) {
        link.run_at_once(move |turn| work(turn, request, responder));
    }
}

/// Like [`hand_on`], for a call that is answered at once.
fn answer<R: Message + Default + 'static, A: Message>(
    link: &Link,
    call: Call,
    work: impl FnOnce(&mut Turn, R) -> Result<A, Fault> + Send + 'static,
) {
    hand_on(link, call, |turn, request, responder| responder.answer(work(turn, request)));
}

/// Does what may block, off the network thread.
async fn look_up<T: Send + 'static>(
    link: &Link,
    work: impl FnOnce(&Site) -> T + Send + 'static,
) -> Result<T, Fault> {
    let (link, _place) = (link.clone(), LOOKUPS.acquire().await);
    tokio::task::spawn_blocking(move || work(link.site()))
        .await
        .map_err(|it| failure(it.to_string()))
}

async fn user_named(link: &Link, name: &str) -> Result<User, Fault> {
    if let Some(user) = link.site().known_user(name) {
        return Ok(user);
    }
    let name = name.to_owned();
    look_up(link, move |site| site.user(&name)).await
}

/// The user that a caller acts for, if it may.
async fn identify(link: &Link, caller: &Caller) -> Result<User, Fault> {
    let (user, address) = (user_named(link, &caller.user).await?, caller.address);
    if let Some(real) = &caller.real_user
        && !link.site().options().proxy_users.allow(real, address, &user).await
    {
        let why =
            format!("User: {real} is not allowed to impersonate {} from {address}", user.name);
        return Err(Fault::forbidden(why));
    }
    Ok(user)
}
