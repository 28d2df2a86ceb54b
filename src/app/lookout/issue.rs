//! A job's conversation on its issue: posts what it asks, and takes the replies as its answers.

use anyhow::Result;

use super::context::{LookContext, StepOutcome};
use crate::app::shared::checkout::Checkout;
use crate::app::shared::description::for_the_public;
use crate::app::shared::pull_feedback::{aside, comment_key};
use crate::app::shared::submit::JobOptions;
use crate::app::{answer, revise, steer};
use crate::engine::{Focus, FollowUpBudget, Time};
use crate::forge::{Comment, Discussion, inert};
use crate::report::issue_comments;
use crate::text;

/// The key of the comment which says that an issue has a job.
const TAKEN: &str = "taken";

/// An issue's comments, oldest first.
pub struct IssueThread<'a> {
    context: &'a LookContext<'a>,
    number: u64,
    comments: Vec<Comment>,
}

pub fn is_for(job: &Focus, number: u64) -> bool {
    job.brief()
        .issue
        .as_ref()
        .is_some_and(|it| it.number == number)
}

pub fn jobs_of(jobs: &[Focus], number: u64) -> impl Iterator<Item = &Focus> {
    jobs.iter().filter(move |job| is_for(job, number))
}

fn mark(key: &str, job: &Focus) -> String {
    format!("<!-- paircode {key} {} -->", job.brief().uid.as_str())
}

impl<'a> IssueThread<'a> {
    pub fn read(context: &'a LookContext<'a>, number: u64) -> Result<Self> {
        let comments = context.gh.comments(Discussion::Issue(number))?;
        Ok(Self {
            context,
            number,
            comments,
        })
    }

    /// Returns the comment of the first paircode that has taken the issue since this time.
    fn first_claim_since(&self, labelled: Time) -> Result<Option<&Comment>> {
        let start = format!("<!-- paircode {TAKEN} ");
        let is_later = |comment: &Comment| comment.created_at.is_none_or(|at| at >= labelled);
        let place = self.position(|it| is_later(it) && it.remark.body().starts_with(&start))?;
        Ok(place.map(|place| &self.comments[place]))
    }

    pub fn was_taken_since(&self, labelled: Time) -> Result<bool> {
        Ok(self.first_claim_since(labelled)?.is_some())
    }

    /// Says that the issue has this job. Returns false if another checkout has said so first.
    pub fn claim(&self, job: &Focus, labelled: Time) -> Result<bool> {
        self.post(TAKEN, job, issue_comments::TAKEN)?;
        let thread = Self::read(self.context, self.number)?;
        let first = thread.first_claim_since(labelled)?;
        Ok(first.is_none_or(|it| it.remark.body().starts_with(&mark(TAKEN, job))))
    }

    /// Returns the comments of those who can write, each with its author.
    pub fn words_of_writers(&self) -> Result<Vec<String>> {
        let theirs = self.by_writers(self.comments.iter())?;
        Ok(theirs.iter().map(|it| it.remark.signed()).collect())
    }

    pub fn converse(&self, job: &Focus, budget: Option<f64>) -> Result<StepOutcome> {
        self.post(TAKEN, job, issue_comments::TAKEN)?;
        let mut asked = vec![];
        for ask in job.issue_asks() {
            asked.extend(self.post(ask.key(), job, &issue_comments::of(&ask, job))?);
        }
        let is_new =
            |comment: &&Comment| !comment.has_a_mark() && !job.has_noted(&comment_key(comment.id));
        let since_it_asked = asked
            .iter()
            .min()
            .map_or(&[][..], |first| &self.comments[*first..]);
        let replies = self.by_writers(since_it_asked.iter().filter(is_new))?;
        if !replies.is_empty() && self.pass_on(job, &replies, budget)? == StepOutcome::PutOff {
            return Ok(StepOutcome::PutOff);
        }
        let notes = self
            .comments
            .iter()
            .filter(is_new)
            .map(|it| aside(comment_key(it.id), &it.remark));
        self.context.note(job, notes.collect())?;
        Ok(StepOutcome::Done)
    }

