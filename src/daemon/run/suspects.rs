//! The variables, paths and sockets that a confined run of the tests may lack. Of each kind, the
//! narrowest come first.

use std::collections::BTreeSet;
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::Result;

use super::worker::Worker;
use crate::agent::credentials::{self, SecretsFor};
use crate::agent::rules::Rules;
use crate::engine::{DiagnosisSpec, Need, Suspect};
use crate::store::env::Env;
use crate::store::files;
use crate::text::pattern;

const CONTAINER_SOCKETS: &[&str] = &["/var/run/docker.sock", "/run/podman/podman.sock"];
/// The folders in which programs usually keep their state. Relative paths start at the home folder.
const PLACES_FOR_STATE: &[&str] = &[
    ".config",
    ".cache",
    ".local/share",
    ".local/state",
    "",
    "/var/tmp",
    "/tmp",
];
/// How long ago the run in the checkout may have ended.
const SINCE_THAT_RUN: Duration = Duration::from_secs(30);

pub fn besides_files(worker: &Worker, rules: &Rules, spec: &DiagnosisSpec) -> Result<Vec<Suspect>> {
    let search = SuspectSearch {
        env: &worker.context.env,
        output: &spec.failed.output,
        checkout: &worker.checkout()?.top,
        own_folder: worker.context.home.root(),
    };
    let given = worker.env_of_command(worker.checkout()?, SecretsFor::Tests)?;
    let all = worker.env_in_copy(worker.checkout()?)?;
    let withheld = all.0.into_keys().filter(|name| !given.0.contains_key(name));
    let mut suspects: Vec<_> = withheld
        .map(|name| Suspect {
            is_named: search.output.contains(&name),
            need: Need::Env(name),
        })
        .collect();
    suspects.push(Suspect {
        need: Need::OwnHome,
        is_named: false,
    });
    suspects.extend(search.readable(rules));
    suspects.extend(search.sockets());
    let took = Duration::try_from_secs_f64(spec.original.seconds).unwrap_or_default();
    suspects.extend(search.writable(SystemTime::now() - took - SINCE_THAT_RUN));
    let mut seen = BTreeSet::new();
    suspects.retain(|suspect| seen.insert(suspect.need.clone()));
    Ok(suspects)
}

struct SuspectSearch<'a> {
    env: &'a Env,
    /// The output of the failing run.
    output: &'a str,
    checkout: &'a Path,
    own_folder: &'a Path,
}

impl SuspectSearch<'_> {
    fn named_paths(&self) -> Vec<PathBuf> {
        let paths = pattern!(r"(?:^|[^\w.-])/*(/[\w.@+-][\w.@+/-]*)").captures_iter(self.output);
        let paths = paths.map(|found| PathBuf::from(found[1].trim_end_matches(['.', '/'])));
        paths
            .filter(|path| !path.starts_with(self.own_folder))
            .collect()
    }

    fn suspect(&self, need: fn(String) -> Need, path: &Path, is_named: bool) -> Suspect {
        let (in_project, in_home) = (
            path.strip_prefix(self.checkout),
            path.strip_prefix(self.env.home("")),
        );
        let written = match (in_project, in_home) {
            (Err(_), Ok(rest)) => format!("~/{}", rest.display()),
            _ => path.display().to_string(),
        };
        Suspect {
            need: need(written),
            is_named,
        }
    }

    fn readable(&self, rules: &Rules) -> Vec<Suspect> {
        let mut hidden = credentials::users_files(self.env);
        hidden.extend(credentials::registry_files(self.env));
        hidden.extend(credentials::logins(self.env));
        hidden.extend(rules.denied.paths_outside());
        hidden.push(self.checkout.into());
        hidden.retain(|path| path.exists());
        let is_hidden =
            |path: &&PathBuf| path.exists() && hidden.iter().any(|it| path.starts_with(it));
        let named = self.named_paths();
        let named = named
            .iter()
            .filter(is_hidden)
            .map(|path| self.suspect(Need::Readable, path, true));
        named
            .chain(
                hidden
                    .iter()
                    .map(|path| self.suspect(Need::Readable, path, false)),
            )
            .collect()
    }

    fn sockets(&self) -> Vec<Suspect> {
        let in_variables = self
            .env
            .0
            .values()
            .map(|it| it.rsplit([':', '=']).next().unwrap_or(it));
        let others = CONTAINER_SOCKETS
            .iter()
            .copied()
            .chain(in_variables)
            .map(PathBuf::from);
        let named = self.named_paths().into_iter().map(|path| (path, true));
        let is_socket = |path: &Path| {
            path.is_absolute() && path.metadata().is_ok_and(|it| it.file_type().is_socket())
        };
        let all = named
            .chain(others.map(|path| (path, false)))
            .filter(|(path, _)| is_socket(path));
        all.map(|(path, is_named)| self.suspect(Need::Socket, &path, is_named))
            .collect()
    }

    /// Returns the paths that the tests may need to write to. First come those that the failing run
    /// names, then those that changed since the run in the checkout began.
    fn writable(&self, since: SystemTime) -> Vec<Suspect> {
        let mut suspects = vec![];
        let lines = self.output.lines();
        let denials = pattern!(r"(?i)denied|EACCES|not permitted|read-?only|unable to|cannot");
        let complaints: String = lines.filter(|line| denials.is_match(line)).collect();
        for path in self
            .named_paths()
            .iter()
            .filter(|it| complaints.contains(&*it.to_string_lossy()))
        {
            // A test that removes or recreates a file needs the folder that holds it.
            let existing = path.ancestors().filter(|it| it.exists()).take(2);
            suspects.extend(existing.map(|it| (it.to_owned(), true)));
        }
        let is_new = |path: &Path| {
            path.metadata()
                .and_then(|it| it.modified())
                .is_ok_and(|it| it >= since)
        };
        let places: Vec<_> = PLACES_FOR_STATE
            .iter()
            .map(|place| self.env.home(place).components().collect::<PathBuf>())
            .collect();
        for place in &places {
            let entries = files::names(place).into_iter().map(|name| place.join(name));
            let has_news = |entry: &PathBuf| {
                is_new(entry) || files::names(entry).iter().any(|it| is_new(&entry.join(it)))
            };
            let holds_a_place = |entry: &PathBuf| places.iter().any(|it| it.starts_with(entry));
            suspects.extend(
                entries
                    .filter(|it| !holds_a_place(it) && has_news(it))
                    .map(|it| (it, false)),
            );
        }
        suspects.extend(
            places
                .into_iter()
                .filter(|it| is_new(it))
                .map(|it| (it, false)),
        );
        let is_too_wide =
            |path: &Path| self.env.home("").starts_with(path) && !path.ends_with("tmp");
        let is_guarded =
            |path: &Path| path.starts_with(self.checkout) || path.starts_with(self.own_folder);
        suspects.retain(|(path, _)| !is_too_wide(path) && !is_guarded(path));
        suspects
            .iter()
            .map(|(path, is_named)| self.suspect(Need::Writable, path, *is_named))
            .collect()
    }
}
