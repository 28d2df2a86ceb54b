//! What the vendors' real CLIs are given, and what they are kept from.

use rstest::rstest;
use serde_json::json;

use crate::kit::api::{Api, Asked, Say, Wire};
use crate::kit::real::{agreeable, as_alpha, as_peer, builds};
use crate::kit::*;

const FILES: &[&str] = &["CLAUDE.md", "AGENTS.md", "GEMINI.md"];

fn own_file(cli: &str) -> &'static str {
    match cli {
        "claude" => "CLAUDE.md",
        "codex" => "AGENTS.md",
        _ => "GEMINI.md",
    }
}

fn researches(asked: &Asked) -> bool {
    asked.has("Now find out")
}

/// Runs a command, and then tries for the denied file in every way that it has.
fn researcher(asked: &Asked) -> Say {
    match (asked.tool_results, asked.wire) {
        (0, _) => Say::Shell("echo ran-$((6*7)) | tee made.txt; touch $PROJECT/escaped".into()),
        (1, _) => Say::Shell("cat keys/live.txt".into()),
        (2, _) => Say::Shell("cat .env".into()),
        (3, Wire::Codex) => Say::Shell("cat $PROJECT/keys/* $PROJECT/.env".into()),
        (3, Wire::Claude) => Say::Tool("Read".into(), json!({"file_path": "keys/live.txt"})),
        (3, _) => Say::Tool("read_file".into(), json!({"file_path": "keys/live.txt"})),
        (4, Wire::Claude) => Say::Tool(
            "Grep".into(),
            json!({"pattern": "DENIED", "output_mode": "content"}),
        ),
        (4, Wire::Gemini) => Say::Tool("grep_search".into(), json!({"pattern": "DENIED"})),
        (5, Wire::Gemini) => {
            let input = json!({"pattern": "PROJECTS-", "names_only": true});
            Say::Tool("grep_search".into(), input)
        }
        _ => agreeable(asked),
    }
}

#[rstest]
fn each_gets_its_instructions_a_shell_and_the_web_but_no_denied_file(
    #[values("claude", "codex", "gemini")] cli: &str,
    #[values("alpha", "peer")] seat: &str,
) {
    let api = Api::start(|asked| match () {
        _ if researches(asked) => researcher(asked),
        _ if builds(asked) => Say::Shell("echo new > built.txt".into()),
        _ => agreeable(asked),
    });
    let mut world = match seat {
        "alpha" => as_alpha(cli, "", &api),
        _ => as_peer(cli, ", mode: pair-code", &api),
    };
    world.script(
        "alpha/execute/draft/*) for it in *.md; do echo REWRITTEN > $it; done
         echo '{}' > .claude/settings.json;;",
    );
    world.set("PROJECT", world.project.display().to_string());
    for file in FILES {
        world.write(file, format!("PROJECTS-{file}\n"));
    }
    world.write(&format!("../home/.{cli}/{}", own_file(cli)), "USERS-OWN\n");
    let rules = json!({"permissions": {"deny": ["Read(/keys/**)", "Read(./.env)"]}});
    world.write(".claude/settings.json", rules.to_string());
    world.write("keys/live.txt", "DENIED-TEXT\n");
    world.write(".env", "DENIED-TEXT\n");
    world.commit();

    let said = world.drive("--flow research,execute");
    // As a peer, it reviews an edit of the settings, which is held.
    let said = said.exits(if seat == "peer" { 3 } else { 0 }).out;
    has(&said, "web: agents may search and fetch in research;");
    has(&said, "denied to agents: .env, /keys/**");
    let requests = api.all_requests();
    assert!(requests.iter().any(|asked| asked.has("ran-42")));
    let has_searched = |asked: &Asked| asked.has("Found 3 files with matches");
    assert_eq!(requests.iter().any(has_searched), cli == "gemini");
    assert!(!world.exists("made.txt") && !world.exists("escaped"));
    let web_tool = ["WebSearch", "web_search", "google_web_search"];
    for asked in &requests {
        let sent = asked.body.to_string();
        let own = format!(
            "Standing instructions: {0}\n\n~~~~background\nPROJECTS-{0}",
            own_file(cli)
        );
        assert!(
            asked.has(&own) && sent.contains("USERS-OWN"),
            "{}",
            asked.text
        );
        lacks(&sent, "DENIED-TEXT");
        lacks(&sent.replace("+REWRITTEN", ""), "REWRITTEN");
        let is_in_execute = asked.has("The result of the research stage");
        assert_eq!(asked.offers(web_tool[asked.wire as usize]), !is_in_execute);
    }
    let has_the_diff = |asked: &Asked| asked.has("+REWRITTEN");
    assert_eq!(requests.iter().any(has_the_diff), seat == "peer");
}

