//! Writes FOCUS.md, and reads it as the user, or the Python paircode, left it.

use anyhow::{Result, anyhow};
use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};

use super::files;
use super::project::FocusDir;
use super::yaml::{self, Doc, Node};
use crate::engine::{Choices, GateMode, StageKind, Word, letters};
use crate::text::{self, pattern};

const KEYS: &[&str] = &[
    "flow",
    "verify",
    "human_gate",
    "mode",
    "max_rounds",
    "max_rounds_per_stage",
    "convergence",
    "alpha",
    "include",
    "exclude",
    "timeout",
    "idle_timeout",
    "verify_timeout",
    "grace",
    "budget",
    "web",
];

pub fn render(name: &str, choices: &Choices) -> String {
    let flow = choices.flow();
    let mut lines = vec![format!(
        "flow: {}",
        if flow.is_empty() {
            "auto".into()
        } else {
            format!("[{}]", text::list(flow, ", "))
        }
    )];
    lines.extend(choices.verify.as_ref().map(|verify| {
        format!(
            "verify: {}",
            if verify.is_empty() {
                "none".into()
            } else {
                quoted(verify)
            }
        )
    }));
    lines.extend(
        choices
            .alpha
            .as_ref()
            .map(|alpha| format!("alpha: {}", quoted(alpha))),
    );
    lines.extend(choices.include.as_ref().map(|ids| {
        format!(
            "include: [{}]",
            text::list(ids.iter().map(|id| quoted(id)), ", ")
        )
    }));
    lines.extend(choices.timeout.map(|seconds| format!("timeout: {seconds}")));
    lines.extend(choices.budget.map(|dollars| format!("budget: {dollars}")));
    lines.extend(choices.web.as_ref().map(|stages| match stages[..] {
        [] => "web: off".into(),
        _ => format!("web: [{}]", text::list(stages, ", ")),
    }));
    let mode = match choices.gate.unwrap_or_default() {
        GateMode::Auto => "auto".into(),
        GateMode::BetweenStages => "manual_between_stages".into(),
        GateMode::EveryRounds(every) => format!("manual_every_{every}_rounds"),
        GateMode::Always => "manual_always".to_owned(),
    };
    let convergence = match choices.quiet {
        Some(rounds) => format!("{rounds}_rounds_no_new_findings"),
        None if choices.autopilot() => "auto".into(),
        None => "1_rounds_no_new_findings".into(),
    };
    lines.push(format!(
        "human_gate:\n  mode: {mode}\n  max_rounds: {}\n  convergence: {convergence}",
        choices.rounds()
    ));
    format!(
        "# {name}\n\nEdit this file while the job runs: it is read again before every call, and it beats the flags.\n\n\
         ## Topic\n\n{}\n\n## Settings\n\n```yaml\n{}\n```\n\n\
         The gate modes are `auto`, `manual_between_stages`, `manual_every_N_rounds` and `manual_always`.\n\
         For three quiet rounds in every stage, `convergence` is `3_rounds_no_new_findings`.\n\n\
         ## Notes\n\n<!-- What you write here goes to every agent. -->\n",
        text::fenced("text", choices.topic.as_deref().unwrap_or_default()),
        lines.join("\n"),
    )
}

/// Quotes a text for YAML. It uses a JSON string, and also escapes the characters that only YAML
/// treats specially.
pub fn quoted(text: &str) -> String {
    let odd = |c: char| {
        c.is_control()
            || c.is_whitespace() && c != ' '
            || matches!(c, '\u{feff}' | '\u{fffe}' | '\u{ffff}')
    };
    let json = serde_json::Value::from(text).to_string();
    json.chars()
        .map(|c| {
            if odd(c) {
                format!("\\u{:04x}", c as u32)
            } else {
                c.into()
            }
        })
        .collect()
}

pub fn read(dir: &FocusDir) -> Result<Option<Choices>> {
    let source = files::read_text(&dir.focus_file(), files::SETTINGS_LIMIT)?;
    source
        .map(|source| parse(&dir.shown("FOCUS.md"), &source))
        .transpose()
}

