//! Tries every route of the real router as everyone.

pub mod table;

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::sync::Arc;

use regex::{Captures, Regex};
use serde_json::json;

use self::table::{ROUTES, Route};
use crate::serve;
use crate::support::{Client, Database, Project, Server, bash, eventually};
use crate::team::{PASSWORD, invite, join, join_with_password, secret_in};

/// In the project's name, calls, sessions, rules and tokens, so that a leak of any of them shows.
const MARK: &str = "zebrafish";

#[derive(Debug, Clone, Copy, PartialEq, PartialOrd)]
enum Role {
    Viewer,
    Approver,
    Owner,
}

/// Who may use a route.
#[derive(Debug, Clone, Copy)]
enum Need {
    /// No credential is looked at.
    Nothing,
    /// No credential, or a person's.
    NoAgent,
    /// The same, or one that no longer works: it is the way to get a new one.
    SigningIn,
    /// Any person. It shows only what they may read.
    Person,
    /// Any person or agent.
    AnyToken,
    InProject(Role),
    Everywhere(Role),
    /// In any project.
    Somewhere(Role),
    /// Any agent token, which acts in its own project.
    Agent,
    /// The token of an agent of the project in the path.
    ProjectsAgent,
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Who {
    Nobody,
    /// A revoked token, or the secret of a link used as a token.
    BadToken,
    Agent,
    OtherProjectsAgent,
    Person {
        here: Option<Role>,
        everywhere: Option<Role>,
        by_cookie: bool,
    },
}

impl Route {
    /// The status that `who` must be refused with, or none if they are let in.
    fn refusal(&self, who: Who) -> Option<u16> {
        let takes_no_cookie = self.path.starts_with("/p/") || (self.path.starts_with("/api/") && self.method != "GET");
        let who = if matches!(who, Who::Person { by_cookie: true, .. }) && takes_no_cookie { Who::Nobody } else { who };
        let is_let_in = match (self.need, who) {
            (Need::Nothing, _) | (Need::NoAgent, Who::Nobody) | (Need::SigningIn, Who::Nobody | Who::BadToken) => true,
            (_, Who::Nobody | Who::BadToken) if self.path.starts_with("/oauth/") => return Some(303),
            (_, Who::Nobody | Who::BadToken) | (Need::ProjectsAgent, Who::OtherProjectsAgent) => return Some(401),
            (Need::AnyToken, _) => true,
            (Need::Agent | Need::ProjectsAgent, who) => !matches!(who, Who::Person { .. }),
            (_, Who::Agent | Who::OtherProjectsAgent) => false,
            (Need::NoAgent | Need::SigningIn | Need::Person, Who::Person { .. }) => true,
            (Need::InProject(least), Who::Person { here, .. }) => here >= Some(least),
            // The person with no role here owns the other project.
            (Need::Somewhere(least), Who::Person { here, .. }) => here.is_none_or(|role| role >= least),
            (Need::Everywhere(least), Who::Person { everywhere, .. }) => everywhere >= Some(least),
        };
        (!is_let_in).then_some(403)
    }
}

/// A server with two projects, and one caller of each kind.
struct World {
    server: Server,
    project: Project,
    callers: Vec<(Who, Client)>,
    /// The connections of asks that must stay pending.
    held: Vec<std::net::TcpStream>,
}

impl World {
    fn new() -> Self {
        let server = Server::start();
        let (project, other) = (server.project(json!({})), server.project(json!({})));
        server.database.query(&format!("UPDATE projects SET name = '{MARK}' WHERE id = '{}'", project.id));
        project.set_policy(json!({"ask": ["touch"], "deny": [MARK], "approval_timeout": 600}));
        project.decide(json!({"tool": "Bash", "input": {"command": MARK}, "session_id": MARK, "agent": MARK}));
        join_with_password(&server, "ada", json!({}));

        let revoked = server.owner.post(&project.path("/tokens"), json!({"name": "revoked"}));
        server.owner.send("DELETE", &format!("/tokens/{}", revoked.text("id")), "").expect(204);
        let mut callers = vec![
            (Who::Nobody, server.client("")),
            (Who::BadToken, server.client(&revoked.text("token"))),
            (Who::BadToken, server.client(secret_in(&server.link))),
            (Who::Agent, project.agent.clone()),
            (Who::OtherProjectsAgent, other.agent),
        ];
        let mut people = vec![(None, None, json!({"projects": {&other.id: "owner"}}))];
        for (role, name) in [(Role::Viewer, "viewer"), (Role::Approver, "approver"), (Role::Owner, "owner")] {
            people.push((Some(role), None, json!({"projects": {&project.id: name}})));
            people.push((Some(role), Some(role), json!({"everywhere": name})));
        }
        for (number, (here, everywhere, roles)) in people.into_iter().enumerate() {
            let member = join(&server, &format!("member{number}"), roles);
            callers.push((Who::Person { here, everywhere, by_cookie: false }, member.script));
            callers.push((Who::Person { here, everywhere, by_cookie: true }, member.browser));
        }
        let mut world = Self { server, project, callers, held: Vec::new() };
        world.fill("{ask}{missed}{loss}{standing}{token}");
        world
    }

