//! The Connect buttons: which MCP clients this computer has, and connecting them to this very host.

use std::sync::Arc;

use parking_lot::Mutex;

use super::off_thread::off_thread;
use crate::api::{Code, ErrorKind, RpcError, RpcResult};
use crate::home::Home;
use crate::host::Environment;
use crate::setup::{self, Cause, Launcher, McpClient, Node, Reach, SetupError, Standing};

pub struct Connections {
    environment: Environment,
    home: Home,
    /// The main token, if it came from the configuration or the environment, where no client finds it.
    unfiled_token: Option<String>,
    /// All clients share one record of what was added for them.
    one_change_at_a_time: Mutex<()>,
}

impl Connections {
    pub fn new(environment: Environment, unfiled_token: Option<String>) -> Arc<Self> {
        let home = Home::at(&environment.dsh_home);
        Arc::new(Self { environment, home, unfiled_token, one_change_at_a_time: Mutex::new(()) })
    }

    pub async fn list(self: Arc<Self>) -> RpcResult<Vec<Standing>> {
        off_thread(move || {
            let found = McpClient::ALL.into_iter().filter(|client| client.is_installed());
            Ok(found.map(|client| self.standing(client)).collect())
        })
        .await
    }

    pub async fn connect(self: Arc<Self>, client: McpClient, allow: bool) -> RpcResult<Standing> {
        off_thread(move || {
            let _alone = self.one_change_at_a_time.lock();
            let token_file = setup::token_file(&self.home, client.name());
            let reach = Reach {
                dsh_home: Some(self.home.root().into()),
                profile: self.environment.profile.clone(),
                token_file: self.unfiled_token.as_ref().map(|_| token_file.clone()),
                may_start: true,
                ..Reach::default()
            };
            let package_dir = &self.environment.package_dir;
            let launcher = Launcher::new(&self.node()?, package_dir, reach, client.may_wait_long());
            setup::connect(client, &self.home, &launcher, allow).map_err(refusal)?;
            if let Some(token) = &self.unfiled_token {
                setup::keep_token(&token_file, token).map_err(refusal)?;
            }
            Ok(self.standing(client))
        })
        .await
    }

    pub async fn disconnect(self: Arc<Self>, client: McpClient) -> RpcResult<Standing> {
        off_thread(move || {
            let _alone = self.one_change_at_a_time.lock();
            setup::disconnect(client, &self.home).map_err(refusal)?;
            Ok(self.standing(client))
        })
        .await
    }

    fn standing(&self, client: McpClient) -> Standing {
        setup::standing(client, &self.home, &self.environment.package_dir)
    }

    fn node(&self) -> RpcResult<Node> {
        let runtime = &self.environment.runtime;
        if runtime.is_electron {
            return Ok(Node::for_app(&runtime.executable));
        }
        if !runtime.script.is_empty() {
            return Ok(Node::at(&runtime.executable));
        }
        // DSH as a single executable runs no script but its own.
        Node::on_path().ok_or_else(|| {
            let message = "DSH finds no Node 20.16 or later on its PATH; install one, and restart DSH";
            Code::HOST.error(message).of_kind(ErrorKind::SetupNoNode)
        })
    }
}

fn refusal(error: SetupError) -> RpcError {
    let kind = match error.cause {
        Cause::Unparsed(_) => ErrorKind::SetupUnparsed,
        Cause::NameTaken => ErrorKind::SetupNameTaken,
        Cause::Locked => ErrorKind::SetupLocked,
        Cause::Io(_) => ErrorKind::SetupUnwritable,
    };
    Code::HOST.error(error.to_string()).of_kind(kind)
}
