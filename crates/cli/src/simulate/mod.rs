//! `niddy simulate`.

mod plain;
mod watcher;

use std::io;
use std::path::{Path, PathBuf};

use clap::CommandFactory;
use clap::error::ErrorKind;
use niddy_advice::Check;
use niddy_config::{Diagnostic, Loaded, Severity, Sources};
use niddy_simulator::{Options, Report};
use niddy_workload::{Nodes, Workload};

use self::watcher::Watcher;
use crate::arguments::{Arguments, Simulate};
use crate::diagnostics::{self, Excerpts};
use crate::{Outcome, example, terminal, text};

pub(crate) fn run(arguments: &Simulate) -> io::Result<Outcome> {
    let is_example = arguments.workload.is_none();
    let base = if is_example { example::sources() } else { Sources::new() };
    let loaded = arguments.common.sources(base, &arguments.config).load();
    let check = niddy_advice::check(&loaded, None);
    diagnostics::print(&check.diagnostics, Excerpts::ErrorsOnly);

    let (report, nodes) = match replay(arguments, &loaded) {
        Ok(result) => result,
        Err(errors) => {
            diagnostics::print(&errors, Excerpts::ErrorsOnly);
            if arguments.common.json {
                terminal::print_json(&errors.into_iter().fold(check, Check::with))?;
            }
            return Ok(Outcome::InvalidInput);
        }
    };
    if arguments.common.json {
        terminal::print_json(&JsonOutput { files: &check.files, report: &report })?;
        return Ok(Outcome::Done);
    }
    terminal::print(|out| {
        text::write_heading(out, &check, Some(&nodes))?;
        plain::write(out, &report)?;
        // What it says of the example holds only as the example is.
        if is_example && arguments.common.set.is_empty() && arguments.common.nodes.is_empty() {
            writeln!(out, "\n{}", example::NEXT_STEPS)?;
        }
        Ok(())
    })?;
    Ok(Outcome::Done)
}

#[derive(serde::Serialize)]
struct JsonOutput<'a> {
    files: &'a [String],
    #[serde(flatten)]
    report: &'a Report,
}

/// The report and the cluster that it ran on, or what is wrong besides the configuration.
fn replay(arguments: &Simulate, loaded: &Loaded) -> Result<(Report, Nodes), Vec<Diagnostic>> {
    let (workload, nodes) = read_inputs(arguments)?;
    let config = loaded.config().ok_or_else(Vec::new)?;
    let events = arguments.events.as_deref();
    if let Some(events) = events.filter(|events| is_input(events, arguments, loaded)) {
        let error = Diagnostic::new(Severity::Error, "--events would overwrite this input");
        return Err(vec![error.with_place(events, None)]);
    }
    let options = Options { until_ms: arguments.until, ..Options::default() };
    let mut watcher = Watcher::new(events, workload.jobs.len());
    let result =
        niddy_simulator::simulate(config.clone(), &workload, &nodes, &options, &mut watcher);
    match result.and_then(|report| Ok(watcher.finish().map(|()| report)?)) {
        Ok(report) => Ok((report, nodes)),
        Err(error) => Err(vec![Diagnostic::new(Severity::Error, error.to_string())]),
    }
}

fn read_inputs(arguments: &Simulate) -> Result<(Workload, Nodes), Vec<Diagnostic>> {
    let workload = arguments.workload.as_deref().map_or_else(example::workload, Workload::read);
    let nodes = match arguments.common.nodes.as_slice() {
        [] if arguments.workload.is_none() => Nodes::from_arguments(&[example::NODES]).map(Some),
        [] => Ok(None),
        given => Nodes::from_arguments(given).map(Some),
    };
    match (workload, nodes) {
        (Ok(mut workload), Ok(nodes)) => {
            let nodes = nodes.or(workload.nodes.take()).unwrap_or_else(|| ask_for_nodes());
            Ok((workload, nodes))
        }
        (workload, nodes) => {
            Err([workload.err(), nodes.err()].iter().flatten().map(diagnostics::of_input).collect())
        }
    }
}

/// Wrong usage that shows only once the workload has been read.
fn ask_for_nodes() -> ! {
    let message = "the workload does not describe a cluster, so add one: --nodes 100x64g:16";
    let mut command = Arguments::command();
    command.build();
    let mut command = command.find_subcommand("simulate").cloned().unwrap_or(command);
    command.error(ErrorKind::MissingRequiredArgument, message).exit()
}

fn is_input(path: &Path, arguments: &Simulate, loaded: &Loaded) -> bool {
    let Some(path) = path.canonicalize().ok().filter(|path| path.is_file()) else { return false };
    let nodes = arguments.common.nodes.iter().map(PathBuf::from);
    let named = arguments.config.iter().chain(&arguments.workload).chain(loaded.files());
    named.cloned().chain(nodes).any(|input| input.canonicalize().is_ok_and(|input| input == path))
}
