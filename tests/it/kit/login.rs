//! Dummy logins for the real CLIs, and the stand-in at the addresses that a login is tied to.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;
use std::{io, thread};

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use chrono::Utc;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ServerConfig, ServerConnection, StreamOwned};
use serde_json::json;

use super::World;
use super::api::Api;

/// These cannot be set to anything else, so a proxy on loopback leads them all to the stand-in.
const FIXED_HOSTS: &[&str] = &[
    "api.anthropic.com",
    "platform.claude.com",
    "oauth2.googleapis.com",
    "www.googleapis.com",
];
/// What the stand-in hands out when a token is refreshed.
pub const NEW_TOKEN: &str = "the-new-token";

#[derive(Clone, Copy)]
pub enum Token {
    Valid,
    Expired,
}

impl World {
    /// Logs a CLI in, and returns the file that has its tokens, from the project.
    pub fn log_in(&mut self, cli: &str, token: Token, api: &Api) -> &'static str {
        self.tunnel_to(api);
        let later = Utc::now().timestamp() + 86_400;
        let expires = match token {
            Token::Valid => later,
            Token::Expired => 1000,
        };
        let mut refreshed = json!({"access_token": NEW_TOKEN, "refresh_token": NEW_TOKEN, "expires_in": 86_400, "scope": "user:inference user:profile"});
        let (file, saved) = match cli {
            "claude" => {
                self.env.remove("ANTHROPIC_API_KEY");
                // That switch also keeps it from asking for its quota. These do the rest of its
                // job.
                self.env.remove("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC");
                self.set("DISABLE_TELEMETRY", 1);
                self.set("DISABLE_ERROR_REPORTING", 1);
                let login = json!({"accessToken": "old", "refreshToken": "old", "expiresAt": expires * 1000, "scopes": ["user:inference", "user:profile"], "subscriptionType": "max"});
                (
                    "../home/.claude/.credentials.json",
                    json!({"claudeAiOauth": login}),
                )
            }
            "codex" => {
                let config = "../home/.codex/config.toml";
                self.edit(
                    config,
                    "env_key = \"STAND_IN_KEY\"",
                    "requires_openai_auth = true",
                );
                let backend = format!("chatgpt_base_url = \"{}/backend-api\"\n", api.url);
                self.write(config, backend + &self.read(config));
                self.set(
                    "CODEX_REFRESH_TOKEN_URL_OVERRIDE",
                    format!("{}/token", api.url),
                );
                refreshed["access_token"] = jwt(later).into();
                let tokens = json!({"id_token": jwt(later), "access_token": jwt(expires), "refresh_token": "old", "account_id": "a"});
                (
                    "../home/.codex/auth.json",
                    json!({"auth_mode": "chatgpt", "tokens": tokens, "last_refresh": Utc::now()}),
                )
            }
            _ => {
                self.env.remove("GEMINI_API_KEY");
                self.env.remove("GOOGLE_GEMINI_BASE_URL");
                self.edit(
                    "../home/.gemini/settings.json",
                    "gemini-api-key",
                    "oauth-personal",
                );
                self.set("CODE_ASSIST_ENDPOINT", &api.url);
                let tier =
                    json!({"currentTier": {"id": "standard-tier"}, "cloudaicompanionProject": "p"});
                api.route(":loadCodeAssist", 200, tier);
                (
                    "../home/.gemini/oauth_creds.json",
                    json!({"access_token": "old", "refresh_token": "old", "expiry_date": expires * 1000}),
                )
            }
        };
        api.route("/token", 200, refreshed);
        self.write(file, saved.to_string());
        file
    }

    fn tunnel_to(&mut self, api: &Api) {
        let names: Vec<_> = FIXED_HOSTS.iter().map(|it| format!("DNS:{it}")).collect();
        self.sh(&format!(
            "cd ..; openssl req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=stand-in \
             -addext subjectAltName={} -keyout key.pem -out certificate.pem",
            names.join(",")
        ));
        let certificate = self.dir.join("certificate.pem");
        let chain = vec![CertificateDer::from_pem_file(&certificate).unwrap()];
        let key = PrivateKeyDer::from_pem_file(self.dir.join("key.pem")).unwrap();
        #[expect(
            deprecated,
            reason = "the newer provider is a long build, for a dummy certificate"
        )]
        let config = ServerConfig::builder().with_no_client_auth();
        let config = Arc::new(config.with_single_cert(chain, key).unwrap());
        let target = api.url.trim_start_matches("http://").parse().unwrap();
        let proxy = TcpListener::bind("127.0.0.1:0").unwrap();
        self.set(
            "HTTPS_PROXY",
            format!("http://{}", proxy.local_addr().unwrap()),
        );
        self.set("NO_PROXY", "127.0.0.1");
        self.set("NODE_EXTRA_CA_CERTS", certificate.display());
        thread::spawn(move || {
            for client in proxy.incoming().flatten() {
                let tls = ServerConnection::new(config.clone()).unwrap();
                thread::spawn(move || tunnel(client, tls, target));
            }
        });
    }
}

/// Passes requests on to `target`, whatever host the client asks for.
fn tunnel(mut client: TcpStream, tls: ServerConnection, target: SocketAddr) -> io::Result<()> {
    read_message(&mut BufReader::new(&client))?;
    client.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
    let mut client = BufReader::new(StreamOwned::new(tls, client));
    let mut server = BufReader::new(TcpStream::connect(target)?);
    loop {
        let request = read_message(&mut client)?;
        server.get_mut().write_all(&request)?;
        let response = read_message(&mut server)?;
        client.get_mut().write_all(&response)?;
        client.get_mut().flush()?;
    }
}

/// A request or a response that states its length.
fn read_message(from: &mut impl BufRead) -> io::Result<Vec<u8>> {
    let mut head = String::new();
    while !head.ends_with("\r\n\r\n") {
        if from.read_line(&mut head)? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
    }
    let length = |line: &str| line.strip_prefix("content-length: ")?.parse().ok();
    let length = head.to_lowercase().lines().find_map(length);
    let mut message = head.into_bytes();
    from.take(length.unwrap_or(0)).read_to_end(&mut message)?;
    Ok(message)
}

fn jwt(expires: i64) -> String {
    let plan = json!({"chatgpt_plan_type": "plus", "chatgpt_account_id": "a"});
    let claims = json!({"exp": expires, "https://api.openai.com/auth": plan});
    format!(
        "e30.{}.x",
        BASE64_URL_SAFE_NO_PAD.encode(claims.to_string())
    )
}
