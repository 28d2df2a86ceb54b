//! Which set of a project's sandboxes a job uses. Jobs that run one after another share a set, and
//! with it its dependencies and build caches. Jobs that run side by side each have their own.

use std::fs;
use std::io;
use std::path::PathBuf;

use super::files::{self, Lock};
use super::home::Home;
use super::jobs::JobDir;
use super::project::Project;
use super::sandboxes;

/// So many sets stay on disk when no job of the project is left to use them.
const KEPT: u32 = 2;

fn lock(home: &Home, project: &Project) -> io::Result<Lock> {
    let folder = home.project(project.root());
    fs::create_dir_all(&folder)?;
    Lock::wait(&folder.join("lanes.lock"))
}

/// Those of the jobs that are running in the project.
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

/// The job's lane, which it takes the first time that it needs a sandbox.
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

/// The last job to leave takes the spare sets into its own temporary folder, which goes with it.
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

/// The project's sets of sandboxes that no running job has taken, and a lock that keeps it so.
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
