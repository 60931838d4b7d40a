//! Certificates, private authorities and HTTP/2.

use std::io::Write;
use std::net::TcpListener;
use std::sync::Arc;

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};

use crate::support::{Authority, Project, crawl};

const HERE: &str = "IP:127.0.0.1";
const PROTOCOL_PAGE: &str = "return 200 '<title>$server_protocol</title>';";

fn trusting(authority: &Authority) -> String {
    format!("--set=fetch.ca={}", authority.file("ca.pem"))
}

#[test]
fn a_private_authority_is_trusted_only_when_named_and_http2_is_used_where_offered() {
    let authority = Authority::new();
    for (listen, protocol) in [("http2", "HTTP/2.0"), ("", "HTTP/1.1")] {
        let (_nginx, url) = authority.issue(HERE, 1).serve(listen, PROTOCOL_PAGE);
        assert_eq!(crawl(&url, &[&trusting(&authority)]).exits(0).titles(), [protocol]);
        assert!(crawl(&url, &[]).exits(1).says("UnknownIssuer").says("`fetch.ca`").items().is_empty());
    }
}

#[test]
fn a_certificate_for_another_name_or_out_of_date_is_refused() {
    let authority = Authority::new();
    for (name, days, cause) in [("DNS:other.test", 1, "not valid for name"), (HERE, -1, "xpired")] {
        let (_nginx, url) = authority.issue(name, days).serve("", PROTOCOL_PAGE);
        assert!(crawl(&url, &[&trusting(&authority)]).exits(1).says(cause).items().is_empty());
    }
}

#[test]
fn a_bundle_saved_on_windows_works_and_a_bad_file_is_a_config_error() {
    let (authority, other, project) = (Authority::new(), Authority::new(), Project::new());
    let (_nginx, url) = authority.issue(HERE, 1).serve("", PROTOCOL_PAGE);
    let [ours, others] =
        [&authority, &other].map(|authority| std::fs::read_to_string(authority.file("ca.pem")).unwrap());
    project.spider("s", "rules", &url, "fetch.ca = 'ca.pem'");
    project.run(&["check"]).exits(2).says("fetch.ca: \"ca.pem\" can't be read");
    project.write("ca.pem", "hello").run(&["check"]).exits(2).says("holds no certificate");
    project.write("ca.pem", format!("{others}{}", &ours[..200])).run(&["check"]).exits(2).says("certificate number 2");
    project.write("ca.pem", format!("\u{feff}{ours}\n{others}").replace('\n', "\r\n")).run(&["run", "--once"]).exits(0);
    assert_eq!(project.titles("s"), ["HTTP/1.1"]);
}

/// Answers every request with `response`, and closes the socket with no close_notify.
fn abrupt_server(authority: &Authority, response: &'static str) -> String {
    let chain = vec![CertificateDer::from_pem_file(authority.file("server.pem")).unwrap()];
    let key = PrivateKeyDer::from_pem_file(authority.file("server.key")).unwrap();
    let builder = rustls::ServerConfig::builder_with_provider(rustls::crypto::aws_lc_rs::default_provider().into());
    let config = Arc::new(
        builder
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_no_client_auth()
            .with_single_cert(chain, key)
            .unwrap(),
    );
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("https://{}/", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for socket in listener.incoming().flatten() {
            let mut stream = rustls::StreamOwned::new(rustls::ServerConnection::new(config.clone()).unwrap(), socket);
            std::io::BufRead::lines(&mut stream).map_while(Result::ok).find(String::is_empty);
            let _ = stream.write_all(response.as_bytes()).and_then(|()| stream.flush());
        }
    });
    url
}

#[test]
fn a_missing_close_notify_is_forgiven_unless_the_body_is_known_to_be_cut() {
    let authority = Authority::new();
    authority.issue(HERE, 1);
    let fetch = |response| {
        let url = abrupt_server(&authority, response);
        crawl(&url, &[&trusting(&authority), "--set=fetch.retries=0", "--set=fetch.robots=false"])
    };
    for whole in [
        "HTTP/1.1 200 OK\r\nContent-Length: 17\r\n\r\n<title>ok</title>",
        "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n11\r\n<title>ok</title>\r\n0\r\n\r\n",
        "HTTP/1.0 200 OK\r\n\r\n<title>ok</title>",
    ] {
        assert_eq!(fetch(whole).exits(0).titles(), ["ok"], "{whole}");
    }
    for cut in [
        "HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\n<title>ok</title>",
        "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n11\r\n<title>ok</title>\r\n",
    ] {
        assert!(fetch(cut).exits(1).says("broken-response").items().is_empty(), "{cut}");
    }
}
