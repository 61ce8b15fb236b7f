//! OAuth, by plain HTTP. The browser's part is in `end2end/mcp.spec.js`.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use url::{Url, form_urlencoded};

use crate::rig::Rig;
use crate::support::{Client, Reply};

// The example in RFC 7636.
const VERIFIER: &str = "dBjftJeZ4CVP-mB92K27uhbUJU1p1r_wW1gFWFOEjXk";
const CHALLENGE: &str = "E9Melhoa2OwvFrEMTJguCHaoeK1t8URWbuGJSstw-cM";
const REDIRECT: &str = "http://127.0.0.1:4000/back";

type Fields<'a> = &'a [(&'a str, &'a str)];

/// `usual` as a form, with `changes`. An empty value removes its field.
fn form(usual: Fields, changes: Fields) -> String {
    let fields: BTreeMap<_, _> = usual.iter().chain(changes).copied().collect();
    form_urlencoded::Serializer::new(String::new())
        .extend_pairs(fields.iter().filter(|(_, value)| !value.is_empty()))
        .finish()
}

fn post_form(client: &Client, path: &str, body: &str) -> Reply {
    client.with("content-type", "application/x-www-form-urlencoded").fetch("POST", path, body).unwrap()
}

fn register(rig: &Rig, redirect: &str) -> Reply {
    let body = json!({"client_name": "Chat\u{202e}\napp", "redirect_uris": [redirect]}).to_string();
    rig.server.client("").with("content-type", "application/json").fetch("POST", "/oauth/register", &body).unwrap()
}

struct App<'a> {
    rig: &'a Rig,
    id: String,
}

impl<'a> App<'a> {
    fn new(rig: &'a Rig) -> Self {
        Self { rig, id: register(rig, REDIRECT).expect(201).text("client_id") }
    }

    fn page(&self, changes: Fields) -> String {
        let resource = format!("{}{}", self.rig.server.url, self.rig.path());
        let usual = [
            ("response_type", "code"),
            ("client_id", &self.id),
            ("redirect_uri", REDIRECT),
            ("code_challenge", CHALLENGE),
            ("code_challenge_method", "S256"),
            ("resource", &resource),
        ];
        format!("/oauth/authorize?{}", form(&usual, changes))
    }

    fn allow(&self, person: &Client, changes: Fields) -> Reply {
        post_form(person, &self.page(changes), &format!("decision=allow&project={}", self.rig.project.id))
    }

    fn code(&self) -> String {
        let back = Url::parse(self.allow(&self.rig.server.owner, &[]).expect(303).header("location")).unwrap();
        back.query_pairs().find(|(key, _)| key == "code").unwrap().1.into()
    }

    fn redeem(&self, code: &str, changes: Fields) -> Reply {
        let usual = [
            ("grant_type", "authorization_code"),
            ("client_id", &self.id),
            ("code", code),
            ("code_verifier", VERIFIER),
            ("redirect_uri", REDIRECT),
        ];
        post_form(&self.rig.server.client(""), "/oauth/token", &form(&usual, changes))
    }

    fn tokens(&self) -> Reply {
        self.redeem(&self.code(), &[]).expect(200)
    }

    fn refresh(&self, tokens: &Reply) -> Reply {
        self.redeem("", &[("grant_type", "refresh_token"), ("refresh_token", &tokens.text("refresh_token"))])
    }

    fn gets_in(&self, token: &str) -> bool {
        self.rig.rpc(&self.rig.server.client(token), "tools/list", json!({})).status == 200
    }
}

#[test]
fn a_401_leads_to_metadata_that_names_the_endpoint_as_it_was_reached() {
    let rig = Rig::new(json!({}));
    for url in [rig.server.url.clone(), rig.server.url.replace("127.0.0.1", "localhost")] {
        let nobody = Client::new(&url, "");
        let path = format!("/.well-known/oauth-protected-resource{}", rig.path());
        let refusal = rig.rpc(&nobody, "tools/list", json!({})).expect(401);
        assert_eq!(refusal.header("www-authenticate"), format!("Bearer resource_metadata=\"{url}{path}\""));
        let metadata = nobody.fetch("GET", &path, "").unwrap();
        assert_eq!(metadata.text("resource"), format!("{url}{}", rig.path()));
        assert_eq!(metadata.body["authorization_servers"], json!([rig.server.url]));
    }
}

#[test]
fn a_client_registers_only_addresses_that_can_keep_a_code() {
    let rig = Rig::new(json!({}));
    for fit in ["https://chat.example/back", "http://localhost:1/", "http://[::1]/", "cursor://oauth/back"] {
        register(&rig, fit).expect(201);
    }
    for unfit in
        ["http://chat.example/", "javascript:alert(1)", "https://a.example/#x", "https://a@b.example/", "/back"]
    {
        register(&rig, unfit).refused(400, "invalid_redirect_uri");
    }
}

#[test]
fn a_faulty_request_is_shown_and_never_redirected() {
    let rig = Rig::new(json!({}));
    let app = App::new(&rig);
    for (change, words) in [
        (("redirect_uri", "http://127.0.0.1:4000/back/other"), "redirect_uri"),
        (("redirect_uri", "https://chat.example/back"), "redirect_uri"),
        (("client_id", &format!("{}A", app.id)), "client_id"),
        (("code_challenge", ""), "code_challenge"),
        (("code_challenge_method", "plain"), "S256"),
        (("response_type", "token"), "response_type"),
        (("resource", &format!("https://chat.example{}", rig.path())), "resource"),
    ] {
        let page = app.allow(&rig.server.owner, &[change]).expect(400).body;
        assert!(page.as_str().unwrap().contains(words), "{page}");
    }
    let other_port = app.allow(&rig.server.owner, &[("redirect_uri", "http://127.0.0.1:5000/back")]);
    assert!(other_port.header("location").starts_with("http://127.0.0.1:5000/back?code="));
}

