//! What can be known of a project's tests before a job has run any.

use std::path::PathBuf;

use anyhow::{Result, bail};

use crate::call;
use crate::engine::NamedCommand;
use crate::store::Project;
use crate::store::env::Env;
use crate::text;
use crate::workspace::tools::Package;
use crate::workspace::tools::readiness::{self, Place};

const PROBE_SECONDS: u64 = 10;

pub fn package(project: &Project, stood_in: PathBuf) -> Package {
    Package {
        root: project.root().into(),
        stood_in,
    }
}

/// Fails, with the fix, if it is plain that one of the commands cannot start.
pub fn can_start(
    commands: &[NamedCommand],
    project: &Project,
    place: Place,
    env: &Env,
) -> Result<()> {
    // An earlier command may install what a later one needs, though hardly the build tool.
    let places = [place]
        .into_iter()
        .chain(std::iter::repeat(Place::FreshCopy));
    for (NamedCommand { command, .. }, place) in commands.iter().zip(places) {
        for probe in readiness::probes(command, project.root(), place, env) {
            let mut shell = env.command("/bin/sh");
            shell.args(["-c", &probe.command]).current_dir(&probe.cwd);
            if let Ok((false, _)) = call::ask(&mut shell, PROBE_SECONDS) {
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
