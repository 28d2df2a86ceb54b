//! One finding, and the changes that can be recorded for it.

use serde::{Deserialize, Serialize};

use super::crux::Crux;
use crate::engine::agents::reply::{AnswerKind, Objection, RulingKind};
use crate::engine::checks::check::CheckStatus;
use crate::engine::ids::{AgentId, CallId, FindingId, StageId, TaskId, Time, VersionId};
use crate::engine::words::{is_default, words};

words!(Fate {
    Open = "open",
    Resolved = "resolved",
    Withdrawn = "withdrawn",
    /// The finding is right, but outside the topic.
    FollowUp = "follow_up",
    Disputed = "disputed",
    /// The user settled it.
    Decided = "decided",
});

/// Whether a finding's command has shown the fault.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Proof {
    /// There is no command to run.
    None,
    /// The command has not run yet.
    Pending,
    /// Its command failed on alpha's code. This is the last version that it ran on.
    Reproduced {
        stage: StageId,
        version: VersionId,
    },
    NotReproduced,
}

/// One turn in the argument about a finding.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ThreadMove {
    Raised,
    Answered(AnswerKind),
    Ruled(RulingKind),
    /// A ruling that the finding's failing command overrode.
    Overruled(RulingKind),
    /// A ruling that closes nothing, because its review was partial.
    RuledOnPart(RulingKind),
    /// One owner gave the finding up, but another still holds it.
    LetGo(RulingKind),
    Ran(CheckStatus),
    Inherited,
    Decided,
}

/// Where and when something happened to a finding.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Moment {
    pub at: Time,
    /// How many events the focus had then.
    pub seq: usize,
    pub stage: StageId,
    pub round: u32,
    pub version: VersionId,
}

/// One entry in a finding's history.
#[derive(Clone, Debug, PartialEq)]
pub struct ThreadEntry {
    pub when: Moment,
    /// The agent that spoke. `None` for the program and the user.
    pub by: Option<AgentId>,
    pub call: Option<CallId>,
    pub what: ThreadMove,
    pub why: String,
}

/// An agent, and the call in which it said something.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Speaker {
    pub agent: AgentId,
    pub call: CallId,
}

/// A second report of a finding, in the words of another peer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DuplicateReport {
    pub by: Speaker,
    pub says: Objection,
}

/// A failing check or a comment on the job's pull request.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Feedback {
    /// An id that is the same whenever this run or this comment is read again.
    pub key: String,
    pub says: Objection,
}

/// A decision about one finding. These are part of the log's format.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FindingChange {
    Raised {
        says: Objection,
        by: Speaker,
        #[serde(default, skip_serializing_if = "is_default")]
        task: Option<TaskId>,
        about_code: bool,
        proof: Proof,
    },
    /// The finding comes from an earlier review of the same change, which left it open.
    Carried {
        says: Objection,
        author: AgentId,
    },
    /// The finding comes from the job's pull request.
    Reported {
        feedback: Feedback,
        owner: AgentId,
    },
    /// Another peer found the same fault, and becomes a co-owner.
    Seconded(DuplicateReport),
    /// This call repeated the finding, so no new one was made.
    Repeated(CallId),
    /// Alpha has had the chance to answer it.
    Shown,
    Moved {
        #[serde(default, skip_serializing_if = "is_default")]
        by: Option<Speaker>,
        what: ThreadMove,
        why: String,
    },
    /// Its owner upheld it against alpha's refusal.
    Contested,
    Proved(Proof),
    Closed(Fate),
    Reopened,
}

/// An objection with its id, its state and its history.
#[derive(Clone, Debug, PartialEq)]
pub struct Finding {
    pub(in crate::engine) id: FindingId,
    /// The objection as its author stated it.
    pub(in crate::engine) says: Objection,
    pub(in crate::engine) author: AgentId,
    /// The peer that may close it: the author, or the peer that inherited it.
    pub(in crate::engine) owner: AgentId,
    /// Other peers' reports of the same fault.
    pub(in crate::engine) duplicates: Vec<DuplicateReport>,
    /// The peers that seconded it and still hold it. It closes only when every owner gives it up.
    pub(in crate::engine) co_owners: Vec<AgentId>,
    /// The review that raised it, unless it came from outside the job.
    pub(in crate::engine) call: Option<CallId>,
    /// The key of the pull request's check or comment that it came from, if any.
    pub(in crate::engine) feedback_key: Option<String>,
    pub(in crate::engine) raised: Moment,
    pub(in crate::engine) task: Option<TaskId>,
    /// Set when it is about code, so that only an `execute` stage can settle it.
    pub(in crate::engine) about_code: bool,
    pub(in crate::engine) fate: Fate,
    pub(in crate::engine) closed: Option<Moment>,
    pub(in crate::engine) proof: Proof,
    /// Alpha's answer that has not been ruled on yet.
    pub(in crate::engine) answer: Option<AnswerKind>,
    /// Set when alpha has had the chance to answer since the last ruling.
    pub(in crate::engine) shown: bool,
    /// How often its owner upheld it against alpha's refusal.
    pub(in crate::engine) contested: u32,
    pub(in crate::engine) thread: Vec<ThreadEntry>,
    pub(in crate::engine) crux: Option<Crux>,
}

