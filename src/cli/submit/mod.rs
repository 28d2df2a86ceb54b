//! Hands a job to the daemon, once everything that could be known to fail has been checked.

mod access_lines;
mod documents;
mod preflight;
mod users_files;

use std::hash::BuildHasher;

use anyhow::{Context, Result, ensure};
use chrono::Utc;

pub use self::documents::Document;
use self::documents::attach;
use self::preflight::{Work, preflight};
use super::caller::refuse_agents;
use super::client::Client;
use super::exit::Usage;
use super::{records, tests_ahead};
use crate::daemon::protocol::Command;
use crate::daemon::settings::Sources;
use crate::engine::{Brief, Choices, Continues, End, Event, Focus, OwnChange, Settings, StageKind};
use crate::engine::{Conversation, Wish, WishedFlow, commands_to_trust};
use crate::report::journey;
use crate::store::env::Env;
use crate::store::log::{self, Record};
use crate::store::{FocusDir, Home, Project, concealed, files, focus_file, legacy, trust};
use crate::text;
use crate::workspace::copy::worktree;
use crate::workspace::tools::readiness::Place;
use crate::workspace::tools::verify;
use crate::workspace::{Keeping, Repo, checkpoint};

pub const TOPIC_LIMIT: usize = 256_000;

pub enum Kind {
    New {
        /// `None` leaves it to config.yaml.
        worktree: Option<bool>,
        conversation: Option<Conversation>,
    },
    Question,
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
    /// config.yaml says not to follow it.
    pub detaches: bool,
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
    let sources = Sources::read(&home, &submission.project)?;
    sources.job_config()?;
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
        Kind::Continue(dir) | Kind::Again(dir) => carry_on(&submission, dir, &sources, &home, &env),
        _ => open(submission, &sources, &home, &env),
    }
}

fn open(
    Submission {
        project,
        kind,
        words,
        flags,
        mut documents,
    }: Submission,
    sources: &Sources,
    home: &Home,
    env: &Env,
) -> Result<Submitted> {
    if words.trim().is_empty() {
        Err(Usage(
            "the topic is empty; say what to work on, as in `paircode drive \"add retries\"`"
                .into(),
        ))?;
    }
    let config = sources.job_config()?;
    let mut flags = sources.with_defaults(&flags, env)?;
    flags.topic = Some(words.clone());
    let (unnamed, draft) = (
        project.focus("focus-00-new")?,
        focus_file::render("", &flags),
    );
    let mut settings = sources.settings(&unnamed, &draft, None, &flags, env)?;
    // FOCUS.md shows the default, which a later `--autopilot` may raise unless the user names it.
    settings.choices.quiet = flags.quiet;
    let stages = settings.choices.flow().to_vec();
    let work = match kind {
        Kind::Review { fix: false, .. } => Work::OneReview,
        Kind::Question => Work::OneAnswerEach,
        _ => Work::Stages(&stages),
    };
    let mut banner = preflight(home, &project, &settings, work, env)?;
    if documents.iter().all(|document| document.brief) {
        documents.extend(documents::usual(&project, &settings.project.context)?);
    }

    let mut brief = Brief {
        uid: new_uid(),
        stood_in: project.stood_in(),
        question: matches!(kind, Kind::Question),
        ..Brief::default()
    };
    if let Kind::New { conversation, .. } = &kind {
        brief.conversation = conversation.clone();
    }
    let has_worktree =
        matches!(kind, Kind::New { worktree, .. } if worktree.or(config.worktree) == Some(true));
    let place = if has_worktree {
        Place::FreshCopy
    } else {
        Place::Checkout
    };
    settings.detected =
        verify::detect(&tests_ahead::package(&project, brief.stood_in.clone()), env);
    if stages.contains(&StageKind::Execute) {
        tests_ahead::can_start(&settings.verify_commands(), &project, place, env)?;
    }

    let scratch = tempfile::tempdir_in(home.root())?;
    let keeping = Keeping {
        include: settings.project.include.clone(),
        ..Keeping::default()
    };
    let repo = || {
        let state = home.project(project.root());
        let repo = Repo::open(project.root(), home.root(), &state, scratch.path(), env)?;
        anyhow::Ok(repo.keeping(keeping.clone()))
    };
    if has_worktree {
        banner.extend(users_files::with_worktree(&repo()?)?);
    } else if work.makes_copies(&settings.roster, env) {
        banner.extend(users_files::in_place(&repo()?)?);
    }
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
    records::arrange(&project, config.commit_records, env)?;
    let created = (|| {
        brief.name = dir.name.clone();
        if has_worktree {
            let tree = worktree::create(&repo()?, &home.worktrees(project.root()), &dir.name)?;
            banner.push(format!(
                "branch: {}, in {}",
                tree.branch,
                tree.path.display()
            ));
            brief.worktree = Some(tree);
        }
        let text = focus_file::render(&dir.name, &flags);
        dir.write("FOCUS.md", &text)?;
        settings.digest = sources.digest(&text);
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
        detaches: config.detach == Some(true),
    })
}

fn new_uid() -> String {
    format!(
        "{:016x}",
        std::hash::RandomState::new().hash_one(Utc::now())
    )
}

fn carry_on(
    submission: &Submission,
    dir: &FocusDir,
    sources: &Sources,
    home: &Home,
    env: &Env,
) -> Result<Submitted> {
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
    }
    // `--thorough` brings the rounds that it needs.
    if flags.quiet.is_some() {
        let so_far = known.as_ref().map_or(0, |focus| focus.choices().rounds());
        flags.rounds = flags.rounds.or(Some(flags.rounds().max(so_far)));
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
    let config = sources.job_config()?;
    records::arrange(&dir.project, config.commit_records, env)?;
    let text = files::read_text(&dir.focus_file(), files::SETTINGS_LIMIT)?;
    let text = text.context("FOCUS.md has just been removed; try again")?;
    let mut settings = sources.settings(
        dir,
        &text,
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
    let mut banner = preflight(home, &dir.project, &settings, Work::Stages(&ahead), env)?;
    let package = tests_ahead::package(&dir.project, focus.brief.stood_in.clone());
    settings.detected = verify::detect(&package, env);
    // Otherwise it may be alpha's change that keeps them from starting, and alpha's to mend.
    if ahead.contains(&StageKind::Execute)
        && !focus.alpha_has_written()
        && focus.brief.worktree.is_none()
    {
        tests_ahead::can_start(
            &settings.verify_commands(),
            &dir.project,
            Place::Checkout,
            env,
        )?;
    }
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
        detaches: config.detach == Some(true),
    })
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
