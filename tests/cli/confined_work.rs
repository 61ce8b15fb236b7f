//! Ordinary work goes on as usual in the sandbox. These need bubblewrap, npm, cargo and pytest.
#![cfg(target_os = "linux")]

use std::fs;
use std::io::{BufRead, BufReader, Read};
use std::net::TcpStream;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Stdio};

use rustix::process::{Pid, Signal, kill_process_group};
use serde_json::json;

use crate::machine::Machine;
use crate::shell::ran;
use crate::support::eventually;

/// Starts a command in a process group of its own, and gives its first line.
fn start(machine: &Machine, command: &str) -> (Child, BufReader<impl Read + use<>>, String) {
    // A test run that was started in the background ignores SIGINT, and so would all that it starts.
    let command = shlex::try_join(["exec", "env", "--default-signal=INT", "bash", "-c", command]).unwrap();
    let mut child = machine.shell(&command).stdout(Stdio::piped()).process_group(0).spawn().unwrap();
    let (mut output, mut line) = (BufReader::new(child.stdout.take().unwrap()), String::new());
    output.read_line(&mut line).unwrap();
    (child, output, line.trim().to_owned())
}

fn signal(mut child: Child, signal: Signal) -> std::process::ExitStatus {
    kill_process_group(Pid::from_child(&child), signal).unwrap();
    child.wait().unwrap()
}

