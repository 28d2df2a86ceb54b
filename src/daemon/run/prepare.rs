//! The slow part of a launch: the copy that the call works on, the diff that it is shown, and its
//! vendor's profile.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;

use super::note::Harvest;
use super::worker::Worker;
use crate::agent::Profile;
use crate::agent::Unreachable;
use crate::engine::{Access, CallSpec, CommitId, Failure, FailureKind, Span, Workplace};
use crate::locked;
use crate::prompt::IgnoredText;
use crate::store::backup;
use crate::workspace::change::Change;
use crate::workspace::{checkpoint, ignored};

pub struct Prepared {
    pub(super) profile: Result<Profile, Failure>,
    pub(super) cwd: PathBuf,
    /// The tree that it may write to, if its access allows.
    pub(super) top: PathBuf,
    pub(super) change: Option<Arc<Change>>,
    pub(super) ignored: Vec<IgnoredText>,
    pub(super) harvest: Option<Harvest>,
    pub(super) project_before: Option<CommitId>,
}

pub fn prepare(worker: &Worker, spec: &CallSpec) -> Result<Prepared> {
    let context = &worker.context;
    let mut prepared = Prepared {
        profile: context
            .profile(&spec.agent)
            .map_err(|error| unreachable_agent(&error)),
        cwd: context.workdir.clone(),
        top: context.workdir.clone(),
        change: None,
        ignored: vec![],
        harvest: None,
        project_before: None,
    };
    if let Some(span) = &spec.diff {
        prepared.change = Some(context.change(span, || {
            Change::between(worker.repo()?, &span.from, &span.to)
        })?);
    }
    for source in &spec.ignored_sources {
        prepared.ignored.push(IgnoredText {
            path: source.path.clone(),
            text: ignored::read(worker.repo()?, source),
        });
    }
    if spec.id.order.writes {
        backup::take(&context.dir.project, &context.job.backup())?;
        prepared.top = context.unguarded_repo()?.top;
    }
    if spec.watched {
        // Without git there is no comparing, and that is no reason to stop a job that needs none.
        prepared.project_before = project_now(worker).ok();
    }
    prepare_copy(worker, spec, &mut prepared)?;
    Ok(prepared)
}

fn unreachable_agent(error: &anyhow::Error) -> Failure {
    let detail = format!("{error:#}");
    let kind = if error.is::<Unreachable>() {
        FailureKind::RateLimit
    } else {
        FailureKind::Missing
    };
    Failure::new(kind, detail)
}

fn project_now(worker: &Worker) -> Result<CommitId> {
    let _index = locked(&worker.context.index);
    Ok(checkpoint::take(worker.repo()?, None, "Copy the project for a peer")?.commit)
}

fn prepare_copy(worker: &Worker, spec: &CallSpec, prepared: &mut Prepared) -> Result<()> {
    let peer = &spec.agent.id;
    let (start, fork_base, alphas) = match &spec.workplace {
        Workplace::Project => return Ok(()),
        Workplace::CopyOfProject => (project_now(worker)?, None, None),
        Workplace::Copy(alphas) => (alphas.to.clone(), None, Some(alphas)),
        Workplace::Fork {
            tip: Some(tip),
            alphas,
        } => (tip.clone(), Some(alphas.from.clone()), Some(alphas)),
        Workplace::Fork { tip: None, alphas } => (
            worker.repo()?.fork_start(peer, &alphas.from)?,
            Some(alphas.from.clone()),
            Some(alphas),
        ),
    };
    let branches = match alphas {
        Some(Span { from, to }) => vec![("base", from), ("alpha", to)],
        None => vec![],
    };
    let sandbox = worker.sandbox(peer.as_str())?;
    if spec.access == Access::Read && !spec.watched {
        sandbox.refresh_to_read(&start, &branches)?;
    } else {
        sandbox.refresh(&start, &branches)?;
    }
    prepared.cwd = sandbox.root();
    prepared.top = sandbox.top().into();
    if spec.access != Access::Read {
        prepared.harvest = Some(Harvest { start, fork_base });
    }
    Ok(())
}
