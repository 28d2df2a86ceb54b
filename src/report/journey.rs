//! The lines of JOURNEY.md: one for each thing that happened.

use chrono::Local;

use super::call_file::call_path;
use super::cost::Cost;
use super::questions;
use super::wording::{self, Attendance, clock, delay_reason, wait_reason};
use super::{evidence, runs, stats};
use crate::engine::*;
use crate::text::{self, cell};

/// Returns the lines for an event. `focus` is the state after the decision that produced the event.
pub fn lines(focus: &Focus, event: &Event) -> Vec<String> {
    let time = focus.updated().with_timezone(&Local);
    let number = focus.brief().name.number();
    let line = |(place, what): (String, String)| {
        format!(
            "- {} #{number}{}{place} · {what}",
            time.format("%H:%M:%S"),
            if place.is_empty() { "" } else { " " }
        )
    };
    let heading = matches!(event, Event::Opened { .. } | Event::Continued { .. }).then(|| {
        format!(
            "## {} · {}",
            focus.brief().name,
            time.format("%Y-%m-%d %H:%M")
        )
    });
    let here = focus.stage().map_or(String::new(), |stage| {
        wording::place(stage, stage.round(), stage.series().task())
    });
    let told = match event {
        Event::CallStarted { call, .. } => about_call(focus, *call, started),
        Event::CallEnded { call, .. } => about_call(focus, *call, ended),
        Event::RepairSkipped { call } => about_call(focus, *call, |focus, call| {
            vec![result(focus, call, call.usage().seconds)]
        }),
        Event::StageEnded { .. } => focus
            .stages()
            .last()
            .map(|stage| (stage.dir().to_owned(), stage_ended(focus, stage)))
            .into_iter()
            .collect(),
        _ => happening(focus, event)
            .into_iter()
            .map(|what| (here.clone(), what))
            .collect(),
    };
    heading
        .into_iter()
        .chain(told.into_iter().map(line))
        .collect()
}

fn about_call(
    focus: &Focus,
    id: CallId,
    tell: fn(&Focus, &Call) -> Vec<String>,
) -> Vec<(String, String)> {
    let Some(call) = focus.call(id) else {
        return vec![];
    };
    let stage = call.order().stage.and_then(|id| focus.stage_at(id));
    let place = stage.map_or(String::new(), |stage| {
        wording::place(stage, call.order().round, call.order().task)
    });
    tell(focus, call)
        .into_iter()
        .map(|what| (place.clone(), what))
        .collect()
}

/// Returns the lines for the start of a call. A cut to the prompt is reported when it first
/// happens, and whenever it makes a review partial.
fn started(focus: &Focus, call: &Call) -> Vec<String> {
    let before = focus.calls()[..call.id().0].iter().rfind(|other| {
        other.order().agent == call.order().agent && other.order().repairs.is_none()
    });
    let same = before.is_some_and(|before| {
        before.sent().cuts.len() == call.sent().cuts.len()
            && before.order().stage == call.order().stage
    });
    let worth_telling = !call.sent().cuts.is_empty() && (call.sent().partial || !same);
    let (who, mut lines) = (&call.order().agent, vec![]);
    if call.sent().branched {
        lines.push(format!("{who} starts from a branch of your conversation"));
    }
    if worth_telling {
        let cuts = cell(&call.sent().cuts.join("; "), 400);
        lines.push(format!("{who}'s prompt was cut to fit: {cuts}"));
    }
    lines
}

