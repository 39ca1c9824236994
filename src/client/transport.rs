//! One HTTP request on one direct connection. No proxy is ever consulted.

use std::io::ErrorKind;
use std::time::Duration;

use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper::header::{AUTHORIZATION, CONTENT_TYPE, HOST};
use hyper::{Request, StatusCode, Uri};
use hyper_util::rt::TokioIo;
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use tokio::net::TcpStream;

use super::error::{ClientError, ClientResult};

/// A bridge that is waiting for a task sends something every 20 s, however long the wait.
const LONGEST_SILENCE: Duration = Duration::from_secs(90);

/// Little more than must be encoded, since a long `PATH` has to fit the bridge's limit on headers.
const NOT_IN_A_HEADER: &AsciiSet = &CONTROLS.add(b'%').add(b' ');

pub struct Reply {
    pub status: StatusCode,
    body: Incoming,
}

impl Reply {
    pub async fn chunk(&mut self) -> ClientResult<Option<Bytes>> {
        let frame = unless_silent(self.body.frame()).await?.transpose().map_err(cut_off)?;
        Ok(frame.map(|frame| frame.into_data().unwrap_or_default()))
    }

    pub async fn bytes(mut self) -> ClientResult<Vec<u8>> {
        let mut bytes = Vec::new();
        while let Some(chunk) = self.chunk().await? {
            bytes.extend_from_slice(&chunk);
        }
        Ok(bytes)
    }
}

pub struct Post {
    pub token: String,
    /// Their values can be any text.
    pub headers: Vec<(&'static str, String)>,
    pub body: String,
}

/// A POST, or else a GET.
pub async fn send(url: &str, post: Option<Post>) -> ClientResult<Reply> {
    let unusable =
        || ClientError::Setup(format!("{url} is not an http:// URL; the bridge does not speak TLS"));
    let uri = url.parse::<Uri>().ok().filter(|uri| uri.scheme_str() == Some("http")).ok_or_else(unusable)?;
    let authority = uri.authority().ok_or_else(unusable)?;
    let request = Request::builder().uri(uri.path()).header(HOST, authority.as_str());
    let request = match post {
        None => request.body(Full::default()),
        Some(Post { token, headers, body }) => headers
            .iter()
            .fold(request, |request, (name, text)| {
                request.header(*name, utf8_percent_encode(text, NOT_IN_A_HEADER).to_string())
            })
            .method("POST")
            .header(AUTHORIZATION, format!("Bearer {token}"))
            .header(CONTENT_TYPE, "application/json")
            .body(Full::<Bytes>::from(body)),
    };
    let request = request
        .map_err(|_| ClientError::Setup("the token holds a line break or a control character".into()))?;
    let address = (authority.host().trim_matches(['[', ']']), authority.port_u16().unwrap_or(80));
    let stream = TcpStream::connect(address).await.map_err(|error| match error.kind() {
        ErrorKind::ConnectionRefused => ClientError::Refused(error.to_string()),
        _ => ClientError::Unreachable(format!("cannot reach {url}: {error}")),
    })?;
    let _ = stream.set_nodelay(true);
    let (mut sender, connection) =
        hyper::client::conn::http1::handshake(TokioIo::new(stream)).await.map_err(cut_off)?;
    tokio::spawn(connection);
    let (head, body) = unless_silent(sender.send_request(request)).await?.map_err(cut_off)?.into_parts();
    Ok(Reply { status: head.status, body })
}

async fn unless_silent<T>(read: impl Future<Output = T>) -> ClientResult<T> {
    let silent = |_| {
        let seconds = LONGEST_SILENCE.as_secs();
        ClientError::Unreachable(format!(
            "the bridge has been silent for {seconds} s; the request may have arrived, so see `dsh-rpc tasks list`"
        ))
    };
    tokio::time::timeout(LONGEST_SILENCE, read).await.map_err(silent)
}

fn cut_off(error: hyper::Error) -> ClientError {
    ClientError::Unreachable(format!(
        "the connection broke ({error}); the request may have arrived, so see `dsh-rpc tasks list`"
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_client_gives_up_on_silence_and_not_on_a_long_wait() {
        for _heartbeat in 0..1000 {
            assert!(unless_silent(tokio::time::sleep(Duration::from_secs(20))).await.is_ok());
        }
        let mute = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let reply = send(&format!("http://{}/", mute.local_addr().unwrap()), None).await;
        assert!(matches!(reply, Err(ClientError::Unreachable(why)) if why.contains("silent for 90 s")));
    }
}
