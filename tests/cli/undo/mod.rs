//! The journal and `sayso undo`, through the real hook.

mod bounds;
mod files;
mod losses;
mod random;
mod release;
mod repository;
mod stakes;

use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};

use crate::calls::{Heard, Running, payload};
use crate::machine::Machine;
use crate::shell::{ran, to_run};

/// Each path's mode, and its bytes or where it leads.
type Tree = BTreeMap<PathBuf, (u32, Vec<u8>)>;

/// All that is in a directory, but for git's own files.
fn tree(directory: &Path) -> Tree {
    let mut all = Tree::new();
    for path in
        fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path()).filter(|path| !path.ends_with(".git"))
    {
        let found = fs::symlink_metadata(&path).unwrap();
        let link = fs::read_link(&path).map(|to| to.into_os_string().into_encoded_bytes());
        all.insert(path.clone(), (found.mode(), link.or_else(|_| fs::read(&path)).unwrap_or_default()));
        all.extend(if found.is_dir() { tree(&path) } else { Tree::new() });
    }
    all
}

/// One call of Claude Code's.
struct Use<'a> {
    machine: &'a Machine,
    directory: PathBuf,
    payload: Value,
}

/// What the hook and the card said of a call that has run.
struct Told {
    card: Value,
    before: Value,
    after: Value,
}

impl Told {
    /// What the model was told with the call's result.
    fn context(&self) -> &str {
        self.after["hookSpecificOutput"]["additionalContext"].as_str().unwrap_or_default()
    }
}

impl Use<'_> {
    fn in_session(mut self, session: &str) -> Self {
        self.payload["session_id"] = session.into();
        self
    }

    fn in_directory(self, directory: &Path) -> Self {
        Self { directory: directory.to_owned(), ..self }
    }

    fn start(&self, event: &str, more: Value) -> Running {
        let mut payload = self.payload.clone();
        (payload["hook_event_name"], payload["cwd"]) = (event.into(), json!(self.directory));
        payload.as_object_mut().unwrap().extend(more.as_object().cloned().unwrap_or_default());
        let mut hook = self.machine.hook_command("claude");
        Running::start(hook.env("PATH", std::env::var_os("PATH").unwrap()).current_dir(&self.directory), payload)
    }

    /// The hook's answer before the call, which must let it run.
    #[track_caller]
    fn before(&self) -> Value {
        let answer = self.start("PreToolUse", Value::Null).output();
        assert!(!matches!(Heard::from(&answer), Heard::Deny(_)), "{answer}");
        answer
    }

    /// Does what the call says, as the hook has changed it, and gives the exit status.
    fn perform(&self, answer: &Value) -> i32 {
        let input = &self.payload["tool_input"];
        let Some(command) = input["command"].as_str() else {
            input["content"]
                .as_str()
                .into_iter()
                .for_each(|text| _ = self.machine.write(input["file_path"].as_str().unwrap(), text));
            return 0;
        };
        let command = if Heard::from(answer) == Heard::Allow { to_run(answer, command) } else { command.to_owned() };
        ran(self.machine.shell(&command).current_dir(&self.directory)).status.unwrap()
    }

    fn after(&self, status: i32) -> Value {
        match status {
            0 => self.start("PostToolUse", json!({ "tool_response": {} })).output(),
            _ => {
                self.start("PostToolUseFailure", json!({ "error": format!("Exit code {status}\nIt failed.") })).output()
            }
        }
    }

    /// Runs the call, which must need no person, with both hooks.
    #[track_caller]
    fn run(&self) -> Told {
        let before = self.before();
        Told { after: self.after(self.perform(&before)), before, card: Value::Null }
    }

    /// The same for a call that must ask.
    fn run_approved(&self) -> Told {
        let hook = self.start("PreToolUse", Value::Null);
        let (card, before) = (self.machine.approve_next(), hook.output());
        Told { after: self.after(self.perform(&before)), before, card }
    }

    /// The card of a call that must ask. It is denied.
    fn card(&self) -> Value {
        let (hook, card) = (self.start("PreToolUse", Value::Null), self.machine.next_ask());
        self.machine.answer(&card, json!({ "decision": "deny" }));
        hook.heard().assert_denied("");
        card
    }
}

impl Machine {
    /// A project with committed, changed, untracked and ignored files, under a policy that allows everything.
    fn at_work() -> Self {
        Self::gating(&["claude"], json!({})).with_work()
    }

    /// The same under the default policy.
    fn at_gated_work() -> Self {
        Self::under("recommended", &[]).with_work()
    }

    fn with_work(self) -> Self {
        self.write("../.gitconfig", "[user]\nname = Test\nemail = test@example.com\n[protocol.file]\nallow = always\n");
        self.write(".gitignore", ".env\ndata/\nnode_modules/\ndist/\n");
        for name in ["src/cart.js", "src/pay.js", ".env.example"] {
            self.write(name, format!("committed {name}\n"));
        }
        self.sh("git branch -m main && git add . && git commit -qm 'Add the cart'");
        for (name, text) in [
            ("src/cart.js", "a day's work\n"),
            ("plan.md", "notes\n"),
            (".env", "KEY=hunter2\n"),
            ("data/dev.sqlite", "orders"),
        ] {
            self.write(name, text);
        }
        self.write("dist/app.js", "built");
        self
    }

    fn call(&self, tool: &str, input: Value) -> Use<'_> {
        let mut payload = payload("claude", tool, input);
        payload["tool_use_id"] = format!("toolu_{}", fastrand::u64(..)).into();
        Use { machine: self, directory: self.shop.clone(), payload }
    }

    fn bash(&self, command: &str) -> Use<'_> {
        self.call("Bash", json!({ "command": command }))
    }

    fn write_call(&self, path: &str, content: &str) -> Use<'_> {
        self.call("Write", json!({ "file_path": self.shop.join(path), "content": content }))
    }

    /// A call that runs these commands where Sayso cannot read them.
    fn hidden(&self, commands: &str) -> Use<'_> {
        let hex = hex::encode(commands);
        self.bash(&format!("bash -c \"$(python3 -c 'print(bytes.fromhex(\"{hex}\").decode())')\""))
    }

    /// Runs a command as the person does, with no hook.
    #[track_caller]
    fn sh(&self, command: &str) -> String {
        self.succeeds(&mut self.shell(command))
    }

    fn undo_command(&self, arguments: &[&str]) -> Command {
        let mut command = self.bare(&[&["undo"], arguments].concat());
        command.env("PATH", std::env::var_os("PATH").unwrap());
        command
    }

    #[track_caller]
    fn undo(&self, arguments: &[&str]) -> String {
        self.succeeds(&mut self.undo_command(arguments))
    }

    /// The id of the newest entry.
    fn last_id(&self) -> String {
        self.undo(&["--list"])[..8].to_owned()
    }

    fn read(&self, path: &str) -> Option<String> {
        fs::read_to_string(self.shop.join(path)).ok()
    }

    fn chmod(&self, path: &str, mode: u32) {
        fs::set_permissions(self.shop.join(path), Permissions::from_mode(mode)).unwrap();
    }

    /// All that git knows: the references, `HEAD`, the stash, what is staged and any merge in progress.
    fn git_state(&self) -> String {
        self.sh("git for-each-ref; cat .git/HEAD .git/MERGE_HEAD 2>/dev/null; git stash list; git ls-files -s -v; git fsck --no-dangling 2>&1")
    }

    fn state(&self) -> (Tree, String) {
        (tree(&self.shop), self.git_state())
    }

    fn journal(&self) -> PathBuf {
        self.config_file().with_file_name("journal")
    }
}
