//! Which set of a project's sandboxes a job uses. Jobs that run one after another share a set, and
//! with it its dependencies and build caches. Jobs that run side by side each have their own.

use std::fs;
use std::io;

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
    let jobs = JobDir::all(home).into_iter();
    let here = jobs.filter(|(_, ticket)| ticket.active && ticket.project == project.root());
    here.filter_map(|(job, _)| files::read_json(&job.lane()))
        .collect()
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
    for name in files::names(&home.project(project.root())) {
        let lane = name
            .strip_prefix(sandboxes::SET)
            .and_then(|lane| lane.parse().ok());
        if let Some(lane) = lane.filter(|lane| *lane >= KEPT) {
            fs::create_dir_all(job.tmp())?;
            fs::rename(
                sandboxes::set(home, project, lane),
                job.tmp().join(name + "~"),
            )?;
        }
    }
    Ok(())
}
