//! Runs verify, a finding's repro, or one side's tests on the other's code.

use std::path::PathBuf;

use anyhow::Result;

use super::worker::Worker;
use crate::call::{CallDir, Ending, Spec};
use crate::engine::{
    Agent, Borrow, Borrowed, CheckExit, CheckPlace, CheckReport, CheckSpec, CommandAuthor,
};
use crate::engine::{CommitId, OfferedFile, OpResult};
use crate::store::env::{Env, secret_name};
use crate::store::{concealed, files, sandboxes};
use crate::text;
use crate::workspace::test_files::is_test;
use crate::workspace::{Entry, Sandbox};

const OUTPUT_KEPT: usize = 12_000;
/// The command goes to the shell in this variable, so that a secret in it is in no file.
const COMMAND: &str = "PAIRCODE_COMMAND";
/// One stream, in order, of which the supervisor keeps the end.
const SCRIPT: &str = r#"exec 1>&2; paircode_command=$PAIRCODE_COMMAND; unset PAIRCODE_COMMAND; eval "$paircode_command""#;
/// This file says that a folder is ready, and so may have been handed to a supervisor.
const READY: &str = "ready";

/// Where the command runs.
enum RunPlace {
    At {
        cwd: PathBuf,
        writable: Option<Vec<PathBuf>>,
    },
    /// It is not run, for this reason.
    Nowhere(String),
}

pub fn run(worker: &Worker, spec: &CheckSpec) -> Result<OpResult> {
    let dir = worker.context.check_dir(spec.id);
    if !dir.file(READY).exists() && !dir.started() {
        dir.reset(&dir.tmp())?;
        match prepare_place(worker, &dir, spec)? {
            RunPlace::At { cwd, writable } => fill_folder(&dir, spec, cwd, writable)?,
            RunPlace::Nowhere(ending) => {
                let report = CheckReport {
                    exit: CheckExit::NotStarted,
                    ending,
                    output: String::new(),
                    seconds: 0.0,
                };
                return Ok(OpResult::Checked(Some(report)));
            }
        }
    }
    if worker.interrupt.is_raised() {
        dir.cancel()?;
    }
    // One that has started has its environment, and is only waited for.
    let env = if dir.started() {
        worker.context.env.clone()
    } else {
        environment(worker, &dir, spec)?
    };
    let exit = worker.context.supervisors.attend(&dir, &env);
    let how = match exit.ending {
        Ending::Cancelled | Ending::Lost => return Ok(OpResult::Checked(None)),
        Ending::Code(0) => CheckExit::Passed,
        Ending::Code(126 | 127) | Ending::NotStarted(_) => CheckExit::NotStarted,
        Ending::Timeout(_) => CheckExit::TimedOut,
        _ => CheckExit::Failed,
    };
    let output = text::clean(text::tail(&exit.stderr, OUTPUT_KEPT));
    let report = CheckReport {
        exit: how,
        ending: exit.ending.to_string(),
        output,
        seconds: exit.seconds,
    };
    Ok(OpResult::Checked(Some(report)))
}

fn fill_folder(
    dir: &CallDir,
    spec: &CheckSpec,
    cwd: PathBuf,
    writable: Option<Vec<PathBuf>>,
) -> Result<()> {
    let shell = Spec {
        program: "/bin/sh".into(),
        args: vec!["-c".into(), SCRIPT.into()],
        cwd,
        timeout: spec.timeout,
        stdout_limit: 1,
        writable,
        ..Spec::default()
    };
    dir.prepare(&shell, "")?;
    Ok(files::write(&dir.file(READY), "")?)
}