    /// Replaces each `{name}`, with a new thing of that kind where a request may use it up.
    fn fill(&mut self, text: &str) -> String {
        let Self { server, project, held, .. } = self;
        let fill = |name: &Captures| {
            let unique = format!("u{:x}", fastrand::u64(..));
            match &name[1] {
                "project" => project.id.clone(),
                "archived" => {
                    eventually("its asks to end", || project.pending().is_empty().then_some(()));
                    project.id.clone()
                }
                "entry" | "version" | "number" => "1".into(),
                "revision" => server.owner.get(&project.path("")).body["revision"].to_string(),
                "file" => "policy.json".into(),
                "asset" => "icon.svg".into(),
                "session" => MARK.into(),
                "password" => PASSWORD.into(),
                "unique" => unique,
                "person" => invite(server, &unique, json!({})).0,
                "link" => secret_in(&invite(server, &unique, json!({})).1).into(),
                "token" => server.owner.post(&project.path("/tokens"), json!({"name": MARK})).text("id"),
                "standing" => {
                    let new = json!({"rules": [format!("Bash({MARK} {unique})")], "span": "always"});
                    server.owner.post(&project.path("/standing"), new).body["items"][0]["id"].as_str().unwrap().into()
                }
                "origin" => {
                    let origin = format!("example.com/{unique}");
                    server.owner.post(&project.path("/origins"), json!({"origin": origin})).expect(204);
                    origin
                }
                "authorization" => crate::team::authorization(project),
                // Each real one would take a second to time out.
                "missed" => {
                    let copy = format!(
                        "INSERT INTO missed_asks (id, project_id, credential_id, retry_key, card_json, expires_at) SELECT \
                         '{unique}', project_id, credential_id, '{unique}', card_json, expires_at FROM asks LIMIT 1"
                    );
                    server.database.query(&copy);
                    unique
                }
                "loss" => {
                    let id = project.decide(json!({"tool": "Read", "input": {"path": MARK}}))["id"].clone();
                    let changes = json!({"lost": {"count": 1, "first": [MARK]}, "undo_id": "1a"});
                    project.agent.post("/results", json!({"decision": id, "changes": changes})).expect(204);
                    id.to_string()
                }
                "ask" => {
                    let call = bash(&format!("touch {MARK} {unique}"));
                    held.push(project.agent.begin("POST", "/api/v1/decide", &call.to_string()));
                    let card = eventually("the ask", || {
                        project.pending().into_iter().find(|ask| ask["input"] == call["input"])
                    });
                    card["id"].as_str().unwrap().into()
                }
                other => panic!("nothing fills {{{other}}}"),
            }
        };
        Regex::new(r"\{([a-z]+)\}").unwrap().replace_all(text, fill).into_owned()
    }

