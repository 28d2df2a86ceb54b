//! What users read, in full. After a deliberate change, `cargo insta review` brings these up to
//! date.

use insta::assert_snapshot;

use crate::kit::*;

/// One peer, which drafts after alpha, so that the order of all lines is fixed.
const SCRIPT: &str = r#"
a/*/draft/*) hold "$PAIRCODE_STAGE";;
a/plan/review/1) raise blocker 'Retries a POST' '"where": "client.py:10"';;
alpha/execute/draft/*) echo 'retries = 2' > client.py;;
a/execute/review/1) raise major 'Too few retries' '"repro": "grep -q 3 client.py"';;
alpha/execute/revise/*) echo 'retries = 3' > client.py;;"#;

/// Runs `test` with times, durations and commit ids blanked out of its snapshots.
pub fn with_steady_text(test: impl FnOnce()) {
    let mut settings = insta::Settings::clone_current();
    settings.add_filter(r"\d{4}-\d\d-\d\d \d\d:\d\d", "[date]");
    settings.add_filter(r"\d\d:\d\d:\d\d", "[time]");
    settings.add_filter(r"\b(\d+m)?\d+(\.\d)?s\b", "[took]");
    settings.add_filter(r"\b[0-9a-f]{12,40}\b", "[id]");
    settings.bind(test);
}

fn finished_job() -> (World, Ran) {
    let world = World::new(&["a"], SCRIPT);
    let ran = std::thread::scope(|scope| {
        scope.spawn(|| {
            for stage in ["plan", "execute"] {
                world.wait_told(&format!("{stage} · alpha drafted"));
                world.release(stage);
            }
        });
        let flags = "--flow plan,execute --verify 'test -e README.md'";
        world.drive(flags).exits(0)
    });
    (world, ran)
}

#[test]
fn a_followed_job() {
    let (_world, ran) = finished_job();
    with_steady_text(|| {
        assert_snapshot!(ran.out, @"
        alpha: command
        peer a: command, opinion-only, same-vendor
        web: agents may search and fetch in plan; `--web off` stops that
        flow: plan → execute; usually 6 calls, and 2 more for each round of findings; at most 19, not counting retries, tasks, disputes and a slow peer's late rounds
        ## focus-01-topic · [date]
        - [time] #01 · topic: topic
        - [time] #01 · alpha is command; peers: a
        - [time] #01 · verify is green on the base in [took] (exit 0)
        - [time] #01 · verify is green in a copy in [took] (exit 0)
        - [time] #01 plan · started
        - [time] #01 plan · alpha drafted in [took]
        - [time] #01 plan · a drafted in [took]
        - [time] #01 plan · the drafts are in → plan/a-v1.md, plan/alpha-v1.md
        - [time] #01 plan r1 · a reviewed in [took]: 1 blocker (F1 Retries a POST)
        - [time] #01 plan r1 · alpha revised in [took]: fixed F1 → plan/alpha-v2.md
        - [time] #01 plan r2 · a reviewed in [took]: agrees; no new findings; resolved F1
        - [time] #01 plan r2 · quiet round (1 in a row), reviewed by 1 of 1 peer, same-vendor review
        - [time] #01 plan r2 · the rounds converged
        - [time] #01 plan r2 · alpha's verdict in [took]: proceed. All done.
        - [time] #01 plan · agreed; last version reviewed by 1 of 1 peer, same-vendor review → plan/consensus.md
        - [time] #01 execute · started
        - [time] #01 execute · the base is [id]
        - [time] #01 execute · verify is green on the base in [took] (exit 0)
        - [time] #01 execute · alpha drafted in [took]
        - [time] #01 execute · a drafted in [took]
        - [time] #01 execute · the drafts are in → execute/a-v1.md, execute/alpha-v1.md
        - [time] #01 execute · checkpoint 1: 1 file changed, +1 -0 → execute/iter-001.md
        - [time] #01 execute · verify is green in [took] (exit 0)
        - [time] #01 execute · no changed line was measured in [took] (exit 0)
        - [time] #01 execute r1 · a reviewed in [took]: 1 major (F2 Too few retries)
        - [time] #01 execute r1 · F2 is reproduced, and open: its command fails in [took] (exit 1) → logs/006-repro-F2.log
        - [time] #01 execute r1 · alpha revised in [took]: fixed F2 → execute/alpha-v2.md
        - [time] #01 execute r1 · checkpoint 2: 1 file changed, +1 -1 → execute/iter-002.md
        - [time] #01 execute r1 · verify is green in [took] (exit 0)
        - [time] #01 execute r1 · no changed line was measured in [took] (exit 0)
        - [time] #01 execute r1 · F2 is resolved: its command passes in [took] (exit 0)
        - [time] #01 execute r2 · a reviewed in [took]: agrees; no new findings
        - [time] #01 execute r2 · quiet round (1 in a row), reviewed by 1 of 1 peer, same-vendor review
        - [time] #01 execute r2 · the rounds converged
        - [time] #01 execute r2 · alpha's verdict in [took]: proceed. All done.
        - [time] #01 execute · agreed; last version reviewed by 1 of 1 peer, same-vendor review; verify green (test -e README.md) → execute/consensus.md
        - [time] #01 · the change is in your checkout
        - [time] #01 · totals for a: calls 6, failures 0, time [took], cost unknown, raised 2, accepted 2, reproduced 1, alone 2, cost per accepted unknown
        - [time] #01 · done: every stage agreed · 12 calls · [took] · cost unknown → REPORT.md

        === The result of execute ===

        VERSION-1 of execute

        === Files changed in execute ===

        client.py +1 -0

        Every stage agreed.
        Next: Ship it.
        Evidence: verify green (test -e README.md) in the job's copy. The change has no tests of its own, so this shows only that the old ones pass.
        Measured: The command's tests could not be counted, so its exit code is taken at its word.
        Change: 1 file changed, +1 -0.
        plan: agreed; last version reviewed by 1 of 1 peer, same-vendor review.
        execute: agreed; last version reviewed by 1 of 1 peer, same-vendor review.
        Alpha says: All done.
        Findings: 0 open, 2 resolved, 0 disputed. 12 calls in [took]; cost unknown.
        Report: .paircode/focus-01-topic/REPORT.md
        ")
    });
}

#[test]
fn the_status() {
    let (world, _) = finished_job();
    assert_snapshot!(world.ok(&["status"]), @"
    focus-01-topic  done: every stage agreed
      plan (agreed) → execute (agreed)
      findings: 0 open, 2 resolved, 0 disputed · 12 calls · cost unknown
    ");
}

#[test]
fn the_report() {
    let (world, _) = finished_job();
    with_steady_text(|| {
        assert_snapshot!(world.ok(&["report"]), @r"
        # topic

        **Every stage agreed.**

        - Next: Ship it.
        - Evidence: verify green (test -e README.md) in the job's copy. The change has no tests of its own, so this shows only that the old ones pass.
        - Measured: The command's tests could not be counted, so its exit code is taken at its word.
        - Change: 1 file changed, +1 -0.
        - plan: agreed; last version reviewed by 1 of 1 peer, same-vendor review.
        - execute: agreed; last version reviewed by 1 of 1 peer, same-vendor review.
        - Alpha says: All done.
        - Findings: 0 open, 2 resolved, 0 disputed. 12 calls in [took]; cost unknown.

        ## The change

        - 1 file changed, +1 -0 since the base
        - verify green (test -e README.md)
        - its whole output is in logs/007-verify.log
        - client.py +1 -0
        - `paircode diff 1` shows it; see also [the last iteration](execute/iter-002.md)

        ## What covers each point of the topic, by alpha's account

        - Alpha listed no points, so none is known to be covered.

        ## Caught by review and fixed

        - F1 blocker: Retries a POST (client.py:10), from [a](plan/reviews/round-01-a-critiques-alpha.md)
        - F2 major: Too few retries, reproduced, and its command passes now, from [a](execute/reviews/round-01-a-critiques-alpha.md)

        ## Who really reviewed

        - [plan](plan/consensus.md), 2 rounds of review: agreed; last version reviewed by 1 of 1 peer, same-vendor review
        - [execute](execute/consensus.md), 2 rounds of review: agreed; last version reviewed by 1 of 1 peer, same-vendor review

        ## Results

        - [plan/alpha-FINAL.md](plan/alpha-FINAL.md)
        - [execute/alpha-FINAL.md](execute/alpha-FINAL.md)

        ## Time and cost

        | agent | calls | failures | time | cost | raised | accepted | reproduced | alone | cost per accepted |
        | --- | --- | --- | --- | --- | --- | --- | --- | --- | --- |
        | alpha | 6 | 0 | [took] | unknown | - | - | - | - | - |
        | a | 6 | 0 | [took] | unknown | 2 | 2 | 1 | 2 | unknown |
        ")
    });
}

#[test]
fn the_journey() {
    let (world, _) = finished_job();
    with_steady_text(|| {
        assert_snapshot!(world.journey(), @"
        # JOURNEY: project

        ## focus-01-topic · [date]

        - [time] #01 · topic: topic
        - [time] #01 · alpha is command; peers: a
        - [time] #01 · verify is green on the base in [took] (exit 0)
        - [time] #01 · verify is green in a copy in [took] (exit 0)
        - [time] #01 plan · started
        - [time] #01 plan · alpha drafted in [took]
        - [time] #01 plan · a drafted in [took]
        - [time] #01 plan · the drafts are in → plan/a-v1.md, plan/alpha-v1.md
        - [time] #01 plan r1 · a reviewed in [took]: 1 blocker (F1 Retries a POST)
        - [time] #01 plan r1 · alpha revised in [took]: fixed F1 → plan/alpha-v2.md
        - [time] #01 plan r2 · a reviewed in [took]: agrees; no new findings; resolved F1
        - [time] #01 plan r2 · quiet round (1 in a row), reviewed by 1 of 1 peer, same-vendor review
        - [time] #01 plan r2 · the rounds converged
        - [time] #01 plan r2 · alpha's verdict in [took]: proceed. All done.
        - [time] #01 plan · agreed; last version reviewed by 1 of 1 peer, same-vendor review → plan/consensus.md
        - [time] #01 execute · started
        - [time] #01 execute · the base is [id]
        - [time] #01 execute · verify is green on the base in [took] (exit 0)
        - [time] #01 execute · alpha drafted in [took]
        - [time] #01 execute · a drafted in [took]
        - [time] #01 execute · the drafts are in → execute/a-v1.md, execute/alpha-v1.md
        - [time] #01 execute · checkpoint 1: 1 file changed, +1 -0 → execute/iter-001.md
        - [time] #01 execute · verify is green in [took] (exit 0)
        - [time] #01 execute · no changed line was measured in [took] (exit 0)
        - [time] #01 execute r1 · a reviewed in [took]: 1 major (F2 Too few retries)
        - [time] #01 execute r1 · F2 is reproduced, and open: its command fails in [took] (exit 1) → logs/006-repro-F2.log
        - [time] #01 execute r1 · alpha revised in [took]: fixed F2 → execute/alpha-v2.md
        - [time] #01 execute r1 · checkpoint 2: 1 file changed, +1 -1 → execute/iter-002.md
        - [time] #01 execute r1 · verify is green in [took] (exit 0)
        - [time] #01 execute r1 · no changed line was measured in [took] (exit 0)
        - [time] #01 execute r1 · F2 is resolved: its command passes in [took] (exit 0)
        - [time] #01 execute r2 · a reviewed in [took]: agrees; no new findings
        - [time] #01 execute r2 · quiet round (1 in a row), reviewed by 1 of 1 peer, same-vendor review
        - [time] #01 execute r2 · the rounds converged
        - [time] #01 execute r2 · alpha's verdict in [took]: proceed. All done.
        - [time] #01 execute · agreed; last version reviewed by 1 of 1 peer, same-vendor review; verify green (test -e README.md) → execute/consensus.md
        - [time] #01 · the change is in your checkout
        - [time] #01 · totals for a: calls 6, failures 0, time [took], cost unknown, raised 2, accepted 2, reproduced 1, alone 2, cost per accepted unknown
        - [time] #01 · done: every stage agreed · 12 calls · [took] · cost unknown → REPORT.md
        ")
    });
}
