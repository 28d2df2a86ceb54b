//! `paircode web`, and requests to it that no browser would make.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Stdio};

use nix::sys::signal::Signal;

use super::{World, signal};

pub struct Page {
    server: Child,
    /// The address with the token.
    pub address: String,
    /// As in `127.0.0.1:4000`.
    pub host: String,
}

pub struct Reply {
    pub status: u16,
    pub whole: String,
}

impl Reply {
    pub fn header(&self, name: &str) -> &str {
        let (_, rest) = self.whole.split_once(&format!("\r\n{name}: ")).unwrap();
        rest.lines().next().unwrap()
    }
}

impl Page {
    pub fn serve(world: &World) -> Self {
        Self::with_flags(world, &["--no-open"])
    }

    pub fn with_flags(world: &World, flags: &[&str]) -> Self {
        let mut command = world.paircode(&["web"]);
        command
            .args(flags)
            .stdout(Stdio::piped())
            .stderr(Stdio::null());
        let mut server = command.spawn().unwrap();
        let mut lines = BufReader::new(server.stdout.take().unwrap()).lines();
        let address = lines.next().unwrap().unwrap();
        let host = address.split('/').nth(2).unwrap().to_owned();
        Self {
            server,
            address,
            host,
        }
    }

    pub fn token(&self) -> &str {
        self.address.split_once("token=").unwrap().1
    }

    pub fn url(&self, path: &str) -> String {
        format!("http://{}{path}", self.host)
    }

    pub fn pid(&self) -> i32 {
        self.server.id() as i32
    }

    /// `request` is a method and a path. `Host` is the right one, unless `headers` has it.
    pub fn ask(&self, request: &str, headers: &[(&str, &str)], body: &str) -> Reply {
        let length = body.len().to_string();
        let usual = [
            ("Host", self.host.as_str()),
            ("Connection", "close"),
            ("Content-Type", "application/json"),
            ("Content-Length", &length),
        ];
        let usual = usual
            .iter()
            .filter(|(name, _)| headers.iter().all(|it| it.0 != *name));
        let lines: String = usual
            .chain(headers)
            .map(|(name, value)| format!("{name}: {value}\r\n"))
            .collect();
        let mut stream = TcpStream::connect(&self.host).unwrap();
        stream
            .write_all(format!("{request} HTTP/1.1\r\n{lines}\r\n{body}").as_bytes())
            .unwrap();
        let mut whole = String::new();
        stream.read_to_string(&mut whole).unwrap();
        Reply {
            status: whole[9..12].parse().unwrap(),
            whole,
        }
    }

    /// Sends an action as the user's own page would, and returns the whole reply.
    pub fn act(&self, action: &serde_json::Value) -> String {
        let ((cookie, key), origin) = (self.trade(), self.url(""));
        let headers = [
            ("Cookie", cookie.as_str()),
            ("Paircode-Key", &key),
            ("Origin", &origin),
        ];
        self.ask("POST /actions", &headers, &action.to_string())
            .whole
    }

    /// Trades the token for the cookie and the key.
    pub fn trade(&self) -> (String, String) {
        let reply = self.ask(&format!("GET /?token={}", self.token()), &[], "");
        let cookie = reply.header("set-cookie").split(';').next().unwrap();
        let key = reply.header("location").split_once("#key=").unwrap().1;
        (cookie.into(), key.into())
    }
}

impl Drop for Page {
    fn drop(&mut self) {
        signal(self.pid(), Signal::SIGTERM);
        let _ = self.server.wait();
    }
}
