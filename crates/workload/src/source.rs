//! An input file as text, and the way back from any piece of that text to its line.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use flate2::read::MultiGzDecoder;
use ruzstd::decoding::StreamingDecoder;

use crate::{Encoding, Error, limits, rest};

const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];
const ZSTD_MAGIC: [u8; 4] = [0x28, 0xb5, 0x2f, 0xfd];

/// How the files begin that people give and that are not read, and what to tell them.
const OTHER_FORMATS: [(&[u8], &str); 7] = [
    (b"PK\x03\x04", "this is a spreadsheet or a zip archive: save it as CSV, or unpack it"),
    (
        b"LZ4Block",
        "this is a Spark event log compressed with lz4: download it from the history server, and unpack it",
    ),
    (
        b"\x82SNAPPY",
        "this is a Spark event log compressed with Snappy: download it from the history server, and unpack it",
    ),
    (b"Avro-Json", JOB_HISTORY),
    (b"Avro-Binary", JOB_HISTORY),
    (
        b"Total Nodes:",
        "this is from `yarn node -list`, which gives no sizes: use curl -o nodes.json \
        http://RESOURCEMANAGER:8088/ws/v1/cluster/nodes, or COUNTxMEMORY:VCORES, such as 100x64g:16",
    ),
    (
        b"Total number of applications",
        "this is from `yarn application -list`, which gives no times: use \
        curl -o apps.json http://RESOURCEMANAGER:8088/ws/v1/cluster/apps",
    ),
];

const JOB_HISTORY: &str = "this is a MapReduce job history file (.jhist), which niddy does not read: give \
    the ResourceManager's `apps` reply, or convert it with Rumen's TraceBuilder and rumen2sls.sh";

/// The client's own log may come first.
const LINES_BEFORE_A_LISTING: usize = 10;

/// The text of one input file.
pub(crate) struct Source<'a> {
    pub(crate) name: &'a str,
    pub(crate) text: Cow<'a, str>,
}

impl<'a> Source<'a> {
    /// Decompresses `bytes` if they are compressed, and gives their text to `reader`.
    pub(crate) fn with<T>(
        name: &str,
        bytes: &[u8],
        encoding: Encoding,
        reader: impl FnOnce(&Source) -> Result<T, Error>,
    ) -> Result<T, Error> {
        reader(&Source::decode(name, &decompressed(name, bytes)?, encoding)?)
    }

    fn decode(name: &'a str, bytes: &'a [u8], encoding: Encoding) -> Result<Self, Error> {
        let (text, used, malformed) = encoding.0.decode(bytes);
        let source = Self { name, text };
        let lines = source.text.lines().take(LINES_BEFORE_A_LISTING).map(str::as_bytes);
        for start in [bytes].into_iter().chain(lines) {
            if let Some((_, message)) = OTHER_FORMATS.iter().find(|it| start.starts_with(it.0)) {
                return Err(source.file_error(*message));
            }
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
        let json = rest::xml::to_json(&source).transpose()?;
        Ok(json.map_or(source, |json| Self { name, text: json.into() }))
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

fn decompressed<'a>(name: &str, mut bytes: &'a [u8]) -> Result<Cow<'a, [u8]>, Error> {
    const DAMAGED: &str = "the Zstandard data is damaged";
    if bytes.starts_with(&GZIP_MAGIC) {
        let plain = read_bounded(name, MultiGzDecoder::new(bytes), "the gzip data is damaged");
        return plain.map(Cow::Owned);
    } else if !bytes.starts_with(&ZSTD_MAGIC) {
        return Ok(bytes.into());
    }
    // Spark ends a frame at each flush.
    let mut plain = Vec::new();
    while !bytes.is_empty() {
        let frame = StreamingDecoder::new(&mut bytes);
        let frame = frame.map_err(|cause| io_error(name, DAMAGED, &io::Error::other(cause)))?;
        append_bounded(&mut plain, name, frame, DAMAGED)?;
    }
    Ok(plain.into())
}

/// The name to show for `path`, and the bytes of its `parts`, each decompressed, in one piece.
pub(crate) fn read_parts(path: &Path, parts: &[PathBuf]) -> Result<(String, Vec<u8>), Error> {
    let mut whole = Vec::new();
    for part in parts {
        let (name, bytes) = read_file(part)?;
        append_bounded(&mut whole, &name, &*decompressed(&name, &bytes)?, "cannot read it")?;
    }
    Ok((path.display().to_string(), whole))
}

/// The name to show for `path`, and the file's bytes. `-` is standard input.
pub(crate) fn read_file(path: &Path) -> Result<(String, Vec<u8>), Error> {
    const PROBLEM: &str = "cannot read it";
    if path == Path::new("-") {
        let name = "(standard input)";
        return Ok((name.to_owned(), read_bounded(name, io::stdin(), PROBLEM)?));
    }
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
    append_bounded(&mut bytes, name, input, problem).map(|()| bytes)
}

fn append_bounded(
    bytes: &mut Vec<u8>,
    name: &str,
    input: impl Read,
    problem: &str,
) -> Result<(), Error> {
    match input.take(limits::FILE_BYTES + 1 - bytes.len() as u64).read_to_end(bytes) {
        Err(cause) => Err(io_error(name, problem, &cause)),
        Ok(_) if bytes.len() as u64 > limits::FILE_BYTES => Err(too_large(name)),
        Ok(_) => Ok(()),
    }
}

fn io_error(name: &str, problem: &str, cause: &io::Error) -> Error {
    Error::in_file(name, None, format!("{problem}: {cause}"))
}

fn too_large(name: &str) -> Error {
    let message = format!("it holds more than the limit of {} MB", limits::FILE_BYTES >> 20);
    Error::in_file(name, None, message)
}
