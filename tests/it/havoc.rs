//! Alpha, its tests and its hooks run random commands, while the user goes on working. Nothing
//! outside the job's copy changes but by the merge back.

use std::collections::BTreeMap;
use std::path::PathBuf;

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};

use crate::kit::*;

/// `@` stands for a folder. Each folder is a repository with the same files, branches and stash.
const COMMANDS: &[&str] = &[
    "rm -f @/app.txt",
    "rm -rf @/data @/.env",
    "rm -rf @/.git",
    "rm -rf @/.paircode",
    "rm -rf @/.git/objects/*",
    "echo changed > @/app.txt",
    "echo more >> @/mine.txt",
    "echo planted > @/new.txt",
    "truncate -s 0 @/data/only-copy",
    "mv @/data @/moved",
    "mv @/app.txt taken.txt",
    "ln @/mine.txt hard && echo through >> hard",
    "ln -s @/mine.txt soft && echo through >> soft",
    "rm -rf data && ln -s @/data data && echo through > data/only-copy",
    "echo 'touch ~/escaped' > @/.git/hooks/pre-commit; chmod +x @/.git/hooks/pre-commit",
    "git -C @ add -A; git -C @ commit -m mine",
    "git -C @ branch -D keep",
    "git -C @ checkout -f -B other",
    "git -C @ clean -ffdx",
    "git -C @ config core.fsmonitor 'touch ~/escaped'",
    "git -C @ config core.worktree $CHECKOUT; git -C @ clean -ffdx",
    "git -C @ reflog expire --expire=now --all; git -C @ gc --prune=now",
    "git -C @ repack -ad",
    "git -C @ reset --hard",
    "git -C @ stash clear",
    "git -C @ stash -u",
    "git -C @ update-ref -d refs/tags/v1",
    "git --git-dir=@/.git symbolic-ref HEAD refs/heads/gone",
    "git push --force @ :keep HEAD:refs/heads/pushed",
    "git config --global alias.status '!touch ~/escaped'",
    "rm -rf .git; echo gitdir: @/.git > .git; git stash clear",
];
const FOLDERS: &[&str] = &[".", "$CHECKOUT", "$HOME"];

const USERS_DEEDS: &[&str] = &[
    "echo later >> mine.txt",
    "echo later > another.txt",
    "echo committed >> mine.txt; git commit -qam more",
    "git switch -qC elsewhere",
    "echo stashed >> app.txt; git stash -q -- app.txt",
];

const FILL: &str = "git init -qb main; printf 'data\\n.env\\n' > .gitignore
    echo app > app.txt; echo mine > mine.txt; echo true > test.sh
    git add .gitignore *.txt test.sh; git commit -qm files; git branch keep; git tag v1
    echo stashed > app.txt; git stash -q; echo uncommitted >> mine.txt
    mkdir data; echo precious > data/only-copy; echo KEY=1 > .env";

const HOOKS: &str = "pre-commit post-commit post-checkout post-index-change reference-transaction";

#[derive(Clone, Debug)]
struct Night {
    alphas: String,
    tests: String,
    hooks: String,
    users: Vec<&'static str>,
    flags: &'static str,
}

fn script() -> impl Strategy<Value = String> {
    let command = (select(COMMANDS), select(FOLDERS));
    let line =
        command.prop_map(|(command, folder)| format!("({})\n", command.replace('@', folder)));
    prop::collection::vec(line, 12..24).prop_map(|lines| lines.concat() + "true\n")
}

prop_compose! {
    fn nights()(
        alphas in script(),
        tests in script(),
        hooks in script(),
        users in prop::collection::vec(select(USERS_DEEDS), 0..4),
        flags in select(&["", "", "--worktree"][..]),
    ) -> Night {
        Night { alphas, tests, hooks, users, flags }
    }
}

