//! The commands that the program runs itself: verify, a finding's repro, and a fork's tests against alpha's.
//!
//! Verify is the user's command and runs as they would run it. Whatever a peer wrote runs confined, on a copy.

use std::path::PathBuf;

use anyhow::{Context, Result};

use super::site::Site;
use super::{Effect, Job};
use crate::call::{CallDir, Ending, Exit, Spec};
use crate::engine::{Agent, Check, Event, Focus, Light, Ran};
use crate::store::{files, sandboxes};
use crate::text::{self, pattern};
use crate::workspace::test_files::is_test;

const OUTPUT_KEPT: usize = 12_000;
/// The command, whole, for the record of its run.
const COMMAND: &str = "command.json";

struct Wanted {
    command: String,
    timeout: u64,
    place: Place,
}

enum Place {
    Project,
    /// A copy at this commit, for the user's own command.
    Copy(String),
    /// A copy at `commit` with some of another tree's files, for something that this peer wrote.
    Proof {
        peer: Option<Box<Agent>>,
        commit: String,
        borrow: Option<Borrow>,
    },
}

/// Files that `to` has and `from` has not, or has otherwise.
struct Borrow {
    from: String,
    to: String,
    /// For a repro, the files that the peer named, if any. `None` takes tests alone.
    named: Option<Vec<String>>,
}

fn wanted(focus: &Focus, check: &Check) -> Option<Wanted> {
    let (stage, index) = (focus.stage()?, focus.stages.len() - 1);
    let (base, latest) = (stage.base.as_ref()?.commit.clone(), stage.last_checkpoint()?.commit.clone());
    let verify = || focus.verify_command(stage).map(String::from);
    let agent = |id| focus.settings.roster.get(id).cloned().map(Box::new);
    let (command, place) = match check {
        Check::Base if focus.own_change().is_some() => (verify()?, Place::Copy(base)),
        Check::Base | Check::Verify => (verify()?, Place::Project),
        Check::Repro(id) => {
            let finding = focus.ledger.get(*id)?;
            let call = focus.calls.get(finding.call)?;
            let (raised_in, seen) = (finding.raised.stage, focus.stages.get(finding.raised.stage)?);
            let earlier = focus
                .stage_calls(raised_in)
                .iter()
                .filter(|other| other.id <= call.id && other.order.agent == finding.author);
            // A fork's files last from call to call; any other sandbox starts afresh each time.
            let (from, patch) = match focus.fork(raised_in, &finding.author) {
                Some(_) => (seen.base.as_ref()?, earlier.rev().find_map(|call| call.reply.patch.as_ref())),
                None => (seen.checkpoint(call.order.version)?, call.reply.patch.as_ref()),
            };
            let borrow = patch.map(|patch| Borrow {
                from: from.commit.clone(),
                to: patch.commit.clone(),
                named: Some(finding.says.files.clone()),
            });
            (
                finding.says.repro.clone()?,
                Place::Proof { peer: agent(&finding.author), commit: latest, borrow },
            )
        }
        Check::ForkTests(peer) | Check::AlphaTests(peer) => {
            let fork = focus.fork(index, peer)?.commit.clone();
            let (commit, to) =
                if matches!(check, Check::ForkTests(_)) { (latest, fork) } else { (fork, latest) };
            (
                verify()?,
                Place::Proof {
                    peer: agent(peer),
                    commit,
                    borrow: Some(Borrow { from: base, to, named: None }),
                },
            )
        }
    };
    Some(Wanted { command, timeout: focus.choices().verify_timeout(), place })
}

/// Readies the folder, or says why the command is not run.
fn prepare(site: &Site, dir: &CallDir, wanted: &Wanted) -> Result<Result<(), String>> {
    dir.reset(&dir.tmp())?;
    let copy = |commit: &str| -> Result<_> {
        let sandbox = site.sandbox(sandboxes::PROOF)?;
        sandbox.refresh(commit, &[]).map(|()| sandbox)
    };
    let (cwd, writable): (PathBuf, _) = match &wanted.place {
        Place::Project => (site.workdir.clone(), None),
        Place::Copy(commit) => (copy(commit)?.root(), None),
        Place::Proof { peer, commit, borrow } => {
            let unconfined = peer.as_ref().is_some_and(|peer| peer.options.unconfined);
            if !site.confinable && !unconfined {
                return Ok(Err("this system cannot confine it; `unconfined: true` for the peer in peers.yaml would run it anyway".into()));
            }
            let repo = site.repo()?;
            let mut entries = borrow
                .as_ref()
                .map(|borrow| repo.entries(&borrow.from, &borrow.to))
                .transpose()?
                .unwrap_or_default();
            // The peer's own fix must stay behind, or every repro would pass.
            let in_alphas: Vec<_> = borrow
                .iter()
                .map(|borrow| repo.entries(&borrow.from, commit))
                .collect::<Result<Vec<_>>>()?
                .concat();
            entries.retain(|entry| {
                let path = entry.path.strip_prefix(&repo.prefix).unwrap_or(&entry.path).to_string_lossy();
                let test = is_test(&path);
                !entry.deleted()
                    && match borrow.as_ref().and_then(|borrow| borrow.named.as_ref()) {
                        None => test,
                        Some(named) => {
                            let is_named = wanted.command.contains(&*path)
                                || named.iter().any(|name| name.trim_start_matches("./") == path);
                            let alphas_too = in_alphas.iter().any(|theirs| theirs.path == entry.path);
                            (named.is_empty() || is_named)
                                && (test || entry.added() && (!alphas_too || is_named && !named.is_empty()))
                        }
                    }
            });
            if entries.is_empty() && borrow.as_ref().is_some_and(|borrow| borrow.named.is_none()) {
                return Ok(Err("there are no test files to try".into()));
            }
            let sandbox = copy(&if entries.is_empty() {
                commit.clone()
            } else {
                repo.overlay(commit, &entries, &[commit], "Try one side's tests on the other's code")?
            })?;
            let writable = [sandbox.top().into(), dir.tmp()]
                .into_iter()
                .chain(site.caches())
                .chain(peer.iter().flat_map(|peer| site.granted(peer)));
            (sandbox.root(), (!unconfined).then(|| writable.collect()))
        }
    };
    // One stream, in order, of which the supervisor keeps the end.
    let args = vec!["-c".into(), format!("exec 1>&2\n{}", wanted.command)];
    files::write_json(&dir.file(COMMAND), &(&wanted.command, &cwd))?;
    dir.prepare(
        &Spec {
            program: "/bin/sh".into(),
            args,
            cwd,
            timeout: wanted.timeout,
            stdout_limit: 1,
            writable,
            ..Spec::default()
        },
        "",
    )?;
    Ok(Ok(()))
}

