//! `install` and `uninstall`.

use super::exit::ExitStatus;
use crate::app::install::{self, HostChange, SERVER};
use crate::app::{FileOutcome, Session};

pub fn install(session: &Session, force: bool) -> ExitStatus {
    let mut status = ExitStatus::Success;
    let hosts = install::install(session, force, |host, change| {
        show(host, change, "; --force replaces it", &mut status);
    });
    if hosts == 0 {
        say!("None of claude, codex and gemini is on PATH, so there is nothing to install into.");
    }
    status
}

pub fn uninstall(session: &Session) -> ExitStatus {
    let mut status = ExitStatus::Success;
    install::uninstall(session, |host, change| show(host, change, "", &mut status));
    status
}

/// `if_theirs` is added for a command file that was left because it is not ours.
fn show(host: &str, change: HostChange, if_theirs: &str, status: &mut ExitStatus) {
    match change {
        HostChange::CommandFile { path, outcome } => {
            let hint = if outcome == FileOutcome::Theirs {
                if_theirs
            } else {
                ""
            };
            say!("{host}: {} is {}{hint}", path.display(), outcome.in_words());
        }
        HostChange::ServerAdded => say!("{host}: the MCP server is registered"),
        HostChange::ServerAlreadyAdded => say!("{host}: the MCP server is registered already"),
        HostChange::ServerKept { program } => {
            say!("{host}: its MCP server `{SERVER}` runs {program:?}, and is left as it is")
        }
        HostChange::ServerRemoved => say!("{host}: the MCP server is removed"),
        HostChange::Failed(error) => {
            note!("{host}: {error:#}");
            *status = ExitStatus::Error;
        }
    }
}
