use crate::cli::prelude::*;

/// Allow one tool call (needs approvals.mode: delegate)
#[derive(clap::Args)]
#[command(after_help = example("approve APPROVAL_ID"))]
pub struct Args {
    /// From `dsh-rpc pending`
    approval_id: String,
}

impl Args {
    pub async fn run(self, app: &App) -> Ran {
        let params = ApprovalParams { approval_id: self.approval_id.clone(), decision: Decision::AllowOnce };
        app.show::<m::ResolveApproval>(params, |_| app.console.line(format!("approved {}", self.approval_id)))
            .await
    }
}
