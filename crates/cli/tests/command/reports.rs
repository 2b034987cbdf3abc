//! The HTML reports of `simulate` and `compare`. What needs a browser is in `tests/interop`.

use super::*;

const DOMINANT: &str = "--set yarn.scheduler.capacity.resource-calculator=\
    org.apache.hadoop.yarn.util.resource.DominantResourceCalculator";

fn page(desk: &Desk, command: &str) -> String {
    let run = desk.run(&format!("{command} --workload jobs --html page.html"));
    assert_eq!(run.status, 0, "{run}");
    desk.read("page.html").replace("<wbr>", "")
}

/// The row of a queue in the first table that has one.
fn row<'a>(page: &'a str, path: &str) -> Option<&'a str> {
    page.split(&format!(r#"<tr data-queue="{path}""#)).nth(1)?.split("</tr>").next()
}

#[test]
fn a_queue_is_drawn_in_the_type_of_which_it_used_most_if_the_scheduler_counts_that() {
    let gpus = job("train", "adhoc", 0, 1, 600)
        .replace(r#""container.vcores""#, r#""container.yarn.io/gpu":1,"container.vcores""#);
    let desk = Desk::with(&[("q.xml", CAPACITY), ("jobs", &(job("j", "etl", 0, 5, 600) + &gpus))]);
    let counted = page(
        &desk,
        &format!(
            "simulate q.xml --nodes 1x64g:16,yarn.io/gpu=4 --set yarn.resource-types=yarn.io/gpu {DOMINANT}"
        ),
    );
    for (path, peak) in [("root.etl", "peak 6 vcores"), ("root.adhoc", "peak 1 GPU")] {
        assert!(row(&counted, path).unwrap().contains(peak), "{:?}", row(&counted, path));
    }
    assert!(counted.contains("Mean use of vcores") && counted.contains("12 vcores guaranteed"));

    let desk = Desk::with(&[("q.xml", CAPACITY), ("jobs", &job("j", "etl", 0, 5, 600))]);
    let ignored = page(&desk, "simulate q.xml --nodes 1x64g:16");
    assert!(
        row(&ignored, "root.etl").unwrap().contains("peak 6 GB")
            && ignored.contains("Mean use of memory")
    );
}

#[test]
fn a_replay_that_was_cut_short_says_so() {
    let desk =
        Desk::with(&[("q.xml", CAPACITY), ("f.xml", FAIR), ("jobs", &job("j", "etl", 0, 1, 600))]);
    for command in ["simulate q.xml", "compare --before q.xml --after f.xml"] {
        let cut = page(&desk, &format!("{command} --nodes 1x8g:8 --until 60s"));
        assert!(
            cut.contains(
                "was cut short at 1m00s</strong>, by its time limit, with 1 job unfinished"
            ),
            "{cut}"
        );
        assert!(!page(&desk, &format!("{command} --nodes 1x8g:8")).contains("cut short"));
    }
}

#[test]
fn a_comparison_marks_gains_losses_and_failed_jobs_and_has_no_row_for_a_queue_that_is_the_same() {
    let queues = |limits: [&str; 3]| {
        let [up, down, gone] = limits;
        capacity(&[
            "root.queues=up,down,gone,same",
            "root.up.capacity=25",
            "root.down.capacity=25",
            "root.gone.capacity=25",
            "root.same.capacity=25",
            &format!("root.up.user-limit-factor={up}"),
            &format!("root.down.user-limit-factor={down}"),
            &format!("root.gone.state={gone}"),
        ])
    };
    let jobs =
        String::from_iter(["up", "down", "gone", "same"].map(|queue| job(queue, queue, 0, 8, 60)));
    let (before, after) = (queues(["0.25", "1", "RUNNING"]), queues(["1", "0.25", "STOPPED"]));
    let desk = Desk::with(&[("before.xml", &before), ("after.xml", &after), ("jobs", &jobs)]);
    let page = page(&desk, "compare --before before.xml --after after.xml --nodes 1x64g:64");
    for (path, mark) in [
        ("root.up", r#"class="better">gains"#),
        ("root.down", r#"class="worse">loses"#),
        ("root.gone", r#"class="worse">loses"#),
        ("root.gone", r#"class="worse">1</span><small>was 0"#),
    ] {
        assert!(row(&page, path).unwrap().contains(mark), "{path}: {:?}", row(&page, path));
    }
    assert_eq!(row(&page, "root.same"), None);
}