fn ended(focus: &Focus, call: &Call) -> Vec<String> {
    let who = &call.order().agent;
    let told = match call.order().repairs.and_then(|id| focus.call(id)) {
        Some(broken) if broken.state() != &CallState::NeedsRepair => {
            result(focus, broken, broken.usage().seconds + call.usage().seconds)
        }
        _ => result(focus, call, call.usage().seconds),
    };
    let mut lines = vec![told];
    lines.extend(
        call.usage()
            .warnings
            .iter()
            .map(|warning| format!("warning: {who} {}", cell(warning, 400))),
    );
    if call.lost_its_branch() {
        lines.push(
            "the conversation could not be branched, so the agent gets the brief instead".into(),
        );
    }
    let billed_until = |quota: &Option<Quota>| quota.as_ref()?.extra_usage_until;
    if let Some(until) = billed_until(&call.usage().quota)
        && billed_until(&call.sent().quota) < Some(until)
    {
        lines.push(format!(
            "warning: {who}'s plan is used up until {}, and this call was billed as extra usage",
            clock(until, focus.updated())
        ));
    }
    if focus.availability(who).has_failed_too_often()
        && !who.is_alpha()
        && call.state() != &CallState::NeedsRepair
    {
        lines.push(format!(
            "{who} keeps failing, and sits out until the next stage or task"
        ));
    }
    lines
}

fn result(focus: &Focus, call: &Call, seconds: f64) -> String {
    let (who, took) = (&call.order().agent, text::duration(seconds));
    let file = call_path(focus, call).map_or(String::new(), |path| format!(" → {path}"));
    let moves = moves(focus, call);
    match (call.state(), call.order().step) {
        (CallState::Failed(failure), _) => {
            match focus.availability(who).out.and_then(|out| out.until) {
                Some(until) => format!(
                    "{who} {} (after {took}); sitting out until {}",
                    wording::failure(failure),
                    clock(until, focus.updated())
                ),
                None => format!("{who} {} (after {took})", wording::failure(failure)),
            }
        }
        (CallState::NeedsRepair, _) => {
            match call.block().and_then(|block| block.unclear.as_ref()) {
                Some(unclear) => format!(
                    "{who} replied in {took}, but {}; asking what it meant",
                    cell(unclear.why(), 300)
                ),
                None => format!(
                    "{who} replied in {took} with no usable JSON block; asking for it once more"
                ),
            }
        }
        (CallState::Judged(Judgement::Invalid(why)), _) if call.order().judges() => {
            let has_findings = call
                .block()
                .is_some_and(|block| !block.objections().is_empty());
            let findings = if has_findings {
                format!("; its findings still count: {}", raised(focus, call))
            } else {
                String::new()
            };
            format!(
                "{who}'s review, after {took}, does not count: {}{findings}{file}",
                cell(why, 300)
            )
        }
        (CallState::Judged(Judgement::Invalid(why)), _) => {
            format!("{who} replied in {took}, but {}{file}", cell(why, 300))
        }
        (CallState::Held, _) => format!("{who} drafted in {took}"),
        (_, Step::Review | Step::Final) if call.order().judges() => {
            // An ordinary review that objects needs no verdict here, since its findings show that.
            let verdict = match (call.stance(), call.order().step) {
                (Some(Stance::Approve), _) => Some(Position::Agree),
                (Some(Stance::Object), Step::Final) => Some(Position::Disagree),
                _ => None,
            };
            let did = if call.order().step == Step::Final {
                "gave its final review"
            } else {
                "reviewed"
            };
            let partial = if call.is_partial() {
                " (partial, so no approval)"
            } else {
                ""
            };
            let said = verdict
                .map(|verdict| format!("{verdict}s"))
                .into_iter()
                .chain([raised(focus, call)])
                .chain(moves);
            format!("{who} {did} in {took}{partial}: {}", text::list(said, "; "))
        }
        (_, Step::Final) => {
            let block = call.block().cloned().unwrap_or_default();
            format!(
                "{who}'s verdict in {took}: {}. {}",
                wording::in_words(block.outcome.unwrap_or(Advice::Proceed)),
                cell(&block.summary, 200)
            )
        }
        (_, Step::Revise) if moves.is_empty() => format!("{who} revised in {took}{file}"),
        (_, Step::Revise) => format!("{who} revised in {took}: {}{file}", moves.join(", ")),
        (_, Step::Draft) if moves.is_empty() => format!("{who} built the task in {took}{file}"),
        (_, Step::Draft) => format!("{who} built the task in {took}: {}{file}", moves.join(", ")),
        (_, Step::Crux) => {
            format!(
                "{who} stated its position on {} in {took}",
                text::list(&call.order().findings, ", ")
            )
        }
        _ => format!("{who} replied in {took}"),
    }
}

