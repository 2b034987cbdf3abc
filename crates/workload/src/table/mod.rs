//! A CSV of jobs, as a spreadsheet saves it or a person types it: one row for each group of tasks.

mod dates;
mod header;
mod numbers;
mod precheck;

use std::collections::HashMap;
use std::sync::Arc;

use csv::StringRecord;
use niddy_records::Resource;

use self::header::Header;
use self::numbers::Numbers;
pub(crate) use self::precheck::Precheck;
use crate::assumptions::Assumptions;
use crate::constraints::{selectors, yes_or_no};
use crate::error::excerpt;
use crate::gather::{DEFAULT_PRIORITY, FileOfJobs};
use crate::source::Source;
use crate::{Constraints, Error, Gang, Group, Job, Master, Reading, Selectors, Tasks, limits};

const DEFAULT_MASTER_MB: i64 = 1024;

pub(crate) fn read(source: &Source, reading: &Reading, file: &mut FileOfJobs) -> Result<(), Error> {
    let header = Header::find(source, &reading.allocation.further_types, &mut file.assumptions)?;
    let rows = rows(source, &header, file)?;
    let numbers = Numbers::of(&header, &rows);
    let table = Table { source, header: &header, numbers };
    let submissions = dates::read_column(&table, &rows)?;
    let mut drafts: Vec<Draft> = Vec::with_capacity(rows.len());
    let mut places = HashMap::new();
    for (row, submit_ms) in rows.iter().zip(submissions) {
        let id = table.name(row, "id")?.ok_or_else(|| table.missing(row, "id"))?;
        let place = *places.entry(id).or_insert(drafts.len());
        if place == drafts.len() {
            drafts.push(Draft { id, first_row: Some(row), ..Draft::default() });
        }
        drafts[place].add(&table, row, submit_ms, file)?;
    }
    file.reserve(drafts.len());
    drafts.into_iter().try_for_each(|draft| draft.finish(&table, file))
}

/// The rows below the header that hold a job.
fn rows(source: &Source, header: &Header, file: &mut FileOfJobs) -> Result<Vec<Row>, Error> {
    let mut rows = Vec::new();
    for record in header.reader(&source.text.as_bytes()[header.end..]).records() {
        let cells = record.map_err(|cause| source.file_error(cause.to_string()))?;
        let offset = header.end + cells.position().map_or(0, |it| it.byte() as usize);
        let row = Row { offset, cells };
        if holds_job(source, header, &row, &mut file.assumptions)? {
            rows.push(row);
            check_rows(rows.len()).map_err(|why| source.error_at(offset, why))?;
        }
    }
    Ok(rows)
}

fn holds_job(
    source: &Source,
    header: &Header,
    row: &Row,
    assumptions: &mut Assumptions,
) -> Result<bool, Error> {
    let Some(first) = row.cells.iter().map(clean).find(|cell| !cell.is_empty()) else {
        return Ok(false);
    };
    let has_no_owner = ["queue", "user"].iter().all(|it| header.cell(row, it).is_none());
    let is_total = || {
        ["total", "totals", "sum", "grand total"]
            .contains(&&*first.trim_end_matches(':').to_lowercase())
    };
    if first.starts_with("# ") || (has_no_owner && (is_total() || first.starts_with('#'))) {
        assumptions.note("skipped a comment or a row of totals");
    } else if header.is_repeated_in(&row.cells) {
        assumptions.note("skipped a repeated header");
    } else if row.cells.iter().skip(header.width).any(|cell| !clean(cell).is_empty()) {
        let message = "this row has more cells than the header: put a cell that holds the separator in double quotes";
        return Err(source.error_at(row.offset, message));
    } else {
        return Ok(true);
    }
    Ok(false)
}

fn check_rows(rows: usize) -> Result<(), String> {
    match rows > limits::ROWS {
        true => Err(format!("a file may have at most {} rows", limits::ROWS)),
        false => Ok(()),
    }
}

struct Row {
    /// Where it starts in the file's text.
    offset: usize,
    cells: StringRecord,
}

