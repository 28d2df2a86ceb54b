//! Runs verify, a finding's repro, or one side's tests on the other's code.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::place::{self, PreparedPlace};
use super::shell::{self, CommandSite, Log, Shell};
use super::worker::Worker;
use crate::call::{CallDir, Exit, ExitReason};
use crate::engine::{CheckExit, CheckReport, CheckSpec, Fault, FaultSign, NamedCommand};
use crate::store::{files, short_path};
use crate::text;
use crate::workspace::copy::stamp::SetUpFailure;
use crate::workspace::tools::{declared, failures};

/// The file that marks a check as prepared. Once it exists, the check's commands may have been
/// handed to a supervisor.
const READY: &str = "ready.json";
/// How much is kept of the output of a command that passed.
const PASSING_OUTPUT: usize = 2000;

#[derive(Serialize, Deserialize)]
struct PreparedCheck {
    site: CommandSite,
    set_up_failure: Option<SetUpFailure>,
}

/// One command, and how it went.
struct CommandRun<'a> {
    named: &'a NamedCommand,
    dir: CallDir,
    exit: Exit,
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
    let runs = run_commands(worker, spec, &dir, &ready.site)?;
    let Some(runs) = runs else { return Ok(None) };
    let mut log = Log::create(&worker.context, &spec.log)?;
    for CommandRun { named, dir, exit } in &runs {
        log.add(&named.command, dir, exit)?;
    }
    log.finish()?;
    let mut report = report(&runs, &ready.site);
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
) -> Result<Option<Vec<CommandRun<'a>>>> {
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
        }
        let shell = Shell {
            context: &worker.context,
            dir: &own_dir,
            site,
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

fn how_it_went(ending: &ExitReason) -> CheckExit {
    match ending {
        ExitReason::Code(0) => CheckExit::Passed,
        ExitReason::Code(126 | 127) | ExitReason::NotStarted(_) => CheckExit::NotStarted,
        ExitReason::Timeout(_) => CheckExit::TimedOut,
        _ => CheckExit::Failed,
    }
}

/// Combines the runs into one report. If any command failed, only the failed ones are described.
fn report(runs: &[CommandRun], site: &CommandSite) -> CheckReport {
    let exits = runs.iter().map(|run| how_it_went(&run.exit.ending));
    let mut report = CheckReport::bare(exits.max().unwrap_or(CheckExit::Skipped), String::new());
    report.seconds = runs.iter().map(|run| run.exit.seconds).sum();
    let mut endings = vec![];
    for CommandRun { named, dir, exit } in runs {
        let passed = exit.ending == ExitReason::Code(0);
        if passed && report.exit != CheckExit::Passed {
            continue;
        }
        let name = match named.name.as_str() {
            "" => String::new(),
            name => format!("{name}: "),
        };
        endings.push(format!("{name}{}", exit.ending));
        if !name.is_empty() {
            report.output += &format!("$ {}\n", named.command);
        }
        if passed {
            report.output += &failures::end(shell::lines(dir, exit), PASSING_OUTPUT);
            continue;
        }
        let places = [short_path::to(&dir.tmp()), dir.tmp(), site.cwd.clone()];
        let places = places.map(|place| place.to_string_lossy().into_owned());
        let places = places.each_ref().map(String::as_str);
        let mut found = failures::read(shell::lines(dir, exit), &places);
        // A suite that hangs or crashes is a different failure from one that finishes, even if both
        // name the same tests.
        let names_tests = found
            .signs
            .iter()
            .any(|sign| matches!(sign, FaultSign::Test(_)));
        if !names_tests || !matches!(exit.ending, ExitReason::Code(..=125)) {
            found
                .signs
                .insert(FaultSign::Output(exit.ending.to_string()));
        }
        report.output += &found.excerpt;
        report
            .faults
            .extend(found.signs.into_iter().map(|sign| Fault {
                command: named.name.clone(),
                sign,
            }));
    }
    report.ending = text::list(endings, ", ");
    report
}
