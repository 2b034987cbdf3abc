//! The two calculators, on cases worked by hand from Hadoop's rules.

use std::cmp::Ordering;

use niddy_cluster::{Acl, Amounts, Calculator, ResourceCalculator};

fn amounts(values: &[i64]) -> Amounts {
    Amounts::from_fn(values.len(), |index| values[index])
}

fn both(width: usize) -> [Calculator; 2] {
    [ResourceCalculator::Memory, ResourceCalculator::Dominant]
        .map(|kind| Calculator::new(kind, width))
}

#[test]
fn sizes_are_raised_rounded_and_capped() {
    let [memory, dominant] = both(2);
    let (least, most) = (amounts(&[1024, 2]), amounts(&[5000, 7]));
    let sizes = |by: Calculator, ask| by.normalize(&amounts(ask), &least, &most, &least);
    assert_eq!(sizes(dominant, &[1, 0]), amounts(&[1024, 2]));
    assert_eq!(sizes(dominant, &[1025, 3]), amounts(&[2048, 4]));
    assert_eq!(sizes(dominant, &[4097, 7]), amounts(&[5000, 7]));
    assert_eq!(sizes(memory, &[1025, 3]), amounts(&[2048, 1]));
}

#[test]
fn the_dominant_order_goes_from_the_largest_share_down() {
    let [memory, dominant] = both(3);
    let cluster = amounts(&[100, 10, 4]);
    let (gpus, ram) = (amounts(&[10, 1, 2]), amounts(&[50, 2, 0]));
    assert_eq!(memory.compare(&cluster, &gpus, &ram), Ordering::Less);
    assert_eq!(dominant.compare_top_share(&cluster, &gpus, &ram), Ordering::Equal);
    assert_eq!(dominant.compare(&cluster, &gpus, &ram), Ordering::Less);
    assert_eq!(dominant.compare(&cluster, &amounts(&[10, 1, 3]), &ram), Ordering::Greater);
}

#[test]
fn a_type_that_the_cluster_lacks_does_not_count() {
    let [_, dominant] = both(3);
    let (one, other) = (amounts(&[10, 1, 9]), amounts(&[10, 1, 0]));
    assert_eq!(dominant.compare(&amounts(&[100, 10, 0]), &one, &other), Ordering::Equal);
    assert_eq!(dominant.compare(&Amounts::ZERO, &one, &other), Ordering::Greater);
    assert_eq!(dominant.compare(&Amounts::ZERO, &one, &amounts(&[11, 1])), Ordering::Equal);
}

#[test]
fn the_calculators_round_a_product_differently() {
    let [memory, dominant] = both(2);
    let (size, step) = (amounts(&[1000, 10]), amounts(&[1, 1]));
    assert_eq!(memory.scale_up(&size, 0.1234, &step), amounts(&[123, 1]));
    assert_eq!(dominant.scale_up(&size, 0.1234, &step), amounts(&[124, 2]));
    assert_eq!(amounts(&[102_400, 0]).scale(f64::from(0.7_f32)).memory, 71_679);
}

#[test]
fn only_the_dominant_calculator_runs_out_of_vcores() {
    let [memory, dominant] = both(2);
    let (node, size) = (amounts(&[32_768, 9]), amounts(&[4096, 4]));
    assert_eq!([memory, dominant].map(|by| by.containers_in(&node, &size)), [8, 2]);
    assert_eq!(
        [memory, dominant].map(|by| by.fits_in(&size, &amounts(&[4096, -3]))),
        [true, false]
    );
}

#[test]
fn types_that_are_not_stored_are_zero() {
    let wide = amounts(&[1, 1, 0, 0, 5]);
    assert_eq!(amounts(&[1, 1, 0]), amounts(&[1, 1]));
    assert_eq!(&amounts(&[1, 1]) - &wide, amounts(&[0, 0, 0, 0, -5]));
    assert_eq!(wide.min(&amounts(&[9, 9])), amounts(&[1, 1]));
    assert!(!wide.fits_in(&amounts(&[9, 9])));
}

#[test]
fn an_acl_is_users_then_a_space_then_groups() {
    let ops = ["ops".to_owned()];
    assert!(Acl::parse("ann,bo").allows("bo", &[]) && !Acl::parse("ann,bo").allows("cy", &ops));
    assert!(Acl::parse(" ops").allows("cy", &ops) && !Acl::parse(" ops").allows("ops", &[]));
    assert!(Acl::parse("*").allows("cy", &[]) && !Acl::parse(" ").allows("cy", &ops));
    assert_eq!(Acl::parse("bo,ann ops").to_string(), "ann,bo ops");
}
