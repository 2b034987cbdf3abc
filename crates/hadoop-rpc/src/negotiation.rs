//! The server's side of the SASL handshake: what it offers, and how a caller proves who it is.

use niddy_gssapi::{Context, Credentials, Login};

use crate::frame::{Sasl, SaslMethod};
use crate::protection::Layer;
use crate::{Fault, Protection, digest, kerberos};

/// Gives the password of a token's identifier, or why it has none.
pub type Passwords = dyn Fn(&[u8]) -> Result<Vec<u8>, Fault> + Send + Sync;

/// How callers of one port may say who they are.
pub struct Security {
    /// With a token.
    pub tokens: Option<Box<Passwords>>,
    /// With a ticket for this principal.
    pub kerberos: Option<Login>,
    /// By their word.
    pub simple: bool,
    /// The levels that those with a token or a ticket may choose from.
    pub protection: Vec<Protection>,
}

/// What a caller has proved.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Proof {
    /// Nothing.
    None,
    /// That it holds the token with this identifier.
    Token(Vec<u8>),
    /// That it is this principal.
    Kerberos(String),
}

impl Security {
    /// Everybody's word is taken.
    pub fn simple() -> Self {
        let protection = vec![Protection::Authentication];
        Self { tokens: None, kerberos: None, simple: true, protection }
    }

    /// In the words of Hadoop's `Server`, which clients show.
    pub(crate) fn lacks(&self, method: &str) -> Fault {
        let offered = [
            self.tokens.as_ref().map(|_| "TOKEN"),
            self.kerberos.as_ref().map(|_| "KERBEROS"),
            self.simple.then_some("SIMPLE"),
        ];
        let offered = Vec::from_iter(offered.into_iter().flatten()).join(", ");
        let why = format!("{method:.20} authentication is not enabled.  Available:[{offered}]");
        Fault::forbidden(why).closing()
    }
}

pub(crate) enum Negotiation {
    NotBegun,
    /// With the nonce of the challenge to a token's holder.
    Offered(String),
    Accepting(Context),
    AwaitingLevel(Context),
}

/// What follows from a caller's message.
pub(crate) enum Progress {
    More(Negotiation),
    Done(Proof, Option<Layer>),
}

impl Negotiation {
    /// Takes the caller's next message, and gives the reply.
    pub(crate) fn step(self, sasl: &Sasl, port: &Security) -> Result<(Sasl, Progress), Fault> {
        match (self, sasl.state) {
            (Self::NotBegun, Sasl::NEGOTIATE) => Ok(offer(port)),
            (Self::Offered(nonce), Sasl::INITIATE) => initiate(sasl, &nonce, port),
            (Self::Accepting(mut context), Sasl::RESPONSE) if context.is_established() => {
                let levels = kerberos::levels(&mut context, &port.protection)?;
                let reply = Sasl::with_token(Sasl::CHALLENGE, levels);
                Ok((reply, Progress::More(Self::AwaitingLevel(context))))
            }
            (Self::Accepting(context), Sasl::RESPONSE) => accept(context, sasl),
            (Self::AwaitingLevel(mut context), Sasl::RESPONSE) => {
                let level = kerberos::common_level(&mut context, sasl.token(), &port.protection)?;
                let proof = Proof::Kerberos(context.caller().unwrap_or_default().to_owned());
                Ok((Sasl::success(), Progress::Done(proof, kerberos::layer(context, level))))
            }
            (_, state) => Err(Fault::malformed(format!("SASL state {state} is out of place"))),
        }
    }
}

fn offer(port: &Security) -> (Sasl, Progress) {
    // A Java client that holds any token asks for SASL. Told that none is needed, it goes on with
    // simple authentication.
    if port.simple && port.tokens.is_none() {
        return (Sasl::success(), Progress::Done(Proof::None, None));
    }
    let nonce = digest::nonce();
    let methods = [
        port.tokens
            .as_ref()
            .map(|_| digest::challenge(&nonce, &port.protection))
            .map(|challenge| SaslMethod { challenge: Some(challenge), ..SaslMethod::token() }),
        port.kerberos.as_ref().map(|login| SaslMethod::kerberos(&login.principal)),
        port.simple.then(SaslMethod::simple),
    ];
    let methods = methods.into_iter().flatten().collect();
    let reply = Sasl { state: Sasl::NEGOTIATE, token: None, methods };
    (reply, Progress::More(Negotiation::Offered(nonce)))
}

fn initiate(sasl: &Sasl, nonce: &str, port: &Security) -> Result<(Sasl, Progress), Fault> {
    let method = sasl.methods.first().map_or("", |it| &it.method);
    match (method, &port.tokens, &port.kerberos) {
        ("TOKEN", Some(passwords), _) => {
            let (identifier, proof, layer) =
                digest::verify(sasl.token(), nonce, &port.protection, passwords)?;
            let done = Progress::Done(Proof::Token(identifier), layer);
            Ok((Sasl::with_token(Sasl::SUCCESS, proof), done))
        }
        ("KERBEROS", _, Some(login)) => {
            accept(Context::acceptor(Credentials::to_accept(login)?), sasl)
        }
        ("SIMPLE", ..) if port.simple => Ok((Sasl::success(), Progress::Done(Proof::None, None))),
        _ => Err(port.lacks(method)),
    }
}

fn accept(mut context: Context, sasl: &Sasl) -> Result<(Sasl, Progress), Fault> {
    let reply = Sasl::with_token(Sasl::CHALLENGE, context.step(sasl.token())?);
    Ok((reply, Progress::More(Negotiation::Accepting(context))))
}
