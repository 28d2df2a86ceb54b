//! Attaches the probes to a check's commands, and turns their runs into the check's report.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::shell::{self, CommandSite};
use super::worker::Worker;
use crate::call::{CallDir, Exit, ExitReason};
use crate::engine::{
    self, CheckExit, CheckPurpose, CheckReport, CheckSpec, Fault, FaultSign, LintComplaint,
    NamedCommand, Place,
};
use crate::store::env::Env;
use crate::store::short_path;
use crate::text;
use crate::workspace::facts::code;
use crate::workspace::probes::Probes;
use crate::workspace::probes::lines::{self, ChangedLines, Recording};
use crate::workspace::probes::reports::{self, TestRun};
use crate::workspace::tools::{Package, complaints, declared, failures};

/// How much is kept of the output of a command that passed.
const PASSING_OUTPUT: usize = 2000;

/// One command, and how it went.
pub struct CommandRun<'a> {
    pub named: &'a NamedCommand,
    pub dir: CallDir,
    pub exit: Exit,
}

/// The measuring of one check.
pub struct Measuring<'a> {
    worker: &'a Worker,
    spec: &'a CheckSpec,
    site: &'a CommandSite,
    /// The top of the working tree in which the commands run.
    top: PathBuf,
    /// The lines whose runs are recorded.
    changed: Vec<ChangedLines>,
}

fn reports_in(dir: &CallDir) -> PathBuf {
    dir.tmp().join("paircode-tests")
}

fn lines_in(dir: &CallDir) -> PathBuf {
    dir.tmp().join("paircode-lines")
}

impl<'a> Measuring<'a> {
    pub fn new(worker: &'a Worker, spec: &'a CheckSpec, site: &'a CommandSite) -> Result<Self> {
        let repo = worker.checkout()?;
        let top = site.cwd.ancestors().nth(repo.prefix.components().count());
        let changed = match &spec.purpose {
            CheckPurpose::Lines(span) => code::changed_lines(repo, span)?,
            _ => vec![],
        };
        Ok(Self {
            worker,
            spec,
            site,
            top: top.unwrap_or(&site.cwd).into(),
            changed,
        })
    }

    /// Adds the probes to the environment of a command that is about to start in `dir`.
    pub fn attach(&self, probes: &Probes, dir: &CallDir, env: &mut Env) -> Result<()> {
        if self.spec.purpose == CheckPurpose::Complaints {
            return Ok(());
        }
        // These tests may be running under the probes of another job.
        env.0.remove("PAIRCODE_COVERAGE");
        probes.attach(env, &self.top, &reports_in(dir))?;
        if !self.changed.is_empty() {
            lines::ask_for(&self.changed, &self.top, &lines_in(dir), env)?;
        }
        Ok(())
    }

    /// Combines the runs into one report. If any command failed, only the failed ones are
    /// described.
    pub fn report(&self, all: &[CommandRun]) -> Result<CheckReport> {
        let (unstarted, runs): (Vec<_>, Vec<_>) =
            all.iter().partition(|run| self.can_do_without(run));
        let exits = runs.iter().map(|run| how_it_went(&run.exit.ending));
        let mut report =
            CheckReport::bare(exits.max().unwrap_or(CheckExit::Skipped), String::new());
        report.seconds = all.iter().map(|run| run.exit.seconds).sum();
        report.measured.unstarted = unstarted.iter().map(|run| run.named.name.clone()).collect();
        let mut recording = Recording::default();
        let mut endings = vec![];
        for run in runs {
            let mut tests = TestRun::default();
            if self.spec.purpose == CheckPurpose::Complaints {
                report.measured.complaints.extend(self.complaints_of(run));
            } else {
                tests = reports::read(
                    &reports_in(&run.dir),
                    &self.top,
                    shell::lines(&run.dir, &run.exit),
                );
                recording.add(&lines_in(&run.dir), &self.top, &self.changed);
            }
            endings.extend(self.describe(run, &tests, &mut report));
            recording.runners.extend(tests.languages);
            if let Some(list) = tests.tests {
                report
                    .measured
                    .tests
                    .get_or_insert_default()
                    .add(list, &run.named.name);
            }
        }
        if endings.is_empty() {
            endings.push("it could not start".into());
        }
        report.ending = text::list(endings, ", ");
        if let CheckPurpose::Lines(span) = &self.spec.purpose {
            let is_built = !self
                .worker
                .checkout()?
                .has_all(&span.to, recording.untraced());
            report.measured.coverage = Some(recording.coverage_of(&self.changed, is_built));
        }
        Ok(report)
    }

    /// Returns whether this is an optional command that could not start.
    fn can_do_without(&self, run: &CommandRun) -> bool {
        if !self.spec.optional.contains(&run.named.name) {
            return false;
        }
        match how_it_went(&run.exit.ending) {
            CheckExit::NotStarted => true,
            CheckExit::Failed => {
                let output = failures::read(shell::lines(&run.dir, &run.exit), &[]).excerpt;
                // Another package's command is named after its folder.
                let package = Package {
                    root: self.site.cwd.clone(),
                    stood_in: run.named.name.clone().into(),
                };
                engine::lacks_its_runner(&output) || declared::is_missing(&output, &package)
            }
            _ => false,
        }
    }

    fn complaints_of(&self, CommandRun { named, dir, exit }: &CommandRun) -> Vec<LintComplaint> {
        if exit.ending == ExitReason::Code(0) {
            return vec![];
        }
        let mut found = complaints::read(shell::lines(dir, exit), &self.top.to_string_lossy());
        if found.is_empty() {
            let text = format!("`{}` fails", text::line(&named.command, 100));
            found.push(LintComplaint {
                place: Place::default(),
                text,
            });
            found.extend(complaints::of_each_line(shell::lines(dir, exit)));
        }
        found
    }

    /// Adds a command's output and faults to the report, and returns how it ended.
    fn describe(
        &self,
        run: &CommandRun,
        tests: &TestRun,
        report: &mut CheckReport,
    ) -> Option<String> {
        let CommandRun { named, dir, exit } = run;
        let passed = exit.ending == ExitReason::Code(0);
        if passed && report.exit != CheckExit::Passed {
            return None;
        }
        let ending = match named.name.as_str() {
            "" => exit.ending.to_string(),
            name => {
                report.output += &format!("$ {}\n", named.command);
                format!("{name}: {}", exit.ending)
            }
        };
        let has_failed_tests = tests.tests.as_ref().is_some_and(|it| !it.failed.is_empty());
        if passed && !has_failed_tests {
            report.output += &failures::end(shell::lines(dir, exit), PASSING_OUTPUT);
            return Some(ending);
        }
        let places = [&short_path::to(&dir.tmp()), &dir.tmp(), &self.site.cwd];
        let places = places.map(|place| Path::to_string_lossy(place));
        let mut found = failures::read(shell::lines(dir, exit), &places.each_ref().map(|it| &**it));
        report.output += &found.excerpt;
        if passed {
            return Some(ending);
        }
        found.name_as_reported(&tests.reported_failures);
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
        let fault = |sign| Fault {
            command: named.name.clone(),
            sign,
        };
        report.faults.extend(found.signs.into_iter().map(fault));
        Some(ending)
    }
}

fn how_it_went(ending: &ExitReason) -> CheckExit {
    match ending {
        ExitReason::Code(0) => CheckExit::Passed,
        ExitReason::Code(126 | 127) | ExitReason::NotStarted(_) => CheckExit::NotStarted,
        ExitReason::Timeout(_) => CheckExit::TimedOut,
        _ => CheckExit::Failed,
    }
}
