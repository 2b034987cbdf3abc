//! `niddy tune`.

mod plain;

use std::io;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use clap::{Args, ValueHint};
use niddy_advice::{Goal, Request, Tuning};
use niddy_config::{Loaded, Sources};
use niddy_records::Millis;
use niddy_simulator::Options;

use crate::arguments::{Common, Jobs, time};
use crate::diagnostics::{self, Excerpts};
use crate::inputs::{self, Invalid};
use crate::{Outcome, terminal};

#[derive(Debug, Args)]
#[command(mut_arg("workload", |it| it.required(true)))]
pub(crate) struct Arguments {
    /// A Hadoop configuration folder, or files; a later one overrides an earlier one
    #[arg(required = true, value_hint = ValueHint::AnyPath)]
    config: Vec<PathBuf>,
    /// What must hold, such as 'root.adhoc.wait_p95<30s' or 'user.ann.runtime_p50<=10m'; repeats
    #[arg(long, required = true)]
    goal: Vec<Goal>,
    /// Leave this alone: a key, a queue such as root.etl, or a setting such as weight; repeats
    #[arg(long, value_name = "KEY", value_parser = pin)]
    pin: Vec<String>,
    /// Give the best that has been found after this long
    #[arg(long, value_name = "TIME", value_parser = time, default_value = "1m")]
    budget: Millis,
    /// Write the changes to this file too, for `patch -p0`
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    patch: Option<PathBuf>,
    /// Leave this much of the start, when the cluster is still filling, out of the figures
    #[arg(long, value_name = "TIME", value_parser = time)]
    warm_up: Option<Millis>,
    #[command(flatten)]
    common: Common,
    #[command(flatten)]
    jobs: Jobs,
}

fn pin(text: &str) -> Result<String, &'static str> {
    let is_key = !text.trim().is_empty() && !text.contains('=');
    is_key.then(|| text.trim().to_owned()).ok_or("expected a key alone; --set gives it a value")
}

pub(crate) fn run(arguments: &Arguments) -> io::Result<Outcome> {
    let common = &arguments.common;
    let sources = common.sources(Sources::new(), &arguments.config);
    let loaded = sources.load();
    diagnostics::print(loaded.diagnostics(), Excerpts::ErrorsOnly);
    let tuning = match tune(arguments, &sources, &loaded) {
        Ok(tuning) => tuning,
        Err(invalid) => return invalid.report(&loaded, common),
    };
    match common.json {
        true => terminal::print_json(&tuning)?,
        false => terminal::print(|out| plain::write(out, &tuning, &arguments.goal))?,
    }
    arguments.patch.iter().try_for_each(|path| terminal::save(path, &tuning.patch))?;
    Ok(if tuning.met { Outcome::Done } else { Outcome::FailedVerdict })
}

fn tune(arguments: &Arguments, sources: &Sources, loaded: &Loaded) -> Result<Tuning, Invalid> {
    let (Arguments { jobs, common, config, .. }, began) = (arguments, Instant::now());
    inputs::protect(
        ("--patch", arguments.patch.as_deref()),
        (jobs, &common.nodes),
        config.iter().chain(loaded.files()),
    )?;
    let options = Options { warm_up_ms: arguments.warm_up.unwrap_or(0), ..Options::default() };
    let files = common.files(Sources::new(), config);
    let replay = inputs::replay("tune", (jobs, common), options, (&files, loaded))?;
    let request = Request {
        replay: &replay,
        sources,
        goals: &arguments.goal,
        pins: &arguments.pin,
        budget: Duration::from_millis(arguments.budget).saturating_sub(began.elapsed()),
    };
    let bar = terminal::Bar::new();
    Ok(niddy_advice::tune(&request, &|words, part| bar.show(words, part))?)
}
