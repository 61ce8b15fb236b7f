//! `sayso check`: what would happen to a call, and why. It logs nothing.

mod batch;

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, bail};
use clap::ArgGroup;
use sayso_machine::agents::confine::spec_for;
use sayso_machine::client::{Config, Stored};
use sayso_machine::project::{Checkout, read_text};
use sayso_machine::sandbox::{self, Purpose};
use sayso_policy::{
    Call, Code, Decision, Engine, Facts, Kind, Layer, Phase, Policy, ToolRole, Verdict, effective, lint,
};
use serde_json::{Value, json};

use super::access::{Access, here};
use super::output::{BOLD, DIM, json_line, one_line, say, style_of, warn};

/// A part's line shows this many characters of it. `--json` has all of it.
const WIDEST_PART: usize = 72;

#[derive(clap::Args)]
#[command(
    group(ArgGroup::new("what").required(true).args(["subject", "input", "batch", "lint"])),
    after_help = "The exit status is 0 for allow, 1 for deny, 3 for ask and 2 for an error. Standing approvals are \
        ignored.\n\n\
        Examples:\n  sayso check 'npm test && rm -rf build'\n  sayso check --tool Read .env\n  \
        sayso check --policy policy.json --lint"
)]
pub(super) struct Args {
    /// The command, in quotes or after `--`. With --tool, that tool's path, address, subagent or skill
    #[arg(value_name = "COMMAND")]
    subject: Vec<String>,
    /// The tool that is called
    #[arg(long, default_value = "Bash", conflicts_with_all = ["batch", "lint"])]
    tool: String,
    /// The tool's whole input
    #[arg(long, value_name = "JSON")]
    input: Option<String>,
    /// The session's phase: idle, explore, planning, implement or test
    #[arg(long, default_value_t, conflicts_with_all = ["batch", "lint"])]
    phase: Phase,
    /// Judge as in pipe mode
    #[arg(long, conflicts_with_all = ["batch", "lint"])]
    pipe: bool,
    /// Use the policy in this JSON file, not the project's
    #[arg(long, value_name = "FILE", conflicts_with = "project")]
    policy: Option<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Judge one JSON case for each line of standard input, with no server
    #[arg(long, conflicts_with = "project")]
    batch: bool,
    /// List likely mistakes in the policy and the local files, and exit 1 if there are any
    #[arg(long)]
    lint: bool,
    #[command(flatten)]
    access: Access,
}

pub(super) fn run(args: Args) -> anyhow::Result<ExitCode> {
    let given = args.policy.as_ref().map(|file| {
        let text = read_text(file)?;
        Policy::from_json(&text).with_context(|| file.display().to_string())
    });
    let given = given.transpose()?;
    if args.batch {
        return batch::run(&given.unwrap_or_default());
    }
    let checkout = here()?;
    let (policy, baseline) = match given {
        Some(policy) => (policy, Policy::default()),
        None => servers_policies(&args.access, &checkout)?,
    };
    if args.lint {
        return report_lints(&policy, &checkout, args.json);
    }
    let call = call(&args)?;
    let facts = checkout.facts(&call, Some(&std::env::current_dir()?))?;
    let mut facts = Facts { phase: args.phase, pipe: args.pipe, can_confine: true, ..facts };
    let engine = Engine::with_baseline(&policy, &baseline);
    let mut verdict = engine.judge(&call, &facts);
    if verdict.confinement.is_some()
        && let Err(error) =
            spec_for(Purpose::OwnCode, None, &facts, &Config::path()?).and_then(|spec| sandbox::check(&spec))
    {
        (facts.can_confine, facts.no_sandbox) = (false, Some(format!("{error:#}")));
        verdict = engine.judge(&call, &facts);
    }
    let printed = if args.json { writeln!(io::stdout(), "{}", json_line(&verdict)?) } else { explain(&verdict) };
    unless_reader_left(printed)?;
    Ok(ExitCode::from(match verdict.decision {
        Decision::Allow => 0,
        Decision::Deny => 1,
        Decision::Ask => 3,
    }))
}

/// A reader such as `head` may stop early. The exit status is still the verdict's, and not success.
fn unless_reader_left(printed: io::Result<()>) -> io::Result<()> {
    printed.or_else(|error| if error.kind() == io::ErrorKind::BrokenPipe { Ok(()) } else { Err(error) })
}

/// The policy of the checkout's project, and the baseline over it.
fn servers_policies(access: &Access, checkout: &Checkout) -> anyhow::Result<(Policy, Policy)> {
    if checkout.registered.is_none() && access.project.is_none() && Config::load()?.everywhere.is_none() {
        warn("this directory is not a project, so only its local files count. Give a policy with --policy FILE")?;
        return Ok(Default::default());
    }
    let api = access.person()?;
    Ok((api.policy(&access.project(&api, checkout)?.id)?.0, api.baseline()?))
}

