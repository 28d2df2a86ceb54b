//! The slow part of a launch. It prepares the copy that the call works on, the diff that it is
//! shown, the rules that it follows, and its vendor's profile and quota.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result};

use super::note::SandboxStart;
use super::worker::Worker;
use super::{place, ready, rules};
use crate::agent::rules::Rules;
use crate::agent::{self, Profile, Unreachable, credentials};
use crate::call::confine::Bounds;
use crate::daemon::accounts::Accounts;
use crate::daemon::bounds;
use crate::daemon::context::JobContext;
use crate::engine::{
    Access, CallSpec, CommitId, CommitRange, Failure, FailureKind, IgnoredSource, Workplace,
};
use crate::prompt::IgnoredText;
use crate::store::env::Env;
use crate::store::{files, sandboxes, sizing_copies};
use crate::text;
use crate::workspace::change::Change;
use crate::workspace::private::PrivateHashes;
use crate::workspace::tools::caches;
use crate::workspace::{Repo, Sandbox, ignored, parts};

/// Everything that a launch needs and that takes time to get.
pub struct PreparedLaunch {
    pub(super) profile: Result<Profile, Failure>,
    pub(super) cwd: PathBuf,
    pub(super) env: Env,
    /// What the call can reach besides its own folders. `None` if it is not confined.
    pub(super) bounds: Option<Bounds>,
    /// The build caches, and the other places that any command may write to.
    pub(super) caches: Vec<PathBuf>,
    pub(super) change: Option<Arc<Change>>,
    pub(super) change_since: Option<Arc<Change>>,
    pub(super) ignored: Vec<IgnoredText>,
    pub(super) rules: Rules,
    pub(super) subjects: String,
    /// The instruction files that were reset to the base's version in the call's copy.
    pub(super) restored: Vec<String>,
    pub(super) harvest: Option<SandboxStart>,
}

pub fn prepare(worker: &Worker, spec: &CallSpec, accounts: &Accounts) -> Result<PreparedLaunch> {
    let context = &worker.context;
    let mut prepared = PreparedLaunch {
        profile: context
            .profile(&spec.agent)
            .map_err(|error| unreachable_agent(&error)),
        cwd: PathBuf::new(),
        env: context.env_in(context.dir.project.root()),
        bounds: None,
        caches: vec![],
        change: None,
        change_since: None,
        ignored: vec![],
        rules: rules::in_force(worker)?,
        subjects: String::new(),
        restored: vec![],
        harvest: None,
    };
    if let Some(whole) = &spec.diff {
        let exclude = &rules::only_named(worker, &prepared.rules);
        let change = |span: &CommitRange| {
            context.change(span, exclude, || {
                Change::for_readers(worker.checkout()?, span, &whole.from, exclude)
            })
        };
        prepared.change = Some(change(whole)?);
        prepared.change_since = spec.diff_since.as_ref().map(change).transpose()?;
        if let Some(part) = &spec.part {
            let all = parts::divide(worker.checkout()?, whole, exclude, &part.division)?;
            let own = all.into_iter().nth(part.number as usize - 1);
            let own = own.context("`exclude` or `deny` has changed; run the review again")?;
            prepared.change_since = Some(Arc::new(own));
        }
    }
    if !spec.ignored_sources.is_empty() {
        prepared.ignored = ignored_texts(
            worker.jobs_copy()?.repo(),
            &spec.ignored_sources,
            &prepared.rules,
        );
    }
    if spec.id.order.writes {
        prepared.subjects = worker.checkout()?.latest_subjects();
        worker.learn_users_files()?;
        caches::make_missing(&worker.package(context.dir.project.root()), &context.env);
    }
    let mut bounds = prepare_place(worker, spec, &mut prepared)?;
    prepared.caches = bounds::build_caches(&context.home, &context.dir.project, &context.env);
    let granted = [&worker.grants().writable[..], &spec.agent.options.writable].concat();
    prepared.caches.extend(agent::granted(
        &granted,
        context.dir.project.root(),
        &context.env,
    ));
    bounds.writable.extend(prepared.caches.iter().cloned());
    bounds.readable.extend(
        prepared
            .rules
            .skills_for(&spec.agent)
            .map(|it| it.folder.clone()),
    );
    // Prompts name the files with the tests' whole output.
    bounds.readable.push(context.dir.path().join("logs"));
    prepared.bounds = spec.is_confined.then_some(bounds);
    credentials::keep_for_a_call(&mut prepared.env, &spec.agent, &worker.grants());
    if let Ok(profile) = &prepared.profile {
        // Refresh the account's quota here, so that the launch can use it.
        accounts.quota_of(&spec.agent, profile, &context.env);
    }
    Ok(prepared)
}

