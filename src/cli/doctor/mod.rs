//! `doctor`: every check that costs nothing, and the fix for each problem.

mod agents;
mod finding;
mod test_runs;

use anyhow::Result;

use self::finding::Finding;
use super::client::Client;
use super::exit::ERROR;
use super::{install, service_manager};
use crate::agent;
use crate::call::confine;
use crate::daemon::awake;
use crate::daemon::settings::Sources;
use crate::engine::StageKind;
use crate::prompt::Templates;
use crate::store::env::Env;
use crate::store::{Home, Project};

pub fn run() -> Result<u8> {
    let (home, project, env) = (Home::find()?, Project::here()?, Env::current());
    let problem = Finding::of_error;
    let mut findings = vec![Finding::Fine(format!(
        "paircode {}; its own files are in {}",
        env!("CARGO_PKG_VERSION"),
        home.root().display()
    ))];
    let sources = home.create().and_then(|()| Sources::read(&home, &project));
    let settings = sources.and_then(|sources| {
        sources.job_config()?;
        sources.trust_the_users_own(&env)
    });
    let has_settings = settings.is_ok();
    findings.extend(settings.err().map(problem));
    findings.extend(
        project
            .read_prompts()
            .and_then(|prompts| Templates::with(&prompts))
            .err()
            .map(problem),
    );
    findings
        .extend(agents::check(&home, &project, &env).unwrap_or_else(|error| vec![problem(error)]));
    findings.push(match env.which("git", project.root()) {
        Some(_) => Finding::Fine("git is installed".into()),
        None => Finding::Problem("git is not on PATH, and `execute` needs it; install it".into()),
    });
    findings.push(confinement(&home, &project, &env));
    findings.extend(awake::refusal(&env).map(Finding::Note));
    findings.push(match Client::find(&home) {
        Ok(Some((_, status))) => Finding::Fine(format!(
            "the daemon is running (pid {}, version {})",
            status.pid, status.build.version
        )),
        Ok(None) => Finding::Fine("the daemon is not running; it starts when it is needed".into()),
        Err(error) => problem(error),
    });
    findings.push(if service_manager::installed(&home) {
        Finding::Fine("the service is installed".into())
    } else {
        Finding::Note(
            "no service, so after a reboot jobs wait for your next `paircode resume`; `paircode \
             service install` mends that"
                .into(),
        )
    });
    findings.extend(
        install::missing(&env)
            .into_iter()
            .map(|host| Finding::Note(format!("{host} has no /paircode; run `paircode install`"))),
    );
    findings.iter().for_each(Finding::print);
    if has_settings && env.which("git", project.root()).is_some() {
        let tried = test_runs::try_them(&home, &project, &env);
        let tried = tried.unwrap_or_else(|error| vec![problem(error)]);
        tried.iter().for_each(Finding::print);
        findings.extend(tried);
    }
    Ok(
        if findings
            .iter()
            .any(|finding| matches!(finding, Finding::Problem(_)))
        {
            ERROR
        } else {
            0
        },
    )
}

fn confinement(home: &Home, project: &Project, env: &Env) -> Finding {
    // A mistake in config.yaml is reported already.
    let settings = Sources::read(home, project).and_then(|it| it.project_settings(env));
    let machine = agent::machine(env);
    let isolation = machine.isolation(&settings.unwrap_or_default());
    match isolation.check_flow(&[StageKind::Execute]) {
        Err(why) => Finding::Problem(why),
        Ok(()) if isolation.confines_commands() => {
            Finding::Fine(format!("confinement: {}", confine::NAME))
        }
        Ok(()) => Finding::Note(
            "no confinement, as you have chosen: agents and their code run with your rights".into(),
        ),
    }
}
