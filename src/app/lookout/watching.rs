//! Begins and ends watches, and says what is watched.

use anyhow::{Result, bail, ensure};
use chrono::Utc;

use super::attended::{self, WAITING, WaitsFor};
use super::context::load_jobs;
use super::label::{self, IssueState};
use super::pull;
use crate::app::session::Session;
use crate::app::shared::client::Client;
use crate::app::shared::submit::{JobOptions, StartRequest, random_id};
use crate::app::usage_error::UsageError;
use crate::engine::QueueId;
use crate::forge::Gh;
use crate::store::watches::{LabelTerms, LabelWatch, Watches};
use crate::store::{FocusDir, Project, concealed, jobs, log};
use crate::text;

#[derive(Default)]
pub struct LabelRequest {
    pub label: String,
    /// Have the daemon go on looking.
    pub watches: bool,
    /// Return only when no job of the label is at work.
    pub waits: bool,
    /// Open and look after a pull request for each job that is ready.
    pub opens_pull_requests: bool,
    pub start: StartRequest,
    pub options: JobOptions,
}

/// `queue --label`. What happens goes to the session's progress.
pub fn queue_label(session: &Session, request: &LabelRequest) -> Result<()> {
    if request.options.in_foreground {
        bail!(UsageError(
            "a queue needs the daemon; on a runner, give --wait".into()
        ));
    }
    session.refuse_agents("submit a job")?;
    let project = session.project()?;
    let (gh, name) = find_label(session, &request.label)?;
    let mut session = session.clone();
    let terms = terms(&mut session, request)?;
    let session = &session;
    let opener = label::opener(session, &gh, &terms)?;
    opener.banner.iter().for_each(|line| session.progress(line));
    if request.opens_pull_requests && gh.has_the_token_of_actions()? {
        session.progress("warning: with the GITHUB_TOKEN of Actions, a pull request starts no check, and no workflow file can be pushed; set GH_TOKEN to another token");
    }
    let budget = opener.settings.choices.budget;
    change(session, &project, |watches| {
        watches.repository = Some(gh.repository().clone());
        set_label(watches, &name, terms, budget);
    })?;

    let waits_for = match (request.waits, request.watches) {
        (true, _) => WaitsFor::TheWork,
        (false, false) => WaitsFor::TheQuestions,
        (false, true) => WaitsFor::Nothing,
    };
    let looked = attended::look(session, &project, &name, waits_for);
    if request.watches {
        Client::connect(session)?.watch(&project, session.env.clone())?;
    }
    looked
}

/// Returns the label's name in lower case, since GitHub's labels are the same in any.
fn find_label(session: &Session, typed: &str) -> Result<(Gh, String)> {
    if typed.contains(',') || typed.trim().is_empty() {
        bail!(UsageError(
            "--label takes the name of one label, with no comma in it".into()
        ));
    }
    let gh = Gh::ready(&session.home, session.project()?.root(), &session.env)?;
    let name = typed.to_lowercase();
    gh.require_label(&name)?;
    Ok((gh, name))
}

/// A secret in the test command stays in the session, and off the disk.
fn terms(session: &mut Session, request: &LabelRequest) -> Result<LabelTerms> {
    let mut choices = request.options.choices.clone();
    if let Some(typed) = &mut choices.verify {
        concealed::keep_typed(typed, &mut session.env);
        *typed = concealed::conceal(typed, &session.env);
    }
    let context = request
        .options
        .context
        .iter()
        .map(|path| session.resolve(path));
    Ok(LabelTerms {
        is_standing: request.watches,
        opens_pull_requests: request.opens_pull_requests,
        context: context.collect::<Result<_>>()?,
        base: request.start.base.clone(),
        at: request.start.at,
        folder: session.folder.clone(),
        choices,
    })
}

/// Each command has a queue of its own, and so a fresh budget. One without `--watch` does not end a
/// watch, or change its terms.
fn set_label(watches: &mut Watches, name: &str, mut terms: LabelTerms, budget: Option<f64>) {
    let is_watched = watches
        .labels
        .get(name)
        .is_some_and(|it| it.terms.is_standing);
    if is_watched && !terms.is_standing {
        return;
    }
    let earlier = watches.labels.remove(name);
    terms.choices.budget = budget;
    for pull in watches
        .pulls
        .values_mut()
        .filter(|it| it.label.as_deref() == Some(name))
    {
        pull.is_standing |= terms.is_standing;
        pull.budget = budget;
    }
    let watch = LabelWatch {
        terms,
        queue: QueueId(random_id()),
        unwatched: earlier.iter().flat_map(|it| it.unwatched.clone()).collect(),
        withdrawn: earlier.iter().flat_map(|it| it.withdrawn.clone()).collect(),
        pace: Default::default(),
        issues: Default::default(),
        passed_over: Default::default(),
        problem: None,
    };
    watches.labels.insert(name.into(), watch);
}

