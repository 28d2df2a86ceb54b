//! What paircode itself found out about the code, worded for an agent.

use std::path::Path;

use super::fit::{Body, Piece, Rank};
use crate::engine::{
    AgentId, CheckReason, CheckResult, CheckStatus, Checkpoint, Focus, HoldKind, NamedCommand,
    Origin, Stage, Version,
};
use crate::text;

/// The bytes of output that are shown for a run that passed.
const PASSING_OUTPUT: usize = 400;

/// Returns the facts and test output for `reader`. `folder` is the focus's, which holds the logs.
pub fn pieces<'a>(
    focus: &Focus,
    stage: &'a Stage,
    reader: &AgentId,
    folder: &Path,
) -> Vec<Piece<'a>> {
    let mut pieces = vec![Piece {
        slot: "evidence",
        title: "What the program found".into(),
        rank: Rank::Findings,
        body: Body::Text(facts(focus, stage, reader, folder).join("\n").into()),
    }];
    let work = stage.latest_version();
    let verify = work.and_then(|work| work.verify());
    match (verify, stage.base_verify()) {
        (Some(ran), _) if ran.passed() => pieces.push(output("The tests pass", ran)),
        (Some(ran), _) if stage.inherited_red() => {
            pieces.push(output(
                "These tests already failed before the change, and no others fail",
                ran,
            ));
        }
        (Some(ran), _) => pieces.push(output("The tests fail now", ran)),
        (None, Some(base)) if !base.passed() => {
            pieces.push(output("The tests already failed before the change", base));
        }
        (None, _) => {}
    }
    let has_new_complaints = || {
        focus
            .holds_so_far(stage)
            .iter()
            .any(|it| it.kind == HoldKind::Lint)
    };
    for (check, ran) in work.iter().flat_map(|work| work.runs().iter()) {
        let (peer, title) = match check {
            CheckReason::ForkTests(peer) => {
                (peer, "A reviewer's own tests fail on the author's code")
            }
            CheckReason::AlphaTests(peer) => {
                (peer, "The author's tests fail on a reviewer's own solution")
            }
            CheckReason::OldTests => (reader, "The base's tests, as they were, fail on the change"),
            CheckReason::Lint if has_new_complaints() => (reader, "The linters complain"),
            _ => continue,
        };
        if ran.status == CheckStatus::Red && (reader.is_alpha() || reader == peer) {
            pieces.push(output(title, ran));
        }
    }
    pieces
}

fn output<'a>(title: &str, ran: &'a CheckResult) -> Piece<'a> {
    let shown = if ran.passed() {
        text::tail(&ran.output, PASSING_OUTPUT)
    } else {
        &ran.output
    };
    Piece {
        slot: "evidence",
        title: format!("{title} ({})", text::line(&ran.ending, 200)),
        rank: Rank::Evidence,
        body: Body::Output(shown.into()),
    }
}

fn facts(focus: &Focus, stage: &Stage, reader: &AgentId, folder: &Path) -> Vec<String> {
    let commands = focus.verify_commands();
    let mut facts = vec![match commands[..] {
        [] if focus.runs_nothing() => "This change is only read: no test or command is run.".into(),
        [] => "The project has no test command, so nothing has been tested.".into(),
        _ => format!(
            "The tests are run with: {}",
            NamedCommand::joined(&commands)
        ),
    }];
    if focus.baseline().distrusts_peers_commands() && !reader.is_alpha() {
        facts.push(
            "Sound tests fail in a reviewer's copy of the project, so a failure there is no evidence, \
             and no `repro` is run."
                .into(),
        );
    }
    let linters = focus.lint_commands();
    if !linters.is_empty() {
        facts.push(format!(
            "Only new complaints count of: {}",
            NamedCommand::joined(&linters)
        ));
    }
    let Some(work) = stage.latest_version() else {
        let unmet = focus
            .admitted_as_unmet(stage)
            .iter()
            .filter(|_| reader.is_alpha());
        facts.extend(unmet.map(|it| {
            format!(
                "You called this unmet. List it again unless you meet it: {}",
                text::line(it, 400)
            )
        }));
        return facts;
    };
    facts.extend(about_the_tests(stage, work, folder));
    facts.extend(about_the_proof(focus, stage, work, reader));
    if let Some(checkpoint) = work.checkpoint() {
        facts.extend(about_the_files(stage, checkpoint, reader));
    }
    match work.origin() {
        Origin::Verify(files) => {
            facts.push(format!("Running the tests changed: {}", files.join(", ")))
        }
        Origin::Outside(files) => {
            facts.push(format!("Someone else has changed: {}", files.join(", ")))
        }
        Origin::Alpha(_) | Origin::Found => {}
    }
    facts
}

