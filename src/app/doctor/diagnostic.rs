//! One result of `doctor`.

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
