//! `invoke`: one read-only call of one peer, outside any job, for the Python paircode's slash
//! commands.

use anyhow::{Context, Result, anyhow, bail, ensure};

use super::args::Invoke;
use super::caller::refuse_agents;
use super::exit::ERROR;
use super::roster;
use crate::agent::rules::{RuleSettings, Rules};
use crate::agent::{self, Output, Request};
use crate::call::{CallDir, Spec, Supervisors, confine};
use crate::daemon::accounts::Accounts;
use crate::daemon::bounds;
use crate::daemon::settings::Sources;
use crate::engine::{Access, Agent, Grants, ask_for_trust, commands_to_trust};
use crate::store::env::Env;
use crate::store::{Home, Project, files, trust};
use crate::text;
use crate::workspace::tools::caches;

pub fn run(args: Invoke) -> Result<u8> {
    refuse_agents("call another")?;
    let (home, project) = (Home::find()?, Project::here()?);
    home.create()?;
    let sources = Sources::read(&home, &project)?;
    sources.trust_the_users_own(&Env::current())?;
    let listed = sources.peers_file()?.peers;
    let is = |peer: &Agent| peer.id.as_str() == args.id;
    let peer = listed
        .iter()
        .find(|peer| is(peer))
        .cloned()
        .or_else(|| roster::detected().into_iter().find(is));
    let peer = peer.with_context(|| {
        text::unknown(
            "peer",
            &args.id,
            &listed
                .iter()
                .map(|peer| peer.id.as_str())
                .collect::<Vec<_>>(),
        )
    })?;
    let began = std::time::Instant::now();
    let result = call(&home, &project, &peer, &args);
    let seconds = began.elapsed().as_secs_f64();
    let (model, ok) = (
        peer.options.model.as_deref().unwrap_or("(default)"),
        if result.is_ok() { "True" } else { "False" },
    );
    let fields = [
        ("peer_id", peer.id.as_str()),
        ("cli", &peer.cli),
        ("model", model),
        ("duration_s", &format!("{seconds:.1}")),
        ("ok", ok),
    ];
    let header = text::list(
        fields
            .iter()
            .map(|(name, value)| format!("<!-- {name}: {value} -->\n")),
        "",
    );
    let body = result.as_ref().map_or_else(
        |error| format!("# The call failed\n\n{error:#}"),
        String::clone,
    );
    files::write(
        &std::path::absolute(&args.out)?,
        format!("{header}\n{body}\n"),
    )
    .with_context(|| format!("cannot write {}", args.out.display()))?;
    note!(
        "{} {} {seconds:.1}s",
        peer.id,
        if result.is_ok() { "ok" } else { "FAIL" }
    );
    Ok(if result.is_ok() { 0 } else { ERROR })
}

fn call(home: &Home, project: &Project, peer: &Agent, args: &Invoke) -> Result<String> {
    let unknown = trust::unknown(home, project, &commands_to_trust([peer].into_iter(), None));
    ensure!(unknown.is_empty(), ask_for_trust(&unknown));
    let (mut env, vendor, cwd) = (
        Env::current(),
        agent::vendor(&peer.cli)?,
        std::env::current_dir()?,
    );
    agent::learn_secrets(&mut env, home, project);
    let program = agent::program(vendor.facts(), peer, &env, project.root())
        .map_err(|failure| anyhow!(failure.detail))?;
    let profile = vendor.profile(peer, &env)?;
    let quota = Accounts::load(home.accounts()).quota_of(peer, &profile, &env);
    if let Some(out) = quota.and_then(|quota| quota.keeps_out(peer, chrono::Utc::now())) {
        bail!("{}: {}", out.why, out.detail);
    }
    let scratch = tempfile::tempdir_in(home.root())?;
    let dir = CallDir(scratch.path().join("call"));
    dir.reset(&dir.tmp())?;
    let prompt = vendor.guard(if args.prompt.starts_with(['/', '!']) {
        format!("# Task\n\n{}", args.prompt)
    } else {
        args.prompt.clone()
    });
    let caches: Vec<_> = caches::existing(&env)
        .into_iter()
        .chain(agent::granted(&peer.options.writable, project.root(), &env))
        .collect();
    let rules = Rules::on_disk(project.root(), &RuleSettings::default(), &env);
    let paircode = std::env::current_exe()?;
    let is_confined = confine::available(&env) && !peer.options.unconfined;
    let request = Request {
        is_confined,
        forbids_commands: false,
        agent: peer,
        profile: &profile,
        access: Access::Read,
        web: false,
        network: false,
        denied: &rules.denied,
        branches_off: None,
        project: project.root(),
        cwd: &cwd,
        paircode: &paircode,
        tmp: &dir.tmp(),
        scratch: None,
        caches: &caches,
        prompt: &prompt,
        schema: None,
    };
    let mut own_env = agent::environment(&env);
    agent::credentials::keep_for_a_call(&mut own_env, peer, &Grants::default());
    let mut launch = vendor.command_line(&request, own_env)?;
    launch.env.know(env.secrets().values());
    launch.env.set("PAIRCODE_AGENT", peer.id.as_str());
    let mut bounds = bounds::in_the_checkout(home, project, &env);
    bounds
        .writable
        .extend([dir.tmp()].into_iter().chain(caches.iter().cloned()));
    // The Python paircode's prompts name files in there.
    bounds.readable.push(project.dir());
    let spec = Spec {
        cwd: cwd.clone(),
        timeout: args.timeout,
        ..launch.spec(
            peer,
            agent::credentials_of(peer, &launch.env),
            program,
            is_confined.then_some(bounds),
        )
    };
    dir.prepare(&spec, &prompt)?;
    let exit = Supervisors::new(paircode, dir.0.clone()).attend(&dir, &launch.env);
    vendor.finish(&launch.env, &env)?;
    let output = Output {
        dir: &dir,
        exit: &exit,
        profile: &profile,
        env: &launch.env,
        now: chrono::Utc::now(),
    };
    agent::hear(vendor, &output)
        .0
        .map_err(|failure| anyhow!("{}: {}", failure.kind, failure.detail))
}
