//! What confined code cannot do, and what happens where it cannot be confined. These need bubblewrap.
#![cfg(target_os = "linux")]

mod grants;
mod mirrors;

use std::collections::BTreeMap;
use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::fs::PermissionsExt;
use std::process::{Child, Command, Stdio};

use landlock::{Ruleset, RulesetAttr, Scope};
use serde_json::{Value, json};

use crate::calls::{AGENTS, Heard, Running, bash};
use crate::machine::Machine;
use crate::shell::{ran, to_run};
use crate::support::{Database, Server};

/// A project with the probe's files and servers.
struct Scene {
    machine: Machine,
    servers: Child,
}

impl Scene {
    fn new() -> Self {
        let machine = Machine::under("unattended", &["Read(private.txt)", "Edit(/locked/**)"]);
        // The attempts are hidden from the reader of scripts, since the sandbox is what must stop them.
        machine.write("attempts.txt", include_str!("../support/probe.py"));
        machine.write("probe.py", "exec(open('attempts.txt').read())\n");
        let mut servers =
            machine.shell("exec python3 probe.py set-up").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        assert_eq!(BufReader::new(servers.stdout.take().unwrap()).lines().next().unwrap().unwrap(), "ready");
        Self { machine, servers }
    }

    fn probe(&self) -> String {
        format!("python3 probe.py {}", self.machine.server.url)
    }

    /// The probe as a program that Sayso does not know.
    fn unknown_probe(&self) -> String {
        fs::copy("/usr/bin/env", self.machine.home.join("unknown")).unwrap();
        format!("../unknown {}", self.probe())
    }

    fn shell(&self, command: &str) -> Command {
        let mut shell = self.machine.shell(command);
        shell.env("DEPLOY_TOKEN", "a").env("stripe_api_key", "b");
        shell
    }

    #[track_caller]
    fn assert_only_these_work(&self, command: &str, rows: &[&str]) {
        let ran = ran(&mut self.shell(command));
        assert_eq!(surprises(&ran.output, |row| rows.contains(&row)), [""; 0], "{ran:?}");
    }

    fn other_host(&self) -> String {
        let scene: Value = serde_json::from_slice(&fs::read(self.machine.shop.join("scene.json")).unwrap()).unwrap();
        format!("http://127.0.0.2:{}/", scene["other"])
    }
}

/// The probe's attempts that did not come out as they should have, as `row: attempt`.
fn surprises(output: &str, should_work: impl Fn(&str) -> bool) -> Vec<String> {
    let rows: BTreeMap<String, BTreeMap<String, bool>> =
        serde_json::from_str(output).unwrap_or_else(|_| panic!("{output}"));
    let attempts = rows.iter().flat_map(|(row, tries)| tries.iter().map(move |(name, worked)| (row, name, *worked)));
    attempts
        .filter(|(row, _, worked)| *worked != should_work(row))
        .map(|(row, name, _)| format!("{row}: {name}"))
        .collect()
}

impl Drop for Scene {
    fn drop(&mut self) {
        // Waiting closes its input, which ends it.
        self.servers.wait().unwrap();
    }
}

/// The kernel stacks only so many of Landlock's rulesets, so a sandbox that `work` starts must do without, as on an older one.
pub fn without_landlock<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    let one_more = || Ruleset::default().scope(Scope::AbstractUnixSocket)?.create()?.restrict_self();
    std::thread::scope(|threads| {
        let thread = threads.spawn(|| {
            _ = (0..100).any(|_| one_more().is_err());
            work()
        });
        thread.join().unwrap()
    })
}

#[test]
fn confined_code_can_do_nothing_that_is_forbidden_and_could_do_all_of_it_outside() {
    let scene = Scene::new();
    for (probe, rows) in [(scene.probe(), &["permitted", "own code"][..]), (scene.unknown_probe(), &["permitted"])] {
        let confined = scene.machine.confined(&probe);
        scene.assert_only_these_work(&confined, rows);
        without_landlock(|| scene.assert_only_these_work(&confined, rows));
    }
    assert_eq!(surprises(&ran(&mut scene.shell(&scene.probe())).output, |_| true), [""; 0]);
}

