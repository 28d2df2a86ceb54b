//! JSON schemas for the CLIs that can force a reply to match one.

use serde_json::{Value, json};

use crate::engine::{
    Advice, AnswerKind, CallOrder, CruxOutcome, Focus, Position, RulingKind, Severity, Size,
    StageKind, Step, Word,
};

/// Returns the schema of the block that `order` asks for. A step whose reply is a document has
/// none, but its `repair` may, since that asks for the block alone.
pub fn schema(focus: &Focus, order: &CallOrder) -> Option<Value> {
    let repaired = order.repairs.and_then(|id| focus.call(id));
    let order = repaired.map_or(order, |call| call.order());
    let text = || json!({"type": "string"});
    let ids: Vec<_> = order.findings.iter().map(ToString::to_string).collect();
    let about_each = |key: &str, words: Vec<&str>| {
        list(
            object(&[
                ("id", json!({"enum": ids})),
                ("why", text()),
                (key, json!({"enum": words})),
            ]),
            ids.len(),
        )
    };
    let mut fields = vec![];
    match order.step {
        _ if order.judges() => {
            let finding = object(&[
                ("title", text()),
                ("detail", text()),
                ("where", text()),
                ("severity", json!({"enum": Severity::words()})),
            ]);
            fields.extend([
                ("checked", text()),
                ("quote", text()),
                ("findings", list(finding, 8)),
            ]);
            if !ids.is_empty() {
                fields.push(("rulings", about_each("ruling", RulingKind::words())));
            }
            fields.push(("verdict", json!({"enum": Position::words()})));
        }
        Step::Revise if repaired.is_some() => {
            fields.push(("answers", about_each("answer", AnswerKind::words())))
        }
        Step::Final => fields.extend([
            ("summary", text()),
            ("next_action", text()),
            ("outcome", json!({"enum": Advice::words()})),
        ]),
        Step::Route => fields.extend([
            ("flow", list(json!({"enum": StageKind::words()}), 4)),
            ("size", json!({"enum": Size::words()})),
            (
                "questions",
                list(object(&[("question", text()), ("assume", text())]), 3),
            ),
        ]),
        Step::Crux => fields.extend([
            ("synthesis", text()),
            ("open_questions", list(text(), 5)),
            ("crux", json!({"enum": CruxOutcome::words()})),
        ]),
        _ => return None,
    }
    Some(object(&fields))
}

fn object(fields: &[(&str, Value)]) -> Value {
    let required: Vec<_> = fields.iter().map(|(key, _)| *key).collect();
    json!({"type": "object", "properties": fields.iter().cloned().collect::<Value>(), "required": required})
}

fn list(items: Value, most: usize) -> Value {
    json!({"type": "array", "items": items, "maxItems": most})
}
