//! GitHub issues, pull requests and their feedback, through the user's own `gh` and its login. Text
//! that comes from here may be a stranger's, until [`Gh::is_by_a_writer`] says otherwise.
//!
//! Every call has a time limit, and is safe to repeat.

mod checks;
mod comments;
mod failure;
mod issue;
mod job_log;
mod labelled;
mod markdown;
mod people;
mod program;
mod pulls;
mod remark;
mod repository;
mod reviews;

use std::path::Path;

use anyhow::Result;

pub use self::comments::{Comment, CommentLine, Discussion};
pub use self::failure::RateLimited;
pub use self::issue::IssueText;
pub use self::labelled::ListedIssue;
pub use self::markdown::inert;
use self::people::People;
use self::program::Program;
pub use self::pulls::Pull;
pub use self::remark::Remark;
use self::repository::Repository;
pub use self::reviews::{OpenThread, ReviewSummary};
use crate::engine::{CiCheck, CommitId, IssueHistory, RepositoryName};
use crate::store::Home;
use crate::store::env::Env;

/// The account of the token that a job of GitHub Actions is given.
const ACTIONS: &str = "github-actions[bot]";

/// A project's GitHub repository, reached through `gh`.
pub struct Gh {
    repository: Repository,
    people: People,
}

impl Gh {
    /// Finds this folder's repository. Fails, with the fix, unless `gh` is installed, is logged in,
    /// and knows the repository.
    pub fn ready(home: &Home, dir: &Path, env: &Env) -> Result<Gh> {
        let repository = Repository::find(Program::find(home, dir, env)?, dir, env)?;
        Ok(Gh {
            repository,
            people: People::default(),
        })
    }

    /// Reaches a repository that has been found before. That takes no request.
    pub fn of(named: RepositoryName, home: &Home, dir: &Path, env: &Env) -> Result<Gh> {
        let program = Program::find(home, dir, env)?;
        Ok(Gh {
            repository: Repository { program, named },
            people: People::default(),
        })
    }

    pub fn repository(&self) -> &RepositoryName {
        &self.repository.named
    }

    /// Returns whether a remote's URL is this repository's.
    pub fn is_at(&self, url: &str) -> bool {
        self.repository.is_at(url)
    }

    /// Returns whether `gh` has the `GITHUB_TOKEN` of a job of Actions.
    pub fn has_the_token_of_actions(&self) -> Result<bool> {
        Ok(self.people.viewer(&self.repository)? == ACTIONS)
    }

    /// Returns whether its author can write to the repository.
    pub fn is_by_a_writer(&self, remark: &Remark) -> Result<bool> {
        self.people.can_write(
            &self.repository,
            &remark.author(),
            remark.author_association.as_deref(),
        )
    }

    /// Returns whether paircode has posted it, for this user or for another who can write.
    pub fn is_paircodes(&self, comment: &Comment) -> Result<bool> {
        if !comment.has_a_mark() {
            return Ok(false);
        }
        Ok(
            comment.remark.author() == self.people.viewer(&self.repository)?
                || self.is_by_a_writer(&comment.remark)?,
        )
    }

    pub fn issue(&self, number: u64) -> Result<IssueText> {
        issue::read(&self.repository, number)
    }

    pub fn require_label(&self, label: &str) -> Result<()> {
        labelled::require_label(&self.repository, label)
    }

    pub fn labelled_issues(&self, label: &str) -> Result<Vec<ListedIssue>> {
        labelled::issues(&self.repository, label)
    }

    pub fn issue_history(&self, number: u64, label: &str) -> Result<IssueHistory> {
        labelled::history(&self.repository, &self.people, number, label)
    }

    /// Returns the open pull request from this branch, or else the latest one. Pull requests from a
    /// stranger's fork are ignored.
    pub fn pull_request_from(&self, branch: &str) -> Result<Option<Pull>> {
        pulls::from_branch(&self.repository, branch)
    }

    pub fn pull_request(&self, number: u64) -> Result<Pull> {
        pulls::by_number(&self.repository, number)
    }

    pub fn comments(&self, discussion: Discussion) -> Result<Vec<Comment>> {
        comments::all(&self.repository, discussion)
    }

    /// Returns the texts of the comments that paircode has posted.
    pub fn own_comments(&self, discussion: Discussion) -> Result<Vec<String>> {
        let mut own = vec![];
        for comment in self.comments(discussion)? {
            if self.is_paircodes(&comment)? {
                own.push(comment.remark.body());
            }
        }
        Ok(own)
    }

    /// Posts a comment that begins with this hidden mark, unless paircode has posted one. Returns
    /// whether it was not there before.
    pub fn comment_once(
        &self,
        discussion: Discussion,
        line: Option<CommentLine>,
        mark: &str,
        body: &str,
    ) -> Result<bool> {
        failure::retrying(|| {
            let turn = self.repository.program.write_turn()?;
            if self
                .own_comments(discussion)?
                .iter()
                .any(|it| it.starts_with(mark))
            {
                return Ok(false);
            }
            comments::post(
                &self.repository,
                &turn,
                discussion,
                line.as_ref(),
                &format!("{mark}\n{body}"),
            )?;
            Ok(true)
        })
    }

    /// Opens a pull request. The branch must have been pushed already.
    pub fn open_pull_request(
        &self,
        branch: &str,
        base: &str,
        title: &str,
        body: &str,
    ) -> Result<Pull> {
        pulls::open(&self.repository, branch, base, title, body)
    }

    pub fn update_pull_request(&self, number: u64, base: &str, body: &str) -> Result<()> {
        pulls::update(&self.repository, number, base, body)
    }

    pub fn checks(&self, commit: &CommitId) -> Result<Vec<CiCheck>> {
        checks::of_commit(&self.repository, commit)
    }

    /// Returns what a check says of its failure, and the end of its log.
    pub fn account_of(&self, check: &CiCheck) -> Result<String> {
        checks::account_of(&self.repository, check)
    }

    pub fn open_threads(&self, pull: u64) -> Result<Vec<OpenThread>> {
        reviews::open_threads(&self.repository, pull)
    }

    pub fn review_summaries(&self, pull: u64) -> Result<Vec<ReviewSummary>> {
        reviews::summaries(&self.repository, pull)
    }
}
