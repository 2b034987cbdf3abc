//! Waiting until a server has done all that a call set off.
//!
//! Both servers go on working after they have answered, and no pause is long enough on a busy machine.
//! But Linux shows a thread as runnable from the moment that it is woken. So a process is idle if all
//! its threads sleep, and none has run while they were being looked at.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

const TIMEOUT: Duration = Duration::from_secs(60);

pub(super) async fn until_idle(process: u32) -> Result<()> {
    let began = Instant::now();
    while !is_idle(process).await? {
        ensure!(began.elapsed() < TIMEOUT, "the server does not come to rest");
        tokio::time::sleep(Duration::from_millis(1)).await;
    }
    Ok(())
}

async fn is_idle(process: u32) -> Result<bool> {
    let before = threads(process)?;
    if !before.iter().all(|it| is_asleep(it)) {
        return Ok(false);
    }
    let times = run_times(&before);
    // It may be waiting for one of our nodes, which answer on this thread.
    for _ in 0..4 {
        tokio::task::yield_now().await;
    }
    Ok(before.iter().all(|it| is_asleep(it)) && run_times(&threads(process)?) == times)
}

fn threads(process: u32) -> Result<Vec<PathBuf>> {
    Ok(fs::read_dir(format!("/proc/{process}/task"))?.flatten().map(|it| it.path()).collect())
}

fn is_asleep(thread: &Path) -> bool {
    let status = fs::read_to_string(thread.join("stat")).unwrap_or_default();
    status.rsplit_once(") ").is_some_and(|(_, state)| state.starts_with('S'))
}

fn run_times(threads: &[PathBuf]) -> Vec<Option<Vec<u8>>> {
    threads.iter().map(|thread| fs::read(thread.join("schedstat")).ok()).collect()
}
