//! The JSON API.

use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::rejection::{BytesRejection, QueryRejection};
use axum::extract::{DefaultBodyLimit, FromRequestParts, Path, Query, State};
use axum::http::StatusCode;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::control::{Access, Control, Detail, Fleet, Member, Pusher};
use crate::observe::{NODE, shortened};

/// The most points in a history, in the list and for one spider.
const SPARKLINE: usize = 60;
const CHART: usize = 240;
const FAILURES: usize = 100;
const MAX_PUSH: usize = 16 << 20;
const REFUSALS: usize = 100;

pub struct Refusal(pub StatusCode, pub String);

type Answer = Result<Json<Value>, Refusal>;

/// The spider that the path names.
struct Named(Arc<Member>);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Page {
    #[serde(default)]
    after: u64,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Choice {
    reason: Option<String>,
}

pub fn routes() -> Router<Arc<Fleet>> {
    Router::new()
        .route("/spiders", get(list))
        .route("/spiders/{name}", get(detail))
        .route("/spiders/{name}/failures", get(failures))
        .route("/spiders/{name}/start", post(start))
        .route("/spiders/{name}/pause", post(|spider| set_paused(spider, true)))
        .route("/spiders/{name}/resume", post(|spider| set_paused(spider, false)))
        .route("/spiders/{name}/retry", post(retry))
        .route("/spiders/{name}/push", post(push).layer(DefaultBodyLimit::max(MAX_PUSH)))
}

async fn list(State(fleet): State<Arc<Fleet>>) -> Json<Value> {
    let spiders = fleet.overviews(SPARKLINE).await;
    Json(
        json!({ "now": jiff::Timestamp::now(), "node": *NODE, "version": env!("CARGO_PKG_VERSION"), "spiders": spiders }),
    )
}

async fn detail(Named(member): Named) -> Json<Detail> {
    Json(member.detail(CHART).await)
}

async fn failures(spider: Named, page: Result<Query<Page>, QueryRejection>) -> Answer {
    let after = page?.after;
    let list = |control: Arc<Control>| async move {
        let kept = control.store.failures(after).await?;
        let shown: Vec<_> = kept.iter().take(FAILURES).map(|failure| control.describe_failure(failure)).collect();
        let next = shown.last().filter(|_| kept.len() > FAILURES).map(|last| last.id);
        Ok(json!({ "failures": shown, "next": next }))
    };
    spider.with(Access::Look, list).await
}

async fn start(spider: Named) -> Answer {
    spider.with(Access::Create, |control| async move { Ok(json!({ "started": control.start().await? })) }).await
}

async fn set_paused(spider: Named, is_paused: bool) -> Answer {
    let set = |control: Arc<Control>| async move { Ok(json!({ "changed": control.set_paused(is_paused).await? })) };
    spider.with(Access::Create, set).await
}

async fn retry(spider: Named, choice: Result<Query<Choice>, QueryRejection>) -> Answer {
    let reasons = Vec::from_iter(choice?.0.reason);
    spider.with(Access::Look, |control| async move { Ok(json!({ "retried": control.retry(&reasons).await? })) }).await
}

async fn push(spider: Named, body: Result<Bytes, BytesRejection>) -> Answer {
    let body = body.map_err(|rejection| match rejection.status() {
        status @ StatusCode::PAYLOAD_TOO_LARGE => Refusal(
            status,
            format!("a push takes up to {} MiB. Send it in parts, or use `silkpen push`", MAX_PUSH >> 20),
        ),
        status => Refusal(status, rejection.body_text()),
    })?;
    let push = |control: Arc<Control>| async move {
        let (mut pusher, refusals) = (Pusher::new(&control), Mutex::new(Vec::new()));
        let done = pusher.list(&body[..], |line, refusal| {
            let mut refusals = refusals.lock();
            if refusals.len() < REFUSALS {
                let message = control.config.secrets.hide(&refusal.message);
                refusals.push(json!({ "line": line, "message": shortened(&message, 500) }));
            }
        });
        done.await?;
        let total = pusher.total;
        Ok(json!({ "pushed": total.pushed, "set_aside": total.set_aside, "refusals": refusals.into_inner() }))
    };
    spider.with(Access::Create, push).await
}

impl Named {
    async fn with<F>(self, access: Access, act: impl FnOnce(Arc<Control>) -> F) -> Answer
    where
        F: Future<Output = anyhow::Result<Value>>,
    {
        let Self(member) = self;
        let acted = async { act(member.control(access).await?).await }.await;
        acted.map(Json).map_err(|error| {
            Refusal(StatusCode::SERVICE_UNAVAILABLE, member.hide(&format!("{}: {error:#}", member.name)))
        })
    }
}

impl FromRequestParts<Arc<Fleet>> for Named {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, fleet: &Arc<Fleet>) -> Result<Self, Refusal> {
        let name = Path::<String>::from_request_parts(parts, fleet).await.map(|Path(name)| name).unwrap_or_default();
        fleet
            .find(&name)
            .map(Self)
            .ok_or_else(|| Refusal(StatusCode::NOT_FOUND, format!("no spider is named {name:?}")))
    }
}

impl From<QueryRejection> for Refusal {
    fn from(rejection: QueryRejection) -> Self {
        Self(rejection.status(), rejection.body_text())
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        (self.0, Json(json!({ "error": self.1 }))).into_response()
    }
}
