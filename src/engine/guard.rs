//! What is made of the files by which the human steers a job.
//!
//! They are inside the project, where alpha's code can write. An edit that it could have made may
//! pause the job or make it stricter. It does nothing else until the human confirms it.

use super::event::Event;
use super::focus::Focus;
use super::ids::{FindingId, Time};
use super::input::{Files, GateSighting, Observation, SettingsSighting};
use super::ledger::CruxEdit;
use super::lifecycle::{GateFile, Hold, SettingsDoubt};
use super::settings::{Settings, ask_for_trust};
use super::start;

pub fn observe(focus: &Focus, observation: Observation, now: Time) -> Vec<Event> {
    match observation {
        Observation::Machine(machine) if machine != focus.machine => {
            vec![Event::MachineSeen { machine }]
        }
        Observation::GitCommands(commands) if focus.git_commands.is_none() => {
            vec![Event::GitPinned { commands }]
        }
        Observation::Files(files) => observe_files(focus, &files, now),
        Observation::CannotWrite(error) if focus.end.is_none() => {
            let why =
                format!("cannot write to the disk ({error}); it goes on by itself once it can");
            change_hold(focus, Some(Hold::Problem(why)))
        }
        _ => vec![],
    }
}

/// Who could have made an edit that a look has found.
#[derive(Clone, Copy, PartialEq)]
enum Editor {
    OnlyTheHuman,
    AlphaToo,
}

fn observe_files(focus: &Focus, files: &Files, now: Time) -> Vec<Event> {
    let exposed = focus.exposed || focus.is_exposing() || files.exposed_by_others;
    let editor = if exposed {
        Editor::AlphaToo
    } else {
        Editor::OnlyTheHuman
    };
    let mut events = vec![];
    for (finding, digest) in &files.cruxes {
        events.extend(observe_crux(focus, *finding, digest.as_deref(), editor));
    }
    let settings = observe_settings(focus, &files.settings, editor);
    events.extend(settings.events);
    if focus.end.is_none() {
        for (path, sighting) in &files.gates {
            events.extend(observe_gate(focus, path, sighting, editor));
        }
        let hold = settings
            .hold
            .or_else(|| other_hold(focus, settings.in_force, files));
        events.extend(observe_neighbours(focus, hold, files, now));
    }
    if focus.exposed && !focus.is_exposing() {
        events.push(Event::Secured);
    }
    events
}

/// A job that is held or gated does not take its turn.
fn observe_neighbours(focus: &Focus, hold: Option<Hold>, files: &Files, now: Time) -> Vec<Event> {
    let neighbours = &files.neighbours;
    let turn = focus.turn(neighbours.predecessor.as_ref(), now);
    let is_free = hold.is_none() && files.gates.is_empty();
    let mut events = match turn.filter(|_| is_free) {
        None => change_hold(focus, hold),
        Some(turn) => match start::take_turn(turn, !neighbours.queue_is_full) {
            Ok(event) => [change_hold(focus, None), vec![event]].concat(),
            Err(awaited) => return change_hold(focus, Some(Hold::Turn(awaited))),
        },
    };
    let usd = neighbours.others_spent_usd;
    let shares_a_budget = focus.queue_id().is_some() && focus.choices().budget.is_some();
    if shares_a_budget && usd != focus.others_spent_usd {
        events.insert(0, Event::OthersSpent { usd });
    }
    events
}

/// The queue gives way to any other hold.
fn other_hold(focus: &Focus, settings: &Settings, files: &Files) -> Option<Hold> {
    let untrusted = settings.untrusted(&files.allowed);
    if !untrusted.is_empty() {
        return Some(Hold::Problem(ask_for_trust(&untrusted)));
    }
    let trouble = focus.trouble.as_ref().map(|trouble| trouble.why.clone());
    let problem = files.problem.clone().or(trouble);
    problem
        .map(Hold::Problem)
        .or_else(|| files.ahead.clone().map(Hold::Queue))
}

fn change_hold(focus: &Focus, hold: Option<Hold>) -> Vec<Event> {
    match hold {
        _ if hold == focus.hold => vec![],
        Some(hold) => vec![Event::Held { hold }],
        None => vec![Event::Released],
    }
}

fn observe_gate(focus: &Focus, path: &str, sighting: &GateSighting, editor: Editor) -> Vec<Event> {
    let known = focus.gates.get(path);
    if let GateSighting::Stands(text) = sighting {
        if known.is_some_and(|gate| gate.text == *text) {
            return vec![];
        }
        let changes_no_text = known.is_none() && text.is_empty();
        let announced = focus.gates_announced.get(path) == Some(text);
        let doubted = editor == Editor::AlphaToo && !changes_no_text && !announced;
        return vec![Event::GateSeen {
            path: path.into(),
            text: text.clone(),
            doubted,
        }];
    }
    let Some(gate) = known else { return vec![] };
    let path = path.to_owned();
    match sighting {
        _ if focus.gates_to_write.contains_key(&path) => vec![],
        GateSighting::JustGone if editor == Editor::AlphaToo => {
            let why = "the gate was removed while alpha could write, and has been put back";
            vec![
                Event::GateOrdered {
                    gate: GateFile {
                        path,
                        why: why.into(),
                        text: gate.text.clone(),
                    },
                },
                Event::Noted {
                    text: format!("{why}; if that was you, run `paircode resume`"),
                },
            ]
        }
        GateSighting::Gone if gate.doubted && !gate.text.is_empty() => {
            vec![
                Event::GateTextWithheld {
                    path: path.clone(),
                    text: gate.text.clone(),
                },
                Event::GateLifted { path },
            ]
        }
        GateSighting::Gone => vec![Event::GateLifted { path }],
        _ => vec![],
    }
}

