//! Opens new jobs. What they have in common is checked once, before the first.

use anyhow::{Context, Result, ensure};

use super::documents::{self, Document, DocumentSource, attach};
use super::first_events::{random_id, write_log};
use super::new_job::NewJob;
use super::preflight::{Workload, preflight};
use super::submission::{JobKind, StartOptions, Submission, SubmitContext, Submitted};
use super::users_files;
use crate::app::shared::checkout::Checkout;
use crate::app::shared::runner::Runner;
use crate::app::shared::{records, tests_ahead};
use crate::daemon::protocol::JobCommand;
use crate::daemon::ref_prefix;
use crate::engine::{Brief, Choices, CommitId, Event, Settings, StageKind, StartSpec};
use crate::store::{FocusDir, Project, files, focus_file, log};
use crate::workspace::CheckpointPolicy;
use crate::workspace::copy::worktree;
use crate::workspace::tools::readiness::TestPlace;
use crate::workspace::tools::verify;

/// Opens the jobs of one submission, whose shared settings have been checked.
pub struct JobOpener {
    project: Project,
    context: SubmitContext,
    /// The flags that all the jobs share. Each job adds its own parts to these, `settings` and
    /// `brief`.
    flags: Choices,
    pub settings: Settings,
    brief: Brief,
    documents: Vec<Document>,
    start_options: StartOptions,
    /// For jobs that have a worktree: the checkout, and the commit that they begin at.
    branches_off: Option<(Checkout, CommitId)>,
    in_foreground: bool,
    runner: Option<Runner>,
    /// Lines that say who is on the roster, and how many calls a job can take.
    pub banner: Vec<String>,
}

impl JobOpener {
    pub fn check(submission: Submission, context: SubmitContext) -> Result<Self> {
        let Submission {
            project,
            kind,
            flags,
            mut documents,
            in_foreground,
            ..
        } = submission;
        let SubmitContext {
            session,
            env,
            sources,
        } = &context;
        let flags = sources.with_defaults(&flags, env)?;
        if let (JobKind::New { start_options, .. }, Some(until)) = (&kind, flags.until) {
            ensure!(
                start_options.at.is_none_or(|at| at < until),
                "--until comes before --at, so no work could be done; give a later one"
            );
        }
        let unnamed = project.focus("focus-00-new")?;
        let draft = focus_file::render("", &flags);
        let mut settings = sources.settings(&unnamed, &draft, None, &flags, env)?;
        // FOCUS.md shows the default. A later `--autopilot` may raise it, unless the user set it.
        settings.choices.quiet = flags.quiet;
        let stages = settings.choices.flow().to_vec();
        let work = match kind {
            JobKind::Review(ref change) if !change.fix => Workload::OneReview,
            JobKind::Question => Workload::OneAnswerEach,
            _ => Workload::Stages(&stages),
        };
        let banner = preflight(session, &project, &settings, work, env)?;
        if documents.iter().all(|it| it.source != DocumentSource::User) {
            documents.extend(documents::usual(&project, &settings.project.context)?);
        }

        let mut brief = Brief {
            stood_in: session.subfolder_of(&project),
            question: matches!(kind, JobKind::Question),
            ..Brief::default()
        };
        let (mut has_worktree, mut start_options) = (false, StartOptions::default());
        if let JobKind::New {
            worktree,
            conversation,
            start_options: asked,
        } = &kind
        {
            has_worktree = worktree.or(sources.job_config()?.worktree) == Some(true);
            brief.conversation = conversation.clone();
            start_options = asked.clone();
        }
        if let JobKind::Review(change) = &kind {
            has_worktree = change.head.is_some();
            brief.review = Some((**change).clone());
        }
        let package = tests_ahead::package(&project, brief.stood_in.clone());
        settings.detected = verify::detect(&package, env);
        // A ticket is likely to be built, whatever its size.
        if stages.contains(&StageKind::Execute) || stages.is_empty() && has_worktree {
            let place = if has_worktree {
                TestPlace::FreshCopy
            } else {
                TestPlace::Checkout
            };
            tests_ahead::can_start(
                &session.home,
                &settings.verify_commands(),
                &project,
                place,
                env,
            )?;
        }
        let makes_copies = work.makes_copies(env);

        let mut opener = Self {
            project,
            context,
            flags,
            settings,
            brief,
            documents,
            start_options,
            branches_off: None,
            in_foreground,
            runner: None,
            banner,
        };
        if has_worktree {
            opener.find_start()?;
        } else if makes_copies {
            opener.look_at_checkout()?;
        }
        Ok(opener)
    }

    fn checkout(&self) -> Result<Checkout> {
        let mut checkout = Checkout::open(&self.context.session, &self.project)?;
        checkout.repo = checkout.repo.keeping(CheckpointPolicy {
            include: self.settings.project.include.clone(),
            ..CheckpointPolicy::default()
        });
        Ok(checkout)
    }

    fn find_start(&mut self) -> Result<()> {
        let checkout = self.checkout()?;
        ensure!(
            !checkout.repo.private,
            "--worktree needs a git repository; run `git init`, or leave the flag out"
        );
        if let Some(head) = self.brief.review.as_ref().and_then(|it| it.head.clone()) {
            self.branches_off = Some((checkout, head));
            return Ok(());
        }
        let start = match &self.start_options.base {
            Some(name) => checkout.base(name)?,
            None => worktree::usual_start(&checkout.repo)?,
        };
        let named = self
            .start_options
            .base
            .as_deref()
            .and_then(|it| checkout.target_named_by(it));
        self.brief.target = named.or_else(|| checkout.target_named_by("HEAD"));
        self.banner
            .extend(users_files::with_worktree(&checkout.repo)?);
        self.branches_off = Some((checkout, start));
        Ok(())
    }

