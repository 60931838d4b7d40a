//! Asks a proxy something that it answers itself. No site takes part, so a failure is the proxy's alone.

use std::io;
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::config::{ProxyProtocol, ProxyUrl};

pub const BAD_LOGIN: &str = "it refuses the user and password, or the lack of them";

pub enum Pulse {
    Sound,
    /// Its answer looks wrong, but may be only its way with a request that leads nowhere.
    Odd(&'static str),
    Dead(String),
}

pub async fn probe(proxy: &ProxyUrl, patience: Duration) -> Pulse {
    match tokio::time::timeout(patience, greet(proxy)).await {
        Ok(Ok(pulse)) => pulse,
        Ok(Err(error)) => Pulse::Dead(format!("can't connect: {error}")),
        Err(_) => {
            Pulse::Dead(format!("it gave no answer in {} (`proxy.timeout`)", humantime::format_duration(patience)))
        }
    }
}

async fn greet(proxy: &ProxyUrl) -> io::Result<Pulse> {
    let mut stream = TcpStream::connect(&proxy.address).await?;
    let (greeting, length) = match proxy.protocol {
        // RFC 1928: version 5, and two ways to log in, which are none and a password.
        ProxyProtocol::Socks5 => (vec![5, 2, 0, 2], 2),
        // RFC 9110: the target `*` is the server itself.
        ProxyProtocol::Http => {
            let login = proxy.login.as_ref().map(|(user, password)| {
                format!("Proxy-Authorization: Basic {}\r\n", BASE64_STANDARD.encode(format!("{user}:{password}")))
            });
            let (host, login) = (&proxy.address, login.unwrap_or_default());
            let request =
                format!("OPTIONS * HTTP/1.1\r\nHost: {host}\r\nMax-Forwards: 0\r\n{login}Connection: close\r\n\r\n");
            (request.into_bytes(), "HTTP/1.1 200".len())
        }
    };
    let mut answer = vec![0; length];
    if stream.write_all(&greeting).await.is_err() || stream.read_exact(&mut answer).await.is_err() {
        return Ok(Pulse::Odd("it closes connections without an answer"));
    }
    Ok(match (proxy.protocol, &answer[..]) {
        (ProxyProtocol::Socks5, [5, _]) => Pulse::Sound,
        (ProxyProtocol::Socks5, _) => Pulse::Dead("it doesn't speak SOCKS5".into()),
        (ProxyProtocol::Http, line) if !line.starts_with(b"HTTP/") => Pulse::Odd("it doesn't speak HTTP"),
        (ProxyProtocol::Http, [.., b'4', b'0', b'1' | b'7']) => Pulse::Odd(BAD_LOGIN),
        (ProxyProtocol::Http, _) => Pulse::Sound,
    })
}
