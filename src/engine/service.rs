//! The one way in. Every request comes with its caller.

use std::sync::{Arc, OnceLock};

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use tokio_util::sync::CancellationToken;

use super::admission::admit::admit;
use super::admission::application::Application;
use super::admission::request::Request;
use super::admission::{identity, permissions};
use super::context::{Context, Surroundings};
use super::methods::reports::{self, TaskTally};
use super::methods::{
    applying, approvals, archiving, asks, checks, clients, offers, review, sessions, steering, tasks,
};
use super::runtime::housekeeping::keep_house;
use super::runtime::{cleanup, lookup};
use super::streams::follower::Follower;
use super::waiting::session_wait;
use super::{background, paths, wholes};
use crate::api::methods::{self as m, Method, MethodId};
use crate::api::params::{self, Author, Object, Shape, Warned};
use crate::api::{self, Code, FollowParams, PingResult, RpcResult, StreamAskParams, TaskRef, TurnResult};
use crate::checkouts::{FileRequest, Outline, Review, Sides};
use crate::core::policy::Parent;
use crate::core::review::offers::Offers;
use crate::core::{Caller, Entry, Role};
use crate::host::calls;
use crate::queries;

pub struct Service {
    cx: Arc<Context>,
    /// Each method's, worked out on first use.
    shapes: [OnceLock<Shape>; MethodId::ALL.len()],
}

/// A stream: the lines come from `follower` for as long as `result` is being awaited.
pub struct Subscription<'a> {
    pub follower: Follower,
    pub result: BoxFuture<'a, RpcResult<Warned<TurnResult>>>,
}

impl Service {
    /// Must be called inside the runtime.
    pub fn new(around: Surroundings) -> Arc<Self> {
        let (gone, mut departures) = tokio::sync::mpsc::unbounded_channel();
        let (due_wholes, due) = tokio::sync::mpsc::unbounded_channel();
        let cx = Context::new(around, gone, due_wholes);
        cx.around.lifetime.workers.spawn(wholes::carry_all_out(cx.clone(), due));
        let (context, lifetime) = (cx.clone(), &cx.around.lifetime);
        lifetime.workers.spawn(lifetime.shutdown.clone().run_until_cancelled_owned(async move {
            while let Some(entry) = departures.recv().await {
                cleanup::run(&context, &entry).await;
            }
        }));
        Arc::new(Self { cx, shapes: std::array::from_fn(|_| OnceLock::new()) })
    }

    /// Recovers what was left behind, and prunes from then on. A background host also begins to watch for its end.
    pub fn start(&self) {
        let lifetime = &self.cx.around.lifetime;
        lifetime
            .workers
            .spawn(lifetime.shutdown.clone().run_until_cancelled_owned(keep_house(self.cx.clone())));
        let cx = self.cx.clone();
        lifetime.workers.spawn(
            lifetime
                .shutdown
                .clone()
                .run_until_cancelled_owned(async move { background::exit_when_done(&cx).await }),
        );
    }

