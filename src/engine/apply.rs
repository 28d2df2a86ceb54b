//! How each event changes the state. An event that does not fit the state is ignored, never a panic: a log
//! is a file, and anyone may have edited it.

use std::hash::{DefaultHasher, Hash, Hasher};

use super::{
    Absence, Check, Checkpoint, Ending, Event, Fate, Focus, Gap, Leg, Moment, Move, Outcome, Phase, Ran,
    Stage, StageKind, Standing, State, Steering, Task, Time, Version, Word,
};

impl Focus {
    pub fn apply(&mut self, at: Time, event: &Event) {
        self.seq += 1;
        self.updated = at;
        self.change(at, event);
        self.track_gap(at);
    }

    fn change(&mut self, at: Time, event: &Event) {
        match event {
            Event::Opened { .. } | Event::Noted { .. } => {}
            Event::Attached { attachment } => self.attachments.push(attachment.clone()),
            Event::Imported { stage, text, sealed } => {
                let stage = self.start_stage(*stage, at);
                stage.versions.push(Version { text: text.clone(), ..Version::default() });
                stage.outcome = Some(if *sealed { Outcome::Sealed } else { Outcome::Unreviewed });
            }
            Event::Configured { settings } => {
                if settings.file.flow != self.settings.file.flow {
                    self.queue = None;
                }
                // A changed agent may be the mended one, so it starts afresh.
                self.standings.retain(|id, _| settings.roster.get(id) == self.settings.roster.get(id));
                self.settings = (**settings).clone();
            }

            Event::Steered { text } => self.steering.push(Steering { gate: None, text: text.clone() }),
            Event::GateSeen { path, text } => {
                self.gates.insert(path.clone(), text.clone());
                self.steering.retain(|steering| steering.gate.as_ref() != Some(path));
                if !text.is_empty() {
                    self.steering.push(Steering { gate: Some(path.clone()), text: text.clone() });
                }
            }
            Event::GateLifted { path } => {
                self.gates.remove(path);
                self.steering
                    .iter_mut()
                    .for_each(|steering| drop(steering.gate.take_if(|gate| gate == path)));
            }
            Event::GateAsked { name, .. } => drop(self.gates_asked.insert(name.clone())),
            Event::Held { hold } => self.hold = Some(hold.clone()),
            Event::Released => self.hold = None,
            Event::Waiting { wait } => self.wait = wait.clone(),
            Event::Resumed { retry } => self.resume(*retry),
            Event::Continued { stages } => {
                self.resume(false);
                self.queue = Some(stages.clone());
                self.pass_from = self.stages.len() - usize::from(self.stage().is_some());
            }
            Event::StopAsked => self.stopping = true,
            Event::SealAsked => self.sealing = self.stage().is_some(),
            Event::WindingUp { limit } => self.winding = Some(*limit),
            Event::Routed { flow } => self.routed = Some(flow.clone()),
            Event::StageStarted { stage } => {
                self.queue.iter_mut().filter(|queue| !queue.is_empty()).for_each(|queue| _ = queue.remove(0));
                self.start_stage(*stage, at);
            }
            Event::Ended { end } => {
                (self.end, self.stopping, self.wait, self.hold) = (Some(end.clone()), false, None, None);
            }

            Event::CallStarted { order, sent, .. } => self.start_call(order, sent, at),
            Event::CallEnded { call, result, usage } => self.end_call(*call, result, usage, at),
            Event::RepairSkipped { call } => self.settle(*call, None),
            Event::DraftsOpened { drafts } => self.open_drafts(drafts),
            Event::SatOut { agent, out } => {
                self.standings.entry(agent.clone()).or_default().out = Some(out.clone());
                self.absences.push((agent.clone(), out.clone()));
            }
            Event::Rejoined { agent } => self.standings.entry(agent.clone()).or_default().out = None,
            Event::Inherited { finding, heir } => {
                let when = self.moment();
                if let Some(finding) = self.ledger.get_mut(*finding) {
                    finding.owner = heir.clone();
                    finding.note(when, None, Move::Inherited, heir.as_str());
                }
            }

            Event::Checkpointed { checkpoint } => self.take_checkpoint(checkpoint),
            Event::CheckStarted { check } => {
                self.check = Some(check.clone());
                self.checks_run += 1;
            }
            Event::CheckEnded { check, ran } => {
                self.check = None;
                ran.iter().for_each(|ran| self.take_run(check, ran));
            }

            Event::CruxDrawn { .. } | Event::CruxClarified { .. } | Event::CruxDecided { .. } => {
                self.change_crux(event)
            }
            Event::TasksListed { .. }
            | Event::Entered { .. }
            | Event::RoundStarted
            | Event::Retried
            | Event::RoundClosed { .. }
            | Event::LegEnded { .. }
            | Event::Reopened
            | Event::StageEnded { .. } => self.change_stage(at, event),
        }
    }

