//! Sees a call to its end, and turns what it left into an event.

use std::collections::BTreeMap;

use anyhow::Result;
use chrono::Utc;
use serde::{Deserialize, Serialize};

use super::site::Site;
use super::{Effect, Job};
use crate::agent::{self, Output, Profile, reply};
use crate::call::CallDir;
use crate::daemon::accounts::Slot;
use crate::engine::{CallId, CallResult, Event, Failure, FailureKind, Order, Patch, Reply, Usage};
use crate::locked;
use crate::store::env::Env;
use crate::store::{backup, files};
use crate::text;

/// What another daemon would need to know to collect a call.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Note {
    pub profile: Profile,
    pub account: String,
    pub forced: bool,
    pub harvest: Option<Harvest>,
    pub tree_before: Option<String>,
    /// How its environment differs from the job's.
    pub env: BTreeMap<String, String>,
    pub unset: Vec<String>,
}

impl Note {
    pub const FILE: &str = "note.json";
}

/// What a peer's sandbox held when the call began.
#[derive(Serialize, Deserialize)]
pub struct Harvest {
    pub start: String,
    pub fork_base: Option<String>,
}

struct Collected {
    result: Result<Reply, Failure>,
    usage: Usage,
    account: String,
    /// Files of the project that changed while it ran.
    changed: Vec<String>,
    /// It could write to `.paircode/`, and nothing there changed while it ran.
    records_intact: bool,
}

/// A cold draft waits here, outside the project.
const HELD: &str = "draft.json";

fn collect(site: &Site, call: CallId, order: &Order, cli: &str, env: Option<Env>) -> Result<Collected> {
    let dir = site.call_dir(call);
    let note: Note = files::read_json(&dir.file(Note::FILE)).unwrap_or_default();
    // A call that an earlier daemon started may have done its harm already.
    let records = (order.writes && env.is_some()).then(|| backup::fingerprint(&site.dir.project));
    let env = env.unwrap_or_else(|| {
        let kept = site.env.0.clone().into_iter().filter(|(name, _)| !note.unset.contains(name));
        Env(kept.chain(note.env.clone()).collect())
    });
    let exit = site.crew.attend(&dir, &env);
    // A limit's reset time counts from when the call ended, which may be long before a new daemon reads it.
    let now = dir
        .file("exit.json")
        .metadata()
        .and_then(|meta| meta.modified())
        .map_or_else(|_| Utc::now(), Into::into);
    let (text, heard) = agent::hear(
        agent::vendor(cli)?,
        &Output { dir: &dir, exit: &exit, profile: &note.profile, env: &env, now },
    );
    let mut usage = Usage {
        seconds: (exit.seconds * 1000.0).round() / 1000.0,
        cost_usd: heard.cost_usd,
        tokens: heard.tokens,
        warnings: heard.warnings,
    };
    let mut result = text.and_then(|text| {
        reply::parse(&text, &std::fs::read_to_string(dir.input()).unwrap_or_default(), note.forced)
    });
    if let (Ok(reply), Some(harvest)) = (&mut result, &note.harvest) {
        match gather(site, call, order, harvest) {
            Ok(patch) => reply.patch = patch,
            Err(error) => {
                usage.warnings.push(format!("left work in its sandbox that could not be saved: {error:#}"))
            }
        }
    }
    if let (Ok(reply), true) = (&result, order.cold) {
        // If this fails, the draft is still in memory, and its raw output is on disk.
        let _ = hold(&dir, reply);
    }
    let changed = note.tree_before.and_then(|before| changed_since(site, &before).ok()).unwrap_or_default();
    let records_intact = records.is_some_and(|before| before == backup::fingerprint(&site.dir.project));
    Ok(Collected { result, usage, account: note.account, changed, records_intact })
}

