//! The end of SASL's GSSAPI mechanism (RFC 4752), in which the two sides agree on the protection.

use niddy_gssapi::Context;

use crate::protection::Layer;
use crate::{Fault, Protection};

/// The largest token that is asked for, in three bytes.
const BUFFER: [u8; 3] = [1, 0, 0];

/// The server's levels, or the client's choice.
pub(crate) fn levels(context: &mut Context, levels: &[Protection]) -> Result<Vec<u8>, Fault> {
    let mask = levels.iter().fold(0, |mask, level| mask | level.bit());
    let [a, b, c] = if mask == Protection::Authentication.bit() { [0; 3] } else { BUFFER };
    Ok(context.wrap(&[mask, a, b, c], false)?)
}

/// The first of `own` that the other side's token names.
pub(crate) fn common_level(
    context: &mut Context,
    token: &[u8],
    own: &[Protection],
) -> Result<Protection, Fault> {
    let message = context.unwrap(token, false)?;
    let ([mask, ..], acts_as) =
        message.split_first_chunk::<4>().ok_or_else(|| Fault::sasl("a message is cut short"))?;
    if !acts_as.is_empty() && Some(acts_as) != context.caller().map(str::as_bytes) {
        return Err(Fault::sasl("the authorisation id is not the caller's principal"));
    }
    own.iter().copied().find(|level| mask & level.bit() != 0).ok_or_else(Protection::mismatch)
}

pub(crate) fn layer(context: Context, level: Protection) -> Option<Layer> {
    let private = level == Protection::Privacy;
    (level > Protection::Authentication).then_some(Layer::Kerberos { context, private })
}
