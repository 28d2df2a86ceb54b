//! `drive`: starts a new job on a topic.

use anyhow::Result;

use super::session::Session;
use super::shared::submit::{
    self, Document, JobKind, JobOptions, StartOptions, StartRequest, Submitted,
};
use crate::daemon::settings::Sources;
use crate::engine::Conversation;
use crate::store::Project;

#[derive(Default)]
pub struct DriveRequest {
    pub topic: String,
    pub options: JobOptions,
    /// Whether the job gets a worktree. `None` leaves the choice to config.yaml.
    pub worktree: Option<bool>,
    pub start: StartRequest,
    /// The number of a GitHub issue to resolve.
    pub issue: Option<u64>,
    /// The CLI in which the user typed `/paircode`. It is alpha unless another is named.
    pub host: Option<String>,
    pub conversation: Option<Conversation>,
    /// The host's summary of that conversation.
    pub brief: Option<String>,
}

pub fn run(session: &Session, mut request: DriveRequest) -> Result<Submitted> {
    let project = session.project()?;
    if request.host.is_some() && !files_name_an_alpha(session, &project)? {
        let alpha = &mut request.options.choices.alpha;
        *alpha = alpha.take().or(request.host);
    }
    let start_options = StartOptions {
        issue: request.issue,
        ..request.start.options_in(&project)?
    };
    let kind = JobKind::New {
        worktree: request.worktree,
        conversation: request.conversation,
        start_options,
    };
    let mut submission = request.options.submission(session, kind, request.topic)?;
    submission
        .documents
        .extend(request.brief.map(Document::from_host));
    submit::submit(session, submission)
}

fn files_name_an_alpha(session: &Session, project: &Project) -> Result<bool> {
    let sources = Sources::read(&session.home, project)?;
    Ok(sources.peers_file()?.alpha.is_some() || sources.job_config()?.choices.alpha.is_some())
}
