//! `niddy compare`.

mod plain;

use std::collections::HashSet;
use std::io;

use niddy_advice::{Comparison, Question, page};
use niddy_config::{Diagnostic, Loaded, Severity, Sources};
use niddy_workload::Nodes;

pub(crate) use self::plain::write_differences;
use crate::arguments::Compare;
use crate::diagnostics::{self, Excerpts};
use crate::inputs::{self, Invalid};
use crate::{Outcome, terminal};

pub(crate) fn run(arguments: &Compare) -> io::Result<Outcome> {
    let Compare { before, after, set_after, common, .. } = arguments;
    let after = common.sources(Sources::new(), if after.is_empty() { before } else { after });
    let after = set_after.iter().fold(after, |all, it| all.with_override(&it.0, &it.1)).load();
    let before = common.sources(Sources::new(), before).load();
    let known = HashSet::<&Diagnostic>::from_iter(before.diagnostics());
    let only_after = after.diagnostics().iter().filter(|it| !known.contains(it));
    let problems = Vec::from_iter(before.diagnostics().iter().chain(only_after).cloned());
    diagnostics::print(&problems, Excerpts::ErrorsOnly);

    let comparison = match compare(arguments, &before, &after) {
        Ok(comparison) => comparison,
        Err(invalid) => {
            let is_after = before.config().is_some() && after.config().is_none();
            return invalid.report(if is_after { &after } else { &before }, common);
        }
    };
    let others = comparison.warnings.iter().filter(|it| !comparison.before.warnings.contains(it));
    let warnings = others.map(|it| Diagnostic::new(Severity::Warning, it));
    diagnostics::print(&Vec::from_iter(warnings), Excerpts::ErrorsOnly);
    match common.json {
        true => terminal::print_json(&comparison)?,
        false => terminal::print(|out| plain::write(out, &comparison, arguments))?,
    }
    if let Some(path) = &arguments.span.html {
        terminal::save(path, &page::of_comparison(&comparison))?;
    }
    Ok(if comparison.passed == Some(false) { Outcome::FailedVerdict } else { Outcome::Done })
}

fn compare(arguments: &Compare, before: &Loaded, after: &Loaded) -> Result<Comparison, Invalid> {
    let Compare { jobs, common, span, after_nodes, .. } = arguments;
    // `--set` holds on both sides, so it is part of things as they are.
    let files = common.sources(Sources::new(), &arguments.before);
    let replay = inputs::replay("compare", (jobs, common), span.options(), (&files, before))?;
    after.config().ok_or_else(Invalid::default)?;
    inputs::protect(
        ("--html", span.html.as_deref()),
        (jobs, &[&common.nodes[..], after_nodes].concat()),
        before.files().iter().chain(after.files()),
    )?;
    let after_nodes = (!after_nodes.is_empty())
        .then(|| Nodes::from_arguments_in(after_nodes, common.encoding()))
        .transpose()?;
    let question = Question {
        replay: &replay,
        before,
        after,
        after_nodes: after_nodes.as_ref(),
        drop_nodes: arguments.drop_nodes.as_ref().map(|(count, label)| (*count, label.as_deref())),
        queue_map: &arguments.map_queue,
        fail_above_ms: arguments.fail_above,
    };
    let bar = terminal::Bar::new();
    Ok(niddy_advice::compare(&question, &|words, part| bar.show(words, part))?)
}
