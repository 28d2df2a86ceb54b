//! How large alpha thinks a ticket is, what it asks about it, and how much review a build gets.

use serde::Deserialize;
use serde::Serialize;

use crate::engine::words::words;

words!(Size { Trivial = "trivial", Small = "small", Large = "large" });

words!(
    /// How much review a stage gets.
    #[derive(Default)]
    Scrutiny {
        /// One peer reviews.
        Trivial = "trivial",
        /// One peer writes blind tests, and two review.
        Small = "small",
        /// The stage adds to work that was reviewed. Every peer reviews, and none drafts.
        FollowUp = "follow_up",
        /// The change is larger than was thought. Every peer reviews, in two quiet rounds.
        Outgrown = "outgrown",
        /// Every peer drafts and reviews.
        #[default]
        Full = "full",
    }
);

/// A question whose answer would change the work.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Question {
    pub question: String,
    /// What is done if nobody answers.
    pub assume: String,
    #[serde(default)]
    pub answer: Option<String>,
}
