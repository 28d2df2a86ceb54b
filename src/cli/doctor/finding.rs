//! One line of what `doctor` says.

pub enum Finding {
    Fine(String),
    Note(String),
    Problem(String),
}

impl Finding {
    pub fn of_error(error: anyhow::Error) -> Self {
        Finding::Problem(format!("{error:#}"))
    }

    pub fn print(&self) {
        match self {
            Finding::Fine(text) => say!("ok       {text}"),
            Finding::Note(text) => say!("note     {text}"),
            Finding::Problem(text) => say!("PROBLEM  {text}"),
        }
    }
}
