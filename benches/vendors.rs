//! What the real CLIs cost before any work is done, against the stand-in API.

use crate::agent::document;
use crate::kit::api::{Api, Asked, Say};
use crate::kit::{World, finish, write};
use crate::rig::{percentile, seconds};

/// Each CLI's plainest headless call, and what turns it into a resumed one.
const CLIS: [(&str, &[&str], &[&str]); 3] = [
    ("claude", &["-p"], &["-p", "--continue"]),
    ("codex", &["exec", "-"], &["exec", "resume", "--last", "-"]),
    ("gemini", &["--skip-trust", "-p", ""], &["--skip-trust", "--resume", "latest", "-p", ""]),
];

fn last(api: &Api) -> Asked {
    api.asked.lock().unwrap().last().unwrap().clone()
}

fn call(world: &World, cli: &str, args: &[&str], prompt: &str) {
    write(&world.dir.join("prompt"), prompt);
    finish(world.command(cli, args).stdin(std::fs::File::open(world.dir.join("prompt")).unwrap())).exits(0);
}

pub fn startup() {
    for (cli, plain, _) in CLIS {
        let api = Api::start(|_| Say::Text("hello".into()));
        let world = World::repo().with_clis(&[cli], &api);
        world.write(".paircode/peers.yaml", format!("peers: [{{id: p, cli: {cli}, auth: key}}]"));
        let measure = |run: &dyn Fn()| {
            format!(
                "{:.2} s and {:.1} KB",
                percentile((0..5).map(|_| seconds(run)), 50),
                last(&api).bytes as f64 / 1000.0
            )
        };
        let default = measure(&|| call(&world, cli, plain, "hi"));
        println!(
            "{cli}: {default} by default; {} as a reviewer",
            measure(&|| drop(world.ok(&["invoke", "p", "hi", "--out", "../out.md"])))
        );
    }
}

/// Five revisions of a document, each in a fresh call that carries the document, or in a resumed conversation
/// that already has it.
pub fn resume() {
    for (cli, plain, resumed) in CLIS {
        let totals = [false, true].map(|resumes| {
            let mut version = 0;
            let api = Api::start(move |_| {
                version += 1 << 20;
                Say::Text(document(version))
            });
            let world = World::repo().with_clis(&[cli], &api);
            let rules = "A rule that every prompt starts with. ".repeat(70);
            call(&world, cli, plain, &format!("{rules}\nWrite it."));
            let (mut sent, mut fresh) = (0, 0);
            for round in 1..=5 {
                let (before, findings) =
                    (last(&api).text, format!("Findings of round {round}: {}", "evidence ".repeat(100)));
                match resumes {
                    true => call(&world, cli, resumed, &findings),
                    false => {
                        call(&world, cli, plain, &format!("{rules}\n{}\n{findings}", document(round << 20)))
                    }
                }
                let now = last(&api);
                sent += now.bytes;
                fresh +=
                    now.text.len() - now.text.bytes().zip(before.bytes()).take_while(|(a, b)| a == b).count();
            }
            format!("{} KB sent, {} KB of it past the cacheable prefix", sent / 1000, fresh / 1000)
        });
        println!("{cli}: fresh calls {}; resumed {}", totals[0], totals[1]);
    }
}