/// A cell without the spaces around it, and without the marks that keep a spreadsheet from
/// changing it.
fn clean(cell: &str) -> &str {
    let cell =
        cell.trim_matches(|it: char| it.is_whitespace() || matches!(it, '\u{feff}' | '\u{200b}'));
    // A quote that follows a space or `=` is text to a CSV reader.
    let quoted = cell.strip_prefix('=').unwrap_or(cell).strip_prefix('"');
    quoted.and_then(|rest| rest.strip_suffix('"')).map_or(cell, str::trim)
}

/// Reads cells by the names of their columns.
struct Table<'a> {
    source: &'a Source<'a>,
    header: &'a Header,
    numbers: Numbers,
}

impl Table<'_> {
    fn error(&self, row: &Row, message: impl Into<String>) -> Error {
        self.source.error_at(row.offset, message)
    }

    fn missing(&self, row: &Row, column: &str) -> Error {
        self.error(row, format!("this row has no `{column}`"))
    }

    /// A cell through `read`, whose error says what is wrong after "but".
    fn cell<'r, T>(
        &self,
        row: &'r Row,
        column: &str,
        read: impl FnOnce(&'r str) -> Result<T, String>,
    ) -> Result<Option<T>, Error> {
        let Some(text) = self.header.cell(row, column) else { return Ok(None) };
        let refuse = |why| self.error(row, format!("`{column}` is `{}`, but {why}", excerpt(text)));
        read(text).map(Some).map_err(refuse)
    }

    fn name<'r>(&self, row: &'r Row, column: &str) -> Result<Option<&'r str>, Error> {
        self.cell(row, column, |name| match name.len() <= limits::NAME_BYTES {
            true => Ok(name),
            false => Err(format!("a name has at most {} bytes", limits::NAME_BYTES)),
        })
    }

    fn whole(&self, row: &Row, column: &str, most: u64) -> Result<Option<i64>, Error> {
        self.cell(row, column, |text| self.numbers.whole(text, 0, most))
    }

    fn megabytes(&self, row: &Row, column: &str) -> Result<Option<i64>, Error> {
        self.cell(row, column, |text| self.numbers.megabytes(text))
    }

    fn millis(&self, row: &Row, column: &str) -> Result<Option<u64>, Error> {
        self.cell(row, column, |text| self.numbers.millis(text))
    }

    /// The tasks of a row, unless it has none. Their ask is yet to be numbered.
    fn group(&self, row: &Row, label: Option<Arc<str>>) -> Result<Option<Group>, Error> {
        let count =
            self.whole(row, "tasks", limits::TASKS)?.ok_or_else(|| self.missing(row, "tasks"))?;
        if count == 0 {
            return Ok(None);
        }
        let memory_mb =
            self.megabytes(row, "memory_mb")?.ok_or_else(|| self.missing(row, "memory_mb"))?;
        let vcores = self
            .whole(row, "vcores", limits::INTEGER)?
            .ok_or_else(|| self.missing(row, "vcores"))?;
        let duration_ms =
            self.millis(row, "seconds")?.ok_or_else(|| self.missing(row, "seconds"))?;
        let mut size = Resource::new(memory_mb, vcores);
        for name in &self.header.further_types {
            size = size.with(name, self.whole(row, name, limits::AMOUNT)?.unwrap_or(0));
        }
        let priority = self
            .cell(row, "priority", |it| self.numbers.whole(it, i32::MIN.into(), limits::INTEGER))?;
        Ok(Some(Group {
            ask: 0,
            size,
            priority: priority.map_or(DEFAULT_PRIORITY, |priority| priority as i32),
            label,
            stage: 0,
            delay_ms: self.millis(row, "delay")?.unwrap_or(0),
            tasks: vec![Tasks { count: count as u32, duration_ms, preferred_nodes: Vec::new() }],
        }))
    }
}

/// A job, from the rows so far that have its id.
#[derive(Default)]
struct Draft<'a> {
    id: &'a str,
    first_row: Option<&'a Row>,
    submit_ms: Option<u64>,
    queue: Option<&'a str>,
    user: Option<&'a str>,
    master_mb: Option<i64>,
    master_ms: Option<u64>,
    master_label: Option<Arc<str>>,
    is_gang: Option<bool>,
    gang_min: Option<i64>,
    within: Option<&'a str>,
    selectors: Option<Selectors>,
    expected_ms: Option<u64>,
    groups: Vec<Group>,
}

