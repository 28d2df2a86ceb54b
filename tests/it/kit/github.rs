//! A stand-in for GitHub on loopback, for the real `gh`, with a bare repository as its remote.
//!
//! `gh` speaks plain HTTP to the host `github.localhost`, and the stand-in is its proxy. `origin`
//! is an SSH address on that host, and the project's SSH command is a script that runs git here.

mod faults;
mod graphql;
mod hub;
mod rest;

use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Instant;

use serde_json::{Value, json};
use tiny_http::{Request, Server};

pub use self::faults::Fault;
use self::hub::{Answer, Check, HOST, Hub, Issue, Pull, REPOSITORY, Review, Thread};

use super::World;

const TOKEN: &str = "dummy-github-token-0000";
/// The account of `gh`. It can write, and so can `WRITER`.
const USER: &str = "user";
pub const WRITER: &str = "maintainer";
/// A member of the organization who can only read.
pub const READER: &str = "member";
pub const STRANGER: &str = "visitor";

pub struct GitHub {
    hub: Arc<Mutex<Hub>>,
    server: Arc<Server>,
}

impl GitHub {
    /// The world's project needs a commit on `main`.
    pub fn start(world: &mut World) -> Self {
        let root = world.dir.join("github");
        let remote = root.join(format!("{REPOSITORY}.git"));
        world.git(&format!("init -q --bare -b main {}", remote.display()));
        let ssh = format!("cd {} && exec git shell -c \"$2\"", root.display());
        world.program("github-ssh", &ssh);
        let ssh = world.dir.join("bin/github-ssh");
        world.git(&format!("config core.sshCommand {}", ssh.display()));
        world.git("config ssh.variant simple");
        world.git(&format!("remote add origin git@{HOST}:{REPOSITORY}.git"));
        world.git("push -q -u origin main");

        let server = Arc::new(Server::http("127.0.0.1:0").unwrap());
        world.link("gh/bin/gh");
        world.set("HTTP_PROXY", format!("http://{}", server.server_addr()));
        world.set("NO_PROXY", "127.0.0.1");
        world.set("GH_HOST", HOST);
        world.set("GH_TOKEN", TOKEN);
        world.set("GH_TELEMETRY", "false");
        world.set("GH_NO_UPDATE_NOTIFIER", 1);
        world.set("GH_NO_EXTENSION_UPDATE_NOTIFIER", 1);

        let hub = Arc::new(Mutex::new(Hub {
            remote,
            viewer: USER.into(),
            ..Hub::default()
        }));
        let (served, listener) = (hub.clone(), server.clone());
        std::thread::spawn(move || {
            for request in listener.incoming_requests() {
                serve(&mut served.lock().unwrap(), request);
            }
        });
        Self { hub, server }
    }

    pub fn remote(&self) -> PathBuf {
        self.hub().remote.clone()
    }

    /// Runs git in the remote.
    #[track_caller]
    pub fn git(&self, args: &str) -> String {
        let ran = self.hub().git(&args.split(' ').collect::<Vec<_>>());
        ran.exits(0).out
    }

    pub fn log_in_as(&self, login: &str) {
        self.hub().viewer = login.into();
    }

    /// A stranger's.
    pub fn add_issue(&self, number: u64, title: &str, body: &str) {
        let mut hub = self.hub();
        let issue = Issue {
            author: STRANGER.into(),
            title: title.into(),
            bodies: vec![(hub.tick(), body.into())],
            labelled: None,
            is_open: true,
        };
        hub.issues.insert(number, issue);
    }

    pub fn edit_issue(&self, number: u64, body: &str) {
        let mut hub = self.hub();
        let edit = (hub.tick(), body.into());
        hub.issues.get_mut(&number).unwrap().bodies.push(edit);
    }

    /// Puts the label `night` on it. With `None`, takes that off.
    pub fn label(&self, number: u64, by: Option<&str>) {
        let mut hub = self.hub();
        let at = hub.tick();
        hub.issues.get_mut(&number).unwrap().labelled = by.map(|by| (by.into(), at));
    }

    /// Comments below an issue or a pull request.
    pub fn say(&self, number: u64, author: &str, body: &str) {
        self.hub()
            .add_comment(number, author, json!({"body": body}));
    }

    pub fn ask_for_changes(&self, pull: u64, author: &str, body: &str) {
        self.hub().reviews.push(Review {
            pull,
            author: author.into(),
            state: "CHANGES_REQUESTED".into(),
            body: body.into(),
        });
    }

    /// Someone else's, into `main`.
    pub fn add_pull(&self, number: u64, head: &str, body: &str) {
        let pull = Pull {
            number,
            head: head.into(),
            base: "main".into(),
            title: head.into(),
            body: body.into(),
            state: "OPEN".into(),
            merge: None,
        };
        self.hub().pulls.insert(number, pull);
    }

