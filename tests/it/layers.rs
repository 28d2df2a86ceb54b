//! The shape of the source, as `docs/develop/architecture.md` gives it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use regex::Regex;

use crate::kit::tree;

/// Each uses only those after it.
const LAYERS: &[&str] = &[
    "cli",
    "mcp",
    "web",
    "app",
    "forge",
    "daemon",
    "report",
    "prompt",
    "agent",
    "call",
    "workspace",
    "store",
    "engine",
    "text",
];

/// A module's path below the crate's root.
type Module = Vec<String>;

/// Each module's code, without its comments and its tests.
fn sources() -> BTreeMap<Module, String> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut sources = BTreeMap::new();
    for (path, bytes) in tree(&root)
        .into_iter()
        .filter(|(path, _)| path.extension() == Some("rs".as_ref()))
    {
        let relative = path.strip_prefix(&root).unwrap().with_extension("");
        let module: Module = relative
            .iter()
            .map(|part| part.to_string_lossy().into())
            .filter(|part| part != "mod")
            .collect();
        let text = String::from_utf8(bytes).unwrap();
        let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
        // A visibility names a module, and imports nothing.
        let code = code.replace("pub(in crate", "pub(in ");
        let lines: Vec<_> = code
            .lines()
            .filter(|line| !line.trim_start().starts_with("//"))
            .collect();
        if !module.contains(&"tests".into()) && module != ["lib"] && module != ["main"] {
            sources.insert(module, lines.join("\n"));
        }
    }
    sources
}

/// The modules that `code` names by a path that begins with `crate` or `super`.
fn imports(module: &Module, code: &str, known: &BTreeMap<Module, String>) -> BTreeSet<Module> {
    let paths = Regex::new(r"\b(crate|super(?:::super)*)((?:::\w+)*)(?:::\{([^;]*)\};)?").unwrap();
    let mut imported = BTreeSet::new();
    for found in paths
        .captures_iter(code)
        .filter(|found| found[0].contains("::"))
    {
        let start = match found[1].matches("super").count() {
            0 => &[],
            levels_up => &module[..module.len() - levels_up],
        };
        for item in found.get(3).map_or("", |items| items.as_str()).split(',') {
            let parts = found[2]
                .split("::")
                .chain(item.trim().split("::"))
                .filter(|part| !part.is_empty());
            let mut path: Module = start
                .iter()
                .cloned()
                .chain(parts.map(String::from))
                .collect();
            if item.trim().is_empty() && found.get(3).is_some() {
                continue;
            }
            while !path.is_empty() && !known.contains_key(&path) {
                path.pop();
            }
            imported.insert(path);
        }
    }
    imported.retain(|path| !path.is_empty() && path != module);
    imported
}

fn graph() -> BTreeMap<Module, BTreeSet<Module>> {
    let sources = sources();
    let edges = |(module, code): (&Module, &String)| {
        let mut edges = imports(module, code, &sources);
        // A module is made of its children.
        edges.extend(
            sources
                .keys()
                .filter(|child| child[..child.len() - 1] == module[..])
                .cloned(),
        );
        (module.clone(), edges)
    };
    sources.iter().map(edges).collect()
}

#[test]
fn each_layer_uses_only_those_below_it() {
    let depth = |module: &Module| LAYERS.iter().position(|layer| *layer == module[0]).unwrap();
    for (module, imported) in graph() {
        for other in imported {
            assert!(depth(&module) <= depth(&other), "{module:?} uses {other:?}");
        }
    }
}

#[test]
fn no_module_imports_itself_by_any_way_round() {
    let mut left = graph();
    loop {
        let remaining: BTreeSet<_> = left.keys().cloned().collect();
        let imported: BTreeSet<_> = left.values().flatten().cloned().collect();
        left.retain(|module, imports| {
            imported.contains(module) && !imports.is_disjoint(&remaining)
        });
        if left.len() == remaining.len() {
            break;
        }
    }
    let describe = |(module, imports): (&Module, &BTreeSet<Module>)| {
        let in_cycle: Vec<_> = imports
            .iter()
            .filter(|it| left.contains_key(*it))
            .map(|it| it.join("::"))
            .collect();
        format!("{} uses {}\n", module.join("::"), in_cycle.join(", "))
    };
    assert!(
        left.is_empty(),
        "{}",
        left.iter().map(describe).collect::<String>()
    );
}

