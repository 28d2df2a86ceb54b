//! A project, a home and a daemon of the test's own, and scripted agents to put in them.

pub mod api;
pub mod browser;
pub mod github;
pub mod login;
pub mod morning;
pub mod night;
pub mod page;
pub mod real;
pub mod released;
pub mod terminal;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::Value;

pub const BINARY: &str = env!("CARGO_BIN_EXE_paircode");
const SHORTEST_PAUSE: Duration = Duration::from_millis(15);
const LONGEST_PAUSE: Duration = Duration::from_millis(250);

pub struct World {
    pub dir: PathBuf,
    pub project: PathBuf,
    pub env: BTreeMap<String, String>,
    _folder: tempfile::TempDir,
}

pub struct Ran {
    pub code: i32,
    pub out: String,
    pub err: String,
}

impl Ran {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(
            self.code, code,
            "stdout:\n{}\nstderr:\n{}",
            self.out, self.err
        );
        self
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.out).unwrap()
    }
}

/// How long anything may take before a test gives up on it.
fn patience() -> Duration {
    Duration::from_secs(
        std::env::var("PAIRCODE_TEST_PATIENCE").map_or(400, |seconds| seconds.parse().unwrap()),
    )
}

pub fn finish(command: &mut Command) -> Ran {
    let output = command.output().unwrap();
    let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
    Ran {
        code: output.status.code().unwrap_or(-1),
        out: text(&output.stdout),
        err: text(&output.stderr),
    }
}

#[track_caller]
pub fn has(text: &str, part: &str) {
    assert!(
        text.contains(part),
        "{part:?} is not in:\n{}",
        &text[..text.floor_char_boundary(6000)]
    );
}

#[track_caller]
pub fn lacks(text: &str, part: &str) {
    assert!(
        !text.contains(part),
        "{part:?} is in:\n{}",
        &text[..text.floor_char_boundary(6000)]
    );
}

pub fn write(path: &Path, content: impl AsRef<[u8]>) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, content).unwrap();
}

pub fn signal(pid: i32, signal: Signal) {
    let _ = kill(Pid::from_raw(pid), signal);
}

/// A zombie is dead: in a container, nothing may ever reap it.
pub fn alive(pid: i32) -> bool {
    fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|stat| !stat.contains(") Z "))
}

/// Every file below `dir`, with its content. Links are not followed.
pub fn tree(dir: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let mut files = BTreeMap::new();
    for entry in fs::read_dir(dir).into_iter().flatten().flatten() {
        match entry.file_type() {
            Ok(kind) if kind.is_dir() => files.extend(tree(&entry.path())),
            Ok(kind) if kind.is_file() => {
                files.extend(fs::read(entry.path()).map(|content| (entry.path(), content)))
            }
            _ => {}
        }
    }
    files
}

impl World {
    /// An empty folder that is no repository, with no agent on PATH.
    pub fn empty() -> Self {
        // Not under /tmp, where codex will not keep its state.
        let folder = tempfile::Builder::new()
            .prefix("pc")
            .tempdir_in("/var/tmp")
            .unwrap();
        let dir = folder.path().canonicalize().unwrap();
        ["project", "home", "notes", "bin"]
            .iter()
            .for_each(|name| fs::create_dir(dir.join(name)).unwrap());
        let path = |name: &str| dir.join(name).display().to_string();
        // A PATH of links to all but the agent CLIs, so that no test can find one that is the
        // developer's.
        let env = [
            ("HOME", path("home")),
            ("PAIRCODE_HOME", path("state")),
            ("NOTES", path("notes")),
            (
                "PATH",
                format!("{}:{}", path("bin"), real::plain_path().display()),
            ),
        ];
        let unconfined = real::hides_landlock().then(|| ("PAIRCODE_CONFINEMENT", "off".into()));
        let env = env.into_iter().chain(unconfined);
        let world = Self {
            project: dir.join("project"),
            env: env.map(|(name, value)| (name.to_owned(), value)).collect(),
            dir,
            _folder: folder,
        };
        world.users_config("");
        world
    }

    /// Writes the user's own config.yaml. Test commands may leave notes, as agents do.
    pub fn users_config(&self, yaml: &str) {
        let notes = self.dir.join("notes");
        let config = format!("writable: [{}]\n{yaml}", notes.display());
        write(&self.dir.join("state/config.yaml"), config);
    }

