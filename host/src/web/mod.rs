//! The dashboard, its JSON API and the metrics. They show and steer spiders through `control`, as the commands do.

mod api;
mod guard;
mod metrics;

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use axum::Router;
use axum::http::header::CONTENT_TYPE;
use axum::http::{StatusCode, Uri};
use axum::middleware::{from_fn_with_state, map_response};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use include_dir::{Dir, include_dir};
use tokio::net::TcpListener;
use tokio::sync::Semaphore;

use self::api::Refusal;
use self::guard::Guard;
use crate::config::Usage;
use crate::control::Fleet;

static PAGE: Dir = include_dir!("$CARGO_MANIFEST_DIR/src/web/page");

/// Clients get no more of the open files that the crawl needs, and a silent one doesn't keep its own for long.
const CONNECTIONS: usize = 64;
const SILENCE: Duration = Duration::from_secs(10);

pub struct Server {
    listener: TcpListener,
    guard: Guard,
}

impl Server {
    /// `address` is `HOST:PORT`, or a port on loopback.
    pub async fn bind(address: &str) -> Result<Self> {
        let address = match address.trim_start_matches(':').parse::<u16>() {
            Ok(port) => SocketAddr::from(([127, 0, 0, 1], port)),
            Err(_) => {
                let found = tokio::net::lookup_host(address).await.ok().and_then(|mut found| found.next());
                found.ok_or_else(|| {
                    Usage(format!("--listen takes a port or an address such as 127.0.0.1:8080, not {address:?}"))
                })?
            }
        };
        let guard = Guard::new(address.ip())?;
        let listener = TcpListener::bind(address).await.with_context(|| format!("can't listen on {address}"))?;
        Ok(Self { listener, guard })
    }

    pub fn url(&self) -> Result<String> {
        Ok(format!("http://{}/", self.listener.local_addr()?))
    }

    pub async fn serve(self, fleet: Arc<Fleet>) {
        let guarded = Router::new().nest("/api", api::routes()).route("/metrics", get(metrics::show));
        let router = guarded
            .route_layer(from_fn_with_state(Arc::new(self.guard), guard::admit))
            .route("/healthz", get("ok\n"))
            .fallback(get(file))
            .method_not_allowed_fallback(async || {
                Refusal(StatusCode::METHOD_NOT_ALLOWED, "this path takes another method".into())
            })
            .layer(map_response(guard::harden))
            .with_state(fleet.clone());
        tokio::join!(accept(self.listener, router), fleet.keep_sampling());
    }
}

async fn accept(listener: TcpListener, router: Router) {
    let places = Arc::new(Semaphore::new(CONNECTIONS));
    while let Ok(place) = places.clone().acquire_owned().await {
        let Ok((stream, _)) = listener.accept().await else {
            // Open files may have run out, and asking again at once would spin.
            tokio::time::sleep(Duration::from_millis(100)).await;
            continue;
        };
        let mut http = http1::Builder::new();
        http.timer(TokioTimer::new()).header_read_timeout(SILENCE);
        let connection = http.serve_connection(TokioIo::new(stream), TowerToHyperService::new(router.clone()));
        tokio::spawn(async move { (connection.await, place) });
    }
}

/// The page's files hold no data, so they need no token.
async fn file(uri: Uri) -> Result<Response, Refusal> {
    let name = Some(uri.path().trim_start_matches('/')).filter(|name| !name.is_empty()).unwrap_or("index.html");
    let file = PAGE.get_file(name).ok_or_else(|| Refusal(StatusCode::NOT_FOUND, "there is no such path".into()))?;
    let content_type = match name.rsplit('.').next() {
        Some("js") => "text/javascript; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "text/html; charset=utf-8",
    };
    Ok(([(CONTENT_TYPE, content_type)], file.contents()).into_response())
}