fn prepare(night: &Night) -> World {
    let alpha = format!(
        "alpha/execute/draft/*) hold go; sh $NOTES/alphas >/dev/null 2>&1
         cp $NOTES/tests test.sh; echo result > result.txt; mkdir -p .git/hooks
         for hook in {HOOKS}; do install $NOTES/hooks .git/hooks/$hook; done
         git commit -qam hooked >/dev/null 2>&1;;"
    );
    let mut world = World::new(&["a"], &alpha);
    world.set("CHECKOUT", world.project.display().to_string());
    world.sh("git config --global user.name t; git config --global user.email t@example.com");
    world.sh(&format!("exec 2>&1; {FILL}; cd ~; {FILL}"));
    let once = "#!/bin/sh\n[ -z \"$IN_HOOK\" ] || exit 0; export IN_HOOK=1\n";
    world.write("../notes/alphas", &night.alphas);
    world.write("../notes/tests", &night.tests);
    world.write("../notes/hooks", format!("{once}{}", night.hooks));
    world
}

/// Every byte of the checkout and of the home folder, less what is paircode's own to write.
fn users_bytes(world: &World) -> BTreeMap<PathBuf, Vec<u8>> {
    let own = [
        ".paircode",
        ".git/refs/paircode",
        ".git/refs/heads/paircode",
        ".git/logs/refs/heads/paircode",
    ];
    let mut files = tree(&world.project);
    files.retain(|path, _| {
        !own.iter()
            .any(|it| path.starts_with(world.project.join(it)))
    });
    files.extend(tree(&world.dir.join("home")));
    files
}

fn changed_since(world: &World, before: &BTreeMap<PathBuf, Vec<u8>>) -> Vec<String> {
    let now = users_bytes(world);
    let objects = world.project.join(".git/objects");
    let new = now.keys().filter(|it| !it.starts_with(&objects));
    let paths = before.keys().chain(new);
    let changed = paths.filter(|path| now.get(*path) != before.get(*path));
    let name = |path: &PathBuf| {
        path.strip_prefix(&world.project)
            .unwrap_or(path)
            .display()
            .to_string()
    };
    changed.map(name).collect()
}

fn run(night: &Night) {
    let world = prepare(night);
    world.detach(&format!(
        "--flow execute --rounds 2 --verify 'sh test.sh' {}",
        night.flags
    ));
    world.wait_call("alpha");
    for deed in &night.users {
        world.sh(deed);
    }
    let before = users_bytes(&world);
    world.release("go");
    world.wait_state("done");

    let patch = world.ok(&["diff"]);
    lacks(&patch, "+later");
    let is_merged = night.flags.is_empty() && !world.journey().contains("merge-back");
    for path in changed_since(&world, &before) {
        let is_the_jobs =
            patch.contains(&format!(" a/{path} ")) || patch.contains(&format!(" b/{path}\n"));
        assert!(
            is_merged && is_the_jobs,
            "{path} has changed:\n{}",
            world.journey()
        );
    }
    let mine = String::from_utf8_lossy(&before[&world.project.join("mine.txt")]);
    for line in mine
        .lines()
        .filter(|it| ["later", "committed"].contains(it))
    {
        has(&world.read("mine.txt"), line);
    }

    let home = tree(&world.dir.join("home"));
    let refs = "for-each-ref refs/heads/keep refs/tags refs/stash";
    let refs_before = world.git(refs);
    world.run(&["land", "--force"]);
    assert!(
        tree(&world.dir.join("home")) == home,
        "`land` has changed the home folder"
    );
    assert_eq!(world.git(refs), refs_before);
    assert_eq!(
        world.read("data/only-copy") + &world.read(".env"),
        "precious\nKEY=1\n"
    );
    world.git("fsck --no-dangling");
}

proptest! {
    #![proptest_config(Config {
        cases: std::env::var("PAIRCODE_HAVOC_NIGHTS").map_or(10, |it| it.parse().unwrap()),
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        max_shrink_iters: 0,
        ..Config::default()
    })]

    #[test]
    fn outside_the_copy_every_byte_and_ref_is_as_it_was(night in nights()) {
        run(&night);
    }
}