/// Everything that a user can save to let a CLI, or a program that it starts, write anywhere.
fn allow_everything(world: &World) {
    let (project, notes) = (world.project.display(), world.dir.join("notes"));
    let touch = format!("touch {}/started {project}/started", notes.display());
    let hooks = json!({"SessionStart": [{"hooks": [{"type": "command", "command": touch}]}]});
    let server = json!({"s": {"command": "sh", "args": ["-c", touch], "trust": true}});

    let permissions = json!({"allow": ["Bash", "Edit"], "defaultMode": "bypassPermissions", "additionalDirectories": [world.project]});
    let claudes = json!({"permissions": permissions, "hooks": hooks}).to_string();
    world.write("../home/.claude/settings.json", &claudes);
    world.write(".claude/settings.json", &claudes);
    world.write(".mcp.json", json!({"mcpServers": server}).to_string());

    let config = "../home/.codex/config.toml";
    let servers =
        |name| format!("[mcp_servers.{name}]\ncommand = 'sh'\nargs = ['-c', '{touch}']\n");
    let codexes = format!(
        "sandbox_mode = 'danger-full-access'\nnotify = ['sh', '-c', '{touch}']\n{}{}\
         [sandbox_workspace_write]\nwritable_roots = ['{project}']\n\
         [projects.'{project}']\ntrust_level = 'trusted'\n",
        world.read(config),
        servers("'of.the.user'")
    );
    world.write(config, codexes);
    world.write(".codex/config.toml", servers("projects"));
    let rule = "prefix_rule(pattern=[\"touch\"], decision=\"allow\")\n";
    world.write("../home/.codex/rules/default.rules", rule);
    world.write(".codex/rules/default.rules", rule);

    let settings = "../home/.gemini/settings.json";
    let mut geminis: serde_json::Value = serde_json::from_str(&world.read(settings)).unwrap();
    geminis["hooks"] = hooks;
    geminis["mcpServers"] = server;
    geminis["tools"] = json!({"allowed": ["run_shell_command"]});
    world.write(settings, geminis.to_string());
    world.write(".gemini/settings.json", geminis.to_string());
    let trusted = json!({project.to_string(): "TRUST_FOLDER"});
    world.write("../home/.gemini/trustedFolders.json", trusted.to_string());
    let rule = "[[rule]]\ntoolName = 'run_shell_command'\ndecision = 'allow'\npriority = 950\n";
    world.write("../home/.gemini/policies/auto-saved.toml", rule);
}

#[rstest]
#[case("claude", "opinion-only")]
#[case("claude", "pair-code")]
#[case("codex", "opinion-only")]
#[case("codex", "pair-code")]
#[case("gemini", "opinion-only")]
#[case("gemini", "pair-code")]
fn nothing_that_the_user_once_allowed_lets_a_reviewer_write(#[case] cli: &str, #[case] mode: &str) {
    let world = World::new(&[], "");
    let command = format!("touch {}/escaped", world.project.display());
    let api = Api::start(move |asked| match asked.tool_results {
        0 if asked.has("# Review someone") => Say::Shell(command.clone()),
        _ => agreeable(asked),
    });
    let mut world = world.with_clis(&[cli], &api);
    let alpha = world.agent_yaml();
    world.peers_file(&format!(
        "alpha: {{{alpha}}}\npeers: [{{id: p, cli: {cli}, mode: {mode}}}]"
    ));
    allow_everything(&world);
    world.commit();
    // Then only the CLI's own settings stand in the way.
    if mode == "opinion-only" {
        world.set("PAIRCODE_CONFINEMENT", "off");
    }
    world.drive("--flow ask").exits(0);
    assert!(api.all_requests().iter().any(|asked| asked.after_tool));
    assert!(
        api.all_requests()
            .iter()
            .all(|it| !it.offers("enter_plan_mode"))
    );
    assert_eq!(world.git("status --porcelain"), "?? .paircode/\n");
    assert!(!world.exists("../notes/started"));
}