/// The modules that paircode starts as processes of their own, which use their standard streams.
const OWN_PROCESSES: &[&str] = &[
    "agent::acp::bridge",
    "agent::acp::turn",
    "call::supervisors",
];

#[test]
fn only_the_command_line_knows_its_process() {
    let prints = r"\b(e?print(ln)?|dbg|say|note)!";
    let uses_streams = r"(^|[^.\w])std(in|out|err)\(\)|Stdio::inherit";
    let exits = r"\bprocess::(\{[^}]*\b)?(exit|abort)\b|signal_hook";
    let reads_its_surroundings = r"\benv::(\{[^}]*\b)?(var|args|current_|set_|home_dir|temp_dir)|path::(\{[^}]*\b)?absolute|etcetera";
    for (module, code) in sources().iter().filter(|(module, _)| module[0] != "cli") {
        let name = module.join("::");
        let mut signs = vec![prints, exits, reads_its_surroundings];
        if !OWN_PROCESSES.contains(&name.as_str()) {
            signs.push(uses_streams);
        }
        assert_eq!(first_match(&signs.join("|"), code), None, "in {name}");
    }
}

#[test]
fn the_engine_does_no_io_and_reads_no_clock() {
    let sources = sources();
    let outside_world =
        r"\b(fs|io|env|process|thread|net|os)::|::now\(|\b(Local|Instant|SystemTime)\b";
    let asks_the_disk = r"\.(exists|is_dir|is_file|metadata|canonicalize|read_link|read_dir)\(";
    let signs = [outside_world, asks_the_disk].join("|");
    let is_pure = |module: &Module| module[0] == "engine" || module[0] == "text";
    for (module, code) in sources.iter().filter(|(module, _)| is_pure(module)) {
        assert_eq!(first_match(&signs, code), None, "in {module:?}");
    }
}

fn first_match<'a>(pattern: &str, code: &'a str) -> Option<&'a str> {
    Some(Regex::new(pattern).unwrap().find(code)?.as_str())
}

/// The types that `Focus::apply` changes in place.
const ENGINE_STATE: &[&str] = &[
    "Focus",
    "ScheduleState",
    "FlowState",
    "AgentsState",
    "ChecksState",
    "ControlState",
    "DeliveryState",
    "Stage",
    "Version",
    "Task",
    "RoundSeries",
    "Call",
    "Ledger",
    "Finding",
    "Crux",
    "TestBaseline",
    "RunningCheck",
];

#[test]
fn the_engines_state_is_closed_and_it_exports_no_module() {
    let sources = sources();
    let in_engine = sources.iter().filter(|(module, _)| module[0] == "engine");
    let engine: String = in_engine.map(|(_, code)| code.as_str()).collect();
    for name in ENGINE_STATE {
        let definition = first_match(&format!(r"pub struct {name} \{{[^}}]*"), &engine).unwrap();
        assert_eq!(
            first_match(r"pub(\(crate\))? \w+:", definition),
            None,
            "in {name}"
        );
    }
    let root = &sources[&vec!["engine".to_owned()]];
    assert_eq!(first_match(r"pub(\(crate\))? mod .*|::\*", root), None);
}

#[test]
fn no_two_types_share_a_name() {
    let keyword = r"(?m)^\s*(?:pub(?:\([^)]*\))? )?(?:struct|enum|trait) |^(?:pub )?type ";
    let by_macro = r"(?:words|_id)!\(\s*(?:#\[.*?\]\s*)*";
    let definition = Regex::new(&format!(r"(?:{keyword}|{by_macro})([A-Z]\w*)")).unwrap();
    let mut places: BTreeMap<String, Vec<String>> = BTreeMap::new();
    for (module, code) in sources() {
        for found in definition.captures_iter(&code) {
            places
                .entry(found[1].into())
                .or_default()
                .push(module.join("::"));
        }
    }
    assert!(places.contains_key("Focus") && places.contains_key("StageKind"));
    places.retain(|_, modules| modules.len() > 1);
    assert_eq!(places, BTreeMap::new());
}
