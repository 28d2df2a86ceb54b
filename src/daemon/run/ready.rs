//! Makes a copy ready to test. It brings in the files that the user named, runs the set-up, and
//! lends any dependencies that the set-up did not install. Jobs' copies and sandboxes both use
//! this.

use std::path::Path;

use anyhow::{Result, bail};

use super::shell::{self, Log, Shell};
use super::worker::Worker;
use super::{rules, site};
use crate::agent::credentials::{self, SecretsFor};
use crate::call::{CallDir, ExitReason};
use crate::engine::{CommandAuthor, CommitId, Rights, SetUpSpec};
use crate::store::files;
use crate::workspace::copy::dependencies::InstalledDependencies;
use crate::workspace::copy::named_files::{self, IfExisting};
use crate::workspace::copy::stamp::{SetUpFailure, SetUpRecord};
use crate::workspace::tools::set_up::{self, DependencyKind, SetUpPlan, SetUpStep};
use crate::workspace::tools::{caches, failures};
use crate::workspace::{JobCopy, Repo, Sandbox, snapshot};
use crate::{locked, text};

/// The most paths made by a set-up that are checked before each use of the copy.
const MOST_CHECKED: usize = 50;

/// Sets the sandbox up if that is due, has `refresh` put the wanted tree into it, and adds whatever
/// else it needs. A set-up runs in an emptied copy, so that no file of a peer's affects it.
pub fn sandbox(
    worker: &Worker,
    sandbox: &Sandbox,
    spec: &SetUpSpec,
    now: &CommitId,
    refresh: impl FnOnce() -> Result<()>,
) -> Result<Option<SetUpFailure>> {
    let commit = spec.commit.as_ref().unwrap_or(now);
    let copy = Preparation {
        worker,
        repo: sandbox.repo(),
        checkout: worker.checkout()?,
        commit,
        existing: IfExisting::Refresh,
        is_users_code: spec.is_users_code,
    };
    let plan = copy.plan()?;
    let stamp = match copy.stamp_for(&plan).filter(|_| !spec.afresh) {
        Some(stamp) => stamp,
        None => {
            SetUpRecord::remove(copy.repo)?;
            sandbox.start_afresh(commit)?;
            copy.set_up(&plan)?
        }
    };
    refresh()?;
    copy.top_up(stamp)
}

/// Makes the job's copy ready to test. Unlike a sandbox, it keeps its files as they are.
pub fn jobs_copy(
    worker: &Worker,
    copy: &JobCopy,
    spec: &SetUpSpec,
) -> Result<Option<SetUpFailure>> {
    let repo = copy.repo();
    withhold_denied_files(worker, copy)?;
    let commit = match &spec.commit {
        Some(commit) => commit.clone(),
        None => {
            let _index = locked(&worker.context.index);
            copy.as_last_seen()?
        }
    };
    let copy = Preparation {
        worker,
        repo,
        checkout: worker.checkout()?,
        commit: &commit,
        existing: IfExisting::Keep,
        is_users_code: spec.is_users_code,
    };
    let plan = copy.plan()?;
    let stamp = match copy.stamp_for(&plan) {
        Some(stamp) => stamp,
        None => copy.set_up(&plan)?,
    };
    copy.top_up(stamp)
}

pub fn withhold_denied_files(worker: &Worker, copy: &JobCopy) -> Result<()> {
    let withheld = worker.withheld(&rules::in_force(worker)?);
    let _index = locked(&worker.context.index);
    withheld.take_out_of(copy.repo())
}

/// One copy, while it is made ready.
struct Preparation<'a> {
    worker: &'a Worker,
    repo: &'a Repo,
    checkout: &'a Repo,
    /// The commit that the copy is set up for.
    commit: &'a CommitId,
    existing: IfExisting,
    is_users_code: bool,
}

