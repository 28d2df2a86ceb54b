//! The connection to the daemon. The daemon is started if it is not running, and replaced if it is
//! older than this binary.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::UnixStream;
use std::process::Stdio;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};

use super::service_manager;
use crate::app::session::Session;
use crate::daemon::protocol::{
    self, Address, Build, DaemonOp, DaemonRequest, DaemonStatus, JobCommand, Response,
};
use crate::store::env::Env;
use crate::store::files::Lock;
use crate::store::{FocusDir, Home, Project};

const PATIENCE: Duration = Duration::from_secs(60);

/// An open connection to the daemon.
pub struct Client {
    stream: BufReader<UnixStream>,
}

impl Client {
    /// Connects to the daemon and gets its status. Returns `None` if no daemon is running.
    pub fn find(home: &Home) -> Result<Option<(Self, DaemonStatus)>> {
        let stream = match UnixStream::connect(home.socket()) {
            Ok(stream) => stream,
            Err(error) if error.kind() == std::io::ErrorKind::PermissionDenied => {
                bail!(
                    "the daemon cannot be reached from here ({error}); inside a host's sandbox \
                     use /paircode, or else your own shell"
                );
            }
            Err(_) => return Ok(None),
        };
        // Check the owner: the folder may be under /tmp, and the socket carries a job's
        // environment.
        let owner = std::os::unix::fs::MetadataExt::uid(&home.socket().metadata()?);
        ensure!(
            owner == nix::unistd::geteuid().as_raw(),
            "{} belongs to another user; set PAIRCODE_HOME to a folder of your own",
            home.socket().display()
        );
        stream.set_read_timeout(Some(PATIENCE))?;
        let mut client = Self {
            stream: BufReader::new(stream),
        };
        Ok(match client.ask(DaemonOp::Status) {
            Ok(Response::Status(status)) => Some((client, status)),
            _ => None,
        })
    }

    /// Connects to the running daemon, or starts one.
    pub fn connect(session: &Session) -> Result<Self> {
        match Self::find(&session.home)? {
            Some((client, status)) => client.up_to_date(session, &status),
            None => Self::start(session),
        }
    }

    /// Returns this connection, or one to a new daemon if this daemon is older than this binary.
    /// Fails if the daemon speaks a newer protocol.
    pub fn up_to_date(self, session: &Session, status: &DaemonStatus) -> Result<Self> {
        let own_build = Build::of(&session.program);
        if status.protocol < protocol::VERSION || own_build.newer_than(&status.build) {
            return self.replace(session);
        }
        ensure!(
            status.protocol == protocol::VERSION,
            "the daemon is paircode {}, which is newer than this one; upgrade, or run `paircode \
             daemon stop`",
            status.build.version
        );
        Ok(self)
    }

    /// Stops this daemon and starts another. Running calls continue, and the jobs keep their keys.
    pub fn replace(self, session: &Session) -> Result<Self> {
        let jobs = self.end(&session.home, DaemonOp::Stop { hand_over: true })?;
        let mut client = Self::start(session)?;
        for to in jobs {
            client.ask(DaemonOp::Job {
                to,
                command: JobCommand::Wake,
            })?;
        }
        Ok(client)
    }

    pub fn stop(self, home: &Home) -> Result<Vec<Address>> {
        self.end(home, DaemonOp::Stop { hand_over: false })
    }

    fn end(mut self, home: &Home, stop: DaemonOp) -> Result<Vec<Address>> {
        let jobs = match self.ask(stop)? {
            Response::Stopping(jobs) => jobs,
            Response::Error(why) => bail!(why),
            _ => bail!("the daemon did not agree to stop"),
        };
        // The daemon never hangs up first, so the stream ends only when the daemon exits.
        let _ = self.stream.read_until(b'\n', &mut vec![]);
        wait_until(Duration::from_secs(2), || {
            Ok(Lock::try_take(&home.lock())?.is_some())
        })?;
        Ok(jobs)
    }

