//! `send`: pushes a job that has ended.

use std::collections::BTreeSet;

use anyhow::{Context, Result, bail, ensure};

use super::bundle::{BundleLabel, JobBundle, cautions};
use super::exposure;
use super::local::{LocalJob, Receipt};
use super::remote_jobs::{RemoteJobs, id_of, with_remote};
use crate::app::session::Session;
use crate::daemon::HeldDraft;
use crate::engine::{Checkpoint, CommitId, CurrentTree, Focus, Relation, Stage, TreeToSend};
use crate::store::env::Env;
use crate::store::record::RecordFolder;
use crate::store::{FocusDir, slug};
use crate::workspace::{CheckpointPolicy, checkpoint, ignored};
use crate::{agent, text};

pub struct SendRequest {
    /// The remote to push to. `None` means `origin`, or the only remote.
    pub remote: Option<String>,
    /// Send the job even if its commits hold the user's uncommitted work.
    pub with_untracked: bool,
}

/// A job that is on the remote.
pub struct SentJob {
    pub remote: String,
    /// The command that takes the job in another clone, in backticks.
    pub take_command: String,
    /// Lines about what was sent with the job, and what was not.
    pub notes: Vec<String>,
}

pub fn send(session: &Session, dir: &FocusDir, request: &SendRequest) -> Result<SentJob> {
    with_remote(session, request.remote.as_deref(), |remote_jobs| {
        let local = LocalJob::at_rest(remote_jobs.checkout, dir.clone())?;
        local.history.focus.may_travel()?;
        let mut env = remote_jobs.checkout.env.clone();
        agent::learn_secrets(&mut env, &remote_jobs.checkout.home, &dir.project);
        let sending = Sending {
            env,
            remote_jobs,
            focus: &local.history.focus,
            local: &local,
        };
        sending.run(request.with_untracked)
    })
}

struct Sending<'a> {
    remote_jobs: &'a RemoteJobs<'a>,
    local: &'a LocalJob,
    focus: &'a Focus,
    /// The session's environment, with the user's secrets known to it.
    env: Env,
}

