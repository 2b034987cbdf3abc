//! The route that says why an application waits: the core's own reason, and `explain`'s remedy.

use niddy_advice::{Answer, Present};
use niddy_config::Sources;
use niddy_server::Server;
use niddy_web::{Advisor, Question};
use niddy_workload::{Encoding, Snapshot};

pub(super) fn advisor(server: &Server, sources: Sources) -> Advisor {
    let (loaded, sources) = (server.loaded(), sources.with_paths_as_configured());
    Box::new(move |question| {
        let app = question.application;
        let (id, state) = (app.id.to_string(), format!("{:?}", app.state));
        let words = match app.pending_containers {
            0 => "it asks for nothing",
            _ => "no limit holds it, and a node has room: it waits for its turn",
        };
        let mut answer = Answer::unheld(&id, &app.queue, &app.user, &state, words);
        answer.before.containers = app.containers as u64;
        answer.diagnostics = Some(app.diagnostics.clone()).filter(|words| !words.is_empty());
        if let Some(wait) = question.wait {
            let reason = Some(wait.reason().code());
            match rebuilt(&id, question, &sources).filter(|it| it.reason.as_deref() == reason) {
                Some(full) => answer = Answer { diagnostics: answer.diagnostics, ..full },
                None => answer.assumptions.push(
                    "no remedy was tried: a copy of the cluster, on the files as they are now, \
                     does not hold it for this reason"
                        .to_owned(),
                ),
            }
            let freeing_space = answer.setting.take();
            answer.describe(wait, &loaded());
            (answer.is_held, answer.setting) = (true, answer.setting.or(freeing_space));
        }
        serde_json::json!(answer)
    })
}

/// Remedies are tried on a copy, so that the core's thread is not held up.
fn rebuilt(id: &str, question: &Question, sources: &Sources) -> Option<Answer> {
    let [apps, nodes] = (question.replies)().map(|bytes| ("the cluster".to_owned(), bytes));
    let snapshot = Snapshot::parse(&apps, &nodes, None, Encoding::default()).ok()?;
    Present::new(&snapshot, sources.clone()).ok()?.explain(id).ok()
}
