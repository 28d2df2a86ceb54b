//! Whether a job is still as the user saw it. A page may be hours old when a button is pressed.

use serde::{Deserialize, Serialize};

use crate::engine::ids::FocusName;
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

    /// Returns the first of these versions of the job, which is the one that would land. Refuses if
    /// that is not the one that was shown.
    pub fn only_the_shown<'a>(
        &self,
        versions: &[&'a Focus],
        shown: &VersionMark,
    ) -> Result<&'a Focus, Refusal> {
        match versions.iter().position(|it| it.version_mark() == *shown) {
            Some(0) => Ok(versions[0]),
            Some(_) if self.version_mark() == *shown => {
                let ahead = text::list(self.rebuilt_behind().iter().map(FocusName::short), ", ");
                Err(Refusal(format!(
                    "{} is shown as it was rebuilt on the jobs before it ({ahead}); land or drop those first",
                    self.brief.name
                )))
            }
            _ => Err(self.has_changed()),
        }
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
