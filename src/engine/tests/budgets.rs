//! An agent's daily budgets.

use rstest::rstest;

use super::agents::*;
use super::sim::*;
use super::world::*;
use crate::engine::state::lifecycle::Limit;
use crate::engine::*;

#[rstest]
#[case::requests(Some(1), None, "its daily budget of 1 request is used up")]
#[case::dollars(None, Some(0.05), "its daily budget of $0.05 is used up")]
fn an_agent_whose_budget_is_used_up_is_next_called_tomorrow(
    #[case] requests: Option<u64>,
    #[case] usd: Option<f64>,
    #[case] why: &str,
) {
    let mut settings = plan(&["a"]).focus.settings;
    settings.choices.autopilot = Some(true);
    settings.roster.peers[0].options.daily_budget_requests = requests;
    settings.roster.peers[0].options.daily_budget_usd = usd;
    let mut sim = Sim::new(Brief::default(), settings);
    let focus = sim.run(World::new(lean));
    assert!(focus.agreed());
    let peers_calls = focus.calls.iter().filter(|it| it.order.agent == id("a"));
    let days: Vec<_> = peers_calls.map(|it| it.started.timestamp() / DAY).collect();
    assert_eq!(days, [0, 1]);
    assert_eq!(focus.agents.absences[0].1.detail, why);
}

#[test]
fn no_call_is_paid_to_review_a_change_that_was_never_begun() {
    let mut sim = execute(&["a"]);
    sim.focus.apply(
        at(0),
        &Event::StageStarted {
            stage: StageKind::Execute,
        },
    );
    sim.focus.apply(
        at(0),
        &Event::WindingUp {
            limit: Limit::Budget,
        },
    );
    assert_eq!(sim.run(World::new(lean)).steps(), "");
}
