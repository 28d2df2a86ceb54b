//! What the real CLIs cost before any work is done, against the stand-in API.

use serde_json::{Value, json};

use crate::agent::document;
use crate::kit::api::{Api, Asked, Say};
use crate::kit::real::agreeable;
use crate::kit::real::as_peer;
use crate::kit::{World, finish, write};
use crate::rig::{self, percentile, seconds, shared_prefix};

/// Each CLI's plainest headless call, and what turns it into a resumed one.
const CLIS: [(&str, &[&str], &[&str]); 3] = [
    ("claude", &["-p"], &["-p", "--continue"]),
    ("codex", &["exec", "-"], &["exec", "resume", "--last", "-"]),
    (
        "gemini",
        &["--skip-trust", "-p", ""],
        &["--skip-trust", "--resume", "latest", "-p", ""],
    ),
];

fn last(api: &Api) -> Asked {
    api.asked.lock().unwrap().last().unwrap().clone()
}

/// What the model reads of a request, in the order in which the vendors cache it.
fn read_by_model(asked: &Asked) -> String {
    fn words(value: &Value) -> String {
        match value {
            Value::String(text) => text.clone(),
            Value::Array(items) => items.iter().map(words).collect(),
            Value::Object(fields) => {
                let unread = [
                    "id",
                    "cache_control",
                    "internal_chat_message_metadata_passthrough",
                ];
                fields
                    .iter()
                    .filter(|(key, _)| !unread.contains(&key.as_str()))
                    .map(|(_, it)| words(it))
                    .collect()
            }
            _ => String::new(),
        }
    }
    let parts = [
        "tools",
        "system",
        "instructions",
        "systemInstruction",
        "messages",
        "input",
        "contents",
    ];
    parts.map(|key| words(&asked.body[key])).concat()
}

fn call(world: &World, cli: &str, args: &[&str], prompt: &str) {
    write(&world.dir.join("prompt"), prompt);
    finish(
        world
            .command(cli, args)
            .stdin(std::fs::File::open(world.dir.join("prompt")).unwrap()),
    )
    .exits(0);
}

pub fn startup() {
    for (cli, plain, _) in CLIS {
        let api = Api::start(|_| Say::Text("hello".into()));
        let world = as_peer(cli, ", auth: key", &api);
        let measure = |run: &dyn Fn() -> f64| {
            let median = percentile((0..5).map(|_| run()), 50);
            format!(
                "{median:.2} s and {:.1} KB",
                last(&api).bytes as f64 / 1000.0
            )
        };
        let default = measure(&|| seconds(|| call(&world, cli, plain, "hi")));
        let as_a_peer = measure(&|| seconds_of_the_peers_answer(&world));
        println!("{cli}: {default} by default; {as_a_peer} as a peer");
    }
}

fn seconds_of_the_peers_answer(world: &World) -> f64 {
    world.ok(&["ask", "hi"]);
    let mut started = world.events("call_started").into_iter();
    let peers = started.find(|it| it["order"]["agent"] == "p").unwrap();
    let mut ended = world.events("call_ended").into_iter();
    let ended = ended.find(|it| it["call"] == peers["call"]).unwrap();
    ended["usage"]["seconds"].as_f64().unwrap()
}

/// A steady prompt is no use if the CLI puts something before it that changes with every call.
pub fn cache() {
    for (cli, ..) in CLIS {
        for mode in ["opinion-only", "pair-code"] {
            let mut round = 0;
            let api = Api::start(move |asked| {
                round += usize::from(asked.has("# Review someone"));
                let finding =
                    json!({"findings": [{"severity": "major", "title": format!("Fault {round}")}]});
                if round == 1 {
                    Say::Text(finding.to_string())
                } else {
                    agreeable(asked)
                }
            });
            let world = rig::world(&[], 0, 0).with_clis(&[cli], &api);
            let peer = format!("peers: [{{id: p, cli: {cli}, auth: key, mode: {mode}}}]");
            world.write(
                ".paircode/peers.yaml",
                world.read(".paircode/peers.yaml").replace("peers:", &peer),
            );
            world.ok(&["trust"]);
            world.drive("--flow plan").exits(0);
            let asked = api.asked.lock().unwrap();
            let reviews: Vec<_> = asked
                .iter()
                .filter(|asked| asked.has("# Review someone"))
                .map(read_by_model)
                .collect();
            let shared = shared_prefix(&reviews[0], &reviews[1]);
            println!(
                "{cli}, {mode}: {:.1} KB of the second review's {:.1} KB is the start of the first's; the work is 8 KB",
                shared as f64 / 1000.0,
                reviews[1].len() as f64 / 1000.0
            );
        }
    }
}

/// Five revisions of a document, each in a fresh call that carries the document, or in a resumed
/// conversation that already has it.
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
                let (before, findings) = (
                    read_by_model(&last(&api)),
                    format!("Findings of round {round}: {}", "evidence ".repeat(100)),
                );
                match resumes {
                    true => call(&world, cli, resumed, &findings),
                    false => call(
                        &world,
                        cli,
                        plain,
                        &format!("{rules}\n{}\n{findings}", document(round << 20)),
                    ),
                }
                let now = read_by_model(&last(&api));
                sent += now.len();
                fresh += now.len() - shared_prefix(&before, &now);
            }
            format!(
                "{} KB sent, {} KB of it past the cacheable prefix",
                sent / 1000,
                fresh / 1000
            )
        });
        println!("{cli}: fresh calls {}; resumed {}", totals[0], totals[1]);
    }
}
