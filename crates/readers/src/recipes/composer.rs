//! The scripts of `composer.json`.

use super::json::Manifest;
use super::options::Arguments;
use super::reading::{Reading, Setting, as_arguments};
use crate::paths;

const AUTOLOAD: &str = "pre-autoload-dump post-autoload-dump";

/// Composer's own commands that fire no event with scripts. A script of the same name is not run in their place.
const OWN: &str = "about audit browse bump check-platform-reqs clear-cache config create-project depends diagnose \
                   exec fund global help init licenses list outdated prohibits search self-update show suggests \
                   validate why why-not";

pub(super) fn read(reading: &mut Reading, words: &[String], directory: &str) -> Option<()> {
    let split = Arguments::split(words, "-d --working-dir --timeout");
    let (command, operands) = split.operands.split_first().filter(|_| !split.has("-h --help -l --list"))?;
    let (events, script, operands) = match command.as_str() {
        "run-script" | "run" => (String::new(), Some(operands.first()?), &operands[1..]),
        "install" | "i" => (format!("pre-install-cmd {AUTOLOAD} post-install-cmd"), None, operands),
        "update" | "u" | "upgrade" | "require" | "r" | "remove" | "rm" => {
            (format!("pre-update-cmd {AUTOLOAD} post-update-cmd"), None, operands)
        }
        "dump-autoload" | "dumpautoload" => (AUTOLOAD.into(), None, operands),
        "status" | "archive" => (format!("pre-{command}-cmd post-{command}-cmd"), None, operands),
        _ if OWN.split(' ').any(|own| own == command) => return None,
        _ => (String::new(), Some(command), operands),
    };
    if script.is_none() && split.has("--no-scripts") {
        return None;
    }
    let directory = paths::join(directory, split.value("-d --working-dir").unwrap_or("."));
    let name = reading.variable("COMPOSER").unwrap_or_else(|| "composer.json".into());
    let found = reading.find([directory.as_str()], &[&name]);
    let Some(manifest) = found.and_then(|(path, text)| Manifest::parse(reading, &path, &text)) else { return Some(()) };
    let mut scripts = Scripts { reading, manifest: &manifest, setting: Setting::new("", &directory) };
    events.split_whitespace().for_each(|event| scripts.run(event, ""));
    match script {
        Some(name) if manifest.scripts.contains_key(name) => {
            scripts.run(name, &as_arguments(&[operands, &split.rest].concat()));
        }
        Some(name) => reading.no_target(name),
        None => {}
    }
    reading.has_result().then_some(())
}

struct Scripts<'a, 'f> {
    reading: &'a mut Reading<'f>,
    manifest: &'a Manifest,
    setting: Setting,
}

impl Scripts<'_, '_> {
    fn run(&mut self, name: &str, arguments: &str) {
        if !self.reading.enter() {
            return;
        }
        for (command, line) in self.manifest.scripts.get(name).into_iter().flatten() {
            self.reading.place = self.manifest.place.at(*line);
            self.setting.target = name.into();
            if self.reading.spend(command.len() + arguments.len()) {
                self.run_command(command, arguments);
            }
        }
        self.reading.leave();
    }

    fn run_command(&mut self, written: &str, arguments: &str) {
        let command = if written.contains("@no_additional_args") {
            written.replace("@no_additional_args", "")
        } else if let Some((before, after)) = written.split_once("@additional_args") {
            [before, arguments, after].concat()
        } else {
            [written, arguments].concat()
        };
        let (first, rest) = command.split_at(command.find(' ').unwrap_or(command.len()));
        match first.strip_prefix('@') {
            Some("php" | "composer") => self.reading.run(&command[1..], &self.setting),
            Some("putenv") => {
                let assignment = written.trim_start_matches("@putenv").trim().split_once('=');
                self.setting.environment.extend(assignment.map(|(name, value)| (name.into(), value.into())));
            }
            Some(name) if self.manifest.scripts.contains_key(name) => self.run(name, rest),
            Some(name) => self.reading.no_target(name),
            None if first == r"Composer\Config::disableProcessTimeout" => {}
            None if !written.contains(' ') && (first.contains("::") || first.contains('\\')) => {
                self.reading.untold(&format!("what the PHP code `{first}` does"));
            }
            None => self.reading.run(&command, &self.setting),
        }
    }
}
