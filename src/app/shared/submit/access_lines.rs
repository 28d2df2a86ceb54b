//! The banner lines that say what agents can and cannot access.

use std::path::Path;

use anyhow::{Result, ensure};

use crate::agent::rules::{RuleSettings, Rules};
use crate::engine::{Agent, Settings, StageKind};
use crate::store::Project;
use crate::store::env::Env;
use crate::text;

pub fn web(settings: &Settings, stages: &[StageKind]) -> String {
    let chosen = settings.choices.web().iter();
    match text::list(chosen.filter(|it| stages.contains(it)), ", ").as_str() {
        "" => "web: off".into(),
        on => format!("web: agents may search and fetch in {on}; `--web off` stops that"),
    }
}

/// Returns lines about the instructions and deny rules in force. Fails if the rules would keep
/// `agents` from doing these stages.
pub fn rules(
    project: &Project,
    subfolder: &Path,
    settings: &Settings,
    agents: &[&Agent],
    stages: &[StageKind],
    env: &Env,
) -> Result<Vec<String>> {
    let named = RuleSettings::by(&settings.project, &settings.roster, subfolder);
    let rules = Rules::on_disk(project.root(), &named, env);
    rules.check(&named)?;
    let claudes: Vec<_> = agents.iter().filter(|it| it.cli == "claude").collect();
    let mut lost_tools = rules.denied.whole_tools();
    lost_tools.retain(|_| !claudes.is_empty());
    let builds = stages.contains(&StageKind::Execute) && claudes.iter().any(|it| it.id.is_alpha());
    ensure!(
        !builds || lost_tools != ["Bash", "Edit", "Write"],
        "Claude Code's settings have Bash, Edit and Write under `deny` or `ask`, and nobody will \
         be there to ask, so it could change nothing; narrow those rules, or choose another --alpha"
    );
    let instructions = rules.names(agents.iter().copied());
    let broken = rules.denied.broken_files.iter().map(|it| it.display());
    let lists = [
        (
            "instructions, as of the base",
            text::list(instructions, ", "),
        ),
        ("denied to agents", rules.denied.files.join(", ")),
        ("denied to claude by its settings", lost_tools.join(", ")),
        (
            "warning: not JSON, so no deny rule is taken from",
            text::list(broken, ", "),
        ),
    ];
    let lists = lists.into_iter().filter(|(_, names)| !names.is_empty());
    let lines = lists.map(|(what, names)| format!("{what}: {}", text::line(&names, 300)));
    Ok(lines.collect())
}
