//! The report's lines about what was run, where, and what that proves.

use super::holds;
use super::wording::files;
use crate::engine::{
    CheckStatus, DamageKind, FileDamage, Focus, KeptOut, KeptOutFor, Need, Stage, TestBaseline,
    Version, Word,
};
use crate::text::{self, cell};
use crate::workspace::kept_out::SIZE_LIMIT;

const NAMED: usize = 8;

/// Returns the last stage that built anything.
pub fn build(focus: &Focus) -> Option<&Stage> {
    focus
        .stages()
        .iter()
        .rfind(|stage| stage.executes() && stage.latest_version().is_some())
}

/// Returns whether the latest build ran in a worktree. Before any build, whether the job has one.
pub fn ran_in_a_worktree(focus: &Focus) -> bool {
    match build(focus) {
        Some(stage) => focus.was_in_a_worktree(stage, stage.latest()),
        None => focus.brief().worktree.is_some(),
    }
}

fn workdir(focus: &Focus) -> &'static str {
    if ran_in_a_worktree(focus) {
        "the job's worktree"
    } else if build(focus).is_some_and(Stage::has_copy) {
        "the job's copy"
    } else {
        "your checkout"
    }
}

/// Returns the evidence lines at the top of a report, as Markdown.
pub fn summary(focus: &Focus) -> Vec<String> {
    let Some((stage, work)) = build(focus).and_then(|stage| Some((stage, stage.latest_version()?)))
    else {
        return vec![];
    };
    // A job in format 1 kept no test log, and did not check what a pass proves.
    let Some(ran) = work.verify().filter(|ran| ran.log.is_some()) else {
        return vec![];
    };
    let what = format!("({}) in {}", cell(&ran.command, 100), workdir(focus));
    let cause = || cell(&ran.cause(), 160);
    let mut lines = vec![match ran.status {
        CheckStatus::Green => format!("Evidence: verify green {what}. {}", proves(stage, work)),
        CheckStatus::Red if stage.inherited_red() => format!(
            "Evidence: verify red {what}, only with what was already red on the base: {}.",
            cause()
        ),
        CheckStatus::Red => format!("Evidence: verify red {what}: {}.", cause()),
        CheckStatus::NotRun => format!("Evidence: verify could not start {what}: {}.", cause()),
    }];
    lines.extend(holds::measured(focus, stage));
    let flaky = flaky(stage);
    if !flaky.is_empty() {
        lines.push(format!(
            "Flaky, failing in one run and not in the next: {}.",
            names(&flaky)
        ));
    }
    if focus.baseline().distrusts_peers_commands() {
        lines.push(
            "The tests fail in a peer's copy, so no reviewer's command counted as proof.".into(),
        );
    }
    lines
}

/// Returns a sentence on what the passing tests prove about the change.
fn proves(stage: &Stage, work: &Version) -> &'static str {
    let has_tests = work.checkpoint().is_some_and(|it| it.has_tests);
    match work.tests_need_change() {
        Some(true) => "The change's tests fail on the base, so they need the change.",
        Some(false) => "The change's tests pass on the base too, so they do not need the change.",
        None if has_tests => "The change's tests could not be tried on the base.",
        None if stage.base_red() => "It was red on the base, so the change fixes that.",
        None => "The change has no tests of its own, so this shows only that the old ones pass.",
    }
}

/// Returns the stage's tests that failed in one run and not in the next.
pub fn flaky(stage: &Stage) -> Vec<String> {
    let verifies = stage
        .versions()
        .iter()
        .filter_map(|version| version.verify());
    let runs = stage.base_verify().into_iter().chain(verifies);
    let mut tests: Vec<_> = runs.flat_map(|ran| ran.flaky.clone()).collect();
    tests.sort();
    tests.dedup();
    tests
}

fn names(all: &[String]) -> String {
    let some = files(&all[..all.len().min(NAMED)]);
    match all.len().saturating_sub(NAMED) {
        0 => some,
        more => format!("{some} and {more} more"),
    }
}

/// Says what is wrong with the peers' copies, and how to fix it.
pub fn broken_copies(trial: &TestBaseline) -> Option<String> {
    let control = trial
        .control()
        .filter(|_| trial.distrusts_peers_commands())?;
    Some(format!(
        "a second copy of the project is broken: the tests fail in it ({}), so no result from a \
         peer's copy counts; name what it lacks under `copy` or `setup` in .paircode/config.yaml",
        control.cause()
    ))
}

/// Returns a line of plain text on what the tests needed and copies were given, if anything.
pub fn needs_met(needs: &[Need]) -> Option<String> {
    let names = needs.iter().map(Need::name);
    let names = text::line(&text::list(names, ", "), 300);
    (!needs.is_empty()).then(|| format!("the tests need {names}, which every copy now gets"))
}

/// Returns a line of plain text on which files were kept out and why, if any were.
pub fn kept_out(all: &[KeptOut]) -> Option<String> {
    let group = |why: &KeptOutFor| {
        let paths = all.iter().filter(|it| it.why == *why);
        let paths: Vec<_> = paths.map(|it| it.path.clone()).collect();
        let reason = match why {
            KeptOutFor::Credentials => "like credentials".into(),
            KeptOutFor::Size => format!("over {} MB", SIZE_LIMIT / 1_000_000),
            KeptOutFor::Generated => "made by a tool".into(),
            KeptOutFor::Copied => "a copy of a private file".into(),
            KeptOutFor::WasIgnored => "ignored before the job".to_owned(),
        };
        (!paths.is_empty()).then(|| format!("{} ({reason})", text::unescaped(&names(&paths))))
    };
    let groups = text::list(KeptOutFor::ALL.iter().filter_map(group), "; ");
    (!groups.is_empty()).then(|| {
        format!(
            "kept out of checkpoints, prompts and copies: {groups}. `include` in \
             .paircode/config.yaml lets one in"
        )
    })
}

/// Returns lines of Markdown on the damage to the user's files, grouped by kind.
pub fn harm(all: &[FileDamage]) -> Vec<String> {
    let paths = |fate: DamageKind| -> Vec<_> {
        let harmed = all.iter().filter(|harm| harm.fate == fate);
        harmed.map(|harm| harm.path.clone()).collect()
    };
    let mut lines = vec![];
    let (lost, put_back) = (paths(DamageKind::Lost), paths(DamageKind::PutBack));
    if !lost.is_empty() {
        lines.push(format!(
            "deleted or truncated, with no backup (too large, or generated): {}",
            names(&lost)
        ));
    }
    for FileDamage { path, fate } in all {
        if let DamageKind::Overwritten(kept) = fate {
            lines.push(format!(
                "{} was overwritten; what it held is in {}",
                cell(path, 200),
                cell(kept, 400)
            ));
        }
    }
    if !put_back.is_empty() {
        lines.push(format!(
            "deleted or emptied, and put back: {}",
            names(&put_back)
        ));
    }
    lines
}
