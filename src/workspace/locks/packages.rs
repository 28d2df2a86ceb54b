//! Reads a lock file as a list of records. Whatever is no package becomes a record too, so that no
//! difference goes unseen.

use serde_json::{Map, Value};
use toml_edit::DocumentMut;

use crate::store::yaml::Doc;
use crate::text::{self, pattern};

/// Keys that say nothing about what is installed. Their addresses are not sources.
const ONLY_FOR_PEOPLE: &[&str] = &[
    "funding",
    "homepage",
    "support",
    "authors",
    "description",
    "deprecated",
];

/// One record of a lock file.
#[derive(Clone, PartialEq)]
pub struct LockedPackage {
    pub name: String,
    /// Empty if the record has none.
    pub version: String,
    /// All that the file says of it, one fact to a line.
    pub text: String,
}

/// Returns the records, or `None` if the text is not of the file's format.
pub fn read(path: &str, source: &str) -> Option<Vec<LockedPackage>> {
    Some(match path.rsplit('/').next()? {
        _ if source.trim().is_empty() => vec![],
        "Cargo.lock" | "poetry.lock" | "uv.lock" => of_toml(&source.parse().ok()?),
        "pnpm-lock.yaml" => of_tree(Doc::parse(path, source, 0).ok()?.into_value()),
        "yarn.lock" => of_yarn(source),
        "go.sum" | "Gemfile.lock" => of_lines(source),
        // Bun's has commas that JSON does not allow.
        _ => of_tree(
            serde_json::from_str(&pattern!(r",(\s*\n\s*[}\]])").replace_all(source, "$1")).ok()?,
        ),
    })
}

fn of_toml(document: &DocumentMut) -> Vec<LockedPackage> {
    let facts = |table: &toml_edit::Table| {
        let kept = table
            .iter()
            .filter(|(key, _)| *key != "package" && !ONLY_FOR_PEOPLE.contains(key));
        let values = kept.filter_map(|(key, item)| Some((key, item.clone().into_value().ok()?)));
        text::list(values.map(|(key, value)| format!("{key} ={value}")), "\n")
    };
    let mut records = vec![LockedPackage {
        name: "the settings".into(),
        version: String::new(),
        text: facts(document),
    }];
    let packages = document
        .get("package")
        .and_then(|it| it.as_array_of_tables());
    for package in packages.into_iter().flatten() {
        let field = |key| {
            package
                .get(key)
                .and_then(|it| it.as_str())
                .unwrap_or_default()
                .to_owned()
        };
        records.push(LockedPackage {
            name: field("name"),
            version: field("version"),
            text: facts(package),
        });
    }
    records
}

/// Reads a file whose sections each list packages, by name or in a list.
fn of_tree(tree: Value) -> Vec<LockedPackage> {
    let mut records = vec![];
    let sections = match tree {
        Value::Object(sections) => sections,
        other => Map::from_iter([("the file".into(), other)]),
    };
    for (section, content) in sections {
        match content {
            Value::Object(packages) => {
                records.extend(packages.iter().map(|(key, it)| record(key, it)))
            }
            Value::Array(packages) => {
                let named = |it: &Value| record(it["name"].as_str().unwrap_or(&section), it);
                records.extend(packages.iter().map(named));
            }
            setting => records.push(record(&section, &setting)),
        }
    }
    records
}

fn record(key: &str, content: &Value) -> LockedPackage {
    // Bun begins a list with `name@version`, and pnpm has that as the key.
    let key = content[0]
        .as_str()
        .filter(|it| it.contains('@'))
        .unwrap_or(key);
    let key = key.rsplit("node_modules/").next().unwrap_or(key);
    let in_key = pattern!(r"^/?(@?[^@]+)@(.+)$").captures(key);
    let (name, version) = in_key.as_ref().map_or((key, ""), |it| (&it[1], &it[2]));
    let mut facts = vec![];
    list_facts("", content, &mut facts);
    LockedPackage {
        name: if name.is_empty() { "the project" } else { name }.into(),
        version: content["version"].as_str().unwrap_or(version).into(),
        text: facts.join("\n"),
    }
}

fn list_facts(path: &str, value: &Value, facts: &mut Vec<String>) {
    match value {
        Value::Object(fields) if !fields.is_empty() => {
            // Below the top, such a key may be the name of a dependency.
            let is_kept = |key: &str| !path.is_empty() || !ONLY_FOR_PEOPLE.contains(&key);
            for (key, inner) in fields.iter().filter(|(key, _)| is_kept(key)) {
                list_facts(&format!("{path}{key}."), inner, facts);
            }
        }
        other => facts.push(format!("{} {other}", path.trim_end_matches('.'))),
    }
}

/// Reads blocks that begin with `name@range:` and go on with indented lines.
fn of_yarn(source: &str) -> Vec<LockedPackage> {
    let mut records: Vec<LockedPackage> = vec![];
    for line in source
        .lines()
        .filter(|it| !it.is_empty() && !it.starts_with('#'))
    {
        match records.last_mut().filter(|_| line.starts_with(' ')) {
            Some(record) => {
                if let Some(found) = pattern!(r#"^  version:? "?([^"]+)"#).captures(line) {
                    record.version = found[1].into();
                }
                record.text += &format!("\n{}", line.trim());
            }
            None => records.push(LockedPackage {
                name: pattern!(r#"@?[^@",:]+"#)
                    .find(line)
                    .map_or(line, |it| it.as_str())
                    .into(),
                version: String::new(),
                text: line.into(),
            }),
        }
    }
    records
}

/// Reads a file in which each line is a record: a name, and perhaps a version.
pub fn of_lines(source: &str) -> Vec<LockedPackage> {
    let record = |line: &str| {
        let versioned = pattern!(r"^([^ ]+) \(?(v?[0-9][^ )]*)").captures(line);
        let first = line.split(' ').next().unwrap_or_default();
        let (name, version) = versioned
            .as_ref()
            .map_or((first, ""), |it| (&it[1], &it[2]));
        LockedPackage {
            name: name.into(),
            version: version.into(),
            text: line.into(),
        }
    };
    source
        .lines()
        .map(str::trim)
        .filter(|it| !it.is_empty())
        .map(record)
        .collect()
}
