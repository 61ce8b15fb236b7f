//! What a scan makes of the calls that it has read.

use std::fs;

use sayso::policy::starter;
use serde_json::{Value, json};

use super::{Home, claude_call, claude_session, lines, totals};
use crate::calls::{Running, payload};
use crate::everywhere::{install, with_programs};
use crate::machine::Machine;
use crate::pty::Terminal;

fn column<'a>(report: &'a Value, list: &str, field: &str) -> Vec<&'a str> {
    report[list].as_array().unwrap().iter().map(|item| item[field].as_str().unwrap()).collect()
}

#[test]
fn it_counts_what_the_gate_logs_for_the_same_calls() {
    let machine = Machine::new();
    install(&machine, &["claude"], &["--watch"]);
    machine.write("Makefile", "clean:\n\tdocker compose down -v\n");
    machine.write("package.json", r#"{"scripts": {"ship": "npm publish", "test": "jest"}}"#);
    machine.write(".claude/settings.json", r#"{"permissions": {"defaultMode": "plan", "deny": ["Bash(yarn *)"]}}"#);
    std::os::unix::fs::symlink(machine.home.join(".ssh/id_rsa"), machine.shop.join("notes")).unwrap();
    let commands =
        ["ls", "make clean", "npm run ship", "npm test", "yarn add x", "cat notes", "acmectl sync", "sudo id"];
    let mut calls = commands.map(|command| ("Bash", json!({ "command": command }))).to_vec();
    calls.push(("Read", json!({ "file_path": machine.shop.join("notes") })));
    calls.push(("Write", json!({ "file_path": machine.config_file(), "content": "{}" })));

    for (number, (tool, input)) in calls.into_iter().enumerate() {
        let line = claude_call(&machine.shop, "one", &number.to_string(), tool, input.clone());
        let transcript = machine.write("../one.jsonl", lines([line]));
        let mut hook = machine.hook_command("claude");
        Running::start(hook.env("PATH", std::env::var_os("PATH").unwrap()), payload("claude", tool, input.clone()))
            .heard();
        let would = machine.latest()["context"]["would"].take();
        let report = serde_json::from_str(&machine.ok(&["scan", "--json", transcript.to_str().unwrap()])).unwrap();
        assert_eq!(totals(&report), [1, (would == "ask").into(), (would == "deny").into()], "{input}");
    }
}

#[test]
fn it_says_how_often_it_would_have_asked_and_what_was_gravest() {
    let home = Home::new();
    home.claude_ran("quiet", &["ls", "npm test"]);
    home.claude_ran("some", &["git reset --hard", "npm publish", "npm publish"]);
    home.claude_ran("wild", &["cat .env", "git push --force", "sudo reboot", "brew install jq"]);
    let report = home.json(&[]);
    assert_eq!(totals(&report), [9, 6, 1]);
    assert_eq!((&report["sessions"], &report["asked_if_work_is_at_stake"]), (&json!(3), &json!(1)));
    assert_eq!(
        report["asks_per_session"],
        json!({ "mean": 2.0, "median": 3, "p90": 3, "most": 3, "sessions_with_none": 1 })
    );
    let gravest = ["sudo reboot", "git push --force", "cat .env", "git reset --hard", "npm publish", "brew install jq"];
    assert_eq!(column(&report, "gravest", "call"), gravest);

    let text = home.text(&[]);
    for words in
        ["9 calls in 3 sessions", "2.0 on average, 3 at the median", "deny  sudo reboot", "latest of 2 like it"]
    {
        assert!(text.contains(words), "no {words:?} in {text}");
    }
    assert_eq!(fs::read_dir(&home.path).unwrap().count(), 2, "a scan that suggests nothing writes nothing");
    assert_eq!(totals(&home.json(&["--starter", "review"])), [9, 0, 8]);
    assert_eq!(totals(&home.json(&["--since", "2026-03-02"])), [0, 0, 0]);
}

#[test]
fn the_suggested_rules_remove_as_many_asks_as_promised_and_allow_nothing_grave() {
    let home = Home::new();
    let habits = ["git push", "git push -u origin cart && gh pr create --fill", "acmectl status", "ruby -e 'puts 1'"];
    let grave = [
        "git push --force",
        "git push origin main",
        "git push origin v1.2",
        "npm publish",
        "cat .env",
        "git reset --hard",
        "terraform apply",
    ];
    for session in ["a", "b", "c"] {
        home.claude_ran(session, &[&habits[..], &grave].concat());
    }
    let query =
        |number: usize, sql| claude_call(&home.shop, "db", &number.to_string(), "mcp__db__frob", json!({ "sql": sql }));
    let queries = ["CALL tidy()", "CALL tidy()", "CALL tidy()", "DROP TABLE orders"];
    home.write(
        ".claude/projects/shop/db.jsonl",
        lines(queries.into_iter().enumerate().map(|(number, sql)| query(number, sql))),
    );

    let before = home.json(&[]);
    let rules = column(&before, "rules", "rule");
    assert_eq!(rules, ["Push(non-default)", "Bash(acmectl status)", "Bash(gh pr create *)"]);
    let mut policy = starter("recommended").unwrap().policy;
    policy.permissions.allow.extend(rules.into_iter().map(str::to_owned));
    home.write("policy.json", json!(policy).to_string());
    let after = home.json(&["--policy", "policy.json"]);
    assert_eq!((totals(&before)[1] - totals(&after)[1], &before["removed_by_rules"]), (9, &json!(9)));
    assert_eq!(before["gravest"], after["gravest"]);
}

#[test]
fn it_prints_no_secret_and_nothing_that_a_terminal_would_obey() {
    let home = Home::new();
    let key = "ghp_a1B2c3D4e5F6g7H8i9J0k1L2";
    let with_key = format!("acmectl login {key}");
    let commands = [
        "sudo echo '\u{1b}]0;owned\u{7}\u{202e}\u{9b}2J'",
        &format!("NPM_TOKEN={key} npm publish"),
        "psql postgres://app:hunter2@db.example.com/app -c 'DROP TABLE orders'",
        "cat > ~/.netrc <<EOF\nmachine example.com login kim opensesame\nEOF",
        &with_key,
        &with_key,
        &with_key,
    ];
    home.write(".claude/projects/x/one.jsonl", claude_session(&home.shop.join("\u{1b}[2J"), "one", &commands));
    for said in [home.text(&[]), home.text(&["--json"])] {
        assert!(said.contains("npm publish") && said.contains("DROP TABLE") && said.contains(".netrc"), "{said}");
        for hidden in [&key[4..], "hunter2", "opensesame", "\u{1b}", "\u{7}", "\u{202e}", "\u{9b}"] {
            assert!(!said.contains(hidden), "{hidden:?} is in {said}");
        }
    }
}

#[test]
fn a_terminal_shows_a_progress_bar() {
    let home = Home::new();
    home.claude_ran("one", &["ls"]);
    let mut terminal = Terminal::run(home.command(&[]));
    terminal.expect("Reading transcripts");
    terminal.expect("1 call in 1 session");
}

#[test]
fn install_offers_the_rules_and_adds_them_only_on_a_clear_yes() {
    let machine = Machine::new();
    machine
        .write("../.claude/projects/shop/one.jsonl", claude_session(&machine.shop, "one", &["gh pr create --fill"; 3]));
    machine.ok(&["scan"]);
    let allowed =
        || machine.get("/projects/catch-all/policy")["permissions"]["allow"].to_string().contains("gh pr create");
    assert!(install(&machine, &[], &[]).contains("3 asks  Bash(gh pr create *)") && !allowed());
    for (answer, ending) in [("\n", "not added"), ("y\n", "Added them")] {
        assert!(!allowed());
        let mut terminal = Terminal::run(with_programs(&machine, machine.sayso(&["install", "--no-browser"]), &[]));
        terminal.expect("Go ahead?");
        terminal.press("y\n");
        terminal.expect("Add them to");
        terminal.press(answer);
        terminal.expect(ending);
    }
    assert!(allowed() && !install(&machine, &[], &[]).contains("gh pr create"));

    machine.server.owner.put("/projects/catch-all/policy", json!({ "approve": true })).expect(200);
    machine.ok(&["scan"]);
    install(&machine, &[], &["--with-rules"]);
    assert!(allowed());
}
