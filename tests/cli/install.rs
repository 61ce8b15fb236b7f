//! `install`, `uninstall`, `project` and `doctor`.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::Stdio;
use std::time::Duration;

use serde_json::json;

use crate::calls::{AGENTS, Heard, Running, bash};
use crate::machine::Machine;
use crate::pty::Terminal;

const THEIRS: &str = "{\r\n\t\"model\": \"opus\",\r\n\t\"hooks\": {\r\n\t\t\"PreToolUse\": [\r\n\t\t\t{ \"matcher\": \"Bash\", \
                      \"hooks\": [{ \"type\": \"command\", \"command\": \"lint hook claude\" }] }\r\n\t\t]\r\n\t}\r\n}";

#[test]
fn install_is_idempotent_and_uninstall_restores_the_file_with_the_server_down() {
    let mut machine = Machine::new();
    let file = machine.write(machine.settings_file("claude"), THEIRS);
    machine.ok(&["install", "claude"]);
    let (once, config) = (fs::read_to_string(&file).unwrap(), fs::read_to_string(machine.config_file()).unwrap());
    assert!(once.contains("lint hook claude") && once.contains("PermissionRequest"));
    machine.ok(&["install", "claude"]);
    assert_eq!(fs::read_to_string(&file).unwrap(), once);
    assert_eq!(fs::read_to_string(machine.config_file()).unwrap(), config);

    machine.server.kill();
    machine.ok(&["uninstall", "claude"]);
    assert_eq!(fs::read_to_string(&file).unwrap(), THEIRS);
    assert!(machine.ok(&["uninstall", "claude"]).contains("was not gated"));
}

#[test]
fn install_waits_for_a_server_that_is_starting() {
    for has_run_before in [false, true] {
        let mut machine = Machine::new();
        machine.server.kill();
        if !has_run_before {
            fs::remove_file(machine.server.database.dir().join("url")).unwrap();
        }
        let install = machine.sayso(&["install", "claude"]).stdout(Stdio::piped()).spawn().unwrap();
        std::thread::sleep(Duration::from_millis(300));
        machine.server.restart();
        assert!(install.wait_with_output().unwrap().status.success(), "has run before: {has_run_before}");
        assert!(machine.hook_entry("claude")["command"].as_str().unwrap().contains("hook claude"));
    }
}

#[test]
fn install_says_when_no_server_has_ever_run() {
    let machine = Machine::new();
    fs::remove_file(machine.server.database.dir().join("url")).unwrap();
    machine.fails(&["install", "claude"], "no server has run with the data in");
    assert!(!machine.settings_file("claude").exists());
}

#[test]
fn the_clients_timeout_outlasts_the_longest_ask_in_its_own_unit() {
    let machine = Machine::gating(&AGENTS, json!({}));
    let timeouts = AGENTS.map(|agent| machine.hook_entry(agent)["timeout"].clone());
    assert_eq!(timeouts, [json!(3660), json!(3660), json!(3_660_000)]);
}

