//! `take`: lists the jobs on a remote, or brings one of them to this machine.
//!
//! The focus's log is written last. If `take` is interrupted, the next try redoes all that comes
//! before the log.

use std::collections::BTreeSet;

use anyhow::{Context, Result, bail, ensure};
use chrono::Utc;

use super::bundle::{JobBundle, cautions};
use super::local::{LocalJob, Receipt};
use super::remote_jobs::{RemoteJobs, id_of, parts_of, with_remote};
use crate::app::session::Session;
use crate::app::shared::{records, tests_ahead, trusted_commands};
use crate::daemon::job_worktree::{JobWorktree, WorktreeCleanup};
use crate::daemon::ref_prefix;
use crate::daemon::settings::Sources;
use crate::engine::{Arrival, Command, CommitId, Focus, Input, JobUid, Relation, Worktree};
use crate::report::artifacts::{self, Artifact};
use crate::report::journey;
use crate::store::jobs::{self, JobDir};
use crate::store::log::{self, LogRecord};
use crate::store::record::History;
use crate::store::{self, FocusDir, Project, files, slug, trust};
use crate::text;
use crate::workspace::copy::worktree;
use crate::workspace::tools::{Package, verify};

/// The jobs that a remote has.
pub struct RemoteListing {
    pub remote: String,
    pub jobs: Vec<RemoteJob>,
    /// The command that takes one of them, in backticks.
    pub take_command: String,
}

/// One job in a remote's listing.
pub struct RemoteJob {
    pub name: String,
    /// Its folder on this machine, if it is here too.
    pub here: Option<FocusDir>,
}

/// What `take` did.
pub enum Taken {
    /// This machine has everything that the remote has of the job, and more.
    AheadHere(FocusDir),
    UpToDate(FocusDir),
    Arrived(Box<Arrived>),
}

/// A job that has come to this machine.
pub struct Arrived {
    /// Its name on the remote.
    pub name: String,
    pub dir: FocusDir,
    pub focus: Focus,
    pub worktree: Worktree,
    /// Warnings about things that the job's report does not say.
    pub cautions: Vec<String>,
    /// The job's commands that will run only after `paircode trust`.
    pub untrusted: BTreeSet<String>,
    /// What happened to the job's earlier worktree. The job has been taken even if this is an
    /// error.
    pub cleanup: Result<Option<WorktreeCleanup>>,
}

/// Takes the job with this name, slug or id. `remote` defaults to `origin`, or the only remote.
pub fn take(session: &Session, remote: Option<&str>, wanted: &str) -> Result<Taken> {
    with_remote(session, remote, |remote_jobs| {
        let name = remote_jobs.pick(wanted)?;
        let taken = Taking::fetch(remote_jobs, name).and_then(Taking::run);
        taken.with_context(|| format!("cannot take {name}"))
    })
}

pub fn list(session: &Session, remote: Option<&str>) -> Result<RemoteListing> {
    with_remote(session, remote, |remote_jobs| {
        let known = known_jobs(&remote_jobs.checkout.project);
        let describe = |name: &String| {
            let same = known.iter().find(|(uid, _)| id_of(uid) == parts_of(name).1);
            RemoteJob {
                name: name.clone(),
                here: same.map(|(_, dir)| dir.clone()),
            }
        };
        Ok(RemoteListing {
            remote: remote_jobs.refs.remote.clone(),
            jobs: remote_jobs.refs.jobs.keys().map(describe).collect(),
            take_command: remote_jobs.command("take --job NAME"),
        })
    })
}

/// Returns the uid and the folder of each of the project's jobs.
fn known_jobs(project: &Project) -> Vec<(JobUid, FocusDir)> {
    let with_uid = |dir: FocusDir| Some((log::uid(&dir.events())?, dir));
    project.focuses().into_iter().filter_map(with_uid).collect()
}

struct Taking<'a> {
    remote_jobs: &'a RemoteJobs<'a>,
    /// The job's name on the remote.
    name: &'a str,
    commit: CommitId,
    parcel: JobBundle,
    history: History,
    job: JobDir,
}

