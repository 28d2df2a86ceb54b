//! Decides when a reviewer has seen too little of the work for its approval to count.

use crate::engine::agents::call::CallOrder;
use crate::engine::state::focus::Focus;

/// What was found while a call's prompt was put together.
pub struct PromptFacts<'a> {
    /// Set when some of the work did not fit.
    pub is_work_cut: bool,
    /// Files of the change that git ignores, and that are no longer as they were checkpointed.
    pub changed_ignored_files: Vec<&'a str>,
}

/// What a call's prompt leaves out of the work under review.
#[derive(Default)]
pub struct Omissions {
    /// Set when the review can object, but can neither approve nor close a finding.
    pub withholds_approval: bool,
    /// Descriptions of the parts of the work that no prompt could show, however large.
    pub unseen: Vec<String>,
}

impl Focus {
    pub fn omissions(&self, order: &CallOrder, prompt: &PromptFacts) -> Omissions {
        if !order.judges() {
            return Omissions::default();
        }
        let stage = order.stage.and_then(|id| self.stage_at(id));
        let checkpoint = stage.and_then(|stage| stage.checkpoint(order.version));
        let mut unseen = checkpoint.map(|it| it.unseen.clone()).unwrap_or_default();
        for path in &prompt.changed_ignored_files {
            unseen.push(format!(
                "{path}, which git ignores and which has changed since"
            ));
        }
        Omissions {
            withholds_approval: prompt.is_work_cut || !unseen.is_empty(),
            unseen,
        }
    }
}
