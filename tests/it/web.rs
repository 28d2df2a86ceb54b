//! The live page, in a real browser.

use std::path::Path;

use serde_json::json;

use crate::kit::browser::{Browser, Tab};
use crate::kit::morning::*;
use crate::kit::page::Page;
use crate::kit::*;

fn open<'a>(browser: &'a Browser, page: &Page, path: &str) -> Tab<'a> {
    let tab = browser.open(&page.address);
    tab.wait_at("/");
    if path != "/" {
        visit(&tab, page, path);
    }
    tab
}

fn visit(tab: &Tab, page: &Page, path: &str) {
    tab.go(&page.url(path));
    tab.wait_at(path);
}

#[track_caller]
fn say(tab: &Tab, button: &str, words: &str) {
    tab.click(button);
    tab.wait_until("document.activeElement.id == 'words-text'");
    tab.type_text(words);
    tab.click("#words-send");
    tab.wait_until("!document.querySelector('#words').open");
}

#[track_caller]
fn wait_status(tab: &Tab, status: &str) {
    tab.wait_for("h1 .status", status);
}

/// Keeps the page from hearing of changes, as when a click comes just after one.
fn freeze(tab: &Tab) {
    tab.eval("{ const real = fetch; fetch = (to, how) => how ? real(to, how) : Promise.reject() }");
}

/// Checks that the screen fits in both themes and widths, and keeps a picture of each in
/// `target/tmp/screens`. `packaging/picture` takes the README's from there.
fn photograph(tab: &Tab, screen: &str) {
    let mut backgrounds = vec![];
    for (width, theme) in [
        (390, "dark"),
        (390, "light"),
        (1280, "dark"),
        (1280, "light"),
    ] {
        tab.look_like(width, theme);
        assert_eq!(
            tab.eval("document.documentElement.scrollWidth"),
            width,
            "{screen}"
        );
        backgrounds.push(tab.eval("getComputedStyle(document.body).backgroundColor"));
        let file = format!("screens/{screen}-{width}-{theme}.png");
        tab.screenshot(&Path::new(env!("CARGO_TARGET_TMPDIR")).join(file));
    }
    assert_ne!(backgrounds[0], backgrounds[1]);
}

#[test]
fn a_morning_of_five_jobs_is_read_and_settled() {
    let world = World::morning(&[READY, HELD, ASKING, DISPUTED, FAILING]);
    world.queue_by_size(RUNNING, "").exits(0);
    let (page, browser) = (Page::serve(&world), Browser::start(&world));
    let tab = open(&browser, &page, "/");
    tab.wait_for("#job-6 .activities", "alpha · execute draft");
    assert_eq!(
        tab.text(".status"),
        "ready\nheld\nasks\ndisputed\nfailed\nrunning"
    );
    has(&tab.text(".quotas"), "58% of the 5-hour limit left");
    has(&tab.text(".journey"), "#06");
    photograph(&tab, "jobs");

    tab.click("#open-2");
    tab.wait_at("/jobs/2");
    has(
        &tab.text(".excerpt .plus"),
        "self.assertEqual(parse(\"1 KB\"), 1024)",
    );
    has(&tab.text(".row.unrun code"), "return empty");
    has(&tab.text(".row.unrun + .remark"), "No test executes");
    tab.wait_for(".row .is-keyword", "return");
    photograph(&tab, "held");
    let terminal = world.ok(&["show", "2"]);
    for sentence in tab.text(".account p").lines() {
        has(&terminal.replace('`', ""), sentence);
    }
    tab.click(".excerpt a");
    tab.wait_for(".cursor", "1 KB");
    tab.click(".row.unrun > i");
    tab.type_text("Say which text");
    tab.click("#file-1 .row.added > i");
    tab.type_text("And keep this");
    photograph(&tab, "diff");
    visit(&tab, &page, "/jobs/2");
    tab.click("#revise-2");
    tab.wait_for("#words-comments", "And keep this");
    photograph(&tab, "revise");
    let calls = world.calls("alpha").len();
    tab.click("#words-send");
    tab.wait_for("#diff", "Spaces or tabs alone");
    wait_status(&tab, "held");
    let prompt = world.prompt("alpha/execute/draft");
    has(&prompt, "On test_sizes.py:11");
    has(&prompt, "And keep this");
    assert!(world.calls("alpha").len() <= calls + 2);
    assert_eq!(tab.eval("document.querySelectorAll('.comment').length"), 0);

    visit(&tab, &page, "/jobs/4");
    has(
        &tab.text(".row + .remark"),
        "F1 major, disputed One decimal hides",
    );
    photograph(&tab, "dispute");
    let calls = world.calls("").len();
    tab.click("#keep-4");
    wait_status(&tab, "ready");
    assert_eq!(world.calls("").len(), calls);

    visit(&tab, &page, "/");
    world.release("mended");
    world.release("faster");
    say(&tab, "#answer-3", "Use CSV");
    tab.click("#resume-5");
    world.wait_for_morning();
    tab.wait_for("#land-all", "Land the 5 that are ready");
    tab.click("#land-all");
    tab.wait_for("#scope", "Also the 5 that are settled");
    visit(&tab, &page, "/jobs/2");
    tab.click("#land-2");
    wait_status(&tab, "landed");
    assert_eq!(world.subjects().len(), 7);
    visit(&tab, &page, "/");
    photograph(&tab, "empty");
    assert_eq!(browser.faults(), Vec::<serde_json::Value>::new());
}

