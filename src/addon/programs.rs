//! The exports that need no running bridge.

use napi::Result;
use napi_derive::napi;

use super::promise::to_js;
use crate::cli::Installation;
use crate::config::Config;
use crate::text::parse_json;

#[napi(catch_unwind)]
pub fn version() -> &'static str {
    crate::api::VERSION
}

/// What is wrong with a configuration, if anything.
#[napi(catch_unwind)]
pub fn check_config(json: String) -> Result<Option<String>> {
    Ok(Config::parse(parse_json(&json).map_err(to_js)?).err().map(|error| error.to_string()))
}

/// Runs `dsh-rpc` to its end, and returns the exit code.
#[napi(catch_unwind)]
pub fn run_cli(args: Vec<String>, node: String, package_dir: String) -> u8 {
    crate::cli::run(args, Installation { node: node.into(), package_dir: package_dir.into() })
}

/// Runs `dsh-rpc-mcp` to its end, and returns the exit code.
#[napi(catch_unwind)]
pub fn run_mcp(args: Vec<String>, node: String, package_dir: String) -> u8 {
    crate::cli::run_mcp(args, Installation { node: node.into(), package_dir: package_dir.into() })
}
