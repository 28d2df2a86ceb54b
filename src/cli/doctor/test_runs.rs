//! Tries the project's tests as a job would, in a confined copy.

use anyhow::{Result, ensure};
use chrono::Utc;

use super::finding::Finding;
use crate::agent::roster;
use crate::cli::signals::Interrupt;
use crate::cli::tests_ahead;
use crate::daemon::dry_run::DryRun;
use crate::daemon::settings::Sources;
use crate::engine::{
    Brief, Choices, End, Focus, Light, NamedCommand, Roster, Settings, StageKind, ask_for_trust,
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
    note!("running `{shown}` in a copy of the project");

    let interrupt = Interrupt::catch(|| {})?;
    let is_interrupted = || interrupt.came();
    let scratch = tempfile::tempdir_in(home.root())?;
    let dry_run = DryRun::new(home, project, focus, scratch.path(), env, &is_interrupted)?;
    let findings = judge(&shown, &dry_run.try_the_tests()?);
    // A copy may hold read-only folders, which the temporary folder would leave behind.
    files::remove(scratch.path())?;
    Ok(findings)
}

fn judge(command: &str, tried: &Focus) -> Vec<Finding> {
    if let Some(End::Failed(why)) = &tried.end {
        return vec![Finding::Problem(why.clone())];
    }
    let mut findings = vec![];
    findings.extend(report::needs_met(&tried.found_needs).map(Finding::Fine));
    findings.extend(tried.trial.in_workdir.as_ref().map(|ran| match ran.light {
        Light::Green => Finding::Fine(format!(
            "the tests pass in a copy: `{command}`, {}",
            text::duration(ran.seconds)
        )),
        Light::Red | Light::NotRun => Finding::Note(format!(
            "the tests fail in the project (`{command}`: {}); no change is agreed until they pass",
            ran.cause()
        )),
    }));
    findings.extend(report::broken_copies(&tried.trial).map(Finding::Problem));
    findings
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
        // The tests are tried before a stage that leads up to `execute`.
        choices: Choices {
            flow: Some(vec![StageKind::Plan, StageKind::Execute]),
            until: None,
            ..sources.job_config()?.choices
        },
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
