//! The clients that keep their servers in a JSON file. Only our entry changes: comments and layout stay.

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstNode, CstObject, CstRootNode};

use super::entry::Entry;
use super::error::{Cause, unparsed};
use super::launcher::{HTTP_KEYS, Launcher, SERVER, TOKEN};
use crate::text::parse_json;

/// The names that a client gives to its list of servers, and to a server's variables.
#[derive(Clone, Copy, PartialEq)]
pub struct Layout {
    servers: &'static str,
    variables: &'static str,
}

pub const USUAL: Layout = Layout { servers: "mcpServers", variables: "env" };
pub const OPENCODE: Layout = Layout { servers: "mcp", variables: "environment" };

/// JavaScript writes half an emoji as an escape, such as `\ud83d`, which the parser refuses. So while a
/// file is parsed, each such escape is disguised with a character that no text holds.
const DISGUISES: [(&str, &str); 2] = [("\\ud", "\\u0020\u{FDD0}d"), ("\\uD", "\\u0020\u{FDD0}D")];

pub fn parse(text: &str) -> Result<CstRootNode, Cause> {
    let text =
        DISGUISES.iter().fold(text.to_owned(), |text, (escape, disguise)| text.replace(escape, disguise));
    CstRootNode::parse(&text, &ParseOptions::default()).map_err(unparsed)
}

/// The text of a file that came from [`parse`].
pub fn print(root: &CstRootNode) -> String {
    undisguised(root.to_string())
}

pub fn text_of(node: &CstNode) -> Option<String> {
    let literal = node.as_string_lit()?;
    // Only the lenient parser reads a string in single quotes.
    parse_json(&undisguised(literal.raw_value())).ok().or_else(|| literal.decoded_value().ok())
}

fn undisguised(text: String) -> String {
    DISGUISES.iter().fold(text, |text, (escape, disguise)| text.replace(disguise, escape))
}

pub fn section(parent: &CstObject, key: &str) -> Result<CstObject, Cause> {
    parent.object_value_or_create(key).ok_or_else(|| unparsed(format!("`{key}` is not an object")))
}

impl Layout {
    pub fn entry(self, existing: &str) -> Result<Option<Entry>, Cause> {
        let root = parse(existing)?;
        let Some(server) = self.listed(&root).and_then(|listed| listed.object_value(SERVER)) else {
            return Ok(None);
        };
        let variables = server.object_value(self.variables);
        let variable = |name| texts_at(variables.as_ref()?, name).pop();
        Ok(Some(Entry {
            words: [texts_at(&server, "command"), texts_at(&server, "args")].concat(),
            url: texts_at(&server, "url").pop(),
            dsh_home: variable("DSH_HOME"),
            has_token: variable(TOKEN).is_some(),
        }))
    }

    pub fn has_section(self, existing: &str) -> Result<bool, Cause> {
        Ok(self.listed(&parse(existing)?).is_some())
    }

    pub fn with_server(self, existing: &str, launcher: &Launcher) -> Result<String, Cause> {
        let root = parse(existing)?;
        let config = root.object_value_or_create().ok_or_else(|| unparsed("it is not an object"))?;
        let server = section(&section(&config, self.servers)?, SERVER)?;
        let fields: [(&str, CstInputValue); 2] = if self == OPENCODE {
            let words: Vec<_> = std::iter::once(&launcher.command).chain(&launcher.args).cloned().collect();
            [("type", "local".into()), ("command", words.into())]
        } else {
            [("command", launcher.command.clone().into()), ("args", launcher.args.clone().into())]
        };
        let http_keys = HTTP_KEYS.into_iter().filter(|key| fields.iter().all(|(kept, _)| kept != key));
        http_keys.filter_map(|key| server.get(key)).for_each(|stale| stale.remove());
        if let Some(env) = server.object_value(self.variables) {
            launcher.unset_variables().filter_map(|name| env.get(name)).for_each(|stale| stale.remove());
        }
        for (key, value) in fields {
            set(&server, key, value);
        }
        for (name, text) in &launcher.env {
            set(&section(&server, self.variables)?, name, text.clone().into());
        }
        Ok(print(&root))
    }

    /// `None` if it has no such entry. With `is_our_section`, the section goes too if that leaves it empty.
    pub fn without_server(self, existing: &str, is_our_section: bool) -> Result<Option<String>, Cause> {
        let root = parse(existing)?;
        let Some(entry) = self.listed(&root).and_then(|listed| listed.get(SERVER)) else { return Ok(None) };
        entry.remove();
        if let Some(config) = root.object_value()
            && is_our_section
        {
            remove_if_empty(&config, self.servers);
        }
        Ok(Some(print(&root)))
    }

    fn listed(self, root: &CstRootNode) -> Option<CstObject> {
        root.object_value()?.object_value(self.servers)
    }
}

/// Removes the key if it holds an object or a list with nothing in it.
pub fn remove_if_empty(parent: &CstObject, key: &str) {
    let is_empty = parent.object_value(key).is_some_and(|object| object.properties().is_empty())
        || parent.array_value(key).is_some_and(|list| list.elements().is_empty());
    if let Some(property) = parent.get(key)
        && is_empty
    {
        property.remove();
    }
}

/// The string under `key`, or the strings of the list there.
fn texts_at(object: &CstObject, key: &str) -> Vec<String> {
    let nodes = match object.array_value(key) {
        Some(list) => list.elements(),
        None => Vec::from_iter(object.get(key).and_then(|property| property.value())),
    };
    nodes.iter().filter_map(text_of).collect()
}

fn set(object: &CstObject, key: &str, value: CstInputValue) {
    match object.get(key) {
        Some(old) => old.set_value(value),
        None => drop(object.append(key, value)),
    }
}
