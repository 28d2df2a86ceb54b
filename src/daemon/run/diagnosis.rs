//! Finds out what the tests lack in a confined copy, by giving it to them until they pass.
//!
//! This is done only on the user's own code, since the runs get access that no agent's code may
//! have.

use anyhow::{Context, Result};

use super::worker::Worker;
use super::{check, rules, suspects};
use crate::call;
use crate::engine::{
    self, CheckId, CheckPlace, CheckReason, CheckResult, CheckSpec, CopySpec, Diagnosis,
    DiagnosisSpec, Need, OpResult, SetUpSpec,
};
use crate::store::{files, sandboxes};
use crate::workspace::checkpoint;
use crate::workspace::copy::stamp::SetUpRecord;
use crate::workspace::copy::{missing, worktree};

pub fn run(worker: &Worker, spec: &DiagnosisSpec) -> Result<OpResult> {
    let (checkout, _index) = worker.users_files()?;
    let mut agents_files = worker.agents_files_in_checkout()?;
    let commit = if !agents_files.is_empty() {
        checkout.head().commit
    } else if worker.context.worktree.is_some() {
        Some(worktree::usual_start(&checkout)?)
    } else {
        Some(checkpoint::take(&checkout, None, "Copy the project")?.commit)
    };
    let Some(commit) = commit else {
        return Ok(OpResult::Diagnosed(Diagnosis::Unknown));
    };
    agents_files.extend(worker.agents_loose_files_in_checkout()?);
    let rules = rules::in_force(worker)?;
    let denied = rules.denied.patterns(&checkout.prefix);
    let mut all = missing::suspects(&checkout, &denied, &agents_files, &spec.failed.output)?;
    all.extend(suspects::besides_files(worker, &rules, spec)?);

    let copy = CopySpec {
        commit: Some(commit.clone()),
        overlays: vec![],
        set_up: SetUpSpec {
            commit: Some(commit),
            is_users_code: true,
            afresh: false,
        },
    };
    let check = CheckSpec {
        // None of the job's own checks has this id.
        id: CheckId(0),
        place: CheckPlace::Copy(Box::new(copy)),
        log: "logs/diagnosis.log".into(),
        ..spec.check.clone()
    };
    let passes = |needs: &[Need]| {
        let ran = run_with(worker, &check, needs)?;
        anyhow::Ok(engine::is_sound(&ran, &spec.original))
    };
    // These runs must not see anything that an agent's code left, or leave anything for it.
    let sandbox = worker.sandbox(sandboxes::PROOF)?;
    SetUpRecord::remove(sandbox.repo())?;
    let diagnosis = engine::diagnose(&all, passes);
    SetUpRecord::remove(sandbox.repo())?;
    Ok(OpResult::Diagnosed(diagnosis?))
}

fn run_with(worker: &Worker, spec: &CheckSpec, needs: &[Need]) -> Result<CheckResult> {
    let mut worker = worker.clone();
    worker.project = worker.project.granting(needs);
    let dir = worker.context.check_dir(spec.id);
    worker.context.clear(&dir)?;
    let interrupt = worker.interrupt.clone();
    let pass_on_the_end = || {
        if interrupt.is_raised() {
            let _ = dir.cancel();
        }
    };
    let report = call::meanwhile(pass_on_the_end, || check::run(&worker, spec))?;
    files::remove(&dir.0)?;
    Ok(CheckResult::of(
        &CheckReason::Trial,
        spec,
        report.context("the tests were interrupted")?,
    ))
}
