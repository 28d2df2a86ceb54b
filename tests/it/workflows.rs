//! The CI files in `examples/`: the linters, and their shell steps in a clone like a runner's.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::kit::github::{GitHub, WRITER};
use crate::kit::*;

const FINDS_A_FAULT: &str = r#"a/*) raise major NO-STALK '"where": "pear.txt:1"';;"#;

fn example(name: &str) -> PathBuf {
    let top = Path::new(env!("CARGO_MANIFEST_DIR"));
    top.join("examples").join(name)
}

fn read(name: &str) -> Value {
    serde_yaml::from_str(&std::fs::read_to_string(example(name)).unwrap()).unwrap()
}

/// The roster is committed, as a team's is.
fn team(script: &str) -> World {
    let world = World::orchard(script);
    world.git("add -f .paircode/peers.yaml");
    world.commit();
    world
}

/// A commit on the branch `pear`, whose settings and tests would leave a mark if they were obeyed.
fn propose_a_change(world: &World) {
    world.git("checkout -q -b pear");
    world.write("pear.txt", "pear\n");
    world.write(".paircode/config.yaml", "verify: touch $NOTES/ran\n");
    world.git("add -f .paircode/config.yaml");
    world.commit();
    world.git("checkout -q main");
}

/// One runner: a fresh clone, and a per-user folder in which nothing is trusted.
struct Runner<'a> {
    world: &'a World,
    dir: PathBuf,
}

impl<'a> Runner<'a> {
    /// `fetch` is what the checkout step gives to `git fetch`.
    fn new(world: &'a World, name: &str, fetch: &str, commit: &str) -> Self {
        let dir = world.dir.join(name);
        let at = format!("-C {}/clone", dir.display());
        world.sh(&format!(
            "git init -q {dir:?}/clone; ln -sf {BINARY} ../bin/paircode
             git config --get-regexp '^(remote.origin|ssh|core.ssh)' |
               while read -r key value; do git {at} config \"$key\" \"$value\"; done
             git {at} fetch -q {fetch}; git {at} checkout -q --detach {commit}"
        ));
        Self { world, dir }
    }

    fn sh(&self, script: &str, env: &[(String, String)]) -> Ran {
        let mut bash = self.world.command("bash", &["-e", "-c", script]);
        bash.current_dir(self.dir.join("clone"))
            .env("PAIRCODE_HOME", self.dir.join("state"))
            .env("RUNNER_TEMP", &self.dir)
            .env("GITHUB_OUTPUT", self.dir.join("output"))
            .env("GITHUB_STEP_SUMMARY", self.dir.join("summary"));
        finish(bash.envs(env.iter().cloned()))
    }

    /// Runs the shell steps of a job of Actions. After a failure, only those marked `always()`.
    /// Any other condition holds only if `context` says so.
    fn work(&self, workflow: &Value, job: &str, context: &[(&str, &str)]) -> Ran {
        let mut all = self.sh("", &[]);
        for step in workflow["jobs"][job]["steps"].as_array().unwrap() {
            let text = |key: &str| step[key].as_str().unwrap_or_default();
            lacks(text("run"), "${{");
            let is_met = context.contains(&(text("if"), "true"));
            let is_due = all.code == 0 && (text("if").is_empty() || is_met)
                || text("if").starts_with("always()");
            if is_due && !text("name").starts_with("Install") {
                let tables = [&workflow["env"], &step["env"]].into_iter();
                let variables = tables.filter_map(Value::as_object).flatten();
                let env: Vec<_> = variables
                    .map(|(name, value)| (name.clone(), self.evaluate(value, context)))
                    .collect();
                let ran = self.sh(text("run"), &env);
                all.code = all.code.max(ran.code);
                all.out += &ran.out;
                all.err += &ran.err;
            }
        }
        self.sh("! test -S \"$PAIRCODE_HOME/daemon.sock\"", &[])
            .exits(0);
        all
    }

    fn evaluate(&self, value: &Value, context: &[(&str, &str)]) -> String {
        match value.as_str().unwrap().trim_matches(['$', '{', '}', ' ']) {
            "github.token" | "secrets.PAIRCODE_GH_TOKEN" => self.world.env["GH_TOKEN"].clone(),
            name if name.starts_with("secrets.") || name.starts_with("vars.") => {
                format!("dummy-{name}")
            }
            name => context.iter().find(|it| it.0 == name).unwrap().1.into(),
        }
    }

    fn file(&self, name: &str) -> String {
        std::fs::read_to_string(self.dir.join(name)).unwrap()
    }
}

impl Drop for Runner<'_> {
    fn drop(&mut self) {
        self.sh("paircode daemon stop", &[]);
    }
}

#[test]
fn the_workflows_pass_actionlint_and_zizmor_and_pin_what_they_install() {
    let world = World::empty();
    let mut workflows = tree(&example("github"));
    workflows.retain(|path, _| path.extension().unwrap() == "yml");
    workflows.extend(tree(&example("../.github/workflows")));
    let check = |tool: &str, flags: &[&str]| {
        let mut linter = world.command(real::tool(tool).to_str().unwrap(), flags);
        finish(linter.args(workflows.keys())).exits(0);
    };
    let settings = example("github/actionlint.yaml");
    check(
        "actionlint/bin/actionlint",
        &["-config-file", settings.to_str().unwrap()],
    );
    check("zizmor/bin/zizmor", &["--offline", "--strict-collection"]);

    workflows.extend(tree(&example("gitlab")));
    for text in workflows.values().map(|it| String::from_utf8_lossy(it)) {
        assert_eq!(
            text.matches(" install --locked --git").count(),
            text.matches("--rev ").count()
        );
        for (_, packages) in text
            .lines()
            .filter_map(|line| line.split_once("npm install --global "))
        {
            assert!(
                packages.split(' ').all(|it| it.matches('@').count() == 2),
                "{packages}"
            );
        }
    }
}

