//! Whether a change passes `paircode review`. It needs what `drive` needs for ready, less the
//! findings that the user lets pass. Nothing here may pass because something is absent.

use std::collections::BTreeSet;

use super::approval::{Approval, Shortfall};
use super::evidence;
use crate::engine::agents::reply::Severity;
use crate::engine::ids::FindingId;
use crate::engine::ledger::Finding;
use crate::engine::state::facts::Place;
use crate::engine::state::focus::Focus;
use crate::engine::state::hold::{Hold, HoldKind};

/// What a review is judged by, besides its job. These are as of now, also for an earlier review.
#[derive(Clone, Default)]
pub struct GateTerms {
    pub dismissed: BTreeSet<FindingId>,
    /// The least severity that fails. With `None` that is major, and every hold fails.
    pub fail_on: Option<Severity>,
    /// The changed files in a `.paircode/` folder. No prompt has those.
    pub own_files: Vec<String>,
    /// The files whose staged change is not in the files that were reviewed.
    pub staged_apart: Vec<String>,
    /// The files outside git that the tests need, and that the change's new lines name.
    pub uncommitted: Vec<String>,
    /// Why the tests fail now, if they were run again and do.
    pub red_now: Option<String>,
}

/// Why a change does not pass.
#[derive(Clone, Debug, PartialEq)]
pub enum GateFailure {
    /// A finding stands, or a peer has said no and named none.
    Findings,
    /// The review has not ended, or nobody has read a part of the change.
    Unfinished,
    RedNow(String),
    Short(Shortfall),
    /// It is not agreed, for a reason that the job itself gives.
    NotAgreed,
    Held,
}

impl Focus {
    /// Returns why the change does not pass, or `None` if it does.
    pub fn gate_failure(&self, terms: &GateTerms) -> Option<GateFailure> {
        let least = terms.fail_on.unwrap_or(Severity::Major);
        let fails = |it: &&Finding| it.says.severity <= least || it.says.is_a_bare_no;
        if !self.is_read_whole() {
            Some(GateFailure::Unfinished)
        } else if self.standing_findings(&terms.dismissed).iter().any(fails) {
            Some(GateFailure::Findings)
        } else if let Some(cause) = &terms.red_now {
            Some(GateFailure::RedNow(cause.clone()))
        } else if let Err(failure) = self.agreed_but_for_its_findings() {
            Some(failure)
        } else {
            let holds = self.gate_holds(terms);
            let is_held = holds
                .iter()
                .any(|it| self.fails_the_gate(it, terms.fail_on));
            is_held.then_some(GateFailure::Held)
        }
    }

    /// Returns the job's holds, and one for each kind of file that the review has left out.
    pub fn gate_holds(&self, terms: &GateTerms) -> Vec<Hold> {
        let left_out = [
            (
                &terms.uncommitted,
                "It uses a file that is in no commit; commit it, or name it under `copy` in config.yaml.",
            ),
            (
                &terms.own_files,
                "It changes files in .paircode/, which no reviewer is shown.",
            ),
            (
                &terms.staged_apart,
                "What is staged differs from what was reviewed; run `git add` or `git restore --staged`.",
            ),
        ];
        let mut holds = self.holds().to_vec();
        for (files, why) in left_out.into_iter().filter(|(files, _)| !files.is_empty()) {
            holds.push(Hold {
                kind: HoldKind::Unseen,
                text: why.into(),
                places: files.iter().map(|it| Place::file(it)).collect(),
            });
        }
        holds
    }

    /// What nobody saw always fails. Any other hold counts as a minor finding under `--fail-on`.
    fn fails_the_gate(&self, hold: &Hold, fail_on: Option<Severity>) -> bool {
        match hold.kind {
            HoldKind::Unseen => true,
            HoldKind::NoTests if !self.has_verify() => false,
            _ => fail_on.is_none_or(|least| least == Severity::Minor),
        }
    }

    /// Asks whether the change would be agreed, had its reviewers let their findings go.
    fn agreed_but_for_its_findings(&self) -> Result<(), GateFailure> {
        let Some(stage) = self.stages.last().filter(|_| !self.agreed()) else {
            return Ok(());
        };
        let mut let_go = self.standing_findings(&BTreeSet::new());
        let_go.retain(|it| it.serious());
        Approval::earn(&evidence::without_findings(self, stage, &let_go))
            .map_err(GateFailure::Short)?;
        if let_go.is_empty() || !self.control.caveats.is_empty() {
            return Err(GateFailure::NotAgreed);
        }
        Ok(())
    }
}