    /// The comments that `gh` has posted, each with its `body`, and `path` and `line` if it has
    /// them.
    pub fn posted(&self) -> Vec<Value> {
        let hub = self.hub();
        let own = hub.comments.iter().filter(|it| it.author == hub.viewer);
        own.map(|it| it.fields.clone()).collect()
    }

    /// How many of those have this in them.
    pub fn times_posted(&self, part: &str) -> usize {
        let has_it = |it: &&Value| it["body"].as_str().unwrap().contains(part);
        self.posted().iter().filter(has_it).count()
    }

    /// When each request came, and whether it was a write.
    pub fn requests(&self) -> Vec<(Instant, bool)> {
        self.hub().requests.clone()
    }

    pub fn spoil_reads(&self, faults: impl IntoIterator<Item = Option<Fault>>) {
        self.hub().faults.of_reads = faults.into_iter().collect();
    }

    pub fn spoil_writes(&self, faults: impl IntoIterator<Item = Option<Fault>>) {
        self.hub().faults.of_writes = faults.into_iter().collect();
    }

    /// Oldest first. Their numbers go on from the issues', and `state` is `OPEN`, `MERGED` or
    /// `CLOSED`.
    pub fn pulls(&self) -> Vec<Value> {
        self.hub().pulls.values().map(|pull| json!(pull)).collect()
    }

    /// A job of Actions fails on the head that the remote has now.
    pub fn fail_check(&self, pull: u64, name: &str, log: &str) {
        self.end_check(&self.head(pull), name, "failure", log);
    }

    pub fn end_check(&self, branch: &str, name: &str, conclusion: &str, log: &str) {
        let mut hub = self.hub();
        let check = Check {
            commit: hub.tip(branch).unwrap(),
            name: name.into(),
            conclusion: Some(conclusion.into()),
            log: log.into(),
        };
        hub.checks.push(check);
    }

    /// Has this check begin with each new pull request. It runs until the test ends it.
    pub fn check_new_pulls(&self, name: &str) {
        self.hub().check_of_new_pulls = Some(name.into());
    }

    /// A pull request's branch.
    pub fn head(&self, pull: u64) -> String {
        self.hub().pulls[&pull].head.clone()
    }

    /// Starts a review thread.
    pub fn comment(&self, pull: u64, author: &str, (path, line): (&str, u64), text: &str) {
        self.hub().threads.push(Thread {
            pull,
            path: path.into(),
            line,
            comments: vec![(author.into(), text.into())],
            is_resolved: false,
        });
    }

    pub fn resolve_threads(&self) {
        self.hub()
            .threads
            .iter_mut()
            .for_each(|it| it.is_resolved = true);
    }

    /// Squashes it onto its base, and closes the issue that it names. Its branch stays.
    pub fn merge(&self, pull: u64) {
        self.hub().squash(pull);
    }

    pub fn close(&self, pull: u64) {
        self.hub().pulls.get_mut(&pull).unwrap().state = "CLOSED".into();
    }

    pub fn limit_rate(&self, is_limited: bool) {
        self.hub().is_limited = is_limited;
    }

    /// A new pull request is made at once, but `gh` gets no answer until this is switched off.
    pub fn hold_after_creating(&self, holds: bool) {
        let mut hub = self.hub();
        hub.holds = holds;
        if !holds {
            for (request, answer) in hub.held.drain(..) {
                answer.send(request);
            }
        }
    }

    fn hub(&self) -> MutexGuard<'_, Hub> {
        self.hub.lock().unwrap()
    }
}

impl Drop for GitHub {
    fn drop(&mut self) {
        self.server.unblock();
    }
}

fn serve(hub: &mut Hub, mut request: Request) {
    let body = serde_json::from_reader(request.as_reader()).unwrap_or(Value::Null);
    let is_write = request.method().as_str() != "GET" && !request.url().ends_with("/graphql");
    hub.requests.push((Instant::now(), is_write));
    match hub.faults.next(is_write) {
        Some(Fault::Refused) => faults::bad_gateway().send(request),
        Some(Fault::Limit(seconds)) => faults::limit(seconds).send(request),
        fault => {
            let answer = carry_out(hub, &request, &body);
            if fault == Some(Fault::LostAnswer) {
                faults::bad_gateway().send(request);
            } else if fault == Some(Fault::Silence) || hub.holds && answer.status == 201 {
                hub.held.push((request, answer));
            } else {
                answer.send(request);
            }
        }
    }
}

fn carry_out(hub: &mut Hub, request: &Request, body: &Value) -> Answer {
    let url = request.url();
    let has_token = request.headers().iter().any(|header| {
        header.field.equiv("Authorization") && header.value.as_str().ends_with(TOKEN)
    });
    match url.strip_prefix(&format!("http://api.{HOST}/")) {
        None => rest::stored_log(hub, url).unwrap_or_else(Answer::not_found),
        Some(_) if !has_token => Answer::refusal(401, "Bad credentials"),
        Some("graphql") => graphql::answer(hub, body),
        Some(path) => rest::answer(hub, request.method().as_str(), path, body),
    }
}
