//! All that the program prints goes through here, so that nobody's text can act on the terminal.

use std::io::{BufWriter, IsTerminal, Write};

use anyhow::Result;
use ratatui::crossterm::style::{Color, Stylize};
use ratatui::crossterm::terminal;

/// Prints a line with no escape code in it. A reader that has gone away is no error.
macro_rules! say {
    ($($format:tt)*) => { $crate::cli::print::line(&mut std::io::stdout(), &format!($($format)*)) };
}

/// Like `say!`, on stderr.
macro_rules! note {
    ($($format:tt)*) => { $crate::cli::print::line(&mut std::io::stderr(), &format!($($format)*)) };
}

pub fn line(stream: &mut impl Write, line: &str) {
    let _ = writeln!(stream, "{}", crate::text::clean(line));
}

/// Where a command tells what is going on. With a document for a script on stdout, that is stderr.
#[derive(Clone, Copy, PartialEq)]
pub enum OutputStream {
    Stdout,
    Stderr,
}

impl OutputStream {
    pub fn print_all(self, lines: &[String]) {
        for line in lines {
            self.print(line);
        }
    }

    pub fn print(self, line: &str) {
        match self {
            OutputStream::Stdout => say!("{line}"),
            OutputStream::Stderr => note!("{line}"),
        }
    }
}

pub fn lines(lines: &[String]) {
    for line in lines {
        say!("{line}");
    }
}

/// JSON escapes ASCII's control characters; the others that a terminal acts on are escaped here.
pub fn json(value: &impl serde::Serialize) -> Result<()> {
    let mut escaped = String::new();
    for c in serde_json::to_string_pretty(value)?.chars() {
        let acts_on_terminal = c.is_control() || ('\u{202a}'..='\u{2069}').contains(&c);
        if acts_on_terminal && c > '~' {
            escaped += &format!("\\u{:04x}", u32::from(c));
        } else {
            escaped.push(c);
        }
    }
    let _ = writeln!(std::io::stdout(), "{escaped}");
    Ok(())
}

/// Prints a line. A terminal gets only as much as fits in one of its own.
pub fn within_the_terminal(line: &str) {
    let size = std::io::stdout().is_terminal().then(terminal::size);
    match size {
        Some(Ok((columns, _))) if (1..line.chars().count()).contains(&usize::from(columns)) => {
            let start: String = line.chars().take(usize::from(columns) - 1).collect();
            say!("{start}…");
        }
        _ => say!("{line}"),
    }
}

/// Prints lines. They have their colours only on a terminal, and not under `NO_COLOR`.
pub fn in_colours(lines: impl Iterator<Item = (String, Option<Color>)>) {
    let is_terminal = std::io::stdout().is_terminal();
    let mut stdout = BufWriter::new(std::io::stdout().lock());
    for (line, colour) in lines {
        let line = crate::text::clean(&line);
        let _ = match colour.filter(|_| is_terminal) {
            Some(colour) => writeln!(stdout, "{}", line.with(colour)),
            None => writeln!(stdout, "{line}"),
        };
    }
}