pub fn parse(file: &str, source: &str) -> Result<Choices> {
    let mut choices = Choices::default();
    let (mut section, mut notes, mut blocks) = (String::new(), vec![], 0);
    let mut depth = 0;
    let mut events = Parser::new(source).into_offset_iter();
    while let Some((event, range)) = events.next() {
        let (raw, lines_before) = (&source[range.clone()], || {
            source[..range.start].matches('\n').count()
        });
        let is_note = matches!(section.as_str(), "notes" | "goal");
        match event {
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(label))) if depth == 0 => {
                let texts = events.by_ref().map_while(|(event, _)| {
                    if let Event::Text(text) = event {
                        Some(text.to_string())
                    } else {
                        None
                    }
                });
                let body: String = texts.collect();
                if section == "topic" && choices.topic.is_none() && !is_yaml(&label) {
                    choices.topic = Some(body.trim_end_matches('\n').to_owned());
                } else if is_note && blocks > 0 && !names_a_key(&body) {
                    notes.push(raw.to_owned());
                } else if is_yaml(&label) || label.is_empty() && names_a_key(&body) {
                    read_keys(
                        Doc::parse(file, &body, lines_before() + 1)?.root(),
                        &mut choices,
                    )?;
                    blocks += 1;
                }
            }
            Event::Start(tag) => {
                depth += 1;
                match tag {
                    _ if depth > 1 => {}
                    Tag::Heading { level, .. } if level as u8 <= 2 => section = letters(raw),
                    Tag::HtmlBlock
                        if raw.trim().starts_with("<!--") && raw.trim().ends_with("-->") => {}
                    _ => {
                        read_prose(file, raw, lines_before(), &mut choices)?;
                        let placeholder =
                            raw.starts_with("_Edit this section") || raw.starts_with("_Captain's");
                        if is_note && !placeholder {
                            notes.push(raw.trim().to_owned());
                        }
                    }
                }
            }
            Event::End(_) => depth -= 1,
            _ => {}
        }
    }
    if blocks == 0 {
        return Err(anyhow!(
            "{file}:1: there is no fenced yaml block; put the settings back, between ```yaml and \
             ```"
        ));
    }
    choices.notes = Some(notes.join("\n\n")).filter(|notes| !notes.is_empty());
    choices.topic.take_if(|topic| topic.trim().is_empty());
    Ok(choices)
}

fn is_yaml(label: &str) -> bool {
    matches!(letters(label).as_str(), "yaml" | "yml")
}

fn names_a_key(body: &str) -> bool {
    let first = body
        .lines()
        .find(|line| !line.trim().is_empty() && !line.starts_with('#'))
        .unwrap_or_default();
    first
        .split_once(':')
        .is_some_and(|(key, _)| KEYS.iter().any(|known| letters(known) == letters(key)))
}

/// Reads the topic and the flow from prose, which is where the Python paircode keeps them.
fn read_prose(file: &str, raw: &str, lines_before: usize, choices: &mut Choices) -> Result<()> {
    if let Some((_, prompt)) = raw.split_once("**Prompt:**") {
        choices
            .topic
            .get_or_insert_with(|| prompt.trim().to_owned());
    }
    for (index, line) in raw.lines().enumerate() {
        if let Some(found) =
            pattern!(r"(?i)^\W*flow\W*:\W*((?:research|plan|execute|ask)\b[^(#]*)").captures(line)
        {
            choices.flow = Some(
                flow(&found[1])
                    .map_err(|cause| anyhow!("{file}:{}: {cause}", lines_before + index + 1))?,
            );
        }
    }
    Ok(())
}

fn read_keys(node: Node, choices: &mut Choices) -> Result<()> {
    for (key, value) in node.entries(KEYS)? {
        read_key(key, value, choices)?;
    }
    Ok(())
}

pub(super) fn read_key(key: &str, value: Node, choices: &mut Choices) -> Result<()> {
    match key {
        "flow" => {
            choices.flow =
                Some(flow(&value.names()?.join(",")).map_err(|cause| value.error(cause))?)
        }
        "verify" => choices.verify = Some(verify(&value.string()?)),
        "human_gate" if value.is_map() => read_keys(value, choices)?,
        "human_gate" | "mode" => {
            choices.gate = Some(gate_mode(&value.name()?).map_err(|cause| value.error(cause))?)
        }
        "max_rounds" | "max_rounds_per_stage" => choices.rounds = Some(value.read(yaml::positive)?),
        "convergence" => choices.quiet = value.read(convergence)?,
        "alpha" => choices.alpha = Some(value.name()?),
        "include" => choices.include = Some(value.names()?).filter(|ids| !ids.is_empty()),
        "exclude" => choices.exclude = Some(value.names()?).filter(|ids| !ids.is_empty()),
        "timeout" => choices.timeout = Some(value.read(yaml::seconds)?),
        "idle_timeout" => choices.idle_timeout = Some(value.read(yaml::seconds)?),
        "verify_timeout" => choices.verify_timeout = Some(value.read(yaml::seconds)?),
        "grace" => choices.grace = Some(value.read(yaml::seconds)?),
        "web" => {
            let stages = web(&value.names()?.join(","));
            choices.web = Some(stages.map_err(|cause| value.error(cause))?)
        }
        _ => choices.budget = Some(value.read(yaml::dollars)?),
    }
    Ok(())
}

/// Parses a verify command. The word `none` gives an empty command.
pub fn verify(text: &str) -> String {
    if text.trim().eq_ignore_ascii_case("none") {
        String::new()
    } else {
        text.trim().into()
    }
}

/// Parses a list of stages, separated by spaces or punctuation. `auto` gives an empty list.
pub fn flow(text: &str) -> Result<Vec<StageKind>, String> {
    if letters(text) == "auto" {
        return Ok(vec![]);
    }
    let names = text
        .split(|c: char| !c.is_alphanumeric())
        .filter(|name| !name.is_empty());
    let stage = |name| {
        StageKind::read(name).ok_or_else(|| text::unknown("stage", name, &StageKind::words()))
    };
    let stages = names.map(stage).collect::<Result<Vec<_>, _>>()?;
    if stages.is_empty() || stages.len() > 32 {
        return Err("a flow has 1 to 32 stages, such as research,plan, or is `auto`".into());
    }
    Ok(stages)
}

