//! Holds large inputs to the limits before any of them is kept in memory.
//!
//! The readers take a whole text, and what they make of it is several times its size. So large inputs
//! are first streamed, and each job or node is given to its reader by itself, counted and dropped.

mod pieces;

use std::io::{BufReader, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;

pub(crate) use self::pieces::too_long;
use self::pieces::{for_each_json_record, for_each_piece};
use crate::gather::{FileOfJobs, Totals, check_counts};
use crate::input::{Input, SMALL_BYTES};
use crate::node::{NodesBuilder, check_count};
use crate::source::Source;
use crate::{Encoding, Error, Reading, formats, history, spark, table};

/// The format and a table's header show within so many bytes.
const HEAD_BYTES: u64 = 1 << 20;

/// A row of a table is about so many times shorter than the same job in JSON.
const TABLE_DENSITY: u64 = 16;

/// A node that comes from no file counts as so many bytes of JSON.
const NODE_BYTES: u64 = 64;

/// Reads inputs whole. Once they add up to a large one, it first has all of them checked.
pub(crate) struct Loader<C> {
    check: Option<C>,
    bytes_so_far: u64,
}

impl<C: FnOnce() -> Result<(), Error>> Loader<C> {
    pub(crate) fn new(check: C) -> Self {
        Self { check: Some(check), bytes_so_far: 0 }
    }

    /// The same, beside so many nodes that come from no file.
    pub(crate) fn beside_nodes(self, count: u64) -> Self {
        Self { bytes_so_far: NODE_BYTES * count, ..self }
    }

    pub(crate) fn load(&mut self, input: &Input) -> Result<Vec<u8>, Error> {
        let small = input.read_small()?;
        self.bytes_so_far += small.as_deref().map_or(SMALL_BYTES, |bytes| {
            let is_marked_up = bytes.iter().take(100).any(|byte| b"{<".contains(byte));
            bytes.len() as u64 * if is_marked_up { 1 } else { TABLE_DENSITY }
        });
        if let Some(check) = self.check.take_if(|_| self.bytes_so_far >= SMALL_BYTES) {
            check()?;
        }
        small.map_or_else(|| input.read_large(), Ok)
    }
}

/// Checks the files of one workload.
pub(crate) fn jobs(inputs: &[Input], reading: &Reading) -> Result<(), Error> {
    let mut totals = Totals::default();
    for input in inputs {
        let head = head(input, reading.encoding)?;
        let (start, mut file) = (head.text.trim_start(), FileOfJobs::new(&input.name));
        // Few of its events are kept, so only its size matters, which is checked as it is loaded.
        if spark::is_event_log(start) {
            continue;
        }
        input.size()?;
        let mut count = |piece: &Source, file: &mut FileOfJobs| {
            totals.add(file).map_err(|why| piece.error(&piece.text, why))?;
            file.forget_jobs();
            Ok(())
        };
        let text = text(input, reading.encoding);
        if formats::is_json(start) {
            let is_job =
                |key: &[u8], _| matches!(key, b"job.tasks" | b"amResourceRequest" | b"startedTime");
            for_each_json_record(input, text, is_job, |piece| {
                formats::read_json_jobs(piece, reading, &mut file)?;
                count(piece, &mut file)
            })?;
        } else if start.starts_with('<') {
            let mut jobs = 0;
            for_each_element(input, text, "app", || {
                jobs += 1;
                check_counts(jobs, 0)
            })?;
        } else if let Some(check) = table::Precheck::of(&head, reading) {
            check.run(input, text, &mut totals)?;
        } else {
            for_each_piece(input, text, b"\n\r", |line| {
                history::read_summary_log(line, reading, &mut file)?;
                count(line, &mut file)
            })?;
        }
    }
    Ok(())
}

/// Checks the files of a cluster that has `count` further nodes.
pub(crate) fn nodes<'a>(
    inputs: impl Iterator<Item = &'a Input<'a>>,
    encoding: Encoding,
    mut count: u64,
) -> Result<(), Error> {
    for input in inputs {
        input.size()?;
        let (is_xml, text) =
            (head(input, encoding)?.text.trim_start().starts_with('<'), text(input, encoding));
        if is_xml {
            for_each_element(input, text, "node", || {
                count += 1;
                check_count(count)
            })?;
            continue;
        }
        let is_node =
            |key: &[u8], first| matches!(key, b"node" | b"nodeHostName") && !b"[{".contains(&first);
        for_each_json_record(input, text, is_node, |piece| {
            let mut builder = NodesBuilder::default();
            formats::read_lone_node(piece, &mut builder)?;
            count += builder.nodes.list.len() as u64;
            check_count(count).map_err(|why| piece.error(&piece.text, why))
        })?;
    }
    Ok(())
}

fn text(input: &Input, encoding: Encoding) -> BufReader<impl Read> {
    let mut decoding = DecodeReaderBytesBuilder::new();
    BufReader::new(
        decoding
            .encoding(Some(encoding.0))
            .bom_override(true)
            .strip_bom(true)
            .build(input.reader()),
    )
}

fn head<'a>(input: &'a Input, encoding: Encoding) -> Result<Source<'a>, Error> {
    let mut bytes = Vec::new();
    text(input, encoding).take(HEAD_BYTES).read_to_end(&mut bytes).map_err(|it| input.error(it))?;
    Ok(Source { name: &input.name, text: String::from_utf8_lossy(&bytes).into_owned().into() })
}

/// Calls `count` for each element of an XML reply that has this `name`.
fn for_each_element(
    input: &Input,
    text: BufReader<impl Read>,
    name: &str,
    mut count: impl FnMut() -> Result<(), String>,
) -> Result<(), Error> {
    for_each_piece(input, text, b"<", |tag| {
        match tag.text.strip_prefix(name).is_some_and(|rest| rest.starts_with(['>', ' '])) {
            true => count().map_err(|why| tag.error(&tag.text, why)),
            false => Ok(()),
        }
    })
}
