//! Finds the header below any title, and with it the separator and the place of each column.

use std::io::Read;

use csv::{Reader, ReaderBuilder, StringRecord};

use super::{Row, clean};
use crate::Error;
use crate::assumptions::Assumptions;
use crate::error::excerpt;
use crate::source::Source;

const REQUIRED: [&str; 8] =
    ["id", "submit", "queue", "user", "tasks", "memory_mb", "vcores", "seconds"];
const OPTIONAL: [&str; 10] = [
    "master_mb",
    "master_seconds",
    "delay",
    "priority",
    "label",
    "gang",
    "gang_min",
    "within",
    "selector",
    "expected_seconds",
];
const SEPARATORS: [u8; 4] = *b",;\t|";

/// A header is within so many lines of the start.
const MOST_LINES_ABOVE: usize = 100;
/// A line with so many of the required names is the header, even if it lacks others.
const TELLING_NAMES: usize = 3;

pub(super) struct Header {
    pub(super) separator: u8,
    /// Where the rows begin in the file's text.
    pub(super) end: usize,
    pub(super) width: usize,
    /// The declared resource types that have a column.
    pub(super) further_types: Vec<String>,
    places: Vec<(String, usize)>,
}

impl Header {
    pub(super) fn find(
        source: &Source,
        types: &[String],
        assumptions: &mut Assumptions,
    ) -> Result<Self, Error> {
        let mut end = 0;
        for line in source.text.split_inclusive(['\n', '\r']).take(2 * MOST_LINES_ABOVE) {
            end += line.len();
            for separator in SEPARATORS {
                let mut header = Self {
                    separator,
                    end,
                    width: 0,
                    further_types: Vec::new(),
                    places: Vec::new(),
                };
                let cells = header
                    .reader(line.as_bytes())
                    .into_records()
                    .flatten()
                    .next()
                    .unwrap_or_default();
                if count_required(&cells) >= TELLING_NAMES {
                    header
                        .place(&cells, types, assumptions)
                        .map_err(|why| source.error(line, why))?;
                    return Ok(header);
                }
            }
        }
        let start = source.text.trim_start();
        let first_line = excerpt(start.lines().next().unwrap_or_default());
        let message = format!(
            "`{first_line}` starts no workload that niddy knows: give SLS or DynoYARN JSON, a saved \
             `apps` reply, an application summary log, or a CSV with the header {}",
            REQUIRED.join(",")
        );
        Err(source.error(start, message))
    }

    fn place(
        &mut self,
        cells: &StringRecord,
        types: &[String],
        assumptions: &mut Assumptions,
    ) -> Result<(), String> {
        self.width = cells.len();
        for (index, cell) in cells.iter().map(clean).enumerate().filter(|(_, it)| !it.is_empty()) {
            let own = REQUIRED.into_iter().chain(OPTIONAL).find(|name| is_named(cell, name));
            let further = types.iter().find(|name| own.is_none() && is_named(cell, name));
            let Some(name) = own.or(further.map(String::as_str)) else {
                assumptions.ignore_field(cell);
                continue;
            };
            if self.index(name).is_some() {
                return Err(format!("the column `{name}` is given twice: keep one"));
            }
            self.places.push((name.to_owned(), index));
            self.further_types.extend(further.cloned());
        }
        let missing =
            Vec::from_iter(REQUIRED.into_iter().filter(|name| self.index(name).is_none()));
        match missing.is_empty() {
            true => Ok(()),
            false => Err(format!(
                "the header lacks `{}`: it needs {}",
                missing.join("`, `"),
                REQUIRED.join(", ")
            )),
        }
    }

    pub(super) fn reader<R: Read>(&self, text: R) -> Reader<R> {
        let mut builder = ReaderBuilder::new();
        builder.delimiter(self.separator).has_headers(false).flexible(true).from_reader(text)
    }

    fn index(&self, column: &str) -> Option<usize> {
        self.places.iter().find(|(name, _)| name == column).map(|&(_, index)| index)
    }

    /// A row's cell in `column`, unless it is empty.
    pub(super) fn cell<'r>(&self, row: &'r Row, column: &str) -> Option<&'r str> {
        row.cells.get(self.index(column)?).map(clean).filter(|cell| !cell.is_empty())
    }

    /// Whether a row is this header again, as where two files were joined.
    pub(super) fn is_repeated_in(&self, cells: &StringRecord) -> bool {
        self.places
            .iter()
            .all(|(name, index)| cells.get(*index).is_some_and(|it| is_named(it, name)))
    }
}

fn count_required(cells: &StringRecord) -> usize {
    REQUIRED.iter().filter(|name| cells.iter().any(|cell| is_named(cell, name))).count()
}

/// Case and punctuation aside, so that `Memory (MB)` is `memory_mb`.
fn is_named(cell: &str, name: &str) -> bool {
    fn letters(text: &str) -> impl Iterator<Item = char> {
        text.chars().filter(|it| it.is_alphanumeric()).map(|it| it.to_ascii_lowercase())
    }
    letters(cell).eq(letters(name))
}
