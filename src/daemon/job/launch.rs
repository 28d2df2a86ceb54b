//! Starts a call: asks the account, builds the prompt, and decides what it may write to.

use std::io::Read;
use std::path::PathBuf;

use anyhow::{Context, Result};
use chrono::Utc;

use super::collect::Note;
use super::prepare::{Ready, needs, prepare};
use super::site::Site;
use super::{Effect, Job};
use crate::agent::{self, Access, Launch, Payer, Profile, Request};
use crate::call::Spec;
use crate::daemon::accounts::{Admission, Application, Slot};
use crate::engine::{Agent, CallResult, Event, Focus, Order, Sent, StageKind, Usage};
use crate::prompt::{self, Background, Materials, Templates};
use crate::text;

impl Job {
    pub(super) fn call(&mut self, order: Order) -> Result<()> {
        self.check_settings()?;
        let agent =
            self.focus().settings.roster.get(&order.agent).context("the agent has left the roster")?.clone();
        let ready = match self.prepared.remove(&agent.id) {
            Some(None) => {
                self.prepared.insert(agent.id, None);
                return Ok(());
            }
            Some(Some((prepared_for, ready))) if prepared_for == order => ready,
            _ => {
                let needs = needs(self.focus(), &self.site, &order, &agent)?;
                if needs.slow(&self.site) {
                    self.prepared.insert(agent.id.clone(), None);
                    self.spawn(
                        move |site| prepare(site, &needs),
                        move |job, ready| {
                            job.prepared.remove(&agent.id);
                            let ready = ready?;
                            // An edit of peers.yaml in the meantime may have changed what it is allowed.
                            if job.focus().settings.roster.get(&agent.id) == Some(&agent) {
                                job.prepared.insert(agent.id, Some((order, ready)));
                            }
                            Ok(())
                        },
                    );
                    return Ok(());
                }
                prepare(&self.site, &needs)?
            }
        };
        // The look before every call is what makes a gate a guarantee.
        let seq = self.focus().seq;
        if self.focus().end.is_none() {
            self.look_at_gates();
        }
        let found = agent::program(&agent, &self.site.env, self.site.dir.project.root())
            .and_then(|program| Ok((program, ready.profile.clone()?)));
        match found {
            _ if self.focus().seq != seq => {}
            Err(failure) => {
                let call = self.focus().calls.len();
                self.book.record(Event::CallStarted {
                    call,
                    order,
                    sent: Sent { cli: agent.cli, ..Sent::default() },
                });
                self.book.record(Event::CallEnded {
                    call,
                    result: CallResult::Failed(failure),
                    usage: Usage::default(),
                });
            }
            Ok((program, profile)) => {
                let account = agent::account(&agent, &profile, &self.site.env);
                match self.apply_for(&agent, &profile, &account)? {
                    Admission::Go(slot) => self.start(
                        order,
                        &agent,
                        program,
                        Note { profile, account, ..Note::default() },
                        ready,
                        slot,
                    )?,
                    Admission::Later => drop(self.prepared.insert(agent.id, Some((order, ready)))),
                    Admission::Out(out) => self.book.record(Event::SatOut { agent: agent.id, out }),
                }
            }
        }
        Ok(())
    }

    fn apply_for(&mut self, agent: &Agent, profile: &Profile, account: &str) -> Result<Admission> {
        if self.retry.remove(&agent.id) {
            self.daemon.accounts.forget_limit(account);
        }
        let application = Application {
            agent,
            account,
            by_login: profile.payer == Payer::Login,
            max_calls: self.config.max_calls,
            max_vendor_calls: self
                .config
                .max_calls_per_vendor
                .unwrap_or(agent::vendor(&agent.cli)?.facts().calls_at_once),
            job: (&self.book.focus.brief.uid, &self.inbox),
        };
        Ok(self.daemon.accounts.admit(&application, Utc::now()))
    }

