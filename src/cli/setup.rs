//! `init`, `handshake` and `trust`, which set a project up.

use anyhow::Result;

use super::print;
use crate::app::handshake::Handshake;
use crate::app::{self, Session};

pub fn init(session: &Session) -> Result<()> {
    let done = app::init::run(session)?;
    let folder = done.folder.display();
    if done.made.is_empty() {
        say!("{folder} is already set up");
    } else {
        say!("{folder} now has {}", done.made.join(", "));
    }
    for command in done.detected {
        say!("  {command}");
    }
    Ok(())
}

pub fn handshake(session: &Session, write: bool) -> Result<()> {
    app::handshake::run(session, write, |found| show_handshake(found, write))
}

fn show_handshake(found: &Handshake, write: bool) {
    for cli in &found.missing {
        say!("{cli:<9} not installed");
    }
    for (cli, facts) in &found.installed {
        say!("{cli:<9} {}", facts.join("; "));
    }
    print::lines(&found.left_out);
    let proposal = found.proposal.trim_end();
    if proposal.is_empty() {
        say!("\nThere is no peer to add.");
    } else if write {
        say!("\nAdded to peers.yaml:\n{proposal}");
    } else {
        say!("\n`paircode handshake --write` adds to peers.yaml:\n{proposal}");
    }
}

pub fn trust(session: &Session) -> Result<()> {
    let commands = app::trust::run(session)?;
    if commands.is_empty() {
        say!("This project's files name no commands.");
    } else {
        say!("Allowed in this project:");
    }
    for command in commands {
        say!("  {command}");
    }
    Ok(())
}
