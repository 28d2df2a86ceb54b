//! [`Focus::poll`], which turns what the protocol wants into complete ops.

use super::agents::access;
use super::checks::snapshots;
use super::ids::Time;
use super::op::{BranchSpec, Op};
use super::protocol::{self, Next, WantedOp};
use super::state::focus::Focus;

impl Focus {
    /// Returns every op that should be running now. The same state and time give the same ops.
    pub fn poll(&self, now: Time) -> Vec<Op> {
        let mut ops = match protocol::next(self, now) {
            Next::EndAll => vec![],
            Next::Decide(_) => self.going_on().chain([Op::Wake(now)]).collect(),
            Next::Run(wants) => self
                .going_on()
                .chain(wants.into_iter().filter_map(|it| self.op_for(it)))
                .collect(),
        };
        ops.extend(protocol::alarm(self, now).map(Op::Wake));
        ops
    }

    /// Returns the ops that have begun according to the log. Each must get a result, even if
    /// [`Focus::poll`] no longer lists it.
    pub fn in_flight(&self) -> impl Iterator<Item = Op> {
        let calls = self.running().map(|call| Op::Call(call.id));
        let check = self
            .checks
            .running
            .as_ref()
            .map(|running| Op::Check(Box::new(self.spec_of(running.id, &running.check))));
        calls.chain(check)
    }

    fn going_on(&self) -> impl Iterator<Item = Op> {
        let outdated = self
            .checks
            .running
            .as_ref()
            .is_some_and(|running| running.outdated);
        self.in_flight()
            .filter(move |op| !(outdated && matches!(op, Op::Check(_))))
    }

    /// Builds the op for a want. `None` only if the log has lost lines that the op depends on.
    fn op_for(&self, want: WantedOp) -> Option<Op> {
        Some(match want {
            WantedOp::Call(order) => Op::Launch(Box::new(access::call_spec(self, order)?)),
            WantedOp::Look(look) => Op::Snapshot(Box::new(snapshots::snapshot_spec(self, look)?)),
            WantedOp::Branch { at, lay_on } => Op::Branch(Box::new(BranchSpec {
                worktree: self.brief.worktree.clone()?,
                is_new: self.awaits_worktree(),
                at,
                lay_on,
            })),
            WantedOp::CopyIn => Op::CopyIn(Box::new(self.copy_in_spec()?)),
            WantedOp::MergeBack => Op::MergeBack(Box::new(self.merge_back_spec()?)),
            WantedOp::Diagnose => Op::Diagnose(Box::new(self.diagnosis_spec()?)),
            WantedOp::GiveBack => Op::GiveBack,
            WantedOp::Train => Op::Train(self.target()?.name),
            WantedOp::OpenDrafts(calls) => Op::OpenDrafts(calls),
            WantedOp::WriteGate(gate) => Op::WriteGate(gate),
            WantedOp::DrawCrux(finding, synthesis) => Op::DrawCrux(finding, synthesis),
            WantedOp::Wake(time) => Op::Wake(time),
        })
    }
}
