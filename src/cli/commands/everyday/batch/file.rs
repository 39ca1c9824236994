//! From the lines of a batch to its asks.

use std::collections::HashMap;
use std::path::Path;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::api::params::{self, Author, Object, Shape};
use crate::api::{AskParams, LONGEST_LABEL};
use crate::cli::flags::full_path;
use crate::cli::lines::{self, PLACEHOLDER};

pub struct Item {
    pub line: usize,
    pub id: Value,
    pub ask: AskParams,
}

pub struct Reader<'a> {
    pub defaults: &'a AskParams,
    pub template: Option<&'a str>,
    /// Each task's key is made from this.
    pub name: &'a str,
}

impl Reader<'_> {
    /// Each line that is not blank, as its item or as its number and what is wrong with it.
    pub fn read(&self, text: &str) -> Vec<Result<Item, (usize, String)>> {
        let (shape, mut keys, mut given_keys) = (Shape::of::<AskParams>(), HashMap::new(), HashMap::new());
        let mut item = |line: usize, text: &str| {
            let (id, mut ask) = self.ask(text, &shape)?;
            if ask.wait == Some(false) {
                return Err("a batch waits for every task; leave `wait` out".into());
            }
            if let Some(first) = ask.idempotency_key.clone().and_then(|key| given_keys.insert(key, line)) {
                return Err(format!("it has the same idempotencyKey as line {first}; change one"));
            }
            // A line without an id is known by its text, so that the file can be edited between runs.
            let identity = id
                .as_ref()
                .map_or_else(|| text.into(), |id| id.as_str().map_or_else(|| id.to_string(), str::to_owned));
            let earlier: &mut Vec<_> = keys.entry(identity.clone()).or_default();
            if let Some(first) = earlier.first().filter(|_| id.is_some()) {
                return Err(format!("it has the same id as line {first}; remove one"));
            }
            let digest = hex::encode(&Sha256::digest(format!("{} {identity}", earlier.len()))[..12]);
            earlier.push(line);
            ask.idempotency_key = ask.idempotency_key.or_else(|| Some(format!("{}:{digest}", self.name)));
            if ask.idempotency_key.as_ref().is_some_and(|key| key.chars().count() > LONGEST_LABEL) {
                return Err(format!("`idempotencyKey` takes at most {LONGEST_LABEL} characters"));
            }
            Ok(Item { line, id: id.unwrap_or_else(|| line.into()), ask })
        };
        let entries = match lines::entries(text, self.template.is_some()) {
            Ok(entries) => entries,
            Err(mistake) => return vec![Err(mistake)],
        };
        entries.into_iter().map(|(line, text)| item(line, &text).map_err(|why| (line, why))).collect()
    }

    fn ask(&self, line: &str, shape: &Shape) -> Result<(Option<Value>, AskParams), String> {
        if let Some(template) = self.template {
            let mut ask = self.defaults.clone();
            ask.work.text = template.replace(PLACEHOLDER, line);
            return Ok((Some(line.into()), ask));
        }
        let mut given = lines::object_in(line)?;
        let id = given.shift_remove("id").filter(|id| !id.is_null());
        if id.as_ref().is_some_and(|id| !id.is_string() && !id.is_number()) {
            return Err("`id` must be a string or a number".into());
        }
        shape.adapt(&mut given, Author::Person).map_err(|error| error.message)?;
        if let Some(unknown) = shape.warnings(&given).first() {
            return Err(unknown.replace(" was ignored", "; `dsh-rpc discover` lists those of ask"));
        }
        let mut merged: Object = serde_json::from_value(json!(self.defaults)).unwrap_or_default();
        if ["sessionId", "workspaceId"].iter().any(|name| given.get(*name).is_some_and(Value::is_string)) {
            merged.shift_remove("cwd");
        }
        merged.extend(given.into_iter().filter(|(_, value)| !value.is_null()));
        let mut ask: AskParams = params::parse(merged).map_err(|error| error.message)?;
        let paths =
            ask.place.location.cwd.iter_mut().chain(ask.work.attachments.iter_mut().map(|it| &mut it.path));
        paths.for_each(|path| *path = full_path(Path::new(path)));
        Ok((id, ask))
    }
}
