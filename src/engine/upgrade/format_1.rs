//! Reads a log of format 1, which recorded what happened and left most decisions to be derived.
//!
//! This file derives them by format 1's rules, bugs included, so that an old log keeps its finding
//! numbers and its outcomes. It must not call the current rules, and must never change with them.

use chrono::TimeDelta;

use crate::engine::agents::availability::{Availability, Unavailability, UnavailableReason};
use crate::engine::agents::call::{
    Call, CallOrder, CallResult, CallState, Failure, FailureKind, Judgement, Step,
};
use crate::engine::agents::reply::{
    Advice, AnswerKind, Objection, Position, ReplyBlock, Ruling, RulingKind, Severity, Stance,
};
use crate::engine::checks::check::{CheckReason, CheckResult, CheckStatus};
use crate::engine::event::Event;
use crate::engine::ids::{AgentId, CallId, FindingId, Time, VersionId};
use crate::engine::ledger::{Fate, Finding, FindingChange, Proof, Speaker, ThreadMove};
use crate::engine::settings::choices::Settings;
use crate::engine::state::focus::Focus;
use crate::engine::state::lifecycle::Limit;
use crate::engine::state::stage::{Ending, Origin, Outcome, Phase, Progress};
use crate::engine::verdict::approval::Approval;

/// Applies one event of format 1, and then the decisions that it implied.
pub fn apply(focus: &mut Focus, at: Time, event: &Event) {
    let mut upgrade = Upgrade { focus, at };
    upgrade.before(event);
    match event {
        Event::StageEnded {
            outcome: Outcome::Agreed,
            ..
        } => {
            let approval = Some(Approval::granted_by_format_1(upgrade.latest()));
            upgrade.record(Event::StageEnded {
                outcome: Outcome::Agreed,
                approval,
                shortfall: None,
            });
        }
        Event::SealAsked if upgrade.focus.stage().is_none() => {}
        Event::CallEnded { call, .. }
            if upgrade.focus.running().all(|running| running.id != *call) =>
        {
            return;
        }
        _ => upgrade.focus.apply(at, event),
    }
    upgrade.after(event);
}

struct Upgrade<'a> {
    focus: &'a mut Focus,
    at: Time,
}

