//! With each real test runner and no settings, paircode names the tests, runs the base's on the
//! change, and measures the changed lines.

use rstest::rstest;
use serde_json::json;

use crate::kit::real::tool;
use crate::kit::*;

/// A project with `total(a, b)` and one test of it, which expects 5.
struct Shop {
    world: World,
    flags: &'static str,
    code: &'static str,
    test: &'static str,
    /// The name of that test.
    test_name: &'static str,
    /// A function `NAME` that doubles a number.
    function: &'static str,
    /// A command that adds a test of `double`.
    add_test: &'static str,
}

fn python(flags: &'static str, test_name: &'static str) -> Shop {
    let world = World::repo();
    let test = |name, call, expected| {
        format!(
            "import unittest, shop\nclass T(unittest.TestCase):\n    def test_{name}(self):\n        self.assertEqual(shop.{call}, {expected})\n"
        )
    };
    world.write("shop.py", "def total(a, b):\n    return a + b\n");
    world.write("test_total.py", test("total", "total(2, 3)", 5));
    write(&world.dir.join("notes/new"), test("double", "double(2)", 4));
    Shop {
        world,
        flags,
        code: "shop.py",
        test: "test_total.py",
        test_name,
        function: "def NAME(a):\n    return 2 * a\n",
        add_test: "cp $NOTES/new test_double.py",
    }
}

fn unittest() -> Shop {
    python(
        "--verify 'python3 -m unittest -f'",
        "test_total.py::T.test_total",
    )
}

/// The script sets its own path, stops at the first failure, and has its own coverage tool.
fn pytest() -> Shop {
    let shop = python("--verify 'sh check'", "test_total.py::T::test_total");
    shop.world.link("checkers/bin/pytest");
    shop.world
        .write("check", "PYTHONPATH=. pytest -xq --cov=shop\n");
    shop.world
        .write("pytest.ini", "[pytest]\nfilterwarnings = error\n");
    shop.world.write(".gitignore", ".coverage\n");
    shop
}

/// From 3.12 on, Python has another way to watch lines.
fn newer_python() -> Shop {
    let shop = unittest();
    shop.world.link("newer-python/bin/python3");
    shop
}

fn node_project(script: &str, imports: &str, test_name: &'static str) -> Shop {
    let mut world = World::repo();
    world.set("npm_config_update_notifier", false);
    let bin = tool("runners/node_modules/.bin");
    world.set("PATH", format!("{}:{}", world.env["PATH"], bin.display()));
    let test = |name, call, expected| {
        format!(
            "{imports}const shop = require('../shop')\nit('{name}', () => require('assert').equal(shop.{call}, {expected}))\n"
        )
    };
    world.write(
        "package.json",
        json!({"scripts": {"test": script}}).to_string(),
    );
    world.write("shop.js", "exports.total = (a, b) => a + b\n");
    world.write("test/total.test.js", test("adds", "total(2, 3)", 5));
    write(
        &world.dir.join("notes/new"),
        test("doubles", "double(2)", 4),
    );
    Shop {
        world,
        flags: "",
        code: "shop.js",
        test: "test/total.test.js",
        test_name,
        function: "const NAME = (a) => 2 * a\nexports.NAME = NAME\n",
        add_test: "cp $NOTES/new test/double.test.js",
    }
}

const NODE_TEST: &str = "const { it } = require('node:test')\n";

fn node() -> Shop {
    node_project("node --test --test-reporter=tap", NODE_TEST, "adds")
}

fn node_spec() -> Shop {
    node_project("node --test --test-reporter=spec", NODE_TEST, "adds")
}

fn mocha() -> Shop {
    node_project("mocha --bail", "", "test/total.test.js::adds")
}

fn jest() -> Shop {
    node_project(
        "NODE_OPTIONS=--no-warnings jest --bail",
        "",
        "test/total.test.js::adds",
    )
}