    /// Tells the user of each comment by a writer that the job has not had.
    pub fn tell_of_late_replies(&self, job: &Focus) -> Result<()> {
        let is_new = |comment: &&Comment| !job.has_noted(&comment_key(comment.id));
        for reply in self.by_writers(self.comments.iter().filter(is_new))? {
            let text = format!(
                "A reply on #{} came too late for the merge. {}",
                self.number,
                reply.remark.in_brief(300)
            );
            self.context.call_for_help(job, text)?;
        }
        Ok(())
    }

    /// Gives the replies to the job.
    fn pass_on(
        &self,
        job: &Focus,
        replies: &[&Comment],
        budget: Option<f64>,
    ) -> Result<StepOutcome> {
        let (session, dir) = (self.context.session, self.context.dir(job)?);
        let number = job.brief().name.short();
        let words = text::list(replies.iter().map(|it| it.remark.body()), "\n\n");
        let decline = |why: String| self.decline(job, replies, &why);
        if steer::check_length(&words).is_err() {
            decline("it is too long; write a shorter one".into())?;
            return Ok(StepOutcome::Done);
        }
        if job.is_a_mere_yes(&words) {
            decline(format!(
                "only `paircode land {number} --pr` can accept this work as it is"
            ))?;
            return Ok(StepOutcome::Done);
        }
        let mut options = JobOptions::default();
        // A job that is at work hears the words within the budget that it has.
        if job.is_idle_until_told() {
            options.choices.budget = match job.follow_up_budget(budget, self.context.jobs) {
                FollowUpBudget::UpTo(most) => most,
                FollowUpBudget::Later => return Ok(StepOutcome::PutOff),
                FollowUpBudget::Refused(why) => {
                    decline(format!("{why}, so it waits for a higher `--budget`"))?;
                    return Ok(StepOutcome::PutOff);
                }
            };
        }
        if job.has_something_to_answer() {
            answer::with_options(session, dir, &words, &options)?;
        } else {
            let request = revise::ReviseRequest {
                words,
                options,
                ..Default::default()
            };
            revise::run(session, dir, request)?;
        }
        session.progress(format!("job {number} has the reply on #{}", self.number));
        Ok(StepOutcome::Done)
    }

    /// Tells both the user and the issue why these replies start nothing.
    fn decline(&self, job: &Focus, replies: &[&Comment], why: &str) -> Result<()> {
        let key = format!("declined-{}", replies.last().map_or(0, |it| it.id));
        self.post(
            &key,
            job,
            &format!("That reply has not been acted on: {why}."),
        )?;
        self.context.call_for_help(
            job,
            format!("The reply on #{} is not acted on: {why}.", self.number),
        )
    }

    /// Posts a comment of the job's, unless the issue has it. Returns its place if it has.
    fn post(&self, key: &str, job: &Focus, words: &str) -> Result<Option<usize>> {
        let mark = mark(key, job);
        let place = self.position(|it| it.remark.body().starts_with(&mark))?;
        if place.is_none() {
            let checkout = Checkout::open(self.context.session, self.context.project)?;
            let body = inert(&for_the_public(words, &checkout, job));
            self.context
                .gh
                .comment_once(Discussion::Issue(self.number), None, &mark, &body)?;
        }
        Ok(place)
    }

    /// Returns the place of the first such comment that is paircode's own.
    fn position(&self, is_meant: impl Fn(&Comment) -> bool) -> Result<Option<usize>> {
        for (place, comment) in self.comments.iter().enumerate() {
            if is_meant(comment) && self.context.gh.is_paircodes(comment)? {
                return Ok(Some(place));
            }
        }
        Ok(None)
    }

    fn by_writers<'c>(
        &self,
        comments: impl Iterator<Item = &'c Comment>,
    ) -> Result<Vec<&'c Comment>> {
        let mut theirs = vec![];
        for comment in comments.filter(|it| !it.has_a_mark() && !it.remark.body().is_empty()) {
            if self.context.gh.is_by_a_writer(&comment.remark)? {
                theirs.push(comment);
            }
        }
        Ok(theirs)
    }
}
