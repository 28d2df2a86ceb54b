//! Finds the folders where build tools cache downloads. Their settings and programs are left out.

use std::fs;
use std::path::PathBuf;

use super::package::Package;
use crate::store::env::Env;

struct Tool {
    /// The files that show that a project uses the tool.
    marks: &'static [&'static str],
    /// The folder that holds its caches: the variable that names it, and its usual place.
    home: (&'static str, &'static str),
    caches: &'static [&'static str],
}

const TOOLS: &[Tool] = &[
    Tool {
        marks: &["Cargo.toml"],
        home: ("CARGO_HOME", ".cargo"),
        caches: &["registry", "git"],
    },
    Tool {
        marks: &["package.json"],
        home: ("npm_config_cache", ".npm"),
        caches: &["_cacache", "_logs"],
    },
    Tool {
        marks: &["pnpm-lock.yaml"],
        home: ("PNPM_HOME", ".local/share/pnpm"),
        caches: &["store"],
    },
    Tool {
        marks: &[".yarnrc.yml"],
        home: ("YARN_GLOBAL_FOLDER", ".yarn/berry"),
        caches: &[""],
    },
    Tool {
        marks: &["bun.lock", "bun.lockb"],
        home: ("BUN_INSTALL", ".bun"),
        caches: &["install/cache"],
    },
    Tool {
        marks: &["go.mod"],
        home: ("GOPATH", "go"),
        caches: &["pkg/mod", "pkg/sumdb"],
    },
    Tool {
        marks: &["pom.xml"],
        home: ("MAVEN_USER_HOME", ".m2"),
        caches: &["repository"],
    },
    Tool {
        marks: &["gradlew", "build.gradle", "build.gradle.kts"],
        home: ("GRADLE_USER_HOME", ".gradle"),
        caches: &[
            "caches",
            "daemon",
            "native",
            "notifications",
            "workers",
            ".tmp",
        ],
    },
];

/// Caches inside the user's cache folder, each with the program that fills it. The rest of that
/// folder is left out, since it holds programs that the user runs later.
const IN_USERS_CACHE: &[(&str, &str)] = &[
    ("ccache", "ccache"),
    ("go", "go-build"),
    ("golangci-lint", "golangci-lint"),
    ("node", "node-gyp"),
    ("python3", "pip"),
    ("pnpm", "pnpm"),
    ("poetry", "pypoetry/artifacts"),
    ("poetry", "pypoetry/cache"),
    ("uv", "uv"),
    ("yarn", "yarn"),
    ("zig", "zig"),
];
/// The variables that name a cache folder directly.
const NAMED_BY: &[&str] = &[
    "GOCACHE",
    "GOMODCACHE",
    "PIP_CACHE_DIR",
    "UV_CACHE_DIR",
    "YARN_CACHE_FOLDER",
];

fn users_cache(env: &Env) -> PathBuf {
    let usual = if cfg!(target_os = "macos") {
        "Library/Caches"
    } else {
        ".cache"
    };
    env.dir("XDG_CACHE_HOME", usual)
}

fn named(env: &Env) -> impl Iterator<Item = PathBuf> {
    let values = NAMED_BY.iter().filter_map(|name| env.get(name));
    values.map(PathBuf::from).filter(|path| path.is_absolute())
}

/// Cargo's lock files, which are beside its cache folders.
const CARGO_LOCKS: &[&str] = &[".package-cache", ".package-cache-mutate", ".global-cache"];

/// Returns the caches that exist on this machine.
pub fn existing(env: &Env) -> Vec<PathBuf> {
    let mut caches = vec![
        // uv uses this path on macOS too.
        env.home(".cache/uv"),
        env.home("Library/Caches/org.swift.swiftpm"),
        env.home("Library/Developer/Xcode/DerivedData"),
        env.home("Library/org.swift.swiftpm"),
        // Apple's tools keep their caches and temporary files here, whatever `TMPDIR` says.
        "/private/var/folders".into(),
    ];
    for tool in TOOLS {
        let home = env.dir(tool.home.0, tool.home.1);
        caches.extend(
            tool.caches
                .iter()
                .map(|cache| home.join(cache).components().collect()),
        );
    }
    caches.extend(
        CARGO_LOCKS
            .iter()
            .map(|lock| env.dir("CARGO_HOME", ".cargo").join(lock)),
    );
    caches.extend(
        IN_USERS_CACHE
            .iter()
            .map(|(_, cache)| users_cache(env).join(cache)),
    );
    caches.extend(named(env));
    caches.retain(|cache| cache.exists());
    caches
}

/// Creates the missing caches of the tools that the project uses or the user has set up, since a
/// confined command cannot. If one cannot be created, the control run shows it.
pub fn make_missing(package: &Package, env: &Env) {
    let in_use = IN_USERS_CACHE
        .iter()
        .filter(|(program, _)| env.which(program, &package.root).is_some());
    for cache in in_use
        .map(|(_, cache)| users_cache(env).join(cache))
        .chain(named(env))
    {
        let _ = fs::create_dir_all(cache);
    }
    for tool in TOOLS {
        let home = env.dir(tool.home.0, tool.home.1);
        if !home.is_dir() && package.nearest(&package.stood_in, tool.marks).is_none() {
            continue;
        }
        for cache in tool.caches {
            let _ = fs::create_dir_all(home.join(cache));
        }
    }
    for lock in &CARGO_LOCKS[..2] {
        let _ = fs::File::create_new(env.dir("CARGO_HOME", ".cargo").join(lock));
    }
}
