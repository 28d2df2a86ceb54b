//! The scripted agent: this same binary, under another name. It sleeps, replies, and notes when it
//! ran.

use std::io::{Read, Write};
use std::time::Duration;

use serde_json::json;

use crate::rig::{Call, now};

const NAMES: &[&str] = &["agent", "claude", "codex", "gemini"];
/// The size of a draft, and of each revision.
pub const WORK_BYTES: usize = 8_000;

fn name() -> String {
    std::env::args()
        .next()
        .unwrap()
        .rsplit('/')
        .next()
        .unwrap()
        .into()
}

pub fn is_wanted() -> bool {
    NAMES.contains(&name().as_str())
}

/// Words that differ from one `seed` to the next.
pub fn document(seed: u64) -> String {
    let word = |index: u64| {
        format!(
            "w{:06x} ",
            (seed ^ index).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 40
        )
    };
    let bytes = std::env::var("DOCUMENT_BYTES").map_or(WORK_BYTES, |it| it.parse().unwrap());
    (0..bytes as u64 / 8).map(word).collect()
}

pub fn run() {
    let began = now();
    let var = |name: &str| std::env::var(name).unwrap_or_default();
    let number = |name: &str| var(name).parse::<u64>().unwrap_or(0);
    let (who, step, round) = (
        var("PAIRCODE_AGENT"),
        var("PAIRCODE_STEP"),
        number("PAIRCODE_ROUND"),
    );
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let mut prompt = String::new();
    std::io::stdin().read_to_string(&mut prompt).unwrap();
    let place = format!("{} {step} {round}", var("PAIRCODE_STAGE"));
    if number("KEEP_PROMPTS") > 0 {
        std::fs::write(format!("{}/prompt {who} {place}", var("NOTES")), &prompt).unwrap();
    }
    if who == "alpha" && var("PAIRCODE_STAGE") == "execute" && step != "final" {
        std::fs::write("change.txt", began.to_string()).unwrap();
    }
    std::thread::sleep(Duration::from_millis(
        number("DELAY_MS") * if who == "slow" { 10 } else { 1 },
    ));

    let findings = var("PAIRCODE_FINDINGS");
    let each = |key: &str, value: &str| {
        findings
            .split(',')
            .filter(|id| !id.is_empty())
            .map(|id| json!({"id": id, key: value, "why": "Checked it again."}))
            .collect::<Vec<_>>()
    };
    let may_raise = ["", who.as_str()].contains(&var("ONLY_RAISER").as_str());
    let raises = may_raise && step == "review" && round <= number("RAISE_UNTIL");
    let finding = |index| json!({"severity": "blocker", "title": format!("Fault {index} that {who} found in round {round}"), "where": format!("{who}.txt"), "detail": "The evidence for it. ".repeat(8)});
    let raised: Vec<_> = (0..if raises {
        number("RAISE_EACH").max(1)
    } else {
        0
    })
        .map(finding)
        .collect();
    let fenced =
        |prose: &str, block: serde_json::Value| format!("{prose}\n\n```json\n{block}\n```");
    let tasks = (1..=number("TASKS")).map(|number| format!("Task {number}"));
    let summary = json!({"outcome": "proceed", "summary": "It is sound.", "tasks": tasks.collect::<Vec<_>>(), "answers": each("answer", "fixed")});
    let reply = match (who.as_str(), step.as_str()) {
        ("alpha", "draft" | "revise") => fenced(&document(began.to_bits()), summary),
        (_, "draft" | "") => document(began.to_bits()),
        ("alpha", _) => fenced("It is sound.", summary),
        _ => fenced(
            &"I checked this part. ".repeat(20),
            json!({"findings": raised, "rulings": each("ruling", "resolved"), "verdict": "agree"}),
        ),
    };
    let asks_for = |flag: &str| arguments.iter().any(|argument| argument == flag);
    match name().as_str() {
        "claude" if asks_for("stream-json") => {
            println!("{}", json!({"type": "result", "result": reply}))
        }
        "codex" if asks_for("--json") => println!(
            "{}\n{}",
            json!({"type": "item.completed", "item": {"type": "agent_message", "text": reply}}),
            json!({"type": "turn.completed"})
        ),
        "gemini" if asks_for("stream-json") => println!(
            "{}\n{}",
            json!({"type": "message", "role": "assistant", "content": reply}),
            json!({"type": "result", "status": "success"})
        ),
        _ => println!("{reply}"),
    }
    // The Python paircode passes some prompts as an argument.
    let bytes = prompt
        .len()
        .max(arguments.iter().map(String::len).max().unwrap_or(0));
    let call = Call {
        focus: var("PAIRCODE_FOCUS"),
        place: format!("{place} {}", who == "alpha" && step == "final"),
        who,
        began,
        ended: now(),
        bytes,
        raised: raised.len(),
    };
    let mut notes = std::fs::File::options()
        .append(true)
        .create(true)
        .open(format!("{}/calls", var("NOTES")))
        .unwrap();
    notes
        .write_all(format!("{}\n", json!(call)).as_bytes())
        .unwrap();
}
