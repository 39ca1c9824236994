//! The calls about sessions and workspaces, which involve no task.

use tokio::time::timeout_at;

use super::tracker::Tracker;
use super::waiting::Wait;
use super::{Engine, paths};
use crate::api::{
    Code, ConfigureParams, ConfigureResult, CreateParams, CreateResult, History, HistoryParams, Outcome,
    RpcResult, SessionCancelParams, SessionCancelResult, SessionList, SessionListParams, SessionWaitParams,
    Settings, Status, TurnResult, Until, WorkspaceCreateParams, WorkspaceList, WorkspaceName, bad_params,
};
use crate::host::calls::{self, Log, Start};
use crate::turns::Target;

impl Engine {
    pub async fn list_workspaces(&self) -> RpcResult<WorkspaceList> {
        let items = self.host.call(&calls::Workspaces).await?;
        Ok(WorkspaceList { total: items.len(), items })
    }

    pub async fn create_workspace(&self, params: WorkspaceCreateParams) -> RpcResult<WorkspaceName> {
        let path = paths::directory("path", &params.path).await?;
        Ok(self.host.call(&WorkspaceCreateParams { path, ..params }).await?)
    }

    pub async fn list_sessions(&self, params: SessionListParams) -> RpcResult<SessionList> {
        let mut items = self.host.call(&calls::Sessions).await?;
        let total = items.len();
        items.truncate(params.limit.map_or(50, |limit| usize::try_from(limit.get()).unwrap_or(usize::MAX)));
        // Sessions are the host's, so they are listed even when the ledger cannot be read.
        let latest =
            self.ledger.latest_task_ids(items.iter().map(|item| item.session_id.clone()).collect()).await;
        for (item, task_id) in items.iter_mut().zip(latest.unwrap_or_default()) {
            item.latest_task_id = task_id;
        }
        Ok(SessionList { total, items })
    }

    pub async fn create_session(&self, params: CreateParams) -> RpcResult<CreateResult> {
        if params.session_id.is_some() {
            return Err(bad_params("DSH chooses a new session's id; leave `sessionId` out"));
        }
        let location = self.with_defaults(self.check_location(&params.location).await?).await?;
        let applied = self.check_settings(&params.settings, None).await?;
        let session = self.host.call(&location).await?;
        if params.settings != Settings::default() {
            self.host.call(&calls::Configure { session_id: &session.session_id, settings: &applied }).await?;
        }
        Ok(CreateResult { session, applied })
    }

    pub async fn configure(&self, params: ConfigureParams) -> RpcResult<ConfigureResult> {
        let ConfigureParams { session_id, settings } = params;
        if settings == Settings::default() {
            return Err(bad_params("pass at least one of `model`, `reasoningEffort` and `permissionPreset`"));
        }
        let applied = self.check_settings(&settings, Some(&session_id)).await?;
        self.host.call(&calls::Configure { session_id: &session_id, settings: &applied }).await?;
        Ok(ConfigureResult { session_id, applied })
    }

    pub async fn cancel_session(&self, params: SessionCancelParams) -> RpcResult<SessionCancelResult> {
        self.host.call(&params).await?;
        Ok(SessionCancelResult { accepted: true, session_id: params.session_id })
    }

    pub async fn history(&self, HistoryParams { session_id, limit }: HistoryParams) -> RpcResult<History> {
        let max_messages = limit.map_or(40, |limit| limit.get().min(500));
        let page = self.host.call(&calls::History { session_id: &session_id, max_messages }).await?;
        let calls::HistoryPage { cursor, turn, running, has_more, mut records } = page;
        for record in records.iter_mut().filter(|record| record.kind == "assistant/message") {
            if let Some(data) = record.data.as_object_mut() {
                // The same text again, token by token.
                data.shift_remove("stream");
            }
            if let Some(message) = record.data.get_mut("message").and_then(|message| message.as_object_mut())
            {
                message.retain(|field, _| field == "content");
            }
        }
        let is_message = |kind: &str| kind == "user/message" || kind == "assistant/message";
        let message_count = records.iter().filter(|record| is_message(&record.kind)).count();
        Ok(History { session_id, cursor, turn, running, message_count, has_more, records })
    }

    /// Follows the running turn, or returns the last one.
    pub async fn wait_session(&self, params: SessionWaitParams) -> RpcResult<TurnResult> {
        let SessionWaitParams { session_id, patience } = params;
        let wait = Wait::begin(&self.config, patience);
        let _run = self.runs.begin(false, Some(&session_id))?;
        let last_turn = |log: &Log| Target::Turn(log.turn);
        let opening =
            Tracker::open(&self.host, &session_id, Start::QuietPointBeforeLastTurn, Until::Turn, last_turn);
        let silent =
            |_| Code::HOST.error("DSH did not open the session in time; check that it is responsive");
        let (mut tracker, log) = timeout_at(wait.deadline, opening).await.map_err(silent)??;
        let (cursor, has_turn) = (log.cursor(), log.turn > 0);
        drop(log);
        let following = async {
            while has_turn && !self.is_worth_returning(&tracker, wait) {
                let delivery = tracker.recv().await;
                tracker.apply(delivery).await?;
                tracker.folded.clear();
            }
            RpcResult::Ok(())
        };
        let expired = timeout_at(wait.deadline, following).await.ok().transpose()?.is_none();
        let fold = tracker.fold.lock();
        let outcome = match fold.is_done() {
            _ if !has_turn => Outcome { status: Status::Idle, ..Outcome::not_started() },
            true => fold.outcome(),
            false if tracker.disposed => Outcome { partial: true, ..fold.outcome() },
            false => fold.progress(),
        };
        let expired = expired && outcome.status.is_open();
        Ok(TurnResult { session_id: Some(session_id), cursor, ..self.turn_result(outcome, wait, expired) })
    }

    fn is_worth_returning(&self, tracker: &Tracker, wait: Wait) -> bool {
        let fold = tracker.fold.lock();
        let pending: Vec<_> = fold.waiting().into_iter().map(|waiting| waiting.pending).collect();
        fold.is_done() || tracker.disposed || self.has_news(wait, &pending)
    }
}
