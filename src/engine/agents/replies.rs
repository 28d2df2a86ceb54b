//! What a call's result leads to: whether it counts, new versions, answers, findings and strikes.

use super::availability::Availability;
use super::call::{Call, CallOrder, CallResult, Failure, Judgement, Step};
use super::reply::{Objection, Position, Reply, ReplyBlock, Stance, Unclear};
use crate::engine::event::Event;
use crate::engine::ids::{AgentId, CallId, Time, VersionId};
use crate::engine::input::CallReport;
use crate::engine::ledger::Fate;
use crate::engine::ledger::argument::{self, ReviewScope};
use crate::engine::ledger::review::{self, PeerReview};
use crate::engine::state::focus::Focus;
use crate::engine::state::stage::{Origin, Phase, Stage};

pub fn call_ended(focus: &Focus, call: &Call, report: CallReport, now: Time) -> Vec<Event> {
    let CallReport {
        result,
        usage,
        fork_left,
    } = report;
    let mut events = vec![Event::CallEnded {
        call: call.id,
        result: result.clone(),
        usage,
    }];
    if let Some(commit) = fork_left {
        events.push(Event::ForkKept {
            call: call.id,
            commit,
        });
    }
    let broken = call.order.repairs.and_then(|id| focus.call(id));
    events.extend(match (&result, broken) {
        (CallResult::Held, _) => {
            change_availability(focus, &call.order.agent, Availability::after_success)
        }
        // A repair and the call that it repairs are one turn, and earn one strike.
        (CallResult::Failed(failure), Some(broken)) if !failure.keeps_turn() => {
            settle(focus, broken, &broken.reply)
        }
        // A repair that had no fair chance is made again, so that the reply is not paid for twice.
        (CallResult::Failed(failure), _) => failed(focus, call, failure, now),
        (CallResult::Replied(repair), Some(broken)) => repaired(focus, call, broken, repair),
        (CallResult::Replied(reply), None) if needs_repair(&call.order, reply.block.as_ref()) => {
            vec![]
        }
        (CallResult::Replied(reply), None) => settle(focus, call, reply),
    });
    events
}

fn failed(focus: &Focus, call: &Call, failure: &Failure, now: Time) -> Vec<Event> {
    // The next try gets the brief instead of the conversation, so this failure does not count.
    if call.sent.branched && failure.may_lie_in_the_request() {
        return vec![];
    }
    change_availability(focus, &call.order.agent, |before| {
        before.after_failure(failure, now, focus.choices())
    })
}

/// Returns the event for a change to an agent's availability, or none if nothing changes.
pub fn change_availability(
    focus: &Focus,
    agent: &AgentId,
    change: impl FnOnce(Availability) -> Availability,
) -> Vec<Event> {
    let before = focus.availability(agent);
    let availability = change(before.clone());
    if availability == before {
        vec![]
    } else {
        vec![Event::AvailabilityChanged {
            agent: agent.clone(),
            availability,
        }]
    }
}

pub fn change_all_availabilities(
    focus: &Focus,
    change: fn(Availability) -> Availability,
) -> Vec<Event> {
    focus
        .agents
        .availabilities
        .keys()
        .flat_map(|agent| change_availability(focus, agent, change))
        .collect()
}

pub fn drafts_opened(focus: &Focus, drafts: Vec<(CallId, Option<Reply>)>) -> Vec<Event> {
    let mut settled = vec![];
    for (id, reply) in &drafts {
        if let (Some(call), Some(reply)) = (focus.call(*id), reply)
            && call.is_held()
        {
            settled.extend(settle(focus, call, reply));
        }
    }
    [Event::DraftsOpened { drafts }]
        .into_iter()
        .chain(settled)
        .collect()
}

/// Takes a reply as it is, although it needs a repair.
pub fn skip_repair(focus: &Focus, call: &Call) -> Vec<Event> {
    [Event::RepairSkipped { call: call.id }]
        .into_iter()
        .chain(settle(focus, call, &call.reply))
        .collect()
}

/// Whether the block has what the program needs from this step.
fn is_usable(order: &CallOrder, block: Option<&ReplyBlock>) -> bool {
    match (order.step, block) {
        (Step::Draft | Step::Split | Step::Crux | Step::Repair, _) => true,
        (Step::Revise, None) => order.findings.is_empty(),
        (_, None) => false,
        (_, Some(block)) if block.unclear.is_some() => false,
        (_, Some(block)) if order.judges() => {
            block.findings.is_some() || block.unreviewed.is_some()
        }
        (Step::Revise, Some(block)) => {
            order.findings.is_empty() || block.answers.is_some() || block.halts()
        }
        (Step::Route, Some(_)) => true,
        (_, Some(block)) => block.outcome.is_some(),
    }
}

