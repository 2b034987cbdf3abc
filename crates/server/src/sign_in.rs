//! Signing in to the pages: Hadoop's `AuthenticationFilter` and `DelegationTokenAuthenticationFilter`.

use std::net::IpAddr;

use niddy_security::{cookie, http};
use niddy_service::{Offered, Refusal, SignedIn, TokenCaller, User};

use crate::clock::wall_time;
use crate::link::Link;
use crate::logs::Audit;

impl Link {
    /// It may block.
    pub(crate) fn sign_in(&self, offered: &Offered, address: IpAddr) -> Result<SignedIn, Refusal> {
        let signed_in = self
            .prove(offered, address)
            .and_then(|it| self.impersonate(it, offered.acts_for, address));
        // A client's first request has no ticket, and only asks whether one is needed.
        let has_tried =
            offered.ticket.is_some() || offered.cookie.is_some() || offered.token.is_some();
        if let Err((name, why)) = signed_in.as_ref().map_err(Clone::clone)
            && has_tried
        {
            let user = User { name, address: Some(address), ..User::default() };
            self.logs().audit(&Audit::new(&user, "Sign In", "RMWebService"), Err(&why));
        }
        signed_in.map_err(|(_, why)| why)
    }

    /// An error has who the caller turned out to be. It is `Invalid` if a ticket could mend it.
    fn prove(&self, offered: &Offered, address: IpAddr) -> Result<SignedIn, (String, Refusal)> {
        let (options, unknown) = (self.site().options(), |why| ("UNKNOWN".to_owned(), why));
        let (names, now) = (&options.security.names, wall_time());
        let settings =
            options.security.sign_in.as_ref().ok_or_else(|| unknown(Refusal::NotActive))?;
        let short = |name: &str| {
            names.short_name(name).map_err(|why| (name.to_owned(), Refusal::Forbidden(why)))
        };
        let user = |name: &str, real_user| User {
            real_user,
            address: Some(address),
            ..self.site().user(name)
        };
        let mut headers = Vec::new();
        let kept = offered.cookie.map(|value| cookie::verify(value, now, &settings.secret));
        let (name, principal) = match (&offered.token, offered.ticket, kept) {
            (Some(token), ..) => {
                let claim = self
                    .call(|service| service.verify_token(token))
                    .ok_or_else(|| unknown(Refusal::NotActive))?;
                let claim = claim.map_err(|why| unknown(Refusal::Forbidden(why)))?;
                let real_user = claim
                    .real_user
                    .as_deref()
                    .filter(|it| !it.is_empty())
                    .map(short)
                    .transpose()?;
                return Ok(SignedIn {
                    user: user(&short(claim.owner())?, real_user),
                    token_caller: None,
                    headers,
                });
            }
            (_, Some(ticket), _) => {
                let accepted = http::accept(&settings.login, ticket);
                let (principal, proof) =
                    accepted.map_err(|why| unknown(Refusal::Forbidden(why)))?;
                let (name, until) =
                    (short(&principal)?, now + settings.validity.as_millis() as u64);
                let domain = settings
                    .cookie_domain
                    .as_ref()
                    .map(|it| format!("; Domain={it}"))
                    .unwrap_or_default();
                let secure = if options.security.https.is_some() { "; Secure" } else { "" };
                let set = |value| {
                    format!("{}=\"{value}\"; Path=/{domain}{secure}; HttpOnly", cookie::NAME)
                };
                headers.push(("www-authenticate", proof));
                headers.extend(
                    cookie::sign(&name, &principal, until, &settings.secret)
                        .map(|it| ("set-cookie", set(it))),
                );
                (name, principal)
            }
            (.., Some(kept)) => kept.map_err(|why| unknown(why.to_owned().into()))?,
            (.., None) => return Err(unknown("Authentication required".to_owned().into())),
        };
        let token_caller =
            Some(TokenCaller { full_name: principal, name: name.clone(), real_user: None });
        Ok(SignedIn { user: user(&name, None), token_caller, headers })
    }

    fn impersonate(
        &self,
        own: SignedIn,
        name: Option<&str>,
        address: IpAddr,
    ) -> Result<SignedIn, (String, Refusal)> {
        let Some(name) = name.filter(|name| *name != own.user.name) else { return Ok(own) };
        let (real, proxy_users) = (own.user.name, self.site().reading().proxy_users);
        let is_sound = name.len() <= 256 && !name.contains(char::is_control);
        let user = is_sound.then(|| User {
            real_user: Some(real.clone()),
            address: Some(address),
            ..self.site().user(name)
        });
        let is_allowed =
            |user: &User| self.renewer().runtime.block_on(proxy_users.allow(&real, address, user));
        let Some((caller, user)) = own.token_caller.zip(user.filter(is_allowed)) else {
            let why = format!("User: {real} is not allowed to impersonate {name:.256}");
            return Err((real, Refusal::Forbidden(why)));
        };
        let caller = TokenCaller {
            full_name: name.to_owned(),
            name: name.to_owned(),
            real_user: Some(caller.full_name),
        };
        Ok(SignedIn { user, token_caller: Some(caller), headers: own.headers })
    }
}
