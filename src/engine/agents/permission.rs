//! The answer to an agent that asks before it uses a tool.

use serde::{Deserialize, Serialize};

use crate::engine::op::Access;

/// What a call may do.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Allowance {
    pub access: Access,
    pub web: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ToolUse {
    Read,
    /// Of files in the call's own folders.
    Edit,
    EditElsewhere,
    Command,
    Web,
    /// It names a file that a deny rule covers.
    Denied,
    /// It could leave the mode in which it asks.
    ChangeOfMode,
    /// Of no known kind, so it may do what a command could.
    Other,
}

impl Allowance {
    pub fn permits(self, tool: ToolUse) -> bool {
        match tool {
            ToolUse::Read => true,
            ToolUse::Edit => self.access >= Access::Edit,
            ToolUse::Command | ToolUse::Other => self.access == Access::Shell,
            ToolUse::Web => self.web,
            ToolUse::EditElsewhere | ToolUse::Denied | ToolUse::ChangeOfMode => false,
        }
    }
}
