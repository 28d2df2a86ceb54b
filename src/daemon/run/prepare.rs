//! The slow part of a launch: the copy that the call works on, the diff that it is shown, the rules
//! that it goes by, and its vendor's profile and quota.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result};

use super::note::Harvest;
use super::worker::Worker;
use super::{place, ready, rules};
use crate::agent::rules::Rules;
use crate::agent::{Profile, Unreachable};
use crate::daemon::accounts::Accounts;
use crate::engine::{
    Access, CallSpec, CommitId, Failure, FailureKind, IgnoredSource, Span, Workplace,
};
use crate::prompt::IgnoredText;
use crate::store::env::Env;
use crate::store::{backup, sandboxes};
use crate::workspace::change::Change;
use crate::workspace::private::Private;
use crate::workspace::tools::caches;
use crate::workspace::{Repo, ignored, parts};

pub struct Prepared {
    pub(super) profile: Result<Profile, Failure>,
    pub(super) cwd: PathBuf,
    pub(super) env: Env,
    /// The tree that it may write to, if its access allows.
    pub(super) top: PathBuf,
    pub(super) change: Option<Arc<Change>>,
    pub(super) change_since: Option<Arc<Change>>,
    pub(super) ignored: Vec<IgnoredText>,
    pub(super) rules: Rules,
    pub(super) subjects: String,
    /// Instruction files that its copy has as the base does, and not as the work does.
    pub(super) restored: Vec<String>,
    pub(super) harvest: Option<Harvest>,
    pub(super) project_before: Option<CommitId>,
}

pub fn prepare(worker: &Worker, spec: &CallSpec, accounts: &Accounts) -> Result<Prepared> {
    let context = &worker.context;
    let mut prepared = Prepared {
        profile: context
            .profile(&spec.agent)
            .map_err(|error| unreachable_agent(&error)),
        cwd: context.workdir.clone(),
        env: worker.env_in_workdir()?,
        top: context.workdir.clone(),
        change: None,
        change_since: None,
        ignored: vec![],
        rules: rules::in_force(worker)?,
        subjects: String::new(),
        restored: vec![],
        harvest: None,
        project_before: None,
    };
    if let Some(whole) = &spec.diff {
        let exclude = &rules::only_named(worker, &prepared.rules);
        let change = |span: &Span| {
            context.change(span, exclude, || {
                Change::for_readers(worker.repo()?, span, &whole.from, exclude)
            })
        };
        prepared.change = Some(change(whole)?);
        prepared.change_since = spec.diff_since.as_ref().map(change).transpose()?;
        if let Some(part) = &spec.part {
            let all = parts::divide(worker.repo()?, whole, exclude, &part.division)?;
            let own = all.into_iter().nth(part.number as usize - 1);
            let own = own.context("`exclude` or `deny` has changed; run the review again")?;
            prepared.change_since = Some(Arc::new(own));
        }
    }
    if !spec.ignored_sources.is_empty() {
        prepared.ignored = ignored_texts(worker.repo()?, &spec.ignored_sources, &prepared.rules);
    }
    if spec.id.order.writes {
        if worker.alpha_reaches_records {
            backup::take(&context.dir.project, &context.job.backup())?;
        }
        prepared.subjects = worker.checkout()?.latest_subjects();
        worker.save_users_files()?;
        caches::make_missing(&worker.package(&context.workdir), &context.env);
        prepared.top = context.unguarded_repo()?.top;
    }
    if spec.watched {
        // Without git there is no comparing, and that is no reason to stop a job that needs none.
        prepared.project_before = worker.project_now().ok();
    }
    prepare_copy(worker, spec, &mut prepared)?;
    if let Ok(profile) = &prepared.profile {
        // The launch then goes by what the account has told.
        accounts.quota_of(&spec.agent, profile, &context.env);
    }
    Ok(prepared)
}

fn ignored_texts(repo: &Repo, sources: &[IgnoredSource], rules: &Rules) -> Vec<IgnoredText> {
    let denied = rules.denied.patterns(&repo.prefix);
    let private = Private::known_to(repo);
    let shown = |path: &str, text: String| {
        if denied.match_file(path.as_ref()) {
            return "(A deny rule keeps this file from you.)".into();
        }
        private.without_users_lines(path, &text)
    };
    let read = |source: &IgnoredSource| IgnoredText {
        path: source.path.clone(),
        text: ignored::read(repo, source).map(|text| shown(&source.path, text)),
    };
    sources.iter().map(read).collect()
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

fn prepare_copy(worker: &Worker, spec: &CallSpec, prepared: &mut Prepared) -> Result<()> {
    let agent_id = &spec.agent.id;
    let (work, fork_base, alphas) = match &spec.workplace {
        Workplace::Project => return Ok(()),
        Workplace::CopyOfProject => (worker.project_now()?, None, None),
        Workplace::Copy(alphas) => (alphas.to.clone(), None, Some(alphas)),
        Workplace::Fork {
            tip: Some(tip),
            alphas,
        } => (tip.clone(), Some(alphas.from.clone()), Some(alphas)),
        Workplace::Fork { tip: None, alphas } => (
            worker.repo()?.fork_start(agent_id, &alphas.from)?,
            Some(alphas.from.clone()),
            Some(alphas),
        ),
    };
    let mut start = work.clone();
    if spec.restores_instructions {
        (start, prepared.restored) = rules::restored_in(worker, &prepared.rules, &work)?;
    }
    let mut branches = match alphas {
        Some(Span { from, to }) => vec![("base", from), ("alpha", to)],
        None => vec![],
    };
    let mut with_own_tests = start.clone();
    if let Some(own) = &spec.own_tests {
        branches.push(("mine", &own.span.to));
        with_own_tests = place::laid_over(worker, own, &start, "")?.unwrap_or(with_own_tests);
    }
    let sandbox = worker.sandbox(if agent_id.is_alpha() {
        sandboxes::ALPHAS
    } else {
        agent_id.as_str()
    })?;
    let refresh = || sandbox.refresh(&with_own_tests, &branches);
    match &spec.set_up {
        // If the set-up fails, the control run has said so, and the peer can still read.
        Some(set_up) => _ = ready::sandbox(worker, &sandbox, set_up, &work, refresh)?,
        None if spec.access == Access::Read && !spec.watched => {
            sandbox.refresh_to_read(&start, &branches)?
        }
        None => refresh()?,
    }
    prepared.env = match spec.set_up {
        Some(_) => worker.env_in_copy(sandbox.repo())?,
        None => worker.context.env_in(&sandbox.root()),
    };
    prepared.cwd = sandbox.root();
    prepared.top = sandbox.top().into();
    // What alpha tries out on a copy is thrown away.
    if spec.access != Access::Read && !agent_id.is_alpha() {
        prepared.harvest = Some(Harvest { start, fork_base });
    }
    Ok(())
}
