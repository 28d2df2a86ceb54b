//! The page can commit code, so nobody but its user may see it or act through it.

use std::fs;

use serde_json::json;

use crate::kit::page::Page;
use crate::kit::*;

#[test]
fn without_the_token_or_from_elsewhere_nothing_is_shown_or_changed() {
    let world = World::orchard("");
    world.grow("apple --verify true");
    let page = Page::serve(&world);
    let ((cookie, key), origin) = (page.trade(), page.url(""));
    let [cookie, key, origin] = [
        ("Cookie", cookie.as_str()),
        ("Paircode-Key", &key),
        ("Origin", &origin),
    ];
    let [other_host, other_origin] = [("Host", "evil.example"), ("Origin", "http://127.0.0.1:1")];

    let with_token = format!("/?token={}", page.token());
    for path in ["/", "/jobs/1", "/events", "/assets/../jobs/1", "/?token=0"] {
        for headers in [&[][..], &[cookie, other_host], &[cookie, other_origin]] {
            let reply = page.ask(&format!("GET {path}"), headers, "");
            assert!(reply.status >= 401, "{path} {headers:?}");
            lacks(&reply.whole, "apple");
        }
    }
    for header in [other_host, other_origin] {
        lacks(
            &page.ask(&format!("GET {with_token}"), &[header], "").whole,
            "set-cookie",
        );
    }
    let drop = json!({"verb": "drop", "job": "focus-01-apple"}).to_string();
    let forged = [
        &[origin][..],
        &[cookie, origin],
        &[key, origin],
        &[cookie, key],
        &[cookie, key, other_origin],
        &[cookie, key, origin, other_host],
    ];
    for headers in forged {
        assert!([401, 403].contains(&page.ask("POST /actions", headers, &drop).status));
    }
    assert_eq!(
        page.ask("GET /actions", &[cookie, key, origin], &drop)
            .status,
        405
    );
    assert_eq!(world.report("1")["dropped"], false);

    let shown = page.ask("GET /jobs/1", &[cookie], "");
    has(&shown.whole, "apple");
    lacks(&shown.whole, key.1);
    has(
        shown.header("content-security-policy"),
        "default-src 'none'; script-src 'self';",
    );
    has(
        page.ask(&format!("GET {with_token}"), &[], "")
            .header("set-cookie"),
        "HttpOnly; SameSite=Strict",
    );
    page.ask("POST /actions", &[cookie, key, origin], &drop);
    assert_eq!(world.report("1")["dropped"], true);

    let port: u16 = page.host.rsplit(':').next().unwrap().parse().unwrap();
    let sockets = fs::read_to_string("/proc/net/tcp").unwrap();
    has(&sockets, &format!(" 0100007F:{port:04X} 00000000:0000 0A "));
}

/// The test command gathers all that it can read, in the places where the token has been.
#[test]
fn the_token_is_in_no_arguments_and_a_confined_test_cannot_get_it() {
    let world = World::orchard("");
    world.program("xdg-open", r#"echo "$@" > $NOTES/opening; mkdir -p ~/.config/BraveSoftware; cp "$1" ~/.config/BraveSoftware/History; mv $NOTES/opening $NOTES/opened"#);
    let page = Page::with_flags(&world, &[]);
    world.wait("the browser", || !world.note("opened").is_empty());
    let door = world.note("opened").trim().to_owned();
    has(&fs::read_to_string(&door).unwrap(), &page.address);

    let (process, host) = (format!("/proc/{}", page.pid()), &page.host);
    world.program(
        "snoop",
        &format!(
            "cat {door} /proc/[0-9]*/cmdline {process}/environ {process}/maps; env
             find {dir}/state {dir}/home {dir}/project -type f -exec cat {{}} +
             curl -si http://{host}/; echo SEARCHED",
            dir = world.dir.display()
        ),
    );
    // The job is submitted by the page, so that the daemon is the page's child.
    world.config("verify: timeout 60 snoop >> $NOTES/found 2>&1\nflow: [execute]");
    let (cookie, key) = page.trade();
    let add = json!({"verb": "queue", "text": "apple", "autopilot": false});
    has(&page.act(&add), "apple is job 1");
    world.wait_for_morning();

    let found = fs::read(world.dir.join("notes/found")).unwrap();
    let found = String::from_utf8_lossy(&found);
    for seen in ["SEARCHED", "401 Unauthorized", "\0web\0"] {
        has(&found, seen);
    }
    for secret in [page.token(), &key, cookie.split_once('=').unwrap().1] {
        assert!(!found.contains(secret));
    }
    drop(page);
    assert!(!fs::exists(door).unwrap());
}
