//! What a call's result does to the state: new versions, findings, rulings and strikes.

use super::{
    AnswerKind, Block, Call, CallId, CallResult, CallState, Failure, FailureKind, Fate, Focus, Objection,
    Order, Phase, Position, Reply, Sent, Severity, Step, Time, Usage, Version,
};

impl Focus {
    pub(super) fn start_call(&mut self, order: &Order, sent: &Sent, at: Time) {
        if let Some(broken) = order.repairs.and_then(|id| self.calls.get_mut(id)) {
            broken.state = CallState::Repairing;
        }
        self.wait = None;
        self.unsettled.insert(self.calls.len());
        self.calls.push(Call {
            id: self.calls.len(),
            order: order.clone(),
            sent: sent.clone(),
            started: at,
            seq: self.seq,
            ended: None,
            usage: Usage::default(),
            state: CallState::Running,
            reply: Reply::default(),
            produced: None,
            repeats: vec![],
        });
    }

    pub(super) fn end_call(&mut self, id: CallId, result: &CallResult, usage: &Usage, at: Time) {
        let Some(call) = self.calls.get_mut(id).filter(|call| call.state == CallState::Running) else {
            return;
        };
        (call.ended, call.usage) = (Some(at), usage.clone());
        if let Some(cost) = usage.cost_usd {
            *self.cost_usd.get_or_insert(0.0) += cost;
        }
        let standing = self.standings.entry(call.order.agent.clone()).or_default();
        match result {
            CallResult::Held => {
                call.state = CallState::Held;
                standing.succeed();
            }
            CallResult::Failed(failure) => {
                call.state = CallState::Failed(failure.clone());
                // A repair and the call that it repairs are one turn, and earn one strike.
                if call.order.repairs.is_none() || failure.keeps_turn() {
                    standing.fail(failure, at, self.settings.choices.autopilot());
                    self.absences.extend(standing.out.clone().map(|out| (call.order.agent.clone(), out)));
                }
            }
            CallResult::Replied(reply) => {
                call.reply = (**reply).clone();
                let usable = call.order.satisfied_by(call.block());
                call.state = if usable { CallState::Valid } else { CallState::NeedsRepair };
            }
        }
        if call.state != CallState::NeedsRepair {
            self.unsettled.remove(&id);
        }
        let block = call.reply.block.clone();
        match (call.order.repairs, &call.state) {
            (Some(broken), _) => self.settle(broken, block),
            (None, CallState::Valid) => self.settle(id, block),
            (None, CallState::Failed(_)) => {
                let (writes, reviews) = (call.order.writes, call.order.step == Step::Review);
                let Some(stage) = self.stages.last_mut() else { return };
                stage.interrupted |= writes;
                stage.heard.extend(reviews.then_some(id));
            }
            _ => {}
        }
    }

    pub(super) fn open_drafts(&mut self, drafts: &[(CallId, Option<Reply>)]) {
        for (id, reply) in drafts {
            let Some(call) = self.calls.get_mut(*id).filter(|call| call.state == CallState::Held) else {
                continue;
            };
            match reply {
                Some(reply) => {
                    call.reply = reply.clone();
                    self.settle(*id, reply.block.clone());
                }
                None => {
                    call.state =
                        CallState::Failed(Failure::new(FailureKind::Lost, "its draft is gone from the disk"))
                }
            }
        }
    }

    /// Takes in a reply for good, with its own block or the one from its repair.
    pub(super) fn settle(&mut self, id: CallId, block: Option<Block>) {
        self.unsettled.remove(&id);
        let Some(call) = self.calls.get_mut(id) else { return };
        call.state = judge(call, block.as_ref());
        call.reply.block = block;
        let mut call = call.clone();
        let standing = self.standings.entry(call.order.agent.clone()).or_default();
        match &call.state {
            CallState::Invalid(why) if call.order.judges() => standing.strike(why),
            _ => standing.succeed(),
        }
        match (call.order.agent.is_alpha(), call.order.step) {
            (true, Step::Draft | Step::Revise) => self.take_version(&mut call),
            (true, Step::Final) => {
                self.take_answers(&call);
                self.stages.last_mut().into_iter().for_each(|stage| stage.verdict = Some(id));
            }
            (false, Step::Draft) => call.produced = Some(1),
            (false, Step::Review | Step::Final) => self.take_review(&mut call),
            _ => {}
        }
        self.calls[id] = call;
    }

