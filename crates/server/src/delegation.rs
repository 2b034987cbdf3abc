//! Delegation tokens, over RPC or REST. Each change is answered once it is durable, and audited.

use std::sync::mpsc;

use niddy_service::{Refusal, Service, Ticket, TokenCaller, User};
use niddy_yarn_protocol::common::Token;
use niddy_yarn_protocol::token::Key;

use crate::changes::CLIENT_SERVICE;
use crate::link::Link;
use crate::logs::Audit;

/// Each takes a caller that is `None` if it has shown only a token.
impl Link {
    pub(crate) fn issue_token(
        &self,
        user: &User,
        caller: Option<TokenCaller>,
        renewer: &str,
        answer: impl FnOnce(Result<Token, Refusal>) + Send + 'static,
    ) {
        let renewer = self.site().options().security.names.short_name(renewer);
        let renewer = renewer.and_then(|it| {
            (it.len() <= 256).then_some(it).ok_or("the renewer's name is too long".to_owned())
        });
        let issue = |service: &mut Service| {
            service.issue_token(&allowed(caller, "issued")?, &renewer?, Key::random)
        };
        self.change_token(user, "Get Delegation Token", issue, answer);
    }

    /// It answers with the new expiry.
    pub(crate) fn renew_token(
        &self,
        user: &User,
        caller: Option<TokenCaller>,
        token: &Token,
        answer: impl FnOnce(Result<i64, Refusal>) + Send + 'static,
    ) {
        let renew =
            |service: &mut Service| service.renew_token(&allowed(caller, "renewed")?, token);
        self.change_token(user, "Renew Delegation Token", renew, answer);
    }

    pub(crate) fn cancel_token(
        &self,
        user: &User,
        caller: Option<TokenCaller>,
        token: &Token,
        answer: impl FnOnce(Result<(), Refusal>) + Send + 'static,
    ) {
        let cancel = |service: &mut Service| {
            Ok((service.cancel_token(&allowed(caller, "cancelled")?, token)?, ()))
        };
        self.change_token(user, "Cancel Delegation Token", cancel, answer);
    }

    fn change_token<T: Send + 'static>(
        &self,
        user: &User,
        operation: &str,
        change: impl FnOnce(&mut Service) -> Result<(Ticket, T), Refusal>,
        answer: impl FnOnce(Result<T, Refusal>) + Send + 'static,
    ) {
        let (sender, value) = mpsc::channel();
        let change = |service: &mut Service| {
            change(service).map(|(ticket, value)| (ticket, sender.send(value)).0)
        };
        self.change(Audit::new(user, operation, CLIENT_SERVICE), change, move |_, result| {
            answer(result.and_then(|()| value.try_recv().map_err(|_| Refusal::NotActive)));
        });
    }
}

fn allowed(caller: Option<TokenCaller>, verb: &str) -> Result<TokenCaller, Refusal> {
    let why = || format!("Delegation Token can be {verb} only with kerberos authentication");
    caller.ok_or_else(|| Refusal::Forbidden(why()))
}
