//! Hands a job to the daemon, once everything that could be known to fail has been checked.

mod preflight;

use std::hash::BuildHasher;

use anyhow::{Context, Result, ensure};
use chrono::Utc;

use self::preflight::preflight;
use super::caller::refuse_agents;
use super::client::Client;
use super::exit::Usage;
use crate::daemon::protocol::Command;
use crate::daemon::settings::Sources;
use crate::engine::{
    Attachment, Brief, Choices, Continues, End, Event, Focus, OwnChange, Settings,
};
use crate::engine::{Wish, WishedFlow, commands_to_trust};
use crate::report::journey;
use crate::store::env::Env;
use crate::store::log::{self, Record};
use crate::store::{
    FocusDir, Home, Project, concealed, config, files, focus_file, legacy, slug, trust,
};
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
    Continue(FocusDir),
    /// The flow's stages run even if they have finished.
    Again(FocusDir),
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
    refuse_agents("submit a job")?;
    if submission.words.len() > TOPIC_LIMIT {
        Err(Usage(format!(
            "the topic is over the limit of {}; put the long part in a file, and give it with \
             --context",
            text::size(TOPIC_LIMIT)
        )))?;
    }
    let home = Home::find()?;
    let mut env = Env::current();
    home.create()?;
    config::read(&home)?;
    if let Some(typed) = submission.flags.verify.take() {
        concealed::keep_typed(&typed, &mut env);
        let command = concealed::conceal(&typed, &env);
        concealed::find_in(&env.clone(), &command, &mut env);
        submission.flags.verify = Some(command);
    }
    submission.words = env.secrets().redact(&submission.words);
    // What the user types is theirs, and needs no asking.
    trust::allow(
        &home,
        &submission.project,
        &commands_to_trust([].into_iter(), submission.flags.verify.as_deref()),
    )?;
    match &submission.kind {
        Kind::Continue(dir) | Kind::Again(dir) => carry_on(&submission, dir, &home, &env),
        _ => open(submission, &home, &env),
    }
}

fn open(
    Submission {
        project,
        kind,
        words,
        mut flags,
        documents,
    }: Submission,
    home: &Home,
    env: &Env,
) -> Result<Submitted> {
    if words.trim().is_empty() {
        Err(Usage(
            "the topic is empty; say what to work on, as in `paircode drive \"add retries\"`"
                .into(),
        ))?;
    }
    flags.topic = Some(words.clone());
    let sources = |name: &str| {
        Ok::<_, anyhow::Error>(Sources {
            focus: focus_file::render(name, &flags),
            peers: peers_text(&project)?,
            prompts: project.read_prompts()?,
        })
    };
    let mut settings = sources("")?.settings(&project.focus("focus-00-new")?, None, &flags, env)?;
    let stages = settings.choices.flow().to_vec();
    let review_only = matches!(kind, Kind::Review { fix: false, .. });
    let mut banner = preflight(home, &project, &settings, &stages, review_only, env)?;

    let scratch = tempfile::tempdir_in(home.root())?;
    let repo = || {
        Repo::open(
            project.root(),
            home.root(),
            &home.project(project.root()),
            scratch.path(),
            env,
        )
    };
    let mut brief = Brief {
        uid: new_uid(),
        ..Brief::default()
    };
    if let Kind::Review { base, fix } = &kind {
        let repo = repo()?;
        ensure!(
            !repo.private,
            "this folder is not in a git repository, so there is no change to review; run `git \
             init`"
        );
        brief.review = Some(OwnChange {
            base: checkpoint::review_base(&repo, base.as_deref())?,
            fix: *fix,
        });
    }
    let mut client = Client::connect(home)?;
    let dir = project.new_focus(&words)?;
    let created = (|| {
        brief.name = dir.name.clone();
        if matches!(kind, Kind::New { worktree: true }) {
            let tree = worktree::create(&repo()?, &home.worktrees(project.root()), &dir.name)?;
            banner.push(format!(
                "branch: {}, in {}",
                tree.branch,
                tree.path.display()
            ));
            brief.worktree = Some(tree);
        }
        let sources = sources(&dir.name)?;
        dir.write("FOCUS.md", &sources.focus)?;
        settings.digest = sources.digest();
        let attached = attach(&dir, &documents, env)?
            .into_iter()
            .map(|attachment| Event::Attached { attachment });
        write_log(&dir, brief, settings, attached)
    })();
    created.inspect_err(|_| drop(files::remove(&dir.path())))?;
    client.tell_from(env.clone(), &dir, Command::Wake)?;
    Ok(Submitted {
        dir,
        seen: 0,
        banner,
    })
}

fn new_uid() -> String {
    format!(
        "{:016x}",
        std::hash::RandomState::new().hash_one(Utc::now())
    )
}

