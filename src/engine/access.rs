//! What a call may do, where it works, and what it is shown.

use super::call::{Order, Step};
use super::check::Check;
use super::focus::Focus;
use super::ids::VersionId;
use super::op::{Access, CallSpec, LaunchId, SetUpSpec, Span, Workplace};
use super::settings::{Agent, Mode, StageKind};
use super::stage::Stage;
use super::tree::IgnoredSource;

const MOST_HALVINGS: u32 = 4;

pub fn call_spec(focus: &Focus, order: Order) -> Option<CallSpec> {
    let agent = focus.settings.roster.get(&order.agent)?;
    let access = access(focus, agent, &order);
    let workplace = workplace(focus, agent, &order, access)?;
    let writes_code = order.writes || matches!(workplace, Workplace::Fork { .. });
    let choices = focus.choices();
    let reviews_alpha = !agent.id.is_alpha() && !focus.review_only();
    let set_up = set_up(focus, &workplace).filter(|_| access == Access::Shell);
    Some(CallSpec {
        agent: agent.clone(),
        access,
        workplace,
        set_up,
        diff: diff(focus, &order),
        ignored_sources: ignored_sources(focus, &order).unwrap_or_default(),
        watched: !order.writes
            && focus.machine.abilities(agent).edits
            && !focus.machine.is_confined(agent),
        same_vendor: reviews_alpha && agent.same_vendor(&focus.settings.roster.alpha),
        timeout: if writes_code {
            choices.coding_timeout()
        } else {
            choices.call_timeout()
        },
        idle_timeout: agent.options.idle_timeout.or(choices.idle_timeout),
        halvings: focus.availability(&agent.id).shrink.min(MOST_HALVINGS),
        id: LaunchId {
            order,
            revision: focus.revision,
        },
    })
}

/// A peer drafts or judges, as opposed to restating a reply or arguing a crux.
fn peer_works(order: &Order) -> bool {
    !order.agent.is_alpha() && matches!(order.step, Step::Draft | Step::Review | Step::Final)
}

fn access(focus: &Focus, agent: &Agent, order: &Order) -> Access {
    let hands_on = peer_works(order) && agent.options.mode != Mode::OpinionOnly;
    let edits = order.writes || hands_on && focus.machine.abilities(agent).edits;
    if !edits {
        Access::Read
    } else if focus.machine.is_confined(agent) || agent.options.unconfined {
        Access::Shell
    } else {
        Access::Edit
    }
}

fn workplace(focus: &Focus, agent: &Agent, order: &Order, access: Access) -> Option<Workplace> {
    if !peer_works(order) {
        return Some(Workplace::Project);
    }
    let stage = focus.stage_at(order.stage?)?;
    if !stage.executes() {
        return Some(if access == Access::Read {
            Workplace::Project
        } else {
            Workplace::CopyOfProject
        });
    }
    let abilities = focus.machine.abilities(agent);
    if !abilities.reads_files && !abilities.edits {
        return Some(Workplace::Project);
    }
    let alphas = span(stage, VersionId::BASE, order.version)?;
    let tip = focus
        .fork(stage, &agent.id)
        .map(|patch| patch.commit.clone());
    let may_fork = agent.options.mode == Mode::FullFork && access != Access::Read;
    if may_fork && (order.step == Step::Draft || tip.is_some()) {
        Some(Workplace::Fork { tip, alphas })
    } else {
        Some(Workplace::Copy(alphas))
    }
}

fn set_up(focus: &Focus, workplace: &Workplace) -> Option<SetUpSpec> {
    let commit = match workplace {
        Workplace::Project => return None,
        Workplace::CopyOfProject => None,
        Workplace::Copy(alphas) => Some(alphas.to.clone()),
        Workplace::Fork { alphas, .. } => Some(alphas.from.clone()),
    };
    Some(focus.set_up_for(commit))
}

fn diff(focus: &Focus, order: &Order) -> Option<Span> {
    let stage = focus.stage_at(order.stage?)?;
    if stage.executes() && order.judges() {
        return match order.task {
            Some(_) => span(stage, stage.series.from_version, order.version),
            None => whole_change(focus, stage, order.version),
        };
    }
    if stage.kind == StageKind::Ask && order.repairs.is_none() {
        let built = focus.stages.iter().rfind(|stage| stage.executes())?;
        return whole_change(focus, built, built.latest());
    }
    None
}

fn ignored_sources(focus: &Focus, order: &Order) -> Option<Vec<IgnoredSource>> {
    if !order.judges() {
        return None;
    }
    Some(
        focus
            .stage_at(order.stage?)?
            .checkpoint(order.version)?
            .ignored_sources
            .clone(),
    )
}

fn whole_change(focus: &Focus, stage: &Stage, version: VersionId) -> Option<Span> {
    Some(Span {
        from: focus.review_base(stage)?.commit.clone(),
        to: stage.checkpoint(version)?.commit.clone(),
    })
}

fn span(stage: &Stage, from: VersionId, to: VersionId) -> Option<Span> {
    Some(Span {
        from: stage.checkpoint(from)?.commit.clone(),
        to: stage.checkpoint(to)?.commit.clone(),
    })
}

impl Focus {
    /// Code of alpha's that is running at this moment can write to `.paircode/`.
    pub fn is_exposing(&self) -> bool {
        self.running().any(|call| self.call_exposes(&call.order))
            || self
                .check
                .as_ref()
                .is_some_and(|running| self.check_exposes(&running.check))
    }

    pub(super) fn call_exposes(&self, order: &Order) -> bool {
        let agent = self.settings.roster.get(&order.agent);
        let confined = agent.is_some_and(|agent| self.machine.is_confined(agent));
        if order.writes {
            return self.brief.worktree.is_none() || !confined;
        }
        // A peer with a shell runs alpha's code on its copy.
        let has_shell = agent.is_some_and(|agent| access(self, agent, order) == Access::Shell);
        has_shell && !confined && self.alpha_has_written()
    }

    pub(super) fn check_exposes(&self, check: &Check) -> bool {
        let runs_as = match check {
            Check::Repro(id) => self.ledger.get(*id).map(|finding| &finding.author),
            Check::ForkTests(peer) | Check::AlphaTests(peer) => Some(peer),
            _ => return self.alpha_has_written(),
        };
        let peer = runs_as.and_then(|peer| self.settings.roster.get(peer));
        peer.is_some_and(|peer| peer.options.unconfined) && self.alpha_has_written()
    }

    pub fn alpha_has_written(&self) -> bool {
        self.calls.iter().rev().any(|call| call.order.writes)
    }
}