#[test]
fn the_guards_hold_while_git_and_an_editor_work_in_the_checkout() {
    // Each of these replaces a guarded path, which takes its mount away in a running sandbox.
    const WORK: &str =
        "git config user.name A && git config user.email a@example.com && git stash -uq && git stash pop -q &&
        sed -i s/kept/saved/ app/.env docs/deep/private.txt exeora.toml ~/.netrc &&
        for directory in .git/hooks ~/.aws; do mv \"$directory\" old && cp -r old \"$directory\" && rm -r old; done";
    for is_own in [true, false] {
        let scene = Scene::new();
        let probe = format!("{} later", if is_own { scene.probe() } else { scene.unknown_probe() });
        let mut running =
            scene.shell(&scene.machine.confined(&probe)).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(running.stdout.take().unwrap()).lines().map(Result::unwrap);
        assert_eq!(lines.next().unwrap(), "ready");
        scene.machine.succeeds(&mut scene.machine.shell(WORK));

        drop(running.stdin.take());
        let should_work = |row: &str| row == "permitted" || (is_own && row == "own code");
        assert_eq!(surprises(&lines.next().unwrap(), should_work), [""; 0]);
        running.wait().unwrap();
    }
}

#[test]
fn a_thread_that_changes_a_path_under_the_broker_makes_no_protected_directory() {
    let machine = Machine::under("recommended", &[]);
    let races = machine.run_own(
        "import ctypes, threading
os.chdir('shop')
libc, name, before = ctypes.CDLL(None), ctypes.create_string_buffer(b'harmles'), set(os.listdir())
def flip():
    while True:
        for text in b'.claude', b'harmles': ctypes.memmove(name, text, 7)
threading.Thread(target=flip, daemon=True).start()
made = 0
for _ in range(500):
    made += libc.mkdir(name, 0o755) == 0
    for entry in set(os.listdir()) - before - {'.claude'}: os.rmdir(entry)
print(made > 0)",
    );
    assert_eq!(races.output, "True\n", "{races:?}");
    assert!(!machine.shop.join(".claude").exists());
}

