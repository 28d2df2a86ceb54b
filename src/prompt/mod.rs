//! Makes one prompt from a template and the state of a focus, within the agent's room.
//!
//! A prompt holds the current version and what is open, never the history. Agents' text goes in as quoted data,
//! and no agent is named to another.

mod fit;
mod ledger;
mod parts;
mod templates;

use anyhow::{Context, Result};
use serde_json::json;

pub use templates::Templates;

use crate::agent::Access;
use crate::engine::{Focus, Mode, Order, Step};
use crate::text;
use crate::workspace::change::Change;

/// The start of a file that the user attached.
pub struct Background {
    pub name: String,
    pub text: String,
    /// The size of the whole file.
    pub bytes: usize,
    pub brief: bool,
}

/// What a prompt needs that is not in the log.
pub struct Materials<'a> {
    pub background: &'a [Background],
    /// The change under review; after `execute`, the change that was made.
    pub change: Option<&'a Change>,
    pub room: usize,
    pub access: Access,
    pub reads_files: bool,
    /// A finding's command would be run.
    pub proves: bool,
    /// A schema holds the reply to JSON.
    pub forced: bool,
}

pub struct Prompt {
    pub text: String,
    pub cuts: Vec<String>,
    /// The work under review was cut.
    pub partial: bool,
}

pub fn build(templates: &Templates, focus: &Focus, order: &Order, materials: &Materials) -> Result<Prompt> {
    let alpha = order.agent.is_alpha();
    let stage = order.stage.and_then(|index| focus.stages.get(index));
    let repaired = order.repairs.and_then(|id| focus.calls.get(id)).map(|call| &call.order);
    let mode = focus
        .settings
        .roster
        .get(&order.agent)
        .filter(|_| materials.access != Access::Read)
        .map_or(Mode::OpinionOnly, |agent| agent.options.mode);
    let valid_finals = order.stage.map_or(0, |index| {
        let reviewers: std::collections::BTreeSet<_> =
            focus.reviews_of(index, order.version).map(|call| &call.order.agent).collect();
        reviewers.len()
    });
    let values = json!({
        "alpha": alpha,
        "stage": stage.map(|stage| stage.kind),
        "round": order.round,
        "mode": mode,
        "lens": stage.map(|stage| stage.lens()),
        "task": order.task.filter(|_| alpha || order.step == Step::Review).map(|index| index + 1),
        "follows_work": order.stage.is_some_and(|index| index > 0),
        "has_fork": order.stage.is_some_and(|index| focus.fork(index, &order.agent).is_some() && stage.is_some_and(|stage| stage.executes())),
        "has_shell": materials.access == Access::Shell,
        "reads_files": materials.reads_files,
        "proves": materials.proves,
        "forced": materials.forced,
        "red": stage.is_some_and(|stage| stage.red()),
        "interrupted": order.writes && stage.is_some_and(|stage| stage.interrupted),
        "to_answer": text::list(&order.findings, ", "),
        "repairs": repaired.map(|order| if order.judges() { Step::Review } else { order.step }),
        "final": repaired.is_some_and(|order| order.step == Step::Final),
        "reviewed_by": format!("{valid_finals} of {} reviewed this version in full.", text::count(focus.peers().count(), "reviewer")),
    });
    let name =
        if alpha && order.step == Step::Final { "verdict.md".into() } else { format!("{}.md", order.step) };
    let pieces = parts::gather(focus, order, materials);
    let mut prompt = fit::fit(&pieces, materials.room, |slots, partial| {
        let mut values = values.as_object().cloned().context("the values are an object")?;
        values.extend(slots.iter().map(|(slot, text)| (slot.to_string(), json!(text))));
        values.insert("partial".into(), partial.into());
        templates.render(&name, &values)
    })?;
    // To several CLIs a prompt that starts with `/` or `!` is a command, and a project's template might.
    if !prompt.text.starts_with('#') {
        prompt.text.insert_str(0, "# Task\n\n");
    }
    let unseen = stage
        .and_then(|stage| stage.checkpoint(order.version))
        .map(|checkpoint| checkpoint.unseen.clone())
        .filter(|_| order.judges());
    for unseen in unseen.into_iter().flatten() {
        prompt.cuts.push(unseen);
        prompt.partial = true;
    }
    prompt.partial &= order.judges();
    Ok(prompt)
}
