//! The inputs of a replay, and what is printed when they will not do.

use std::io;
use std::path::{Path, PathBuf};

use niddy_advice::{Check, Replay};
use niddy_config::{Diagnostic, Loaded, Severity, Sources};
use niddy_simulator::Options;
use niddy_workload::{Error, Nodes, Reading, Workload};

use crate::arguments::{self, Common, Jobs};
use crate::diagnostics::{self, Excerpts};
use crate::{Outcome, example, terminal};

/// What is wrong besides the configuration, whose own problems were printed as it was read.
#[derive(Debug, Default)]
pub(crate) struct Invalid(pub(crate) Vec<Diagnostic>);

impl Invalid {
    pub(crate) fn because(message: impl Into<String>) -> Self {
        Self(vec![Diagnostic::new(Severity::Error, message)])
    }

    /// Prints it, and for a script the JSON of `check` too.
    pub(crate) fn report(self, loaded: &Loaded, common: &Common) -> io::Result<Outcome> {
        diagnostics::print(&self.0, Excerpts::ErrorsOnly);
        if common.json {
            let check = niddy_advice::check(loaded, None);
            terminal::print_json(&self.0.into_iter().fold(check, Check::with))?;
        }
        Ok(Outcome::InvalidInput)
    }
}

impl From<Error> for Invalid {
    fn from(error: Error) -> Self {
        Self(vec![diagnostics::of_input(&error)])
    }
}

impl From<niddy_advice::Error> for Invalid {
    fn from(error: niddy_advice::Error) -> Self {
        Self::because(error.to_string())
    }
}

/// The workload and the nodes that the flags of `command` name, or else the built-in example's.
/// `files` is the configuration of `loaded` without `--set`. Records are fitted under that, so that
/// every run of them has the same jobs.
pub(crate) fn replay(
    command: &str,
    (jobs, common): (&Jobs, &Common),
    options: Options,
    (files, loaded): (&Sources, &Loaded),
) -> Result<Replay, Invalid> {
    let reading = Reading {
        encoding: common.encoding(),
        allocation: loaded.config().map(niddy_advice::allocation).unwrap_or_default(),
        master: jobs.master_size.clone(),
        container: jobs.container_size.clone(),
    };
    let nodes = match common.nodes.as_slice() {
        [] if jobs.workload.is_empty() => Nodes::from_arguments(&[example::NODES]).map(Some),
        [] => Ok(None),
        given => Nodes::from_arguments_in(given, common.encoding()).map(Some),
    };
    let (mut workload, nodes) = match (workload(jobs, &reading), nodes) {
        (Ok(workload), Ok(nodes)) => (workload, nodes),
        (workload, nodes) => {
            let errors = [workload.err(), nodes.err()];
            return Err(Invalid(errors.iter().flatten().map(diagnostics::of_input).collect()));
        }
    };
    let nodes = nodes.or(workload.nodes.take()).unwrap_or_else(|| {
        let message = "the workload does not describe a cluster, so add one: --nodes 100x64g:16";
        arguments::lacks(command, message)
    });
    if workload.jobs.iter().all(|job| job.submit_ms < options.warm_up_ms) && options.warm_up_ms > 0
    {
        return Err(Invalid::because("--warm-up leaves nothing: every job is submitted within it"));
    }
    let config = loaded.config().ok_or_else(Invalid::default)?;
    if !jobs.workload.is_empty() {
        workload.assumptions.extend(niddy_advice::release_assumption(loaded));
    }
    let mut replay = Replay { workload, nodes, options, warnings: Vec::new() };
    if replay.workload.jobs.iter().any(|job| job.record.is_some()) {
        let (as_recorded, bar) = (files.load(), terminal::Bar::new());
        let as_recorded = as_recorded.config().unwrap_or(config);
        let also = (as_recorded != config).then_some(config);
        replay.fit_to_record(as_recorded, also, &reading, &|words, part| bar.show(words, part))?;
    }
    jobs.scale.into_iter().try_for_each(|factor| replay.workload.scale(factor))?;
    if jobs.place_by_rules {
        replay.workload.forget_queues();
    }
    Ok(replay)
}

fn workload(jobs: &Jobs, reading: &Reading) -> Result<Workload, Error> {
    let mut workload = match jobs.workload.as_slice() {
        [] => example::workload()?,
        files => Workload::read_all(files, reading)?,
    };
    let is_sized = reading.master.is_some() || reading.container.is_some();
    if is_sized && workload.jobs.iter().all(|job| job.record.is_none()) {
        let note =
            "--master-size and --container-size have no effect: this workload gives its sizes";
        workload.assumptions.push(note.to_owned());
    }
    jobs.groups.iter().try_for_each(|file| workload.read_groups(file, reading.encoding))?;
    Ok(workload)
}

/// Refuses an output, named by `flag`, that is one of the inputs.
pub(crate) fn protect<'a>(
    (flag, output): (&str, Option<&Path>),
    (jobs, nodes): (&'a Jobs, &[String]),
    configs: impl IntoIterator<Item = &'a PathBuf>,
) -> Result<(), Invalid> {
    let Some(output) = output else { return Ok(()) };
    let Some(path) = output.canonicalize().ok().filter(|path| path.is_file()) else {
        return Ok(());
    };
    let named = configs.into_iter().chain(&jobs.workload).chain(&jobs.groups).cloned();
    let mut inputs = named.chain(nodes.iter().map(PathBuf::from));
    if inputs.any(|input| input.canonicalize().is_ok_and(|input| input == path)) {
        let error = Diagnostic::new(Severity::Error, format!("{flag} would overwrite this input"));
        return Err(Invalid(vec![error.with_place(output, None)]));
    }
    Ok(())
}
