//! The directory of a session for which no project's directory was named.

use std::io;
use std::path::PathBuf;

use uuid::Uuid;

use crate::api::{RpcError, RpcResult, bad_params, short_id};
use crate::engine::blocking::blocking;
use crate::engine::context::Context;
use crate::home::create_private_dir;
use crate::paths::real;

pub struct EmptyDirectory(PathBuf);

impl EmptyDirectory {
    /// Makes only the folder that holds all of them, whose real path is part of the name.
    pub(super) async fn name(cx: &Context) -> RpcResult<Self> {
        let work_dir = cx.around.home.work_dir();
        let work_dir = blocking(move || create_private_dir(&work_dir).and_then(|()| real(&work_dir))).await;
        Ok(Self(work_dir.map_err(cannot_make)?.join(short_id(&Uuid::new_v4().to_string()))))
    }

    pub(super) fn path(&self) -> String {
        self.0.to_string_lossy().into()
    }

    pub async fn make(self) -> RpcResult<()> {
        blocking(move || create_private_dir(&self.0)).await.map_err(cannot_make)
    }
}

fn cannot_make(error: io::Error) -> RpcError {
    bad_params(format!("cannot make a directory for this task ({error}); pass `cwd`"))
}
