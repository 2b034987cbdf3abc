//! Holds a large table to the limits, one row at a time.

use std::io::{self, Read};

use super::{Draft, Header, Numbers, Row, Table, check_rows, holds_job};
use crate::assumptions::Assumptions;
use crate::gather::{FileOfJobs, Totals, check_counts};
use crate::input::Input;
use crate::precheck::too_long;
use crate::source::Source;
use crate::{Error, Reading, limits};

pub(crate) struct Precheck {
    header: Header,
    header_lines: usize,
}

impl Precheck {
    /// `None` unless `head`, the start of a file, has a table's header.
    pub(crate) fn of(head: &Source, reading: &Reading) -> Option<Self> {
        let types = &reading.allocation.further_types;
        let header = Header::find(head, types, &mut Assumptions::default()).ok()?;
        Some(Self { header_lines: head.line_of(&head.text[header.end..]) - 1, header })
    }

    pub(crate) fn run(
        &self,
        input: &Input,
        mut text: impl Read,
        totals: &mut Totals,
    ) -> Result<(), Error> {
        let above = io::copy(&mut text.by_ref().take(self.header.end as u64), &mut io::sink());
        above.map_err(|cause| input.error(cause))?;
        let mut reader = self.header.reader(text.take(0));
        let (mut row, mut so_far) = (Row { offset: 0, cells: csv::StringRecord::new() }, (0, 0));
        loop {
            reader.get_mut().set_limit(limits::VALUE_BYTES as u64);
            // The reader says what is wrong with a file that is no table after all.
            if !reader.read_record(&mut row.cells).unwrap_or(false) {
                return Ok(());
            }
            let line = self.header_lines + row.cells.position().map_or(1, |it| it.line() as usize);
            if reader.get_ref().limit() == 0 {
                return Err(too_long(input, line));
            }
            self.check(&input.name, &row, &mut so_far, totals)
                .map_err(|it| it.moved_down(line - 1))?;
        }
    }

    /// `rows` and `all_tasks` count those of this file. An error is on line 1.
    fn check(
        &self,
        name: &str,
        row: &Row,
        (rows, all_tasks): &mut (usize, u64),
        totals: &mut Totals,
    ) -> Result<(), Error> {
        let (source, header) = (&Source { name, text: "".into() }, &self.header);
        let mut file = FileOfJobs::default();
        if !holds_job(source, header, row, &mut file.assumptions)? {
            return Ok(());
        }
        *rows += 1;
        check_rows(*rows).map_err(|why| source.error_at(0, why))?;
        // Other rows show the decimal mark, so this one is wrong only if it is with either.
        let mut read_with = |point| {
            let table = Table { source, header, numbers: Numbers::with_point(point) };
            let mut draft =
                Draft { id: table.name(row, "id")?.unwrap_or_default(), ..Draft::default() };
            draft.add(&table, row, None, &mut file).map(|()| draft)
        };
        let draft = read_with('.').or_else(|error| read_with(',').map_err(|_| error))?;
        let tasks = draft.groups.iter().map(|group| group.task_count()).sum();
        *all_tasks += tasks;
        check_counts(0, *all_tasks)
            .and(totals.add_row(draft.id, tasks))
            .map_err(|why| source.error_at(0, why))
    }
}
