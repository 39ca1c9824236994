//! The door for the person at DSH's window, behind DSH's own login.

mod as_person;
mod chart;
mod detail;
mod door;
mod listing;
mod markdown;
mod settings_panel;

pub use door::Page;
