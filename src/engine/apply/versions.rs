//! Records versions, checkpoints, and the commands that ran on them.

use crate::engine::checks::check::{CheckReason, CheckResult, RunningCheck};
use crate::engine::event::Event;
use crate::engine::ids::{CheckId, CommitId};
use crate::engine::state::focus::{Focus, TreeSeen};
use crate::engine::state::stage::{Origin, Stage, Version};
use crate::engine::state::tree::Checkpoint;

impl Focus {
    pub(super) fn record_version(&mut self, event: &Event) {
        match event {
            Event::VersionAdded { origin } => self.add_version(origin),
            Event::Checkpointed { checkpoint } => self.take_checkpoint(checkpoint),
            Event::TreeSeen { head, branch } => self.see_tree(head, branch),
            Event::TreeMovedLater { files } => self.moved_later = Some(files.clone()),
            Event::CheckStarted { check } => {
                self.last_check = CheckId(self.last_check.0 + 1);
                self.check = Some(RunningCheck {
                    id: self.last_check,
                    check: check.clone(),
                    outdated: false,
                });
            }
            Event::CheckEnded { check, ran } => {
                self.check = None;
                if let (Some(ran), Some(stage)) = (ran, self.stages.last_mut()) {
                    record_run(stage, check, ran);
                }
            }
            Event::FailedOnce {
                check: CheckReason::Verify,
                ..
            } => {
                if let Some(version) = self.stages.last_mut().and_then(|it| it.versions.last_mut())
                {
                    version.awaits_look = true;
                }
            }
            Event::FilesHarmed { harm } => {
                self.harm
                    .retain(|old| harm.iter().all(|new| new.path != old.path));
                self.harm.extend_from_slice(harm);
            }
            Event::VerifyOutdated => {
                if let Some(running) = &mut self.check {
                    running.outdated = true;
                }
            }
            _ => {}
        }
    }

    fn add_version(&mut self, origin: &Origin) {
        let Some(stage) = self.stages.last_mut() else {
            return;
        };
        let mut text = stage
            .work()
            .map(|work| work.text.clone())
            .unwrap_or_default();
        match origin {
            Origin::Alpha(id) => {
                let Some(call) = self.calls.get_mut(id.0) else {
                    return;
                };
                call.produced = Some(stage.latest().next());
                // A reply that only answers has no text of its own.
                if !call.reply.prose.is_empty() {
                    text = call.reply.prose.clone();
                }
            }
            Origin::Found => text.clear(),
            Origin::Verify(_) | Origin::Outside(_) => {}
        }
        stage.versions.push(Version::new(text, origin.clone()));
        stage.interrupted = false;
    }

    fn take_checkpoint(&mut self, checkpoint: &Checkpoint) {
        let Some(stage) = self.stages.last_mut() else {
            return;
        };
        match stage.versions.last_mut() {
            Some(version) => version.checkpoint = Some(checkpoint.clone()),
            None => stage.base_settled = stage.base.replace(checkpoint.clone()).is_some(),
        }
        self.see_tree(&checkpoint.head, &checkpoint.branch);
    }

    fn see_tree(&mut self, head: &Option<CommitId>, branch: &Option<String>) {
        let Some(stage) = self.stages.iter_mut().rfind(|stage| stage.executes()) else {
            return;
        };
        let checkpoint = match stage.versions.last_mut() {
            Some(version) => {
                version.awaits_look = false;
                &mut version.checkpoint
            }
            None => &mut stage.base,
        };
        let Some(checkpoint) = checkpoint else { return };
        checkpoint.head = head.clone();
        checkpoint.branch = branch.clone();
        self.tree_seen = Some(TreeSeen {
            at: self.updated,
            tree: checkpoint.tree.clone(),
        });
    }
}

fn record_run(stage: &mut Stage, check: &CheckReason, ran: &CheckResult) {
    match (check, stage.versions.last_mut()) {
        (CheckReason::Base, _) => stage.base_verify = Some(ran.clone()),
        (CheckReason::Verify, Some(version)) => {
            version.verify = Some(ran.clone());
            version.awaits_look = true;
        }
        (CheckReason::Committed, Some(version)) => version.is_tried_as_committed = true,
        (CheckReason::TestsOnBase, Some(version)) => version.tests_on_base = Some(ran.clone()),
        (CheckReason::ForkTests(_) | CheckReason::AlphaTests(_), Some(version)) => {
            version.crossed.push((check.clone(), ran.clone()));
        }
        _ => {}
    }
}
