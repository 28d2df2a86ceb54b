//! What a later `paircode review` may take from an earlier one.

use std::collections::BTreeSet;

use super::gate::GateTerms;
use crate::engine::ids::FindingId;
use crate::engine::settings::choices::Settings;
use crate::engine::state::focus::Focus;
use crate::engine::state::tree::Checkpoint;

/// Whether a new review can use an earlier one. Earlier reviews are considered newest first.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Recall {
    Usable,
    /// It cannot be used, so an older one is considered.
    Skip,
    /// It cannot be used, but what it found outweighs any pass from before it.
    StopLooking,
}

/// How much of a change an earlier review has read.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Overlap {
    /// It reviewed exactly the same trees.
    Whole,
    /// It read `common` of the change's `files`, each with the same change as now.
    Files { common: usize, files: usize },
}

/// What a new review does with an earlier one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reuse {
    /// It shows that review's result, and makes no call.
    Result,
    /// Alpha starts from that review's findings.
    FindingsForAlpha,
    /// The peers read only the other files, and rule on the earlier findings.
    ReadTheRest {
        files_read: usize,
    },
    Nothing,
}

impl Focus {
    /// Returns whether a new review can use this one. `was_misled` is set if its reviewers were
    /// told of a dismissal that has since been taken back.
    pub fn recall(
        &self,
        was_misled: bool,
        dismissed: &BTreeSet<FindingId>,
        settings: &Settings,
    ) -> Recall {
        if self.can_be_remembered() && !was_misled && self.ran_under(settings) {
            Recall::Usable
        } else if self.standing_findings(dismissed).is_empty() {
            Recall::Skip
        } else {
            Recall::StopLooking
        }
    }

    /// The base and the tip of the change that it read.
    pub fn reviewed_change(&self) -> Option<(&Checkpoint, &Checkpoint)> {
        self.stages.first()?.base.as_ref().zip(self.tip())
    }

    /// Returns whether this review can be reused for single files. It cannot if a peer disagreed
    /// without naming a finding, since that could be about any file.
    pub fn holds_file_by_file(&self) -> bool {
        !self.ledger.iter().any(|it| it.says.is_a_bare_no)
    }

    /// Returns what a new review does with this one. With `fix`, alpha is to answer what the new
    /// review finds.
    pub fn reuse(&self, overlap: Overlap, fix: bool, dismissed: &BTreeSet<FindingId>) -> Reuse {
        let terms = GateTerms {
            dismissed: dismissed.clone(),
            ..GateTerms::default()
        };
        let has_findings = !self.standing_findings(dismissed).is_empty();
        match overlap {
            Overlap::Whole if fix && has_findings => Reuse::FindingsForAlpha,
            Overlap::Whole if !fix || self.gate_failure(&terms).is_none() => Reuse::Result,
            Overlap::Files { common, files } if !fix && common < files => {
                Reuse::ReadTheRest { files_read: common }
            }
            Overlap::Whole | Overlap::Files { .. } => Reuse::Nothing,
        }
    }

    /// Returns whether the review ended under these settings. They may have been edited while it
    /// ran.
    fn ran_under(&self, settings: &Settings) -> bool {
        let own = &self.settings;
        own.roster.peers == settings.roster.peers
            && own.project == settings.project
            && own.prompts == settings.prompts
    }
}
