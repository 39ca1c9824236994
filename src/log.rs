//! `bridge.log`: two files of at most a mebibyte each, written off the threads that serve calls.
//!
//! Nothing logs a token, a prompt or an answer: only ids, method names and outcomes.

use std::fs;
use std::io::{self, Write};
use std::path::Path;
use std::sync::mpsc::{SyncSender, sync_channel};
use std::thread::JoinHandle;

use tracing::{Dispatch, Level};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::SubscriberExt;

use crate::home::private_file;

const LARGEST_FILE: u64 = 1 << 20;
const BACKLOG_LINES: usize = 1024;

/// Dropping it writes what is left and ends its thread.
pub struct Log {
    pub dispatch: Dispatch,
    lines: Lines,
    writer: Option<JoinHandle<()>>,
}

/// `None` tells the writer to stop.
#[derive(Clone)]
struct Lines(SyncSender<Option<Vec<u8>>>);

impl Write for Lines {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        // A slow disk loses log lines. It never holds a call up.
        let _ = self.0.try_send(Some(line.into()));
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Log {
    pub fn open(path: &Path) -> io::Result<Self> {
        let (sender, receiver) = sync_channel::<Option<Vec<u8>>>(BACKLOG_LINES);
        let path = path.to_owned();
        let write_all =
            move || receiver.iter().map_while(|line| line).for_each(|line| _ = append(&path, &line));
        let writer = std::thread::Builder::new().name("dsh-rpc-log".into()).spawn(write_all)?;
        let lines = Lines(sender);
        let sink = lines.clone();
        // Only this crate's events: a dependency's could quote a request.
        let ours = Targets::new().with_target(env!("CARGO_CRATE_NAME"), Level::INFO);
        let subscriber =
            tracing_subscriber::fmt().with_target(false).with_writer(move || sink.clone()).finish();
        Ok(Self { dispatch: Dispatch::new(subscriber.with(ours)), lines, writer: Some(writer) })
    }
}

impl Drop for Log {
    fn drop(&mut self) {
        let _ = self.lines.0.send(None);
        let _ = self.writer.take().map(JoinHandle::join);
    }
}

/// Opens the file for each line, because several hosts share it and any of them may rotate it.
fn append(path: &Path, line: &[u8]) -> io::Result<()> {
    if fs::metadata(path).is_ok_and(|file| file.len() + line.len() as u64 > LARGEST_FILE) {
        fs::rename(path, path.with_extension("log.1"))?;
    }
    private_file().append(true).open(path)?.write_all(line)
}

pub const COULD_NOT_START: &str = "could not start";

/// Why the plugin did not start, if that is the last thing that the log says.
pub fn last_start_failure(path: &Path) -> Option<String> {
    let log = std::fs::read_to_string(path).ok()?;
    let (_, fields) = log.lines().last()?.split_once(COULD_NOT_START)?;
    Some(fields.trim().trim_start_matches("error=").into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_log_never_outgrows_two_files() {
        let dir = tempfile::tempdir().unwrap();
        for _ in 0..50 {
            append(&dir.path().join("bridge.log"), &vec![b'x'; 100_000]).unwrap();
        }
        let sizes: Vec<_> =
            fs::read_dir(&dir).unwrap().map(|file| file.unwrap().metadata().unwrap().len()).collect();
        assert_eq!(sizes, [1_000_000, 1_000_000]);
    }
}
