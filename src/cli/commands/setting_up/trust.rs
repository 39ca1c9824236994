use std::path::{Path, PathBuf};

use serde_json::json;

use crate::checkouts::Checkouts;
use crate::cli::prelude::*;
use crate::home::{Home, absolute, env};

/// Let a repository's set-up and check run outside DSH's sandbox
#[derive(clap::Args)]
#[command(after_help = example("trust\n  dsh-rpc trust --remove ~/work/app"))]
pub struct Args {
    /// A directory of the repository; the current one by default
    directory: Option<PathBuf>,
    /// Take the trust back
    #[arg(long)]
    remove: bool,
    /// List the trusted repositories
    #[arg(long, conflicts_with_all = ["remove", "directory"])]
    list: bool,
}

impl Args {
    pub async fn run(self, app: &App) -> Ran {
        if app.client.given_url().is_some() {
            let why = "trust is a file in this computer's DSH home, so it cannot be sent to a URL; leave out --url and DSH_RPC_URL";
            return Err(Failure(Exit::Usage, why.into()));
        }
        let home = Home::from_env();
        if self.list {
            return list(app, &home);
        }
        let directory = absolute(self.directory.as_deref().unwrap_or(Path::new(".")));
        if self.remove { remove(app, &home, &directory) } else { grant(app, &home, &directory) }
    }
}

fn list(app: &App, home: &Home) -> Ran {
    let repositories = home.trusted_repositories();
    if app.json {
        return app.console.json(&repositories);
    }
    if repositories.is_empty() {
        app.console.note("no repository is trusted");
    }
    app.console.lines(repositories.iter().map(|repository| repository.display()))
}

fn grant(app: &App, home: &Home, directory: &Path) -> Ran {
    // The sandbox is what stops a confined command. This only gives its agent the reason.
    if env("DSH_RPC_SESSION").or_else(|| env("DSH_SESSION_ID")).is_some() {
        let why = "only the person can trust a repository; ask them to run this in a terminal of their own";
        return Err(Failure(Exit::Failure, why.into()));
    }
    let repository = project_of(home, directory)?;
    home.trust(&repository).map_err(|error| cannot_write(home, &error))?;
    app.console.note(
        "Its set-up and its check now run outside DSH's sandbox, while the agent stays inside.\n\
         They run code that the agent wrote, which then has your rights: it can read and change all that you can.\n\
         To take this back: dsh-rpc trust --remove",
    );
    report(app, &repository, true)
}

fn remove(app: &App, home: &Home, directory: &Path) -> Ran {
    // A repository that has been deleted or moved can still be named by its old path.
    let repository = match home.trusts(directory) {
        true => directory.components().collect(),
        false => project_of(home, directory)?,
    };
    if !home.distrust(&repository).map_err(|error| cannot_write(home, &error))? {
        app.console.note("it was not trusted; `dsh-rpc trust --list` shows those that are");
    }
    report(app, &repository, false)
}

fn report(app: &App, repository: &Path, is_trusted: bool) -> Ran {
    if app.json {
        return app.console.json(&json!({"repository": repository, "trusted": is_trusted}));
    }
    let state = if is_trusted { "trusted" } else { "not trusted" };
    app.console.line(format!("{state}: {}", repository.display()))
}

fn project_of(home: &Home, directory: &Path) -> Ran<PathBuf> {
    if !directory.is_dir() {
        let why = format!("{} is no directory; name one in the repository", directory.display());
        return Err(Failure(Exit::Usage, why));
    }
    let checkouts = Checkouts::at(home.dir().join(Home::COPIES));
    checkouts.project_of(directory).map_err(|error| Failure(Exit::Failure, error.to_string()))
}

fn cannot_write(home: &Home, error: &std::io::Error) -> Failure {
    let why = format!(
        "cannot write to {} ({error}); the person has to run this, in a terminal that is in no sandbox",
        home.dir().display()
    );
    Failure(Exit::Failure, why)
}