#[test]
fn a_night_is_steered_from_the_keyboard_while_its_daemon_restarts() {
    let world = World::orchard("*/route/*) size trivial;; alpha/execute/*) hold go;;");
    world.config("verify: 'true'");
    world.program("xdg-open", "echo \"$1\" > $NOTES/opened");
    let (page, browser) = (Page::with_flags(&world, &[]), Browser::start(&world));
    world.wait("the browser", || world.note("opened").ends_with('\n'));
    let tab = browser.open(&page.url("/"));
    tab.wait_for("h1", "This page is locked");
    photograph(&tab, "locked");
    tab.go(&format!("file://{}", world.note("opened").trim()));
    tab.wait_at("/");

    tab.keys("n Ctrl+Enter");
    tab.wait_for("#words-error", "there is no ticket");
    tab.type_text("Add an apple");
    tab.keys("Ctrl+Enter");
    tab.wait_for("#job-1 .activities", "alpha · execute draft");
    tab.keys("? Escape j Enter");
    tab.wait_at("/jobs/1");
    photograph(&tab, "running");
    tab.keys("p Enter");
    wait_status(&tab, "paused");
    tab.keys("p Enter");
    wait_status(&tab, "running");

    tab.keys("s");
    tab.type_text("A green one");
    world.kill_daemon();
    wait_status(&tab, "cut off");
    world.ok(&["daemon", "start"]);
    wait_status(&tab, "running");
    tab.keys("Ctrl+Enter");
    tab.wait_for(".journey", "A green one");
    tab.wait_until("!document.querySelector('#words').open");

    tab.keys("x Enter");
    wait_status(&tab, "stopped");
    world.release("go");
    tab.keys("p Enter");
    wait_status(&tab, "ready");
    world.wait_for_morning();
    tab.keys("f ArrowDown c");
    tab.type_text("Peel it");
    tab.keys("Escape r");
    tab.wait_for("#words-comments", "apple.txt:1 Peel it");
    tab.keys("Escape l Enter");
    tab.wait_for(".refused", "comments that are not sent");
    tab.keys("r");
    tab.click("#words-comments button");
    tab.click("#words-cancel");
    tab.keys("d Enter");
    wait_status(&tab, "dropped");
    tab.keys("d Enter");
    wait_status(&tab, "ready");
    tab.keys("l");
    assert_eq!(world.subjects(), ["work"]);
    tab.keys("Enter");
    wait_status(&tab, "landed");
    assert_eq!(browser.faults(), Vec::<serde_json::Value>::new());

    drop(page);
    tab.wait_for("#connection", "paircode web does not answer");
}

