//! The three ways in which a form's fields are written out.

use encoding_rs::Encoding;
use memchr::memmem;
use url::form_urlencoded::byte_serialize;
use xxhash_rust::xxh3::xxh3_128;

use super::fields::Field;

pub fn urlencoded(fields: &[Field], encoding: &'static Encoding) -> String {
    let escape = |bytes: &[u8]| byte_serialize(bytes).collect::<String>();
    let pairs = pairs(fields, encoding).map(|(name, value)| format!("{}={}", escape(&name), escape(&value)));
    pairs.collect::<Vec<_>>().join("&")
}

pub fn plain(fields: &[Field], encoding: &'static Encoding) -> Vec<u8> {
    pairs(fields, encoding).flat_map(|(name, value)| [&name[..], b"=", &value, b"\r\n"].concat()).collect()
}

/// Gives the content type too. The boundary is a hash of the content, so that equal forms make equal requests.
pub fn multipart(fields: &[Field], encoding: &'static Encoding) -> (String, Vec<u8>) {
    let part = |((name, value), field): ((Vec<u8>, Vec<u8>), &Field)| {
        let mut part = b"Content-Disposition: form-data; name=\"".to_vec();
        for byte in name {
            match byte {
                b'\r' | b'\n' | b'"' => part.extend(format!("%{byte:02X}").bytes()),
                _ => part.push(byte),
            }
        }
        let file: &[u8] =
            if field.is_file { b"; filename=\"\"\r\nContent-Type: application/octet-stream" } else { b"" };
        [&part[..], b"\"", file, b"\r\n\r\n", &value, b"\r\n"].concat()
    };
    let parts: Vec<_> = pairs(fields, encoding).zip(fields).map(part).collect();
    let content = parts.concat();
    let boundary = (0..)
        .map(|attempt| format!("----FormBoundary{:032x}", xxh3_128(&content).wrapping_add(attempt)))
        .find(|boundary| memmem::find(&content, boundary.as_bytes()).is_none())
        .expect("the content is finite");
    let mut body = Vec::new();
    for part in parts {
        body.extend(format!("--{boundary}\r\n").bytes().chain(part));
    }
    body.extend(format!("--{boundary}--\r\n").bytes());
    (format!("multipart/form-data; boundary={boundary}"), body)
}

/// Names and values with CRLF for each line break, and `&#N;` for each character that the charset lacks.
fn pairs(fields: &[Field], encoding: &'static Encoding) -> impl Iterator<Item = (Vec<u8>, Vec<u8>)> {
    let encode =
        move |text: &str| encoding.encode(&text.replace("\r\n", "\n").replace(['\r', '\n'], "\r\n")).0.into_owned();
    fields.iter().map(move |field| (encode(&field.name), encode(field.value.as_deref().unwrap_or_default())))
}
