//! A CSV of jobs, in the forms that spreadsheets save and people type.

use niddy_records::Resource;
use niddy_workload::{Allocation, Reading, Workload};

use crate::{assumes, read, refusal, shape};

const HEADER: &str = "id,submit,queue,user,tasks,memory_mb,vcores,seconds";
const CLEAN: &str = "id,submit,queue,user,tasks,memory_mb,vcores,seconds
load,0,etl,zoé,1200,2048,1,90.5
load,0,etl,zoé,4,4096,2,1500
ask,60,adhoc,bo,1,1024,1,30
";

#[test]
fn a_repeated_id_adds_a_group() {
    let jobs = read(CLEAN).jobs;
    assert_eq!(shape(&jobs[0]), [(1200, 2048, 1, 90_500), (4, 4096, 2, 1_500_000)]);
    assert_eq!(
        (jobs.len(), jobs[1].submit_ms, &*jobs[1].queue, &*jobs[1].user),
        (2, 60_000, "adhoc", "bo")
    );
    assert!(
        refusal(CLEAN.replacen("load,0,etl", "load,5,etl", 1))
            .starts_with("file:3: an earlier row gives `load` another `submit`")
    );
}

#[test]
fn the_optional_columns_and_declared_types_are_read_in_any_order() {
    let text = format!(
        "label,yarn.io/gpu,priority,delay,master_seconds,master_mb,notes,{HEADER}\nfast,2,-5,10,600,2g,x,a,0,q,u,1,1024,1,1"
    );
    let allocation =
        Allocation { further_types: vec!["yarn.io/gpu".into()], ..Allocation::default() };
    let workload = Workload::parse_with(
        "file",
        text.as_bytes(),
        &Reading { allocation, ..Reading::default() },
    )
    .unwrap();
    let (master, group) = (&workload.jobs[0].master, &workload.jobs[0].groups[0]);
    assert_eq!((&master.size, master.least_lifetime_ms), (&Resource::new(2048, 1), 600_000));
    assert_eq!((group.size.get("yarn.io/gpu"), group.priority, group.delay_ms), (2, -5, 10_000));
    assert_eq!([master.label.as_deref(), group.label.as_deref()], [Some("fast"); 2]);
    assert!(assumes(&workload, "ignored `notes`"));
}

#[test]
fn every_way_of_saving_gives_the_same_jobs() {
    let german = CLEAN
        .replace(',', ";")
        .replace("90.5", "90,5")
        .replace("1200", "1.200")
        .replace("1500", "1.500");
    let utf16 = format!("\u{feff}{}", CLEAN.replace(',', "\t"))
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    let forms = [
        format!("\u{feff}{}", CLEAN.replace('\n', "\r\n")),
        CLEAN.replace('\n', "\r"),
        format!("sep=;\n{german}"),
        CLEAN.replace(',', " | "),
        format!(
            "Jobs, January\n,,\n\n{}Total,,,,1205,,,\n# from the planning sheet\n",
            CLEAN.replace('\n', ",,\n\n")
        ),
        CLEAN.replace(HEADER, "ID,Submit,Queue,User,Tasks,Memory (MB),vCores,Seconds"),
        CLEAN.replace("\nask", &format!("\n{HEADER}\nask")),
        CLEAN
            .replace("1200", "\"1,200\"")
            .replace("2048", "2 GB")
            .replace("1500", "0:25:00")
            .replace("4096", "4096.0"),
        CLEAN
            .replace(",60,", ",1m,")
            .replace("bo", " \"bo\"")
            .replace("1024", "1\u{a0}024")
            .replace("ask,", "=\"ask\","),
    ];
    for form in forms.map(String::into_bytes).into_iter().chain([utf16]) {
        assert_eq!(read(&form).jobs, read(CLEAN).jobs, "{}", String::from_utf8_lossy(&form));
    }
}

#[test]
fn an_encoding_without_a_mark_must_be_named() {
    let latin: Vec<u8> = CLEAN.chars().map(|it| it as u8).collect();
    assert!(refusal(&latin).starts_with("file:2: this is not UTF-8 text"));
    let unmarked: Vec<u8> = HEADER.encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert!(refusal(unmarked).contains("--encoding"));
    let reading = Reading { encoding: "windows-1252".parse().unwrap(), ..Reading::default() };
    assert_eq!(Workload::parse_with("file", &latin, &reading).unwrap(), read(CLEAN));
}

fn submitted(first: &str, second: &str) -> String {
    format!("{HEADER}\na,\"{first}\",q,u,0,,,\nb,\"{second}\",q,u,0,,,")
}

#[test]
fn dates_in_any_usual_spelling_are_as_far_apart() {
    let pairs = [
        ("2024-01-31 23:59:00", "2024-02-01 13:00:00"),
        ("2024-01-31T23:59:00Z", "2024-02-01T14:00:00.000+01:00"),
        ("2024/01/31 23:59", "2024-02-01 13:00:00,000 UTC"),
        ("31/01/2024 23:59", "01/02/2024 13:00"),
        ("1/31/24 11:59 PM", "2/1/24 1:00\u{202f}PM"),
        ("31.01.2024 23:59", "1.2.24 13:00"),
        ("Jan 31, 2024 11:59:00 pm", "1-Feb-2024 13:00"),
        ("1706745540", "1706792400000"),
    ];
    for (first, second) in pairs {
        let jobs = read(submitted(first, second)).jobs;
        assert_eq!([jobs[0].submit_ms, jobs[1].submit_ms], [0, 781 * 60_000], "{first}");
    }
    assert_eq!(read(submitted("01/02/2024 10:00", "01/02/2024 10:01")).jobs[1].submit_ms, 60_000);
}

#[test]
fn what_is_ambiguous_is_refused_with_its_line_and_cause() {
    let cases = [
        (submitted("01/02/2024", "02/02/2024"), "file:3: `submit` is `02/02/2024`, and no date"),
        (submitted("31/01/2024", "01/31/2024"), "file:3: `submit` is `01/31/2024`, but must be"),
        (submitted("46095.08", "46096.54"), "file:2: `submit` may be seconds or a spreadsheet's"),
        (submitted("2024-01-31", "60"), "file:3: `submit` mixes dates with seconds"),
        (
            submitted("1.7E+12", "1.7E+12"),
            "file:2: `submit` is `1.7E+12`, but a spreadsheet has cut",
        ),
        (
            CLEAN.replace(',', ";").replace("90.5", "90,500"),
            "file:2: `seconds` is `90,500`, but its mark",
        ),
        (CLEAN.replace("1500", "25:00"), "file:3: `seconds` is `25:00`, but that may be hours"),
        (CLEAN.replace("1200", "1,200"), "file:2: this row has more cells than the header"),
        (CLEAN.replace(",1,30", ""), "file:4: this row has no `vcores`"),
        (CLEAN.replace("memory_mb", "memory"), "file:1: the header lacks `memory_mb`"),
        (CLEAN.replace(",30", ",-30"), "file:4: `seconds` is `-30`, but must be from 0"),
        ("PK\u{3}\u{4}".to_owned(), "file: this is a spreadsheet or a zip archive"),
    ];
    for (text, start) in cases {
        assert!(refusal(&text).starts_with(start), "{}", refusal(&text));
    }
}
