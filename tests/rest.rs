//! Ends a plain `cargo test` by saying which suites it has left out, and what each needs.

/// Every suite of `it/main.rs`, under the most that it needs.
const LEFT_OUT: &[(&str, &str)] = &[
    ("the vendors' CLIs", "access acp hosts quota vendors"),
    ("Ollama and a model", "ollama"),
    (
        "gh and linters",
        "pull_requests review_gate tracker workflows",
    ),
    (
        "Python or Node.js",
        "config morning proof real_tools setup verify",
    ),
    ("Go and other test runners", "runners"),
    ("tmux or Chromium", "drive night reports safety web"),
    ("user namespaces", "copies recovery unconfinable"),
    (
        "Landlock",
        "app authority blind_tests control execute format_1 format_2 grants havoc merge_back moving prompts ready review secrets snapshots web_lock",
    ),
    (
        "only time",
        "clean digest foreground landing landing_faults limits queue reviewers train tree users_files",
    ),
];

fn suites(root: &str) -> Vec<&str> {
    root.lines()
        .filter_map(|line| line.strip_prefix("mod ")?.strip_suffix(';'))
        .collect()
}

fn main() {
    // cargo-nextest asks each program for its tests.
    if std::env::args().any(|argument| argument == "--list") {
        return;
    }
    let mut all = suites(include_str!("it/main.rs"));
    all.retain(|name| *name != "kit");
    let named = LEFT_OUT.iter().flat_map(|(_, names)| names.split(' '));
    let mut named: Vec<_> = named.collect();
    named.sort_unstable();
    assert_eq!(
        named, all,
        "tests/rest.rs must name each suite of tests/it/main.rs once"
    );
    // Set by tests/run, which leaves nothing out.
    if std::env::var_os("PAIRCODE_TEST_TOOLS").is_some() {
        return;
    }
    println!("\nThese suites of tests/it were not run. Each is beside the most that it needs:\n");
    for (needs, names) in LEFT_OUT {
        println!("  {needs:<28}{names}");
    }
    println!(
        "\n`tests/run` installs the tools and runs everything; `tests/run --test it NAME` runs a part.\n"
    );
}
