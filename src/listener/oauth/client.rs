//! Registered clients. Anyone may register, so nothing is stored: a client's id is its registration, signed.

use rmcp::model::{RequestStateCodec, SealOptions};
use sayso_policy::visible;
use sayso_server::web::resource::is_loopback;
use serde::{Deserialize, Serialize};
use url::Url;

use super::Refusal;

const PURPOSE: &[u8] = b"oauth client";
const MAX_NAME_CHARS: usize = 60;
/// The id travels in URLs.
const MAX_REDIRECT_BYTES: usize = 2_000;
/// A browser runs or reads these itself, and hands them to no application.
const BROWSER_SCHEMES: [&str; 10] =
    ["about", "blob", "data", "file", "filesystem", "ftp", "javascript", "vbscript", "ws", "wss"];

#[derive(Serialize, Deserialize)]
pub(super) struct Client {
    /// What it calls itself. Nobody has checked.
    pub(super) name: String,
    pub(super) redirect_uris: Vec<String>,
    /// Sets apart two that registered alike.
    nonce: String,
}

impl Client {
    pub(super) fn new(name: Option<&str>, redirect_uris: Vec<String>) -> Result<Self, Refusal> {
        let refuse = |why: String| Err(Refusal::new("invalid_redirect_uri", why));
        if redirect_uris.is_empty() || redirect_uris.iter().map(String::len).sum::<usize>() > MAX_REDIRECT_BYTES {
            return refuse(format!("redirect_uris needs one or more addresses, of {MAX_REDIRECT_BYTES} bytes in all."));
        }
        if let Some(unfit) = redirect_uris.iter().find(|uri| !Url::parse(uri).is_ok_and(|url| may_receive_codes(&url)))
        {
            return refuse(format!("{unfit} must be https, http on loopback or an application's scheme, with no #."));
        }
        let name =
            name.map(|name| name.split_whitespace().collect::<Vec<_>>().join(" ")).filter(|name| !name.is_empty());
        let name = visible(name.as_deref().unwrap_or("An MCP client")).chars().take(MAX_NAME_CHARS).collect();
        Ok(Self { name, redirect_uris, nonce: sayso_server::crypto::random_hex(8) })
    }

    pub(super) fn id(&self, codec: &RequestStateCodec) -> String {
        codec.seal_with(serde_json::json!(self).to_string().as_bytes(), &SealOptions::new().associated_data(PURPOSE))
    }

    pub(super) fn from_id(id: &str, codec: &RequestStateCodec) -> Result<Self, Refusal> {
        (codec.open_json_with(id, PURPOSE))
            .map_err(|_| Refusal::new("invalid_client", "This server did not issue that client_id. Register again."))
    }

    /// Where to send the answer. A program on loopback gets whichever port is free, so its port may differ.
    pub(super) fn redirect(&self, asked: Option<&str>) -> Option<Url> {
        let asked = match (asked, &self.redirect_uris[..]) {
            (Some(asked), _) => asked,
            (None, [only]) => only,
            (None, _) => return None,
        };
        let url = Url::parse(asked).ok()?;
        let but_for_port = |uri: &str| {
            Url::parse(uri)
                .is_ok_and(|mut known| is_loopback(&known) && known.set_port(url.port()).is_ok() && known == url)
        };
        self.redirect_uris.iter().any(|uri| uri == asked || but_for_port(uri)).then_some(url)
    }
}

fn may_receive_codes(url: &Url) -> bool {
    let safe = if url.scheme() == "http" { is_loopback(url) } else { !BROWSER_SCHEMES.contains(&url.scheme()) };
    safe && url.fragment().is_none() && url.username().is_empty() && url.password().is_none()
}
