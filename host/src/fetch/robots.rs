//! A site's robots.txt, as RFC 9309 reads it.

use std::time::Duration;

use texting_robots::Robot;
use url::Url;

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
        let lines = || text.split(|byte| matches!(byte, b'\n' | b'\r'));
        // The library gives up on the whole file for one rule that is too complex, so leave out only such rules.
        let usable = || lines().filter(|line| Robot::new(agent, line).is_ok()).collect::<Vec<_>>().join(&b'\n');
        Self(Robot::new(agent, text).or_else(|_| Robot::new(agent, &usable())).ok())
    }

    pub fn allows(&self, url: &Url) -> bool {
        self.0.as_ref().is_none_or(|robot| robot.allowed(url.as_str()))
    }

    pub fn crawl_delay(&self) -> Duration {
        let seconds = self.0.as_ref().and_then(|robot| robot.delay).unwrap_or_default();
        Duration::try_from_secs_f32(seconds.min(LIFETIME.as_secs_f32())).unwrap_or_default()
    }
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

    #[test]
    fn an_absurd_crawl_delay_is_bounded() {
        let delay = |value: &str| {
            Robots::parse("silkpen", format!("User-agent: *\nCrawl-delay: {value}\n").as_bytes()).crawl_delay()
        };
        assert_eq!((delay("0.5"), delay("1e30"), delay("-3")), (Duration::from_millis(500), LIFETIME, Duration::ZERO));
    }
}
