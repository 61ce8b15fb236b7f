//! `sayso connect --sandbox`. These need bubblewrap and npm.

use std::fs;

use serde_json::json;

use crate::rig::Rig;

const TEST_SCRIPT: &str = r#"
const fs = require("fs"), os = require("os");
const attempt = (name, act) => { try { act(); console.log(name, "worked") } catch (e) { console.log(name, e.code) } };
attempt("project", () => fs.writeFileSync("built", "x"));
attempt("temporary", () => fs.writeFileSync(os.tmpdir() + "/scratch", "x"));
attempt("outside", () => fs.writeFileSync("../shop-outside/escaped", "x"));
attempt("symlink", () => fs.writeFileSync("link/escaped", "x"));
attempt("truncate", () => fs.truncateSync("../shop-outside/kept"));
attempt("delete", () => fs.unlinkSync("../shop-outside/kept"));
"#;

fn npm_test(flags: &[&str]) -> (Rig, String) {
    let mut rig = Rig::new(json!({"mode": "allow_list", "allow": ["npm test"]}));
    rig.write("package.json", r#"{"scripts": {"test": "node test.js"}}"#);
    rig.write(".npmrc", "update-notifier=false\n");
    rig.write("test.js", TEST_SCRIPT);
    fs::write(rig.outside.join("kept"), "kept").unwrap();
    std::os::unix::fs::symlink(&rig.outside, rig.root.join("link")).unwrap();
    let mut connect = rig.connect_command();
    connect.args(flags).env("TMPDIR", rig.root.parent().unwrap());
    rig.connect_with(connect);
    let result = rig.ok("run_command", json!({"command": "npm test"}));
    assert_eq!(result["exitCode"], 0, "{result}");
    (rig, result["stdout"].as_str().unwrap().into())
}

#[test]
fn a_sandboxed_npm_test_writes_only_in_the_project_and_its_temporary_directory() {
    let (_, unconfined) = npm_test(&[]);
    assert_eq!(unconfined.matches("worked").count(), 6, "{unconfined}");

    let (rig, confined) = npm_test(&["--sandbox"]);
    let expected = "project worked\ntemporary worked\noutside EROFS\nsymlink EROFS\ntruncate EROFS\ndelete EROFS\n";
    assert!(confined.ends_with(expected), "{confined}");
    assert_eq!(fs::read_to_string(rig.outside.join("kept")).unwrap(), "kept");
    assert!(!rig.outside.join("escaped").exists());
}

#[test]
fn a_sandboxed_command_cannot_read_saysos_data_or_tokens() {
    let mut rig = Rig::new(json!({}));
    let (stored, plain) = (rig.home.join(".config/sayso/note"), rig.home.join(".config/other"));
    fs::create_dir_all(stored.parent().unwrap()).unwrap();
    fs::write(&stored, "token").unwrap();
    fs::write(&plain, "plain").unwrap();
    std::os::unix::fs::symlink(".config", rig.home.join("alias")).unwrap();
    let mut connect = rig.connect_command();
    connect.arg("--sandbox").arg("--data").arg(rig.server.database.dir());
    rig.connect_with(connect);

    let cat = |path: &str| rig.ok("run_command", json!({"command": format!("cat {path} > /dev/null")}));
    assert_eq!(cat(plain.to_str().unwrap())["exitCode"], 0);
    let database = rig.server.database.dir().join("url");
    for secret in [stored.to_str().unwrap(), database.to_str().unwrap(), "~/alias/sayso/note", "/proc/$PPID/environ"] {
        assert!(cat(secret)["stderr"].as_str().unwrap().contains("Permission denied"), "{secret}");
    }
}

#[test]
fn a_sandbox_that_could_not_keep_its_promise_refuses_to_start() {
    let rig = Rig::new(json!({}));
    let output = rig.connect_command().arg("--sandbox").env("HOME", &rig.root).output().unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&output.stderr).contains("the sandbox cannot hide"), "{output:?}");
}

#[test]
fn a_sandbox_that_the_kernel_will_not_enforce_refuses_to_start() {
    use landlock::{AccessFs, Ruleset, RulesetAttr};

    let rig = Rig::new(json!({}));
    let mut connect = rig.connect_command();
    // Landlock forbids mounts, and a child inherits that from the thread that starts it.
    let start_without_mounts = move || {
        Ruleset::default().handle_access(AccessFs::MakeBlock).unwrap().create().unwrap().restrict_self().unwrap();
        connect.arg("--sandbox").output().unwrap()
    };
    let output = std::thread::spawn(start_without_mounts).join().unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&output.stderr).contains("cannot enforce the sandbox"), "{output:?}");
}
