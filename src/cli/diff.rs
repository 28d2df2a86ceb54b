//! `diff`.

use std::io::{self, BufRead, BufReader, ErrorKind, IsTerminal};
use std::process::ChildStdout;

use anyhow::Result;

use super::args::DiffArgs;
use crate::app::Session;
use crate::app::diff::{self, DiffForm, DiffRange};

pub fn run(session: &Session, args: &DiffArgs) -> Result<()> {
    let range = match (args.iter, args.round) {
        (Some(number), _) => DiffRange::Iteration(number),
        (None, Some(round)) => DiffRange::Round(round),
        (None, None) => DiffRange::Whole,
    };
    let is_terminal = io::stdout().is_terminal();
    let form = match (args.stat, is_terminal) {
        (true, _) => DiffForm::Stat,
        (false, true) => DiffForm::Text,
        (false, false) => DiffForm::Patch,
    };
    let show = if is_terminal {
        print_as_text
    } else {
        copy_bytes
    };
    diff::run(session, &args.which.job(session)?, range, form, show)
}

/// Prints it so that no byte can act on the terminal.
fn print_as_text(diff: ChildStdout) -> io::Result<()> {
    for line in BufReader::new(diff).split(b'\n') {
        say!("{}", String::from_utf8_lossy(&line?));
    }
    Ok(())
}

/// Passes it on unchanged, so that it applies as a patch. A reader that has gone is no error.
fn copy_bytes(mut diff: ChildStdout) -> io::Result<()> {
    match io::copy(&mut diff, &mut io::stdout()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error),
        _ => Ok(()),
    }
}
