//! Webhooks, against receivers that keep to the limits and errors of Slack and of ntfy.

use std::collections::{BTreeSet, HashMap};
use std::net::{TcpListener, TcpStream};
use std::time::{Duration, Instant};

use axum::Json;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Redirect};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::receiver::{Posted, Receiver};
use crate::support::{Project, Reply, Server, bash, eventually};
use crate::team::submit;

/// One message a second, of at most 50 blocks, each with 1 to 3,000 characters. An error is one word.
fn slack() -> Receiver {
    let mut last = None::<Instant>;
    Receiver::start(move |posted| {
        let message: Value = serde_json::from_slice(&posted.body).unwrap_or_default();
        let fits = |block: &Value| {
            block["text"]["text"].as_str().is_some_and(|text| (1..=3000).contains(&text.chars().count()))
        };
        if posted.uri.path() == "/archived" {
            (StatusCode::GONE, "channel_is_archived").into_response()
        } else if !message["blocks"].as_array().is_some_and(|blocks| blocks.len() <= 50 && blocks.iter().all(fits)) {
            (StatusCode::BAD_REQUEST, "invalid_blocks").into_response()
        } else if last.is_some_and(|last| last.elapsed() < Duration::from_secs(1)) {
            (StatusCode::TOO_MANY_REQUESTS, [("retry-after", "1")], "rate_limited").into_response()
        } else {
            last = Some(Instant::now());
            "ok".into_response()
        }
    })
}

/// A protected topic, which takes a password or an access token, and text of up to 4,096 bytes. An error is JSON.
fn ntfy() -> Receiver {
    Receiver::start(|posted| {
        let refuse = |status: StatusCode, error| {
            (status, Json(json!({"http": status.as_u16(), "error": error}))).into_response()
        };
        let is_known = |pair| posted.header("authorization") == format!("Basic {}", BASE64_STANDARD.encode(pair));
        if !["ada:p@ss wörd", ":tk_secret"].into_iter().any(is_known) {
            refuse(StatusCode::FORBIDDEN, "forbidden")
        } else if posted.body.len() > 4096 || str::from_utf8(&posted.body).is_err() {
            refuse(StatusCode::BAD_REQUEST, "invalid request: attachments not allowed")
        } else {
            Json(json!({"event": "message"})).into_response()
        }
    })
}

fn announcing_to(server: &Server, url: &str, format: &str) -> Project {
    let project = server.project(json!({"approve": true, "approval_timeout": 600}));
    server.owner.put(&project.path("/settings"), json!({"webhook": {"url": url, "format": format}})).expect(200);
    project
}

/// Asks about 25 commands at once, each as long as a summary can get. The asks wait while the connections are kept.
fn burst(project: &Project) -> Vec<TcpStream> {
    let call = |number| bash(&format!("touch {number} {}", "\u{1b}".repeat(400))).to_string();
    (0..25).map(|number| project.agent.begin("POST", "/api/v1/decide", &call(number))).collect()
}

/// How many asks a notice with this title stands for.
fn asks_in(title: &str) -> usize {
    title.split(' ').next().unwrap().parse().unwrap_or(1)
}

fn deliveries(project: &Project, field: &str) -> Value {
    eventually(field, || {
        Some(project.owner.get(&project.path("/deliveries")).expect(200).body).filter(|all| all[field].is_string())
    })
}

fn send_test(project: &Project, url: &str, format: &str) -> Reply {
    submit(
        &project.owner,
        "save_webhook",
        &[("project", &project.id), ("url", url), ("format", format), ("test", "true")],
    )
}

fn json_of(posted: &Posted) -> Value {
    serde_json::from_slice(&posted.body).unwrap()
}

#[test]
fn a_program_hears_of_each_of_25_asks_while_another_projects_receiver_hangs() {
    let (server, receiver, hung) =
        (Server::start(), Receiver::start(|_| ()), TcpListener::bind("127.0.0.1:0").unwrap());
    let stuck = announcing_to(&server, &format!("http://{}", hung.local_addr().unwrap()), "json");
    let _theirs = burst(&stuck);
    eventually("their asks", || (stuck.pending().len() == 25).then_some(()));
    let _ours = burst(&announcing_to(&server, &receiver.url, "json"));
    let taken = eventually("25 notices", || Some(receiver.taken()).filter(|taken| taken.len() == 25));
    assert_eq!(BTreeSet::from_iter(taken.iter().map(|posted| json_of(posted)["id"].to_string())).len(), 25);
    assert_eq!(deliveries(&stuck, "failure")["failure"], "it did not answer in 5 seconds");
}