fn raised(focus: &Focus, call: &Call) -> String {
    let new: Vec<_> = focus
        .ledger()
        .iter()
        .filter(|finding| finding.call() == Some(call.id()))
        .collect();
    let group = |severity: &Severity| {
        let group: Vec<_> = new
            .iter()
            .filter(|finding| finding.says().severity == *severity)
            .collect();
        let titles = group
            .iter()
            .take(3)
            .map(|finding| format!("{} {}", finding.id(), cell(&finding.says().title, 80)));
        (!group.is_empty()).then(|| {
            format!(
                "{} {severity} ({}{})",
                group.len(),
                text::list(titles, "; "),
                if group.len() > 3 { "; …" } else { "" }
            )
        })
    };
    let repeats = (!call.repeats().is_empty())
        .then(|| format!("repeated {}", text::list(call.repeats(), ", ")));
    let mut groups: Vec<_> = Severity::ALL.iter().filter_map(group).collect();
    let is_seconded = |finding: &&Finding| {
        finding
            .duplicates()
            .iter()
            .any(|it| it.by.call == call.id())
    };
    let seconded = focus.ledger().iter().filter(is_seconded);
    groups.extend(seconded.map(|finding| format!("found {} too", finding.id())));
    text::list(
        if groups.is_empty() {
            vec!["no new findings".into()]
        } else {
            groups
        }
        .into_iter()
        .chain(repeats),
        ", ",
    )
}

/// Lists the answers and rulings in a call.
fn moves(focus: &Focus, call: &Call) -> Vec<String> {
    let of = |finding: &Finding| {
        let entry = finding
            .thread()
            .iter()
            .rfind(|entry| entry.call == Some(call.id()) && entry.what != ThreadMove::Raised)?;
        let disputed = if finding.fate() == Fate::Disputed {
            " (now disputed)"
        } else {
            ""
        };
        Some(match &entry.what {
            ThreadMove::Overruled(ruling) => format!(
                "called {} {ruling}, but its command still fails",
                finding.id()
            ),
            ThreadMove::RuledOnPart(ruling) => format!(
                "called {} {ruling}, but saw too little to close it",
                finding.id()
            ),
            what => format!(
                "{} {}{disputed}",
                wording::what_happened(what),
                finding.id()
            ),
        })
    };
    focus.ledger().iter().filter_map(of).collect()
}

fn stage_ended(focus: &Focus, stage: &Stage) -> String {
    let code = stage
        .executes()
        .then(|| format!("; {}", wording::tested(stage, stage.latest())));
    format!(
        "{}{} → {}/consensus.md",
        wording::stage_result(focus, stage),
        code.unwrap_or_default(),
        stage.dir()
    )
}

