//! How records print, parse and serialise.

use niddy_records::{
    ApplicationId, AttemptId, Container, ContainerId, NodeId, Quantity, Resource, ResourceType,
    Unit,
};
use serde_json::json;

#[test]
fn ids_print_and_parse_as_hadoops_do() {
    let application = ApplicationId::new(1_700_000_000_000, 7);
    let attempt = application.attempt(1);
    assert_eq!(application.to_string(), "application_1700000000000_0007");
    assert_eq!(attempt.to_string(), "appattempt_1700000000000_0007_000001");
    assert_eq!(application.to_string().parse(), Ok(application));
    assert_eq!(attempt.to_string().parse(), Ok(attempt));
    for (number, text) in [
        (2, "container_1700000000000_0007_01_000002"),
        (3 << 40 | 1_234_567, "container_e03_1700000000000_0007_01_1234567"),
    ] {
        assert_eq!(attempt.container(number).to_string(), text);
        assert_eq!(text.parse(), Ok(attempt.container(number)));
    }
    assert_eq!("[::1]:8041".parse(), Ok(NodeId::new("[::1]", 8041)));
}

#[test]
fn malformed_ids_are_refused_with_an_example() {
    for text in
        ["", "application_1", "application_1_2_3", "application_1_+2", "application_1_4294967296"]
    {
        assert!(text.parse::<ApplicationId>().is_err(), "{text}");
    }
    for text in ["container_1_2_3", "container_e16777216_1_2_3_4", "container_1_2_3_1099511627776"]
    {
        assert!(text.parse::<ContainerId>().is_err(), "{text}");
    }
    assert!("worker".parse::<NodeId>().is_err());
    assert_eq!(
        "attempt_1".parse::<AttemptId>().unwrap_err().to_string(),
        r#""attempt_1" is not an id like appattempt_1700000000000_0007_000001"#
    );
}

#[test]
fn a_container_serialises_with_printed_ids_and_named_types() {
    let id = ApplicationId::new(5, 1).attempt(1).container(2);
    let container = Container::new(id, NodeId::new("n", 1), Resource::new(512, 1).with("gpu", 2));
    let value = serde_json::to_value(&container).unwrap();
    assert_eq!(value["id"], "container_5_0001_01_000002");
    assert_eq!(value["node"], "n:1");
    assert_eq!(value["resource"], json!({"memory_mb": 512, "vcores": 1, "gpu": 2}));
    assert_eq!(serde_json::from_value::<Container>(value).unwrap(), container);
}

#[test]
fn a_resource_fits_only_where_every_type_does() {
    let gpu = Resource::new(1024, 1).with("gpu", 1);
    assert!(!gpu.fits_in(&Resource::new(8192, 8)));
    assert!(gpu.fits_in(&gpu) && Resource::new(1024, 1).fits_in(&gpu));
    assert_eq!(gpu.to_string(), "1 GB, 1 vcore, 1 gpu");
    assert_eq!(Resource::new(1536, 2).with("gpu", 0).to_string(), "1536 MB, 2 vcores");
}

#[test]
fn quantities_convert_exactly_or_not_at_all() {
    let convert =
        |text: &str, unit: &str| text.parse::<Quantity>().unwrap().in_unit(unit.parse().unwrap());
    assert_eq!(convert("5Gi", "Mi"), Some(5120));
    assert_eq!(convert(" 2 G ", "Mi"), Some(1907));
    assert_eq!(convert("1500m", ""), Some(1));
    assert_eq!(convert("9000000000000000000Pi", "Pi"), Some(9_000_000_000_000_000_000));
    assert_eq!(convert("9000Pi", ""), None);
    assert!("5GB".parse::<Quantity>().is_err() && "1.5G".parse::<Quantity>().is_err());

    let disk = ResourceType::new("disk").with_unit(Unit::MEBI);
    assert_eq!(disk.amount("1Gi".parse().unwrap()), Some(1024));
    assert_eq!(disk.amount("7".parse().unwrap()), Some(7));
}
