//! Allows or rejects an ACP agent's request to use a tool, according to the call's access.

use std::collections::HashMap;
use std::path::{Component, Path, PathBuf};

use agent_client_protocol::v1::schema::{
    PermissionOptionKind, RequestPermissionOutcome, RequestPermissionRequest,
    SelectedPermissionOutcome, ToolCallId, ToolCallUpdate, ToolCallUpdateFields, ToolKind,
};

use super::turn::{AcpTurn, BridgeEvent};
use crate::engine::ToolUse;
use crate::workspace::Patterns;

/// Decides the permission requests of one turn.
pub struct Permissions {
    turn: AcpTurn,
    /// What the agent has said so far about each tool call. A request need not repeat it.
    announced: HashMap<ToolCallId, ToolCallUpdateFields>,
}

impl Permissions {
    pub fn new(turn: AcpTurn) -> Self {
        Self {
            turn,
            announced: HashMap::new(),
        }
    }

    pub fn take_note(&mut self, update: ToolCallUpdate) -> ToolCallUpdateFields {
        let known = self.announced.entry(update.tool_call_id).or_default();
        let told = update.fields;
        known.kind = told.kind.or(known.kind);
        known.title = told.title.or(known.title.take());
        known.locations = told.locations.or(known.locations.take());
        known.raw_input = told.raw_input.or(known.raw_input.take());
        known.clone()
    }

    /// Allows or rejects one request. It never answers "always", which the agent would save in the
    /// user's settings.
    pub fn answer(&mut self, request: RequestPermissionRequest) -> RequestPermissionOutcome {
        let tool = self.take_note(request.tool_call);
        let wanted = if self.turn.allowance.permits(self.use_of(&tool)) {
            PermissionOptionKind::AllowOnce
        } else {
            PermissionOptionKind::RejectOnce
        };
        let option = request.options.into_iter().find(|it| it.kind == wanted);
        if option.is_none() || wanted == PermissionOptionKind::RejectOnce {
            let tool = format!("{:?}", tool.kind.unwrap_or_default()).to_lowercase();
            BridgeEvent::Denied { tool }.print();
        }
        option.map_or(RequestPermissionOutcome::Cancelled, |option| {
            RequestPermissionOutcome::Selected(SelectedPermissionOutcome::new(option.option_id))
        })
    }

    fn use_of(&self, tool: &ToolCallUpdateFields) -> ToolUse {
        let cwd = self.turn.own_folders.first().cloned().unwrap_or_default();
        let locations = tool.locations.iter().flatten();
        let paths: Vec<PathBuf> = locations.map(|it| cwd.join(&it.path)).collect();
        let denied = Patterns::new(Path::new("/"), &self.turn.denied_files);
        if paths.iter().any(|path| denied.match_file(path)) {
            return ToolUse::Denied;
        }
        let is_at_home = paths.iter().all(|path| self.is_its_own(path));
        match tool.kind.unwrap_or_default() {
            ToolKind::Read | ToolKind::Search | ToolKind::Think => ToolUse::Read,
            ToolKind::Edit | ToolKind::Delete | ToolKind::Move => {
                if is_at_home {
                    ToolUse::Edit
                } else {
                    ToolUse::EditElsewhere
                }
            }
            ToolKind::Execute if self.names_a_denied_file(tool) => ToolUse::Denied,
            ToolKind::Execute => ToolUse::Command,
            ToolKind::Fetch => ToolUse::Web,
            ToolKind::SwitchMode => ToolUse::ChangeOfMode,
            // Some agents ask this way to read outside their working folder.
            _ if is_at_home && !paths.is_empty() => ToolUse::Read,
            _ => ToolUse::Other,
        }
    }

    fn is_its_own(&self, path: &Path) -> bool {
        let climbs = path.components().any(|part| part == Component::ParentDir);
        !climbs && self.turn.own_folders.iter().any(|it| path.starts_with(it))
    }

    fn names_a_denied_file(&self, tool: &ToolCallUpdateFields) -> bool {
        let mentions = self.turn.denied_mentions.as_deref().map(regex::Regex::new);
        let Some(Ok(mentions)) = mentions else {
            return false;
        };
        let command = tool
            .raw_input
            .as_ref()
            .and_then(|it| it["command"].as_str());
        mentions.is_match(command.or(tool.title.as_deref()).unwrap_or_default())
    }
}