fn needs_repair(order: &CallOrder, block: Option<&ReplyBlock>) -> bool {
    let is_final = order.judges() && order.step == Step::Final;
    let lacks_verdict =
        |block: &ReplyBlock| block.verdict.is_none() && block.stance() == Stance::Silent;
    !is_usable(order, block)
        || is_final && block.is_some_and(|it| lacks_verdict(it) && it.unreviewed.is_none())
}

fn repaired(focus: &Focus, repair_call: &Call, broken: &Call, repair: &Reply) -> Vec<Event> {
    let block = merge(&broken.order, broken.block(), repair.block.as_ref());
    let mut events = vec![
        Event::Judged {
            call: repair_call.id,
            judgement: Judgement::Valid,
            stance: None,
        },
        Event::Repaired {
            call: broken.id,
            block: block.clone().map(Box::new),
        },
    ];
    events.extend(settle(
        focus,
        broken,
        &Reply {
            block,
            ..broken.reply.clone()
        },
    ));
    events
}

/// Merges a reply's block with its repair. A repair may add objections, but can take none back.
fn merge(
    order: &CallOrder,
    original: Option<&ReplyBlock>,
    repair: Option<&ReplyBlock>,
) -> Option<ReplyBlock> {
    let (Some(original), Some(repair)) = (original, repair) else {
        return original.or(repair).cloned();
    };
    if !is_usable(order, Some(repair)) && !repair.objects() {
        let unclear = original.unclear.clone().or_else(|| repair.unclear.clone());
        return Some(ReplyBlock {
            unclear,
            ..original.clone()
        });
    }
    let mut merged = with_claims_of(original, repair.clone());
    for says in original.objections() {
        let is_restated =
            |other: &Objection| other.gist() == says.gist() && other.severity <= says.severity;
        if !merged.objections().iter().any(is_restated) {
            merged.findings.get_or_insert_default().push(says.clone());
        }
    }
    merged.rulings.splice(..0, original.rulings.iter().cloned());
    if let Some(answers) = &original.answers {
        merged
            .answers
            .get_or_insert_default()
            .splice(..0, answers.iter().cloned());
    }
    if original.verdict == Some(Position::Disagree) {
        merged.verdict = original.verdict;
    }
    if original.halts() {
        merged.outcome = original.outcome;
    }
    merged.unreviewed = merged.unreviewed.or_else(|| original.unreviewed.clone());
    if matches!(original.unclear, Some(Unclear::MayObject(_)))
        && !merged.objects()
        && !merged.halts()
    {
        merged.unclear = original.unclear.clone();
    }
    Some(merged)
}

/// Copies the original's other claims into the repair, which is asked only for what was missing.
fn with_claims_of(original: &ReplyBlock, mut repair: ReplyBlock) -> ReplyBlock {
    let lists_unmet = |block: &ReplyBlock| block.unmet.as_ref().is_some_and(|it| !it.is_empty());
    if repair.unmet.is_none() || lists_unmet(original) {
        repair.unmet = original.unmet.clone();
    }
    if repair.ran.is_empty() {
        repair.ran = original.ran.clone();
    }
    if repair.tasks.is_empty() {
        repair.tasks = original.tasks.clone();
    }
    if repair.assumptions.is_empty() {
        repair.assumptions = original.assumptions.clone();
    }
    if repair.commit.is_empty() {
        repair.commit = original.commit.clone();
    }
    if repair.points.is_empty() {
        repair.points = original.points.clone();
    }
    // A summary does not count as a verdict if the outcome next to it could not be read.
    if repair.summary.is_empty() && original.sums_up() {
        repair.summary = original.summary.clone();
        repair.next_action = original.next_action.clone();
    }
    repair
}

