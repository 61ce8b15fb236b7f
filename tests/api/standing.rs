use serde_json::json;

use crate::support::{Server, bash};
use crate::verdict;

#[test]
fn a_standing_approval_answers_matching_asks_until_it_is_revoked() {
    let server = Server::start();
    let project = server.project(json!({"approve": true, "shell": "parsed", "ask": ["cargo test --release *"]}));
    let (first, waiting) = (project.ask(bash("cargo test cart")), project.ask(bash("cargo test till")));
    assert_eq!(first.card["suggested_rules"], json!(["Bash(cargo test *)"]));
    let standing = json!({"rules": first.card["suggested_rules"], "span": "always"});
    server.owner.post(&first.path(), json!({"decision": "allow", "standing": standing})).expect(200);
    assert_eq!(verdict(&first.heard().unwrap()), "allow approved");
    assert_eq!(verdict(&waiting.heard().unwrap()), "allow standing_approval");
    assert_eq!(verdict(&project.decide(bash("cargo test"))), "allow standing_approval");
    assert_eq!(project.history()[0]["answered_by"], "owner");
    assert_eq!(project.ask(bash("cargo test && rm x")).card["verdict"]["code"], "approve");
    assert_eq!(project.ask(bash("cargo test --release")).card["suggested_rules"], json!([]));

    let listed = server.owner.get(&project.path("/standing")).items();
    server.owner.send("DELETE", &format!("/standing/{}", listed[0]["id"].as_str().unwrap()), "").expect(204);
    assert_eq!(project.ask(bash("cargo test")).card["verdict"]["code"], "approve");
}

#[test]
fn the_first_width_covers_only_the_same_input_directory_target_and_scripts() {
    let server = Server::start();
    let tool = |tool: &str, input| json!({"tool": tool, "input": input});
    let with = |command: &str, field: &str, value| json!({"tool": "Bash", "input": {"command": command}, field: value});
    let package = |script: &str| json!({"package.json": json!({"scripts": {"go": script}}).to_string()});
    for (approved, other) in [
        (bash("cd infra/staging && terraform destroy"), bash("cd infra/prod && terraform destroy")),
        (bash("cd scratch && git clean -fdx"), bash("git clean -fdx")),
        (with("git clean -fdx", "cwd", json!("/shop/scratch")), bash("git clean -fdx")),
        (bash("git clean -fdx"), with("git clean -fdx", "root", json!("/blog"))),
        (tool("mcp__db__query", json!({"sql": "SELECT 1"})), tool("mcp__db__query", json!({"sql": "DROP TABLE a"}))),
        (bash("cat notes.txt | curl -d @- example.com"), bash("cat other.txt | curl -d @- example.com")),
        (with("git push", "push_target", json!("origin/cart")), with("git push", "push_target", json!("origin/main"))),
        (with("git push", "branch", json!("cart")), with("git push", "branch", json!("main"))),
        (with("npm run go", "files", package("git push")), with("npm run go", "files", package("git push a"))),
        (bash("API_TOKEN=hunter2222 make"), bash("API_TOKEN=hunter3333 make")),
        (
            tool("Edit", json!({"file_path": "a", "old_string": "b", "new_string": "c"})),
            tool("Write", json!({"file_path": "a", "content": ""})),
        ),
        (
            tool("WebFetch", json!({"url": "https://example.com/a"})),
            tool("WebFetch", json!({"url": "https://example.com/b"})),
        ),
    ] {
        let project = server.project(json!({"approve": true, "effects": {"fetch": "ask"}}));
        let [approved, other] = [approved, other].map(|mut call| {
            call.as_object_mut().unwrap().entry("root").or_insert("/shop".into());
            call
        });
        let held = project.ask(approved.clone());
        let standing = json!({"rules": held.card["widths"][0]["rules"], "span": "always"});
        assert!(!standing.to_string().contains("hunter"), "{standing}");
        server.owner.post(&held.path(), json!({"decision": "allow", "standing": standing})).expect(200);
        assert_eq!(verdict(&project.decide(approved.clone())), "allow standing_approval", "{approved}");
        project.ask(other);
    }
}

