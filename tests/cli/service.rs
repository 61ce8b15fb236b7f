//! `sayso service`, against stand-ins for the system's service managers.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use crate::machine::Machine;

/// Runs `sayso service` with a manager that only records its arguments, and returns those.
fn service(machine: &Machine, manager: &str, arguments: &[&str]) -> String {
    let stub = machine.write(format!("../bin/{manager}"), "#!/bin/sh\necho \"$@\" >> \"$HOME/calls\"\n");
    fs::set_permissions(&stub, fs::Permissions::from_mode(0o755)).unwrap();
    let calls = machine.write(machine.home.join("calls"), "");
    machine.succeeds(machine.bare(&[&["service"], arguments].concat()).env("PATH", stub.parent().unwrap()));
    fs::read_to_string(calls).unwrap()
}

#[test]
fn a_systemd_unit_is_written_enabled_and_removed() {
    let machine = Machine::new();
    let calls = service(
        &machine,
        "systemctl",
        &["install", "--manager=systemd", "--data", "my 100% $data", "--listen=127.0.0.1:9000"],
    );
    assert_eq!(calls, "--user daemon-reload\n--user enable sayso.service\n--user restart sayso.service\n");
    let file = machine.home.join(".config/systemd/user/sayso.service");
    let line = format!(
        "ExecStart=\"{}\" \"serve\" \"--data={}/my 100%% $$data\" \"--listen=127.0.0.1:9000\"\n",
        env!("CARGO_BIN_EXE_sayso"),
        machine.shop.display()
    );
    assert!(fs::read_to_string(&file).unwrap().contains(&line));
    assert_eq!(
        service(&machine, "systemctl", &["uninstall", "--manager=systemd"]),
        "--user disable --now sayso.service\n"
    );
    assert!(!file.exists());
}

#[test]
fn a_launchd_agent_keeps_a_database_password_private() {
    let machine = Machine::new();
    let calls =
        service(&machine, "launchctl", &["install", "--manager=launchd", "--database", "postgres://u:a&b@db/sayso"]);
    let file = machine.home.join("Library/LaunchAgents/sayso.server.plist");
    assert!(calls.contains("bootstrap gui/") && calls.trim_end().ends_with(file.to_str().unwrap()), "{calls}");
    assert!(
        fs::read_to_string(&file).unwrap().contains("<key>SAYSO_DATABASE</key><string>postgres://u:a&amp;b@db/sayso<")
    );
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn a_missing_service_manager_is_named() {
    let machine = Machine::new();
    let output =
        machine.bare(&["service", "install", "--manager=systemd"]).env("PATH", &machine.shop).output().unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&output.stderr).contains("cannot run `systemctl --user daemon-reload`"));
}

#[test]
fn the_service_keeps_the_servers_variables() {
    let machine = Machine::new();
    let mut install = machine.bare(&["service", "install", "--manager=systemd", "--no-start"]);
    machine.succeeds(install.env("SAYSO_LISTEN", "127.0.0.1:9000").env("SAYSO_RETAIN_DAYS", "30"));
    let unit = fs::read_to_string(machine.home.join(".config/systemd/user/sayso.service")).unwrap();
    assert!(
        unit.contains("--listen=127.0.0.1:9000") && unit.contains("Environment=\"SAYSO_RETAIN_DAYS=30\"\n"),
        "{unit}"
    );
}

#[test]
fn the_service_keeps_the_proxy_and_the_certificates() {
    let machine = Machine::new();
    let mut install = machine.bare(&["service", "install", "--manager=systemd", "--no-start"]);
    install.env("https_proxy", "http://kim:a%40b@proxy.example:3128").env("NO_PROXY", ".example").env("EDITOR", "vi");
    machine.succeeds(install.env("SSL_CERT_FILE", "ca.pem"));
    let unit = fs::read_to_string(machine.home.join(".config/systemd/user/sayso.service")).unwrap();
    let certificates = format!("SSL_CERT_FILE={}/ca.pem", machine.shop.display());
    for kept in ["https_proxy=http://kim:a%%40b@proxy.example:3128", "NO_PROXY=.example", &certificates] {
        assert!(unit.contains(&format!("Environment=\"{kept}\"\n")), "{unit}");
    }
    assert!(!unit.contains("EDITOR"));
}

#[test]
fn a_restart_runs_this_program_with_the_settings_that_the_service_had() {
    for (manager, program, file, restart) in [
        ("--manager=systemd", "systemctl", ".config/systemd/user/sayso.service", "--user restart sayso.service"),
        ("--manager=launchd", "launchctl", "Library/LaunchAgents/sayso.server.plist", "bootstrap gui/"),
    ] {
        let machine = Machine::new();
        let file = machine.home.join(file);
        service(&machine, program, &["install", manager, "--data=elsewhere", "--database=postgres://db/sayso"]);
        let written = fs::read_to_string(&file).unwrap();
        machine.write(&file, written.replace(env!("CARGO_BIN_EXE_sayso"), "/opt/old/sayso"));
        assert!(service(&machine, program, &["restart", manager]).contains(restart));
        assert_eq!(fs::read_to_string(&file).unwrap(), written);
    }
}
