//! The README and `docs/` against the binary: every link leads somewhere, and every command and
//! flag exists.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use pulldown_cmark::{Event, Options, Parser, Tag};

use crate::kit::*;

fn pages() -> BTreeMap<PathBuf, String> {
    let top = Path::new(env!("CARGO_MANIFEST_DIR"));
    let mut paths: Vec<_> = tree(&top.join("docs")).into_keys().collect();
    paths.retain(|path| path.extension().unwrap() == "md");
    paths.push(top.join("README.md"));
    let read = |path: PathBuf| (path.clone(), std::fs::read_to_string(path).unwrap());
    paths.into_iter().map(read).collect()
}

fn events(page: &str) -> Parser<'_> {
    Parser::new_ext(page, Options::ENABLE_TABLES)
}

fn has_heading(page: &Path, anchor: &str) -> bool {
    let text = std::fs::read_to_string(page).unwrap();
    let mut headings = text.lines().filter(|line| line.starts_with('#'));
    headings.any(|heading| {
        let mut name = heading.trim_start_matches(['#', ' ']).to_lowercase();
        name.retain(|it| it.is_alphanumeric() || " -_".contains(it));
        name.replace(' ', "-") == anchor
    })
}

#[test]
fn every_link_leads_to_a_file_and_its_heading() {
    let mut pages = pages();
    let changelog = Path::new(env!("CARGO_MANIFEST_DIR")).join("CHANGELOG.md");
    pages.insert(
        changelog.clone(),
        std::fs::read_to_string(changelog).unwrap(),
    );
    let (mut count, mut broken) = (0, vec![]);
    for (path, page) in &pages {
        for event in events(page) {
            let Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) = event
            else {
                continue;
            };
            let (file, anchor) = dest_url.split_once('#').unwrap_or((&dest_url, ""));
            let target = if file.is_empty() {
                path.clone()
            } else {
                path.with_file_name(file)
            };
            let is_there = target.exists() && (anchor.is_empty() || has_heading(&target, anchor));
            if !is_there && !file.starts_with("https://") {
                broken.push(format!("{}: {dest_url}", path.display()));
            }
            count += 1;
        }
    }
    assert!(count > 100 && broken.is_empty(), "{broken:#?}");
}

/// Returns the words of each command in the page's code, without what is quoted or a comment.
fn commands(page: &str) -> Vec<Vec<String>> {
    let (mut code, mut is_in_a_block) = (String::new(), false);
    for event in events(page) {
        match &event {
            Event::Code(text) => code += &format!("{text}\n"),
            Event::Text(text) if is_in_a_block => code += text,
            _ => is_in_a_block = matches!(event, Event::Start(Tag::CodeBlock(_))),
        }
    }
    let typed = code
        .lines()
        .filter_map(|line| line.trim_start_matches("$ ").strip_prefix("paircode "));
    typed.map(|line| shlex::split(line).unwrap()).collect()
}

#[test]
fn every_command_and_flag_is_one_that_the_binary_has() {
    let (world, mut helps) = (World::empty(), BTreeMap::new());
    let is_a_verb = |word: &&String| {
        word.chars().all(|it| it.is_ascii_lowercase() || it == '-') && !word.starts_with('-')
    };
    for words in pages().values().flat_map(|page| commands(page)) {
        // The docs write a prompt and a placeholder where a verb would be.
        let Some(verb) = words
            .first()
            .filter(is_a_verb)
            .filter(|it| *it != "prompt" && *it != "help")
        else {
            continue;
        };
        let help = helps
            .entry(verb.clone())
            .or_insert_with(|| world.ok(&[verb, "--help"]));
        has(help, &format!("paircode {verb}"));
        for flag in words
            .iter()
            .filter(|it| it.starts_with('-') && it.len() > 1)
        {
            has(help, flag);
        }
    }
    assert!(helps.len() > 20);
}