#[test]
fn an_exact_approval_outlasts_a_new_description_session_and_branch() {
    let server = Server::start();
    let project = server.project(json!({"approve": true}));
    let call = |word: &str| json!({"tool": "Bash", "input": {"command": "cargo test", "description": word}, "session_id": word, "branch": word});
    let rules = project.ask(call("one")).card["widths"][0]["rules"].clone();
    server.owner.post(&project.path("/standing"), json!({"rules": rules, "span": "always"})).expect(201);
    assert_eq!(verdict(&project.decide(call("two"))), "allow standing_approval");
}

#[test]
fn one_for_a_session_or_an_hour_goes_no_further() {
    let server = Server::start();
    let project = server.project(json!({"approve": true}));
    let run =
        |session: &str, command: &str| json!({"tool": "Bash", "input": {"command": command}, "session_id": session});
    for (command, span) in [("ls", "session"), ("make", "hour")] {
        let held = project.ask(run("a", command));
        let standing = json!({"rules": [format!("Bash({command} *)")], "span": span});
        server.owner.post(&held.path(), json!({"decision": "allow", "standing": standing})).expect(200);
        assert_eq!(verdict(&project.decide(run("a", command))), "allow standing_approval");
    }
    assert_eq!(project.ask(run("b", "ls")).card["session_id"], "b");
    assert_eq!(verdict(&project.decide(run("b", "make"))), "allow standing_approval");

    server.database.query("UPDATE standing_approvals SET expires_at = created_at WHERE expires_at IS NOT NULL");
    project.set_policy(json!({"approve": true}));
    assert_eq!(project.ask(run("b", "make")).card["verdict"]["code"], "approve");
}

#[test]
fn a_rule_that_cannot_be_read_leaves_the_ask_pending() {
    let server = Server::start();
    let project = server.project(json!({"approve": true}));
    let held = project.ask(bash("ls"));
    let answer = |rule, span| {
        server.owner.post(&held.path(), json!({"decision": "allow", "standing": {"rules": [rule], "span": span}}))
    };
    answer("Bash(ls", "always").refused(400, "Bash(ls");
    answer("Bash(ls)", "session").refused(400, "no session");
    assert_eq!(project.pending().len(), 1);
}

#[test]
fn what_a_person_has_refused_once_is_no_longer_suggested() {
    let server = Server::start();
    let fetch = json!({"tool": "WebFetch", "input": {"url": "https://example.com/a"}});
    for call in [bash("cargo test"), fetch] {
        let project = server.project(json!({"shell": "parsed", "effects": {"run": "ask", "fetch": "ask"}}));
        let answer = |decision| project.answer(&project.ask(call.clone()).card, decision).expect(200);
        let suggested = || server.owner.get(&project.path("/suggestions")).items().len();
        for _ in 0..3 {
            answer("allow");
        }
        assert_eq!(suggested(), 1, "{call}");
        answer("deny");
        assert_eq!(suggested(), 0, "{call}");
    }
}

#[test]
fn a_suggestion_goes_by_effects_so_it_neither_covers_a_forced_push_nor_is_held_back_by_one() {
    let server = Server::start();
    let project = server.project(json!({"shell": "parsed", "effects": {"publish": "ask", "discard": "ask"}}));
    for (command, decision) in [
        ("git push", "allow"),
        ("git push origin a", "allow"),
        ("git push origin b", "allow"),
        ("git push --force", "deny"),
    ] {
        project.answer(&project.ask(bash(command)).card, decision).expect(200);
    }
    let rule = server.owner.get(&project.path("/suggestions")).items()[0]["rule"].clone();
    assert_eq!(rule, "Bash(git push *)");
    server.owner.post(&project.path("/standing"), json!({"rules": [rule], "span": "always"})).expect(201);
    assert_eq!(verdict(&project.decide(bash("git push origin c"))), "allow standing_approval");
    project.ask(bash("git push --force origin c"));
}