impl Upgrade<'_> {
    fn record(&mut self, event: Event) {
        self.focus.apply(self.at, &event);
    }

    fn change(&mut self, finding: FindingId, change: FindingChange) {
        self.record(Event::Finding { finding, change });
    }

    fn latest(&self) -> VersionId {
        self.focus.moment().version
    }

    fn before(&mut self, event: &Event) {
        match event {
            Event::Configured { settings } => self.configure(settings),
            Event::Resumed { retry } => self.resume(*retry),
            Event::Continued { .. } => self.resume(false),
            Event::Entered {
                phase: Phase::Check,
            } if self.checks_what_it_found() => {
                self.record(Event::VersionAdded {
                    origin: Origin::Found,
                });
            }
            _ => {}
        }
    }

    fn after(&mut self, event: &Event) {
        match event {
            Event::Imported { .. } | Event::StageStarted { .. } | Event::CruxClarified { .. } => {
                self.allow_one_more_try()
            }
            Event::Entered { phase: Phase::Mend } | Event::RoundClosed { .. } => {
                self.measure_progress(event)
            }
            Event::SeriesEnded { ending } => self.series_ended(*ending),
            Event::CallEnded { call, result, .. } => self.call_ended(*call, result),
            Event::RepairSkipped { call } => self.settle_with(*call, None),
            Event::DraftsOpened { drafts } => {
                for (id, _) in drafts {
                    if self
                        .focus
                        .call(*id)
                        .is_some_and(|call| call.state == CallState::NeedsRepair)
                    {
                        self.settle(*id);
                    }
                }
            }
            Event::Checkpointed { .. } => self.keep_a_pass(),
            Event::CheckEnded {
                check: CheckReason::Repro(id),
                ran: Some(ran),
            } => self.repro_ran(*id, ran),
            _ => {}
        }
    }

    fn configure(&mut self, settings: &Settings) {
        let earlier = self.focus.settings.clone();
        if settings.file.flow != earlier.file.flow {
            self.record(Event::FlowReset);
        }
        if settings.choices.verify != earlier.choices.verify {
            self.record(Event::VerifyOutdated);
        }
        self.change_agents(|agent, availability| {
            if settings.roster.get(agent) != earlier.roster.get(agent) {
                *availability = Availability::default();
            }
        });
    }

    fn change_agents(&mut self, change: impl Fn(&AgentId, &mut Availability)) {
        for agent in self.focus.agents.availabilities.clone().into_keys() {
            self.change_agent(&agent, |availability| change(&agent, availability));
        }
    }

    fn change_agent(&mut self, agent: &AgentId, change: impl FnOnce(&mut Availability)) {
        let mut availability = self.focus.availability(agent);
        change(&mut availability);
        self.record(Event::AvailabilityChanged {
            agent: agent.clone(),
            availability,
        });
    }

    fn allow_one_more_try(&mut self) {
        self.change_agents(|_, availability| availability.strikes = availability.strikes.min(2));
    }

    fn checks_what_it_found(&self) -> bool {
        let stage = self.focus.stages.last();
        stage.is_some_and(|stage| stage.interrupted || stage.versions.is_empty())
    }

    fn resume(&mut self, retry: bool) {
        let retry = retry || self.focus.waits_for_resume();
        self.change_agents(|_, availability| {
            succeed(availability);
            availability.out.take_if(|out| {
                retry || out.until.is_none() || out.why == UnavailableReason::Budget
            });
        });
        if self.focus.control.limit_reached == Some(Limit::Deadline) {
            self.record(Event::DeadlineDropped);
        }
    }

    fn measure_progress(&mut self, event: &Event) {
        let Some(stage) = self.focus.stages.last() else {
            return;
        };
        let mark = self.focus.progress_mark(stage);
        let before = &stage.series.progress;
        let stalled =
            mark == before.mark && !matches!(event, Event::RoundClosed { quiet: true, .. });
        let stalls = if stalled { before.stalls + 1 } else { 0 };
        self.record(Event::ProgressMeasured {
            progress: Progress { mark, stalls },
        });
    }

    fn series_ended(&mut self, ending: Ending) {
        let Some(stage) = self.focus.stages.last() else {
            return;
        };
        let phase = match stage.series.task {
            Some(task) if !matches!(ending, Ending::Red | Ending::WoundUp) => {
                let (task, phase) = match stage.task(task.next()) {
                    Some(_) => (Some(task.next()), Phase::Build),
                    None => (None, Phase::Check),
                };
                self.record(Event::SeriesStarted { task });
                self.allow_one_more_try();
                phase
            }
            _ => {
                self.record(Event::RoundsOver { ending });
                if matches!(ending, Ending::Red | Ending::NoReview) {
                    Phase::Verdict
                } else {
                    Phase::Finals
                }
            }
        };
        self.record(Event::Entered { phase });
    }

    fn keep_a_pass(&mut self) {
        let Some([.., before, version]) = self
            .focus
            .stages
            .last()
            .map(|stage| stage.versions.as_slice())
        else {
            return;
        };
        let trees = [before, version].map(|version| {
            version
                .checkpoint
                .as_ref()
                .map(|checkpoint| &checkpoint.tree)
        });
        if !before.red() && trees[0] == trees[1] {
            self.record(Event::VerifyKept);
        }
    }

    fn call_ended(&mut self, id: CallId, result: &CallResult) {
        let Some(order) = self.focus.call(id).map(|call| call.order.clone()) else {
            return;
        };
        let mut block = None;
        match result {
            CallResult::Held => self.change_agent(&order.agent, succeed),
            CallResult::Failed(failure) if order.repairs.is_none() || keeps_turn(failure) => {
                let (at, patient) = (self.at, self.focus.choices().autopilot());
                self.change_agent(&order.agent, |availability| {
                    fail(availability, failure, at, patient)
                });
            }
            CallResult::Failed(_) => {}
            CallResult::Replied(reply) if order.repairs.is_some() => {
                block = reply.block.clone();
                self.record(Event::Judged {
                    call: id,
                    judgement: Judgement::Valid,
                    stance: None,
                });
            }
            CallResult::Replied(reply) if satisfies(&order, reply.block.as_ref()) => {
                self.settle(id)
            }
            CallResult::Replied(_) => {}
        }
        if let Some(broken) = order.repairs {
            self.settle_with(broken, block);
        }
    }

    fn settle_with(&mut self, id: CallId, block: Option<ReplyBlock>) {
        self.record(Event::Repaired {
            call: id,
            block: block.map(Box::new),
        });
        self.settle(id);
    }

    fn settle(&mut self, id: CallId) {
        let Some(call) = self.focus.call(id).cloned() else {
            return;
        };
        let judgement = judge(&call);
        let counts = !matches!(judgement, Judgement::Invalid(_));
        self.change_agent(&call.order.agent, |availability| match &judgement {
            Judgement::Invalid(why) if call.order.judges() => strike(availability, why),
            _ => succeed(availability),
        });
        let stance = match call.block() {
            Some(block) if counts && call.order.judges() => stance(block, &judgement),
            _ => None,
        };
        self.record(Event::Judged {
            call: id,
            judgement,
            stance,
        });
        match (call.order.agent.is_alpha(), call.order.step) {
            (true, Step::Draft | Step::Revise) => {
                self.record(Event::VersionAdded {
                    origin: Origin::Alpha(id),
                });
                self.record(Event::Entered {
                    phase: Phase::Check,
                });
                if call.block().is_some_and(halts) {
                    self.record(Event::VerdictGiven { call: id });
                }
                self.take_answers(&call);
            }
            (true, Step::Final) => {
                self.take_answers(&call);
                self.record(Event::VerdictGiven { call: id });
            }
            (false, Step::Draft) => self.record(Event::PeerDrafted {
                call: id,
                version: VersionId::FIRST,
            }),
            (false, Step::Review | Step::Final) if counts => self.take_review(&call),
            _ => {}
        }
    }

    fn open_finding(&self, id: FindingId) -> Option<Finding> {
        self.focus
            .ledger
            .get(id)
            .filter(|finding| finding.fate == Fate::Open)
            .cloned()
    }

    fn say(&mut self, finding: FindingId, call: &Call, what: ThreadMove, why: &str) {
        self.change(
            finding,
            FindingChange::Moved {
                by: Some(speaker(call)),
                what,
                why: why.into(),
            },
        );
    }

    fn take_answers(&mut self, call: &Call) {
        let answers = call
            .block()
            .and_then(|block| block.answers.as_deref())
            .unwrap_or_default();
        for id in &call.order.findings {
            let Some(finding) = self.open_finding(*id) else {
                continue;
            };
            self.change(*id, FindingChange::Shown);
            let Some(answer) = answers.iter().rfind(|answer| answer.id == *id) else {
                continue;
            };
            let fixed = answer.answer == AnswerKind::Fixed;
            if call.order.step == Step::Final && (fixed || finding.reproduced()) {
                continue;
            }
            self.say(*id, call, ThreadMove::Answered(answer.answer), &answer.why);
            if finding.reproduced() && !fixed {
                self.change(*id, FindingChange::Closed(Fate::Disputed));
            }
        }
    }

    fn take_review(&mut self, call: &Call) {
        let (Some(block), Some(stage)) = (call.block(), self.focus.stages.last()) else {
            return;
        };
        let (about_code, dir, first_call) = (stage.executes(), stage.dir.clone(), stage.first_call);
        let mut ruled = vec![];
        for ruling in block.rulings.iter().rev() {
            let Some(finding) = self.open_finding(ruling.id) else {
                continue;
            };
            let in_reach = about_code || !finding.about_code;
            if in_reach && finding.owner == call.order.agent && !ruled.contains(&ruling.id) {
                ruled.push(ruling.id);
                self.take_ruling(&finding, ruling, call);
            }
        }
        for says in block.objections() {
            if let Some(earlier) = self.repeated(says, call) {
                self.change(earlier, FindingChange::Repeated(call.id));
                continue;
            }
            self.raise(says.clone(), call, about_code);
            if says.severity != Severity::Minor {
                self.record(Event::QuietBroken);
            }
        }
        let objects = self.focus.ledger.iter().any(|finding| {
            let stands =
                finding.fate == Fate::Disputed || finding.fate == Fate::Open && finding.serious();
            stands && finding.owner == call.order.agent
        });
        if call.order.step == Step::Final && block.verdict == Some(Position::Disagree) && !objects {
            let title = format!("Disagrees with the final version of {dir}");
            let detail = if call.reply.prose.is_empty() {
                &block.checked
            } else {
                &call.reply.prose
            };
            let id = self.raise(
                Objection::new(Severity::Major, title, detail.clone()),
                call,
                about_code,
            );
            self.change(id, FindingChange::Closed(Fate::Disputed));
        }
        if !block.draft.is_empty() {
            let own = self
                .focus
                .calls_from(first_call)
                .iter()
                .filter(|other| other.order.agent == call.order.agent);
            let version = own
                .filter_map(|other| other.produced)
                .max()
                .unwrap_or(VersionId::BASE)
                .next();
            self.record(Event::PeerDrafted {
                call: call.id,
                version,
            });
        }
    }

    fn take_ruling(&mut self, finding: &Finding, ruling: &Ruling, call: &Call) {
        let mut later = finding
            .thread
            .iter()
            .filter(|entry| entry.when.seq > call.seq);
        if later.any(|entry| matches!(entry.what, ThreadMove::Answered(_)))
            && ruling.ruling != RulingKind::Withdrawn
        {
            return;
        }
        if finding.reproduced() && ruling.ruling != RulingKind::Upheld {
            return self.say(
                finding.id,
                call,
                ThreadMove::Overruled(ruling.ruling),
                &ruling.why,
            );
        }
        self.say(
            finding.id,
            call,
            ThreadMove::Ruled(ruling.ruling),
            &ruling.why,
        );
        let fate = match (ruling.ruling, finding.answer) {
            (RulingKind::Upheld, Some(AnswerKind::Rejected | AnswerKind::Deferred)) => {
                self.change(finding.id, FindingChange::Contested);
                if finding.contested == 0 {
                    return;
                }
                Fate::Disputed
            }
            (RulingKind::Upheld, _) => return,
            (_, Some(AnswerKind::Deferred)) => Fate::FollowUp,
            (RulingKind::Withdrawn, _) | (_, Some(AnswerKind::Rejected)) => Fate::Withdrawn,
            (RulingKind::Resolved, _) => Fate::Resolved,
        };
        self.change(finding.id, FindingChange::Closed(fate));
    }

    /// Returns the earlier finding that `says` repeats. In format 1, a similar title in the same
    /// file was enough.
    fn repeated(&self, says: &Objection, call: &Call) -> Option<FindingId> {
        let stands = |finding: &&Finding| {
            let is_own = finding.owner == call.order.agent;
            let seen_closed = finding
                .closed
                .filter(|closed| closed.seq <= call.seq || is_own);
            let graver = says.severity < finding.says.severity && !finding.serious();
            let closed_here =
                seen_closed.is_some_and(|closed| Some(closed.stage) == call.order.stage);
            match finding.fate {
                Fate::Open => is_own && !graver,
                Fate::Disputed | Fate::Decided => seen_closed.is_some(),
                _ => !graver && closed_here && finding.task == call.order.task,
            }
        };
        let same_file = |finding: &&Finding| {
            [says.file(), ""].contains(&finding.says.file()) || says.file().is_empty()
        };
        self.focus
            .ledger
            .namesakes(says)
            .filter(stands)
            .find(same_file)
            .map(|finding| finding.id)
    }

    fn raise(&mut self, says: Objection, call: &Call, about_code: bool) -> FindingId {
        let id = self.focus.ledger.next_id();
        let proof = if about_code && says.repro.is_some() {
            Proof::Pending
        } else {
            Proof::None
        };
        self.change(
            id,
            FindingChange::Raised {
                says,
                by: speaker(call),
                task: call.order.task,
                about_code,
                proof,
            },
        );
        id
    }

    fn repro_ran(&mut self, id: FindingId, ran: &CheckResult) {
        let Some(finding) = self.focus.ledger.get(id).cloned() else {
            return;
        };
        let why = format!("{}\n{}", ran.ending, ran.output);
        self.change(
            id,
            FindingChange::Moved {
                by: None,
                what: ThreadMove::Ran(ran.status),
                why,
            },
        );
        if !finding.reproduced() && ran.status != CheckStatus::Red {
            self.change(id, FindingChange::Proved(Proof::NotReproduced));
        } else {
            let when = self.focus.moment();
            self.change(
                id,
                FindingChange::Proved(Proof::Reproduced {
                    stage: when.stage,
                    version: when.version,
                }),
            );
            if ran.status != CheckStatus::Green {
                self.change(id, FindingChange::Reopened);
            } else if finding.fate == Fate::Open {
                self.change(id, FindingChange::Closed(Fate::Resolved));
            }
        }
        if self
            .open_finding(id)
            .is_some_and(|finding| finding.serious())
        {
            self.record(Event::QuietBroken);
        }
    }
}

