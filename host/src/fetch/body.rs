//! A response's body: read whole, decompressed, and within its limit.

use std::io::{self, BufRead, BufReader, Read};

use bytes::Bytes;
use bytesize::ByteSize;
use flate2::bufread::{DeflateDecoder, GzDecoder, ZlibDecoder};
use reqwest::header::{CONTENT_ENCODING, CONTENT_LENGTH, HeaderMap, TRANSFER_ENCODING};

use super::errors;
use crate::document::{Document, Kind, content_type};
use crate::memory::Hold;
use crate::problem::{Problem, Reason};

/// How much is looked at to tell what a body is.
const SAMPLE: usize = 1024;
/// How much is decompressed before the memory for more is asked for.
const STEP: usize = 32 << 10;
/// Browsers refuse a longer stack of encodings too.
const MAX_CODINGS: usize = 5;
const ZSTD_BLOCK: usize = 128 << 10;
const GZIP_MAGIC: &[u8] = &[0x1f, 0x8b];

#[derive(Debug, Clone, Copy)]
pub enum Wanted {
    /// A page of at most this size. A binary file is dropped as soon as it shows itself.
    Text(usize),
    /// Anything of at most this size.
    Any(usize),
    /// This much of anything, and the rest is of no interest.
    Beginning(usize),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Coding {
    Gzip,
    Deflate,
    Brotli,
    Zstd,
}

pub async fn read(response: &mut reqwest::Response, wanted: Wanted, hold: &mut Hold) -> Result<Bytes, Problem> {
    let (Wanted::Text(limit) | Wanted::Any(limit) | Wanted::Beginning(limit)) = wanted;
    let cuts = matches!(wanted, Wanted::Beginning(_));
    let mut codings = codings(response.headers())?;
    let declared = response.content_length().map(|length| usize::try_from(length).unwrap_or(usize::MAX));
    let mut raw = Raw::default();
    let mut more = raw.fill(response, SAMPLE, declared, hold).await?;
    if matches!(wanted, Wanted::Text(_)) {
        // zstd gives nothing before the end of a block.
        if more && codings.contains(&Coding::Zstd) {
            more = raw.fill(response, ZSTD_BLOCK + SAMPLE, declared, hold).await?;
        }
        judge(response, &mut codings, raw.bytes())?;
    }
    if !cuts && declared.is_some_and(|length| length > limit) {
        return Err(too_large(limit));
    }
    more = more && raw.fill(response, limit.saturating_add(1), declared, hold).await?;
    let mut body = raw.finish();
    if !codings.is_empty() && !body.is_empty() && (cuts || !more) {
        body = decompress(&codings, &body, limit, hold).await?;
    }
    match body.len() > limit {
        true if cuts => Ok(body.slice(..limit)),
        true => Err(too_large(limit)),
        false => Ok(body),
    }
}

/// The bytes as they came. Most pages arrive in one chunk, which is then never copied.
#[derive(Default)]
struct Raw {
    first: Bytes,
    joined: Vec<u8>,
}

impl Raw {
    fn bytes(&self) -> &[u8] {
        if self.joined.is_empty() { &self.first } else { &self.joined }
    }

    /// Reads until there are `target` bytes, and tells whether the body may have more.
    async fn fill(
        &mut self,
        response: &mut reqwest::Response,
        target: usize,
        declared: Option<usize>,
        hold: &mut Hold,
    ) -> Result<bool, Problem> {
        while self.bytes().len() < target {
            let chunk = match response.chunk().await {
                Ok(Some(chunk)) => chunk,
                Err(error) if !(ends_at_close(response) && errors::is_unexpected_end(&error)) => {
                    return Err(errors::explain(&error));
                }
                Ok(None) | Err(_) => return Ok(false),
            };
            hold.grow(chunk.len()).await;
            if self.bytes().is_empty() {
                self.first = chunk;
                continue;
            }
            if self.joined.is_empty() {
                // A declared length is believed only so far.
                self.joined.reserve(declared.unwrap_or_default().min(1 << 20));
                self.joined.extend_from_slice(&std::mem::take(&mut self.first));
            }
            self.joined.extend_from_slice(&chunk);
        }
        Ok(true)
    }

