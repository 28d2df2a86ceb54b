//! The profile for `sandbox-exec`. Of the rules that match an operation, the last decides.

use std::path::Path;

use super::bounds::{Bounds, Reach};

/// The start of every profile. It denies writing, and the ways to have another program act for the
/// command.
const START: &str = r#"(version 1)
(allow default)
(deny file-write* file-link)
(allow file-write* (subpath "/dev/fd") (regex #"^/dev/ttys"))
(deny lsopen appleevent-send job-creation user-preference-write)
(deny signal)
(allow signal (target same-sandbox))
(deny network-outbound (remote unix-socket (path-regex #"^/")))
"#;
/// The rule that denies the keychain service, which would give out secrets even from a hidden file.
const KEYCHAIN: &str = r#"(deny mach-lookup (global-name "com.apple.SecurityServer"))"#;

/// Returns the arguments for `sandbox-exec`. Paths are parameters, so none can change the profile.
pub fn arguments(bounds: &Bounds) -> Vec<String> {
    let mut arguments = vec![];
    let mut below = |path: &Path| {
        let name = format!("P{}", arguments.len());
        arguments.push(format!("-D{name}={}", path.display()));
        format!("(subpath (param \"{name}\"))")
    };
    let mut profile = String::from(START);
    let (rules, mut sockets) = (bounds.rules(), bounds.real_sockets());
    for (path, reach) in &rules {
        let place = below(path);
        profile += &match reach {
            Reach::Hidden => format!("(deny file-read-data file-write* file-link {place})\n"),
            Reach::Read => format!("(allow file-read-data {place})\n"),
            Reach::Write => format!("(allow file-read-data file-write* file-link {place})\n"),
        };
    }
    sockets.extend(
        bounds
            .writable
            .iter()
            .filter_map(|it| it.canonicalize().ok()),
    );
    for socket in sockets {
        let place = below(&socket);
        profile += &format!("(allow network-outbound (remote unix-socket {place}))\n");
    }
    // As on Linux, any folder can be listed. A program also needs that to find its own folder.
    profile += "(allow file-read-data (vnode-type DIRECTORY))\n";
    let is_hidden = |path: &Path| rules.get(path) == Some(&Reach::Hidden);
    if rules
        .keys()
        .any(|path| path.ends_with("Library/Keychains") && is_hidden(path))
    {
        profile += KEYCHAIN;
    }
    arguments.extend(["-p".into(), profile]);
    arguments
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_copy_is_opened_after_the_folder_that_holds_it_is_hidden() {
        let folder = tempfile::tempdir().unwrap();
        let state = folder.path().canonicalize().unwrap();
        let copy = state.join("a \"copy\")");
        std::fs::create_dir(&copy).unwrap();
        let arguments = arguments(&Bounds {
            hidden: vec![state.clone()],
            writable: vec![copy.clone()],
            ..Bounds::default()
        });
        let profile = arguments.last().unwrap();
        let line_of = |path: &Path, start: &str| {
            let given = format!("={}", path.display());
            let number = arguments
                .iter()
                .position(|it| it.ends_with(&given))
                .unwrap();
            let is_it =
                |line: &str| line.starts_with(start) && line.contains(&format!("\"P{number}\""));
            profile.lines().position(is_it).unwrap()
        };
        assert!(
            line_of(&state, "(deny file-read-data")
                < line_of(&copy, "(allow file-read-data file-write*")
        );
        assert!(!profile.contains("copy"));
    }
}
