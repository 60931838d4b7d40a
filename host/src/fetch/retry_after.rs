//! How long a server asks to be left alone.

use std::time::{Duration, SystemTime};

use reqwest::header::{DATE, HeaderMap, RETRY_AFTER};

/// The longest Retry-After that is kept to, so that one odd header can't stall a run for days.
const MAX_RETRY_AFTER: Duration = Duration::from_secs(3600);

/// Retry-After is a number of seconds, or a date on the server's clock.
pub fn retry_after(headers: &HeaderMap, now: SystemTime) -> Option<Duration> {
    let text = |name| headers.get(name)?.to_str().ok().map(str::trim);
    let value = text(RETRY_AFTER)?;
    let wait = match value.parse::<f64>() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds.min(MAX_RETRY_AFTER.as_secs_f64()))
            .ok()
            .filter(|_| seconds.is_finite())?,
        Err(_) => {
            let now = text(DATE).and_then(|date| httpdate::parse_http_date(date).ok()).unwrap_or(now);
            httpdate::parse_http_date(value).ok()?.duration_since(now).ok()?
        }
    };
    Some(wait.min(MAX_RETRY_AFTER))
}

#[cfg(test)]
mod tests {
    use reqwest::header::HeaderValue;

    use super::*;

    #[test]
    fn retry_after_is_read_in_seconds_or_on_the_servers_clock() {
        let wait = |value: &'static str| {
            let headers = [(RETRY_AFTER, value), (DATE, "Tue, 05 Jan 2027 10:00:00 GMT")];
            let headers = headers.into_iter().map(|(name, value)| (name, HeaderValue::from_static(value))).collect();
            retry_after(&headers, SystemTime::UNIX_EPOCH).map(|wait| wait.as_secs())
        };
        assert_eq!(
            [wait("7"), wait("Tue, 05 Jan 2027 10:02:00 GMT"), wait("99999999999999999999")],
            [Some(7), Some(120), Some(3600)]
        );
        assert_eq!([wait("-1"), wait("soon"), wait("NaN"), wait("Tue, 05 Jan 2027 09:00:00 GMT")], [None; 4]);
    }
}
