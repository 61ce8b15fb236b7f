//! A replay foretells what the gate does once its draft is saved.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::calls::{Running, bash};
use crate::machine::Machine;

const COMMANDS: [&str; 8] =
    ["npm run go", "sh go.sh", "git push", "git clean -fdx", "npm publish", "cargo test", "curl example.com", "ls"];
const SCRIPTS: [&str; 4] = ["git clean -fdx", "git push", "echo hello", "npm publish"];

/// Makes every call through the hook, and returns the decision that each was first given.
fn decisions(machine: &Machine, calls: &[(&PathBuf, &str)], round: &str) -> Vec<Value> {
    let start = |(place, (checkout, command)): (usize, &(&PathBuf, &str))| {
        let mut payload = bash("claude", command);
        (payload["cwd"], payload["tool_use_id"]) = (json!(checkout), json!(format!("{round} {place}")));
        Running::start(machine.hook_command("claude").current_dir(checkout), payload)
    };
    for hook in Vec::from_iter(calls.iter().enumerate().map(start)) {
        hook.heard();
    }
    let rows = machine.server.owner.get("/decisions?limit=1000").items();
    let first_row = |place| rows.iter().rfind(|row| row["tool_use_id"] == format!("{round} {place}")).unwrap();
    (0..calls.len()).map(|place| first_row(place)["decision"].clone()).collect()
}

#[test]
fn a_replay_lists_exactly_the_calls_that_the_saved_draft_decides_differently() {
    for seed in 0..3 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut policy = |treatments: [&str; 2]| {
            let effects = ["run", "fetch", "discard", "publish"].map(|effect| (effect, treatments[random.usize(..2)]));
            json!({"approval_timeout": 1, "effects": BTreeMap::from(effects)})
        };
        let (before, draft) = (policy(["allow", "allow"]), policy(["ask", "deny"]));
        let (before, draft) = if seed % 2 == 0 { (before, draft) } else { (draft, before) };
        let machine = Machine::gating(&["claude"], before);
        let checkouts = [machine.shop.clone(), machine.add_worktree("../other")];
        for checkout in &checkouts {
            let mut script = || SCRIPTS[random.usize(..SCRIPTS.len())];
            machine.write(checkout.join("package.json"), json!({"scripts": {"go": script()}}).to_string());
            machine.write(checkout.join("go.sh"), script());
        }
        machine.write(checkouts[1].join("exeora.toml"), "shell = \"parsed\"\ndeny = [\"git push *\"]\n");
        let standing = json!({"rules": ["Bash(cargo test *)", "Bash(curl example.com)"], "span": "always"});
        machine.server.owner.post(&machine.path_of("shop", "/standing"), standing).expect(201);

        let mut calls =
            Vec::from_iter(checkouts.iter().flat_map(|checkout| COMMANDS.map(|command| (checkout, command))));
        random.shuffle(&mut calls);
        let old = decisions(&machine, &calls, "old");
        let replay = machine.server.owner.post(&machine.path_of("shop", "/replay"), draft.clone()).expect(200).body;
        machine.set_policy(draft);
        let new = decisions(&machine, &calls, "new");

        let line = |command: &Value, from: &Value, to: &Value| format!("{command}: {from} to {to}");
        let changes = calls.iter().zip(old.iter().zip(&new)).filter(|(_, (old, new))| old != new);
        let mut changed = Vec::from_iter(changes.map(|((_, command), (old, new))| line(&json!(command), old, new)));
        let mut foretold = Vec::new();
        for change in replay["changes"].as_array().unwrap() {
            let times = change["times"].as_u64().unwrap() as usize;
            foretold.extend(vec![line(&change["input"]["command"], &change["from"], &change["to"]); times]);
        }
        changed.sort();
        foretold.sort();
        assert!(!changed.is_empty());
        assert_eq!(foretold, changed, "seed {seed}");
    }
}
