//! What is one job's own, of all that a submission holds.

use anyhow::{Result, ensure};

use super::documents::{Document, Source};
use super::submission::{Kind, Submission, Submitter};
use crate::cli::exit::Usage;
use crate::cli::github::Gh;
use crate::engine::{Event, Issue, OwnChange, Queued};
use crate::store::{FocusDir, log};

#[derive(Default)]
pub struct NewJob {
    pub topic: String,
    /// What its folder is named after.
    pub title: String,
    pub after: Option<FocusDir>,
    pub queued: Option<Queued>,
    /// With its text.
    pub issue: Option<(Issue, Document)>,
    pub review: Option<OwnChange>,
    /// Those that it takes over from an earlier review.
    pub findings: Vec<Event>,
}

impl NewJob {
    pub(super) fn of(submission: &Submission, submitter: &Submitter) -> Result<Self> {
        let mut job = Self {
            topic: submission.words.clone(),
            title: submission.words.clone(),
            ..Self::default()
        };
        if let Kind::New { outset, .. } = &submission.kind {
            if let Some(other) = &outset.after {
                ensure!(
                    log::load(other)?.is_some(),
                    "no job has run {}, so nothing can come after it",
                    other.name
                );
                job.after = Some(other.clone());
            }
            if let Some(number) = outset.issue {
                job.resolve(number, submission, submitter)?;
            }
        }
        if job.topic.trim().is_empty() {
            Err(Usage(
                "the topic is empty; say what to work on, as in `paircode drive \"add retries\"`"
                    .into(),
            ))?;
        }
        Ok(job)
    }

    fn resolve(
        &mut self,
        number: u64,
        submission: &Submission,
        submitter: &Submitter,
    ) -> Result<()> {
        let issue = Gh::ready(submission.project.root(), &submitter.env)?.issue(number)?;
        let title = submitter.env.secrets().redact(&issue.title);
        self.topic = format!("Resolve issue #{number}. {}", self.topic)
            .trim()
            .into();
        self.title = format!("issue {number} {title}");
        let document = Document {
            name: format!("issue #{number}"),
            text: issue.text,
            source: Source::Strangers,
        };
        self.issue = Some((Issue { number, title }, document));
        Ok(())
    }
}