    /// A repository with one commit.
    pub fn repo() -> Self {
        let world = Self::empty();
        world.write("README.md", "hello\n");
        world.git("init -q -b main");
        world.commit();
        world
    }

    /// A repository whose alpha and peers are the scripted agent. A peer is an id, with more YAML
    /// after a comma.
    pub fn new(peers: &[&str], script: &str) -> Self {
        Self::repo().with_agents(peers, script)
    }

    pub fn with_agents(self, peers: &[&str], script: &str) -> Self {
        write(&self.dir.join("agent.sh"), include_str!("agent.sh"));
        self.script(script);
        self.roster("", peers);
        self
    }

    pub fn agent_yaml(&self) -> String {
        format!(
            "cli: command, command: [sh, {}/agent.sh], writable: [{}/notes]",
            self.dir.display(),
            self.dir.display()
        )
    }

    /// Writes peers.yaml and trusts it. `alpha` is more YAML for alpha, after a comma.
    pub fn roster(&self, alpha: &str, peers: &[&str]) {
        let agent = self.agent_yaml();
        let peers: String = peers
            .iter()
            .map(|peer| format!("- {{{agent}, id: {peer}}}\n"))
            .collect();
        self.peers_file(&format!("alpha: {{{agent}{alpha}}}\npeers:\n{peers}"));
    }

    /// Writes peers.yaml and trusts it.
    pub fn peers_file(&self, yaml: &str) {
        self.write(".paircode/peers.yaml", yaml);
        self.ok(&["trust"]);
    }

    /// Lines of a shell `case` on `agent/stage/step/round`.
    pub fn script(&self, cases: &str) {
        write(
            &self.dir.join("notes/script.sh"),
            format!("case $at in\n{cases}\nesac\n"),
        );
    }

    pub fn program(&self, name: &str, script: &str) {
        let path = self.dir.join("bin").join(name);
        write(&self.dir.join("program"), format!("#!/bin/sh\n{script}\n"));
        // Another thread's child may still hold a file that we wrote open, and then it could not be
        // run.
        finish(
            Command::new("install")
                .arg(self.dir.join("program"))
                .arg(path),
        )
        .exits(0);
    }

    pub fn set(&mut self, name: &str, value: impl ToString) {
        self.env.insert(name.into(), value.to_string());
    }

    pub fn command(&self, program: &str, args: &[&str]) -> Command {
        let mut command = Command::new(program);
        command
            .args(args)
            .env_clear()
            .envs(&self.env)
            .current_dir(&self.project)
            .stdin(Stdio::null());
        command
    }

    pub fn paircode(&self, args: &[&str]) -> Command {
        self.command(BINARY, args)
    }

    /// Runs paircode, which may not take for ever.
    pub fn run(&self, args: &[&str]) -> Ran {
        finish(
            self.command(
                "timeout",
                &["--foreground", &patience().as_secs().to_string(), BINARY],
            )
            .args(args),
        )
    }

    #[track_caller]
    pub fn ok(&self, args: &[&str]) -> String {
        self.run(args).exits(0).out
    }

    /// `drive topic` with these flags, to its end.
    pub fn drive(&self, flags: &str) -> Ran {
        self.run(
            &[
                &["drive", "topic"],
                &shlex::split(flags)
                    .unwrap()
                    .iter()
                    .map(String::as_str)
                    .collect::<Vec<_>>()[..],
            ]
            .concat(),
        )
    }

