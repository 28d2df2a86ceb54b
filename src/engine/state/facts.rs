//! What the program has seen in the files of a change, without running anything.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::engine::settings::project::NamedCommand;
use crate::engine::words::{is_default, words};
use crate::text;

/// A file from the top of the working tree, and perhaps a line of it: `src/a.rs:10`.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Place(String);

impl Place {
    pub fn file(path: &str) -> Self {
        Self(text::clean(path).replace('\n', " "))
    }

    pub fn at(path: &str, line: usize) -> Self {
        Self::file(&format!("{path}:{line}"))
    }

    pub fn line(&self) -> Option<usize> {
        self.0.rsplit_once(':')?.1.parse().ok()
    }

    pub fn path(&self) -> &str {
        match self.0.rsplit_once(':') {
            Some((path, line)) if line.parse::<usize>().is_ok() => path,
            _ => &self.0,
        }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

/// The facts about all of a job's change that has not landed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ChangeFacts {
    /// Set when it changes more than documents.
    #[serde(skip_serializing_if = "is_default")]
    pub needs_tests: bool,
    /// Set when it adds lines of code that coverage can measure.
    #[serde(skip_serializing_if = "is_default")]
    pub has_code: bool,
    /// Set when it adds, edits or removes tests, their settings or their scripts.
    #[serde(skip_serializing_if = "is_default")]
    pub touches_tests: bool,
    /// Where it edits the base's tests, or how they run.
    #[serde(skip_serializing_if = "is_default")]
    pub edited_tests: Vec<Place>,
    #[serde(skip_serializing_if = "is_default")]
    pub conflict_marks: Vec<Place>,
    #[serde(skip_serializing_if = "is_default")]
    pub remarks: Vec<FileRemark>,
    /// The test commands of the packages that it touches, and that the job's own leave out.
    #[serde(skip_serializing_if = "is_default")]
    pub packages: Vec<NamedCommand>,
    /// The linters and type checkers that the project has set up.
    #[serde(skip_serializing_if = "is_default")]
    pub linters: Vec<NamedCommand>,
}

/// Something about one file that a person may want to see.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FileRemark {
    pub what: FileTrait,
    pub place: Place,
    /// The hosts, packages or file that it is about, if any.
    #[serde(default, skip_serializing_if = "is_default")]
    pub detail: String,
}

words!(FileTrait {
    /// Reviewers got only its name.
    OnlyNamed = "only_named",
    /// It is binary, and no image, sound, film or font.
    Binary = "binary",
    /// It names a file that alpha wrote, and that is in no commit.
    Lacking = "lacking",
    Ci = "ci",
    /// Git, an editor, a shell or an agent's CLI runs what it says.
    Hook = "hook",
    InstallScript = "install_script",
    PackageSource = "package_source",
    /// A lock file has other bytes for the same version of a package.
    SwappedPackage = "swapped_package",
    Backup = "backup",
    /// A log, a saved output or a throw-away script.
    Scratch = "scratch",
    BuildOutput = "build_output",
    LinkOut = "link_out",
    /// The change has git ignore it, and its commit still has it.
    StillTracked = "still_tracked",
});
