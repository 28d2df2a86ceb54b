//! Runs the user's git filters safely for the files of a copy.
//!
//! Git starts a filter in the working tree, with paircode's rights. A filter that names a project
//! script would then run an agent's version of it. So a copy's filters start in the checkout.

use super::git::Git;
use crate::store::env::Env;

const PROGRAMS: &str = r"^filter\..*\.(clean|smudge|process)$";
const CHECKOUT: &str = "PAIRCODE_CHECKOUT";

/// The configured filters: each setting's key, and its command.
#[derive(Clone, Default)]
pub(super) struct Filters(Vec<(String, String)>);

impl Filters {
    pub fn configured(git: Git) -> Self {
        // `git config` fails when no setting matches.
        let listed = git.args(["config", "-z", "--get-regexp", PROGRAMS]).list();
        let read = |record: Vec<u8>| {
            let record = String::from_utf8(record).ok()?;
            let (key, command) = record.split_once('\n')?;
            Some((key.to_owned(), command.to_owned()))
        };
        Self(
            listed
                .unwrap_or_default()
                .into_iter()
                .filter_map(read)
                .collect(),
        )
    }

    pub fn commands(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|(_, command)| command.as_str())
    }

    /// Returns the git arguments that make each filter start in `checkout`, and sets the variables
    /// that they need in `env`.
    pub fn start_in(&self, checkout: &std::path::Path, env: &mut Env) -> Vec<String> {
        env.set(CHECKOUT, checkout.to_string_lossy());
        let enter = format!(r#"cd "${CHECKOUT}" || exit; export GIT_WORK_TREE="$PWD";"#);
        let mut arguments = vec![];
        for (number, (key, command)) in self.0.iter().enumerate() {
            let variable = format!("PAIRCODE_FILTER_{number}");
            // An empty command switches its filter off.
            let enter = if command.is_empty() { "" } else { &enter };
            env.set(&variable, format!("{enter}{command}"));
            // Unlike `-c`, `--config-env` accepts a key that contains `=`.
            arguments.push(format!("--config-env={key}={variable}"));
        }
        arguments
    }
}
