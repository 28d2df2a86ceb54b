//! The channel that carries messages to a job's thread.

use std::sync::Arc;
use std::sync::OnceLock;
use std::sync::mpsc::{self, Receiver, Sender};

use anyhow::Context;
use anyhow::Result;

use super::protocol::{Address, JobCommand};
use crate::store::FocusDir;
use crate::store::env::Env;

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

type Deliver = dyn Fn(Address, JobCommand) -> CommandResult + Send + Sync;

/// Carries a command from one job to another, which is loaded if need be. A job that runs in the
/// foreground has no way to do that.
#[derive(Clone, Default)]
pub struct Courier(Arc<OnceLock<Box<Deliver>>>);

impl Courier {
    pub fn connect(
        &self,
        deliver: impl Fn(Address, JobCommand) -> CommandResult + Send + Sync + 'static,
    ) {
        self.0.get_or_init(|| Box::new(deliver));
    }

    /// Waits for the answer, so it must not be called on a job's own thread.
    pub fn tell(&self, dir: &FocusDir, env: &Env, command: JobCommand) -> CommandResult {
        let deliver = self.0.get().context("no daemon is running it")?;
        let to = Address {
            project: dir.project.root().into(),
            focus: dir.name.clone(),
            env: env.clone(),
        };
        deliver(to, command)
    }
}
