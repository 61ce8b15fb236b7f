//! People for a test, who come in as real ones do.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::support::{Client, Project, Reply, Server};

pub const PASSWORD: &str = "correct horse battery";
/// An MCP client's registration, and its PKCE verifier.
pub const CLIENT: &str = r#"{"client_name": "chat", "redirect_uris": ["http://127.0.0.1/back"]}"#;
pub const VERIFIER: &str = "a-verifier-that-has-at-least-forty-three-letters";

/// Someone who has followed their invitation.
pub struct Member {
    pub id: String,
    pub email: String,
    /// Calls with their cookie.
    pub browser: Client,
    /// Calls with a personal token.
    pub script: Client,
}

/// Invites `NAME@example.com`, and gives their id and link.
pub fn invite(server: &Server, name: &str, roles: Value) -> (String, String) {
    let person = json!({"name": name, "email": format!("{name}@example.com"), "roles": roles});
    let invitation = server.owner.post("/people", person).expect(201);
    (invitation.body["person"]["id"].as_str().unwrap().into(), invitation.text("link"))
}

pub fn join(server: &Server, name: &str, roles: Value) -> Member {
    let (id, link) = invite(server, name, roles);
    let browser = browser(server, follow(server, &link).expect(200));
    let shown = submit(&browser, "add_personal_token", &[("name", "script")]).expect(200).text("panel");
    Member { id, email: format!("{name}@example.com"), browser, script: server.client(secret_in(&shown)) }
}

/// The catch-all, as the person with that token reads it, and with a new agent on a machine of theirs.
pub fn catch_all_of(person: &Client) -> Project {
    let token = person.post("/machine-tokens", json!({"name": "claude", "host": "laptop"})).expect(201).text("token");
    Project { id: "catch-all".into(), agent: Client::new(&person.url, &token), owner: person.clone() }
}

impl Member {
    /// The project, with a new agent of theirs in it.
    pub fn in_project(&self, project: &Project) -> Project {
        let token = self.script.post(&project.path("/tokens"), json!({"name": "agent"})).expect(201).text("token");
        Project { agent: Client::new(&self.script.url, &token), ..project.clone() }
    }
}

/// As [`join`], and they choose [`PASSWORD`].
pub fn join_with_password(server: &Server, name: &str, roles: Value) -> Member {
    let member = join(server, name, roles);
    submit(&member.browser, "set_password", &[("new", PASSWORD)]).expect(200);
    member
}

/// Presses the button on a link's page.
pub fn follow(server: &Server, link: &str) -> Reply {
    submit(&server.client(""), "sign_in_by_link", &[("token", secret_in(link))])
}

pub fn sign_in(server: &Server, email: &str, password: &str) -> Reply {
    submit(&server.client(""), "sign_in_by_password", &[("email", email), ("password", password)])
}

/// Posts one of the dashboard's forms.
pub fn submit(client: &Client, function: &str, fields: &[(&str, &str)]) -> Reply {
    let body = url::form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish();
    let client = client.with("content-type", "application/x-www-form-urlencoded");
    client.fetch("POST", &format!("/ui/{function}"), &body).unwrap()
}

/// A browser that keeps the reply's cookies.
pub fn browser(server: &Server, reply: Reply) -> Client {
    let lines = reply.headers.get_all("set-cookie").iter();
    let cookies: Vec<_> = lines.map(|line| line.to_str().unwrap().split(';').next().unwrap()).collect();
    server.client("").with("cookie", &cookies.join("; "))
}

#[track_caller]
pub fn secret_in(text: &str) -> &str {
    let secret = regex::Regex::new("sayso_[0-9a-f]{48}").unwrap().find(text);
    secret.unwrap_or_else(|| panic!("no secret in {text}")).as_str()
}

/// The same client, calling another server.
pub fn at(server: &Server, client: &Client) -> Client {
    let mut client = client.clone();
    client.url.clone_from(&server.url);
    client
}

/// Registers [`CLIENT`], and gives the query with which it asks to be let into the project.
pub fn authorization(project: &Project) -> String {
    let registered = project.owner.with("content-type", "application/json").fetch("POST", "/oauth/register", CLIENT);
    url::form_urlencoded::Serializer::new(String::new())
        .extend_pairs([("response_type", "code"), ("code_challenge_method", "S256")])
        .append_pair("code_challenge", &BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(VERIFIER)))
        .append_pair("client_id", &registered.unwrap().expect(201).text("client_id"))
        .append_pair("resource", &format!("{}/p/{}/mcp", project.owner.url, project.id))
        .finish()
}
