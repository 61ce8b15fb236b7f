//! Where a request carries its credential: a bearer token, or a browser's cookie.

use axum::http::{HeaderMap, HeaderValue, header};
use cookie::time::Duration;
use cookie::{Cookie, SameSite};

use super::Server;
use crate::accounts::{BROWSER_SECONDS, Caller};
use crate::crypto::signature;
use crate::error::{Error, Fault, Result};

pub(crate) fn bearer(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
}

pub fn nobody() -> Error {
    Error::new(Fault::Unauthenticated, "sign in, or send a token as `Authorization: Bearer TOKEN`")
}

/// `path`, if it leads to a page of this server, and otherwise the front page.
pub fn local_path(path: Option<&str>) -> &str {
    let is_local = |path: &&str| {
        path.starts_with('/')
            && !path.starts_with("//")
            && path.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'\\')
    };
    path.filter(is_local).unwrap_or("/")
}

/// What to call a browser in its person's list of sessions.
pub fn browser_name(headers: &HeaderMap) -> String {
    // Each browser's user agent also names those after it in this list, so the order matters.
    const BROWSERS: [(&str, &str); 4] =
        [("Edg", "Edge"), ("Firefox", "Firefox"), ("Chrome", "Chrome"), ("Safari", "Safari")];
    const SYSTEMS: [&str; 6] = ["iPhone", "iPad", "Android", "Mac", "Windows", "Linux"];
    let agent = headers.get(header::USER_AGENT).and_then(|value| value.to_str().ok()).unwrap_or_default();
    let browser = BROWSERS.iter().find(|(mark, _)| agent.contains(mark)).map_or("A browser", |(_, name)| name);
    SYSTEMS
        .iter()
        .find(|system| agent.contains(**system))
        .map_or(browser.into(), |system| format!("{browser} on {system}"))
}

impl Server {
    /// Whoever holds the request's bearer token or, if it has none, its cookie.
    pub async fn caller(&self, headers: &HeaderMap) -> Result<Caller> {
        self.accounts.authenticate(&self.secret_in(headers)?).await
    }

    pub fn secret_in(&self, headers: &HeaderMap) -> Result<String> {
        bearer(headers).map(String::from).or_else(|| self.cookie(headers, "session")).ok_or_else(nobody)
    }

    /// For routes that need no credential. If one is sent it must be a person's, since an agent's token only submits
    /// calls.
    pub async fn admit_anyone_but_agents(&self, headers: &HeaderMap) -> Result<()> {
        if let Some(secret) = bearer(headers) {
            self.accounts.authenticate(secret).await?.person()?;
        }
        Ok(())
    }

    /// Proves that a link which binds the caller to an identity provider came from one of their own pages.
    pub fn binding_proof(&self, caller: &Caller) -> String {
        signature(self.gate.signing_key(), format!("bind {}", caller.credential().id).as_bytes())
    }

    /// The `Set-Cookie` that signs a browser in.
    pub fn sign_in_cookie(&self, headers: &HeaderMap, secret: &str) -> HeaderValue {
        self.set_cookie(headers, "session", secret, BROWSER_SECONDS)
    }

    /// The `Set-Cookie` that signs it out.
    pub fn sign_out_cookie(&self, headers: &HeaderMap) -> HeaderValue {
        self.set_cookie(headers, "session", "", 0)
    }

    pub fn cookie(&self, headers: &HeaderMap, purpose: &str) -> Option<String> {
        let name = self.cookie_name(purpose);
        let lines = headers.get_all(header::COOKIE).iter().map(|line| String::from_utf8_lossy(line.as_bytes()));
        lines
            .flat_map(Cookie::split_parse)
            .flatten()
            .find(|cookie| cookie.name() == name)
            .map(|cookie| cookie.value().into())
    }

    /// `value` must be fit for a cookie as it is.
    pub fn set_cookie(&self, headers: &HeaderMap, purpose: &str, value: &str, seconds: i64) -> HeaderValue {
        // The same server may also be reached over plain HTTP on its own machine, where Safari drops a secure cookie.
        let is_local = headers.get(header::ORIGIN).is_some_and(|origin| origin.as_bytes().starts_with(b"http://"));
        let cookie = Cookie::build((self.cookie_name(purpose), value))
            .path("/")
            .http_only(true)
            .secure(self.public_url.scheme() == "https" && !is_local)
            // A link in a notification must open signed in. The Origin check guards what changes anything.
            .same_site(SameSite::Lax)
            .max_age(Duration::seconds(seconds));
        HeaderValue::try_from(cookie.to_string()).unwrap_or(HeaderValue::from_static(""))
    }

    /// Cookies ignore the port, so two servers on one machine need two names.
    fn cookie_name(&self, purpose: &str) -> String {
        format!("sayso_{purpose}_{}", self.gate.database_tag())
    }
}

#[cfg(test)]
mod tests {
    use super::local_path;

    #[test]
    fn a_redirect_after_sign_in_stays_on_this_server() {
        assert_eq!(local_path(Some("/oauth/authorize?a=1&b=%2F")), "/oauth/authorize?a=1&b=%2F");
        for path in ["//example.com", "/\\example.com", "/\t/example.com", "https://example.com", "javascript:1", ""] {
            assert_eq!(local_path(Some(path)), "/", "{path}");
        }
    }
}
