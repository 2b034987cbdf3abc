//! `niddy simulate`.

mod plain;
mod watcher;

use std::io;

use niddy_advice::{Side, page};
use niddy_config::{Loaded, Sources};
use niddy_workload::Nodes;

use self::watcher::Watcher;
use crate::arguments::Simulate;
use crate::diagnostics::{self, Excerpts};
use crate::inputs::{self, Invalid};
use crate::{Outcome, example, terminal, text};

pub(crate) fn run(arguments: &Simulate) -> io::Result<Outcome> {
    let (common, is_example) = (&arguments.common, arguments.jobs.workload.is_empty());
    let base = if is_example { example::sources() } else { Sources::new() };
    let files = common.files(base.clone(), &arguments.config);
    let loaded = common.sources(base, &arguments.config).load();
    diagnostics::print(loaded.diagnostics(), Excerpts::ErrorsOnly);
    let (side, nodes) = match replay(arguments, &files, &loaded) {
        Ok(result) => result,
        Err(invalid) => return invalid.report(&loaded, common),
    };
    if common.json {
        terminal::print_json(&side)?;
    } else {
        terminal::print(|out| {
            text::write_warnings(out, &side.warnings)?;
            text::write_heading(out, &niddy_advice::check(&loaded, None), Some(&nodes))?;
            plain::write(out, &side.report)?;
            // What it says of the example holds only as the example is.
            if is_example && common.set.is_empty() && common.nodes.is_empty() {
                writeln!(out, "\n{}", example::NEXT_STEPS)?;
            }
            Ok(())
        })?;
    }
    if let Some(path) = &arguments.span.html {
        terminal::save(path, &page::of_replay(&side))?;
    }
    Ok(Outcome::Done)
}

/// The run, and the cluster that it was on.
fn replay(
    arguments: &Simulate,
    files: &Sources,
    loaded: &Loaded,
) -> Result<(Side, Nodes), Invalid> {
    let Simulate { config, jobs, common, span, events } = arguments;
    let replay = inputs::replay("simulate", (jobs, common), span.options(), (files, loaded))?;
    for output in [("--events", events.as_deref()), ("--html", span.html.as_deref())] {
        inputs::protect(output, (jobs, &common.nodes), config.iter().chain(loaded.files()))?;
    }
    let mut watcher = Watcher::new(events.as_deref());
    let report = replay.run(loaded.config().ok_or_else(Invalid::default)?, &mut watcher)?;
    watcher.finish().map_err(|error| niddy_advice::Error::Run(error.into()))?;
    Ok((Side::new(loaded, &replay, report), replay.nodes))
}