impl<'a> Taking<'a> {
    fn fetch(remote_jobs: &'a RemoteJobs<'a>, name: &'a str) -> Result<Self> {
        let checkout = remote_jobs.checkout;
        let (commit, parcel) = remote_jobs.fetch(name)?;
        let history = parcel.folder.history()?;
        history.focus.may_be_taken()?;
        ensure!(
            parcel.label.project == checkout.repo.prefix,
            "it belongs to the project in the repository's folder \"./{}\"; run `paircode init` \
             there, and take it there",
            text::line(&parcel.label.project.to_string_lossy(), 200)
        );
        let job = JobDir::of(&checkout.home, &history.focus.brief().uid)?;
        if let Some(other) = job.resume_record().and_then(|ticket| ticket.dir().ok()) {
            ensure!(
                other.project == checkout.project || !other.events().exists(),
                "this machine has it in {} already; go on there, or set another PAIRCODE_HOME",
                other.project.root().display()
            );
        }
        Ok(Self {
            remote_jobs,
            name,
            commit,
            parcel,
            history,
            job,
        })
    }

    fn uid(&self) -> &JobUid {
        &self.history.focus.brief().uid
    }

    fn slug(&self) -> String {
        slug(parts_of(self.name).0)
    }

    fn run(self) -> Result<Taken> {
        let checkout = self.remote_jobs.checkout;
        let mut known = known_jobs(&checkout.project).into_iter();
        match known.find(|(uid, _)| uid == self.uid()) {
            Some((_, dir)) => self.update(&LocalJob::at_rest(checkout, dir)?),
            None => self.create(),
        }
    }

    fn create(mut self) -> Result<Taken> {
        let checkout = self.remote_jobs.checkout;
        let (dir, _numbering) = checkout.project.next_focus(&self.slug())?;
        let config = Sources::read(&checkout.home, &checkout.project)?.job_config()?;
        records::arrange(&checkout.project, config.commit_records, &checkout.env)?;
        let focus = self.prepare(&dir)?;
        self.parcel.folder.create(&dir)?;
        Ok(Taken::Arrived(Box::new(self.finish(&dir, focus)?)))
    }

    fn update(mut self, local: &LocalJob) -> Result<Taken> {
        let (checkout, dir, before) = (self.remote_jobs.checkout, &local.dir, &local.history.focus);
        let receipt = Receipt::read(checkout, self.uid());
        match local.history.lineage.relation_to(&self.history.lineage) {
            Relation::Diverged => bail!(
                "it has gone on both here, as {0}, and elsewhere, so nothing was taken; to give \
                 up the one here, run `paircode clean --unlanded --focus {0}`, move {1} away, and \
                 take it again",
                dir.name,
                dir.shown("")
            ),
            Relation::Ahead => return Ok(Taken::AheadHere(dir.clone())),
            Relation::Same if self.is_here(before, receipt.as_ref())? => {
                return Ok(Taken::UpToDate(dir.clone()));
            }
            Relation::Same | Relation::Behind => {}
        }
        let old_worktree = checkout.worktree_of(before)?;
        let focus = self.prepare(dir)?;
        let state = checkout.home.project(checkout.project.root());
        let aside = state.join("replaced").join(ref_prefix(focus.brief()));
        self.parcel.folder.update(dir, &aside)?;
        let mut arrived = self.finish(dir, focus)?;
        if let Some(old) = old_worktree.filter(|old| *old.worktree != self.worktree()) {
            arrived.cleanup = retire(&old, receipt.as_ref()).map(Some);
        }
        Ok(Taken::Arrived(Box::new(arrived)))
    }

    /// Returns whether this same bundle was sent from here or taken before, and its files still
    /// exist.
    fn is_here(&self, focus: &Focus, receipt: Option<&Receipt>) -> Result<bool> {
        let worktree = focus.brief().worktree.as_ref();
        let is_known = receipt.is_some_and(|receipt| receipt.parcel == self.commit)
            || worktree == Some(&self.worktree());
        let has_refs = focus.tip().is_none() || self.remote_jobs.checkout.has_refs_of(focus)?;
        Ok(is_known && has_refs && worktree.is_none_or(|worktree| worktree.path.is_dir()))
    }

    /// Returns the worktree for the taken job. It is named after the bundle's commit, so that a
    /// second try replaces what the first left.
    fn worktree(&self) -> Worktree {
        let checkout = self.remote_jobs.checkout;
        let name = format!("{}-{}", self.slug(), self.commit.short());
        let folder = checkout.home.worktrees(checkout.project.root());
        worktree::called(&checkout.repo, &folder, &name)
    }

