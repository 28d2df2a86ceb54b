//! A job packed for transfer, as the files of one commit. The commits that the job refers to are
//! reachable through that commit's parents.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use crate::daemon::HeldDraft;
use crate::engine::{CommitId, Focus};
use crate::store::record::RecordFolder;
use crate::text;
use crate::workspace::parcel::BundleFiles;
use crate::workspace::{ChangedFile, Repo};

const FORMAT: u64 = 1;
const LABEL: &str = "parcel.json";
const RECORD: &str = "record/";

/// A job as it is sent: its record folder and a label.
pub struct JobBundle {
    pub label: BundleLabel,
    pub folder: RecordFolder,
}

/// The facts about a sent job that are not in its record.
#[derive(Serialize, Deserialize)]
pub struct BundleLabel {
    /// The project's folder, below the top of the repository.
    pub project: PathBuf,
    /// A commit of the files that the job continues from.
    pub tree: CommitId,
    pub drafts: Vec<HeldDraft>,
}

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    v: u64,
    #[serde(flatten)]
    rest: T,
}

impl JobBundle {
    pub fn into_files(self) -> Result<BundleFiles> {
        let record = self.folder.0.into_iter();
        let mut files: BundleFiles = record
            .map(|(name, content)| (format!("{RECORD}{name}"), content))
            .collect();
        let label = Versioned {
            v: FORMAT,
            rest: self.label,
        };
        files.insert(LABEL.into(), serde_json::to_vec(&label)?);
        Ok(files)
    }

    pub fn from_files(mut files: BundleFiles) -> Result<Self> {
        let label = files.remove(LABEL).context("it is not a paircode job")?;
        let damaged = || format!("its {LABEL} is damaged; send it again");
        let label: Versioned<serde_json::Value> =
            serde_json::from_slice(&label).with_context(damaged)?;
        ensure!(
            label.v <= FORMAT,
            "a newer paircode sent it; upgrade to read it"
        );
        let in_record =
            |(name, content): (String, _)| Some((name.strip_prefix(RECORD)?.to_owned(), content));
        Ok(Self {
            label: serde_json::from_value(label.rest).with_context(damaged)?,
            folder: RecordFolder::received(files.into_iter().filter_map(in_record).collect())?,
        })
    }
}

/// Returns warnings for whoever sends or takes a job, about things that its report does not say.
pub fn cautions(repo: &Repo, focus: &Focus, tree: &CommitId) -> Result<Vec<String>> {
    let mut lines = vec![];
    if let Some(tip) = focus.tip() {
        let edited = repo.entries(&tip.commit, tree)?;
        let names = text::line(&text::list(edited.iter().map(ChangedFile::name), ", "), 600);
        if !names.is_empty() {
            lines.push(format!(
                "it has edits that came after its last checkpoint: {names}"
            ));
        }
    }
    lines.extend(
        focus
            .after()
            .map(|other| format!("it builds on {other}; land that one first")),
    );
    Ok(lines)
}
