//! `aider`. It always exits 0 and prints much besides the reply, so the reply is read from its log
//! of the model's output. It runs with `--no-git`, since it would otherwise stage files in the
//! user's index. As a result it sees only the files that the prompt names.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::Result;

use crate::agent::facts::Facts;
use crate::agent::launch::{Launch, LaunchRequest};
use crate::agent::output::{CallMetadata, Output};
use crate::agent::own_credentials::OwnCredentials;
use crate::agent::vendor::Vendor;
use crate::engine::{Access, Agent, Failure};
use crate::store::env::Env;
use crate::store::files;
use crate::text::{self, pattern};

const HISTORY: &str = "aider-llm.txt";
const FILES_LIMIT: u64 = 150_000;

pub struct Aider;

impl Vendor for Aider {
    fn facts(&self) -> Facts {
        Facts {
            name: "aider",
            install: "pipx install aider-chat",
            login: "export OPENAI_API_KEY=…` or your provider's key, then `aider",
            tested: Some("0.86.2"),
            flags: &[
                "--yes-always",
                "--message-file",
                "--llm-history-file",
                "--edit-format",
                "--dry-run",
                "--no-git",
                "--reasoning-effort",
            ],
            reads_files: false,
            browses: false,
            streams: false,
            prompt_bytes: 200_000,
            account_vars: &["HOME", "OPENAI_API_KEY", "ANTHROPIC_API_KEY"],
            quota_per_model: true,
            detected: false,
            ..Facts::USUAL
        }
    }

    fn logins(&self, env: &Env) -> Vec<PathBuf> {
        vec![env.home(".aider"), env.home(".aider.conf.yml")]
    }

    fn credentials(&self, agent: &Agent, env: &Env) -> OwnCredentials {
        let mut own = OwnCredentials::of_the_provider(agent, env, self.logins(env));
        own.variables.push("AIDER_".into());
        // aider reads its keys from this file too. It runs no command that could read it.
        own.files.push(env.home(".env"));
        own
    }

    fn launch(&self, request: &LaunchRequest, launch: &mut Launch) -> Result<()> {
        let off = [
            "git",
            "analytics",
            "check-update",
            "show-release-notes",
            "show-model-warnings",
            "pretty",
            "stream",
            "fancy-input",
            "detect-urls",
            "suggest-shell-commands",
            "auto-lint",
            "auto-test",
        ];
        launch.args(off.map(|switch| format!("--no-{switch}")));
        launch.args(["--yes-always", "--message-file", "/dev/stdin"]);
        for (flag, file) in [
            ("--llm-history-file", HISTORY),
            ("--chat-history-file", "aider-chat.md"),
            ("--input-history-file", "aider-input"),
        ] {
            launch.args([flag.into(), request.tmp.join(file).to_string_lossy()]);
        }
        let edits = request.access != Access::Read;
        launch.args(if edits {
            &["--edit-format", "diff"][..]
        } else {
            &["--chat-mode", "ask", "--dry-run"]
        });
        let words: BTreeSet<_> = pattern!(r"\w[\w./-]*\.\w+")
            .find_iter(request.prompt)
            .map(|word| word.as_str())
            .collect();
        let mut room = FILES_LIMIT;
        let denied = request.denied.patterns("".as_ref());
        for word in words
            .into_iter()
            .filter(|it| !denied.match_file(it.as_ref()))
        {
            let size = files::inside(request.cwd, word)
                .and_then(std::fs::metadata)
                .ok()
                .filter(|meta| meta.is_file())
                .map(|meta| meta.len());
            if let Some(left) = size.and_then(|size| room.checked_sub(size)) {
                room = left;
                launch.args([if edits { "--file" } else { "--read" }, word]);
            }
        }
        launch.effort("--reasoning-effort", request.agent);
        launch.model_and_extras(request.agent);
        // `--yes-always` also says yes to opening its help pages.
        launch.env.set("BROWSER", "true");
        launch.state = vec![launch.env.home(".aider")];
        Ok(launch.state.iter().try_for_each(std::fs::create_dir_all)?)
    }

    fn read(&self, output: &Output, heard: &mut CallMetadata) -> Result<String, Failure> {
        let path = output
            .env
            .get("TMPDIR")
            .and_then(|tmp| files::inside(tmp.as_ref(), HISTORY).ok());
        let history = path
            .and_then(|path| files::read_text(&path, 16_000_000).ok()?)
            .unwrap_or_default();
        let last = history
            .rsplit_once("\nLLM RESPONSE ")
            .map_or("", |(_, last)| last);
        let reply = text::list(
            last.lines()
                .filter_map(|line| line.strip_prefix("ASSISTANT ")),
            "\n",
        );
        let printed = output
            .text()
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(" ");
        heard.cost_usd = pattern!(r"message, \$([\d.]*\d) session")
            .captures_iter(&printed)
            .last()
            .and_then(|found| found[1].parse().ok());
        match printed.rfind("litellm.") {
            _ if !reply.trim().is_empty() => Ok(reply),
            Some(start) => Err(output.failure(&printed[start..])),
            None => Err(output.silent_failure()),
        }
    }
}
