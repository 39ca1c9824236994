//! From a method's name to the engine call that serves it.

use std::collections::BTreeSet;
use std::sync::{Arc, OnceLock};

use futures_util::FutureExt;
use futures_util::future::BoxFuture;

use super::Server;
use crate::api::methods::{self as m, Method, MethodId};
use crate::api::params::{self, Object, Warned};
use crate::api::{self, Code, RpcResult};
use crate::host::calls;
use crate::text::first_chars;
use crate::{http, mcp};

/// Each method's param names, worked out on first use.
pub type ParamNames = [OnceLock<BTreeSet<String>>; MethodId::ALL.len()];

impl Server {
    /// Runs and counts one call. The result is JSON.
    pub(super) async fn call(&self, name: &str, params: RpcResult<Object>) -> RpcResult<String> {
        let method = MethodId::find(name);
        let tally = self.stats.begin(method.map_or("(unknown)", |(_, as_sent)| as_sent));
        let call = async {
            // Lets the tests of a debug build show, inside a real host, that a panic costs one reply.
            debug_assert!(name != "debug.panic");
            self.dispatch(method.ok_or_else(|| unknown_method(name))?.0, params?).await
        };
        tally.finish(http::answered(&self.engine.shutdown, call).await)
    }

    fn dispatch(&self, method: MethodId, params: Object) -> BoxFuture<'_, RpcResult<String>> {
        let engine = &self.engine;
        macro_rules! serve {
            ($($method:ident($params:pat) => $result:expr,)*) => {
                match method {
                    $(MethodId::$method => self.serve::<m::$method, _>(params, move |$params| async move { $result }).boxed(),)*
                }
            };
        }
        serve! {
            Discover(_) => Ok(api::discover(&engine.config.path)),
            Ping(_) => Ok(self.ping()),
            Diagnose(_) => Ok(self.diagnose().await),
            Models(_) => Ok(engine.host.call(&calls::Models).await?),
            ListWorkspaces(_) => engine.list_workspaces().await,
            CreateWorkspace(params) => engine.create_workspace(params).await,
            Permissions(_) => Ok(engine.host.call(&calls::Permissions).await?),
            ListSessions(params) => engine.list_sessions(params).await,
            CreateSession(params) => engine.create_session(params).await,
            Configure(params) => engine.configure(params).await,
            Ask(params) => engine.ask(params, None).await,
            Prompt(params) => engine.prompt(params).await,
            WaitSession(params) => engine.wait_session(params).await,
            CancelSession(params) => engine.cancel_session(params).await,
            ReadHistory(params) => engine.history(params).await,
            GetTask(task) => engine.get(&task).await,
            WaitTask(params) => engine.wait(&params.task, params.patience, None).await,
            ListTasks(params) => engine.list(params).await,
            CancelTask(params) => engine.cancel(&params.task_id).await,
            ResolveTask(params) => engine.resolve(params).await,
            ListPending(params) => engine.list_pending(params).await,
            ResolveApproval(params) => engine.resolve_approval(params).await,
            AnswerQuestion(params) => engine.answer_question(params).await,
        }
    }

    async fn serve<M: Method, F>(
        &self,
        params: Object,
        handler: impl FnOnce(M::Params) -> F,
    ) -> RpcResult<String>
    where
        F: Future<Output = RpcResult<M::Result>>,
    {
        let warnings = params::warnings(
            &params,
            self.param_names[M::ID as usize].get_or_init(params::names::<M::Params>),
        );
        let result = handler(params::parse(params)?).await?;
        serde_json::to_string(&Warned { result, warnings })
            .map_err(|error| Code::INTERNAL.error(error.to_string()))
    }
}

fn unknown_method(name: &str) -> api::RpcError {
    let mut available: Vec<_> = MethodId::ALL.iter().map(|method| method.name().to_owned()).collect();
    available.sort();
    let message =
        format!("unknown method: {}; `dsh.discover` describes the ones there are", first_chars(name, 100));
    Code::UNKNOWN_METHOD.error(message).with(|data| data.available = Some(available))
}

impl mcp::Backend for Arc<Server> {
    fn send(&self, method: MethodId, params: Object) -> BoxFuture<'_, RpcResult<String>> {
        self.call(method.name(), Ok(params)).boxed()
    }
}