fn environment(worker: &Worker, dir: &CallDir, spec: &CheckSpec) -> Result<Env> {
    let context = &worker.context;
    let mut env = context.env_in(&dir.spec().unwrap_or_default().cwd);
    env.set("TMPDIR", dir.tmp().to_string_lossy());
    // Python trusts a cached file whose source has the same size and second, as a one-character fix
    // may.
    env.set("PYTHONDONTWRITEBYTECODE", "1");
    if matches!(spec.place, CheckPlace::Proof { .. }) {
        env.0.retain(|name, _| !secret_name(name));
    }
    let mut command = spec.command.clone();
    if spec.author == CommandAuthor::User {
        // A secret that the user typed into FOCUS.md is still there.
        let typed = files::read_text(&context.dir.focus_file(), files::SETTINGS_LIMIT)
            .ok()
            .flatten();
        let mut known = context.env.clone();
        concealed::keep_typed(&typed.unwrap_or_default(), &mut known);
        command = concealed::reveal(&command, &known)?;
        // So that the supervisor blanks them out of the output.
        concealed::find_in(&known, &spec.command, &mut env);
    }
    env.set(COMMAND, command);
    Ok(env)
}

fn prepare_place(worker: &Worker, dir: &CallDir, spec: &CheckSpec) -> Result<RunPlace> {
    match &spec.place {
        CheckPlace::Nowhere(why) => Ok(RunPlace::Nowhere(why.clone())),
        CheckPlace::Project => Ok(RunPlace::At {
            cwd: worker.context.workdir.clone(),
            writable: None,
        }),
        CheckPlace::Copy(commit) => Ok(RunPlace::At {
            cwd: copy(worker, commit)?.root(),
            writable: None,
        }),
        CheckPlace::Proof {
            peer,
            commit,
            borrow,
        } => {
            let mut commit = commit.clone();
            if let Some(borrow) = borrow {
                let entries = borrowed(worker, borrow, &commit, &spec.command)?;
                if !entries.is_empty() {
                    let message = "Try one side's tests on the other's code";
                    commit = worker
                        .repo()?
                        .overlay(&commit, &entries, &[&commit], message)?;
                } else if borrow.files == Borrowed::Tests {
                    return Ok(RunPlace::Nowhere("there are no test files to try".into()));
                }
            }
            let sandbox = copy(worker, &commit)?;
            Ok(RunPlace::At {
                cwd: sandbox.root(),
                writable: writable(worker, dir, &sandbox, peer.as_deref()),
            })
        }
    }
}

fn copy(worker: &Worker, commit: &CommitId) -> Result<Sandbox> {
    let sandbox = worker.sandbox(sandboxes::PROOF)?;
    sandbox.refresh(commit, &[])?;
    Ok(sandbox)
}

fn borrowed(
    worker: &Worker,
    borrow: &Borrow,
    onto: &CommitId,
    command: &str,
) -> Result<Vec<Entry>> {
    let repo = worker.repo()?;
    let other_sides = repo.entries(&borrow.span.from, onto)?;
    let mut entries = repo.entries(&borrow.span.from, &borrow.span.to)?;
    entries.retain(|entry| {
        let path = entry
            .path
            .strip_prefix(&repo.prefix)
            .unwrap_or(&entry.path)
            .to_string_lossy();
        let in_both = other_sides.iter().any(|theirs| theirs.path == entry.path);
        let offered = OfferedFile {
            path: &path,
            is_test: is_test(&path),
            is_new: entry.added(),
            in_both,
        };
        !entry.deleted() && borrow.files.takes(&offered, command)
    });
    Ok(entries)
}

/// `None` for a peer that the user lets run unconfined.
fn writable(
    worker: &Worker,
    dir: &CallDir,
    sandbox: &Sandbox,
    peer: Option<&Agent>,
) -> Option<Vec<PathBuf>> {
    if peer.is_some_and(|peer| peer.options.unconfined) {
        return None;
    }
    let mut writable = vec![sandbox.top().into(), dir.tmp()];
    writable.extend(worker.context.caches());
    writable.extend(peer.iter().flat_map(|peer| worker.context.granted(peer)));
    Some(writable)
}