    fn look_at_checkout(&mut self) -> Result<()> {
        let checkout = self.checkout()?;
        self.brief.target = checkout
            .target_named_by("HEAD")
            .filter(|_| !checkout.repo.private);
        self.banner.extend(users_files::in_place(&checkout.repo)?);
        Ok(())
    }

    /// Creates the job's folder and log. The job does not run until it is woken.
    pub fn open(&mut self, job: NewJob) -> Result<FocusDir> {
        let is_first = self.runner.is_none();
        self.runner()?;
        let builds = self.settings.choices.flow().contains(&StageKind::Execute);
        if let Some(runner) = self
            .runner
            .as_ref()
            .filter(|_| builds && self.branches_off.is_none())
        {
            runner.require_free_checkout(&self.context.session.home, &self.project)?;
        }
        let (dir, _numbering) = self.project.next_focus(&job.title)?;
        if is_first {
            let config = self.context.sources.job_config()?;
            records::arrange(&self.project, config.commit_records, &self.context.env)?;
        }
        let unfinished = self.project.unfinished_focus()?;
        self.fill(&unfinished, &dir, job)
            .inspect_err(|_| drop(files::remove(&unfinished.path())))?;
        std::fs::rename(unfinished.path(), dir.path())?;
        Ok(dir)
    }

    /// Writes the files of the job `dir` into `folder`.
    fn fill(&mut self, folder: &FocusDir, dir: &FocusDir, job: NewJob) -> Result<()> {
        let mut brief = Brief {
            name: dir.name.clone(),
            uid: random_id().as_str().into(),
            queued: job.queued,
            review: job.review,
            issue: job.issue,
            ..self.brief.clone()
        };
        self.place(&mut brief, job.after)?;

        let SubmitContext { env, sources, .. } = &self.context;
        let mut flags = self.flags.clone();
        flags.topic = Some(env.secrets().redact(&job.topic));
        let text = focus_file::render(dir.name.as_str(), &flags);
        folder.write("FOCUS.md", &text)?;
        let mut settings = self.settings.clone();
        settings.file.topic = focus_file::parse(&dir.shown("FOCUS.md"), &text)?.topic;
        settings.choices.topic = flags.topic;
        settings.digest = sources.digest(&text);

        let documents: Vec<_> = self
            .documents
            .iter()
            .cloned()
            .chain(job.issues_text)
            .collect();
        let attachments = attach(folder, &documents, env)?.into_iter();
        let attached = attachments.map(|attachment| Event::Attached { attachment });
        write_log(folder, brief, settings, attached.chain(job.findings))
    }

    /// Records in the brief when and where the job works. A job that need not wait gets its
    /// worktree at once.
    fn place(&mut self, brief: &mut Brief, mut after: Option<FocusDir>) -> Result<()> {
        let StartOptions { base, at, .. } = self.start_options.clone();
        if let Some(other) = &after
            && self.start_holds(other)?
        {
            after = None;
        }
        if let Some(other) = &after {
            brief.target = log::load(other)?
                .and_then(|it| it.target())
                .or(brief.target.take());
        }
        let waits = after.is_some() || at.is_some() || brief.queued.is_some();
        if waits || base.is_some() {
            brief.start = Some(StartSpec {
                at,
                after: after.map(|dir| dir.name),
                from: self.branches_off.as_ref().map(|(_, start)| start.clone()),
                base,
            });
        }
        let Some((Checkout { home, repo, .. }, start)) = &self.branches_off else {
            return Ok(());
        };
        let folder = home.worktrees(self.project.root());
        let tree = worktree::named_after(repo, &folder, brief.name.as_str());
        if brief.start.is_some() {
            repo.keep(&format!("{}/start", ref_prefix(brief)), start)?;
            worktree::reserve_branch(repo, &tree, start)?;
        } else {
            worktree::create(repo, &tree, start)?;
        }
        if brief.queued.is_none() && brief.review.is_none() {
            let line = format!("branch: {}, in {}", tree.branch, tree.path.display());
            self.banner.push(line);
        }
        brief.worktree = Some(tree);
        Ok(())
    }

    /// Returns whether the other job has landed, and the start commit already contains its result.
    fn start_holds(&self, other: &FocusDir) -> Result<bool> {
        let (Some((checkout, start)), Some(other)) = (&self.branches_off, log::load(other)?) else {
            return Ok(false);
        };
        Ok(other.landed_on_a_branch().is_some() && checkout.has_landed_below(&other, start)?)
    }

    fn runner(&mut self) -> Result<&mut Runner> {
        let runner = match self.runner.take() {
            Some(runner) => runner,
            None => Runner::start(&self.context.session, self.in_foreground)?,
        };
        Ok(self.runner.insert(runner))
    }

    pub fn wake(&mut self, dir: &FocusDir) -> Result<()> {
        self.tell(dir, JobCommand::Wake)
    }

    pub fn tell(&mut self, dir: &FocusDir, command: JobCommand) -> Result<()> {
        let env = self.context.env.clone();
        self.runner()?.tell(env, dir, command)?;
        Ok(())
    }

    pub fn into_submitted(self, dir: FocusDir) -> Result<Submitted> {
        let config = self.context.sources.job_config();
        Ok(Submitted {
            dir,
            seen: 0,
            banner: self.banner,
            detaches: config.is_ok_and(|config| config.detach == Some(true)),
            runner: self.runner.context("no job has been opened")?,
        })
    }
}
