//! Keeps a label's open issues and the project's jobs in step.

use anyhow::Result;

use super::context::{LookContext, StepOutcome, load_jobs};
use super::issue::{self, IssueThread};
use crate::app::queue;
use crate::app::session::Session;
use crate::app::shared::checkout::Checkout;
use crate::app::shared::client;
use crate::app::shared::submit::{JobOpener, JobOptions, NewJob, StartRequest, TOPIC_LIMIT};
use crate::app::{drop, stop};
use crate::daemon::protocol::JobCommand;
use crate::engine::{
    Focus, Issue, IssueTicket, Pace, QueueTicket, Refusal, TicketMarks, budget_left,
};
use crate::forge::RateLimited;
use crate::forge::{Gh, ListedIssue};
use crate::store::log;
use crate::store::watches::{LabelTerms, LabelWatch};
use crate::text;
use crate::workspace::landing::{Remote, UsersGit};

const TAKEN_ELSEWHERE: &str =
    "it has a job in another checkout; to have it built here, put the label on again";

/// How a labelled issue stands.
pub enum IssueState {
    New(IssueTicket),
    HasAJob,
    /// It has to wait for another job, and is read again at the next look.
    Waits,
    NotTaken(Refusal),
}

struct LabelStep<'a> {
    context: &'a LookContext<'a>,
    label: &'a str,
    watch: &'a mut LabelWatch,
    opener: Option<JobOpener>,
}

/// Returns what stands for a label in a job's log, where a list's path would.
fn list_id(label: &str) -> String {
    text::sha256(format!("label:{label}"))[..16].into()
}

pub fn jobs_of_label<'a>(
    jobs: &'a [Focus],
    label: &str,
) -> impl Iterator<Item = &'a Focus> + use<'a> {
    let id = list_id(label);
    jobs.iter().filter(move |job| {
        job.brief()
            .queued
            .as_ref()
            .is_some_and(|it| it.ticket.list == id)
    })
}

/// Returns a text that changes when one of these jobs has something new to ask.
pub fn jobs_digest<'a>(jobs: impl Iterator<Item = &'a Focus>) -> String {
    let of_job = |job: &Focus| {
        format!(
            "{:?}",
            (
                job.issue_asks(),
                job.is_through_with_its_issue(),
                job.is_wanted_in_a_pull_request()
            )
        )
    };
    text::sha256(text::list(jobs.map(of_job), "\n"))
}

pub fn step(context: &LookContext, label: &str, watch: &mut LabelWatch) -> Result<()> {
    let listed = context.gh.labelled_issues(label)?;
    let is_listed = |number: &u64| listed.iter().any(|it| it.number == *number);
    watch.issues.retain(|number, _| is_listed(number));
    watch.passed_over.retain(|number, _| is_listed(number));
    withdraw(context, label, watch, is_listed)?;

    let mut step = LabelStep {
        context,
        label,
        watch,
        opener: None,
    };
    let mut first_failure = None;
    for issue in &listed {
        match step.read_if_changed(issue) {
            Err(error) if error.is::<RateLimited>() => return Err(error),
            Err(error) => _ = first_failure.get_or_insert(error),
            Ok(()) => {}
        }
    }
    first_failure.map_or(Ok(()), Err)?;
    let pulse = text::sha256(text::list(
        listed
            .iter()
            .map(|it| format!("{} {}", it.number, it.pulse())),
        "\n",
    ));
    watch
        .pace
        .after_a_look(pulse, context.now, Pace::OF_A_LABEL);
    Ok(())
}

/// Stops the jobs whose issues are closed or have lost the label, unless they have a pull request.
fn withdraw(
    context: &LookContext,
    label: &str,
    watch: &mut LabelWatch,
    is_listed: impl Fn(&u64) -> bool,
) -> Result<()> {
    for job in jobs_of_label(context.jobs, label) {
        let uid = &job.brief().uid;
        let is_wanted = job
            .brief()
            .issue
            .as_ref()
            .is_none_or(|it| is_listed(&it.number));
        if is_wanted || job.has_had_a_pull_request() || job.is_through_with_its_issue() {
            watch.withdrawn.remove(uid);
        } else if !watch.withdrawn.contains(uid) {
            if job.end().is_none() {
                stop::run(context.session, &context.dir(job)?)?;
            }
            context.call_for_help(job, "Its issue was closed or has lost the label.".into())?;
            watch.withdrawn.insert(uid.clone());
        }
    }
    Ok(())
}

pub fn state_of(gh: &Gh, jobs: &[Focus], label: &str, number: u64) -> Result<IssueState> {
    let earlier: Vec<_> = issue::jobs_of(jobs, number).collect();
    if earlier.iter().any(|job| !job.is_through_with_its_issue()) {
        return Ok(IssueState::HasAJob);
    }
    Ok(match gh.issue_history(number, label)?.ticket() {
        Ok(ticket) if earlier.iter().all(|job| job.makes_way_for(ticket.labelled)) => {
            IssueState::New(ticket)
        }
        Ok(_) => IssueState::HasAJob,
        Err(why) => IssueState::NotTaken(why),
    })
}

/// Returns a line for each issue that is not taken.
pub fn passed_over(watch: &LabelWatch) -> impl Iterator<Item = String> {
    let issues = watch.passed_over.iter();
    issues.map(|(number, why)| format!("#{number} is not taken: {why}"))
}

/// Checks the settings of a label's tickets. They begin at the remote's branch as it is now.
pub fn opener(session: &Session, gh: &Gh, terms: &LabelTerms) -> Result<JobOpener> {
    let session = &Session {
        folder: terms
            .folder
            .clone()
            .filter(|it| it.is_dir())
            .or(session.folder.clone()),
        ..session.clone()
    };
    let start = StartRequest {
        base: Some(fetch_base(session, gh, terms)?),
        at: terms.at,
        after: None,
    };
    let options = JobOptions {
        choices: terms.choices.clone(),
        context: terms.context.clone(),
        in_foreground: false,
    };
    Ok(queue::check(session, &start, &options)?.0)
}

