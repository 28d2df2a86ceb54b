//! The checks that `doctor` makes of the roster: each CLI's login, version, flags and quota.

use anyhow::{Result, ensure};

use super::diagnostic::Diagnostic;
use crate::agent::rules::{RuleSettings, Rules};
use crate::agent::{self, roster};
use crate::app::session::Session;
use crate::app::shared::agent_lines;
use crate::app::shared::probe::Probe;
use crate::call::confine;
use crate::daemon::accounts::Accounts;
use crate::daemon::settings::Sources;
use crate::engine::{Agent, Choices, ProjectSettings, ask_for_trust, commands_to_trust};
use crate::store::env::Env;
use crate::store::{Project, trust};

pub fn check(session: &Session, project: &Project) -> Result<Vec<Diagnostic>> {
    let Session { home, env, .. } = session;
    let sources = Sources::read(home, project)?;
    let listed = sources.peers_file()?;
    let roster = roster::resolve(&listed, &Choices::default(), env)?;
    let unknown = trust::unknown(home, project, &commands_to_trust(roster.all(), None));
    // Probing an agent runs its `command:` and reaches its `host:`.
    ensure!(unknown.is_empty(), ask_for_trust(&unknown));
    // A mistake in config.yaml has already been reported.
    let settings = sources.project_settings(env).unwrap_or_default();
    let accounts = Accounts::load(home.accounts());
    let mut diagnostics = vec![];
    for probe in Probe::all(roster.all().cloned().collect(), project, env) {
        diagnostics.push(judge(&probe, &settings, &accounts, env)?);
        if probe.profile.is_ok() {
            diagnostics.extend(drift(&probe, env)?);
            diagnostics.extend(sandbox(&probe.agent, &settings, env)?);
        }
    }
    let wanted = RuleSettings::by(&settings, &roster, &session.subfolder_of(project));
    let rules = Rules::on_disk(project.root(), &wanted, env);
    diagnostics.extend(rules.check(&wanted).err().map(Diagnostic::of_error));
    if listed.peers.is_empty() {
        let left_out = roster::left_out(env);
        diagnostics.extend(left_out.iter().map(|it| Diagnostic::Note(it.to_string())));
    }
    if roster.peers.iter().all(|it| it.same_vendor(&roster.alpha)) {
        diagnostics.push(Diagnostic::Note(
            "every review will be same-vendor; install another vendor's CLI for a second opinion"
                .into(),
        ));
    }
    Ok(diagnostics)
}

fn judge(
    probe: &Probe,
    settings: &ProjectSettings,
    accounts: &Accounts,
    env: &Env,
) -> Result<Diagnostic> {
    let agent = probe.agent.clone().in_project(settings);
    let vendor = agent::vendor(&agent.cli)?;
    let mut facts = probe.facts();
    if let Ok(profile) = &probe.profile {
        facts.extend(agent_lines::choices(&agent));
        facts.extend(agent_lines::quota(accounts, &agent, profile, env));
    }
    let facts = format!("{}: {}", agent.id, facts.join("; "));
    Ok(match (&probe.profile, probe.logged_in) {
        (Err(_), _) => Diagnostic::Problem(facts),
        (_, Some(false)) => Diagnostic::Problem(format!("{facts}; run `{}`", vendor.facts().login)),
        _ if agent.cli == "agy" => {
            Diagnostic::Note(format!("{facts}; paircode's support for agy is untried"))
        }
        _ => Diagnostic::Fine(facts),
    })
}

/// For a CLI that has its own sandbox, reports that paircode confines it instead, or that its
/// sandbox cannot start.
fn sandbox(agent: &Agent, settings: &ProjectSettings, env: &Env) -> Result<Option<Diagnostic>> {
    let (id, vendor) = (&agent.id, agent::vendor(&agent.cli)?);
    if !vendor.facts().own_sandbox {
        return Ok(None);
    }
    if agent::machine(env).isolation(settings).confines(agent) {
        let line = format!(
            "{id}: {} confines {}, in place of its own sandbox",
            confine::NAME,
            agent.cli
        );
        return Ok(Some(Diagnostic::Fine(line)));
    }
    let is_broken = vendor.own_sandbox_starts(agent, env) == Some(false);
    Ok(is_broken.then(|| {
        Diagnostic::Problem(format!(
            "{id}: the sandbox of {} cannot start here, so it could run no command and read no file; \
             allow user namespaces, or let paircode confine it",
            agent.cli
        ))
    }))
}

/// Reports a CLI whose version or flags differ from those that were tested. These programs change
/// weekly.
fn drift(probe: &Probe, env: &Env) -> Result<Vec<Diagnostic>> {
    let (id, cli) = (&probe.agent.id, &probe.agent.cli);
    let vendor = agent::vendor(cli)?;
    let mut diagnostics = vec![];
    let tested = vendor.facts().tested;
    if let Some(tested) = tested.filter(|tested| probe.version.as_deref() != Some(tested)) {
        let version = probe.version.as_deref().unwrap_or("of an unknown version");
        diagnostics.push(Diagnostic::Note(format!(
            "{id}: {cli} {version} is not the version that was tested, {tested}"
        )));
    }
    let fix = tested.map_or("update it".into(), |it| format!("install version {it}"));
    match vendor.missing_flags(&probe.agent, env) {
        Ok(missing) if missing.is_empty() => {}
        Ok(missing) => diagnostics.push(Diagnostic::Problem(format!(
            "{id}: the help of {cli} does not list {}, which paircode relies on; {fix}",
            missing.join(", ")
        ))),
        Err(error) => diagnostics.push(Diagnostic::Note(format!(
            "{id}: its flags could not be checked: {error:#}"
        ))),
    }
    Ok(diagnostics)
}
