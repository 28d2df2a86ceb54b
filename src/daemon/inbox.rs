//! How anything reaches a job's thread.

use std::sync::mpsc::{self, Receiver, Sender};

use anyhow::Result;

use super::protocol::{Address, JobCommand};

pub enum Message {
    /// Something may have changed: a file, a free slot, or a worker that is done.
    Look,
    Quit,
    Command(Address, JobCommand, Sender<CommandResult>),
}

/// Lines for the user.
pub type CommandResult = Result<Vec<String>>;

#[derive(Clone)]
pub struct Inbox(Sender<Message>);

impl Inbox {
    pub fn open() -> (Self, Receiver<Message>) {
        let (sender, receiver) = mpsc::channel();
        (Self(sender), receiver)
    }

    /// A job that has left needs no message.
    pub fn send(&self, message: Message) {
        let _ = self.0.send(message);
    }

    pub fn wake(&self) {
        self.send(Message::Look);
    }
}