    /// Runs a method of the table. The result is JSON.
    pub fn call<'a>(
        &'a self,
        caller: &'a Caller,
        method: MethodId,
        params: Object,
    ) -> BoxFuture<'a, RpcResult<String>> {
        let cx = &self.cx;
        macro_rules! serve {
            ($($method:ident($params:pat) => $handling:expr,)*) => {
                match method {
                    $(MethodId::$method => self.serve::<m::$method, _, _>(caller, params, move |$params| $handling).boxed(),)*
                }
            };
        }
        let call = serve! {
            Discover(_) => async move { Ok(api::discover(&cx.around.config.path)) },
            Ping(_) => async move { Ok(reports::ping(cx, caller)) },
            Diagnose(_) => async move { Ok(reports::diagnose(cx, caller).await) },
            Models(_) => async move { cx.around.host.call(&calls::Models).await.map_err(Into::into) },
            ListWorkspaces(_) => sessions::list_workspaces(cx, caller),
            CreateWorkspace(params) => sessions::create_workspace(cx, params),
            Permissions(_) => permissions::catalog(cx, caller),
            ListSessions(params) => sessions::list(cx, caller, params),
            CreateSession(params) => sessions::create(cx, caller, params),
            Configure(params) => sessions::configure(cx, caller, params),
            Ask(params) => asks::ask(cx, caller, params, None),
            Plan(params) => asks::plan(cx, caller, params),
            Validate(params) => asks::validate(cx, caller, params),
            Prompt(params) => asks::prompt(cx, caller, params),
            WaitSession(params) => session_wait::wait(cx, caller, params),
            CancelSession(params) => sessions::cancel(cx, params),
            ReadHistory(params) => sessions::history(cx, params),
            ArchiveSession(params) => archiving::archive(cx, params),
            CleanSessions(params) => archiving::clean(cx, caller, params),
            SteerTask(params) => steering::steer(cx, caller, params),
            DiffTask(params) => review::diff(cx, caller, params),
            CheckTask(params) => checks::check(cx, caller, params),
            ApplyTask(params) => applying::apply(cx, caller, params),
            UndoTask(params) => review::undo(cx, caller, params),
            RebaseTask(params) => review::rebase(cx, caller, params),
            DiscardTask(params) => review::discard(cx, caller, params),
            ReadUsage(params) => queries::usage(&cx.around.ledger, caller, params),
            GetTask(task) => async move { tasks::get(cx, caller, &task).await },
            WaitTask(params) => async move { tasks::wait(cx, caller, &params.task, params.patience, None).await },
            ListTasks(params) => tasks::list(cx, caller, params),
            CancelTask(params) => async move { tasks::cancel(cx, caller, &params.task_id).await },
            ResolveTask(params) => tasks::resolve(cx, caller, params),
            ListPending(params) => approvals::list(cx, caller, params),
            ResolveApproval(params) => approvals::resolve(cx, caller, params),
            AnswerQuestion(params) => approvals::answer(cx, caller, params),
            AddClient(params) => clients::add(cx, caller, params),
            ListClients(_) => async move { Ok(clients::list(cx).await) },
            RemoveClient(params) => clients::remove(cx, params),
            StopHost(params) => async move { background::stop(cx, params) },
            OpenWindow(_) => background::window(cx),
        };
        if caller.client().is_some() { identity::while_valid(cx, caller, call).boxed() } else { call }
    }

    /// Follows the task that `params` name, or else starts one and follows that.
    pub fn subscribe<'a>(
        &'a self,
        caller: &'a Caller,
        follows: bool,
        mut params: Object,
    ) -> RpcResult<Subscription<'a>> {
        let cx = &self.cx;
        let shape = if follows { Shape::of::<FollowParams>() } else { Shape::of::<StreamAskParams>() };
        shape.adapt(&mut params, Author::Program)?;
        let warnings = shape.warnings(&params);
        let session: Object = params
            .iter()
            .filter(|(name, _)| *name == "sessionId")
            .map(|(name, id)| (name.clone(), id.clone()))
            .collect();
        let (follower, result) = if follows {
            let FollowParams { task_id, after, wanted, patience } = params::parse(params)?;
            let (mailbox, follower) = Follower::new(&cx.around.host, wanted, after.or(Some(-1)));
            (
                follower,
                async move {
                    tasks::wait(cx, caller, &TaskRef::id(&task_id), patience, Some(mailbox))
                        .await
                        .map(Warned::from)
                }
                .boxed(),
            )
        } else {
            let StreamAskParams { ask, wanted } = params::parse(params)?;
            let (mailbox, follower) = Follower::new(&cx.around.host, wanted, None);
            (follower, asks::ask(cx, caller, ask, Some(mailbox)).boxed())
        };
        let checked = async move {
            let _pass = background::enter(cx)?;
            permissions::check_session(cx, caller, &session).await?;
            Ok(result.await?.after(warnings))
        };
        Ok(Subscription { follower, result: identity::while_valid(cx, caller, checked).boxed() })
    }

    /// The named client whose token this is.
    pub async fn identify(&self, token: String) -> Option<Role> {
        identity::client(&self.cx, token).await
    }

    /// The session whose command is calling.
    pub async fn parent(&self, session_id: &str) -> Arc<Parent> {
        identity::parent(&self.cx, session_id).await.into()
    }

    /// For the routes that need no token, which show only part of it.
    pub fn ping(&self) -> PingResult {
        reports::ping(&self.cx, &Caller::default())
    }

    pub async fn losses(&self) -> Vec<crate::api::Loss> {
        reports::losses(&self.cx).await
    }

    pub async fn tally(&self) -> TaskTally {
        reports::tally(&self.cx).await
    }

    pub fn is_storage_healthy(&self) -> bool {
        self.cx.around.ledger.problem().is_none()
    }

    /// Records a task without waiting for it to be admitted. Returns it, and whether it was there already.
    pub async fn submit(&self, caller: &Caller, request: Request) -> RpcResult<(Entry, bool)> {
        let _pass = background::enter(&self.cx)?;
        let application = Application { caller: caller.clone(), request, follower: None, stays: false };
        let admitted = admit(&self.cx, application.into(), CancellationToken::new()).await?;
        Ok((admitted.found.refreshed(&self.cx), admitted.replayed))
    }

    /// The one spelling of an existing directory.
    pub async fn real_directory(&self, given: &str) -> RpcResult<String> {
        paths::directory("cwd", given).await
    }

    /// A task with all that is recorded of it, for a door that has its own words for tasks.
    pub async fn task(&self, caller: &Caller, task_id: &str) -> RpcResult<Entry> {
        Ok(lookup::locate(&self.cx, caller, &TaskRef::id(task_id)).await?.entry)
    }

    /// What DSH now calls a task's session. Its search finds titles, and not ids.
    pub async fn session_title(&self, caller: &Caller, task_id: &str) -> RpcResult<Option<String>> {
        let Some(session_id) = self.task(caller, task_id).await?.record.session_id else { return Ok(None) };
        Ok(self.cx.around.host.call(&crate::host::calls::Title(&session_id)).await?)
    }

    pub async fn app_tasks(&self, caller: &Caller, unfinished: bool, limit: u32) -> RpcResult<Vec<Entry>> {
        lookup::of_app(&self.cx, caller, unfinished, limit).await
    }

    /// The URL and the token of another host of this home.
    pub async fn way_to(&self, pid: u32) -> Option<(String, String)> {
        let (home, configured) = (self.cx.around.home.clone(), self.cx.around.config.token.clone());
        crate::engine::blocking::blocking(move || {
            let endpoint = home.live_instances().into_iter().find(|endpoint| endpoint.pid == pid)?;
            let in_file = endpoint.token_file.and_then(|file| crate::home::read_token_file(&file).ok());
            Some((endpoint.url, in_file.or(configured).or_else(|| crate::home::env("DSH_RPC_TOKEN"))?))
        })
        .await
    }

    pub async fn request_cancel(&self, caller: &Caller, task_id: &str) -> RpcResult<Entry> {
        Ok(tasks::request_cancel(&self.cx, caller, task_id).await?.refreshed(&self.cx))
    }

    async fn serve<M: Method, R, F>(
        &self,
        caller: &Caller,
        mut params: Object,
        handler: impl FnOnce(M::Params) -> F,
    ) -> RpcResult<String>
    where
        R: Into<Warned<M::Result>>,
        F: Future<Output = RpcResult<R>>,
    {
        let _pass = background::enter(&self.cx)?;
        caller.check_may_call(M::ID)?;
        let shape = self.shapes[M::ID as usize].get_or_init(Shape::of::<M::Params>);
        shape.adapt(&mut params, Author::Program)?;
        let warnings = shape.warnings(&params);
        permissions::check_session(&self.cx, caller, &params).await?;
        // A statement of its own, so that a long wait does not keep the room for the params.
        let handling = handler(params::parse(params)?);
        let result = handling.await?.into();
        serde_json::to_string(&result.after(warnings))
            .map_err(|error| Code::INTERNAL.error(error.to_string()))
    }
}

