//! An input file as text, and the way back from any piece of that text to its line.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use flate2::read::MultiGzDecoder;

use crate::{Error, limits};

const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];

/// The text of one input file.
pub(crate) struct Source<'a> {
    pub(crate) name: &'a str,
    pub(crate) text: Cow<'a, str>,
}

impl<'a> Source<'a> {
    /// Decompresses `bytes` if they are gzipped, and gives their text to `reader`.
    pub(crate) fn with<T>(
        name: &str,
        bytes: &[u8],
        reader: impl FnOnce(&Source) -> Result<T, Error>,
    ) -> Result<T, Error> {
        if !bytes.starts_with(&GZIP_MAGIC) {
            return reader(&Source::decode(name, bytes)?);
        }
        let plain = read_bounded(name, MultiGzDecoder::new(bytes), "the gzip data is damaged")?;
        reader(&Source::decode(name, &plain)?)
    }

    fn decode(name: &'a str, bytes: &'a [u8]) -> Result<Self, Error> {
        let (text, _, malformed) = encoding_rs::UTF_8.decode(bytes);
        let source = Self { name, text };
        if malformed {
            let at = source.text.find(char::REPLACEMENT_CHARACTER).unwrap_or(0);
            return Err(
                source.error(&source.text[at..], "this is not UTF-8 text: save it as UTF-8")
            );
        }
        Ok(source)
    }

    /// The line on which `piece`, a slice of this text, starts.
    pub(crate) fn line_of(&self, piece: &str) -> usize {
        let offset = piece.as_ptr().addr() - self.text.as_ptr().addr();
        1 + self.text[..offset].bytes().filter(|&byte| byte == b'\n').count()
    }

    /// An error at `piece`, a slice of this text.
    pub(crate) fn error(&self, piece: &str, message: impl Into<String>) -> Error {
        Error::in_file(self.name, Some(self.line_of(piece)), message.into())
    }

    /// An error about the file as a whole.
    pub(crate) fn file_error(&self, message: impl Into<String>) -> Error {
        Error::in_file(self.name, None, message.into())
    }
}

/// The name to show for `path`, and the file's bytes.
pub(crate) fn read_file(path: &Path) -> Result<(String, Vec<u8>), Error> {
    const PROBLEM: &str = "cannot read it";
    let name = path.display().to_string();
    let file = File::open(path).map_err(|cause| io_error(&name, PROBLEM, &cause))?;
    if file.metadata().is_ok_and(|facts| facts.len() > limits::FILE_BYTES) {
        return Err(too_large(&name));
    }
    let bytes = read_bounded(&name, file, PROBLEM)?;
    Ok((name, bytes))
}

fn read_bounded(name: &str, input: impl Read, problem: &str) -> Result<Vec<u8>, Error> {
    let mut bytes = Vec::new();
    match input.take(limits::FILE_BYTES + 1).read_to_end(&mut bytes) {
        Err(cause) => Err(io_error(name, problem, &cause)),
        Ok(length) if length as u64 > limits::FILE_BYTES => Err(too_large(name)),
        Ok(_) => Ok(bytes),
    }
}

fn io_error(name: &str, problem: &str, cause: &io::Error) -> Error {
    Error::in_file(name, None, format!("{problem}: {cause}"))
}

fn too_large(name: &str) -> Error {
    let message = format!("it holds more than the limit of {} MB", limits::FILE_BYTES >> 20);
    Error::in_file(name, None, message)
}
