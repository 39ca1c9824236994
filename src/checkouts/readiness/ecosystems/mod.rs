//! One file for each family of tools. To add one, write its [`Ecosystem`] and list it here.

pub(super) mod cargo;
mod dotnet;
pub(super) mod go;
mod gradle;
mod maven;
mod node;
mod pipenv;
mod pnpm;
mod poetry;
pub mod python;
mod yarn;

use super::ecosystem::Ecosystem;

pub static ALL: [Ecosystem; 11] = [
    node::NODE,
    pnpm::PNPM,
    yarn::YARN,
    python::PYTHON,
    poetry::POETRY,
    pipenv::PIPENV,
    cargo::CARGO,
    go::GO,
    maven::MAVEN,
    gradle::GRADLE,
    dotnet::DOTNET,
];
