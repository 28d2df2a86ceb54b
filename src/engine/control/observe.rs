//! Turns observations of the machine, the gates and the settings files into events.
//!
//! No agent can write to those files, so an edit is the user's and takes effect as it is.

use crate::engine::event::Event;
use crate::engine::ids::Time;
use crate::engine::input::{GateSighting, Observation, ObservedFiles, SettingsSighting};
use crate::engine::schedule::start;
use crate::engine::settings::choices::{Settings, ask_for_trust};
use crate::engine::state::focus::Focus;
use crate::engine::state::lifecycle::{Delay, GateFile, StartCondition, SteeringSource};

pub fn observe(focus: &Focus, observation: Observation, now: Time) -> Vec<Event> {
    match observation {
        Observation::Machine(machine) if machine != focus.machine => {
            vec![Event::MachineSeen { machine }]
        }
        Observation::Files(files) => observe_files(focus, &files, now),
        Observation::CannotWrite(error) if focus.control.end.is_none() => {
            let why =
                format!("cannot write to the disk ({error}); it goes on by itself once it can");
            change_hold(focus, Some(Delay::Problem(why)))
        }
        _ => vec![],
    }
}

fn observe_files(focus: &Focus, files: &ObservedFiles, now: Time) -> Vec<Event> {
    // Edits are taken when the job goes on.
    if focus.control.end.is_some() {
        return vec![];
    }
    let (mut events, hold) = match edited_settings(focus, &files.settings) {
        Ok(Some(settings)) => (
            configure(focus, settings),
            other_hold(focus, settings, files),
        ),
        Ok(None) => (vec![], other_hold(focus, &focus.settings, files)),
        Err(why) => (vec![], Some(Delay::Problem(why))),
    };
    for (path, sighting) in &files.gates {
        events.extend(observe_gate(focus, path, sighting));
    }
    events.extend(observe_neighbours(focus, hold, files, now));
    events
}

/// Returns the events for the job's hold, its turn and its queue's spending. A job that is held or
/// gated does not begin.
fn observe_neighbours(
    focus: &Focus,
    hold: Option<Delay>,
    files: &ObservedFiles,
    now: Time,
) -> Vec<Event> {
    let neighbours = &files.neighbours;
    let turn = focus.turn(neighbours.predecessor.as_ref(), now);
    let is_free = hold.is_none() && files.gates.is_empty();
    let mut events = match turn.filter(|_| is_free) {
        None => change_hold(focus, hold),
        Some(turn) => match start::take_turn(turn, !neighbours.queue_is_full) {
            Ok(events) => [change_hold(focus, None), events].concat(),
            Err(StartCondition::Size) => {
                change_hold(focus, Some(Delay::Turn(StartCondition::Size)))
            }
            Err(awaited) => return change_hold(focus, Some(Delay::Turn(awaited))),
        },
    };
    let usd = neighbours.others_spent_usd;
    let shares_a_budget = focus.queue_id().is_some() && focus.choices().budget.is_some();
    if shares_a_budget && usd != focus.schedule.others_spent_usd {
        events.insert(0, Event::OthersSpent { usd });
    }
    events
}

/// Returns the job's hold, other than a wait for its turn. A problem comes before a place in line.
fn other_hold(focus: &Focus, settings: &Settings, files: &ObservedFiles) -> Option<Delay> {
    let untrusted = settings.untrusted(&files.allowed);
    if !untrusted.is_empty() {
        return Some(Delay::Problem(ask_for_trust(&untrusted)));
    }
    let trouble = focus
        .control
        .trouble
        .as_ref()
        .map(|trouble| trouble.why.clone());
    let problem = focus.require_isolation().err();
    let problem = problem.or(files.problem.clone()).or(trouble);
    problem
        .map(Delay::Problem)
        .or_else(|| files.ahead.clone().map(Delay::Queue))
}

fn change_hold(focus: &Focus, hold: Option<Delay>) -> Vec<Event> {
    match hold {
        _ if hold == focus.control.delay => vec![],
        Some(hold) => vec![Event::Held { hold }],
        None => vec![Event::Released],
    }
}

fn observe_gate(focus: &Focus, path: &str, sighting: &GateSighting) -> Option<Event> {
    let known = focus.control.gates.get(path);
    match sighting {
        GateSighting::Stands(text) => {
            let source = SteeringSource::Gate(path.into());
            let steers =
                text.is_empty() || focus.control.steering.iter().any(|it| it.source == source);
            (known != Some(text) || !steers).then(|| Event::GateSeen {
                path: path.into(),
                text: text.clone(),
                doubted: false,
            })
        }
        GateSighting::Gone
            if known.is_some() && !focus.control.gates_to_write.contains_key(path) =>
        {
            Some(Event::GateLifted { path: path.into() })
        }
        GateSighting::Gone | GateSighting::Going => None,
    }
}

/// Returns the events by which the program asks for a gate in the focus's folder.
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
    if !focus.control.gates.contains_key(&path) {
        events.push(Event::GateSeen {
            path,
            text: String::new(),
            doubted: false,
        });
    }
    events
}

/// Returns the edited settings, or `None` if there is no edit. The error says what is wrong with
/// them.
fn edited_settings<'a>(
    focus: &Focus,
    sighting: &'a SettingsSighting,
) -> Result<Option<&'a Settings>, String> {
    let SettingsSighting::Changed { settings, .. } = sighting else {
        return Ok(None);
    };
    let settings = settings.as_ref().map_err(String::clone)?;
    check_flow(focus, settings)?;
    Ok(Some(settings))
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
    if settings.file.flow != before.file.flow && focus.flow.pending_stages.is_some() {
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
    // The edit may have fixed the agent, so its failures are forgotten.
    for agent in focus.agents.availabilities.keys() {
        if settings.roster.get(agent) != before.roster.get(agent) {
            events.push(Event::AvailabilityChanged {
                agent: agent.clone(),
                availability: Default::default(),
            });
        }
    }
    events
}
