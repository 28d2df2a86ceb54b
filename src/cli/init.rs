//! `init`, and `ensure-scaffold`, which the Python paircode's slash commands call.

use anyhow::Result;

use super::{handshake, records, tests_ahead};
use crate::agent::{self, roster};
use crate::daemon::settings::Sources;
use crate::store::env::Env;
use crate::store::focus_file::quoted;
use crate::store::{Home, Project, files, job_config, peers_file, trust};
use crate::text;
use crate::workspace::copy::dependencies::Installed;
use crate::workspace::tools::{set_up, verify};
use crate::workspace::{Repo, checkpoint};

pub fn run() -> Result<()> {
    let (home, project, env) = (Home::find()?, Project::here()?, Env::current());
    home.create()?;
    let mut made = project.init_with_roster()?;
    let mut detected = vec![];
    if job_config::read_text(&project)?.is_none() {
        let source = config(&home, &project, &env);
        let settings = job_config::parse(&source)?.project_settings();
        files::write(&project.inside("config.yaml")?, source)?;
        // A command that is detected needs no asking, written down or not.
        trust::allow(&home, &project, &settings.to_trust())?;
        detected.extend(settings.to_trust());
        made.push("config.yaml");
    }
    let config = Sources::read(&home, &project)?.job_config()?;
    records::arrange(&project, config.commit_records, &env)?;
    let state = if made.is_empty() {
        "is already set up".into()
    } else {
        format!("now has {}", made.join(", "))
    };
    say!("{} {state}", project.dir().display());
    for line in detected {
        say!("  {line}");
    }
    Ok(())
}

/// The text of a new `config.yaml`, with what was detected.
fn config(home: &Home, project: &Project, env: &Env) -> String {
    let key = |name: &str, command: Option<String>, example: &str| match command {
        Some(command) => format!("{name}: {}", quoted(&command)),
        None => format!("# {name}: {example}"),
    };
    let package = tests_ahead::package(project, project.stood_in());
    let verify = key("verify", verify::detect(&package, env), "make test");
    // Without git there is no copy to set up.
    let setup = key(
        "setup",
        setup(home, project, env).ok().flatten(),
        "make deps",
    );
    format!(
        "# This project's settings for paircode. `paircode doctor` tries them.\n\n\
         # Tests the project: one command, or several by name. Left out, it is detected.\n\
         {verify}\n\n\
         # Makes a fresh copy of the project ready to test. Left out, it is detected.\n\
         {setup}\n\n\
         # copy: [.env.test]             # files outside git that every copy needs\n\
         # exclude: [\"fixtures/big/**\"]  # named to reviewers, and not shown\n\
         # include: [tests/key.pem]      # let in, although large or like credentials\n\
         # worktree: true                # and a default for any other flag of `drive`\n"
    )
}

fn setup(home: &Home, project: &Project, env: &Env) -> Result<Option<String>> {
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
    let package = tests_ahead::package(project, project.stood_in());
    let mut steps = set_up::plan(&repo, &tree, &package, None, env)?.steps;
    let has_venv = Installed::find(&repo, env)?.has_venv();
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

pub fn ensure_scaffold() -> Result<()> {
    let project = Project::here()?;
    if project.init_with_roster()?.contains(&"JOURNEY.md") {
        say!("Initialized {}", project.dir().display());
    }
    let file = peers_file::read(&project, &agent::names())?;
    let in_force = Sources::read(&Home::find()?, &project)?.peers_file()?;
    let proposed = if in_force.peers.is_empty() {
        handshake::propose(&file, &roster::installed(&Env::current()))
    } else {
        vec![]
    };
    handshake::add(&project, &file, &proposed)?;
    for peer in &proposed {
        say!("Added the peer {}", peer.id);
    }
    Ok(())
}
