//! `report --all`.

use crate::kit::*;

fn night() -> World {
    let world = World::orchard(
        "alpha/execute/*) case $word in apple|pear) echo $word >> README.md;; lime) verdict blocked;; esac;;",
    );
    let list = "## lime\n## fig\nafter: 1\n## apple\n## plum\nafter: 3\n";
    world.queue(list, "--verify true").exits(0);
    world.wait_for_morning();
    world.grow("'<b>x</b> pear' --verify true");
    world
}

#[test]
fn it_lists_what_can_land_first_and_warns_of_conflicts() {
    let world = night();
    let page = world.ok(&["report", "--all"]);
    insta::with_settings!({filters => vec![(r"in [\d.]+s;", "in TIME;")]}, {
        insta::assert_snapshot!(page, @r#"
        # project

        5 jobs (ready to land: 3, needs a decision: 1, failed or stopped: 1). 11 calls; cost unknown.

        ## Ready to land

        ### focus-03-apple: apple

        - Every stage agreed.
        - Alpha says: Summed up.
        - execute: agreed; last version reviewed by 1 of 1 peer, same-vendor review.
        - Evidence: verify green (true) in the job's worktree. The change has no tests of its own, so this shows only that the old ones pass.
        - Measured: The command's tests could not be counted, so its exit code is taken at its word. No lines were measured.
        - Warning: it conflicts with focus-05-b-x-b-pear in README.md.
        - 2 files changed, +2 -0; 3 calls in TIME; cost unknown.
        - Next: `paircode land --focus 03`

        ### focus-04-plum: plum

        - Every stage agreed.
        - Alpha says: Summed up.
        - execute: agreed; last version reviewed by 1 of 1 peer, same-vendor review.
        - Evidence: verify green (true) in the job's worktree. The change has no tests of its own, so this shows only that the old ones pass.
        - Measured: The command's tests could not be counted, so its exit code is taken at its word. No lines were measured.
        - It lands after focus-03-apple.
        - 1 file changed, +1 -0; 3 calls in TIME; cost unknown.
        - Next: `paircode land --focus 04`

        ### focus-05-b-x-b-pear: \<b\>x\</b\> pear

        - Every stage agreed.
        - Alpha says: Summed up.
        - execute: agreed; last version reviewed by 1 of 1 peer, same-vendor review.
        - Evidence: verify green (true) in the job's worktree. The change has no tests of its own, so this shows only that the old ones pass.
        - Measured: The command's tests could not be counted, so its exit code is taken at its word. No lines were measured.
        - Warning: it conflicts with focus-03-apple in README.md.
        - 2 files changed, +2 -0; 3 calls in TIME; cost unknown.
        - Next: `paircode land --focus 05`

        ## Needs a decision

        ### focus-01-lime: lime

        - It needs you: execute is blocked.
        - Alpha asks: All done. Ship it.
        - execute: blocked; last version reviewed by 0 of 1 peer (missing: a).
        - Evidence: verify green (true) in the job's worktree. The change has no tests of its own, so this shows only that the old ones pass.
        - Measured: The command's tests could not be counted, so its exit code is taken at its word.
        - No change; 2 calls in TIME; cost unknown.
        - Next: `paircode answer 01 "…"`

        ## Failed or stopped

        ### focus-02-fig: fig

        - Not finished (stopped): it comes after focus-01-lime, which was not agreed; it goes on by itself once that is agreed.
        - No change; no call.
        - Next: `paircode report --focus 01`
        "#);
    });
    world.ok(&["land", "--focus", "apple"]);
    let digest = world.run(&["report", "--all", "--json"]).exits(0).json();
    let pear = &digest["jobs"][2];
    assert_eq!(pear["standing"], "needs_you");
    assert_eq!(pear["conflicts"][0]["with"], "main");
    assert_eq!(
        pear["next"],
        "paircode drive --continue --base main --focus 05"
    );
    assert_eq!(digest["jobs"][4]["standing"], "landed");
}

#[test]
fn as_a_page_it_keeps_text_as_text() {
    let world = night();
    has(
        &world.ok(&["report", "--all", "--html"]),
        ".paircode/REPORT.html",
    );
    let page = world.read(".paircode/REPORT.html");
    has(&page, "&lt;b&gt;x");
    lacks(&page, "<b>");
    assert_eq!(page.matches("<h2>").count(), 3);
}