    fn start(session: &Session) -> Result<Self> {
        let home = &session.home;
        home.create()?;
        let spawn = || {
            let mut command = session.env.command(&session.program);
            command
                .args(["daemon", "run", "--detached"])
                .env("PAIRCODE_HOME", home.root())
                .current_dir("/");
            // As in the systemd unit: with an arena for each thread, glibc's heap creeps up under
            // load.
            command.env("MALLOC_ARENA_MAX", "2");
            command
                .stdin(Stdio::null())
                .stdout(Stdio::null())
                .stderr(Stdio::piped())
                .spawn()
        };
        // If a service is installed, start that. A daemon of our own would conflict with it.
        let mut child = if service_manager::start(session) {
            None
        } else {
            Some(spawn().context("cannot start the daemon")?)
        };
        let mut found = None;
        wait_until(Duration::from_secs(20), || {
            found = Self::find(home)?;
            Ok(found.is_some()
                || child
                    .as_mut()
                    .is_some_and(|child| child.try_wait().is_ok_and(|ended| ended.is_some())))
        })?;
        let ended = child
            .as_mut()
            .is_some_and(|child| child.try_wait().is_ok_and(|ended| ended.is_some()));
        let said = child
            .take_if(|_| ended)
            .and_then(|child| child.wait_with_output().ok())
            .map(|output| String::from_utf8_lossy(&output.stderr).into_owned());
        // A long-lived client, such as the MCP server, must not be left with a zombie.
        if let Some(mut child) = child {
            std::thread::spawn(move || child.wait());
        }
        match found.or(Self::find(home)?) {
            Some((client, _)) => Ok(client),
            None => bail!(
                "the daemon did not start ({}); see {}",
                crate::text::line(
                    said.as_deref()
                        .unwrap_or("no answer")
                        .trim_start_matches("error: "),
                    300
                ),
                home.logs().display()
            ),
        }
    }

    fn ask(&mut self, op: DaemonOp) -> Result<Response> {
        let mut line = serde_json::to_vec(&DaemonRequest {
            v: protocol::VERSION,
            op,
        })?;
        line.push(b'\n');
        let mut answer = vec![];
        let exchanged = self
            .stream
            .get_mut()
            .write_all(&line)
            .and_then(|()| self.stream.read_until(b'\n', &mut answer));
        ensure!(
            exchanged.is_ok_and(|read| read > 0),
            "the daemon did not answer; `paircode resume` starts it again"
        );
        serde_json::from_slice(&answer).context(
            "the daemon's answer makes no sense; run `paircode daemon stop`, and try again",
        )
    }

    /// Has the daemon keep to the project's watches.
    pub fn watch(&mut self, project: &Project, env: Env) -> Result<()> {
        let project = project.root().into();
        match self.ask(DaemonOp::Watch { project, env })? {
            Response::Error(why) => bail!(why),
            _ => Ok(()),
        }
    }

    /// Sends a command to a job, and returns lines for the user. The job treats `env` as the
    /// caller's environment.
    pub fn tell(&mut self, env: Env, dir: &FocusDir, command: JobCommand) -> Result<Vec<String>> {
        let to = Address {
            project: dir.project.root().into(),
            focus: dir.name.clone(),
            env,
        };
        match self.ask(DaemonOp::Job { to, command })? {
            Response::Done(lines) => Ok(lines),
            Response::Error(why) => bail!(why),
            _ => bail!(
                "the daemon answered something else; run `paircode daemon stop`, and try again"
            ),
        }
    }
}

/// Sends one command, and starts the daemon if need be.
pub fn tell(session: &Session, dir: &FocusDir, command: JobCommand) -> Result<Vec<String>> {
    session.refuse_agents("give it orders")?;
    Client::connect(session)?.tell(session.env.clone(), dir, command)
}

/// Polls `done` for up to `limit`, and returns whether it became true.
pub fn wait_until(limit: Duration, mut done: impl FnMut() -> Result<bool>) -> Result<bool> {
    let began = Instant::now();
    while !done()? {
        if began.elapsed() > limit {
            return Ok(false);
        }
        std::thread::sleep(
            (began.elapsed() / 8).clamp(Duration::from_millis(1), Duration::from_millis(100)),
        );
    }
    Ok(true)
}
