//! The job that is being landed, and the steps that landing on a branch and in a pull request
//! share.

use anyhow::Context;
use anyhow::{Result, ensure};

use super::by_task;
use super::request::LandRequest;
use crate::app::session::{Cancellation, Session};
use crate::app::shared::checkout::Checkout;
use crate::app::shared::{client, trusted_commands};
use crate::daemon::protocol::JobCommand;
use crate::daemon::ref_prefix;
use crate::daemon::retest::RetestCopies;
use crate::daemon::settings::Sources;
use crate::engine::{
    CommitId, CommitPlan, Focus, FocusName, LandedOn, Landing, Selection, Stack, StageId,
    TargetInGit,
};
use crate::report::holds;
use crate::store::{FocusDir, focus_file, log};
use crate::text;
use crate::workspace::landing::UsersGit;
use crate::workspace::merge;

/// A job that is being landed, with the request and the repository that it lands in.
pub struct LandingJob<'a> {
    pub session: &'a Session,
    pub checkout: &'a Checkout,
    pub git: &'a UsersGit,
    pub cancellation: &'a Cancellation,
    pub copies: &'a RetestCopies<'a>,
    pub request: &'a LandRequest,
    pub dir: FocusDir,
    pub focus: Focus,
}

impl LandingJob<'_> {
    pub fn with_focus(&self, focus: Focus) -> LandingJob<'_> {
        LandingJob {
            dir: self.dir.clone(),
            focus,
            ..*self
        }
    }

    pub fn require_landable(&self) -> Result<()> {
        self.focus.require_not_dropped()?;
        if self.request.is_for_a_watch {
            self.focus.may_be_pushed_unasked()?;
        }
        ensure!(
            !self.checkout.is_thrown_away(&self.focus)?,
            "`paircode clean` has thrown the work of {} away, so there is nothing to land",
            self.dir.name
        );
        if !self.focus.has_only_its_own_version() {
            self.focus.may_land(self.request.force)?;
        }
        let Some(worktree) = self.checkout.worktree_of(&self.focus)? else {
            return Ok(());
        };
        let (number, branch) = (self.dir.name.short(), &worktree.worktree.branch);
        let committed = worktree.edits_on_branch()?;
        ensure!(
            committed.is_empty(),
            "the branch {branch} has commits from after the job ({}); merge it yourself",
            text::line(&committed.join(", "), 200)
        );
        let edits = worktree.edits()?;
        let files = text::line(&edits.join(", "), 200);
        ensure!(
            edits.is_empty(),
            "the worktree {} has been edited since the job ended ({files}); `paircode revise \
             {number} --base HEAD` has that reviewed too, and {} takes it back",
            worktree.worktree.path.display(),
            self.restore_command()
        );
        Ok(())
    }

    /// Returns the versions of the change that may land on this commit, in the order to try them.
    pub fn versions(&self, onto: &CommitId) -> Result<Vec<&Focus>> {
        let is_below = |name: &FocusName| {
            let other = log::load_job(&self.checkout.project.folder_of(name)?)?;
            self.checkout.has_landed_below(&other, onto)
        };
        let mut versions = self
            .focus
            .versions_to_land(|name| is_below(name).unwrap_or(false));
        if self.request.is_for_a_watch {
            versions.retain(|it| it.may_be_pushed_unasked().is_ok());
        }
        let Some(shown) = &self.request.shown else {
            return Ok(versions);
        };
        let mark = shown
            .get(&self.dir.name)
            .context("this job was not shown")?;
        Ok(vec![self.focus.only_the_shown(&versions, mark)?])
    }

    /// Returns whether this commit has the change as it was before the train had it rebuilt.
    pub fn is_as_first_built(&self, commit: &CommitId) -> Result<bool> {
        let latest = self.focus.ranges_from(self.focus.unlanded_from());
        let was_rebuilt = self.focus.own_version().tip() != self.focus.tip();
        Ok(was_rebuilt && !merge::is_in(&self.checkout.repo, &latest, commit)?)
    }

    pub fn tell_holds(&self, version: &Focus) {
        for hold in version.holds() {
            self.session
                .progress(format!("{} is held: {}", self.dir.name, holds::plain(hold)));
        }
    }

    /// Returns the retest of the change, by the test commands that the job has now.
    pub fn retest(&self) -> Result<Focus> {
        let Checkout {
            home, project, env, ..
        } = self.checkout;
        let sources = Sources::read(home, project)?;
        let mut settings = sources.with_todays_tests(&self.dir, self.focus.settings(), env)?;
        trusted_commands::require(self.session, project, &settings)?;
        if let Some(command) = &self.request.verify {
            settings.choices.verify = Some(focus_file::verify(command));
        }
        Ok(self.focus.for_a_retest(settings))
    }

    /// Refuses a landing on a branch that the job is not for.
    pub fn require_its_branch(&self, branch: &str, selection: Selection) -> Result<()> {
        let repo = &self.checkout.repo;
        let ask_git = |target: &str| match (repo.branch_tip(target), repo.head().commit) {
            (None, _) => TargetInGit::Gone,
            (Some(tip), Some(head)) if repo.is_ancestor(&tip, &head).unwrap_or(false) => {
                TargetInGit::InCurrentBranch
            }
            _ => TargetInGit::Elsewhere,
        };
        if !self.request.here {
            self.focus.may_land_on(branch, selection, ask_git)?;
        }
        Ok(())
    }

    /// Refuses a landing on a commit that lacks the job which this one builds on.
    pub fn require_parent_below(&self, head: &CommitId) -> Result<()> {
        if let Some(before) = self.predecessor()?
            && !self.checkout.has_landed_below(&before, head)?
        {
            let stack = self.stack_on(&before);
            if self.checkout.is_thrown_away(&before)? {
                stack.require_kept_parent()?;
            }
            stack.require_landed_parent()?;
        }
        Ok(())
    }

    /// Returns the command that restores the job's last checkpoint, in backticks.
    pub fn restore_command(&self) -> String {
        let tip = self.focus.tip().map_or("base", |tip| tip.commit.short());
        format!("`paircode restore {tip} --focus {}`", self.dir.name)
    }

    /// The nearest job before this one that has built anything.
    pub fn predecessor(&self) -> Result<Option<Focus>> {
        let after = |focus: &Focus| focus.after().cloned();
        let mut name = after(&self.focus);
        // The loop is bounded, since edited logs could form a cycle.
        for _ in self.checkout.project.focuses() {
            let Some(dir) = name.map(|name| self.checkout.project.folder_of(&name)) else {
                break;
            };
            match log::load(&dir?)? {
                Some(focus) if focus.ranges_from(StageId(0)).is_empty() => name = after(&focus),
                found => return Ok(found),
            }
        }
        Ok(None)
    }

    pub fn stack_on<'a>(&'a self, parent: &'a Focus) -> Stack<'a> {
        Stack {
            job: &self.focus,
            parent,
            is_forced: self.request.force,
        }
    }

    /// Plans the commits for a version of the job's work, from stage `first` on.
    pub fn parts_from(&self, version: &Focus, first: StageId) -> Result<Vec<CommitPlan>> {
        if self.request.by_task {
            let (tasks, revisions) = (version.tasks_from(first), version.revisions_from(first));
            return by_task::without_what_was_removed(&self.checkout.repo, tasks, &revisions);
        }
        let mut whole = version.whole_from(first);
        if let Some(message) = &self.request.message {
            whole.message = message.clone();
        }
        Ok(vec![whole])
    }

    fn ref_name(&self, name: &str) -> String {
        format!("{}/{name}", ref_prefix(self.focus.brief()))
    }

    pub fn keep(&self, name: &str, commit: &CommitId) -> Result<()> {
        self.checkout.repo.keep(&self.ref_name(name), commit)
    }

    pub fn kept(&self, name: &str) -> Option<CommitId> {
        let full = format!("refs/paircode/{}", self.ref_name(name));
        self.checkout.repo.resolve(&full)
    }

    /// The first stage that this landing does not include.
    pub fn up_to(&self) -> StageId {
        StageId(self.focus.stages().len())
    }

    pub fn record(&self, commit: CommitId, on: LandedOn) -> Result<()> {
        let (up_to, tree) = (self.up_to(), Some(self.checkout.repo.tree_of(&commit)?));
        client::tell(
            self.session,
            &self.dir,
            JobCommand::Landed(Box::new(Landing {
                commit,
                tree,
                up_to,
                on,
                merged_in: None,
            })),
        )?;
        Ok(())
    }
}
