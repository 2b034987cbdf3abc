//! Cuts a stream of text into pieces that can be read by themselves: lines, or JSON's objects.

use std::io::BufRead;

use crate::input::{Input, SMALL_BYTES};
use crate::source::Source;
use crate::{Error, json, limits};

/// No field that marks a record has a longer name.
const LONGEST_KEY: usize = 32;

/// No record stands deeper in a file.
const MOST_DEPTH: usize = 128;

pub(crate) fn too_long(input: &Input, line: usize) -> Error {
    let most = limits::VALUE_BYTES >> 20;
    Error::in_file(&input.name, Some(line), format!("a line or a value may have at most {most} MB"))
}

/// Gives `visit` the text of `bytes`, which start on `line` of `input`.
fn visit_at(
    input: &Input,
    (bytes, line): (&[u8], usize),
    visit: &mut impl FnMut(&Source) -> Result<(), Error>,
) -> Result<(), Error> {
    let piece = Source { name: &input.name, text: String::from_utf8_lossy(bytes) };
    visit(&piece).map_err(|error| error.moved_down(line - 1))
}

fn for_each_byte(
    input: &Input,
    mut text: impl BufRead,
    mut visit: impl FnMut(u8) -> Result<(), Error>,
) -> Result<(), Error> {
    while let bytes @ [_, ..] = text.fill_buf().map_err(|cause| input.error(cause))? {
        bytes.iter().try_for_each(|&byte| visit(byte))?;
        let count = bytes.len();
        text.consume(count);
    }
    Ok(())
}

/// Gives `visit` each piece of `text` between any of the `ends`, unless it is empty.
pub(super) fn for_each_piece(
    input: &Input,
    text: impl BufRead,
    ends: &[u8],
    mut visit: impl FnMut(&Source) -> Result<(), Error>,
) -> Result<(), Error> {
    let (mut piece, mut first_line, mut line) = (Vec::new(), 1, 1);
    for_each_byte(input, text.chain(&ends[..1]), |byte| {
        line += usize::from(byte == b'\n');
        if !ends.contains(&byte) {
            piece.push(byte);
            return if piece.len() > limits::VALUE_BYTES {
                Err(too_long(input, line))
            } else {
                Ok(())
            };
        }
        if !piece.is_empty() {
            visit_at(input, (&piece, first_line), &mut visit)?;
        }
        piece.clear();
        first_line = line;
        Ok(())
    })
}

/// Gives `visit` each record: an object that holds no other record, and has a field that `marks` it
/// by its name and the first byte of its value. One that is too large to keep is passed over.
pub(super) fn for_each_json_record(
    input: &Input,
    text: impl BufRead,
    marks: impl Fn(&[u8], u8) -> bool,
    mut visit: impl FnMut(&Source) -> Result<(), Error>,
) -> Result<(), Error> {
    let mut scanner = Scanner { line: 1, ..Scanner::default() };
    for_each_byte(input, text, |byte| {
        if scanner.kept.len() as u64 == SMALL_BYTES {
            scanner
                .forget_text()
                .map_err(|(line, why)| Error::in_file(&input.name, Some(line), why))?;
        }
        if let Some((start, line)) = scanner.take(byte, &marks) {
            visit_at(input, (&scanner.kept[start..], line), &mut visit)?;
            scanner.kept.truncate(start);
        }
        if scanner.string_bytes > limits::VALUE_BYTES {
            Err(too_long(input, scanner.line))
        } else {
            Ok(())
        }
    })
}

/// Follows JSON's strings and braces. Whether the rest is well formed is for the reader to say.
#[derive(Default)]
struct Scanner {
    /// The latest text, without the records in it.
    kept: Vec<u8>,
    line: usize,
    open: Vec<OpenObject>,
    /// How many more are open, below [`MOST_DEPTH`].
    deeper: usize,
    is_in_string: bool,
    is_escaped: bool,
    /// The start of the latest string, and its whole length.
    string: Vec<u8>,
    string_bytes: usize,
    follows_colon: bool,
}

struct OpenObject {
    /// Where it starts in the text that is kept, if it is kept whole.
    start: Option<usize>,
    line: usize,
    fields: usize,
    is_marked: bool,
}

impl Scanner {
    /// If `byte` ends a record, gives where that starts in the text that is kept, and on which line.
    fn take(&mut self, byte: u8, marks: impl Fn(&[u8], u8) -> bool) -> Option<(usize, usize)> {
        self.kept.push(byte);
        self.line += usize::from(byte == b'\n');
        if self.is_in_string {
            self.is_in_string = self.is_escaped || byte != b'"';
            self.is_escaped = !self.is_escaped && byte == b'\\';
            self.string_bytes += 1;
            if self.is_in_string && self.string.len() < LONGEST_KEY {
                self.string.push(byte);
            }
            return None;
        }
        if !byte.is_ascii_whitespace()
            && std::mem::replace(&mut self.follows_colon, byte == b':')
            && let Some(object) = self.open.last_mut()
        {
            object.fields += 1;
            object.is_marked |= marks(&self.string, byte);
        }
        match byte {
            b'"' => {
                (self.is_in_string, self.string_bytes) = (true, 0);
                self.string.clear();
            }
            b'{' if self.open.len() == MOST_DEPTH => self.deeper += 1,
            b'}' if self.deeper > 0 => self.deeper -= 1,
            b'{' => {
                let (start, line) = (Some(self.kept.len() - 1), self.line);
                self.open.push(OpenObject { start, line, fields: 0, is_marked: false });
            }
            b'}' => {
                let record = self.open.pop().filter(|object| object.is_marked)?;
                self.open.iter_mut().for_each(|outer| outer.start = None);
                return Some((record.start?, record.line));
            }
            _ => {}
        }
        None
    }

    /// Makes room. The objects that are open will not be read, so their fields are counted here.
    fn forget_text(&mut self) -> Result<(), (usize, String)> {
        self.kept.clear();
        self.open.iter_mut().for_each(|object| object.start = None);
        let crowded = self.open.iter().find(|object| object.fields > limits::FIELDS);
        crowded.map_or(Ok(()), |object| Err((object.line, json::too_many_fields())))
    }
}
