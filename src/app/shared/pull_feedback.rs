//! Sorts what CI and people say of a pull request into work for alpha, and notes for the user.

use std::fmt::Display;

use anyhow::Result;

use crate::engine::{CiCheck, CiVerdict, Feedback, Focus, Objection, Severity, TrackerNote};
use crate::forge::{Discussion, Gh, OpenThread, Pull, Remark, ReviewSummary};
use crate::text;

const LONGEST_TITLE: usize = 120;
const LONGEST_DETAIL: usize = 8000;
const LONGEST_NOTE: usize = 300;

/// What is new on a job's pull request.
pub struct PullFeedback<'a> {
    gh: &'a Gh,
    job: &'a Focus,
    failing: Vec<CiCheck>,
    requests: Vec<Feedback>,
    /// The checks that still fail, though alpha has answered them.
    pub unrepaired: Vec<CiCheck>,
    pub pending_checks: usize,
    pub notes: Vec<TrackerNote>,
}

impl<'a> PullFeedback<'a> {
    /// `checks` are those of the pull request's head.
    pub fn read(gh: &'a Gh, job: &'a Focus, pull: &Pull, checks: &[CiCheck]) -> Result<Self> {
        let verdict = CiVerdict::of(checks, || gh.checks(&pull.base_commit))?;
        let of_the_base = verdict
            .red_on_the_base
            .iter()
            .map(|it| about(it, "is red on the base too, so it is not repaired"));
        let of_a_person = verdict
            .need_a_person
            .iter()
            .map(|it| about(it, it.state.in_words()));
        let (unrepaired, failing) = verdict
            .to_repair
            .into_iter()
            .partition(|it| job.has_heard(&it.key));
        let mut feedback = Self {
            notes: of_the_base.chain(of_a_person).collect(),
            pending_checks: verdict.pending,
            requests: vec![],
            failing,
            unrepaired,
            gh,
            job,
        };
        for thread in gh.open_threads(pull.number)? {
            feedback.take_thread(thread)?;
        }
        for review in gh.review_summaries(pull.number)? {
            feedback.take_review(review)?;
        }
        let comments = gh.comments(Discussion::Issue(pull.number))?;
        let asides = comments
            .iter()
            .map(|it| aside(comment_key(it.id), &it.remark));
        feedback.notes.extend(asides);
        feedback.requests.retain(|it| !job.has_heard(&it.key));
        feedback.notes = job.unnoted(std::mem::take(&mut feedback.notes));
        Ok(feedback)
    }

    /// Returns the number of new findings.
    pub fn count(&self) -> usize {
        self.failing.len() + self.requests.len()
    }

    /// Returns the first new findings. Only now are the logs of the checks fetched.
    pub fn into_findings(self, most: usize) -> Result<Vec<Feedback>> {
        let mut findings = vec![];
        for check in self.failing.into_iter().take(most) {
            let title = format!("The check \"{}\" {}", check.name, check.state.in_words());
            let detail = self.gh.account_of(&check)?;
            findings.push(finding(check.key, title, &detail, String::new()));
        }
        findings.extend(self.requests);
        findings.truncate(most);
        Ok(findings)
    }

    /// Alpha gets only the comments of those who can write.
    fn take_thread(&mut self, thread: OpenThread) -> Result<()> {
        let mut theirs = vec![];
        for comment in &thread.comments {
            let key = comment_key(&comment.id);
            if self.job.has_noted(&key) {
                continue;
            }
            if self.gh.is_by_a_writer(&comment.remark)? {
                theirs.push(comment);
            } else {
                self.notes.push(aside(key, &comment.remark));
            }
        }
        if let (Some(first), Some(last)) = (theirs.first(), theirs.last()) {
            let key = format!("thread:{}:{}", thread.id, last.id);
            let detail = text::list(theirs.iter().map(|it| it.remark.signed()), "\n\n");
            self.requests.push(finding(
                key,
                first.remark.in_brief(LONGEST_TITLE),
                &detail,
                thread.place,
            ));
        }
        Ok(())
    }

    fn take_review(&mut self, review: ReviewSummary) -> Result<()> {
        let (key, remark) = (format!("review:{}", review.id), review.remark);
        if self.job.has_heard(&key) || self.job.has_noted(&key) {
            return Ok(());
        }
        if review.asks_for_changes && self.gh.is_by_a_writer(&remark)? {
            self.requests.push(finding(
                key,
                remark.in_brief(LONGEST_TITLE),
                &remark.signed(),
                String::new(),
            ));
        } else {
            self.notes.push(aside(key, &remark));
        }
        Ok(())
    }
}

/// Returns the key under which a job notes the comment with this id.
pub fn comment_key(id: impl Display) -> String {
    format!("comment:{id}")
}

pub fn aside(key: String, remark: &Remark) -> TrackerNote {
    TrackerNote::aside(key, remark.in_brief(LONGEST_NOTE))
}

pub fn about(check: &CiCheck, what: &str) -> TrackerNote {
    TrackerNote::call_for_help(
        format!("of-{}", check.key),
        format!("The check \"{}\" {what}.", check.name),
    )
}

fn finding(key: String, title: String, detail: &str, place: String) -> Feedback {
    let detail = text::clean(text::head(detail, LONGEST_DETAIL));
    let says = Objection {
        place,
        ..Objection::new(Severity::Major, title, detail)
    };
    Feedback { key, says }
}
