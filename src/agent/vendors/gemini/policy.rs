//! The rules by which Gemini CLI allows and denies a call's tools. They override whatever the user
//! once allowed, and keep what the user denied.

use anyhow::Result;
use toml_edit::{Array, ArrayOfTables, DocumentMut, Table, value};

use super::home;
use crate::agent::launch::{Launch, LaunchRequest};
use crate::engine::Access;
use crate::store::files;

const SHELL: &str = "run_shell_command";
const SEARCH: &str = "grep_search";
const WEB: &[&str] = &["google_web_search", "web_fetch"];
/// The highest priority in the user's tier. Even `LOWEST` is above the CLI's own defaults.
const HIGHEST: i64 = 999;
const LOWEST: i64 = 0;

pub fn pass(request: &LaunchRequest, launch: &mut Launch) -> Result<()> {
    let mut document = DocumentMut::new();
    document["rule"] = rules(request).into();
    let file = request.tmp.join("policy.toml");
    files::write(&file, document.to_string())?;
    // The flag takes the place of the user's own policies, unless they are named too.
    let mut policies = vec![file, home::folder(&launch.env).join("policies")];
    let settings = home::settings(&launch.env);
    let named = settings["policyPaths"].as_array().into_iter().flatten();
    let named = named.filter_map(|path| path.as_str());
    policies.extend(named.map(|it| launch.env.home(it.trim_start_matches("~/"))));
    let policies = policies.iter().filter(|path| path.exists());
    launch.args(policies.map(|path| format!("--policy={}", path.display())));
    Ok(())
}

fn rules(request: &LaunchRequest) -> ArrayOfTables {
    // Leaving plan mode would approve every tool.
    let mut denied = vec!["enter_plan_mode", "exit_plan_mode"];
    if request.access < Access::Edit {
        denied.extend(["write_file", "replace"]);
    }
    if request.access < Access::Shell {
        denied.push(SHELL);
    }
    let mut rules = ArrayOfTables::new();
    if request.web {
        rules.push(rule(WEB, "allow", LOWEST));
    } else {
        denied.extend(WEB);
    }
    rules.push(rule(&denied, "deny", HIGHEST));
    if let Some(mentions) = request.denied.mentions() {
        let mut names_a_file = rule(&[SHELL], "deny", HIGHEST);
        names_a_file["argsPattern"] = value(format!(r#""command":[^\x00]*{mentions}"#));
        rules.push(names_a_file);
    }
    if !request.denied.files.is_empty() {
        rules.extend(search_for_names_only());
    }
    for server in &request.agent.options.mcp {
        let mut its_tools = rule(&["*"], "allow", LOWEST);
        its_tools["mcpName"] = value(server);
        rules.push(its_tools);
    }
    rules
}

/// Returns rules that limit searches to file names. The CLI's search does not skip ignored files.
fn search_for_names_only() -> [Table; 2] {
    let mut for_names = rule(&[SEARCH], "allow", HIGHEST);
    for_names["argsPattern"] = value(r#"\x00"names_only":true"#);
    let mut for_lines = rule(&[SEARCH], "deny", HIGHEST - 1);
    // With no pattern, the tool would not be offered at all.
    for_lines["argsPattern"] = value("pattern");
    for_lines["denyMessage"] = value("Search with names_only, and then read those files.");
    [for_names, for_lines]
}

fn rule(tools: &[&str], decision: &str, priority: i64) -> Table {
    let mut rule = Table::new();
    rule["toolName"] = value(Array::from_iter(tools.iter().copied()));
    rule["decision"] = value(decision);
    rule["priority"] = value(priority);
    rule
}
