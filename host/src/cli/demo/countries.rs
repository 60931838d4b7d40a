//! The demo site's atlas: a paged index of countries, and a table of facts on each.

use super::server::{Reply, Request};

/// The ids of the facts' rows, and then a country a line. Populations are rounded.
const TABLE: &str = include_str!("countries.txt");
const PER_PAGE: usize = 6;
const TOPICS: [&str; 8] = ["history", "geography", "climate", "economy", "trade", "textiles", "transport", "culture"];

pub fn route(request: &Request) -> Option<Reply> {
    let path = request.target.strip_prefix("/countries/")?;
    let rows: Vec<Vec<_>> = TABLE.lines().map(|line| line.split('|').collect()).collect();
    let (ids, countries) = rows.split_first()?;
    let (title, content) = match countries.iter().find(|country| country[1] == path) {
        Some(country) => (country[0].to_owned(), facts(ids, country)),
        None => {
            let number = if path.is_empty() { 1 } else { path.strip_prefix("page/")?.parse().ok()? };
            (format!("Countries, page {number}"), index(countries, number)?)
        }
    };
    let menu: String = countries.iter().map(|country| link(country)).collect();
    let cards: String = TOPICS.iter().map(|topic| card(&title, topic)).collect();
    let page = format!(include_str!("countries.html"), title = title, menu = menu, content = content, cards = cards);
    Some(Reply::new(200, "text/html", page))
}

fn index(countries: &[Vec<&str>], number: usize) -> Option<String> {
    let links: String = countries.chunks(PER_PAGE).nth(number.checked_sub(1)?)?.iter().map(|row| link(row)).collect();
    let next = format!("<a rel=\"next\" href=\"/countries/page/{}\">Next</a>", number + 1);
    Some(format!("<ul id=\"results\">\n{links}</ul>\n{}", if number * PER_PAGE < countries.len() { &next } else { "" }))
}

fn facts(ids: &[&str], country: &[&str]) -> String {
    let row = |(id, value): (&&str, &&str)| {
        let label = id.replace('_', " ");
        format!(
            "<tr id=\"fact-{id}\"><th class=\"label\" scope=\"row\">{label}</th><td class=\"value\">{value}</td>\
             <td class=\"note\"><a href=\"#sources\">source</a></td></tr>\n"
        )
    };
    format!("<table class=\"facts\">\n{}</table>", ids.iter().zip(country).map(row).collect::<String>())
}

fn link(country: &[&str]) -> String {
    format!("<li class=\"country\"><a class=\"link\" href=\"/countries/{}\">{}</a></li>\n", country[1], country[0])
}

fn card(title: &str, topic: &str) -> String {
    format!(
        "<section class=\"card card-{topic}\" id=\"{topic}\">\n<h3 class=\"card-title\">{title}: {topic}</h3>\n\
         <p class=\"card-text\">A full atlas would have an article on <em>{topic}</em> here. This one has only the \
         menus, cards and forms that stand around the facts on a real site, so that a query has a page of the usual \
         size and shape to search.</p>\n\
         <p class=\"card-foot\"><a class=\"button\" href=\"#{topic}\">Link to this section</a> &middot; \
         <a class=\"button\" href=\"#top\">Back to the top</a></p>\n</section>\n"
    )
}
