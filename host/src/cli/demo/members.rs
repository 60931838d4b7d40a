//! The part of the demo site that is behind a login.

use super::server::{Reply, Request};
use super::shop::FABRICS;

const COOKIE: &str = "member=ada";
const TOKEN: &str = "7f3a";

pub fn route(request: &Request) -> Option<Reply> {
    if request.target == "/login" {
        return Some(login(request));
    }
    let path = request.target.strip_prefix("/members/")?;
    if !request.header("cookie").contains(COOKIE) {
        return Some(redirect("/login"));
    }
    if path.is_empty() {
        let links =
            FABRICS.iter().enumerate().map(|(id, (name, ..))| format!("<li><a href=/members/{id}>{name}</a>\n"));
        return Some(Reply::page("Stock", &format!("<ul class=stock>\n{}</ul>", links.collect::<String>())));
    }
    let id: usize = path.parse().ok()?;
    Some(Reply::page(FABRICS.get(id)?.0, &format!("<p class=metres>{}</p>", 40 + id * 15)))
}

fn login(request: &Request) -> Reply {
    let fields: Vec<_> = url::form_urlencoded::parse(&request.body).collect();
    if [("token", TOKEN), ("user", "ada"), ("password", "mulberry")]
        .iter()
        .all(|(name, value)| fields.contains(&((*name).into(), (*value).into())))
    {
        let mut reply = redirect("/members/");
        reply.headers.push(format!("Set-Cookie: {COOKIE}; Path=/; HttpOnly"));
        return reply;
    }
    let controls =
        format!("<input type=hidden name=token value={TOKEN}><input name=user><input name=password type=password>");
    Reply::page("Log in", &format!("<form id=login method=post>{controls}<button>Log in</button></form>"))
}

fn redirect(to: &str) -> Reply {
    Reply { status: 303, headers: vec![format!("Location: {to}")], body: String::new() }
}
