//! The quick part of a launch: asks the account, builds the prompt, and fills the call's folder.

use std::collections::BTreeSet;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};
use chrono::Utc;
use serde_json::Value;

use super::note::Note;
use super::prepare::PreparedLaunch;
use crate::agent::{self, LaunchRequest, Payer, Profile};
use crate::call::ProcessSpec;
use crate::daemon::accounts::{Accounts, Admission, CallRequest, Slot};
use crate::daemon::context::JobContext;
use crate::daemon::inbox::Inbox;
use crate::engine::{
    AgentId, Attachment, Call, CallDetails, CallId, CallOrder, CallSpec, Focus, OpResult, StageKind,
};
use crate::prompt::{self, Background, GivenFile, Materials, Prompt, Templates};
use crate::store::config::Config;
use crate::store::env::Env;
use crate::store::files;
use crate::text;

/// Launches one job's calls, as far as their accounts allow.
pub struct Launcher {
    accounts: Arc<Accounts>,
    inbox: Inbox,
    /// The agents whose next call is tried despite a known limit on their account.
    retry: BTreeSet<AgentId>,
}

/// The result of trying to launch a call.
pub enum LaunchResult {
    /// No slot is free. The job is woken when one is.
    Later,
    Admitted(CallDetails, AdmittedCall),
    /// The call will not run, and the result says why.
    Not(OpResult),
}

/// What a started call needs that must not be written to disk.
pub struct AdmittedCall {
    pub(super) slot: Slot,
    /// The call's environment. `None` for a call that an earlier daemon prepared.
    pub(super) env: Option<Env>,
}

impl Launcher {
    pub fn new(accounts: Arc<Accounts>, inbox: Inbox) -> Self {
        Self {
            accounts,
            inbox,
            retry: BTreeSet::new(),
        }
    }

    pub fn accounts(&self) -> Arc<Accounts> {
        self.accounts.clone()
    }

    pub fn disregard_limits(&mut self, focus: &Focus) {
        self.accounts.doubt_quotas();
        self.retry
            .extend(focus.settings().roster.all().map(|agent| agent.id.clone()));
    }

    pub fn adopt(&self, call: &Call) -> AdmittedCall {
        AdmittedCall {
            slot: self.accounts.adopt(&call.sent().cli),
            env: None,
        }
    }

    /// Tells the account what a finished call cost, and the limit that it ran into.
    pub fn settle(&self, focus: &Focus, call: CallId, account: &str) {
        if let Some(call) = focus.call(call) {
            let out = focus.availability(&call.order().agent).out;
            self.accounts.settle(account, call, out);
        }
    }

    pub fn launch(
        &mut self,
        focus: &Focus,
        context: &JobContext,
        config: &Config,
        spec: &CallSpec,
        prepared: &PreparedLaunch,
    ) -> Result<LaunchResult> {
        let agent = &spec.agent;
        let facts = agent::vendor(&agent.cli)?.facts();
        let program = agent::program(facts, agent, &context.env, context.dir.project.root());
        let (program, profile) = match (program, &prepared.profile) {
            (Ok(program), Ok(profile)) => (program, profile),
            (Err(failure), _) => return Ok(LaunchResult::Not(OpResult::CannotRun(failure))),
            (_, Err(failure)) => {
                return Ok(LaunchResult::Not(OpResult::CannotRun(failure.clone())));
            }
        };
        let account = agent::account(agent, profile, &context.env);
        let agent = &profile.with_its_model(agent);
        if self.retry.remove(&agent.id) {
            let model = agent.options.model.as_deref();
            self.accounts.forget_limit(&account, model);
        }
        let usual_calls_at_once = agent::vendor(&agent.cli)?.facts().calls_at_once;
        let application = CallRequest {
            agent,
            account: &account,
            by_login: profile.payer == Payer::Login,
            max_calls: config.max_calls,
            max_vendor_calls: config.max_calls_per_vendor.unwrap_or(usual_calls_at_once),
            job: (&focus.brief().uid, &self.inbox),
        };
        let slot = match self.accounts.admit(&application, Utc::now()) {
            Admission::Go(slot) => slot,
            Admission::Later => return Ok(LaunchResult::Later),
            Admission::Out(out) => return Ok(LaunchResult::Not(OpResult::TurnedAway(out))),
        };
        let quota = self.accounts.quota(&account);
        let (sent, env) = CallMaterials {
            focus,
            context,
            spec,
            prepared,
            profile,
        }
        .fill_folder(program, account)?;
        Ok(LaunchResult::Admitted(
            CallDetails { quota, ..sent },
            AdmittedCall {
                slot,
                env: Some(env),
            },
        ))
    }
}

/// All that goes into the folder of the focus's next call.
struct CallMaterials<'a> {
    focus: &'a Focus,
    context: &'a JobContext,
    spec: &'a CallSpec,
    prepared: &'a PreparedLaunch,
    profile: &'a Profile,
}

