//! `ollama run`. It opens no file and edits none, and it cuts a long prompt without a word, so each
//! model is run through a derived one whose context size is known.

use anyhow::{Context, Result, bail};

use crate::agent::facts::Facts;
use crate::agent::launch::{Launch, Request};
use crate::agent::output::{Heard, Output};
use crate::agent::profile::{Payer, Profile, Unreachable};
use crate::agent::program::ask;
use crate::agent::vendor::Vendor;
use crate::engine::{Agent, Failure, FailureKind};
use crate::store::env::Env;
use crate::text::{self, pattern};

/// More costs memory that a laptop may not have; `max_prompt_bytes` raises it.
const USUAL_CONTEXT: usize = 16_384;
/// Prose has about four, code three.
const BYTES_PER_TOKEN: usize = 3;
const DERIVED: &str = "paircode-";

pub struct Ollama;

fn at_host(agent: &Agent, env: &Env) -> Env {
    let mut env = env.clone();
    if let Some(host) = &agent.options.host {
        env.set("OLLAMA_HOST", host);
    }
    env
}

/// The number after a label in `ollama show` or in the statistics of `--verbose`.
fn number_after(text: &str, label: &str) -> Option<usize> {
    let (_, rest) = text.split_once(label)?;
    rest.trim_start_matches([':', ' ', '\t'])
        .split_whitespace()
        .next()?
        .parse::<f64>()
        .ok()
        .filter(|number| *number > 0.0)
        .map(|number| number as usize)
}

impl Vendor for Ollama {
    fn facts(&self) -> Facts {
        Facts {
            name: "ollama",
            install: "brew install ollama`, or see `ollama.com/download",
            login: "ollama signin",
            reads_files: false,
            edits: false,
            streams: false,
            takes_schema: true,
            account_vars: &["OLLAMA_HOST"],
            // A server answers one at a time, and the rest would spend their timeout in its queue.
            calls_at_once: 1,
            ..Facts::USUAL
        }
    }

    fn profile(&self, agent: &Agent, env: &Env) -> Result<Profile> {
        let env = &at_host(agent, env);
        let (serving, list) = ask(self.facts(), agent, env, &["list"])?;
        if !serving {
            let host = env.get("OLLAMA_HOST").unwrap_or("its usual address");
            let why = format!("no Ollama server answers at {host}; start one with `ollama serve`");
            return Err(Unreachable(why).into());
        }
        let rows = list
            .lines()
            .skip_while(|line| !line.starts_with("NAME"))
            .skip(1);
        let models: Vec<_> = rows
            .filter_map(|line| {
                Some((
                    line.split_whitespace().next()?,
                    line.split_whitespace().nth(1)?,
                ))
            })
            .collect();
        let is = |name: &str, wanted: &str| {
            name.eq_ignore_ascii_case(wanted)
                || name.eq_ignore_ascii_case(&format!("{wanted}:latest"))
        };
        // `run` would start a download of a model that is missing.
        let (model, id) = match &agent.options.model {
            Some(wanted) => models
                .iter()
                .find(|(name, _)| is(name, wanted))
                .with_context(|| {
                    format!("Ollama has no model {wanted}; run `ollama pull {wanted}`")
                })?,
            None => models
                .iter()
                .find(|(name, _)| !name.starts_with(DERIVED) && !name.contains("embed"))
                .context("Ollama has no model; run `ollama pull qwen2.5-coder:7b`")?,
        };
        let (_, about) = ask(self.facts(), agent, env, &["show", model])?;
        let wanted = agent
            .options
            .max_prompt_bytes
            .map(|bytes| (bytes / BYTES_PER_TOKEN * 4 / 3).max(2048));
        let context = wanted
            .or(number_after(&about, "num_ctx"))
            .unwrap_or(USUAL_CONTEXT)
            .min(number_after(&about, "context length").unwrap_or(usize::MAX));
        let reply = number_after(&about, "num_predict")
            .unwrap_or(usize::MAX)
            .min(context / 4);
        let derived = format!("{DERIVED}{}:{context}", id.to_lowercase());
        if !models.iter().any(|(name, _)| *name == derived) {
            let file = tempfile::NamedTempFile::new()?;
            std::fs::write(
                &file,
                format!(
                    "FROM {model}\nPARAMETER num_ctx {context}\nPARAMETER num_predict {reply}\n"
                ),
            )?;
            if let (false, said) = ask(
                self.facts(),
                agent,
                env,
                &["create", &derived, "-f", &file.path().to_string_lossy()],
            )? {
                bail!(
                    "`ollama create` could not set the context size of {model} ({}); check the \
                     server's log",
                    text::line(text::tail(&said, 200), 200)
                );
            }
        }
        let room = ((context - reply) * BYTES_PER_TOKEN)
            .min(agent.options.max_prompt_bytes.unwrap_or(usize::MAX));
        let (model, run_as) = (Some(model.to_string()), Some(derived));
        Ok(Profile {
            payer: Payer::Local,
            model,
            run_as,
            context_tokens: Some(context),
            prompt_bytes: Some(room),
            ..Profile::default()
        })
    }

    fn launch(&self, request: &Request, launch: &mut Launch) -> Result<()> {
        // Word wrap puts cursor codes into a pipe.
        launch.args(["run", "--nowordwrap", "--hidethinking", "--verbose"]);
        launch.args(
            request
                .schema
                .iter()
                .flat_map(|schema| ["--format".into(), schema.to_string()]),
        );
        launch.args(&request.agent.options.args);
        launch.args([request
            .profile
            .run_as
            .as_ref()
            .context("no model was chosen")?]);
        launch.env = at_host(request.agent, &launch.env);
        launch.state = vec![launch.env.home(".ollama")];
        Ok(())
    }

    fn read(&self, output: &Output, heard: &mut Heard) -> Result<String, Failure> {
        if !output.succeeded() {
            return Err(output.silent_failure());
        }
        let stats = text::clean(&output.exit.stderr);
        let read = number_after(&stats, "prompt eval count");
        let written = pattern!(r"(?m)^eval count.*")
            .find(&stats)
            .and_then(|line| number_after(line.as_str(), "count"));
        heard.tokens = read.map(|read| (read + written.unwrap_or(0)) as u64);
        heard.cost_usd = Some(0.0);
        match (read, output.profile.context_tokens) {
            (Some(read), Some(context)) if read + 8 >= context => Err(Failure::new(
                FailureKind::TooLong,
                format!(
                    "the prompt filled the model's context of {context} tokens, so part of it was \
                     dropped"
                ),
            )),
            _ => Ok(output.text()),
        }
    }
}
