//! Which home a client looks in. `lib/http-client/homes.mjs` follows the same rule.

use std::path::{Path, PathBuf};

use super::files::{absolute, env};
use super::layout::Home;

impl Home {
    /// `DSH_HOME` if it is set. Otherwise the default home or DSH Desktop's: the first with a live
    /// bridge, or else the one that had one last.
    pub fn from_env() -> Self {
        if let Some(root) = Self::custom_root() {
            return Self::at(&root);
        }
        let [usual, desktop] = [Path::new("~/.dsh"), &desktop_root()].map(Self::at);
        let is_live = |home: &Self| !home.live_instances().is_empty();
        let last_used = |home: &Self| home.endpoint().unwrap_or_default().updated_at;
        let is_desktops = desktop.dir().exists()
            && !is_live(&usual)
            && (is_live(&desktop) || last_used(&desktop) > last_used(&usual));
        if is_desktops { desktop } else { usual }
    }

    /// Whether a client without `DSH_HOME` looks here.
    pub fn is_found_by_default(&self) -> bool {
        [Path::new("~/.dsh"), &desktop_root()].into_iter().any(|root| absolute(root) == self.root())
    }

    /// `DSH_HOME`, where it is set.
    pub fn custom_root() -> Option<PathBuf> {
        env("DSH_HOME").map(|root| absolute(root.as_ref()))
    }
}

fn desktop_root() -> PathBuf {
    let app_data = match std::env::consts::OS {
        "windows" => env("APPDATA").unwrap_or_else(|| "~/AppData/Roaming".into()),
        "macos" => "~/Library/Application Support".into(),
        _ => env("XDG_CONFIG_HOME").unwrap_or_else(|| "~/.config".into()),
    };
    Path::new(&app_data).join("dsh-desktop").join("harness")
}
