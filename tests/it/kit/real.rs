//! The real programs that `tests/tools.sh` installs, each with a throw-away home, a dummy key, no
//! telemetry and no updates.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};
use std::sync::OnceLock;

use serde_json::json;

use super::api::{Api, Asked, Say};
use super::{World, finish, write};

const AGENT_CLIS: &[&str] = &[
    "claude", "codex", "gemini", "agy", "opencode", "aider", "ollama", "paircode",
];
/// A test must not reach the developer's desktop, service manager or GitHub account either.
const SESSION_TOOLS: &[&str] = &["systemctl", "systemd-inhibit", "notify-send", "gh"];
/// What `tests/run` may have to install, by the start of its name.
const EXTRAS: &[&str] = &[
    "bwrap", "chromium", "curl", "git-lfs", "jq", "node", "npm", "npx", "openssl", "pip", "python",
    "socat", "systemd", "tmux", "unshare",
];

/// In `quick.rs`, a test that needs more than Rust and git fails on every machine, and not only on
/// a newcomer's.
pub fn bare() -> bool {
    env!("CARGO_CRATE_NAME") == "quick"
}

/// A plain `cargo test` must pass on a machine that cannot confine. `tests/run` requires one that
/// can.
pub fn hides_landlock() -> bool {
    bare() && std::env::var_os("PAIRCODE_TEST_TOOLS").is_none()
}

/// One folder of links to the system's programs, without those above. `EXTRAS` go only if `bare`.
pub fn plain_path() -> &'static Path {
    static PATH: OnceLock<PathBuf> = OnceLock::new();
    PATH.get_or_init(|| {
        let links =
            Path::new(env!("CARGO_TARGET_TMPDIR")).join(if bare() { "bare" } else { "path" });
        fs::create_dir_all(&links).unwrap();
        let own = ["git", "node", "npm"]
            .iter()
            .filter_map(|name| which::which(name).ok());
        let system = ["/usr/bin", "/bin"]
            .iter()
            .flat_map(|dir| fs::read_dir(dir).unwrap())
            .map(|entry| entry.unwrap().path());
        for program in own.chain(system) {
            let name = program.file_name().unwrap().to_string_lossy();
            let hidden = bare() && EXTRAS.iter().any(|extra| name.starts_with(extra));
            if hidden || AGENT_CLIS.contains(&&*name) || SESSION_TOOLS.contains(&&*name) {
                // The folder outlives a run, and may be older than these lists.
                let _ = fs::remove_file(links.join(&*name));
            } else {
                let _ = symlink(&program, links.join(&*name));
            }
        }
        links
    })
}

pub fn tool(relative: &str) -> PathBuf {
    assert!(
        !bare(),
        "this test needs {relative}; move it to a suite that quick.rs does not name"
    );
    let cache = || {
        std::env::var_os("XDG_CACHE_HOME")
            .map_or_else(
                || std::env::home_dir().unwrap().join(".cache"),
                PathBuf::from,
            )
            .join("paircode-test-tools")
    };
    let path = std::env::var_os("PAIRCODE_TEST_TOOLS")
        .map_or_else(cache, PathBuf::from)
        .join(relative);
    assert!(
        path.exists(),
        "{} is missing; run the tests with tests/run, which installs it",
        path.display()
    );
    path
}

/// A model that writes something, and then agrees with everything.
pub fn agreeable(asked: &Asked) -> Say {
    let block = if asked.has("# Review someone") || asked.has("# Give your last word") {
        json!({"findings": [], "rulings": to_rule(asked).map(|id| json!({"id": id, "ruling": "resolved"})).collect::<Vec<_>>(), "verdict": "agree"})
    } else if asked.has("# Answer the review") {
        json!({"answers": to_rule(asked).map(|id| json!({"id": id, "answer": "fixed"})).collect::<Vec<_>>()})
    } else if asked.has("# Give your verdict") {
        json!({"outcome": "proceed", "summary": "Fine.", "next_action": "Ship it."})
    } else {
        return Say::Text(format!("A draft over the {:?} wire.", asked.wire));
    };
    Say::Text(format!(
        "I checked that it handles 429 and \"rate limit exceeded\".\n\n```json\n{block}\n```"
    ))
}

pub fn builds(asked: &Asked) -> bool {
    asked.has("# Do the work") && asked.has("Make the change now") && !asked.after_tool
}

/// The CLI as the only peer of a scripted alpha. `more` is YAML for it, after a comma.
pub fn as_peer(cli: &str, more: &str, api: &Api) -> World {
    let world = World::new(&[], "").with_clis(&[cli], api);
    let alpha = world.agent_yaml();
    world.peers_file(&format!(
        "alpha: {{{alpha}}}\npeers: [{{id: p, cli: {cli}{more}}}]"
    ));
    world
}

/// The CLI as alpha, with the scripted peer `a`.
pub fn as_alpha(cli: &str, more: &str, api: &Api) -> World {
    let world = World::new(&[], "").with_clis(&[cli], api);
    let peer = world.agent_yaml();
    world.peers_file(&format!(
        "alpha: {{cli: {cli}{more}}}\npeers: [{{id: a, {peer}}}]"
    ));
    world
}

