//! `doctor`: every check that costs nothing, and the fix for each problem.

mod agents;
mod diagnostic;
mod test_runs;

use anyhow::Result;

pub use self::diagnostic::Diagnostic;
use super::install;
use super::shared::client::Client;
use super::shared::service_manager;
use crate::agent;
use crate::app::session::Session;
use crate::call::confine;
use crate::daemon::awake;
use crate::daemon::settings::Sources;
use crate::engine::StageKind;
use crate::prompt::Templates;
use crate::store::env::Env;
use crate::store::{Home, Project};
use crate::workspace::git_version;

/// Runs the checks, and passes each result to `show`. The last results come after the project's
/// tests have run, which takes time.
pub fn run(session: &Session, mut show: impl FnMut(Diagnostic)) -> Result<()> {
    let Session { home, env, .. } = session;
    let project = session.project()?;
    let problem = Diagnostic::of_error;
    let mut diagnostics = vec![Diagnostic::Fine(format!(
        "paircode {}; its own files are in {}",
        env!("CARGO_PKG_VERSION"),
        home.root().display()
    ))];
    let sources = home.create().and_then(|()| Sources::read(home, &project));
    let settings = sources.and_then(|sources| {
        sources.job_config()?;
        sources.trust_the_users_own(env)
    });
    let has_settings = settings.is_ok();
    diagnostics.extend(settings.err().map(problem));
    diagnostics.extend(
        project
            .read_prompts()
            .and_then(|prompts| Templates::with(&prompts))
            .err()
            .map(problem),
    );
    diagnostics
        .extend(agents::check(session, &project).unwrap_or_else(|error| vec![problem(error)]));
    diagnostics.push(match env.which("git", project.root()) {
        Some(_) => match git_version::require_recent(env) {
            Ok(()) => Diagnostic::Fine("git is installed".into()),
            Err(error) => problem(error),
        },
        None => {
            Diagnostic::Problem("git is not on PATH, and `execute` needs it; install it".into())
        }
    });
    diagnostics.push(confinement(home, &project, env));
    diagnostics.extend(awake::refusal(env).map(Diagnostic::Note));
    diagnostics.push(match Client::find(home) {
        Ok(Some((_, status))) => Diagnostic::Fine(format!(
            "the daemon is running (pid {}, version {})",
            status.pid, status.build.version
        )),
        Ok(None) => {
            Diagnostic::Fine("the daemon is not running; it starts when it is needed".into())
        }
        Err(error) => problem(error),
    });
    diagnostics.push(if service_manager::is_installed(session) {
        Diagnostic::Fine("the service is installed".into())
    } else {
        Diagnostic::Note(
            "no service, so after a reboot jobs wait for your next `paircode resume`; `paircode \
             service install` fixes that"
                .into(),
        )
    });
    diagnostics.extend(
        install::missing(env).into_iter().map(|host| {
            Diagnostic::Note(format!("{host} has no /paircode; run `paircode install`"))
        }),
    );
    diagnostics.into_iter().for_each(&mut show);
    if has_settings && env.which("git", project.root()).is_some() {
        let tried = test_runs::try_them(session, &project);
        let tried = tried.unwrap_or_else(|error| vec![problem(error)]);
        tried.into_iter().for_each(show);
    }
    Ok(())
}

fn confinement(home: &Home, project: &Project, env: &Env) -> Diagnostic {
    // A mistake in config.yaml has already been reported.
    let settings = Sources::read(home, project).and_then(|it| it.project_settings(env));
    let machine = agent::machine(env);
    let isolation = machine.isolation(&settings.unwrap_or_default());
    match isolation.check_flow(&[StageKind::Execute]) {
        Err(why) => Diagnostic::Problem(why),
        Ok(()) if isolation.confines_commands() => {
            Diagnostic::Fine(format!("confinement: {}", confine::NAME))
        }
        Ok(()) => Diagnostic::Note(
            "no confinement, as you have chosen: agents and their code run with your rights".into(),
        ),
    }
}
