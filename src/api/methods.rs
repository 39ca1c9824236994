//! The method table. Dispatch, `dsh.discover`, the OpenRPC document, the TypeScript types and the
//! Rust client all read it.

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::*;

pub trait Method {
    const ID: MethodId;
    type Params: Serialize + DeserializeOwned + JsonSchema + Send;
    type Result: Serialize + DeserializeOwned + JsonSchema + Send;
}

/// Who may call a method.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Audience {
    /// A named client too, for its own tasks and sessions.
    Anyone,
    /// Of the named clients, only those that were added with `approve`.
    Approvers,
    /// No named client.
    Owner,
}

macro_rules! methods {
    ($(#[doc = $summary:literal] $audience:ident: $id:ident = $name:literal $(| $alias:literal)?, $params:ty => $result:ty;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum MethodId { $($id),* }

        impl MethodId {
            pub const ALL: &[Self] = &[$(Self::$id),*];

            /// The method that answers to `name`, and that name or alias as a constant.
            pub fn find(name: &str) -> Option<(Self, &'static str)> {
                match name {
                    $($name => Some((Self::$id, $name)), $($alias => Some((Self::$id, $alias)),)?)*
                    _ => None,
                }
            }

            pub fn name(self) -> &'static str {
                match self { $(Self::$id => $name),* }
            }

            #[cfg(test)]
            pub fn aliases(self) -> &'static [&'static str] {
                match self { $(Self::$id => &[$($alias)?]),* }
            }

            pub fn audience(self) -> Audience {
                match self { $(Self::$id => Audience::$audience),* }
            }

            pub fn summary(self) -> &'static str {
                match self { $(Self::$id => $summary.trim()),* }
            }

            pub fn params_schema(self, generator: &mut SchemaGenerator) -> Schema {
                match self { $(Self::$id => <$params>::json_schema(generator)),* }
            }

            pub fn has_param(self, name: &str) -> bool {
                self.params_schema(&mut SchemaGenerator::default()).get("properties").is_some_and(|all| all.get(name).is_some())
            }

            pub fn result_schema(self, generator: &mut SchemaGenerator) -> Schema {
                match self { $(Self::$id => generator.subschema_for::<$result>()),* }
            }
        }

        $(
            #[doc = $summary]
            pub struct $id;

            impl Method for $id {
                const ID: MethodId = MethodId::$id;
                type Params = $params;
                type Result = $result;
            }
        )*
    };
}

impl MethodId {
    /// Whether it may change the user's files or a copy. Its reply must then say what it did, even during an unload.
    pub fn must_finish(self) -> bool {
        matches!(self, Self::ApplyTask | Self::UndoTask | Self::DiscardTask)
    }
}

