//! `clean`.

use anyhow::Result;

use super::args::CleanArgs;
use crate::app::Session;
use crate::app::clean::{self, CleanRequest, CleanStep};
use crate::text;

pub fn run(session: &Session, args: CleanArgs) -> Result<()> {
    let request = CleanRequest {
        is_dry_run: args.dry_run,
        drops_unlanded: args.unlanded,
        only: args.focus,
    };
    let (removing, freed) = if args.dry_run {
        ("would remove", "would free")
    } else {
        ("removing", "freed")
    };
    let bytes = clean::run(session, &request, |step| show(step, removing))?;
    say!("{freed} {}", size(bytes));
    Ok(())
}

fn show(step: CleanStep, removing: &str) {
    match step {
        CleanStep::Keep { job, why } => say!("keeping {job}: {why}"),
        CleanStep::RemoveJob {
            job,
            refs,
            worktree_bytes,
        } => {
            let describe = |bytes| format!("its worktree ({}) and branch, ", size(bytes));
            let worktree = worktree_bytes.map(describe).unwrap_or_default();
            say!("{removing} {job}: {worktree}{}", text::count(refs, "ref"));
        }
        CleanStep::Saved(files) => say!("{files}"),
        CleanStep::RemoveCopies { bytes } => {
            say!(
                "{removing} sandboxes that no job is using ({})",
                size(bytes)
            )
        }
    }
}

fn size(bytes: u64) -> String {
    text::size(bytes as usize)
}