/// Returns the events that follow from a reply in its final form.
fn settle(focus: &Focus, call: &Call, reply: &Reply) -> Vec<Event> {
    let judgement = judge(call, reply);
    let mut events = match &judgement {
        Judgement::Invalid(why) if call.order.judges() => {
            change_availability(focus, &call.order.agent, |before| before.after_strike(why))
        }
        _ => change_availability(focus, &call.order.agent, Availability::after_success),
    };
    let mut stance = None;
    let block = reply.block.as_ref();
    match (call.order.agent.is_alpha(), call.order.step) {
        (true, Step::Draft | Step::Revise) => {
            events.push(Event::VersionAdded {
                origin: Origin::Alpha(call.id),
            });
            events.push(Event::Entered {
                phase: Phase::Check,
            });
            if block.is_some_and(ReplyBlock::halts) {
                events.push(Event::VerdictGiven { call: call.id });
            }
            events.extend(take_answers(focus, call, block));
        }
        (true, Step::Final) => {
            events.extend(take_answers(focus, call, block));
            events.push(Event::VerdictGiven { call: call.id });
        }
        (false, Step::Draft) => events.push(Event::PeerDrafted {
            call: call.id,
            version: VersionId::FIRST,
        }),
        (false, Step::Review | Step::Final) => {
            if let (Some(block), Some(stage)) = (block, focus.stages.last()) {
                let sight = if judgement == Judgement::Valid {
                    ReviewScope::Whole
                } else {
                    ReviewScope::Part
                };
                let review = PeerReview {
                    call,
                    prose: &reply.prose,
                    block,
                    sight,
                    stage,
                    calls: &focus.calls,
                };
                stance = take_review(focus, &review, &mut events);
            }
        }
        _ => {}
    }
    events.push(Event::Judged {
        call: call.id,
        judgement,
        stance,
    });
    events
}

/// Decides whether a reply counts. Silence is never agreement: an empty review must say what it
/// checked.
fn judge(call: &Call, reply: &Reply) -> Judgement {
    let block = reply.block.as_ref();
    if !is_usable(&call.order, block) {
        return Judgement::Invalid(match block.and_then(|block| block.unclear.as_ref()) {
            Some(unclear) => format!("its reply is unclear: {}", unclear.why()),
            None => "its reply had no usable JSON block".into(),
        });
    }
    let Some(block) = block else {
        return Judgement::Valid;
    };
    if !call.order.judges() {
        return Judgement::Valid;
    }
    if let Some(why) = &block.unreviewed {
        return if block.objects() {
            Judgement::Partial
        } else {
            Judgement::Invalid(why.clone())
        };
    }
    let finds = !block.objections().is_empty() || block.objects();
    let rules = block
        .rulings
        .iter()
        .any(|ruling| call.order.findings.contains(&ruling.id));
    let speaks = [&reply.prose, &block.checked]
        .iter()
        .any(|text| text.contains(char::is_alphanumeric));
    if !finds && !rules && !speaks {
        Judgement::Invalid("it found nothing and did not say what it checked".into())
    } else if call.sent.partial {
        Judgement::Partial
    } else {
        Judgement::Valid
    }
}

fn take_answers(focus: &Focus, call: &Call, block: Option<&ReplyBlock>) -> Vec<Event> {
    let answers = block
        .and_then(|block| block.answers.as_deref())
        .unwrap_or_default();
    let asked = call
        .order
        .findings
        .iter()
        .filter_map(|id| focus.ledger.get(*id));
    let mut events = vec![];
    for finding in asked.filter(|finding| finding.fate == Fate::Open) {
        let answer = answers.iter().rfind(|answer| answer.id == finding.id);
        let changes = argument::answered(finding, answer, call);
        events.extend(changes.into_iter().map(|change| Event::Finding {
            finding: finding.id,
            change,
        }));
    }
    events
}

/// Adds the review's events, and returns its stance. An objection counts however little the peer
/// saw.
fn take_review(focus: &Focus, review: &PeerReview, events: &mut Vec<Event>) -> Option<Stance> {
    let PeerReview {
        call,
        block,
        sight,
        stage,
        ..
    } = *review;
    let effect = review::take(&focus.ledger, review);
    events.extend(
        effect
            .changes
            .into_iter()
            .map(|(finding, change)| Event::Finding { finding, change }),
    );
    if effect.raises_serious && stage.series.quiet > 0 {
        events.push(Event::QuietBroken);
    }
    if !block.draft.is_empty() {
        events.push(Event::PeerDrafted {
            call: call.id,
            version: next_draft(focus, stage, &call.order.agent),
        });
    }
    if effect.objects {
        Some(Stance::Object)
    } else if block.unclear.is_some() {
        Some(Stance::Unclear)
    } else if sight == ReviewScope::Part {
        None
    } else if block.verdict == Some(Position::Agree) {
        Some(Stance::Approve)
    } else {
        Some(Stance::Silent)
    }
}

fn next_draft(focus: &Focus, stage: &Stage, peer: &AgentId) -> VersionId {
    let own_calls = focus
        .stage_calls(stage)
        .iter()
        .filter(|call| call.order.agent == *peer);
    own_calls
        .filter_map(|call| call.produced)
        .max()
        .unwrap_or(VersionId::BASE)
        .next()
}
