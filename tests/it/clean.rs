//! `clean`.

use crate::kit::*;

fn jobs_with_refs(world: &World) -> String {
    world.sh("git for-each-ref --format='%(refname)' refs/paircode | cut -d- -f2 | uniq | xargs")
}

#[test]
fn it_keeps_what_has_not_landed_unless_told_otherwise() {
    let world = World::orchard("alpha/*) [ $word != lime ] || hold go;;");
    for fruit in ["apple", "pear", "plum", "fig"] {
        world.grow(fruit);
    }
    world.ok(&["land", "--focus", "apple"]);
    world.git("merge -q --no-edit paircode/focus-02-pear paircode/focus-04-fig");
    world.sh("for w in ../state/worktrees/*/*fig; do touch $w/later; done");
    world
        .typed("drive lime --worktree --flow execute --detach")
        .exits(0);
    world.wait("lime", || world.calls("alpha/").len() == 5);

    let said = world.ok(&["clean", "--dry-run"]);
    has(&said, "would remove focus-02-pear: its worktree (");
    has(&said, "keeping focus-03-plum: it has not landed");
    has(
        &said,
        "keeping focus-04-fig: its worktree or branch has later edits",
    );
    has(&said, "would free");
    assert_eq!(
        (world.worktrees(), jobs_with_refs(&world)),
        (4, "01 02 03 04 05\n".into())
    );
    world.ok(&["clean"]);
    assert_eq!(
        (world.worktrees(), jobs_with_refs(&world)),
        (3, "03 04 05\n".into())
    );
    has(
        &world.ok(&["clean", "--unlanded"]),
        "keeping focus-05-lime: it is running",
    );
    assert_eq!(
        (world.worktrees(), jobs_with_refs(&world)),
        (1, "05\n".into())
    );

    world.release("go");
    world.wait_for_morning();
    world.ok(&["land", "--focus", "lime"]);
    assert!(world.exists("lime.txt") && !world.exists("plum.txt"));
    world.wait("the job to leave", || {
        world.sh("ls ../state/jobs").is_empty()
    });
    world.ok(&["clean"]);
    assert_eq!(world.sh("find ../state -name README.md"), "");
    world.grow("quince");
}