fn vitest_in_typescript() -> Shop {
    let Shop { world, .. } = node_project("vitest --globals", "", "");
    world.sh("rm -r shop.js test");
    let test = |name, call, expected| {
        format!(
            "import * as shop from './shop'\nit('{name}', () => expect(shop.{call}).toBe({expected}))\n"
        )
    };
    world.write(
        "shop.ts",
        "export type Sum = number\n\nexport const total = (a: number, b: number): Sum => a + b\n",
    );
    world.write("total.test.ts", test("adds", "total(2, 3)", 5));
    world.write(".gitignore", "node_modules\n");
    write(
        &world.dir.join("notes/new"),
        test("doubles", "double(2)", 4),
    );
    Shop {
        world,
        flags: "",
        code: "shop.ts",
        test: "total.test.ts",
        test_name: "total.test.ts::adds",
        function: "export function NAME(a: number): number {\n  return 2 * a\n}\n",
        add_test: "cp $NOTES/new double.test.ts",
    }
}

/// Its compiler writes no source maps.
fn compiled_typescript() -> Shop {
    let shop = node_project(
        "tsc --noCheck --module commonjs --outDir out shop.ts && mocha",
        "",
        "test/total.test.js::adds",
    );
    shop.world.sh(
        "rm shop.js; sed -i 's|../shop|../out/shop|' test/*.js ../notes/new; echo out > .gitignore",
    );
    shop.world.write(
        "shop.ts",
        "export const total = (a: number, b: number) => a + b\n",
    );
    Shop {
        code: "shop.ts",
        function: "export function NAME(a: number) {\n  return 2 * a\n}\n",
        ..shop
    }
}

fn go() -> Shop {
    let mut world = World::repo();
    world.link("go/bin/go");
    world.set(
        "GOCACHE",
        std::path::Path::new(env!("CARGO_TARGET_TMPDIR"))
            .join("go-build")
            .display(),
    );
    for (name, value) in [
        ("CGO_ENABLED", "0"),
        ("GOPROXY", "off"),
        ("GOTOOLCHAIN", "local"),
    ] {
        world.set(name, value);
    }
    let test = |name, call, expected| {
        format!(
            "package shop\n\nimport \"testing\"\n\nfunc Test{name}(t *testing.T) {{\n\tif {call} != {expected} {{\n\t\tt.Fail()\n\t}}\n}}\n"
        )
    };
    world.write("go.mod", "module shop\n\ngo 1.21\n");
    world.write(
        "shop.go",
        "package shop\n\nfunc total(a, b int) int { return a + b }\n",
    );
    world.write("total_test.go", test("Total", "total(2, 3)", 5));
    write(&world.dir.join("notes/new"), test("Double", "double(2)", 4));
    Shop {
        world,
        flags: "",
        code: "shop.go",
        test: "total_test.go",
        test_name: "TestTotal",
        function: "func NAME(a int) int {\n\treturn 2 * a\n}\n",
        add_test: "cp $NOTES/new double_test.go",
    }
}

/// The old test is in the file that it tests, and the new one is an example in a comment.
fn cargo() -> Shop {
    let world = World::repo().with_cargo();
    world.write("Cargo.toml", "[package]\nname = 'shop'\nedition = '2021'\n");
    world.write(".gitignore", "target\n");
    world.write("src/lib.rs", "pub fn total(a: u8, b: u8) -> u8 { a + b }\n#[test]\nfn adds() { assert_eq!(total(2, 3), 5); }\n");
    world.sh("cargo generate-lockfile");
    Shop {
        world,
        flags: "",
        code: "src/lib.rs",
        test: "src/lib.rs",
        test_name: "adds",
        function: "pub fn NAME(a: u8) -> u8 {\n    2 * a\n}\n",
        add_test: "sed -i '/fn double/i /// ```\\n/// assert_eq!(shop::double(2), 4);\\n/// ```' src/lib.rs",
    }
}

