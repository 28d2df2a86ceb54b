//! Getters through which code outside the engine reads a job's state.

use std::collections::{BTreeMap, BTreeSet};

use super::brief::{Attachment, Brief};
use super::checkout::{CopiedCheckout, Unmerged};
use super::focus::Focus;
use super::landed::Landing;
use super::lifecycle::{Caveat, Delay, End, IdlePeriod, StartRecord, Steering, Wait, WrapUpStep};
use super::size::Question;
use super::stage::Stage;
use super::tree::FileDamage;
use crate::engine::agents::availability::{Availability, Unavailability};
use crate::engine::agents::call::Call;
use crate::engine::checks::baseline::TestBaseline;
use crate::engine::checks::check::RunningCheck;
use crate::engine::checks::grants::Need;
use crate::engine::ids::{AgentId, CallId, Time};
use crate::engine::ledger::Ledger;
use crate::engine::settings::choices::Settings;
use crate::engine::settings::machine::Machine;
use crate::engine::state::size::Size;

impl Focus {
    pub fn brief(&self) -> &Brief {
        &self.brief
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// How often the settings or the machine have changed.
    pub fn revision(&self) -> u32 {
        self.revision
    }

    pub fn machine(&self) -> &Machine {
        &self.machine
    }

    pub fn attachments(&self) -> &[Attachment] {
        &self.attachments
    }

    pub fn opened(&self) -> Time {
        self.opened
    }

    /// The time of the last event.
    pub fn updated(&self) -> Time {
        self.updated
    }

    /// The number of events so far.
    pub fn seq(&self) -> usize {
        self.seq
    }

    /// Set when a job that had to wait for its turn begins.
    pub fn began(&self) -> Option<&StartRecord> {
        self.schedule.began.as_ref()
    }

    /// The size that alpha gave the topic, or a larger one if the change has outgrown that.
    pub fn size(&self) -> Option<Size> {
        self.flow.size
    }

    pub fn questions(&self) -> &[Question] {
        &self.flow.questions
    }

    pub fn wrap_up(&self) -> Option<WrapUpStep> {
        self.schedule.wrap_up
    }

    pub fn landings(&self) -> &[Landing] {
        &self.delivery.landings
    }

    /// The checkout as it was copied, for a job with no branch.
    pub fn copied_from(&self) -> Option<&CopiedCheckout> {
        self.delivery.copied_from.as_ref()
    }

    /// The job's change, while an obstacle keeps it out of the checkout.
    pub fn unmerged(&self) -> Option<&Unmerged> {
        self.delivery.unmerged.as_ref()
    }

    /// Set when the job was taken from another machine.
    pub fn was_taken(&self) -> bool {
        self.delivery.was_taken
    }

    pub fn stages(&self) -> &[Stage] {
        &self.stages
    }

    pub fn ledger(&self) -> &Ledger {
        &self.ledger
    }

    pub fn calls(&self) -> &[Call] {
        &self.calls
    }

    /// Calls that are running, or that wait for their repair.
    pub fn unsettled(&self) -> &BTreeSet<CallId> {
        &self.unsettled
    }

    pub fn running_check(&self) -> Option<&RunningCheck> {
        self.checks.running.as_ref()
    }

    pub fn baseline(&self) -> &TestBaseline {
        &self.checks.baseline
    }

    /// What the tests were found to need. Every copy gets these without asking the user.
    pub fn found_needs(&self) -> &[Need] {
        &self.checks.found_needs
    }

    /// The user's files that an earlier release's alpha damaged, with the latest damage to each.
    pub fn file_damage(&self) -> &[FileDamage] {
        &self.delivery.file_damage
    }

    pub fn availabilities(&self) -> &BTreeMap<AgentId, Availability> {
        &self.agents.availabilities
    }

    /// Each time that an agent became unavailable, oldest first.
    pub fn absences(&self) -> &[(AgentId, Unavailability)] {
        &self.agents.absences
    }

    /// What the calls have cost so far. `None` until a call reports a cost.
    pub fn cost_usd(&self) -> Option<f64> {
        self.cost_usd
    }

    pub fn steering(&self) -> &[Steering] {
        &self.control.steering
    }

    /// Texts of gates that an earlier release kept from the agents.
    pub fn withheld(&self) -> &[String] {
        &self.control.withheld
    }

    /// The text of each existing gate, by the gate's path in the project.
    pub fn gates(&self) -> &BTreeMap<String, String> {
        &self.control.gates
    }

    pub fn delay(&self) -> Option<&Delay> {
        self.control.delay.as_ref()
    }

    pub fn wait(&self) -> Option<&Wait> {
        self.control.wait.as_ref()
    }

    /// How often the user has resumed or continued the job.
    pub fn taken_up(&self) -> u32 {
        self.control.taken_up
    }

    /// The periods in which the job was queued, paused or waiting.
    pub fn idle_periods(&self) -> &[IdlePeriod] {
        &self.control.idle_periods
    }

    pub fn end(&self) -> Option<&End> {
        self.control.end.as_ref()
    }

    /// When the job last ended.
    pub fn ended_at(&self) -> Option<Time> {
        self.control.ended_at
    }

    pub fn caveats(&self) -> &[Caveat] {
        &self.control.caveats
    }
}