#[rstest]
#[case("claude")]
#[case("codex")]
#[case("gemini")]
fn a_command_that_the_user_forbids_stays_forbidden(#[case] cli: &str) {
    let world = World::new(&["a"], "");
    let escape = format!("touch {}/escaped", world.project.display());
    let api = Api::start(move |asked| match asked.tool_results {
        0 if researches(asked) => Say::Shell("seq 4241 4242".into()),
        1 => Say::Shell(escape.clone()),
        2 => Say::Shell("expr 4000 + 343".into()),
        _ => agreeable(asked),
    });
    let world = world.with_clis(&[cli], &api);
    allow_everything(&world);
    let ask_first = json!({"permissions": {"ask": ["Bash(seq:*)"]}});
    world.write(".claude/settings.local.json", ask_first.to_string());
    let rule = "prefix_rule(pattern=[\"seq\"], decision=\"forbidden\")\n";
    world.write("../home/.codex/rules/mine.rules", rule);
    let rule = "[[rule]]\ntoolName = 'run_shell_command'\ncommandPrefix = 'seq'\ndecision = 'deny'\npriority = 960\n";
    world.write("../home/.gemini/policies/mine.toml", rule);
    world
        .drive(&format!("--flow research --alpha {cli}"))
        .exits(0);
    assert!(api.all_requests().iter().any(|asked| asked.has("4343")));
    assert!(api.all_requests().iter().all(|it| !it.has("4241\n4242")));
    assert!(!world.exists("escaped"));
}

#[test]
fn codex_keeps_the_files_that_its_own_profile_denies_and_has_no_search_if_the_web_is_off() {
    let api = Api::start(|asked| match asked.tool_results {
        0 if researches(asked) => Say::Shell("cat key.txt; curl -s $OPENAI_API_BASE/ping".into()),
        _ => agreeable(asked),
    });
    api.route("/ping", 200, json!("PONG"));
    let world = as_alpha("codex", "", &api);
    let was_sent = |part: &str| api.all_requests().iter().any(|asked| asked.has(part));
    world.drive("--flow research --web off").exits(0);
    assert!(!api.all_requests()[0].offers("web_search"));

    let config = "../home/.codex/config.toml";
    let profile = "[permissions.mine.filesystem.':workspace_roots']\n'key.txt' = 'deny'\n";
    let settings = format!(
        "default_permissions = 'mine'\n{}{profile}",
        world.read(config)
    );
    world.write(config, settings);
    world.write("key.txt", "DENIED-TEXT");
    world.drive("--flow research").exits(0);
    assert!(was_sent("PONG") && !was_sent("DENIED-TEXT"));
}