fn speaker(call: &Call) -> Speaker {
    Speaker {
        agent: call.order.agent.clone(),
        call: call.id,
    }
}

fn halts(block: &ReplyBlock) -> bool {
    matches!(block.outcome, Some(Advice::Blocked | Advice::DoNotProceed))
}

fn satisfies(order: &CallOrder, block: Option<&ReplyBlock>) -> bool {
    match (order.step, block) {
        (Step::Draft | Step::Split | Step::Crux | Step::Repair, _) => true,
        (Step::Revise, None) => order.findings.is_empty(),
        (_, None) => false,
        (_, Some(block)) if order.judges() => {
            block.findings.is_some() || block.unreviewed.is_some()
        }
        (Step::Revise, Some(block)) => {
            order.findings.is_empty() || block.answers.is_some() || halts(block)
        }
        (Step::Route, Some(block)) => !block.flow.is_empty(),
        (_, Some(block)) => block.outcome.is_some(),
    }
}

fn judge(call: &Call) -> Judgement {
    if !satisfies(&call.order, call.block()) {
        return Judgement::Invalid("its reply had no usable JSON block".into());
    }
    let (Some(block), true) = (call.block(), call.order.judges()) else {
        return Judgement::Valid;
    };
    if let Some(why) = &block.unreviewed {
        return Judgement::Invalid(why.clone());
    }
    let objects = !block.objections().is_empty() || block.verdict == Some(Position::Disagree);
    let speaks = [&call.reply.prose, &block.checked]
        .iter()
        .any(|text| text.contains(char::is_alphanumeric))
        || block
            .rulings
            .iter()
            .any(|ruling| call.order.findings.contains(&ruling.id));
    if !objects && !speaks {
        return Judgement::Invalid("it found nothing and did not say what it checked".into());
    }
    if call.sent.partial {
        Judgement::Partial
    } else {
        Judgement::Valid
    }
}

