//! The answer to an agent that asks before it uses a tool.

use serde::{Deserialize, Serialize};

use crate::engine::op::Access;

/// The rights of a call, against which its tool requests are checked.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Allowance {
    pub access: Access,
    pub web: bool,
}

/// What an agent asks to do with a tool.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ToolUse {
    Read,
    /// An edit of files in the call's own folders.
    Edit,
    EditElsewhere,
    Command,
    Web,
    /// A use that names a file which a deny rule covers.
    Denied,
    /// A use that could leave the mode in which the agent asks for permission.
    ChangeOfMode,
    /// A use of no known kind, which may do anything that a command could.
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
