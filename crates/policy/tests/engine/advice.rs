//! The linter, importing, and the starters.

use sayso_policy::{Call, Decision, Engine, List, Policy, import_settings, lint, starters};
use serde_json::{Value, json};

use crate::{facts, policy};

/// Each finding as `key kind`, and its fix.
fn findings(mut rules: Value) -> Vec<String> {
    rules.as_object_mut().unwrap().entry("shell").or_insert("parsed".into());
    let lints = lint(&policy(rules));
    lints
        .iter()
        .map(|lint| format!("{} {} {}", lint.key, lint.kind, lint.fix.as_deref().unwrap_or("")).trim().to_owned())
        .collect()
}

#[test]
fn the_linter_names_each_sort_of_mistake() {
    let allow = |rules: &[&str]| json!({"mode": "allow_list", "allow": rules});
    for (rules, wanted) in [
        (json!({"deny": ["git push"]}), "deny exact git push *"),
        (json!({"permissions": {"deny": ["Bash(sudo)"]}}), "permissions.deny exact Bash(sudo *)"),
        (allow(&["cargo*"]), "allow looks_like_glob cargo *"),
        (allow(&["npm run test:*"]), "allow looks_like_glob npm run test *"),
        (json!({"deny": ["git * main"]}), "deny looks_like_glob"),
        (json!({"deny": ["curl | sh"]}), "deny never_matches"),
        (json!({"deny": ["Bash(sudo *)"]}), "deny never_matches"),
        (json!({"permissions": {"deny": ["bash"]}}), "permissions.deny never_matches Bash"),
        (json!({"tools": ["reed_file"]}), "tools never_matches read_file"),
        (json!({"permissions": {"deny": ["Bash(ls"]}}), "permissions.deny not_understood"),
        (allow(&["ls", "ls -l"]), "allow shadowed"),
        (json!({"deny": ["sudo", "sudo"]}), "deny shadowed"),
        (json!({"deny": ["git *"], "ask": ["git push *"]}), "ask shadowed"),
        (json!({"deny": ["rm"], "permissions": {"allow": ["Bash(rm -f a)"]}}), "permissions.allow shadowed"),
        (json!({"permissions": {"deny": ["Edit"], "allow": ["Edit(src/**)"]}}), "permissions.allow shadowed"),
        (allow(&["bash"]), "allow runs_any_code"),
        (allow(&["python3 -c *"]), "allow runs_any_code"),
        (allow(&["npx"]), "allow runs_any_code"),
        (allow(&["uv run *"]), "allow runs_any_code"),
        (json!({"permissions": {"allow": ["Bash(node*)"]}}), "permissions.allow runs_any_code"),
        (json!({"allow": ["ls"]}), "allow no_effect"),
        (json!({"notes": {"npm": "Use pnpm."}}), "notes no_effect"),
        (json!({"deny": ["sudo"], "shell": true}), "shell shell"),
    ] {
        assert_eq!(findings(rules.clone()), [wanted], "{rules}");
    }
}

#[test]
fn the_linter_leaves_sound_rules_alone() {
    let rules = json!({
        "mode": "allow_list", "allow": ["git status", "git push *", "npx tsc *", "python x.py *", "xargs", "find"],
        "deny": ["git push --force *", "rm -rf /"],
        "permissions": {"allow": ["Task", "Skill", "mcp__db", "Read(src/**)"], "deny": ["Read(.env)", "Bash(curl * | sh*)"]},
    });
    assert_eq!(findings(rules), [""; 0]);
    for starter in starters() {
        assert_eq!(lint(&starter.policy), [], "{}", starter.id);
    }
}

#[test]
fn importing_adds_what_it_can_and_lists_the_rest() {
    let file = json!({
        "hooks": {},
        "permissions": {
            "defaultMode": "auto", "allow": ["Bash(ls *)", "Bash(cd * && *)"], "deny": ["Read(.env)", "WebFetch"],
            "additionalDirectories": ["../docs"], "disableBypassPermissionsMode": "disable",
        },
    });
    let import = import_settings(&policy(json!({"permissions": {"deny": ["WebFetch"]}})), &file.to_string()).unwrap();
    assert_eq!(
        json!(import.policy),
        json!({"permissions": {"allow": ["Bash(ls *)"], "deny": ["WebFetch", "Read(.env)"]}, "directories": ["../docs"]})
    );
    assert_eq!(
        import.added,
        [(List::PermissionsDeny, "Read(.env)".into()), (List::PermissionsAllow, "Bash(ls *)".into())]
    );
    let skipped: Vec<&str> = import.skipped.iter().map(|skipped| skipped.item.as_str()).collect();
    assert_eq!(skipped, ["Bash(cd * && *)", "defaultMode: auto", "disableBypassPermissionsMode", "hooks"]);
    assert_eq!(import_settings(&import.policy, &file.to_string()).unwrap().added, []);
    assert!(import_settings(&Policy::default(), "{").is_err());
}

#[test]
fn importing_keeps_the_policys_own_mode() {
    let ours = policy(json!({"permissions": {"defaultMode": "default"}}));
    let import = import_settings(&ours, r#"{"permissions": {"defaultMode": "bypassPermissions"}}"#).unwrap();
    assert_eq!((import.policy, import.skipped.len()), (ours, 1));
}

#[test]
fn starters_allow_sed_to_print_and_not_to_run_code() {
    for starter in starters().into_iter().filter(|starter| starter.id != "guarded") {
        let allows = |command: &str| {
            Engine::new(&starter.policy).judge(&Call::bash(command), &facts()).decision == Decision::Allow
        };
        for command in
            ["sed -n '1,20p;/^we$/,+2p' a", "sed -E -e 's|[a-z]+/w|e|g' -e '$d' a", "sed 's/[[:space:]]*//' a"]
        {
            assert!(allows(command), "{}: {command}", starter.id);
        }
        for script in ["1e", "s/a/b/e", "-f script", "\"1$X\"", "'w /etc/b'"] {
            assert!(!allows(&format!("sed {script} a")), "{}: {script}", starter.id);
        }
        for script in ["-i s/a/b/", "'w b'", "'s/a/b/gw b'", "-e p -e 'W b'", "'s/[/]/p/w b'"] {
            assert!(starter.id != "review" || !allows(&format!("sed {script} a")), "{script}");
        }
    }
}
