//! Files that a job is given as background.

use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::engine::Attachment;
use crate::store::env::Env;
use crate::store::{FocusDir, Project, files, slug};

const LIMIT: usize = 32_000_000;

/// A named text that a job is given as background.
#[derive(Clone)]
pub struct Document {
    pub name: String,
    pub text: String,
    pub source: DocumentSource,
}

/// Who wrote a document.
#[derive(Clone, Copy, PartialEq)]
pub enum DocumentSource {
    User,
    /// The host CLI, which wrote a summary of its conversation with the user.
    Host,
    Strangers,
}

impl Document {
    /// A host's summary of the conversation that the job comes from.
    pub fn from_host(text: String) -> Self {
        Self {
            name: "brief".into(),
            text,
            source: DocumentSource::Host,
        }
    }

    /// Reads one of the user's files. `asked_by` is the flag or key that names it, for error
    /// messages.
    pub fn read(path: &Path, name: String, asked_by: &str) -> Result<Self> {
        ensure!(
            !path.is_dir(),
            "{asked_by} {name} is a folder; name the files in it"
        );
        let text = files::read_text(path, LIMIT)?
            .with_context(|| format!("{asked_by} {name} does not exist; check the path"))?;
        Ok(Self {
            name,
            text,
            source: DocumentSource::User,
        })
    }
}

/// Reads the context files that config.yaml names. Their paths are relative to the project.
pub fn usual(project: &Project, names: &[String]) -> Result<Vec<Document>> {
    let read = |name: &String| {
        Document::read(
            &project.root().join(name),
            name.clone(),
            "config.yaml: context",
        )
    };
    names.iter().map(read).collect()
}

/// Copies the documents into the focus, so that the job no longer depends on where they were.
pub fn attach(dir: &FocusDir, documents: &[Document], env: &Env) -> Result<Vec<Attachment>> {
    let before = files::names(&dir.path().join("context")).len();
    let copy = |(index, document): (usize, &Document)| {
        let file = format!(
            "context/{:02}-{}.md",
            before + index + 1,
            slug(
                document
                    .name
                    .rsplit('/')
                    .next()
                    .unwrap_or_default()
                    .trim_end_matches(".md")
            )
        );
        dir.write(&file, env.secrets().redact(&document.text))?;
        Ok(Attachment {
            name: document.name.clone(),
            file,
            brief: document.source == DocumentSource::Host,
            foreign: document.source == DocumentSource::Strangers,
        })
    };
    documents.iter().enumerate().map(copy).collect()
}
