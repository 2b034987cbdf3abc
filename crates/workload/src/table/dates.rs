//! The `submit` column: seconds from the start, a Unix time, or a date in a usual spelling.

use chrono::{DateTime, Datelike, NaiveDate, NaiveDateTime, NaiveTime};

use super::{Row, Table};
use crate::Error;
use crate::error::excerpt;
use crate::gather::CALENDAR_TIMES_FROM_MS;
use crate::limits::MILLISECONDS;

/// Spellings that can be read in one way only. Two-digit years come first, as `%Y` takes any.
const PLAIN_DATES: [&str; 13] = [
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%Y.%m.%d",
    "%Y%m%d",
    "%d.%m.%y",
    "%d.%m.%Y",
    "%d %B %Y",
    "%d-%B-%y",
    "%d-%B-%Y",
    "%B %d, %Y",
    "%B %d %Y",
    "%A, %d %B %Y",
    "%A, %B %d, %Y",
];
const DAY_FIRST: [&str; 3] = ["%d/%m/%y", "%d/%m/%Y", "%d-%m-%Y"];
const MONTH_FIRST: [&str; 3] = ["%m/%d/%y", "%m/%d/%Y", "%m-%d-%Y"];
const TIMES: [&str; 5] = ["%H:%M:%S%.f", "%H:%M", "%I:%M:%S%.f %p", "%I:%M %p", "%H%M%S"];

/// A bare number from here on is milliseconds since 1970: as seconds it would be the year 5000.
const UNIX_MILLISECONDS_FROM: i64 = 100_000_000_000;

/// A spreadsheet may save a date as its days since 1900. These are those of 2009 to 2064.
const DAY_NUMBERS: std::ops::Range<u64> = 40_000..60_000;

/// Each row's submission, in milliseconds.
pub(super) fn read_column(table: &Table, rows: &[Row]) -> Result<Vec<Option<u64>>, Error> {
    let read_as = |order: &[&str]| {
        let read = |row| table.cell(row, "submit", |text| moment(table, text, order));
        rows.iter().map(read).collect::<Result<Vec<_>, _>>()
    };
    let times = match (read_as(&DAY_FIRST), read_as(&MONTH_FIRST)) {
        (Ok(one), Ok(other)) => {
            // Only the gaps matter, so dates within one day mean the same either way.
            let gaps = |times: &[Option<u64>]| {
                let first = times.iter().flatten().next().map_or(0, |&ms| ms as i64);
                Vec::from_iter(times.iter().map(|time| time.map(|ms| ms as i64 - first)))
            };
            if let Some(place) = gaps(&one).iter().zip(gaps(&other)).position(|(a, b)| *a != b) {
                let text = excerpt(table.header.cell(&rows[place], "submit").unwrap_or_default());
                let message = format!(
                    "`submit` is `{text}`, and no date in the file shows whether the day or the \
                     month comes first: write dates as 2024-01-31"
                );
                return Err(table.error(&rows[place], message));
            }
            one
        }
        (Ok(times), Err(_)) | (Err(_), Ok(times)) => times,
        (Err(one), Err(other)) => return Err(if one.line() < other.line() { other } else { one }),
    };
    let is_day_number = |(row, time): (&Row, &Option<u64>)| {
        let is_bare = table.header.cell(row, "submit").is_some_and(super::numbers::is_numeral);
        time.is_none_or(|ms| is_bare && DAY_NUMBERS.contains(&(ms / 1000)))
    };
    if let Some(first) = times.iter().position(Option::is_some)
        && rows.iter().zip(&times).all(is_day_number)
    {
        let message = "`submit` may be seconds or a spreadsheet's day numbers: format the column \
                       as dates, or write seconds with their unit, as 45000s";
        return Err(table.error(&rows[first], message));
    }
    let mut kinds = (rows.iter().zip(&times))
        .filter_map(|(row, time)| Some((row, (*time)? >= CALENDAR_TIMES_FROM_MS)));
    let is_calendar = kinds.next().map(|(_, kind)| kind);
    match kinds.find(|&(_, kind)| Some(kind) != is_calendar) {
        Some((row, _)) => {
            Err(table.error(row, "`submit` mixes dates with seconds from the start: use one kind"))
        }
        None => Ok(times),
    }
}

fn moment(table: &Table, text: &str, order: &[&str]) -> Result<u64, String> {
    let whole = table.numbers.whole(text, UNIX_MILLISECONDS_FROM, MILLISECONDS);
    // A spreadsheet shows a long number as 1.7E+12, and saves only those digits.
    if whole.is_ok() && text.contains(['e', 'E']) {
        return Err(
            "a spreadsheet has cut its digits: format the column as whole numbers".to_owned()
        );
    }
    let is_long_enough =
        text.len() >= "1/1/24".len() && text.contains(|it: char| !it.is_ascii_digit());
    let dated = || is_long_enough.then(|| date(text, order)).flatten();
    let read = whole.map(i64::unsigned_abs).or_else(|why| dated().ok_or(why));
    read.or_else(|_| table.numbers.millis(text)).map_err(|why| match super::numbers::is_numeral(text) {
        true => why,
        false => "must be seconds from the start, or a date such as 2024-01-31 14:05:00, with the day and the month in one order throughout".to_owned(),
    })
}

/// Milliseconds since 1970. A time without a zone counts as UTC.
fn date(text: &str, order: &[&str]) -> Option<u64> {
    let text = text.trim_start_matches('\'').replace(['\u{a0}', '\u{202f}'], " ");
    let (day, rest) = PLAIN_DATES.iter().chain(order).find_map(|spelling| {
        let (day, rest) = NaiveDate::parse_and_remainder(&text, spelling).ok()?;
        let is_whole = rest.is_empty() || rest.starts_with([' ', 'T', ',']);
        (is_whole && (1980..2280).contains(&day.year())).then_some((day, rest))
    })?;
    // Java's logs put a comma before the milliseconds.
    let rest = rest.trim_start_matches([' ', 'T', ',']).trim_start_matches("at ").replace(',', ".");
    let at = |time| NaiveDateTime::new(day, time).and_utc().timestamp_millis();
    let millis = TIMES.iter().find_map(|spelling| {
        let (time, zone) = NaiveTime::parse_and_remainder(&rest, spelling).ok()?;
        Some(at(time) - offset_ms(zone.trim())?)
    });
    millis.or(rest.is_empty().then(|| at(NaiveTime::MIN)))?.try_into().ok()
}

fn offset_ms(zone: &str) -> Option<i64> {
    if ["", "Z", "UTC", "GMT"].contains(&zone) {
        return Some(0);
    }
    let epoch = DateTime::parse_from_str(&format!("1970-01-01 00:00 {zone}"), "%Y-%m-%d %H:%M %#z");
    Some(-epoch.ok()?.timestamp_millis())
}
