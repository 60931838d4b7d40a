//! `silkpen demo`: a small shop on loopback, and a crawl of it.

use anyhow::Result;
use clap::Parser;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};

use super::crawl::Crawl;
use super::{Outcome, tell};

/// Each fabric's name, Chinese name and price.
const FABRICS: [(&str, &str, &str); 12] = [
    ("Brocade", "织锦", "86.00"),
    ("Charmeuse", "素绉缎", "42.50"),
    ("Chiffon", "雪纺", "24.00"),
    ("Crepe de Chine", "双绉", "33.80"),
    ("Dupioni", "双宫绸", "38.00"),
    ("Gambiered gauze", "香云纱", "120.00"),
    ("Georgette", "乔其纱", "27.90"),
    ("Habotai", "电力纺", "18.50"),
    ("Organza", "欧根纱", "22.00"),
    ("Taffeta", "塔夫绸", "45.00"),
    ("Twill", "斜纹绸", "36.20"),
    ("Velvet", "丝绒", "64.00"),
];
const PER_PAGE: usize = 4;

const RULES: [&str; 10] = [
    "--each",
    ".fabric",
    "--field",
    "name=h2",
    "--field",
    "chinese=[lang=zh]",
    "--field",
    "price=.price",
    "--follow",
    "a.next",
];

/// Serve a small site on loopback, crawl it and show the items
#[derive(Debug, clap::Args)]
pub struct Demo {
    /// Only serve the site, on this port, to try your own spiders on
    #[arg(long, value_name = "PORT", num_args = 0..=1, default_missing_value = "8000")]
    serve: Option<u16>,
}

impl Demo {
    pub async fn run(self) -> Result<Outcome> {
        let listener = TcpListener::bind(("127.0.0.1", self.serve.unwrap_or(0))).await?;
        let url = format!("http://{}/", listener.local_addr()?);
        let server = tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                tokio::spawn(answer(stream));
            }
        });
        if self.serve.is_some() {
            tell(&format!("Serving a small shop at {url}. Ctrl-C stops it."));
            server.await?;
            return Ok(Outcome::Failure);
        }
        let quoted = RULES.map(|word| if word.contains('[') { format!("'{word}'") } else { word.to_owned() });
        tell(&format!("Serving a small shop, and crawling it with:\n\n  silkpen crawl {url} {}\n", quoted.join(" ")));
        Crawl::parse_from(["crawl", &url].into_iter().chain(RULES)).run().await
    }
}

async fn answer(mut stream: TcpStream) -> std::io::Result<()> {
    let mut lines = BufReader::new(&mut stream).lines();
    let request = lines.next_line().await?.unwrap_or_default();
    while lines.next_line().await?.is_some_and(|header| !header.is_empty()) {}
    let (status, body) = match request.split(' ').nth(1).and_then(page) {
        Some(body) => ("200 OK", body),
        None => ("404 Not Found", "Not found".to_owned()),
    };
    let head = format!("HTTP/1.1 {status}\r\nContent-Type: text/html; charset=utf-8\r\nContent-Length: {}", body.len());
    stream.write_all(format!("{head}\r\nConnection: close\r\n\r\n{body}").as_bytes()).await
}

fn page(path: &str) -> Option<String> {
    let html =
        |title: &str, content: &str| format!("<!doctype html>\n<title>{title}</title>\n<h1>{title}</h1>\n{content}\n");
    if let Some(number) = path.strip_prefix("/fabric/") {
        let (name, chinese, price) = FABRICS.get(number.parse::<usize>().ok()?)?;
        return Some(html(
            name,
            &format!("<p lang=zh>{chinese}</p>\n<p class=price>{price}</p>\n<a href=/>All fabrics</a>"),
        ));
    }
    let number: usize = if path == "/" { 1 } else { path.strip_prefix("/page/")?.parse().ok()? };
    let listed = FABRICS.chunks(PER_PAGE).nth(number.checked_sub(1)?)?;
    let mut content = String::new();
    for ((name, chinese, price), id) in listed.iter().zip((number - 1) * PER_PAGE..) {
        content += &format!(
            "<article class=fabric><h2><a href=/fabric/{id}>{name}</a></h2><p lang=zh>{chinese}</p><p class=price>{price}</p></article>\n"
        );
    }
    if number * PER_PAGE < FABRICS.len() {
        content += &format!("<a class=next href=/page/{}>Next</a>", number + 1);
    }
    Some(html(&format!("Silks, page {number}"), &content))
}
