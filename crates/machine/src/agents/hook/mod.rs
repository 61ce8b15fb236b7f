//! The hook: one call from an agent, put to the server, and one answer.
//!
//! An agent runs the call if its hook crashes, times out or writes nonsense. So every way out of here is an answer in
//! the agent's own form, and every failure is a deny. The agent runs the hook again after the call, when there is
//! nothing left to deny.

mod gating;
mod saving;
mod submit;
mod watch;
mod wrapping;

use std::ffi::{OsStr, OsString};
use std::io::{self, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::{panic, process, thread};

use anyhow::{Context, anyhow, bail, ensure};
use sayso_model::{Outcome, Ruling};
use sayso_policy::{Code, Effect, Kind, visible};
use serde_json::{Value, json};

pub use self::gating::Gating;
use super::payload::{Moment, Payload, Reply};
use super::transcript::OwnPrompt;
use super::{Agent, HookSettings, ending, path_variable};
use crate::journal::Pending;
use crate::project::{self, real_path};

/// The server's limit on a request.
const LARGEST_CALL: u64 = 8 << 20;
const TOO_LARGE: &str = "the call is larger than the limit of 8 MiB";

/// After a call, the input holds its result too.
const LARGEST_INPUT: u64 = 4 * LARGEST_CALL;

/// Answers the call on standard input, and exits. `options` are the arguments after the agent's name.
pub fn run(agent: &'static Agent, options: &[OsString]) -> ! {
    let hook = Arc::new(Hook {
        installed_for: agent,
        author: OnceLock::new(),
        moment: OnceLock::new(),
        after_event: OnceLock::new(),
        own_prompt: OnceLock::new(),
        is_prepared: OnceLock::new(),
    });
    let (on_panic, watcher) = (hook.clone(), hook.clone());
    panic::set_hook(Box::new(move |panic| on_panic.fail(&anyhow!("it has a bug: {panic}"))));
    thread::spawn(move || watcher.watch());
    match hook.decide(options) {
        Ok((reply, notes)) => hook.finish(&reply, &notes),
        Err(error) => hook.fail(&error),
    }
}

/// One run of the hook, as far as it has got.
struct Hook {
    /// The agent whose settings hold this hook.
    installed_for: &'static Agent,
    /// The agent that ran it, which is another if that one borrows the hook.
    author: OnceLock<&'static Agent>,
    moment: OnceLock<Moment>,
    /// The name of the event, if the call has run already.
    after_event: OnceLock<&'static str>,
    own_prompt: OnceLock<OwnPrompt>,
    /// The call and the local files have been read.
    is_prepared: OnceLock<()>,
}

/// What the hook has to say besides its reply.
#[derive(Default)]
struct Notes {
    for_person: Vec<String>,
    for_agent: Vec<String>,
}

impl Hook {
    fn decide(&self, options: &[OsString]) -> anyhow::Result<(Reply, Notes)> {
        // A bad payload is only a failure in a directory that is gated.
        let payload = self.read_payload();
        let start = self.start_directory(payload.as_ref().ok())?;
        let config = self.config_option(options)?;
        let gating = Gating::for_hook(self.installed_for, config.as_deref(), &start)?;
        let Some(gating) = gating.filter(|_| !self.author_has_own_hook(config.as_deref(), &start)) else {
            return Ok((Reply::Silent, Notes::default()));
        };
        let mut payload = payload?;
        if payload.is_exempt {
            return Ok((Reply::Silent, Notes::default()));
        }
        if let Some(transcript) = payload.transcript.clone().filter(|_| payload.moment == Moment::BeforePrompt) {
            self.own_prompt.get_or_init(|| OwnPrompt::new(transcript, payload.call.clone()));
        }

        if (payload.moment == Moment::BeforePrompt || payload.ending.is_some())
            && let Some(command) = payload.call.command().and_then(|command| wrapping::as_written(command, &gating))
        {
            payload.call.input["command"] = command.into();
        }

        if let Some(ending) = payload.ending.take() {
            return Ok((Reply::Silent, self.after_call(&gating, &payload, ending)?));
        }

        let mut pending = Pending::new(&gating.config, self.session(&payload));
        let outcome = self.submit(&gating, &payload, &mut pending)?;
        let mut notes = Notes::default();
        if payload.moment == Moment::BeforeCall {
            if outcome.decision == Ruling::Allow {
                notes = self.save(&gating, &payload, pending, Some(outcome.id).filter(|id| *id > 0))?;
            }
            notes.for_person.splice(..0, outcome.warnings.iter().chain(&gating.warning).cloned());
        }
        notes.for_person.iter_mut().for_each(|notice| *notice = format!("Sayso: {}", visible(notice)));
        Ok((reply_to(self.author(), payload, &outcome), notes))
    }

    fn author(&self) -> &'static Agent {
        self.author.get().unwrap_or(&self.installed_for)
    }

    fn read_payload(&self) -> anyhow::Result<Payload> {
        let not_a_call = || format!("the hook's input is not a call from {}", self.author().title);
        let text = read_input()?;
        let sent = serde_json::from_str::<Value>(&text);
        let after_event =
            sent.as_ref().ok().and_then(ending::event_of).map(|event| self.after_event.get_or_init(|| event));
        ensure!(after_event.is_some() || text.len() as u64 <= LARGEST_CALL, TOO_LARGE);
        let sent = sent.with_context(not_a_call)?;
        let author = self.author.get_or_init(|| self.installed_for.author_of(&sent));
        let mut payload = (author.read)(&sent).with_context(not_a_call)?;
        self.moment.get_or_init(|| payload.moment);
        let exit_status = || (author.exit_status)(&sent).filter(|_| payload.call.kind() == Kind::Command);
        payload.ending = after_event.map(|_| ending::result(&sent, exit_status()));
        Ok(payload)
    }

    /// The real path of the directory where the person started the agent.
    fn start_directory(&self, payload: Option<&Payload>) -> anyhow::Result<PathBuf> {
        let given = payload.and_then(|payload| payload.start.clone());
        let start = given.or_else(|| path_variable(self.author().start_variable?)).unwrap_or_else(|| ".".into());
        Ok(real_path(&std::path::absolute(start).context("cannot tell which directory the agent was started in")?))
    }

    /// The file that `--config` names. This is read by hand, since a parser of arguments would slow every call.
    fn config_option(&self, options: &[OsString]) -> anyhow::Result<Option<PathBuf>> {
        let joined = options.first().and_then(|option| option.as_bytes().strip_prefix(b"--config="));
        match (options, joined) {
            ([], _) => Ok(None),
            ([_], Some(file)) => Ok(Some(OsStr::from_bytes(file).into())),
            ([option, file], _) if option == "--config" => Ok(Some(file.into())),
            _ => bail!("the hook's arguments are wrong. Run `sayso install {}`", self.installed_for.name),
        }
    }

    /// Whether the call comes from an agent that only borrows this hook, and whose own will judge the call as well.
    fn author_has_own_hook(&self, config: Option<&Path>, start: &Path) -> bool {
        let author = self.author();
        author.name != self.installed_for.name
            && Gating::for_hook(author, config, start).is_ok_and(|gating| gating.is_some())
            && HookSettings::open(author).is_ok_and(|settings| settings.fault().is_none())
    }

    fn fail(&self, error: &anyhow::Error) -> ! {
        let cause = visible(&format!("{error:#}")).into_owned();
        let (reply, notice) = if self.after_event.get().is_some() {
            (Reply::Silent, format!("Sayso could not record what this call changed: {cause}."))
        } else {
            let notice = format!("Sayso denied this call because it could not check it: {cause}.");
            let reason = format!("{notice} Tell the user, and do not work around it; `sayso doctor` finds the fault.");
            (Reply::Deny(reason), notice)
        };
        self.finish(&reply, &Notes { for_person: vec![notice], ..Notes::default() })
    }

    fn finish(&self, reply: &Reply, notes: &Notes) -> ! {
        // The lock is never released, so whichever thread comes first gives the only answer.
        let mut stdout = io::stdout().lock();
        let notice = (!notes.for_person.is_empty()).then(|| notes.for_person.join("\n"));
        let mut answer =
            (self.author().answer)(self.moment.get().copied().unwrap_or_default(), reply, notice.as_deref());
        if !notes.for_agent.is_empty() {
            let answer = answer.get_or_insert_with(|| json!({}));
            (self.author().tell)(answer, self.after_event.get().copied(), &notes.for_agent.join("\n"));
        }
        if let Some(answer) = answer
            && let Err(error) = stdout.write_all(format!("{answer}\n").as_bytes()).and_then(|()| stdout.flush())
        {
            let _ = writeln!(io::stderr(), "Sayso denied this call because it could not answer: {error}");
            process::exit(2);
        }
        process::exit(0)
    }
}

