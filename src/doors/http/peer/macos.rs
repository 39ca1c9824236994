//! On macOS, the sockets of the processes in DSH's sandboxes are listed. There are usually none.

use std::ffi::{c_char, c_int};
use std::os::fd::AsRawFd;

use tokio::net::TcpStream;

use super::family::any_descendant;
use super::standing::{Ends, Standing};

const MOST_LISTED: usize = 4096;
const TCPS_ESTABLISHED: u8 = 4;
const PROC_PIDFDSOCKETINFO: c_int = 3;
/// The size of a `socket_fdinfo`, which the libc crate lacks, and the places of the fields that are read.
const SOCKET_INFO_BYTES: usize = 792;
const KIND_AT: usize = 256;
const FOREIGN_PORT_AT: usize = 264;
const LOCAL_PORT_AT: usize = 268;
const SOCKINFO_TCP: i32 = 2;

/// `hosts` are the process ids of the DSHs whose sandboxes count.
pub async fn standing_of(stream: &TcpStream, hosts: &[u32]) -> Standing {
    let Some(ends) = Ends::of(stream) else { return Standing::Gone };
    // Every child of a host that is itself in a sandbox would look confined.
    let free_hosts = hosts.iter().filter(|host| !is_sandboxed(**host));
    let sandboxes: Vec<u32> =
        free_hosts.flat_map(|host| children_of(*host)).filter(|pid| is_sandboxed(*pid)).collect();
    if !sandboxes.is_empty() {
        let search = move || any_descendant(&sandboxes, children_of, |pid| holds_socket(pid, ends));
        if tokio::task::spawn_blocking(search).await.unwrap_or(false) {
            return Standing::Confined;
        }
    }
    if has_hung_up(stream) { Standing::Gone } else { Standing::Free }
}

/// `sandbox_check` is in no public header, so it is looked up, and its absence costs only this guard.
fn is_sandboxed(pid: u32) -> bool {
    type SandboxCheck = unsafe extern "C" fn(libc::pid_t, *const c_char, c_int, ...) -> c_int;
    // SAFETY: the symbol has this signature. With no operation, it says whether the process has a sandbox.
    unsafe {
        let symbol = libc::dlsym(libc::RTLD_DEFAULT, c"sandbox_check".as_ptr());
        if symbol.is_null() {
            return false;
        }
        let check = std::mem::transmute::<*mut libc::c_void, SandboxCheck>(symbol);
        check(pid.cast_signed(), std::ptr::null(), 0) == 1
    }
}

fn children_of(pid: u32) -> Vec<u32> {
    let mut children = vec![0_u32; MOST_LISTED];
    let bytes = size_of_val(&children[..]) as c_int;
    // SAFETY: the buffer has the size that is given.
    unsafe { libc::proc_listchildpids(pid.cast_signed(), children.as_mut_ptr().cast(), bytes) };
    children.retain(|child| *child != 0);
    children
}

fn holds_socket(pid: u32, ends: Ends) -> bool {
    let mut descriptors = vec![libc::proc_fdinfo { proc_fd: 0, proc_fdtype: 0 }; MOST_LISTED];
    let bytes = size_of_val(&descriptors[..]) as c_int;
    // SAFETY: the buffer has the size that is given.
    unsafe {
        libc::proc_pidinfo(
            pid.cast_signed(),
            libc::PROC_PIDLISTFDS,
            0,
            descriptors.as_mut_ptr().cast(),
            bytes,
        )
    };
    let mut sockets = descriptors.iter().filter(|it| it.proc_fdtype == libc::PROX_FDTYPE_SOCKET as u32);
    sockets.any(|socket| ports_of(pid, socket.proc_fd) == Some((ends.theirs.port(), ends.ours.port())))
}

/// The local and the foreign port of a TCP socket.
fn ports_of(pid: u32, descriptor: c_int) -> Option<(u16, u16)> {
    let mut info = [0_u8; SOCKET_INFO_BYTES];
    let (buffer, bytes) = (info.as_mut_ptr().cast(), SOCKET_INFO_BYTES as c_int);
    // SAFETY: the buffer has the size that is given.
    let filled =
        unsafe { libc::proc_pidfdinfo(pid.cast_signed(), descriptor, PROC_PIDFDSOCKETINFO, buffer, bytes) };
    let is_tcp = filled == bytes && info[KIND_AT..KIND_AT + 4] == SOCKINFO_TCP.to_ne_bytes();
    let port = |at: usize| u16::from_be_bytes([info[at], info[at + 1]]);
    is_tcp.then(|| (port(LOCAL_PORT_AT), port(FOREIGN_PORT_AT)))
}

fn has_hung_up(stream: &TcpStream) -> bool {
    // The state is the first byte of a `tcp_connection_info`, and the system copies only as much as is asked for.
    let mut state = TCPS_ESTABLISHED;
    let mut length: libc::socklen_t = 1;
    let (socket, buffer) = (stream.as_raw_fd(), (&raw mut state).cast());
    // SAFETY: the buffer has the size that is given.
    unsafe {
        libc::getsockopt(socket, libc::IPPROTO_TCP, libc::TCP_CONNECTION_INFO, buffer, &raw mut length)
    };
    state > TCPS_ESTABLISHED || stream.peer_addr().is_err()
}