    /// Creates everything except the focus's folder, and returns the job as it will be.
    fn prepare(&mut self, dir: &FocusDir) -> Result<Focus> {
        let repo = &self.remote_jobs.checkout.repo;
        let worktree = self.worktree();
        worktree::create(repo, &worktree, &self.parcel.label.tree)?;
        let arrival = Arrival {
            name: dir.name.clone(),
            detected: self.detect(&worktree),
            worktree,
        };
        let (mut focus, now) = (self.history.focus.clone(), Utc::now());
        let events = focus.handle(Input::Command(Command::Take(arrival)), now)?;
        for event in &events {
            focus.apply(now, event);
        }
        let records = LogRecord::batch(now, events, |event| journey::lines(&focus, event));
        self.parcel.folder.set_log(&self.history, &records, dir)?;
        for (name, content) in artifacts::render(&focus, Artifact::Report) {
            self.parcel.folder.set(name, content);
        }
        self.keep_commits(&focus)?;
        self.fill_job_folder(&focus)?;
        Ok(focus)
    }

    fn detect(&self, worktree: &Worktree) -> Option<String> {
        let checkout = self.remote_jobs.checkout;
        let stood_in = self.history.focus.brief().stood_in.clone();
        let in_checkout = tests_ahead::package(&checkout.project, stood_in.clone());
        let in_worktree = Package {
            root: worktree.path.clone(),
            stood_in,
        };
        let detect = |package| verify::detect(package, &checkout.env);
        detect(&in_checkout).or_else(|| detect(&in_worktree))
    }

    fn keep_commits(&self, focus: &Focus) -> Result<()> {
        let repo = &self.remote_jobs.checkout.repo;
        let mut commits: BTreeSet<_> = repo.present(&focus.commits())?;
        commits.insert(self.parcel.label.tree.clone());
        for tip in repo.tips(&commits)? {
            let name = format!("{}/taken/{}", ref_prefix(focus.brief()), tip.short());
            repo.keep(&name, &tip)?;
        }
        Ok(())
    }

    fn fill_job_folder(&self, focus: &Focus) -> Result<()> {
        // Remove the old log and rules, which the daemon would prefer to those that have arrived.
        files::remove(&self.job.events())?;
        files::remove(&self.job.rules())?;
        for draft in &self.parcel.label.drafts {
            if focus.call(draft.call).is_some_and(|call| call.is_held()) {
                draft.put_into(&self.job)?;
            }
        }
        Ok(())
    }

    fn finish(&self, dir: &FocusDir, focus: Focus) -> Result<Arrived> {
        let checkout = self.remote_jobs.checkout;
        let (home, project) = (&checkout.home, &checkout.project);
        let receipt = Receipt {
            parcel: self.commit.clone(),
            tree: checkout.repo.tree_of(&self.parcel.label.tree)?,
        };
        receipt.write(checkout, self.uid())?;
        jobs::remember(home, project)?;
        store::journey::catch_up(project, &History::read(&dir.events())?.told)?;

        let cautions = cautions(&checkout.repo, &self.history.focus, &self.parcel.label.tree)?;
        let allowed = trust::allowed(home, project);
        let mut untrusted: BTreeSet<_> = focus.settings().untrusted(&allowed).into_iter().collect();
        let in_its_file = trusted_commands::in_focus_file(dir, &checkout.env).unwrap_or_default();
        untrusted.extend(in_its_file.difference(&allowed).cloned());
        Ok(Arrived {
            name: self.name.into(),
            dir: dir.clone(),
            focus,
            worktree: self.worktree(),
            cautions,
            untrusted,
            cleanup: Ok(None),
        })
    }
}

/// Removes the job's earlier worktree, unless it holds work that was not transferred.
fn retire(old: &JobWorktree, receipt: Option<&Receipt>) -> Result<WorktreeCleanup> {
    let holds_what_travelled = |receipt: &Receipt| {
        let now = old.now.as_ref();
        now.is_some_and(|now| now.tree == receipt.tree)
    };
    let why = if receipt.is_some_and(holds_what_travelled) {
        old.why_no_commit_would_do()
    } else {
        old.why_it_stays()?
    };
    old.remove_unless(why)
}