impl Sending<'_> {
    fn run(&self, with_untracked: bool) -> Result<SentJob> {
        let RemoteJobs { checkout, refs } = self.remote_jobs;
        let (repo, env, uid) = (&checkout.repo, &self.env, &self.focus.brief().uid);
        let tree = self.tree()?;
        let (name, earlier) = self.place_on_the_remote(&tree)?;
        let label = env.secrets().redact_all(BundleLabel {
            project: repo.prefix.clone(),
            tree: tree.commit.clone(),
            drafts: HeldDraft::all(&self.local.job, self.focus),
        })?;
        let mut commits = repo.present(&self.focus.commits())?;
        commits.extend(label.drafts.iter().filter_map(HeldDraft::commit));
        commits.insert(label.tree.clone());
        let mut told = self.check_commits(&commits, &label, &tree, with_untracked)?;
        told.extend(cautions(repo, self.focus, &label.tree)?);

        let folder = RecordFolder::to_send(&self.local.dir, &self.local.history, env)?;
        folder
            .history()
            .context("the log cannot be read once your secrets are blanked out of it")?;
        let files = JobBundle { label, folder }.into_files()?;
        let mut parents = repo.tips(&commits)?;
        parents.splice(0..0, earlier.clone());
        let mut parcel = repo.pack(&files, &parents, "Send a job")?;
        match earlier {
            Some(earlier) if repo.tree_of(&earlier)? == repo.tree_of(&parcel)? => parcel = earlier,
            _ => refs.push(&name, &parcel)?,
        }
        told.extend(self.what_stays(&tree));
        let tree = tree.tree;
        Receipt { parcel, tree }.write(checkout, uid)?;
        Ok(SentJob {
            remote: refs.remote.clone(),
            take_command: self.remote_jobs.command(&format!("take --job {name}")),
            notes: told,
        })
    }

    /// Returns the job's name on the remote, and the commit that is there under that name. Fails if
    /// the remote has work that this machine lacks.
    fn place_on_the_remote(&self, tree: &Checkpoint) -> Result<(String, Option<CommitId>)> {
        let (own, uid) = (&self.local.dir.name, &self.focus.brief().uid);
        let Some(name) = self.remote_jobs.name_of(uid) else {
            return Ok((format!("{}-{}", slug(own.slug()), id_of(uid)), None));
        };
        let (commit, parcel) = self.remote_jobs.fetch(name)?;
        let theirs = parcel.folder.history()?;
        let remote = &self.remote_jobs.refs.remote;
        let by_the_logs = self.local.history.lineage.relation_to(&theirs.lineage);
        let relation = match by_the_logs {
            _ if self.knows_tree(&parcel.label.tree, tree)? => by_the_logs,
            // The job's files were edited by hand elsewhere, which no log records.
            Relation::Same => Relation::Behind,
            Relation::Ahead => Relation::Diverged,
            other => other,
        };
        match relation {
            Relation::Same | Relation::Ahead => Ok((name.clone(), Some(commit))),
            Relation::Behind => bail!(
                "{own} has gone on elsewhere; {} brings it up to date",
                self.remote_jobs.command(&format!("take --job {name}"))
            ),
            Relation::Diverged => bail!(
                "{own} has gone on both here and elsewhere, so nothing was sent; to give up the \
                 one on {remote}, run `git push {remote} :refs/paircode-jobs/{name}` and send again"
            ),
        }
    }

    /// Returns whether this machine has had exactly the files of the commit `theirs`.
    fn knows_tree(&self, theirs: &CommitId, now: &Checkpoint) -> Result<bool> {
        let checkout = self.remote_jobs.checkout;
        let theirs = checkout.repo.tree_of(theirs)?;
        let receipt = Receipt::read(checkout, &self.focus.brief().uid);
        let mut own = self
            .focus
            .stages()
            .iter()
            .flat_map(Stage::checkpoints)
            .chain([now]);
        Ok(receipt.is_some_and(|it| it.tree == theirs) || own.any(|it| it.tree == theirs))
    }

    fn tree(&self) -> Result<Checkpoint> {
        let checkout = self.remote_jobs.checkout;
        let last = match self.focus.tree_to_send() {
            TreeToSend::OnDisk(last) => last,
            TreeToSend::Checkpoint(last) => return self.kept(Some(last)),
        };
        let copy = checkout.copy_of(self.focus)?;
        let has_had_a_copy = self.focus.current_tree() == CurrentTree::JobsCopy;
        let repo = match &copy {
            Some(copy) => copy.repo().clone(),
            None if has_had_a_copy => return self.kept(last),
            None => checkout
                .repo
                .clone()
                .keeping(CheckpointPolicy::of(self.focus)),
        };
        let mut now = checkpoint::take(&repo, last, "Keep the tree as it was sent")?;
        if let Some(since) = last.and_then(|last| last.taken) {
            now.ignored_sources = ignored::written_since(&repo, since, &now.kept_out)?.sources;
        }
        ensure!(
            copy.is_some() || last.is_none_or(|last| last.branch == now.branch),
            "your checkout is no longer on the branch that {} worked on; switch back to that",
            self.local.dir.name
        );
        Ok(now)
    }

    fn kept(&self, last: Option<&Checkpoint>) -> Result<Checkpoint> {
        let repo = &self.remote_jobs.checkout.repo;
        let last = last.filter(|last| repo.tree_of(&last.commit).is_ok());
        let name = &self.local.dir.name;
        last.cloned()
            .with_context(|| format!("the files of {name} are gone, so there is nothing to send"))
    }

    /// Fails if the commits hold a secret, or uncommitted work that the user has not agreed to
    /// send. Returns lines about what is sent besides the job's own work.
    fn check_commits(
        &self,
        commits: &BTreeSet<CommitId>,
        label: &BundleLabel,
        tree: &Checkpoint,
        with_untracked: bool,
    ) -> Result<Vec<String>> {
        let RemoteJobs { checkout, refs } = self.remote_jobs;
        let unsent = checkout.repo.unsent(commits, &refs.tips)?;
        exposure::refuse_secrets(&unsent, &self.env)?;
        let mut untracked = vec![];
        if self.focus.began_in_the_checkout() {
            untracked = exposure::untracked_files(&checkout.repo, &unsent, &self.by_agents(label))?;
            untracked.extend(self.users_edits(tree)?);
        }
        let names = text::line(&untracked.join(", "), 600);
        ensure!(
            untracked.is_empty() || with_untracked,
            "{} began with your checkout, and its commits hold uncommitted work of yours \
             ({names}); nothing was sent. --with-untracked sends that too",
            self.local.dir.name
        );
        let mut told = vec![];
        if !untracked.is_empty() {
            told.push(format!("sent with it, though uncommitted: {names}"));
        }
        let unpushed = unsent.users_commits()?;
        if unpushed > 0 {
            let commits = text::count(unpushed, "commit");
            told.push(format!("sent with it: {commits} that it builds on"));
        }
        let attached = self.focus.attachments().iter().map(|it| &it.name);
        let attached = text::line(&text::list(attached, ", "), 300);
        if !attached.is_empty() {
            told.push(format!("sent with it, as its context: {attached}"));
        }
        Ok(told)
    }

    /// The tracked files that the user had edited when the job took their tree.
    fn users_edits(&self, tree: &Checkpoint) -> Result<Vec<String>> {
        let mut bases = self.focus.stages().iter().filter_map(|it| it.base());
        let users = bases.next().unwrap_or(tree);
        let Some(head) = &users.head else {
            return Ok(vec![]);
        };
        let entries = self
            .remote_jobs
            .checkout
            .repo
            .entries(head, &users.commit)?;
        Ok(entries
            .iter()
            .filter(|it| !it.added())
            .map(|it| it.name())
            .collect())
    }

    fn by_agents(&self, label: &BundleLabel) -> BTreeSet<CommitId> {
        let mut commits = self.focus.commits_by_agents();
        commits.extend(label.drafts.iter().filter_map(HeldDraft::commit));
        let is_the_jobs =
            self.focus.has_unkept_edits() || self.focus.current_tree() == CurrentTree::JobsCopy;
        if is_the_jobs && !self.focus.commits().contains(&label.tree) {
            commits.insert(label.tree.clone());
        }
        commits
    }

    fn what_stays(&self, tree: &Checkpoint) -> Option<String> {
        let checkpoints = self.focus.tip().into_iter().chain([tree]);
        let ignored = checkpoints.flat_map(|it| &it.ignored_sources);
        let kept_out = self.focus.kept_out_of(tree);
        let kept_out = kept_out.iter().map(|it| &it.path);
        let names: BTreeSet<_> = ignored.map(|it| &it.path).chain(kept_out).collect();
        let names = text::list(names, ", ");
        let line = format!("in no commit, and so not sent: {}", text::line(&names, 300));
        (!names.is_empty()).then_some(line)
    }
}
