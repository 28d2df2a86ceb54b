//! Reads every reply that is not a review. A document may quote JSON, so only its last block
//! counts.

use serde_json::Value;

use super::echo::EchoedPrompt;
use super::fields::{about_findings, all, field, is_blank, items, plain, string, word};
use super::locate::{self, FoundObject};
use crate::engine::{
    Advice, Answer, AnswerKind, CruxOutcome, Point, Question, Reply, ReplyBlock, Size, StageKind,
    Unclear, Word, letters,
};
use crate::text::{self, pattern};

const MAX_TASKS: usize = 200;
const MAX_QUESTIONS: usize = 20;
const MAX_POINTS: usize = 100;
const MAX_COMMIT_MESSAGE: usize = 10_000;

const ADVICE: &[(&str, Advice)] = &[
    (
        "done complete completed success ok continue",
        Advice::Proceed,
    ),
    ("block needsinput", Advice::Blocked),
    ("dontproceed", Advice::DoNotProceed),
];
const ANSWERS: &[(&str, AnswerKind)] = &[
    ("fix resolved addressed", AnswerKind::Fixed),
    ("reject contested contest wontfix", AnswerKind::Rejected),
    ("defer", AnswerKind::Deferred),
    ("earlierstage", AnswerKind::Earlier),
];

pub fn read(text: &str, prompt: &EchoedPrompt) -> Reply {
    let mut reply = read_last(text, prompt, is_meant);
    // The summary of a reply that takes back a halt cannot be the verdict, so alpha is asked for
    // one.
    if takes_back_a_halt(text, prompt, &reply)
        && let Some(block) = &mut reply.block
    {
        block.summary.clear();
    }
    reply
}

fn takes_back_a_halt(text: &str, prompt: &EchoedPrompt, reply: &Reply) -> bool {
    let halts =
        |found: &FoundObject| !prompt.has_example(found.source) && block(&found.json).halts();
    !reply.block.as_ref().is_some_and(ReplyBlock::halts)
        && locate::search(text).found.iter().any(halts)
}

/// Reads alpha's verdict. An outcome in unknown words still marks a block as the verdict. If a
/// later block takes back an earlier one's halt, the verdict is unclear.
pub fn read_verdict(text: &str, prompt: &EchoedPrompt) -> Reply {
    let mut reply = read_last(text, prompt, |json| {
        is_meant(json) || field(json, &["outcome"]).is_some()
    });
    if takes_back_a_halt(text, prompt, &reply) {
        let why = "one block says to stop, and the last does not".into();
        reply.block.get_or_insert_default().unclear = Some(Unclear::MayObject(why));
    }
    if reply
        .block
        .as_ref()
        .is_some_and(|block| block.unclear.is_some())
    {
        reply.prose = text.into();
    }
    reply
}

/// Reads alpha's account of a change. A reason for making no change is also taken from the prose,
/// since an agent may not know the `no_change` key.
pub fn read_account(text: &str, prompt: &EchoedPrompt) -> Reply {
    let mut reply = read(text, prompt);
    // An agent that asks a question has not concluded anything.
    if reply
        .prose
        .lines()
        .any(|line| line.trim_end().ends_with('?'))
    {
        return reply;
    }
    let says_so = pattern!(
        r"(?i)\bno (code |further )?changes? (is |are |was |were )?(needed|required|necessary)\b"
    );
    let summary = reply.block.as_ref().map_or("", |block| &block.summary);
    let reason = summary
        .lines()
        .chain(reply.prose.lines())
        .find(|line| says_so.is_match(line));
    if let Some(reason) = reason.map(|reason| text::line(reason, 1000)) {
        let block = reply.block.get_or_insert_default();
        if block.no_change.is_empty() {
            block.no_change = reason;
        }
    }
    reply
}

/// Drops an outcome that halts the job if it has no summary. A schema forces a model to pick some
/// outcome, so only a reason shows that it meant to halt.
pub fn require_reason_to_halt(reply: &mut Reply) {
    if let Some(block) = &mut reply.block
        && block.halts()
        && block.summary.is_empty()
    {
        block.outcome = None;
    }
}

/// Reads the last fenced `json` block that `is_meant` accepts, or else the last such bare object.
fn read_last(text: &str, prompt: &EchoedPrompt, is_meant: impl Fn(&Value) -> bool) -> Reply {
    let search = locate::search(text);
    // After a broken block, an earlier one is not the answer.
    let is_candidate = |found: &&FoundObject| {
        Some(found.range.start) > search.last_broken && is_meant(&found.json)
    };
    let candidates: Vec<_> = search.found.iter().filter(is_candidate).collect();
    let last = candidates
        .iter()
        .rfind(|found| found.labelled)
        .or(candidates.last());
    match last {
        Some(found) if !prompt.has_example(found.source) => Reply {
            prose: locate::without(text, [&found.range]),
            block: Some(block(&found.json)),
            patch: None,
        },
        _ => Reply {
            prose: text.into(),
            ..Reply::default()
        },
    }
}

