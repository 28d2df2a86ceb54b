//! The commands that the program runs itself: where each runs, and what its result proves.
//!
//! Verify is the user's command and runs as they would run it. Whatever a peer wrote runs confined,
//! on a copy.

use super::check::{Check, Light, Ran, RunningCheck};
use super::event::Event;
use super::focus::Focus;
use super::ids::{AgentId, CommitId};
use super::input::{CheckExit, CheckReport};
use super::ledger::{Finding, FindingChange, argument};
use super::op::{Borrow, Borrowed, CheckPlace, CheckSpec, CommandAuthor, Span};
use super::stage::Stage;
use crate::text::pattern;

pub fn check_spec(focus: &Focus, running: &RunningCheck) -> CheckSpec {
    let (command, author) = match &running.check {
        Check::Repro(id) => (
            focus
                .ledger
                .get(*id)
                .and_then(|it| it.says.repro.as_deref()),
            CommandAuthor::Peer,
        ),
        _ => (
            focus.stage().and_then(|stage| focus.verify_command(stage)),
            CommandAuthor::User,
        ),
    };
    let place = command.and_then(|_| place(focus, &running.check));
    CheckSpec {
        id: running.id,
        command: command.unwrap_or_default().into(),
        timeout: focus.choices().verify_timeout(),
        place: place
            .unwrap_or_else(|| CheckPlace::Nowhere("the log does not say what to run".into())),
        author,
    }
}

fn place(focus: &Focus, check: &Check) -> Option<CheckPlace> {
    let stage = focus.stage()?;
    let base = stage.base.as_ref()?.commit.clone();
    let alphas = stage.last_checkpoint()?.commit.clone();
    let tests_of = |to: CommitId| {
        Some(Borrow {
            span: Span {
                from: base.clone(),
                to,
            },
            files: Borrowed::Tests,
        })
    };
    let fork_of = |peer| Some(focus.fork(stage, peer)?.commit.clone());
    Some(match check {
        Check::Base if focus.own_change().is_some() => CheckPlace::Copy(base),
        Check::Base | Check::Verify => CheckPlace::Project,
        Check::Repro(id) => {
            let finding = focus.ledger.get(*id)?;
            // It would fail whatever alpha did, and so count as reproduced for good.
            if finding.says.repro.as_ref()?.contains("[redacted") {
                return Some(CheckPlace::Nowhere("a secret was taken out of it".into()));
            }
            as_peer(
                focus,
                &finding.author,
                alphas,
                files_for_repro(focus, finding),
            )
        }
        Check::ForkTests(peer) => as_peer(focus, peer, alphas, tests_of(fork_of(peer)?)),
        Check::AlphaTests(peer) => as_peer(focus, peer, fork_of(peer)?, tests_of(alphas)),
    })
}

fn as_peer(focus: &Focus, peer: &AgentId, commit: CommitId, borrow: Option<Borrow>) -> CheckPlace {
    let peer = focus.settings.roster.get(peer);
    if peer.map_or(focus.machine.confines, |peer| {
        focus.machine.runs_commands_of(peer)
    }) {
        CheckPlace::Proof {
            peer: peer.cloned().map(Box::new),
            commit,
            borrow,
        }
    } else {
        let why = "this system cannot confine it; `unconfined: true` for the peer in peers.yaml \
                   would run it anyway";
        CheckPlace::Nowhere(why.into())
    }
}

/// What the finding's author had in its sandbox when it raised it.
fn files_for_repro(focus: &Focus, finding: &Finding) -> Option<Borrow> {
    let call = focus.call(finding.call)?;
    let stage = focus.stage_at(finding.raised.stage)?;
    // A fork's files last from call to call; any other sandbox starts afresh each time.
    let (from, patch) = if focus.fork(stage, &finding.author).is_some() {
        let calls = focus.stage_calls(stage).iter();
        let until_then =
            calls.filter(|other| other.id <= call.id && other.order.agent == finding.author);
        (
            stage.base.as_ref()?,
            until_then
                .rev()
                .find_map(|call| call.reply.patch.as_ref())?,
        )
    } else {
        (
            stage.checkpoint(call.order.version)?,
            call.reply.patch.as_ref()?,
        )
    };
    let span = Span {
        from: from.commit.clone(),
        to: patch.commit.clone(),
    };
    Some(Borrow {
        span,
        files: Borrowed::ForRepro {
            named: finding.says.files.clone(),
        },
    })
}

