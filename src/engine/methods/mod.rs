//! One file for each resource of the method table.

pub mod applying;
pub mod approvals;
pub mod archiving;
pub mod asks;
pub mod checks;
pub mod clients;
pub mod offers;
pub mod reports;
pub mod review;
pub mod sessions;
pub mod steering;
pub mod tasks;
