//! Who a request comes from, and what that lets it reach.

use super::record::Record;
use crate::text::one_line;

const LONGEST_NAME: usize = 64;

#[derive(Clone, Debug, Default)]
pub struct Caller {
    pub role: Role,
    /// What it calls itself. Nothing is decided by this.
    pub name: Option<String>,
    /// Where it is, if it says.
    pub directory: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Role {
    /// The holder of the main token.
    #[default]
    Main,
    /// A protocol 2 app.
    App,
}

impl Caller {
    pub fn of(role: Role) -> Self {
        Self { role, ..Self::default() }
    }

    pub fn named(self, name: Option<&str>) -> Self {
        Self {
            name: name.map(|name| one_line(name, LONGEST_NAME)).filter(|name| !name.is_empty()).or(self.name),
            ..self
        }
    }

    pub fn may_see(&self, record: &Record) -> bool {
        match self.role {
            Role::Main => true,
            Role::App => record.desktop.is_some(),
        }
    }
}
