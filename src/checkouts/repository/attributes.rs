//! What the user's `.gitattributes` say of some files. A task's own are never asked.

use std::collections::HashMap;

use super::origin::Origin;
use crate::checkouts::error::Result;
use crate::checkouts::git::{Git, fields};

impl Origin {
    /// Those of `paths` that have `merge=union`.
    pub fn united_among(&self, git: &Git, paths: &[String]) -> Result<Vec<String>> {
        let values = self.values_of(git, "merge", paths)?.into_iter();
        Ok(values.filter(|(_, value)| value == "union").map(|(path, _)| path).collect())
    }

    /// For each of `paths` of which `linguist-generated` says so, whether it is generated.
    pub fn generated_among(&self, git: &Git, paths: &[String]) -> Result<HashMap<String, bool>> {
        let values = self.values_of(git, "linguist-generated", paths)?.into_iter();
        let said = values.filter(|(_, value)| value != "unspecified");
        Ok(said.map(|(path, value)| (path, value == "set" || value == "true")).collect())
    }

    fn values_of(&self, git: &Git, attribute: &str, paths: &[String]) -> Result<Vec<(String, String)>> {
        let printed =
            git.at(&self.root).args(["check-attr", "--stdin", "-z", attribute]).paths(paths).run()?;
        let printed: Vec<_> = fields(&printed).map(String::from_utf8_lossy).collect();
        Ok(printed
            .as_chunks()
            .0
            .iter()
            .map(|[path, _, value]| (path.to_string(), value.to_string()))
            .collect())
    }
}