fn about_the_tests(stage: &Stage, work: &Version, folder: &Path) -> Vec<String> {
    let Some(ran) = work.verify() else {
        return vec![];
    };
    let mut facts = vec![];
    let old_failures = stage
        .base_verify()
        .map(CheckResult::failed_tests)
        .unwrap_or_default();
    if stage.inherited_red() {
        facts.push("What fails is no fault of the change, unless the topic is to mend it.".into());
    } else if !ran.passed() && !old_failures.is_empty() {
        facts.push(format!(
            "These failed before the change too: {}",
            text::line(&old_failures.join(", "), 1000)
        ));
    }
    if let Some(log) = ran.log.as_ref().filter(|_| !ran.passed()) {
        facts.push(format!(
            "You may read their whole output in {}",
            folder.join(log).display()
        ));
    }
    if !ran.flaky.is_empty() {
        facts.push(format!(
            "Flaky, failing in one run and not in the next: {}",
            text::line(&ran.flaky.join(", "), 1000)
        ));
    }
    facts.extend(work.tests_need_change().map(|need| {
        if need {
            "The change's tests fail on the code as it was before, so they need the change.".into()
        } else {
            "The change's tests pass on the code as it was before, so they do not need the change, \
             and show nothing about it."
                .into()
        }
    }));
    facts
}

fn about_the_proof(focus: &Focus, stage: &Stage, work: &Version, reader: &AgentId) -> Vec<String> {
    let mut facts = vec![];
    if let Some(tests) = work.verify().and_then(|ran| ran.measured.tests.as_ref()) {
        facts.push(format!(
            "Tests that ran: {}. Skipped: {}.",
            tests.ran(),
            tests.skipped.len()
        ));
    }
    let gaps = work.coverage().into_iter().flat_map(|it| &it.gaps);
    let gaps = text::list(
        gaps.map(|it| format!("{}:{}-{}", it.path, it.first, it.last)),
        ", ",
    );
    if !gaps.is_empty() {
        facts.push(format!(
            "Changed lines that no test executed: {}",
            text::line(&gaps, 2000)
        ));
    }
    let holds = if reader.is_alpha() {
        focus.holds_for_alpha(stage)
    } else {
        focus.holds_so_far(stage)
    };
    for hold in holds {
        let places = text::line(&text::list(&hold.places, ", "), 1000);
        let places = if places.is_empty() {
            places
        } else {
            format!(" See {places}")
        };
        facts.push(format!("Not proven: {}{places}", hold.text));
    }
    let answered_fixed = focus
        .open_findings()
        .filter(|it| focus.is_fixed_only_in_words(stage, it));
    facts.extend(answered_fixed.map(|it| {
        format!(
            "{} is called fixed, and no file has changed since it was found.",
            it.id()
        )
    }));
    facts
}

fn about_the_files(stage: &Stage, checkpoint: &Checkpoint, reader: &AgentId) -> Vec<String> {
    let mut facts = vec![];
    let mut ignored = checkpoint.ignored_others.clone();
    if reader.is_alpha() {
        let changed = match checkpoint.total.files {
            0 => "none".into(),
            _ => checkpoint.total.list.join(", "),
        };
        facts.push(format!("Files changed so far: {changed}"));
        ignored.extend(
            checkpoint
                .ignored_sources
                .iter()
                .map(|source| source.path.clone()),
        );
    }
    let marks = checkpoint.facts.iter().flat_map(|it| &it.conflict_marks);
    facts.extend(marks.map(|place| {
        format!("A conflict mark is at {place}. The change cannot be agreed with it")
    }));
    let edits = text::list(
        checkpoint.facts.iter().flat_map(|it| &it.edited_tests),
        ", ",
    );
    if !edits.is_empty() && !reader.is_alpha() {
        facts.push(format!(
            "The change edits existing tests, or how they run, at: {}",
            text::line(&edits, 1000)
        ));
    }
    if !checkpoint.blanked.is_empty() {
        facts.push(format!(
            "A secret was taken out of {}, and a mark stands in its place. The change cannot be agreed \
             with that mark: the code must get the value from its environment",
            checkpoint.blanked.join(", ")
        ));
    }
    facts.extend(
        checkpoint
            .unseen
            .iter()
            .map(|unseen| format!("Not in the diff: {unseen}")),
    );
    let kept_out = stage.newly_kept_out(checkpoint);
    ignored.retain(|path| !kept_out.contains(path));
    if !ignored.is_empty() {
        facts.push(format!(
            "Written, and in no commit because git ignores it: {}",
            ignored.join(", ")
        ));
    }
    if !kept_out.is_empty() {
        facts.push(format!(
            "In no commit, since it is large, looks like credentials or is private; work that \
             needs it will not run elsewhere: {}",
            kept_out.join(", ")
        ));
    }
    facts
}
