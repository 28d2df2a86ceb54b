//! What a job does when the user tells it something.

use super::continuation::ContinuePlan;
use super::{answers, crux_commands, feedback, observe};
use crate::engine::agents::availability::Availability;
use crate::engine::agents::replies::change_all_availabilities;
use crate::engine::delivery::dropping;
use crate::engine::delivery::{train, transfer};
use crate::engine::event::Event;
use crate::engine::ids::{FocusName, Time};
use crate::engine::input::TicketEdit;
use crate::engine::input::{
    Command, Continuation, ContinueRequest, CruxFiles, GateScope, OutsideChanges, Refusal,
    RequestedFlow,
};
use crate::engine::ledger::{Fate, FindingChange};
use crate::engine::settings::choices::StageKind;
use crate::engine::state::focus::Focus;
use crate::engine::state::lifecycle::{End, Limit};
use crate::engine::tracker::notes;

pub fn handle(focus: &Focus, command: Command, now: Time) -> Result<Vec<Event>, Refusal> {
    let name = &focus.brief.name;
    let leads_to_calls = matches!(
        command,
        Command::Resume { .. }
            | Command::Continue(_)
            | Command::Steer { .. }
            | Command::Answer(_)
            | Command::Reword(_)
            | Command::Reorder(_)
            | Command::SendBack(_)
            | Command::Clarify { .. }
    );
    if leads_to_calls {
        focus.require_not_dropped()?;
    }
    match command {
        Command::Drop => Ok(dropping::drop(focus, stop(focus))),
        Command::Undrop => dropping::undo(focus),
        Command::Resume { retry } => Ok(resume(focus, retry, now)),
        Command::Continue(continuation) => carry_on(focus, *continuation, now),
        Command::Steer { .. } if focus.control.end == Some(End::Done) => Err(Refusal(format!(
            "{name} is done; `paircode revise {} \"…\"` gives it more to do",
            name.short()
        ))),
        Command::Steer { text } => Ok(vec![Event::Steered { text }]),
        Command::Answer(answers) => answers::before_the_end(focus, &answers),
        Command::Reword(edit) => reword(focus, *edit, now),
        Command::Reorder(after) => reorder(focus, after, now),
        Command::Follow if focus.schedule.is_stranded => Ok(resume(focus, false, now)),
        Command::Follow => Ok(vec![]),
        Command::LeaveOff(why)
            if why == focus.delivery.left_off || focus.may_land(false).is_err() =>
        {
            Ok(vec![])
        }
        Command::LeaveOff(why) => Ok(vec![Event::LeftOff { why }]),
        Command::SendBack(request) => train::send_back(focus, request, now),
        Command::LiftGates(_) if focus.control.end.is_some() => Ok(vec![]),
        Command::LiftGates(scope) => Ok(lift_gates(focus, scope)),
        Command::Landed(landing) if focus.delivery.landings.last() == Some(&landing) => Ok(vec![]),
        Command::Landed(landing) => Ok(vec![Event::Landed { landing }]),
        Command::Applied if focus.delivery.unmerged.is_none() => Ok(vec![]),
        Command::Applied => Ok(vec![Event::MergedBack {
            unmerged: None,
            edited_meanwhile: vec![],
        }]),
        Command::Note(new) => Ok(notes::take(focus, new)),
        Command::Take(arrival) => transfer::take(focus, arrival),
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
            crux_commands::require_trust(focus, &allowed)?;
            let mut events = vec![crux_commands::clarify(focus, id, &text, &files)?];
            events.extend(change_all_availabilities(
                focus,
                Availability::allow_one_more_try,
            ));
            Ok(events)
        }
        Command::Decide { ruling, files } => {
            Ok(vec![crux_commands::decide(focus, &ruling, &files)?])
        }
        Command::Sync { files } => crux_commands::take_statuses(focus, &files),
    }
}

fn stop(focus: &Focus) -> Vec<Event> {
    if focus.control.end.is_none() || focus.control.sealing || focus.schedule.is_stranded {
        vec![Event::StopAsked]
    } else if focus.schedule.wrap_up.is_some() {
        vec![Event::WrappedUp]
    } else if focus.control.clarifying {
        vec![Event::ClarifyingStopped]
    } else {
        vec![]
    }
}

fn resume(focus: &Focus, retry: bool, now: Time) -> Vec<Event> {
    let mut events = vec![];
    if focus.control.end == Some(End::Done) {
        return events;
    }
    if focus.control.trouble.is_some() {
        events.push(Event::Troubled { trouble: None });
    }
    if focus.is_idle_until_told() || focus.control.stopping || retry {
        let retry = retry || focus.waits_for_resume();
        events.extend(bring_agents_back(focus, retry));
        if focus.control.end.is_some() && deadline_is_used_up(focus, now) {
            events.push(Event::DeadlineDropped);
        }
        events.push(Event::Resumed { retry });
    }
    events
}

/// Returns whether the job would end at once if it were resumed under its deadline.
fn deadline_is_used_up(focus: &Focus, now: Time) -> bool {
    focus.control.limit_reached == Some(Limit::Deadline)
        || focus.choices().until.is_some_and(|until| until <= now)
}

