//! Snapshots of the tree: what each one asks for, and what follows if it finds a difference.

use crate::engine::agents::call::Call;
use crate::engine::event::Event;
use crate::engine::ids::VersionId;
use crate::engine::op::{ChangeSpec, SnapshotId, SnapshotReason, SnapshotSource, SnapshotSpec};
use crate::engine::state::focus::Focus;
use crate::engine::state::stage::{Origin, Stage};
use crate::engine::state::tree::{Checkpoint, FileKind, MovedFile, TreeReport};
use crate::text;

/// How often the rounds may restart. A tree that keeps changing would otherwise use up every round.
const MOST_RESTARTS: u32 = 2;
/// How many files are named in an event.
const NAMED: usize = 8;

/// What becomes of a snapshot that differs from the last checkpoint.
#[derive(Clone, Copy, PartialEq)]
enum SnapshotRole {
    Base,
    /// It is the checkpoint of the latest version, or takes that one's place.
    ThisVersion,
    NextVersion,
    /// It is only compared.
    None,
}

fn role(focus: &Focus, stage: &Stage, look: SnapshotReason) -> SnapshotRole {
    let by_verify = stage
        .latest_version()
        .is_some_and(|work| matches!(work.origin, Origin::Verify(_)));
    // What a reviewer has been shown must stay as it was, or a later diff would leave something
    // out.
    let shows_it = |call: &Call| call.order.judges() && call.order.version == stage.latest();
    let was_shown = focus.stage_calls(stage).iter().any(shows_it);
    match look {
        SnapshotReason::Base => SnapshotRole::Base,
        SnapshotReason::NewVersion => SnapshotRole::ThisVersion,
        // Verify has changed the tree twice in a row, and a third version would fare no better.
        SnapshotReason::AfterVerify if by_verify && !was_shown => SnapshotRole::ThisVersion,
        // The call that was cut short goes on from its own edits.
        SnapshotReason::BeforeWriting if stage.interrupted => SnapshotRole::None,
        SnapshotReason::BeforeWriting if stage.versions.is_empty() => SnapshotRole::Base,
        SnapshotReason::AfterVerify
        | SnapshotReason::BeforeWriting
        | SnapshotReason::BeforeVerdict => SnapshotRole::NextVersion,
        SnapshotReason::BeforeEnd => SnapshotRole::None,
    }
}

pub fn snapshot_spec(focus: &Focus, look: SnapshotReason) -> Option<SnapshotSpec> {
    let stage = focus.stages.iter().rfind(|stage| stage.executes())?;
    let id = SnapshotId {
        look,
        stage: stage.id,
        version: stage.latest(),
    };
    let last = stage.last_checkpoint().cloned();
    let role = role(focus, stage, look);
    if role == SnapshotRole::Base {
        let source = match focus.review_target() {
            Some(change) => SnapshotSource::Commit(change.base.clone()),
            None if look == SnapshotReason::Base => SnapshotSource::DiskOnHead,
            None => SnapshotSource::DiskOnLast,
        };
        let message = "Keep the tree as it was".into();
        let keep_as = Some(format!("{}/base", stage.dir));
        return Some(SnapshotSpec {
            id,
            source,
            message,
            keep_as,
            last,
            change: None,
            division: None,
            worktree: None,
        });
    }
    let version = if role == SnapshotRole::ThisVersion {
        stage.latest()
    } else {
        stage.latest().next()
    };
    let earlier = stage.version_ids().rev().filter(|id| *id < version);
    let previous = earlier
        .chain([VersionId::BASE])
        .find_map(|id| stage.checkpoint(id))?;
    let review_base = focus.review_base(stage)?;
    let change = ChangeSpec {
        base: stage.base.as_ref()?.commit.clone(),
        review_base: review_base.clone(),
        proof_base: focus.proof_base(stage)?.clone(),
        test_files: focus.test_files_before(stage),
        previous: previous.commit.clone(),
        since: review_base.taken.unwrap_or(stage.started),
    };
    let task = stage.series.task.and_then(|task| stage.task(task));
    let may_be_kept = role != SnapshotRole::None;
    Some(SnapshotSpec {
        id,
        // The user's own change sits on their HEAD, whatever it is compared with.
        source: if is_users_own(focus, stage, look) {
            SnapshotSource::DiskOnHead
        } else {
            SnapshotSource::DiskOnLast
        },
        message: text::line(task.map_or(focus.topic(), |task| &task.title), 70),
        keep_as: may_be_kept.then(|| format!("{}/iter-{version:03}", stage.dir)),
        last,
        change: Some(change),
        division: focus.division(),
        worktree: if may_be_kept {
            focus.brief.worktree.clone()
        } else {
            None
        },
    })
}

