//! The engine's next action in words: as a sentence for a report, and as a command for the digest.

use crate::engine::{ChangeInGit, Focus, NextAction, Standing};
use crate::text::{self, cell};

/// The number of disputes that the sentence names.
const NAMED_DISPUTES: usize = 5;

/// Returns the next action as a sentence in Markdown. Its commands name the job, since a report may
/// be read when another job is the latest.
pub fn sentence(focus: &Focus) -> String {
    let sentence = sentence_for_the_latest_job(focus);
    let number = focus.brief().name.number();
    let command = text::pattern!(r"`paircode ((?:drive|resume|log|crux|stage|diff|land)[^`]*)`");
    let named = format!("`paircode $1 --focus {number}`");
    command.replace_all(&sentence, named).into_owned()
}

/// Returns the command to run next, if there is one. `head` is the name of the user's branch.
pub fn command(focus: &Focus, in_git: ChangeInGit, head: &str) -> Option<String> {
    if matches!(
        focus.standing(in_git),
        Standing::Landed | Standing::Finished
    ) {
        return None;
    }
    let words = match focus.next_action(in_git) {
        NextAction::Wait => "log -f",
        NextAction::LiftThePause | NextAction::ResumeWhenAgentIsBack | NextAction::StartAgain => {
            "resume"
        }
        NextAction::CarryOn | NextAction::TakeUpFeedback => "drive --continue",
        NextAction::UpdateToHead => {
            &format!("drive --continue --base {}", shlex::try_quote(head).ok()?)
        }
        NextAction::RaiseTheBudget => {
            &format!("drive --continue --budget {:.2}", twice_the_budget(focus))
        }
        NextAction::FreeItsPredecessor(job) => {
            return Some(format!("paircode report --focus {}", job.number()));
        }
        NextAction::Unblock => return Some(answer_command(focus)),
        NextAction::LandWithoutItsParent => "land --force",
        NextAction::DecideDisputes(_) => "crux list",
        NextAction::MergeBack => "merge-back",
        NextAction::UpdatePullRequest => "land --pr",
        NextAction::Land => "land",
        // The other actions need the reasons that the report gives.
        _ => "report",
    };
    let number = focus.brief().name.number();
    Some(format!("paircode {words} --focus {number}"))
}

fn sentence_for_the_latest_job(focus: &Focus) -> String {
    let sentence = match focus.next_action(ChangeInGit::Fits) {
        NextAction::Wait => "Nothing yet; `paircode log -f` follows it.",
        NextAction::LiftThePause => "Fix the cause of the pause, or run `paircode resume`.",
        NextAction::ResumeWhenAgentIsBack => "Run `paircode resume` when the agent can work again.",
        NextAction::CarryOn | NextAction::StartAgain => "`paircode drive --continue` continues it.",
        NextAction::ReviewAnAnswer => "`paircode stage ask` has one answer written and reviewed.",
        NextAction::DecideDisputes(ids) => {
            let ids = text::list(ids.iter().take(NAMED_DISPUTES), ", ");
            &format!("Decide {ids}: see `paircode crux list`.")
        }
        NextAction::CarryOutDecisions => "`paircode drive --continue` carries out your decisions.",
        NextAction::UpdateToHead => {
            "Once the jobs before it have landed, `paircode drive --continue --base HEAD` brings it up to date."
        }
        NextAction::MergeBack => "Bring the change into your checkout, as the note says.",
        NextAction::TakeUpFeedback => {
            "`paircode drive --continue` takes up what its pull request's checks and reviewers \
             find."
        }
        NextAction::RaiseTheBudget => &format!(
            "`paircode drive --continue --budget {:.2}` continues it with a higher budget.",
            twice_the_budget(focus)
        ),
        NextAction::FreeItsPredecessor(job) => {
            &format!("It goes on by itself once {job} is agreed.")
        }
        NextAction::Unblock => &format!(
            "{} `{}` tells alpha.",
            alphas_advice(focus),
            answer_command(focus)
        ),
        NextAction::LandWithoutItsParent => "`paircode land --force` tests and lands it alone.",
        NextAction::Nothing => "Nothing; it has landed.",
        NextAction::UpdatePullRequest => "`paircode land --pr` updates its pull request.",
        NextAction::ReadTheHolds => {
            "Read what is held. `paircode land` accepts it, and `paircode drive --continue \"…\"` works on it further."
        }
        NextAction::Land | NextAction::FollowAlpha => &alphas_advice(focus),
        NextAction::ReviewAgain => {
            "Nothing was approved; see why below, and run `paircode review` again."
        }
        NextAction::FixFindings => {
            "Fix the open findings, or have alpha fix them: `paircode review --fix`."
        }
        NextAction::AnswerAlpha => {
            "Nothing was changed. Read what alpha said; `paircode drive --continue \"…\"` answers \
             it."
        }
        NextAction::FixFailuresOfTheBase => {
            "The change adds no failure. Fix the tests that already failed, or leave them out of \
             verify; then `paircode drive --continue` can agree."
        }
        NextAction::HaveItReviewed => {
            "Nothing is open, but the rounds ran out before the last version had enough clean \
             reviews. `paircode drive --continue` has it reviewed again."
        }
        NextAction::RunStageAgain(stage) => {
            &format!("Do not rely on it yet. `paircode stage {stage} \"…\"` runs that stage again.")
        }
        NextAction::BuildWhatIsMissing => "`paircode drive --continue` builds what it lacks.",
        NextAction::PassOnSteering => "`paircode drive --continue` continues with your steering.",
        NextAction::ReviewTheTree => {
            "`paircode diff` shows what was agreed; `paircode review` has the tree reviewed as it \
             is now."
        }
        NextAction::ReadWhatIsOpen => {
            "Do not rely on it yet. Read what is open or unreviewed; `paircode drive --continue \
             \"…\"` works on it further."
        }
    };
    sentence.into()
}

fn answer_command(focus: &Focus) -> String {
    format!("paircode answer {} \"…\"", focus.brief().name.number())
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