/// A file that one side wrote, and that could be laid over the other side's code.
pub struct OfferedFile<'a> {
    /// From the project's folder.
    pub path: &'a str,
    pub is_test: bool,
    pub is_new: bool,
    /// The other side changed it as well.
    pub in_both: bool,
}

impl Borrowed {
    /// The peer's own fix must stay behind, or every repro would pass.
    pub fn takes(&self, offered: &OfferedFile, command: &str) -> bool {
        let Borrowed::ForRepro { named } = self else {
            return offered.is_test;
        };
        if named.is_empty() {
            return offered.is_test || offered.is_new && !offered.in_both;
        }
        let is_named = named
            .iter()
            .any(|name| name.trim_start_matches("./") == offered.path);
        (is_named || command.contains(offered.path)) && (offered.is_test || offered.is_new)
    }
}

pub fn check_ended(focus: &Focus, running: &RunningCheck, report: CheckReport) -> Vec<Event> {
    let check = running.check.clone();
    let stage = match focus.stage() {
        Some(stage) if !running.outdated => stage,
        _ => return vec![Event::CheckEnded { check, ran: None }],
    };
    let light = light(&check, &report);
    let CheckReport {
        ending,
        output,
        seconds,
        ..
    } = report;
    let ran = Ran {
        command: check_spec(focus, running).command,
        light,
        ending,
        output,
        seconds,
    };
    let mut events = vec![Event::CheckEnded {
        check: check.clone(),
        ran: Some(ran.clone()),
    }];
    if let Check::Repro(id) = check
        && let Some(finding) = focus.ledger.get(id)
    {
        events.extend(repro_ran(stage, finding, &ran));
    }
    events
}

fn repro_ran(stage: &Stage, finding: &Finding, ran: &Ran) -> Vec<Event> {
    let changes = argument::ran(finding, ran, stage.id, stage.latest());
    let stands = changes.contains(&FindingChange::Reopened);
    let mut events: Vec<_> = changes
        .into_iter()
        .map(|change| Event::Finding {
            finding: finding.id,
            change,
        })
        .collect();
    if stands && finding.serious() && stage.series.quiet > 0 {
        events.push(Event::QuietBroken);
    }
    events
}

fn light(check: &Check, report: &CheckReport) -> Light {
    let is_repro = matches!(check, Check::Repro(_));
    match report.exit {
        CheckExit::Passed => Light::Green,
        CheckExit::NotStarted => Light::NotRun,
        CheckExit::TimedOut if is_repro => Light::NotRun,
        CheckExit::Failed if is_repro && never_reached_the_code(&report.output) => Light::NotRun,
        _ if report.output.contains("No module named pytest") => Light::NotRun,
        CheckExit::Failed | CheckExit::TimedOut => Light::Red,
    }
}

/// A repro that never got as far as the code proves nothing about it.
fn never_reached_the_code(output: &str) -> bool {
    let signs = pattern!(
        r"(?mx)
        ^/bin/sh:\ .*([Ss]yntax\ error|cannot\ create|Permission\ denied)
        | can't\ open\ file | [Cc]annot\ open\ \S+:\ No\ such\ file | file\ or\ directory\ not\ found:\x20
        | ^no\ tests\ ran | no\ test\ target\ named | No\ module\ named\ '?pytest
        | Cannot\ find\ module\ '/ | Missing\ script:\x20"
    );
    signs.is_match(output)
}
