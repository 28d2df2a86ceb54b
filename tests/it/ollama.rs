//! The real Ollama with a real, very small model. It reviews badly, and the result must say so.

use crate::kit::real::Ollama;
use crate::kit::*;

#[test]
fn a_tiny_model_runs_research_and_plan_with_no_false_agreement() {
    let mut world = World::repo();
    let ollama = Ollama::start(&world, "PARAMETER num_predict 80");
    world.set("OLLAMA_HOST", &ollama.host);
    has(&world.drive("").exits(1).err, "ollama cannot edit files");
    has(&world.drive("--flow ask --alpha ollama:absent").exits(1).err, "run `ollama pull absent`");
    let ran = world.run(&[
        "drive",
        "How should the README greet people?",
        "--flow",
        "research,plan",
        "--rounds",
        "2",
    ]);
    has(&ran.out, "peer ollama: ollama:tiny:latest, opinion-only, same-vendor");
    // Its words differ from one processor to the next, and it may well advise against going on.
    assert!(world.outcomes().len() == 2 || world.outcomes() == ["blocked"], "{}", ran.out);
    assert_eq!(world.status()["state"], "done");
    assert_eq!(ran.code, if world.outcomes() == ["agreed"; 2] { 0 } else { 3 });
    for (stage, outcome) in ["research", "plan"].iter().zip(world.outcomes()) {
        let draft = world.file(&format!("{stage}/alpha-v1.md"));
        assert!(draft.split("-->").nth(1).unwrap().trim().len() > 10 && !draft.contains('\x1b'), "{draft}");
        let consensus = world.file(&format!("{stage}/consensus.md"));
        let reviewed = !consensus.contains("0 of 1 peer");
        assert!(outcome == "blocked" || reviewed == (outcome != "unreviewed"), "{consensus}");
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
    has(&world.drive("--flow ask").exits(1).err, &format!("no Ollama server answers at {host}; start one"));
}
