//! The questions before bed: shows each ticket's size and questions, and takes answers.

use std::io::Write;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;

use anyhow::Result;
use chrono::Utc;

use crate::app::{self, Cancellation, Session};
use crate::engine::{Question, Time};
use crate::store::FocusDir;

const POLL: Duration = Duration::from_millis(100);
/// How long it may take to tell the jobs that no answer is coming.
const GRACE: Duration = Duration::from_secs(10);

pub fn show_and_ask(session: &Session, jobs: &[FocusDir], asks: bool) -> Result<()> {
    let cancellation = session.front_end.cancellation(GRACE)?;
    let mut asking = vec![];
    for dir in jobs {
        let focus = app::queue::wait_until_sized(session, dir, &cancellation)?;
        if let Some(size) = focus.size() {
            say!("{} is {size}", dir.name);
        }
        for question in focus.open_questions() {
            say!(
                "  {}\n    If you do not answer: {}",
                question.question,
                question.assume
            );
        }
        if asks && (focus.awaits_size() || focus.waits_for_answers_until().is_some()) {
            asking.push((dir, focus));
        }
    }
    if asking.is_empty() {
        return Ok(());
    }
    say!(
        "\nType an answer, or Enter to skip one. Ctrl-D skips them all. The jobs go on either way."
    );
    let mut keyboard = Keyboard::open(cancellation);
    for (dir, focus) in asking {
        let until = focus.waits_for_answers_until().unwrap_or_else(Utc::now);
        let ask =
            |it: &Question| keyboard.ask(&format!("{}: {}", dir.number(), it.question), until);
        let answers = focus.open_questions().map_while(ask).collect();
        app::answer::each(session, dir, answers)?;
    }
    Ok(())
}

/// Reads lines on a thread of its own, so that a wait for one can end.
struct Keyboard {
    /// `None` once the user has left.
    lines: Option<Receiver<String>>,
    cancellation: Cancellation,
}

impl Keyboard {
    fn open(cancellation: Cancellation) -> Self {
        let (sender, lines) = mpsc::channel();
        std::thread::spawn(move || {
            let mut typed = std::io::stdin().lines().map_while(Result::ok);
            typed.try_for_each(|line| sender.send(line))
        });
        Self {
            lines: Some(lines),
            cancellation,
        }
    }

    fn ask(&mut self, question: &str, until: Time) -> Option<String> {
        let lines = self.lines.take()?;
        say!("{question}");
        let mut stdout = std::io::stdout();
        let _ = write!(stdout, "> ").and_then(|()| stdout.flush());
        while !self.cancellation.is_requested() && Utc::now() < until {
            match lines.recv_timeout(POLL) {
                Ok(line) => {
                    self.lines = Some(lines);
                    return Some(line.trim().into());
                }
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => break,
            }
        }
        say!("");
        None
    }
}
