//! Picks a call's template, and gives it its values and its quoted material.

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::fit::{self, Prompt};
use super::materials::Materials;
use super::parts::{self, PromptParts};
use super::templates::Templates;
use crate::engine::{
    Access, CallSpec, Focus, Lens, Mode, PromptFacts, Scrutiny, Stage, Step, TaskId, UpdateStep,
    Workplace,
};
use crate::{agent, text};

pub fn build(
    templates: &Templates,
    focus: &Focus,
    spec: &CallSpec,
    materials: &Materials,
) -> Result<Prompt> {
    let order = &spec.id.order;
    let is_verdict = order.agent.is_alpha() && order.step == Step::Final;
    let name = if is_verdict {
        "verdict.md".into()
    } else {
        format!("{}.md", order.step)
    };
    let values = values(focus, spec, materials);
    let PromptParts { pieces, files } = parts::gather(focus, spec, materials);
    let mut prompt = fit::fit(&pieces, materials.room, |slots, partial| {
        let mut values = values
            .as_object()
            .cloned()
            .context("the values are an object")?;
        values.extend(
            slots
                .iter()
                .map(|(slot, text)| (slot.to_string(), json!(text))),
        );
        values.insert("partial".into(), partial.into());
        templates.render(&name, &values)
    })?;
    prompt.files = files;
    // Several CLIs read a prompt that starts with `/` or `!` as a command, and a project's template
    // might start that way.
    if !prompt.text.starts_with('#') {
        prompt.text.insert_str(0, "# Task\n\n");
    }
    let changed = materials.ignored.iter().filter(|file| file.text.is_none());
    let facts = PromptFacts {
        is_work_cut: prompt.partial,
        changed_ignored_files: changed.map(|file| file.path.as_str()).collect(),
    };
    let omissions = focus.omissions(order, &facts);
    prompt.partial = omissions.withholds_approval;
    prompt.cuts.extend(omissions.unseen);
    Ok(prompt)
}

/// Quotes and shortens names from the project, so that they are safe outside a fence.
fn names(names: &[String]) -> String {
    let quoted = |name: &String| format!("{:?}", text::line(name, 80));
    text::list(names.iter().take(30).map(quoted), ", ")
}

fn values(focus: &Focus, spec: &CallSpec, materials: &Materials) -> Value {
    let order = &spec.id.order;
    let alpha = order.agent.is_alpha();
    let stage = order.stage.and_then(|id| focus.stage_at(id));
    let build = stage.filter(|stage| stage.executes());
    let repaired = order
        .repairs
        .and_then(|id| focus.call(id))
        .map(|call| call.order());
    let reviews = stage
        .into_iter()
        .flat_map(|stage| focus.reviews_of(stage, order.version));
    let reviewers = reviews
        .map(|call| &call.order().agent)
        .collect::<BTreeSet<_>>()
        .len();
    let peers = text::count(focus.peers().count(), "reviewer");
    let conflicts = match build.and_then(|stage| stage.update()).map(|it| &it.step) {
        Some(UpdateStep::LaidOn(conflicts)) if alpha => Some(conflicts),
        _ => None,
    };
    json!({
        "alpha": alpha,
        "stage": stage.map(|stage| stage.kind()),
        "round": order.round,
        "mode": if spec.access == Access::Read { Mode::OpinionOnly } else { spec.agent.options.mode },
        "lens": stage.map(|it| if it.is_split() { Lens::Correctness } else { it.lens() }),
        "task": if alpha || order.step == Step::Review { order.task.map(TaskId::number) } else { None },
        "follows_work": stage.is_some_and(|stage| !focus.stages_before(stage).is_empty()),
        "follows_build": stage.is_some_and(|stage| focus.stages_before(stage).iter().any(Stage::executes)),
        "update": conflicts.is_some(),
        "follow_up": stage.is_some_and(|it| it.scrutiny() == Scrutiny::FollowUp),
        "only_round": stage.is_some_and(|it| it.scrutiny() != Scrutiny::Full),
        "conflicts": conflicts.map(|files| names(files)),
        "question": focus.is_question(),
        "first_review": stage.is_some_and(|stage| focus.last_review(stage, &order.agent).is_none()),
        "has_own_tests": spec.own_tests.is_some(),
        "edits": spec.access != Access::Read,
        "scratch": materials.scratch.to_string_lossy(),
        "has_fork": build.is_some_and(|stage| focus.fork(stage, &order.agent).is_some()),
        "has_shell": spec.access == Access::Shell,
        "on_a_copy": spec.workplace == Workplace::CopyOfProject && spec.access != Access::Read,
        "web": spec.web && agent::vendor(&spec.agent.cli).is_ok_and(|it| it.facts().browses),
        "workdir": materials.workdir.to_string_lossy(),
        "mcp": spec.agent.options.mcp.join(", "),
        "denied": names(&materials.rules.denied.files),
        "restored": names(materials.restored),
        "branched": spec.branches_off.is_some(),
        "reads_files": focus.machine().abilities(&spec.agent).reads_files,
        "proves": focus.isolation().runs_commands_of(&spec.agent) && !focus.runs_nothing(),
        "forced": materials.forced,
        "red": stage.is_some_and(Stage::newly_red),
        "unproven": alpha && build.is_some_and(|stage| !focus.holds_for_alpha(stage).is_empty()),
        "is_verdict": order.step == Step::Final,
        "unchanged": build.is_some_and(|stage| stage.sent_back_empty() && !focus.has_change(stage)),
        "interrupted": order.writes && stage.is_some_and(|stage| stage.interrupted()),
        "to_answer": text::list(&order.findings, ", "),
        "repairs": repaired.map(|order| if order.judges() { Step::Review } else { order.step }),
        "final": repaired.is_some_and(|order| order.step == Step::Final),
        "reviewed_by": format!("{reviewers} of {peers} reviewed this version in full."),
    })
}
