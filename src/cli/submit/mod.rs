//! Hands a job to the daemon, once everything that could be known to fail has been checked.

mod preflight;

use std::hash::BuildHasher;

use anyhow::{Context, Result, bail, ensure};
use chrono::Utc;

use self::preflight::preflight;
use super::Usage;
use super::client::Client;
use crate::daemon::protocol::Command;
use crate::daemon::settings::Sources;
use crate::engine::{Attachment, Brief, Choices, End, Event, Focus, Onward, OwnChange, Settings, Wish};
use crate::prompt::Templates;
use crate::report::journey;
use crate::store::env::Env;
use crate::store::log::{self, Record};
use crate::store::{FocusDir, Home, Project, config, files, focus_file, legacy, slug, trust};
use crate::text;
use crate::workspace::{Repo, checkpoint, worktree};

pub const TOPIC_LIMIT: usize = 256_000;
pub const CONTEXT_LIMIT: usize = 32_000_000;

pub struct Document {
    pub name: String,
    pub text: String,
    /// A host's summary of the conversation.
    pub brief: bool,
}

pub enum Kind {
    New {
        worktree: bool,
    },
    Review {
        base: Option<String>,
        fix: bool,
    },
    /// With `again`, the flow's stages run even if they have finished.
    Continue {
        dir: FocusDir,
        again: bool,
    },
}

pub struct Submission {
    pub project: Project,
    pub kind: Kind,
    /// The topic, or the new instructions.
    pub words: String,
    pub flags: Choices,
    pub documents: Vec<Document>,
}

pub struct Submitted {
    pub dir: FocusDir,
    /// How many events were there before.
    pub seen: usize,
    /// Who is on the roster, and what the job can take.
    pub banner: Vec<String>,
}

pub fn submit(mut submission: Submission) -> Result<Submitted> {
    super::refuse_agents("submit a job")?;
    if submission.words.len() > TOPIC_LIMIT {
        Err(Usage(format!(
            "the topic is over the limit of {}; put the long part in a file, and give it with --context",
            text::size(TOPIC_LIMIT)
        )))?;
    }
    let (home, env) = (Home::find()?, Env::current());
    home.create()?;
    config::read(&home)?;
    Templates::load(&submission.project)?;
    submission.words = env.secrets().redact(&submission.words);
    // What the user types is theirs, and needs no asking.
    trust::allow(
        &home,
        &submission.project,
        &trust::commands([].into_iter(), submission.flags.verify.as_deref()),
    )?;
    match &submission.kind {
        Kind::Continue { dir, again } => carry_on(&submission, dir, *again, &home, &env),
        _ => open(submission, &home, &env),
    }
}

fn open(
    Submission { project, kind, words, mut flags, documents }: Submission,
    home: &Home,
    env: &Env,
) -> Result<Submitted> {
    if words.trim().is_empty() {
        Err(Usage("the topic is empty; say what to work on, as in `paircode drive \"add retries\"`".into()))?;
    }
    flags.topic = Some(words.clone());
    let sources = |name: &str| {
        Ok::<_, anyhow::Error>(Sources {
            focus: focus_file::render(name, &flags),
            peers: peers_text(&project)?,
        })
    };
    let mut settings = sources("")?.settings(&project.focus("focus-00-new")?, None, &flags, env)?;
    let stages = settings.choices.flow().to_vec();
    let review_only = matches!(kind, Kind::Review { fix: false, .. });
    let mut banner = preflight(home, &project, &settings, &stages, review_only, env)?;

    let scratch = tempfile::tempdir_in(home.root())?;
    let repo = || Repo::open(project.root(), home.root(), &home.project(project.root()), scratch.path(), env);
    let mut brief = Brief { uid: new_uid(), ..Brief::default() };
    if let Kind::Review { base, fix } = &kind {
        let repo = repo()?;
        ensure!(
            !repo.private,
            "this folder is not in a git repository, so there is no change to review; run `git init`"
        );
        brief.review = Some(OwnChange { base: checkpoint::review_base(&repo, base.as_deref())?, fix: *fix });
    }
    let mut client = Client::connect(home)?;
    let dir = project.new_focus(&words)?;
    let created = (|| {
        brief.name = dir.name.clone();
        if matches!(kind, Kind::New { worktree: true }) {
            let tree = worktree::create(&repo()?, &home.worktrees(project.root()), &dir.name)?;
            banner.push(format!("branch: {}, in {}", tree.branch, tree.path.display()));
            brief.worktree = Some(tree);
        }
        let sources = sources(&dir.name)?;
        dir.write("FOCUS.md", &sources.focus)?;
        settings.digest = sources.digest();
        let attached =
            attach(&dir, &documents, env)?.into_iter().map(|attachment| Event::Attached { attachment });
        write_log(&dir, brief, settings, attached)
    })();
    created.inspect_err(|_| drop(files::remove(&dir.path())))?;
    client.tell(&dir, Command::Wake)?;
    Ok(Submitted { dir, seen: 0, banner })
}

