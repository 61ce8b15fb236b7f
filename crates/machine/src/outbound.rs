//! What every HTTP request that Sayso makes has in common.

use std::sync::Arc;

use rustls::crypto::ring;
use ureq::config::{Config, ConfigBuilder};
use ureq::tls::{RootCerts, TlsConfig};
use ureq::typestate::AgentScope;

/// Follows no redirect, and trusts the system's certificates: a team's own services often have a private authority.
pub fn config() -> ConfigBuilder<AgentScope> {
    let tls = TlsConfig::builder()
        .root_certs(RootCerts::PlatformVerifier)
        .unversioned_rustls_crypto_provider(Arc::new(ring::default_provider()));
    Config::builder().max_redirects(0).tls_config(tls.build())
}
