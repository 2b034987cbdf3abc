//! redb trusts a file that was closed cleanly, and panics on a page that was overwritten since.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use crate::Error;

thread_local!(static IS_EXPECTED: Cell<bool> = const { Cell::new(false) });

/// Does a first `read` of the file, and makes an error of a panic in it.
pub(crate) fn survive<T>(read: impl FnOnce() -> Result<T, Error>) -> Result<T, Error> {
    static HUSH: Once = Once::new();
    HUSH.call_once(|| {
        let usual = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            if !IS_EXPECTED.get() {
                usual(info);
            }
        }));
    });
    IS_EXPECTED.set(true);
    let result = panic::catch_unwind(AssertUnwindSafe(read));
    IS_EXPECTED.set(false);
    result.unwrap_or_else(|_| Err(Error::Storage("its file is damaged beyond reading".to_owned())))
}
