//! What the server last told one token of one project: its terms, and which sessions may not go on.

use std::cell::OnceCell;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use sayso_model::{DecideRequest, OfflineTerms, Outcome, Terms, Time};
use sayso_policy::{Code, Effects};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::project::{digest, write_private};

/// A server is far off if the network takes this long for a request, as it does over a VPN.
const FAR: Duration = Duration::from_millis(80);

/// The part of the terms that every call reads. Its file's modification time is that of the last contact.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Known {
    pub(super) tag: String,
    pub(crate) confines: Effects,
    pub(crate) keeps_prompts: bool,
    pub(crate) is_far: bool,
}

/// Why a session's calls are denied, whatever the policy says of them.
#[derive(Serialize, Deserialize)]
pub(super) struct Halt {
    pub(super) code: Code,
    pub(super) reason: String,
}

pub(super) struct Memory {
    of_token: PathBuf,
    of_project: PathBuf,
    known: OnceCell<Option<Known>>,
}

impl Memory {
    pub(super) fn new(directory: &Path, token: &str, project: &str) -> Self {
        let of_token = directory.join(digest(token.as_bytes()));
        Self { of_project: of_token.join(digest(project.as_bytes())), of_token, known: OnceCell::new() }
    }

    pub(super) fn known(&self) -> Option<&Known> {
        self.known.get_or_init(|| read(&self.known_file())).as_ref()
    }

    /// The terms to judge by without the server, unless there are none or their time is over.
    pub(super) fn offline_terms(&self) -> Option<OfflineTerms> {
        let (tag, terms): (String, OfflineTerms) = read(&self.policy_file())?;
        // A clock that has been set back gives an error here, and so no more time.
        let since_contact = fs::metadata(self.known_file()).and_then(|file| file.modified()).ok()?.elapsed().ok()?;
        let is_current = read::<Known>(&self.known_file())?.tag == tag
            && since_contact < Duration::from_secs(terms.seconds.into())
            && terms.expires_at.as_ref().is_none_or(|end| *end > Time::now());
        is_current.then_some(terms)
    }

    pub(super) fn halt(&self, request: &DecideRequest) -> Option<Halt> {
        read(&self.halt_file(request))
    }

    /// Keeps what an answer says. If that cannot be written, older terms must not stay in force.
    pub(super) fn learn(&self, request: &DecideRequest, outcome: &mut Outcome, waited: Duration) {
        if self.try_to_learn(request, outcome, waited).is_err() {
            self.forget_project();
        }
    }

    fn try_to_learn(&self, request: &DecideRequest, outcome: &mut Outcome, waited: Duration) -> io::Result<()> {
        // A server that is stopping has not judged the call.
        let Some(held) = outcome.held_ms.filter(|_| !outcome.retry) else { return Ok(()) };
        let is_far = waited.saturating_sub(Duration::from_millis(held)) > FAR;
        let known = match (outcome.terms.take().map(|terms| *terms), self.known()) {
            (Some(Terms { tag, confines, keeps_prompts, offline }), _) => {
                match offline {
                    Some(offline) => write(&self.policy_file(), &(&tag, offline))?,
                    None => remove(&self.policy_file())?,
                }
                Known { tag, confines, keeps_prompts, is_far }
            }
            (None, Some(known)) => Known { is_far, ..known.clone() },
            (None, None) => return Ok(()),
        };
        match outcome.code {
            Code::Paused | Code::PlanningPhase => {
                write(&self.halt_file(request), &Halt { code: outcome.code, reason: outcome.reason.clone() })?
            }
            _ => remove(&self.halt_file(request))?,
        }
        if self.known() == Some(&known) {
            File::open(self.known_file())?.set_modified(SystemTime::now())
        } else {
            write(&self.known_file(), &known)
        }
    }

    pub(super) fn forget_project(&self) {
        _ = fs::remove_dir_all(&self.of_project);
    }

    pub(super) fn forget_token(&self) {
        _ = fs::remove_dir_all(&self.of_token);
    }

    fn known_file(&self) -> PathBuf {
        self.of_project.join("terms.json")
    }

    fn policy_file(&self) -> PathBuf {
        self.of_project.join("policy.json")
    }

    fn halt_file(&self, request: &DecideRequest) -> PathBuf {
        let session = request.session_id.as_ref().or(request.root.as_ref()).map_or("", String::as_str);
        self.of_project.join(format!("halt-{}.json", digest(session.as_bytes())))
    }
}

fn read<T: DeserializeOwned>(file: &Path) -> Option<T> {
    serde_json::from_slice(&fs::read(file).ok()?).ok()
}

fn write(file: &Path, value: &impl Serialize) -> io::Result<()> {
    write_private(file, &serde_json::to_string(value)?)
}

fn remove(file: &Path) -> io::Result<()> {
    fs::remove_file(file).or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) })
}
