//! Which of a pull request's checks alpha is to repair.

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum CiState {
    Pending,
    Passed,
    Failed,
    /// It ran out of time, another check's failure ended it, or a newer run took its place.
    Cancelled,
    /// It waits for an approval, or the like.
    NeedsAPerson,
}

impl CiState {
    pub fn in_words(self) -> &'static str {
        match self {
            Self::Pending => "is running",
            Self::Passed => "passes",
            Self::Failed => "fails",
            Self::Cancelled => "was cancelled, perhaps because it ran out of time",
            Self::NeedsAPerson => "waits for a person",
        }
    }
}

/// One run of a check on a commit.
#[derive(Clone, Debug, PartialEq)]
pub struct CiCheck {
    /// Identifies the run. Another run of the same check has another key.
    pub key: String,
    pub name: String,
    pub state: CiState,
    /// What it says of itself.
    pub report: String,
    /// The job of GitHub Actions that has its log.
    pub actions_job: Option<u64>,
}

/// A commit's checks, by what is done about each.
#[derive(Debug, Default, PartialEq)]
pub struct CiVerdict {
    pub to_repair: Vec<CiCheck>,
    pub red_on_the_base: Vec<CiCheck>,
    pub need_a_person: Vec<CiCheck>,
    /// How many are still running, here or on the base.
    pub pending: usize,
}

impl CiVerdict {
    /// `of_the_base` reads the checks of the pull request's base. It is called only if one is red.
    pub fn of<E>(
        checks: &[CiCheck],
        of_the_base: impl FnOnce() -> Result<Vec<CiCheck>, E>,
    ) -> Result<Self, E> {
        let in_state = |state| checks.iter().filter(move |it| it.state == state);
        let was_run_again = |check: &&CiCheck| {
            checks
                .iter()
                .any(|it| it.name == check.name && it.state != CiState::Cancelled)
        };
        let mut verdict = Self {
            pending: in_state(CiState::Pending).count(),
            need_a_person: in_state(CiState::NeedsAPerson).cloned().collect(),
            ..Self::default()
        };
        let failed: Vec<_> = in_state(CiState::Failed).collect();
        let cancelled: Vec<_> = in_state(CiState::Cancelled)
            .filter(|it| !was_run_again(it))
            .collect();
        if failed.is_empty() && cancelled.is_empty() {
            return Ok(verdict);
        }
        let base = of_the_base()?;
        verdict.sort(&failed, &base);
        // One failure cancels the rest of its matrix, and those runs have nothing to add.
        if verdict.to_repair.is_empty() {
            verdict.sort(&cancelled, &base);
        }
        Ok(verdict)
    }

    fn sort(&mut self, red: &[&CiCheck], base: &[CiCheck]) {
        for &check in red {
            let is_on_the_base = |state| {
                base.iter()
                    .any(|it| it.name == check.name && it.state == state)
            };
            if is_on_the_base(check.state) || is_on_the_base(CiState::Failed) {
                self.red_on_the_base.push(check.clone());
            } else if is_on_the_base(CiState::Pending) {
                self.pending += 1;
            } else {
                self.to_repair.push(check.clone());
            }
        }
    }
}
