//! An input file as text, and the way back from any piece of that text to its line.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use flate2::read::MultiGzDecoder;

use crate::{Encoding, Error, limits};

const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];
const ZIP_MAGIC: &[u8] = b"PK\x03\x04";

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
        encoding: Encoding,
        reader: impl FnOnce(&Source) -> Result<T, Error>,
    ) -> Result<T, Error> {
        if !bytes.starts_with(&GZIP_MAGIC) {
            return reader(&Source::decode(name, bytes, encoding)?);
        }
        let plain = read_bounded(name, MultiGzDecoder::new(bytes), "the gzip data is damaged")?;
        reader(&Source::decode(name, &plain, encoding)?)
    }

    fn decode(name: &'a str, bytes: &'a [u8], encoding: Encoding) -> Result<Self, Error> {
        let (text, used, malformed) = encoding.0.decode(bytes);
        let source = Self { name, text };
        if bytes.starts_with(ZIP_MAGIC) {
            let message = "this is a spreadsheet or a zip archive: save it as CSV, or unpack it";
            return Err(source.file_error(message));
        }
        // UTF-16 without its mark passes for UTF-8, with a zero beside each letter.
        if malformed || bytes.iter().take(2).any(|&byte| byte == 0) && used == encoding_rs::UTF_8 {
            let at = source.text.find(char::REPLACEMENT_CHARACTER).unwrap_or(0);
            let message = format!(
                "this is not {} text: save it as UTF-8, or name its encoding, as in \
                 --encoding windows-1252",
                used.name()
            );
            return Err(source.error(&source.text[at..], message));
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

    /// An error on the line that holds the byte at `offset`.
    pub(crate) fn error_at(&self, offset: usize, message: impl Into<String>) -> Error {
        let rest = self.text.get(offset..).unwrap_or(&self.text);
        self.error(rest.trim_start_matches(['\r', '\n']), message)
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