/// Returns a line on each issue with the label, and takes none.
pub fn list_tickets(session: &Session, label: &str) -> Result<Vec<String>> {
    let (gh, name) = find_label(session, label)?;
    let (jobs, mut lines) = (load_jobs(&session.project()?), vec![]);
    for issue in gh.labelled_issues(&name)? {
        let state = match label::state_of(&gh, &jobs, &name, issue.number)? {
            IssueState::New(_) | IssueState::Waits => "new".into(),
            IssueState::NotTaken(why) => format!("not taken: {why}"),
            IssueState::HasAJob => "it has a job".into(),
        };
        lines.push(format!(
            "#{} {}: {state}",
            issue.number,
            text::line(&issue.title, 80)
        ));
    }
    Ok(lines)
}

fn change<T>(
    session: &Session,
    project: &Project,
    change: impl FnOnce(&mut Watches) -> T,
) -> Result<T> {
    session.refuse_agents("change a watch")?;
    session.home.create()?;
    let _alone = Watches::lock(&session.home, project, || session.progress(WAITING))?;
    let mut watches = Watches::read(&session.home, project)?;
    let result = change(&mut watches);
    if watches.next_look(Utc::now()).is_some() {
        (watches.env, watches.withheld) = session.env.storable();
    }
    watches.save(&session.home, project)?;
    jobs::remember(&session.home, project)?;
    Ok(result)
}

/// Has the daemon look after these jobs' pull requests, or with `None` all that there are. Returns
/// how many that are.
pub fn watch_pull_requests(session: &Session, dirs: Option<&[FocusDir]>) -> Result<usize> {
    let project = session.project()?;
    let is_meant = |dir: &FocusDir| dirs.is_none_or(|dirs| dirs.contains(dir));
    let jobs = log::load_all(&project)
        .filter(|(dir, job)| is_meant(dir) && job.pushed().is_some() && !job.is_dropped());
    let jobs: Vec<_> = jobs.map(|(_, job)| job).collect();
    if jobs.is_empty() {
        return Ok(0);
    }
    let gh = Gh::ready(&session.home, project.root(), &session.env)?;
    change(session, &project, |watches| {
        watches.repository = Some(gh.repository().clone());
        for job in &jobs {
            let watch = watches.pulls.entry(job.brief().uid.clone());
            let watch = watch.or_insert_with(|| pull::new_watch(job, job.choices().budget));
            watch.is_standing = true;
            watch.repairs = Default::default();
            watch.pace.hurry();
        }
    })?;
    Client::connect(session)?.watch(&project, session.env.clone())?;
    Ok(jobs.len())
}

/// Ends the watches of these jobs, or with no name every watch. Returns lines for the user.
pub fn unwatch(session: &Session, names: &[String]) -> Result<Vec<String>> {
    let project = session.project()?;
    let jobs = session
        .jobs(names)?
        .iter()
        .map(log::load_job)
        .collect::<Result<Vec<_>>>()?;
    change(session, &project, |watches| {
        if names.is_empty() {
            ensure!(
                watches.next_look(Utc::now()).is_some(),
                "nothing is watched here"
            );
            watches
                .labels
                .values_mut()
                .for_each(|it| it.terms.is_standing = false);
            watches.pulls.clear();
            return Ok(vec![
                "nothing is watched any more; jobs that are at work go on".into(),
            ]);
        }
        let mut lines = vec![];
        for job in &jobs {
            let (uid, name) = (&job.brief().uid, &job.brief().name);
            let was = if watches.pulls.contains_key(uid) {
                "is no longer"
            } else {
                "is not"
            };
            watches.end_for(uid);
            lines.push(format!("{name} {was} watched"));
        }
        Ok(lines)
    })?
}

/// Returns lines on what the daemon watches for the project, and on what is in the way.
pub fn what_is_watched(session: &Session) -> Result<Vec<String>> {
    let watches = Watches::read(&session.home, &session.project()?)?;
    let (mut watched, mut notes) = (vec![], vec![]);
    for (name, watch) in watches.labels.iter().filter(|(_, it)| it.terms.is_standing) {
        watched.push(format!("the label {}", text::line(name, 60)));
        notes.extend(
            watch
                .problem
                .iter()
                .map(|why| format!("The label cannot be read: {why}")),
        );
        notes.extend(label::passed_over(watch));
    }
    let pulls = watches.pulls.values().filter(|it| it.is_standing);
    watched.extend(pulls.map(|it| format!("the pull request of job {}", it.job.short())));
    if watched.is_empty() {
        return Ok(vec![]);
    }
    if Client::find(&session.home).is_ok_and(|daemon| daemon.is_none()) {
        notes.push("No daemon is running; `paircode daemon start` goes on watching.".into());
    }
    let watched = format!(
        "Watching {}. `paircode unwatch` ends that.",
        text::list(watched, ", ")
    );
    Ok([watched].into_iter().chain(notes).collect())
}
