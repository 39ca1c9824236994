//! Tries, for `dsh-rpc doctor`, what a check will do in the sandbox: a write, and a child with pipes.

use tokio_util::sync::CancellationToken;

use super::commands::Commands;
use super::shell::{Invocation, prelude_for};
use crate::api::CheckTrial;
use crate::core::gates::{End, Run, sign_of_blockage};
use crate::host::calls::Confinement;
use crate::text::one_line;

impl Commands {
    pub async fn try_the_sandbox(&self, callers_path: Option<&str>) -> CheckTrial {
        let directory = match self.runner.copies.run(|checkouts| checkouts.trial_directory()).await {
            Ok(directory) => directory.to_string_lossy().into_owned(),
            Err(error) => return CheckTrial::CannotWrite { cause: error.message },
        };
        let confinement = Confinement { root: Some(&directory), ..Confinement::default() };
        let (prelude, never) = (prelude_for(callers_path), CancellationToken::new());
        let writing = Invocation::trial("echo written > trial.txt", &prelude, &directory, confinement);
        let written = self.runner.shell.run(writing, &never).await.run;
        if !written.has_passed() {
            return CheckTrial::CannotWrite { cause: format!("{directory}: {}", cause_of(&written)) };
        }
        let piped = self.runner.shell.try_pipes(&prelude, &directory, confinement, &never).await;
        match piped {
            _ if piped.has_passed() => CheckTrial::Works,
            _ if piped.lacks_its_program() => CheckTrial::PipesNotTried,
            _ => CheckTrial::NoPipes { cause: cause_of(&piped) },
        }
    }
}

fn cause_of(run: &Run) -> String {
    match &run.end {
        End::NotStarted(why) => why.clone(),
        End::Blocked(blockage) => blockage.sign.clone(),
        End::Exited(code) => {
            sign_of_blockage(*code, &run.output).map_or_else(|| one_line(&run.output, 300), Into::into)
        }
        _ => "it did not finish".into(),
    }
}
