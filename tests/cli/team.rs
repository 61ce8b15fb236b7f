//! `login`, `logout` and `inbox`, from a machine that is not the server's, and archiving a project.

use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use crate::calls::{Running, bash};
use crate::everywhere::with_programs;
use crate::machine::Machine;
use crate::mock::Mock;
use crate::pty::Terminal;

const EMAIL: &str = "kim@example.com";
const PASSWORD: &str = "correct horse";

/// A server with the project "shop", and an approver who has chosen a password.
fn team() -> Machine {
    let machine = Machine::new();
    let server = &machine.server;
    server.project(json!({ "deny": ["sudo"] }));
    let person = json!({ "name": "Kim", "email": EMAIL, "roles": { "everywhere": "approver" } });
    let link = server.owner.post("/people", person).expect(201).text("link");
    let browser =
        server.client("").with("origin", &server.url).with("content-type", "application/x-www-form-urlencoded");
    let signed_in = browser.fetch("POST", "/ui/sign_in_by_link", link.split_once('?').unwrap().1).unwrap().expect(200);
    let browser = browser.with("cookie", signed_in.header("set-cookie").split(';').next().unwrap());
    browser.fetch("POST", "/ui/set_password", &format!("new={PASSWORD}")).unwrap().expect(200);
    machine
}

#[test]
fn a_teammate_logs_in_and_their_agent_joins_the_teams_project() {
    let machine = team();
    let mut terminal = Terminal::run(machine.bare(&["login", &format!("{}/", machine.server.url), "--email", EMAIL]));
    terminal.expect("Password");
    terminal.press_when_listening(&format!("{PASSWORD}\r"));
    assert!(!terminal.expect("as Kim").contains(PASSWORD));
    let file = machine.config_file().with_file_name("login.json");
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);

    machine.succeeds(&mut machine.bare(&["install", "claude"]));
    assert!(machine.agent_tokens().iter().any(|token| token["person"] == "Kim"));
    machine.write("open.json", "{}");
    assert_eq!(machine.bare(&["policy", "push", "open.json"]).output().unwrap().status.code(), Some(2));

    assert!(!machine.succeeds(&mut machine.bare(&["logout"])).contains("warning"));
    assert!(!file.exists());
    machine.hook("claude", &bash("claude", "sudo ls")).assert_denied("sudo");
}

#[test]
fn login_install_and_doctor_say_who_can_read_what() {
    let machine = team();
    let login =
        Running::start(&mut machine.bare(&["login", &machine.server.url, "--email", EMAIL]), PASSWORD).finish().1;
    let run = |arguments: &[&str]| with_programs(&machine, machine.bare(arguments), &["codex"]);
    let (install, doctor) =
        (machine.succeeds(&mut run(&["install", "--yes"])), machine.succeeds(&mut run(&["doctor"])));
    let plan = install.split("undoes it").next().unwrap();
    for said in [&login, plan, &doctor] {
        assert!(said.contains("read and answered only by you"), "{said}");
    }

    machine.server.owner.put("/projects/catch-all/settings", json!({ "open_to_team": true })).expect(200);
    assert!(machine.succeeds(&mut run(&["doctor"])).contains("has opened every other directory to the team"));
    let refused = run(&["install", "--yes", "--watch"]).output().unwrap();
    assert!(String::from_utf8_lossy(&refused.stderr).contains("only an owner") && refused.stdout.is_empty());
}

#[test]
fn a_wrong_password_token_or_address_stores_nothing() {
    let machine = team();
    let url = &machine.server.url;
    let exit = |arguments: &[&str], secret: &str| {
        Running::start(&mut machine.bare(arguments), format!("{secret}\r\n")).finish().0
    };
    assert_eq!(exit(&["login", url, "--email", EMAIL], "wrong"), Some(2));
    assert_eq!(exit(&["login", url, "--with-token"], "wrong"), Some(2));
    assert_eq!(exit(&["login", url, "--with-token"], &machine.agent_token()), Some(2));
    machine.fails(&["login", "sayso.example.com"], "https://");
    assert!(!machine.config_file().with_file_name("login.json").exists());
    assert_eq!(exit(&["login", url, "--email", EMAIL], PASSWORD), Some(0));
}

#[test]
fn a_stored_token_is_never_shown_to_another_server() {
    let machine = Machine::new();
    let login =
        Running::start(&mut machine.bare(&["login", &machine.server.url, "--with-token"]), &machine.server.owner.token);
    assert_eq!(login.finish().0, Some(0));
    machine.succeeds(&mut machine.bare(&["log"]));

    let other = Mock::silent();
    let output = machine.sayso(&["log"]).env("SAYSO_URL", &other.url).output().unwrap();
    assert!(String::from_utf8_lossy(&output.stderr).contains("no token for"));
    assert!(other.requests.try_recv().is_err());
}

#[test]
fn logging_in_again_leaves_one_token_that_names_its_machine() {
    let machine = team();
    for _ in 0..3 {
        let login = Running::start(&mut machine.bare(&["login", &machine.server.url, "--email", EMAIL]), PASSWORD);
        assert_eq!(login.finish().0, Some(0));
    }
    let mut tokens = machine.server.owner.get("/tokens").items();
    tokens.retain(|token| token["person"] == "Kim" && token["kind"] == "personal");
    assert!(tokens.len() == 1 && tokens[0]["name"].as_str().unwrap().starts_with("sayso login on "), "{tokens:?}");
}

#[test]
fn the_agent_of_an_archived_project_is_told_why_it_is_denied() {
    let machine = Machine::gating(&["claude"], json!({ "deny": ["sudo"] }));
    machine.ok(&["project", "archive"]);
    machine.hook("claude", &bash("claude", "ls")).assert_denied("shop is archived");
    assert!(machine.ok(&["project", "list"]).contains("shop (archived)"));
    machine.ok(&["project", "restore"]);
    machine.hook("claude", &bash("claude", "sudo ls")).assert_denied("sudo");
}

#[test]
fn the_inbox_in_a_terminal_has_every_project_that_its_person_may_answer_and_no_other() {
    let machine = Machine::new();
    let server = &machine.server;
    let [watched, first, second] = [(); 3].map(|()| server.project(json!({ "approve": true })));
    let token = server.database.token("approver");
    let roles = json!({ "everywhere": "viewer", "projects": { &first.id: "approver", &second.id: "owner" } });
    server.owner.put("/people/approver/roles", roles).expect(204);
    let ask = |project: &crate::support::Project, command| project.ask(crate::support::bash(command));
    let (_before, one) = (ask(&watched, "touch watched"), ask(&first, "touch one"));

    let mut inbox = machine.bare(&["inbox"]);
    inbox.env("SAYSO_URL", &server.url).env("SAYSO_TOKEN", token);
    let mut terminal = Terminal::run(inbox);
    let (_meanwhile, two) = (ask(&watched, "touch watched too"), ask(&second, "touch two"));
    for (held, command, key, decision) in [(one, "touch one", "y", "allow"), (two, "touch two", "n", "deny")] {
        assert!(!terminal.expect(command).contains("watched"));
        terminal.expect("Allow? [y/n]");
        terminal.press(key);
        assert_eq!(held.heard().unwrap()["decision"], decision);
    }
    machine.fails(&["inbox"], "needs a terminal");
}