    /// Changes whenever anything that matters is stored.
    fn state(&self) -> Vec<Vec<String>> {
        // The server announces the end of an absence a moment later, and that counts as a change.
        let due =
            format!("SELECT until FROM absences WHERE is_announced = 0 AND until < '{:.6}'", jiff::Timestamp::now());
        eventually("the notices of return", || self.server.database.query(&due).is_empty().then_some(()));
        self.server.database.query("SELECT epoch, last_id, (SELECT COUNT(*) FROM credentials) FROM head")
    }

    /// What went wrong on this route.
    fn try_route(&mut self, route: &Route) -> Vec<String> {
        let (let_in, refused): (Vec<_>, Vec<_>) =
            self.callers.clone().into_iter().partition(|(who, _)| route.refusal(*who).is_none());
        let (path, body, before) = (self.fill(route.path), self.fill(route.body), self.state());
        let mut faults: Vec<_> = refused.iter().filter_map(|caller| fault(route, caller, &path, &body)).collect();
        if self.state() != before {
            faults.push("a request that was refused changed something".into());
        }
        faults.extend(
            let_in.iter().filter_map(|caller| fault(route, caller, &self.fill(route.path), &self.fill(route.body))),
        );
        faults.into_iter().map(|fault| format!("{} {}: {fault}", route.method, route.path)).collect()
    }
}

fn fault(route: &Route, (who, client): &(Who, Client), path: &str, body: &str) -> Option<String> {
    let kind = if body.starts_with('{') { "application/json" } else { "application/x-www-form-urlencoded" };
    let client = client.with("content-type", kind).with("accept", "application/json, text/event-stream");
    let response = client.open(route.method, path, body).unwrap();
    let (status, expected) = (response.status().as_u16(), route.refusal(*who).unwrap_or(route.status));
    let text = if status == 200 && path.ends_with("/events") {
        client.events_at(path).next().unwrap().to_string()
    } else {
        String::from_utf8_lossy(&response.into_body().read_to_vec().unwrap()).into_owned()
    };
    if status != expected {
        return Some(format!("{who:?} got {status}, not {expected}: {text:.200}"));
    }
    let may_read = matches!(who, Who::Person { here: Some(_), .. }) || (*who == Who::Agent && status == 200);
    (!may_read && text.contains(MARK)).then(|| format!("{who:?} was shown the project"))
}

#[test]
fn every_route_lets_in_exactly_those_whom_the_table_names() {
    let mut world = World::new();
    let faults: Vec<_> = ROUTES.iter().flat_map(|route| world.try_route(route)).collect();
    assert!(faults.is_empty(), "\n{}", faults.join("\n"));
}

#[test]
fn the_table_has_every_route_and_server_function_of_the_router() {
    let database = Arc::new(Database::new());
    let (file, mut command) = (database.dir().join("log"), serve(&database));
    command.env("SAYSO_LOG", "sayso::routes=trace").stderr(File::create(&file).unwrap());
    let server = Server::run(database, command);
    let log = eventually("the routes", || fs::read_to_string(&file).ok().filter(|log| log.ends_with('\n')));
    let (router, _) = log.split_once("fallback_router").unwrap();

    let parameter = Regex::new(r"\{[^}]*\}").unwrap();
    let shape = |path: &str| parameter.replace_all(path.split('?').next().unwrap(), "ID").into_owned();
    let mut served = BTreeSet::new();
    for path in Regex::new(r#"RouteId\(\d+\): "([^"]+)""#).unwrap().captures_iter(router).map(|path| shape(&path[1])) {
        // A route refuses a method that none has by listing its own, unless it takes any.
        let reply = server.owner.fetch("TRACE", &path, "").unwrap();
        let methods = reply.headers.get("allow").map_or("GET,POST,DELETE", |allow| allow.to_str().unwrap());
        served.extend(
            methods.split(',').filter(|method| *method != "HEAD").map(|method| format!("{} {path}", method.trim())),
        );
    }
    let listed: BTreeSet<_> = ROUTES.iter().map(|route| format!("{} {}", route.method, shape(route.path))).collect();
    assert!(
        served == listed,
        "in tests/trust/access/table.rs, add a line that says who may use each of {:#?}, and remove {:#?}",
        served.difference(&listed).collect::<Vec<_>>(),
        listed.difference(&served).collect::<Vec<_>>(),
    );
}
