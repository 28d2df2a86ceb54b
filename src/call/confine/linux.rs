//! Confinement by Landlock.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::{fs, io};

use landlock::{
    ABI, AccessFs, BitFlags, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreated,
    RulesetCreatedAttr, RulesetError, Scope, path_beneath_rules,
};
use rustix::thread::{CapabilitySet, capabilities, set_capabilities};

use super::bounds::{Bounds, Reach};

pub const NAME: &str = "Landlock";

/// Returns the Landlock rights for a reach. Listing a folder is never restricted, since a rule for
/// one folder would apply to all below it.
fn rights(reach: Reach) -> BitFlags<AccessFs> {
    match reach {
        Reach::Hidden => BitFlags::empty(),
        Reach::Read => AccessFs::ReadFile.into(),
        Reach::Write => AccessFs::from_write(ABI::V3) | AccessFs::ReadFile | AccessFs::ResolveUnix,
    }
}

/// Creates an empty ruleset. It needs Landlock's second version, since the first cannot allow a
/// rename between folders, which every build needs.
fn ruleset() -> Result<RulesetCreated, RulesetError> {
    let required = Ruleset::default()
        .set_compatibility(CompatLevel::HardRequirement)
        .handle_access(AccessFs::from_write(ABI::V2) | AccessFs::ReadFile)?;
    required
        .set_compatibility(CompatLevel::BestEffort)
        .handle_access(rights(Reach::Write))?
        .scope(Scope::Signal | Scope::AbstractUnixSocket)?
        .create()
}

pub fn available() -> bool {
    ruleset().is_ok()
}

pub fn command(program: &Path, _: &Bounds) -> Command {
    Command::new(program)
}

/// Starts a confined command. Landlock binds a thread and all that it starts, so this uses a new
/// thread to leave the caller free.
pub fn spawn(command: &mut Command, bounds: &Bounds) -> io::Result<Child> {
    let confined = || {
        restrict_this_thread(bounds).map_err(io::Error::other)?;
        drop_capabilities()?;
        command.spawn()
    };
    std::thread::scope(|scope| scope.spawn(confined).join())
        .map_err(|_| io::Error::other("confinement failed"))?
}

fn restrict_this_thread(bounds: &Bounds) -> Result<(), RulesetError> {
    let mut ruleset = ruleset()?;
    for (path, reach) in allowances(&bounds.rules()) {
        ruleset = ruleset.add_rules(path_beneath_rules([path], rights(reach)))?;
    }
    let sockets = path_beneath_rules(bounds.real_sockets(), AccessFs::ResolveUnix);
    ruleset.add_rules(sockets)?.restrict_self()?;
    Ok(())
}

/// Keeps only the capabilities that builds and tests use in a container. With the others, root
/// could read any process's environment despite Landlock. Landlock keeps a program from regaining
/// them.
fn drop_capabilities() -> io::Result<()> {
    let harmless = CapabilitySet::CHOWN
        | CapabilitySet::DAC_OVERRIDE
        | CapabilitySet::FOWNER
        | CapabilitySet::FSETID
        | CapabilitySet::KILL
        | CapabilitySet::NET_BIND_SERVICE
        | CapabilitySet::SETFCAP
        | CapabilitySet::SETGID
        | CapabilitySet::SETUID
        | CapabilitySet::SYS_CHROOT;
    let mut own = capabilities(None)?;
    own.effective &= harmless;
    own.permitted &= harmless;
    own.inheritable &= harmless;
    Ok(set_capabilities(None, own)?)
}

/// Turns the rules into a list of allowed paths, since Landlock cannot deny. A folder with a
/// narrower rule somewhere below it is allowed entry by entry, not as a whole.
fn allowances(rules: &BTreeMap<PathBuf, Reach>) -> Vec<(PathBuf, Reach)> {
    let mut allowed = vec![];
    let mut to_visit: Vec<_> = rules.clone().into_iter().collect();
    while let Some((path, reach)) = to_visit.pop() {
        if reach == Reach::Hidden {
            continue;
        }
        let from_here = rules.range(path.clone()..);
        let mut below = from_here.take_while(|(other, _)| other.starts_with(&path));
        if below.all(|(_, other)| *other >= reach) {
            allowed.push((path, reach));
            continue;
        }
        for entry in fs::read_dir(&path).into_iter().flatten().flatten() {
            // A link is judged by where it leads.
            let is_link = entry.file_type().is_ok_and(|kind| kind.is_symlink());
            if !is_link && !rules.contains_key(&entry.path()) {
                to_visit.push((entry.path(), reach));
            }
        }
    }
    allowed
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hidden_folder_is_left_out_by_allowing_its_siblings() {
        let folder = tempfile::tempdir().unwrap();
        let top = folder.path().canonicalize().unwrap();
        for path in ["home/.ssh", "home/notes", "state/copy", "state/other"] {
            fs::create_dir_all(top.join(path)).unwrap();
        }
        std::os::unix::fs::symlink(top.join("home/.ssh"), top.join("home/link")).unwrap();
        let bounds = Bounds {
            hidden: vec![top.join("home/.ssh"), top.join("state")],
            writable: vec![top.join("state/copy"), top.join("home")],
            ..Bounds::default()
        };
        let mut allowed = allowances(&bounds.rules());
        allowed.retain(|(path, _)| path.starts_with(&top) || top.starts_with(path));
        allowed.sort();
        let expected = ["home/notes", "state/copy"].map(|path| (top.join(path), Reach::Write));
        assert_eq!(allowed, expected);
    }
}