    fn change_stage(&mut self, at: Time, event: &Event) {
        let mark = self.progress_mark();
        let Some(stage) = self.stages.last_mut() else { return };
        let note_progress = |leg: &mut Leg| {
            leg.stalls = if leg.mark == mark { leg.stalls + 1 } else { 0 };
            leg.mark = mark;
        };
        let mut tries = 1;
        match event {
            Event::TasksListed { tasks } => {
                stage.tasks = tasks.iter().map(|title| Task { title: title.clone(), ending: None }).collect();
                stage.leg.task = (!tasks.is_empty()).then_some(0);
                stage.phase = Phase::Draft;
            }
            Event::Entered { phase } => {
                if *phase == Phase::Mend {
                    stage.leg.mends += 1;
                    note_progress(&mut stage.leg);
                }
                // The user's own change, or edits that a call left when it was cut short.
                if *phase == Phase::Check && (stage.interrupted || stage.versions.is_empty()) {
                    stage.interrupted = false;
                    stage.versions.push(Version::default());
                }
                stage.phase = *phase;
            }
            Event::RoundStarted => {
                stage.round += 1;
                stage.leg.rounds += 1;
                stage.phase = Phase::Review;
                stage.heard.clear();
            }
            Event::Retried => {
                tries = stage.tries + 1;
                stage.heard.clear();
            }
            Event::RoundClosed { quiet } => {
                stage.leg.quiet = if *quiet { stage.leg.quiet + 1 } else { 0 };
                note_progress(&mut stage.leg);
                if *quiet {
                    stage.leg.stalls = 0;
                }
                stage.phase = Phase::Weigh;
            }
            Event::LegEnded { ending } => {
                end_leg(stage, *ending);
                if stage.ending.is_none() {
                    self.standings.values_mut().for_each(Standing::parole);
                }
            }
            Event::Reopened => (stage.phase, stage.ending, stage.leg.quiet) = (Phase::Revise, None, 0),
            Event::StageEnded { outcome } => {
                (stage.outcome, stage.ended, self.sealing) = (Some(*outcome), Some(at), false);
            }
            _ => {}
        }
        (stage.tries, stage.phase_call) = (tries, self.calls.len());
    }

    fn change_crux(&mut self, event: &Event) {
        let (when, calls) = (self.moment(), self.calls.len());
        let (Event::CruxDrawn { finding, .. }
        | Event::CruxClarified { finding, .. }
        | Event::CruxDecided { finding, .. }) = event
        else {
            return;
        };
        let Some(finding) = self.ledger.get_mut(*finding) else { return };
        let Some(crux) = &mut finding.crux else { return };
        match event {
            Event::CruxDrawn { synthesis, .. } => crux.drawn = Some(synthesis.clone()),
            Event::CruxClarified { text, .. } => {
                crux.clarified.push(text.clone());
                (crux.drawn, crux.from) = (None, calls);
                self.standings.values_mut().for_each(Standing::parole);
            }
            Event::CruxDecided { decision, .. } => {
                crux.decision = Some(decision.clone());
                finding.note(when, None, Move::Decided, &decision.text);
                finding.fate = Fate::Decided;
            }
            _ => {}
        }
    }

    fn start_stage(&mut self, kind: StageKind, at: Time) -> &mut Stage {
        self.standings.values_mut().for_each(Standing::parole);
        let dir = match self.stages.iter().filter(|stage| stage.kind == kind).count() {
            0 => kind.to_string(),
            before => format!("{kind}-{}", before + 1),
        };
        self.stages.push_mut(Stage::new(kind, dir, at, self.calls.len()))
    }

