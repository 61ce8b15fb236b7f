use std::collections::HashMap;
use std::sync::Arc;

use axum::http::{HeaderMap, StatusCode};
use axum::routing::{get, post};
use axum::{Form, Json, Router};
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use openidconnect::PrivateSigningKey;
use openidconnect::core::{CoreEdDsaPrivateSigningKey, CoreJwsSigningAlgorithm};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::serve;
use crate::support::{Client, Database, Reply, Server};
use crate::team::{at, browser, follow, invite, submit};

const PROVIDERS_KEY: u8 = 1;

/// A mock identity provider. A code is the PKCE challenge and the ID token that it is traded for.
struct Provider {
    issuer: String,
    _runtime: tokio::runtime::Runtime,
}

impl Provider {
    fn start() -> Self {
        Self::taking("client_secret_basic")
    }

    /// One that takes the client's secret by that method alone.
    fn taking(method: &'static str) -> Self {
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let issuer = format!("http://{}", listener.local_addr().unwrap());
        let metadata = json!({
            "issuer": issuer, "authorization_endpoint": format!("{issuer}/authorize"),
            "token_endpoint": format!("{issuer}/token"), "jwks_uri": format!("{issuer}/keys"),
            "response_types_supported": ["code"], "subject_types_supported": ["public"],
            "id_token_signing_alg_values_supported": ["EdDSA"], "userinfo_endpoint": format!("{issuer}/userinfo"),
            "token_endpoint_auth_methods_supported": [method],
        });
        let router = Router::new()
            .route("/.well-known/openid-configuration", get(Json(metadata)))
            .route("/keys", get(Json(json!({"keys": [key(PROVIDERS_KEY).as_verification_key()]}))))
            .route("/userinfo", get(user_info))
            .route("/token", post(move |headers, form| trade(method, headers, form)));
        runtime.spawn(axum::serve(listener, router).into_future());
        Self { issuer, _runtime: runtime }
    }

    fn serve(&self, database: Arc<Database>) -> Server {
        let mut command = serve(&database);
        command
            .args(["--oidc-issuer", &self.issuer, "--oidc-client-id", "sayso"])
            .env("SAYSO_OIDC_CLIENT_SECRET", "s3");
        Server::run(database, command)
    }

    /// Sends a browser here, and vouches for it as Ada.
    fn visit(&self, server: &Server, next: &str) -> Visit {
        self.visit_by(server, &format!("/auth/oidc/start?next={next}"))
    }

    fn visit_by(&self, server: &Server, link: &str) -> Visit {
        let reply = server.client("").fetch("GET", link, "").unwrap().expect(303);
        let query = reply.header("location").strip_prefix(&format!("{}/authorize?", self.issuer)).unwrap();
        let asked: HashMap<_, _> = url::form_urlencoded::parse(query.as_bytes()).into_owned().collect();
        assert_eq!(asked["redirect_uri"], format!("{}/auth/oidc/callback", server.url));
        let now = jiff::Timestamp::now().as_second();
        let claims = json!({
            "iss": self.issuer, "aud": asked["client_id"], "nonce": asked["nonce"], "iat": now, "exp": now + 600,
            "sub": "1815", "email": "Ada@example.com", "email_verified": true,
        });
        let (state, challenge) = (asked["state"].clone(), asked["code_challenge"].clone());
        Visit { browser: browser(server, reply), state, challenge, claims, key: PROVIDERS_KEY }
    }
}

async fn trade(
    method: &str,
    headers: HeaderMap,
    Form(form): Form<HashMap<String, String>>,
) -> (StatusCode, Json<Value>) {
    let (challenge, id_token) = form["code"].split_once('~').unwrap();
    let is_client = match headers.get("authorization") {
        Some(basic) => {
            method == "client_secret_basic" && *basic == format!("Basic {}", BASE64_STANDARD.encode("sayso:s3"))
        }
        None => method == "client_secret_post" && form["client_secret"] == "s3",
    };
    if !is_client || challenge != BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(&form["code_verifier"])) {
        return (StatusCode::BAD_REQUEST, Json(json!({"error": "invalid_grant"})));
    }
    (StatusCode::OK, Json(json!({"access_token": id_token, "token_type": "Bearer", "id_token": id_token})))
}

