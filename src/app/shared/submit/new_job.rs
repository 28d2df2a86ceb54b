//! The parts of a submission that belong to a single job.

use anyhow::{Result, ensure};

use super::documents::{Document, DocumentSource};
use super::submission::{JobKind, Submission, SubmitContext};
use crate::app::usage_error::UsageError;
use crate::engine::{Event, Issue, QueueTicket, ReviewTarget};
use crate::forge::Gh;
use crate::store::{FocusDir, log};

/// What sets one new job apart from the others of the same submission.
#[derive(Default)]
pub struct NewJob {
    pub topic: String,
    /// The text that the job's folder is named after.
    pub title: String,
    pub after: Option<FocusDir>,
    pub queued: Option<QueueTicket>,
    /// The GitHub issue to resolve.
    pub issue: Option<Issue>,
    /// Its text, unless that is the topic.
    pub issues_text: Option<Document>,
    pub review: Option<ReviewTarget>,
    /// The findings that the job takes over from an earlier review.
    pub findings: Vec<Event>,
}

impl NewJob {
    pub(super) fn of(submission: &Submission, context: &SubmitContext) -> Result<Self> {
        let mut job = Self {
            topic: submission.words.clone(),
            title: submission.words.clone(),
            ..Self::default()
        };
        if let JobKind::New { start_options, .. } = &submission.kind {
            if let Some(other) = &start_options.after {
                ensure!(
                    log::load(other)?.is_some(),
                    "no job has run {}, so nothing can come after it",
                    other.name
                );
                job.after = Some(other.clone());
            }
            if let Some(number) = start_options.issue {
                job.resolve(number, submission, context)?;
            }
        }
        if job.topic.trim().is_empty() {
            Err(UsageError(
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
        context: &SubmitContext,
    ) -> Result<()> {
        let issue = Gh::ready(
            &context.session.home,
            submission.project.root(),
            &context.env,
        )?
        .issue(number)?;
        let title = context.env.secrets().redact(&issue.title);
        self.topic = format!("Resolve issue #{number}. {}", self.topic)
            .trim()
            .into();
        self.title = format!("issue {number} {title}");
        let document = Document {
            name: format!("issue #{number}"),
            text: issue.text,
            source: DocumentSource::Strangers,
        };
        self.issue = Some(Issue {
            number,
            title,
            topic_is_by_a_stranger: false,
        });
        self.issues_text = Some(document);
        Ok(())
    }
}
