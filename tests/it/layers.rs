//! The shape of the source, as `docs/architecture.md` gives it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use regex::Regex;

use crate::kit::{lacks, tree};

/// Each uses only those after it.
const LAYERS: &[&str] = &[
    "cli",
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
    let paths = Regex::new(r"\b(crate|super)((?:::\w+)*)(?:::\{([^;]*)\};)?").unwrap();
    let mut imported = BTreeSet::new();
    for found in paths
        .captures_iter(code)
        .filter(|found| found[0].contains("::"))
    {
        let start = if &found[1] == "super" {
            &module[..module.len() - 1]
        } else {
            &[]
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

#[test]
fn the_engine_reads_no_file_and_no_clock() {
    let sources = sources();
    for (_, code) in sources.iter().filter(|(module, _)| module[0] == "engine") {
        for sign in [
            "std::fs",
            "std::io",
            "std::env",
            "std::process",
            "std::thread",
            "::now(",
        ] {
            lacks(code, sign);
        }
    }
}
