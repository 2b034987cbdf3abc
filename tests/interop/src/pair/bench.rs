//! How long a standby takes from winning the election to answering, with many applications stored.

use std::fs;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use niddy_fakes::User;
use niddy_records::ApplicationId;
use niddy_yarn_protocol::Message;
use niddy_yarn_protocol::client::Submission;
use niddy_yarn_protocol::launch::LaunchContext;

use super::{Pair, address, await_state, block_on, paired};
use crate::Suite;
use crate::cluster::{CLIENTS, Maker};
use crate::site::Site;

const APPLICATIONS: usize = 10_000;
/// Every so many are live, and the others have ended.
const LIVE_EVERY: usize = 10;
const ROUNDS: usize = 3;
const LONGEST: Duration = Duration::from_secs(600);

pub(crate) fn run(suite: &Suite) -> Result<()> {
    let yarn = format!(
        "{}yarn.resourcemanager.max-completed-applications={APPLICATIONS}\nhadoop.zk.timeout-ms=60000",
        paired()
    );
    let jvm = ["-Xmx1g", "-XX:TieredStopAtLevel=4"];
    let mut pair = Pair::new(suite, &Site { yarn, ..Site::default() }, "", &jvm)?;
    fs::write(pair.cluster.path("conf/log4j.properties"), "log4j.threshold=OFF")?;
    pair.start(0, Maker::Niddy, &[])?;
    await_state(0, "ACTIVE")?;
    let last = block_on(fill())?;
    let mut times = [Vec::new(), Vec::new()];
    for _ in 0..ROUNDS {
        for (maker, times) in [Maker::Hadoop, Maker::Niddy].into_iter().zip(&mut times) {
            pair.start(1, maker, &[])?;
            std::thread::sleep(Duration::from_secs(3));
            // Ours gives up the lock as the last thing that it does, and so the standby wins.
            pair.stop(0)?;
            times.push(block_on(time_to_answer(last))?);
            pair.start(0, Maker::Niddy, &[])?;
            pair.stop(1)?;
            await_state(0, "ACTIVE")?;
        }
    }
    times.iter_mut().for_each(|it| it.sort());
    let [hadoop, niddy] = times.each_ref().map(|it| it[ROUNDS / 2].as_secs_f64());
    println!(
        "{suite}: a take-over of {APPLICATIONS} applications, {} of them live",
        APPLICATIONS / LIVE_EVERY
    );
    println!(
        "Hadoop {:.2?}, niddy {:.2?}: the medians' ratio is {:.1}",
        times[0],
        times[1],
        hadoop / niddy
    );
    Ok(())
}

/// Each has a launch context of about the size of a MapReduce job's. Gives the last.
async fn fill() -> Result<ApplicationId> {
    let context = LaunchContext { command: vec!["x".repeat(2000)], ..LaunchContext::default() };
    let job = Submission {
        unmanaged: true,
        launch_context: context.encode_to_vec(),
        ..Submission::default()
    };
    let mut clients = tokio::task::JoinSet::new();
    for job in vec![job; 20] {
        clients.spawn(async move {
            let (mut user, mut last) =
                (User::connect(CLIENTS, "ann").await?, ApplicationId::new(0, 0));
            for number in 0..APPLICATIONS / 20 {
                last = user.submit(job.clone()).await?;
                if number % LIVE_EVERY != 0 {
                    user.kill(last).await?;
                }
            }
            anyhow::Ok(last)
        });
    }
    clients
        .join_all()
        .await
        .into_iter()
        .try_fold(ApplicationId::new(0, 0), |last, id| Ok(last.max(id?)))
}

async fn time_to_answer(id: ApplicationId) -> Result<Duration> {
    let (began, address) = (Instant::now(), address(1, CLIENTS));
    loop {
        if let Ok(mut user) = User::connect(address, "ann").await
            && user.report(id).await.is_ok()
        {
            let time = began.elapsed();
            ensure!(user.reports().await?.len() == APPLICATIONS, "it has lost applications");
            return Ok(time);
        }
        ensure!(began.elapsed() < LONGEST, "it does not answer");
        tokio::time::sleep(Duration::from_millis(5)).await;
    }
}
