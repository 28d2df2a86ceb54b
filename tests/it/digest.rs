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

        ### focus-03-apple: apple (ready)

        - Done: Summed up.
        - Evidence: `true` passes; its tests could not be counted. Approved by a, of the author's own vendor.
        - Commit: Add apple · It was missing.
        - Warning: it conflicts with focus-05-b-x-b-pear in README.md.
        - 2 files changed, +2 -0; 3 calls in TIME; cost unknown.
        - Next: `paircode land 3`

        ### focus-04-plum: plum (ready)

        - Done: Summed up.
        - Evidence: `true` passes; its tests could not be counted. Approved by a, of the author's own vendor.
        - Commit: Add plum · It was missing.
        - Note: It lands after job 3.
        - 1 file changed, +1 -0; 3 calls in TIME; cost unknown.
        - Next: `paircode land 4`

        ### focus-05-b-x-b-pear: \<b\>x\</b\> pear (ready)

        - Done: Summed up.
        - Evidence: `true` passes; its tests could not be counted. Approved by a, of the author's own vendor.
        - Commit: Add pear · It was missing.
        - Warning: it conflicts with focus-03-apple in README.md.
        - 2 files changed, +2 -0; 3 calls in TIME; cost unknown.
        - Next: `paircode land 5`

        ## Needs a decision

        ### focus-01-lime: lime (asks)

        - Question: All done. Ship it.
        - No change; 2 calls in TIME; cost unknown.
        - Next: `paircode answer 1 "…"`

        ## Failed or stopped

        ### focus-02-fig: fig (stopped)

        - Now: it comes after focus-01-lime, which was not agreed; it goes on by itself once that is agreed
        - No change; no call.
        - Next: `paircode show 1`
        "#);
    });
    world.ok(&["land", "--focus", "apple"]);
    let digest = world.run(&["report", "--all", "--json"]).exits(0).json();
    let pear = &digest["jobs"][2];
    assert_eq!(pear["standing"], "needs_you");
    assert_eq!(pear["conflicts"][0]["with"], "main");
    assert_eq!(pear["next"], "paircode revise 5 --base main");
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
