//! Learns the values of the user's secrets, so that they are recognized wherever they appear.

use std::path::PathBuf;

use super::credentials::{logins, registry_files, users_files};
use super::vendors::names;
use crate::store::env::Env;
use crate::store::{Home, Project, concealed, files, peers_file, secrets};
use crate::workspace::credentials::{self, start_of};

/// The most secret values to take from files. More would slow down every line of output.
const MOST_FROM_FILES: usize = 500;

/// Adds to `env` the secrets in the variables, the project's credential files, the user's logins
/// and the agents' arguments. A value that the project has committed is not a secret.
pub fn learn_secrets(env: &mut Env, home: &Home, project: &Project) {
    let mut sources = credentials::files_below(project.root());
    let folders = [logins(env), users_files(env)].concat();
    sources.extend(folders.into_iter().flat_map(files_with_a_login));
    sources.extend(registry_files(env));
    let texts: Vec<_> = sources.iter().map(|file| start_of(file)).collect();
    let before = env.clone();
    let variables = before.0.iter();
    let mut possible: Vec<_> = variables
        .filter_map(|(name, value)| secrets::possible_in(name, value))
        .collect();
    let known = before.secrets();
    possible.retain(|value| known.values().all(|it| it != *value));
    possible.extend(
        texts
            .iter()
            .flat_map(|text| secrets::possible_in_file(text))
            .take(MOST_FROM_FILES),
    );
    let public = credentials::committed(env, project.root(), &possible);
    env.know(
        possible
            .into_iter()
            .filter(|value| !public.contains(*value)),
    );

    // A roster that cannot be read is skipped, since it starts no agent.
    let rosters = [
        peers_file::read(project, &names()),
        peers_file::read_users(home, &names()),
    ];
    for agent in rosters.iter().flatten().flat_map(|roster| roster.all()) {
        env.know(concealed::in_arguments(&agent.options.command));
        env.know(concealed::in_arguments(&agent.options.args));
    }
}

fn files_with_a_login(folder: PathBuf) -> Vec<PathBuf> {
    let holds_one = crate::text::pattern!(r"cred|auth|^\.env$");
    let names = files::names(&folder).into_iter();
    names
        .filter(|name| holds_one.is_match(name))
        .map(|name| folder.join(name))
        .collect()
}