#[test]
fn the_only_token_on_disk_is_an_agents_and_only_its_owner_can_read_it() {
    let machine = Machine::gating(&["claude"], json!({}));
    let config: serde_json::Value = serde_json::from_slice(&fs::read(machine.config_file()).unwrap()).unwrap();
    let token = config["projects"][machine.shop.to_str().unwrap()]["agents"]["claude"]["token"].as_str().unwrap();
    assert_eq!(machine.config_file().metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert!(!machine.config_file().with_file_name("login.json").exists());
    assert!(!fs::read_to_string(machine.settings_file("claude")).unwrap().contains(token));
    assert_eq!(machine.git(&["status", "--porcelain", "--ignored"]), "");
    let refused = machine.sayso(&["log"]).env("SAYSO_TOKEN", token).output().unwrap();
    assert_eq!(refused.status.code(), Some(2));
}

#[test]
fn settings_as_people_keep_them_are_edited_in_place() {
    let machine = Machine::new();
    let dotfile = machine.write("../dotfiles/gemini.json", "\u{feff}{\n  // Mine.\n  \"theme\": \"dark\"\n}\n");
    fs::set_permissions(&dotfile, fs::Permissions::from_mode(0o640)).unwrap();
    fs::create_dir(machine.home.join(".gemini")).unwrap();
    symlink(&dotfile, machine.settings_file("gemini")).unwrap();
    machine.ok(&["install", "gemini"]);
    let text = fs::read_to_string(&dotfile).unwrap();
    assert!(text.contains("// Mine.") && text.contains("BeforeTool"), "{text}");
    assert_eq!(dotfile.metadata().unwrap().permissions().mode() & 0o777, 0o640);
}

#[test]
fn a_settings_file_that_the_client_could_not_read_is_refused_and_kept() {
    let machine = Machine::new();
    for (text, cause) in [
        ("{\n\"a\": 1,\n}", "line 2"),
        ("// x\n{}", "line 1"),
        ("[]", "not a JSON object"),
        ("{\"hooks\": 1}", "hooks"),
    ] {
        let file = machine.write(machine.settings_file("claude"), text);
        machine.fails(&["install", "claude"], cause);
        assert_eq!(fs::read_to_string(file).unwrap(), text);
    }
    assert_eq!(machine.get("/projects")["items"], json!([]));
}

#[test]
fn install_with_no_server_changes_nothing() {
    let mut machine = Machine::new();
    machine.server.kill();
    machine.fails(&["install", "claude"], "sayso serve");
    assert!(!machine.settings_file("claude").exists());
}

#[test]
fn install_says_that_codex_must_trust_the_hook() {
    assert!(Machine::new().ok(&["install", "codex"]).contains("/hooks"));
}

#[test]
fn uninstall_leaves_other_projects_gated_and_revokes_its_token() {
    let machine = Machine::gating(&["codex"], json!({ "deny": ["sudo"] }));
    let other = machine.directory("../elsewhere/shop");
    let installed = machine.succeeds(machine.sayso(&["install", "codex"]).current_dir(&other));
    assert!(installed.contains("\"shop-2\""), "{installed}");
    machine.succeeds(machine.sayso(&["uninstall", "codex"]).current_dir(&other));
    assert_eq!(machine.agent_tokens().len(), 1);
    machine.hook("codex", &bash("codex", "sudo ls")).assert_denied("sudo");

    // A client that is already running still has the hook.
    let mut running = machine.hook_command("codex");
    machine.succeeds(machine.sayso(&["uninstall", "codex", "--all"]).current_dir(&other));
    assert!(!fs::read_to_string(machine.settings_file("codex")).unwrap().contains("hook"));
    assert_eq!(Running::start(&mut running, bash("codex", "sudo ls")).heard(), Heard::Nothing);
}

#[test]
fn agents_stay_gated_when_their_directory_moves_to_another_project() {
    let machine = Machine::gating(&["claude", "codex"], json!({}));
    machine.server.owner.post("/projects", json!({ "name": "strict" })).expect(201);
    machine.ok(&["install", "claude", "--project", "strict"]);
    machine.put_policy("strict", json!({ "deny": ["sudo"] }));
    machine.hook("codex", &bash("codex", "sudo ls")).assert_denied("sudo");
    assert!(machine.ok(&["project", "list", "--project", "strict"]).contains("(claude, codex)"));
}

#[test]
fn an_agent_token_alone_is_enough_to_install() {
    let machine = Machine::registered(json!({ "deny": ["sudo"] }));
    fs::remove_file(machine.config_file()).unwrap();
    machine.succeeds(
        machine
            .bare(&["install", "codex"])
            .env("SAYSO_URL", &machine.server.url)
            .env("SAYSO_TOKEN", machine.agent_token()),
    );
    machine.hook("codex", &bash("codex", "sudo ls")).assert_denied("sudo");
}

#[test]
fn a_mistyped_project_is_refused_and_none_is_made() {
    let machine = Machine::registered(json!({ "deny": ["sudo"] }));
    machine.fails(&["install", "claude", "--project", "shpo"], "It has: shop");
    machine.fails(&["project", "add", "--project", "shpo"], "Did you mean \"shop\"?");
    assert!(
        machine.get("/projects")["items"].as_array().unwrap().len() == 1 && !machine.settings_file("claude").exists()
    );
    assert!(machine.ok(&["project", "add", "--project", "shop2", "--new"]).contains("\"shop2\""));
    assert!(machine.ok(&["project", "add", "--project", "billing"]).contains("\"billing\""));
}

#[test]
fn a_new_project_gets_the_starter_that_is_named_or_agreed_to_and_else_a_warning() {
    let starter = |machine: &Machine, name| machine.ok(&["policy", "starter", name]);
    let machine = Machine::new();
    assert!(machine.ok(&["install", "claude"]).contains("allows everything"));
    assert!(!machine.ok(&["install", "claude", "--starter", "node"]).contains("allows everything"));
    assert!(machine.ok(&["install", "claude", "--starter", "review"]).contains("keeps the policy that it has"));
    assert_eq!(machine.ok(&["policy", "pull"]), starter(&machine, "node"));
    machine.fails(&["install", "claude", "--starter", "nod"], "recommended, ");

    let machine = Machine::new();
    let mut terminal = Terminal::run(machine.sayso(&["install", "claude"]));
    terminal.expect("Start with it?");
    terminal.press("\n");
    terminal.expect("is gated in");
    assert_eq!(machine.ok(&["policy", "pull"]), starter(&machine, "recommended"));
}

#[test]
fn the_hook_runs_the_small_program_even_if_only_sayso_is_linked_into_the_path() {
    let machine = Machine::gating(&["claude"], json!({ "deny": ["sudo"] }));
    let command = |machine: &Machine| machine.hook_entry("claude")["command"].as_str().unwrap().to_owned();
    assert!(command(&machine).starts_with(&format!("{} claude ", env!("CARGO_BIN_EXE_sayso-hook"))));

    let alone = machine.directory("../bin");
    symlink(env!("CARGO_BIN_EXE_sayso"), alone.join("sayso")).unwrap();
    machine.succeeds(machine.sayso(&["install", "claude"]).env("PATH", &alone));
    assert!(command(&machine).starts_with(&format!("{} claude ", env!("CARGO_BIN_EXE_sayso-hook"))));
    machine.hook("claude", &bash("claude", "sudo ls")).assert_denied("sudo");
}

#[test]
fn what_the_first_release_installed_keeps_working_and_codex_keeps_its_trust() {
    let machine = Machine::registered(json!({ "deny": ["sudo"] }));
    let id = machine.path_of("shop", "").replace("/projects/", "");
    let installation = json!({ "token": machine.agent_token(), "id": null, "pipe": "off" });
    let project = json!({ "url": machine.server.url, "id": id, "agents": { "codex": installation } });
    machine
        .write(machine.config_file(), json!({ "projects": { machine.shop.to_str().unwrap(): project } }).to_string());
    let (program, config) = (env!("CARGO_BIN_EXE_sayso"), machine.config_file());
    let command = format!("{program} hook codex --config \"{}\" || exit 2", config.display());
    let group = json!({ "matcher": "*", "hooks": [{ "type": "command", "command": command, "timeout": 3660 }] });
    machine.write(machine.settings_file("codex"), json!({ "hooks": { "PreToolUse": [group] } }).to_string());

    machine.hook("codex", &bash("codex", "sudo ls")).assert_denied("sudo");
    machine.ok(&["install", "codex"]);
    assert_eq!(machine.hook_entry("codex")["command"], command);
    machine.ok(&["doctor"]);
    machine.ok(&["uninstall", "codex"]);
    assert!(!fs::read_to_string(machine.settings_file("codex")).unwrap().contains("hook"));
}

#[test]
fn project_add_is_idempotent_and_names_a_missing_directory() {
    let machine = Machine::new();
    assert_eq!(machine.ok(&["project", "add"]), machine.ok(&["project", "add", "."]));
    machine.fails(&["project", "add", "nowhere"], "nowhere is not a directory");
    assert_eq!(machine.get("/projects")["items"].as_array().unwrap().len(), 1);
}

#[test]
fn doctor_names_each_fault_with_its_fix() {
    let mut machine = Machine::gating(&["claude", "codex"], json!({}));
    machine.hook("claude", &bash("claude", "ls"));
    let healthy = machine.ok(&["doctor"]);
    assert!(healthy.contains("its last call was at") && healthy.contains("/hooks"), "{healthy}");

    let sick = |machine: &Machine, words: &[&str]| {
        let output = machine.sayso(&["doctor"]).output().unwrap();
        let report = String::from_utf8(output.stdout).unwrap();
        assert!(output.status.code() == Some(1) && words.iter().all(|word| report.contains(word)), "{report}");
    };
    machine.write("exeora.toml", "\ndeny = [");
    sick(&machine, &["FAIL  files", "line 2"]);
    machine.write(".claude/settings.local.json", r#"{"disableAllHooks": true}"#);
    sick(&machine, &["Take disableAllHooks out of"]);
    machine.write(machine.settings_file("codex"), "{}");
    sick(&machine, &["no PreToolUse hook", "sayso install codex"]);
    machine.revoke_agent_tokens();
    sick(&machine, &["its token is refused"]);
    machine.server.kill();
    sick(&machine, &["FAIL  server", "sayso service install"]);
}

#[test]
fn sayso_alone_is_sayso_serve() {
    // A database that is refused shows which command ran, and keeps the usual port free.
    let machine = Machine::new();
    let complaint = |arguments| {
        machine
            .bare(arguments)
            .env("SAYSO_DATABASE", "mysql://db")
            .env("SAYSO_LISTEN", "127.0.0.1:0")
            .output()
            .unwrap()
            .stderr
    };
    assert!(complaint(&[]).starts_with(b"error: "));
    assert_eq!(complaint(&[]), complaint(&["serve"]));
}

#[test]
fn completions_know_the_subcommands_and_the_agents() {
    let machine = Machine::new();
    let script = machine.ok(&["completions", "bash"]);
    assert!(script.contains("doctor") && script.contains("claude codex gemini"));
    assert!(machine.ok(&["completions", "zsh"]).starts_with("#compdef sayso"));
}
