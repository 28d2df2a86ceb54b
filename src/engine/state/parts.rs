//! The parts of a job's state, one for each folder of rules.

use std::collections::{BTreeMap, BTreeSet};

use super::checkout::{CopiedCheckout, Unmerged};
use super::hold::Hold;
use super::landed::Landing;
use super::lifecycle::{
    Caveat, Delay, End, GateFile, IdlePeriod, Limit, StartRecord, Steering, Trouble, Wait,
    WrapUpStep,
};
use super::size::{Question, Size};
use super::tree::FileDamage;
use super::update::Update;
use crate::engine::agents::availability::{Availability, Unavailability};
use crate::engine::checks::baseline::TestBaseline;
use crate::engine::checks::check::RunningCheck;
use crate::engine::checks::grants::Need;
use crate::engine::ids::{AgentId, CallId, CheckId, FocusName, StageId, Time, VersionId};
use crate::engine::settings::choices::StageKind;
use crate::engine::settings::project::NamedCommand;
use crate::engine::state::tracker_note::TrackerNote;

/// When the job began, and its place in a queue.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ScheduleState {
    /// Set when a job that had to wait for its turn begins.
    pub(in crate::engine) began: Option<StartRecord>,
    /// Set once the job's worktree has been made.
    pub(in crate::engine) has_branched: bool,
    /// What the other jobs of its queue have spent.
    pub(in crate::engine) others_spent_usd: f64,
    /// Set once the job has been given more to do by `--continue`.
    pub(in crate::engine) was_continued: bool,
    /// Set while the job is stopped only because the one that it comes after is not agreed.
    pub(in crate::engine) is_stranded: bool,
    /// What a ticket that has ended still has to do.
    pub(in crate::engine) wrap_up: Option<WrapUpStep>,
    /// Set when the job has run the train, and has not gone on since.
    pub(in crate::engine) has_run_the_train: bool,
}

/// Which stages are to run.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct FlowState {
    /// The flow that alpha picked.
    pub(in crate::engine) routed: Option<Vec<StageKind>>,
    /// The first call that can have sized the topic as it now reads.
    pub(in crate::engine) route_from: CallId,
    pub(in crate::engine) size: Option<Size>,
    pub(in crate::engine) questions: Vec<Question>,
    /// When the questions were asked, if there are any.
    pub(in crate::engine) asked_at: Option<Time>,
    /// The stages yet to begin, of those that `--continue` or a reopened build asked for.
    pub(in crate::engine) pending_stages: Option<Vec<StageKind>>,
    /// The first stage since the last `--continue`.
    pub(in crate::engine) pass_from: StageId,
    /// Set when a closing `ask` has sent the work back to `execute` in this pass.
    pub(in crate::engine) has_reopened: bool,
    /// The last build whose late steering has been given to a follow-up.
    pub(in crate::engine) steering_passed_on_by: Option<StageId>,
}

/// Which agents can be called.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct AgentsState {
    pub(in crate::engine) availabilities: BTreeMap<AgentId, Availability>,
    /// Each time that an agent became unavailable, oldest first.
    pub(in crate::engine) absences: Vec<(AgentId, Unavailability)>,
}

/// The command that is running, and what is known about the project's tests.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ChecksState {
    pub(in crate::engine) running: Option<RunningCheck>,
    pub(in crate::engine) last_id: CheckId,
    pub(in crate::engine) baseline: TestBaseline,
    /// What the tests were found to need. Every copy gets these without asking the user.
    pub(in crate::engine) found_needs: Vec<Need>,
    /// Set once the tests have been given another try on the base, with what they were found to
    /// need.
    pub(in crate::engine) has_met_needs: bool,
    /// In a retest: the test commands of the other packages that the change touches.
    pub(in crate::engine) other_packages: Vec<NamedCommand>,
}

/// What the user has told the job, and what keeps it from running.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ControlState {
    pub(in crate::engine) steering: Vec<Steering>,
    /// Texts of gates that an earlier release kept from the agents.
    pub(in crate::engine) withheld: Vec<String>,
    /// The text of each existing gate, by the gate's path in the project.
    pub(in crate::engine) gates: BTreeMap<String, String>,
    /// The gates that the program has yet to write, by their paths.
    pub(in crate::engine) gates_to_write: BTreeMap<String, GateFile>,
    /// The file names of the gates that the program has asked for.
    pub(in crate::engine) gates_asked: BTreeSet<String>,
    pub(in crate::engine) delay: Option<Delay>,
    pub(in crate::engine) wait: Option<Wait>,
    pub(in crate::engine) trouble: Option<Trouble>,
    /// How many times git or the disk has failed since a call last started.
    pub(in crate::engine) troubles: u32,
    /// How often the user has resumed or continued the job.
    pub(in crate::engine) taken_up: u32,
    /// The periods in which the job was queued, paused or waiting.
    pub(in crate::engine) idle_periods: Vec<IdlePeriod>,
    /// Set from `paircode stop` until the job has ended.
    pub(in crate::engine) stopping: bool,
    /// Set from the user's request to seal the stage until the stage has ended.
    pub(in crate::engine) sealing: bool,
    /// The deadline or budget for which the job is finishing early.
    pub(in crate::engine) limit_reached: Option<Limit>,
    pub(in crate::engine) end: Option<End>,
    /// When the job last ended.
    pub(in crate::engine) ended_at: Option<Time>,
    pub(in crate::engine) caveats: Vec<Caveat>,
    /// What the program could not prove, as of the job's end.
    pub(in crate::engine) holds: Vec<Hold>,
    /// Set when the user has clarified a crux since the job last ended.
    pub(in crate::engine) clarifying: bool,
}

/// Where the job's change came from, and where it has gone.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct DeliveryState {
    /// The later base that the next `execute` stage is to build on.
    pub(in crate::engine) update: Option<Update>,
    pub(in crate::engine) landings: Vec<Landing>,
    /// The holds that the job had when it last landed.
    pub(in crate::engine) accepted_holds: Vec<Hold>,
    pub(in crate::engine) tracker_notes: Vec<TrackerNote>,
    /// How many of those came before the job last went on or landed.
    pub(in crate::engine) settled_notes: usize,
    pub(in crate::engine) is_dropped: bool,
    /// How often the train has sent the change back, since the user last gave the job more to do.
    pub(in crate::engine) times_sent_back: u32,
    /// Why the last train left the change off, where alpha was not called to repair it.
    pub(in crate::engine) left_off: Option<String>,
    /// The jobs on which the train last had the change rebuilt.
    pub(in crate::engine) rebuilt_behind: Vec<FocusName>,
    /// The checkout as it was copied, for a job with no branch.
    pub(in crate::engine) copied_from: Option<CopiedCheckout>,
    /// The job's change, while an obstacle keeps it out of the checkout.
    pub(in crate::engine) unmerged: Option<Unmerged>,
    /// Files that the user edited meanwhile. The change was merged with them, but not tested with
    /// them.
    pub(in crate::engine) edited_meanwhile: Vec<String>,
    /// Set when the job was taken from another machine.
    pub(in crate::engine) was_taken: bool,
    /// The last version made in a checkout, before a move to another machine gave the job a
    /// worktree.
    pub(in crate::engine) in_place_until: Option<(StageId, VersionId)>,
    /// Set when the job ended before its change was merged back. The merge then waits for `resume`.
    pub(in crate::engine) merge_is_put_off: bool,
    /// The user's files that an earlier release's alpha damaged, with the latest damage to each.
    pub(in crate::engine) file_damage: Vec<FileDamage>,
}
