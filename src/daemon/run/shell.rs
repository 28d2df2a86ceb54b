//! Runs one shell command under a supervisor: a test command, a repro or a step of a set-up.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::call::confine::Bounds;
use crate::call::{self, CallDir, Exit, ProcessSpec};
use crate::daemon::context::JobContext;
use crate::engine::CommandAuthor;
use crate::store::env::Env;
use crate::store::{concealed, files, short_path};
use crate::text;

/// More output than this ends the command.
const OUTPUT_LIMIT: u64 = 200_000_000;
/// The variable that passes the command to the shell, so that a secret in it is never in a file.
const COMMAND: &str = "PAIRCODE_COMMAND";
/// The script that runs the command. It joins stderr to stdout, so that the output stays in order.
const SCRIPT: &str = r#"exec 2>&1; paircode_command=$PAIRCODE_COMMAND; unset PAIRCODE_COMMAND; eval "$paircode_command""#;

/// Where a command runs, and what it can reach besides its temporary folder.
#[derive(Clone, Serialize, Deserialize)]
pub struct CommandSite {
    pub cwd: PathBuf,
    /// What the command can reach. `None` means all that the user can. A saved site that lacks this
    /// field is rejected.
    #[serde(deserialize_with = "Option::deserialize")]
    pub bounds: Option<Bounds>,
}

/// The folder, site and time limit with which one shell command runs.
pub struct Shell<'a> {
    pub context: &'a JobContext,
    pub dir: &'a CallDir,
    pub site: &'a CommandSite,
    pub timeout: u64,
}

impl Shell<'_> {
    /// Returns the command's exit once it has ended. It may be yet to start, running, or already
    /// over.
    pub fn run(
        &self,
        command: &str,
        author: CommandAuthor,
        mut env: Env,
        is_cancelled: impl Fn() -> bool + Sync,
    ) -> Result<Exit> {
        if !self.dir.started() {
            self.fill_folder()?;
            self.add_to_environment(&mut env, command, author)?;
        }
        let pass_on_the_cancel = || {
            if is_cancelled() {
                // If this cannot be written now, it is tried again in a moment.
                let _ = self.dir.cancel();
            }
        };
        pass_on_the_cancel();
        let attend = || self.context.attend(self.dir, &env);
        Ok(call::meanwhile(pass_on_the_cancel, attend))
    }

    fn fill_folder(&self) -> io::Result<()> {
        if self.dir.spec().is_some() {
            return Ok(());
        }
        std::fs::create_dir_all(self.dir.tmp())?;
        let mut bounds = self.site.bounds.clone();
        if let Some(bounds) = &mut bounds {
            bounds.writable.push(self.dir.tmp());
        }
        let spec = ProcessSpec {
            program: "/bin/sh".into(),
            args: vec!["-c".into(), SCRIPT.into()],
            cwd: self.site.cwd.clone(),
            timeout: self.timeout,
            stdout_limit: OUTPUT_LIMIT,
            bounds,
            ..ProcessSpec::default()
        };
        self.dir.prepare(&spec, "")
    }

    fn add_to_environment(
        &self,
        env: &mut Env,
        command: &str,
        author: CommandAuthor,
    ) -> Result<()> {
        let tmp = short_path::to(&self.dir.tmp());
        if self.site.bounds.is_some() {
            env.set_tmp(&tmp);
        } else {
            env.set("TMPDIR", tmp.to_string_lossy());
        }
        // Without `CI`, many test runners watch for changes and never end.
        env.set("CI", "1");
        // Python trusts cached bytecode if the source has the same size and was modified in the
        // same second. A one-character fix can meet both conditions.
        env.set("PYTHONDONTWRITEBYTECODE", "1");
        let mut revealed = command.to_owned();
        if author == CommandAuthor::User {
            let known = self.known_secrets();
            revealed = concealed::reveal(command, &known)?;
            // Add the command's secrets, so that the supervisor blanks them out of the output.
            concealed::find_in(&known, command, env);
        }
        env.set(COMMAND, revealed);
        Ok(())
    }

    /// Returns the job's environment, plus any secrets that the user typed into a settings file.
    fn known_secrets(&self) -> Env {
        let JobContext { home, dir, env, .. } = self.context;
        let mut known = env.clone();
        for file in [dir.focus_file(), dir.project.config(), home.config()] {
            let typed = files::read_text(&file, files::SETTINGS_LIMIT)
                .ok()
                .flatten();
            concealed::keep_typed(&typed.unwrap_or_default(), &mut known);
        }
        known
    }
}

/// What the command printed, without escape codes.
pub fn lines<'a>(dir: &CallDir, exit: &'a Exit) -> impl Iterator<Item = String> + use<'a> {
    let file = File::open(dir.stdout()).ok();
    let lines = file
        .into_iter()
        .flat_map(|file| BufReader::new(file).lines());
    let lines = lines
        .map_while(Result::ok)
        .chain(exit.stderr.lines().map(String::from));
    lines.map(|line| text::clean(&line))
}

/// A file in the focus's folder for the whole output of commands. It appears only once it is
/// complete.
pub struct Log {
    file: io::BufWriter<tempfile::NamedTempFile>,
    path: PathBuf,
}

impl Log {
    pub fn create(context: &JobContext, name: &str) -> Result<Self> {
        let path = context.log(name)?;
        let folder = path.parent().unwrap_or(Path::new("."));
        std::fs::create_dir_all(folder)?;
        let file = io::BufWriter::new(tempfile::NamedTempFile::new_in(folder)?);
        Ok(Self { file, path })
    }

    pub fn add(&mut self, command: &str, dir: &CallDir, exit: &Exit) -> io::Result<()> {
        writeln!(self.file, "$ {}", text::clean(command))?;
        for line in lines(dir, exit) {
            writeln!(self.file, "{line}")?;
        }
        writeln!(self.file, "[{}]", exit.ending)
    }

    pub fn finish(self) -> Result<()> {
        self.file.into_inner()?.persist(&self.path)?;
        Ok(())
    }
}
