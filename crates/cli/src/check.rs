//! `niddy check`.

use std::io::{self, Write};

use niddy_advice::{Check, Queue};
use niddy_config::{Loaded, Rules, Severity, Sources};
use niddy_workload::Nodes;

use crate::diagnostics::{self, Excerpts};
use crate::table::{Column, Table};
use crate::{Outcome, arguments, take_over, terminal, text};

#[derive(serde::Serialize)]
struct WithJobs<'a> {
    #[serde(flatten)]
    check: &'a Check,
    #[serde(skip_serializing_if = "Option::is_none")]
    jobs: Option<serde_json::Value>,
}

pub(crate) fn run(arguments: &arguments::Check) -> io::Result<Outcome> {
    let common = &arguments.common;
    let rules = if arguments.serve { Rules::Mended } else { Rules::Hadoop };
    let base = Sources::new().with_default_rules(rules);
    let loaded = common.sources(base.clone(), &arguments.config).load();
    let nodes = (!common.nodes.is_empty())
        .then(|| Nodes::from_arguments_in(&common.nodes, common.encoding()));
    let check = match &nodes {
        None => niddy_advice::check(&loaded, None),
        Some(Ok(nodes)) => niddy_advice::check(&loaded, Some(nodes)),
        Some(Err(error)) => niddy_advice::check(&loaded, None).with(diagnostics::of_input(error)),
    };
    let nodes = nodes.and_then(Result::ok);
    let for_server = arguments.serve.then(|| niddy_server::check(&loaded));
    let cautions = niddy_advice::cautions(&loaded, nodes.as_ref());
    let mut check =
        cautions.into_iter().chain(for_server.into_iter().flatten()).fold(check, Check::with);
    if !arguments.from.is_empty() {
        check = with_refresh(check, &common.files(base, &arguments.from), &loaded, nodes.as_ref());
    }
    let tried = (arguments.zookeeper && check.valid)
        .then(|| niddy_server::try_take_over(common.sources(Sources::new(), &arguments.config)));
    let check = tried.iter().flat_map(take_over::diagnostics).fold(check, Check::with);
    let tried = tried.and_then(Result::ok);
    diagnostics::print(&check.diagnostics, Excerpts::All);
    if common.json {
        let jobs = tried.as_ref().map(take_over::json);
        terminal::print_json(&WithJobs { check: &check, jobs })?;
    } else {
        terminal::print(|out| {
            write(out, &check, nodes.as_ref())?;
            tried.iter().try_for_each(|tried| take_over::write(out, tried))
        })?;
    }
    Ok(if check.valid { Outcome::Done } else { Outcome::InvalidInput })
}

fn with_refresh(check: Check, from: &Sources, new: &Loaded, nodes: Option<&Nodes>) -> Check {
    let old = from.load();
    if old.config().is_none() {
        return diagnostics::errors(old.diagnostics()).into_iter().fold(check, Check::with);
    }
    let found = niddy_advice::check_refresh(&old, new, nodes);
    let refresh_accepted = Some(new.config().is_some() && diagnostics::errors(&found).is_empty());
    found.into_iter().fold(Check { refresh_accepted, ..check }, Check::with)
}

fn write(out: &mut dyn Write, check: &Check, nodes: Option<&Nodes>) -> io::Result<()> {
    text::write_heading(out, check, nodes)?;
    if let Some(queues) = &check.queues {
        writeln!(out, "{}", queue_table(queues))?;
        if nodes.is_some_and(|nodes| nodes.list.iter().any(|node| node.label.is_some())) {
            writeln!(out, "These are shares of the nodes that have no label.\n")?;
        }
    }
    let counts = [Severity::Error, Severity::Warning].map(|severity| {
        let count = check.diagnostics.iter().filter(|it| it.severity() == severity).count();
        (count > 0).then(|| text::count(count as u64, &severity.to_string()))
    });
    match counts {
        [Some(errors), Some(warnings)] => writeln!(out, "Not valid: {errors} and {warnings}."),
        [Some(errors), None] => writeln!(out, "Not valid: {errors}."),
        [None, Some(warnings)] => writeln!(out, "Valid, with {warnings}."),
        [None, None] => writeln!(out, "Valid."),
    }?;
    if let Some(is_accepted) = check.refresh_accepted {
        let verb = if is_accepted { "accept" } else { "refuse" };
        writeln!(out, "A running cluster would {verb} the refresh.")?;
    }
    if check.valid && nodes.is_none() {
        writeln!(out, "To see what each queue gets, add the cluster's size: --nodes 100x64g:16")?;
    }
    text::write_assumptions(out, &check.assumptions)
}

fn queue_table(queues: &[Queue]) -> Table {
    let mut table = Table::new([
        Column::Text("queue"),
        Column::Figure("share"),
        Column::Figure("guaranteed"),
        Column::Figure("maximum"),
    ]);
    // The root comes first, and its maximum is the cluster.
    let cluster_mb = queues.first().map_or(0, |root| root.maximum.memory_mb());
    for Queue { path, guaranteed, maximum } in queues {
        let share = text::percent(guaranteed.memory_mb(), cluster_mb);
        table.row([path.clone(), share, text::resource(guaranteed), text::resource(maximum)]);
    }
    table
}
