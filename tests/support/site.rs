//! A web server that answers with whatever bytes a test wants, and records what it was asked.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

#[derive(Debug, Clone)]
pub struct Hit {
    pub at: Instant,
    pub method: String,
    pub target: String,
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
    /// How often this target was asked for before.
    pub nth: usize,
}

impl Hit {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(found, _)| found.eq_ignore_ascii_case(name)).map(|(_, value)| value.as_str())
    }
}

type Script = Box<dyn FnOnce(&mut dyn Write) -> io::Result<()>>;

pub enum Reply {
    Whole {
        status: u16,
        headers: Vec<Vec<u8>>,
        body: Vec<u8>,
    },
    /// Writes the response itself. The connection is closed after it.
    Script(Script),
}

impl Reply {
    pub fn new(status: u16, body: impl AsRef<[u8]>) -> Self {
        Self::Whole { status, headers: Vec::new(), body: body.as_ref().to_vec() }
    }

    pub fn html(body: impl AsRef<[u8]>) -> Self {
        Self::new(200, body).header("Content-Type: text/html")
    }

    pub fn missing() -> Self {
        Self::new(404, "not here")
    }

    pub fn script(script: impl FnOnce(&mut dyn Write) -> io::Result<()> + 'static) -> Self {
        Self::Script(Box::new(script))
    }

    pub fn header(mut self, line: impl AsRef<[u8]>) -> Self {
        if let Self::Whole { headers, .. } = &mut self {
            headers.push(line.as_ref().to_vec());
        }
        self
    }
}

pub fn page(title: &str, links: impl IntoIterator<Item = impl AsRef<str>>) -> Reply {
    let links: String = links.into_iter().map(|link| format!("<a href=\"{}\">link</a>", link.as_ref())).collect();
    Reply::html(format!("<!doctype html><meta charset=utf-8><title>{title}</title>{links}"))
}

pub fn redirect(status: u16, to: &str) -> Reply {
    Reply::new(status, "").header(format!("Location: {to}"))
}

#[derive(Default)]
struct Record {
    hits: Vec<Hit>,
    counts: std::collections::HashMap<String, usize>,
}

pub struct Site {
    /// Ends with a slash.
    pub url: String,
    /// As `address:port`.
    pub host: String,
    record: Arc<Mutex<Record>>,
}

impl Site {
    /// A site with no robots.txt.
    pub fn new(route: impl Fn(&Hit) -> Reply + Send + Sync + 'static) -> Self {
        Self::raw("127.0.0.1", move |hit| if hit.target == "/robots.txt" { Reply::missing() } else { route(hit) })
    }

    pub fn raw(address: &str, route: impl Fn(&Hit) -> Reply + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind((address, 0)).unwrap();
        let host = listener.local_addr().unwrap().to_string();
        let (route, record) = (Arc::new(route), Arc::<Mutex<Record>>::default());
        let site = Self { url: format!("http://{host}/"), host, record: record.clone() };
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (route, record) = (route.clone(), record.clone());
                std::thread::spawn(move || converse(stream, &*route, &record));
            }
        });
        site
    }

    /// Pages titled 0 to `count - 1`, in which each leads to the next two of a binary tree, and back.
    pub fn tree(count: usize) -> Self {
        Self::new(move |hit| tree_page(hit, count))
    }

    /// A tree whose pages each take `pause`. The last is held back until the flag is set, so that a crawl can't finish
    /// before a test is ready.
    pub fn gated_tree(count: usize, pause: Duration) -> (Self, Arc<AtomicBool>) {
        let gate = Arc::new(AtomicBool::new(false));
        let is_open = gate.clone();
        let site = Self::new(move |hit| {
            while hit.target == format!("/{}", count - 1) && !is_open.load(Ordering::SeqCst) {
                std::thread::sleep(Duration::from_millis(20));
            }
            std::thread::sleep(pause);
            tree_page(hit, count)
        });
        (site, gate)
    }

    /// All requests but those for robots.txt.
    pub fn hits(&self) -> Vec<Hit> {
        self.record.lock().unwrap().hits.iter().filter(|hit| hit.target != "/robots.txt").cloned().collect()
    }

    /// The time between each two of `hits`.
    pub fn gaps(&self) -> Vec<Duration> {
        self.hits().windows(2).map(|pair| pair[1].at - pair[0].at).collect()
    }

    pub fn hit_count(&self) -> usize {
        self.record.lock().unwrap().hits.len()
    }

    pub fn asked(&self) -> Vec<String> {
        let mut asked: Vec<_> = self.hits().into_iter().map(|hit| hit.target).collect();
        asked.sort();
        asked
    }
}

pub fn tree_page(hit: &Hit, count: usize) -> Reply {
    let number: usize = hit.target[1..].parse().unwrap_or(0);
    let links = [number * 2 + 1, number * 2 + 2, number / 2].into_iter().filter(|next| *next < count);
    page(&number.to_string(), links.map(|next| if next == 0 { "/".to_owned() } else { format!("/{next}") }))
}

fn converse(stream: impl Read + Write, route: &dyn Fn(&Hit) -> Reply, record: &Mutex<Record>) -> io::Result<()> {
    let mut stream = BufReader::new(stream);
    loop {
        let lines = (&mut stream).split(b'\n').map_while(Result::ok);
        let mut lines =
            lines.map(|line| String::from_utf8_lossy(&line).trim().to_owned()).take_while(|line| !line.is_empty());
        let Some(request) = lines.next() else { return Ok(()) };
        let mut words = request.split(' ').map(str::to_owned);
        let (method, target) = (words.next().unwrap_or_default(), words.next().unwrap_or_default());
        let headers = lines
            .filter_map(|line| line.split_once(':').map(|(name, value)| (name.into(), value.trim().into())))
            .collect();
        let mut hit = Hit { at: Instant::now(), method, target, headers, body: Vec::new(), nth: 0 };
        hit.body = vec![0; hit.header("content-length").map_or(0, |length| length.parse().unwrap())];
        stream.read_exact(&mut hit.body)?;
        {
            let mut record = record.lock().unwrap();
            let count = record.counts.entry(hit.target.clone()).or_default();
            hit.nth = std::mem::replace(count, *count + 1);
            record.hits.push(hit.clone());
        }
        match route(&hit) {
            Reply::Script(script) => return script(stream.get_mut()),
            Reply::Whole { status, mut headers, body } => {
                headers.insert(0, format!("HTTP/1.1 {status} X\r\nContent-Length: {}", body.len()).into());
                headers.extend([Vec::new(), if hit.method == "HEAD" { Vec::new() } else { body }]);
                stream.get_mut().write_all(&headers.join(&b"\r\n"[..]))?;
            }
        }
    }
}

/// A page with no links.
pub fn leaf(title: &str) -> Reply {
    page(title, [""; 0])
}