#[test]
fn slack_is_told_of_25_asks_within_its_limits() {
    let (server, slack) = (Server::start(), slack());
    let project = announcing_to(&server, &slack.url, "slack");
    let _waiting = (burst(&project), project.ask(json!({"tool": "Bash", "input": {"command": "make"}})));
    let title = |posted: &Posted| json_of(posted)["blocks"][0]["text"]["text"].as_str().map(asks_in).unwrap();
    eventually("all to be counted", || (slack.taken().iter().map(title).sum::<usize>() == 26).then_some(()));
    assert!(slack.statuses().iter().all(|status| *status == 200), "{:?}", slack.statuses());
    send_test(&project, &format!("{}/archived", slack.url), "slack").refused(400, "410 Gone: channel_is_archived");
}

#[test]
fn a_protected_ntfy_topic_is_told_of_25_asks_within_its_limits() {
    let (server, ntfy) = (Server::start(), ntfy());
    let topic = |user: &str| format!("{}/sayso", ntfy.url.replace("//", &format!("//{user}@")));
    let project = announcing_to(&server, &topic("ada:p%40ss%20w%C3%B6rd"), "ntfy");
    let _waiting = burst(&project);
    let title = |posted: &Posted| {
        asks_in(
            &HashMap::<_, _>::from_iter(url::form_urlencoded::parse(posted.uri.query().unwrap().as_bytes()))["title"],
        )
    };
    eventually("all to be counted", || (ntfy.taken().iter().map(title).sum::<usize>() == 25).then_some(()));
    send_test(&project, &topic(":tk_secret"), "ntfy").expect(200);
    send_test(&project, &topic("ada:wrong"), "ntfy").refused(400, "403 Forbidden: forbidden");
}

#[test]
fn a_notice_that_fails_is_tried_again_and_both_are_on_record() {
    let mut answers = [StatusCode::SERVICE_UNAVAILABLE, StatusCode::TOO_MANY_REQUESTS].into_iter();
    let receiver = Receiver::start(move |_| (answers.next().unwrap_or(StatusCode::OK), [("retry-after", "0")]));
    let server = Server::start();
    let project = announcing_to(&server, &receiver.url, "json");
    let held = project.ask(bash("make"));
    assert_eq!(json_of(&receiver.first_taken())["id"], held.card["id"]);
    assert_eq!(deliveries(&project, "delivered_at")["failure"], "it answered 429 Too Many Requests");
    assert_eq!(receiver.statuses(), [503, 429, 200]);
}

#[test]
fn a_redirect_is_a_failure_that_names_its_target_and_is_not_followed() {
    let (server, target) = (Server::start(), Receiver::start(|_| ()));
    let location = target.url.clone();
    let proxy = Receiver::start(move |_| Redirect::permanent(&location));
    let project = announcing_to(&server, &proxy.url, "ntfy");
    let _held = project.ask(bash("make"));
    let fared = deliveries(&project, "failure");
    assert!(fared["delivered_at"].is_null() && fared["failure"].as_str().unwrap().ends_with(&target.url), "{fared}");
    send_test(&project, &proxy.url, "ntfy").refused(400, "308");
    assert_eq!(target.statuses(), [0; 0]);
}

#[test]
fn a_test_goes_to_the_address_in_the_form_saves_nothing_and_shows_no_page_of_the_receivers() {
    let (server, saved, typed) = (Server::start(), Receiver::start(|_| ()), Receiver::start(|_| ()));
    let project = announcing_to(&server, &saved.url, "json");
    send_test(&project, &typed.url, "json").expect(200);
    assert_eq!((saved.taken().len(), &json_of(&typed.first_taken())["type"]), (0, &json!("test")));
    assert_eq!(server.owner.get(&project.path("/settings")).body["webhook"]["url"], format!("{}/", saved.url));
    assert!(server.owner.get(&project.path("/deliveries")).body["delivered_at"].is_null());

    let private = Receiver::start(|_| (StatusCode::BAD_REQUEST, "The wiki's front page"));
    assert_eq!(
        send_test(&project, &private.url, "json").text("error"),
        "The webhook failed: it answered 400 Bad Request."
    );
}
