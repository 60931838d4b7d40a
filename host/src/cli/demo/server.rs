//! Just enough HTTP to serve the demo site on loopback.

use std::io;

use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};

use super::{api, countries, members, shop};

pub struct Request {
    /// The path and the query.
    pub target: String,
    headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

impl Request {
    pub fn header(&self, name: &str) -> &str {
        self.headers.iter().find(|(found, _)| found.eq_ignore_ascii_case(name)).map_or("", |(_, value)| value)
    }
}

pub struct Reply {
    pub status: u16,
    pub headers: Vec<String>,
    pub body: String,
}

impl Reply {
    pub fn new(status: u16, content_type: &str, body: String) -> Self {
        Self { status, headers: vec![format!("Content-Type: {content_type}; charset=utf-8")], body }
    }

    pub fn page(title: &str, content: &str) -> Self {
        Self::new(200, "text/html", format!("<!doctype html>\n<title>{title}</title>\n<h1>{title}</h1>\n{content}\n"))
    }
}

pub async fn serve(listener: TcpListener) {
    while let Ok((stream, _)) = listener.accept().await {
        tokio::spawn(answer(stream));
    }
}

async fn answer(mut stream: TcpStream) -> io::Result<()> {
    let mut lines = BufReader::new((&mut stream).take(1 << 16)).lines();
    let target = lines.next_line().await?.unwrap_or_default().split(' ').nth(1).unwrap_or_default().to_owned();
    let mut request = Request { target, headers: Vec::new(), body: Vec::new() };
    while let Some((name, value)) = lines.next_line().await?.unwrap_or_default().split_once(':') {
        request.headers.push((name.to_owned(), value.trim().to_owned()));
    }
    let length = request.header("content-length").parse().unwrap_or(0);
    lines.into_inner().take(length).read_to_end(&mut request.body).await?;

    let reply =
        [shop::route, members::route, api::route, countries::route].into_iter().find_map(|route| route(&request));
    let Reply { status, headers, body } =
        reply.unwrap_or_else(|| Reply::new(404, "text/plain", "Not found".to_owned()));
    let head = format!("HTTP/1.1 {status} \r\n{}\r\nContent-Length: {}", headers.join("\r\n"), body.len());
    stream.write_all(format!("{head}\r\nConnection: close\r\n\r\n{body}").as_bytes()).await
}