fn reply_to(agent: &Agent, payload: Payload, outcome: &Outcome) -> Reply {
    let reason = format!("Sayso: {}", visible(&outcome.reason));
    // Only a person's answer to this very call can let the agent out of its own sandbox or plan mode.
    let only_looks = (outcome.effects - Effect::Read - Effect::Fetch).is_empty();
    let leaves_a_limit = payload.leaves_own_sandbox || (payload.is_planning && !only_looks);
    let approves = !leaves_a_limit || outcome.code == Code::Approved;
    let is_unanswered = payload.moment == Moment::BeforePrompt && outcome.code == Code::Timeout;
    match outcome.decision {
        // The agent's own prompt is still on the screen, and a deny would take it away. Nobody sees it while away.
        Ruling::Deny if is_unanswered && !outcome.away => Reply::Silent,
        Ruling::Deny => Reply::Deny(reason),
        Ruling::Allow if let Some(input) = outcome.input.clone() => {
            Reply::Changed { reason, input, approves: approves || !agent.takes_a_change_without_an_allow }
        }
        Ruling::Allow if outcome.explicit && approves => Reply::Allow { reason, call: payload.call },
        Ruling::Allow => Reply::Silent,
    }
}

fn read_input() -> anyhow::Result<String> {
    let (mut stdin, mut bytes) = (io::stdin().lock(), Vec::new());
    stdin.by_ref().take(LARGEST_INPUT).read_to_end(&mut bytes)?;
    // The rest is read too, because an agent takes a broken pipe for a hook that failed.
    let excess = io::copy(&mut stdin, &mut io::sink())?;
    ensure!(excess == 0, TOO_LARGE);
    Ok(project::decode(&bytes))
}