    #[track_caller]
    pub fn detach(&self, flags: &str) -> String {
        self.drive(&format!("--detach {flags}"))
            .exits(0)
            .out
            .trim()
            .into()
    }

    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        finish(&mut self.command("sh", &["-ec", script]))
            .exits(0)
            .out
    }

    #[track_caller]
    pub fn git(&self, args: &str) -> String {
        self.sh(&format!(
            "git -c user.name=t -c user.email=t@example.com -c protocol.file.allow=always {args}"
        ))
    }

    pub fn commit(&self) {
        self.git("add -A -- . ':!.paircode'");
        self.git("commit -qm work");
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        write(&self.project.join(path), content);
    }

    #[track_caller]
    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.project.join(path))
            .unwrap_or_else(|error| panic!("{path}: {error}\n{}", self.journey()))
    }

    pub fn exists(&self, path: &str) -> bool {
        self.project.join(path).exists()
    }

    pub fn journey(&self) -> String {
        fs::read_to_string(self.project.join(".paircode/JOURNEY.md")).unwrap_or_default()
    }

    pub fn focuses(&self) -> Vec<Value> {
        self.run(&["status", "--json"]).exits(0).json()["focuses"]
            .as_array()
            .unwrap()
            .clone()
    }

    /// The latest focus, as `status --json` has it.
    pub fn status(&self) -> Value {
        self.focuses().pop().unwrap_or_default()
    }

    pub fn outcomes(&self) -> Vec<String> {
        self.status()["stages"]
            .as_array()
            .unwrap()
            .iter()
            .map(|stage| stage["outcome"].as_str().unwrap_or("null").to_owned())
            .collect()
    }

    /// The path of a file of the latest focus.
    #[track_caller]
    pub fn path(&self, file: &str) -> String {
        let latest = self.latest_focus().expect("there is no focus");
        format!(".paircode/{latest}/{file}")
    }

    /// The name of the latest focus's folder.
    fn latest_focus(&self) -> Option<String> {
        let entries = fs::read_dir(self.project.join(".paircode")).ok()?.flatten();
        let numbered = entries.filter_map(|entry| {
            let name = entry.file_name().into_string().ok()?;
            let number = name.strip_prefix("focus-")?.split('-').next()?;
            Some((number.parse::<u64>().ok()?, name))
        });
        numbered.max().map(|(_, name)| name)
    }

    #[track_caller]
    pub fn file(&self, file: &str) -> String {
        self.read(&self.path(file))
    }

    /// The `evidence` of the latest focus, as `report --json` has it.
    pub fn evidence(&self) -> Value {
        self.run(&["report", "--json"]).exits(0).json()["evidence"].clone()
    }

    /// Writes the project's config.yaml and trusts it.
    pub fn config(&self, yaml: &str) {
        self.write(".paircode/config.yaml", yaml);
        self.ok(&["trust"]);
    }

    pub fn edit(&self, path: &str, from: &str, to: &str) {
        has(&self.read(path), from);
        self.write("edit.tmp", self.read(path).replace(from, to));
        fs::rename(self.project.join("edit.tmp"), self.project.join(path)).unwrap();
    }

    pub fn events(&self, kind: &str) -> Vec<Value> {
        self.file("events.jsonl")
            .lines()
            .map(|line| serde_json::from_str::<Value>(line).unwrap())
            .filter(|event| event["event"] == kind)
            .collect()
    }

    /// How each failed call of the latest focus failed.
    pub fn failures(&self) -> Vec<Value> {
        let ended = self.events("call_ended").into_iter();
        let failures = ended.map(|event| event["result"]["failed"].clone());
        failures.filter(Value::is_object).collect()
    }

    pub fn note(&self, name: &str) -> String {
        fs::read_to_string(self.dir.join("notes").join(name)).unwrap_or_default()
    }

    /// Lets go of an agent that is in `hold NAME`.
    pub fn release(&self, name: &str) {
        write(&self.dir.join("notes").join(name), "");
    }

    /// The calls so far that start with `prefix`, as `agent/stage/step/round`.
    pub fn calls(&self, prefix: &str) -> Vec<String> {
        self.note("calls")
            .lines()
            .filter(|line| line.starts_with(prefix))
            .map(|line| line.split(' ').next().unwrap().to_owned())
            .collect()
    }

    /// The prompt of the last call that starts with `prefix`.
    #[track_caller]
    pub fn prompt(&self, prefix: &str) -> String {
        let calls = self.note("calls");
        let line = calls
            .lines()
            .rfind(|line| line.starts_with(prefix))
            .unwrap_or_else(|| panic!("no call {prefix} in:\n{calls}"));
        self.note(&format!("prompt-{}", line.split(' ').nth(1).unwrap()))
    }

    /// Asks again after a pause. A question that starts a process gets a longer one, so that it
    /// does not take the processor from what it waits for.
    #[track_caller]
    pub fn wait(&self, what: &str, mut done: impl FnMut() -> bool) {
        self.spin_until(what, || {
            let asked = Instant::now();
            let is_done = done();
            if !is_done {
                std::thread::sleep((4 * asked.elapsed()).clamp(SHORTEST_PAUSE, LONGEST_PAUSE));
            }
            is_done
        });
    }

    /// For a state that lasts only a moment.
    #[track_caller]
    pub fn spin_until(&self, what: &str, mut done: impl FnMut() -> bool) {
        let began = Instant::now();
        while !done() {
            assert!(
                began.elapsed() < patience(),
                "waited in vain for {what}:\n{}",
                self.journey()
            );
        }
    }

    /// Asks `status` only when the log has grown, and now and then for a state that is in no log.
    #[track_caller]
    pub fn wait_state(&self, state: &str) {
        let mut last_asked: Option<(Option<u64>, Instant)> = None;
        self.wait(state, || {
            let length = self.log_length();
            let is_fresh =
                |(then, at): (_, Instant)| then == length && at.elapsed() < LONGEST_PAUSE;
            if last_asked.is_some_and(is_fresh) {
                return false;
            }
            last_asked = Some((length, Instant::now()));
            self.status()["state"] == state
        });
    }

    fn log_length(&self) -> Option<u64> {
        let log = format!(".paircode/{}/events.jsonl", self.latest_focus()?);
        Some(self.project.join(log).metadata().ok()?.len())
    }

    #[track_caller]
    pub fn wait_call(&self, prefix: &str) {
        self.wait(prefix, || !self.calls(prefix).is_empty());
    }

    #[track_caller]
    pub fn wait_told(&self, part: &str) {
        self.wait(part, || self.journey().contains(part));
    }

    pub fn daemon(&self) -> Option<i32> {
        let status = finish(
            self.paircode(&["daemon", "status", "--json"])
                .current_dir("/"),
        );
        serde_json::from_str::<Value>(&status.out).ok()?["pid"]
            .as_i64()
            .map(|pid| pid as i32)
    }

    pub fn kill_daemon(&self) {
        let pid = self.daemon().expect("a daemon");
        signal(pid, Signal::SIGKILL);
        self.wait("the daemon to die", || !alive(pid));
    }

    /// Processes that this world's agents started, found by the mark in their environment.
    pub fn processes(&self) -> Vec<i32> {
        processes_with(
            "environ",
            &format!("\0PAIRCODE_FOCUS={}/", self.dir.display()),
        )
    }

    pub fn supervisors(&self) -> Vec<i32> {
        processes_with(
            "cmdline",
            &format!("\0__supervise\0{}/", self.dir.display()),
        )
    }

    /// The processes that are looking at GitHub for this world's daemon.
    pub fn looks(&self) -> Vec<i32> {
        let own = processes_with("environ", &format!("PAIRCODE_HOME={}/", self.dir.display()));
        let mut looks = processes_with("cmdline", "\0daemon\0look\0");
        looks.retain(|pid| own.contains(pid));
        looks
    }

    /// The processes that are putting merged files in place.
    pub fn swaps(&self) -> Vec<i32> {
        processes_with("cmdline", &format!("\0__swap\0{}/", self.dir.display()))
    }

    /// As a reboot does.
    pub fn kill_calls(&self) {
        self.supervisors()
            .into_iter()
            .chain(self.processes())
            .for_each(|pid| signal(pid, Signal::SIGKILL));
    }
}

fn processes_with(file: &str, mark: &str) -> Vec<i32> {
    let pids = fs::read_dir("/proc")
        .unwrap()
        .filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok());
    let marked = |bytes: Vec<u8>| String::from_utf8_lossy(&bytes).contains(mark);
    pids.filter(|pid| fs::read(format!("/proc/{pid}/{file}")).is_ok_and(marked))
        .collect()
}

impl Drop for World {
    fn drop(&mut self) {
        finish(
            self.paircode(&["daemon", "stop"])
                .env_remove("PAIRCODE_AGENT")
                .current_dir("/"),
        );
        self.kill_calls();
    }
}

/// The arguments of the first `paircode` command that a message quotes.
pub fn printed_command(message: &str) -> Vec<&str> {
    let (_, rest) = message.split_once("`paircode ").unwrap();
    rest.split('`').next().unwrap().split(' ').collect()
}
