use std::path::{Path, PathBuf};

use crate::api::params::{Author, Shape};
use crate::cli::flags::full_path;
use crate::cli::input;
use crate::cli::lines::{self, PLACEHOLDER};
use crate::cli::planning::PlanFlags;
use crate::cli::prelude::*;

/// Run the steps in a file, and merge them into one checked change
#[derive(clap::Args)]
#[command(after_help = example("plan steps.jsonl --check \"npm test\""))]
pub struct Args {
    /// Each line is a JSON object with `text`, and optionally `id` and `after`; `-` reads them from stdin
    file: PathBuf,
    /// Take each line as plain text, and put it in place of {} in this prompt
    #[arg(long, value_name = "PROMPT")]
    template: Option<String>,
    #[command(flatten)]
    plan: PlanFlags,
}

impl Args {
    pub async fn run(self, app: &App) -> Ran {
        lines::check_template(self.template.as_deref())?;
        let text = input::text(&self.file).await?;
        let entries =
            lines::entries(&text, self.template.is_some()).map_err(|problem| lines::refusal(&[problem]))?;
        if entries.len() > MOST_STEPS {
            return Err(Failure(
                Exit::Usage,
                format!("a plan takes at most {MOST_STEPS} steps; split the file"),
            ));
        }
        let (shape, mut steps, mut problems) = (Shape::of::<StepParams>(), Vec::new(), Vec::new());
        for (number, line) in entries {
            match self.step_in(&line, &shape) {
                Ok(step) => steps.push(step),
                Err(why) => problems.push((number, why)),
            }
        }
        if !problems.is_empty() {
            return Err(lines::refusal(&problems));
        }
        app.run_plan(steps, &self.plan).await
    }

    fn step_in(&self, line: &str, shape: &Shape) -> Result<StepParams, String> {
        if let Some(template) = &self.template {
            let (text, title) = (template.replace(PLACEHOLDER, line), line.to_owned());
            return Ok(StepParams { text: Some(text), title: Some(title), ..StepParams::default() });
        }
        let read = StepParams::read(lines::object_in(line)?, shape, Author::Person, |path| {
            full_path(Path::new(path))
        });
        read.map_err(|error| error.message)
    }
}
