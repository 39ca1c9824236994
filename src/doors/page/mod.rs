//! The door for the person at DSH's window, behind DSH's own login.

mod settings_panel;

pub use settings_panel::Page;
