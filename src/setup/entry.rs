//! What a client's entry named `dsh` says, whichever format its file has.

use crate::home::Home;

#[derive(Default)]
pub struct Entry {
    /// The program that it starts, and that program's arguments.
    pub words: Vec<String>,
    pub url: Option<String>,
    pub dsh_home: Option<String>,
    /// Its variables hold the token itself.
    pub has_token: bool,
}

impl Entry {
    /// Other servers for DSH are likely to be called `dsh` too, and their entry could not be brought back.
    pub fn is_another_programs(&self, home: &Home) -> bool {
        let mut targets = self.words.iter().chain(&self.url).peekable();
        if targets.peek().is_none() {
            return false;
        }
        let our_url = home.endpoint().map(|endpoint| endpoint.url).filter(|url| !url.is_empty());
        let is_ours = |target: &String| {
            target.contains("dsh-rpc") || our_url.as_ref().is_some_and(|url| target.starts_with(url))
        };
        !targets.any(is_ours)
    }
}
