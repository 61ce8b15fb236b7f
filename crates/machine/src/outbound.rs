//! What every HTTP request that Sayso makes has in common.

use ureq::config::{Config, ConfigBuilder};
use ureq::tls::{RootCerts, TlsConfig};
use ureq::typestate::AgentScope;

/// Follows no redirect, and trusts the system's certificates: a team's own services often have a private authority.
pub fn config() -> ConfigBuilder<AgentScope> {
    Config::builder().max_redirects(0).tls_config(TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build())
}