fn peers_text(project: &Project) -> Result<String> {
    Ok(files::read_text(&project.peers(), files::SETTINGS_LIMIT)?.unwrap_or_default())
}

fn carry_on(submission: &Submission, dir: &FocusDir, home: &Home, env: &Env) -> Result<Submitted> {
    let (known, mut flags) = (log::load(dir)?, submission.flags.clone());
    let flow = match (
        flags.flow.take().filter(|flow| !flow.is_empty()),
        &submission.kind,
    ) {
        (None, _) => WishedFlow::Usual,
        (Some(stages), Kind::Again(_)) => WishedFlow::Again(stages),
        (Some(stages), _) => WishedFlow::Unfinished(stages),
    };
    if flags.autopilot() {
        flags.rounds.get_or_insert(20);
        flags.quiet.get_or_insert(3);
    }
    dir.project.init()?;
    if !dir.focus_file().exists() {
        let choices = known.as_ref().map_or(
            Choices {
                topic: Some(legacy::topic(dir)),
                ..Choices::default()
            },
            |focus| focus.choices().clone(),
        );
        dir.write("FOCUS.md", focus_file::render(&dir.name, &choices))?;
    }
    let sources =
        Sources::read(dir)?.context("FOCUS.md or peers.yaml has just been removed; try again")?;
    let mut settings = sources.settings(
        dir,
        known.as_ref().map(|focus| &focus.settings),
        &flags,
        env,
    )?;

    let imports: Vec<_> = legacy::stages(dir)
        .into_iter()
        .map(|old| Event::Imported {
            stage: old.kind,
            text: old.text,
            sealed: old.sealed,
        })
        .collect();
    let focus = known.clone().unwrap_or_else(|| {
        settings.choices.topic = Some(legacy::topic(dir));
        let mut focus = Focus::open(
            Brief {
                name: dir.name.clone(),
                uid: new_uid(),
                ..Brief::default()
            },
            settings.clone(),
            Utc::now(),
        );
        for event in imports.iter() {
            focus.apply(Utc::now(), event);
        }
        focus
    });
    let wish = Wish {
        flow,
        instructs: !submission.words.trim().is_empty(),
        taken_over: known.is_none(),
    };
    let mut ahead: Vec<_> = focus.stage().map(|stage| stage.kind).into_iter().collect();
    ahead.extend(match focus.how_it_continues(&wish)? {
        Continues::WhereItStood => focus.remaining().unwrap_or_default(),
        Continues::WithStages(stages) => stages,
    });
    let mut banner = preflight(home, &dir.project, &settings, &ahead, false, env)?;
    let mut client = Client::connect(home)?;
    if known.is_none() {
        let at_rest = Event::Ended {
            end: End::Stopped("taken over from its files".into()),
            caveats: vec![],
        };
        write_log(
            dir,
            focus.brief.clone(),
            settings.clone(),
            imports.into_iter().chain([at_rest]),
        )?;
    }
    let (text, attachments) = (
        submission.words.trim().to_owned(),
        attach(dir, &submission.documents, env)?,
    );
    let command = Command::Continue {
        settings: Box::new(settings),
        wish,
        text,
        attachments,
    };
    banner.extend(client.tell_from(env.clone(), dir, command)?);
    Ok(Submitted {
        dir: dir.clone(),
        seen: if known.is_none() {
            focus.seq + 1
        } else {
            focus.seq
        },
        banner,
    })
}

/// Copies the documents into the focus, so that the job no longer depends on where they were.
fn attach(dir: &FocusDir, documents: &[Document], env: &Env) -> Result<Vec<Attachment>> {
    let before = files::names(&dir.path().join("context")).len();
    let copy = |(index, document): (usize, &Document)| {
        let file = format!(
            "context/{:02}-{}.md",
            before + index + 1,
            slug(
                document
                    .name
                    .rsplit('/')
                    .next()
                    .unwrap_or_default()
                    .trim_end_matches(".md")
            )
        );
        dir.write(&file, env.secrets().redact(&document.text))?;
        Ok(Attachment {
            name: document.name.clone(),
            file,
            brief: document.brief,
        })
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
    let opened = Event::Opened {
        brief,
        settings: Box::new(settings),
    };
    let mut records = Record::batch(at, vec![opened], |event| journey::lines(&focus, event));
    for event in events {
        focus.apply(at, &event);
        let is_told = !matches!(event, Event::Ended { .. });
        records.extend(Record::batch(at, vec![event], |event| {
            if is_told {
                journey::lines(&focus, event)
            } else {
                vec![]
            }
        }));
    }
    Ok(dir.write("events.jsonl", log::encode(&records)?)?)
}
