//! Why a service refused.

use sayso_model::Problem;
use sayso_policy::PolicyError;

pub type Result<T> = std::result::Result<T, Error>;

/// A refusal, with a message for the caller.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub fault: Fault,
    pub message: String,
}

/// The kind of a refusal.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fault {
    Unauthenticated,
    Forbidden,
    NotFound,
    Invalid,
    Conflict,
    /// Someone else has changed the resource since the caller read it.
    Stale,
    TooLarge,
    /// The request did not arrive in time.
    TooSlow,
    /// The caller must resend the request with `prompt` set.
    PromptWanted,
    /// The caller must test its sandbox, then resend the request.
    SandboxWanted,
    /// The caller must resend the request with `loss` set.
    LossWanted,
    TooMany,
    Unavailable,
}

impl Fault {
    /// Its name in a [`Problem`], and its HTTP status.
    pub const fn code_and_status(self) -> (&'static str, u16) {
        match self {
            Self::Unauthenticated => ("unauthenticated", 401),
            Self::Forbidden => ("forbidden", 403),
            Self::NotFound => ("not_found", 404),
            Self::Invalid => ("invalid", 400),
            Self::Conflict => ("conflict", 409),
            Self::Stale => ("stale", 412),
            Self::TooLarge => ("too_large", 413),
            Self::TooSlow => ("too_slow", 408),
            Self::PromptWanted => ("prompt_wanted", 428),
            Self::SandboxWanted => ("sandbox_wanted", 428),
            Self::LossWanted => ("loss_wanted", 428),
            Self::TooMany => ("too_many", 429),
            Self::Unavailable => ("unavailable", 503),
        }
    }
}

impl Error {
    pub fn new(fault: Fault, message: impl Into<String>) -> Self {
        Self { fault, message: message.into() }
    }

    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(Fault::Invalid, message)
    }

    /// There is no such `thing`.
    pub fn no_such(thing: &str) -> Self {
        Self::new(Fault::NotFound, format!("there is no such {thing}"))
    }

    pub fn problem(&self) -> Problem {
        Problem { error: self.message.clone(), code: self.fault.code_and_status().0.into() }
    }
}

impl From<PolicyError> for Error {
    fn from(error: PolicyError) -> Self {
        Self::invalid(error.to_string())
    }
}

/// A name that a user gave, trimmed. `what` says which, in the error.
pub(crate) fn checked_name<'a>(what: &str, text: &'a str) -> Result<&'a str> {
    checked_text(what, text, 256)
}

/// The same for a line of up to `longest` bytes.
pub(crate) fn checked_text<'a>(what: &str, text: &'a str, longest: usize) -> Result<&'a str> {
    let text = text.trim();
    if text.is_empty() {
        Err(Error::invalid(format!("{what} is empty")))
    } else if text.len() > longest {
        Err(Error::invalid(format!("{what} is longer than {longest} bytes")))
    } else if text.contains(char::is_control) || sayso_policy::visible(text) != text {
        Err(Error::invalid(format!("{what} holds a control or invisible character")))
    } else {
        Ok(text)
    }
}