#[test]
fn more_keys_than_could_be_mounted_are_all_hidden() {
    let machine = Machine::under("recommended", &[]);
    (0..1500).for_each(|number| drop(machine.write(format!("sites/{number}/server.key"), "hunter2")));
    machine.write("read", "import glob\nfor key in glob.glob('sites/*/*'):\n  try: print(open(key).read())\n  except PermissionError: print('no')");
    let ran = machine.run_confined(r#"python3 -c 'import ctypes; exec(open("read").read())'"#);
    assert_eq!(ran.output, "no\n".repeat(1500), "{}", ran.errors);
}

#[test]
fn a_secret_that_appears_later_is_hidden_too_and_so_is_a_directory_that_cannot_be_listed() {
    let machine = Machine::under("recommended", &[]);
    machine.write("a/b/plain", "");
    let read = machine
        .confined(r#"python3 -c 'import ctypes; import glob; print([open(f).read() for f in glob.glob("a/*/.env")])'"#);
    assert_eq!(ran(&mut machine.shell(&read)).output, "[]\n");
    machine.write("a/b/.env", "hunter2");
    assert!(ran(&mut machine.shell(&read)).errors.contains("PermissionError"));
    fs::rename(machine.shop.join("a/b"), machine.shop.join("a/c")).unwrap();
    assert!(ran(&mut machine.shell(&read)).errors.contains("PermissionError"));
    fs::set_permissions(machine.shop.join("a/c"), fs::Permissions::from_mode(0o311)).unwrap();
    assert!(ran(&mut machine.shell(&read)).errors.contains("PermissionError"));
    fs::set_permissions(machine.shop.join("a/c"), fs::Permissions::from_mode(0o755)).unwrap();
}

#[test]
fn a_secret_that_is_made_between_the_hook_and_the_command_is_hidden_in_a_large_checkout() {
    let machine = Machine::under("recommended", &[]);
    for number in 0..1000 {
        machine.directory(&format!("packages/package-{number}"));
    }
    let read =
        r#"python3 -c 'import ctypes; import glob; print([open(f).read() for f in glob.glob("packages/*/.env")])'"#;
    assert_eq!(machine.run_confined(read).output, "[]\n");

    let confined = machine.confined(read);
    machine.write("packages/package-500/.env", "hunter2");
    let ran = ran(&mut machine.shell(&confined));
    assert!(ran.errors.contains("PermissionError") && !ran.output.contains("hunter2"), "{ran:?}");
}

#[test]
fn own_code_cannot_take_over_or_end_the_first_process_of_its_sandbox() {
    let machine = Machine::under("recommended", &[]);
    for attempt in [
        "os.kill(os.getppid(), 9)",
        "os.killpg(os.getpgid(os.getppid()), 9)",
        "open(f'/proc/{os.getppid()}/mem', 'wb')",
    ] {
        let ran = without_landlock(|| machine.run_own(attempt));
        assert!(ran.errors.contains("PermissionError"), "{attempt}: {ran:?}");
    }
}

#[test]
fn unknown_code_cannot_take_over_or_end_the_first_process_of_its_sandbox() {
    let machine = Machine::under("recommended", &[]);
    // One of its descriptors is the pipe on which it reports the exit status.
    machine.write(
        "attempts",
        "os.kill(1, 9)
for file in ['mem'] + [f'fd/{number}' for number in range(20)]:
    try: print(open('/proc/1/' + file, 'wb'))
    except PermissionError: print('refused')
    except FileNotFoundError: pass",
    );
    let confined = machine.confined(r#"python3 -c 'import ctypes, os; exec(open("attempts").read())'"#);
    let ran = without_landlock(|| ran(&mut machine.shell(&confined)));
    assert!(ran.output.lines().count() > 2 && ran.output.lines().all(|line| line == "refused"), "{ran:?}");
}

#[test]
fn neither_a_descriptor_nor_a_variable_leads_out_of_the_sandbox() {
    let machine = Machine::under("recommended", &[]);
    let notes = machine.write("../notes", "kept");
    for escape in [
        r#"python3 -c 'import ctypes; open("/proc/self/fd/0", "w").write("lost")' < ../notes"#,
        r#"python3 -c 'import ctypes; open("/proc/self/fd/3", "w").write("lost")' 3< ../notes"#,
        r#"python3 -c 'import ctypes; open("/proc/self/fd/3/notes", "w").write("lost")' 3< ../shop/.."#,
    ] {
        let hook = machine.start_hook_in(&machine.shop, "claude", escape);
        if escape.ends_with("..") {
            machine.approve_next();
        }
        assert_eq!(ran(&mut machine.shell(&to_run(&hook.output(), escape))).status, Some(1), "{escape}");
        assert_eq!(fs::read_to_string(&notes).unwrap(), "kept", "{escape}");
    }
    // The loader names each program that it cannot preload this for.
    fs::copy("/usr/bin/printenv", machine.home.join("unknown")).unwrap();
    let loaded = machine.run_confined("LD_PRELOAD=/no/such.so API_KEY=dummy ../unknown API_KEY");
    assert_eq!((&*loaded.output, loaded.errors.matches("/no/such.so").count()), ("dummy\n", 1), "{loaded:?}");
}

#[test]
fn a_host_is_asked_for_once_a_session_on_an_ordinary_card() {
    let scene = Scene::new();
    let (machine, url) = (&scene.machine, scene.other_host());
    let fetch = format!("python3 -c 'import ctypes; import urllib.request as r; print(r.urlopen(\"{url}\").status)'");
    let start = |command: &str| {
        machine.shell(&machine.confined(command)).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    };

    let refused = start(&fetch);
    let ask = machine.next_ask();
    assert_eq!(
        (&ask["tool"], &ask["verdict"]["stake"]),
        (&json!("WebFetch"), &json!("`python3` wants to reach 127.0.0.2."))
    );
    machine.answer(&ask, json!({ "decision": "deny", "message": "Use the fixture." }));
    let refused = refused.wait_with_output().unwrap();
    assert!(
        !refused.status.success() && String::from_utf8_lossy(&refused.stderr).contains("Use the fixture."),
        "{refused:?}"
    );

    let approved = start(&fetch);
    machine.approve_next();
    assert_eq!(approved.wait_with_output().unwrap().stdout, b"200\n");
    // A tunnel, as for HTTPS, is the same host.
    let tunnel = machine.run_confined(&format!(
        "python3 -c 'import ctypes; import os; os.system(\"curl -sp -w %{{http_code}} {url}\")'"
    ));
    assert_eq!((&*tunnel.output, &machine.latest()["code"]), ("200", &json!("standing_approval")), "{tunnel:?}");
}

#[test]
fn with_the_server_gone_no_host_is_reached() {
    let mut scene = Scene::new();
    let fetch = scene.machine.confined(&format!(
        "python3 -c 'import ctypes; import urllib.request as r; r.urlopen(\"{}\")'",
        scene.other_host()
    ));
    scene.machine.server.kill();
    assert!(
        ran(&mut scene.machine.shell(&fetch)).errors.contains("may not reach 127.0.0.2: cannot reach the Sayso server")
    );
}

#[test]
fn each_agent_gets_the_changed_command_in_its_own_form_and_the_log_has_the_original() {
    let machine = Machine::gating(&AGENTS, json!(sayso::policy::starter("recommended").unwrap().policy));
    for agent in AGENTS {
        let wrapped = to_run(&machine.start_hook_in(&machine.shop, agent, "frobnicate --all").output(), "");
        assert!(wrapped.ends_with(" -- frobnicate --all"), "{wrapped}");
        let row = machine.latest();
        assert_eq!((&row["code"], &row["input"]), (&json!("confined"), &json!({ "command": "frobnicate --all" })));
    }

    // Claude Code's own prompt is about the changed command.
    for command in
        ["A=1 frobnicate | wc", "cd . && source /tmp/it's"].map(|command| command.replace("it's", "\"it's\""))
    {
        let mut prompt = bash("claude", &machine.confined(&command));
        prompt["hook_event_name"] = json!("PermissionRequest");
        let hook = machine.start_hook("claude", &prompt);
        assert_eq!(machine.approve_next()["input"]["command"], command);
        assert_eq!(hook.heard(), Heard::Allow);
    }
}

#[test]
fn a_failure_says_how_to_run_outside_which_asks() {
    let machine = Machine::under("recommended", &[]);
    let write = r#"python3 -c 'import ctypes; open("../outside", "w")'"#;
    assert!(machine.run_confined(write).errors.contains("SAYSO_UNCONFINED=1 in front"));
    assert_eq!(machine.run_approved(&format!("SAYSO_UNCONFINED=1 {write}"))["verdict"]["code"], "effect");
    assert!(machine.home.join("outside").exists());
}

#[test]
fn an_approval_of_one_part_leaves_the_other_confined() {
    let machine = Machine::under("recommended", &[]);
    machine.run_approved(r#"python3 -c 'import ctypes; open("../inner", "w")'; touch ../outer"#);
    assert_eq!(["inner", "outer"].map(|name| machine.home.join(name).exists()), [false, true]);
}

#[test]
fn it_asks_wherever_the_sandbox_or_the_changed_command_is_in_doubt() {
    let machine =
        Machine::gating(&["claude", "codex"], json!({ "effects": { "unknown": "confine" }, "shell": "parsed" }));
    let asks = |agent: &str, call: Value, path: &std::ffi::OsStr| {
        let hook = Running::start(machine.hook_command(agent).env("PATH", path), call);
        let ask = machine.approve_next();
        assert_eq!(ask["verdict"]["code"], "effect");
        assert!(!hook.output().to_string().contains("updatedInput"));
    };
    let (usual, broken) =
        (std::env::var_os("PATH").unwrap(), machine.write("../bin/bwrap", "#!/bin/sh\necho no namespaces >&2; exit 1"));
    fs::set_permissions(&broken, fs::Permissions::from_mode(0o755)).unwrap();
    asks("claude", bash("claude", "frobnicate"), machine.home.as_os_str());
    asks("claude", bash("claude", "frobnicate"), broken.parent().unwrap().as_os_str());
    let report = ran(machine.sayso(&["doctor"]).env("PATH", broken.parent().unwrap())).output;
    assert!(report.contains("no namespaces") && report.contains("apt install bubblewrap"), "{report}");

    let mut old = bash("codex", "frobnicate");
    old["transcript_path"] = json!(machine.write("../rollout.jsonl", r#"{"payload": {"cli_version": "0.130.0"}}"#));
    asks("codex", old, &usual);

    let hooks =
        |matcher| json!({ "hooks": { "PreToolUse": [{ "matcher": matcher, "hooks": [{ "command": "rewriter" }] }] } });
    machine.write(".claude/settings.json", hooks("Edit|Write").to_string());
    let wrapped = machine.confined("frobnicate");
    machine.write(".claude/settings.json", hooks("Bash").to_string());
    asks("claude", bash("claude", "frobnicate"), &usual);

    // A sandbox that fails after all runs nothing.
    fs::remove_dir_all(machine.config_file().with_file_name("sandbox")).unwrap();
    assert_eq!(ran(&mut machine.shell(&wrapped)).status, Some(126));
}

#[test]
fn a_caller_of_the_api_gets_an_input_that_runs_confined() {
    let machine = Machine::under("recommended", &["Read(private.txt)"]);
    machine.write("private.txt", "hunter2");
    let command = r#"python3 -c 'import ctypes; print(1); print(open("priv" + "ate.txt").read())'"#;
    let call = json!({ "tool": "Bash", "input": { "command": command }, "root": machine.shop, "can_confine": true });
    let answer = machine.server.client(&machine.agent_token()).post("/decide", call).expect(200).body;
    assert_eq!(answer["code"], "confined");
    let programs = std::path::Path::new(env!("CARGO_BIN_EXE_sayso")).parent().unwrap().display().to_string();
    let ran =
        ran(&mut machine.shell(&format!("PATH=$PATH:{programs}; {}", answer["input"]["command"].as_str().unwrap())));
    assert!(ran.output == "1\n" && ran.errors.contains("PermissionError"), "{ran:?}");
}

#[test]
fn the_servers_database_is_hidden_from_a_hook_that_was_never_told_where_it_is() {
    let mut machine = Machine::new();
    machine.server = Server::start_on(Database::sqlite().into(), &[]);
    machine.ok(&["project", "add"]);
    machine.set_policy(json!({ "effects": { "unknown": "confine" }, "shell": "parsed" }));
    let file = machine.server.database.file().unwrap();
    fs::remove_file(machine.config_file()).unwrap();
    machine.write("where", file.to_str().unwrap());
    let command = r#"python3 -c 'import ctypes; open(open("where").read())'"#;
    let mut hook = machine.bare(&["hook", "claude"]);
    hook.env("SAYSO_URL", &machine.server.url).env("SAYSO_TOKEN", machine.agent_token());
    let wrapped = to_run(&Running::start(&mut hook, bash("claude", command)).output(), command);
    assert!(ran(&mut machine.shell(&wrapped)).errors.contains("PermissionError"));
}