fn run(site: &Site, dir: &CallDir, check: &Check) -> Option<Ran> {
    let (command, cwd): (String, PathBuf) = files::read_json(&dir.file(COMMAND))?;
    let mut env = site.env_in(&cwd);
    env.set("TMPDIR", dir.tmp().to_string_lossy());
    // Python trusts a cached file whose source has the same size and second, as a one-character fix may.
    env.set("PYTHONDONTWRITEBYTECODE", "1");
    let by_peer = !matches!(check, Check::Base | Check::Verify);
    if by_peer {
        env.0.retain(|name, _| !crate::store::env::secret_name(name));
    }
    let exit = site.crew.attend(dir, &env);
    let output = text::clean(text::tail(&exit.stderr, OUTPUT_KEPT));
    Some(Ran {
        light: light(&exit, &output, matches!(check, Check::Repro(_)))?,
        ending: exit.ending.to_string(),
        seconds: exit.seconds,
        command,
        output,
    })
}

fn light(exit: &Exit, output: &str, repro: bool) -> Option<Light> {
    // A repro that never got as far as the code proves nothing about it.
    let misfired = || {
        pattern!(r"(?m)^/bin/sh: .*([Ss]yntax error|cannot create|Permission denied)|can't open file|[Cc]annot open \S+: No such file|file or directory not found: |^no tests ran|no test target named|No module named '?pytest|Cannot find module '/|Missing script: ").is_match(output)
    };
    Some(match exit.ending {
        Ending::Cancelled | Ending::Lost => return None,
        Ending::Code(0) => Light::Green,
        Ending::Code(126 | 127) | Ending::NotStarted(_) => Light::NotRun,
        Ending::Timeout(_) if repro => Light::NotRun,
        _ if repro && misfired() || output.contains("No module named pytest") => Light::NotRun,
        _ => Light::Red,
    })
}

impl Job {
    pub(super) fn check(&mut self, check: Check) {
        if self.busy {
            return;
        }
        let (wanted, dir) = (wanted(self.focus(), &check), self.site.check_dir(self.focus().checks_run + 1));
        let command = wanted.as_ref().map(|wanted| wanted.command.clone()).unwrap_or_default();
        self.busy = true;
        self.spawn(
            move |site| prepare(site, &dir, &wanted.context("the log does not say what to run")?),
            move |job, prepared| {
                job.busy = false;
                let prepared = prepared?;
                // A gate, a stop or an edit may have come in the meantime.
                job.look();
                if !crate::engine::next(job.focus(), chrono::Utc::now())
                    .contains(&crate::engine::Action::Check(check.clone()))
                {
                    return Ok(());
                }
                job.book.record(Event::CheckStarted { check: check.clone() });
                match prepared {
                    Ok(()) => job.effects.push(Effect::AttendCheck(check)),
                    Err(ending) => {
                        let ran = Ran {
                            command,
                            light: Light::NotRun,
                            ending,
                            output: String::new(),
                            seconds: 0.0,
                        };
                        job.book.record(Event::CheckEnded { check, ran: Some(ran) });
                    }
                }
                Ok(())
            },
        );
    }

    pub(super) fn attend_check(&mut self, check: Check) {
        let dir = self.site.check_dir(self.focus().checks_run);
        let (folder, kind) = (dir.0.clone(), check.clone());
        self.spawn(
            move |site| Ok(run(site, &dir, &kind)),
            move |job, ran| {
                let ran = ran.ok().flatten();
                let lost = ran.is_none()
                    && !job.focus().stopping
                    && !job.focus().sealing
                    && job.focus().winding.is_none();
                job.book.record(Event::CheckEnded { check, ran });
                job.effects.push(Effect::Remove(folder));
                // The pause before the next try grows, in case it is the command that takes its supervisor down.
                anyhow::ensure!(!lost, "a run of the tests was lost; it will be run again");
                Ok(())
            },
        );
    }
}