fn gather(site: &Site, call: CallId, order: &Order, harvest: &Harvest) -> Result<Option<Patch>> {
    let against = harvest.fork_base.as_ref().unwrap_or(&harvest.start);
    let patch = site.sandbox(order.agent.as_str())?.harvest(&harvest.start, against)?;
    let Some(patch) = patch.filter(|patch| patch.commit != harvest.start || order.cold) else {
        return Ok(None);
    };
    site.keep(&format!("peers/{}-{}", order.agent, call + 1), &patch.commit)?;
    if let Some(base) = &harvest.fork_base {
        site.repo()?.keep_fork(&order.agent, base, &patch.commit)?;
    }
    Ok(Some(patch))
}

fn changed_since(site: &Site, tree: &str) -> Result<Vec<String>> {
    let (repo, _index) = (site.repo()?, locked(&site.index));
    Ok(repo.entries(tree, &repo.snapshot()?)?.iter().map(|entry| entry.path.display().to_string()).collect())
}

impl Job {
    /// `env` is `None` for a call that an earlier daemon prepared.
    pub(super) fn attend_call(&mut self, id: CallId, slot: Slot, env: Option<Env>) {
        let Some(call) = self.focus().calls.get(id) else { return };
        let (order, cli) = (call.order.clone(), call.sent.cli.clone());
        self.spawn(
            move |site| collect(site, id, &order, &cli, env),
            move |job, collected| {
                let unread = |error| Collected {
                    result: Err(Failure::new(FailureKind::Crash, format!("{error:#}"))),
                    usage: Usage::default(),
                    account: String::new(),
                    changed: vec![],
                    records_intact: false,
                };
                job.end_call(id, collected.unwrap_or_else(unread));
                // Only now, so that whoever gets the slot knows of a limit that this call ran into.
                drop(slot);
                Ok(())
            },
        );
    }

    fn end_call(&mut self, id: CallId, collected: Collected) {
        let Collected { result, mut usage, account, changed, records_intact } = collected;
        let Some(call) = self.focus().calls.get(id) else { return };
        let (order, started, dir) = (call.order.clone(), call.started, self.site.call_dir(id));
        let overlaps = |other: &crate::engine::Call| {
            other.order.writes && other.ended.is_none_or(|ended| ended > started)
        };
        if !changed.is_empty() && !self.focus().calls.iter().any(overlaps) {
            let some = text::list(changed.iter().take(5), ", ");
            usage.warnings.push(format!(
                "ran unconfined, and the project changed during its call: {} ({some})",
                text::count(changed.len(), "file")
            ));
        }
        if order.writes {
            // While the call still counts as running, so that what it did to gates and settings is put down to it.
            if !records_intact {
                self.book.doubt();
                let _ = self.book.flush();
            }
            self.look();
        }
        let result = match result {
            Err(failure) => CallResult::Failed(failure),
            Ok(reply) if order.cold => {
                self.held.insert(id, reply);
                CallResult::Held
            }
            Ok(reply) => CallResult::Replied(Box::new(reply)),
        };
        if result != CallResult::Held {
            self.effects.push(Effect::Remove(dir.0));
        }
        let cost = usage.cost_usd;
        self.book.record(Event::CallEnded { call: id, result, usage });
        if let Some(agent) = self.focus().settings.roster.get(&order.agent) {
            self.daemon.accounts.settle(&account, agent, cost, self.focus().standing(&agent.id).out);
        }
    }

    pub(super) fn open_drafts(&mut self, calls: &[CallId]) {
        let mut draft = |id: &CallId| {
            (*id, self.held.remove(id).or_else(|| files::read_json(&self.site.call_dir(*id).file(HELD))))
        };
        let drafts = calls.iter().map(&mut draft).collect();
        self.effects.extend(calls.iter().map(|id| Effect::Remove(self.site.call_dir(*id).0)));
        self.book.record(Event::DraftsOpened { drafts });
    }
}

fn hold(dir: &CallDir, reply: &Reply) -> std::io::Result<()> {
    files::write_synced(&dir.file(HELD), serde_json::to_vec(reply)?)
}
