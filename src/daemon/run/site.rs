//! What a command that runs in a copy can reach.

use anyhow::Result;

use super::rules;
use super::shell::CommandSite;
use super::worker::Worker;
use crate::agent;
use crate::engine::Rights;
use crate::workspace::Repo;

pub fn in_copy(worker: &Worker, copy: &Repo, rights: &Rights) -> Result<CommandSite> {
    let mut site = CommandSite {
        cwd: copy.root(),
        bounds: None,
    };
    if rights.is_confined {
        let context = &worker.context;
        let mut bounds = worker.bounds_in(copy, &rules::in_force(worker)?)?;
        bounds.writable.push(copy.top.clone());
        bounds.writable.extend(agent::granted(
            &rights.writable,
            context.dir.project.root(),
            &context.env,
        ));
        site.bounds = Some(bounds);
    }
    Ok(site)
}
