//! What is remembered of a project's reviews. It is kept in the per-user folder, since a change
//! under review could bring its own records.

use std::path::PathBuf;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::files::{self, Lock};
use super::home::Home;
use super::project::Project;
use crate::engine::{Dismissal, FocusName, JobUid};

/// How many of the latest reviews are remembered.
const KEPT: usize = 50;
const MOST_BYTES: usize = 32_000_000;

/// A project's latest reviews, and the findings that the user has dismissed.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Reviews {
    /// The reviews, with the most recently shown one last.
    pub reviews: Vec<RememberedReview>,
    pub dismissed: Vec<Dismissal>,
}

/// An earlier review, and the terms under which it ran.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct RememberedReview {
    /// A hash of all the review's inputs, apart from the change itself.
    pub terms: String,
    pub focus: FocusName,
    pub uid: JobUid,
    /// The dismissals that its reviewers were told about.
    pub dismissed: Vec<Dismissal>,
}

impl Reviews {
    pub fn path(home: &Home, project: &Project) -> PathBuf {
        home.project(project.root()).join("reviews.json")
    }

    pub fn read(home: &Home, project: &Project) -> Result<Self> {
        let path = Self::path(home, project);
        let Some(text) = files::read_text(&path, MOST_BYTES)? else {
            return Ok(Self::default());
        };
        serde_json::from_str(&text).with_context(|| format!("fix or remove {}", path.display()))
    }

    pub fn change(home: &Home, project: &Project, change: impl FnOnce(&mut Self)) -> Result<()> {
        let path = Self::path(home, project);
        std::fs::create_dir_all(home.project(project.root()))?;
        let _lock = Lock::wait(&path.with_extension("lock"))?;
        let mut reviews = Self::read(home, project)?;
        change(&mut reviews);
        let text = serde_json::to_vec_pretty(&reviews)?;
        Ok(files::write_synced(&path, text)?)
    }

    pub fn remember(&mut self, review: RememberedReview) {
        let known = self
            .reviews
            .iter()
            .position(|other| other.uid == review.uid);
        let review = known.map_or(review, |index| self.reviews.remove(index));
        self.reviews.push(review);
        self.reviews
            .drain(..self.reviews.len().saturating_sub(KEPT));
    }
}
