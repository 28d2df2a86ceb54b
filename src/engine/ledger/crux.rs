//! Cruxes: disputes as they are written up for the user, and what the user decides.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::engine::agents::reply::CruxOutcome;
use crate::engine::ids::CallId;
use crate::engine::words::is_default;
use crate::engine::words::words;

words!(Choice { Accepted = "accepted", Rejected = "rejected", Attested = "attested", Answered = "answered" });
words!(Attestation {
    Bilateral = "bilateral_convergence",
    NoDialog = "user_attested_no_dialog",
    WithContext = "user_attested_with_network_context",
});

/// A disputed finding that goes to the user to decide.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Crux {
    /// The user's answers so far. The round number is one more than their count.
    pub(in crate::engine) clarified: Vec<String>,
    /// The first call that can belong to this round.
    pub(in crate::engine) from: CallId,
    /// The write-up of this round, once it is complete.
    pub(in crate::engine) drawn: Option<Synthesis>,
    pub(in crate::engine) decision: Option<Decision>,
}

/// Getters for code outside the engine.
impl Crux {
    /// The user's answers so far. The round number is one more than their count.
    pub fn clarified(&self) -> &[String] {
        &self.clarified
    }

    /// The write-up of this round, once it is complete.
    pub fn drawn(&self) -> Option<&Synthesis> {
        self.drawn.as_ref()
    }

    pub fn decision(&self) -> Option<&Decision> {
        self.decision.as_ref()
    }
}

/// The write-up of one round of a crux.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Synthesis {
    pub outcome: CruxOutcome,
    pub text: String,
    pub open_questions: Vec<String>,
    /// What alpha said in this round.
    pub alpha_says: String,
    pub peer_says: String,
    /// The files that the two sides cite, with the hash that each had.
    #[serde(default)]
    pub cited: BTreeMap<String, String>,
    /// The hash of the crux file's body as it was written, to tell whether the user has edited it.
    #[serde(default)]
    pub hash: String,
}

/// The user's decision on a crux.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Decision {
    pub choice: Choice,
    pub attestation: Attestation,
    /// The text that binds the agents from now on.
    pub text: String,
    /// Where an accepted decision was written, relative to the project.
    pub file: Option<String>,
    /// Set when `file` is relative to the job's own folder instead, and so is in no commit.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_a_record: bool,
    /// Set when the cited files had changed, and the user decided anyway.
    pub stale: bool,
    /// Set when it asks for no change, so that no agent need hear it.
    #[serde(default)]
    pub keeps_the_work: bool,
}
