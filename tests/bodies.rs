//! Bodies that are compressed, cut, endless or of no use.

use std::io::{Read, Seek, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use flate2::Compression;
use flate2::read::{DeflateEncoder, GzEncoder, ZlibEncoder};

use crate::support::{Reply, Site, crawl, leaf, page};
use crate::text::{assert_titles, response, verbatim};

const PAGE: &[u8] = b"<p>Some words come first.</p><title>whole</title>";
type Pack = fn(&[u8]) -> Vec<u8>;
/// A label, and how the body is really packed.
const CODINGS: [(&str, Pack); 5] =
    [("gzip", gzip), ("deflate", zlib), ("deflate", deflate), ("br", brotli), ("zstd", zstd)];

fn read_all(mut reader: impl Read) -> Vec<u8> {
    let mut bytes = Vec::new();
    reader.read_to_end(&mut bytes).unwrap();
    bytes
}

fn gzip(content: &[u8]) -> Vec<u8> {
    read_all(GzEncoder::new(content, Compression::fast()))
}

fn zlib(content: &[u8]) -> Vec<u8> {
    read_all(ZlibEncoder::new(content, Compression::fast()))
}

fn deflate(content: &[u8]) -> Vec<u8> {
    read_all(DeflateEncoder::new(content, Compression::fast()))
}

fn zstd(content: &[u8]) -> Vec<u8> {
    zstd::encode_all(content, 1).unwrap()
}

fn brotli(content: &[u8]) -> Vec<u8> {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(content).and_then(|()| file.rewind()).unwrap();
    std::process::Command::new("brotli")
        .args(["-c", "-q", "4"])
        .stdin(file)
        .output()
        .expect("brotli is installed")
        .stdout
}

fn packed(label: &str, body: impl AsRef<[u8]>) -> Vec<u8> {
    response(&format!("Content-Encoding: {label}\r\n"), body)
}

fn chunked(body: &[u8]) -> Vec<u8> {
    let chunk = |part: &[u8]| [format!("{:X};a=b\r\n", part.len()).as_bytes(), part, b"\r\n"].concat();
    body.chunks(7).flat_map(chunk).chain(*b"0\r\n\r\n").collect()
}

fn assert_whole(responses: impl IntoIterator<Item = Vec<u8>>) {
    assert_titles(responses.into_iter().map(|response| (response, "whole")).collect());
}

#[test]
fn each_coding_is_read_alone_in_chunks_stacked_and_with_junk_after_it() {
    assert_whole(CODINGS.into_iter().flat_map(|(label, pack)| {
        [
            packed(label, pack(PAGE)),
            packed(&format!("{label}\r\nTransfer-Encoding: chunked\r\nContent-Length: 3"), chunked(&pack(PAGE))),
            packed(&format!("{label}, GZIP"), gzip(&pack(PAGE))),
            packed(label, [&pack(PAGE)[..], b"\r\n<!-- 0.2 s -->"].concat()),
        ]
    }));
}

#[test]
fn odd_labels_and_odd_streams_are_read() {
    let (start, end) = PAGE.split_at(38);
    let whole = gzip(PAGE);
    assert_whole([
        packed("x-gzip", &whole),
        packed("deflate", &whole),
        packed("gzip", PAGE),
        packed("utf-8, identity", PAGE),
        packed("gzip", &whole[..whole.len() - 8]),
        packed("gzip", [gzip(start), gzip(end)].concat()),
        packed("zstd", [zstd(start), zstd(end)].concat()),
        response("Transfer-Encoding: gzip, chunked\r\n", chunked(&whole)),
    ]);
}

#[test]
fn a_body_that_is_cut_anywhere_is_never_passed_on() {
    let mut wholes: Vec<_> = CODINGS.map(|(label, pack)| (format!("Content-Encoding: {label}\r\n"), pack(PAGE))).into();
    // Without its checksum, a gzip stream still has all of its content.
    wholes[0].1 = wholes[0].1[..wholes[0].1.len() - 8].into();
    wholes.push((format!("Content-Length: {}\r\n", PAGE.len()), PAGE.into()));
    wholes.push(("Transfer-Encoding: chunked\r\n".into(), chunked(PAGE)));
    let cut = |(headers, body): &(String, Vec<u8>)| {
        (1..body.len()).map(|end| response(headers, &body[..end])).collect::<Vec<_>>()
    };
    let cuts: Vec<_> = wholes.iter().flat_map(cut).collect();
    let count = cuts.len();
    let site = Site::new(move |hit| match hit.target[1..].parse::<usize>() {
        Ok(number) if hit.nth == 0 => verbatim(cuts[number].clone()),
        Ok(_) => leaf("again"),
        Err(_) => page("again", (0..count).map(|number| format!("/{number}"))),
    });
    assert_eq!(crawl(&site.url, &[]).exits(0).titles(), vec!["again"; count + 1]);
}

#[test]
fn damaged_content_fails_its_checksum() {
    let mut body = read_all(GzEncoder::new(PAGE, Compression::none()));
    body[20] ^= 1;
    let site = Site::new(move |_| verbatim(packed("gzip", &body)));
    crawl(&site.url, &["--set", "fetch.retries=0"]).exits(1).says("cut or damaged");
}

#[test]
fn a_bomb_costs_one_request_and_only_its_own_page() {
    let content = [PAGE, &vec![b' '; 4 << 20]].concat();
    let bombs = CODINGS.map(|(label, pack)| packed(label, pack(&content)));
    let site = Site::new(move |hit| match hit.target[1..].parse::<usize>() {
        Ok(number) => verbatim(bombs[number].clone()),
        Err(_) => page("index", ["/0", "/1", "/2", "/3", "/4"]),
    });
    let done = crawl(&site.url, &["--set", "fetch.max_body=1MiB"]).says("5 failed: too-large");
    assert_eq!((done.titles(), site.hits().len()), (vec!["index".to_owned()], 6));
}

#[test]
fn a_huge_binary_file_is_dropped_at_its_start() {
    let mut random = fastrand::Rng::with_seed(1);
    let noise: Vec<_> = (0..1 << 20).map(|_| random.u8(..)).collect();
    let files = [
        ("Content-Type: application/octet-stream\r\nContent-Length: 4000000000\r\n", noise.clone()),
        ("Content-Type: video/mp4\r\n", vec![b'x'; 1 << 20]),
        ("Content-Type: text/html\r\n", [b"Rar!\x1a\x07", &noise[..]].concat()),
        ("Content-Encoding: gzip\r\n", gzip(&noise)),
        ("Content-Encoding: zstd\r\n", zstd(&noise.iter().map(|byte| byte % 16).collect::<Vec<_>>())),
    ];
    let most = Arc::new(AtomicUsize::new(0));
    let sent = most.clone();
    let site = Site::new(move |hit| {
        let Ok(number) = hit.target[1..].parse::<usize>() else { return page("index", ["/0", "/1", "/2", "/3", "/4"]) };
        let ((headers, piece), sent) = (files[number].clone(), sent.clone());
        Reply::script(move |stream| {
            stream.write_all(&response(headers, ""))?;
            (1..4000).try_for_each(|count| {
                sent.fetch_max(count * piece.len(), Ordering::SeqCst);
                stream.write_all(&piece)
            })
        })
    });
    crawl(&site.url, &[]).exits(0).says("5 skipped: binary");
    // The kernel's buffers take some megabytes whether or not they are read.
    assert!(most.load(Ordering::SeqCst) < 20 << 20);
}

#[test]
fn of_several_content_types_the_last_tells_whether_a_body_is_binary() {
    let site = Site::new(|hit| {
        let types = if hit.target == "/text" { ["image/png", "text/plain"] } else { ["text/plain", "image/png"] };
        types.iter().fold(Reply::new(200, "words"), |reply, kind| reply.header(format!("Content-Type: {kind}")))
    });
    crawl(&format!("{}text", site.url), &[]).says("1 done");
    crawl(&format!("{}image", site.url), &[]).says("1 skipped: binary");
}

#[test]
fn a_body_that_drips_for_ever_times_out() {
    let site = Site::new(|_| {
        Reply::script(|stream| {
            stream.write_all(&response("", PAGE))?;
            loop {
                stream.write_all(b" ")?;
                std::thread::sleep(Duration::from_millis(50));
            }
        })
    });
    let done = crawl(&site.url, &["--set", "fetch.timeout=1s", "--set", "fetch.retries=0"]);
    assert!(done.exits(1).says("fetch.timeout").items().is_empty());
}
