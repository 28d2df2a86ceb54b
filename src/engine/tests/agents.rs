//! Things that simulated agents say.

use crate::engine::*;

pub fn id(name: &str) -> AgentId {
    name.to_owned().try_into().unwrap()
}

pub fn said(block: ReplyBlock) -> CallResult {
    CallResult::Replied(Box::new(Reply {
        prose: "I checked it.".into(),
        block: Some(block),
        patch: None,
    }))
}

pub fn prose(text: &str) -> CallResult {
    CallResult::Replied(Box::new(Reply {
        prose: text.into(),
        ..Reply::default()
    }))
}

pub fn failed(kind: FailureKind) -> CallResult {
    CallResult::Failed(Failure::new(kind, "it failed"))
}

pub fn blocker(title: &str) -> Objection {
    Objection::new(Severity::Blocker, title.into(), String::new())
}

pub fn minor(title: &str) -> Objection {
    Objection::new(Severity::Minor, title.into(), String::new())
}

/// It rules `ruling` on all that it is asked about, and its verdict is `agree` whatever it finds.
pub fn review(order: &CallOrder, findings: Vec<Objection>, ruling: RulingKind) -> ReplyBlock {
    let rulings = order
        .findings
        .iter()
        .map(|&id| Ruling {
            id,
            ruling,
            why: String::new(),
        })
        .collect();
    ReplyBlock {
        findings: Some(findings),
        rulings,
        verdict: Some(Position::Agree),
        ..ReplyBlock::default()
    }
}

pub fn approval(order: &CallOrder) -> ReplyBlock {
    review(order, vec![], RulingKind::Resolved)
}

pub fn raises(order: &CallOrder, finding: Objection) -> CallResult {
    said(review(order, vec![finding], RulingKind::Resolved))
}

pub fn answers(order: &CallOrder, answer: AnswerKind) -> ReplyBlock {
    let answers = order
        .findings
        .iter()
        .map(|&id| Answer {
            id,
            answer,
            why: String::new(),
        })
        .collect();
    ReplyBlock {
        answers: Some(answers),
        outcome: Some(Advice::Proceed),
        ..ReplyBlock::default()
    }
}

/// An agent with no objections, or an alpha that fixes everything.
pub fn agreeable(order: &CallOrder) -> CallResult {
    said(if order.agent.is_alpha() {
        answers(order, AnswerKind::Fixed)
    } else {
        approval(order)
    })
}

/// The same, and alpha sums up in every reply.
pub fn lean(order: &CallOrder) -> CallResult {
    if order.agent.is_alpha() {
        said(summary(order))
    } else {
        agreeable(order)
    }
}

pub fn summary(order: &CallOrder) -> ReplyBlock {
    ReplyBlock {
        summary: "It is done.".into(),
        ..answers(order, AnswerKind::Fixed)
    }
}

/// Who is asked for what, as a pattern to match on.
pub fn turn(order: &CallOrder) -> (&str, Step, u32) {
    (order.agent.as_str(), order.step, order.round)
}

/// Peer `a` raises a blocker in round 1, and all goes well after that.
pub fn one_blocker(order: &CallOrder) -> CallResult {
    match turn(order) {
        ("a", Step::Review, 1) => raises(order, blocker("x")),
        _ => agreeable(order),
    }
}

/// Peer `a` raises `objection` in round 1 and rules `ruling` from then on; alpha always gives
/// `answer`.
pub fn argument(
    objection: Objection,
    answer: AnswerKind,
    ruling: RulingKind,
) -> impl Fn(&CallOrder) -> CallResult {
    move |order| match turn(order) {
        ("alpha", Step::Crux, _) => said(ReplyBlock {
            synthesis: "Do both.".into(),
            ..ReplyBlock::default()
        }),
        ("alpha", ..) => said(answers(order, answer)),
        ("a", Step::Review, 1) => said(review(order, vec![objection.clone()], ruling)),
        _ => said(review(order, vec![], ruling)),
    }
}
