//! `init`: makes `.paircode/`, with the commands that can be detected.

use std::path::PathBuf;

use anyhow::Result;

use super::session::Session;
use super::shared::{records, tests_ahead};
use crate::daemon::settings::Sources;
use crate::store::focus_file::quoted;
use crate::store::{Project, files, job_config, trust};
use crate::text;
use crate::workspace::copy::dependencies::InstalledDependencies;
use crate::workspace::tools::{set_up, verify};
use crate::workspace::{Repo, checkpoint};

/// What `init` did.
pub struct Initialized {
    pub folder: PathBuf,
    /// The names of the files that it made.
    pub made: Vec<&'static str>,
    /// The commands that it detected and wrote down.
    pub detected: Vec<String>,
}

pub fn run(session: &Session) -> Result<Initialized> {
    let Session { home, env, .. } = session;
    let project = session.project()?;
    home.create()?;
    let mut made = project.init_with_roster()?;
    let mut detected = vec![];
    if job_config::read_text(&project)?.is_none() {
        let source = config(session, &project);
        let settings = job_config::parse(&source)?.project_settings();
        files::write(&project.inside("config.yaml")?, source)?;
        // Detected commands are trusted without asking, whether or not they are written down.
        trust::allow(home, &project, &settings.to_trust())?;
        detected.extend(settings.to_trust());
        made.push("config.yaml");
    }
    let config = Sources::read(home, &project)?.job_config()?;
    records::arrange(&project, config.commit_records, env)?;
    Ok(Initialized {
        folder: project.dir(),
        made,
        detected,
    })
}

/// The text of a new `config.yaml`, with what was detected.
fn config(session: &Session, project: &Project) -> String {
    let env = &session.env;
    let key = |name: &str, command: Option<String>, example: &str| match command {
        Some(command) if works_anywhere(&command) => format!("{name}: {}", quoted(&command)),
        Some(command) => format!("# {name}: {}  # on this machine", quoted(&command)),
        None => format!("# {name}: {example}"),
    };
    let package = tests_ahead::package(project, session.subfolder_of(project));
    let verify = key("verify", verify::detect(&package, env), "make test");
    // Without git there is no copy to set up.
    let setup = key("setup", setup(session, project).ok().flatten(), "make deps");
    format!(
        "# This project's settings for paircode. `paircode doctor` tries them.\n\n\
         # Tests the project: one command, or several by name. Left out, it is detected.\n\
         {verify}\n\n\
         # Its linters and type checkers. Left out, they are detected.\n\
         # lint: make lint\n\n\
         # Makes a fresh copy of the project ready to test. Left out, it is detected.\n\
         {setup}\n\n\
         # copy: [.env.test]             # files outside git that every copy needs\n\
         # exclude: [\"fixtures/big/**\"]  # named to reviewers, and not shown\n\
         # include: [tests/key.pem]      # let in, although large or like credentials\n\
         # worktree: true                # and a default for any other flag of `drive`\n"
    )
}

/// Returns whether a detected command follows from the project's own files. Which Python runs the
/// tests depends on what is installed here, unless a lock file names the tool.
fn works_anywhere(command: &str) -> bool {
    let is_of_python = command.contains("python") || command.contains("pytest");
    !is_of_python || command.contains("uv run") || command.contains("poetry run")
}

fn setup(session: &Session, project: &Project) -> Result<Option<String>> {
    let Session { home, env, .. } = session;
    let scratch = tempfile::tempdir_in(home.root())?;
    let repo = Repo::open(
        project.root(),
        home.root(),
        scratch.path(),
        scratch.path(),
        env,
    )?;
    let tree = match repo.head().commit {
        Some(head) => head,
        None => checkpoint::take(&repo, None, "Look for lock files")?.commit,
    };
    let package = tests_ahead::package(project, session.subfolder_of(project));
    let mut steps = set_up::plan(&repo, &tree, &package, None, env)?.steps;
    let has_venv = InstalledDependencies::find(&repo, env)?.has_venv();
    steps.retain(|step| !(step.gives_way_to_a_venv() && has_venv));
    Ok(match &steps[..] {
        [] => None,
        [only] => Some(only.command.clone()),
        several => Some(text::list(
            several.iter().map(|it| format!("({})", it.command)),
            " && ",
        )),
    })
}
