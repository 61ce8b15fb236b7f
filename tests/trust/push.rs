//! Web Push, against a receiver that checks what RFC 8030 and RFC 8292 have a push service check.

use axum::http::StatusCode;
use base64::prelude::{BASE64_URL_SAFE_NO_PAD as BASE64, Engine};
use p256::ecdsa::signature::Verifier;
use p256::ecdsa::{Signature, VerifyingKey};
use serde_json::{Value, json};
use web_push_native::p256::SecretKey;

use crate::receiver::{Posted, Receiver};
use crate::support::{Client, Reply, Server, bash, eventually};
use crate::team::{Member, PASSWORD, browser, join, join_with_password, sign_in, submit};

const AUTH: [u8; 16] = [7; 16];

fn browsers_key() -> SecretKey {
    SecretKey::from_slice(&[1; 32]).unwrap()
}

/// The sender's key, if it has signed for this service, and for no more than a day.
fn signer(posted: &Posted) -> Option<&str> {
    let (token, key) = posted.header("authorization").strip_prefix("vapid t=")?.split_once(", k=")?;
    let (signed, signature) = token.rsplit_once('.')?;
    let signature = Signature::from_slice(&BASE64.decode(signature).ok()?).ok()?;
    VerifyingKey::from_sec1_bytes(&BASE64.decode(key).ok()?).ok()?.verify(signed.as_bytes(), &signature).ok()?;
    let claims: Value = serde_json::from_slice(&BASE64.decode(signed.split_once('.')?.1).ok()?).ok()?;
    let lasts = claims["exp"].as_i64()? - jiff::Timestamp::now().as_second();
    // Apple's service wants this of the contact.
    let has_contact = claims["sub"].as_str()?.starts_with("https://");
    (has_contact && claims["aud"] == format!("http://{}", posted.header("host")) && (1..=86_400).contains(&lasts))
        .then_some(key)
}

pub fn push_service() -> Receiver {
    let mut is_busy = true;
    Receiver::start(move |posted| match posted.uri.path() {
        _ if signer(posted).is_none() => StatusCode::FORBIDDEN,
        _ if posted.header("ttl").parse::<u32>().is_err() || posted.header("content-encoding") != "aes128gcm" => {
            StatusCode::BAD_REQUEST
        }
        _ if posted.body.len() > 4096 => StatusCode::PAYLOAD_TOO_LARGE,
        "/expired" => StatusCode::GONE,
        "/busy" if std::mem::take(&mut is_busy) => StatusCode::TOO_MANY_REQUESTS,
        _ => StatusCode::CREATED,
    })
}

pub fn subscribe(browser: &Client, endpoint: &str) -> Reply {
    let (key, auth) = (BASE64.encode(browsers_key().public_key().to_sec1_bytes()), BASE64.encode(AUTH));
    let fields = [("subscription[endpoint]", endpoint), ("subscription[p256dh]", &key), ("subscription[auth]", &auth)];
    submit(browser, "turn_on_push", &fields)
}

/// What the browser would read.
pub fn message_in(posted: &Posted) -> Value {
    serde_json::from_slice(&web_push_native::decrypt(posted.body.to_vec(), &browsers_key(), &AUTH.into()).unwrap())
        .unwrap()
}

fn endpoints(server: &Server) -> Vec<String> {
    server.database.query("SELECT endpoint FROM push_devices ORDER BY endpoint").concat()
}

fn approver(server: &Server, name: &str) -> Member {
    join(server, name, json!({"everywhere": "approver"}))
}

#[test]
fn a_person_is_pushed_their_own_agents_asks_without_the_command_by_any_replica() {
    let (server, service) = (Server::start(), push_service());
    let replica = Server::start_on(server.database.clone(), &[]);
    let (project, ada) = (server.project(json!({"approve": true})), approver(&server, "ada"));
    subscribe(&ada.browser, &format!("{}/busy", service.url)).expect(200);
    let mut hers = ada.in_project(&project);
    hers.agent = replica.client(&hers.agent.token);
    let (_owners, held) = (project.ask(bash("make")), hers.ask(bash("make secret-project")));

    let posted = service.first_taken();
    let id = held.card["id"].as_str().unwrap();
    assert_eq!(
        message_in(&posted),
        json!({"title": "agent asks in shop", "body": "It waits to use Bash.", "url": format!("{}/#ask-{id}", replica.url), "tag": id})
    );
    assert_eq!(service.statuses(), [429, 201]);
    let page = ada.browser.fetch("GET", "/account", "").unwrap().body.to_string();
    assert!(page.contains(signer(&posted).unwrap()), "the page of one replica offers the key that another signs with");
}

#[test]
fn a_subscription_ends_when_its_service_says_so_or_its_browser_is_signed_out_but_not_with_its_session() {
    let (server, service) = (Server::start(), push_service());
    let project = server.project(json!({"approve": true}));
    let ada = join_with_password(&server, "ada", json!({"everywhere": "approver"}));
    let [laptop, phone] = [(); 2].map(|()| browser(&server, sign_in(&server, &ada.email, PASSWORD)));
    for (browser, path) in [(&ada.browser, "expired"), (&laptop, "laptop"), (&phone, "phone"), (&phone, "phone")] {
        subscribe(browser, &format!("{}/{path}", service.url)).expect(200);
    }
    submit(&laptop, "sign_out", &[]).expect(200);
    server.database.query("DELETE FROM credentials WHERE kind = 'browser'");
    let _held = ada.in_project(&project).ask(bash("make"));
    assert_eq!(service.first_taken().uri.path(), "/phone");
    eventually("the expired one to go", || (endpoints(&server) == [format!("{}/phone", service.url)]).then_some(()));

    submit(&ada.script, "set_password", &[("current", PASSWORD), ("new", "a newer password")]).expect(200);
    assert_eq!(endpoints(&server).len(), 0);
}

#[test]
fn a_teams_server_takes_only_a_usable_subscription_at_a_named_https_host() {
    let (server, service) =
        (Server::start_on(Default::default(), &["--public-url", "https://sayso.example.com"]), push_service());
    let ada = approver(&server, "ada");
    for endpoint in
        [service.url.clone(), service.url.replace("http://127.0.0.1", "https://localhost"), "nowhere".into()]
    {
        subscribe(&ada.browser, &endpoint).refused(400, "https://");
    }
    let fields = [
        ("subscription[endpoint]", "https://push.invalid/"),
        ("subscription[p256dh]", "AAAA"),
        ("subscription[auth]", "AAAA"),
    ];
    submit(&ada.browser, "turn_on_push", &fields).refused(400, "p256dh");
    assert_eq!(endpoints(&server).len(), 0);
}

#[test]
fn a_refusal_by_apples_service_is_shown_with_its_reason() {
    let (server, service) =
        (Server::start(), Receiver::start(|_| (StatusCode::FORBIDDEN, r#"{"reason":"BadJwtToken"}"#)));
    let ada = approver(&server, "ada");
    subscribe(&ada.browser, &format!("{}/phone", service.url)).expect(200);
    let device = server.database.query("SELECT id FROM push_devices").concat().remove(0);
    submit(&ada.browser, "test_push", &[("id", &device)]).refused(400, "403 Forbidden: BadJwtToken");
}