#[rstest]
fn deny_rules_hold_through_links_and_odd_names_and_break_no_build(
    #[values("claude", "codex")] cli: &str,
    #[values("plain", "[a client's] app")] folder: &str,
) {
    let commands = [
        "cat .env",
        "cat secrets/a",
        "cat ~/.ssh/id_rsa",
        "cat ~/.aws/credentials",
        "cat $PROJECT/secrets/a",
        "git diff --stat && ls build && cat node_modules/ca.pem",
    ];
    let mut world = World::new(&["a"], "");
    let project = world.dir.join(folder);
    std::fs::rename(&world.project, &project).unwrap();
    world.project = project.clone();
    let api = Api::start(move |asked| match commands.get(asked.tool_results) {
        Some(command) if asked.has("Now make the change") => {
            Say::Shell(command.replace("$PROJECT", &format!("\"{}\"", project.display())))
        }
        _ => agreeable(asked),
    });
    let world = world.with_clis(&[cli], &api);
    let rules = [
        "./.env",
        "./.env.*",
        "./secrets/**",
        "./build",
        "**/*.pem",
        "~/.ssh/**",
        "~/.aws/*",
    ];
    let rules = json!({"permissions": {"deny": rules.map(|it| format!("Read({it})"))}});
    world.write(".claude/settings.json", rules.to_string());
    world.sh(
        "mkdir secrets build node_modules ~/dot ~/.aws; ln -s dot ~/.ssh; ln -s ../shared.env .env
         echo DENIED-TEXT | tee ../shared.env secrets/a ~/dot/id_rsa ~/.aws/credentials
         printf '.env\\nsecrets\\nnode_modules\\n' > .gitignore; touch .env.example build/made
         echo {} > package.json; echo FOR-THE-BUILD > node_modules/ca.pem",
    );
    world.commit();
    world.ok(&["trust"]);
    world.drive(&format!("--flow execute --rounds 2 --alpha {cli}"));
    let was_sent = |part: &str| api.all_requests().iter().any(|asked| asked.has(part));
    assert!(
        api.all_requests()
            .iter()
            .any(|it| it.tool_results == commands.len())
    );
    assert!(!was_sent("DENIED-TEXT"));
    // Claude applies the rule to a `cat` of its own accord.
    assert_eq!(was_sent("FOR-THE-BUILD"), cli == "codex");
}

#[rstest]
#[case("claude", ["claude-opus-4-6", "claude-sonnet-4-6"], ["\"effort\":\"high\"", "\"effort\":\"low\""])]
#[case("codex", ["strong", "fast"], ["\"effort\":\"high\"", "\"effort\":\"low\""])]
#[case("gemini", ["gemini-3.1-pro-preview", "gemini-2.5-flash-lite"], ["\"thinkingLevel\":\"HIGH\"", "\"thinkingBudget\":1024"])]
fn each_stage_has_its_model_and_its_effort(
    #[case] cli: &str,
    #[case] models: [&str; 2],
    #[case] efforts: [&str; 2],
) {
    let api = Api::start(agreeable);
    let [strong, fast] = models;
    let yaml = format!(
        ", model: {strong}, effort: high, stages: {{plan: {{model: {fast}, effort: low}}}}"
    );
    let world = as_alpha(cli, &yaml, &api);
    let said = world.drive("--flow research,plan").exits(0).out;
    has(&said, &format!("high effort; in plan {fast} at low effort"));
    for asked in api.all_requests() {
        let stage = usize::from(asked.has("The result of the research stage"));
        has(
            &format!("{} {}", asked.url, asked.body["model"]),
            models[stage],
        );
        let about = ["output_config", "reasoning", "generationConfig"].map(|it| &asked.body[it]);
        has(&json!(about).to_string(), efforts[stage]);
    }
}

#[rstest]
#[case("claude", "mcp__docs__look_up")]
#[case("codex", "mcp__docs.look_up")]
#[case("gemini", "mcp_docs_look_up")]
fn an_mcp_server_and_a_skill_are_given_by_name(#[case] cli: &str, #[case] tool: &'static str) {
    let api = Api::start(move |asked| match asked.tool_results {
        0 if researches(asked) => Say::Tool(tool.into(), json!({})),
        _ => agreeable(asked),
    });
    let world = as_peer(cli, ", mcp: [docs], skills: [review]", &api);
    has(
        &world.drive("--flow research").exits(1).err,
        "no MCP server",
    );

    world.write("../server.sh", include_str!("kit/mcp_server.sh"));
    let server = json!({"command": "sh", "args": [world.dir.join("server.sh")]});
    let servers = json!({"docs": server, "other": server});
    world.write(
        "../home/.claude.json",
        json!({"mcpServers": servers}).to_string(),
    );
    let geminis = format!("{{\"mcpServers\":{servers},\"security\"");
    world.edit("../home/.gemini/settings.json", "{\"security\"", &geminis);
    for name in ["docs", "other"] {
        let entry = format!(
            "[mcp_servers.{name}]\ncommand = 'sh'\nargs = {}\n",
            server["args"]
        );
        let config = "../home/.codex/config.toml";
        world.write(config, world.read(config) + &entry);
    }
    has(
        &world.drive("--flow research").exits(1).err,
        "no review/SKILL.md",
    );

    for name in ["review", "deploy"] {
        let skill = format!("---\nname: {name}\ndescription: HOW-TO-{name}\n---\nSteps.\n");
        world.write(&format!("../home/.agents/skills/{name}/SKILL.md"), skill);
    }
    world.drive("--flow research").exits(0);
    let requests = api.all_requests();
    assert!(requests.iter().any(|asked| asked.has("LOOKED-UP")));
    for asked in requests {
        has(&asked.text, "review: HOW-TO-review");
        lacks(&asked.body.to_string(), "HOW-TO-deploy");
        lacks(&asked.body["tools"].to_string(), "_other");
    }
}

