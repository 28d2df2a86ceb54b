//! Tries the project's tests where they stand, and in a fresh copy.

use anyhow::{Result, ensure};
use chrono::Utc;

use super::finding::Finding;
use crate::agent::roster;
use crate::cli::signals::Interrupt;
use crate::cli::tests_ahead;
use crate::daemon::dry_run::DryRun;
use crate::daemon::settings::Sources;
use crate::engine::{
    Brief, Check, Choices, Control, Focus, Light, NamedCommand, Ran, Roster, Settings, Trial,
    ask_for_trust,
};
use crate::report;
use crate::store::env::Env;
use crate::store::{Home, Project, files, trust};
use crate::text;
use crate::workspace::tools::readiness::Place;
use crate::workspace::tools::verify;

pub fn try_them(home: &Home, project: &Project, env: &Env) -> Result<Vec<Finding>> {
    let focus = focus(home, project, env)?;
    let commands = focus.verify_commands();
    if commands.is_empty() {
        return Ok(vec![Finding::Note(
            "no test command, so no change will be tested; name one as `verify` in \
             .paircode/config.yaml"
                .into(),
        )]);
    }
    tests_ahead::can_start(&commands, project, Place::Checkout, env)?;
    let shown = text::line(&NamedCommand::joined(&commands), 200);
    note!("running `{shown}` in the project, and then in a copy");

    let interrupt = Interrupt::catch(|| {})?;
    let scratch = tempfile::tempdir_in(home.root())?;
    let mut dry_run = DryRun::new(home, project, &focus, scratch.path(), env)?;
    let mut run = |check: Check| dry_run.run_twice_if_red(&check, || interrupt.came());
    let known = run(Check::Trial)?;
    let mut findings = vec![in_the_project(&shown, &known)];
    if known.light != Light::NotRun {
        let mut trial = Trial::default();
        let copies = loop {
            match trial.control(&known) {
                Control::Run(way) => trial.record_control(way, run(Check::Control(way))?),
                Control::Shows(copies) => break copies,
            }
        };
        findings.push(match report::unsound_copies(&trial, copies) {
            Some(problem) => Finding::Problem(problem),
            None => Finding::Fine("the tests give the same result in a fresh copy".into()),
        });
    }
    // A copy may hold read-only folders, which the temporary folder would leave behind.
    files::remove(scratch.path())?;
    Ok(findings)
}

fn in_the_project(command: &str, ran: &Ran) -> Finding {
    let (took, cause) = (text::duration(ran.seconds), ran.cause());
    match ran.light {
        Light::Green => Finding::Fine(format!(
            "the tests pass in the project: `{command}`, {took}"
        )),
        Light::Red => Finding::Note(format!(
            "the tests fail in the project (`{command}`: {cause}); no change is agreed until they pass"
        )),
        Light::NotRun => Finding::Problem(format!(
            "the tests cannot start (`{command}`: {cause}); install what they need"
        )),
    }
}

/// A job as `drive` would open it here. With no agent installed, the tests are still worth trying.
fn focus(home: &Home, project: &Project, env: &Env) -> Result<Focus> {
    let sources = Sources::read(home, project)?;
    let settings = sources.project_settings(env)?;
    let unknown = trust::unknown(home, project, &sources.to_trust(env)?);
    ensure!(unknown.is_empty(), ask_for_trust(&unknown));
    let roster = match roster::resolve(&sources.peers_file()?, &Choices::default(), env) {
        Ok(roster) => roster,
        Err(_) => Roster {
            alpha: roster::plain("command")?,
            alpha_edits: true,
            fallback: None,
            peers: vec![],
        },
    };
    let package = tests_ahead::package(project, project.stood_in());
    let settings = Settings {
        choices: sources.job_config()?.choices,
        file: Choices::default(),
        digest: String::new(),
        prompts: Default::default(),
        project: settings,
        detected: verify::detect(&package, env),
        roster,
    };
    let brief = Brief {
        stood_in: package.stood_in,
        ..Brief::default()
    };
    Ok(Focus::open(brief, settings, Utc::now()))
}