/// Returns whether this object is meant for paircode, rather than JSON that the prose discusses.
fn is_meant(object: &Value) -> bool {
    let block = block(object);
    let tasks_alone =
        !block.tasks.is_empty() && object.as_object().is_some_and(|keys| keys.len() <= 3);
    let outcome_as_asked = Advice::read(&string(object, &["outcome"])).is_some()
        || field(object, &["outcome"]).is_some() && field(object, &["nextaction"]).is_some();
    let is_ours = |key: &String| {
        [
            "summary",
            "nextaction",
            "outcome",
            "tasks",
            "points",
            "commit",
            "assumptions",
        ]
        .contains(&letters(key).as_str())
    };
    let only_sums_up =
        !block.summary.is_empty() && object.as_object().is_some_and(|it| it.keys().all(is_ours));
    field(
        object,
        &["answers", "findings", "rulings", "nochange", "unmet"],
    )
    .is_some()
        || only_sums_up
        || outcome_as_asked
        || block.halts()
        || block.crux.is_some()
        || !block.flow.is_empty()
        || block.size.is_some()
        || block.questions.iter().any(|it| !it.assume.is_empty())
        || tasks_alone
        || !block.assumptions.is_empty()
            && object.as_object().is_some_and(|it| it.keys().all(is_ours))
}

fn block(object: &Value) -> ReplyBlock {
    let texts = |name| -> Vec<_> {
        items(field(object, &[name]))
            .iter()
            .map(plain)
            .filter(|text| !text.is_empty())
            .collect()
    };
    let mut flow = crate::store::focus_file::flow(&texts("flow").join(",")).unwrap_or_default();
    flow.truncate(StageKind::ALL.len() * 2);
    let mut block = ReplyBlock {
        summary: string(object, &["summary"]),
        next_action: string(object, &["nextaction"]),
        commit: text::head(&string(object, &["commit"]), MAX_COMMIT_MESSAGE).into(),
        tasks: tasks(field(object, &["tasks"])),
        points: items(field(object, &["points"]))
            .iter()
            .filter_map(point)
            .take(MAX_POINTS)
            .collect(),
        unmet: field(object, &["unmet"]).map(sentences),
        assumptions: field(object, &["assumptions"])
            .map(sentences)
            .unwrap_or_default(),
        flow,
        size: Size::read(&string(object, &["size"])),
        questions: items(field(object, &["questions"]))
            .iter()
            .filter_map(question)
            .take(MAX_QUESTIONS)
            .collect(),
        crux: CruxOutcome::read(&string(object, &["crux"])),
        synthesis: string(object, &["synthesis"]),
        open_questions: texts("openquestions")
            .into_iter()
            .take(MAX_QUESTIONS)
            .collect(),
        ..ReplyBlock::default()
    };
    block.no_change = match field(object, &["nochange"]) {
        Some(Value::Bool(true)) => block.summary.clone(),
        Some(reason) if !is_blank(reason) => string(object, &["nochange"]),
        _ => String::new(),
    };
    read_outcome(object, &mut block);
    read_answers(object, &mut block);
    block
}

fn sentences(list: &Value) -> Vec<String> {
    let points = items(Some(list));
    let stated = points.iter().filter(|it| !is_blank(it));
    stated.map(in_words).take(MAX_POINTS).collect()
}

fn read_outcome(object: &Value, block: &mut ReplyBlock) {
    for said in all(object, &["outcome"])
        .map(plain)
        .filter(|said| !said.is_empty())
    {
        match word(&said, ADVICE) {
            Some(advice) => block.outcome = block.outcome.max(Some(advice)),
            None => {
                block.unclear = Some(Unclear::Garbled(format!(
                    "its outcome is \"{}\"",
                    text::line(&said, 60)
                )))
            }
        }
    }
}

fn read_answers(object: &Value, block: &mut ReplyBlock) {
    for list in all(object, &["answers"]) {
        let answers = block.answers.get_or_insert_default();
        for entry in about_findings(list, "answer", ANSWERS) {
            match entry {
                Some(entry) => answers.push(Answer {
                    id: entry.id,
                    answer: entry.word,
                    why: entry.why,
                }),
                None => {
                    block.unclear = Some(Unclear::Garbled("an answer of its cannot be read".into()))
                }
            }
        }
    }
}

fn point(entry: &Value) -> Option<Point> {
    let point = match entry {
        Value::Object(_) => string(entry, &["point"]),
        other => plain(other),
    };
    let cover = field(entry, &["coveredby", "by", "test"]).filter(|it| !is_blank(it));
    (!point.is_empty()).then(|| Point {
        point,
        covered_by: cover.map(plain),
    })
}

fn question(entry: &Value) -> Option<Question> {
    let question = match entry {
        Value::Object(_) => string(entry, &["question"]),
        other => plain(other),
    };
    (!is_blank(entry) && !question.is_empty()).then(|| Question {
        question: text::line(&question, 1000),
        assume: text::line(&string(entry, &["assume", "assumption", "default"]), 1000),
        answer: None,
    })
}

/// Turns a list entry into text, even if the model wrote an object.
fn in_words(item: &Value) -> String {
    match item.as_object() {
        Some(fields) => text::list(
            fields
                .values()
                .filter(|value| !value.is_number())
                .map(plain),
            ": ",
        ),
        None => plain(item),
    }
}

fn tasks(list: Option<&Value>) -> Vec<String> {
    let all = items(list).iter().map(in_words);
    let mut tasks: Vec<_> = all.filter(|task| !task.is_empty()).collect();
    if tasks.len() > MAX_TASKS {
        let rest = tasks.split_off(MAX_TASKS - 1);
        tasks.push(rest.join("\n"));
    }
    tasks
}
