//! What has been proven of a change, in one line that a stranger to paircode can read.

use crate::engine::{CheckStatus, Focus, Stage, Version};
use crate::report::wording::Attendance;
use crate::report::{evidence, holds};
use crate::text;

pub fn of(focus: &Focus) -> Option<String> {
    let has_a_result = |stage: &&Stage| stage.outcome().is_some();
    let has_changed = focus
        .stages()
        .iter()
        .filter_map(Stage::last_checkpoint)
        .any(|it| it.total.files > 0);
    let stage = evidence::build(focus)
        .filter(has_a_result)
        .filter(|_| has_changed)?;
    let work = stage.latest_version()?;
    let sentences = [
        Some(tests(focus, stage, work)),
        lines(work),
        need(work),
        Some(review(focus, stage)),
    ];
    Some(text::list(sentences.into_iter().flatten(), " "))
}

fn tests(focus: &Focus, stage: &Stage, work: &Version) -> String {
    let Some(ran) = work.verify() else {
        return "No tests were run.".into();
    };
    let command = text::line(&ran.command, 100);
    let cause = || text::line(&ran.cause(), 200);
    match (ran.status, holds::test_counts(focus, stage)) {
        (CheckStatus::Green, (_, None)) => {
            format!("`{command}` passes; its tests could not be counted.")
        }
        (CheckStatus::Green, (before, Some(now))) => {
            let before = before.map_or(String::new(), |it| format!(" ({it} before)"));
            format!(
                "`{command}` passes, with {}{before}.",
                text::count(now, "test")
            )
        }
        (CheckStatus::Red, _) if stage.inherited_red() => format!(
            "`{command}` fails, as it did before the change: {}.",
            cause()
        ),
        (CheckStatus::Red, _) => format!("`{command}` fails: {}.", cause()),
        (CheckStatus::NotRun, _) => format!("`{command}` could not start: {}.", cause()),
    }
}

fn lines(work: &Version) -> Option<String> {
    let coverage = work.coverage().filter(|it| it.total > 0)?;
    let total = text::count(coverage.total, "changed line");
    Some(format!("Tests execute {} of {total}.", coverage.run))
}

fn need(work: &Version) -> Option<String> {
    let sentence = match work.tests_need_change().filter(|_| work.green())? {
        true => "Its own tests fail without it.",
        false => "Its own tests pass without it too.",
    };
    Some(sentence.into())
}

fn review(focus: &Focus, stage: &Stage) -> String {
    let Some(approval) = stage.approval() else {
        return "The review has not approved it.".into();
    };
    if approval.is_by_the_user() {
        return "It was accepted over a reviewer's objection.".into();
    }
    let attendance = Attendance::of(focus, stage, stage.latest());
    let mut sentence = format!("Approved by {}", text::list(approval.approvers(), " and "));
    if attendance.same_vendor {
        sentence += ", of the author's own vendor";
    }
    let missing = text::list(attendance.missing.iter().map(|(peer, _)| peer), " and ");
    if !missing.is_empty() {
        sentence += &format!("; not reviewed by {missing}");
    }
    sentence + "."
}