#[test]
fn a_double_click_or_a_second_tab_lands_only_what_was_shown_and_only_once() {
    let world =
        World::orchard("alpha/execute/*) grep -q 'a ripe one' $prompt && echo ripe > ripe;;");
    world
        .queue("## apple\n## fig\n## pear\n", "--verify true")
        .exits(0);
    world.wait_for_morning();
    let (page, browser) = (Page::serve(&world), Browser::start(&world));
    let [one, other] = ["/", "/jobs/1"].map(|path| open(&browser, &page, path));

    one.go(&page.url("/#key=planted"));
    one.wait_at("/");
    freeze(&other);
    one.press_mouse("#land-1", &[1, 2]);
    one.wait_for(".message", "focus-01-apple landed on main");
    // The second click of a slow double click finds the next job in that place.
    one.press_mouse("#land-2", &[2]);
    other.click("#land-1");
    other.wait_for(".message", "has already landed");
    assert_eq!(world.subjects(), ["Add apple", "work"]);

    for tab in [&one, &other] {
        visit(tab, &page, "/jobs/2");
    }
    freeze(&other);
    say(&one, "#revise-2", "a ripe one");
    one.wait_for(".file .path", "ripe");
    world.wait_for_morning();
    let calls = world.calls("").len();
    other.click("#land-2");
    other.wait_for(".refused", "has changed since it was shown");
    other.click("#revise-2");
    other.type_text("a ripe one");
    other.click("#words-send");
    other.wait_for("#words-error", "has changed since it was shown");
    assert_eq!((world.subjects().len(), world.calls("").len()), (2, calls));

    visit(&other, &page, "/");
    wait_status(&one, "ready");
    one.click("#land-2");
    other.wait_for("#scope", "Also the 2 that are settled");
    has(&world.git("show --stat"), "ripe");
}

#[test]
fn a_diff_a_ticket_and_a_finding_full_of_html_stay_text() {
    let html =
        "</code></textarea>'><img src=x onerror=alert(1)><script>alert(2)</script>&lt;{{7*7}}";
    let world = World::orchard(
        r#"alpha/execute/draft/*) cp $NOTES/html 'x"><img src=x>.html'; printf 'a\342\200\256b\n' > hidden
             reply Built "{\"summary\": $(cat $NOTES/json), \"assumptions\": [$(cat $NOTES/json)]}";;
           a/*/review/1) review upheld "{\"severity\": \"major\", \"title\": $(cat $NOTES/json), \"detail\": $(cat $NOTES/json), \"where\": \"hidden:1\"}";;
           a/*/review/*) review upheld '';; */revise/*) answer rejected;;
           alpha/*/final/*) reply Done "{\"outcome\": \"proceed\", \"summary\": $(cat $NOTES/json)}";;"#,
    );
    write(&world.dir.join("notes/html"), html);
    write(
        &world.dir.join("notes/json"),
        json!(format!("\"{html}")).to_string(),
    );
    let topic = format!("\"{html}");
    world
        .run(&[
            "drive",
            &topic,
            "--flow=execute",
            "--worktree",
            "--rounds=5",
        ])
        .exits(3);
    let (page, browser) = (Page::serve(&world), Browser::start(&world));
    let tab = open(&browser, &page, "/");
    let planted =
        "document.querySelectorAll('body script, body img:not(.brand *), [onerror]').length";
    has(&tab.text("h3"), html);
    tab.click("#answer-1");
    has(&tab.text("#words-prompt"), html);
    assert_eq!(tab.eval(planted), 0);

    visit(&tab, &page, "/jobs/1");
    tab.wait_for(".row .is-name", "img");
    for place in [
        "title", "h1", ".done", ".assumed", ".dispute", ".row", ".remark", ".journey",
    ] {
        has(&tab.text(place), &html[..40]);
    }
    has(&tab.text(".path"), "x\"><img src=x>.html");
    has(&tab.text(".row"), "a‹U+202E›b");
    tab.click(".file:last-child .added > i");
    tab.type_text(html);
    tab.click("#revise-1");
    tab.wait_for("#words-comments", html);
    assert_eq!(tab.eval(planted), 0);
    assert_eq!(browser.faults(), Vec::<serde_json::Value>::new());
}
