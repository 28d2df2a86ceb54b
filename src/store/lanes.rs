//! Assigns each job a lane: the number of the set of sandboxes that it uses. Jobs that run one
//! after another share a set, with its dependencies and build caches. Parallel jobs each have their
//! own.

use std::fs;
use std::io;
use std::path::PathBuf;

use super::files::{self, Lock};
use super::home::Home;
use super::jobs::JobDir;
use super::project::Project;
use super::sandboxes;

/// How many sets stay on disk when the project has no running job.
const KEPT: u32 = 2;

fn lock(home: &Home, project: &Project) -> io::Result<Lock> {
    let folder = home.project(project.root());
    fs::create_dir_all(&folder)?;
    Lock::wait(&folder.join("lanes.lock"))
}

/// Returns the lanes of the jobs that are running in the project.
fn taken(home: &Home, project: &Project) -> Vec<u32> {
    let lane_here = |uid: String| {
        let job = JobDir::of(home, &uid.as_str().into()).ok()?;
        let lane = files::read_json(&job.lane())?;
        let ticket = job.resume_record()?;
        (ticket.active && ticket.project == project.root()).then_some(lane)
    };
    let uids = files::names(&home.jobs()).into_iter();
    uids.filter_map(lane_here).collect()
}

/// Returns the job's lane. A job takes one the first time that it needs a sandbox.
pub fn take(home: &Home, project: &Project, job: &JobDir) -> io::Result<u32> {
    if let Some(lane) = files::read_json(&job.lane()) {
        return Ok(lane);
    }
    let _lock = lock(home, project)?;
    if let Some(lane) = files::read_json(&job.lane()) {
        return Ok(lane);
    }
    let taken = taken(home, project);
    let lane = (0..).find(|lane| !taken.contains(lane)).unwrap_or_default();
    files::write_json(&job.lane(), &lane)?;
    Ok(lane)
}

/// Frees the job's lane. The last job to leave moves the spare sets into its temporary folder, so
/// that they are removed with it.
pub fn give_back(home: &Home, project: &Project, job: &JobDir) -> io::Result<()> {
    if !job.lane().exists() {
        return Ok(());
    }
    let _lock = lock(home, project)?;
    files::remove(&job.lane())?;
    if !taken(home, project).is_empty() {
        return Ok(());
    }
    for lane in all(home, project).filter(|lane| *lane >= KEPT) {
        fs::create_dir_all(job.tmp())?;
        let aside = job.tmp().join(format!("{}{lane}~", sandboxes::SET));
        fs::rename(sandboxes::set(home, project, lane), aside)?;
    }
    Ok(())
}

/// Returns the sets of sandboxes that no running job has taken, and a lock that keeps them free.
pub fn spare_sets(home: &Home, project: &Project) -> io::Result<(Vec<PathBuf>, Lock)> {
    let lock = lock(home, project)?;
    let taken = taken(home, project);
    let spare = all(home, project).filter(|lane| !taken.contains(lane));
    let sets = spare.map(|lane| sandboxes::set(home, project, lane));
    Ok((sets.collect(), lock))
}

fn all(home: &Home, project: &Project) -> impl Iterator<Item = u32> + use<> {
    let names = files::names(&home.project(project.root())).into_iter();
    names.filter_map(|name| name.strip_prefix(sandboxes::SET)?.parse().ok())
}
