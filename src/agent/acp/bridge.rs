//! Starts an ACP agent and takes it through one turn.

use std::ffi::OsString;
use std::io;
use std::process::Stdio;
use std::sync::{Arc, Mutex};

use agent_client_protocol::schema::ProtocolVersion;
use agent_client_protocol::v1::ConnectionTo;
use agent_client_protocol::v1::schema::{
    ContentBlock, InitializeRequest, NewSessionRequest, NewSessionResponse, PromptRequest,
    RequestPermissionRequest, RequestPermissionResponse, SessionConfigOptionCategory,
    SessionNotification, SessionUpdate, SetSessionConfigOptionRequest, StopReason, TextContent,
};
use agent_client_protocol::{Agent, Client, Error, ErrorCode, Lines};
use anyhow::{Context, Result, bail};
use futures::{Sink, Stream};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, ChildStdin, ChildStdout, Command};

use super::permission::Permissions;
use super::turn::{AcpTurn, BridgeEvent};
use crate::{locked, text};

/// The most bytes in one line from the agent. It allows for a large file in a tool's result.
const LINE_LIMIT: u64 = 50_000_000;
/// How long to wait after the turn for the agent to save its state and exit.
const GRACE: std::time::Duration = std::time::Duration::from_secs(1);

/// Runs the bridge process. `arguments` are the ones after [`super::BRIDGE`].
pub fn serve(arguments: &[OsString]) -> Result<()> {
    let [turn, program, args @ ..] = arguments else {
        bail!("the bridge needs a turn and a program");
    };
    let turn: AcpTurn = serde_json::from_slice(turn.as_encoded_bytes())?;
    let prompt = io::read_to_string(io::stdin())?;
    let mut command = Command::new(program);
    command
        .args(args)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped());
    let mut runtime = tokio::runtime::Builder::new_current_thread();
    runtime.enable_all().build()?.block_on(async {
        match command.spawn() {
            Ok(agent) => see_through(agent, turn, prompt).await,
            Err(error) => {
                let why = format!("{} could not start: {error}", program.display());
                BridgeEvent::CannotRun { why }.print();
                Ok(())
            }
        }
    })
}

async fn see_through(mut agent: Child, turn: AcpTurn, prompt: String) -> Result<()> {
    let input = agent.stdin.take().context("the agent has no stdin")?;
    let output = agent.stdout.take().context("the agent has no stdout")?;
    let permissions = Arc::new(Mutex::new(Permissions::new(turn.clone())));
    let listener = permissions.clone();
    let client = Client
        .v1()
        .on_receive_notification(
            async move |notification: SessionNotification, _| {
                relay(notification.update, &mut locked(&listener)).print();
                Ok(())
            },
            agent_client_protocol::on_receive_notification!(),
        )
        .on_receive_request(
            async move |request: RequestPermissionRequest, responder, _| {
                let outcome = locked(&permissions).answer(request);
                responder.respond(RequestPermissionResponse::new(outcome))
            },
            agent_client_protocol::on_receive_request!(),
        );
    let lines = Lines::new(lines_to(input), lines_from(output));
    let ending = client
        .connect_with(lines, async |agent| converse(&agent, &turn, prompt).await)
        .await;
    // The supervisor ends whatever still runs after this.
    let exit = tokio::time::timeout(GRACE, agent.wait()).await;
    match (ending, exit) {
        (Ok(ending), _) => ending.print(),
        (Err(error), _) if is_the_agents(&error) => refusal(&error).print(),
        (Err(_), Ok(Ok(status))) => bail!("the agent ended in mid-turn ({status})"),
        (Err(error), _) => bail!("the agent broke off: {}", words(&error)),
    }
    Ok(())
}

