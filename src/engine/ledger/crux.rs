//! A dispute as it is written up for the human, and what they decide.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::engine::agents::reply::CruxOutcome;
use crate::engine::ids::CallId;
use crate::engine::words::words;

words!(Choice { Accepted = "accepted", Rejected = "rejected", Attested = "attested" });
words!(Attestation {
    Bilateral = "bilateral_convergence",
    NoDialog = "user_attested_no_dialog",
    WithContext = "user_attested_with_network_context",
});

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Crux {
    /// The human's answers so far; the round number is one more than their count.
    pub(in crate::engine) clarified: Vec<String>,
    /// The first call that can belong to this round.
    pub(in crate::engine) from: CallId,
    pub(in crate::engine) drawn: Option<Synthesis>,
    pub(in crate::engine) decision: Option<Decision>,
}

/// What code outside the engine may read.
impl Crux {
    /// The human's answers so far; the round number is one more than their count.
    pub fn clarified(&self) -> &[String] {
        &self.clarified
    }

    pub fn drawn(&self) -> Option<&Synthesis> {
        self.drawn.as_ref()
    }

    pub fn decision(&self) -> Option<&Decision> {
        self.decision.as_ref()
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Synthesis {
    pub outcome: CruxOutcome,
    pub text: String,
    pub open_questions: Vec<String>,
    /// What each side said in this round.
    pub alpha_says: String,
    pub peer_says: String,
    /// The files that the two sides cite, with the hash that each had.
    #[serde(default)]
    pub cited: BTreeMap<String, String>,
    /// Of the crux file's body as it was written, to tell whether the human has edited it.
    #[serde(default)]
    pub hash: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Decision {
    pub choice: Choice,
    pub attestation: Attestation,
    /// What binds the agents from now on.
    pub text: String,
    /// Where an accepted decision was written, relative to the project.
    pub file: Option<String>,
    /// The cited files had changed, and the human went on regardless.
    pub stale: bool,
}
