//! What a call may do, where it works, and what it is shown.

use super::call::{Call, CallOrder, Step};
use crate::engine::ids::{AgentId, CommitId, VersionId};
use crate::engine::op::{
    Access, CallSpec, DiffPart, FileOverlay, LaunchId, OverlayFiles, SetUpSpec, Workplace,
};
use crate::engine::settings::choices::{Agent, Mode, StageKind};
use crate::engine::state::checkout::CurrentTree;
use crate::engine::state::focus::Focus;
use crate::engine::state::stage::Stage;
use crate::engine::state::tree::{CommitRange, IgnoredSource};
use crate::text::pattern;

const MOST_HALVINGS: u32 = 4;

pub fn call_spec(focus: &Focus, order: CallOrder) -> Option<CallSpec> {
    let agent = focus.settings.roster.get(&order.agent)?;
    let access = access(focus, agent, &order);
    let workplace = workplace(focus, agent, &order, access)?;
    let writes_code = order.writes || matches!(workplace, Workplace::Fork { .. });
    let choices = focus.choices();
    let reviews_alpha = !agent.id.is_alpha() && !focus.review_only();
    let set_up = set_up(focus, &workplace).filter(|_| access == Access::Shell);
    let part = part(focus, &order);
    let seen = seen(focus, agent, &order).filter(|_| part.is_none());
    let keeps_tests = access != Access::Read && matches!(workplace, Workplace::Copy(_));
    let stage = order.stage.and_then(|id| focus.stage_at(id));
    let stage = stage.map(|stage| stage.kind);
    let has_web = stage.is_some_and(|stage| choices.web().contains(&stage));
    let has_alphas_files = matches!(workplace, Workplace::Copy(_) | Workplace::CopyOfProject);
    Some(CallSpec {
        agent: agent.in_stage(stage).in_project(&focus.settings.project),
        access,
        web: has_web && order.step != Step::Repair,
        restores_instructions: has_alphas_files && could_be_misled(focus, agent),
        branches_off: conversation(focus, agent, &order),
        workplace,
        set_up,
        own_tests: own_tests(focus, &order).filter(|_| keeps_tests),
        diff: diff(focus, &order),
        part,
        seen,
        diff_since: seen.and_then(|seen| span(focus.stage_at(order.stage?)?, seen, order.version)),
        ignored_sources: ignored_sources(focus, &order).unwrap_or_default(),
        is_confined: focus.isolation().confines(agent),
        forbids_commands: focus.is_of_a_stranger(),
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

/// Returns whether a peer drafts or reviews in this call, rather than restating a reply or arguing
/// a crux.
fn peer_works(order: &CallOrder) -> bool {
    !order.agent.is_alpha() && matches!(order.step, Step::Draft | Step::Review | Step::Final)
}

/// Returns whether the call gets a copy of its own in which it can change things.
fn is_hands_on(focus: &Focus, agent: &Agent, order: &CallOrder) -> bool {
    // A question is not worth a copy and its set-up.
    if focus.is_question() || order.writes {
        return false;
    }
    // A stranger's code could read the vendor's key from a peer's shell.
    if focus.is_of_a_stranger() {
        return false;
    }
    if agent.id.is_alpha() {
        let writes_a_document = matches!(order.step, Step::Draft | Step::Revise);
        return writes_a_document && focus.isolation().gives_a_copy_to(agent);
    }
    let has_copy = agent.options.mode != Mode::OpinionOnly;
    peer_works(order) && has_copy && focus.machine.abilities(agent).edits
}

/// Returns whether the work under review could have rewritten the instruction files that this
/// peer's CLI loads.
fn could_be_misled(focus: &Focus, agent: &Agent) -> bool {
    let has_work_to_judge = focus.alpha_has_written() || focus.review_target().is_some();
    let loads_files = focus.machine.abilities(agent).loads_instructions || focus.is_of_a_stranger();
    !agent.id.is_alpha() && has_work_to_judge && loads_files
}

/// Returns the host's conversation that this call branches off. Only alpha's first draft does so,
/// and not after such a call has failed.
fn conversation(focus: &Focus, agent: &Agent, order: &CallOrder) -> Option<String> {
    let conversation = focus.brief.conversation.as_ref()?;
    // The id becomes a command-line argument, and the log may have come with a cloned repository.
    let is_an_id = pattern!(r"^\w[\w-]*$").is_match(&conversation.id);
    let is_its_host = is_an_id && agent.id.is_alpha() && agent.cli == conversation.cli;
    let alphas = focus
        .calls
        .iter()
        .filter(|call| call.order.agent.is_alpha());
    let mut drafts = alphas.filter(|call| call.order.step == Step::Draft);
    let is_first = drafts.all(|call| call.failure().is_some() && !call.lost_its_branch());
    (is_its_host && order.step == Step::Draft && is_first).then(|| conversation.id.clone())
}

fn access(focus: &Focus, agent: &Agent, order: &CallOrder) -> Access {
    if !order.writes && !is_hands_on(focus, agent, order) {
        Access::Read
    } else if focus.isolation().gives_a_shell_to(agent) {
        Access::Shell
    } else {
        Access::Edit
    }
}

fn workplace(focus: &Focus, agent: &Agent, order: &CallOrder, access: Access) -> Option<Workplace> {
    let abilities = focus.machine.abilities(agent);
    if !abilities.reads_files && !abilities.edits || order.step == Step::Repair {
        return Some(Workplace::Scratch);
    }
    let start = focus.brief.start.as_ref().and_then(|it| it.from.clone());
    if let Some(commit) = start.filter(|_| focus.awaits_turn()) {
        return Some(Workplace::SharedStart(commit));
    }
    let stage = order.stage.and_then(|id| focus.stage_at(id));
    let Some(stage) = stage.filter(|stage| stage.executes() && peer_works(order)) else {
        return Some(place_for_the_project(focus, agent, order));
    };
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

/// Returns the workplace of a call that is not about a particular version of the change.
fn place_for_the_project(focus: &Focus, agent: &Agent, order: &CallOrder) -> Workplace {
    if is_hands_on(focus, agent, order) || could_be_misled(focus, agent) {
        Workplace::CopyOfProject
    } else if order.writes
        || focus.current_tree() == CurrentTree::JobsCopy && focus.control.end.is_none()
    {
        Workplace::JobsCopy
    } else if !focus.machine.copies {
        Workplace::Checkout
    } else if focus.is_question() {
        Workplace::CopyOfRepository
    } else {
        Workplace::CopyOfProject
    }
}

fn set_up(focus: &Focus, workplace: &Workplace) -> Option<SetUpSpec> {
    let commit = match workplace {
        Workplace::JobsCopy
        | Workplace::Scratch
        | Workplace::Checkout
        | Workplace::SharedStart(_) => return None,
        Workplace::CopyOfProject | Workplace::CopyOfRepository => None,
        Workplace::Copy(alphas) => Some(alphas.to.clone()),
        Workplace::Fork { alphas, .. } => Some(alphas.from.clone()),
    };
    Some(focus.set_up_for(commit))
}

/// Returns the tests that the peer left in its copy in its last call. For a first review, these are
/// the tests that it wrote before seeing alpha's work.
fn own_tests(focus: &Focus, order: &CallOrder) -> Option<FileOverlay> {
    let stage = focus.stage_at(order.stage?)?;
    let last = focus.calls_of(stage, &order.agent).rfind(has_worked)?;
    Some(FileOverlay {
        span: left_by(stage, last)?,
        files: OverlayFiles::PeersOwn {
            draft: drafted(focus, stage, &order.agent),
        },
    })
}

/// What a peer's cold draft wrote in its copy.
pub(in crate::engine) fn drafted(
    focus: &Focus,
    stage: &Stage,
    peer: &AgentId,
) -> Option<CommitRange> {
    let mut worked = focus.calls_of(stage, peer).filter(has_worked);
    left_by(stage, worked.find(|call| call.order.step == Step::Draft)?)
}

fn has_worked(call: &&Call) -> bool {
    peer_works(&call.order) && call.failure().is_none()
}

fn left_by(stage: &Stage, call: &Call) -> Option<CommitRange> {
    Some(CommitRange {
        from: stage.checkpoint(call.order.version)?.commit.clone(),
        to: call.reply.patch.as_ref()?.commit.clone(),
    })
}

fn diff(focus: &Focus, order: &CallOrder) -> Option<CommitRange> {
    let stage = focus.stage_at(order.stage?)?;
    if stage.executes() && order.judges() {
        return whole_change(focus, stage, order.version);
    }
    if stage.kind != StageKind::Ask || order.repairs.is_some() {
        return None;
    }
    let last = focus.stages.iter().rfind(|stage| stage.executes())?;
    let first = focus.current_pass().iter().find(|stage| stage.executes());
    Some(CommitRange {
        from: focus.review_base(first.unwrap_or(last))?.commit.clone(),
        to: last.checkpoint(last.latest())?.commit.clone(),
    })
}

fn part(focus: &Focus, order: &CallOrder) -> Option<DiffPart> {
    let stage = focus.stage_at(order.stage?).filter(|_| order.judges())?;
    Some(DiffPart {
        number: order.round,
        of: stage.checkpoint(order.version)?.parts?,
        division: focus.division()?,
    })
}

/// Returns the version that the peer has already seen, if its prompt may hold only what came after.
/// For an approval to rest on that, the peer's last review must have counted and covered all of the
/// work. The peer must also be able to open the rest.
fn seen(focus: &Focus, agent: &Agent, order: &CallOrder) -> Option<VersionId> {
    let stage = focus.stage_at(order.stage?).filter(|_| order.judges())?;
    let calls = focus.calls_of(stage, &order.agent);
    let mut reviews = calls.filter(|call| call.order.judges() && call.failure().is_none());
    if order.task.is_some() {
        let last = reviews.rfind(|call| call.counts() && call.order.version < order.version);
        return Some(last.map_or(VersionId::BASE, |call| call.order.version));
    }
    let last = reviews.next_back()?;
    let saw_all = last.is_valid() && last.order.task.is_none();
    let can_open = focus.machine.abilities(agent).reads_files;
    // The peer did not read the work with an inherited finding in mind.
    let mut to_rule_on = order.findings.iter().filter_map(|id| focus.ledger.get(*id));
    let all_are_its_own = to_rule_on.all(|it| it.authors().any(|author| *author == order.agent));
    (order.step == Step::Review && saw_all && can_open && all_are_its_own)
        .then_some(last.order.version)
}

fn ignored_sources(focus: &Focus, order: &CallOrder) -> Option<Vec<IgnoredSource>> {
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

fn whole_change(focus: &Focus, stage: &Stage, version: VersionId) -> Option<CommitRange> {
    Some(CommitRange {
        from: focus.review_base(stage)?.commit.clone(),
        to: stage.checkpoint(version)?.commit.clone(),
    })
}

fn span(stage: &Stage, from: VersionId, to: VersionId) -> Option<CommitRange> {
    Some(CommitRange {
        from: stage.checkpoint(from)?.commit.clone(),
        to: stage.checkpoint(to)?.commit.clone(),
    })
}

impl Focus {
    /// Returns the commit whose instructions and deny rules apply. It is the base of the change, so
    /// that the change cannot rewrite them. `None` while there is no change; the current files then
    /// apply.
    pub fn rules_as_of(&self) -> Option<&CommitId> {
        let build = self.stages.iter().rfind(|stage| stage.base.is_some())?;
        Some(&self.review_base(build)?.commit)
    }

    /// Returns the commit of the files as they were before alpha wrote. `None` until alpha has
    /// written.
    pub fn before_alpha(&self) -> Option<&CommitId> {
        let copied = self
            .delivery
            .copied_from
            .as_ref()
            .filter(|_| self.is_plain());
        let commit = copied.map(|from| &from.commit).or(self.rules_as_of());
        commit.filter(|_| self.alpha_has_written())
    }

    pub fn alpha_has_written(&self) -> bool {
        self.calls.iter().rev().any(|call| call.order.writes)
    }
}