/// Returns whether the snapshot is for the first checkpoint of `paircode review`.
fn is_users_own(focus: &Focus, stage: &Stage, look: SnapshotReason) -> bool {
    focus.review_target().is_some()
        && look == SnapshotReason::NewVersion
        && stage.latest() == VersionId::FIRST
}

pub fn seen(focus: &Focus, id: SnapshotId, report: TreeReport) -> Vec<Event> {
    let Some(stage) = focus.stage_at(id.stage) else {
        return vec![];
    };
    let look = id.look;
    let earlier = if look == SnapshotReason::Base {
        None
    } else {
        stage.last_checkpoint()
    };
    let Some(last) = earlier else {
        let checkpointed = Event::Checkpointed {
            checkpoint: report.checkpoint,
        };
        // If there is a test command, its run on the base reports the failed set-up.
        let untold = report.set_up_failure.filter(|_| !focus.has_verify());
        let noted = untold.map(|text| Event::Noted { text });
        return [checkpointed].into_iter().chain(noted).collect();
    };
    let differs = !last.same_content(&report.checkpoint);
    let mut events = vec![];
    let files = names(&report.moved);
    let Checkpoint { head, branch, .. } = report.checkpoint.clone();
    let checkpointed = Event::Checkpointed {
        checkpoint: report.checkpoint.clone(),
    };
    match (role(focus, stage, look), look) {
        (_, SnapshotReason::NewVersion) => {
            events.push(checkpointed);
            if !differs && pass_stands(stage) {
                events.push(Event::VerifyKept);
            }
        }
        (_, SnapshotReason::BeforeEnd) if differs => events.push(Event::TreeMovedLater { files }),
        (role, _) if role == SnapshotRole::None || !differs => {
            events.push(Event::TreeSeen { head, branch })
        }
        (SnapshotRole::Base, _) => events.push(checkpointed),
        (SnapshotRole::ThisVersion, _) => {
            events.push(checkpointed);
            if !is_only_output(&report) {
                events.push(Event::VerifyRewrites { files });
            }
        }
        (_, SnapshotReason::AfterVerify) => events.extend([
            Event::VersionAdded {
                origin: Origin::Verify(files),
            },
            checkpointed,
        ]),
        (_, _) => {
            events.extend([
                Event::VersionAdded {
                    origin: Origin::Outside(files),
                },
                checkpointed,
            ]);
            // Before a writing call, the new version is verified and reviewed along with alpha's
            // next.
            if look == SnapshotReason::BeforeVerdict && may_restart(focus, stage) {
                events.push(Event::Restarted);
            }
        }
    }
    events
}

/// Returns whether an unchanged version keeps the previous version's pass. A failure is always run
/// again, since it may have been a flaky test.
fn pass_stands(stage: &Stage) -> bool {
    let previous = stage.latest().previous();
    let passed = stage
        .version(previous)
        .is_some_and(|before| before.checkpoint.is_some() && before.green());
    passed && previous >= stage.same_verify_from
}

/// Returns whether only reports, logs and the like have changed, which no test run depends on.
fn is_only_output(report: &TreeReport) -> bool {
    let is_output = |file: &MovedFile| matches!(file.kind, FileKind::NewOther | FileKind::Ignored);
    !report.moved.is_empty() && report.moved.iter().all(is_output)
}

fn may_restart(focus: &Focus, stage: &Stage) -> bool {
    let rounds_left = stage.series.rounds + 1 < focus.choices().rounds_in(stage.kind);
    rounds_left
        && stage.restarts < MOST_RESTARTS
        && focus.control.limit_reached.is_none()
        && !focus.review_only()
}

fn names(moved: &[MovedFile]) -> Vec<String> {
    let mut names: Vec<_> = moved
        .iter()
        .take(NAMED)
        .map(|file| file.path.clone())
        .collect();
    match moved.len() {
        0 => names.push("files that no checkpoint holds".into()),
        1..=NAMED => {}
        all => names.push(format!("and {} more", all - NAMED)),
    }
    names
}
