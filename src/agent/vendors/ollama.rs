//! `ollama run`. It cannot open or edit files. It silently cuts a long prompt, so each local model
//! is run through a derived model whose context size is known.

use anyhow::{Context, Result, bail};

use crate::agent::facts::Facts;
use crate::agent::launch::{Launch, LaunchRequest};
use crate::agent::output::{CallMetadata, Output};
use crate::agent::profile::{Payer, Profile, Unreachable};
use crate::agent::program::ask;
use crate::agent::vendor::Vendor;
use crate::engine::{Agent, Effort, Failure, FailureKind};
use crate::store::env::Env;
use crate::text::{self, pattern};

/// The default context size in tokens. More needs memory that a laptop may not have;
/// `max_prompt_bytes` raises it.
const USUAL_CONTEXT: usize = 16_384;
/// A low estimate of the bytes in a token. Prose has about four, and code three.
const BYTES_PER_TOKEN: usize = 3;
/// The billions of parameters that a local model needs to join other agents without being named. A
/// reviewer that is much weaker than the writer is worse than no reviewer.
const CAPABLE_BILLIONS: f64 = 30.0;
const DERIVED: &str = "paircode-";

pub struct Ollama;

fn at_host(agent: &Agent, env: &Env) -> Env {
    let mut env = env.clone();
    if let Some(host) = &agent.options.host {
        env.set("OLLAMA_HOST", host);
    }
    env
}

/// Returns the number after a label in `ollama show` or in the statistics of `--verbose`.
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

fn is_in_the_cloud(model: &str) -> bool {
    model.ends_with(":cloud") || model.ends_with("-cloud")
}

/// Returns the profile of a cloud model. It gets its whole context, so it needs no derived model.
fn cloud_profile(agent: &Agent, model: &str, about: &str) -> Profile {
    let context = number_after(about, "context length").unwrap_or(USUAL_CONTEXT);
    let room = context / 4 * 3 * BYTES_PER_TOKEN;
    let limit = agent.options.max_prompt_bytes;
    Profile {
        payer: Payer::OllamaAccount,
        model: Some(model.into()),
        run_as: Some(model.into()),
        context_tokens: Some(context),
        prompt_bytes: Some(room.min(limit.unwrap_or(Facts::USUAL.prompt_bytes))),
        ..Profile::default()
    }
}

/// Reads a model's size from the output of `ollama show`.
fn billions_of_parameters(about: &str) -> Option<f64> {
    let found = pattern!(r"(?m)^\s*parameters\s+([\d.]+)([MBT])").captures(about)?;
    let unit = match &found[2] {
        "M" => 0.001,
        "B" => 1.0,
        _ => 1000.0,
    };
    Some(found[1].parse::<f64>().ok()? * unit)
}

/// A model that the server has.
struct ServedModel {
    name: String,
    id: String,
}

impl Ollama {
    fn list(&self, agent: &Agent, env: &Env) -> Result<Vec<ServedModel>> {
        let (serving, list) = ask(self.facts(), agent, env, &["list"])?;
        if !serving {
            let host = env.get("OLLAMA_HOST").unwrap_or("its usual address");
            let why = format!("no Ollama server answers at {host}; start one with `ollama serve`");
            return Err(Unreachable(why).into());
        }
        let rows = list.lines().skip_while(|line| !line.starts_with("NAME"));
        let listed = |row: &str| {
            let mut cells = row.split_whitespace().map(String::from);
            Some(ServedModel {
                name: cells.next()?,
                id: cells.next()?,
            })
        };
        Ok(rows.skip(1).filter_map(listed).collect())
    }
}

/// Picks the agent's model from those on the server. A missing model is an error, since `run` would
/// start to download it.
fn choose<'a>(agent: &Agent, models: &'a [ServedModel]) -> Result<&'a ServedModel> {
    let Some(wanted) = &agent.options.model else {
        let writes =
            |it: &&ServedModel| !it.name.starts_with(DERIVED) && !it.name.contains("embed");
        let first = models.iter().find(writes);
        return first.context("Ollama has no model; run `ollama pull qwen2.5-coder:7b`");
    };
    let names = [wanted.clone(), format!("{wanted}:latest")];
    let is_wanted = |it: &&ServedModel| names.iter().any(|name| it.name.eq_ignore_ascii_case(name));
    let found = models.iter().find(is_wanted);
    found.with_context(|| format!("Ollama has no model {wanted}; run `ollama pull {wanted}`"))
}

impl Vendor for Ollama {
    fn facts(&self) -> Facts {
        Facts {
            name: "ollama",
            keys: &["OLLAMA_"],
            install: "brew install ollama`, or see `ollama.com/download",
            login: "ollama signin",
            tested: Some("0.24.0"),
            help: &["run", "--help"],
            flags: &[
                "--nowordwrap",
                "--hidethinking",
                "--verbose",
                "--format",
                "--think",
            ],
            browses: false,
            reads_files: false,
            edits: false,
            streams: false,
            takes_schema: true,
            account_vars: &["OLLAMA_HOST"],
            // A server answers one call at a time. Others would spend their timeout in its queue.
            calls_at_once: 1,
            ..Facts::USUAL
        }
    }

    fn weakness(&self, agent: &Agent, env: &Env) -> Option<String> {
        let env = &at_host(agent, env);
        let models = self.list(agent, env).ok()?;
        let model = &choose(agent, &models).ok()?.name;
        let (_, about) = ask(self.facts(), agent, env, &["show", model]).ok()?;
        let is_large = billions_of_parameters(&about).is_some_and(|it| it >= CAPABLE_BILLIONS);
        (!is_large && !is_in_the_cloud(model)).then(|| {
            format!("{model} is a local model of under {CAPABLE_BILLIONS} billion parameters")
        })
    }

    fn profile(&self, agent: &Agent, env: &Env) -> Result<Profile> {
        let env = &at_host(agent, env);
        let models = self.list(agent, env)?;
        let ServedModel { name: model, id } = choose(agent, &models)?;
        let (_, about) = ask(self.facts(), agent, env, &["show", model])?;
        if is_in_the_cloud(model) {
            return Ok(cloud_profile(agent, model, &about));
        }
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
        if !models.iter().any(|it| it.name == derived) {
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

    fn logins(&self, env: &Env) -> Vec<std::path::PathBuf> {
        vec![env.home(".ollama/id_ed25519")]
    }

    fn launch(&self, request: &LaunchRequest, launch: &mut Launch) -> Result<()> {
        // Word wrap puts cursor codes into a pipe.
        launch.args(["run", "--nowordwrap", "--hidethinking", "--verbose"]);
        launch.args(
            request
                .schema
                .iter()
                .flat_map(|schema| ["--format".into(), schema.to_string()]),
        );
        let thinking = request.agent.options.effort.map(|it| it.min(Effort::High));
        launch.args(thinking.map(|effort| format!("--think={effort}")));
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

    fn read(&self, output: &Output, heard: &mut CallMetadata) -> Result<String, Failure> {
        if !output.succeeded() {
            return Err(output.silent_failure());
        }
        let stats = text::clean(&output.exit.stderr);
        let read = number_after(&stats, "prompt eval count");
        let written = pattern!(r"(?m)^eval count.*")
            .find(&stats)
            .and_then(|line| number_after(line.as_str(), "count"));
        heard.tokens = read.map(|read| (read + written.unwrap_or(0)) as u64);
        heard.cost_usd = (output.profile.payer == Payer::Local).then_some(0.0);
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
