//! An application on a running cluster, which is rebuilt from its ResourceManager's REST replies.

mod containers;
mod diagnostics;
mod queues;
mod rebuild;
mod reply;
mod totals;
mod verdict;

use niddy_charts::figures::count;
use niddy_config::{Loaded, Sources};
use niddy_rm_core::Config;
use niddy_workload::Snapshot;

use self::containers::GuessedContainers;
use self::rebuild::Rebuilt;
use self::verdict::Verdict;
use super::blocker::Blocker;
use super::listing::Groups;
use super::live::look_ahead;
use super::outcome::Outcome;
use super::what_if::WhatIf;
use super::{Answer, Listing, complete, remedy};
use crate::parallel::map_in_parallel;
use crate::{Error, Progress};

/// A cluster at one moment.
pub struct RebuiltCluster<'a> {
    snapshot: &'a Snapshot,
    guessed: GuessedContainers,
    sources: Sources,
    loaded: Loaded,
    /// Whether the configuration is the cluster's own files, rather than what its replies show.
    has_files: bool,
    assumptions: Vec<String>,
}

impl<'a> RebuiltCluster<'a> {
    /// The cluster of `snapshot`, under the configuration of `sources`.
    pub fn new(snapshot: &'a Snapshot, sources: Sources) -> Result<Self, Error> {
        let loaded = sources.load();
        if let Some(shown) = snapshot.scheduler.as_ref().and_then(reply::scheduler_of)
            && loaded.config().is_some()
            && shown != loaded.scheduler()
        {
            let given = loaded.scheduler();
            let why =
                format!("the cluster runs the {shown} scheduler, and the files are for {given}");
            return Err(Error::Input(why));
        }
        let mut assumptions = snapshot.nodes.assumptions.clone();
        assumptions.extend(loaded.release().and_then(|_| loaded.release_assumption()));
        let guessed = GuessedContainers::of(snapshot, &mut assumptions);
        Ok(Self { snapshot, guessed, sources, loaded, has_files: true, assumptions })
    }

    /// The same, under the queues that its `scheduler` reply shows, and then `overrides`.
    pub fn as_shown(snapshot: &'a Snapshot, overrides: &[(String, String)]) -> Result<Self, Error> {
        let sources = queues::sources(snapshot)?;
        let sources = overrides.iter().fold(sources, |all, it| all.with_override(&it.0, &it.1));
        let mut cluster = Self::new(snapshot, sources)?;
        cluster.has_files = false;
        cluster.assumptions.push(
            "the queues are those of the `scheduler` reply, which leaves out the settings of \
             preemption and users' limits on running applications: name the configuration folder to \
             be exact, and to get files and lines"
                .to_owned(),
        );
        Ok(cluster)
    }

    /// Its configuration.
    pub fn loaded(&self) -> &Loaded {
        &self.loaded
    }

    /// Why the application `app` waits.
    pub fn explain(&self, app: &str, progress: Progress) -> Result<Answer, Error> {
        let Some(place) = self.snapshot.apps.iter().position(|it| it.id == app) else {
            return Err(Error::Input(format!("the ResourceManager shows no application {app:?}")));
        };
        let shown = &self.snapshot.apps[place];
        let (copies, id) = (self.copies()?, rebuild::id_of(place));
        let queue = copies.now.core.application(id).map_or(shown.queue.clone(), |it| it.queue);
        let mut answer = Answer {
            diagnostics: shown.diagnostics.clone().filter(|text| !text.trim().is_empty()),
            assumptions: self.assumptions_for(&copies.now),
            rules: Some(self.loaded.rules()),
            warnings: self.warnings(&copies.now, |path| path == queue),
            ..Answer::unheld(app, &queue, &shown.user, &shown.state, "")
        };
        answer.before.containers = shown.containers.into();
        let (wait, core) = match self.verdict(&copies, place) {
            Verdict::Held(wait, core) => (wait, core),
            Verdict::Stated(stated) => {
                return Ok(answer.held_as_stated(stated.reason(), stated.cause(), self.remark()));
            }
            Verdict::Unknown(why) => return Ok(Answer { is_unknown: true, ..answer.saying(&why) }),
            Verdict::Free(why) => return Ok(answer.saying(why)),
        };
        let name_of = |id| self.snapshot.apps[rebuild::place_of(id)].id.clone();
        let run = |config: &Config| {
            let later = look_ahead(self.rebuild(config).ok()?.core, None).ok()?;
            Some(Outcome::in_core(&later, id, name_of))
        };
        let run_all = |configs: &[Config]| map_in_parallel(configs, run);
        let now = Some(Blocker::of(wait, id, core, name_of));
        let outcome = Outcome { now, ..Outcome::in_core(&copies.later, id, name_of) };
        let labels = rebuild::labels_of(shown).collect();
        let what_if = WhatIf::in_parallel(&run_all, &self.sources, labels, progress);
        let remedy = remedy::find(&what_if, &shown.user, &outcome);
        let mut answer = complete(answer, &outcome, remedy, &self.loaded);
        self.count_as_shown(&mut answer, place);
        if let gained @ 1.. = answer.before.containers.saturating_sub(shown.containers.into()) {
            let gained = count(gained, "more container");
            answer.notes.push(format!(
                "As things are, a copy of the cluster gave it {gained} within five minutes."
            ));
        }
        Ok(answer)
    }

