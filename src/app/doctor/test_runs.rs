//! Tries the project's tests as a job would, in a confined copy.

use anyhow::{Result, ensure};
use chrono::Utc;

use super::diagnostic::Diagnostic;
use crate::agent::roster;
use crate::app::session::{Cancellation, Session};
use crate::app::shared::tests_ahead;
use crate::daemon::dry_run::DryRun;
use crate::daemon::settings::Sources;
use crate::engine::{
    Brief, CheckStatus, Choices, End, Focus, NamedCommand, Roster, Settings, StageKind,
    ask_for_trust,
};
use crate::store::{Project, files, trust};
use crate::workspace::tools::readiness::TestPlace;
use crate::workspace::tools::verify;
use crate::{report, text};

pub fn try_them(session: &Session, project: &Project) -> Result<Vec<Diagnostic>> {
    let Session { home, env, .. } = session;
    let focus = focus(session, project)?;
    let commands = focus.verify_commands();
    if commands.is_empty() {
        return Ok(vec![Diagnostic::Note(
            "no test command, so no change will be tested; name one as `verify` in \
             .paircode/config.yaml"
                .into(),
        )]);
    }
    tests_ahead::can_start(home, &commands, project, TestPlace::Checkout, env)?;
    let shown = text::line(&NamedCommand::joined(&commands), 200);
    session.progress(format!("running `{shown}` in a copy of the project"));

    let cancellation = session.front_end.cancellation(Cancellation::SHORT_GRACE)?;
    let is_interrupted = || cancellation.is_requested();
    let scratch = tempfile::tempdir_in(home.root())?;
    let dry_run = DryRun::new(
        session.process(),
        project,
        focus,
        scratch.path(),
        &is_interrupted,
    )?;
    let diagnostics = judge(&shown, &dry_run.try_the_tests()?);
    // A copy may hold read-only folders, which the temporary folder would leave behind.
    files::remove(scratch.path())?;
    Ok(diagnostics)
}

fn judge(command: &str, tried: &Focus) -> Vec<Diagnostic> {
    if let Some(End::Failed(why)) = tried.end() {
        return vec![Diagnostic::Problem(why.clone())];
    }
    let mut diagnostics = vec![];
    diagnostics.extend(report::needs_met(tried.found_needs()).map(Diagnostic::Fine));
    diagnostics.extend(tried.baseline().in_jobs_copy().map(|ran| match ran.status {
        CheckStatus::Green => Diagnostic::Fine(format!(
            "the tests pass in a copy: `{command}`, {}",
            text::duration(ran.seconds)
        )),
        CheckStatus::Red | CheckStatus::NotRun => Diagnostic::Note(format!(
            "the tests fail in the project (`{command}`: {}); no change is agreed until they pass",
            ran.cause()
        )),
    }));
    diagnostics.extend(report::broken_copies(tried.baseline()).map(Diagnostic::Problem));
    diagnostics
}

/// Returns a job as `drive` would open it here. If no agent is installed, a placeholder is used,
/// since the tests are still worth trying.
fn focus(session: &Session, project: &Project) -> Result<Focus> {
    let Session { home, env, .. } = session;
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
    let package = tests_ahead::package(project, session.subfolder_of(project));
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