/// Getters for code outside the engine.
impl Finding {
    pub fn id(&self) -> FindingId {
        self.id
    }

    /// The objection as its author stated it.
    pub fn says(&self) -> &Objection {
        &self.says
    }

    pub fn author(&self) -> &AgentId {
        &self.author
    }

    /// The peer that may close it: the author, or the peer that inherited it.
    pub fn owner(&self) -> &AgentId {
        &self.owner
    }

    /// Other peers' reports of the same fault.
    pub fn duplicates(&self) -> &[DuplicateReport] {
        &self.duplicates
    }

    /// The review that raised it, unless it came from outside the job.
    pub fn call(&self) -> Option<CallId> {
        self.call
    }

    /// The key of the pull request's check or comment that it came from, if any.
    pub fn feedback_key(&self) -> Option<&str> {
        self.feedback_key.as_deref()
    }

    pub fn raised(&self) -> Moment {
        self.raised
    }

    pub fn fate(&self) -> Fate {
        self.fate
    }

    pub fn closed(&self) -> Option<Moment> {
        self.closed
    }

    pub fn proof(&self) -> Proof {
        self.proof
    }

    pub fn thread(&self) -> &[ThreadEntry] {
        &self.thread
    }

    pub fn crux(&self) -> Option<&Crux> {
        self.crux.as_ref()
    }
}

impl Finding {
    pub fn serious(&self) -> bool {
        self.says.is_serious()
    }

    pub fn reproduced(&self) -> bool {
        matches!(self.proof, Proof::Reproduced { .. })
    }

    /// The version on which its command last ran, and how that went.
    pub fn last_run(&self) -> Option<(VersionId, CheckStatus)> {
        self.thread.iter().rev().find_map(|entry| match entry.what {
            ThreadMove::Ran(light) => Some((entry.when.version, light)),
            _ => None,
        })
    }

    /// Returns whether its command ran after alpha claimed a fix. The command of a late review may
    /// first run only then.
    pub fn was_run_after_a_fix(&self) -> bool {
        let moves = self.thread.iter().map(|entry| &entry.what);
        let mut since_the_fix =
            moves.skip_while(|it| **it != ThreadMove::Answered(AnswerKind::Fixed));
        since_the_fix.any(|it| matches!(it, ThreadMove::Ran(_)))
    }

    pub fn has_passing_command(&self) -> bool {
        matches!(self.last_run(), Some((_, CheckStatus::Green)))
    }

    pub fn authors(&self) -> impl Iterator<Item = &AgentId> {
        let others = self.duplicates.iter().map(|second| &second.by.agent);
        [&self.author].into_iter().chain(others)
    }

    /// Returns the latest call in which one of its authors reported it.
    pub fn last_report(&self) -> Option<CallId> {
        let duplicates = self.duplicates.iter().map(|second| second.by.call);
        duplicates.chain(self.call).max()
    }

    pub fn owners(&self) -> impl Iterator<Item = &AgentId> {
        [&self.owner].into_iter().chain(&self.co_owners)
    }

    pub fn is_held_by(&self, peer: &AgentId) -> bool {
        self.owners().any(|owner| owner == peer)
    }

    /// Returns whether alpha has answered that it will not fix it here.
    pub fn is_refused(&self) -> bool {
        self.answer.is_some_and(|it| it != AnswerKind::Fixed)
    }

    /// Returns alpha's latest answer, whether or not it has been ruled on.
    pub fn last_answer(&self) -> Option<AnswerKind> {
        self.thread.iter().rev().find_map(|entry| match entry.what {
            ThreadMove::Answered(answer) => Some(answer),
            _ => None,
        })
    }

    /// Returns whether both sides agree that the fault is in the result of an earlier stage.
    pub fn corrects_an_earlier_stage(&self) -> bool {
        self.fate == Fate::FollowUp && self.last_answer() == Some(AnswerKind::Earlier)
    }

    /// Returns whether the finding was accepted: resolved, or kept as a follow-up.
    pub fn accepted(&self) -> bool {
        self.fate == Fate::Resolved || self.fate == Fate::FollowUp
    }

    pub(in crate::engine) fn add_to_thread(
        &mut self,
        when: Moment,
        by: Option<&Speaker>,
        what: ThreadMove,
        why: &str,
    ) {
        match what {
            ThreadMove::Answered(answer) => self.answer = Some(answer),
            ThreadMove::Ruled(_) => {
                self.answer = None;
                self.shown = false;
            }
            ThreadMove::LetGo(_) if !self.co_owners.is_empty() => {
                let leaves = |peer: &AgentId| by.is_some_and(|speaker| speaker.agent == *peer);
                if leaves(&self.owner) {
                    self.owner = self.co_owners.remove(0);
                }
                self.co_owners.retain(|peer| !leaves(peer));
            }
            _ => {}
        }
        let call = by.map(|speaker| speaker.call);
        let by = by.map(|speaker| speaker.agent.clone());
        self.thread.push(ThreadEntry {
            when,
            by,
            call,
            what,
            why: why.into(),
        });
    }
}
