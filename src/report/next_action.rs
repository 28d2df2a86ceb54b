//! The engine's next action in words: as a command, and as a sentence for a report.

use crate::engine::{Circumstance, Focus, NextAction, Standing};
use crate::text::{self, cell};

/// The number of disputes that the sentence names.
const NAMED_DISPUTES: usize = 5;

/// Returns the command to run next, if there is one. `head` is the name of the user's branch.
pub fn command(focus: &Focus, circumstance: Circumstance, head: &str) -> Option<String> {
    let is_over = matches!(
        focus.standing(circumstance),
        Standing::Landed | Standing::Finished
    );
    (!is_over).then(|| command_for(&focus.next_action(circumstance), focus, head))
}

fn command_for(action: &NextAction, focus: &Focus, head: &str) -> String {
    let number = focus.brief().name.short();
    let words = match action {
        NextAction::Wait => format!("log {number} -f"),
        NextAction::LiftThePause
        | NextAction::ResumeWhenAgentIsBack
        | NextAction::StartAgain
        | NextAction::CarryOn => format!("resume {number}"),
        NextAction::TakeUpFeedback => format!("drive --continue --focus {number}"),
        NextAction::UpdateToHead => format!(
            "revise {number} --base {}",
            shlex::try_quote(head).unwrap_or_default()
        ),
        NextAction::RaiseTheBudget => {
            format!("revise {number} --budget {:.2}", twice_the_budget(focus))
        }
        NextAction::CarryOutDecisions => format!("revise {number} \"Carry out my decisions\""),
        NextAction::BuildWhatIsMissing => format!("revise {number} \"Build what is missing\""),
        NextAction::PassOnSteering => format!("revise {number} \"Follow my steering\""),
        NextAction::HaveItReviewed => format!("revise {number} \"Have it reviewed again\""),
        NextAction::FreeItsPredecessor(job) => format!("show {}", job.short()),
        NextAction::Unblock | NextAction::AnswerAlpha | NextAction::DecideDisputes(_) => {
            format!("answer {number} \"…\"")
        }
        NextAction::LandWithoutItsParent => format!("land {number} --force"),
        NextAction::MergeBack => format!("merge-back {number}"),
        NextAction::UpdatePullRequest => format!("land {number} --pr"),
        NextAction::Land => format!("land {number}"),
        // The other actions begin with reading.
        _ => format!("show {number}"),
    };
    format!("paircode {words}")
}

/// Returns the next action as a sentence in Markdown.
pub fn sentence(focus: &Focus) -> String {
    let action = focus.next_action(Circumstance::AsLogged);
    let command = command_for(&action, focus, "HEAD");
    let number = focus.brief().name.short();
    let revise = format!("`paircode revise {number} \"…\"` works on it further.");
    match action {
        NextAction::Wait => format!("Nothing yet; `{command}` follows it."),
        NextAction::LiftThePause => format!("Fix the cause of the pause, or run `{command}`."),
        NextAction::ResumeWhenAgentIsBack => {
            format!("Run `{command}` when the agent can work again.")
        }
        NextAction::CarryOn | NextAction::StartAgain => format!("`{command}` continues it."),
        NextAction::ReviewAnAnswer => {
            format!("`paircode stage ask --focus {number}` has one answer written and reviewed.")
        }
        NextAction::DecideDisputes(ids) => {
            let ids = text::list(ids.iter().take(NAMED_DISPUTES), ", ");
            format!("Decide {ids} with `{command}`; `paircode show {number}` has both sides.")
        }
        NextAction::CarryOutDecisions
        | NextAction::BuildWhatIsMissing
        | NextAction::PassOnSteering => format!("Run `{command}`."),
        NextAction::UpdateToHead => {
            format!("Once the jobs before it have landed, `{command}` brings it up to date.")
        }
        NextAction::MergeBack => "Bring the change into your checkout, as the note says.".into(),
        NextAction::TakeUpFeedback => {
            format!("`{command}` takes up what its pull request's checks and reviewers find.")
        }
        NextAction::RaiseTheBudget => format!("`{command}` continues it with a higher budget."),
        NextAction::FreeItsPredecessor(job) => {
            format!("It goes on by itself once {job} is agreed.")
        }
        NextAction::Unblock => format!("{} `{command}` tells alpha.", alphas_advice(focus)),
        NextAction::LandWithoutItsParent => format!("`{command}` tests and lands it alone."),
        NextAction::Nothing if focus.is_dropped() => {
            format!("Nothing; `paircode drop --undo {number}` brings it back.")
        }
        NextAction::Nothing => "Nothing; it has landed.".into(),
        NextAction::UpdatePullRequest => format!("`{command}` updates its pull request."),
        NextAction::ReadTheHolds => format!(
            "`{command}` has the lines to read. `paircode land {number}` accepts them, and {revise}"
        ),
        NextAction::Land | NextAction::FollowAlpha => alphas_advice(focus),
        NextAction::ReviewAgain => {
            "Nothing was approved; see why below, and run `paircode review` again.".into()
        }
        NextAction::FixFindings => {
            "Fix the open findings, or have alpha fix them: `paircode review --fix`.".into()
        }
        NextAction::AnswerAlpha => {
            format!("Nothing was changed. Read what alpha said; `{command}` answers it.")
        }
        NextAction::FixFailuresOfTheBase => format!(
            "The change adds no failure. Fix the tests that already failed, or leave them out of \
             verify; then `paircode drive --continue --focus {number}` can agree."
        ),
        NextAction::HaveItReviewed => format!(
            "Nothing is open, but the rounds ran out before the last version had enough clean \
             reviews. Run `{command}`."
        ),
        NextAction::RunStageAgain(stage) => format!(
            "Do not rely on it yet. `paircode stage {stage} \"…\" --focus {number}` runs that stage again."
        ),
        NextAction::ReviewTheTree => format!(
            "`paircode diff {number}` shows what was agreed; `paircode review` has the tree \
             reviewed as it is now."
        ),
        NextAction::ReadWhatIsOpen => {
            format!("Do not rely on it yet. Read what is open or unreviewed; {revise}")
        }
    }
}

fn twice_the_budget(focus: &Focus) -> f64 {
    let spent = focus.cost_usd().unwrap_or_default();
    2.0 * focus.choices().budget.unwrap_or_default().max(spent)
}

fn alphas_advice(focus: &Focus) -> String {
    let verdict = focus.stages().last().and_then(|stage| focus.verdict(stage));
    let advice = verdict.map(|verdict| cell(&verdict.next_action, 200));
    let advice = advice.filter(|it| !it.is_empty());
    advice.unwrap_or_else(|| "Read the result.".into())
}
