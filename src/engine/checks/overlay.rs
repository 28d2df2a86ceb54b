//! Chooses the files of one side that are laid over the other side's code for a check.

use crate::engine::agents::access::drafted;
use crate::engine::ids::AgentId;
use crate::engine::ledger::Finding;
use crate::engine::op::{FileOverlay, OverlayFiles};
use crate::engine::state::focus::Focus;
use crate::engine::state::stage::Stage;
use crate::engine::state::tree::CommitRange;

/// Returns the tests that a peer wrote before it saw the change.
pub(super) fn blind_tests(focus: &Focus, stage: &Stage, peer: &AgentId) -> Option<FileOverlay> {
    Some(FileOverlay {
        span: drafted(focus, stage, peer)?,
        files: OverlayFiles::Blind,
    })
}

/// Returns the files that the finding's author had in its sandbox when it raised the finding.
pub(super) fn files_for_repro(focus: &Focus, finding: &Finding) -> Option<FileOverlay> {
    let call = focus.call(finding.call?)?;
    let stage = focus.stage_at(finding.raised.stage)?;
    if finding.says.is_of_blind_tests {
        return blind_tests(focus, stage, &finding.author);
    }
    let named = finding.says.files.clone();
    let mut draft = None;
    // A fork's patch is from the base, and any other is from the version under review.
    let (from, patch) = if focus.fork(stage, &finding.author).is_some() {
        let until_then = focus
            .calls_of(stage, &finding.author)
            .filter(|it| it.id <= call.id);
        let patch = until_then.rev().find_map(|call| call.reply.patch.as_ref());
        (stage.base.as_ref()?, patch)
    } else {
        draft = drafted(focus, stage, &finding.author).filter(|_| !named.is_empty());
        (
            stage.checkpoint(call.order.version)?,
            call.reply.patch.as_ref(),
        )
    };
    let span = patch.map(|patch| CommitRange {
        from: from.commit.clone(),
        to: patch.commit.clone(),
    });
    Some(FileOverlay {
        span: span.or_else(|| draft.clone())?,
        files: OverlayFiles::ForRepro { named, draft },
    })
}

/// A file that one side wrote, and that could be laid over the other side's code.
pub struct OfferedFile<'a> {
    /// The path from the project's folder.
    pub path: &'a str,
    pub is_test: bool,
    pub is_new: bool,
    /// Set when the other side changed it as well.
    pub in_both: bool,
    /// Set when the peer's cold draft wrote it.
    pub in_draft: bool,
}

impl OverlayFiles {
    /// Returns whether the overlay takes this file. The peer's own fix must be left out, or every
    /// repro would pass.
    pub fn takes(&self, offered: &OfferedFile, command: &str) -> bool {
        let named = match self {
            OverlayFiles::Tests => return offered.is_test,
            OverlayFiles::PeersOwn { .. } => {
                let is_own = offered.is_test || offered.is_new && offered.in_draft;
                return is_own && !offered.in_both;
            }
            OverlayFiles::Blind => {
                let is_new_test = offered.is_test && offered.is_new;
                return is_new_test || (offered.is_test || offered.is_new) && !offered.in_both;
            }
            // The driver picks these, and parts of other files.
            OverlayFiles::OfTheBase(_) | OverlayFiles::LintSettingsOfTheBase => return false,
            OverlayFiles::ForRepro { named, .. } => named,
        };
        if named.is_empty() {
            return offered.is_test || offered.is_new && !offered.in_both;
        }
        let is_named = named
            .iter()
            .any(|name| name.trim_start_matches("./") == offered.path);
        (is_named || command.contains(offered.path)) && (offered.is_test || offered.is_new)
    }
}