fn ignored_texts(repo: &Repo, sources: &[IgnoredSource], rules: &Rules) -> Vec<IgnoredText> {
    let denied = rules.denied.patterns(&repo.prefix);
    let private = PrivateHashes::known_to(repo);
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

/// Prepares the folder that the call works in, and returns what the call can reach from there.
fn prepare_place(
    worker: &Worker,
    spec: &CallSpec,
    prepared: &mut PreparedLaunch,
) -> Result<Bounds> {
    let context = &worker.context;
    let copy = match &spec.workplace {
        Workplace::Scratch => {
            prepared.cwd = context.job.scratch("none", spec.agent.id.role());
            files::empty(&prepared.cwd)?;
            prepared.env = context.env_in(&prepared.cwd);
            let mut bounds = worker.bounds(&prepared.rules)?;
            bounds.readable.push(prepared.cwd.clone());
            return Ok(bounds);
        }
        Workplace::Checkout => None,
        Workplace::SharedStart(commit) => Some(shared_copy(worker, commit, prepared)?),
        Workplace::CopyOfRepository if worker.checkout()?.private => None,
        Workplace::JobsCopy => {
            let copy = worker.jobs_copy()?;
            ready::withhold_denied_files(worker, &copy)?;
            prepared.env = worker.env_in_copy(copy.repo())?;
            Some(copy.repo().clone())
        }
        _ => Some(prepare_sandbox(worker, spec, prepared)?),
    };
    let Some(copy) = copy else {
        prepared.cwd = context.dir.project.root().into();
        return Ok(bounds_in_the_checkout(worker, &prepared.rules));
    };
    prepared.cwd = copy.root();
    let mut bounds = worker.bounds_in(&copy, &prepared.rules)?;
    if spec.access != Access::Read {
        bounds.writable.push(copy.top);
    }
    Ok(bounds)
}

/// Returns the copy of this commit that tickets share while they are sized. The first makes it.
fn shared_copy(worker: &Worker, commit: &CommitId, prepared: &mut PreparedLaunch) -> Result<Repo> {
    let JobContext { home, dir, job, .. } = &*worker.context;
    let (folder, _lock) = sizing_copies::take(home, &dir.project, job)?;
    let withheld = worker.withheld(&prepared.rules);
    let name = text::sha256(format!("{commit} {withheld:?}"));
    let sandbox = Sandbox::new(worker.checkout()?, folder.join(&name[..16])).withholding(withheld);
    sandbox.refresh_to_read(commit, &[])?;
    prepared.env = worker.context.env_in(&sandbox.root());
    Ok(sandbox.repo().clone())
}

fn bounds_in_the_checkout(worker: &Worker, rules: &Rules) -> Bounds {
    let JobContext { home, dir, env, .. } = &*worker.context;
    let mut bounds = bounds::in_the_checkout(home, &dir.project, env);
    bounds
        .hidden
        .extend(rules.denied.paths_in(dir.project.root()));
    bounds.hidden.extend(rules.denied.paths_outside());
    bounds::grant(&mut bounds, &worker.grants(), &dir.project, env);
    bounds
}

fn prepare_sandbox(
    worker: &Worker,
    spec: &CallSpec,
    prepared: &mut PreparedLaunch,
) -> Result<Repo> {
    let agent_id = &spec.agent.id;
    let (work, fork_base, alphas) = match &spec.workplace {
        Workplace::Copy(alphas) => (alphas.to.clone(), None, Some(alphas)),
        Workplace::Fork {
            tip: Some(tip),
            alphas,
        } => (tip.clone(), Some(alphas.from.clone()), Some(alphas)),
        Workplace::Fork { tip: None, alphas } => (
            worker.checkout()?.fork_start(agent_id, &alphas.from)?,
            Some(alphas.from.clone()),
            Some(alphas),
        ),
        _ => (worker.project_now()?, None, None),
    };
    let mut start = work.clone();
    if spec.restores_instructions {
        (start, prepared.restored) = rules::restored_in(worker, &prepared.rules, &work)?;
    }
    let mut branches = match alphas {
        Some(CommitRange { from, to }) => vec![("base", from), ("alpha", to)],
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
    let sandbox = sandbox.withholding(worker.withheld(&prepared.rules));
    let refresh = || sandbox.refresh(&with_own_tests, &branches);
    match &spec.set_up {
        // If the set-up fails, the control run has said so, and the peer can still read.
        Some(set_up) => _ = ready::sandbox(worker, &sandbox, set_up, &work, refresh)?,
        None if spec.access == Access::Read && spec.is_confined => {
            sandbox.refresh_to_read(&start, &branches)?
        }
        None => refresh()?,
    }
    prepared.env = match spec.set_up {
        Some(_) => worker.env_in_copy(sandbox.repo())?,
        None => worker.context.env_in(&sandbox.root()),
    };
    // What alpha tries out on a copy is thrown away.
    if spec.access != Access::Read && !agent_id.is_alpha() {
        prepared.harvest = Some(SandboxStart { start, fork_base });
    }
    Ok(sandbox.repo().clone())
}
