//! `fetch.ca`: certificate authorities to trust beside the system's.

use std::path::Path;

use rustls::RootCertStore;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;

use super::tree::read_text;
use super::values::{Parsed, path, word};

pub fn read(root: &Path, file: &str) -> Parsed<RootCertStore> {
    const ADVICE: &str = "give a PEM file, in which each certificate starts with -----BEGIN CERTIFICATE-----";
    let text = read_text(&path(root, &word(file)?)).map_err(|error| format!("can't be read: {error}; {ADVICE}"))?;
    let mut authorities = RootCertStore::empty();
    for (number, certificate) in (1..).zip(CertificateDer::pem_slice_iter(text.as_bytes())) {
        let added = certificate.ok().and_then(|certificate| authorities.add(certificate).ok());
        added.ok_or_else(|| format!("is damaged in its certificate number {number}; get a fresh copy"))?;
    }
    if authorities.is_empty() { Err(format!("holds no certificate; {ADVICE}")) } else { Ok(authorities) }
}
