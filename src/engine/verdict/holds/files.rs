//! The holds about a change's files: `unseen`, `sensitive` and `leftover`.

use super::change::ProvenChange;
use super::found::{FoundHolds, Mender, some_of};
use super::ticket;
use crate::engine::state::facts::{FileRemark, FileTrait};
use crate::engine::state::hold::HoldKind;
use crate::engine::words::Word;

pub fn weigh(change: &ProvenChange, found: &mut FoundHolds) {
    for what in FileTrait::ALL {
        let (kind, mender, sentence) = meaning(*what);
        let is_asked_for = |remark: &FileRemark| {
            kind != HoldKind::Unseen && ticket::asks_for(change.focus, remark)
        };
        let of_this_kind = change.facts.remarks.iter().filter(|it| it.what == *what);
        let remarks: Vec<_> = of_this_kind.filter(|it| !is_asked_for(it)).collect();
        if remarks.is_empty() {
            continue;
        }
        let details: Vec<_> = remarks
            .iter()
            .map(|it| &it.detail)
            .filter(|it| !it.is_empty())
            .collect();
        let why = match details[..] {
            [] => format!("{sentence}."),
            _ => format!("{sentence}: {}.", some_of(details)),
        };
        found.add(
            kind,
            mender,
            &why,
            remarks.iter().map(|it| it.place.clone()).collect(),
        );
    }
}

fn meaning(what: FileTrait) -> (HoldKind, Mender, &'static str) {
    use HoldKind::{Leftover, Sensitive, Unseen};
    use Mender::{Alpha, User};
    match what {
        FileTrait::OnlyNamed => (
            Unseen,
            User,
            "Reviewers got only the name of a file that it changes",
        ),
        FileTrait::Binary => (
            Unseen,
            User,
            "It has a binary file that no reviewer could read",
        ),
        FileTrait::Lacking => (Unseen, Alpha, "It uses a file that is in no commit"),
        FileTrait::Ci => (
            Sensitive,
            Alpha,
            "It changes what CI runs, and the ticket does not ask for that",
        ),
        FileTrait::Hook => (
            Sensitive,
            Alpha,
            "It changes what git or your tools run as you, and the ticket does not ask for that",
        ),
        FileTrait::InstallScript => (
            Sensitive,
            Alpha,
            "It changes what a build or an install runs, and the ticket does not ask for that",
        ),
        FileTrait::PackageSource => (
            Sensitive,
            Alpha,
            "It changes where packages come from, and the ticket does not ask for that",
        ),
        FileTrait::SwappedPackage => (
            Sensitive,
            Alpha,
            "A lock file has other content for the same version of a package",
        ),
        FileTrait::Backup => (Leftover, Alpha, "It adds what looks like a backup"),
        FileTrait::Scratch => (
            Leftover,
            Alpha,
            "It adds what looks like a log or a scratch file",
        ),
        FileTrait::BuildOutput => (Leftover, Alpha, "It adds what looks like build output"),
        FileTrait::LinkOut => (
            Leftover,
            Alpha,
            "It has a link that leads out of the project",
        ),
        // Alpha could end it only by deleting the file, which would delete the user's too.
        FileTrait::StillTracked => (
            Leftover,
            User,
            "It has git ignore a file that stays tracked until you run `git rm --cached`",
        ),
    }
}