    fn resume(&mut self, retry: bool) {
        let retry = retry || self.parked();
        for standing in self.standings.values_mut() {
            standing.succeed();
            standing.out.take_if(|out| retry || out.until.is_none() || out.why == Absence::Budget);
        }
        if self.settings.choices.until.is_some() && self.winding == Some(super::Limit::Deadline) {
            self.settings.choices.until = None;
        }
        (self.end, self.wait, self.winding, self.stopping) = (None, None, None, false);
    }

    fn take_checkpoint(&mut self, checkpoint: &Checkpoint) {
        let Some(stage) = self.stages.last_mut() else { return };
        let [.., before, version] = stage.versions.as_mut_slice() else {
            match stage.versions.last_mut() {
                Some(version) => version.checkpoint = Some(checkpoint.clone()),
                None => stage.base_settled = stage.base.replace(checkpoint.clone()).is_some(),
            }
            return;
        };
        version.checkpoint = Some(checkpoint.clone());
        // Nothing changed, so a pass stands. A failure is run again: it may have been a flaky test.
        if !before.red() && before.checkpoint.as_ref().is_some_and(|before| before.tree == checkpoint.tree) {
            version.verify = before.verify.clone();
        }
    }

    fn take_run(&mut self, check: &Check, ran: &Ran) {
        let when = self.moment();
        let Some(stage) = self.stages.last_mut() else { return };
        match (check, stage.versions.last_mut()) {
            (Check::Base, _) => stage.base_verify = Some(ran.clone()),
            (Check::Verify, Some(version)) => version.verify = Some(ran.clone()),
            (Check::ForkTests(_) | Check::AlphaTests(_), Some(version)) => {
                version.crossed.push((check.clone(), ran.clone()))
            }
            (Check::Repro(id), _) => {
                let Some(finding) = self.ledger.get_mut(*id) else { return };
                finding.take_run(ran, when);
                if finding.fate == Fate::Open && finding.serious() {
                    stage.leg.quiet = 0;
                }
            }
            _ => {}
        }
    }

    pub(super) fn moment(&self) -> Moment {
        let (round, version) = self.stages.last().map_or((0, 0), |stage| (stage.round, stage.versions.len()));
        Moment { at: self.updated, seq: self.seq, stage: self.stages.len().saturating_sub(1), round, version }
    }

    /// Changes whenever the work or the ledger does.
    fn progress_mark(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        if let Some(work) = self.stages.last().and_then(Stage::work) {
            work.checkpoint.as_ref().map_or(&work.text, |checkpoint| &checkpoint.tree).hash(&mut hasher);
        }
        self.ledger.iter().for_each(|finding| (finding.fate.word(), finding.upheld).hash(&mut hasher));
        hasher.finish()
    }

    fn track_gap(&mut self, at: Time) {
        let state = self.state();
        match self.gaps.last_mut().filter(|gap| gap.to.is_none()) {
            Some(gap) if gap.state == state => return,
            Some(gap) => gap.to = Some(at),
            None => {}
        }
        if matches!(state, State::Queued | State::Paused | State::Waiting) {
            self.gaps.push(Gap { state, from: at, to: None });
        }
    }
}

/// Moves on to the next task, to the review of the whole change, or to the end of the stage.
fn end_leg(stage: &mut Stage, ending: Ending) {
    if let Some(index) = stage.leg.task {
        stage.tasks.get_mut(index).into_iter().for_each(|task| task.ending = Some(ending));
        // Nothing sound can be built on a task that broke the tests.
        if !matches!(ending, Ending::Red | Ending::WoundUp) {
            let task = Some(index + 1).filter(|next| *next < stage.tasks.len());
            let from_version = if task.is_some() { stage.versions.len() } else { 0 };
            stage.leg = Leg { task, from_version, ..Leg::default() };
            stage.phase = if task.is_some() { Phase::Build } else { Phase::Check };
            return;
        }
    }
    stage.ending = Some(ending);
    stage.phase =
        if matches!(ending, Ending::Red | Ending::NoReview) { Phase::Verdict } else { Phase::Finals };
}