    fn finish(self) -> Bytes {
        if self.joined.is_empty() { self.first } else { self.joined.into() }
    }
}

/// Many servers end such a body without TLS's close_notify, and browsers take it as whole, as they do without TLS.
fn ends_at_close(response: &reqwest::Response) -> bool {
    let has_length = [CONTENT_LENGTH, TRANSFER_ENCODING].iter().any(|name| response.headers().contains_key(name));
    response.version() <= reqwest::Version::HTTP_11 && !has_length
}

/// Refuses a binary file by its first bytes. A gzip file of XML is how sitemaps come, so that is unpacked.
fn judge(response: &reqwest::Response, codings: &mut Vec<Coding>, start: &[u8]) -> Result<(), Problem> {
    let content_type = content_type(response.headers());
    let kind =
        |content_type, sample: Vec<u8>| Document::new(response.url().clone(), content_type, sample.into()).kind();
    let outer = sample(codings, start);
    if outer.starts_with(GZIP_MAGIC) {
        codings.insert(0, Coding::Gzip);
        if matches!(kind(None, sample(codings, start)), Kind::Xml | Kind::Sitemap) {
            return Ok(());
        }
    } else if kind(content_type, outer) != Kind::Binary {
        return Ok(());
    }
    let content_type = String::from_utf8_lossy(content_type.unwrap_or(b"no content type"));
    Err(Problem::new(Reason::Binary, format!("it is a binary file ({content_type}), which the spider didn't ask for")))
}

/// As much of the content's beginning as `start` gives.
fn sample(codings: &[Coding], start: &[u8]) -> Vec<u8> {
    let mut sample = Vec::with_capacity(SAMPLE);
    let _ = decoder(codings, start).and_then(|decoder| decoder.take(SAMPLE as u64).read_to_end(&mut sample));
    sample
}

/// The encodings in the order in which they were applied. Servers put charsets and worse here, which mean nothing.
fn codings(headers: &HeaderMap) -> Result<Vec<Coding>, Problem> {
    let values = headers.get_all(CONTENT_ENCODING).iter().chain(headers.get_all(TRANSFER_ENCODING));
    let names = values.flat_map(|value| value.as_bytes().split(|byte| *byte == b','));
    let coding = |name: &[u8]| match name.trim_ascii().to_ascii_lowercase().as_slice() {
        b"gzip" | b"x-gzip" => Some(Coding::Gzip),
        b"deflate" => Some(Coding::Deflate),
        b"br" => Some(Coding::Brotli),
        b"zstd" => Some(Coding::Zstd),
        _ => None,
    };
    let codings: Vec<_> = names.filter_map(coding).collect();
    if codings.len() > MAX_CODINGS {
        return Err(Problem::new(
            Reason::TooLarge,
            format!("its body is compressed more than {MAX_CODINGS} times over"),
        ));
    }
    Ok(codings)
}

/// Stops once the content is longer than `limit`.
async fn decompress(codings: &[Coding], raw: &[u8], limit: usize, hold: &mut Hold) -> Result<Bytes, Problem> {
    let broken =
        |error| Problem::new(Reason::BrokenResponse, format!("its compressed body is cut or damaged: {error}"));
    let mut decoder = decoder(codings, raw).map_err(broken)?;
    let mut content = Vec::with_capacity(raw.len().saturating_mul(5).min(1 << 20));
    while content.len() <= limit {
        hold.grow(STEP).await;
        if (&mut decoder).take(STEP as u64).read_to_end(&mut content).map_err(broken)? < STEP {
            break;
        }
        tokio::task::consume_budget().await;
    }
    Ok(content.into())
}

type Source<'a> = Box<dyn BufRead + Send + 'a>;

fn decoder<'a>(codings: &[Coding], raw: &'a [u8]) -> io::Result<Source<'a>> {
    let mut source: Source = Box::new(raw);
    for coding in codings.iter().rev() {
        let start = source.fill_buf()?;
        let has_zlib_header = matches!(start, [method, flags, ..] if method & 0x0f == 8 && u16::from_be_bytes([*method, *flags]) % 31 == 0);
        let is_gzip = start.starts_with(GZIP_MAGIC);
        let decoded: Box<dyn Read + Send> = match coding {
            // Labelled as gzip but sent as it is, or unpacked on the way.
            Coding::Gzip if !is_gzip && !has_zlib_header && start.len() > 1 => continue,
            Coding::Gzip | Coding::Deflate if has_zlib_header => Box::new(ZlibDecoder::new(source)),
            Coding::Deflate if !is_gzip => Box::new(DeflateDecoder::new(source)),
            Coding::Gzip | Coding::Deflate => Box::new(Members::Gzip(GzDecoder::new(source).into())),
            Coding::Brotli => Box::new(brotli_decompressor::Decompressor::new(source, STEP)),
            Coding::Zstd => Box::new(Members::zstd(source)?),
        };
        source = Box::new(BufReader::new(decoded));
    }
    Ok(source)
}

/// Reads all of a stream's members and, as browsers do, ignores what else follows them.
enum Members<'a> {
    Gzip(Box<GzDecoder<Source<'a>>>),
    Zstd(zstd::Decoder<'static, Source<'a>>),
    Ended,
}

impl<'a> Members<'a> {
    fn zstd(source: Source<'a>) -> io::Result<Self> {
        Ok(Self::Zstd(zstd::Decoder::with_buffer(source)?.single_frame()))
    }

    /// The buffer may end within a member's magic number, so a part of one counts.
    fn next(self) -> io::Result<Self> {
        let (is_gzip, mut source) = match self {
            Self::Gzip(member) => (true, member.into_inner()),
            Self::Zstd(frame) => (false, frame.finish()),
            Self::Ended => return Ok(self),
        };
        match source.fill_buf()? {
            [0x1f] | [0x1f, 0x8b, ..] if is_gzip => Ok(Self::Gzip(GzDecoder::new(source).into())),
            [0x28 | 0x50..=0x5f] | [0x28, 0xb5, ..] | [0x50..=0x5f, 0x2a, ..] if !is_gzip => Self::zstd(source),
            _ => Ok(Self::Ended),
        }
    }
}

impl Read for Members<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let read = match self {
                Self::Gzip(member) => match member.read(buffer) {
                    // flate2 gives no message when only the checksum is missing, and then the content is whole.
                    Err(error) if error.get_ref().is_none() && member.header().is_some() => 0,
                    read => read.map_err(io::Error::other)?,
                },
                Self::Zstd(frame) => frame.read(buffer)?,
                Self::Ended => return Ok(0),
            };
            if read > 0 || buffer.is_empty() {
                return Ok(read);
            }
            *self = std::mem::replace(self, Self::Ended).next()?;
        }
    }
}

fn too_large(limit: usize) -> Problem {
    Problem::new(Reason::TooLarge, format!("its body is larger than {} (`fetch.max_body`)", ByteSize(limit as u64)))
}
