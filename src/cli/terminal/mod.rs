//! Answering asks in a terminal, one at a time, while the dashboard shows them too.

mod card;
mod keyboard;

use std::collections::VecDeque;
use std::io::{self, IsTerminal, Write};
use std::sync::mpsc::{self, Sender};
use std::thread;
use std::time::{Duration, Instant};

use sayso_machine::client::{Api, ApiError};
use sayso_model::{Ask, AskId, Event, NewAnswer, Person, ProjectId, Role, Ruling, Settled};

use self::keyboard::{Key, Keyboard};
use super::access::Access;
use super::output::one_line;

/// After a prompt ends, the next one waits this long, so that a key meant for the first cannot answer the second.
const PAUSE: Duration = Duration::from_millis(800);

const CLEAR_LINE: &str = "\r\x1b[2K";

/// Whether a person can be asked here.
pub(super) fn available() -> bool {
    io::stdin().is_terminal() && io::stdout().is_terminal()
}

/// Prompts for each ask that the person may answer, in one project or in all, until Ctrl-C or until the server refuses them.
pub(super) fn prompts(access: &Access, project: Option<ProjectId>) -> anyhow::Result<()> {
    let keyboard = Keyboard::take()?;
    let (sender, news) = mpsc::channel();
    let mut api = access.person()?;
    let (listener, its_api) = (access.clone(), api.clone());
    thread::spawn(move || listen(&listener, its_api, project.as_ref(), &sender));

    let mut prompts = Prompts {
        waiting: VecDeque::new(),
        shown: None,
        question: String::new(),
        next_at: Instant::now(),
        is_live: None,
    };
    loop {
        for news in news.try_iter() {
            prompts.hear(news?)?;
        }
        prompts.show(&keyboard, |id| access.renewing(&mut api, |api| api.get(&format!("/approvals/{id}"))))?;
        match keyboard.key()? {
            Some(Key::Yes) => prompts.answer(access, &mut api, Ruling::Allow)?,
            Some(Key::No) => prompts.answer(access, &mut api, Ruling::Deny)?,
            Some(Key::Quit) => return Ok(prompts.print("")?),
            None => {}
        }
    }
}

/// Sends each event, and `None` whenever the connection is lost.
fn listen(
    access: &Access,
    mut api: Api,
    project: Option<&ProjectId>,
    news: &Sender<anyhow::Result<Option<Event>>>,
) -> Option<()> {
    loop {
        // The stream ends when the person's roles change, so they are read once for each connection.
        match access.renewing(&mut api, |api| Ok((api.events(project)?, api.get::<Person>("/me")?))) {
            Ok((events, me)) => events
                .filter_map(|event| answerable(event, &me))
                .try_for_each(|event| news.send(Ok(Some(event))).ok())?,
            Err(error) if error.downcast_ref().is_some_and(|error: &ApiError| !error.may_pass()) => {
                return news.send(Err(error)).ok();
            }
            Err(_) => {
                news.send(Ok(None)).ok()?;
            }
        }
        thread::sleep(Duration::from_millis(500));
    }
}

/// The event, less the asks that the person may only read.
fn answerable(event: Event, me: &Person) -> Option<Event> {
    let may_answer = |ask: &Ask| me.role_over(&ask.readership()) >= Some(Role::Approver);
    match event {
        Event::Pending { items } => Some(Event::Pending { items: items.into_iter().filter(may_answer).collect() }),
        Event::Asked(ask) if !may_answer(&ask) => None,
        other => Some(other),
    }
}

struct Prompts {
    waiting: VecDeque<Ask>,
    /// The only ask that a key can answer.
    shown: Option<Ask>,
    /// The last line on the screen, while there is a prompt.
    question: String,
    next_at: Instant,
    is_live: Option<bool>,
}

impl Prompts {
    fn hear(&mut self, event: Option<Event>) -> io::Result<()> {
        if self.is_live.replace(event.is_some()) != Some(event.is_some()) {
            self.print(if event.is_some() {
                "Asks appear here and in the dashboard. Press y or n to answer, and Ctrl-C to stop."
            } else {
                "The server does not answer. Waiting for it."
            })?;
        }
        match event {
            Some(Event::Pending { items }) => {
                if !items.iter().any(|ask| self.is_shown(&ask.id)) {
                    self.end("  It was settled while the connection was down.")?;
                }
                self.waiting = items.into_iter().filter(|ask| !self.is_shown(&ask.id)).collect();
            }
            Some(Event::Asked(ask)) => {
                if !self.is_shown(&ask.id) && self.waiting.iter().all(|known| known.id != ask.id) {
                    self.waiting.push_back(*ask);
                }
            }
            Some(Event::Settled(settled)) if self.is_shown(&settled.id) => self.end(&card::ending(&settled))?,
            Some(Event::Settled(settled)) => self.waiting.retain(|ask| ask.id != settled.id),
            Some(Event::Logged | Event::Changed) | None => {}
        }
        Ok(())
    }

    /// Puts up the next ask if it is time, and keeps the countdown running. `whole` fetches an ask that was cut short.
    fn show(&mut self, keyboard: &Keyboard, whole: impl FnOnce(&AskId) -> anyhow::Result<Ask>) -> io::Result<()> {
        if self.shown.is_none()
            && Instant::now() >= self.next_at
            && let Some(ask) = self.waiting.pop_front()
        {
            // A person must be able to read all of what they approve.
            let ask = match if ask.clipped { whole(&ask.id) } else { Ok(ask) } {
                Ok(ask) => ask,
                Err(error) => {
                    return self
                        .print(&format!("A long ask cannot be shown here: {}", one_line(&format!("{error:#}"))));
                }
            };
            keyboard.forget()?;
            self.print(&card::card(&ask))?;
            self.shown = Some(ask);
        }
        let question = self.shown.as_ref().map(|ask| card::question(ask, self.waiting.len())).unwrap_or_default();
        if question != self.question {
            redraw(&question)?;
            self.question = question;
        }
        Ok(())
    }

    fn answer(&mut self, access: &Access, api: &mut Api, decision: Ruling) -> io::Result<()> {
        let Some(ask) = &self.shown else { return Ok(()) };
        let (path, answer) = (format!("/approvals/{}", ask.id), NewAnswer::of(decision));
        match access.renewing(api, |api| api.post::<Settled>(&path, &answer)) {
            Ok(settled) => self.end(&card::ending(&settled)),
            // Someone was quicker. The event that says who is on its way.
            Err(error) if error.downcast_ref().and_then(ApiError::status) == Some(409) => Ok(()),
            Err(error) => self.print(&format!("  Your answer was not taken: {}", one_line(&format!("{error:#}")))),
        }
    }

    /// Replaces the question, if there is one, with how it ended.
    fn end(&mut self, ending: &str) -> io::Result<()> {
        if self.shown.take().is_some() {
            self.next_at = Instant::now() + PAUSE;
            self.print(ending)?;
        }
        Ok(())
    }

    fn print(&mut self, text: &str) -> io::Result<()> {
        self.question.clear();
        redraw(&format!("{text}\n"))
    }

    fn is_shown(&self, id: &AskId) -> bool {
        self.shown.as_ref().is_some_and(|ask| ask.id == *id)
    }
}

/// Writes over the last line.
fn redraw(text: &str) -> io::Result<()> {
    let mut stdout = io::stdout().lock();
    stdout.write_all(CLEAR_LINE.as_bytes())?;
    // Colour is the person's choice, but the line must be cleared whatever they chose.
    let mut styled = anstream::AutoStream::auto(stdout);
    styled.write_all(text.as_bytes())?;
    styled.flush()
}
