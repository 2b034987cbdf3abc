//! Numbers as people write them: `2,048`, `2.048`, `1,5`, `2 GB`, `90s`, `0:01:30`.

use super::{Header, Row};
use crate::{json, limits, shorthand};

const MARKS: [char; 2] = ['.', ','];
/// These only ever part thousands.
const GAPS: [char; 6] = [' ', '\u{a0}', '\u{202f}', '\'', '’', '_'];

const WHOLE_COLUMNS: [&str; 5] = ["tasks", "memory_mb", "vcores", "master_mb", "gang_min"];
const TIME_COLUMNS: [&str; 5] =
    ["seconds", "master_seconds", "delay", "submit", "expected_seconds"];

/// How one file writes its numbers.
pub(super) struct Numbers {
    /// Its decimal mark, if anything shows which that is.
    point: Option<char>,
}

impl Numbers {
    pub(super) fn of(header: &Header, rows: &[Row]) -> Self {
        let shown = rows.iter().find_map(|row| {
            let in_columns = |columns: [&str; 5], is_whole| {
                let mut cells = columns.into_iter().filter_map(|column| header.cell(row, column));
                cells.find_map(|cell| point_in(cell, is_whole))
            };
            in_columns(WHOLE_COLUMNS, true).or_else(|| in_columns(TIME_COLUMNS, false))
        });
        // Where the comma is the decimal mark, spreadsheets part cells with something else.
        Self { point: shown.or((header.separator == b',').then_some('.')) }
    }

    pub(super) fn with_point(point: char) -> Self {
        Self { point: Some(point) }
    }

    /// `text` as a program would write it.
    fn plain(&self, text: &str) -> Result<String, String> {
        let text = text.trim_start_matches(['\'', '+']);
        let point = match point_in(text, false).or(self.point) {
            Some(point) => point,
            None if text.contains(MARKS) && is_numeral(text) => {
                return Err("its mark may be a decimal one or part thousands: leave out the thousands mark, or add a fourth decimal".to_owned());
            }
            None => '.',
        };
        let (whole, fraction) = text.split_once(point).unwrap_or((text, ""));
        let groups = Vec::from_iter(whole.split(|it| MARKS.contains(&it) || GAPS.contains(&it)));
        if groups.iter().skip(1).any(|group| group.len() != 3) {
            return Err("must be a number".to_owned());
        }
        Ok(if fraction.is_empty() {
            groups.concat()
        } else {
            format!("{}.{fraction}", groups.concat())
        })
    }

    pub(super) fn whole(&self, text: &str, least: i64, most: u64) -> Result<i64, String> {
        let own = Self { point: point_in(text, true).or(self.point) };
        json::whole_number(&own.plain(text)?)
            .filter(|&number| number >= least && i128::from(number) <= i128::from(most))
            .ok_or_else(|| format!("must be a whole number from {least} to {most}"))
    }

    pub(super) fn megabytes(&self, text: &str) -> Result<i64, String> {
        let digits = text.trim_end_matches(char::is_alphabetic);
        if digits.len() == text.len() {
            return self.whole(text, 0, limits::INTEGER);
        }
        shorthand::megabytes(&(self.plain(digits.trim())? + &text[digits.len()..]))
            .map_err(|_| "must be megabytes, or a size such as 2g".to_owned())
    }

    /// Seconds, or a time with its units, or `H:MM:SS`.
    pub(super) fn millis(&self, text: &str) -> Result<u64, String> {
        let seconds = match text.split(':').collect::<Vec<_>>()[..] {
            [hours, minutes, seconds] => {
                let whole = hours.parse::<u32>().ok().zip(minutes.parse::<u8>().ok());
                let seconds = seconds.replace(',', ".").parse::<f64>().ok();
                whole
                    .zip(seconds)
                    .map(|((h, m), s)| 3600.0 * f64::from(h) + 60.0 * f64::from(m) + s)
            }
            [_, _] => {
                return Err("that may be hours or minutes: write H:MM:SS, or seconds".to_owned());
            }
            _ if text.ends_with(char::is_alphabetic) => {
                humantime::parse_duration(text).ok().map(|it| it.as_secs_f64())
            }
            _ => self.plain(text)?.parse().ok(),
        };
        let millis = seconds.map(|seconds| (seconds * 1000.0).round());
        let most = limits::MILLISECONDS;
        (millis.filter(|millis| (0.0..=most as f64).contains(millis)).map(|millis| millis as u64))
            .ok_or_else(|| {
                format!(
                    "must be from 0 to {} seconds, or a time such as 90s or 0:01:30",
                    most / 1000
                )
            })
    }
}

/// Whether `text` is digits and the marks between them, as no date is.
pub(super) fn is_numeral(text: &str) -> bool {
    let is_part = |it: char| it.is_ascii_digit() || MARKS.contains(&it) || GAPS.contains(&it);
    let is_dotted_date =
        text.matches('.').count() == 2 && text.split('.').nth(1).is_some_and(|it| it.len() < 3);
    text.chars().all(is_part) && !is_dotted_date
}

/// The decimal mark that `text` shows by itself. `1,234` shows none, unless it must be whole.
fn point_in(text: &str, is_whole: bool) -> Option<char> {
    let place = text.rfind(MARKS).filter(|_| is_numeral(text))?;
    let (before, after) = (&text[..place], &text[place + 1..]);
    let [last, other] = if text[place..].starts_with('.') { MARKS } else { [',', '.'] };
    let could_part_thousands =
        after.len() == 3 && (1..=3).contains(&before.len()) && !before.starts_with('0');
    match () {
        () if before.contains(last) => Some(other),
        () if !could_part_thousands => Some(last),
        () => (is_whole && after != "000").then_some(other),
    }
}
