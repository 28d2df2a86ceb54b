//! What can be known of a project's tests before a job has run any.

use std::cell::LazyCell;
use std::path::PathBuf;

use anyhow::{Result, bail};

use crate::call::{self, confine};
use crate::daemon::bounds;
use crate::engine::NamedCommand;
use crate::store::env::Env;
use crate::store::{Home, Project};
use crate::workspace::tools::Package;
use crate::workspace::tools::readiness::{self, TestPlace};
use crate::{agent, text};

const PROBE_SECONDS: u64 = 10;

pub fn package(project: &Project, stood_in: PathBuf) -> Package {
    Package {
        root: project.root().into(),
        stood_in,
    }
}

/// Fails, with the fix, if one of the commands clearly cannot start.
pub fn can_start(
    home: &Home,
    commands: &[NamedCommand],
    project: &Project,
    place: TestPlace,
    env: &Env,
) -> Result<()> {
    // Confine the probes: they may load code in the checkout that an earlier job wrote.

    let bounds = LazyCell::new(|| {
        confine::available(env).then(|| bounds::in_the_checkout(home, project, env))
    });
    let mut probes_env = agent::environment(env);
    agent::credentials::keep_no_secret(&mut probes_env);
    // An earlier command may install what a later one needs, but is unlikely to install the build
    // tool.
    let places = [place]
        .into_iter()
        .chain(std::iter::repeat(TestPlace::FreshCopy));
    for (NamedCommand { command, .. }, place) in commands.iter().zip(places) {
        for probe in readiness::probes(command, project.root(), place, env) {
            let shell = ["/bin/sh", "-c", &probe.command];
            let asked = call::ask_confined(
                &shell,
                &probe.cwd,
                &probes_env,
                bounds.as_ref(),
                PROBE_SECONDS,
            );
            if let Ok((false, _)) = asked {
                bail!(
                    "the test command `{}` cannot start: {}. To use another, give --verify; to use \
                     none, `--verify none`",
                    text::line(command, 100),
                    probe.problem
                );
            }
        }
    }
    Ok(())
}
