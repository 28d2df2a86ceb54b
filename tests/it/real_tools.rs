//! With the real uv, pip, npm and Cargo and no settings, a sound change is green and a broken one
//! red wherever it is tried, and the checkout's own environment stays as it was.

use rstest::rstest;

use crate::kit::real::tool;
use crate::kit::*;

struct Project {
    world: World,
    /// The file in which `a + b` is the whole of the code.
    code: &'static str,
    /// Adds a test of `double`, and `double` itself.
    feature: &'static str,
    tests: &'static str,
    /// Where the checkout's dependencies are installed.
    installed: &'static str,
}

const PYTHON_FEATURE: &str = "echo 'def double(a): return 2 * a' >> src/till/__init__.py
    printf 'import till\\ndef test_double(): assert till.double(2) == 4\\n' > tests/test_double.py";

fn python() -> World {
    let mut world = World::repo();
    let wheels = tool("wheels").display().to_string();
    world.write(
        "pyproject.toml",
        format!(
            "[project]\nname = 'till'\nversion = '1'\nrequires-python = '>=3.10'\n\
             [dependency-groups]\ndev = ['pytest']\n\
             [build-system]\nrequires = ['setuptools']\nbuild-backend = 'setuptools.build_meta'\n\
             [tool.uv]\nno-index = true\nfind-links = ['{wheels}']\n\
             environments = ['sys_platform == \"linux\" and python_version == \"{}\"']\n",
            world.sh(&format!("{} -V", tool("python/bin/python").display()))[7..11].to_owned()
        ),
    );
    world.write("src/till/__init__.py", "def total(a, b): return a + b\n");
    world.write(
        "tests/test_total.py",
        "import till\ndef test_total(): assert till.total(2, 3) == 5\n",
    );
    world.write(".gitignore", "*.egg-info\n");
    world.set("PIP_NO_INDEX", 1);
    world.set("PIP_FIND_LINKS", wheels);
    world.set("PYTHONDONTWRITEBYTECODE", 1);
    world
}

fn uv() -> Project {
    let mut world = python();
    world.link("python/bin/uv");
    let interpreter = tool("python/bin/python").canonicalize().unwrap();
    world.set("UV_PYTHON", interpreter.display());
    world.set("UV_OFFLINE", 1);
    // Or every run of pytest would compile pytest.
    world.set("UV_COMPILE_BYTECODE", 1);
    world.sh("uv sync -q");
    Project {
        world,
        code: "src/till/__init__.py",
        feature: PYTHON_FEATURE,
        tests: "uv run --frozen pytest",
        installed: ".venv",
    }
}

/// The environment is outside the project, and is active or only on PATH.
fn pip(is_active: bool) -> Project {
    let mut world = python();
    world.sh(&format!(
        "{} -m venv ../env",
        tool("python/bin/python").display()
    ));
    world.sh("../env/bin/pip install -q pytest -e .");
    let venv = world.dir.join("env").display().to_string();
    world.set("PATH", format!("{venv}/bin:{}", world.env["PATH"]));
    if is_active {
        world.set("VIRTUAL_ENV", venv);
    }
    Project {
        world,
        code: "src/till/__init__.py",
        feature: PYTHON_FEATURE,
        tests: "python3 -m pytest",
        installed: "../env",
    }
}

fn npm() -> Project {
    let mut world = World::repo();
    world.set("npm_config_offline", true);
    world.set("npm_config_update_notifier", false);
    world.write(
        "package.json",
        r#"{"workspaces": ["till"], "scripts": {"test": "node --test"}}"#,
    );
    world.write(
        "till/package.json",
        r#"{"name": "till", "version": "1.0.0"}"#,
    );
    world.write("till/index.js", "exports.total = (a, b) => a + b;\n");
    world.write(
        "test/total.js",
        "require('assert').equal(require('till').total(2, 3), 5);\n",
    );
    world.write(".gitignore", "node_modules\n");
    world.sh("npm install --no-audit");
    Project {
        world,
        code: "till/index.js",
        feature: "echo 'exports.double = a => 2 * a;' >> till/index.js
            echo \"require('assert').equal(require('till').double(2), 4);\" > test/double.js",
        tests: "npm test",
        installed: "node_modules",
    }
}

