//! Oddities of Hadoop's arithmetic that both kinds of preemption share.

use niddy_cluster::Amounts;

/// `amounts - less`, with memory and vcores stopping at zero. Hadoop lets the further types go
/// negative here, and that changes later comparisons, so we do too.
pub(crate) fn saturating_less(mut amounts: Amounts, less: &Amounts) -> Amounts {
    amounts -= less;
    (amounts.memory, amounts.vcores) = (amounts.memory.max(0), amounts.vcores.max(0));
    amounts
}

/// `part / whole` in 32 bits. Nothing out of nothing is 0, and something out of it is infinite.
pub(crate) fn quotient(part: i64, whole: i64) -> f32 {
    if part == 0 { 0.0 } else { part as f32 / whole as f32 }
}
