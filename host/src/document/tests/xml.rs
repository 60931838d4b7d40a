use super::*;

fn xml(source: &str) -> Document {
    document("application/xml", source)
}

#[test]
fn a_feed_is_queried_by_its_names_as_written() {
    let page = xml("<?xml version='1.0'?><rss xmlns:dc='urn:dc' xmlns:atom='urn:atom' v='2'><atom:link href='/self'/>\
        <item><link>/a?b=1&amp;c=2</link><pubDate isSet='y'>today</pubDate><dc:creator>李</dc:creator>\
        <style><![CDATA[<p>&amp;]]>!</style></item></rss>");
    for (query, expected) in [
        ("//item/link", "/a?b=1&c=2"),
        ("item > link", "/a?b=1&c=2"),
        ("//link", "/a?b=1&c=2"),
        ("//dc:creator | //dc:*", "李"),
        ("dc\\:creator", "李"),
        ("//atom:link/@href", "/self"),
        ("pubDate[isSet]::attr(isSet)", "y"),
        ("//style/text()", "<p>&amp;!"),
        ("item", "/a?b=1&c=2today李<p>&amp;!"),
        ("@*", "2"),
        ("//item/namespace::dc", "urn:dc"),
        ("concat(local-name(//dc:*), ' ', namespace-uri(//dc:*))", "creator urn:dc"),
    ] {
        assert_eq!(values(&page, query), [expected], "{query}");
    }
    assert!(values(&page, "pubdate").is_empty() && values(&page, "//pubdate").is_empty());
}

#[test]
fn a_default_namespace_needs_no_prefix() {
    let page = xml("<feed xmlns='urn:atom' xml:lang='zh-CN'><entry><title>t</title></entry></feed>");
    assert_eq!(values(&page, "/feed/entry/title[namespace-uri() = 'urn:atom' and lang('ZH')]"), ["t"]);
    assert_eq!(values(&page, "title:lang(zh)"), ["t"]);
}

#[test]
fn markup_is_written_as_xml() {
    let source = r#"<r a="&quot;"><link>a &amp; b</link><br/><?go now?><!--c--></r>"#;
    assert_eq!(markup(&xml(source), "r"), source);
    assert_eq!(values(&xml(source), "//processing-instruction('go')"), ["now"]);
}

#[test]
fn broken_xml_loses_nothing_that_follows() {
    for (source, expected) in [
        ("<r><i>AT&T &bad; &#xZ; &#20013;&nbsp;&</i><i>b</i></r>", "AT&T &bad; &#xZ; 中\u{a0}&|b"),
        ("<r><i>1 < 2 <3</i><i>b</i></r>", "1 < 2 <3|b"),
        ("<r><i>a<br></i></x><i>b", "a|b"),
        ("<r><i k=v j>a</i><i k=\"v>b</i><i k=\"w\">c</i></r>", "a|b|c"),
        ("<r><i>a<b</i><!x><i>b</i></r>", "a<b|b"),
        ("<r><i>a\r\nb</i><i><![CDATA[cut", "a\nb|cut"),
        ("Warning: <i>noise</i>\n<?xml version='1.0'?><r><i>a</i></r>junk", "a"),
    ] {
        assert_eq!(values(&xml(source), "/r/i/text()").join("|"), expected, "{source}");
    }
    assert_eq!(values(&xml("<r a='?b&c=1&amp;d&#10;\te' a='2'/>"), "@a"), ["?b&c=1&d\n e"]);
}

#[test]
fn declared_entities_stay_as_written() {
    let page = xml("<!DOCTYPE r [<!ENTITY a 'aa'><!ENTITY b '&a;&a;'><!ENTITY c SYSTEM 'other.xml'>]><r>&b;&c;</r>");
    assert_eq!(values(&page, "/r"), ["&b;&c;"]);
}

#[test]
fn nesting_past_the_limit_is_flattened() {
    let page = xml(&format!("<r>{}<z>x</z>{}<after/></r>", "<n>".repeat(5000), "</n>".repeat(5000)));
    assert_eq!(values(&page, "concat(count(//n), ' ', count(//z/ancestor::*), ' ', count(/r/after))"), ["5000 511 1"]);
}

#[test]
fn xhtml_is_html() {
    let page = xml("<?xml version='1.0'?><html xmlns='http://www.w3.org/1999/xhtml'><P>a<br>b</html>");
    assert_eq!(values(&page, "/html/body/p/text()"), ["a", "b"]);
}
