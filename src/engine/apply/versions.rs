//! Records versions, checkpoints, and snapshots of the tree.

use crate::engine::event::Event;
use crate::engine::ids::CommitId;
use crate::engine::state::focus::{Focus, TreeSeen};
use crate::engine::state::stage::{Origin, Version};
use crate::engine::state::tree::Checkpoint;

impl Focus {
    pub(super) fn record_version(&mut self, event: &Event) {
        match event {
            Event::VersionAdded { origin } => self.add_version(origin),
            Event::Checkpointed { checkpoint } => self.take_checkpoint(checkpoint),
            Event::TreeSeen { head, branch } => self.see_tree(head, branch),
            Event::TreeMovedLater { files } => self.moved_later = Some(files.clone()),
            Event::FilesHarmed { harm } => {
                self.delivery
                    .file_damage
                    .retain(|old| harm.iter().all(|new| new.path != old.path));
                self.delivery.file_damage.extend_from_slice(harm);
            }
            _ => {}
        }
    }

    fn add_version(&mut self, origin: &Origin) {
        let Some(stage) = self.stages.last_mut() else {
            return;
        };
        let mut text = stage
            .latest_version()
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
