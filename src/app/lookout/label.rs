//! Keeps a label's open issues and the project's jobs in step.

use anyhow::Result;

use super::issue::{self, IssueThread};
use super::scene::Scene;
use crate::app::queue;
use crate::app::session::Session;
use crate::app::shared::checkout::Checkout;
use crate::app::shared::client;
use crate::app::shared::submit::{JobOpener, JobOptions, NewJob, StartRequest, TOPIC_LIMIT};
use crate::app::stop;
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

struct Intake<'a> {
    scene: &'a Scene<'a>,
    label: &'a str,
    watch: &'a mut LabelWatch,
    opener: Option<JobOpener>,
}

/// Returns what stands for a label in a job's log, where a list's path would.
fn list_mark(label: &str) -> String {
    text::sha256(format!("label:{label}"))[..16].into()
}

pub fn jobs_of_label<'a>(
    jobs: &'a [Focus],
    label: &str,
) -> impl Iterator<Item = &'a Focus> + use<'a> {
    let mark = list_mark(label);
    jobs.iter().filter(move |job| {
        job.brief()
            .queued
            .as_ref()
            .is_some_and(|it| it.ticket.list == mark)
    })
}

/// Returns a text that changes when one of these jobs has something new to ask.
pub fn jobs_mark<'a>(jobs: impl Iterator<Item = &'a Focus>) -> String {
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

pub fn step(scene: &Scene, label: &str, watch: &mut LabelWatch) -> Result<()> {
    let listed = scene.gh.labelled_issues(label)?;
    let is_listed = |number: &u64| listed.iter().any(|it| it.number == *number);
    watch.issues.retain(|number, _| is_listed(number));
    watch.passed_over.retain(|number, _| is_listed(number));
    for job in
        jobs_of_label(scene.jobs, label).filter(|it| it.end().is_none() && it.pushed().is_none())
    {
        let is_gone = job
            .brief()
            .issue
            .as_ref()
            .is_some_and(|it| !is_listed(&it.number));
        if is_gone && !watch.let_go.contains(&job.brief().uid) {
            stop::run(scene.session, &scene.dir(job)?)?;
            scene.call_for_help(
                job,
                "It was stopped, because its issue was closed or lost the label.".into(),
            )?;
            watch.let_go.insert(job.brief().uid.clone());
        }
    }

    let mut intake = Intake {
        scene,
        label,
        watch,
        opener: None,
    };
    let mut first_failure = None;
    for issue in &listed {
        match intake.read_if_changed(issue) {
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
    watch.pace.after_a_look(pulse, scene.now, Pace::OF_A_LABEL);
    Ok(())
}

/// Returns the issue's ticket, or why it is none. `None` if a job has it.
pub fn ticket_of(
    gh: &Gh,
    jobs: &[Focus],
    label: &str,
    number: u64,
) -> Result<Option<Result<IssueTicket, Refusal>>> {
    let earlier: Vec<_> = issue::jobs_of(jobs, number).collect();
    if earlier.iter().any(|job| !job.is_through_with_its_issue()) {
        return Ok(None);
    }
    let ticket = gh.issue_history(number, label)?.ticket();
    let is_taken = |ticket: &IssueTicket| {
        earlier
            .iter()
            .any(|job| !job.makes_way_for(ticket.labelled))
    };
    Ok((!ticket.as_ref().is_ok_and(is_taken)).then_some(ticket))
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

impl Intake<'_> {
    fn read_if_changed(&mut self, issue: &ListedIssue) -> Result<()> {
        let (scene, number) = (self.scene, issue.number);
        let pulse = format!(
            "{} {}",
            issue.pulse(),
            jobs_mark(issue::jobs_of(scene.jobs, number))
        );
        if self.watch.issues.get(&number) == Some(&pulse) {
            return Ok(());
        }
        let taken = match ticket_of(scene.gh, scene.jobs, self.label, number)? {
            Some(Ok(ticket)) => self.take(number, ticket)?,
            Some(Err(why)) => Err(why),
            None => Ok(self.converse(number)?),
        };
        match taken {
            Ok(()) => _ = self.watch.passed_over.remove(&number),
            Err(Refusal(why)) => _ = self.watch.passed_over.insert(number, why),
        }
        self.watch.issues.insert(number, pulse);
        Ok(())
    }

    fn converse(&self, number: u64) -> Result<()> {
        let scene = self.scene;
        let latest = jobs_of_label(scene.jobs, self.label)
            .filter(|job| issue::is_for(job, number))
            .last();
        let Some(job) =
            latest.filter(|it| !it.is_through_with_its_issue() || !it.issue_asks().is_empty())
        else {
            return Ok(());
        };
        // A look may have been cut off before it woke the job.
        if job.awaits_turn() && job.end().is_none() {
            client::tell(scene.session, &scene.dir(job)?, JobCommand::Wake)?;
        }
        IssueThread::read(scene, number)?.converse(job, self.watch.terms.choices.budget)
    }

    /// Starts the issue's job. The inner error says why that is not done.
    fn take(&mut self, number: u64, ticket: IssueTicket) -> Result<Result<(), Refusal>> {
        let (scene, queue) = (self.scene, self.watch.queue.clone());
        let is_of_the_queue = |job: &&Focus| {
            job.brief()
                .queued
                .as_ref()
                .is_some_and(|it| it.queue == queue)
        };
        if let Err(why) = budget_left(
            self.watch.terms.choices.budget,
            scene.jobs.iter().filter(is_of_the_queue),
        ) {
            return Ok(Err(why));
        }
        let thread = IssueThread::read(scene, number)?;
        if thread.was_taken_since(ticket.labelled)? {
            return Ok(Err(Refusal(
                "it has a job in another checkout; to have it built here, put the label on again"
                    .into(),
            )));
        }
        let parts = [ticket.title.clone(), ticket.body]
            .into_iter()
            .chain(thread.words_of_writers()?);
        let topic = text::list(parts.filter(|it| !it.is_empty()), "\n\n");
        if topic.len() > TOPIC_LIMIT {
            return Ok(Err(Refusal(format!(
                "with its comments it is over the limit of {}; open a shorter issue",
                text::size(TOPIC_LIMIT)
            ))));
        }
        let opener = match &mut self.opener {
            Some(opener) => opener,
            none => none.insert(opener(scene.session, scene.gh, &self.watch.terms)?),
        };
        let marks = TicketMarks {
            list: list_mark(self.label),
            title: format!("#{number}"),
            text: format!("#{number}"),
            headings: Some(String::new()),
            ticked: Default::default(),
        };
        let title = scene.session.env.secrets().redact(&ticket.title);
        let dir = opener.open(NewJob {
            title: format!("issue {number} {title}"),
            topic,
            issue: Some(Issue { number, title }),
            queued: Some(QueueTicket {
                queue,
                ticket: marks,
                is_attended: false,
            }),
            ..NewJob::default()
        })?;
        opener.wake(&dir)?;
        scene.session.progress(format!("#{number} is {}", dir.name));
        thread.say_it_is_taken(&log::load_job(&dir)?)?;
        Ok(Ok(()))
    }
}
