//! Why a change does not fit on the train, and whether alpha is called to repair that.

use crate::engine::checks::check::{CheckResult, CheckStatus};
use crate::engine::state::focus::Focus;
use crate::engine::state::lifecycle::End;
use crate::text;

/// How much of a failing run's output alpha is shown.
const SHOWN_OUTPUT: usize = 8000;

/// Why a change does not fit on the train.
#[derive(Debug, PartialEq)]
pub enum Misfit {
    Conflict(Vec<String>),
    /// The tests fail. This is what they printed.
    Red(String),
    /// The tests rewrite these files.
    Stale(Vec<String>),
    RedWithoutIt,
    TestsCannotStart,
}

impl Misfit {
    /// Judges a run of the tests on the train with the change. `without_it` runs them on the train
    /// alone, and is called only if they fail.
    pub fn of_run<E>(
        ran: &CheckResult,
        rewritten: Vec<String>,
        without_it: impl FnOnce() -> Result<CheckResult, E>,
    ) -> Result<Option<Self>, E> {
        Ok(match ran.status {
            CheckStatus::Green if rewritten.is_empty() => None,
            CheckStatus::Green => Some(Self::Stale(rewritten)),
            CheckStatus::NotRun => Some(Self::TestsCannotStart),
            CheckStatus::Red if ran.fails_only_as(&without_it()?) => Some(Self::RedWithoutIt),
            CheckStatus::Red => Some(Self::Red(text::tail(&ran.output, SHOWN_OUTPUT).into())),
        })
    }

    pub fn lies_in_the_change(&self) -> bool {
        !matches!(self, Self::RedWithoutIt | Self::TestsCannotStart)
    }

    /// Returns what alpha is shown of it, beyond any conflict marks.
    pub fn for_alpha(&self) -> Option<String> {
        match self {
            Self::Red(output) => Some(output.clone()),
            Self::Stale(files) => Some(format!("The tests rewrite {}.", files.join(", "))),
            Self::Conflict(_) | Self::RedWithoutIt | Self::TestsCannotStart => None,
        }
    }

    /// Says what is wrong with a job's change at this place on the train.
    pub fn in_words(&self, place: &str) -> String {
        let listed = |files: &[String]| text::line(&files.join(", "), 200);
        match self {
            Self::Conflict(files) => format!("has conflicts in {} on {place}", listed(files)),
            Self::Red(_) => format!("fails the tests on {place}"),
            Self::Stale(files) => format!("leaves {} out of date on {place}", listed(files)),
            Self::RedWithoutIt => {
                format!("is not proven on {place}, where the tests fail without it too")
            }
            Self::TestsCannotStart => {
                format!("is not proven on {place}, where the tests cannot start")
            }
        }
    }
}

impl Focus {
    /// Returns why this ticket's train may spend no call on that job, if it may not.
    pub fn why_it_may_not_send_back(&self, other: &Focus) -> Option<&'static str> {
        let queue_of = |job: &Focus| job.brief.queued.as_ref().map(|it| it.queue.clone());
        if !other.is_a_ticket() || queue_of(self) != queue_of(other) {
            Some("it is not from this list")
        } else if matches!(self.control.end, Some(End::Stopped(_))) {
            Some("a job of its list has just been stopped")
        } else if self.control.wait.is_some() {
            Some("an agent is away")
        } else {
            None
        }
    }
}
