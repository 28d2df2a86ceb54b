//! A stand-in for the vendors' model APIs, on loopback. A closure plays the model.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use tiny_http::{Header, Response, Server};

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
    pub body: Value,
    pub bytes: usize,
    /// Every string of the conversation, joined.
    pub text: String,
    /// The request carries a tool's result.
    pub after_tool: bool,
    pub credentials: String,
}

impl Asked {
    pub fn has(&self, part: &str) -> bool {
        self.text.contains(part)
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
}

pub struct Api {
    pub url: String,
    pub asked: Arc<Mutex<Vec<Asked>>>,
    server: Arc<Server>,
}

impl Api {
    pub fn start(mut model: impl FnMut(&Asked) -> Say + Send + 'static) -> Self {
        let server = Arc::new(Server::http("127.0.0.1:0").unwrap());
        let api = Self {
            url: format!("http://{}", server.server_addr()),
            asked: Arc::default(),
            server: server.clone(),
        };
        let log = api.asked.clone();
        std::thread::spawn(move || {
            for mut request in server.incoming_requests() {
                let mut raw = String::new();
                let _ = request.as_reader().read_to_string(&mut raw);
                let wires = [
                    ("/messages?", Wire::Claude),
                    ("/responses", Wire::Codex),
                    (":streamGenerateContent", Wire::Gemini),
                    ("/chat/completions", Wire::Chat),
                ];
                let Some((_, wire)) = wires
                    .into_iter()
                    .find(|(path, _)| request.url().contains(path))
                else {
                    let _ = request.respond(Response::from_string("{}").with_status_code(404));
                    continue;
                };
                let body: Value = serde_json::from_str(&raw).unwrap_or_default();
                let text = ["messages", "input", "contents"]
                    .map(|key| strings(&body[key]))
                    .concat();
                let after_tool = [
                    "\"tool_result\"",
                    "\"function_call_output\"",
                    "\"functionResponse\"",
                    "\"tool_call_id\"",
                ]
                .iter()
                .any(|mark| raw.contains(mark));
                let credentials = request
                    .headers()
                    .iter()
                    .filter(|header| {
                        header.field.equiv("x-api-key") || header.field.equiv("authorization")
                    })
                    .map(|header| header.value.as_str())
                    .collect();
                let asked = Asked {
                    wire,
                    body,
                    bytes: raw.len(),
                    text,
                    after_tool,
                    credentials,
                };
                log.lock().unwrap().push(asked.clone());
                let _ = request.respond(respond(&asked, model(&asked)));
            }
        });
        api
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
        (Say::Text(text), _) => (text, None),
        (Say::Tool(name, input), _) => (String::new(), Some((name, input))),
        (Say::Shell(command), wire) => {
            let name = ["Bash", "exec_command", "run_shell_command", "bash"][wire as usize];
            (
                String::new(),
                Some((
                    name.into(),
                    if wire == Wire::Codex {
                        json!({"cmd": command})
                    } else {
                        json!({"command": command, "description": "run"})
                    },
                )),
            )
        }
    };
    let events = events(asked.wire, &text, tool);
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

fn events(wire: Wire, text: &str, tool: Option<(String, Value)>) -> Vec<Value> {
    match wire {
        Wire::Claude => {
            let (block, delta, stop) = match tool {
                Some((name, input)) => (
                    json!({"type": "tool_use", "id": "t1", "name": name, "input": {}}),
                    json!({"type": "input_json_delta", "partial_json": input.to_string()}),
                    "tool_use",
                ),
                None => (
                    json!({"type": "text", "text": ""}),
                    json!({"type": "text_delta", "text": text}),
                    "end_turn",
                ),
            };
            vec![
                json!({"type": "message_start", "message": {"id": "m", "type": "message", "role": "assistant", "model": "claude-sonnet-4-5", "content": [], "usage": {"input_tokens": 100, "output_tokens": 1}}}),
                json!({"type": "content_block_start", "index": 0, "content_block": block}),
                json!({"type": "content_block_delta", "index": 0, "delta": delta}),
                json!({"type": "content_block_stop", "index": 0}),
                json!({"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"output_tokens": 5}}),
                json!({"type": "message_stop"}),
            ]
        }
        Wire::Codex => {
            let item = match tool {
                Some((name, input)) => {
                    let (namespace, name) = name
                        .split_once('.')
                        .map_or((None, name.as_str()), |(namespace, name)| {
                            (Some(namespace), name)
                        });
                    json!({"type": "function_call", "namespace": namespace, "name": name, "call_id": "c1", "arguments": input.to_string()})
                }
                None => {
                    json!({"type": "message", "role": "assistant", "id": "m", "content": [{"type": "output_text", "text": text}]})
                }
            };
            vec![
                json!({"type": "response.created", "response": {"id": "r"}}),
                json!({"type": "response.output_item.done", "item": item}),
                json!({"type": "response.completed", "response": {"id": "r", "usage": {"input_tokens": 9, "output_tokens": 2, "total_tokens": 11}}}),
            ]
        }
        Wire::Gemini => {
            let part = tool.map_or(
                json!({"text": text}),
                |(name, args)| json!({"functionCall": {"name": name, "args": args}}),
            );
            vec![
                json!({"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}], "usageMetadata": {"totalTokenCount": 11}}),
            ]
        }
        Wire::Chat => {
            let finish = if tool.is_some() { "tool_calls" } else { "stop" };
            let calls = tool.map(|(name, input)| json!([{"index": 0, "id": "c", "type": "function", "function": {"name": name, "arguments": input.to_string()}}]));
            let message = json!({"role": "assistant", "content": text, "tool_calls": calls});
            let usage = json!({"prompt_tokens": 9, "completion_tokens": 2, "total_tokens": 11});
            vec![
                json!({"id": "c", "choices": [{"index": 0, "delta": message, "message": message, "finish_reason": finish}], "usage": usage}),
            ]
        }
    }
}
