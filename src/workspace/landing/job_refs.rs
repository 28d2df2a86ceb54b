//! The refs under which a remote holds the jobs that were sent to it.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, ensure};

use super::remote::Remote;
use super::users_git::UsersGit;
use crate::engine::CommitId;
use crate::text;
use crate::workspace::git::checked;

/// The prefix of the jobs' refs. A clone does not fetch them, and they are separate from the
/// checkpoints under `refs/paircode/`.
const JOBS: &str = "refs/paircode-jobs/";
const BRANCHES: &str = "refs/heads/";

/// The jobs and branch tips that a remote had when it was read.
pub struct RemoteJobRefs<'a> {
    git: &'a UsersGit,
    pub remote: String,
    pub jobs: BTreeMap<String, CommitId>,
    /// The commits that its branches and jobs point to, or pointed to at the last fetch.
    pub tips: BTreeSet<CommitId>,
}

impl<'a> RemoteJobRefs<'a> {
    pub fn read(git: &'a UsersGit, named: Option<&str>) -> Result<Self> {
        let remote = match named {
            Some(name) => require_remote(git, name)?,
            None => Remote::of(git)?.name,
        };
        let [jobs, branches] = [JOBS, BRANCHES].map(|folder| format!("{folder}*"));
        let listed = git.ask(&["ls-remote", "--", &remote, &jobs, &branches]);
        let listed = listed.with_context(|| format!("cannot read from {remote}"))?;
        let fetched = git.ask(&["rev-parse", &format!("--remotes={remote}")])?;
        let mut tips: BTreeSet<_> = fetched.lines().map(|id| CommitId(id.into())).collect();
        let mut jobs = BTreeMap::new();
        for (id, name) in listed.lines().filter_map(|line| line.split_once('\t')) {
            tips.insert(CommitId(id.into()));
            if let Some(name) = name.strip_prefix(JOBS) {
                jobs.insert(name.to_owned(), CommitId(id.into()));
            }
        }
        Ok(Self {
            git,
            remote,
            jobs,
            tips,
        })
    }

    /// Fetches a job without making a local ref, so that alpha cannot come across a cold draft.
    pub fn fetch(&self, job: &str) -> Result<()> {
        let full = format!("{JOBS}{job}");
        let mut args = vec!["fetch", "--quiet", "--no-tags", "--no-write-fetch-head"];
        args.extend(["--refmap=", "--no-recurse-submodules", "--no-auto-gc"]);
        args.extend(["--", &self.remote, &full]);
        let fetched = self.git.ask(&args);
        fetched.with_context(|| format!("cannot fetch {job} from {}", self.remote))?;
        Ok(())
    }

    /// Pushes a job. The push is never forced, so it fails if someone else sent the job meanwhile.
    pub fn push(&self, job: &str, commit: &CommitId) -> Result<()> {
        let what = format!("{}:{JOBS}{job}", checked(commit)?);
        let mut args = vec!["push", "--quiet", "--no-follow-tags"];
        args.extend(["--recurse-submodules=no", "--", &self.remote, &what]);
        let Err(error) = self.git.ask(&args) else {
            return Ok(());
        };
        let fix = if error.to_string().contains("shallow update not allowed") {
            "it lacks history that this shallow clone lacks too; run `git fetch --unshallow`"
        } else if error.to_string().contains("to create or update workflow") {
            "it changes a workflow, which this token may not push; use one that may write workflows"
        } else {
            "it must let you push to refs/paircode-jobs/; then send it again"
        };
        Err(error.context(format!("cannot push {job} to {} ({fix})", self.remote)))
    }
}

fn require_remote(git: &UsersGit, name: &str) -> Result<String> {
    ensure!(
        git.ask(&["remote"])?.lines().any(|known| known == name),
        "there is no remote `{}`; `git remote` lists them, and `git remote add` adds one",
        text::line(name, 80)
    );
    Ok(name.into())
}