methods! {
    /// Describe the transport and every method.
    Anyone: Discover = "dsh.discover" | "discover", NoParams => Discovery;
    /// Report the bridge's identity, configuration and waiting calls.
    Anyone: Ping = "dsh.ping" | "ping", NoParams => PingResult;
    /// Check the host version, the ledger, the sandbox and the configuration.
    Anyone: Diagnose = "dsh.diagnose", NoParams => Diagnosis;
    /// List the host's models.
    Anyone: Models = "dsh.models" | "models", NoParams => ModelCatalog;
    /// List the registered workspaces.
    Anyone: ListWorkspaces = "dsh.workspaces.list", NoParams => WorkspaceList;
    /// Register a directory as a workspace, or return the one that it already is.
    Owner: CreateWorkspace = "dsh.workspaces.create", WorkspaceCreateParams => WorkspaceName;
    /// List the permission presets.
    Anyone: Permissions = "dsh.permissions.catalog", NoParams => PermissionCatalog;
    /// List sessions, newest first.
    Anyone: ListSessions = "dsh.sessions.list", SessionListParams => SessionList;
    /// Create an empty session.
    Anyone: CreateSession = "dsh.sessions.create", CreateParams => CreateResult;
    /// Change a session's model, effort or permission preset at once.
    Anyone: Configure = "dsh.sessions.configure", ConfigureParams => ConfigureResult;
    /// Run a prompt as a task and return its own answer.
    Anyone: Ask = "dsh.sessions.ask" | "ask", AskParams => TurnResult;
    /// Refuse an ask as `dsh.sessions.ask` would, and otherwise start nothing.
    Anyone: Validate = "dsh.sessions.validate", AskParams => Validated;
    /// Send a prompt to a session without waiting for it.
    Anyone: Prompt = "dsh.sessions.prompt", PromptParams => PromptResult;
    /// Wait for a session's running turn, or return its last one.
    Anyone: WaitSession = "dsh.sessions.wait", SessionWaitParams => TurnResult;
    /// Stop a session's running turn, whoever started it. Queued input is kept.
    Anyone: CancelSession = "dsh.sessions.cancel", SessionCancelParams => SessionCancelResult;
    /// Read the end of a session's log without waking it.
    Anyone: ReadHistory = "dsh.sessions.history", HistoryParams => History;
    /// Archive an idle session, as the GUI does.
    Anyone: ArchiveSession = "dsh.sessions.archive", ArchiveParams => SessionCancelResult;
    /// Archive the idle sessions that the bridge made and in which no person has typed.
    Anyone: CleanSessions = "dsh.sessions.clean", CleanParams => CleanResult;
    /// Run steps that may depend on each other, and merge them into one checked change.
    Anyone: Plan = "dsh.tasks.plan", PlanParams => TurnResult;
    /// Return a task's result as it stands.
    Anyone: GetTask = "dsh.tasks.get", TaskRef => TurnResult;
    /// Wait for a task's result.
    Anyone: WaitTask = "dsh.tasks.wait", TaskWaitParams => TurnResult;
    /// List tasks, newest first, without their answers.
    Anyone: ListTasks = "dsh.tasks.list", TaskListParams => TaskList;
    /// Correct a task in mid-run. It stays one task, under its limits.
    Anyone: SteerTask = "dsh.tasks.steer", SteerParams => TurnResult;
    /// Stop a task and all that it set going, and never anyone else's turn.
    Anyone: CancelTask = "dsh.tasks.cancel", TaskCancelParams => TurnResult;
    /// Record a person's verdict on an interrupted or unknown task.
    Anyone: ResolveTask = "dsh.tasks.resolve", TaskResolveParams => TurnResult;
    /// Return the unapplied changes in an isolated task's copy, up to the end of that task.
    Anyone: DiffTask = "dsh.tasks.diff", DiffParams => TaskDiff;
    /// Run a task's check again, on its files as they stand. No model is called.
    Anyone: CheckTask = "dsh.tasks.check", CheckParams => TurnResult;
    /// Merge one task's changes, or several tasks', into the user's working files. It commits nothing.
    Anyone: ApplyTask = "dsh.tasks.apply", ApplyParams => CheckoutResults;
    /// Take an apply back, and keep the edits that were made since.
    Anyone: UndoTask = "dsh.tasks.undo", UndoParams => CheckoutResult;
    /// Bring the user's present files into a task's copy, and have its agent resolve any conflicts.
    Anyone: RebaseTask = "dsh.tasks.rebase", RebaseParams => TurnResult;
    /// Delete an isolated task's copy, with its changes.
    Anyone: DiscardTask = "dsh.tasks.discard", DiscardParams => CheckoutResults;
    /// Add up the tokens that tasks have used.
    Anyone: ReadUsage = "dsh.usage", UsageParams => UsageReport;
    /// List the approvals and questions that tasks are waiting for.
    Anyone: ListPending = "dsh.approvals.pending", PendingParams => PendingList;
    /// Allow or reject one tool call. Needs `approvals.mode: delegate`.
    Approvers: ResolveApproval = "dsh.approvals.resolve", ApprovalParams => Responded;
    /// Answer a pending question. Needs `approvals.mode: delegate`.
    Anyone: AnswerQuestion = "dsh.questions.answer", AnswerParams => Responded;
    /// Add a named client, and return its token. Needs the main token.
    Owner: AddClient = "dsh.clients.add", AddClientParams => AddedClient;
    /// List the named clients. Needs the main token.
    Owner: ListClients = "dsh.clients.list", NoParams => ClientList;
    /// Remove a named client. Its token stops working at once. Needs the main token.
    Owner: RemoveClient = "dsh.clients.remove", ClientRef => ClientRef;
    /// End this host, if it is a background one. Needs the main token.
    Owner: StopHost = "dsh.host.stop", StopParams => Stopping;
    /// Return the address of a background host's window. Needs the main token.
    Owner: OpenWindow = "dsh.host.window", NoParams => Window;
}
