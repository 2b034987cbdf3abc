//! Nothing stays behind for a job or a user that has gone. This counts the allocations of its whole
//! process, so it is a test binary of its own.

use niddy_rm_core::capacity::{Capacity, CapacityConfig, CapacityQueue};
use niddy_rm_core::fair::{FairConfig, FairQueue};
use niddy_rm_core::records::Resource;
use niddy_rm_core::{Config, Job, PolicyConfig, Scheduler};
use peak_alloc::PeakAlloc;

#[global_allocator]
static ALLOCATOR: PeakAlloc = PeakAlloc;

/// A leak of one byte for each job would be a hundred times this.
const SLACK: usize = 10_000;
const JOBS: u64 = 1_000_000;

#[test]
fn memory_is_flat_while_short_jobs_of_new_users_come_and_go() {
    let fair = FairConfig::new().with_queue(FairQueue::new("a"));
    let queue = CapacityQueue::new("a").with_capacity(Capacity::Percent(100.0));
    for queues in [PolicyConfig::from(fair), CapacityConfig::new().with_queue(queue).into()] {
        let mut scheduler = Scheduler::new(Config::general_purpose(queues)).unwrap();
        scheduler.add_node("node", Resource::new(8192, 8)).unwrap();
        let mut bytes_after = |jobs: std::ops::Range<u64>| {
            for id in jobs {
                let job = Job::new("a", Resource::new(1024, 1)).with_user(&format!("user{id}"));
                scheduler.submit(id, id, job).unwrap();
                let started = scheduler.schedule(id);
                assert!(scheduler.finish(started[0].task()));
            }
            ALLOCATOR.current_usage()
        };
        let (early, late) = (bytes_after(0..1000), bytes_after(1000..1000 + JOBS));
        assert!(late < early + SLACK, "{early} bytes grew to {late}");
    }
}
