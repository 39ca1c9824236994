use crate::cli::prelude::*;
use crate::client::ClientError;

/// Delete isolated tasks' copies, with their changes
#[derive(clap::Args)]
#[command(after_help = example("tasks discard 3f2a9c1d"))]
pub struct Args {
    /// The tasks' ids, or their starts
    #[arg(required = true)]
    task_ids: Vec<String>,
}

impl Args {
    pub async fn run(self, app: &App) -> Ran {
        let (console, is_alone) = (&app.console, self.task_ids.len() == 1);
        let mut params = DiscardParams::default();
        for given in self.task_ids {
            params.task_ids.push(app.task_id(given).await?);
        }
        let mut worst = Exit::Success;
        for item in app.client.call::<m::DiscardTask>(&params).await?.into_items() {
            match item {
                CheckoutItem::Refused { error, .. } if is_alone => return Err(ClientError::Rpc(error).into()),
                CheckoutItem::Refused { task_id, error } => {
                    let Failure(exit, why) = ClientError::Rpc(error).into();
                    console.warn(&format!("{}: {why}", app.shown_id(&task_id)));
                    worst = exit;
                }
                CheckoutItem::Done(done) if app.json && is_alone => _ = console.json(&done)?,
                CheckoutItem::Done(done) if app.json => _ = console.json_line(&done)?,
                CheckoutItem::Done(done) => {
                    console.line(format!("discarded the copy of {}", app.shown_id(&done.result.task_id)))?;
                }
            }
        }
        Ok(worst)
    }
}
