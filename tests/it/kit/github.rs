//! A stand-in for GitHub on loopback, for the real `gh`, with a bare repository as its remote.
//!
//! `gh` speaks plain HTTP to the host `github.localhost`, and the stand-in is its proxy. `origin`
//! is an SSH address on that host, and the project's SSH command is a script that runs git here.

mod graphql;
mod hub;
mod rest;

use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard};

use serde_json::{Value, json};
use tiny_http::{Request, Server};

use self::hub::{Answer, Check, HOST, Hub, Issue, Pull, REPOSITORY, Thread};
use super::World;

const TOKEN: &str = "dummy-github-token-0000";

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

    pub fn add_issue(&self, number: u64, title: &str, body: &str, comments: &[&str]) {
        let issue = Issue {
            title: title.into(),
            body: body.into(),
            comments: comments.iter().map(|text| text.to_string()).collect(),
        };
        self.hub().issues.insert(number, issue);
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
        };
        self.hub().pulls.insert(number, pull);
    }

    pub fn posted(&self) -> Vec<Value> {
        self.hub().posted.clone()
    }

    /// Oldest first. Their numbers go on from the issues', and `state` is `OPEN`, `MERGED` or
    /// `CLOSED`.
    pub fn pulls(&self) -> Vec<Value> {
        self.hub().pulls.values().map(|pull| json!(pull)).collect()
    }

    /// A job of Actions fails on the head that the remote has now.
    pub fn fail_check(&self, pull: u64, name: &str, log: &str) {
        let mut hub = self.hub();
        let check = Check {
            commit: hub.tip(&hub.pulls[&pull].head).unwrap(),
            name: name.into(),
            log: log.into(),
        };
        hub.checks.push(check);
    }

    /// Starts a review thread, or adds to the one that is on this line.
    pub fn comment(&self, pull: u64, path: &str, line: u64, text: &str, resolved: bool) {
        let mut hub = self.hub();
        let place = (pull, path, line);
        let mut threads = hub.threads.iter_mut();
        if let Some(thread) = threads.find(|it| (it.pull, it.path.as_str(), it.line) == place) {
            thread.comments.push(text.into());
            thread.is_resolved = resolved;
            return;
        }
        hub.threads.push(Thread {
            pull,
            path: path.into(),
            line,
            comments: vec![text.into()],
            is_resolved: resolved,
        });
    }

    /// `MERGED` or `CLOSED`. No branch moves.
    pub fn set_state(&self, pull: u64, state: &str) {
        self.hub().pulls.get_mut(&pull).unwrap().state = state.into();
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
    let url = request.url();
    let has_token = request.headers().iter().any(|header| {
        header.field.equiv("Authorization") && header.value.as_str().ends_with(TOKEN)
    });
    let answer = match url.strip_prefix(&format!("http://api.{HOST}/")) {
        None => rest::stored_log(hub, url).unwrap_or_else(Answer::not_found),
        Some(_) if !has_token => Answer::refusal(401, "Bad credentials"),
        Some("graphql") => graphql::answer(hub, &body),
        Some(path) => rest::answer(hub, request.method().as_str(), path, &body),
    };
    if hub.holds && answer.status == 201 {
        hub.held.push((request, answer));
    } else {
        answer.send(request);
    }
}
