//! Runs a call until it ends, and collects its reply and its work.

use anyhow::Result;
use chrono::Utc;

use super::launch::AdmittedCall;
use super::note::{Note, SandboxStart};
use super::rules;
use super::worker::Worker;
use crate::agent::reply::{self, ReplyContext};
use crate::agent::{self, Output};
use crate::call::CallDir;
use crate::daemon::accounts::Slot;
use crate::daemon::context::JobContext;
use crate::engine::{
    Call, CallId, CallReport, CallResult, Failure, FailureKind, Patch, Reply, Usage,
};
use crate::store::env::Env;
use crate::store::files;
use crate::text;

/// The file in a call's folder where a cold draft is held, outside the project.
pub(super) const HELD: &str = "draft.json";

/// The results of a call that has ended, with the account slot that it still holds.
pub struct CollectedCall {
    pub report: CallReport,
    /// The text of a cold draft, which the report leaves out.
    pub draft: Option<Reply>,
    pub account: String,
    pub slot: Slot,
}

pub fn attend(worker: &Worker, call: &Call, admitted: AdmittedCall) -> CollectedCall {
    let context = &worker.context;
    let dir = context.call_dir(call.id());
    let note = Note::read(&dir);
    let env = admitted
        .env
        .unwrap_or_else(|| note.env_of_call(&context.env));
    let (mut reply, mut usage) = hear(context, call, &note, &env);

    let mut fork_left = None;
    if let Some(harvest) = &note.harvest {
        let is_held_back = call.order().cold && reply.is_ok();
        let gathered = gather(worker, call, harvest).and_then(|patch| {
            if let Some(patch) = patch.as_ref().filter(|_| !is_held_back) {
                keep_patch(worker, call, harvest, patch)?;
            }
            Ok(patch)
        });
        match (gathered, &mut reply) {
            (Ok(patch), Ok(reply)) => reply.patch = patch,
            (Ok(patch), Err(_)) if harvest.fork_base.is_some() => {
                fork_left = patch.map(|patch| patch.commit)
            }
            (Ok(_), Err(_)) => {}
            (Err(error), _) => usage.warnings.push(format!(
                "left work in its sandbox that could not be saved: {error:#}"
            )),
        }
    }
    let (result, draft) = match reply {
        Ok(reply) if call.order().cold => {
            // If this fails, the draft is still in memory, and its raw output is on disk.
            let _ = hold(&dir, &reply);
            (CallResult::Held, Some(reply))
        }
        Ok(reply) => (CallResult::Replied(Box::new(reply)), None),
        Err(failure) => (CallResult::Failed(failure), None),
    };
    CollectedCall {
        report: CallReport {
            result,
            usage,
            fork_left,
        },
        draft,
        account: note.account,
        slot: admitted.slot,
    }
}

fn hear(
    context: &JobContext,
    call: &Call,
    note: &Note,
    env: &Env,
) -> (Result<Reply, Failure>, Usage) {
    let dir = context.call_dir(call.id());
    let exit = context.attend(&dir, env);
    let vendor = match agent::vendor(&call.sent().cli) {
        Ok(vendor) => vendor,
        Err(error) => return (Err(crash(&error)), Usage::default()),
    };
    // A limit's reset time counts from when the call ended, which may be long before a new daemon
    // reads it.
    let now = dir.ended_at().map_or_else(Utc::now, Into::into);
    let output = Output {
        dir: &dir,
        exit: &exit,
        profile: &note.profile,
        env,
        now,
    };
    let (text, mut heard) = agent::hear(vendor, &output);
    if let Err(error) = vendor.finish(env, &context.env) {
        let warning = format!("refreshed its login, and that could not be saved: {error}");
        heard.warnings.push(warning);
    }
    let usage = Usage {
        seconds: (exit.seconds * 1000.0).round() / 1000.0,
        cost_usd: heard.cost_usd,
        tokens: heard.tokens,
        warnings: heard.warnings,
        quota: heard.quota,
    };
    let prompt = std::fs::read_to_string(dir.input()).unwrap_or_default();
    let asked = ReplyContext {
        prompt: &prompt,
        expected: reply::ExpectedReply::of(call.order()),
        forced: note.forced,
    };
    let reply = match text {
        Ok(text) if heard.block_came_early && asked.expected == reply::ExpectedReply::Review => {
            reply::parse(&text, &asked).map(|reply| reply::doubt_its_approval(reply, &text))
        }
        Ok(text) => reply::parse(&text, &asked),
        Err(failure) => agent::printed_before_crash(vendor, &output, &failure)
            .and_then(|printed| reply::objection_before_crash(&printed, &asked))
            .ok_or(failure),
    };
    (reply, usage)
}

/// Collects the work that the peer left in its sandbox, however its call ended.
fn gather(worker: &Worker, call: &Call, harvest: &SandboxStart) -> Result<Option<Patch>> {
    let peer = &call.order().agent;
    let against = harvest.fork_base.as_ref().unwrap_or(&harvest.start);
    let denied = rules::in_force(worker)?.denied;
    let denied = denied.patterns(&worker.checkout()?.prefix);
    let sandbox = worker.sandbox(peer.as_str())?;
    let Some(patch) = sandbox.harvest(&harvest.start, against, &denied)? else {
        return Ok(None);
    };
    if patch.commit == harvest.start && !call.order().cold {
        return Ok(None);
    }
    Ok(Some(patch))
}

fn keep_patch(worker: &Worker, call: &Call, harvest: &SandboxStart, patch: &Patch) -> Result<()> {
    let peer = &call.order().agent;
    worker.keep(
        &format!("peers/{peer}-{}", call.id().number()),
        &patch.commit,
    )?;
    if let Some(base) = &harvest.fork_base {
        worker.checkout()?.keep_fork(peer, base, &patch.commit)?;
    }
    Ok(())
}

/// Opens a held draft, and keeps its commit under a ref. No ref points to the peer's work before
/// this, so that alpha cannot come across it.
pub fn open_draft(worker: &Worker, call: &Call, mut draft: Reply) -> Reply {
    let harvest = Note::read(&worker.context.call_dir(call.id())).harvest;
    if let (Some(harvest), Some(patch)) = (harvest, &draft.patch)
        && let Err(error) = keep_patch(worker, call, &harvest, patch)
    {
        tracing::warn!("cannot keep the work of {}: {error:#}", call.order().agent);
        draft.prose += &format!("\n\n{}", text::fenced("diff", &patch.diff));
        draft.patch = None;
    }
    draft
}

pub(super) fn hold(dir: &CallDir, reply: &Reply) -> std::io::Result<()> {
    files::write_synced(&dir.file(HELD), serde_json::to_vec(reply)?)
}

/// A cold draft that an earlier daemon collected.
pub fn held_draft(context: &JobContext, call: CallId) -> Option<Reply> {
    files::read_json(&context.call_dir(call).file(HELD))
}

/// Returns the report for a call whose worker failed.
pub fn unread(error: &anyhow::Error) -> CallReport {
    CallReport {
        result: CallResult::Failed(crash(error)),
        usage: Usage::default(),
        fork_left: None,
    }
}

fn crash(error: &anyhow::Error) -> Failure {
    Failure::new(FailureKind::Crash, format!("{error:#}"))
}
