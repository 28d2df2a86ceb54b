//! The Markdown files of a focus. Each can be made again from the log.

use super::call_file::{block_as_prose, call_path, header, reply_file};
use super::{consensus, crux, page};
use crate::engine::{Call, CallId, Event, FindingId, Focus, StageId, Step, VersionId};

/// A part of a focus for which files are written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Artifact {
    Call(CallId),
    Iteration(StageId, VersionId),
    Crux(FindingId),
    Consensus(StageId),
    Report,
}

/// Returns the artifacts that an event made or changed. `focus` is the state after the event.
pub fn touched(focus: &Focus, event: &Event) -> Vec<Artifact> {
    let (last, version) = focus
        .stages()
        .last()
        .map(|stage| (stage.id(), stage.latest()))
        .unwrap_or_default();
    let iteration = Artifact::Iteration(last, version);
    match event {
        Event::CallEnded { call, .. } | Event::RepairSkipped { call } => {
            let order = focus.call(*call).map(|call| call.order());
            let reviewed =
                order.and_then(|order| Some(Artifact::Iteration(order.stage?, order.version)));
            [Artifact::Call(
                order.and_then(|order| order.repairs).unwrap_or(*call),
            )]
            .into_iter()
            .chain(reviewed)
            .collect()
        }
        Event::DraftsOpened { drafts } => drafts
            .iter()
            .map(|(call, _)| Artifact::Call(*call))
            .collect(),
        Event::Checkpointed { .. }
        | Event::CheckEnded { .. }
        | Event::VerifyRefuted { .. }
        | Event::RoundClosed { .. } => {
            vec![iteration]
        }
        Event::StageEnded { .. } => vec![iteration, Artifact::Consensus(last), Artifact::Report],
        Event::CruxDrawn { finding, .. } => vec![Artifact::Crux(*finding), Artifact::Report],
        Event::Ended { .. }
        | Event::Resumed { .. }
        | Event::Continued { .. }
        | Event::Landed { .. }
        | Event::Dropped
        | Event::Undropped
        | Event::MergedBack { .. }
        | Event::Taken { .. }
        | Event::CruxDecided { .. } => {
            vec![Artifact::Report]
        }
        Event::WrappedUp if focus.end().is_none() => vec![],
        Event::Waiting { .. }
        | Event::WrappedUp
        | Event::SentBack { .. }
        | Event::LeftOff { .. } => vec![Artifact::Report],
        Event::Answered { .. } if focus.end().is_some() => vec![Artifact::Report],
        Event::Overruled { stage, .. } => vec![Artifact::Consensus(*stage), Artifact::Report],
        _ => vec![],
    }
}

pub fn all(focus: &Focus) -> Vec<Artifact> {
    let mut all: Vec<_> = focus
        .calls()
        .iter()
        .map(|call| Artifact::Call(call.id()))
        .collect();
    for stage in focus.stages() {
        all.extend(
            stage
                .version_ids()
                .map(|version| Artifact::Iteration(stage.id(), version)),
        );
        // A stage imported from old files has no end event, and its files stay as they are.
        all.extend(stage.ended().map(|_| Artifact::Consensus(stage.id())));
    }
    all.extend(
        focus
            .ledger()
            .iter()
            .map(|finding| Artifact::Crux(finding.id())),
    );
    all.extend(
        focus
            .stages()
            .iter()
            .any(|stage| stage.ended().is_some())
            .then_some(Artifact::Report),
    );
    all.extend(focus.end().map(|_| Artifact::Report));
    all
}

/// Returns an artifact's files, each as its path in the focus's folder and its content.
pub fn render(focus: &Focus, artifact: Artifact) -> Vec<(String, String)> {
    match artifact {
        Artifact::Call(id) => focus
            .call(id)
            .map(|call| call_files(focus, call))
            .unwrap_or_default(),
        Artifact::Iteration(stage, version) => focus
            .stage_at(stage)
            .and_then(|stage| consensus::iteration(focus, stage, version))
            .into_iter()
            .collect(),
        Artifact::Consensus(stage) => focus
            .stage_at(stage)
            .map(|it| consensus::files(focus, it))
            .unwrap_or_default(),
        Artifact::Crux(id) => focus
            .ledger()
            .get(id)
            .and_then(|finding| crux::render(focus, finding))
            .map(|file| (crux::path(id), file))
            .into_iter()
            .collect(),
        Artifact::Report => vec![("REPORT.md".into(), page::stored(focus))],
    }
}

fn call_files(focus: &Focus, call: &Call) -> Vec<(String, String)> {
    let Some(path) = call_path(focus, call) else {
        return vec![];
    };
    let stage = call.order().stage.and_then(|id| focus.stage_at(id));
    let (dir, head) = (stage.map_or("", |stage| stage.dir()), header(call));
    let mut files = vec![];
    let alphas_version = if call.order().agent.is_alpha() {
        call.produced()
    } else {
        None
    };
    match stage.and_then(|stage| stage.version(alphas_version?)) {
        // A version's file holds only the version, so the answers get their own file.
        Some(version) => {
            let answers = block_as_prose(focus, call);
            files.push((path, format!("{head}{}\n", version.text())));
            if !answers.is_empty() {
                files.push((
                    format!("{dir}/calls/{:03}-alpha-answers.md", call.id().number()),
                    format!("{head}{}", answers.trim_start()),
                ));
            }
        }
        None => files.push((path, reply_file(focus, call))),
    }
    if let Some((number, block)) = call.produced().zip(call.block())
        && call.order().judges()
    {
        files.push((
            format!("{dir}/{}-v{number}.md", call.order().agent),
            format!("{head}{}\n", block.draft),
        ));
    }
    if let Some(patch) = &call.reply().patch {
        let step = if call.order().step == Step::Review {
            format!("round-{:02}", call.order().round)
        } else {
            call.order().step.to_string()
        };
        files.push((
            format!("{dir}/patches/{step}-{}.patch", call.order().agent),
            patch.diff.clone(),
        ));
    }
    files
}
