//! Puts the probes on disk, and into a command's environment.

use std::fs;
use std::io;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use crate::store::Home;
use crate::store::env::Env;
use crate::text;

macro_rules! script {
    ($folder:literal, $name:literal) => {
        (
            concat!($folder, $name),
            include_str!(concat!("scripts/", $name)),
        )
    };
}

const FILES: &[(&str, &str)] = &[
    script!("", "shim.sh"),
    script!("", "node.cjs"),
    script!("", "node-lines.cjs"),
    script!("", "rust-compiler.sh"),
    script!("", "rust-runner.sh"),
    script!("python/", "sitecustomize.py"),
    script!("python/", "paircode_tests.py"),
    script!("python/", "paircode_lines.py"),
    // With these two, pytest finds the plugin as it finds an installed one.
    (
        "python/paircode_tests-1.dist-info/METADATA",
        "Metadata-Version: 2.1\nName: paircode-tests\nVersion: 1\n",
    ),
    (
        "python/paircode_tests-1.dist-info/entry_points.txt",
        "[pytest11]\npaircode = paircode_tests\n",
    ),
];

/// The programs that are started through `shim.sh`.
const SHIMMED: &[&str] = &[
    "cargo", "go", "node", "poetry", "pytest", "python", "python3", "uv",
];

/// The installed probes. Tests may read their folder, and cannot write to it.
pub struct Probes {
    folder: PathBuf,
}

impl Probes {
    /// Installs them if that is due. The folder is named after their content, so its path is
    /// steady, and Cargo can use what it compiled through them again.
    pub fn install(home: &Home) -> io::Result<Self> {
        let content = text::list(FILES.iter().map(|(_, content)| content), "");
        let folder = home.probes().join(&text::sha256(content)[..12]);
        if !folder.exists() {
            fs::create_dir_all(home.probes())?;
            let draft = tempfile::tempdir_in(home.probes())?;
            fill(draft.path())?;
            // Another job may have been quicker.
            if let Err(error) = fs::rename(draft.path(), &folder)
                && !folder.exists()
            {
                return Err(error);
            }
        }
        Ok(Self { folder })
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Has the runners write their reports into `reports`. They name files from `top`, the top of
    /// the working tree.
    pub fn attach(&self, env: &mut Env, top: &Path, reports: &Path) -> io::Result<()> {
        fs::create_dir_all(reports)?;
        let folder = self.folder.display();
        env.set("PAIRCODE_TEST_REPORTS", reports.to_string_lossy());
        env.set("PAIRCODE_TEST_ROOT", top.canonicalize()?.to_string_lossy());
        put_first(env, "PYTHONPATH", &format!("{folder}/python"), ":");
        put_first(
            env,
            "NODE_OPTIONS",
            &format!("--require \"{folder}/node.cjs\""),
            " ",
        );
        // Go would replay a pass from its cache, even one of another tree.
        env.set(
            "GOFLAGS",
            format!("{} -count=1", go_flags(env)).trim_start(),
        );
        for program in SHIMMED {
            if env.which(program, top).is_some() {
                put_first(env, "PATH", &format!("{folder}/bin/{program}"), ":");
            }
        }
        Ok(())
    }
}

fn fill(folder: &Path) -> io::Result<()> {
    for (name, content) in FILES {
        let file = folder.join(name);
        fs::create_dir_all(file.parent().unwrap_or(folder))?;
        fs::write(&file, content)?;
        if name.ends_with(".sh") {
            fs::set_permissions(&file, fs::Permissions::from_mode(0o755))?;
        }
    }
    for program in SHIMMED {
        let own = folder.join("bin").join(program);
        fs::create_dir_all(&own)?;
        symlink("../../shim.sh", own.join(program))?;
    }
    Ok(())
}

fn put_first(env: &mut Env, name: &str, value: &str, separator: &str) {
    let joined = match env.get(name) {
        Some(rest) => format!("{value}{separator}{rest}"),
        None => value.into(),
    };
    env.set(name, joined);
}

/// Returns the user's flags for Go. The variable overrides those that `go env -w` has saved.
fn go_flags(env: &Env) -> String {
    if let Some(flags) = env.get("GOFLAGS") {
        return flags.into();
    }
    let usual = if cfg!(target_os = "macos") {
        "Library/Application Support"
    } else {
        ".config"
    };
    let file = env.dir("XDG_CONFIG_HOME", usual).join("go/env");
    let saved = fs::read_to_string(file).unwrap_or_default();
    let flags = saved.lines().find_map(|it| it.strip_prefix("GOFLAGS="));
    flags.unwrap_or_default().into()
}
