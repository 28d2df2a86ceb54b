//! The tests that peers wrote before they saw the change. The program runs them once on it, and a
//! failure becomes that peer's finding.

use super::check::{CheckReason, CheckResult, CheckStatus};
use crate::engine::agents::access::drafted;
use crate::engine::agents::call::Step;
use crate::engine::agents::reply::{Objection, Severity};
use crate::engine::event::Event;
use crate::engine::ids::AgentId;
use crate::engine::ledger::{Finding, FindingChange, Proof, ThreadMove, argument};
use crate::engine::settings::choices::Mode;
use crate::engine::state::focus::Focus;
use crate::engine::state::stage::Stage;
use crate::text;

/// Returns the run of blind tests that is due on the latest version. All peers' tests run together,
/// so that a sound change costs one run. Only after a failure does each peer's run alone.
pub fn due(focus: &Focus, stage: &Stage) -> Option<CheckReason> {
    let (work, earlier) = stage.versions.split_last()?;
    let is_blind =
        |(reason, _): (&CheckReason, &CheckResult)| matches!(reason, CheckReason::BlindTests(_));
    if earlier
        .iter()
        .any(|version| version.runs.iter().any(is_blind))
    {
        return None;
    }
    let has_some = |peer: &&AgentId| {
        let agent = focus.settings.roster.get(peer);
        let writes_them = agent.is_some_and(|it| {
            it.options.mode == Mode::PairCode && focus.isolation().runs_commands_of(it)
        });
        writes_them && drafted(focus, stage, peer).is_some()
    };
    let peers: Vec<_> = focus.peers().filter(has_some).cloned().collect();
    let together = CheckReason::BlindTests(peers.clone());
    match work.runs.get(&together) {
        _ if peers.is_empty() => None,
        None => Some(together),
        Some(ran) if ran.passed() => None,
        Some(_) => {
            let mut alone = peers
                .into_iter()
                .map(|peer| CheckReason::BlindTests(vec![peer]));
            alone.find(|reason| !work.runs.has(reason))
        }
    }
}

/// Returns the events that make a finding of a failed run of one peer's blind tests.
pub fn raise(focus: &Focus, stage: &Stage, peer: &AgentId, ran: &CheckResult) -> Vec<Event> {
    let is_this = |it: &Finding| {
        it.says.is_of_blind_tests && it.author == *peer && it.raised.stage == stage.id
    };
    let draft = focus
        .calls_of(stage, peer)
        .find(|it| it.order.step == Step::Draft && it.reply.patch.is_some());
    let is_news = ran.status == CheckStatus::Red && !focus.ledger.iter().any(is_this);
    let Some(draft) = draft.filter(|_| is_news) else {
        return vec![];
    };
    let title = format!("Blind tests fail: {}", text::line(&ran.cause(), 100));
    let detail =
        "The reviewer wrote these tests before it saw the change, and the program ran them on it.";
    let says = Objection {
        repro: Some(ran.command.clone()),
        is_of_blind_tests: true,
        ..Objection::new(Severity::Major, title, detail.into())
    };
    let raised = FindingChange::Raised {
        says,
        by: argument::speaker(draft),
        task: None,
        about_code: true,
        proof: Proof::Reproduced {
            stage: stage.id,
            version: stage.latest(),
        },
    };
    let proved = FindingChange::Moved {
        by: None,
        what: ThreadMove::Ran(ran.status),
        why: format!("{}\n{}", ran.ending, ran.output),
    };
    let finding = focus.ledger.next_id();
    [raised, proved]
        .map(|change| Event::Finding { finding, change })
        .into()
}
