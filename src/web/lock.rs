//! Who may see the page, and who may act through it. Its three secrets are never written anywhere
//! that an agent can read.
//!
//! The *token* is in the address that the user opens. It is traded for the other two. The *cookie*
//! lets a browser read. Browsers send a cookie to every port of a host, so an action also needs the
//! *key*, which the page keeps in the storage of its own origin.

use anyhow::Result;
use axum::http::{HeaderMap, HeaderName, Method, Request, header};
use subtle::ConstantTimeEq;

use crate::text;

const KEY_HEADER: HeaderName = HeaderName::from_static("paircode-key");
const FETCH_SITE: HeaderName = HeaderName::from_static("sec-fetch-site");
const FETCH_DESTINATION: HeaderName = HeaderName::from_static("sec-fetch-dest");

pub struct PageLock {
    port: u16,
    token: PageSecret,
    cookie: PageSecret,
    key: PageSecret,
}

/// What becomes of a request.
#[derive(Debug, PartialEq)]
pub enum LockVerdict {
    Admitted,
    /// It has the token, and gets this cookie and this address.
    Trade {
        set_cookie: String,
        location: String,
    },
    /// It lacks the cookie or the key.
    Locked,
    /// It is for another host, or comes from another origin.
    Foreign,
}

struct PageSecret(String);

impl PageSecret {
    fn new() -> Result<Self> {
        let mut bytes = [0; 32];
        getrandom::fill(&mut bytes)?;
        Ok(Self(text::sha256(bytes)))
    }

    fn is(&self, given: &str) -> bool {
        self.0.as_bytes().ct_eq(given.as_bytes()).into()
    }
}

impl PageLock {
    pub fn new(port: u16) -> Result<Self> {
        Ok(Self {
            port,
            token: PageSecret::new()?,
            cookie: PageSecret::new()?,
            key: PageSecret::new()?,
        })
    }

    pub fn address(&self) -> String {
        format!("http://127.0.0.1:{}/?token={}", self.port, self.token.0)
    }

    pub fn judge<B>(&self, request: &Request<B>) -> LockVerdict {
        let (headers, only_reads) = (request.headers(), request.method() == Method::GET);
        if !self.is_our_own(headers, only_reads) {
            return LockVerdict::Foreign;
        }
        let token = request
            .uri()
            .query()
            .and_then(|it| it.strip_prefix("token="));
        let has_the_key = value(headers, &KEY_HEADER).is_some_and(|it| self.key.is(it));
        if only_reads && token.is_some_and(|it| self.token.is(it)) {
            LockVerdict::Trade {
                set_cookie: format!(
                    "{}{}; HttpOnly; SameSite=Strict; Path=/",
                    self.cookie_prefix(),
                    self.cookie.0
                ),
                // A browser sends no fragment to any server.
                location: format!("/#key={}", self.key.0),
            }
        } else if only_reads && request.uri().path().starts_with("/assets/") {
            // The styles and scripts hold nothing of the project, and a locked page needs them.
            LockVerdict::Admitted
        } else if self.has_the_cookie(headers) && (only_reads || has_the_key) {
            LockVerdict::Admitted
        } else {
            LockVerdict::Locked
        }
    }

    /// Another site may send the user here, but may not fetch or embed anything.
    fn is_our_own(&self, headers: &HeaderMap, only_reads: bool) -> bool {
        let hosts = ["127.0.0.1", "localhost"].map(|name| format!("{name}:{}", self.port));
        let Some(host) =
            value(headers, &header::HOST).filter(|it| hosts.iter().any(|ours| ours == it))
        else {
            return false;
        };
        let has_our_origin = match headers.get(header::ORIGIN) {
            Some(origin) => *origin == format!("http://{host}"),
            None => only_reads,
        };
        let is_from_here = value(headers, &FETCH_SITE).is_none_or(|it| it == "same-origin");
        let is_a_visit = only_reads && value(headers, &FETCH_DESTINATION) == Some("document");
        has_our_origin && (is_from_here || is_a_visit)
    }

    /// Each port has a cookie of its own, so that the pages of two projects can be open together.
    fn cookie_prefix(&self) -> String {
        format!("paircode-{}=", self.port)
    }

    fn has_the_cookie(&self, headers: &HeaderMap) -> bool {
        let prefix = self.cookie_prefix();
        // Another program's cookie, which need not be text, may be on the same line.
        let lines = headers.get_all(header::COOKIE).iter();
        let lines = text::list(lines.map(|it| String::from_utf8_lossy(it.as_bytes())), ";");
        let mut ours = lines
            .split(';')
            .filter_map(|it| it.trim().strip_prefix(&prefix));
        ours.any(|it| self.cookie.is(it))
    }
}

fn value<'a>(headers: &'a HeaderMap, name: &HeaderName) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::LockVerdict::{Admitted, Foreign, Locked};
    use super::*;

    /// `line` is a method, a path and headers such as `origin=null`, with commas between them.
    fn judge(line: &str) -> LockVerdict {
        let secret = |it: &str| PageSecret(it.into());
        let lock = PageLock {
            port: 7,
            token: secret("T"),
            cookie: secret("C"),
            key: secret("K"),
        };
        let parts: Vec<_> = line.split(", ").collect();
        let mut request = Request::builder().method(parts[0]).uri(parts[1]);
        if !line.contains(", host=") {
            request = request.header("host", "127.0.0.1:7");
        }
        for (name, value) in parts[2..].iter().filter_map(|it| it.split_once('=')) {
            request = request.header(name, value);
        }
        lock.judge(&request.body(()).unwrap())
    }

    #[rstest]
    #[case("GET, /", Locked)]
    #[case("GET, /?token=", Locked)]
    #[case("GET, /?token=C", Locked)]
    #[case("GET, /events, cookie=paircode-7=T", Locked)]
    #[case("GET, /, cookie=paircode-8=C", Locked)]
    #[case("GET, /, cookie=a=1; paircode-7=C", Admitted)]
    #[case("GET, /, cookie=paircode-7=C, host=localhost:7", Admitted)]
    #[case("GET, /?token=T, host=evil.example:7", Foreign)]
    #[case("GET, /?token=T, host=127.0.0.1:7.evil.example", Foreign)]
    #[case("GET, /, cookie=paircode-7=C, origin=http://127.0.0.1:8", Foreign)]
    #[case(
        "GET, /, cookie=paircode-7=C, sec-fetch-site=same-site, sec-fetch-dest=iframe",
        Foreign
    )]
    #[case(
        "GET, /, cookie=paircode-7=C, sec-fetch-site=none, sec-fetch-dest=document",
        Admitted
    )]
    #[case(
        "POST, /actions, cookie=paircode-7=C, paircode-key=K, origin=http://127.0.0.1:7",
        Admitted
    )]
    #[case("POST, /actions, cookie=paircode-7=C, paircode-key=K", Foreign)]
    #[case(
        "POST, /actions, cookie=paircode-7=C, paircode-key=K, origin=null",
        Foreign
    )]
    #[case(
        "POST, /actions, cookie=paircode-7=C, paircode-key=C, origin=http://127.0.0.1:7",
        Locked
    )]
    #[case("POST, /actions, paircode-key=K, origin=http://127.0.0.1:7", Locked)]
    #[case("POST, /actions?token=T, origin=http://127.0.0.1:7", Locked)]
    #[case("POST, /assets/x, origin=http://127.0.0.1:7", Locked)]
    fn only_the_users_own_page_gets_in(#[case] request: &str, #[case] expected: LockVerdict) {
        assert_eq!(judge(request), expected);
    }
}
