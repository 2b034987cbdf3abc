//! Several files as one workload, and the changes that flags make to it.

use niddy_workload::{Encoding, Reading, Workload};
use serde_json::json;

use crate::records::{app, reply};
use crate::{assumes, read};

fn joined(texts: &[&str]) -> Workload {
    let folder = tempfile::tempdir().unwrap();
    let write = |(number, text): (usize, &&str)| {
        let path = folder.path().join(number.to_string());
        std::fs::write(&path, text).unwrap();
        path
    };
    let paths = Vec::from_iter(texts.iter().enumerate().map(write));
    Workload::read_all(&paths, &Reading::default()).unwrap()
}

fn arrivals(workload: &Workload) -> Vec<(&str, u64)> {
    workload.jobs.iter().map(|job| (job.id.as_str(), job.submit_ms)).collect()
}

#[test]
fn files_share_one_zero_and_the_finished_record_of_a_job_wins() {
    let running =
        reply(&[app(json!({"state": "RUNNING", "finishedTime": 0, "elapsedTime": 60_000}))]);
    let earlier =
        app(json!({"id": "earlier", "startedTime": 1_699_999_999_000_u64, "elapsedTime": 274_000}));
    let finished = reply(&[app(json!({})), earlier]);
    for order in [[&*running, &finished, r#"{"apps": null}"#], [&finished, &running, &finished]] {
        let workload = joined(&order);
        assert_eq!(arrivals(&workload), [("application_1_0001", 1000), ("earlier", 0)]);
        assert!(workload.jobs[0].record.as_ref().unwrap().has_ended);
        assert!(assumes(&workload, "dropped the duplicate"));
    }
}

#[test]
fn jobs_that_only_share_a_made_up_id_are_both_kept() {
    let at = |start: u32| format!(r#"{{"job.start.ms": {start}, "job.tasks": []}}"#);
    assert_eq!(arrivals(&joined(&[&at(5), &at(5), &at(9)])), [("job1", 5), ("job1", 9)]);
}

#[test]
fn scaling_copies_or_thins_each_queue_evenly() {
    let rows = "id,submit,queue,user,tasks,memory_mb,vcores,seconds\n\
                a,0,q,u,0,,,\nb,10,q,u,0,,,\nc,20,q,u,0,,,\nd,30,q,u,0,,,";
    let scaled = |factor| {
        let mut workload = read(rows);
        workload.scale(factor).map(|()| workload)
    };
    assert_eq!(arrivals(&scaled(0.5).unwrap()), [("a", 0), ("c", 20_000)]);
    let more =
        [("a", 0), ("a#2", 5000), ("b", 10_000), ("c", 20_000), ("c#2", 25_000), ("d", 30_000)];
    assert_eq!(arrivals(&scaled(1.5).unwrap()), more);
    assert!(scaled(1e9).unwrap_err().message().contains("at most 2000000 jobs"));
    assert!(scaled(0.01).unwrap_err().message().contains("no job is left"));
}

#[test]
fn groups_are_read_as_hdfs_prints_them_or_as_hadoop_maps_them() {
    let groups = |text: &str| {
        let mut workload = Workload::default();
        workload
            .parse_groups("groups", text.as_bytes(), Encoding::default())
            .map(|()| workload.user_groups)
    };
    let printed = groups("# today\r\nana : eng ops\r\nbo :\r\n").unwrap();
    assert_eq!(
        (&printed["ana"][..], printed["bo"].len()),
        (&["eng".to_owned(), "ops".to_owned()][..], 0)
    );
    assert_eq!(groups("ana=eng,ops;bo=").unwrap(), printed);
    assert_eq!(groups("ana : eng\neng:x:1001:ana").unwrap_err().line(), Some(2));
}

#[test]
fn files_that_are_large_enough_to_be_checked_first_read_as_small_ones_do() {
    let padding = " ".repeat(1 << 20);
    let table = "A title\nid;submit;queue;user;tasks;memory_mb;vcores;seconds\n\
                 a;0;q;u;2;1.024;1;1,5\n# a comment\na;;;;3;2g;1;90s\nTotal;;;;5\n";
    let job = r#"{"job.id": "{\"}", "job.start.ms": 0, "job.count": 2, "job.tasks": []}"#;
    let apps = r#"{"apps": {"app": [{"id": "a", "startedTime": 5, "elapsedTime": 9, "x": {}}]}}"#;
    for (text, megabytes) in [(table, 1), (job, 16), (apps, 16)] {
        let large = text.to_owned() + &padding.repeat(megabytes);
        assert_eq!(crate::read(large), crate::read(text));
    }
}
