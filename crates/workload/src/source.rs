//! An input file as text, and the way back from any piece of that text to its line.

use std::borrow::Cow;

use crate::input::{self, Input};
use crate::{Encoding, Error, rest};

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
        let plain = input::is_compressed(bytes).then(|| Input::of_bytes(name, bytes).read());
        reader(&Source::decode(name, plain.transpose()?.as_deref().unwrap_or(bytes), encoding)?)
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
