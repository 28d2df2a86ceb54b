//! What the tests need beyond a confined copy is settled on the base, before anyone is paid.

use std::convert::Infallible;

use proptest::prelude::*;
use rstest::rstest;

use super::agents::*;
use super::sim::*;
use super::world::*;
use crate::engine::checks::grants::lines_to_add;
use crate::engine::*;

fn fixture() -> Need {
    Need::SafeFile("/fixture.json".into())
}

fn key() -> Need {
    Need::Env("STRIPE_KEY".into())
}

/// The tests pass in the checkout, and fail in a copy the first so many times.
fn red_in_copies<'a>(mut times: u32) -> World<'a> {
    World::new(agreeable).check(move |check, _| {
        if *check == CheckReason::Original || times == 0 {
            return CheckExit::Passed;
        }
        times -= 1;
        CheckExit::Failed
    })
}

#[rstest]
fn a_safe_file_is_brought_in_unasked(
    #[values(&[StageKind::Execute][..], &[StageKind::Plan, StageKind::Execute][..])]
    flow: &[StageKind],
) {
    let mut sim = job(flow, &["a"], |_| {});
    sim.disk.diagnosis = Diagnosis::Needs(vec![fixture()]);
    let focus = sim.run(red_in_copies(2));
    assert_eq!(focus.checks.found_needs, [fixture()]);
    assert!(focus.agreed());
}

#[test]
fn a_base_that_needs_nothing_after_the_run_in_the_checkout_gets_another_try() {
    let mut sim = execute(&["a"]);
    sim.disk.diagnosis = Diagnosis::Needs(vec![]);
    sim.run(red_in_copies(2));
    assert!(sim.focus.last_stage().base_verify().unwrap().passed());
}

#[rstest]
#[case(Diagnosis::Needs(vec![fixture(), key()]), "add `env: [STRIPE_KEY]` to")]
#[case(Diagnosis::Unknown, "under `setup`")]
fn anything_else_ends_the_job_with_what_to_add_and_costs_no_call(
    #[case] diagnosis: Diagnosis,
    #[case] advice: &str,
) {
    let mut sim = execute(&["a"]);
    sim.disk.diagnosis = diagnosis;
    let focus = sim.run(red_in_copies(99));
    assert!(
        matches!(&focus.control.end, Some(End::Failed(why)) if why.contains(advice)),
        "{:?}",
        focus.control.end
    );
    assert!(focus.calls.is_empty() && focus.checks.found_needs.is_empty());
}

#[test]
fn a_failure_after_alpha_has_written_runs_nothing_in_the_checkout() {
    let mut sim = execute(&["a"]);
    sim.run(
        World::new(agreeable).check(|_, disk| match disk.alpha_has_written {
            true => CheckExit::Failed,
            false => CheckExit::Passed,
        }),
    );
    assert!(
        sim.checks
            .iter()
            .any(|(check, _)| *check == CheckReason::Verify)
    );
    assert!(
        sim.checks
            .iter()
            .all(|(check, _)| *check != CheckReason::Original)
    );
}

#[test]
fn the_lines_to_add_are_yaml_whatever_the_names() {
    let needs = [
        fixture(),
        Need::File("/.env".into()),
        Need::File("*.db".into()),
        Need::Writable("~/my data".into()),
    ];
    let expected = [r#"copy: [/.env, "*.db"]"#, r#"writable: ["~/my data"]"#];
    assert_eq!(lines_to_add(&needs), expected);
}

fn suspects(count: usize) -> Vec<Suspect> {
    let suspect = |number: usize| Suspect {
        need: Need::Env(format!("KEY_{number:02}")),
        is_named: number.is_multiple_of(5),
    };
    (0..count).map(suspect).collect()
}

#[test]
fn nothing_is_asked_for_if_no_grant_helps() {
    let diagnosis = diagnose(&suspects(9), |_| Ok::<_, Infallible>(false));
    assert_eq!(diagnosis, Ok(Diagnosis::Unknown));
}

proptest! {
    #![proptest_config(crate::seeded(200))]

    #[test]
    fn the_search_finds_just_what_is_needed(needed in prop::collection::btree_set(0usize..30, 0..3)) {
        let suspects = suspects(30);
        let needed: Vec<_> = needed.iter().map(|it| suspects[*it].need.clone()).collect();
        let passes = |given: &[Need]| Ok::<_, Infallible>(needed.iter().all(|it| given.contains(it)));
        prop_assert_eq!(diagnose(&suspects, passes), Ok(Diagnosis::Needs(needed.clone())));
    }

    #[test]
    fn a_search_that_runs_out_of_tries_still_gives_enough(needed in prop::collection::btree_set(0usize..60, 5..20)) {
        let suspects = suspects(60);
        let is_enough = |given: &[Need]| needed.iter().all(|it| given.contains(&suspects[*it].need));
        let mut runs = 0;
        let diagnosis = diagnose(&suspects, |given| {
            runs += 1;
            Ok::<_, Infallible>(is_enough(given))
        });
        prop_assert!(matches!(diagnosis, Ok(Diagnosis::Needs(found)) if is_enough(&found)));
        prop_assert!(runs <= 24, "{runs} runs");
    }
}
