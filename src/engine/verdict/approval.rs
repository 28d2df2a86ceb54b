//! What `agreed` needs. An [`Approval`] can be built only here, and only from evidence.
//!
//! Nothing in this file may pass because something is absent: each condition asks for a fact.

use serde::{Deserialize, Serialize};

use crate::engine::agents::reply::Stance;
use crate::engine::checks::check::CheckStatus;
use crate::engine::ids::{AgentId, CallId, FindingId, TreeId, VersionId};
use crate::engine::state::facts::Place;
use crate::engine::words::is_default;

/// All that is known of a stage's latest version.
#[derive(Clone, Debug)]
pub struct Evidence {
    pub version: VersionId,
    /// The last word of each peer that has said anything about the work.
    pub last_words: Vec<LastWord>,
    /// The open blockers and major findings.
    pub open: Vec<FindingId>,
    pub disputed: Vec<FindingId>,
    /// The peers whose disputes the user has decided for the work as it is.
    pub overruled: Vec<AgentId>,
    /// Set when alpha's verdict could not be read. It may have been a reason to stop.
    pub alpha_unclear: bool,
    /// The evidence about the code. `None` for a document.
    pub code: Option<CodeEvidence>,
}

/// A peer's latest stance on the work.
#[derive(Clone, Debug)]
pub struct LastWord {
    pub peer: AgentId,
    pub call: CallId,
    pub stance: Stance,
    pub version: VersionId,
    /// Set when its prompt held all of the work, and not just a part or one task.
    pub saw_all: bool,
}

/// What is known about the latest version of the code.
#[derive(Clone, Debug)]
pub struct CodeEvidence {
    /// The version's checkpoint: what reviewers are shown, and what `diff` prints.
    pub checkpoint: Option<TreeId>,
    /// What was on disk after the last call and the last command had ended.
    pub on_disk: Option<TreeId>,
    pub verify: VerifyEvidence,
    /// Files that verify rewrites each time, so that the tree it leaves is never the one that it
    /// passed.
    pub rewritten_by_verify: Vec<String>,
    /// Files from which a secret was taken out, and which have not been fixed since.
    pub blanked: Vec<String>,
    pub conflict_marks: Vec<Place>,
    pub work: Option<WorkDone>,
}

/// Whether verify has run on the version, and with what result.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum VerifyEvidence {
    NoCommand,
    NotYet,
    Ran(CheckStatus),
}

/// What alpha delivered: a change, or a reason why none is needed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum WorkDone {
    Change,
    /// No change is needed, for this reason of alpha's. The reviewers were shown it.
    NoneNeeded(String),
}

/// The first condition for approval that is not met.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Shortfall {
    OpenFinding(FindingId),
    Red,
    Untested,
    VerifyRewrites(Vec<String>),
    Secret(Vec<String>),
    ConflictMarks(Vec<Place>),
    /// The tree on disk is not known to match the checkpoint.
    TreeNotSeen,
    NoWork,
    Dispute(FindingId),
    Objection(AgentId),
    UnclearReview(AgentId),
    UnclearAlpha,
    /// No peer approved this version after seeing all of it.
    NoYes,
}

