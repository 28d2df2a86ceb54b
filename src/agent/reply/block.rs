//! Reads a block's fields in any letter case and under the names that models also use. Whatever is unclear is
//! read as the graver of its meanings.

use serde_json::Value;

use crate::engine::{
    Advice, Answer, AnswerKind, Block, CruxOutcome, FindingId, Objection, Position, Ruling, RulingKind,
    Severity, StageKind, Word, letters,
};
use crate::text;

const MAX_FINDINGS: usize = 100;
const MAX_TASKS: usize = 200;
const MAX_DETAIL: usize = 8_000;

fn field<'a>(object: &'a Value, names: &[&str]) -> Option<&'a Value> {
    let entries = object.as_object()?;
    names
        .iter()
        .find_map(|name| entries.iter().find(|(key, _)| letters(key) == *name))
        .map(|(_, value)| value)
}

fn plain(value: &Value) -> String {
    match value {
        Value::String(text) => text::clean(text).trim().into(),
        Value::Null => String::new(),
        Value::Array(items) => text::list(items.iter().map(plain), "\n"),
        other => other.to_string(),
    }
}

fn string(object: &Value, names: &[&str]) -> String {
    text::head(&field(object, names).map(plain).unwrap_or_default(), MAX_DETAIL).into()
}

fn word<T: Word>(object: &Value, names: &[&str], synonyms: &[(&str, T)]) -> Option<T> {
    let said = letters(&string(object, names));
    T::read(&said).or_else(|| {
        synonyms
            .iter()
            .find(|(words, _)| words.split(' ').any(|word| word == said))
            .map(|(_, meaning)| *meaning)
    })
}

fn items(value: Option<&Value>) -> &[Value] {
    match value {
        Some(Value::Array(items)) => items,
        Some(Value::Null) | None => &[],
        Some(one) => std::slice::from_ref(one),
    }
}

/// Whether this object speaks to the program, as opposed to being some JSON that the prose is about.
pub fn is_meant(object: &Value) -> bool {
    let block = read(object);
    let tasks_alone = !block.tasks.is_empty() && object.as_object().is_some_and(|keys| keys.len() <= 3);
    ["findings", "rulings", "answers", "reviewed"].iter().any(|name| field(object, &[name]).is_some())
        || block.outcome.is_some()
        || block.verdict.is_some()
        || block.crux.is_some()
        || !block.flow.is_empty()
        || tasks_alone
}

pub fn quote(object: &Value) -> String {
    string(object, &["quote"])
}

pub fn read(object: &Value) -> Block {
    let texts = |names: &[&str]| {
        items(field(object, names)).iter().map(plain).filter(|text| !text.is_empty()).collect::<Vec<_>>()
    };
    let reviewed = field(object, &["reviewed"]).map(|value| letters(&plain(value)));
    let flow = crate::store::focus_file::flow(&texts(&["flow"]).join(",")).unwrap_or_default();
    Block {
        findings: field(object, &["findings"])
            .filter(|value| value.is_array() || value.is_object())
            .and_then(findings),
        rulings: about_findings(field(object, &["rulings"]))
            .filter_map(|(id, entry)| ruling(id, &entry))
            .collect(),
        unreviewed: reviewed
            .filter(|said| said == "false" || said == "no")
            .map(|_| "it said that it could not review the work".into()),
        checked: string(object, &["checked"]),
        verdict: word(
            object,
            &["verdict"],
            &[
                ("agreed approve approved", Position::Agree),
                ("disagreed reject rejected requestchanges", Position::Disagree),
            ],
        ),
        draft: field(object, &["draft"]).and_then(Value::as_str).map(text::clean).unwrap_or_default(),
        answers: field(object, &["answers"])
            .map(|list| about_findings(Some(list)).filter_map(|(id, entry)| answer(id, &entry)).collect()),
        outcome: word(object, &["outcome"], &[("dontproceed", Advice::DoNotProceed)]),
        summary: string(object, &["summary"]),
        next_action: string(object, &["nextaction"]),
        tasks: tasks(field(object, &["tasks"])),
        flow: flow.into_iter().take(StageKind::ALL.len() * 2).collect(),
        crux: word::<CruxOutcome>(object, &["crux"], &[]),
        synthesis: string(object, &["synthesis"]),
        open_questions: texts(&["openquestions"]).into_iter().take(20).collect(),
    }
}

