//! Numbers as a person reads them, the same in a terminal, a report and a page.

/// `8,531,422`.
pub fn number(number: impl Into<i128>) -> String {
    let digits = number.into().to_string();
    let mut grouped = String::new();
    for (index, digit) in digits.chars().enumerate() {
        let follows_digit = grouped.ends_with(|last: char| last.is_ascii_digit());
        if follows_digit && (digits.len() - index).is_multiple_of(3) {
            grouped.push(',');
        }
        grouped.push(digit);
    }
    grouped
}

/// `1 node`, `3,000 nodes`.
pub fn count(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", number(count), if count == 1 { "" } else { "s" })
}

/// The two largest units, rounded down: `0.4s`, `42s`, `3m05s`, `2h10m`, `149d03h`.
pub fn duration(millis: u64) -> String {
    let seconds = millis / 1000;
    let (minutes, hours) = (seconds / 60, seconds / 3600);
    match seconds {
        0..10 if millis % 1000 >= 100 => format!("{seconds}.{}s", millis % 1000 / 100),
        0..60 => format!("{seconds}s"),
        60..3600 => format!("{minutes}m{:02}s", seconds % 60),
        3600..86_400 => format!("{hours}h{:02}m", minutes % 60),
        _ => format!("{}d{:02}h", hours / 24, hours % 24),
    }
}

/// `+42s`, `-3m05s`.
pub fn signed_duration(millis: i64) -> String {
    format!("{}{}", if millis < 0 { '-' } else { '+' }, duration(millis.unsigned_abs()))
}

/// Megabytes under a gigabyte, and otherwise gigabytes to one decimal. One unit down a column
/// compares at a glance, where a mix of GB and TB would not.
pub fn memory(megabytes: i64) -> String {
    if (1..1024).contains(&megabytes) {
        return format!("{megabytes} MB");
    }
    let tenths = (i128::from(megabytes) * 10 + 512) / 1024;
    match tenths % 10 {
        0 => format!("{} GB", number(tenths / 10)),
        tenth => format!("{}.{tenth} GB", number(tenths / 10)),
    }
}

/// Gigabytes if they are whole, and otherwise megabytes: for amounts that the reader will add up.
pub fn exact_memory(megabytes: i64) -> String {
    if megabytes % 1024 == 0 { memory(megabytes) } else { format!("{} MB", number(megabytes)) }
}

/// The name of memory among the resource types, whose amounts are megabytes.
pub(crate) const MEMORY: &str = "memory-mb";

/// A resource type, as a person says it: `memory`, `vcores`, `GPUs`.
pub fn type_name(kind: &str) -> &str {
    match kind {
        MEMORY => "memory",
        "yarn.io/gpu" => "GPUs",
        "yarn.io/fpga" => "FPGAs",
        other => other,
    }
}

/// So much of a resource type: `1.5 GB`, `1 vcore`, `2 GPUs`.
pub fn amount(kind: &str, amount: i64) -> String {
    match (kind, type_name(kind)) {
        (MEMORY, _) => memory(amount),
        (_, name @ ("vcores" | "GPUs" | "FPGAs")) if amount == 1 => {
            format!("1 {}", name.trim_end_matches('s'))
        }
        (_, name) => format!("{} {name}", number(amount)),
    }
}

/// `33.3%`, or a dash if there is no whole.
pub fn percent(part: i64, whole: i64) -> String {
    match whole {
        0 => "-".to_owned(),
        _ => format!("{:.1}%", 100.0 * part as f64 / whole as f64),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_keep_their_two_largest_units() {
        let times = [0, 450, 9_999, 59_999, 185_000, 7_800_000, 90_000_000];
        assert_eq!(times.map(duration), ["0s", "0.4s", "9.9s", "59s", "3m05s", "2h10m", "1d01h"]);
    }

    #[test]
    fn memory_is_rounded_to_a_tenth_of_a_gigabyte() {
        let sizes = [0, 512, 1536, 71_679, 6_553_600];
        assert_eq!(sizes.map(memory), ["0 GB", "512 MB", "1.5 GB", "70 GB", "6,400 GB"]);
    }

    #[test]
    fn an_amount_names_its_type() {
        let amounts = [("memory-mb", 1536), ("vcores", 1), ("yarn.io/gpu", 0), ("licences", 1)];
        let texts = amounts.map(|(kind, count)| amount(kind, count));
        assert_eq!(texts, ["1.5 GB", "1 vcore", "0 GPUs", "1 licences"]);
    }

    #[test]
    fn digits_are_grouped_from_the_right() {
        assert_eq!([999, 1000, -100, 8_531_422].map(number), ["999", "1,000", "-100", "8,531,422"]);
    }
}
