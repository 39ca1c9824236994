//! Accepts connections until the plugin unloads.

use std::convert::Infallible;
use std::io;
use std::net::{IpAddr, SocketAddr};
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::io::AsyncWriteExt;
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use super::messages::{JSON, READ_TIMEOUT, Request, Response};
use super::peer::{Peer, standing_of};
use crate::home::Home;
use crate::lifetime::Lifetime;

const LARGEST_HEAD: usize = 64 << 10;

/// The unprivileged ports that the Fetch standard refuses to dial.
const FETCH_REFUSES: [u16; 19] = [
    1719, 1720, 1723, 2049, 3659, 4045, 4190, 5060, 5061, 6000, 6566, 6665, 6666, 6667, 6668, 6669, 6679,
    6697, 10080,
];

/// Port 0 takes any that `fetch` will dial. Must be called inside the runtime.
pub fn bind(address: IpAddr, port: u16) -> io::Result<TcpListener> {
    // Holding a refused port keeps the system from offering it again.
    let mut refused = Vec::new();
    loop {
        let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
        // On Windows this option would let another program share the port.
        socket.set_reuseaddr(cfg!(unix))?;
        socket.bind(SocketAddr::new(address, port))?;
        if port != 0 || !FETCH_REFUSES.contains(&socket.local_addr()?.port()) {
            return socket.listen(1024);
        }
        refused.push(socket);
    }
}

pub struct Listener {
    pub socket: TcpListener,
    pub most_connections: usize,
    /// The body of the 503 that a connection past the limit gets.
    pub overloaded: String,
    pub lifetime: Lifetime,
    /// A caller is confined if a DSH on this home has put it in its sandbox.
    pub home: Home,
}

impl Listener {
    /// `handle`'s future is dropped when its caller disconnects.
    pub fn serve<F>(self, handle: impl Fn(Request, Peer) -> F + Clone + Send + 'static)
    where
        F: Future<Output = Response> + Send + 'static,
    {
        self.lifetime.workers.clone().spawn(async move {
            let room = Arc::new(Semaphore::new(self.most_connections.min(Semaphore::MAX_PERMITS)));
            while let Some(accepted) = self.lifetime.shutdown.run_until_cancelled(self.socket.accept()).await
            {
                let Ok((stream, address)) = accepted else {
                    // Out of descriptors, most likely. Retrying at once would spin.
                    tokio::time::sleep(Duration::from_millis(50)).await;
                    continue;
                };
                let Ok(place) = room.clone().try_acquire_owned() else {
                    self.turn_away(stream).await;
                    continue;
                };
                let (handle, shutdown) = (handle.clone(), self.lifetime.shutdown.clone());
                let home = self.home.clone();
                self.lifetime.workers.spawn(async move {
                    let standing = standing_of(&stream, &host_pids(&home)).await;
                    let peer = Peer { address: address.ip(), standing };
                    converse(stream, move |request| handle(request, peer), &shutdown).await;
                    drop(place);
                });
            }
        });
    }

    async fn turn_away(&self, mut stream: TcpStream) {
        let (body, length) = (&self.overloaded, self.overloaded.len());
        let reply = format!(
            "HTTP/1.1 503 Service Unavailable\r\ncontent-type: {JSON}\r\ncontent-length: {length}\r\nconnection: close\r\n\r\n{body}"
        );
        // Closing with the request unread would reset the connection before the reply is seen.
        let refusal = async {
            stream.write_all(reply.as_bytes()).await?;
            stream.shutdown().await?;
            tokio::io::copy(&mut stream, &mut tokio::io::sink()).await
        };
        let _ = tokio::time::timeout(Duration::from_millis(20), refusal).await;
    }
}

/// The id of a host in another container would name some other process here.
fn host_pids(home: &Home) -> Vec<u32> {
    let own_namespace = std::fs::read_link("/proc/self/ns/pid").ok();
    let hosts = home.live_instances().into_iter();
    hosts.filter(|host| host.pid_namespace == own_namespace).map(|host| host.pid).collect()
}

async fn converse<F>(stream: TcpStream, handle: impl Fn(Request) -> F, shutdown: &CancellationToken)
where
    F: Future<Output = Response>,
{
    let _ = stream.set_nodelay(true);
    let service = service_fn(move |request| {
        // Boxed, so that an idle connection does not carry the room for a request.
        let response = Box::pin(handle(request));
        async { Ok::<_, Infallible>(response.await) }
    });
    let mut builder = http1::Builder::new();
    builder.timer(TokioTimer::new()).header_read_timeout(READ_TIMEOUT).max_buf_size(LARGEST_HEAD);
    let mut connection = pin!(builder.serve_connection(TokioIo::new(stream), service));
    // An error here is the peer's going away, and concerns nobody else.
    if shutdown.run_until_cancelled(connection.as_mut()).await.is_none() {
        connection.as_mut().graceful_shutdown();
        let _ = connection.await;
    }
}
