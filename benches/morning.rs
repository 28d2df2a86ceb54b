//! How fast the morning's commands and the page answer, after many jobs and on a large change.

use std::time::Duration;

use crate::kit::page::Page;
use crate::kit::{BINARY, World, finish, has};
use crate::rig::{median_ms, memory, seconds};

const JOBS: usize = 300;
/// The last job writes 10,000 lines, in ten files.
const SCRIPT: &str = r#"alpha/execute/*) [ $word = large ] && for file in $(seq 10); do
    seq 1000 | sed 's/.*/The line & of a long document, with a few more words./' > part$file.md; done;;"#;

/// All 300 jobs are ready and none has landed, which is the most that `list` can have to find out.
pub fn three_hundred_jobs() {
    let world = World::orchard(SCRIPT);
    world.roster("", &["a, max_prompt_bytes: 2000000"]);
    world.users_config("max_calls_per_vendor: 4\n");
    for hundred in 0..JOBS / 100 {
        let numbers = (1..=100).map(|it| hundred * 100 + it);
        let ticket = |number| match number {
            JOBS => "- [ ] large\n".into(),
            _ => format!("- [ ] fruit{number}\n"),
        };
        world
            .queue(&numbers.map(ticket).collect::<String>(), "--verify true")
            .exits(0);
        world.wait_for_morning();
    }
    let time = |program: &str, args: &[&str]| {
        median_ms(11, || {
            seconds(|| drop(finish(&mut world.command(program, args)).exits(0)))
        })
    };
    let git = time("git", &["diff", "main", "paircode/focus-300-large"]);
    has(&world.ok(&["list"]), "300  large     ready");
    let [list, show] = [&["list"][..], &["show", "300"]].map(|args| time(BINARY, args));
    println!("git diff {git:.0} ms; list {list:.0} ms; show {show:.0} ms");

    let page = Page::serve(&world);
    let (cookie, _) = page.trade();
    let get = |path: &str| page.ask(&format!("GET {path}"), &[("Cookie", &cookie)], "");
    has(&get("/jobs/300").whole, "The line 1000 of");
    let [jobs, job] = ["/", "/jobs/300"].map(|path| median_ms(11, || seconds(|| drop(get(path)))));
    println!("the page of all jobs {jobs:.0} ms; the large job's page {job:.0} ms");

    std::thread::sleep(Duration::from_secs(3));
    let [daemon, web] = [world.daemon().unwrap(), page.pid()].map(|pid| memory(pid, "VmRSS"));
    println!("the idle daemon after these jobs {daemon:.1} MB; the page's server {web:.1} MB");
}
