//! An agent's shell: it puts a command to the hook, and runs what the hook answers with.

use std::path::Path;
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::calls::{Heard, Running, bash};
use crate::machine::Machine;

/// How a command ended, and all that it printed.
#[derive(Debug)]
pub struct Ran {
    pub status: Option<i32>,
    pub output: String,
    pub errors: String,
}

impl Machine {
    /// Claude Code is gated here by that starter, with these deny rules added.
    pub fn under(starter: &str, deny: &[&str]) -> Self {
        let mut policy = json!(sayso::policy::starter(starter).unwrap().policy);
        policy["permissions"]["deny"].as_array_mut().unwrap().extend(deny.iter().map(|rule| json!(rule)));
        policy["approval_timeout"] = json!(40);
        Self::gating(&["claude"], policy)
    }

    pub fn start_hook_in(&self, directory: &Path, agent: &str, command: &str) -> Running {
        let mut hook = self.hook_command(agent);
        hook.env("PATH", std::env::var_os("PATH").unwrap()).current_dir(directory);
        Running::start(&mut hook, bash(agent, command))
    }

    /// What Claude Code would run for a command in that directory, once the hook has allowed it.
    #[track_caller]
    pub fn allowed_in(&self, directory: &Path, command: &str) -> String {
        to_run(&self.start_hook_in(directory, "claude", command).output(), command)
    }

    #[track_caller]
    pub fn confined(&self, command: &str) -> String {
        let wrapped = self.allowed_in(&self.shop, command);
        assert_ne!(wrapped, command, "it was not confined");
        wrapped
    }

    pub fn shell(&self, command: &str) -> Command {
        let mut shell = Command::new("bash");
        shell.args(["-c", command]).env_clear().env("HOME", &self.home).current_dir(&self.shop).stdin(Stdio::null());
        shell.env("PATH", std::env::var_os("PATH").unwrap());
        shell
    }

    /// Runs a command that the hook must confine.
    #[track_caller]
    pub fn run_confined(&self, command: &str) -> Ran {
        ran(&mut self.shell(&self.confined(command)))
    }

    /// Runs a command that must ask, approves it, and gives its card.
    pub fn run_approved(&self, command: &str) -> Value {
        let hook = self.start_hook_in(&self.shop, "claude", command);
        let ask = self.approve_next();
        self.succeeds(&mut self.shell(&to_run(&hook.output(), command)));
        ask
    }
}

#[track_caller]
pub fn to_run(answer: &Value, command: &str) -> String {
    assert_eq!(Heard::from(answer), Heard::Allow, "{command}");
    let output = &answer["hookSpecificOutput"];
    output["updatedInput"]["command"]
        .as_str()
        .or(output["tool_input"]["command"].as_str())
        .unwrap_or(command)
        .to_owned()
}

pub fn ran(command: &mut Command) -> Ran {
    let output = command.output().unwrap();
    let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
    Ran { status: output.status.code(), output: text(&output.stdout), errors: text(&output.stderr) }
}