fn cargo() -> Project {
    let mut world = World::repo().with_cargo();
    // Shared between the checkout and a copy, it would hand one the other's build.
    world.set("CARGO_TARGET_DIR", world.dir.join("built").display());
    world.write("Cargo.toml", "[package]\nname = 'till'\nedition = '2021'\n");
    world.write(
        "src/lib.rs",
        "pub fn total(a: u8, b: u8) -> u8 { a + b }\n\n#[cfg(test)]\nmod tests {\n\
         #[test]\nfn total() { assert_eq!(super::total(2, 3), 5); }\n}\n",
    );
    world.sh("cargo test -q");
    Project {
        world,
        code: "src/lib.rs",
        feature: "sed -i '1a pub fn double(a: u8) -> u8 { 2 * a }
            $i #[test]\\nfn double() { assert_eq!(super::double(2), 4); }' src/lib.rs",
        tests: "cargo test",
        installed: "Cargo.lock",
    }
}

/// Alpha's draft is broken and its repair sound. The peer then breaks its own copy, and runs the
/// tests before and after.
#[rstest]
fn the_tests_tell_a_sound_change_from_a_broken_one(
    #[values(uv(), pip(true), pip(false), npm(), cargo())] project: Project,
    #[values("", "--worktree")] flags: &str,
) {
    let Project {
        world,
        code,
        feature,
        tests,
        installed,
    } = project;
    let script = format!(
        "alpha/*/draft/*) {feature}\n sed -i 's/a + b/a * b/' {code};;
        alpha/*/revise/*) sed -i 's/a \\* b/a + b/' {code};;
        a/*/review/1) {tests} >&2; sound=$?; sed -i 's/a + b/a * b/' {code}
            {tests} >&2 || echo \"$sound, then red\" > $NOTES/peer;;"
    );
    world.commit();
    let world = world.with_agents(&["a, mode: pair-code"], &script);
    let environment = || {
        world.sh(&format!(
            "find {installed} -printf '%p %s %l\\n' -name '*.pth' -exec cat {{}} \\; | sort"
        ))
    };
    let before = environment();
    world.drive(&format!("--flow execute {flags}")).exits(0);

    has(
        &world.file("execute/iter-001.md"),
        &format!("verify red ({tests}: exit"),
    );
    has(
        &world.file("execute/iter-002.md"),
        &format!("verify green ({tests})"),
    );
    assert_eq!(world.note("peer"), "0, then red\n");
    let evidence = world.evidence();
    assert_eq!(
        (
            evidence["copies"].as_str(),
            evidence["tests_need_change"].as_bool()
        ),
        (Some("sound"), Some(true))
    );
    assert!(
        !world.sh("ls .paircode/*/logs").contains("setup"),
        "a set-up failed"
    );
    assert_eq!(environment(), before);
    world.sh(tests);
}

#[rstest]
#[case::a_named_environment(uv(), "copy: .venv")]
#[case::an_install_into_a_python_on_path(pip(false), "setup: pip install -e .")]
#[case::an_install_into_the_active_one(pip(true), "setup: pip install -e .")]
fn no_setting_leads_a_copy_to_the_checkout_or_the_checkout_to_a_copy(
    #[case] project: Project,
    #[case] config: &str,
) {
    let Project {
        world,
        feature,
        installed,
        ..
    } = project;
    world.commit();
    let world = world.with_agents(&["a"], &format!("alpha/*/draft/*) {feature};;"));
    let python = format!("{installed}/bin/python");
    let verify = if installed == ".venv" {
        python.as_str()
    } else {
        "python"
    };
    world.config(&format!("{config}\nverify: {verify} -m pytest\n"));
    world.drive("--flow execute").exits(0);
    let imported = world.sh(&format!("{python} -c 'import till; print(till.__file__)'"));
    assert!(
        imported.starts_with(world.project.to_str().unwrap()),
        "{imported}"
    );
    if config.starts_with("copy") || world.env.contains_key("VIRTUAL_ENV") {
        assert_eq!(world.evidence()["tests_need_change"], true);
    }
}

#[test]
fn tests_that_would_run_on_an_installed_copy_are_refused() {
    let world = pip(true).world;
    world.sh("pip install -q --force-reinstall .");
    let world = world.with_agents(&["a"], "");
    has(
        &world.drive("--flow execute").exits(1).err,
        "`pip install -e .`",
    );
}