fn call(args: &Args) -> anyhow::Result<Call> {
    let has = |role| Call::new(&args.tool, Value::Null).has_role(role);
    let input = match (&args.input, Kind::of(&args.tool), args.subject.as_slice()) {
        (Some(input), ..) => {
            let input: Value = serde_json::from_str(input).context("--input is not valid JSON")?;
            anyhow::ensure!(input.is_object(), "--input must be a JSON object, such as {{\"command\": \"ls\"}}");
            input
        }
        (None, Kind::Command, [command]) => json!({ "command": command }),
        // The shell has already split and unquoted these.
        (None, Kind::Command, words) => json!({ "command": shlex::try_join(words.iter().map(String::as_str))? }),
        (None, _, [patch]) if has(ToolRole::Patches) && patch.contains('\n') => json!({ "command": patch }),
        (None, _, [name]) if has(ToolRole::StartsSubagent) => json!({ "subagent_type": name }),
        (None, _, [name]) if has(ToolRole::LoadsSkill) => json!({ "skill": name }),
        (None, _, [path]) if has(ToolRole::Uploads) => json!({ "file_path": path }),
        (None, _, [address]) if has(ToolRole::Fetches) => json!({ "url": address }),
        (None, Kind::Read | Kind::Edit, [path]) => json!({ "path": path }),
        (None, Kind::Info, [url]) if url.contains("://") => json!({ "url": url }),
        (None, ..) => bail!("give the input of {} as JSON, with --input", args.tool),
    };
    Ok(Call::new(&args.tool, input))
}

fn explain(verdict: &Verdict) -> io::Result<()> {
    verdict.warnings.iter().try_for_each(warn)?;
    let mut out = anstream::stdout().lock();
    let style = style_of(verdict.decision);
    writeln!(
        out,
        "{style}{}{style:#} {DIM}{}{DIM:#}",
        verdict.decision,
        cause(verdict.code, &verdict.rule, verdict.layer)
    )?;
    writeln!(out, "{}", one_line(&verdict.reason))?;
    if let Some(stake) = verdict.stake.as_ref().filter(|stake| !verdict.reason.contains(*stake)) {
        writeln!(out, "{}", one_line(stake))?;
    }
    if verdict.parts.is_empty() && !verdict.effects.is_empty() {
        writeln!(out, "{DIM}Effects: {}{DIM:#}", verdict.effects)?;
    }
    list_parts(verdict, &mut out)?;
    if verdict.decision == Decision::Ask && verdict.routine {
        writeln!(out, "\n{DIM}This ignores standing approvals, and one of them could answer the ask.{DIM:#}")?;
    }
    Ok(())
}

/// A line for each part: its decision, its text, its effects and the cause.
fn list_parts(verdict: &Verdict, out: &mut impl Write) -> io::Result<()> {
    let effects: Vec<String> = verdict.parts.iter().map(|part| part.effects.to_string()).collect();
    let effects_width = effects.iter().map(String::len).max().unwrap_or(0);
    let texts: Vec<String> = verdict.parts.iter().map(|part| shortened(&one_line(&part.text))).collect();
    let width = texts.iter().map(|text| text.chars().count()).max().unwrap_or(0);
    if !texts.is_empty() {
        writeln!(out)?;
    }
    for ((part, text), effects) in verdict.parts.iter().zip(texts).zip(effects) {
        let (style, cause) = (style_of(part.decision), cause(part.code, &part.rule, part.layer));
        write!(out, "  {style}{:<5}{style:#}  {BOLD}{text:<width$}{BOLD:#}", part.decision)?;
        writeln!(out, "  {effects:<effects_width$}  {DIM}{cause}{DIM:#}")?;
    }
    Ok(())
}

/// A code with its rule and layer, as ``deny_rule `sudo` (project)``.
fn cause(code: Code, rule: &Option<String>, layer: Option<Layer>) -> String {
    let rule = rule.as_ref().map(|rule| format!(" `{}`", one_line(rule)));
    format!("{code}{}{}", rule.unwrap_or_default(), layer.map(|layer| format!(" ({layer})")).unwrap_or_default())
}

fn shortened(text: &str) -> String {
    text.char_indices().nth(WIDEST_PART).map_or_else(|| text.to_owned(), |(end, _)| format!("{}…", &text[..end]))
}

fn report_lints(policy: &Policy, checkout: &Checkout, as_json: bool) -> anyhow::Result<ExitCode> {
    let local = effective(policy, &checkout.local_files()?);
    // The settings files are a layer of their own, so their rules are linted apart from the policy's.
    let (lints, settings) = (lint(&local.policy), lint(&Policy { permissions: local.settings, ..Policy::default() }));
    let lines = lints.iter().map(|lint| format!("{}: {}", lint.key, lint.message));
    let lines = lines.chain(settings.iter().map(|lint| format!("settings files, {}: {}", lint.key, lint.message)));
    let lines: Vec<String> = lines.chain(local.warnings.iter().cloned()).collect();
    unless_reader_left(if as_json {
        let report = json!({ "lints": lints, "settings": settings, "warnings": local.warnings });
        writeln!(io::stdout(), "{}", json_line(&report)?)
    } else if lines.is_empty() {
        say("No problems found.")
    } else {
        lines.iter().try_for_each(say)
    })?;
    Ok(ExitCode::from(u8::from(!lines.is_empty())))
}
