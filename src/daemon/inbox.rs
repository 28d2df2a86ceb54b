//! The channel that carries messages to a job's thread.

use std::sync::mpsc::{self, Receiver, Sender};

use anyhow::Result;

use super::protocol::{Address, JobCommand};

/// What a job's thread can be told.
pub enum Message {
    /// Something may have changed: a file, a free slot, or a worker that is done.
    Look,
    Quit,
    Command(Address, JobCommand, Sender<CommandResult>),
}

/// The answer to a command: lines for the user, or an error.
pub type CommandResult = Result<Vec<String>>;

/// The sending end of a job's channel.
#[derive(Clone)]
pub struct Inbox(Sender<Message>);

impl Inbox {
    pub fn open() -> (Self, Receiver<Message>) {
        let (sender, receiver) = mpsc::channel();
        (Self(sender), receiver)
    }

    /// Sends a message to the job. It is dropped if the job has left the daemon.
    pub fn send(&self, message: Message) {
        let _ = self.0.send(message);
    }

    pub fn wake(&self) {
        self.send(Message::Look);
    }
}