/// The access token is the ID token, whose claim `user_info` is the answer.
async fn user_info(headers: HeaderMap) -> Json<Value> {
    let claims = BASE64_URL_SAFE_NO_PAD.decode(headers["authorization"].to_str().unwrap().split('.').nth(1).unwrap());
    Json(serde_json::from_slice::<Value>(&claims.unwrap()).unwrap()["user_info"].take())
}

/// The Ed25519 key whose every byte is `byte`.
fn key(byte: u8) -> CoreEdDsaPrivateSigningKey {
    let pkcs8 = [hex::decode("302e020100300506032b657004220420").unwrap(), vec![byte; 32]].concat();
    let pem = format!("-----BEGIN {0}-----\n{1}\n-----END {0}-----\n", "PRIVATE KEY", BASE64_STANDARD.encode(pkcs8));
    CoreEdDsaPrivateSigningKey::from_ed25519_pem(&pem, None).unwrap()
}

/// A browser that is with the provider, and what it is about to bring back.
struct Visit {
    browser: Client,
    state: String,
    challenge: String,
    claims: Value,
    key: u8,
}

impl Visit {
    fn claiming(mut self, name: &str, value: Value) -> Self {
        self.claims[name] = value;
        self
    }

    fn come_back(&self) -> Reply {
        let signed = [json!({"alg": "EdDSA"}), self.claims.clone()]
            .map(|part| BASE64_URL_SAFE_NO_PAD.encode(part.to_string()))
            .join(".");
        let signature = key(self.key).sign(&CoreJwsSigningAlgorithm::EdDsa, signed.as_bytes()).unwrap();
        let code = format!("{}~{signed}.{}", self.challenge, BASE64_URL_SAFE_NO_PAD.encode(signature));
        self.browser.fetch("GET", &format!("/auth/oidc/callback?state={}&code={code}", self.state), "").unwrap()
    }

    #[track_caller]
    fn is_refused(&self, cause: &str) {
        let reply = self.come_back();
        assert!(matches!(reply.status, 401 | 403) && !reply.headers.contains_key("set-cookie"), "{reply:?}");
        let page = reply.body.as_str().unwrap().to_lowercase();
        assert!(page.contains(cause) && page.contains("href=\"/signin\""), "{page} does not say {cause:?}");
    }
}

#[test]
fn an_invited_person_signs_in_and_comes_back_to_any_replica() {
    let provider = Provider::start();
    let server = provider.serve(Arc::default());
    let (id, link) = invite(&server, "ada", json!({"everywhere": "approver"}));
    let reply = provider.visit(&server, "/sessions").come_back().expect(303);
    assert_eq!(reply.header("location"), "/sessions");
    assert_eq!(browser(&server, reply).get("/me").text("id"), id);
    // Nobody else can come in as her now.
    follow(&server, &link).expect(401);
    submit(&server.owner, "invite_again", &[("id", &id)]).refused(409, "single sign-on");
    server.owner.post(&format!("/people/{id}/password-link"), json!({})).expect(201);

    let (replica, mut visit) = (provider.serve(server.database.clone()), provider.visit(&server, "//example.com"));
    visit.browser = at(&replica, &visit.browser);
    assert_eq!(visit.come_back().expect(303).header("location"), "/");
}

#[test]
fn whatever_is_wrong_with_a_sign_in_is_refused_on_a_page_that_names_it() {
    let provider = Provider::start();
    let server = provider.serve(Arc::default());
    invite(&server, "ada", json!({}));
    let visit = || provider.visit(&server, "/");
    Visit { state: visit().state, ..visit() }.is_refused("not started in this browser");
    Visit { browser: server.client(""), ..visit() }.is_refused("not started in this browser");
    Visit { challenge: visit().challenge, ..visit() }.is_refused("invalid_grant");
    Visit { key: PROVIDERS_KEY + 1, ..visit() }.is_refused("signature");
    for (claim, value, cause) in [
        ("nonce", visit().claims["nonce"].clone(), "nonce"),
        ("nonce", Value::Null, "nonce"),
        ("aud", json!("another"), "audience"),
        ("iss", json!("https://example.com"), "issuer"),
        ("exp", json!(1), "expired"),
        ("email_verified", json!(false), "no verified email"),
        ("email_verified", Value::Null, "no verified email"),
        ("email", json!("<b>bob@example.com"), "&lt;b&gt;bob@example.com has not been invited"),
    ] {
        visit().claiming(claim, value).is_refused(cause);
    }
    assert!(server.owner.get("/tokens").items().iter().all(|token| token["kind"] != "browser"));
    visit().come_back().expect(303);
}

