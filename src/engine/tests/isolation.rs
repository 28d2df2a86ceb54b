//! Who is confined, and what is refused where nothing can be.

use rstest::rstest;

use super::agents::*;
use super::sim::*;
use super::world::*;
use crate::engine::*;

fn all_stages() -> Sim {
    job(StageKind::ALL, &["a"], |_| {})
}

fn with_a_repro(order: &CallOrder) -> CallResult {
    let objection = Objection {
        repro: Some("check".into()),
        ..blocker("It is wrong")
    };
    match turn(order) {
        ("a", Step::Review, 1) => said(review(order, vec![objection], RulingKind::Resolved)),
        _ => agreeable(order),
    }
}

#[test]
fn every_call_and_every_command_is_confined_and_none_is_in_the_checkout() {
    let mut sim = all_stages();
    sim.disk.has_tests = true;
    sim.run(World::new(with_a_repro));
    assert!(
        sim.checks
            .iter()
            .any(|(check, _)| matches!(check, CheckReason::Repro(_)))
    );
    for call in &sim.specs {
        assert!(call.is_confined && call.workplace != Workplace::Checkout);
    }
    for (_, check) in &sim.checks {
        assert!(check.rights.is_confined && check.place != CheckPlace::Checkout);
    }
}

#[rstest]
#[case::builds(&[StageKind::Execute], true)]
#[case::builds_later(&[StageKind::Plan, StageKind::Execute], true)]
#[case::only_writes(&[StageKind::Plan], false)]
fn where_nothing_confines_a_job_that_would_run_alphas_code_waits_and_pays_no_one(
    #[case] flow: &[StageKind],
    #[case] waits: bool,
) {
    let mut sim = job(flow, &["a"], |_| {}).on_machine(|it| it.confines = false);
    let focus = sim.run(World::new(agreeable));
    let asks = matches!(&focus.control.delay, Some(Delay::Problem(why)) if why.contains("unconfined: true"));
    assert_eq!((asks, focus.calls.is_empty()), (waits, waits));
    assert_eq!(sim.checks, []);
}

#[test]
fn the_user_can_opt_in_to_running_unconfined() {
    let mut sim = all_stages().on_machine(|machine| {
        machine.confines = false;
        machine.is_opted_out = true;
    });
    assert!(sim.run(World::new(agreeable)).agreed());
    assert!(sim.specs.iter().all(|call| !call.is_confined));
}

#[test]
fn a_grant_holds_the_job_until_the_user_trusts_it() {
    let mut settings = execute(&["a"]).focus.settings;
    settings.project.grants.writable = vec!["~".into()];
    let mut sim = Sim::new(Brief::default(), settings);
    let focus = sim.run(World::new(agreeable));
    assert!(matches!(&focus.control.delay, Some(Delay::Problem(why)) if why.contains("writable")));
    assert!(focus.calls.is_empty() && sim.checks.is_empty());
}

#[test]
fn a_change_that_holds_a_secret_is_not_agreed() {
    let mut sim = execute(&["a"]);
    let focus = sim.run(World::new(agreeable).write(|_, disk| {
        disk.edit_tree();
        disk.blanked = vec!["app.py".into()];
    }));
    let expected = Shortfall::Secret(vec!["app.py".into()]);
    assert_eq!(focus.last_stage().shortfall, Some(expected));
    assert!(!focus.agreed());
    assert_eq!(focus.count(Step::Revise), 1);
}
