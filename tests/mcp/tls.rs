//! A server behind a TLS proxy whose certificate is from a private authority.

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use serde_json::json;
use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::Runtime;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::crypto::aws_lc_rs;

use crate::rig::Rig;
use crate::support;

struct Proxy {
    url: String,
    /// The file with the authority's certificate.
    authority: PathBuf,
    _runtime: Runtime,
}

impl Proxy {
    fn before(rig: &Rig) -> Self {
        let mut issuer = CertificateParams::default();
        issuer.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        issuer.distinguished_name.push(DnType::CommonName, "A private authority");
        let issuer = CertifiedIssuer::self_signed(issuer, KeyPair::generate().unwrap()).unwrap();
        let authority = tempfile::NamedTempFile::new_in(&rig.home).unwrap().keep().unwrap().1;
        fs::write(&authority, issuer.pem()).unwrap();

        let key = KeyPair::generate().unwrap();
        let certificate = CertificateParams::new(["127.0.0.1".into()]).unwrap().signed_by(&key, &issuer).unwrap();
        let config = ServerConfig::builder_with_provider(Arc::new(aws_lc_rs::default_provider()));
        let config = config.with_safe_default_protocol_versions().unwrap();
        let config = config.with_no_client_auth().with_single_cert(vec![certificate.into()], key.into());
        let (acceptor, runtime) = (TlsAcceptor::from(Arc::new(config.unwrap())), Runtime::new().unwrap());
        let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
        let (url, server) =
            (format!("https://{}", listener.local_addr().unwrap()), rig.server.url.replace("http://", ""));
        runtime.spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                let (secured, server) = (acceptor.accept(client), TcpStream::connect(server.clone()));
                tokio::spawn(async { tokio::io::copy_bidirectional(&mut secured.await?, &mut server.await?).await });
            }
        });
        Self { url, authority, _runtime: runtime }
    }
}

#[test]
fn the_executor_connects_over_tls() {
    let mut rig = Rig::new(json!({}));
    let (proxy, mut connect) = (Proxy::before(&rig), rig.connect_command());
    connect.env("SAYSO_URL", &proxy.url).env("SSL_CERT_FILE", &proxy.authority);
    rig.connect_with(connect);
    rig.ok("run_command", json!({"command": "echo hello > greeting"}));
    assert_eq!(rig.read("greeting"), "hello\n");
}

#[test]
fn a_hook_is_answered_over_tls_and_denies_if_the_certificate_is_not_trusted() {
    let rig = Rig::new(json!({"mode": "allow_list", "allow": ["ls"]}));
    let (proxy, other) = (Proxy::before(&rig), Proxy::before(&rig));
    rig.write(
        "call",
        &json!({"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": "ls"}}).to_string(),
    );
    let answer = |authority| {
        let mut hook = support::sayso(&rig.home);
        hook.args(["hook", "claude"]).current_dir(&rig.root).stdin(fs::File::open(rig.root.join("call")).unwrap());
        hook.env("SAYSO_URL", &proxy.url).env("SAYSO_TOKEN", &rig.project.agent.token).env("SSL_CERT_FILE", authority);
        String::from_utf8(hook.output().unwrap().stdout).unwrap()
    };
    let (trusting, doubting) = (answer(&proxy.authority), answer(&other.authority));
    assert!(trusting.contains(r#""permissionDecision":"allow""#), "{trusting}");
    assert!(doubting.contains(r#""permissionDecision":"deny""#) && doubting.contains("certificate"), "{doubting}");
    assert_eq!(rig.project.history().len(), 1);
}
