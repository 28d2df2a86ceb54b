//! The parts of a request that every way of starting a job has.

use std::path::PathBuf;

use anyhow::Result;

use super::documents::Document;
use super::submission::{JobKind, StartOptions, Submission};
use crate::app::session::Session;
use crate::engine::{Choices, Time};
use crate::store::Project;

/// How a job is to run.
#[derive(Clone, Default)]
pub struct JobOptions {
    pub choices: Choices,
    /// The files to give as background, by the paths that the user typed.
    pub context: Vec<PathBuf>,
    /// Run the job in this process, with no daemon.
    pub in_foreground: bool,
}

/// When and from what a new job is to begin, as the user typed it.
#[derive(Clone, Default)]
pub struct StartRequest {
    /// The git revision to start from.
    pub base: Option<String>,
    /// The job to wait for, by its number, folder or slug.
    pub after: Option<String>,
    pub at: Option<Time>,
}

impl JobOptions {
    /// Reads the context files, and makes the submission.
    pub(in crate::app) fn submission(
        &self,
        session: &Session,
        kind: JobKind,
        words: String,
    ) -> Result<Submission> {
        let read = |path: &PathBuf| {
            let name = path.display().to_string();
            Document::read(&session.resolve(path)?, name, "--context")
        };
        Ok(Submission {
            project: session.project()?,
            kind,
            words,
            flags: self.choices.clone(),
            documents: self.context.iter().map(read).collect::<Result<_>>()?,
            in_foreground: self.in_foreground,
        })
    }
}

impl StartRequest {
    pub(in crate::app) fn options_in(&self, project: &Project) -> Result<StartOptions> {
        let after = self.after.as_deref().map(|name| project.pick(Some(name)));
        Ok(StartOptions {
            base: self.base.clone(),
            after: after.transpose()?,
            at: self.at,
            issue: None,
        })
    }
}
