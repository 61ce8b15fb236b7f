use std::io::{BufRead, BufReader, Read};
use std::net::{TcpListener, TcpStream};

use hmac::{Hmac, KeyInit, Mac};
use serde_json::{Value, json};

use crate::support::{Server, bash};

/// The next request's head and body, and its connection, which is left unanswered.
fn receive(listener: &TcpListener) -> (String, String, TcpStream) {
    let mut reader = BufReader::new(listener.accept().unwrap().0);
    let mut head = String::new();
    while !head.ends_with("\r\n\r\n") {
        reader.read_line(&mut head).unwrap();
    }
    let mut body = vec![0; field(&head, "content-length").parse().unwrap()];
    reader.read_exact(&mut body).unwrap();
    (head, String::from_utf8(body).unwrap(), reader.into_inner())
}

fn field<'a>(head: &'a str, name: &str) -> &'a str {
    head.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": ")).unwrap()
}

#[test]
fn a_webhook_is_signed_links_to_the_card_and_holds_nothing_up() {
    let server = Server::start();
    let project = server.project(json!({"approve": true}));
    let mut secrets = Vec::new();
    for format in ["json", "slack", "ntfy"] {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}/hook", listener.local_addr().unwrap());
        let saved = server
            .owner
            .put(&project.path("/settings"), json!({"webhook": {"url": url, "format": format}}))
            .expect(200);
        let secret = saved.body["webhook"]["secret"].as_str().unwrap().to_owned();
        let held = project.ask(bash("API_TOKEN=hunter2 echo <!channel>"));
        let (head, body, _unanswered) = receive(&listener);

        let (time, signature) = field(&head, "sayso-signature").trim_start_matches("t=").split_once(",v1=").unwrap();
        let mac =
            Hmac::<sha2::Sha256>::new_from_slice(secret.as_bytes()).unwrap().chain_update(format!("{time}.{body}"));
        mac.verify_slice(&hex::decode(signature).unwrap()).unwrap();
        let (id, shown) = (held.card["id"].as_str().unwrap(), "API_TOKEN=******* echo <!channel>");
        let (link, json) =
            (format!("{}/#ask-{id}", server.url), serde_json::from_str::<Value>(&body).unwrap_or_default());
        match format {
            "json" => assert_eq!((&json["url"], &json["summary"]), (&json!(link), &json!(shown))),
            "slack" => {
                assert_eq!(json["blocks"][1]["text"], json!({"type": "plain_text", "text": shown, "emoji": false}));
                assert_eq!(json["blocks"][2]["text"]["text"], format!("<{link}|Answer in Sayso>"));
            }
            _ => assert!(body == shown && head.contains(&format!("%2F%23ask-{id} HTTP")), "{head}{body}"),
        }
        project.answer(&held.card, "allow").expect(200);
        assert_eq!(held.heard().unwrap()["decision"], "allow");
        secrets.push(secret);
    }
    assert!(secrets[0].len() == 64 && secrets[0] == secrets[2]);
    let not_http = json!({"webhook": {"url": "file:///etc/passwd", "format": "json"}});
    server.owner.put(&project.path("/settings"), not_http).refused(400, "https://");
}