fn happening(focus: &Focus, event: &Event) -> Vec<String> {
    let (now, roster) = (focus.updated(), &focus.settings().roster);
    let roster_line = || {
        format!(
            "alpha is {}; peers: {}",
            cell(&roster.alpha.label(), 80),
            text::list(focus.peers(), ", ")
        )
    };
    vec![match event {
        Event::Opened { .. } => {
            return vec![
                format!("topic: {}", cell(focus.topic(), 200)),
                roster_line(),
            ];
        }
        Event::Taken { arrival, .. } => format!(
            "taken from another machine; its branch here is {}",
            cell(&arrival.worktree.branch, 100)
        ),
        Event::Imported { stage, sealed, .. } => format!(
            "took over the {stage} stage from its files ({})",
            if *sealed { "sealed" } else { "not sealed" }
        ),
        Event::Configured { .. } => format!(
            "settings read again: up to {}; {}",
            text::count(focus.choices().rounds() as usize, "round"),
            roster_line()
        ),
        Event::Began { from: Some(from) } => {
            format!("its turn has come; it starts from {}", from.short())
        }
        Event::Began { from: None } => "its turn has come".into(),
        Event::UpdateAsked { update } => {
            format!("the change will be rebuilt on {}", update.onto.short())
        }
        Event::Branched { conflicts } if !conflicts.is_empty() => {
            format!(
                "for alpha to resolve: conflicts in {}",
                wording::files(conflicts)
            )
        }
        Event::Dropped => "you dropped it".into(),
        Event::Undropped => "you brought it back".into(),
        Event::Landed { landing } => wording::landing(landing),
        Event::Finding {
            finding,
            change: FindingChange::Reported { feedback, .. },
        } => {
            format!(
                "{finding}, from the pull request: {}",
                cell(&feedback.says.title, 200)
            )
        }
        Event::Finding {
            finding,
            change: FindingChange::Carried { says, .. },
        } => {
            format!(
                "{finding}, from the last review: {}",
                cell(&says.title, 200)
            )
        }
        Event::TrackerNoted { note } => format!("on GitHub: {}", cell(&note.text, 600)),
        Event::Noted { text } => text::line(text, 600),
        Event::Steered { text } => format!("steering: {}", cell(text, 200)),
        Event::CopyMade { from } => {
            return evidence::kept_out(&from.kept_out)
                .iter()
                .map(|it| cell(it, 1500))
                .collect();
        }
        Event::MergedBack { .. } => match wording::unmerged(focus) {
            Some(why) => why,
            None if focus.tip().is_some_and(|tip| tip.total.files > 0) => {
                "the change is in your checkout".into()
            }
            None => return vec![],
        },
        Event::NeedsMet { needs } => {
            return evidence::needs_met(needs)
                .iter()
                .map(|it| cell(it, 600))
                .collect();
        }
        Event::GateSeen { path, text, .. } if text.is_empty() => {
            format!("paused by the gate {}", cell(path, 200))
        }
        Event::GateSeen { path, text, .. } => {
            format!(
                "paused by the gate {}: {}",
                cell(path, 200),
                cell(text, 200)
            )
        }
        Event::GateAsked { why, .. } => format!("over to you: {}", text::line(why, 900)),
        Event::GateLifted { path } => format!(
            "the gate {} is gone{}",
            cell(path, 200),
            if focus.gates().is_empty() {
                "; resumed"
            } else {
                ""
            }
        ),
        Event::Held { hold } => delay_reason(hold),
        Event::Released => "going on".into(),
        Event::Waiting { wait: Some(wait) } => wait_reason(wait, now),
        Event::Resumed { .. } => "resumed".into(),
        Event::Continued { stages, .. } => format!(
            "continued{}",
            if stages.is_empty() {
                String::new()
            } else {
                format!(" with {}", text::list(stages, " → "))
            }
        ),
        Event::BuildReopened { .. } => format!(
            "back to execute, for what the change lacks: {}",
            cell(&focus.unmet_after(focus.stages()).join("; "), 300)
        ),
        Event::SteeringPassedOn { .. } => {
            "back to execute, since alpha has not had your last words".into()
        }
        Event::Reordered { after: Some(job) } => format!("it now comes after {job}"),
        Event::Reordered { after: None } => "it no longer comes after another job".into(),
        Event::StopAsked => "stopping".into(),
        Event::WindingUp { limit } => format!("finishing early: the {limit} is near"),
        Event::Routed { flow, size, .. } => {
            let size = size.map_or(String::new(), |size| format!("it is {size}; "));
            let sized = format!("{size}the flow is {}", text::list(flow, " → "));
            return [sized].into_iter().chain(questions::open(focus)).collect();
        }
        Event::SentBack { why, .. } => format!("{}; back to alpha", cell(why, 600)),
        Event::LeftOff { why: Some(why) } => cell(why, 600),
        Event::Overruled { .. } => "agreed by your decision, with no further call".into(),
        Event::SatOut { agent, out } => format!(
            "{agent} sits out until {}: {}",
            out.until
                .map_or("you resume".into(), |until| clock(until, now)),
            cell(&out.detail, 200)
        ),
        Event::Rejoined { agent } => format!("{agent} rejoins"),
        Event::Inherited { finding, heir } => {
            format!(
                "{heir} takes over {finding}, since the peer that raised it can no longer close it"
            )
        }
        Event::CruxDrawn { finding, synthesis } => {
            format!(
                "{finding} is yours to decide ({}) → cruxes/{finding}.md",
                wording::in_words(synthesis.outcome)
            )
        }
        Event::CruxClarified { finding, text } => {
            format!("you clarified {finding}: {}", cell(text, 200))
        }
        Event::CruxDecided { finding, decision } => {
            format!(
                "you {} {finding} ({})",
                decision.choice,
                wording::attested(decision.attestation)
            )
        }
        Event::CheckEnded {
            check,
            ran: Some(ran),
        } => runs::journey_line(focus, check, ran),
        Event::FailedOnce { ran, .. } => format!(
            "the tests failed ({}); running them once more",
            cell(&ran.cause(), 160)
        ),
        Event::CopiesJudged { .. } => {
            let problem = evidence::broken_copies(focus.baseline());
            return problem
                .iter()
                .map(|it| format!("warning: {}", cell(it, 600)))
                .collect();
        }
        Event::Ended { end, .. } => return job_ended(focus, end),
        _ => {
            return focus
                .stage()
                .and_then(|stage| in_stage(focus, stage, event))
                .into_iter()
                .collect();
        }
    }]
}

