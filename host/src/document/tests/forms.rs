use encoding_rs::GBK;
use proptest::prelude::*;

use super::*;
use crate::document::form::Submission;

fn submit(
    page: &Document,
    form: &str,
    values: &[(&str, Option<&str>)],
    button: Option<&str>,
) -> Result<Submission, Error> {
    let values: Vec<_> = values.iter().map(|(name, value)| (name.to_string(), value.map(String::from))).collect();
    page.submit(&first(page, form), &values, button.map(|button| first(page, button)).as_ref(), &ample())
}

fn query(markup: &str, form: &str) -> String {
    submit(&html(markup), form, &[], None).unwrap().url.query().unwrap().into()
}

#[test]
fn controls_send_what_a_browser_would() {
    for (controls, expected) in [
        ("<input name=a value='x &amp;\ny'><input value=b><input name=c><input name=d disabled>", "a=x+%26y&c="),
        (
            "<input type=checkbox name=a><input type=CHECKBOX name=b checked><input type=checkbox name=b value=2 checked>",
            "b=on&b=2",
        ),
        (
            "<input type=radio name=r value=1 checked><input type=radio name=r value=2 checked><input type=radio name=r>",
            "r=2",
        ),
        ("<select name=s><option disabled>a<option> b  c <option>d</select>", "s=b+c"),
        ("<select name=s><option selected>a<option selected value=''>b</select><select name=e></select>", "s="),
        ("<select name=s><option selected disabled>a<option>b</select><select name=t size=3><option>a</select>", ""),
        (
            "<select name=s multiple><option selected>a<option>b<option selected>c<optgroup disabled><option selected>d</select>",
            "s=a&s=c",
        ),
        ("<textarea name=t>\na\n<b>\r\n</textarea>", "t=a%0D%0A%3Cb%3E%0D%0A"),
        (
            "<input type=hidden name=_charset_><input type=file name=f value=x><input type=range name=r max=10>",
            "_charset_=UTF-8&f=&r=5",
        ),
        (
            "<fieldset disabled><legend><input name=a></legend><legend><input name=b></legend><fieldset><input name=c></fieldset></fieldset>",
            "a=",
        ),
        ("<template><input name=a></template><datalist><input name=b></datalist><input name=a>", "a="),
        (
            "<input type=reset name=r><button type=button name=b></button><button name=go value=1></button><input type=submit name=no>",
            "go=1",
        ),
        ("<input type=image name=map>", "map.x=0&map.y=0"),
    ] {
        assert_eq!(query(&format!("<form>{controls}</form>"), "form"), expected, "{controls}");
    }
}

#[test]
fn a_control_belongs_to_the_form_that_it_names_or_that_was_open() {
    let named =
        "<input name=a form=f><form id=f><input name=b><input name=c form=g></form><input name=d><input name=e form=f>";
    assert_eq!([query(named, "form"), query(named, "[name=e]")], ["a=&b=&e="; 2]);
    let table = "<table><form id=f><input name=moved><input type=hidden name=h><tr><td><input name=q></td></tr></form>
        <tr><td><input name=free></td></tr><form id=g><tr><td><input name=q></td></tr></table><input name=late></form>";
    assert_eq!(
        [query(table, "#f"), query(table, "#g"), query(table, "[name=late]")],
        ["moved=&h=&q=", "q=&late=", "q=&late="]
    );
    assert_eq!(query("<div><form><input name=a></div><form><input name=b></form><input name=c>", "form"), "a=&b=");
}

#[test]
fn values_take_the_place_of_controls() {
    let page = html(
        "<form><input name=a value=1><input type=checkbox name=b><input name=c><input name=a><input name=d></form>",
    );
    let values = [("new", Some("n")), ("b", Some("1")), ("a", Some("x")), ("b", Some("2")), ("c", None)];
    assert_eq!(submit(&page, "form", &values, None).unwrap().url.query(), Some("a=x&b=1&b=2&d=&new=n"));
}

