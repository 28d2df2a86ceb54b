//! Whether a job is still as the user saw it. A page may be hours old when a button is pressed.

use serde::{Deserialize, Serialize};

use crate::engine::input::Refusal;
use crate::engine::ledger::Fate;
use crate::engine::state::focus::Focus;
use crate::text;

/// Stands for one version of a job's change, with its verdict and its commit message.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct VersionMark(String);

/// Stands for one occasion on which a job takes the user's words.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TurnMark(String);

impl Focus {
    pub fn version_mark(&self) -> VersionMark {
        let commit = self.whole_from(self.unlanded_from());
        let all = format!("{commit:?} {} {:?}", self.agreed(), self.holds());
        VersionMark(text::sha256(all)[..24].into())
    }

    pub fn turn_mark(&self) -> TurnMark {
        let questions = self.open_questions().count();
        let disputes = self.ledger.with_fate(Fate::Disputed).count();
        TurnMark(format!("{}-{questions}-{disputes}", self.control.taken_up))
    }

    /// Keeps, of these versions of the job, the one that was shown. Refuses if it is not among them.
    pub fn only_the_shown<'a>(
        &self,
        mut versions: Vec<&'a Focus>,
        shown: &VersionMark,
    ) -> Result<Vec<&'a Focus>, Refusal> {
        versions.retain(|version| version.version_mark() == *shown);
        if versions.is_empty() {
            return Err(self.has_changed());
        }
        Ok(versions)
    }

    /// Refuses words that were written before the job was last answered or given more to do.
    pub fn require_turn(&self, shown: &TurnMark) -> Result<(), Refusal> {
        if self.turn_mark() == *shown {
            Ok(())
        } else {
            Err(self.has_changed())
        }
    }

    fn has_changed(&self) -> Refusal {
        Refusal(format!(
            "{} has changed since it was shown, so nothing was done; look at it again",
            self.brief.name
        ))
    }
}