    /// Every application that waits.
    pub fn list(&self) -> Result<Listing, Error> {
        let (copies, mut groups, mut unknown) = (self.copies()?, Groups::default(), Vec::new());
        for (place, app) in self.snapshot.apps.iter().enumerate() {
            match self.verdict(&copies, place) {
                Verdict::Held(wait, _) => groups.add_wait(&app.id, &wait, None, &self.loaded),
                Verdict::Stated(it) => {
                    groups.add(&app.id, (it.reason(), it.cause().into(), None), None)
                }
                Verdict::Unknown(_) => unknown.push(app.id.clone()),
                Verdict::Free(_) => {}
            }
        }
        Ok(Listing {
            waiting: groups.largest_first(),
            waited: Vec::new(),
            unknown,
            rules: self.loaded.rules(),
            warnings: self.warnings(&copies.now, |_| true),
            assumptions: self.assumptions_for(&copies.now),
        })
    }

    /// A made-up container may have been split between nodes.
    fn count_as_shown(&self, answer: &mut Answer, place: usize) {
        let apps = &self.snapshot.apps;
        let split = self.guessed.containers[place].len() as i64 - i64::from(apps[place].containers);
        for result in answer.results_mut() {
            result.containers = result.containers.saturating_add_signed(-split);
        }
        for holder in &mut answer.holders {
            let shown = apps.iter().find(|app| app.id == holder.id && app.containers > 0);
            holder.containers = shown.map_or(holder.containers, |app| app.containers as usize);
        }
    }

    fn warnings(&self, rebuilt: &Rebuilt, concerns: impl Fn(&str) -> bool) -> Vec<String> {
        const MOST_LISTED: usize = 5;
        let cause = match self.has_files {
            true => "are these files in force, and the replies whole and of one moment?",
            false => "are the replies whole and of one moment? Name the configuration folder too",
        };
        let found = totals::disagreements(self.snapshot, &rebuilt.core).into_iter();
        let warning = |(path, what)| format!("{path} may be misjudged, since {what}: {cause}");
        found.filter(|(path, _)| concerns(path)).take(MOST_LISTED).map(warning).collect()
    }

    /// What to say when only the ResourceManager knows the cause.
    fn remark(&self) -> &'static str {
        match self.has_files {
            true => {
                "This is the ResourceManager's own word. These files do not account for it, so they may \
                     not be the ones in force."
            }
            false => {
                "This is the ResourceManager's own word. For the numbers and a remedy, name the \
                      configuration folder."
            }
        }
    }

    fn rebuild(&self, config: &Config) -> Result<Rebuilt, Error> {
        Rebuilt::new(config, self.snapshot, &self.guessed)
    }

    fn assumptions_for(&self, rebuilt: &Rebuilt) -> Vec<String> {
        let refusal = rebuilt.refused.first_key_value().map(|(&place, why)| {
            let (count, id) = (rebuilt.refused.len(), &self.snapshot.apps[place].id);
            format!("the configuration has no place for {count} of the applications, such as {id}: {why}")
        });
        self.assumptions.iter().cloned().chain(refusal).collect()
    }
}
