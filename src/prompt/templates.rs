//! The built-in templates, and a project's replacements for them.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use anyhow::{Result, anyhow, bail};
use minijinja::Environment;
use serde_json::{Map, Value};

use crate::store::Project;
use crate::text;

macro_rules! built_in {
    ($($name:literal),+) => { &[$(($name, include_str!(concat!("../../prompts/", $name)))),+] };
}

const BUILT_IN: &[(&str, &str)] = built_in!(
    "_answers.md",
    "_findings.md",
    "_focus.md",
    "_goal.md",
    "_reply.md",
    "_summary.md",
    "crux.md",
    "draft.md",
    "final.md",
    "repair.md",
    "review.md",
    "revise.md",
    "route.md",
    "split.md",
    "verdict.md"
);

/// The compiled prompt templates of a project.
pub struct Templates(Environment<'static>);

impl Templates {
    /// Loads the built-in templates with a project's `replacements`, which are keyed by file name.
    pub fn with(replacements: &BTreeMap<String, String>) -> Result<Self> {
        static COMPILED: LazyLock<Result<Environment, minijinja::Error>> = LazyLock::new(built_in);
        let mut environment = COMPILED
            .as_ref()
            .map_err(|error| anyhow!("{error}"))?
            .clone();
        let names: Vec<_> = BUILT_IN.iter().map(|(name, _)| *name).collect();
        for (name, source) in replacements {
            if !names.contains(&name.as_str())
                && let Some(meant) = text::closest(name, &names)
            {
                bail!(
                    "{}/prompts/{name} replaces no prompt; did you mean \"{meant}\"?",
                    Project::DIR
                );
            }
            environment
                .add_template_owned(name.clone(), source.clone())
                .map_err(explain)?;
        }
        Ok(Self(environment))
    }

    pub(super) fn render(&self, name: &str, values: &Map<String, Value>) -> Result<String> {
        self.0
            .get_template(name)
            .and_then(|template| template.render(minijinja::value::Serde(values)))
            .map_err(explain)
    }
}

fn built_in() -> Result<Environment<'static>, minijinja::Error> {
    let mut environment = Environment::new();
    let syntax = minijinja::syntax::SyntaxConfig::builder()
        .trim_blocks(true)
        .keep_trailing_newline(true)
        .build()?;
    environment.set_syntax(syntax);
    BUILT_IN
        .iter()
        .try_for_each(|(name, source)| environment.add_template(name, source))?;
    Ok(environment)
}

fn explain(error: minijinja::Error) -> anyhow::Error {
    let (name, line) = (error.name().unwrap_or_default(), error.line().unwrap_or(1));
    let cause = error
        .detail()
        .map_or_else(|| error.kind().to_string(), String::from);
    anyhow!(
        "{}/prompts/{name}:{line}: {cause}; mend it, or remove the file to use the built-in prompt",
        Project::DIR
    )
}
