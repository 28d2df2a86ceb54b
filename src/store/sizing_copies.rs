//! Where tickets are sized. All of a list are sized at once, so they share one read-only copy. The
//! last job to need it removes it.

use super::files::{self, Lock};
use super::home::Home;
use super::jobs::JobDir;
use super::project::Project;
use std::io;
use std::path::PathBuf;

fn folder(home: &Home, project: &Project) -> PathBuf {
    home.project(project.root()).join("sizing")
}

fn lock(home: &Home, project: &Project) -> io::Result<Lock> {
    std::fs::create_dir_all(home.project(project.root()))?;
    Lock::wait(&folder(home, project).with_extension("lock"))
}

/// Notes that the job uses the copies. Returns their folder, and the lock under which to make one.
pub fn take(home: &Home, project: &Project, job: &JobDir) -> io::Result<(PathBuf, Lock)> {
    let lock = lock(home, project)?;
    files::write(&job.sizing_mark(), "")?;
    Ok((folder(home, project), lock))
}

pub fn give_back(home: &Home, project: &Project, job: &JobDir) -> io::Result<()> {
    if !job.sizing_mark().exists() {
        return Ok(());
    }
    let _lock = lock(home, project)?;
    let uses_them = |uid: String| {
        let other = JobDir::of(home, &uid.as_str().into()).ok()?;
        let is_another = other.path() != job.path() && other.sizing_mark().exists();
        let record = is_another.then(|| other.resume_record())??;
        Some(record.active && record.project == project.root())
    };
    if !files::names(&home.jobs())
        .into_iter()
        .any(|uid| uses_them(uid) == Some(true))
    {
        files::remove(&folder(home, project))?;
    }
    files::remove(&job.sizing_mark())
}
