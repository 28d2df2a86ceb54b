//! When a labelled issue is a ticket, what that ticket says, and what its job asks on the issue.

use crate::engine::ids::{StageId, Time};
use crate::engine::input::Refusal;
use crate::engine::state::focus::Focus;
use crate::engine::state::lifecycle::End;
use crate::text;

const LABEL_IT_AGAIN: &str = "read it, and put the label on again";

/// An issue as it is now, and how it came to be so.
#[derive(Clone, Debug, Default)]
pub struct IssueHistory {
    pub title: String,
    pub body: String,
    pub is_by_a_writer: bool,
    /// The last time that it was given the label.
    pub labelling: Option<Labelling>,
    pub last_edited: Option<Time>,
    /// The body from each of these times on. `None` if that version has been deleted.
    pub revisions: Vec<(Time, Option<String>)>,
    /// The title up to each of these times, oldest first.
    pub earlier_titles: Vec<(Time, String)>,
}

#[derive(Clone, Debug)]
pub struct Labelling {
    pub at: Time,
    pub by: String,
    pub is_by_a_writer: bool,
}

/// The words of an issue that count as instructions.
#[derive(Debug, PartialEq)]
pub struct IssueTicket {
    pub title: String,
    pub body: String,
    pub is_by_a_writer: bool,
    pub labelled: Time,
}

impl IssueHistory {
    /// A stranger's issue counts as it stood when someone who can write labelled it. GitHub's times
    /// are in whole seconds, so an edit in the same second counts as later.
    pub fn ticket(&self) -> Result<IssueTicket, Refusal> {
        let labelling = self.labelling.as_ref();
        let labelling = labelling.ok_or_else(|| {
            Refusal(format!(
                "GitHub does not say who labelled it; {LABEL_IT_AGAIN}"
            ))
        })?;
        if !labelling.is_by_a_writer {
            return Err(Refusal(format!(
                "@{} labelled it, and GitHub does not say that they can write to the repository; {LABEL_IT_AGAIN}",
                labelling.by
            )));
        }
        let is_too_late = |at: &Time| !self.is_by_a_writer && *at >= labelling.at;
        let renamed = self.earlier_titles.iter().find(|(at, _)| is_too_late(at));
        let mut body = Some(&self.body);
        if self.last_edited.as_ref().is_some_and(is_too_late) {
            let in_time = self.revisions.iter().filter(|(at, _)| !is_too_late(at));
            body = in_time
                .max_by_key(|(at, _)| *at)
                .and_then(|(_, body)| body.as_ref());
        }
        let body = body.ok_or_else(|| Refusal(format!("it has been edited since it was labelled, and the text of then is gone; {LABEL_IT_AGAIN}")))?;
        Ok(IssueTicket {
            title: text::line(renamed.map_or(&self.title, |(_, title)| title), 256),
            body: body.trim().into(),
            is_by_a_writer: self.is_by_a_writer,
            labelled: labelling.at,
        })
    }
}

/// What a job asks on its issue. The key stays the same until that is answered, so no answer is
/// taken twice.
#[derive(Clone, Debug, PartialEq)]
pub enum IssueAsk {
    Questions {
        key: String,
    },
    /// The job has ended, and is not ready.
    Decision {
        key: String,
    },
}

impl IssueAsk {
    pub fn key(&self) -> &str {
        let (Self::Questions { key } | Self::Decision { key }) = self;
        key
    }
}

impl Focus {
    /// Returns whether nothing more can come of this job for its issue.
    pub fn is_through_with_its_issue(&self) -> bool {
        let built_nothing = self.agreed() && self.ranges_from(StageId(0)).is_empty();
        self.is_dropped() || self.landed_on_a_branch().is_some() || built_nothing
    }

    /// Returns whether its issue may get another job, after the label was put on at this time.
    pub fn makes_way_for(&self, labelled: Time) -> bool {
        self.is_through_with_its_issue() && self.opened < labelled
    }

    pub fn issue_asks(&self) -> Vec<IssueAsk> {
        let mut asks = vec![];
        if self.is_dropped() || self.landed_on_a_branch().is_some() {
            return asks;
        }
        let questions = text::list(self.open_questions().map(|it| &it.question), "\n");
        if !questions.is_empty() {
            let key = format!("questions-{}", &text::sha256(questions)[..8]);
            asks.push(IssueAsk::Questions { key });
        }
        // A job that has stopped or failed needs whoever runs it, and no comment can help.
        let is_done = self.control.end == Some(End::Done) && self.is_at_rest();
        if is_done && !self.is_all_pushed() && self.may_be_pushed_unasked().is_err() {
            let key = format!("decision-{}", self.stages.len());
            asks.push(IssueAsk::Decision { key });
        }
        asks
    }
}
