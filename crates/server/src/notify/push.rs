//! A notice as a Web Push message (RFC 8030), encrypted for one browser (RFC 8291) and signed by this server (RFC 8292).

use std::time::Duration;

use anyhow::Context;
use base64::prelude::{BASE64_URL_SAFE_NO_PAD as BASE64, Engine};
use p256::ecdsa::signature::Signer;
use p256::ecdsa::{Signature, SigningKey};
use sayso_model::{DeviceId, Subscription};
use serde_json::json;
use ureq::http::{HeaderValue, Request, header};
use url::{Host, Url};
use web_push_native::WebPushBuilder;
use web_push_native::p256::PublicKey;

use super::Notifier;
use super::notice::Notice;
use super::outbox::Address;
use crate::accounts::Caller;
use crate::crypto::signature;
use crate::error::{Error, Result, checked_text};

/// How long a push service keeps a message for a phone that is offline.
const KEPT_FOR: Duration = Duration::from_secs(3600);
/// A push service refuses a signature that lasts more than a day.
const SIGNED_FOR_SECONDS: i64 = 12 * 3600;
const LONGEST_ENDPOINT: usize = 2048;
/// Apple refuses a signature whose contact is not a public `https:` address, so a server with none gives this one.
const NO_CONTACT: &str = "https://example.com";
/// The last parts of host names that are never public.
const PRIVATE_SUFFIXES: [&str; 10] =
    ["localhost", "local", "localdomain", "internal", "intranet", "lan", "home", "corp", "arpa", "test"];

/// This server, as push services know it.
pub(super) struct Sender {
    key: SigningKey,
    contact: String,
}

impl Sender {
    /// A subscription is tied to the key, so that is derived from a secret which never changes.
    pub(super) fn new(secret: &[u8], public_url: &Url) -> Self {
        let candidate = |round: u8| {
            let bytes = hex::decode(signature(secret, format!("web push {round}").as_bytes())).ok()?;
            SigningKey::from_slice(&bytes).ok()
        };
        let key = (0..=u8::MAX).find_map(candidate).expect("nearly any 32 bytes are a key");
        Self { key, contact: contact_for(public_url) }
    }

    pub(super) fn request(&self, subscription: &Subscription, notice: &Notice) -> anyhow::Result<Request<Vec<u8>>> {
        // An open tab raises a notification with the ask's id as its tag too, and a browser shows only one of them.
        let message =
            json!({ "title": notice.title, "body": notice.discreet, "url": notice.link, "tag": notice.details["id"] });
        let mut request = recipient(subscription)?.with_valid_duration(KEPT_FOR).build(message.to_string())?;
        let authorization = self.authorization(&Url::parse(&subscription.endpoint)?);
        request.headers_mut().insert(header::AUTHORIZATION, authorization.try_into()?);
        request.headers_mut().insert("urgency", HeaderValue::from_static("high"));
        Ok(request)
    }

    fn authorization(&self, endpoint: &Url) -> String {
        let expires = jiff::Timestamp::now().as_second() + SIGNED_FOR_SECONDS;
        let claims = json!({ "aud": endpoint.origin().ascii_serialization(), "exp": expires, "sub": self.contact });
        let signed =
            [json!({ "typ": "JWT", "alg": "ES256" }), claims].map(|part| BASE64.encode(part.to_string())).join(".");
        let signature: Signature = self.key.sign(signed.as_bytes());
        format!("vapid t={signed}.{}, k={}", BASE64.encode(signature.to_bytes()), self.public_key())
    }

    fn public_key(&self) -> String {
        BASE64.encode(self.key.verifying_key().to_sec1_point(false).as_bytes())
    }
}

fn contact_for(public_url: &Url) -> String {
    let suffix = public_url.domain().and_then(|name| name.trim_end_matches('.').rsplit_once('.')).map(|(_, last)| last);
    let is_public = public_url.scheme() == "https" && suffix.is_some_and(|last| !PRIVATE_SUFFIXES.contains(&last));
    if is_public { public_url.origin().ascii_serialization() } else { NO_CONTACT.into() }
}

fn recipient(Subscription { endpoint, p256dh, auth }: &Subscription) -> anyhow::Result<WebPushBuilder> {
    let key = BASE64.decode(p256dh).ok().and_then(|bytes| PublicKey::from_sec1_bytes(&bytes).ok());
    let auth = BASE64.decode(auth).ok().and_then(|bytes| <[u8; 16]>::try_from(bytes).ok());
    let (key, auth) = (key.context("p256dh is not a P-256 key")?, auth.context("auth is not 16 bytes")?);
    Ok(WebPushBuilder::new(endpoint.parse()?, key, auth.into()))
}

impl Notifier {
    /// What a browser subscribes with, in base64url.
    pub fn push_key(&self) -> String {
        self.push_sender.public_key()
    }

    /// Sends the asks of the caller's own agents to the browser that they are using.
    pub async fn subscribe(&self, caller: &Caller, subscription: &Subscription) -> Result<()> {
        let endpoint = Url::parse(checked_text("the endpoint", &subscription.endpoint, LONGEST_ENDPOINT)?);
        if !endpoint.is_ok_and(|endpoint| may_be_push_service(&endpoint, &self.public_url)) {
            return Err(Error::invalid("a push service's address starts with https:// and a host's name"));
        }
        recipient(subscription).map_err(|error| Error::invalid(format!("the subscription cannot be used: {error}")))?;
        self.accounts.add_device(caller, subscription).await
    }

    /// Sends a test to one of the caller's browsers, and waits for the push service's answer.
    pub async fn try_push(&self, caller: &Caller, id: &DeviceId) -> Result<()> {
        let device = self.accounts.devices(caller).await?.into_iter().find(|device| device.id == *id);
        let device = device.ok_or_else(|| Error::no_such("browser"))?;
        let address = Address::Push(caller.person()?.id.clone(), device.id, device.subscription);
        let sent = self.send(&address, &Notice::test(None, &self.public_url)).await;
        sent.map_err(|failure| Error::invalid(format!("the push service failed: {}", failure.cause)))
    }
}

/// Any person names the endpoint, so a team's server posts only to a host name that a certificate verifies. A server
/// that only its own machine can reach may also post to that machine.
fn may_be_push_service(endpoint: &Url, public_url: &Url) -> bool {
    let is_local = |url: &Url| match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    };
    if is_local(endpoint) { is_local(public_url) } else { endpoint.scheme() == "https" && endpoint.domain().is_some() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_contact_is_always_a_public_https_address() {
        let contact = |url: &str| contact_for(&url.parse().unwrap());
        assert_eq!(contact("https://sayso.acme.dev:8443/"), "https://sayso.acme.dev:8443");
        for url in
            ["http://127.0.0.1:7878", "https://localhost", "https://mac.local", "https://10.0.0.2", "http://acme.dev"]
        {
            assert_eq!(contact(url), NO_CONTACT, "{url}");
        }
    }
}
