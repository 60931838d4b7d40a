//! A site's robots.txt, as RFC 9309 reads it.

use std::time::Duration;

use encoding_rs::{Encoding, UTF_8};
use texting_robots::Robot;
use url::{Position, Url};

/// How much of the file is read. The RFC asks for at least 500 KiB.
pub const MAX_BYTES: usize = 512 << 10;
pub const MAX_REDIRECTS: u32 = 5;
pub const LIFETIME: Duration = Duration::from_secs(24 * 3600);

#[derive(Debug, Default)]
pub struct Robots(Option<Robot>);

impl Robots {
    pub fn parse(user_agent: &str, text: &[u8]) -> Self {
        let agent = product_token(user_agent);
        let text = if text.len() < MAX_BYTES { text } else { &text[..memchr::memrchr(b'\n', text).unwrap_or(0)] };
        let utf16 = Encoding::for_bom(text)
            .filter(|(encoding, _)| *encoding != UTF_8)
            .map(|(encoding, _)| encoding.decode(text).0);
        let text = utf16.as_deref().map_or(text, str::as_bytes);
        let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
        let lines: Vec<_> = text.split(|byte| matches!(byte, b'\n' | b'\r')).map(tidy).collect();
        // The library gives up on the whole file for one rule that is too complex, so leave out only such rules.
        let usable =
            || lines.iter().filter(|line| Robot::new(agent, line).is_ok()).cloned().collect::<Vec<_>>().join(&b'\n');
        Self(Robot::new(agent, &lines.join(&b'\n')).or_else(|_| Robot::new(agent, &usable())).ok())
    }

    pub fn allows(&self, url: &Url) -> bool {
        self.0.as_ref().is_none_or(|robot| {
            robot.allowed(&canonical(url[Position::BeforePath..Position::AfterQuery].as_bytes(), b"*$"))
        })
    }

    pub fn crawl_delay(&self) -> Duration {
        let seconds = self.0.as_ref().and_then(|robot| robot.delay).unwrap_or_default();
        Duration::try_from_secs_f32(seconds.min(LIFETIME.as_secs_f32())).unwrap_or_default()
    }
}

/// Rewrites a line so that the library, which compares names and paths as they stand, reads it as the RFC does.
fn tidy(line: &[u8]) -> Vec<u8> {
    let line = &line[..memchr::memchr(b'#', line).unwrap_or(line.len())];
    let Some(colon) = memchr::memchr(b':', line) else { return line.into() };
    let (key, value) = (line[..colon].trim_ascii().to_ascii_lowercase(), line[colon + 1..].trim_ascii());
    let value = match (&key[..], value) {
        (b"user-agent", [b'*', ..]) => "*".into(),
        (b"user-agent", name) => product_token(&String::from_utf8_lossy(name)).into(),
        // The library takes this for `Allow: /`, which would beat a `Disallow: /`. No path matches a dash.
        (b"allow" | b"disallow", []) => "-".into(),
        (b"allow" | b"disallow", [path @ .., b'$']) => canonical(path, b"$") + "$",
        (b"allow" | b"disallow", path) => canonical(path, b"$"),
        _ => return line.into(),
    };
    [&key, &b": "[..], value.as_bytes()].concat()
}

/// One spelling for each path, in which a byte is escaped or not by what it is. `literal` are escaped as well.
fn canonical(mut path: &[u8], literal: &[u8]) -> String {
    const DELIMITERS: &[u8] = b":/?[]@!$&()*+,;=";
    let mut spelled = String::with_capacity(path.len());
    let digit = |byte: &u8| char::from(*byte).to_digit(16);
    while let [first, rest @ ..] = path {
        let escaped = match path {
            [b'%', high, low, ..] => digit(high).zip(digit(low)).map(|(high, low)| (high * 16 + low) as u8),
            _ => None,
        };
        let byte = escaped.unwrap_or(*first);
        let is_delimiter = escaped.is_none() && DELIMITERS.contains(&byte) && !literal.contains(&byte);
        if is_delimiter || byte.is_ascii_alphanumeric() || b"-._~".contains(&byte) {
            spelled.push(byte.into());
        } else {
            spelled.push_str(percent_encoding::percent_encode_byte(byte));
        }
        path = &rest[if escaped.is_some() { 2 } else { 0 }..];
    }
    spelled
}

/// The name by which robots.txt knows us: `acme` of `acme/1.0`, and of `Mozilla/5.0 (compatible; acme/1.0)`.
fn product_token(user_agent: &str) -> &str {
    let product = user_agent.split_once("compatible;").map_or(user_agent, |(_, product)| product).trim_start();
    product.split(|c: char| !(c.is_ascii_alphanumeric() || c == '-' || c == '_')).next().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn allows(robots: &Robots, path: &str) -> bool {
        robots.allows(&format!("http://site.example{path}").parse().unwrap())
    }

    #[test]
    fn our_group_is_found_inside_a_browser_like_agent() {
        let text = b"User-agent: acme-bot\nDisallow: /x\n\nUser-agent: *\nDisallow: /y\n";
        let robots = Robots::parse("Mozilla/5.0 (compatible; Acme-Bot/2.1; +https://acme.example)", text);
        assert!(!allows(&robots, "/x") && allows(&robots, "/y"));
    }

    #[test]
    fn one_oversized_rule_voids_no_other() {
        let text = format!("User-agent: *\nDisallow: /{}$\nDisallow: /private\n", "*a".repeat(5000));
        assert!(!allows(&Robots::parse("silkpen", text.as_bytes()), "/private"));
    }

    proptest::proptest! {
        #![proptest_config(crate::seeded::seeded())]

        #[test]
        fn a_rule_forbids_its_path_whichever_of_the_two_is_escaped(name in "[a-c~'{|^é中 ]{0,8}x") {
            let escaped: String = name.bytes().map(|byte| format!("%{byte:02x}")).collect();
            for (rule, path) in [(&name, &escaped), (&escaped, &name), (&name, &name)] {
                let robots = Robots::parse("silkpen", format!("User-agent: *\nDisallow: /{rule}?{rule}$").as_bytes());
                assert!(!allows(&robots, &format!("/{path}?{path}")) && allows(&robots, &format!("/{path}?{path}y")));
            }
        }
    }

    #[test]
    fn an_absurd_crawl_delay_is_bounded() {
        let delay = |value: &str| {
            Robots::parse("silkpen", format!("User-agent: *\nCrawl-delay: {value}\n").as_bytes()).crawl_delay()
        };
        assert_eq!((delay("0.5"), delay("1e30"), delay("-3")), (Duration::from_millis(500), LIFETIME, Duration::ZERO));
    }
}
