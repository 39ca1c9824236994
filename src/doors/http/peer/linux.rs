//! On Linux, only a search of every process finds the holder of a socket. So the search is turned round:
//! it covers only the processes in DSH's sandboxes, of which there are usually none.

use std::fs;
use std::path::Path;

use tokio::net::TcpStream;

use super::family::any_descendant;
use super::socket_table::{Socket, callers_socket};
use super::standing::{Ends, Standing};

/// `hosts` are the process ids of the DSHs whose sandboxes count.
pub async fn standing_of(stream: &TcpStream, hosts: &[u32]) -> Standing {
    let Some(ends) = Ends::of(stream) else { return Standing::Gone };
    // Listed first, so that a sandbox which ends meanwhile shows as a closed socket.
    let sandboxes: Vec<u32> = hosts.iter().flat_map(|host| sandboxes_of(*host)).collect();
    let mut socket = callers_socket(ends);
    if let Socket::Open { inode } = socket
        && !sandboxes.is_empty()
    {
        let search = move || any_descendant(&sandboxes, children_of, |pid| holds_socket(pid, inode));
        if tokio::task::spawn_blocking(search).await.unwrap_or(false) {
            return Standing::Confined;
        }
        // Its holder may have exited during the search.
        socket = callers_socket(ends);
    }
    match socket {
        Socket::Open { .. } => Standing::Free,
        Socket::Closed => Standing::Gone,
        // A reset removes the caller's socket, and leaves its request for us to read.
        Socket::Unseen if stream.peer_addr().is_err() => Standing::Gone,
        Socket::Unseen => Standing::Free,
    }
}

/// DSH starts its sandbox directly, from its main thread. A sandbox further down is some other program's.
fn sandboxes_of(host: u32) -> Vec<u32> {
    let mut children = children_of_thread(Path::new(&format!("/proc/{host}/task/{host}")));
    children.retain(|child| {
        let Some(status) = status_of(*child) else { return false };
        // Landlock shows only in this flag, which says nothing if DSH has it too.
        let is_newly_restricted = || {
            has_no_new_privileges(&status) && status_of(host).is_some_and(|it| !has_no_new_privileges(&it))
        };
        status.starts_with("Name:\tbwrap\n") || is_newly_restricted()
    });
    children
}

fn status_of(pid: u32) -> Option<String> {
    // A process's name need not be text.
    fs::read(format!("/proc/{pid}/status")).ok().map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
}

fn has_no_new_privileges(status: &str) -> bool {
    status.lines().any(|line| line == "NoNewPrivs:\t1")
}

/// Under bubblewrap an orphan is adopted inside the sandbox, so a daemon is found too.
fn children_of(pid: u32) -> Vec<u32> {
    let threads = fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
    threads.flat_map(|thread| children_of_thread(&thread.path())).collect()
}

fn children_of_thread(thread: &Path) -> Vec<u32> {
    let listed = fs::read_to_string(thread.join("children")).unwrap_or_default();
    listed.split_whitespace().filter_map(|pid| pid.parse().ok()).collect()
}

fn holds_socket(pid: u32, inode: u32) -> bool {
    let wanted = format!("socket:[{inode}]");
    let mut descriptors = fs::read_dir(format!("/proc/{pid}/fd")).into_iter().flatten().flatten();
    descriptors
        .any(|descriptor| fs::read_link(descriptor.path()).is_ok_and(|target| target == Path::new(&wanted)))
}