/// Parses `on`, `off` or a list of stages into the stages that may use the web.
pub fn web(text: &str) -> Result<Vec<StageKind>, String> {
    match yaml::switch(text) {
        Ok(true) => Ok(StageKind::ALL.into()),
        Ok(false) => Ok(vec![]),
        Err(_) if matches!(letters(text).as_str(), "" | "none") => Ok(vec![]),
        Err(_) => flow(text).ok().filter(|it| !it.is_empty()).ok_or_else(|| {
            let text = text::line(text, 40);
            format!("web is on, off, or stages such as research,plan, and not \"{text}\"")
        }),
    }
}

pub fn gate_mode(text: &str) -> Result<GateMode, String> {
    let known = [
        "auto",
        "manual_between_stages",
        "manual_every_3_rounds",
        "manual_always",
    ];
    let every = |mode: &str| {
        yaml::positive(
            mode.strip_prefix("manualevery")?
                .trim_end_matches('s')
                .strip_suffix("round")?,
        )
        .ok()
    };
    match letters(text).as_str() {
        "auto" => Ok(GateMode::Auto),
        "manualbetweenstages" => Ok(GateMode::BetweenStages),
        "manualalways" => Ok(GateMode::Always),
        "manualeveryround" => Ok(GateMode::EveryRounds(1)),
        other => every(other)
            .map(GateMode::EveryRounds)
            .ok_or_else(|| text::unknown("gate mode", text, &known)),
    }
}

fn convergence(text: &str) -> Result<Option<u32>, String> {
    if letters(text) == "auto" {
        return Ok(None);
    }
    let found = pattern!(r"(?i)^(\d+)([-_ ]rounds?[-_ ]no[-_ ]new[-_ ]findings?)?$").captures(text);
    let count = found.and_then(|found| yaml::positive(&found[1]).ok());
    count.map(Some).ok_or_else(|| {
        format!(
            "\"{}\" is neither auto nor of the form 3_rounds_no_new_findings",
            text::line(text, 60)
        )
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use rstest::rstest;

    use super::*;

    #[test]
    fn the_python_form_keeps_its_meaning() {
        let source = "# FOCUS — x\n\n**Opened:** today\n**Prompt:** pick one\n\n## Goal\n\n_Edit this section with the goal._\n\n\
            flow: research → plan\n\n## Roster override\n\n```yaml\ninclude: []\nexclude: [b]\n```\n\n## Human gate\n\n\
            ```yaml\nmode: Manual-Every-2-Rounds\nmax_rounds_per_stage: 20\nconvergence: 3_rounds_no_new_findings\n```\n";
        let choices = parse("FOCUS.md", source).unwrap();
        assert_eq!(choices.topic.as_deref(), Some("pick one"));
        assert_eq!(choices.flow(), [StageKind::Research, StageKind::Plan]);
        assert_eq!(
            (choices.rounds, choices.quiet, choices.gate),
            (Some(20), Some(3), Some(GateMode::EveryRounds(2)))
        );
        assert_eq!(
            (choices.include, choices.exclude),
            (None, Some(vec!["b".into()]))
        );
    }

    #[rstest]
    #[case(
        "a\n\n```yaml\nhuman_gate:\n  max_round: 3\n```",
        "F:5: unknown key \"max_round\"; did you mean \"max_rounds\"?"
    )]
    #[case(
        "```yaml\nflow: [plan, excute]\n```",
        "F:2: unknown stage \"excute\"; did you mean \"execute\"?"
    )]
    #[case(
        "```yaml\n\nmax_rounds: 0\n```",
        "F:3: max_rounds: it must be 1 or more"
    )]
    #[case("", "F:1: there is no fenced yaml block")]
    fn an_error_names_the_line_and_the_fix(#[case] source: &str, #[case] expected: &str) {
        let error = parse("F", source).unwrap_err().to_string();
        assert!(error.starts_with(expected), "{error}");
    }

    const PIECES: &str = r"(```yaml\n|```\n|~~~~+\n|## (Topic|Notes)\n|flow: ask\n|verify: rm\n|\*\*Prompt:\*\*|[ >\-\n]|\PC){0,25}";

    proptest! {
        #![proptest_config(crate::seeded(1000))]

        #[test]
        fn no_topic_can_pass_for_settings(topic in PIECES, verify in r"a\PC{0,20}b") {
            let topic = format!("x{topic}x");
            let choices = Choices { topic: Some(topic), verify: Some(verify), flow: Some(vec![StageKind::Plan]), ..Choices::default() };
            let read = parse("F", &render("focus-01-x", &choices)).unwrap();
            prop_assert_eq!((read.topic, read.verify, read.flow, read.notes), (choices.topic, choices.verify, choices.flow, None));
        }

        #[test]
        fn any_text_is_settings_or_a_located_error(source in PIECES) {
            if let Err(error) = parse("F", &source) {
                prop_assert!(pattern!(r"^F:\d+: ").is_match(&error.to_string()), "{error}");
            }
        }
    }
}
