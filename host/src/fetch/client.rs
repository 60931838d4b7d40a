//! The HTTP client, set up to do nothing on its own account and to read what a browser would.

use std::sync::{Arc, OnceLock};

use anyhow::Result;
use reqwest::redirect::Policy;
use rustls::{ClientConfig, RootCertStore};

use super::address::AddressRule;
use super::politeness::Budgets;

/// What all of a host's spiders share.
#[derive(Default)]
pub struct Network {
    pub(super) budgets: Arc<Budgets>,
    roots: OnceLock<Arc<RootCertStore>>,
}

impl Network {
    pub(super) fn client(&self, addresses: AddressRule) -> Result<reqwest::Client> {
        let roots = self.roots.get_or_init(|| {
            let mut roots = RootCertStore::empty();
            roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
            Arc::new(roots)
        });
        let mut tls = ClientConfig::builder_with_provider(Arc::new(rustls::crypto::aws_lc_rs::default_provider()))
            .with_safe_default_protocol_versions()?
            .with_root_certificates(roots.clone())
            .with_no_client_auth();
        tls.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
        let builder = reqwest::Client::builder()
            .tls_backend_preconfigured(tls)
            .dns_resolver(addresses)
            .redirect(Policy::none())
            .no_proxy()
            .http1_title_case_headers()
            .http1_allow_obsolete_multiline_headers_in_responses(true)
            .http1_allow_spaces_after_header_name_in_responses(true)
            .http1_ignore_invalid_headers_in_responses(true)
            .pool_idle_timeout(std::time::Duration::from_secs(15));
        Ok(builder.build()?)
    }
}
