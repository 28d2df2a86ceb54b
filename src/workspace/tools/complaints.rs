//! Reads what a linter or a type checker complains of, each complaint with its place.

use crate::engine::{LintComplaint, Place};
use crate::text::{self, pattern};

/// The most complaints that are kept of one command.
const MOST_COMPLAINTS: usize = 20_000;

/// Returns the complaints in a tool's output. `folder` is where it ran, and is taken out of paths.
pub fn read(lines: impl Iterator<Item = String>, folder: &str) -> Vec<LintComplaint> {
    let on_one_line = pattern!(
        r"^ *(?:vet: )?([^ :(]+\.[a-z]+)(?::([0-9]+)(?::[0-9]+)?|\(([0-9]+),[0-9]+\))(?::| -) (.+)$"
    );
    let below_its_file = pattern!(r"^ +([0-9]+):[0-9]+ +(error .+)$");
    let below_its_text = pattern!(r"^ *--> ([^:]+):([0-9]+)");
    let mut complaints = vec![];
    let mut heading = String::new();
    for line in lines {
        let line = text::head(&line, 1000).replace(&format!("{folder}/"), "");
        let mut add = |path: &str, number: &str, text: &str| {
            complaints.push(LintComplaint {
                place: Place::at(path.trim_start_matches("./"), number.parse().unwrap_or(0)),
                text: text::line(text, 200),
            });
        };
        if let Some(found) = on_one_line.captures(&line) {
            let number = found.get(2).or(found.get(3)).map_or("", |it| it.as_str());
            if !pattern!("^(note|warning)").is_match(&found[4]) {
                add(&found[1], number, &found[4]);
            }
        } else if let Some(found) = below_its_file.captures(&line) {
            add(&heading, &found[1], &found[2]);
        } else if let Some(found) = below_its_text.captures(&line) {
            if !pattern!("^(note|help|warning)").is_match(&heading) {
                add(&found[1], &found[2], &heading);
            }
        } else if !line.is_empty() && !line.starts_with(' ') {
            heading = line;
        }
        if complaints.len() >= MOST_COMPLAINTS {
            break;
        }
    }
    // Cargo checks a file once for each target that has it.
    complaints.sort();
    complaints.dedup();
    complaints
}

/// Returns each line as a complaint, for a tool that fails and names no line of a file.
pub fn of_each_line(lines: impl Iterator<Item = String>) -> Vec<LintComplaint> {
    // Package managers add lines with times and the names of their logs.
    let noise = pattern!(r"^\s*$|^(>|\$|npm |Done in )|[0-9] ?m?s\b");
    let complaint = |line: String| LintComplaint {
        place: Place::default(),
        text: text::line(&line, 200),
    };
    lines
        .filter(|line| !noise.is_match(line))
        .take(MOST_COMPLAINTS)
        .map(complaint)
        .collect()
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case("./a.py:3:1: F401 unused", "a.py:3 F401 unused")]
    #[case(
        "a.py:3: error: wrong  [type]\na.py:3: note: see",
        "a.py:3 error: wrong [type]"
    )]
    #[case("a.ts(3,7): error TS2322: wrong", "a.ts:3 error TS2322: wrong")]
    #[case(
        "\n/top/a.js\n  3:7  error  unused  no-unused\n  4:1  warning  loud",
        "a.js:3 error unused no-unused"
    )]
    #[case(
        "error: unused\n --> src/a.rs:3:5\n  |\nnote: here\n --> src/b.rs:1:1",
        "src/a.rs:3 error: unused"
    )]
    #[case("All checks passed!", "")]
    fn a_complaint_has_a_place_and_a_text(#[case] output: &str, #[case] expected: &str) {
        let found = read(output.lines().map(String::from), "/top");
        assert_eq!(
            text::list(
                found.iter().map(|it| format!("{} {}", it.place, it.text)),
                "; "
            ),
            expected
        );
    }
}
