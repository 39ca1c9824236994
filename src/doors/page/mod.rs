//! The door for the person at DSH's window, behind DSH's own login.

mod as_person;
mod chart;
mod connections;
mod detail;
mod door;
mod file_view;
mod line_diff;
mod listing;
mod markdown;
mod named_clients;
mod off_thread;
mod review;
mod settings_panel;
mod trust;

pub use door::Page;
