//! Questions about a job's agents and their calls.

use std::collections::BTreeSet;

use super::focus::Focus;
use super::stage::{Stage, Version};
use crate::engine::agents::availability::Availability;
use crate::engine::agents::call::{Call, CallState, Step};
use crate::engine::agents::reply::{Patch, ReplyBlock};
use crate::engine::ids::{AgentId, CallId, VersionId};
use crate::engine::ledger::Finding;
use crate::engine::settings::choices::Mode;

impl Focus {
    pub fn availability(&self, agent: &AgentId) -> Availability {
        self.agents
            .availabilities
            .get(agent)
            .cloned()
            .unwrap_or_default()
    }

    pub fn available(&self, agent: &AgentId) -> bool {
        self.settings.roster.get(agent).is_some()
            && self
                .agents
                .availabilities
                .get(agent)
                .is_none_or(Availability::can_be_called)
    }

    /// Returns alpha, or its fallback while alpha is unavailable.
    pub fn acting_alpha(&self) -> Option<&AgentId> {
        self.settings
            .roster
            .alphas()
            .map(|agent| &agent.id)
            .find(|id| self.available(id))
    }

    pub fn peers(&self) -> impl Iterator<Item = &AgentId> {
        self.settings.roster.peers.iter().map(|peer| &peer.id)
    }

    pub fn call(&self, id: CallId) -> Option<&Call> {
        self.calls.get(id.0)
    }

    pub fn next_call(&self) -> CallId {
        CallId(self.calls.len())
    }

    pub fn calls_from(&self, first: CallId) -> &[Call] {
        self.calls.get(first.0..).unwrap_or_default()
    }

    pub fn unsettled_calls(&self) -> impl Iterator<Item = &Call> {
        self.unsettled.iter().filter_map(|id| self.call(*id))
    }

    pub fn running(&self) -> impl Iterator<Item = &Call> {
        self.unsettled_calls()
            .filter(|call| call.state == CallState::Running)
    }

    pub fn stage_calls(&self, stage: &Stage) -> &[Call] {
        let end = self
            .stages
            .get(stage.id.0 + 1)
            .map_or(self.next_call(), |next| next.first_call);
        self.calls
            .get(stage.first_call.0..end.0)
            .unwrap_or_default()
    }

    /// Valid and complete reviews of the whole of one version, oldest first.
    pub fn reviews_of<'a>(
        &'a self,
        stage: &Stage,
        version: VersionId,
    ) -> impl Iterator<Item = &'a Call> + use<'a> {
        self.stage_calls(stage).iter().filter(move |call| {
            call.order.judges()
                && call.is_valid()
                && call.order.version == version
                && call.order.task.is_none()
        })
    }

    pub fn is_reviewed(&self, stage: &Stage, version: VersionId) -> bool {
        let rounds = self.reviews_of(stage, version).map(|call| call.order.round);
        let parts = stage.checkpoint(version).and_then(|it| it.parts);
        rounds.collect::<BTreeSet<_>>().len() >= parts.unwrap_or(1) as usize
    }

    pub fn verdict(&self, stage: &Stage) -> Option<&ReplyBlock> {
        self.call(stage.verdict?)?.block()
    }

    /// Returns the call in which alpha last wrote. Its claims are reviewed, and serve as alpha's
    /// verdict.
    pub fn last_writing(&self, stage: &Stage) -> Option<&Call> {
        self.call(stage.versions.iter().rev().find_map(Version::call)?)
    }

    /// The latest state of a full-fork peer's own solution in a stage.
    pub fn fork(&self, stage: &Stage, peer: &AgentId) -> Option<&Patch> {
        if self.settings.roster.get(peer)?.options.mode != Mode::FullFork {
            return None;
        }
        let own_calls = self
            .stage_calls(stage)
            .iter()
            .filter(|call| call.order.agent == *peer);
        own_calls.rev().find_map(|call| call.reply.patch.as_ref())
    }

    /// An agent's calls in a stage, oldest first.
    pub fn calls_of<'a>(
        &'a self,
        stage: &Stage,
        agent: &'a AgentId,
    ) -> impl DoubleEndedIterator<Item = &'a Call> + use<'a> {
        let calls = self.stage_calls(stage).iter();
        calls.filter(move |call| call.order.agent == *agent)
    }

    /// Returns a peer's latest review or final review in a stage, among those that counted.
    pub fn last_review(&self, stage: &Stage, peer: &AgentId) -> Option<&Call> {
        let mut calls = self.stage_calls(stage).iter();
        calls.rfind(|call| call.order.agent == *peer && call.order.judges() && call.counts())
    }

    /// A peer's own work in a stage: its cold draft, or its latest revision of it.
    pub fn draft_of(&self, stage: &Stage, peer: &AgentId) -> Option<&str> {
        let mut calls = self.stage_calls(stage).iter();
        let call = calls.rfind(|call| call.order.agent == *peer && call.produced.is_some())?;
        if call.order.step == Step::Draft {
            Some(&call.reply.prose)
        } else {
            Some(&call.block()?.draft)
        }
    }

    /// The calls that both sides have made in the current round of a crux.
    pub fn crux_calls<'a>(
        &'a self,
        finding: &'a Finding,
    ) -> impl DoubleEndedIterator<Item = &'a Call> {
        let from = finding
            .crux
            .as_ref()
            .map_or(self.next_call(), |crux| crux.from);
        let calls = self.calls_from(from).iter();
        calls.filter(|call| call.order.step == Step::Crux && call.order.findings == [finding.id])
    }
}
