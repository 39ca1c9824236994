//! Looks one TCP socket up in Linux's table, as sock_diag(7) describes. Reading `/proc/net/tcp` would walk
//! the whole table, which takes milliseconds.

use std::net::{IpAddr, SocketAddr};

use rustix::net::{AddressFamily, RecvFlags, SendFlags, SocketFlags, SocketType, netlink};

use super::standing::Ends;

const SOCK_DIAG_BY_FAMILY: u16 = 20;
const NLM_F_REQUEST: u16 = 1;
const IPPROTO_TCP: u8 = 6;
const TCP_LISTEN: u8 = 10;
/// A socket that is bound to a device is found only under that device's number.
const ANY_DEVICE: u32 = 0;
const LOOPBACK_DEVICE: u32 = 1;

/// A `nlmsghdr` and an `inet_diag_req_v2`.
const REQUEST_BYTES: u32 = 72;
/// Places in the reply, which is a `nlmsghdr` and an `inet_diag_msg`.
const TYPE_AT: usize = 4;
const STATE_AT: usize = 17;
const INODE_AT: usize = 84;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Socket {
    Open {
        inode: u32,
    },
    /// No process holds it any longer.
    Closed,
    /// It is on another machine or in another network namespace, or this kernel does not say.
    Unseen,
}

pub fn callers_socket(ends: Ends) -> Socket {
    let found = [ANY_DEVICE, LOOPBACK_DEVICE].into_iter().find_map(|device| look_up(ends, device));
    found.unwrap_or(Socket::Unseen)
}

fn look_up(ends: Ends, device: u32) -> Option<Socket> {
    let (family, protocol) = (AddressFamily::NETLINK, Some(netlink::SOCK_DIAG));
    let kernel = rustix::net::socket_with(family, SocketType::DGRAM, SocketFlags::CLOEXEC, protocol).ok()?;
    rustix::net::send(&kernel, &request(ends, device), SendFlags::empty()).ok()?;
    // The kernel has answered by the time that `send` returns.
    let mut buffer = [0; 512];
    let (length, _) = rustix::net::recv(&kernel, &mut buffer, RecvFlags::DONTWAIT).ok()?;
    let reply = buffer.get(..length)?;
    let is_a_socket = reply.get(TYPE_AT..TYPE_AT + 2)? == SOCK_DIAG_BY_FAMILY.to_ne_bytes();
    // Where there is no such connection, the kernel offers whatever listens on that port.
    if !is_a_socket || *reply.get(STATE_AT)? == TCP_LISTEN {
        return None;
    }
    match u32::from_ne_bytes(reply.get(INODE_AT..INODE_AT + 4)?.try_into().ok()?) {
        0 => Some(Socket::Closed),
        inode => Some(Socket::Open { inode }),
    }
}

fn request(Ends { ours, theirs }: Ends, device: u32) -> Vec<u8> {
    let family = if theirs.is_ipv4() { AddressFamily::INET } else { AddressFamily::INET6 };
    let sequence_and_sender = [0; 8];
    let every_state = [0xff; 4];
    let no_cookie = [0xff; 8];
    let fields: [&[u8]; 12] = [
        &REQUEST_BYTES.to_ne_bytes(),
        &SOCK_DIAG_BY_FAMILY.to_ne_bytes(),
        &NLM_F_REQUEST.to_ne_bytes(),
        &sequence_and_sender,
        &[family.as_raw() as u8, IPPROTO_TCP, 0, 0],
        &every_state,
        &theirs.port().to_be_bytes(),
        &ours.port().to_be_bytes(),
        &padded(theirs),
        &padded(ours),
        &device.to_ne_bytes(),
        &no_cookie,
    ];
    fields.concat()
}

fn padded(address: SocketAddr) -> [u8; 16] {
    match address.ip() {
        IpAddr::V4(ip) => (u128::from(ip.to_bits()) << 96).to_be_bytes(),
        IpAddr::V6(ip) => ip.octets(),
    }
}
