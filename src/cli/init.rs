//! `sayso init`: writes a commented `exeora.toml`.

use std::io::{self, IsTerminal};
use std::process::ExitCode;

use anyhow::ensure;
use dialoguer::{Confirm, Input, Select};
use sayso_machine::project::write_text;
use sayso_policy::{Mode, Policy, Shell, effective};
use toml::Value;

use super::access::here;
use super::output::{say, warn};

const FILE: &str = "exeora.toml";

#[derive(clap::Args)]
pub(super) struct Args {
    #[command(flatten)]
    choices: Choices,
    /// Replace the file if there is one
    #[arg(long)]
    force: bool,
}

/// With none of these, a terminal is asked for them.
#[derive(Default, PartialEq, clap::Args)]
struct Choices {
    /// allow_all, allow_list or read_only. With --allow, allow_list by default
    #[arg(long)]
    mode: Option<Mode>,
    /// A command that may run, such as 'git status' or 'cargo *'. Repeat for more
    #[arg(long, value_name = "RULE")]
    allow: Vec<String>,
    /// A command that never runs. Repeat for more
    #[arg(long, value_name = "RULE")]
    deny: Vec<String>,
    /// A command that needs a person's answer. Repeat for more
    #[arg(long, value_name = "RULE")]
    ask: Vec<String>,
    /// false, parsed or true. With any rule, parsed by default
    #[arg(long)]
    shell: Option<Shell>,
    /// Ask before anything that edits, writes or runs
    #[arg(long)]
    approve: bool,
    /// The only tools that exist, with commas between them
    #[arg(long, value_delimiter = ',')]
    tools: Vec<String>,
}

pub(super) fn run(Args { mut choices, force }: Args) -> anyhow::Result<ExitCode> {
    let path = here()?.root.join(FILE);
    let is_watched = io::stdin().is_terminal() && io::stderr().is_terminal();
    if path.symlink_metadata().is_ok() && !force {
        let replace = is_watched && Confirm::new().with_prompt(format!("Replace {FILE}?")).default(false).interact()?;
        ensure!(replace, "{} exists, and was left as it is. --force replaces it", path.display());
    }
    if is_watched && choices == Choices::default() {
        choices = interview()?;
    }
    let text = render(choices);
    write_text(&path, &text)?;
    say(format!("Wrote {}. It applies from the next call; try it with `sayso check COMMAND`.", path.display()))?;
    for warning in effective(&Policy::default(), &[(FILE.to_owned(), text)].into()).warnings {
        warn(warning)?;
    }
    Ok(ExitCode::SUCCESS)
}

fn interview() -> anyhow::Result<Choices> {
    let modes = [
        (None, "Any that the project's policy allows"),
        (Some(Mode::AllowList), "Only those that I list"),
        (Some(Mode::ReadOnly), "None, and no edits either"),
    ];
    let question = Select::new().with_prompt("Which commands may agents run here?").items(modes.map(|(_, text)| text));
    let mut choices = Choices { mode: modes[question.default(0).interact()?].0, ..Choices::default() };
    if choices.mode == Some(Mode::ReadOnly) {
        return Ok(choices);
    }
    if choices.mode == Some(Mode::AllowList) {
        choices.allow = rules("Commands that may run, such as: git status, cargo *")?;
    }
    choices.deny = rules("Commands that never run, such as: sudo, rm -rf *")?;
    choices.ask = rules("Commands to ask about, such as: git push *")?;
    choices.approve = Confirm::new().with_prompt("Ask before every edit and command?").default(false).interact()?;
    Ok(choices)
}

fn rules(prompt: &str) -> anyhow::Result<Vec<String>> {
    let line: String = Input::new().with_prompt(prompt).allow_empty(true).interact_text()?;
    Ok(line.split(',').map(str::trim).filter(|rule| !rule.is_empty()).map(str::to_owned).collect())
}

/// Renders every key with an explanation. A key that was not chosen is written as a commented-out example.
fn render(Choices { mode, allow, deny, ask, shell, approve, tools }: Choices) -> String {
    let mode = mode.or((!allow.is_empty()).then_some(Mode::AllowList));
    let has_rules = mode == Some(Mode::AllowList) || !deny.is_empty() || !ask.is_empty();
    let shell = shell.or(has_rules.then_some(Shell::Parsed)).and_then(|shell| Value::try_from(shell).ok());
    let list = |items: Vec<String>| (!items.is_empty()).then(|| Value::from(items));
    let keys = [
        ("mode", mode.map(|mode| mode.as_str().into()), r#""allow_list""#, "allow_all, allow_list or read_only."),
        (
            "allow",
            list(allow),
            r#"["git status", "cargo *"]"#,
            "Under allow_list, the only commands that run. A last * is any words.",
        ),
        ("deny", list(deny), r#"["sudo", "rm -rf *"]"#, "Commands that never run."),
        ("ask", list(ask), r#"["git push *"]"#, "Commands that need a person's answer."),
        ("shell", shell, r#""parsed""#, r#""parsed" judges each command in a pipeline or list; false refuses them."#),
        ("approve", approve.then_some(true.into()), "true", "Ask before anything that edits, writes or runs."),
        ("tools", list(tools), r#"["Read", "Grep", "Glob"]"#, "The only tools that exist."),
    ];
    let mut text = "# Narrows the project's Sayso policy in this checkout. It can never widen it.\n".to_owned();
    text += "# A key that is left out has no opinion.\n";
    for (key, value, example, meaning) in keys {
        let line = value.map_or_else(|| format!("# {key} = {example}"), |value| format!("{key} = {value}"));
        text += &format!("\n# {meaning}\n{line}\n");
    }
    text
}