/// A gate of the program's own, in the focus's folder.
pub fn ask_for_gate(focus: &Focus, name: String, why: String) -> Vec<Event> {
    let gate = GateFile {
        path: focus.folder() + &name,
        why: why.clone(),
        text: String::new(),
    };
    vec![Event::GateAsked { name, why }, Event::GateOrdered { gate }]
}

pub fn gate_written(focus: &Focus, path: String) -> Vec<Event> {
    let mut events = vec![Event::GateWritten { path: path.clone() }];
    if !focus.gates.contains_key(&path) {
        events.push(Event::GateSeen {
            path,
            text: String::new(),
            doubted: false,
        });
    }
    events
}

fn observe_crux(
    focus: &Focus,
    finding: FindingId,
    digest: Option<&str>,
    editor: Editor,
) -> Option<Event> {
    let known = focus.ledger.get(finding)?.crux.as_ref()?.edit.as_ref();
    if known.map(|edit| edit.digest.as_str()) == digest {
        return None;
    }
    // What alpha wrote may still be there under the human's later edit.
    let doubted = editor == Editor::AlphaToo || known.is_some_and(|edit| edit.doubted);
    let edit = digest.map(|digest| CruxEdit {
        digest: digest.into(),
        doubted,
    });
    Some(Event::CruxEdited { finding, edit })
}

struct SettingsEffect<'a> {
    events: Vec<Event>,
    hold: Option<Hold>,
    in_force: &'a Settings,
}

fn observe_settings<'a>(
    focus: &'a Focus,
    sighting: &'a SettingsSighting,
    editor: Editor,
) -> SettingsEffect<'a> {
    let keep = |doubt: Option<SettingsDoubt>, hold| {
        let events = if doubt == focus.settings_doubt {
            vec![]
        } else {
            vec![Event::SettingsDoubted { doubt }]
        };
        SettingsEffect {
            events,
            hold,
            in_force: &focus.settings,
        }
    };
    let (digest, settings) = match sighting {
        SettingsSighting::Unchanged => return keep(None, None),
        SettingsSighting::Missing => return keep(doubt_about(focus, "", editor), None),
        SettingsSighting::Changed { digest, settings } => (digest, settings),
    };
    let doubt = doubt_about(focus, digest, editor);
    let settings = match settings {
        Ok(settings) => settings,
        Err(why) => return keep(doubt, Some(Hold::Problem(why.clone()))),
    };
    if let Err(why) = check_flow(focus, settings) {
        return keep(doubt, Some(Hold::Problem(why)));
    }
    if matches!(doubt, Some(SettingsDoubt::Doubted(_))) && focus.settings.loosened_by(settings) {
        return keep(doubt, Some(Hold::Unconfirmed));
    }
    if focus.end.is_some() {
        // They are taken when the job goes on.
        return keep(
            doubt.filter(|doubt| matches!(doubt, SettingsDoubt::Confirmed(_))),
            None,
        );
    }
    SettingsEffect {
        events: configure(focus, settings),
        hold: None,
        in_force: settings,
    }
}

/// A doubt lasts through later edits, since what alpha wrote may still be there under them.
fn doubt_about(focus: &Focus, digest: &str, editor: Editor) -> Option<SettingsDoubt> {
    match &focus.settings_doubt {
        Some(SettingsDoubt::Confirmed(confirmed)) if confirmed == digest => {
            focus.settings_doubt.clone()
        }
        Some(SettingsDoubt::Doubted(_)) => Some(SettingsDoubt::Doubted(digest.into())),
        _ if editor == Editor::AlphaToo => Some(SettingsDoubt::Doubted(digest.into())),
        _ => None,
    }
}

fn check_flow(focus: &Focus, settings: &Settings) -> Result<(), String> {
    if focus.review_only() {
        return Ok(());
    }
    let mut ahead = focus.remaining().unwrap_or_default();
    ahead.extend(focus.stage().map(|stage| stage.kind));
    if settings.choices.flow != focus.choices().flow {
        ahead.extend(settings.choices.flow());
    }
    focus.machine.check_flow(&settings.roster, &ahead)
}

/// Puts new settings in force.
pub fn configure(focus: &Focus, settings: &Settings) -> Vec<Event> {
    let before = &focus.settings;
    let mut events = vec![Event::Configured {
        settings: Box::new(settings.clone()),
    }];
    if settings.file.flow != before.file.flow && focus.queue.is_some() {
        events.push(Event::FlowReset);
    }
    if settings.choices.verify != before.choices.verify
        || !settings.project.tests_alike(&before.project)
    {
        events.push(Event::VerifyOutdated);
    }
    let words = |settings: &Settings| {
        (
            settings.choices.topic.clone(),
            settings.choices.notes.clone(),
        )
    };
    if words(settings) != words(before) {
        events.push(Event::Rebriefed);
    }
    // A changed agent may be the mended one, so it starts afresh.
    for agent in focus.availabilities.keys() {
        if settings.roster.get(agent) != before.roster.get(agent) {
            events.push(Event::AvailabilityChanged {
                agent: agent.clone(),
                availability: Default::default(),
            });
        }
    }
    events
}
