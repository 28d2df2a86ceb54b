//! A stand-in for the vendors' model APIs, on loopback. A closure plays the model.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use tiny_http::{Header, Request, Response, Server};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Wire {
    Claude,
    Codex,
    Gemini,
    /// OpenAI's chat completions, which aider and opencode speak here.
    Chat,
}

#[derive(Clone)]
pub struct Asked {
    pub wire: Wire,
    pub url: String,
    pub body: Value,
    pub bytes: usize,
    /// Every string of the conversation, joined.
    pub text: String,
    /// The request carries a tool's result.
    pub after_tool: bool,
    /// How many it carries.
    pub tool_results: usize,
    pub credentials: String,
}

impl Asked {
    pub fn has(&self, part: &str) -> bool {
        self.text.contains(part)
    }

    pub fn offers(&self, tool: &str) -> bool {
        let offered = self.body["tools"].to_string();
        let named = |key| offered.contains(&format!("\"{key}\":\"{tool}\""));
        named("name") || named("type")
    }
}

pub enum Say {
    Text(String),
    /// Run this in the CLI's own shell tool.
    Shell(String),
    Tool(String, Value),
    Quota(i64),
    Overloaded,
    BadKey,
    /// This status and this body.
    Refuse(u16, Value),
    /// The same answer, with these headers.
    With(Box<Say>, Vec<(String, String)>),
    /// Text, and then a command, in one message.
    TextAndShell(String, String),
}

/// The answer to requests other than a model's, whose URL has this in it.
type Routes = BTreeMap<&'static str, (u16, Value)>;

pub struct Api {
    pub url: String,
    pub asked: Arc<Mutex<Vec<Asked>>>,
    routes: Arc<Mutex<Routes>>,
    server: Arc<Server>,
}

impl Api {
    pub fn start(mut model: impl FnMut(&Asked) -> Say + Send + 'static) -> Self {
        let server = Arc::new(Server::http("127.0.0.1:0").unwrap());
        let api = Self {
            url: format!("http://{}", server.server_addr()),
            asked: Arc::default(),
            routes: Arc::default(),
            server: server.clone(),
        };
        let (log, routes) = (api.asked.clone(), api.routes.clone());
        std::thread::spawn(move || {
            for mut request in server.incoming_requests() {
                let response = match read(&mut request) {
                    Some(asked) => {
                        log.lock().unwrap().push(asked.clone());
                        respond(&asked, model(&asked))
                    }
                    None => routed(&routes.lock().unwrap(), request.url()),
                };
                let _ = request.respond(response);
            }
        });
        api
    }

    pub fn route(&self, part_of_url: &'static str, status: u16, body: Value) {
        let mut routes = self.routes.lock().unwrap();
        routes.insert(part_of_url, (status, body));
    }

    pub fn all_requests(&self) -> Vec<Asked> {
        self.asked.lock().unwrap().clone()
    }

    pub fn requests(&self, wire: Wire) -> Vec<Asked> {
        self.asked
            .lock()
            .unwrap()
            .iter()
            .filter(|asked| asked.wire == wire)
            .cloned()
            .collect()
    }
}

impl Drop for Api {
    fn drop(&mut self) {
        self.server.unblock();
    }
}

/// `None` if it is not for a model.
fn read(request: &mut Request) -> Option<Asked> {
    let mut raw = String::new();
    let _ = request.as_reader().read_to_string(&mut raw);
    let wires = [
        ("/messages?", Wire::Claude),
        ("/responses", Wire::Codex),
        (":streamGenerateContent", Wire::Gemini),
        ("/chat/completions", Wire::Chat),
    ];
    let url = request.url().to_owned();
    let (_, wire) = wires.into_iter().find(|(path, _)| url.contains(path))?;
    let mut body: Value = serde_json::from_str(&raw).unwrap_or_default();
    // With a Google login, the request and its answer are wrapped.
    if body["request"].is_object() {
        body = body["request"].take();
    }
    let marks = [
        "\"tool_result\"",
        "\"function_call_output\"",
        "\"functionResponse\"",
        "\"tool_call_id\"",
    ];
    let tool_results = marks.iter().map(|mark| raw.matches(mark).count()).sum();
    let headers = request.headers().iter();
    let credentials =
        headers.filter(|it| it.field.equiv("x-api-key") || it.field.equiv("authorization"));
    Some(Asked {
        wire,
        url,
        text: ["messages", "input", "contents"]
            .map(|key| strings(&body[key]))
            .concat(),
        body,
        bytes: raw.len(),
        after_tool: tool_results > 0,
        tool_results,
        credentials: credentials.map(|header| header.value.as_str()).collect(),
    })
}

