//! Each door has its own names for the same things: `permissionPreset`, `--permission`, `permission`.

use super::methods::MethodId;

/// The names that do not follow from changing the case: JSON-RPC's, the CLI's and MCP's.
const PARAMS: &[[&str; 3]] = &[
    ["text", "prompt", "prompt"],
    ["permissionPreset", "permission", "permission"],
    ["sessionId", "session", "session_id"],
    ["workspaceId", "workspace", "workspace_id"],
    ["agentPreset", "preset", "agent_preset"],
    ["reasoningEffort", "effort", "reasoning_effort"],
    ["attachments", "attach", "attachments"],
    ["timeoutMs", "timeout", "timeout_ms"],
    ["olderThanMs", "older-than", "older_than_ms"],
    ["directories", "dir", "directories"],
    ["permissionPresets", "permission", "permission_presets"],
];

/// What a message may tell its reader to call, in the same order.
const CALLS: &[[&str; 3]] = &[
    ["dsh.models", "dsh-rpc models", "dsh_models"],
    ["dsh.permissions.catalog", "dsh-rpc permissions", "dsh_permissions"],
    ["dsh.sessions.list", "dsh-rpc sessions", "dsh_sessions"],
    ["dsh.sessions.cancel", "dsh-rpc cancel --session", "dsh_cancel"],
    ["dsh.sessions.ask", "dsh-rpc ask", "dsh_ask"],
    ["dsh.tasks.list", "dsh-rpc tasks list", "dsh_tasks"],
    ["dsh.tasks.wait", "dsh-rpc wait", "dsh_wait"],
    ["dsh.tasks.cancel", "dsh-rpc cancel", "dsh_cancel"],
    ["dsh.tasks.diff", "dsh-rpc tasks diff", "dsh_diff"],
    ["dsh.tasks.check", "dsh-rpc tasks check", "dsh_apply {recheck: true}"],
    ["dsh.tasks.rebase", "dsh-rpc tasks rebase", "dsh_apply {rebase: true}"],
    ["dsh.approvals.pending", "dsh-rpc pending", "dsh_wait"],
    ["dsh.workspaces.list", "dsh-rpc workspaces", "dsh_workspaces"],
];

#[derive(Clone, Copy)]
pub enum Dialect {
    Cli = 1,
    Mcp = 2,
}

/// Whether two names mean the same param, whichever door each comes from.
pub fn are_synonyms(one: &str, other: &str) -> bool {
    let plain = |name: &str| {
        let letters = |name: &str| name.replace(['-', '_'], "").to_ascii_lowercase();
        let name = letters(name);
        PARAMS.iter().find(|row| row.iter().any(|it| letters(it) == name)).map_or(name, |row| letters(row[0]))
    };
    plain(one) == plain(other)
}

/// A camelCase name in lower case, with `joint` between its words.
pub fn spelled_with(joint: char, name: &str) -> String {
    name.chars().flat_map(|c| c.is_uppercase().then_some(joint).into_iter().chain(c.to_lowercase())).collect()
}

impl Dialect {
    /// Rewrites the names that a message has in backquotes.
    pub fn translate(self, message: &str) -> String {
        let parts = message.split('`').enumerate();
        let translated = parts.map(|(at, part)| {
            Some(part).filter(|_| at % 2 == 1).and_then(|it| self.name_for(it)).unwrap_or_else(|| part.into())
        });
        translated.collect::<Vec<_>>().join("`")
    }

    fn name_for(self, quoted: &str) -> Option<String> {
        if let Some(row) = CALLS.iter().find(|row| row[..2].contains(&quoted)) {
            return Some(row[self as usize].into());
        }
        let (name, value) =
            quoted.split_once(": ").map_or((quoted, None), |(name, value)| (name, Some(value)));
        // Keys of the configuration are quoted in the same way, and are the same everywhere.
        MethodId::ALL.iter().find(|method| method.has_param(name))?;
        let joined = |joint| spelled_with(joint, name);
        let irregular = PARAMS.iter().find(|row| row[0] == name).map(|row| row[self as usize].to_owned());
        Some(match (self, value) {
            (Self::Cli, _) if ["text", "taskId"].contains(&name) => {
                if name == "text" { "<prompt>" } else { "<id>" }.into()
            }
            (Self::Cli, None | Some("true")) => format!("--{}", irregular.unwrap_or_else(|| joined('-'))),
            (Self::Cli, Some(value)) => format!("--{} {value}", irregular.unwrap_or_else(|| joined('-'))),
            (Self::Mcp, _) => irregular.unwrap_or_else(|| joined('_')) + &quoted[name.len()..],
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn params_and_calls_are_renamed_and_configuration_keys_are_not() {
        let message =
            "pass `queue: true` or `sessionId`, `idempotencyKey`; see `dsh.models`, raise `maxSessions`";
        let cli =
            "pass `--queue` or `--session`, `--idempotency-key`; see `dsh-rpc models`, raise `maxSessions`";
        let mcp =
            "pass `queue: true` or `session_id`, `idempotency_key`; see `dsh_models`, raise `maxSessions`";
        assert_eq!([Dialect::Cli, Dialect::Mcp].map(|dialect| dialect.translate(message)), [cli, mcp]);
    }
}