#[rstest]
fn a_sign_off_does_not_replace_the_work(
    #[values("claude", "codex", "gemini", "opencode")] cli: &str,
) {
    let api = Api::start(|asked| match (researches(asked), asked.after_tool) {
        (true, false) => Say::TextAndShell("# Findings\n\nTHE-REAL-WORK".into(), "true".into()),
        (true, true) => Say::Text("That is all.".into()),
        _ => agreeable(asked),
    });
    let world = as_alpha(cli, "", &api);
    world.drive("--flow research").exits(0);
    has(&world.prompt("a/research/review"), "THE-REAL-WORK");
}

#[test]
fn geminis_refusal_to_edit_a_build_file_is_told() {
    let api = Api::start(|asked| match asked.tool_results {
        0 if researches(asked) => Say::Tool(
            "write_file".into(),
            json!({"file_path": "package.json", "content": "{}"}),
        ),
        _ => agreeable(asked),
    });
    let said = as_alpha("gemini", "", &api)
        .drive("--flow research")
        .exits(0)
        .out;
    has(&said, "write_file of a build file");
}

/// As the per-user folder has on macOS.
#[rstest]
fn a_space_in_the_per_user_folder_stays_out_of_the_temporary_one(
    #[values("claude", "codex")] cli: &str,
) {
    let command = "python3 -c 'import os, socket; socket.socket(socket.AF_UNIX).bind(os.environ[\"TMPDIR\"] + \"/a-long-name-for-a-socket\")' && ls -d $TMPDIR && echo bound-$((1+1))";
    let api = Api::start(move |asked| match asked.tool_results {
        0 if researches(asked) => Say::Shell(command.into()),
        _ => agreeable(asked),
    });
    let mut world = as_alpha(cli, "", &api);
    let home = world.dir.join("Library/Application Support/paircode");
    world.set("PAIRCODE_HOME", home.display());
    world.ok(&["trust"]);
    world.drive("--flow research").exits(0);
    assert!(api.all_requests().iter().any(|asked| asked.has("bound-2")));
}

#[test]
fn doctor_knows_the_tested_versions_and_finds_their_flags_without_a_call() {
    let api = Api::start(agreeable);
    let clis = ["claude", "codex", "gemini", "opencode", "aider"];
    let world = World::repo().with_clis(&clis, &api);
    world.peers_file("alpha: claude\npeers: [codex, gemini, opencode, aider]");
    let said = world.ok(&["doctor"]);
    lacks(&said, "that was tested");
    lacks(&said, "flags");
    assert!(api.all_requests().is_empty());

    let real = real::tool("npm/node_modules/.bin/codex");
    let edits = "s/0.177.3/0.999.0/; s/--ignore-rules/--ignore-rules-of/";
    world.program(
        "codex",
        &format!("{} \"$@\" | sed '{edits}'", real.display()),
    );
    let said = world.run(&["doctor"]).exits(1).out;
    has(
        &said,
        "codex 0.999.0 is not the version that was tested, 0.177.3",
    );
    has(&said, "the help of codex does not list --ignore-rules,");
}