/// For the page, where a person reads a change file by file and decides about it.
impl Service {
    pub async fn outline(&self, caller: &Caller, task_id: &str) -> RpcResult<Outline> {
        self.review(caller, task_id).await?.outline().await
    }

    pub async fn sides(&self, caller: &Caller, task_id: &str, file: FileRequest) -> RpcResult<Sides> {
        self.review(caller, task_id).await?.sides(file).await
    }

    pub async fn offers(&self, caller: &Caller, task_id: &str, choices: api::Choices) -> RpcResult<Offers> {
        let _pass = background::enter(&self.cx)?;
        offers::offers(&self.cx, caller, task_id, choices).await
    }

    pub async fn apply(
        &self,
        caller: &Caller,
        task_id: &str,
        snapshot: String,
        choices: api::Choices,
    ) -> RpcResult<()> {
        let _pass = background::enter(&self.cx)?;
        offers::apply(&self.cx, caller, task_id, snapshot, choices).await
    }

    /// The task and those that are one piece of work with it, oldest first.
    pub async fn thread(&self, caller: &Caller, task_id: &str) -> RpcResult<Vec<queries::Post>> {
        let record = review::record_of(&self.cx, caller, task_id).await?;
        queries::thread(&self.cx.around.ledger, &self.cx.copies, caller, &record).await
    }

    async fn review(&self, caller: &Caller, task_id: &str) -> RpcResult<Review<'_>> {
        Review::of(&self.cx.copies, &review::record_of(&self.cx, caller, task_id).await?)
    }
}