impl CallMaterials<'_> {
    fn fill_folder(&self, program: PathBuf, account: String) -> Result<(CallDetails, Env)> {
        let Self {
            focus,
            context,
            spec,
            prepared,
            profile,
        } = *self;
        let (agent, order) = (&spec.agent, &spec.id.order);
        let vendor = agent::vendor(&agent.cli)?;
        let schema = if vendor.facts().takes_schema {
            agent::schema(focus, order)
        } else {
            None
        };
        let scratch = self.scratch();
        let prompt = self.prompt(schema.as_ref(), &scratch)?;
        self.give(&prompt.files, &scratch)?;
        let text = vendor.guard(context.env.secrets().redact(&prompt.text));

        let dir = context.call_dir(focus.next_call());
        let tmp = context.job.tmp().join(agent.id.as_str());
        dir.reset(&tmp)?;
        let caches = [prepared.caches.clone(), vec![scratch.clone()]].concat();
        let request = LaunchRequest {
            agent,
            profile,
            access: spec.access,
            web: spec.web,
            network: !focus.choices().web().is_empty(),
            is_confined: spec.is_confined,
            forbids_commands: spec.forbids_commands,
            denied: &prepared.rules.denied,
            branches_off: spec.branches_off.as_deref(),
            project: context.dir.project.root(),
            cwd: &prepared.cwd,
            paircode: context.supervisors.program(),
            tmp: &tmp,
            scratch: Some(&scratch),
            caches: &caches,
            prompt: &text,
            schema: schema.as_ref(),
        };
        let mut launch = vendor.command_line(&request, prepared.env.clone())?;
        let mut bounds = prepared.bounds.clone();
        if let Some(bounds) = &mut bounds {
            bounds.writable.extend([tmp, scratch.clone()]);
        }
        let own = agent::credentials_of(agent, &launch.env);
        let usual = launch.spec(agent, own, program, bounds);
        let idle_timeout = spec.idle_timeout.or(usual.idle_timeout);
        dir.prepare(
            &ProcessSpec {
                cwd: prepared.cwd.clone(),
                timeout: spec.timeout,
                idle_timeout,
                ..usual
            },
            &text,
        )?;

        for (name, value) in contract(focus, context, order) {
            launch.env.set(name, value);
        }
        launch
            .env
            .set("PAIRCODE_SCRATCH", scratch.to_string_lossy());
        let mut note = Note {
            profile: profile.clone(),
            account,
            forced: schema.is_some(),
            harvest: prepared.harvest.clone(),
            ..Note::default()
        };
        note.set_env(&context.env, &launch.env);
        note.write(&dir)?;
        let sent = CallDetails {
            cli: agent.cli.clone(),
            model: agent.options.model.clone().or(note.profile.model),
            effort: agent.options.effort,
            prompt_bytes: text.len(),
            cuts: prompt.cuts,
            partial: prompt.partial,
            same_vendor: spec.same_vendor,
            branched: spec.branches_off.is_some(),
            quota: None,
        };
        Ok((sent, launch.env))
    }

    fn scratch(&self) -> PathBuf {
        let order = &self.spec.id.order;
        let stage = order.stage.and_then(|id| self.focus.stage_at(id));
        let stage = stage.map_or("route", |stage| stage.dir());
        self.context.job.scratch(stage, order.agent.role())
    }

    /// Writes the files that the prompt names, in place of whatever the agent has left there.
    fn give(&self, given: &[GivenFile], scratch: &Path) -> Result<()> {
        std::fs::create_dir_all(scratch)?;
        files::remove(&scratch.join(GivenFile::FOLDER))?;
        let secrets = self.context.env.secrets();
        for file in given {
            files::write(&file.path, secrets.redact(&file.text))?;
        }
        Ok(())
    }

    fn prompt(&self, schema: Option<&Value>, scratch: &Path) -> Result<Prompt> {
        let Self {
            focus,
            spec,
            prepared,
            profile,
            ..
        } = *self;
        let room =
            profile.room(&spec.agent, agent::vendor(&spec.agent.cli)?.facts()) >> spec.halvings;
        let background = focus
            .attachments()
            .iter()
            .map(|attachment| self.background(attachment, room));
        let materials = Materials {
            background: &background.collect::<Result<Vec<_>>>()?,
            change: prepared.change.as_deref(),
            change_since: prepared.change_since.as_deref(),
            ignored: &prepared.ignored,
            rules: &prepared.rules,
            subjects: &prepared.subjects,
            restored: &prepared.restored,
            workdir: &prepared.cwd,
            scratch,
            folder: &self.context.dir.path(),
            room,
            forced: schema.is_some(),
        };
        prompt::build(
            &Templates::with(&focus.settings().prompts)?,
            focus,
            spec,
            &materials,
        )
    }

    /// Reads as much of an attached file as could fit in the prompt.
    fn background(&self, attachment: &Attachment, room: usize) -> Result<Background> {
        let missing = || {
            format!(
                "cannot read {}; put it back",
                self.context.dir.shown(&attachment.file)
            )
        };
        let file = self
            .context
            .attachment(attachment)
            .and_then(std::fs::File::open)
            .with_context(missing)?;
        let bytes = file.metadata()?.len() as usize;
        let mut start = vec![];
        file.take(room as u64).read_to_end(&mut start)?;
        let text = String::from_utf8_lossy(&start).into();
        Ok(Background {
            name: attachment.name.clone(),
            text,
            bytes,
            brief: attachment.brief,
            foreign: attachment.foreign,
        })
    }
}

/// The variables that every agent is promised.
fn contract(focus: &Focus, context: &JobContext, order: &CallOrder) -> [(&'static str, String); 7] {
    let stage = order
        .stage
        .and_then(|id| focus.stage_at(id))
        .map_or(StageKind::Ask, |stage| stage.kind());
    [
        ("PAIRCODE_AGENT", order.agent.role().into()),
        (
            "PAIRCODE_FOCUS",
            context.dir.path().to_string_lossy().into(),
        ),
        ("PAIRCODE_STAGE", stage.to_string()),
        ("PAIRCODE_STEP", order.step.to_string()),
        ("PAIRCODE_ROUND", order.round.to_string()),
        ("PAIRCODE_FINDINGS", text::list(&order.findings, ",")),
        (
            "PAIRCODE_TASK",
            order
                .task
                .map_or(String::new(), |task| task.number().to_string()),
        ),
    ]
}
