//! The four ports. Each finds out who calls, decodes the call, and has the service answer it.

mod admin;
mod callers;
mod clients;
mod ha;
mod masters;
mod tokens;
mod tracker;

use std::sync::LazyLock;

use niddy_hadoop_rpc::{Call, Caller, Fault, Proof, Responder};
use niddy_service::{Refusal, Service, User, View, Viewer};
use niddy_yarn_protocol::common::Empty;
use niddy_yarn_protocol::{Message, exception};
use tokio::sync::Semaphore;

pub(crate) use self::admin::Admin;
pub(crate) use self::clients::Clients;
pub(crate) use self::masters::Masters;
pub(crate) use self::tracker::Tracker;
use crate::link::{Answer, Link};
use crate::logs::Audit;

/// So that lists never take more than half of the cores from the scheduler.
static LISTS: LazyLock<Semaphore> = LazyLock::new(|| {
    Semaphore::new(std::thread::available_parallelism().map_or(1, |it| (it.get() / 2).clamp(1, 4)))
});

fn fault(refusal: Refusal) -> Fault {
    match refusal {
        Refusal::Unknown(id) => Fault::new(
            exception::APPLICATION_NOT_FOUND,
            format!(
                "Application with id '{id}' doesn't exist in RM. Please check that the job \
                 submission was successful."
            ),
        ),
        // Hadoop's `RPCUtil.getRemoteException` wraps it, and clients look for its name.
        Refusal::Forbidden(why) => failure(format!("java.security.AccessControlException: {why}")),
        Refusal::Exception(class, why) => Fault::new(class, why),
        Refusal::NotActive => Fault::standby(refusal.to_string()),
        Refusal::Invalid(why) | Refusal::Unavailable(why) => failure(why),
    }
}

fn failure(why: impl Into<String>) -> Fault {
    Fault::new(exception::OTHER, why)
}

fn unsupported(call: Call) {
    let method = String::from_iter(call.method.chars().take(100));
    call.responder.fail(&Fault::no_such_method(format!("niddy does not support {method}")));
}

/// The call's request and the way to answer it. One that cannot be decoded is answered here.
fn decode<R: Message + Default>(call: Call) -> Option<(R, Responder)> {
    match R::decode(call.body) {
        Ok(request) => Some((request, call.responder)),
        Err(why) => {
            call.responder.fail(&failure(why.to_string()));
            None
        }
    }
}

/// For a call that is answered at once.
fn answer<R: Message + Default, A: Message>(
    link: &Link,
    call: Call,
    work: impl FnOnce(&mut Service, R) -> Result<A, Refusal>,
) {
    let Some((request, responder)) = decode(call) else { return };
    if let Some(result) = link.call(|service| work(service, request)) {
        responder.answer(result.map_err(fault));
    }
}

/// For a change whose response is empty.
fn done(responder: Responder) -> impl Answer {
    |_: &Service, result: Result<(), Refusal>| {
        responder.answer(result.map(|()| Empty {}).map_err(fault))
    }
}

/// For a list. It is built from the view, in the pool.
async fn list<R: Message + Default + 'static, A: Message>(
    link: &Link,
    user: User,
    call: Call,
    build: impl FnOnce(&View, &Viewer, R) -> A + Send + 'static,
) {
    let Some((request, responder)) = decode(call) else { return };
    let place = LISTS.acquire().await;
    let Some(view) = link.view().await else { return };
    let Some(viewer) = link.call(|service| service.viewer(user, &view)) else { return };
    tokio::task::spawn_blocking(move || {
        responder.succeed(&build(&view, &viewer, request));
        drop(place);
    });
}

async fn user_named(link: &Link, name: &str) -> Result<User, Fault> {
    if let Some(user) = link.site().known_user(name) {
        return Ok(user);
    }
    let name = name.to_owned();
    link.look_up(move |site| site.user(&name)).await.map_err(fault)
}

/// The user that a caller acts for, if it may. `target` is for the audit log.
async fn identify(link: &Link, call: &Call, target: &str) -> Result<User, Fault> {
    let Caller { user, real_user, address, proof } = &*call.caller;
    let user = user_named(link, user).await?;
    let user = User { real_user: real_user.clone(), address: Some(*address), ..user };
    // A token's real user was checked when it was issued.
    if let Some(real) = real_user.as_ref().filter(|_| !matches!(proof, Proof::Token(_)))
        && !link.site().reading().proxy_users.allow(real, *address, &user).await
    {
        let why =
            format!("User: {real} is not allowed to impersonate {} from {address}", user.name);
        let entry = Audit::new(&user, &call.method, target);
        link.logs().audit(&entry, Err(&Refusal::Forbidden(why.clone())));
        return Err(Fault::unauthorised(why));
    }
    Ok(user)
}
