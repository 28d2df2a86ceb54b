//! A crux's file, which the user may edit, and the file of a decision that they accepted.

use super::wording;
use crate::engine::{Choice, Decision, Finding, FindingId, Focus, Synthesis, ThreadMove, letters};
use crate::store::focus_file::quoted;
use crate::text::{self, cell, pattern};

const RESPONSE: &str = "Your response";

pub fn path(id: FindingId) -> String {
    format!("cruxes/{id}.md")
}

pub fn render(focus: &Focus, finding: &Finding) -> Option<String> {
    let drawn = finding.crux()?.drawn()?;
    Some(front_matter(focus, finding)? + &body(finding, drawn))
}

pub fn front_matter(focus: &Focus, finding: &Finding) -> Option<String> {
    let crux = finding.crux()?;
    let drawn = crux.drawn()?;
    let status = crux.decision().map_or("pending".into(), |decision| {
        format!("{}\nattestation: {}", decision.choice, decision.attestation)
    });
    let cited = text::list(
        drawn
            .cited
            .iter()
            .map(|(path, hash)| format!("{}: {}", quoted(path), quoted(hash))),
        ", ",
    );
    Some(format!(
        "---\nid: {}\ntitle: {}\nstage: {}\npeer: {}\nround: {}\noutcome: {}\nstatus: \
         {status}\nbody_sha256: {}\ncited: {{{cited}}}\n---\n",
        finding.id(),
        quoted(&finding.says().title),
        focus.stage_at(finding.raised().stage)?.dir(),
        finding.owner(),
        crux.clarified().len() + 1,
        drawn.outcome,
        quoted(&drawn.hash),
    ))
}

/// Escapes an agent's text, so that it cannot open a section or an HTML tag.
fn tame(text: &str) -> String {
    pattern!(r"(?m)^(\s*)(#|---|===|```|~~~)")
        .replace_all(text.trim(), r"$1\$2")
        .replace('<', "\\<")
}

fn untame(text: &str) -> String {
    pattern!(r"(?m)^(\s*)\\(#|---|===|```|~~~)")
        .replace_all(text.trim(), "$1$2")
        .replace("\\<", "<")
}

pub fn body(finding: &Finding, drawn: &Synthesis) -> String {
    let side = |alpha: bool, says: &str| {
        let own = finding.thread().iter().filter(|entry| {
            entry.by.as_ref().is_some_and(|by| by.is_alpha() == alpha)
                || !alpha && matches!(entry.what, ThreadMove::Ran(_))
        });
        let record = own.map(|entry| {
            format!(
                "- Round {}, {}: {}\n",
                entry.when.round,
                wording::what_happened(&entry.what),
                cell(&entry.why, 1500)
            )
        });
        let says = if says.is_empty() {
            "It made no closing statement.".into()
        } else {
            tame(says)
        };
        format!("{says}\n\n{}", text::list(record, ""))
    };
    let cited = text::list(drawn.cited.keys().map(|path| cell(path, 200)), ", ");
    let mut page = format!(
        "\n# Finding\n\n{}\n\nCited files: {}\n\n",
        wording::finding(finding),
        if cited.is_empty() { "none" } else { &cited }
    );
    page += &format!(
        "# Alpha's position\n\n{}\n# The peer's position ({})\n\n{}\n",
        side(true, &drawn.alpha_says),
        finding.owner(),
        side(false, &drawn.peer_says)
    );
    page += &format!(
        "# Synthesis\n\n{}\n\n# Open questions\n\n",
        tame(&drawn.text)
    );
    page += &text::list(
        drawn
            .open_questions
            .iter()
            .map(|question| format!("- {}\n", cell(question, 1000))),
        "",
    );
    for (index, answer) in finding
        .crux()
        .into_iter()
        .flat_map(|crux| crux.clarified())
        .enumerate()
    {
        page += &format!(
            "\n# Previously clarified (round {})\n\n{}\n",
            index + 1,
            tame(answer)
        );
    }
    let id = finding.id();
    page + &format!(
        "\n# {RESPONSE}\n\n<!-- Write below, then run `paircode crux clarify {id}` for another \
         round, or `paircode crux accept {id}` or `reject {id}`. -->\n"
    )
}

/// A crux's file as the user left it.
pub struct EditedCrux {
    /// The text after the front matter.
    pub body: String,
    /// The decision that the file's `status:` states, if any.
    pub status: Option<Choice>,
    pub synthesis: String,
    pub response: String,
    /// The hash of the body without the response. Changes in white space do not affect it.
    pub hash: String,
}

pub fn read(file: &str) -> EditedCrux {
    let front = pattern!(r"(?s)^\s*---[ \t]*\n.*?\n---[ \t]*\n")
        .find(file)
        .map_or("", |found| found.as_str());
    let status = pattern!(r#"(?im)^\s*status\s*:\s*["']?(\w+)"#)
        .captures(front)
        .map_or(String::new(), |found| found[1].to_lowercase());
    let verbs = [
        ("accept", Choice::Accepted),
        ("reject", Choice::Rejected),
        ("attest", Choice::Attested),
    ];
    let status = verbs
        .into_iter()
        .find(|(verb, _)| status.starts_with(verb))
        .map(|(_, choice)| choice);
    let body = &file[front.len()..];
    let (mut section, mut synthesis, mut response, mut rest) =
        (String::new(), vec![], vec![], vec![]);
    let ours = |heading: &str| {
        [
            "synthesis",
            "openquestions",
            "previouslyclarified",
            "yourresponse",
        ]
        .iter()
        .any(|name| heading.starts_with(name))
    };
    for line in body.lines() {
        match line
            .strip_prefix('#')
            .map(letters)
            .filter(|heading| ours(heading))
        {
            Some(heading) => section = heading,
            None if section == "synthesis" => synthesis.push(line),
            None if section == letters(RESPONSE) => response.push(line),
            None => {}
        }
        if section != letters(RESPONSE) {
            rest.extend(line.split_whitespace());
        }
    }
    let response = pattern!(r"(?s)<!--.*?-->")
        .replace_all(&response.join("\n"), "")
        .trim()
        .to_owned();
    EditedCrux {
        body: body.into(),
        status,
        synthesis: untame(&synthesis.join("\n")),
        response,
        hash: text::sha256(rest.join(" ")),
    }
}

/// Returns the content of the file for an accepted decision.
pub fn decision_file(focus: &Focus, finding: &Finding, decision: &Decision) -> String {
    let outcome = finding
        .crux()
        .and_then(|crux| crux.drawn())
        .map_or(String::new(), |drawn| drawn.outcome.to_string());
    let stale = if decision.stale {
        "cited_files_had_changed: true\n"
    } else {
        ""
    };
    format!(
        "---\nid: {}\nfocus: {}\noutcome: {outcome}\nattestation: {}\n{stale}---\n\n# {}\n\n{}\n",
        finding.id(),
        focus.brief().name,
        decision.attestation,
        cell(&finding.says().title, 200),
        decision.text.replace('<', "\\<"),
    )
}