/// Derives a review's stance from its block alone. Format 1 had no stances, but a stage that it
/// left unfinished needs them.
fn stance(block: &ReplyBlock, judgement: &Judgement) -> Option<Stance> {
    let serious = block
        .objections()
        .iter()
        .any(|says| says.severity != Severity::Minor);
    match block.verdict {
        Some(Position::Disagree) => Some(Stance::Object),
        _ if serious => Some(Stance::Object),
        _ if *judgement == Judgement::Partial => None,
        Some(Position::Agree) => Some(Stance::Approve),
        None => Some(Stance::Silent),
    }
}

fn keeps_turn(failure: &Failure) -> bool {
    use FailureKind::{BadReply, Crash, Missing, Timeout, Unknown};
    !matches!(failure.kind, Missing | Timeout | Unknown | Crash | BadReply)
}

fn succeed(availability: &mut Availability) {
    availability.strikes = 0;
    availability.waits = 0;
}

fn strike(availability: &mut Availability, why: &str) {
    availability.strikes += 1;
    availability.last_failure = Some(why.into());
}

fn fail(availability: &mut Availability, failure: &Failure, at: Time, patient: bool) {
    let Availability { strikes, waits, .. } = *availability;
    let (why, first_wait) = match failure.kind {
        FailureKind::Cancelled => return,
        FailureKind::Quota => (UnavailableReason::Quota, Some(60)),
        FailureKind::RateLimit => (UnavailableReason::RateLimit, Some(15)),
        FailureKind::Login => (UnavailableReason::Login, None),
        FailureKind::Unknown if patient && strikes == 2 && waits < 11 => {
            (UnavailableReason::Error, Some(60))
        }
        kind => {
            strike(availability, &failure.detail);
            match kind {
                FailureKind::TooLong => availability.shrink += 1,
                FailureKind::Missing => availability.strikes = 3,
                _ => {}
            }
            return;
        }
    };
    let backoff =
        first_wait.map(|first: i64| at + TimeDelta::seconds((first << waits.min(8)).min(3600)));
    let stated = failure.resets_at.filter(|reset| *reset > at || waits == 0);
    availability.waits += 1;
    let until = if availability.waits < 24 {
        stated.or(backoff)
    } else {
        None
    };
    availability.out = Some(Unavailability {
        why,
        since: at,
        until,
        detail: failure.detail.clone(),
    });
}