/// The grounds for `agreed`: the peers that saw all of this version and approved it, and for code,
/// the tree that they approved.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Approval {
    version: VersionId,
    by: Vec<Yes>,
    /// The peers that saw all of this version, and whose every objection the user has overruled.
    #[serde(default, skip_serializing_if = "is_default")]
    overruled: Vec<AgentId>,
    #[serde(default, skip_serializing_if = "is_default")]
    code: Option<ApprovedCode>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Yes {
    peer: AgentId,
    call: CallId,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct ApprovedCode {
    tree: TreeId,
    /// Set when verify passed on the tree. False only if there is no verify command.
    verified: bool,
    work: WorkDone,
}

impl Approval {
    pub(in crate::engine) fn earn(evidence: &Evidence) -> Result<Self, Shortfall> {
        if let Some(finding) = evidence.open.first() {
            return Err(Shortfall::OpenFinding(*finding));
        }
        let code = evidence.code.as_ref().map(approved_code).transpose()?;
        require_no_objection(evidence)?;
        let by = yeses(evidence)?;
        Ok(Self {
            version: evidence.version,
            by,
            overruled: evidence.overruled.clone(),
            code,
        })
    }

    /// Returns an approval without grounds, for a log of format 1, which recorded none and had its
    /// own rules. Only the upgrade may call this.
    pub(in crate::engine) fn granted_by_format_1(version: VersionId) -> Self {
        Self {
            version,
            by: vec![],
            overruled: vec![],
            code: None,
        }
    }

    /// Returns whether it rests on the user's decision of a dispute.
    pub fn is_by_the_user(&self) -> bool {
        !self.overruled.is_empty()
    }

    pub fn approvers(&self) -> impl Iterator<Item = &AgentId> {
        self.by.iter().map(|yes| &yes.peer)
    }

    /// Returns alpha's reason, if the approved result of `execute` is that no change is needed.
    pub fn no_change_reason(&self) -> Option<&str> {
        match &self.code.as_ref()?.work {
            WorkDone::NoneNeeded(reason) => Some(reason),
            WorkDone::Change => None,
        }
    }
}

/// Returns the approvals of this exact version by peers that saw all of it. At least one is needed.
fn yeses(evidence: &Evidence) -> Result<Vec<Yes>, Shortfall> {
    let approves = |word: &&LastWord| {
        word.stance == Stance::Approve && word.version == evidence.version && word.saw_all
    };
    let approving = evidence.last_words.iter().filter(approves);
    let by: Vec<_> = approving
        .map(|word| Yes {
            peer: word.peer.clone(),
            call: word.call,
        })
        .collect();
    let stands_for_a_yes = |word: &LastWord| {
        evidence.overruled.contains(&word.peer)
            && word.stance == Stance::Object
            && word.version == evidence.version
            && word.saw_all
    };
    if by.is_empty() && !evidence.last_words.iter().any(stands_for_a_yes) {
        Err(Shortfall::NoYes)
    } else {
        Ok(by)
    }
}

fn require_no_objection(evidence: &Evidence) -> Result<(), Shortfall> {
    if let Some(finding) = evidence.disputed.first() {
        return Err(Shortfall::Dispute(*finding));
    }
    for word in &evidence.last_words {
        match word.stance {
            Stance::Object if evidence.overruled.contains(&word.peer) => {}
            // An objection to an earlier version is tracked through its findings in the ledger.
            Stance::Object if word.version == evidence.version => {
                return Err(Shortfall::Objection(word.peer.clone()));
            }
            Stance::Unclear => return Err(Shortfall::UnclearReview(word.peer.clone())),
            Stance::Object | Stance::Approve | Stance::Silent => {}
        }
    }
    if evidence.alpha_unclear {
        Err(Shortfall::UnclearAlpha)
    } else {
        Ok(())
    }
}

fn approved_code(code: &CodeEvidence) -> Result<ApprovedCode, Shortfall> {
    let verified = match code.verify {
        VerifyEvidence::Ran(CheckStatus::Green) => true,
        VerifyEvidence::NoCommand => false,
        VerifyEvidence::Ran(CheckStatus::Red | CheckStatus::NotRun) => return Err(Shortfall::Red),
        VerifyEvidence::NotYet => return Err(Shortfall::Untested),
    };
    if !code.blanked.is_empty() {
        return Err(Shortfall::Secret(code.blanked.clone()));
    }
    if !code.conflict_marks.is_empty() {
        return Err(Shortfall::ConflictMarks(code.conflict_marks.clone()));
    }
    let tree = one_tree(code)?;
    let work = code.work.clone().ok_or(Shortfall::NoWork)?;
    Ok(ApprovedCode {
        tree,
        verified,
        work,
    })
}

/// Returns the one tree that was reviewed, that verify passed on, that `diff` prints and that is on
/// disk. Fails if these may differ.
fn one_tree(code: &CodeEvidence) -> Result<TreeId, Shortfall> {
    if !code.rewritten_by_verify.is_empty() {
        return Err(Shortfall::VerifyRewrites(code.rewritten_by_verify.clone()));
    }
    match (&code.checkpoint, &code.on_disk) {
        (Some(checkpoint), Some(on_disk)) if checkpoint == on_disk => Ok(checkpoint.clone()),
        _ => Err(Shortfall::TreeNotSeen),
    }
}
