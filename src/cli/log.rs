//! `sayso log`: the history, oldest line first.

use std::collections::BTreeMap;
use std::io::Write;
use std::process::ExitCode;
use std::thread;
use std::time::Duration;

use sayso_machine::client::{Api, ApiError};
use sayso_model::{Entry, Event, Filter, ProjectId, Time};
use sayso_policy::{Call, Decision, Effect};

use super::access::{Access, projects};
use super::arguments::moment;
use super::output::{DIM, json_line, local_time, one_line, style_of, subject, warn};
use super::verify;

/// The server's largest page size.
const PAGE: usize = 1000;

/// A line shows this many characters of a call. `--json` has all of it.
const WIDEST_CALL: usize = 200;

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true)]
pub(super) struct Args {
    #[command(subcommand)]
    action: Option<LogCommand>,
    /// Keep printing decisions as they are made
    #[arg(short, long)]
    follow: bool,
    /// Print each row as one line of JSON
    #[arg(long)]
    json: bool,
    /// How many of the latest rows to print
    #[arg(short = 'n', long, default_value_t = 50)]
    limit: usize,
    /// Only allow, ask or deny
    #[arg(long)]
    decision: Option<Decision>,
    /// Only this tool
    #[arg(long)]
    tool: Option<String>,
    /// Only this agent
    #[arg(long)]
    agent: Option<String>,
    /// Only this session
    #[arg(long, value_name = "ID")]
    session: Option<String>,
    /// Only calls with this effect, such as discard or publish
    #[arg(long)]
    effect: Option<Effect>,
    /// Only calls of this person's agents
    #[arg(long, value_name = "NAME")]
    person: Option<String>,
    /// Only asks that this person answered
    #[arg(long, value_name = "NAME")]
    answered_by: Option<String>,
    /// Only from then on: a date or a time of day on it (2026-01-31 09:30), in local time, or a span ago (2h, 3d)
    #[arg(long, value_name = "WHEN", value_parser = |text: &str| moment(text, 0))]
    since: Option<Time>,
    /// Only before then. A date alone includes that day
    #[arg(long, value_name = "WHEN", value_parser = |text: &str| moment(text, 1))]
    until: Option<Time>,
    /// Only calls whose input holds these words. Words in double quotes are a phrase
    #[arg(long, value_name = "WORDS")]
    search: Option<String>,
    #[command(flatten)]
    access: Access,
}

#[derive(clap::Subcommand)]
enum LogCommand {
    /// Check that no row of the log was changed or removed
    Verify(verify::Args),
}

pub(super) fn run(args: Args) -> anyhow::Result<ExitCode> {
    if let Some(LogCommand::Verify(args)) = args.action {
        return verify::run(args);
    }
    let api = args.access.person()?;
    let filter = Filter {
        project: args.access.named_project(&api)?.map(|project| project.id),
        decision: args.decision,
        tool: args.tool,
        agent: args.agent,
        session_id: args.session,
        effect: args.effect,
        person: args.person,
        answered_by: args.answered_by,
        since: args.since,
        until: args.until,
        q: args.search,
        ..Filter::default()
    };
    let mut tail = Tail { access: args.access, api, filter, json: args.json, names: BTreeMap::new() };
    tail.print(args.limit)?;
    if args.follow {
        tail.follow()?;
    }
    Ok(ExitCode::SUCCESS)
}

/// Prints rows, and keeps its position in the filter.
struct Tail {
    access: Access,
    api: Api,
    filter: Filter,
    json: bool,
    names: BTreeMap<ProjectId, String>,
}

impl Tail {
    /// Prints the newest rows that have not been printed yet, up to `most`.
    fn print(&mut self, most: usize) -> anyhow::Result<()> {
        let (mut rows, mut filter) = (Vec::new(), self.filter.clone());
        loop {
            filter.limit = Some((most - rows.len()).clamp(1, PAGE).try_into()?);
            let page = self.access.renewing(&mut self.api, |api| api.decisions(&filter))?;
            rows.extend(page.items);
            filter.cursor = page.next_cursor;
            if filter.cursor.is_none() || rows.len() >= most {
                break;
            }
        }
        if !self.json && rows.iter().any(|row| !self.names.contains_key(&row.project_id)) {
            self.names = projects(&self.api)?.into_iter().map(|project| (project.id, project.name)).collect();
        }
        self.filter.after = rows.first().map(|row| row.id).or(self.filter.after);
        rows.truncate(most);
        for row in rows.into_iter().rev() {
            let line = if self.json { json_line(&row)? } else { self.line(row) };
            writeln!(anstream::stdout(), "{line}")?;
        }
        Ok(())
    }

    /// Follows the log across restarts of the server, until the server refuses a request.
    fn follow(&mut self) -> anyhow::Result<()> {
        let mut is_lost = false;
        loop {
            let events = self.access.renewing(&mut self.api, |api| api.events(self.filter.project.as_ref()));
            let outcome = events.and_then(|events| {
                is_lost = false;
                events
                    .filter(|event| matches!(event, Event::Pending { .. } | Event::Logged))
                    .try_for_each(|_| self.print(usize::MAX))
            });
            match outcome {
                Err(error) if !error.downcast_ref().is_some_and(ApiError::may_pass) => return Err(error),
                Err(error) if !std::mem::replace(&mut is_lost, true) => warn(format!("{error}. Waiting for it"))?,
                Err(_) | Ok(()) => {}
            }
            thread::sleep(Duration::from_secs(1));
        }
    }

    fn line(&self, row: Entry) -> String {
        let time = local_time(&row.created_at);
        let project = self.names.get(&row.project_id).map_or(&*row.project_id, String::as_str);
        let who = one_line(&format!("{project}/{}  {}", row.agent, row.tool));
        let mut call = one_line(&subject(&Call::new(row.tool, row.input)));
        if let Some((end, _)) = call.char_indices().nth(WIDEST_CALL) {
            call.replace_range(end.., "…");
        }
        let (decision, style) = (row.verdict.decision, style_of(row.verdict.decision));
        let detail =
            row.answered_by.map(|name| format!(" by {name}")).or(row.verdict.rule.map(|rule| format!(": {rule}")));
        let would =
            row.context.would.filter(|would| *would != decision).map(|would| format!("watched, would {would}: "));
        let why = one_line(&format!("{}{}{}", would.unwrap_or_default(), row.verdict.code, detail.unwrap_or_default()));
        format!("{DIM}{time}{DIM:#}  {style}{decision:<5}{style:#}  {who}  {call}  {DIM}({why}){DIM:#}")
    }
}
