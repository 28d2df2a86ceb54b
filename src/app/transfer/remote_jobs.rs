//! The jobs that a git remote has, by name, and the checkout that they are sent from or taken to.

use anyhow::{Context, Result, bail, ensure};

use super::bundle::JobBundle;
use crate::app::session::Session;
use crate::app::shared::checkout::Checkout;
use crate::engine::{CommitId, JobUid};
use crate::text;
use crate::workspace::landing::{RemoteJobRefs, UsersGit};

/// How much of a job's uid is in its name on the remote.
const ID_LENGTH: usize = 8;

/// The jobs on a remote, and the checkout that they are sent from or taken to.
pub struct RemoteJobs<'a> {
    pub checkout: &'a Checkout,
    pub refs: RemoteJobRefs<'a>,
}

/// Reads the remote's list of jobs, and runs `work` on it. A lock lets only one `send`, `take` or
/// `land` work on a checkout at a time.
pub fn with_remote<T>(
    session: &Session,
    remote: Option<&str>,
    work: impl FnOnce(&RemoteJobs) -> Result<T>,
) -> Result<T> {
    session.refuse_agents("move a job")?;
    let checkout = Checkout::open(session, &session.project()?)?;
    ensure!(
        !checkout.repo.private,
        "a job travels through a git remote, and this folder is in no repository; work in a clone"
    );
    let waiting = || session.progress("waiting for another `send`, `take` or `land` to end");
    let git = UsersGit::lock(&checkout.repo, &checkout.env, waiting)?;
    work(&RemoteJobs {
        checkout: &checkout,
        refs: RemoteJobRefs::read(&git, remote)?,
    })
}

pub fn id_of(uid: &JobUid) -> &str {
    text::head(uid.as_str(), ID_LENGTH)
}

/// Splits a job's name on the remote into its slug and its id.
pub fn parts_of(name: &str) -> (&str, &str) {
    name.rsplit_once('-').unwrap_or((name, ""))
}

impl RemoteJobs<'_> {
    /// The name under which the remote has this job.
    pub fn name_of(&self, uid: &JobUid) -> Option<&String> {
        let mut names = self.refs.jobs.keys();
        names.find(|name| parts_of(name).1 == id_of(uid))
    }

    /// Returns the full name of the job that the user means by a name, a slug or an id.
    pub fn pick(&self, wanted: &str) -> Result<&String> {
        let is_meant = |name: &&String| {
            let (slug, id) = parts_of(name);
            [name.as_str(), slug, id].contains(&wanted)
        };
        let meant: Vec<_> = self.refs.jobs.keys().filter(is_meant).collect();
        let (remote, wanted) = (&self.refs.remote, text::line(wanted, 80));
        match meant[..] {
            [name] => Ok(name),
            [] => {
                bail!("{remote} has no job \"{wanted}\"; `paircode take` lists those that it has")
            }
            _ => bail!(
                "{remote} has several jobs \"{wanted}\"; name one of {}",
                text::list(meant, ", ")
            ),
        }
    }

    pub fn fetch(&self, name: &str) -> Result<(CommitId, JobBundle)> {
        let commit = self.refs.jobs.get(name).context("it is gone")?;
        self.refs.fetch(name)?;
        let files = self.checkout.repo.unpack(commit);
        let parcel = files.and_then(JobBundle::from_files);
        let parcel = parcel.with_context(|| format!("cannot read {name}"))?;
        Ok((commit.clone(), parcel))
    }

    /// Returns a `paircode` command in backticks, with `--remote` added if it is needed.
    pub fn command(&self, words: &str) -> String {
        match self.refs.remote.as_str() {
            "origin" => format!("`paircode {words}`"),
            remote => format!("`paircode {words} --remote {remote}`"),
        }
    }
}
