//! Tool rules, in Claude Code's forms.

use super::domain;
use super::path::PathPattern;
use super::phrase::{CommandForm, Phrase, Stars, Token, is_blank};
use crate::families::{Kind, ToolRole};
use crate::tools::{PATH_FIELDS, Tool};
use crate::word::is_name;

/// Rules that allow by where a command is aimed, and not by a tool: `Database(HOST)` and `Push(non-default)`.
pub(crate) const DATABASE: &str = "Database";
pub(crate) const PUSH: &str = "Push";
pub(crate) const OTHER_BRANCHES: &str = "non-default";

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct ToolRule<'r> {
    pub tool: &'r str,
    /// What is between its parentheses, with its own escapes undone.
    pub inside: String,
    /// A rule such as `Agent(model:opus)` has two readings.
    pub forms: Vec<Form>,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Form {
    /// Every call of the tool.
    Name,
    Command(CommandForm),
    Path(PathPattern),
    Domain(String),
    /// The name of an agent or a skill.
    Subject(String),
    Field {
        name: String,
        value: String,
    },
}

/// The tools that are about something by name, and the fields that hold it.
pub(crate) fn subject_fields(tool: &str) -> &'static [&'static str] {
    match Tool::named(tool) {
        tool if tool.has_role(ToolRole::StartsSubagent) => &["subagent_type"],
        tool if tool.has_role(ToolRole::LoadsSkill) => &["skill", "command", "name"],
        tool if tool.has_role(ToolRole::RunsSlashCommand) => &["command"],
        _ => &[],
    }
}

impl<'r> ToolRule<'r> {
    /// A command rule such as `git push *`, as the rule about every shell tool that it stands for.
    pub fn of_command_rule(text: &str) -> Result<Self, &'static str> {
        let phrase = Phrase::of_command_rule(text).ok_or("it names no command")?;
        Ok(Self { tool: "Bash", inside: text.to_owned(), forms: vec![Form::Command(CommandForm::Simple(phrase))] })
    }

    /// `wide` is for a deny or ask list. The error says why the rule cannot be understood.
    pub fn parse(text: &'r str, wide: bool) -> Result<Self, &'static str> {
        let text = text.trim_matches(is_blank);
        let (tool, inside) = match text.split_once('(') {
            Some((tool, rest)) => (tool, Some(rest.strip_suffix(')').ok_or("it does not end with `)`")?.trim())),
            None => (text, None),
        };
        if tool.is_empty() || !tool.chars().all(|c| c.is_alphanumeric() || matches!(c, '_' | '-' | '.' | '*')) {
            return Err("it is not a tool's name, or a name and a pattern such as `Bash(npm test *)`");
        }
        let Some(inside) = inside.map(|inside| inside.replace("\\(", "(").replace("\\)", ")")) else {
            return Ok(Self { tool, inside: String::new(), forms: vec![Form::Name] });
        };
        let kind = Kind::of(tool);
        let fetches = Tool::named(tool).has_role(ToolRole::Fetches);
        let has_paths = matches!(kind, Kind::Read | Kind::Edit);
        let is_domain = fetches && inside.starts_with("domain:");
        let form = match &*inside {
            "" if kind == Kind::Info => Ok(Form::Name),
            "" => Err("it has nothing between its parentheses"),
            "*" | "**" if !has_paths => Ok(Form::Name),
            _ if tool.contains('*') => Err("a name with `*` cannot have a pattern too"),
            _ if tool == DATABASE && !wide => domain::pattern(&inside).map(Form::Subject),
            OTHER_BRANCHES if tool == PUSH && !wide => Ok(Form::Subject(inside.clone())),
            _ if tool == PUSH && !wide => Err("it is written `Push(non-default)`"),
            _ if tool == PUSH || tool == DATABASE => Err("it can only allow. To deny or ask, use the effect `publish`"),
            _ if kind == Kind::Command => command(&inside, wide),
            _ if has_paths => PathPattern::parse(&inside).map(Form::Path),
            _ if is_domain => domain::pattern(&inside["domain:".len()..]).map(Form::Domain),
            _ if !subject_fields(tool).is_empty() => Ok(Form::Subject(inside.clone())),
            _ if fetches => Err("it takes a host, as in `WebFetch(domain:example.com)`"),
            _ => Err("this tool takes no pattern, apart from `field:value` in a deny or ask rule"),
        };
        let field = field(&inside, kind).filter(|_| wide && !is_domain && !tool.contains('*'));
        let forms = match (form, field) {
            (Err(why), None) => return Err(why),
            (form, field) => form.ok().into_iter().chain(field).collect(),
        };
        Ok(Self { tool, inside, forms })
    }
}

fn command(inside: &str, wide: bool) -> Result<Form, &'static str> {
    let form = CommandForm::parse(inside)?;
    let is_star = |token: &Token| matches!(token, Token::Word(word, Stars::Anywhere) if word == "*");
    match &form {
        CommandForm::Compound(tokens) if !wide && (inside.ends_with('*') || tokens.iter().any(is_star)) => {
            Err("a `*` allows within one simple command; write a rule for each command in it")
        }
        CommandForm::Simple(phrase) if phrase.is_everything() => Ok(Form::Name),
        CommandForm::Simple(_) | CommandForm::Compound(_) => Ok(Form::Command(form)),
    }
}

fn field(inside: &str, kind: Kind) -> Option<Form> {
    let (name, value) = inside.split_once(':').map(|(name, value)| (name.trim(), value.trim()))?;
    // `Bash(timeout:*)` is about the program.
    let is_reserved = name == "command" || PATH_FIELDS.contains(&name) || (kind == Kind::Command && value == "*");
    (is_name(name) && !is_reserved).then(|| Form::Field { name: name.into(), value: value.into() })
}