fn new_uid() -> String {
    format!("{:016x}", std::hash::RandomState::new().hash_one(Utc::now()))
}

fn peers_text(project: &Project) -> Result<String> {
    Ok(files::read_text(&project.peers(), files::SETTINGS_LIMIT)?.unwrap_or_default())
}

fn carry_on(
    submission: &Submission,
    dir: &FocusDir,
    again: bool,
    home: &Home,
    env: &Env,
) -> Result<Submitted> {
    let (known, mut flags) = (log::load(dir)?, submission.flags.clone());
    let asked = flags.flow.take().filter(|flow| !flow.is_empty());
    if flags.autopilot() {
        flags.rounds.get_or_insert(20);
        flags.quiet.get_or_insert(3);
    }
    dir.project.init()?;
    if !dir.focus_file().exists() {
        let choices = known
            .as_ref()
            .map_or(Choices { topic: Some(legacy::topic(dir)), ..Choices::default() }, |focus| {
                focus.choices().clone()
            });
        dir.write("FOCUS.md", focus_file::render(&dir.name, &choices))?;
    }
    let sources = Sources::read(dir)?.context("FOCUS.md or peers.yaml has just been removed; try again")?;
    let mut settings = sources.settings(dir, known.as_ref().map(|focus| &focus.settings), &flags, env)?;
    settings.choices.until.take_if(|until| *until < Utc::now());
    let imports: Vec<_> = legacy::stages(dir)
        .into_iter()
        .map(|old| Event::Imported { stage: old.kind, text: old.text, sealed: old.sealed })
        .collect();
    let focus = known.clone().unwrap_or_else(|| {
        settings.choices.topic = Some(legacy::topic(dir));
        let mut focus = Focus::open(
            Brief { name: dir.name.clone(), uid: new_uid(), ..Brief::default() },
            settings.clone(),
            Utc::now(),
        );
        imports.iter().for_each(|event| focus.apply(Utc::now(), event));
        focus
    });
    let wish = Wish {
        flow: asked,
        again,
        instructs: !submission.words.trim().is_empty(),
        taken_over: known.is_none(),
    };
    let stages = match focus.onward(wish) {
        Onward::Resume => None,
        Onward::Stages(stages) => Some(stages),
        Onward::Nothing => bail!(
            "{} is finished; say what more to do, as in `paircode drive --continue \"also …\"`",
            dir.name
        ),
    };
    let ahead: Vec<_> = focus
        .stage()
        .map(|stage| stage.kind)
        .into_iter()
        .chain(stages.clone().or(focus.remaining()).unwrap_or_default())
        .collect();
    let mut banner = preflight(home, &dir.project, &settings, &ahead, false, env)?;
    let mut client = Client::connect(home)?;
    if known.is_none() {
        let at_rest = Event::Ended { end: End::Stopped("taken over from its files".into()) };
        write_log(dir, focus.brief.clone(), settings.clone(), imports.into_iter().chain([at_rest]))?;
    }
    let (text, attachments) = (submission.words.trim().to_owned(), attach(dir, &submission.documents, env)?);
    banner.extend(
        client.tell(dir, Command::Continue { settings: Box::new(settings), stages, text, attachments })?,
    );
    Ok(Submitted { dir: dir.clone(), seen: focus.seq + usize::from(known.is_none()), banner })
}

/// Copies the documents into the focus, so that the job no longer depends on where they were.
fn attach(dir: &FocusDir, documents: &[Document], env: &Env) -> Result<Vec<Attachment>> {
    let before = files::names(&dir.path().join("context")).len();
    let copy = |(index, document): (usize, &Document)| {
        let file = format!(
            "context/{:02}-{}.md",
            before + index + 1,
            slug(document.name.rsplit('/').next().unwrap_or_default().trim_end_matches(".md"))
        );
        dir.write(&file, env.secrets().redact(&document.text))?;
        Ok(Attachment { name: document.name.clone(), file, brief: document.brief })
    };
    documents.iter().enumerate().map(copy).collect()
}

fn write_log(
    dir: &FocusDir,
    brief: Brief,
    settings: Settings,
    events: impl Iterator<Item = Event>,
) -> Result<()> {
    let at = Utc::now();
    let mut focus = Focus::open(brief.clone(), settings.clone(), at);
    let opened = Event::Opened { brief, settings: Box::new(settings) };
    let mut records =
        vec![Record { v: log::FORMAT, at, told: journey::lines(&focus, &opened), event: opened }];
    for event in events {
        focus.apply(at, &event);
        let told = if matches!(event, Event::Ended { .. }) { vec![] } else { journey::lines(&focus, &event) };
        records.push(Record { v: log::FORMAT, at, told, event });
    }
    Ok(dir.write("events.jsonl", log::encode(&records)?)?)
}
