//! What a job does when the human tells it something.

use super::availability::Availability;
use super::continuation::Onward;
use super::event::Event;
use super::focus::Focus;
use super::input::{Command, Continuation, GateScope, Refusal};
use super::lifecycle::{End, Limit, SettingsDoubt};
use super::replies::change_all_availabilities;
use super::{decide, guard};

pub fn handle(focus: &Focus, command: Command) -> Result<Vec<Event>, Refusal> {
    let name = &focus.brief.name;
    match command {
        Command::Resume { retry } => Ok(resume(focus, retry)),
        Command::Continue(continuation) => carry_on(focus, *continuation),
        Command::Steer { .. } if focus.end == Some(End::Done) => Err(Refusal(format!(
            "{name} is done; `paircode drive --continue \"more\"` carries it on"
        ))),
        Command::Steer { text } => Ok(vec![Event::Steered { text }]),
        // The human's words are added to what the gate holds, and they have not vouched for that.
        Command::AnnounceGate { path, .. }
            if focus.gates.get(&path).is_some_and(|gate| gate.doubted) =>
        {
            Ok(vec![])
        }
        Command::AnnounceGate { path, text } => Ok(vec![Event::GateAnnounced { path, text }]),
        Command::LiftGates(_) if focus.end.is_some() => Ok(vec![]),
        Command::LiftGates(scope) => Ok(lift_gates(focus, scope)),
        Command::Stop => Ok(stop(focus)),
        Command::Seal if focus.stage().is_none() => {
            Err(Refusal(format!("{name} has no stage under way")))
        }
        Command::Seal => Ok(vec![Event::SealAsked]),
        Command::Clarify {
            id,
            text,
            files,
            allowed,
        } => {
            decide::require_trust(focus, &allowed)?;
            let mut events = vec![decide::clarify(focus, id, &text, &files)?];
            events.extend(change_all_availabilities(
                focus,
                Availability::allow_one_more_try,
            ));
            Ok(events)
        }
        Command::Decide { ruling, files } => Ok(vec![decide::decide(focus, &ruling, &files)?]),
        Command::Sync { files } => decide::take_statuses(focus, &files),
    }
}

fn stop(focus: &Focus) -> Vec<Event> {
    if focus.end.is_none() || focus.sealing {
        vec![Event::StopAsked]
    } else if focus.clarifying {
        vec![Event::ClarifyingStopped]
    } else {
        vec![]
    }
}

/// `paircode resume` is also how the human vouches for edits that alpha could have made.
fn resume(focus: &Focus, retry: bool) -> Vec<Event> {
    let mut events = vec![];
    if let Some(SettingsDoubt::Doubted(digest)) = &focus.settings_doubt {
        events.push(Event::SettingsDoubted {
            doubt: Some(SettingsDoubt::Confirmed(digest.clone())),
        });
    }
    if focus.end == Some(End::Done) {
        return events;
    }
    if focus.trouble.is_some() {
        events.push(Event::Troubled { trouble: None });
    }
    if focus.stands_still() || focus.stopping || retry {
        let retry = retry || focus.parked();
        events.extend(bring_agents_back(focus, retry));
        if focus.winding == Some(Limit::Deadline) && focus.end.is_some() {
            events.push(Event::DeadlineDropped);
        }
        events.push(Event::Resumed { retry });
    }
    events
}

fn bring_agents_back(focus: &Focus, regardless_of_limits: bool) -> Vec<Event> {
    let change = if regardless_of_limits {
        Availability::after_forced_retry
    } else {
        Availability::after_resume
    };
    change_all_availabilities(focus, change)
}

fn carry_on(focus: &Focus, continuation: Continuation) -> Result<Vec<Event>, Refusal> {
    let Continuation {
        settings,
        wish,
        text,
        attachments,
        files,
    } = continuation;
    let name = &focus.brief.name;
    if !focus.stands_still() {
        let state = focus.state();
        return Err(Refusal(format!(
            "{name} is still {state}; use `paircode steer`, or `paircode stop` first"
        )));
    }
    if matches!(focus.settings_doubt, Some(SettingsDoubt::Doubted(_)))
        && settings.digest != focus.settings.digest
    {
        return Err(Refusal(
            "FOCUS.md, peers.yaml or a prompt changed while alpha could write to them; if that was you, \
             run `paircode resume` first, and if not, undo the change"
                .into(),
        ));
    }
    let onward = focus.onward(&wish)?;
    let mut events = decide::take_edited_files(focus, &files)?;
    let retry = focus.parked();
    events.extend(bring_agents_back(focus, retry));
    let mut configured = guard::configure(focus, &settings);
    match onward {
        Onward::Resume => events.push(Event::Resumed { retry }),
        Onward::Stages(stages) => {
            events.push(Event::Continued { stages, retry });
            // These stages were chosen after any edit of the flow, so it does not drop them.
            configured.retain(|event| *event != Event::FlowReset);
        }
    }
    events.extend(configured);
    if focus.winding == Some(Limit::Deadline) && settings.choices.until == focus.choices().until {
        events.push(Event::DeadlineDropped);
    }
    events.extend(
        attachments
            .into_iter()
            .map(|attachment| Event::Attached { attachment }),
    );
    if !text.is_empty() {
        events.push(Event::Steered { text });
    }
    Ok(events)
}

fn lift_gates(focus: &Focus, scope: GateScope) -> Vec<Event> {
    let mut events = vec![];
    for (path, gate) in &focus.gates {
        let is_own = path.starts_with(&focus.folder());
        if scope == GateScope::Own && (!is_own || gate.doubted) {
            continue;
        }
        if gate.doubted {
            events.push(Event::GateConfirmed { path: path.clone() });
        }
        events.push(Event::GateLifted { path: path.clone() });
    }
    events
}