fn bring_agents_back(focus: &Focus, regardless_of_limits: bool) -> Vec<Event> {
    let change = if regardless_of_limits {
        Availability::after_forced_retry
    } else {
        Availability::after_resume
    };
    change_all_availabilities(focus, change)
}

fn carry_on(focus: &Focus, continuation: Continuation, now: Time) -> Result<Vec<Event>, Refusal> {
    let Continuation {
        settings,
        request,
        text,
        attachments,
        news,
        files,
    } = continuation;
    let name = &focus.brief.name;
    if !focus.is_idle_until_told() {
        let state = focus.state();
        return Err(Refusal(format!(
            "{name} is still {state}; use `paircode steer`, or `paircode stop` first"
        )));
    }
    let brings_only_words = news.is_empty() && attachments.is_empty();
    if brings_only_words && focus.changes_nothing(&request, &text) {
        return Ok(answers::keep_the_work(focus, &text));
    }
    let continues = focus.how_it_continues(&request)?;
    let builds = match &continues {
        ContinuePlan::WithStages(stages) => stages.contains(&StageKind::Execute),
        ContinuePlan::WhereItStood => false,
    };
    if !news.is_empty() && (!builds || focus.stage().is_some()) {
        return Err(Refusal(format!(
            "that needs a new `execute` stage; leave out --flow, and let {name} finish first"
        )));
    }
    let mut events = if request.is_an_answer {
        answers::after_the_end(focus, &text)?
    } else {
        crux_commands::take_edited_files(focus, &files)?
    };
    let retry = focus.waits_for_resume();
    events.extend(bring_agents_back(focus, retry));
    let mut configured = observe::configure(focus, &settings);
    match continues {
        ContinuePlan::WhereItStood => events.push(Event::Resumed { retry }),
        ContinuePlan::WithStages(stages) => {
            events.push(Event::Continued { stages, retry });
            // These stages were chosen after any edit of the flow, so it does not drop them.
            configured.retain(|event| *event != Event::FlowReset);
        }
    }
    events.extend(configured);
    if deadline_is_used_up(focus, now) && settings.choices.until == focus.choices().until {
        events.push(Event::DeadlineDropped);
    }
    events.extend(
        attachments
            .into_iter()
            .map(|attachment| Event::Attached { attachment }),
    );
    events.extend(news.update.map(|update| Event::UpdateAsked { update }));
    events.extend(feedback::findings(focus, news.feedback));
    events.extend(reopen_named(focus, &text));
    if !text.is_empty() {
        events.push(Event::Steered { text });
    }
    Ok(events)
}

fn reorder(focus: &Focus, after: Option<FocusName>, now: Time) -> Result<Vec<Event>, Refusal> {
    if !focus.awaits_turn() {
        let name = &focus.brief.name;
        return Err(Refusal(format!(
            "{name} has begun meanwhile, so its `after:` stays as it was; run `queue` again"
        )));
    }
    let mut events = vec![Event::Reordered { after }];
    if focus.schedule.is_stranded {
        events.extend(resume(focus, false, now));
    }
    Ok(events)
}

/// Passes an edit of the ticket on. A job that has ended takes it as a follow-up.
fn reword(focus: &Focus, edit: TicketEdit, now: Time) -> Result<Vec<Event>, Refusal> {
    let TicketEdit {
        marks,
        text: ticket,
        budget,
    } = edit;
    let text = format!("The topic has been corrected, and now reads:\n\n{ticket}");
    let mut events = vec![Event::TicketEdited { marks }];
    if focus.awaits_turn() && focus.choices().flow().is_empty() {
        events.push(Event::SizeForgotten);
    }
    if !focus.is_idle_until_told() {
        events.push(Event::Steered { text });
        return Ok(events);
    }
    let mut settings = focus.settings.clone();
    if let Some(budget) = budget {
        settings.choices.budget = Some(focus.cost_usd.unwrap_or_default() + budget);
    }
    let continuation = Continuation {
        settings,
        request: ContinueRequest {
            flow: RequestedFlow::Usual,
            instructs: true,
            is_an_answer: false,
            taken_over: false,
        },
        text,
        attachments: vec![],
        news: OutsideChanges::default(),
        files: CruxFiles::new(),
    };
    events.extend(carry_on(focus, continuation, now)?);
    Ok(events)
}

/// Reopens each finding that alpha put off and that the user now names, so that its reviewer rules
/// on the fix.
fn reopen_named(focus: &Focus, text: &str) -> Vec<Event> {
    let words: Vec<_> = text.split(|it: char| !it.is_alphanumeric()).collect();
    let put_off = focus.ledger.with_fate(Fate::FollowUp).map(|it| it.id);
    let named = put_off.filter(|id| words.contains(&id.to_string().as_str()));
    named
        .map(|finding| Event::Finding {
            finding,
            change: FindingChange::Reopened,
        })
        .collect()
}

fn lift_gates(focus: &Focus, scope: GateScope) -> Vec<Event> {
    let is_in_scope = |path: &&String| scope == GateScope::All || path.starts_with(&focus.folder());
    let paths = focus.control.gates.keys().filter(is_in_scope).cloned();
    paths.map(|path| Event::GateLifted { path }).collect()
}
