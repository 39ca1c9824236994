use super::table::{self, COLUMNS, age, short_path, spent};
use crate::cli::prelude::*;

impl App {
    pub fn print_sessions(&self, sessions: &[Session]) -> Ran {
        let row = |session: &Session| {
            let status = if session.running {
                "running"
            } else if session.archived {
                "archived"
            } else {
                "idle"
            };
            let [title, directory] =
                [&session.title, &session.cwd].map(|it| it.clone().unwrap_or("-".into()));
            let age = session.updated_at.map(age).unwrap_or_default();
            vec![
                short_id(&session.session_id).into(),
                title,
                status.into(),
                age,
                short_path(&directory),
                spent(session.usage),
            ]
        };
        match self.table_width().filter(|_| !sessions.is_empty()) {
            Some(width) => {
                self.console.styled(&table::render(&COLUMNS, sessions.iter().map(row).collect(), width))
            }
            None => self.console.lines(sessions),
        }
    }
}