#[test]
fn a_teams_runner_takes_a_labelled_issue_to_a_repaired_pull_request() {
    let mut world = team("alpha/*/route/*) size trivial;;");
    world.write(".paircode/config.yaml", "verify: 'true'\n");
    world.git("add -f .paircode/config.yaml");
    world.commit();
    let github = GitHub::start(&mut world);
    github.add_issue(1, "pear", "");
    github.label(1, Some(WRITER));
    let workflow = read("github/labelled.yml");
    let runner = Runner::new(&world, "runner", "origin", "origin/main");
    runner.work(&workflow, "queue", &[]).exits(0);
    github.fail_check(2, "lint", "");
    world.tend("alpha/execute/*) echo ripe >> pear.txt; sum_up Mended;;");
    for _ in 0..2 {
        has(&runner.work(&workflow, "queue", &[]).exits(0).out, "pushed");
    }
    has(
        &github.git(&format!("show {}:pear.txt", github.head(2))),
        "ripe",
    );
    assert_eq!((github.pulls().len(), world.calls("").len()), (1, 5));
}

#[test]
fn a_pull_request_is_reviewed_from_its_base_and_each_finding_is_posted_once() {
    let mut world = team(FINDS_A_FAULT);
    let github = GitHub::start(&mut world);
    propose_a_change(&world);
    world.git("push -q origin pear pear:refs/pull/1/head");
    github.add_pull(1, "pear", "It is ripe.");
    let workflow = read("github/review.yml");
    let checkout = &workflow["jobs"]["review"]["steps"][1]["with"];
    has(checkout["ref"].as_str().unwrap(), "pull_request.base.sha");
    for name in ["first", "second"] {
        let runner = Runner::new(&world, name, "origin", "origin/main");
        let context = [("github.event.pull_request.number", "1")];
        runner.work(&workflow, "review", &context).exits(3);
        let sarif: Value = serde_json::from_str(&runner.file("paircode.sarif")).unwrap();
        has(&sarif["runs"][0]["results"].to_string(), "NO-STALK");
        runner
            .sh("! test -e pear.txt -o -e $NOTES/ran", &[])
            .exits(0);
    }
    let posted = Value::from(github.posted()).to_string();
    assert_eq!(posted.matches("NO-STALK").count(), 1);

    let is_a_fork = (
        "github.event.pull_request.head.repo.full_name != github.repository",
        "true",
    );
    let runner = Runner::new(&world, "fork", "origin", "origin/main");
    has(
        &runner.work(&workflow, "review", &[is_a_fork]).exits(1).out,
        "gets no keys",
    );
}

#[test]
fn a_queue_is_fanned_out_and_its_jobs_are_taken_on_a_laptop() {
    let mut world = team("");
    world.write(
        "my list.md",
        "- [x] apple\n- [ ] pear\n  after: 1\n  Mind `touch $NOTES/ran` and \"$(touch $NOTES/ran)\".\n\
         - [ ] plum\n  after: 2\n- [ ] fig\n",
    );
    world.write(".paircode/config.yaml", "flow: execute\n");
    world.git("add -f .paircode/config.yaml");
    world.commit();
    world.tend("a/execute/review/*) [ $word != fig ] || exit 1;;");
    let _github = GitHub::start(&mut world);
    let workflow = read("github/queue.yml");
    let runner = |name| Runner::new(&world, name, "--depth 1 origin main", "FETCH_HEAD");
    let list = ("inputs.list", "my list.md");

    let lister = runner("lister");
    let listed = lister.work(&workflow, "list", &[list]).exits(0);
    has(&listed.out, "::notice::Ticket 3 waits until 2 is ticked");
    assert_eq!(lister.file("output"), "tickets=[2,4]\n");
    for (ticket, code) in [("2", 0), ("4", 3)] {
        let builder = runner(ticket);
        let context = [list, ("matrix.ticket", ticket)];
        builder.work(&workflow, "build", &context).exits(code);
        has(&builder.file("summary"), "paircode take --job");
    }
    assert!(!world.dir.join("notes/ran").exists());

    let names = world.ok(&["take"]);
    assert_eq!(names.lines().count(), 2);
    world.ok(&["take", "--job", names.lines().last().unwrap()]);
    has(
        world.status()["topic"].as_str().unwrap(),
        "$(touch $NOTES/ran)",
    );
    world.ok(&["land"]);
}

#[test]
fn a_merge_request_is_reviewed_from_its_base() {
    let world = team(FINDS_A_FAULT);
    propose_a_change(&world);
    world.git(&format!("remote add origin {}", world.project.display()));
    let runner = Runner::new(&world, "runner", "origin", "origin/pear");
    let script = read("gitlab/review.yml")["paircode-review"]["script"].clone();
    let lines: Vec<String> = serde_json::from_value(script).unwrap();
    let commit = |name: &str| world.git(&format!("rev-parse {name}")).trim().to_owned();
    let env = [
        ("CI_MERGE_REQUEST_DIFF_BASE_SHA".into(), commit("main")),
        ("CI_COMMIT_SHA".into(), commit("pear")),
    ];
    has(&runner.sh(&lines.join("\n"), &env).exits(3).out, "NO-STALK");
    assert!(!world.dir.join("notes/ran").exists());
}
