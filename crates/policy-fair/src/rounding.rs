//! Hadoop's floating-point arithmetic, operation by operation.
//!
//! Operators see this rounding in their numbers, and one megabyte can decide who gets a container.
//! Settings are 32-bit floats. Most are widened before they are used, which keeps their error: a
//! share of 0.1 is 0.10000000149, so a tenth of 10240 MB rounds up to 1025.

/// `amount` times `factor`, rounded towards zero.
pub(crate) fn scale_down(amount: i64, factor: impl Into<f64>) -> i64 {
    (amount as f64 * factor.into()) as i64
}

/// `amount` times `factor`, rounded up.
#[inline]
pub(crate) fn scale_up(amount: i64, factor: f32) -> i64 {
    (amount as f64 * f64::from(factor)).ceil() as i64
}

/// How many of `nodes` one application may reserve. This product stays in 32 bits, so that 5% of
/// 20 nodes is 1 rather than 2.
#[inline]
pub(crate) fn reservable_nodes(nodes: usize, fraction: f32) -> usize {
    // `ceil` is a call on the oldest x86-64, for which Rust builds.
    let product = nodes as f32 * fraction;
    let whole = product as u32;
    whole as usize + usize::from((whole as f32) < product)
}

/// The part of `total` that is `used`. It is NaN if both are zero.
pub(crate) fn utilisation(used: i64, total: i64) -> f32 {
    used as f32 / total as f32
}

/// The weight of an application that wants `memory_mb`. Java's `log1p` is fdlibm's, as is `libm`'s;
/// the platform's may differ in the last bit.
pub(crate) fn size_based_weight(memory_mb: i64) -> f32 {
    (libm::log1p(memory_mb as f64) / std::f64::consts::LN_2) as f32
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_error_of_a_32_bit_setting_shows() {
        assert_eq!(scale_up(10240, 0.1), 1025);
        assert_eq!(scale_down(102400, 0.7_f32), 71679);
        assert_eq!((reservable_nodes(20, 0.05), reservable_nodes(21, 0.05)), (1, 2));
        assert_eq!((size_based_weight(0), size_based_weight(1023)), (0.0, 10.0));
    }
}
