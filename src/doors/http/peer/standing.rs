//! What is known of the other end of a connection.

use std::net::{IpAddr, SocketAddr};

use tokio::net::TcpStream;

#[derive(Clone, Copy, Debug)]
pub struct Peer {
    pub address: IpAddr,
    pub standing: Standing,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    /// It is outside DSH's sandbox, or cannot be seen, as in a container or on another machine.
    Free,
    Confined,
    /// It let go of the connection before it could be identified, as a confined command might on purpose.
    Gone,
}

impl Standing {
    /// Why this caller may not use a token that stands for the user.
    pub fn objection(self) -> Option<&'static str> {
        match self {
            Self::Free => None,
            Self::Confined => Some(
                "a command that DSH has confined may not use this token; use the credential in DSH_RPC_SESSION",
            ),
            Self::Gone => Some("the caller left before it could be identified; wait for the reply"),
        }
    }
}

/// The two addresses of a connection. IPv4 is written as IPv4, whichever kind of socket carries it.
#[derive(Clone, Copy)]
pub struct Ends {
    pub ours: SocketAddr,
    pub theirs: SocketAddr,
}

impl Ends {
    /// `None` once the caller has reset the connection.
    pub fn of(stream: &TcpStream) -> Option<Self> {
        let plain = |address: SocketAddr| SocketAddr::new(address.ip().to_canonical(), address.port());
        Some(Self { ours: plain(stream.local_addr().ok()?), theirs: plain(stream.peer_addr().ok()?) })
    }
}
