//! Builds a plan task by task. The peers review one task while alpha builds the next.

use super::next::{Next, WantedOp};
use super::rounds::Rounds;
use super::runs::Repros;
use super::turns::{Turn, alpha_turn, order};
use crate::engine::agents::call::{CallOrder, Step};
use crate::engine::ids::{AgentId, TaskId};
use crate::engine::settings::choices::StageKind;
use crate::engine::state::size::Scrutiny;
use crate::engine::state::stage::{Ending, Stage};

impl Rounds<'_> {
    /// Returns the tasks of the latest plan, or those into which alpha splits a plan of the user's.
    pub fn tasks(&self) -> Result<Vec<String>, Next> {
        let Rounds { focus, stage, now } = *self;
        let earlier = focus.stages_before(stage);
        let mut since_last_build = earlier.iter().rev().take_while(|stage| !stage.executes());
        if let Some(plan) = since_last_build.find(|stage| stage.kind == StageKind::Plan) {
            return Ok(self.tasks_of(plan));
        }
        let has_users_plan = focus.attachments.iter().any(|it| !it.brief && !it.foreign);
        if !has_users_plan
            || stage.scrutiny != Scrutiny::Full
            || earlier.iter().any(Stage::executes)
        {
            return Ok(vec![]);
        }
        let split = alpha_turn(focus, stage.first_call, Step::Split, vec![], now)?;
        Ok(split.block().map(|it| it.tasks.clone()).unwrap_or_default())
    }

    /// Returns a plan's tasks. A revision that leaves the plan unchanged need not list them again.
    fn tasks_of(&self, plan: &Stage) -> Vec<String> {
        let text = plan.latest_version().map(|work| &work.text);
        let alike = plan
            .versions
            .iter()
            .rev()
            .take_while(|it| Some(&it.text) == text);
        let blocks = alike.filter_map(|version| self.focus.call(version.call()?)?.block());
        let mut lists = self
            .focus
            .verdict(plan)
            .into_iter()
            .chain(blocks)
            .map(|it| &it.tasks);
        lists
            .find(|tasks| !tasks.is_empty())
            .cloned()
            .unwrap_or_default()
    }

    /// Ends a task that is green. The findings' commands run first, so that alpha's next call has
    /// their results.
    pub fn hand_task_over(&self) -> Next {
        self.run_repros(Repros::Open)
            .unwrap_or_else(|| self.end_series(Ending::Built))
    }

    /// Has alpha build the next task. The reviews of the last one begin first, so that even a quick
    /// build cannot skip them.
    pub fn build(&self) -> Next {
        let reviews = self.reviews_of_the_last_task();
        let has_begun = !matches!(self.turn(&AgentId::alpha(), Step::Draft), Turn::Due);
        if !has_begun && !reviews.is_empty() {
            return Next::Run(reviews);
        }
        self.alpha(Step::Draft, self.unanswered()).and(reviews)
    }

    /// Returns the review calls for the task just built. A peer that is still busy with an earlier
    /// task gets this one along with the next.
    fn reviews_of_the_last_task(&self) -> Vec<WantedOp> {
        let Rounds { focus, stage, .. } = *self;
        let built = stage
            .series
            .task
            .and_then(|task| task.0.checked_sub(1))
            .map(TaskId);
        if !built
            .and_then(|task| stage.task(task))
            .is_some_and(|task| task.handed_over)
        {
            return vec![];
        }
        let review = |peer: &AgentId| {
            WantedOp::Call(CallOrder {
                task: built,
                ..order(
                    focus,
                    peer,
                    Step::Review,
                    self.to_rule_on(peer, Step::Review),
                )
            })
        };
        let free = focus
            .peers()
            .filter(|peer| self.is_free_for(peer, Step::Review));
        free.map(review).collect()
    }
}