fn routed(routes: &Routes, url: &str) -> Response<std::io::Cursor<Vec<u8>>> {
    let found = routes.iter().find(|(part, _)| url.contains(**part));
    let (status, body) = found.map_or((404, json!({})), |(_, answer)| answer.clone());
    Response::from_string(body.to_string())
        .with_status_code(status)
        .with_header(Header::from_bytes("content-type", "application/json").unwrap())
}

fn shell(wire: Wire, command: &str) -> (String, Value) {
    let name = ["Bash", "exec_command", "run_shell_command", "bash"][wire as usize];
    let input = match wire {
        Wire::Codex => json!({"cmd": command}),
        _ => json!({"command": command, "description": "run"}),
    };
    (name.into(), input)
}

fn strings(value: &Value) -> String {
    match value {
        Value::String(text) => format!("{text}\n"),
        Value::Array(items) => items.iter().map(strings).collect(),
        Value::Object(fields) => fields.values().map(strings).collect(),
        _ => String::new(),
    }
}

fn respond(asked: &Asked, say: Say) -> Response<std::io::Cursor<Vec<u8>>> {
    let header = |name: &str, value: &str| Header::from_bytes(name, value).unwrap();
    let plain = |status: u16, body: Value| {
        Response::from_string(body.to_string())
            .with_status_code(status)
            .with_header(header("content-type", "application/json"))
    };
    let error = |status: u16, kind: &str, message: &str| {
        plain(
            status,
            json!({"type": "error", "error": {"code": status, "type": kind, "status": kind, "message": message}}),
        )
    };
    let (text, tool) = match (say, asked.wire) {
        (Say::Quota(at), Wire::Claude) => {
            let limit = [
                ("status", "rejected"),
                ("reset", &at.to_string()),
                ("representative-claim", "five_hour"),
            ];
            return limit.iter().fold(
                error(429, "rate_limit_error", "limit"),
                |response, (name, value)| {
                    response.with_header(header(
                        &format!("anthropic-ratelimit-unified-{name}"),
                        value,
                    ))
                },
            );
        }
        (Say::Quota(at), Wire::Codex) => {
            return plain(
                429,
                json!({"error": {"type": "usage_limit_reached", "plan_type": "plus", "resets_at": at}}),
            );
        }
        (Say::Quota(_), _) => {
            let details = json!([{"@type": "type.googleapis.com/google.rpc.QuotaFailure", "violations": [{"quotaId": "GenerateRequestsPerDayPerProject"}]}]);
            return plain(
                429,
                json!({"error": {"code": 429, "status": "RESOURCE_EXHAUSTED", "message": "quota", "details": details}}),
            );
        }
        (Say::Overloaded, Wire::Claude) => return error(529, "overloaded_error", "Overloaded"),
        (Say::Overloaded, _) => return error(503, "UNAVAILABLE", "The model is overloaded."),
        (Say::BadKey, Wire::Gemini) => {
            return error(
                400,
                "INVALID_ARGUMENT",
                "API key not valid. Please pass a valid API key.",
            );
        }
        (Say::BadKey, _) => return error(401, "authentication_error", "invalid x-api-key"),
        (Say::Refuse(status, body), _) => return plain(status, body),
        (Say::With(say, headers), _) => {
            let add = |response: Response<_>, (name, value): &(String, String)| {
                response.with_header(header(name, value))
            };
            return headers.iter().fold(respond(asked, *say), add);
        }
        (Say::Text(text), _) => (text, None),
        (Say::Tool(name, input), _) => (String::new(), Some((name, input))),
        (Say::Shell(command), wire) => (String::new(), Some(shell(wire, &command))),
        (Say::TextAndShell(text, command), wire) => (text, Some(shell(wire, &command))),
    };
    let events = events(asked, &text, tool);
    if asked.wire == Wire::Chat && asked.body["stream"] != true {
        return plain(200, events[0].clone());
    }
    let event = |event: &Value| {
        format!(
            "{}data: {event}\n\n",
            event["type"]
                .as_str()
                .map_or(String::new(), |kind| format!("event: {kind}\n"))
        )
    };
    Response::from_string(events.iter().map(event).collect::<String>())
        .with_header(header("content-type", "text/event-stream"))
}