#[test]
fn after_the_first_time_a_person_is_their_account_and_not_their_address() {
    let provider = Provider::start();
    let server = provider.serve(Arc::default());
    invite(&server, "ada", json!({}));
    invite(&server, "bob", json!({"everywhere": "owner"}));
    let visit = || provider.visit(&server, "/");
    visit().come_back().expect(303);
    let renamed = visit().claiming("email", json!("bob@example.com")).come_back().expect(303);
    assert_eq!(browser(&server, renamed).get("/me").text("name"), "ada");

    visit().claiming("sub", json!("1852")).is_refused("another account");
    assert_eq!(server.database.run(&["recover", "ada@example.com"]).0, 0);
    visit().claiming("sub", json!("1852")).come_back().expect(303);
}

#[test]
fn a_team_that_moves_to_another_provider_is_not_locked_out() {
    let (old, new) = (Provider::start(), Provider::start());
    let server = old.serve(Arc::default());
    invite(&server, "ada", json!({}));
    old.visit(&server, "/").come_back().expect(303);
    let server = new.serve(server.database.clone());
    new.visit(&server, "/").claiming("email", json!("bob@example.com")).is_refused("not been invited");
    new.visit(&server, "/").claiming("sub", json!("1852")).come_back().expect(303);
}

#[test]
fn an_address_may_come_from_user_info_alone_and_the_secret_may_go_in_the_body() {
    let provider = Provider::taking("client_secret_post");
    let server = provider.serve(Arc::default());
    invite(&server, "ada", json!({}));
    let visit = |subject: &str, is_verified: bool| {
        let info = json!({"sub": subject, "email": "ada@example.com", "email_verified": is_verified});
        provider.visit(&server, "/").claiming("email", Value::Null).claiming("user_info", info)
    };
    visit("1815", false).is_refused("no verified email");
    visit("another", true).is_refused("no verified email");
    visit("1815", true).come_back().expect(303);
}

#[test]
fn with_a_provider_that_verifies_no_address_an_invited_person_binds_their_own_account() {
    let provider = Provider::start();
    let server = provider.serve(Arc::default());
    let unverified = |visit: Visit| visit.claiming("email_verified", Value::Null);
    let [ada, bob] = ["ada", "bob"].map(|name| {
        let reply = follow(&server, &invite(&server, name, json!({})).1);
        let cookie = reply.header("set-cookie").split(';').next().unwrap().to_owned();
        let page = browser(&server, reply).fetch("GET", "/welcome", "").unwrap().body.to_string();
        (cookie, regex::Regex::new(r"/auth/oidc/start\?bind=\w+").unwrap().find(&page).unwrap().as_str().to_owned())
    });
    let bind = |cookie: &str, link: &str| {
        let visit = unverified(provider.visit_by(&server, link));
        Visit { browser: visit.browser.with("cookie", cookie), ..visit }
    };
    unverified(provider.visit(&server, "/")).is_refused("open your invitation first");
    bind(&ada.0, &bob.1).is_refused("not made for this browser");
    bind(&ada.0, &ada.1).come_back().expect(303);
    let signed_in = unverified(provider.visit(&server, "/")).come_back().expect(303);
    assert_eq!(browser(&server, signed_in).get("/me").text("name"), "ada");
    bind(&bob.0, &bob.1).come_back().expect(409);
    bind(&ada.0, &ada.1).claiming("sub", json!("1852")).come_back().expect(409);
}
