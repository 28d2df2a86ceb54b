//! The files of a crux: the one that the user may edit, the files that it cites, and the file of an
//! accepted decision.

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};

use crate::daemon::context::JobContext;
use crate::engine::{
    CruxFile, CruxFiles, CurrentTree, Decision, Fate, Finding, FindingId, Focus, OpResult,
    Synthesis,
};
use crate::report::crux::{self, EditedCrux};
use crate::store::secrets::Secrets;
use crate::store::{FocusDir, files, slug};
use crate::text::{self, pattern};

const CITED_LIMIT: u64 = 20_000_000;
const MOST_CITED: usize = 50;
const FILE_LIMIT: usize = 4 * files::SETTINGS_LIMIT;

pub fn draw(focus: &Focus, context: &JobContext, id: FindingId, synthesis: &Synthesis) -> OpResult {
    let Some(finding) = focus.ledger().get(id) else {
        return OpResult::Failed(format!("{id} is not a finding"));
    };
    let mut said = vec![
        &finding.says().place,
        &synthesis.alpha_says,
        &synthesis.peer_says,
        &synthesis.text,
    ];
    said.extend(finding.thread().iter().map(|entry| &entry.why));
    let words = said
        .into_iter()
        .flat_map(|text| pattern!(r"\w[\w./-]*\w").find_iter(text))
        .map(|word| word.as_str());
    let paths: BTreeSet<_> = words
        .filter(|word| word.contains(['.', '/']) || *word == finding.says().file())
        .collect();
    let hashed = paths
        .into_iter()
        .filter_map(|path| Some((path.to_owned(), hash_of(focus, context, path)?)));
    let mut synthesis = Synthesis {
        cited: hashed.take(MOST_CITED).collect(),
        ..synthesis.clone()
    };
    synthesis.hash = crux::read(&crux::body(finding, &synthesis)).hash;
    OpResult::CruxDrawn(synthesis)
}

/// Returns the hash of a file as the job has it. That is in the job's copy while it builds, and
/// otherwise in the folder that holds its result.
fn hash_of(focus: &Focus, context: &JobContext, path: &str) -> Option<String> {
    let mut folder = context.result_folder().to_owned();
    if focus.is_plain() && focus.current_tree() == CurrentTree::JobsCopy {
        folder = context.job.copy().join(context.checkout().ok()?.prefix);
    }
    let path = files::inside(&folder, path).ok()?;
    let meta = path.metadata().ok()?;
    if !meta.is_file() || meta.len() > CITED_LIMIT {
        return None;
    }
    Some(text::sha256(std::fs::read(path).ok()?)[..16].into())
}

fn written_up(focus: &Focus) -> impl Iterator<Item = (&Finding, &Synthesis)> {
    let disputed = focus.ledger().with_fate(Fate::Disputed);
    disputed.filter_map(|finding| Some((finding, finding.crux()?.drawn()?)))
}

/// Reads a crux's file, with the user's edits. If the file is gone, its original text is used.
fn read(dir: &FocusDir, finding: &Finding, drawn: &Synthesis) -> Result<EditedCrux> {
    let file = files::read_text(&dir.inside(&crux::path(finding.id()))?, FILE_LIMIT)?;
    Ok(crux::read(
        &file.unwrap_or_else(|| crux::body(finding, drawn)),
    ))
}

pub fn files(focus: &Focus, context: &JobContext, secrets: &Secrets) -> Result<CruxFiles> {
    let mut all = CruxFiles::new();
    for (finding, drawn) in written_up(focus) {
        let edited = read(&context.dir, finding, drawn)?;
        let stale = drawn
            .cited
            .iter()
            .filter(|(path, hash)| hash_of(focus, context, path).as_ref() != Some(hash));
        let file = CruxFile {
            status: edited.status,
            synthesis: secrets.redact(&edited.synthesis),
            response: secrets.redact(&edited.response),
            hash: edited.hash,
            stale_citations: stale.map(|(path, _)| path.clone()).collect(),
            slug: slug(&finding.says().title),
        };
        all.insert(finding.id(), file);
    }
    Ok(all)
}

/// Writes an accepted decision to the checkout, and never to the job's copy. A file outside
/// `.paircode/` is staged. Fails with a conflict if the file exists with other content.
pub fn write_decision(
    focus: &Focus,
    context: &JobContext,
    id: FindingId,
    decision: &Decision,
) -> Result<Option<String>> {
    let (Some(file), Some(finding)) = (&decision.file, focus.ledger().get(id)) else {
        return Ok(None);
    };
    let folder = context.dir.project.root();
    let file = &if decision.is_a_record {
        context.dir.shown(file)
    } else {
        file.clone()
    };
    let path = files::inside(folder, file).context("choose a folder inside the project")?;
    let content = crux::decision_file(focus, finding, decision);
    match files::read_text(&path, files::SETTINGS_LIMIT)? {
        Some(there) => ensure!(
            there == content,
            "conflict: {file} was edited, and is left as it is; remove it to have it written again"
        ),
        None => files::write(&path, content)?,
    }
    if decision.is_a_record {
        return Ok(Some(format!("{file} is written")));
    }
    Ok(Some(
        match context.checkout().and_then(|repo| repo.stage(&path)) {
            Ok(()) => format!("{file} is written and staged"),
            Err(_) => format!("{file} is written, but git could not stage it"),
        },
    ))
}

/// Updates the front matter of the crux's file, and leaves the body as the user has it.
pub fn mark_as_decided(focus: &Focus, dir: &FocusDir, id: FindingId) -> Result<()> {
    let Some(finding) = focus.ledger().get(id) else {
        return Ok(());
    };
    let Some(drawn) = finding.crux().and_then(|crux| crux.drawn()) else {
        return Ok(());
    };
    let body = read(dir, finding, drawn)?.body;
    Ok(dir.write(
        &crux::path(id),
        crux::front_matter(focus, finding).unwrap_or_default() + &body,
    )?)
}