fn in_stage(focus: &Focus, stage: &Stage, event: &Event) -> Option<String> {
    let version = stage.latest();
    let task = || {
        stage
            .task(stage.series().task()?)
            .map(|task| format!("building: {}", cell(task.title(), 120)))
    };
    Some(match event {
        Event::StageStarted { .. } => "started".into(),
        Event::TasksListed { tasks } => {
            format!("{}; {}", text::count(tasks.len(), "task"), task()?)
        }
        Event::DraftsOpened { drafts } => {
            let mut files: Vec<_> = drafts
                .iter()
                .filter_map(|(id, _)| call_path(focus, focus.call(*id)?))
                .collect();
            files.sort();
            format!("the drafts are in → {}", text::list(files, ", "))
        }
        Event::Entered { phase: Phase::Mend } => {
            "back to alpha with the failing tests, before any review".into()
        }
        Event::Retried => format!("no valid review; try {}", stage.tries()),
        Event::RoundClosed { quiet, without } => {
            let late = text::list(without, ", ");
            let late = if late.is_empty() {
                late
            } else {
                format!("; not waiting for {late}, whose review will count in the next")
            };
            match quiet {
                true => format!(
                    "quiet round ({} in a row), reviewed by {}{late}",
                    stage.series().quiet(),
                    Attendance::of_iteration(focus, stage, version).brief()
                ),
                false if late.is_empty() => return None,
                false => format!("the round goes on{late}"),
            }
        }
        Event::SeriesEnded {
            ending: Ending::RoundLimit | Ending::Converged,
        } if focus.review_only() => return None,
        Event::SeriesEnded { ending } => {
            let how = match ending {
                Ending::Converged => "converged",
                Ending::Built => "is built",
                Ending::RoundLimit => "reached the round limit",
                Ending::NoProgress => "stopped: alpha is making no progress",
                Ending::Red => "stopped: alpha could not make verify green",
                Ending::NoReview => "stopped: no peer gave a valid review of all of the work",
                Ending::WoundUp => "ended early",
                Ending::NoWork => {
                    "stopped: alpha changed nothing, and did not say why no change is needed"
                }
            };
            match stage.ending() {
                Some(_) => format!("the rounds {how}"),
                None => {
                    let built = stage
                        .tasks()
                        .iter()
                        .filter(|task| task.ending().is_some())
                        .count();
                    format!(
                        "task {built}/{} {how}; {}",
                        stage.tasks().len(),
                        task().unwrap_or_else(|| "now the whole change".into())
                    )
                }
            }
        }
        Event::SentBackForSecret => {
            "a secret was taken out of the change; back to alpha, before any review".into()
        }
        Event::SentBackUnproven => {
            "the change is not proven yet; back to alpha, before any review".into()
        }
        Event::SentBackEmpty => "no file has changed; back to alpha, before any review".into(),
        Event::VersionAdded {
            origin: Origin::Verify(files),
        } => {
            format!(
                "verify changed {}; that is a new version",
                wording::files(files)
            )
        }
        Event::VersionAdded {
            origin: Origin::Outside(files),
        } => {
            format!(
                "the tree has changed since the last checkpoint ({}); that is a new version",
                wording::files(files)
            )
        }
        Event::VerifyRewrites { files } => {
            format!(
                "verify changed {} again, so the files as it leaves them are never tested",
                wording::files(files)
            )
        }
        Event::VerifyRefuted { by, .. } => {
            let difference = by.refutes_verify()?;
            format!("the tests fail {difference}, so this version is red")
        }
        Event::VerdictGiven { call } => {
            let call = focus
                .call(*call)
                .filter(|it| it.order().step != Step::Final)?;
            format!("alpha's summary: {}", cell(&call.block()?.summary, 200))
        }
        Event::ScrutinySet { .. } if version > VersionId::BASE => {
            "the change has outgrown its size, and gets more review".into()
        }
        Event::Restarted => "the rounds begin again".into(),
        Event::Reopened => {
            "a final review raised a new objection; the review rounds continue".into()
        }
        Event::Checkpointed { checkpoint } if version > VersionId::BASE => {
            format!(
                "checkpoint {version}: {} → {}/iter-{version:03}.md",
                wording::stat(&checkpoint.latest),
                stage.dir()
            )
        }
        Event::Checkpointed { checkpoint } if !stage.base_settled() => {
            let kept_out = evidence::kept_out(&checkpoint.kept_out);
            let kept_out =
                kept_out.map_or(String::new(), |line| format!("; {}", cell(&line, 1500)));
            format!("the base is {}{kept_out}", checkpoint.commit.short())
        }
        _ => return None,
    })
}

fn job_ended(focus: &Focus, end: &End) -> Vec<String> {
    let how = match end {
        End::Done if focus.is_ready() => "done: every stage agreed".into(),
        End::Done if focus.agreed() => "done: every stage agreed, and the change is held".into(),
        End::Done if focus.is_question() => "done: answered".into(),
        End::Done => "done, and it needs you".into(),
        End::Stopped(why) => format!("stopped: {why}"),
        End::Failed(why) => format!("failed: {}", cell(why, 600)),
    };
    let took = text::duration((focus.updated() - focus.opened()).as_seconds_f64());
    let totals = format!(
        "{how} · {} · {took} · cost {} → REPORT.md",
        text::count(focus.calls().len(), "call"),
        Cost::of(focus.calls())
    );
    let peers = stats::of([focus])
        .into_iter()
        .filter(|row| row.agent != "alpha" && !focus.is_question())
        .map(|row| format!("totals for {}", row.sentence()));
    let caveats = focus
        .caveats()
        .iter()
        .map(|caveat| wording::caveat(focus, caveat));
    peers
        .chain(caveats)
        .chain(super::holds::lines(focus))
        .chain([totals])
        .collect()
}