#[test]
fn the_button_can_change_where_and_how_the_form_goes() {
    let page = html(
        "<base href=/b/><form action='s?old=1'><input name=q value='a b'><button></button>
         <button id=p name=p value=1 formaction='' formmethod=POST formenctype=text/plain></button></form>",
    );
    assert_eq!(submit(&page, "form", &[], None).unwrap().url.as_str(), "http://shop.example/b/s?q=a+b");
    let (method, url, body) = (reqwest::Method::POST, page.url().clone(), b"q=a b\r\np=1\r\n".into());
    assert_eq!(
        submit(&page, "form", &[], Some("#p")),
        Ok(Submission { method, url, content_type: Some("text/plain".into()), body })
    );
}

#[test]
fn a_form_is_sent_in_its_own_charset_or_the_pages() {
    let page = document(
        "text/html; charset=gbk",
        GBK.encode("<form method=post><input name=名></form><form id=u method=post accept-charset='x utf-8'></form>").0,
    );
    let body = |form| submit(&page, form, &[("名", Some("中😀"))], None).unwrap().body;
    assert_eq!(body("form"), b"%C3%FB=%D6%D0%26%23128512%3B");
    assert_eq!(body("#u"), b"%E5%90%8D=%E4%B8%AD%F0%9F%98%80");
}

#[test]
fn equal_multipart_forms_have_equal_bodies() {
    let page =
        html("<form method=post enctype=multipart/form-data><input name='a\"' value=1><input type=file name=f></form>");
    let sent = submit(&page, "form", &[], None).unwrap();
    assert_eq!(sent, submit(&page, "form", &[], None).unwrap());
    let boundary = sent.content_type.unwrap().replace("multipart/form-data; boundary=", "--");
    assert_eq!(
        String::from_utf8(sent.body).unwrap().replace(&boundary, "B"),
        "B\r\nContent-Disposition: form-data; name=\"a%22\"\r\n\r\n1\r\nB\r\nContent-Disposition: form-data; name=\"f\"; \
         filename=\"\"\r\nContent-Type: application/octet-stream\r\n\r\n\r\nB--\r\n"
    );
}

#[test]
fn what_cannot_be_submitted_says_why() {
    let page = html("<p></p><form action=javascript:go()><input></form><button></button>");
    assert_eq!(submit(&page, "p", &[], None), Err(Error::NoForm));
    assert_eq!(submit(&page, "form", &[], Some("button")), Err(Error::NoButton));
    assert!(submit(&page, "input", &[], None).unwrap_err().to_string().contains("javascript: URL"));
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_server_reads_back_the_values_that_were_given(pairs in prop::collection::vec(("\\PC{1,5}", "\\PC{0,9}"), 0..5)) {
        let values: Vec<_> = pairs.iter().map(|(name, value)| (name.as_str(), Some(value.as_str()))).collect();
        let url = submit(&html("<form></form>"), "form", &values, None).unwrap().url;
        prop_assert_eq!(url.query_pairs().into_owned().collect::<Vec<_>>(), pairs);
    }

    #[test]
    fn in_any_soup_a_form_sends_the_inputs_up_to_its_end_tag(soup in prop::collection::vec("</?(table|tr|td|div|b|p)>", 0..12), end in 0..12_usize) {
        let pieces: Vec<_> = soup.iter().enumerate().map(|(at, tag)| format!("{tag}<input name={at:x}>")).collect();
        let (inside, outside) = pieces.split_at(end.min(pieces.len()));
        let sent = query(&format!("<table><form>{}</form>{}", inside.concat(), outside.concat()), "form");
        let mut sent: Vec<_> = sent.split_terminator('&').collect();
        sent.sort();
        prop_assert_eq!(sent, (0..inside.len()).map(|at| format!("{at:x}=")).collect::<Vec<_>>());
    }
}
