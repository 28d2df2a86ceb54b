//! Runs verify, a finding's repro, or one side's tests on the other's code.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::measure::{CommandRun, Measuring};
use super::place::{self, PreparedPlace};
use super::shell::{CommandSite, Log, Shell};
use super::worker::Worker;
use crate::call::{CallDir, ExitReason};
use crate::engine::{CheckExit, CheckPurpose, CheckReport, CheckSpec};
use crate::store::files::{self, Lock};
use crate::workspace::copy::stamp::SetUpFailure;
use crate::workspace::probes::Probes;
use crate::workspace::tools::declared;

/// The file that marks a check as prepared. Once it exists, the check's commands may have been
/// handed to a supervisor.
const READY: &str = "ready.json";

#[derive(Serialize, Deserialize)]
struct PreparedCheck {
    site: CommandSite,
    set_up_failure: Option<SetUpFailure>,
}

/// Runs a check, and returns its report. Returns `None` if the check was cancelled or lost.
pub fn run(worker: &Worker, spec: &CheckSpec) -> Result<Option<CheckReport>> {
    let dir = worker.context.check_dir(spec.id);
    let ready = match files::read_json(&dir.file(READY)) {
        Some(ready) => ready,
        // An earlier release began this check in the checkout. It is rerun once the job has its
        // copy.
        None if worker.awaits_copy => return Ok(worker.context.clear(&dir).map(|()| None)?),
        None => match get_ready(worker, spec, &dir)? {
            Ok(ready) => ready,
            Err(report) => return Ok(Some(report)),
        },
    };
    let measuring = Measuring::new(worker, spec, &ready.site)?;
    let turn = wait_for_turn(worker, spec, &dir)?;
    let runs = run_commands(worker, spec, &dir, &ready.site, &measuring)?;
    drop(turn);
    let Some(runs) = runs else { return Ok(None) };
    let mut log = Log::create(&worker.context, &spec.log)?;
    for CommandRun { named, dir, exit } in &runs {
        log.add(&named.command, dir, exit)?;
    }
    log.finish()?;
    let mut report = measuring.report(&runs)?;
    let package = worker.package(&ready.site.cwd);
    if report.exit == CheckExit::Failed && declared::is_missing(&report.output, &package) {
        report.exit = CheckExit::NotStarted;
    }
    if let Some(failure) = ready
        .set_up_failure
        .filter(|_| report.exit != CheckExit::Passed)
    {
        report.output += &format!("\nBefore this, {}.", failure.what);
    }
    Ok(Some(CheckReport {
        log: Some(spec.log.clone()),
        ..report
    }))
}

/// Waits until no other run of the project's tests is going on, since two could share a port or a
/// database. Linters need not wait, and nor does a check that is cancelled.
fn wait_for_turn(worker: &Worker, spec: &CheckSpec, dir: &CallDir) -> Result<Option<Lock>> {
    if spec.purpose == CheckPurpose::Complaints {
        return Ok(None);
    }
    let lock = worker
        .context
        .home
        .test_lock(worker.checkout()?.common_dir());
    Ok(Lock::wait_unless(&lock, || dir.is_cancelled())?)
}

/// Prepares the place where a check runs. The inner error is the report for a check that is
/// skipped.
fn get_ready(
    worker: &Worker,
    spec: &CheckSpec,
    dir: &CallDir,
) -> Result<Result<PreparedCheck, CheckReport>> {
    worker.context.clear(dir)?;
    let ready = match place::prepare(worker, spec)? {
        PreparedPlace::Nowhere(why) => return Ok(Err(CheckReport::bare(CheckExit::Skipped, why))),
        PreparedPlace::At(_, Some(failure)) if failure.is_fatal => {
            return Ok(Err(CheckReport {
                output: format!("{}\n{}", failure.what, failure.output),
                ..CheckReport::bare(CheckExit::Skipped, "its set-up failed".into())
            }));
        }
        PreparedPlace::At(site, set_up_failure) => PreparedCheck {
            site,
            set_up_failure,
        },
    };
    if worker.interrupt.is_raised() {
        dir.cancel()?;
    }
    files::write_json(&dir.file(READY), &ready)?;
    Ok(Ok(ready))
}

fn run_commands<'a>(
    worker: &Worker,
    spec: &'a CheckSpec,
    dir: &CallDir,
    site: &CommandSite,
    measuring: &Measuring,
) -> Result<Option<Vec<CommandRun<'a>>>> {
    let probes = Probes::install(&worker.context.home)?;
    let mut site = site.clone();
    if let Some(bounds) = &mut site.bounds {
        bounds.readable.push(probes.folder().into());
    }
    let mut runs = vec![];
    for (index, named) in spec.commands.iter().enumerate() {
        let own_dir = match index {
            0 => dir.clone(),
            _ => CallDir(dir.file(&index.to_string())),
        };
        // A command that has already started has its environment, and is only waited for.
        let (mut env, mut command) = (worker.context.env.clone(), named.command.clone());
        if !own_dir.started() {
            (env, command) = place::command_for(worker, &spec.place, &command)?;
            measuring.attach(&probes, &own_dir, &mut env)?;
        }
        let shell = Shell {
            context: &worker.context,
            dir: &own_dir,
            site: &site,
            timeout: spec.timeout,
        };
        let exit = shell.run(&command, spec.author, env, || dir.is_cancelled())?;
        if matches!(exit.ending, ExitReason::Cancelled | ExitReason::Lost) {
            return Ok(None);
        }
        runs.push(CommandRun {
            named,
            dir: own_dir,
            exit,
        });
    }
    Ok(Some(runs))
}
