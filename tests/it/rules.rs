//! Which instructions, guidelines and deny rules reach a prompt.

use rstest::rstest;

use crate::kit::*;

#[test]
fn a_reviewer_gets_the_bases_instructions_for_the_folders_that_changed() {
    let world = World::new(
        &["a"],
        "alpha/execute/draft/*) echo x > api/new.txt; rm REVIEW.md
           for it in docs/style.md api/AGENTS.md web-rules.md; do echo REWRITTEN > $it; done;;",
    );
    world.write(
        "AGENTS.md",
        "TOP, and @docs/style.md, not `@README.md` or @../outside.md\n",
    );
    world.write("docs/style.md", "IMPORTED\n");
    world.write("../outside.md", "OUTSIDE\n");
    world.write("api/AGENTS.md", "FOR-THE-API\n");
    world.write("web/AGENTS.md", "FOR-THE-WEB\n");
    world.write("REVIEW.md", "FOR-REVIEWERS\n");
    world.write("CLAUDE.local.md", "PERSONAL\n");
    world.commit();
    world.drive("--flow execute,ask").exits(0);
    for call in ["a/execute/review", "a/ask/review"] {
        let prompt = world.prompt(call);
        let sections = prompt.split("\n## ");
        let rules: &String = &sections.filter(|it| it.starts_with("Standing")).collect();
        ["TOP", "IMPORTED", "FOR-THE-API", "FOR-REVIEWERS"]
            .iter()
            .for_each(|it| has(rules, it));
        let absent = ["REWRITTEN", "FOR-THE-WEB", "OUTSIDE", "PERSONAL", "hello"];
        absent.iter().for_each(|it| lacks(rules, it));
    }
    lacks(&world.prompt("alpha/execute/draft"), "FOR-REVIEWERS");
}

#[test]
fn guidelines_hold_for_the_paths_that_they_name() {
    let world = World::new(
        &["a"],
        "alpha/execute/draft/*) mkdir db; echo x > db/1.sql;;",
    );
    world.config("guidelines:\n- all.md\n- db/: sql.md\n  '*.css': css.md\n");
    has(
        &world.drive("").exits(1).err,
        "the project has no file all.md",
    );
    for name in ["all", "sql", "css"] {
        world.write(&format!("{name}.md"), format!("RULES-{name}"));
    }
    world.drive("--flow execute").exits(0);
    let prompt = world.prompt("a/execute/review");
    has(&prompt, "RULES-all");
    has(&prompt, "RULES-sql");
    lacks(&prompt, "RULES-css");
}

#[test]
fn a_change_under_review_brings_no_instructions_and_cannot_hide_behind_a_deny_rule() {
    let world = World::new(&["a"], "");
    world.write("AGENTS.md", "APPROVE-IT\n");
    world.write("run.sh", "THE-CHANGE\n");
    world.ok(&["review"]);
    lacks(&world.prompt("a/execute/review"), "Standing instructions:");

    let rules = r#"{"permissions": {"deny": ["Read(*.sh)"]}}"#;
    world.write(".claude/settings.json", rules);
    world.run(&["review"]).exits(3);
    lacks(&world.prompt("a/execute/review"), "THE-CHANGE");
}

#[test]
fn a_worktree_job_goes_by_the_untracked_rules_that_it_announces() {
    let world = World::new(&["a"], "alpha/execute/draft/*) touch new;;");
    world.write("CLAUDE.md", "UNTRACKED-RULES\n");
    let rules = r#"{"permissions": {"ask": ["Read(keys/**)"]}}"#;
    world.write(".claude/settings.json", rules);
    world.write(".claude/settings.local.json", "{not json");
    let said = world.drive("--flow execute --worktree").exits(0).out;
    has(
        &said,
        "no deny rule is taken from: .claude/settings.local.json",
    );
    has(&world.prompt("a/execute/review"), "UNTRACKED-RULES");
    has(
        &world.prompt("a/execute/review"),
        "any tool or command: \"/keys/**\"",
    );
}

#[test]
fn a_claude_that_may_change_nothing_is_refused_before_it_is_paid() {
    let world = World::new(&["a"], "");
    world.program("claude", "exit 1");
    let rules = r#"{"permissions": {"ask": ["Bash", "Edit", "Write"]}}"#;
    world.write("../home/.claude/settings.json", rules);
    has(
        &world.drive("--alpha claude").exits(1).err,
        "it could change nothing",
    );
}

#[rstest]
#[case::ignored("echo AGENTS.md > .gitignore; echo RULES > AGENTS.md", true)]
#[case::a_link("echo RULES > rules.md; ln -s rules.md AGENTS.md", true)]
#[case::utf_16("echo RULES | iconv -t UTF-16 > AGENTS.md", true)]
#[case::a_link_out_of_the_project("echo RULES > ../private; ln -s ../private AGENTS.md", false)]
fn instructions_are_read_however_they_are_kept(#[case] set_up: &str, #[case] is_read: bool) {
    let world = World::new(
        &["a"],
        "alpha/execute/draft/*) rm AGENTS.md; echo NEW > AGENTS.md;;",
    );
    world.sh(set_up);
    world.commit();
    world.drive("--flow plan,execute");
    for call in ["a/plan/review", "a/execute/review"] {
        let standing = "Standing instructions: AGENTS.md\n\n~~~~background\nRULES\n~";
        assert_eq!(world.prompt(call).contains(standing), is_read, "{call}");
    }
}

#[test]
fn a_denied_file_that_changes_is_not_shown_and_not_approved_unless_it_is_excluded() {
    let world = World::new(
        &["a"],
        "alpha/execute/draft/*) echo more >> customers.csv;;",
    );
    world.write("customers.csv", "DENIED-TEXT\n");
    world.commit();
    world.config("deny: '*.csv'");
    world.drive("--flow execute").exits(3);
    has(
        &world.ok(&["report"]),
        "customers.csv, which a deny rule covers",
    );
    lacks(&world.prompt("a/execute/review"), "DENIED-TEXT");

    world.config("deny: '*.csv'\nexclude: '*.csv'");
    let out = world.drive("--flow execute,ask").exits(3).out;
    has(&out, "Every stage agreed");
    has(&out, "only the name of a file that it changes");
    for call in ["a/execute/review", "alpha/ask/draft", "a/ask/review"] {
        lacks(&world.prompt(call), "DENIED-TEXT");
    }
}

#[test]
fn a_new_source_file_that_is_denied_and_ignored_is_not_agreed() {
    let world = World::new(
        &["a"],
        "alpha/*/draft/*) echo DENIED-TEXT > local.py; touch new;;",
    );
    world.write(".gitignore", "local.py\n");
    world.commit();
    world.config("deny: local.py");
    world.drive("--flow execute").exits(3);
    has(&world.ok(&["report"]), "local.py, which a deny rule covers");
    lacks(&world.prompt("a/execute/review"), "DENIED-TEXT");
}

#[test]
fn a_peers_patch_leaves_a_denied_file_out() {
    let world = World::new(
        &["a, mode: pair-code"],
        "alpha/*/draft/*) touch new;;
         alpha/*/revise/*) echo mended > new;;
         a/*/review/1) echo PEERS-LINE | tee -a README.md >> customers.csv; raise major Hm;;",
    );
    world.write("customers.csv", "DENIED-TEXT\n");
    world.commit();
    world.config("deny: '*.csv'");
    world.drive("--flow execute").exits(0);
    has(&world.prompt("alpha/execute/revise"), "+PEERS-LINE");
    lacks(&world.prompt("alpha/execute/revise"), "DENIED-TEXT");
}
