//! A running cluster as the scene, rebuilt from what its ResourceManager shows.

mod packing;
mod queues;
mod rebuilt;

use std::collections::BTreeSet;

use niddy_config::{Loaded, Sources};
use niddy_rm_core::Config;
use niddy_workload::{Node, Snapshot};

use self::packing::Packing;
use self::rebuilt::Rebuilt;
use super::hold::{Hold, Outcome};
use super::listing::Groups;
use super::{Answer, Fate, Listing, Scene, complete, valid};
use crate::Error;

/// A cluster at one moment.
pub struct Present<'a> {
    snapshot: &'a Snapshot,
    packing: Packing,
    sources: Sources,
    loaded: Loaded,
    assumptions: Vec<String>,
}

impl<'a> Present<'a> {
    /// The cluster of `snapshot`, under the configuration of `sources`.
    pub fn new(snapshot: &'a Snapshot, sources: Sources) -> Result<Self, Error> {
        let loaded = sources.load();
        if let Some(shown) = snapshot.scheduler.as_ref().and_then(queues::scheduler_of)
            && loaded.config().is_some()
            && shown != loaded.scheduler()
        {
            let given = loaded.scheduler();
            let why =
                format!("the cluster runs the {shown} scheduler, and the files are for {given}");
            return Err(Error::Input(why));
        }
        let mut assumptions = snapshot.nodes.assumptions.clone();
        let packing = Packing::of(snapshot, &mut assumptions);
        Ok(Self { snapshot, packing, sources, loaded, assumptions })
    }

    /// The same, under the queues that its `scheduler` reply shows, and then `overrides`.
    pub fn as_shown(snapshot: &'a Snapshot, overrides: &[(String, String)]) -> Result<Self, Error> {
        let sources = queues::sources(snapshot)?;
        let sources = overrides.iter().fold(sources, |all, it| all.with_override(&it.0, &it.1));
        let mut present = Self::new(snapshot, sources)?;
        present.assumptions.push(
            "the queues are those of the `scheduler` reply, which leaves out preemption, users' own \
             limits and the smallest container: name the configuration folder to be exact, and to \
             get files and lines"
                .to_owned(),
        );
        Ok(present)
    }

    /// Its configuration.
    pub fn loaded(&self) -> &Loaded {
        &self.loaded
    }

    /// Why the application `app` waits.
    pub fn explain(&self, app: &str) -> Result<Answer, Error> {
        let Some(place) = self.snapshot.apps.iter().position(|it| it.id == app) else {
            return Err(Error::Input(format!("the ResourceManager shows no application {app:?}")));
        };
        let shown = &self.snapshot.apps[place];
        let (rebuilt, scene) = (self.rebuild(valid(&self.loaded)?)?, Watched(self, place));
        let words = match rebuilt.misfits.get(&place) {
            Some(why) => format!("this configuration has no place for it: {why}"),
            None if !shown.is_scheduled() => "it is in no queue".to_owned(),
            None if shown.containers > 0 && shown.asks.is_empty() => {
                "it has its master, and shows no further ask".to_owned()
            }
            None => "no limit holds it, and a node has room: it waits for its turn".to_owned(),
        };
        let queue = rebuilt.application(place).map_or(shown.queue.clone(), |it| it.queue);
        let answer = Answer {
            diagnostics: shown.diagnostics.clone().filter(|text| !text.trim().is_empty()),
            assumptions: self.assumptions_for(&rebuilt),
            ..Answer::unheld(app, &queue, &shown.user, &shown.state, &words)
        };
        Ok(complete(answer, &scene.outcome(&rebuilt), &scene, (&self.sources, &self.loaded)))
    }

    /// Every application that waits.
    pub fn list(&self) -> Result<Listing, Error> {
        let rebuilt = self.rebuild(valid(&self.loaded)?)?;
        let mut groups = Groups::default();
        for (place, app) in self.snapshot.apps.iter().enumerate() {
            if let Some(wait) = rebuilt.core.wait(rebuilt::id_of(place)) {
                groups.add_wait(&app.id, &wait, None, &self.loaded);
            }
        }
        let assumptions = self.assumptions_for(&rebuilt);
        Ok(Listing { waiting: groups.largest_first(), waited: Vec::new(), assumptions })
    }

    fn rebuild(&self, config: &Config) -> Result<Rebuilt, Error> {
        Ok(Rebuilt::play(config, self.snapshot, &self.packing)?)
    }

    fn assumptions_for(&self, rebuilt: &Rebuilt) -> Vec<String> {
        let misfit = rebuilt.misfits.first_key_value().map(|(&place, why)| {
            let (count, id) = (rebuilt.misfits.len(), &self.snapshot.apps[place].id);
            format!("the configuration has no place for {count} of the applications, such as {id}: {why}")
        });
        self.assumptions.iter().cloned().chain(misfit).collect()
    }
}

/// The present, and the place of one application in its list.
struct Watched<'a>(&'a Present<'a>, usize);

impl Watched<'_> {
    fn outcome(&self, rebuilt: &Rebuilt) -> Outcome {
        let (id, apps) = (rebuilt::id_of(self.1), &self.0.snapshot.apps);
        let name_of = |id| apps[rebuilt::place_of(id)].id.clone();
        let containers = rebuilt.application(self.1).map_or(0, |app| app.containers as u64);
        Outcome {
            fate: Fate { containers, ..Fate::default() },
            now: rebuilt.core.wait(id).map(|wait| Hold::of(wait, id, &rebuilt.core, name_of)),
            ..Outcome::default()
        }
    }
}

impl Scene for Watched<'_> {
    fn play(&self, config: &Config) -> Result<Outcome, Error> {
        Ok(self.outcome(&self.0.rebuild(config)?))
    }

    fn labels(&self) -> Vec<&str> {
        let labels = self.0.snapshot.nodes.list.iter().filter_map(Node::label_name);
        BTreeSet::from_iter(labels).into_iter().collect()
    }
}