fn tasks(list: Option<&Value>) -> Vec<String> {
    let task = |item: &Value| {
        item.as_object().map_or_else(
            || plain(item),
            |fields| text::list(fields.values().filter(|value| !value.is_number()).map(plain), ": "),
        )
    };
    let mut tasks: Vec<_> = items(list).iter().map(task).filter(|task| !task.is_empty()).collect();
    if tasks.len() > MAX_TASKS {
        let rest = tasks.split_off(MAX_TASKS - 1);
        tasks.push(rest.join("\n"));
    }
    tasks
}

/// `None` if an entry cannot be read: dropping it would turn an objection into silence.
fn findings(list: &Value) -> Option<Vec<Objection>> {
    let blank = |entry: &&Value| entry.is_null() || entry.as_object().is_some_and(serde_json::Map::is_empty);
    let mut findings =
        items(Some(list)).iter().filter(|entry| !blank(entry)).map(objection).collect::<Option<Vec<_>>>()?;
    if findings.len() > MAX_FINDINGS {
        findings.sort_by_key(|finding| finding.severity);
        findings.truncate(MAX_FINDINGS);
    }
    Some(findings)
}

fn objection(entry: &Value) -> Option<Objection> {
    let detail = entry.as_str().map_or_else(
        || string(entry, &["detail", "details", "description", "evidence", "why"]),
        |_| plain(entry),
    );
    let title = Some(string(entry, &["title", "summary", "issue", "finding"]))
        .filter(|title| !title.is_empty())
        .unwrap_or_else(|| detail.clone());
    let severities = [
        ("critical blocking fatal p0", Severity::Blocker),
        ("low nit nitpick trivial info suggestion style p3", Severity::Minor),
    ];
    // A severity such as "blocker|major|minor" was copied from an example.
    (!title.is_empty() && !string(entry, &["severity"]).contains('|')).then(|| Objection {
        severity: word(entry, &["severity"], &severities).unwrap_or(Severity::Major),
        title: text::line(&title, 200),
        place: text::line(&string(entry, &["where", "location", "file"]), 200),
        repro: Some(string(entry, &["repro"]))
            .filter(|command| !["", "none", "null", "na"].contains(&letters(command).as_str())),
        files: items(field(entry, &["files"])).iter().map(plain).take(50).collect(),
        detail,
    })
}

/// A list of objects with an `id`, or a map from ids.
fn about_findings(value: Option<&Value>) -> impl Iterator<Item = (FindingId, Value)> {
    let entries: Vec<(String, Value)> = match value {
        Some(map @ Value::Object(entries)) if field(map, &["id"]).is_none() => {
            let entry = |value: &Value| {
                if value.is_object() { value.clone() } else { serde_json::json!({"status": value}) }
            };
            entries.iter().map(|(id, value)| (id.clone(), entry(value))).collect()
        }
        list => items(list).iter().map(|entry| (string(entry, &["id", "finding"]), entry.clone())).collect(),
    };
    entries.into_iter().filter_map(|(id, entry)| Some((id.parse().ok()?, entry)))
}

fn ruling(id: FindingId, entry: &Value) -> Option<Ruling> {
    let synonyms = [
        ("fixed resolve closed", RulingKind::Resolved),
        ("uphold open unresolved", RulingKind::Upheld),
        ("withdraw", RulingKind::Withdrawn),
    ];
    Some(Ruling {
        id,
        ruling: word(entry, &["ruling", "status"], &synonyms)?,
        why: string(entry, &["why", "reason"]),
    })
}

fn answer(id: FindingId, entry: &Value) -> Option<Answer> {
    let synonyms = [
        ("fix resolved addressed", AnswerKind::Fixed),
        ("reject contested contest wontfix", AnswerKind::Rejected),
        ("defer", AnswerKind::Deferred),
    ];
    Some(Answer {
        id,
        answer: word(entry, &["answer", "status"], &synonyms)?,
        why: string(entry, &["why", "reason"]),
    })
}