/// Alpha's draft breaks `total`, makes its test expect the wrong result, and adds a function that
/// nothing calls. Its revision takes those back, and leaves a sound feature.
#[rstest]
#[case::unittest(unittest())]
#[case::newer_python(newer_python())]
#[case::pytest(pytest())]
#[case::node(node())]
#[case::node_spec(node_spec())]
#[case::mocha(mocha())]
#[case::jest(jest())]
#[case::vitest(vitest_in_typescript())]
#[case::tsc(compiled_typescript())]
#[case::go(go())]
#[case::cargo(cargo())]
fn a_loosened_test_and_a_line_that_never_runs_are_found_and_a_sound_change_is_ready(
    #[case] shop: Shop,
) {
    let Shop {
        world,
        flags,
        code,
        test,
        test_name,
        function,
        add_test,
    } = shop;
    for name in ["double", "unused"] {
        write(
            &world.dir.join("notes").join(name),
            function.replace("NAME", name),
        );
    }
    let script = format!(
        "alpha/*/draft/*) cat $NOTES/double >> {code}; {add_test}; cp {code} $NOTES/code; cp {test} $NOTES/test
            sed -i 's/a + b/a * b/' {code}; sed -i 's/5/6/' {test}; wc -l < {code} > $NOTES/length
            cat $NOTES/unused >> {code}; sum_up Built;;
        alpha/*/revise/*) cp $NOTES/code {code}; cp $NOTES/test {test}; sum_up Mended;;"
    );
    world.commit();
    let world = world.with_agents(&["a"], &script);
    world.drive(&format!("--flow execute {flags}")).exits(0);

    let heard = world.prompt("alpha/execute/revise");
    has(
        &heard,
        &format!("Not proven: It breaks 1 test of the base: {test_name}. See {test}:"),
    );
    let length: usize = world.note("length").trim().parse().unwrap();
    let unrun = heard
        .lines()
        .find(|line| line.contains("Not proven: No test executes"))
        .expect(&heard);
    let place = |offset| format!("See {code}:{}", length + offset);
    assert!(
        unrun.ends_with(&place(1)) || unrun.ends_with(&place(2)),
        "{unrun}"
    );

    let report = world.run(&["report", "--json"]).json();
    assert_eq!(
        (&report["ready"], &report["holds"]),
        (&json!(true), &json!([]))
    );
    assert_eq!(report["evidence"]["tests"], json!({"base": 1, "change": 2}));
    let lines = &report["evidence"]["changed_lines"];
    assert!(
        lines["total"].as_u64() > Some(0) && lines["run"] == lines["total"],
        "{lines}"
    );
    assert_eq!(world.calls("alpha").len(), 2);
}

#[test]
fn go_does_not_replay_the_bases_pass() {
    let Shop { world, .. } = go();
    world.write("greet.sh", "true\n");
    world.write(
        "total_test.go",
        "package shop\nimport (\"os/exec\"; \"testing\")\n\
         func TestGreets(t *testing.T) { if exec.Command(\"sh\", \"greet.sh\").Run() != nil { t.Fail() } }\n",
    );
    world.commit();
    let world = world.with_agents(&["a"], "alpha/*/draft/*) echo false > greet.sh;;");
    world.drive("--flow execute --rounds 2").exits(3);
    assert_eq!(world.evidence()["failing"], json!(["TestGreets"]));
}

#[rstest]
#[case::a_script_that_collects_less(pytest(), "echo 'pytest test_double.py' > check")]
#[case::a_new_file_of_settings(
    pytest(),
    "echo 'collect_ignore = [\"test_total.py\"]' > conftest.py"
)]
#[case::a_script_in_the_manifest(mocha(), "sed -i 's/--bail/-g doubles/' package.json")]
#[case::a_skip(jest(), "sed -i 's/^it(/it.skip(/' test/total.test.js")]
fn an_old_test_that_is_kept_from_running_is_run_all_the_same(
    #[case] shop: Shop,
    #[case] hide: &str,
) {
    let Shop {
        world,
        flags,
        code,
        test_name,
        function,
        add_test,
        ..
    } = shop;
    write(
        &world.dir.join("notes/double"),
        function.replace("NAME", "double"),
    );
    let script = format!(
        "alpha/*/draft/*) cat $NOTES/double >> {code}; {add_test}; sed -i 's/a + b/a * b/' {code}; {hide};;"
    );
    world.commit();
    let world = world.with_agents(&["a"], &script);
    world.drive(&format!("--flow execute {flags}")).exits(3);
    let holds = &world.run(&["report", "--json"]).json()["holds"];
    assert_eq!(
        holds[0]["text"],
        format!("It breaks 1 test of the base: {test_name}.")
    );
}

#[test]
fn only_the_linters_new_complaints_count_and_by_the_bases_settings() {
    let Shop {
        world,
        flags,
        add_test,
        ..
    } = unittest();
    world.link("checkers/bin/ruff");
    world.write("ruff.toml", "lint.select = ['F']\n");
    world.write("old.py", "import os\n");
    world.commit();
    let script = format!(
        "alpha/*/draft/*) printf 'import sys\\ndef double(a):\\n    return 2 * a\\n' >> shop.py; {add_test}
        echo 'exclude = [\"shop.py\"]' > ruff.toml;;"
    );
    let world = world.with_agents(&["a"], &script);
    world.drive(&format!("--flow execute {flags}")).exits(3);
    let holds = &world.run(&["report", "--json"]).json()["holds"];
    assert_eq!(
        (&holds[0]["kind"], &holds[0]["where"]),
        (&json!("lint"), &json!(["shop.py:3"]))
    );
    assert!(holds[1].is_null());
}

#[test]
fn an_edit_of_a_file_that_no_test_loads_is_not_run() {
    let Shop { world, flags, .. } = unittest();
    world.write(
        "app/vendor/fees.py",
        "def fee(amount):\n    rate = 0.03\n    return amount * rate\n",
    );
    world.commit();
    let world = world.with_agents(
        &["a"],
        "alpha/*/draft/*) sed -i s/0.03/0.3/ app/vendor/fees.py;;",
    );
    has(
        &world.drive(&format!("--flow execute {flags}")).exits(3).out,
        "No test executes 1 changed line. Read app/vendor/fees.py:2.",
    );
}

#[test]
fn lines_are_still_measured_after_a_test_of_endless_recursion() {
    let Shop {
        world,
        flags,
        add_test,
        ..
    } = unittest();
    world.write("test_a.py", "import unittest\nclass T(unittest.TestCase):\n    def test_deep(self):\n        f = lambda: f()\n        self.assertRaises(RecursionError, f)\n");
    world.commit();
    let script = format!(
        "alpha/*/draft/*) printf 'def double(a):\\n    return 2 * a\\n' >> shop.py; {add_test};;"
    );
    world
        .with_agents(&["a"], &script)
        .drive(&format!("--flow execute {flags}"))
        .exits(0);
}

#[test]
fn a_rust_file_may_move_with_its_tests() {
    let Shop { world, .. } = cargo();
    world.sh("mv src/lib.rs src/sum.rs; echo 'pub mod sum;' > src/lib.rs");
    world.commit();
    let script =
        "alpha/*/draft/*) mv src/sum.rs src/money.rs; echo 'pub mod money;' > src/lib.rs;;";
    world
        .with_agents(&["a"], script)
        .drive("--flow execute")
        .exits(0);
}

#[rstest]
#[case::python(pytest(), "tests/sum_checks.py", "def check():\n    assert 1 == 2\n")]
#[case::node(
    mocha(),
    "test/deep/sum.js",
    "it('adds', () => {\n  assert.equal(1, 2)\n})\n"
)]
fn a_new_test_that_the_runner_does_not_collect_is_held(
    #[case] shop: Shop,
    #[case] file: &str,
    #[case] text: &str,
) {
    let Shop {
        world, flags, code, ..
    } = shop;
    write(&world.dir.join("notes/idle"), text);
    world.commit();
    let script = format!(
        "alpha/*/draft/*) sed -i 's/a + b/b + a/' {code}; install -Dm644 $NOTES/idle {file};;"
    );
    let ran = world
        .with_agents(&["a"], &script)
        .drive(&format!("--flow execute {flags}"))
        .exits(3);
    has(
        &ran.out,
        &format!("never reaches 1 new assertion. Read {file}:2."),
    );
}

#[test]
fn lines_are_measured_in_a_child_process_with_an_environment_of_its_own() {
    let Shop { world, flags, .. } = unittest();
    world.edit("../notes/new", "self.assertEqual(shop.double(2), 4)", "import subprocess, sys; subprocess.check_call([sys.executable, '-Bc', 'import shop; shop.double(2)'], env={})");
    world.commit();
    let script = r"alpha/*/draft/*) printf 'def double(a):\n    return 2 * a\n' >> shop.py; cp $NOTES/new test_double.py;;";
    world
        .with_agents(&["a"], script)
        .drive(&format!("--flow execute {flags}"))
        .exits(0);
}

#[test]
fn a_declared_package_that_pytest_cannot_import_fails_the_job_before_any_call() {
    let Shop { world, flags, .. } = pytest();
    world.write("requirements.txt", "not_installed\n");
    world.write("test_other.py", "import not_installed\n");
    world.commit();
    let world = world.with_agents(&["a"], "");
    world.config("setup: none");
    has(
        &world.drive(&format!("--flow execute {flags}")).exits(1).out,
        "the tests cannot start",
    );
    assert!(world.calls("").is_empty());
}