#[test]
fn the_shell_works_around_a_confined_program_as_around_any() {
    let machine = Machine::under("unattended", &[]);
    machine.write("a b/lines", "one\ntwo\n");
    machine.write("env.sh", "export GREETING=hello");
    let script = machine.write("no-shebang", "echo plain");
    fs::set_permissions(script, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
    for (command, wanted) in [
        ("python3 - <<'E'\nimport ctypes\nprint('$here')\nE", "$here\n"),
        ("echo a | python3 -c 'import ctypes; print(input() * 2)' | tr a b", "bb\n"),
        ("python3 -c 'import ctypes; exit(7)' 2>/dev/null; echo $?", "7\n"),
        ("python3 -c 'import ctypes; print(1)' & wait; echo 2", "1\n2\n"),
        ("cd 'a b' && python3 -c 'import ctypes; print(input())' < lines; basename \"$PWD\"", "one\na b\n"),
        ("python3 -c 'import ctypes; import sys; print(open(sys.argv[1]).read(), end=\"\")' <(echo piped)", "piped\n"),
        ("for n in 1 2; do N=$n python3 -c 'import ctypes; import os; print(os.environ[\"N\"])'; done", "1\n2\n"),
        ("echo \"$(python3 -c 'import ctypes; print(3)')\" `python3 -c 'import ctypes; print(4)'`", "3 4\n"),
        ("source ./env.sh && printenv GREETING", "hello\n"),
        ("./no-shebang", "plain\n"),
        ("frobnicate 2>/dev/null; echo $?", "127\n"),
    ] {
        let ran = machine.run_confined(command);
        assert_eq!(ran.output, wanted, "{command}: {ran:?}");
    }
}

#[test]
fn ctrl_c_reaches_confined_code_and_a_killed_shell_leaves_nothing_running() {
    let machine = Machine::under("recommended", &[]);
    let waits = "python3 -uc 'import time\ntry: print(1); time.sleep(600)\nfinally: print(\"tidied\")' 2>/dev/null";
    for (sent, last_words) in [(Signal::INT, "tidied\n"), (Signal::KILL, "")] {
        let (child, output, _) = start(&machine, &machine.confined(&format!("{waits}; echo went on")));
        assert_eq!(signal(child, sent).signal(), Some(sent.as_raw()));
        // This ends only when every process has let go of the pipe.
        assert_eq!(std::io::read_to_string(output).unwrap(), last_words);
    }
}

#[test]
fn a_confined_dev_server_is_reached_from_outside_and_from_another_sandbox() {
    let machine = Machine::under("recommended", &[]);
    let serve = "python3 -uc 'import http.server as h; s = h.HTTPServer((\"\", 0), h.SimpleHTTPRequestHandler); print(s.server_port); s.serve_forever()'";
    let (server, _output, port) = start(&machine, &machine.confined(serve));
    eventually("the port to open", || TcpStream::connect(format!("127.0.0.1:{port}")).ok());
    let fetch = format!(
        "python3 -c 'import ctypes; import urllib.request as r; print(r.urlopen(\"http://localhost:{port}\").status)'"
    );
    assert_eq!(machine.run_confined(&fetch).output, "200\n");
    // The sandbox that ended first has left the other's placeholders in place, and they stop no call.
    assert!(machine.shop.join("exeora.toml").is_dir());
    assert_eq!(machine.allowed_in(&machine.shop, "git status"), "git status");
    signal(server, Signal::TERM);
    eventually("the placeholders to go", || (!machine.shop.join("exeora.toml").exists()).then_some(()));
}

#[test]
fn git_can_be_read_in_a_linked_worktree_and_not_written() {
    let machine = Machine::under("recommended", &[]);
    let worktree = machine.add_worktree("../more trees/other");
    let run = |git: &str| {
        let command =
            format!("python3 -c 'import ctypes; import os; open(\"new\", \"w\"); exit(os.system(\"git {git}\") != 0)'");
        ran(machine.shell(&machine.allowed_in(&worktree, &command)).current_dir(&worktree))
    };
    assert_eq!(run("status --short").output, "?? new\n");
    assert_eq!(run("add new").status, Some(1));
}

#[test]
fn the_tests_of_node_python_and_rust_projects_pass() {
    let machine = Machine::under("unattended", &[]);
    machine.write("package.json", json!({ "scripts": { "test": "node --test" } }).to_string());
    machine.write(".npmrc", "update-notifier=false\n");
    machine.write("cart.test.js", "require('node:test')('adds', () => require('node:assert').equal(1 + 1, 2));");
    machine.write("test_cart.py", "def test_adds(tmp_path):\n    (tmp_path / 'a').write_text('a')\n");
    machine.write("Cargo.toml", "[package]\nname = \"shop\"\nedition = \"2024\"\n[workspace]\n");
    machine.write("src/lib.rs", "#[test]\nfn adds() {}\n");
    let toolchain = std::path::Path::new(env!("CARGO")).parent().unwrap().display().to_string();
    for (command, wanted) in [("npm test", "pass 1"), ("pytest -q", "1 passed"), ("cargo test --lib", "1 passed")] {
        let ran = ran(&mut machine.shell(&format!("PATH={toolchain}:$PATH; {}", machine.confined(command))));
        assert!(ran.status == Some(0) && ran.output.contains(wanted), "{command}: {ran:?}");
    }
}

#[test]
fn a_package_is_installed_from_a_registry_that_a_rule_allows() {
    const REGISTRY: &str = r#"
        const http = require("http"), fs = require("fs");
        const server = http.createServer((request, response) => {
          const tarball = `http://${request.headers.host}/left-pad.tgz`, version = { name: "left-pad", version: "1.0.0", hasInstallScript: true, dist: { tarball } };
          const about = { name: "left-pad", "dist-tags": { latest: "1.0.0" }, versions: { "1.0.0": version } };
          response.end(request.url.endsWith(".tgz") ? fs.readFileSync("../left-pad.tgz") : JSON.stringify(about));
        }).listen(0, "127.0.0.2", () => console.log(server.address().port));"#;
    let machine = Machine::under("unattended", &[]);
    let mut policy = machine.policy();
    policy["permissions"]["allow"] = json!(["WebFetch(domain:127.0.0.2)"]);
    machine.set_policy(policy);
    let scripts = json!({ "postinstall": "touch built; touch ~/escaped || true" });
    machine.write(
        "../package/package.json",
        json!({ "name": "left-pad", "version": "1.0.0", "scripts": scripts }).to_string(),
    );
    machine.write("../registry.js", REGISTRY);
    let (registry, _output, port) =
        start(&machine, "tar -C .. -czf ../left-pad.tgz package && exec node ../registry.js");

    machine.write("package.json", "{}");
    machine.write(".npmrc", format!("registry=http://127.0.0.2:{port}\naudit=false\nupdate-notifier=false\n"));
    let install = machine.run_confined("npm install left-pad");
    signal(registry, Signal::KILL);
    assert!(machine.shop.join("node_modules/left-pad/built").exists(), "{install:?}");
    assert!(machine.home.join(".npm/_cacache").exists() && !machine.home.join("escaped").exists());
}