    fn take_version(&mut self, call: &mut Call) {
        let calls = self.calls.len();
        let Some(stage) = self.stages.last_mut() else { return };
        // A reply that only answers leaves the document as it was.
        let text = match stage.work() {
            Some(work) if call.reply.prose.is_empty() => work.text.clone(),
            _ => call.reply.prose.clone(),
        };
        stage.versions.push(Version { text, call: Some(call.id), ..Version::default() });
        call.produced = Some(stage.versions.len());
        (stage.phase, stage.phase_call, stage.tries, stage.interrupted) = (Phase::Check, calls, 1, false);
        if call.block().is_some_and(Block::halts) {
            stage.verdict = Some(call.id);
        }
        self.take_answers(call);
    }

    fn take_answers(&mut self, call: &Call) {
        let when = self.moment();
        let answers = call.block().and_then(|block| block.answers.as_deref()).unwrap_or_default();
        for id in &call.order.findings {
            let Some(finding) = self.ledger.get_mut(*id).filter(|finding| finding.fate == Fate::Open) else {
                continue;
            };
            finding.shown = true;
            // In its verdict alpha changes nothing, so it cannot have fixed anything.
            let possible = |answer: AnswerKind| {
                call.order.step != Step::Final || answer != AnswerKind::Fixed && !finding.reproduced()
            };
            if let Some(answer) =
                answers.iter().rfind(|answer| answer.id == *id).filter(|it| possible(it.answer))
            {
                finding.take_answer(answer, call, when);
            }
        }
    }

    fn take_review(&mut self, call: &mut Call) {
        let when = self.moment();
        let Some(stage) = self.stages.last_mut() else { return };
        stage.heard.push(call.id);
        let about_code = stage.executes();
        let Some(block) = call.reply.block.clone().filter(|_| call.counts()) else { return };
        let mut ruled = vec![];
        for ruling in block.rulings.iter().rev() {
            let Some(finding) = self.ledger.get_mut(ruling.id) else { continue };
            let in_reach = finding.fate == Fate::Open && (about_code || !finding.about_code);
            if in_reach && finding.owner == call.order.agent && !ruled.contains(&ruling.id) {
                ruled.push(ruling.id);
                finding.take_ruling(ruling, call, when);
            }
        }
        for says in block.findings.unwrap_or_default() {
            if let Some(earlier) = self.ledger.repeated(&says, call) {
                call.repeats.push(earlier);
            } else if self.ledger.raise(says, call, when, about_code).serious() {
                stage.leg.quiet = 0;
            }
        }
        let objects = self.ledger.iter().any(|finding| {
            let standing = finding.fate == Fate::Disputed || finding.fate == Fate::Open && finding.serious();
            standing && finding.owner == call.order.agent
        });
        // A "no" that rests on no finding is still a "no", and only the human can weigh it.
        if call.order.step == Step::Final && block.verdict == Some(Position::Disagree) && !objects {
            let title = format!("Disagrees with the final version of {}", stage.dir);
            let detail = if call.reply.prose.is_empty() { block.checked } else { call.reply.prose.clone() };
            self.ledger
                .raise(Objection::new(Severity::Major, title, detail), call, when, about_code)
                .close(Fate::Disputed, when);
        }
        if !block.draft.is_empty() {
            let drafts =
                self.stage_calls(when.stage).iter().filter(|other| other.order.agent == call.order.agent);
            call.produced = Some(drafts.filter_map(|other| other.produced).max().unwrap_or(0) + 1);
        }
    }
}

/// Whether a reply counts. Silence is never agreement: an empty review must say what it checked.
fn judge(call: &Call, block: Option<&Block>) -> CallState {
    if !call.order.satisfied_by(block) {
        return CallState::Invalid("its reply had no usable JSON block".into());
    }
    let Some(block) = block.filter(|_| call.order.judges()) else { return CallState::Valid };
    if let Some(why) = &block.unreviewed {
        return CallState::Invalid(why.clone());
    }
    let objects = block.findings.as_ref().is_some_and(|findings| !findings.is_empty())
        || block.verdict == Some(Position::Disagree);
    let speaks = [&call.reply.prose, &block.checked].iter().any(|text| text.contains(char::is_alphanumeric))
        || block.rulings.iter().any(|ruling| call.order.findings.contains(&ruling.id));
    if !objects && !speaks {
        return CallState::Invalid("it found nothing and did not say what it checked".into());
    }
    if call.sent.partial { CallState::Partial } else { CallState::Valid }
}
