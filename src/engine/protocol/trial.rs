//! Finds out whether the tests can be believed, before anyone is paid on the strength of them.

use super::next::Next;
use crate::engine::check::{Check, Light, Ran};
use crate::engine::event::Event;
use crate::engine::focus::Focus;
use crate::engine::lifecycle::End;
use crate::engine::settings::StageKind;
use crate::engine::trial::{Control, is_sound};
use crate::text;

/// Before a stage that leads up to `execute`. That one runs the tests itself.
pub fn before_stage(focus: &Focus, remaining: &[StageKind]) -> Option<Next> {
    let leads_up = remaining
        .iter()
        .position(|kind| *kind == StageKind::Execute)
        > Some(0);
    if !leads_up || !focus.has_verify() || focus.trial.copies.is_some() {
        return None;
    }
    if focus.trial.in_workdir.is_none() {
        return Some(Next::check(focus, Check::Trial));
    }
    follow_up(focus)
}

/// What follows from the latest run of verify where the job works.
pub fn follow_up(focus: &Focus) -> Option<Next> {
    let known = focus.trial.in_workdir.as_ref()?;
    // Once alpha has written, it may be the cause, and may be the one to mend it.
    let is_users_tree = !focus.alpha_has_written();
    if known.light == Light::NotRun {
        return is_users_tree.then(|| give_up(cannot_start(focus, known)));
    }
    if focus.trial.copies.is_some() {
        return None;
    }
    let is_like_the_checkout = is_users_tree && !focus.is_of_a_stranger();
    if is_like_the_checkout && focus.brief.worktree.is_some() && !known.passed() {
        let Some(original) = &focus.trial.original else {
            return Some(Next::check(focus, Check::Original));
        };
        if is_worse(known, original) {
            return Some(give_up(broken_worktree(known)));
        }
    }
    Some(match focus.trial.control(known) {
        Control::Run(way) => Next::check(focus, Check::Control(way)),
        Control::Shows(copies) => Next::decide(Event::CopiesJudged { copies }),
    })
}

/// Output alone differs between two folders too easily to end a job over it.
fn is_worse(in_worktree: &Ran, original: &Ran) -> bool {
    let both_name_tests = [in_worktree, original]
        .iter()
        .all(|ran| !ran.failed_tests().is_empty());
    original.passed() || both_name_tests && !is_sound(in_worktree, original)
}

fn give_up(why: String) -> Next {
    Next::Decide(vec![
        Event::TrialFailed,
        Event::Ended {
            end: End::Failed(why),
            caveats: vec![],
        },
    ])
}

fn cannot_start(focus: &Focus, ran: &Ran) -> String {
    let fix = if focus.brief.worktree.is_some() {
        "make it work in a fresh worktree with `setup` or `copy` in .paircode/config.yaml"
    } else {
        "install what it needs"
    };
    format!(
        "the tests cannot start ({}: {}); {fix} and run `paircode resume`, or give another \
         --verify, or `--verify none`",
        text::line(&ran.command, 60),
        ran.cause()
    )
}

fn broken_worktree(ran: &Ran) -> String {
    format!(
        "tests that pass in your checkout fail in the job's worktree ({}); it has none of your \
         untracked or ignored files, and no folder that is beside the project. Name what the tests \
         need under `copy` or `setup` in .paircode/config.yaml and run `paircode resume`, or \
         `git add` it and start a new job",
        ran.cause()
    )
}
