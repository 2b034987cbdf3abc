//! Mapping rules, and the queues that are created for them.

use std::time::Duration;

use niddy_rm_core::capacity::{
    Capacity, CapacityConfig, CapacityQueue, Fallback, FlexibleCreation, ManagedCreation,
    MappingRule, Match,
};
use niddy_rm_core::{Acl, Config, Settings};
use niddy_tests::{App, app, gb, size, tasks};

use crate::{elastic, on, queue, queues, wanting};

fn of(name: &str, user: &str, groups: &'static [&str]) -> App {
    let groups = Vec::from_iter(groups.iter().map(|&group| group.to_owned()));
    app(name, "").user(user).submitted(move |it| it.with_groups(groups))
}

fn with_rules<const N: usize>(config: CapacityConfig, rules: [MappingRule; N]) -> CapacityConfig {
    rules.into_iter().fold(config, CapacityConfig::with_mapping_rule)
}

#[test]
fn the_first_rule_that_places_or_rejects_decides() {
    let leaves =
        queues(["default", "ops", "etl", "spare", "a_dot_b"].map(|name| queue(name, 20.0)));
    let config = with_rules(
        leaves,
        [
            MappingRule::reject(Match::User("mallory".into())),
            MappingRule::place(Match::Application("nightly".into()), "etl"),
            MappingRule::place(Match::Everyone, "root.%user"),
            MappingRule::set_default(Match::Group("guests".into()), "root.spare"),
            MappingRule::place(Match::Group("strict".into()), "%primary_group")
                .with_fallback(Fallback::Reject),
            MappingRule::place(Match::Everyone, "root.%secondary_group")
                .with_fallback(Fallback::Default),
        ],
    );
    let mut story = on(1, 8, config);
    story.submit(of("banned", "mallory", &[])).submit(of("nightly", "ann", &[])).submit(of(
        "dotted",
        "a.b",
        &[],
    ));
    story.submit(of("second-group", "bob", &["staff", "nope", "ops"])).submit(of(
        "guest",
        "cy",
        &["guests"],
    ));
    story
        .submit(of("no-queue", "di", &["strict"]))
        .submit(of("rest", "ed", &[]))
        .submit(app("named", "ops").user("mallory"));
    insta::assert_snapshot!(story, @r#"
    0s banned       is refused: mapping rule 1 rejects the application (yarn.scheduler.capacity.queue-mappings = u:mallory:(reject))
    0s nightly      joins root.etl
    0s dotted       joins root.a_dot_b
    0s second-group joins root.ops
    0s guest        joins root.spare
    0s no-queue     is refused: mapping rule 5 rejects the application, since there is no queue "strict" (yarn.scheduler.capacity.queue-mappings = g:strict:%primary_group)
    0s rest         joins root.default
    0s named        joins root.ops
    "#);
}

#[test]
fn with_the_override_rules_apply_to_a_named_queue_too() {
    let rules = [
        MappingRule::place(Match::User("bob".into()), "%specified"),
        MappingRule::place(Match::Everyone, "b"),
    ];
    let mut story = on(
        1,
        8,
        with_rules(queues([queue("a", 50.0), queue("b", 50.0)]), rules).with_mapping_override(true),
    );
    insta::assert_snapshot!(story.submit(app("anns", "a")).submit(app("bobs", "a").user("bob")), @"
    0s anns joins root.b
    0s bobs joins root.a
    ");
}

fn flexible(creation: FlexibleCreation) -> CapacityConfig {
    queues([queue("teams", 100.0).with_flexible_creation(creation)])
}

#[test]
fn flexible_queues_take_their_templates_and_stop_at_their_limits() {
    let weight = |weight| CapacityQueue::template().with_capacity(Capacity::Weight(weight));
    let creation = FlexibleCreation::new().with_max_queues(3).with_parent_template(weight(2.0));
    let half = CapacityQueue::template().with_maximum(Capacity::Percent(50.0));
    let below = CapacityQueue::template()
        .with_flexible_creation(FlexibleCreation::default().with_template(half));
    let config = flexible(creation)
        .with_undeclared_queue("root.teams.*", below)
        .with_undeclared_queue("root.teams.vip", weight(5.0));
    let mut story = on(1, 16, config);
    for (name, queue) in [
        ("plain", "root.teams.a"),
        ("nested", "teams.ml.train"),
        ("deep", "root.teams.ml.x.y"),
        ("vip", "root.teams.vip"),
        ("extra", "root.teams.z"),
    ] {
        story.submit(app(name, queue));
    }
    insta::assert_snapshot!(story.show_queues(), @r#"
    0s plain          joins root.teams.a
    0s nested         joins root.teams.ml.train
    0s deep           is refused: in root.teams, "root.teams.ml.x.y" is too deep to be created (yarn.scheduler.capacity.root.teams.auto-queue-creation-v2.maximum-queue-depth = 2)
    0s vip            joins root.teams.vip
    0s extra          is refused: in root.teams, the queue "z" cannot be created: there are too many (yarn.scheduler.capacity.root.teams.auto-queue-creation-v2.max-queues = 3)
    0s teams.a        uses 0G: guarantee 2G, maximum 16G
    0s teams.ml.train uses 0G: guarantee 4G, maximum 8G
    0s teams.vip      uses 0G: guarantee 10G, maximum 16G
    "#);
}

#[test]
fn flexible_creation_needs_weights_a_sound_template_and_an_acl() {
    let creation = |template| FlexibleCreation::new().with_leaf_template(template);
    let anns = CapacityQueue::template().with_submit_acl(Acl::parse("ann"));
    let root = CapacityQueue::new("root")
        .with_submit_acl(Acl::nobody())
        .with_administer_acl(Acl::nobody());
    let root = root
        .with_queue(queue("sound", 50.0).with_flexible_creation(creation(anns.clone())))
        .with_queue(
            queue("percent", 25.0)
                .with_flexible_creation(creation(anns.clone()))
                .with_queue(queue("old", 100.0)),
        )
        .with_queue(
            queue("broken", 25.0)
                .with_flexible_creation(creation(anns.with_max_container_mb(1 << 20))),
        );
    let config = Config::new(queues([]).with_root(root))
        .with_settings(Settings::default().with_acls_enabled(true));
    let mut story = on(1, 8, config);
    story.submit(app("stranger", "root.sound.new").user("bob"));
    for parent in ["sound", "percent", "broken"] {
        story.submit(app(parent, &format!("root.{parent}.new")));
    }
    insta::assert_snapshot!(story, @r#"
    0s stranger is refused: in root.sound, the user "bob" may not submit (yarn.scheduler.capacity.root.sound.acl_submit_applications =  )
    0s sound    joins root.sound.new
    0s percent  is refused: in root.percent, the queue "new" cannot be created: its siblings do not use weights
    0s broken   is refused: in root.broken, the queue "new" cannot be created: it is above the cluster's maximum allocation, 8 GB, 4 vcores (yarn.scheduler.capacity.root.broken.auto-queue-creation-v2.leaf-template.maximum-allocation-mb = 1048576)
    "#);
}

#[test]
fn idle_flexible_queues_go_at_the_second_look_and_the_rest_survive_a_reload() {
    let config =
        flexible(FlexibleCreation::new()).with_idle_queue_removal(Some(Duration::from_secs(5)));
    let mut story = on(1, 8, config.clone());
    story
        .submit(app("brief", "root.teams.brief"))
        .submit(app("long", "root.teams.long"))
        .run(2)
        .finish("brief");
    story.run(6).reconfigure(config).show_queues().run(4).show_queues();
    insta::assert_snapshot!(story, @"
    0s  brief       joins root.teams.brief
    0s  long        joins root.teams.long
    0s  brief       starts its master on n0
    0s  long        starts its master on n0
    2s  brief       finishes
    8s  config      is reloaded
    8s  teams.brief uses 0G: guarantee 4G, maximum 8G
    8s  teams.long  uses 1G: guarantee 4G, maximum 8G
    12s teams.long  uses 1G: guarantee 8G, maximum 8G
    ");
}

fn managed(parent: CapacityQueue, creation: ManagedCreation) -> CapacityConfig {
    let rule = MappingRule::place(Match::Everyone, "users.%user");
    queues([parent.with_managed_creation(creation)]).with_mapping_rule(rule)
}

#[test]
fn managed_leaves_get_the_template_while_it_lasts_and_hand_it_on() {
    let config =
        managed(queue("users", 100.0), ManagedCreation::new(elastic("", 50.0)).with_max_queues(3));
    let config = config.with_queue_management(Some(Duration::from_secs(2)));
    let mut story = on(1, 8, config.clone());
    for user in ["ann", "bob", "cy", "di"] {
        story.submit(app(user, "").user(user));
    }
    story
        .submit(app("direct", "root.users.ann"))
        .run(2)
        .show_queues()
        .finish("ann")
        .run(4)
        .show_queues();
    insta::assert_snapshot!(story.reconfigure(config).show_queues(), @r#"
    0s ann       joins root.users.ann
    0s bob       joins root.users.bob
    0s cy        joins root.users.cy
    0s di        is refused: in root.users, the queue "di" cannot be created: there are too many (yarn.scheduler.capacity.root.users.auto-create-child-queue.max-queues = 3)
    0s direct    is refused: in root.users.ann, only a mapping rule can place an application here
    0s ann       starts its master on n0
    0s bob       starts its master on n0
    0s cy        starts its master on n0
    2s users.ann uses 1G: guarantee 4G, maximum 8G
    2s users.bob uses 1G: guarantee 4G, maximum 8G
    2s users.cy  uses 1G: guarantee 0G, maximum 8G
    2s ann       finishes
    6s users.ann uses 0G: guarantee 0G, maximum 0G
    6s users.bob uses 1G: guarantee 4G, maximum 8G
    6s users.cy  uses 1G: guarantee 4G, maximum 8G
    6s config    is reloaded
    6s users.ann uses 0G: guarantee 0G, maximum 8G
    6s users.bob uses 1G: guarantee 4G, maximum 8G
    6s users.cy  uses 1G: guarantee 4G, maximum 8G
    "#);
}

#[test]
fn a_strict_manager_rejects_once_its_amounts_are_given_out() {
    let template = CapacityQueue::template().with_capacity(size(4, 4));
    let parent = CapacityQueue::new("users").with_capacity(size(8, 8));
    let mut story =
        on(1, 16, managed(parent, ManagedCreation::new(template).with_rejection_when_full(true)));
    for user in ["ann", "bob", "cy"] {
        story.submit(app(user, "").user(user));
    }
    insta::assert_snapshot!(story.show_queues(), @r#"
    0s ann       joins root.users.ann
    0s bob       joins root.users.bob
    0s cy        is refused: in root.users, the queue "cy" cannot be created: its parent's capacity is all given out (yarn.scheduler.capacity.root.users.auto-create-child-queue.fail-on-exceeding-parent-capacity = true)
    0s users.ann uses 0G: guarantee 4G, maximum 16G
    0s users.bob uses 0G: guarantee 4G, maximum 16G
    "#);
}

#[test]
fn a_restart_creates_the_queues_again_and_recovers_their_containers() {
    let mut story = on(1, 8, flexible(FlexibleCreation::new()).with_mixed_capacities(true));
    story.submit(app("job", "root.teams.ml.train").with(tasks(2, gb(2)))).submit(wanting(
        "other",
        "root.teams.b",
        1,
    ));
    insta::assert_snapshot!(story.run(4).restart().show_queues(), @"
    0s job            joins root.teams.ml.train
    0s other          joins root.teams.b
    0s job            starts its master on n0
    0s other          starts 1 x 1G on n0
    1s job            starts 2 x 2G on n0
    4s core           restarts
    4s teams.ml.train uses 5G: guarantee 4G, maximum 8G
    4s teams.b        uses 1G: guarantee 4G, maximum 8G
    ");
}

#[test]
fn a_parent_can_pass_submissions_on_to_one_child() {
    let plan = queue("plan", 100.0)
        .with_queue(queue("plan-default", 100.0))
        .with_default_child("plan-default");
    insta::assert_snapshot!(on(1, 8, queues([plan])).submit(app("job", "plan")), @"0s job joins root.plan.plan-default");
}
