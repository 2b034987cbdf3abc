//! Spark's event logs.

use niddy_records::Resource;
use niddy_workload::{Reading, Workload};

const LOG: &str = r#"{"Event":"SparkListenerLogStart","Spark Version":"3.5.1"}
{"Event":"SparkListenerEnvironmentUpdate","Spark Properties":{"spark.yarn.queue":"etl","spark.submit.deployMode":"cluster","spark.driver.memory":"2g","spark.executor.memory":"10G","spark.executor.instances":"2"}}
{"Event":"SparkListenerApplicationStart","App Name":"sums","App ID":"application_1_0001","Timestamp":1700000010000,"User":"ann"}
{"Event":"SparkListenerExecutorAdded","Timestamp":1700000015000,"Executor ID":"1","Executor Info":{"Host":"n1","Total Cores":4}}
{"Event":"SparkListenerExecutorAdded","Timestamp":1700000019000,"Executor ID":"2","Executor Info":{"Host":"n2","Total Cores":4}}
{"Event":"SparkListenerTaskEnd","Task Info":{}}
{"Event":"SparkListenerExecutorRemoved","Timestamp":1700000035000,"Executor ID":"1"}
{"Event":"SparkListenerExecutorAdded","Timestamp":1700000040000,"Executor ID":"3","Executor Info":{"Host":"n1","Total Cores":4}}
{"Event":"SparkListenerApplicationEnd","Timestamp":1700000070000}
"#;

#[test]
fn executors_have_their_heap_and_overhead_and_run_as_long_as_they_did() {
    let workload = Workload::parse("log", LOG.as_bytes()).unwrap();
    let job = &workload.jobs[0];
    assert_eq!((&*job.id, &*job.queue, &*job.user), ("application_1_0001", "etl", "ann"));
    // The overhead is a tenth of the heap, and at least 384 MB.
    assert_eq!(
        (&job.master.size, job.master.least_lifetime_ms),
        (&Resource::new(2048 + 384, 1), 60_000)
    );
    assert!(job.groups.iter().all(|group| group.size == Resource::new(10_240 + 1024, 4)));
    let times = Vec::from_iter(job.groups.iter().map(|it| (it.delay_ms, it.tasks[0].duration_ms)));
    assert_eq!(times, [(0, 20_000), (0, 51_000), (25_000, 30_000)]);
}

#[test]
fn logs_may_follow_each_other_and_the_last_may_be_cut_short() {
    let second = LOG.replace("_0001", "_0002");
    let both = format!("{LOG}{}", &second[..second.len() - 10]);
    let workload = Workload::parse("log", both.as_bytes()).unwrap();
    let ended =
        Vec::from_iter(workload.jobs.iter().map(|job| job.record.as_ref().unwrap().has_ended));
    assert_eq!(ended, [true, false]);
    assert!(
        Workload::parse("log", LOG.replace("10G", "lots").as_bytes())
            .unwrap_err()
            .message()
            .contains("spark.executor.memory")
    );
}

#[test]
fn with_the_resource_managers_record_a_log_gives_only_the_containers() {
    let record = r#"{"app": {"id": "application_1_0001", "user": "ann", "queue": "root.etl", "startedTime": 1700000000000,
        "launchTime": 1700000007000, "finishedTime": 1700000071000, "memorySeconds": 900000, "vcoreSeconds": 160}}"#;
    let folder = tempfile::tempdir().unwrap();
    let [log, apps] = [("log", LOG), ("apps.json", record)].map(|(name, text)| {
        std::fs::write(folder.path().join(name), text).unwrap();
        folder.path().join(name)
    });
    for files in [[&log, &apps], [&apps, &log]] {
        let jobs = Workload::read_all(&files, &Reading::default()).unwrap().jobs;
        let [job] = jobs.as_slice() else { panic!("{jobs:?}") };
        assert_eq!(
            (&*job.queue, job.submit_ms, job.record.as_ref().unwrap().wait_ms),
            ("root.etl", 0, Some(7000))
        );
        assert_eq!((job.master.size.memory_mb(), job.task_count()), (2432, 3));
    }
}

/// A Zstandard frame of one raw block, which holds under 256 bytes.
fn frame(text: &[u8]) -> Vec<u8> {
    let block = (text.len() as u32) << 3 | 1;
    [&[0x28, 0xb5, 0x2f, 0xfd, 0x20, text.len() as u8], &block.to_le_bytes()[..3], text].concat()
}

#[test]
fn a_folder_of_rolled_and_compressed_logs_gives_the_same_jobs() {
    let folder = tempfile::tempdir().unwrap();
    let rolled = folder.path().join("eventlog_v2_application_1_0001");
    std::fs::create_dir(&rolled).unwrap();
    // The tenth part comes after the ninth.
    for (line, number) in LOG.split_inclusive('\n').zip(5..) {
        let frames = Vec::from_iter(line.as_bytes().chunks(100).flat_map(frame));
        std::fs::write(rolled.join(format!("events_{number}_application_1_0001.zstd")), frames)
            .unwrap();
    }
    for name in ["appstatus_application_1_0001", ".appstatus_application_1_0001.crc"] {
        std::fs::write(rolled.join(name), "").unwrap();
    }
    let second = LOG.replace("_0001", "_0002");
    std::fs::write(folder.path().join("local-2"), &second).unwrap();
    let plain = |text: &str| Workload::parse("log", text.as_bytes()).unwrap().jobs;
    assert_eq!(Workload::read(&rolled).unwrap().jobs, plain(LOG));
    assert_eq!(Workload::read(folder.path()).unwrap().jobs, plain(&format!("{LOG}{second}")));
}
