//! Makes the requests of the scenario that its start page's title names, and emits what comes back.

use silkpen_sdk::json::json;
use silkpen_sdk::prelude::*;

#[derive(Deserialize)]
struct Requests;

#[derive(Item)]
struct Got {
    title: String,
}

#[spider]
impl Requests {
    fn prepare(&self, attempt: &mut Attempt) -> Result<()> {
        if attempt.target().starts_with("/signed") {
            attempt.add_query("try", attempt.number());
            attempt.set_header("X-Signed", format!("{} {}", attempt.method(), attempt.body().len()));
        } else if attempt.target() == "/hijack" {
            attempt.url = "http://127.0.0.2:9/".into();
        }
        Ok(())
    }

    fn parse(&self, page: &Page) -> Result<()> {
        let post =
            |url: &str| Request::post(url).header("Authorization", "Bearer t").header("X-Own", "1").field("a", "b");
        let requests = match page.first::<String>("title")?.as_str() {
            "bodies" => vec![
                Request::post("/api").field("q", "中 &").field("q", 2),
                Request::post("/api").field("q", "中 &").field("q", 2),
                Request::post("/api").json(&json!({ "q": 1 })),
                Request::get("/api").method("put").body(b"\xff\0").header("Content-Type", "application/x-raw"),
                Request::get("/api").method("DELETE"),
                Request::post("/api"),
                Request::get("/api").query("q", "中").query("n", 1),
            ],
            "statuses" => {
                vec![Request::get("/404").accept(404), Request::get("/302").accept(302), Request::get("/png").binary()]
            }
            "redirects" => ["/301", "/302", "/303", "/307", "/308", "/away"].map(post).into(),
            "signed" => vec![Request::post("/signed?a=1").body("four"), Request::get("/hijack")],
            "form" => vec![Request::submit(page, "form").field("q", "中文").without("spam").click("[value=go]")],
            "forged" => vec![Request::get("/never").header("X-Text", "a\r\nX-Forged: 1")],
            "failures" => return Request::links(page, "a").on_failure(Self::failed).queue(Self::numbered.with(7)),
            _ => vec![Request::links(page, "a")],
        };
        requests.into_iter().try_for_each(|request| request.queue(Self::report))
    }

    fn report(&self, page: &Page) -> Result<()> {
        let title = page.first::<Option<String>>("title")?.unwrap_or_else(|| format!("{} bytes", page.body().len()));
        emit(Got { title: format!("{} {title}", page.status()) })?;
        if title == "captcha" { page.banned("it shows a captcha") } else { Ok(()) }
    }

    fn chance(&self, _: &Page) -> Result<()> {
        emit(Got { title: format!("{:?} {:?} {}", now(), random_bytes(8), run_id()) })
    }

    fn numbered(&self, _: &Page, number: u32) -> Result<()> {
        emit(Got { title: format!("page {number}") })
    }

    fn failed(&self, failure: &Failure, number: u32) -> Result<()> {
        emit(Got { title: format!("{} {:?} after {} with {number}", failure.reason, failure.status, failure.attempts) })
    }

    fn sitemap(&self, page: &Page) -> Result<()> {
        let mut recent = page.sitemap()?.into_iter().filter(|entry| entry.lastmod.as_deref() >= Some("2026"));
        recent.try_for_each(|entry| follow(entry.url, Self::report))
    }
}