#[test]
fn only_an_approver_consents_and_only_from_saysos_own_page() {
    let rig = Rig::new(json!({}));
    let app = App::new(&rig);
    assert!(app.allow(&rig.server.client(""), &[]).header("location").starts_with("/signin?next="));
    app.allow(&rig.project.agent, &[]).expect(403);
    app.allow(&rig.server.client(&rig.server.database.token("viewer")), &[]).expect(403);
    app.allow(&rig.server.owner.with("origin", "https://chat.example"), &[]).expect(403);
    assert!(rig.server.database.query("SELECT credential_id FROM oauth_grants").is_empty());
}

#[test]
fn a_client_that_names_no_resource_gets_the_project_that_the_person_picks() {
    let rig = Rig::new(json!({}));
    let other = rig.server.owner.post("/projects", json!({"name": "other"})).text("id");
    let (app, choice) = (App::new(&rig), format!("decision=allow&project={other}"));
    let page = rig.server.owner.fetch("GET", &app.page(&[("resource", "")]), "").unwrap().body;
    assert_eq!(page.as_str().unwrap().matches("<option").count(), 2);
    post_form(&rig.server.owner, &app.page(&[]), &choice).expect(400);
    post_form(&rig.server.owner, &app.page(&[("resource", "")]), &choice).expect(303);
    assert_eq!(rig.server.owner.get("/tokens").items()[0]["project_id"], Value::from(other));
}

#[test]
fn a_code_works_once_with_its_own_client_verifier_address_and_project() {
    let rig = Rig::new(json!({}));
    let (app, other) = (App::new(&rig), App::new(&rig));
    let code = app.code();
    for change in [
        ("code_verifier", CHALLENGE),
        ("client_id", &other.id),
        ("redirect_uri", "http://127.0.0.1:5000/back"),
        ("resource", &format!("{}/p/other/mcp", rig.server.url)),
    ] {
        app.redeem(&code, &[change]).refused(400, "invalid_grant");
    }
    app.redeem(&code, &[("code_verifier", "")]).refused(400, "invalid_request");
    app.redeem("", &[("grant_type", "refresh_token"), ("refresh_token", &code)]).refused(400, "invalid_grant");
    assert!(!app.gets_in(&code));

    let access = app.redeem(&code, &[]).expect(200).text("access_token");
    assert!(app.gets_in(&access));
    app.redeem(&code, &[]).refused(400, "invalid_grant");
    assert!(!app.gets_in(&access), "a replay ends the grant");
}

#[test]
fn an_access_token_opens_its_own_endpoint_and_nothing_else() {
    let rig = Rig::connected(json!({}));
    let app = App::new(&rig);
    let tokens = app.tokens();
    let client = rig.server.client(&tokens.text("access_token"));
    rig.call_as(&client, "list_files", json!({})).unwrap();
    assert!(rig.project.history()[0]["agent"].as_str().unwrap().ends_with(" app (OAuth)"));
    for path in ["/api/v1/approvals", "/p/other/mcp", &format!("/p/{}/executor", rig.project.id)] {
        client.fetch("GET", path, "").unwrap().expect(401);
    }
    assert!(!app.gets_in(&tokens.text("refresh_token")));
    let stored = rig.server.database.query("SELECT hash FROM oauth_secrets").concat();
    assert!(stored.len() == 3 && !stored.contains(&client.token));
}

#[test]
fn a_refresh_token_is_good_for_a_minute_after_its_first_use_and_then_ends_the_grant() {
    let rig = Rig::new(json!({}));
    let app = App::new(&rig);
    let first = app.tokens();
    rig.server.database.query("UPDATE oauth_secrets SET expires_at = '2000' WHERE kind = 'access'");
    assert!(!app.gets_in(&first.text("access_token")));
    let second = app.refresh(&first).expect(200);
    assert!(app.gets_in(&second.text("access_token")));
    // Another window of the same client holds the same refresh token.
    let beside = app.refresh(&first).expect(200);
    assert!([&second, &beside].iter().all(|tokens| app.gets_in(&tokens.text("access_token"))));

    rig.server.database.query("UPDATE oauth_secrets SET spent_at = '2000' WHERE spent_at IS NOT NULL");
    app.refresh(&first).refused(400, "invalid_grant");
    assert!(!app.gets_in(&second.text("access_token")), "a replay ends the grant");
    app.refresh(&second).refused(400, "invalid_grant");
}

#[test]
fn revoking_either_token_ends_the_grant() {
    let rig = Rig::new(json!({}));
    let app = App::new(&rig);
    for kind in ["access_token", "refresh_token"] {
        let tokens = app.tokens();
        for _ in 0..2 {
            post_form(&rig.server.client(""), "/oauth/revoke", &format!("token={}", tokens.text(kind))).expect(200);
        }
        assert!(!app.gets_in(&tokens.text("access_token")));
        app.refresh(&tokens).refused(400, "invalid_grant");
    }
    assert!(rig.server.database.query("SELECT hash FROM oauth_secrets").is_empty());
}