fn fetch_base(session: &Session, gh: &Gh, terms: &LabelTerms) -> Result<String> {
    let checkout = Checkout::open(session, &session.project()?)?;
    let git = UsersGit::lock(&checkout.repo, &checkout.env, || {})?;
    let remote = Remote::of_pull_requests(&git, |url| gh.is_at(url))?;
    let named = terms
        .base
        .as_ref()
        .unwrap_or(&gh.repository().default_branch);
    let branch = named
        .strip_prefix(&format!("{}/", remote.name))
        .unwrap_or(named);
    let tracked_as = format!("{}/{branch}", remote.name);
    Ok(match remote.fetch(branch)? {
        Some(_) if checkout.repo.resolve(&tracked_as).is_some() => tracked_as,
        Some(tip) => tip.0,
        None => named.clone(),
    })
}

impl LabelStep<'_> {
    fn read_if_changed(&mut self, issue: &ListedIssue) -> Result<()> {
        let (context, number) = (self.context, issue.number);
        let pulse = format!(
            "{} {}",
            issue.pulse(),
            jobs_digest(issue::jobs_of(context.jobs, number))
        );
        if self.watch.issues.get(&number) == Some(&pulse) {
            return Ok(());
        }
        let state = match state_of(context.gh, context.jobs, self.label, number)? {
            IssueState::New(ticket) => self.take(number, ticket)?,
            IssueState::HasAJob if self.converse(number)? == StepOutcome::PutOff => {
                IssueState::Waits
            }
            state => state,
        };
        match state {
            IssueState::Waits => return Ok(()),
            IssueState::NotTaken(Refusal(why)) => self.watch.passed_over.insert(number, why),
            IssueState::New(_) | IssueState::HasAJob => self.watch.passed_over.remove(&number),
        };
        self.watch.issues.insert(number, pulse);
        Ok(())
    }

    fn converse(&self, number: u64) -> Result<StepOutcome> {
        let context = self.context;
        let latest = jobs_of_label(context.jobs, self.label)
            .filter(|job| issue::is_for(job, number))
            .last();
        let Some(job) =
            latest.filter(|it| !it.is_through_with_its_issue() || !it.issue_asks().is_empty())
        else {
            return Ok(StepOutcome::Done);
        };
        // A look may have been cut off before it woke the job.
        if job.awaits_turn() && job.end().is_none() {
            client::tell(context.session, &context.dir(job)?, JobCommand::Wake)?;
        }
        // An earlier issue of this look may have started a follow-up.
        let jobs = &load_jobs(context.project);
        let context = &LookContext { jobs, ..*context };
        IssueThread::read(context, number)?.converse(job, self.watch.terms.choices.budget)
    }

    /// Starts the issue's job, if it can.
    fn take(&mut self, number: u64, ticket: IssueTicket) -> Result<IssueState> {
        let (context, queue) = (self.context, self.watch.queue.clone());
        let is_of_the_queue = |job: &&Focus| {
            job.brief()
                .queued
                .as_ref()
                .is_some_and(|it| it.queue == queue)
        };
        let (budget, jobs) = (self.watch.terms.choices.budget, load_jobs(context.project));
        let sharing = || jobs.iter().filter(is_of_the_queue);
        match budget_left(budget, sharing()) {
            Err(why) => return Ok(IssueState::NotTaken(why)),
            Ok(Some(_)) if sharing().any(Focus::holds_the_rest_of_its_budget) => {
                return Ok(IssueState::Waits);
            }
            Ok(_) => {}
        }
        let thread = IssueThread::read(context, number)?;
        if thread.was_taken_since(ticket.labelled)? {
            return Ok(IssueState::NotTaken(Refusal(TAKEN_ELSEWHERE.into())));
        }
        let parts = [ticket.title.clone(), ticket.body]
            .into_iter()
            .chain(thread.words_of_writers()?);
        let topic = text::list(parts.filter(|it| !it.is_empty()), "\n\n");
        if topic.len() > TOPIC_LIMIT {
            return Ok(IssueState::NotTaken(Refusal(format!(
                "with its comments it is over the limit of {}; open a shorter issue",
                text::size(TOPIC_LIMIT)
            ))));
        }
        let opener = match &mut self.opener {
            Some(opener) => opener,
            none => none.insert(opener(context.session, context.gh, &self.watch.terms)?),
        };
        let marks = TicketMarks {
            list: list_id(self.label),
            title: format!("#{number}"),
            text: format!("#{number}"),
            headings: Some(String::new()),
            ticked: Default::default(),
        };
        let title = context.session.env.secrets().redact(&ticket.title);
        let dir = opener.open(NewJob {
            title: format!("issue {number} {title}"),
            topic,
            issue: Some(Issue {
                number,
                title,
                topic_is_by_a_stranger: !ticket.is_by_a_writer,
            }),
            queued: Some(QueueTicket {
                queue,
                ticket: marks,
                is_attended: false,
            }),
            ..NewJob::default()
        })?;
        let job = log::load_job(&dir)?;
        if !thread.claim(&job, ticket.labelled)? {
            let why = format!("Another checkout took #{number} first, so this job is dropped.");
            context.call_for_help(&job, why)?;
            drop::run(context.session, &dir)?;
            return Ok(IssueState::HasAJob);
        }
        opener.wake(&dir)?;
        context
            .session
            .progress(format!("#{number} is {}", dir.name));
        Ok(IssueState::HasAJob)
    }
}
