//! The report as one self-contained HTML page. The template escapes every value. The page has no
//! script, and its content security policy forbids any.

use anyhow::Result;
use serde_json::{Value, json};

use super::status::Counts;
use super::{page, stats, wording};
use crate::engine::{Finding, Focus, Moment, Time};
use crate::text::{self, unescaped};

/// Renders the page. Each of `diffs` is a title and the diff's text.
pub fn render(focus: &Focus, diffs: &[(String, String)]) -> Result<String> {
    let plain = |lines: Vec<String>| {
        lines
            .iter()
            .map(|line| unescaped(line).replace('`', ""))
            .collect::<Vec<_>>()
    };
    let summary = plain(page::summary(focus));
    let reviewers = plain(page::reviewers(focus, |label, _| label.into()));
    let code = focus
        .stages()
        .iter()
        .filter(|stage| stage.executes())
        .flat_map(|stage| super::consensus::code_facts(focus, stage, stage.latest()));
    let reviewers: Vec<Vec<_>> = reviewers
        .iter()
        .map(|stage| stage.split("\n  - ").collect())
        .collect();
    let diffs: Vec<_> = diffs
        .iter()
        .map(|(title, diff)| json!({"title": title, "lines": diff_lines(diff)}))
        .collect();
    let values = json!({
        "name": focus.brief().name,
        "topic": text::line(focus.topic(), 200),
        "mood": if focus.is_ready() { "good" } else { "attention" },
        "headline": summary[0],
        "summary": summary[1..],
        "counts": Counts::of(focus),
        "calls": focus.calls().len(),
        "cost": super::cost::Cost::of(focus.calls()).to_string(),
        "elapsed": page::elapsed(focus),
        "timeline": timeline(focus),
        "gaps": page::gaps(focus),
        "rounds": rounds(focus),
        "groups": findings(focus),
        "reviewers": reviewers,
        "columns": stats::COLUMNS,
        "stats": stats::of([focus]).iter().map(stats::Row::cells).collect::<Vec<_>>(),
        "code": plain(code.collect()),
        "diffs": diffs,
    });
    fill(include_str!("report.html"), &values)
}

/// The styles that the reports share with the live page.
pub const STYLES: [&str; 2] = [include_str!("style.css"), include_str!("view/account.css")];

/// Returns the templates that every page may use. An `.html` extension turns escaping on.
pub fn templates() -> Result<minijinja::Environment<'static>> {
    let mut templates = minijinja::Environment::new();
    templates.add_template("style.css", STYLES[0])?;
    templates.add_template("account.css", STYLES[1])?;
    templates.add_template("account.html", include_str!("view/account.html"))?;
    Ok(templates)
}

pub(super) fn fill(template: &'static str, values: &Value) -> Result<String> {
    let mut templates = templates()?;
    templates.add_template("page.html", template)?;
    let page = templates.get_template("page.html")?;
    Ok(page.render(minijinja::value::Serde(values))?)
}

fn diff_lines(diff: &str) -> Vec<[String; 2]> {
    let kind = |line: &str| match line.as_bytes() {
        [b'd', b'i', b'f', b'f', ..]
        | [b'+', b'+', b'+', ..]
        | [b'-', b'-', b'-', ..]
        | [b'@', b'@', ..]
        | [b'#', ..] => "meta",
        [b'+', ..] => "plus",
        [b'-', ..] => "minus",
        _ => "",
    };
    text::clean(diff)
        .lines()
        .map(|line| [kind(line).into(), line.into()])
        .collect()
}