impl<'a> Draft<'a> {
    fn add(
        &mut self,
        table: &Table,
        row: &'a Row,
        submit_ms: Option<u64>,
        file: &mut FileOfJobs,
    ) -> Result<(), Error> {
        let gang_min =
            table.cell(row, "gang_min", |it| table.numbers.whole(it, 1, limits::TASKS))?;
        let expected_ms = table.millis(row, "expected_seconds")?;
        let agreements = [
            ("submit", agree(&mut self.submit_ms, submit_ms)),
            ("queue", agree(&mut self.queue, table.name(row, "queue")?)),
            ("user", agree(&mut self.user, table.name(row, "user")?)),
            ("master_mb", agree(&mut self.master_mb, table.megabytes(row, "master_mb")?)),
            ("master_seconds", agree(&mut self.master_ms, table.millis(row, "master_seconds")?)),
            ("gang", agree(&mut self.is_gang, table.cell(row, "gang", yes_or_no)?)),
            ("gang_min", agree(&mut self.gang_min, gang_min)),
            ("within", agree(&mut self.within, table.name(row, "within")?)),
            ("selector", agree(&mut self.selectors, table.cell(row, "selector", selectors)?)),
            ("expected_seconds", agree(&mut self.expected_ms, expected_ms)),
        ];
        if let Some((column, _)) = agreements.iter().find(|(_, agrees)| !agrees) {
            let id = excerpt(self.id);
            let fix = "a repeated id adds tasks to that job, so make them agree, or change the id";
            return Err(
                table.error(row, format!("an earlier row gives `{id}` another `{column}`: {fix}"))
            );
        }
        let label = table.name(row, "label")?.map(|label| file.intern(label));
        if self.first_row.is_some_and(|first| first.offset == row.offset) {
            self.master_label.clone_from(&label);
        }
        match table.group(row, label)? {
            Some(group) => {
                // Most jobs have one group, and a list starts with room for four.
                self.groups.reserve_exact(usize::from(self.groups.is_empty()));
                self.groups.push(group);
            }
            // With no tasks, the row's seconds can only be the master's.
            None => self.master_ms = self.master_ms.or(table.millis(row, "seconds")?),
        }
        Ok(())
    }

    fn finish(mut self, table: &Table, file: &mut FileOfJobs) -> Result<(), Error> {
        let Some(row) = self.first_row else { return Ok(()) };
        if self.master_mb.is_none() {
            file.assumptions.note(&format!("a job without `master_mb` has {DEFAULT_MASTER_MB}"));
        }
        let mut asks = HashMap::new();
        for group in &mut self.groups {
            let (kind, next) =
                ((group.size.clone(), group.priority, group.label.clone()), asks.len() as u32);
            group.ask = *asks.entry(kind).or_insert(next);
        }
        let constraints = Constraints {
            gang: Gang::new(self.is_gang, self.gang_min).map_err(|why| table.error(row, why))?,
            within: self.within.map(str::to_owned),
            selectors: self.selectors.unwrap_or_default(),
            expected_ms: self.expected_ms,
        };
        let job = Job {
            id: self.id.to_owned(),
            submit_ms: self.submit_ms.ok_or_else(|| table.missing(row, "submit"))?,
            queue: file.or_default(self.queue, "queue"),
            user: file.or_default(self.user, "user"),
            master: Master {
                size: Resource::new(self.master_mb.unwrap_or(DEFAULT_MASTER_MB), 1),
                label: self.master_label,
                least_lifetime_ms: self.master_ms.unwrap_or(0),
            },
            constraints: constraints.checked(&self.groups).map_err(|why| table.error(row, why))?,
            groups: self.groups.into(),
            record: None,
        };
        file.add(job).map_err(|why| table.error(row, why))
    }
}

/// Takes `given` if nothing is known yet, and says whether the two agree.
fn agree<T: PartialEq + Clone>(known: &mut Option<T>, given: Option<T>) -> bool {
    given.is_none_or(|given| *known.get_or_insert_with(|| given.clone()) == given)
}
