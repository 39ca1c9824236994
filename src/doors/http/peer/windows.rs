//! On Windows, the table of connections names each one's process, and DSH's sandbox shows in that process's
//! token: it is restricted, and of low integrity. A child inherits both, and can shed neither.

use std::io;
use std::net::{IpAddr, SocketAddr};
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::ptr::null_mut;

use tokio::net::TcpStream;
use windows_sys::Win32::Foundation::{ERROR_INSUFFICIENT_BUFFER, ERROR_INVALID_PARAMETER, NO_ERROR};
use windows_sys::Win32::NetworkManagement::IpHelper::{
    GetExtendedTcpTable, MIB_TCP_STATE_TIME_WAIT, MIB_TCP6ROW_OWNER_PID, MIB_TCPROW_OWNER_PID,
    TCP_TABLE_OWNER_PID_CONNECTIONS,
};
use windows_sys::Win32::Networking::WinSock::{AF_INET, AF_INET6};
use windows_sys::Win32::Security::{
    GetTokenInformation, IsTokenRestricted, IsWellKnownSid, TOKEN_MANDATORY_LABEL, TOKEN_QUERY,
    TokenIntegrityLevel, WinLowLabelSid, WinUntrustedLabelSid,
};
use windows_sys::Win32::System::Threading::{
    OpenProcess, OpenProcessToken, PROCESS_QUERY_LIMITED_INFORMATION,
};

use super::standing::{Ends, Standing};

/// The table can grow between the call that gives its size and the one that reads it.
const MOST_READS: usize = 4;
const FIRST_GUESS_WORDS: usize = 8 << 10;

pub struct Connection {
    local: SocketAddr,
    remote: SocketAddr,
    is_closed: bool,
    pub pid: u32,
}

/// A token does not say which DSH made it, so the sandbox of any DSH counts.
pub async fn standing_of(stream: &TcpStream, _hosts: &[u32]) -> Standing {
    let Some(ends) = Ends::of(stream) else { return Standing::Gone };
    match callers_connection(ends) {
        Some(Connection { is_closed: true, .. }) => Standing::Gone,
        Some(Connection { pid, .. }) if pid != 0 => standing_of_process(pid),
        _ => Standing::Free,
    }
}

pub fn callers_connection(ends: Ends) -> Option<Connection> {
    let is_callers = |it: &Connection| it.local == ends.theirs && it.remote == ends.ours;
    // An IPv6 socket can carry IPv4.
    ipv4_connections().find(is_callers).or_else(|| ipv6_connections().find(is_callers))
}

fn ipv4_connections() -> impl Iterator<Item = Connection> {
    // SAFETY: these are the rows of this family's table.
    let rows = unsafe { table::<MIB_TCPROW_OWNER_PID>(AF_INET) };
    rows.into_iter().map(|row| Connection {
        local: address(row.dwLocalAddr.to_ne_bytes().into(), row.dwLocalPort),
        remote: address(row.dwRemoteAddr.to_ne_bytes().into(), row.dwRemotePort),
        is_closed: row.dwState == MIB_TCP_STATE_TIME_WAIT as u32,
        pid: row.dwOwningPid,
    })
}

fn ipv6_connections() -> impl Iterator<Item = Connection> {
    // SAFETY: these are the rows of this family's table.
    let rows = unsafe { table::<MIB_TCP6ROW_OWNER_PID>(AF_INET6) };
    rows.into_iter().map(|row| Connection {
        local: address(row.ucLocalAddr.into(), row.dwLocalPort),
        remote: address(row.ucRemoteAddr.into(), row.dwRemotePort),
        is_closed: row.dwState == MIB_TCP_STATE_TIME_WAIT as u32,
        pid: row.dwOwningPid,
    })
}

/// The port is in network order, in the low half.
fn address(ip: IpAddr, port: u32) -> SocketAddr {
    SocketAddr::new(ip.to_canonical(), u16::from_be(port as u16))
}

/// Empty if it cannot be read.
///
/// # Safety
/// `Row` must be the row that Windows gives for this family.
unsafe fn table<Row: Copy>(family: u16) -> Vec<Row> {
    let mut words = vec![0_u32; FIRST_GUESS_WORDS];
    for _ in 0..MOST_READS {
        let mut bytes = size_of_val(&words[..]) as u32;
        let (buffer, class) = (words.as_mut_ptr().cast(), TCP_TABLE_OWNER_PID_CONNECTIONS);
        // SAFETY: the buffer has the size that is given.
        match unsafe { GetExtendedTcpTable(buffer, &raw mut bytes, 0, family.into(), class, 0) } {
            NO_ERROR => {
                let (count, rows) = (words[0] as usize, &words[1..]);
                let count = count.min(size_of_val(rows) / size_of::<Row>());
                // SAFETY: the rows follow their count, lie within the buffer, and are aligned as a `u32` is.
                return unsafe { std::slice::from_raw_parts(rows.as_ptr().cast::<Row>(), count) }.to_vec();
            }
            ERROR_INSUFFICIENT_BUFFER => {
                words.resize(bytes as usize / size_of::<u32>() + FIRST_GUESS_WORDS, 0)
            }
            _ => break,
        }
    }
    Vec::new()
}

pub fn standing_of_process(pid: u32) -> Standing {
    match token_of(pid) {
        Ok(token) if is_restricted(&token) && is_of_low_integrity(&token) => Standing::Confined,
        // That is how Windows says that there is no such process.
        Err(error) if error.raw_os_error() == Some(ERROR_INVALID_PARAMETER as i32) => Standing::Gone,
        _ => Standing::Free,
    }
}

fn token_of(pid: u32) -> io::Result<OwnedHandle> {
    // SAFETY: each handle is checked, and then has one owner.
    unsafe {
        let process = OpenProcess(PROCESS_QUERY_LIMITED_INFORMATION, 0, pid);
        if process.is_null() {
            return Err(io::Error::last_os_error());
        }
        let process = OwnedHandle::from_raw_handle(process);
        let mut token = null_mut();
        if OpenProcessToken(process.as_raw_handle(), TOKEN_QUERY, &raw mut token) == 0 {
            return Err(io::Error::last_os_error());
        }
        Ok(OwnedHandle::from_raw_handle(token))
    }
}

fn is_restricted(token: &OwnedHandle) -> bool {
    // SAFETY: the handle is open.
    unsafe { IsTokenRestricted(token.as_raw_handle()) != 0 }
}

/// A restricted token alone may be the sandbox of an agent that the user wants to delegate to DSH.
fn is_of_low_integrity(token: &OwnedHandle) -> bool {
    // Room for the label and the SID that it points to.
    let mut words = [0_usize; 16];
    let mut bytes = size_of_val(&words) as u32;
    let buffer = words.as_mut_ptr();
    // SAFETY: the buffer has the size that is given, is aligned as the label is, and is read only once filled.
    unsafe {
        if GetTokenInformation(
            token.as_raw_handle(),
            TokenIntegrityLevel,
            buffer.cast(),
            bytes,
            &raw mut bytes,
        ) == 0
        {
            return false;
        }
        let level = (*buffer.cast::<TOKEN_MANDATORY_LABEL>()).Label.Sid;
        IsWellKnownSid(level, WinLowLabelSid) != 0 || IsWellKnownSid(level, WinUntrustedLabelSid) != 0
    }
}