/// Builds the timeline: a lane for the stages, one for each agent, and one for the job's idle time.
fn timeline(focus: &Focus) -> Value {
    let last = page::last_activity(focus);
    let span = (last - focus.opened()).as_seconds_f64().max(0.001);
    let bar = |from: Time, to: Option<Time>, kind: &str, label: String| {
        let percent = |time: Time| {
            ((time - focus.opened()).as_seconds_f64() / span * 100.0).clamp(0.0, 100.0)
        };
        let to = to.unwrap_or(last);
        let tip = format!("{label} ({})", text::duration((to - from).as_seconds_f64()));
        json!({
            "left": format!("{:.3}", percent(from)),
            "width": format!("{:.3}", percent(to) - percent(from)),
            "kind": kind,
            "label": label,
            "tip": tip,
        })
    };
    let stages = focus.stages().iter().filter(|stage| !stage.imported());
    let stages: Vec<_> = stages
        .map(|stage| {
            bar(
                stage.started(),
                stage.ended(),
                "stage",
                stage.dir().to_owned(),
            )
        })
        .collect();
    let mut lanes = vec![json!({"name": "stage", "bars": stages})];
    for row in stats::of([focus]) {
        let calls = focus
            .calls()
            .iter()
            .filter(|call| call.order().agent.role() == row.agent)
            .map(|call| {
                let failed = call.failure().is_some() || call.why_invalid().is_some();
                let kind = if failed {
                    "call failed"
                } else if call.order().judges() {
                    "call judge"
                } else {
                    "call write"
                };
                let why = wording::shortfall(call)
                    .map_or(String::new(), |why| format!(": {}", unescaped(&why)));
                bar(
                    call.started(),
                    call.ended(),
                    kind,
                    format!("{}, round {}{why}", call.order().step, call.order().round),
                )
            });
        let outs = focus
            .absences()
            .iter()
            .filter(|(agent, _)| agent.role() == row.agent)
            .map(|(_, out)| bar(out.since, out.until, "out", format!("out: {}", out.why)));
        lanes.push(json!({"name": row.agent, "bars": outs.chain(calls).collect::<Vec<_>>()}));
    }
    let gaps: Vec<_> = focus
        .idle_periods()
        .iter()
        .map(|gap| {
            bar(
                gap.from,
                gap.to,
                &format!("gap {}", gap.state),
                gap.state.to_string(),
            )
        })
        .collect();
    if !gaps.is_empty() {
        lanes.push(json!({"name": "held up", "bars": gaps}));
    }
    let opened = focus.opened().with_timezone(&chrono::Local);
    json!({
        "lanes": lanes,
        "from": opened.format("%-d %b %H:%M:%S").to_string(),
        "to": wording::clock(last, focus.opened()),
    })
}

/// Counts the findings opened and closed in each round. What a final review raised or closed counts
/// in the round before it.
fn rounds(focus: &Focus) -> Value {
    let mut stages = vec![];
    let mut most = 1;
    for stage in focus.stages() {
        let mut count = |round: u32, when: fn(&Finding) -> Option<Moment>| {
            let count = focus
                .ledger()
                .iter()
                .filter_map(when)
                .filter(|when| when.stage == stage.id() && when.round.max(1) == round)
                .count();
            most = most.max(count);
            count
        };
        let mut rounds = vec![];
        for round in 1..=stage.round().max(1) {
            let opened = count(round, |finding| Some(finding.raised()));
            let closed = count(round, |finding| finding.closed());
            rounds.push(json!({"number": round, "opened": opened, "closed": closed}));
        }
        stages.push(json!({"name": stage.dir(), "rounds": rounds}));
    }
    json!({"stages": stages, "most": most})
}

fn finding(focus: &Focus, finding: &Finding) -> Value {
    let mut thread = vec![];
    for entry in finding.thread() {
        let stage = focus.stage_at(entry.when.stage);
        thread.push(json!({
            "place": stage.map(|stage| wording::place(stage, entry.when.round, None)),
            "by": entry.by,
            "what": wording::what_happened(&entry.what),
            "why": entry.why,
        }));
    }
    json!({
        "id": finding.id(),
        "says": finding.says(),
        "author": finding.author(),
        "proof": wording::proof(finding),
        "thread": thread,
        "crux": finding.crux().and_then(|crux| crux.drawn()),
    })
}

fn findings(focus: &Focus) -> Vec<Value> {
    let group = |(fate, heading)| {
        let findings = focus.ledger().with_fate(fate);
        let findings: Vec<_> = findings.map(|it| finding(focus, it)).collect();
        json!({"fate": fate, "heading": heading, "findings": findings})
    };
    wording::FATES.into_iter().map(group).collect()
}
