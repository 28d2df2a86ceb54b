//! What `doctor` says of the roster: each CLI's login, version, flags and quota.

use anyhow::{Result, ensure};

use super::finding::Finding;
use crate::agent::rules::{RuleSettings, Rules};
use crate::agent::{self, roster};
use crate::call::confine;
use crate::cli::agent_lines;
use crate::cli::probe::Probe;
use crate::daemon::accounts::Accounts;
use crate::daemon::settings::Sources;
use crate::engine::{Agent, Choices, ProjectSettings, ask_for_trust, commands_to_trust};
use crate::store::env::Env;
use crate::store::{Home, Project, trust};

pub fn check(home: &Home, project: &Project, env: &Env) -> Result<Vec<Finding>> {
    let sources = Sources::read(home, project)?;
    let listed = sources.peers_file()?;
    let roster = roster::resolve(&listed, &Choices::default(), env)?;
    let unknown = trust::unknown(home, project, &commands_to_trust(roster.all(), None));
    // Probing an agent runs its `command:` and reaches its `host:`.
    ensure!(unknown.is_empty(), ask_for_trust(&unknown));
    // A mistake in config.yaml is reported already.
    let settings = sources.project_settings(env).unwrap_or_default();
    let accounts = Accounts::load(home.accounts());
    let mut findings = vec![];
    for probe in Probe::all(roster.all().cloned().collect(), project, env) {
        findings.push(judge(&probe, &settings, &accounts, env)?);
        if probe.profile.is_ok() {
            findings.extend(drift(&probe, env)?);
            findings.extend(sandbox(&probe.agent, &settings, env)?);
        }
    }
    let wanted = RuleSettings::by(&settings, &roster, &project.stood_in());
    let rules = Rules::on_disk(project.root(), &wanted, env);
    findings.extend(rules.check(&wanted).err().map(Finding::of_error));
    if listed.peers.is_empty() {
        let left_out = roster::left_out(env);
        findings.extend(left_out.iter().map(|it| Finding::Note(it.to_string())));
    }
    if roster.peers.iter().all(|it| it.same_vendor(&roster.alpha)) {
        findings.push(Finding::Note(
            "every review will be same-vendor; install another vendor's CLI for a second opinion"
                .into(),
        ));
    }
    Ok(findings)
}

fn judge(
    probe: &Probe,
    settings: &ProjectSettings,
    accounts: &Accounts,
    env: &Env,
) -> Result<Finding> {
    let agent = probe.agent.clone().in_project(settings);
    let vendor = agent::vendor(&agent.cli)?;
    let mut facts = probe.facts();
    if let Ok(profile) = &probe.profile {
        facts.extend(agent_lines::choices(&agent));
        facts.extend(agent_lines::quota(accounts, &agent, profile, env));
    }
    let facts = format!("{}: {}", agent.id, facts.join("; "));
    Ok(match (&probe.profile, probe.logged_in) {
        (Err(_), _) => Finding::Problem(facts),
        (_, Some(false)) => Finding::Problem(format!("{facts}; run `{}`", vendor.facts().login)),
        _ if agent.cli == "agy" => {
            Finding::Note(format!("{facts}; paircode's support for agy is untried"))
        }
        _ => Finding::Fine(facts),
    })
}

/// For a CLI that has a sandbox of its own: which of the two confines its commands.
fn sandbox(agent: &Agent, settings: &ProjectSettings, env: &Env) -> Result<Option<Finding>> {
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
        return Ok(Some(Finding::Fine(line)));
    }
    let is_broken = vendor.own_sandbox_starts(agent, env) == Some(false);
    Ok(is_broken.then(|| {
        Finding::Problem(format!(
            "{id}: the sandbox of {} cannot start here, so it could run no command and read no file; \
             allow user namespaces, or let paircode confine it",
            agent.cli
        ))
    }))
}

/// These programs change weekly.
fn drift(probe: &Probe, env: &Env) -> Result<Vec<Finding>> {
    let (id, cli) = (&probe.agent.id, &probe.agent.cli);
    let vendor = agent::vendor(cli)?;
    let mut findings = vec![];
    let tested = vendor.facts().tested;
    if let Some(tested) = tested.filter(|tested| probe.version.as_deref() != Some(tested)) {
        let version = probe.version.as_deref().unwrap_or("of an unknown version");
        findings.push(Finding::Note(format!(
            "{id}: {cli} {version} is not the version that was tested, {tested}"
        )));
    }
    let fix = tested.map_or("update it".into(), |it| format!("install version {it}"));
    match vendor.missing_flags(&probe.agent, env) {
        Ok(missing) if missing.is_empty() => {}
        Ok(missing) => findings.push(Finding::Problem(format!(
            "{id}: the help of {cli} does not list {}, which paircode relies on; {fix}",
            missing.join(", ")
        ))),
        Err(error) => findings.push(Finding::Note(format!(
            "{id}: its flags could not be checked: {error:#}"
        ))),
    }
    Ok(findings)
}