impl Preparation<'_> {
    fn plan(&self) -> Result<SetUpPlan> {
        let Worker {
            context, project, ..
        } = self.worker;
        let package = self.worker.package(&self.checkout.root());
        caches::make_missing(&package, &context.env);
        let given = project.setup.as_deref();
        let mut plan = set_up::plan(self.checkout, self.commit, &package, given, &context.env)?;
        // The key covers the named files, so that those which are no longer named are removed.
        plan.key += &text::sha256(project.copy.join("\n") + &named_files::listed(self.checkout)?);
        Ok(plan)
    }

    /// Returns a key that changes when a failed set-up is worth another try. Alpha may fix the
    /// user's `setup` with any edit, and the user may fix it before continuing the job. A detected
    /// set-up is not retried for each version.
    fn attempt(&self) -> String {
        let is_own = self.worker.project.setup.is_some();
        let version = if is_own { self.commit.0.as_str() } else { "" };
        let grants = text::sha256(format!("{:?}", self.worker.project.grants));
        format!("{} {version} {grants}", self.worker.attempt)
    }

    fn stamp_for(&self, plan: &SetUpPlan) -> Option<SetUpRecord> {
        let attempt = self.attempt();
        SetUpRecord::read(self.repo).filter(|stamp| stamp.holds(self.repo, &plan.key, &attempt))
    }

    /// Copies in the files that the user named. A stranger's code does not get them, since they are
    /// often the user's keys.
    fn bring_named_files(&self) -> Result<()> {
        if self.worker.is_of_a_stranger {
            return Ok(());
        }
        named_files::bring(
            self.checkout,
            self.repo,
            &self.worker.project.copy,
            self.existing,
        )
    }

    fn set_up(&self, plan: &SetUpPlan) -> Result<SetUpRecord> {
        let installed = InstalledDependencies::find(self.checkout, &self.worker.context.env)?;
        let mut stamp = SetUpRecord {
            key: plan.key.clone(),
            ..SetUpRecord::default()
        };
        let before = snapshot::outside_the_index(self.repo)?;
        self.bring_named_files()?;
        // Lend these first, so that an installer finds the copy's own environment, and not the
        // user's.
        installed.lend_venvs(self.checkout, self.repo)?;
        let is_needed = |step: &&SetUpStep| !(step.gives_way_to_a_venv() && installed.has_venv());
        for step in plan.steps.iter().filter(is_needed) {
            match (self.run(step)?, &step.detected) {
                (Some(failure), _) => stamp.failure = Some(failure),
                (None, Some((DependencyKind::NodeModules, folder))) => {
                    stamp.installed_in.push(self.repo.prefix.join(folder));
                }
                (None, _) => {}
            }
        }
        let mut made = snapshot::outside_the_index(self.repo)?;
        made.retain(|path| !before.contains(path));
        let own_modules = made.iter().filter(|path| path.ends_with("node_modules"));
        if stamp.failure.is_none() {
            stamp
                .installed_in
                .extend(own_modules.filter_map(|path| Some(path.parent()?.to_owned())));
        }
        self.lend_node_modules(&installed, &mut stamp)?;
        self.repo.ignore_also(&made)?;
        stamp.made = made.into_iter().take(MOST_CHECKED).collect();
        stamp.write(self.repo)?;
        Ok(stamp)
    }

    fn lend_node_modules(
        &self,
        installed: &InstalledDependencies,
        stamp: &mut SetUpRecord,
    ) -> Result<()> {
        // In the job's copy, alpha may have installed something into the existing `node_modules`.
        let keeps_what_is_there = self.existing == IfExisting::Keep && stamp.failure.is_none();
        let is_wanted = |package: &Path| {
            let is_installed = stamp.installed_in.iter().any(|it| package.starts_with(it));
            let is_there = self.repo.top.join(package).join("node_modules").is_dir();
            let has_its_own = is_installed || is_there && keeps_what_is_there;
            !has_its_own
        };
        installed.lend_node_modules(self.checkout, self.repo, is_wanted)?;
        let folders = self.worker.package_folders(self.repo);
        stamp.loan = installed.loan(self.checkout, self.repo, &self.worker.context.env, &folders);
        self.repo.ignore_also(&stamp.loan.lent)
    }

    /// Updates the copy with the named files and dependencies that the user has changed since the
    /// set-up.
    fn top_up(&self, mut stamp: SetUpRecord) -> Result<Option<SetUpFailure>> {
        self.bring_named_files()?;
        let env = &self.worker.context.env;
        if !stamp.loan.is_current(self.repo, env) {
            let installed = InstalledDependencies::find(self.checkout, env)?;
            installed.lend_venvs(self.checkout, self.repo)?;
            self.lend_node_modules(&installed, &mut stamp)?;
            stamp.write(self.repo)?;
        }
        Ok(stamp.failure)
    }

    fn run(&self, step: &SetUpStep) -> Result<Option<SetUpFailure>> {
        let Worker {
            context, interrupt, ..
        } = self.worker;
        let name = self
            .repo
            .top
            .file_name()
            .unwrap_or_default()
            .to_string_lossy();
        let dir = CallDir(context.job.set_up(&name));
        context.clear(&dir)?;
        let rights = Rights {
            is_confined: self.worker.confines_commands,
            writable: vec![],
        };
        let mut site = site::in_copy(self.worker, self.repo, &rights)?;
        let secrets_for = self.secrets_for()?;
        if let (Some(bounds), SecretsFor::SetUpOfUsersCode) = (&mut site.bounds, secrets_for) {
            bounds
                .readable
                .extend(credentials::registry_files(&context.env));
        }
        let shell = Shell {
            context,
            dir: &dir,
            site: &site,
            timeout: self.worker.set_up_timeout,
        };
        let env = self.worker.env_of_command(self.repo, secrets_for)?;
        let command = self.worker.relocated(&step.command, self.repo)?;
        let exit = shell.run(&command, CommandAuthor::User, env, || interrupt.is_raised())?;
        let failure = match exit.ending {
            ExitReason::Code(0) => None,
            ExitReason::Cancelled | ExitReason::Lost => {
                bail!("a copy's set-up was {}", exit.ending)
            }
            _ => {
                let log = format!("logs/setup-{name}.log");
                let mut file = Log::create(context, &log)?;
                file.add(&step.command, &dir, &exit)?;
                file.finish()?;
                let command = text::line(&step.command, 100);
                Some(SetUpFailure {
                    what: format!(
                        "the set-up `{command}` failed with {}; see {log}",
                        exit.ending
                    ),
                    output: failures::read(shell::lines(&dir, &exit), &[]).excerpt,
                    is_fatal: step.detected.is_none(),
                    attempt: self.attempt(),
                })
            }
        };
        files::remove(&dir.0)?;
        Ok(failure)
    }

    /// Returns which secrets the set-up gets. An install script that an agent wrote must not find a
    /// registry's token.
    fn secrets_for(&self) -> Result<SecretsFor> {
        let is_users_code =
            self.is_users_code && self.worker.agents_files_in_checkout()?.is_empty();
        Ok(if is_users_code {
            SecretsFor::SetUpOfUsersCode
        } else {
            SecretsFor::Tests
        })
    }
}