fn events(asked: &Asked, text: &str, tool: Option<(String, Value)>) -> Vec<Value> {
    let id = format!("call{}", asked.tool_results);
    let has_text = tool.is_none() || !text.is_empty();
    match asked.wire {
        Wire::Claude => {
            let stop = if tool.is_some() {
                "tool_use"
            } else {
                "end_turn"
            };
            let said = has_text.then(|| {
                let delta = json!({"type": "text_delta", "text": text});
                (json!({"type": "text", "text": ""}), delta)
            });
            let used = tool.map(|(name, input)| {
                let delta = json!({"type": "input_json_delta", "partial_json": input.to_string()});
                (
                    json!({"type": "tool_use", "id": id, "name": name, "input": {}}),
                    delta,
                )
            });
            let mut events = vec![
                json!({"type": "message_start", "message": {"id": format!("m{}-{id}", asked.bytes), "type": "message", "role": "assistant", "model": "claude-sonnet-4-5", "content": [], "usage": {"input_tokens": 100, "output_tokens": 1}}}),
            ];
            for (index, (block, delta)) in said.into_iter().chain(used).enumerate() {
                events.extend([
                    json!({"type": "content_block_start", "index": index, "content_block": block}),
                    json!({"type": "content_block_delta", "index": index, "delta": delta}),
                    json!({"type": "content_block_stop", "index": index}),
                ]);
            }
            events.push(json!({"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"output_tokens": 5}}));
            events.push(json!({"type": "message_stop"}));
            events
        }
        Wire::Codex => {
            let said = has_text.then(|| json!({"type": "message", "role": "assistant", "id": format!("m{id}"), "content": [{"type": "output_text", "text": text}]}));
            let used = tool.map(|(name, input)| {
                let (namespace, name) = name
                    .split_once('.')
                    .map_or((None, name.as_str()), |(namespace, name)| (Some(namespace), name));
                json!({"type": "function_call", "namespace": namespace, "name": name, "call_id": id, "arguments": input.to_string()})
            });
            let done = |item| json!({"type": "response.output_item.done", "item": item});
            let mut events = vec![json!({"type": "response.created", "response": {"id": "r"}})];
            events.extend(said.into_iter().chain(used).map(done));
            events.push(json!({"type": "response.completed", "response": {"id": "r", "usage": {"input_tokens": 9, "output_tokens": 2, "total_tokens": 11}}}));
            events
        }
        Wire::Gemini => {
            let said = has_text.then(|| json!({"text": text}));
            let used =
                tool.map(|(name, args)| json!({"functionCall": {"name": name, "args": args}}));
            let parts: Vec<_> = said.into_iter().chain(used).collect();
            let answer = json!({"candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}], "usageMetadata": {"totalTokenCount": 11}});
            if asked.url.contains("v1internal") {
                return vec![json!({"response": answer})];
            }
            vec![answer]
        }
        Wire::Chat => {
            let finish = if tool.is_some() { "tool_calls" } else { "stop" };
            let calls = tool.map(|(name, input)| json!([{"index": 0, "id": id, "type": "function", "function": {"name": name, "arguments": input.to_string()}}]));
            let message = json!({"role": "assistant", "content": text, "tool_calls": calls});
            let usage = json!({"prompt_tokens": 9, "completion_tokens": 2, "total_tokens": 11});
            vec![
                json!({"id": "c", "choices": [{"index": 0, "delta": message, "message": message, "finish_reason": finish}], "usage": usage}),
            ]
        }
    }
}
