//! systemd and launchd: the file that defines the service, and the commands that start and stop it.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};
use std::{env, thread};

use anyhow::{Context, ensure};
use sayso_machine::client::{LOG_FILE, TIME_TO_STOP, variable};

use super::settings::Settings;

const UNIT: &str = "sayso.service";
const LABEL: &str = "sayso.server";

#[derive(Clone, Copy, clap::ValueEnum)]
pub(super) enum Manager {
    Systemd,
    Launchd,
}

impl Manager {
    pub(super) const USUAL: Self = if cfg!(target_os = "macos") { Self::Launchd } else { Self::Systemd };

    pub(super) fn file(self) -> anyhow::Result<PathBuf> {
        let home = env::home_dir().context("cannot find your home directory. Set HOME")?;
        Ok(match self {
            Self::Systemd => {
                variable("XDG_CONFIG_HOME").map_or(home.join(".config"), PathBuf::from).join("systemd/user").join(UNIT)
            }
            Self::Launchd => home.join(format!("Library/LaunchAgents/{LABEL}.plist")),
        })
    }

    /// Where a person finds the service's log.
    pub(super) fn log(self, data: &Path) -> String {
        match self {
            Self::Systemd => format!("`journalctl --user -u {UNIT}`"),
            Self::Launchd => data.join(LOG_FILE).display().to_string(),
        }
    }

    pub(super) fn definition(self, settings: &Settings) -> anyhow::Result<String> {
        let (words, environment) = (settings.command()?, settings.environment());
        Ok(match self {
            Self::Systemd => unit(&words, &environment),
            Self::Launchd => {
                property_list(&words, &environment, &std::path::absolute(settings.data.dir())?.join(LOG_FILE))
            }
        })
    }

    /// A definition that runs this program in place of the one that it names, and is otherwise the same. There is none
    /// if a person has rewritten the command.
    pub(super) fn with_program(self, definition: &str, program: &str) -> Option<String> {
        let (before, word, after) = match self {
            Self::Systemd => ("ExecStart=", unit_word(program), " \"serve\""),
            Self::Launchd => ("<key>ProgramArguments</key><array>", string(program), "<string>serve</string>"),
        };
        let (head, rest) = definition.split_once(before)?;
        let (_, tail) = rest.split_once(after)?;
        Some([head, before, &word, after, tail].concat())
    }

    /// Whether a definition runs the server with that data directory.
    pub(super) fn serves(self, definition: &str, data: &Path) -> bool {
        let option = Settings::data_option(data);
        definition.contains(&match self {
            Self::Systemd => unit_word(&option),
            Self::Launchd => string(&option),
        })
    }

    /// Starts the service, or restarts it if it is running.
    pub(super) fn start(self, file: &Path) -> anyhow::Result<()> {
        match self {
            Self::Systemd => {
                execute("systemctl", &["--user", "daemon-reload"])?;
                execute("systemctl", &["--user", "enable", UNIT])?;
                execute("systemctl", &["--user", "restart", UNIT])
            }
            Self::Launchd => {
                // This fails on a first install, when there is nothing to stop.
                let was_running = self.stop().is_ok();
                // `bootout` returns before the old server has gone, and `bootstrap` fails until it has.
                let started = Instant::now();
                loop {
                    match execute("launchctl", &["bootstrap", &launchd_domain(), &file.to_string_lossy()]) {
                        Err(_) if was_running && started.elapsed() < TIME_TO_STOP => {
                            thread::sleep(Duration::from_millis(250))
                        }
                        done => return done,
                    }
                }
            }
        }
    }

    /// Stops the service until the next login.
    pub(super) fn stop(self) -> anyhow::Result<()> {
        match self {
            Self::Systemd => execute("systemctl", &["--user", "stop", UNIT]),
            Self::Launchd => execute("launchctl", &["bootout", &format!("{}/{LABEL}", launchd_domain())]),
        }
    }

    /// Stops a service whose file is about to be removed.
    pub(super) fn disable(self) -> anyhow::Result<()> {
        match self {
            Self::Systemd => execute("systemctl", &["--user", "disable", "--now", UNIT]),
            Self::Launchd => self.stop(),
        }
    }
}

fn unit_quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n").replace('%', "%%"))
}

/// A word of a unit's command, where `$` starts a variable too.
fn unit_word(word: &str) -> String {
    unit_quoted(word).replace('$', "$$")
}

fn unit(words: &[String], environment: &[(String, String)]) -> String {
    let command: Vec<_> = words.iter().map(|word| unit_word(word)).collect();
    let line = |(name, value): &(String, String)| format!("Environment={}\n", unit_quoted(&format!("{name}={value}")));
    let environment: String = environment.iter().map(line).collect();
    format!(
        "[Unit]\nDescription=Sayso, the permission gate for coding agents\n\n\
         [Service]\nExecStart={}\n{}Restart=always\nRestartSec=2\n\n\
         [Install]\nWantedBy=default.target\n",
        command.join(" "),
        environment
    )
}

/// A string in a property list.
fn string(text: &str) -> String {
    format!("<string>{}</string>", text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;"))
}

fn property_list(words: &[String], environment: &[(String, String)], log: &Path) -> String {
    let arguments: String = words.iter().map(|word| string(word)).collect();
    let environment: String =
        environment.iter().map(|(name, value)| format!("<key>{name}</key>{}", string(value))).collect();
    let log = string(&log.to_string_lossy());
    format!(
        r#"<?xml version="1.0" encoding="UTF-8"?>
<plist version="1.0">
<dict>
  <key>Label</key><string>{LABEL}</string>
  <key>ProgramArguments</key><array>{arguments}</array>
  <key>EnvironmentVariables</key><dict>{environment}</dict>
  <key>StandardErrorPath</key>{log}
  <key>RunAtLoad</key><true/>
  <key>KeepAlive</key><true/>
</dict>
</plist>
"#
    )
}

fn launchd_domain() -> String {
    format!("gui/{}", rustix::process::getuid().as_raw())
}

fn execute(program: &str, arguments: &[&str]) -> anyhow::Result<()> {
    let line = format!("{program} {}", arguments.join(" "));
    let output = Command::new(program).args(arguments).output().with_context(|| format!("cannot run `{line}`"))?;
    ensure!(output.status.success(), "`{line}` failed: {}", String::from_utf8_lossy(&output.stderr).trim());
    Ok(())
}