    fn start(
        &mut self,
        order: Order,
        agent: &Agent,
        program: PathBuf,
        mut note: Note,
        ready: Ready,
        slot: Slot,
    ) -> Result<()> {
        let (site, focus, vendor) = (&self.site, self.focus(), agent::vendor(&agent.cli)?);
        let (facts, call) = (vendor.facts(), focus.calls.len());
        let repaired = order.repairs.and_then(|id| focus.calls.get(id)).map(|call| &call.order);
        let schema =
            agent::schema(repaired.unwrap_or(&order), repaired.is_some()).filter(|_| facts.takes_schema);
        let room = note.profile.room(agent, vendor) >> focus.standing(&agent.id).shrink.min(4);
        let materials = Materials {
            background: &self.background(room)?,
            change: ready.change.as_deref(),
            room,
            access: ready.access,
            reads_files: facts.reads_files,
            proves: site.confinable || agent.options.unconfined,
            forced: schema.is_some(),
        };
        let prompt = prompt::build(&Templates::load(&site.dir.project)?, focus, &order, &materials)?;
        let text = vendor.guard(self.book.secrets.redact(&prompt.text));

        let (dir, tmp) = (site.call_dir(call), site.job.tmp().join(agent.id.as_str()));
        dir.reset(&tmp)?;
        let mut caches = site.caches();
        caches.extend(site.granted(agent));
        caches.extend(site.env.get("CARGO_TARGET_DIR").filter(|_| order.writes).map(PathBuf::from));
        let request = Request {
            agent,
            profile: &note.profile,
            access: ready.access,
            cwd: &ready.cwd,
            tmp: &tmp,
            caches: &caches,
            prompt: &text,
            schema: schema.as_ref(),
        };
        let mut launch = Launch::of(vendor, &request, site.dir.project.root(), site.env_in(&ready.cwd))?;
        let own = launch.state.iter().filter(|state| site.harmless(state)).cloned();
        let writable = [tmp]
            .into_iter()
            .chain(caches)
            .chain(own)
            .chain((ready.access != Access::Read).then_some(ready.top));
        let spec = launch.spec(vendor, agent, program, site.confinable.then(|| writable.collect()));
        let spec = Spec {
            cwd: ready.cwd,
            timeout: focus.choices().timeout(
                order.writes || ready.harvest.as_ref().is_some_and(|harvest| harvest.fork_base.is_some()),
            ),
            idle_timeout: agent.options.idle_timeout.or(focus.choices().idle_timeout).or(spec.idle_timeout),
            ..spec
        };
        dir.prepare(&spec, &text)?;
        contract(focus, site, &order).into_iter().for_each(|(name, value)| launch.env.set(name, value));
        // Enough to start the call after a crash. What the vendor's file took from its own settings may be secret.
        note.env = launch
            .env
            .0
            .iter()
            .filter(|(name, value)| site.env.0.get(*name) != Some(value))
            .map(|(name, value)| (name.clone(), value.clone()))
            .collect();
        note.env.retain(|name, value| {
            name.starts_with("PAIRCODE_")
                || self.book.secrets.redact(value) == *value && !crate::store::env::secret_name(name)
        });
        note.unset = site.env.0.keys().filter(|name| !launch.env.0.contains_key(*name)).cloned().collect();
        (note.forced, note.harvest, note.tree_before) = (schema.is_some(), ready.harvest, ready.tree_before);
        std::fs::write(dir.file(Note::FILE), serde_json::to_vec(&note)?)?;

        let sent = Sent {
            cli: agent.cli.clone(),
            model: agent.options.model.clone().or(note.profile.model),
            prompt_bytes: text.len(),
            cuts: prompt.cuts,
            partial: prompt.partial,
            same_vendor: !agent.id.is_alpha()
                && !focus.review_only()
                && agent.same_vendor(&focus.settings.roster.alpha),
        };
        self.troubles = 0;
        self.book.record(Event::CallStarted { call, order, sent });
        self.effects.push(Effect::AttendCall(call, slot, Some(launch.env)));
        Ok(())
    }

    /// As much of each attached file as could fit.
    fn background(&self, room: usize) -> Result<Vec<Background>> {
        let read = |attachment: &crate::engine::Attachment| {
            let file = std::fs::File::open(self.site.dir.inside(&attachment.file)?)?;
            let (bytes, mut start) = (file.metadata()?.len() as usize, vec![]);
            file.take(room as u64).read_to_end(&mut start)?;
            std::io::Result::Ok(Background {
                name: attachment.name.clone(),
                text: String::from_utf8_lossy(&start).into(),
                bytes,
                brief: attachment.brief,
            })
        };
        let missing = |file: &str| format!("cannot read {}; put it back", self.site.dir.shown(file));
        self.focus()
            .attachments
            .iter()
            .map(|attachment| read(attachment).with_context(|| missing(&attachment.file)))
            .collect()
    }
}

/// The variables that every agent is promised.
fn contract(focus: &Focus, site: &Site, order: &Order) -> [(&'static str, String); 7] {
    let stage =
        order.stage.and_then(|index| focus.stages.get(index)).map_or(StageKind::Ask, |stage| stage.kind);
    [
        ("PAIRCODE_AGENT", order.agent.role().into()),
        ("PAIRCODE_FOCUS", site.dir.path().to_string_lossy().into()),
        ("PAIRCODE_STAGE", stage.to_string()),
        ("PAIRCODE_STEP", order.step.to_string()),
        ("PAIRCODE_ROUND", order.round.to_string()),
        ("PAIRCODE_FINDINGS", text::list(&order.findings, ",")),
        ("PAIRCODE_TASK", order.task.map_or(String::new(), |task| (task + 1).to_string())),
    ]
}
