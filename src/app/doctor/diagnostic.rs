//! One result of `doctor`.

/// The result of one check, with the line to show for it.
pub enum Diagnostic {
    Fine(String),
    Note(String),
    Problem(String),
}

impl Diagnostic {
    pub(super) fn of_error(error: anyhow::Error) -> Self {
        Diagnostic::Problem(format!("{error:#}"))
    }
}