async fn converse(
    agent: &ConnectionTo<Agent>,
    turn: &AcpTurn,
    prompt: String,
) -> Result<BridgeEvent, Error> {
    let hello = InitializeRequest::new(ProtocolVersion::V1);
    agent.send_request(hello).block_task().await?;
    let cwd = turn.own_folders.first().cloned().unwrap_or_default();
    let session = agent.send_request(NewSessionRequest::new(cwd));
    let session = session.block_task().await?;
    let effort = turn.effort.map(|effort| effort.to_string());
    let choices = [
        ("model", SessionConfigOptionCategory::Model, &turn.model),
        ("effort", SessionConfigOptionCategory::ThoughtLevel, &effort),
    ];
    for (key, category, value) in choices {
        if let Some(value) = value
            && let Err(cause) = choose(agent, &session, category, value).await
        {
            let why = format!("it cannot be given `{key}: {value}` ({cause}); use its `args`");
            return Ok(BridgeEvent::CannotRun { why });
        }
    }
    let prompt = vec![ContentBlock::Text(TextContent::new(prompt))];
    let reply = agent.send_request(PromptRequest::new(session.session_id, prompt));
    Ok(match reply.block_task().await?.stop_reason {
        StopReason::EndTurn => BridgeEvent::Done,
        reason => BridgeEvent::Unusable {
            why: format!("it stopped short ({reason:?})"),
        },
    })
}

async fn choose(
    agent: &ConnectionTo<Agent>,
    session: &NewSessionResponse,
    category: SessionConfigOptionCategory,
    value: &str,
) -> Result<(), String> {
    let mut options = session.config_options.iter().flatten();
    let option = options.find(|option| option.category.as_ref() == Some(&category));
    let option = option.ok_or("it offers no such setting")?;
    let request =
        SetSessionConfigOptionRequest::new(session.session_id.clone(), option.id.clone(), value);
    let answer = agent.send_request(request).block_task().await;
    answer.map(drop).map_err(|error| words(&error))
}

fn relay(update: SessionUpdate, permissions: &mut Permissions) -> BridgeEvent {
    match update {
        SessionUpdate::AgentMessageChunk(chunk) => match chunk.content {
            ContentBlock::Text(content) => BridgeEvent::Text { text: content.text },
            _ => BridgeEvent::Busy,
        },
        SessionUpdate::ToolCall(call) => {
            let title = text::line(&call.title, 200);
            permissions.take_note(call.into());
            BridgeEvent::Tool { title }
        }
        SessionUpdate::ToolCallUpdate(update) => {
            permissions.take_note(update);
            BridgeEvent::Busy
        }
        SessionUpdate::UsageUpdate(usage) => match usage.cost {
            // The cost is 0 for a model whose price the agent does not know.
            Some(cost) if cost.currency == "USD" && cost.amount > 0.0 => {
                BridgeEvent::Cost { usd: cost.amount }
            }
            _ => BridgeEvent::Busy,
        },
        _ => BridgeEvent::Busy,
    }
}

/// Returns whether the error came from the agent, rather than from a closed connection.
fn is_the_agents(error: &Error) -> bool {
    !agent_client_protocol::is_incoming_transport_closed(error)
}

fn refusal(error: &Error) -> BridgeEvent {
    if error.code == ErrorCode::AUTH_REQUIRED {
        return BridgeEvent::NeedsLogin { why: words(error) };
    }
    // Some agents put their API's status in the error code.
    let message = format!("{} (code {})", words(error), i32::from(error.code));
    BridgeEvent::Error { message }
}

fn words(error: &Error) -> String {
    match &error.data {
        Some(data) => format!("{}: {data}", error.message),
        None => error.message.clone(),
    }
}

fn lines_to(input: ChildStdin) -> impl Sink<String, Error = io::Error> + Send {
    futures::sink::unfold(input, |mut input, line: String| async move {
        input.write_all(format!("{line}\n").as_bytes()).await?;
        Ok(input)
    })
}

/// Streams the JSON-RPC lines of the agent's stdout. Any other line ends the turn: the protocol
/// allows nothing else there, and it could be a broken message that held a finding.
fn lines_from(output: ChildStdout) -> impl Stream<Item = io::Result<String>> + Send {
    futures::stream::unfold(BufReader::new(output), |mut output| async move {
        let mut line = vec![];
        while line.trim_ascii().is_empty() {
            let mut limited = (&mut output).take(LINE_LIMIT);
            let read = limited.read_until(b'\n', &mut line).await;
            read.ok().filter(|bytes| *bytes > 0)?;
        }
        let line = String::from_utf8_lossy(line.trim_ascii()).into_owned();
        let message = serde_json::from_str::<serde_json::Value>(&line).unwrap_or_default();
        if message["jsonrpc"] != "2.0" {
            let noise = text::line(&line, 120);
            let why = format!("it printed something that is not the protocol's: {noise}");
            BridgeEvent::Unusable { why }.print();
            return None;
        }
        Some((Ok(line), output))
    })
}
