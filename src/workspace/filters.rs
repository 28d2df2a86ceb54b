//! The user's git filters, as they run for the files of a copy.
//!
//! Git starts a filter in the working tree, with our rights. One that names a script of the project
//! would run an agent's version of it, so for a copy each is started in the checkout.

use super::git::Git;
use crate::store::env::Env;

const PROGRAMS: &str = r"^filter\..*\.(clean|smudge|process)$";
const CHECKOUT: &str = "PAIRCODE_CHECKOUT";

/// Each setting's key, and its command.
#[derive(Clone, Default)]
pub(super) struct Filters(Vec<(String, String)>);

impl Filters {
    pub fn configured(git: Git) -> Self {
        // It fails when there is no such setting.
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

    /// Returns the arguments for git that do so, and adds to `env` what those refer to.
    pub fn start_in(&self, checkout: &std::path::Path, env: &mut Env) -> Vec<String> {
        env.set(CHECKOUT, checkout.to_string_lossy());
        let enter = format!(r#"cd "${CHECKOUT}" || exit; export GIT_WORK_TREE="$PWD";"#);
        let mut arguments = vec![];
        for (number, (key, command)) in self.0.iter().enumerate() {
            let variable = format!("PAIRCODE_FILTER_{number}");
            // An empty command switches its filter off.
            let enter = if command.is_empty() { "" } else { &enter };
            env.set(&variable, format!("{enter}{command}"));
            // Unlike `-c`, this takes a key with a `=` in it.
            arguments.push(format!("--config-env={key}={variable}"));
        }
        arguments
    }
}
