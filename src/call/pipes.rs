//! Reads a command's stdout and stderr on one thread.

use std::fs::File;
use std::io::{ErrorKind, Read};
use std::os::fd::{AsFd, OwnedFd};
use std::process::Child;
use std::time::Duration;

use nix::poll::{PollFd, PollFlags, PollTimeout, poll};

#[derive(Clone, Copy)]
pub enum Stream {
    Out,
    Err,
}

/// The output pipes of a command that are still open.
pub struct Pipes {
    open: Vec<(Stream, File)>,
    buffer: Vec<u8>,
    nap: Duration,
}

impl Pipes {
    pub fn of(child: &mut Child) -> Self {
        let out = child
            .stdout
            .take()
            .map(|pipe| (Stream::Out, OwnedFd::from(pipe).into()));
        let err = child
            .stderr
            .take()
            .map(|pipe| (Stream::Err, OwnedFd::from(pipe).into()));
        Self {
            open: out.into_iter().chain(err).collect(),
            buffer: vec![0; 65_536],
            nap: Duration::from_micros(100),
        }
    }

    pub fn any_open(&self) -> bool {
        !self.open.is_empty()
    }

    /// Returns the output that has arrived, waiting at most `limit` for it. Once both pipes are
    /// closed, the command is probably about to exit, so the waits start short.
    pub fn read(&mut self, limit: Duration) -> Vec<(Stream, Vec<u8>)> {
        if !self.any_open() {
            std::thread::sleep(self.nap);
            self.nap = limit.min(2 * self.nap);
            return vec![];
        }
        let mut asked: Vec<_> = self
            .open
            .iter()
            .map(|(_, pipe)| PollFd::new(pipe.as_fd(), PollFlags::POLLIN))
            .collect();
        let _ = poll(
            &mut asked,
            PollTimeout::try_from(limit).unwrap_or(PollTimeout::MAX),
        );
        let ready: Vec<_> = asked
            .iter()
            .map(|pipe| pipe.any().unwrap_or(true))
            .collect();
        let (mut ready, mut came) = (ready.into_iter(), vec![]);
        self.open.retain_mut(|(stream, pipe)| {
            if ready.next() != Some(true) {
                return true;
            }
            match pipe.read(&mut self.buffer) {
                Ok(length) => {
                    if length > 0 {
                        came.push((*stream, self.buffer[..length].to_vec()));
                    }
                    length > 0
                }
                Err(error) => error.kind() == ErrorKind::Interrupted,
            }
        });
        came
    }
}
