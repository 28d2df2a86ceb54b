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

fn active_jobs(home: &Home, project: &Project) -> impl Iterator<Item = JobDir> {
    let is_active_here = |job: &JobDir| {
        job.resume_record()
            .is_some_and(|it| it.active && it.project == project.root())
    };
    let uids = files::names(&home.jobs()).into_iter();
    let jobs = uids.filter_map(|uid| JobDir::of(home, &uid.as_str().into()).ok());
    jobs.filter(is_active_here)
}

/// Returns the lanes of the jobs that are running in the project.
fn taken(home: &Home, project: &Project) -> Vec<u32> {
    active_jobs(home, project)
        .filter_map(|job| files::read_json(&job.lane()))
        .collect()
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

pub fn give_back(home: &Home, project: &Project, job: &JobDir) -> io::Result<()> {
    if !job.lane().exists() {
        return Ok(());
    }
    let _lock = lock(home, project)?;
    files::remove(&job.lane())
}

/// Moves the spare sets into the temporary folder of a job that is leaving, so that they are
/// removed with it. They stay while another job runs or waits, which would only make them again.
pub fn trim(home: &Home, project: &Project, job: &JobDir) -> io::Result<()> {
    if all(home, project).all(|lane| lane < KEPT) {
        return Ok(());
    }
    let _lock = lock(home, project)?;
    if active_jobs(home, project).next().is_some() {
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::jobs::ResumeRecord;

    #[test]
    fn spare_sets_stay_until_no_job_waits_for_one() {
        let folder = tempfile::tempdir().unwrap();
        let home = Home::at(folder.path().join("state"));
        let project = Project::at(folder.path().join("project"));
        for lane in 0..4 {
            fs::create_dir_all(sandboxes::set(&home, &project, lane)).unwrap();
        }
        let job = JobDir::of(&home, &"ab".into()).unwrap();
        fs::create_dir_all(job.path()).unwrap();
        for (active, sets) in [(true, 4), (false, 2)] {
            let record = ResumeRecord {
                v: 2,
                project: project.root().into(),
                focus: "focus-01-a".into(),
                active,
                since: Default::default(),
                lane: None,
                env: Default::default(),
                withheld: Default::default(),
            };
            job.save(&record).unwrap();
            trim(&home, &project, &job).unwrap();
            assert_eq!(all(&home, &project).count(), sets);
        }
    }
}
