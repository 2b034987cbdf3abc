//! Round numbers for an axis, and their labels.

/// What a chart's values count.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    /// Things.
    Count,
    /// Memory, labelled in MB, GB, TB or PB.
    Megabytes,
}

const SECOND: u64 = 1000;
const MINUTE: u64 = 60 * SECOND;
const HOUR: u64 = 60 * MINUTE;
const DAY: u64 = 24 * HOUR;

impl Unit {
    /// That of a resource type.
    pub fn of(kind: &str) -> Self {
        if kind == crate::figures::MEMORY { Self::Megabytes } else { Self::Count }
    }

    /// At most `most + 1` labelled values from zero, the last of which is at least `top`.
    pub(crate) fn ticks(self, top: f64, most: u32) -> Vec<(f64, String)> {
        let (base, names): (f64, _) = match self {
            Self::Count => (1000.0, ["", "k", "M", "G"]),
            Self::Megabytes => (1024.0, [" MB", " GB", " TB", " PB"]),
        };
        let top = top.max(1.0);
        let power = (1..4).take_while(|&power| top >= 2.0 * base.powi(power)).count();
        let scale = base.powi(power as i32);
        let step = round_up(top / scale / f64::from(most)).max(1.0);
        let steps = (top / scale / step).ceil() as u32;
        let tick = |index: u32| match f64::from(index) * step {
            0.0 => (0.0, "0".to_owned()),
            value => (value * scale, format!("{value}{}", names[power])),
        };
        (0..=steps).map(tick).collect()
    }
}

/// The least of 1, 2, 4 or 5 times a power of ten that is at least `value`.
fn round_up(value: f64) -> f64 {
    let power = 10_f64.powf(value.log10().floor());
    let round = [1.0, 2.0, 4.0, 5.0].into_iter().find(|digit| digit * power >= value);
    round.unwrap_or(10.0) * power
}

/// At most `most + 1` round lengths of time from zero to `span_ms`, with their labels.
pub(crate) fn time_ticks(span_ms: u64, most: u64) -> Vec<(u64, String)> {
    let least = span_ms.div_ceil(most);
    let of_sixty = [1, 2, 5, 10, 15, 30];
    let steps = (of_sixty.map(|count| count * SECOND).into_iter())
        .chain(of_sixty.map(|count| count * MINUTE))
        .chain([1, 2, 3, 6, 12].map(|count| count * HOUR));
    let days = || (round_up(least as f64 / DAY as f64).max(1.0) as u64).saturating_mul(DAY);
    let step = steps.into_iter().find(|&step| step >= least).unwrap_or_else(days);
    let units = [(DAY, "d"), (HOUR, "h"), (MINUTE, "m")];
    let (unit, name) = units.into_iter().find(|&(unit, _)| step >= unit).unwrap_or((SECOND, "s"));
    let tick = |index| match index * step {
        0 => (0, "0".to_owned()),
        at => (at, format!("{}{name}", at / unit)),
    };
    (0..=span_ms / step).map(tick).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels<T>(ticks: Vec<(T, String)>) -> Vec<String> {
        ticks.into_iter().map(|(_, label)| label).collect()
    }

    #[test]
    fn values_reach_the_top_in_round_steps_of_one_unit() {
        assert_eq!(
            labels(Unit::Megabytes.ticks(327_680.0, 4)),
            ["0", "100 GB", "200 GB", "300 GB", "400 GB"]
        );
        assert_eq!(labels(Unit::Count.ticks(2500.0, 3)), ["0", "1k", "2k", "3k"]);
        assert_eq!(labels(Unit::Count.ticks(0.0, 4)), ["0", "1"]);
    }

    #[test]
    fn times_stay_within_the_span() {
        assert_eq!(labels(time_ticks(19 * MINUTE, 4)), ["0", "5m", "10m", "15m"]);
        assert_eq!(labels(time_ticks(149 * DAY, 4)), ["0", "40d", "80d", "120d"]);
        assert_eq!(labels(time_ticks(0, 4)), ["0"]);
    }
}
