//! A job's conversation on its issue: posts what it asks, and takes the replies as its answers.

use anyhow::Result;

use super::scene::Scene;
use crate::app::shared::checkout::Checkout;
use crate::app::shared::description::for_the_public;
use crate::app::shared::pull_feedback::aside;
use crate::app::shared::submit::JobOptions;
use crate::app::{answer, revise};
use crate::engine::{Focus, Time};
use crate::forge::{Comment, Discussion, inert};
use crate::report::issue_comments;
use crate::text;

/// The key of the comment which says that an issue has a job.
const TAKEN: &str = "taken";

/// An issue's comments, oldest first.
pub struct IssueThread<'a> {
    scene: &'a Scene<'a>,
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

fn key_of(comment: &Comment) -> String {
    format!("comment:{}", comment.id)
}

impl<'a> IssueThread<'a> {
    pub fn read(scene: &'a Scene<'a>, number: u64) -> Result<Self> {
        let comments = scene.gh.comments(Discussion::Issue(number))?;
        Ok(Self {
            scene,
            number,
            comments,
        })
    }

    /// Returns whether some paircode has taken the issue since this time.
    pub fn was_taken_since(&self, labelled: Time) -> Result<bool> {
        let start = format!("<!-- paircode {TAKEN} ");
        let is_later = |comment: &Comment| comment.created_at.is_none_or(|at| at >= labelled);
        Ok(self
            .position(|it| is_later(it) && it.remark.body().starts_with(&start))?
            .is_some())
    }

    /// Returns the comments of those who can write, each with its author.
    pub fn words_of_writers(&self) -> Result<Vec<String>> {
        let theirs = self.by_writers(self.comments.iter())?;
        Ok(theirs.iter().map(|it| it.remark.signed()).collect())
    }

    pub fn say_it_is_taken(&self, job: &Focus) -> Result<()> {
        self.post(TAKEN, job, issue_comments::TAKEN).map(drop)
    }

    pub fn converse(&self, job: &Focus, budget: Option<f64>) -> Result<()> {
        self.say_it_is_taken(job)?;
        let mut asked = vec![];
        for ask in job.issue_asks() {
            asked.extend(self.post(ask.key(), job, &issue_comments::of(&ask, job))?);
        }
        let is_new = |comment: &&Comment| !comment.has_a_mark() && !job.has_noted(&key_of(comment));
        let since_it_asked = asked
            .iter()
            .min()
            .map_or(&[][..], |first| &self.comments[*first..]);
        let replies = self.by_writers(since_it_asked.iter().filter(is_new))?;
        if !replies.is_empty() && !self.pass_on(job, &replies, budget)? {
            return Ok(());
        }
        let notes = self
            .comments
            .iter()
            .filter(is_new)
            .map(|it| aside(key_of(it), &it.remark));
        self.scene.note(job, notes.collect())
    }

    /// Gives the replies to the job. Returns false if they have to wait for more budget.
    fn pass_on(&self, job: &Focus, replies: &[&Comment], budget: Option<f64>) -> Result<bool> {
        let (session, dir) = (self.scene.session, self.scene.dir(job)?);
        let words = text::list(replies.iter().map(|it| it.remark.body()), "\n\n");
        let mut options = JobOptions::default();
        options.choices.budget = match self.scene.allowance(job, budget) {
            Ok(allowance) => allowance,
            Err(why) => {
                self.scene
                    .call_for_help(job, format!("The reply on #{} waits: {why}.", self.number))?;
                return Ok(false);
            }
        };
        let passed_on = if job.has_something_to_answer() {
            answer::with_options(session, dir, &words, &options)
        } else if job.is_a_mere_yes(&words) {
            let number = job.brief().name.short();
            let text = format!(
                "The reply on #{} accepts it. Only `paircode land {number}` can do that.",
                self.number
            );
            self.scene.call_for_help(job, text)?;
            return Ok(true);
        } else {
            revise::run(
                session,
                dir,
                revise::ReviseRequest {
                    words,
                    options,
                    ..Default::default()
                },
            )
        };
        passed_on?;
        session.progress(format!(
            "job {} has the reply on #{}",
            job.brief().name.short(),
            self.number
        ));
        Ok(true)
    }

    /// Posts a comment of the job's, unless the issue has it. Returns its place if it has.
    fn post(&self, key: &str, job: &Focus, words: &str) -> Result<Option<usize>> {
        let mark = mark(key, job);
        let place = self.position(|it| it.remark.body().starts_with(&mark))?;
        if place.is_none() {
            let checkout = Checkout::open(self.scene.session, self.scene.project)?;
            let body = inert(&for_the_public(words, &checkout, job));
            self.scene
                .gh
                .comment_once(Discussion::Issue(self.number), None, &mark, &body)?;
        }
        Ok(place)
    }

    /// Returns the place of the first such comment that is paircode's own.
    fn position(&self, is_meant: impl Fn(&Comment) -> bool) -> Result<Option<usize>> {
        for (place, comment) in self.comments.iter().enumerate() {
            if is_meant(comment) && self.scene.gh.is_paircodes(comment)? {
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
            if self.scene.gh.is_by_a_writer(&comment.remark)? {
                theirs.push(comment);
            }
        }
        Ok(theirs)
    }
}