fn to_rule(asked: &Asked) -> impl Iterator<Item = &str> {
    asked
        .text
        .lines()
        .filter_map(|line| line.split_once(" ["))
        .map(|(id, _)| id)
        .filter(|id| id.starts_with('F') && id.len() < 5)
}

impl World {
    pub fn link(&self, relative: &str) {
        let tool = tool(relative);
        symlink(&tool, self.dir.join("bin").join(tool.file_name().unwrap())).unwrap();
    }

    /// Puts these CLIs on PATH, pointed at the stand-in.
    pub fn with_clis(mut self, clis: &[&str], api: &Api) -> Self {
        let (url, home) = (&api.url, self.dir.join("home"));
        for cli in clis {
            self.link(&if *cli == "aider" {
                "python/bin/aider".into()
            } else {
                format!("npm/node_modules/.bin/{cli}")
            });
        }
        let switches = [
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC",
            "DISABLE_AUTOUPDATER",
            "OPENCODE_DISABLE_MODELS_FETCH",
            "OPENCODE_DISABLE_DEFAULT_PLUGINS",
            "OPENCODE_DISABLE_LSP_DOWNLOAD",
            "CLAUDE_CODE_MAX_RETRIES",
        ];
        switches.iter().for_each(|name| self.set(name, 1));
        [
            "ANTHROPIC_API_KEY",
            "GEMINI_API_KEY",
            "OPENAI_API_KEY",
            "STAND_IN_KEY",
        ]
        .iter()
        .for_each(|name| self.set(name, "dummy-key-0000"));
        ["ANTHROPIC_BASE_URL", "GOOGLE_GEMINI_BASE_URL"]
            .iter()
            .for_each(|name| self.set(name, url));
        self.set("OPENAI_API_BASE", format!("{url}/v1"));
        self.set("GEMINI_MODEL", "gemini-2.5-pro");
        self.set("LITELLM_LOCAL_MODEL_COST_MAP", "True");
        self.set("npm_config_offline", "true");
        // With a fresh copy of its table of models, aider does not try to fetch one.
        write(
            &home.join(".aider/caches/model_prices_and_context_window.json"),
            r#"{"none": {}}"#,
        );
        let codex = format!(
            "check_for_update_on_startup = false\nmodel_provider = \"stand-in\"\nmodel = \"m\"\n[analytics]\nenabled = false\n[features]\nplugins = false\n[model_providers.stand-in]\n\
             name = \"stand-in\"\nbase_url = \"{url}/v1\"\nenv_key = \"STAND_IN_KEY\"\nwire_api = \"responses\"\nrequest_max_retries = 0\nstream_max_retries = 1\n"
        );
        write(&home.join(".codex/config.toml"), codex);
        let gemini = json!({"security": {"auth": {"selectedType": "gemini-api-key"}}, "privacy": {"usageStatisticsEnabled": false}, "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false, "maxAttempts": 1}});
        write(&home.join(".gemini/settings.json"), gemini.to_string());
        let provider = json!({"s": {"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": format!("{url}/v1"), "apiKey": "dummy"}, "models": {"m": {}}}});
        let opencode = json!({"autoupdate": false, "share": "disabled", "enabled_providers": ["s"], "model": "s/m", "provider": provider});
        write(
            &home.join(".config/opencode/opencode.json"),
            opencode.to_string(),
        );
        self
    }

    /// Puts the toolchain that builds these tests on PATH.
    pub fn with_cargo(mut self) -> Self {
        self.set(
            "PATH",
            format!(
                "{}:{}",
                self.env["PATH"],
                Path::new(env!("CARGO")).parent().unwrap().display()
            ),
        );
        self.set("CARGO_NET_OFFLINE", "true");
        self
    }
}

/// An Ollama server on a port of its own, with the small model as `tiny`.
pub struct Ollama {
    pub host: String,
    server: Child,
}

impl Ollama {
    pub fn start(world: &World, parameters: &str) -> Self {
        world.link("ollama/bin/ollama");
        let host = std::net::TcpListener::bind("127.0.0.1:0")
            .unwrap()
            .local_addr()
            .unwrap()
            .to_string();
        let ollama = |args: &[&str]| {
            let mut command = world.command("ollama", args);
            command
                .env("OLLAMA_HOST", &host)
                .env("OLLAMA_NO_CLOUD", "1");
            command
        };
        let server = ollama(&["serve"])
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let running = Self {
            host: host.clone(),
            server,
        };
        world.wait("ollama", || finish(&mut ollama(&["list"])).code == 0);
        // One thread: several spin as they wait for each other, and crawl on a busy machine.
        let template = "<|im_start|>user\n{{ .Prompt }}<|im_end|>\n<|im_start|>assistant\n";
        let file = world.dir.join("Modelfile");
        write(
            &file,
            format!(
                "FROM {}\nTEMPLATE \"{template}\"\nPARAMETER stop <|im_end|>\nPARAMETER seed 1\nPARAMETER num_thread 1\n{parameters}\n",
                tool("model").display()
            ),
        );
        finish(&mut ollama(&[
            "create",
            "tiny",
            "-f",
            file.to_str().unwrap(),
        ]))
        .exits(0);
        running
    }
}

impl Drop for Ollama {
    fn drop(&mut self) {
        // It stops its model's process only if it is asked nicely.
        super::signal(self.server.id() as i32, nix::sys::signal::SIGTERM);
        let _ = self.server.wait();
    }
}
