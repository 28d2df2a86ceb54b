//! The real Ollama with a real, very small model. It reviews badly, and the result must say so.

use rstest::rstest;
use serde_json::Value;

use crate::kit::real::Ollama;
use crate::kit::*;

#[test]
fn a_tiny_model_runs_research_and_plan_with_no_false_agreement() {
    let mut world = World::repo();
    let ollama = Ollama::start(&world, "PARAMETER num_predict 80");
    world.set("OLLAMA_HOST", &ollama.host);
    has(&world.drive("").exits(1).err, "ollama cannot edit files");
    has(
        &world.drive("--flow ask --alpha ollama:absent").exits(1).err,
        "run `ollama pull absent`",
    );
    // Not under the usual time limit: how many calls it takes is up to the model, and the job
    // bounds that itself.
    let topic = "How should the README greet people?";
    let args = ["drive", topic, "--flow", "research,plan", "--rounds", "2"];
    let ran = finish(&mut world.command(BINARY, &args));
    has(
        &ran.out,
        "peer ollama: ollama:tiny:latest, opinion-only, same-vendor",
    );
    // What it says differs from one processor to the next: it may fail, halt, object or agree. So
    // this holds the outcomes against the replies in the log, whatever those are.
    let outcomes = world.outcomes();
    let state = world.status()["state"].clone();
    let code = match state.as_str() {
        Some("failed") => 1,
        _ if outcomes == ["agreed"; 2] => 0,
        _ => 3,
    };
    assert_eq!(ran.code, code, "{}", ran.out);
    assert!(
        world
            .events("call_ended")
            .iter()
            .any(|call| call["usage"]["seconds"].as_f64() > Some(0.0))
    );
    lacks(&world.file("events.jsonl"), "\\u001b");
    let started = world.events("call_started");
    for (stage, _) in outcomes
        .iter()
        .enumerate()
        .filter(|(_, outcome)| *outcome == "agreed")
    {
        let is_the_peers = |ended: &Value| {
            let order = &started[ended["call"].as_u64().unwrap() as usize]["order"];
            order["agent"] == "ollama"
                && order["stage"] == stage
                && ended["result"]["replied"].is_object()
        };
        let last_word = world
            .events("call_ended")
            .into_iter()
            .rfind(is_the_peers)
            .unwrap();
        let block = &last_word["result"]["replied"]["block"];
        assert_eq!(
            (&block["verdict"], &block["unreviewed"]),
            (&"agree".into(), &Value::Null),
            "{block}"
        );
    }
}

/// Digits are a token each, so this prompt overflows a context that its bytes would fit.
#[test]
fn a_prompt_that_ollama_cuts_is_no_review_and_the_host_can_be_named() {
    let world = World::new(&[], "alpha/*/draft/*) seq 100000 100140; exit;;");
    let ollama = Ollama::start(&world, "PARAMETER num_predict 8\nPARAMETER num_ctx 1400");
    let roster = |host: &str| {
        world.write(
            ".paircode/peers.yaml",
            format!(
                "alpha: {{{}}}\npeers: [{{id: o, cli: ollama, model: tiny, host: '{host}'}}]",
                world.agent_yaml()
            ),
        );
        world.ok(&["trust"]);
    };
    roster(&ollama.host);
    has(
        &world.drive("--flow ask --rounds 2").exits(3).out,
        "o found the prompt too long: the prompt filled the model's context of 1400 tokens",
    );
    assert_eq!(world.outcomes(), ["unreviewed"]);
    let host = ollama.host.clone();
    drop(ollama);
    has(
        &world.drive("--flow ask").exits(1).err,
        &format!("no Ollama server answers at {host}; start one"),
    );
}

#[test]
fn a_small_model_joins_a_capable_one_only_when_it_is_named() {
    let mut world = World::repo();
    let ollama = Ollama::start(&world, "");
    world.set("OLLAMA_HOST", &ollama.host);
    world.program("codex", "exit 1");
    let why = "ollama joins only if `--peers` or peers.yaml names it, since tiny:latest is a local";
    has(&world.run(&["doctor"]).out, why);
    lacks(&world.ok(&["handshake"]), "cli: ollama");
    let roster = |flags| {
        world
            .drive(&format!("--detach --flow ask {flags}"))
            .exits(0)
            .err
    };
    lacks(&roster(""), "peer ollama");
    has(&roster("--peers ollama"), "peer ollama");
}

/// A stand-in, since the real one needs an account for such a model.
#[rstest]
#[case("big:120b-cloud", "116.8B", "your ollama.com account pays")]
#[case("big:70b", "70.6B", "runs on your own hardware")]
fn a_large_model_joins_and_it_is_said_who_pays(
    #[case] model: &str,
    #[case] size: &str,
    #[case] pays: &str,
) {
    let world = World::repo();
    world.program("codex", "exit 1");
    world.program(
        "ollama",
        &format!("case $1 in list) printf 'NAME ID\\n{model} abc\\n';; show) echo '  parameters  {size}';; esac"),
    );
    let said = world.drive("--detach --flow ask").exits(0).err;
    has(&said, &format!("peer ollama: ollama:{model}"));
    has(&said, pays);
}
