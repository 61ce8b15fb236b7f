//! What the sandbox has kept from a command, and the note that tells the agent.

use std::path::{Path, PathBuf};

use parking_lot::Mutex;
use sayso_policy::{ASK_FOR_GRANT, Grant, RUN_OUTSIDE, visible};

/// A note names the latest of them, which are the likeliest to have ended the command.
const MOST_NAMED: usize = 3;

/// Many programs try these and do as well without, so a failure is hardly ever due to one.
#[rustfmt::skip]
const INCIDENTAL: &[&str] = &[
    "__pycache__", "/.netrc", "/_netrc", "_history", "/.cargo/.global-cache", "/.cargo/.package-cache", "/.rustup/", "/.pyenv/",
    "/.config/configstore", "/.Xauthority", "/.X11-unix/", "fontconfig", "/.pki", "/nscd/", "/run/systemd/", "/dbus/", "/bus",
    "/avahi-daemon/", "Crash Reports", "/.config/chromium", "/.config/google-chrome", "/.config/go/telemetry", " (deleted)",
];

/// One thing that a command tried and could not do.
#[derive(PartialEq, Eq)]
pub(super) enum Need {
    Read(PathBuf),
    /// The path, and the directory or file that would have to be writable, if that can be granted.
    Write(PathBuf, Option<PathBuf>),
    Socket(PathBuf),
    Host(String, u16),
    /// A path that no grant opens.
    Denied(PathBuf),
    GitSettings(PathBuf),
    Process(i32),
}

impl Need {
    fn path(&self) -> Option<&Path> {
        match self {
            Self::Read(path)
            | Self::Write(path, _)
            | Self::Socket(path)
            | Self::Denied(path)
            | Self::GitSettings(path) => Some(path),
            Self::Host(..) | Self::Process(_) => None,
        }
    }

    fn words(&self) -> String {
        match self {
            Self::Read(path) => format!("reading {}", path.display()),
            Self::Write(path, _) => format!("writing {}", path.display()),
            Self::Socket(path) => format!("the socket {}", path.display()),
            Self::Host(name, port) => format!("reaching {name}:{port}"),
            Self::Denied(path) => format!("the guarded path {}", path.display()),
            Self::GitSettings(path) => format!("changing git's {}", path.display()),
            Self::Process(id) => format!("signalling the process {id}"),
        }
    }

    fn grant(&self, home: Option<&Path>) -> Option<String> {
        // A project's policy also holds on machines where the home is elsewhere.
        let text = |path: &Path| match home.and_then(|home| path.strip_prefix(home).ok()) {
            Some(rest) => Some(format!("~/{}", rest.to_str()?)),
            None => path.to_str().map(str::to_owned),
        };
        let grant = match self {
            Self::Read(path) => Grant::Read(text(path)?),
            Self::Write(_, writable) => Grant::Write(text(writable.as_ref()?)?),
            Self::Socket(path) => Grant::Socket(text(path)?),
            Self::Host(name, port) => Grant::Host(name.clone(), *port),
            Self::Denied(_) | Self::GitSettings(_) | Self::Process(_) => return None,
        };
        Some(grant.to_string()).filter(|text| text.parse::<Grant>().is_ok() && !text.contains(','))
    }
}

#[derive(Default)]
pub(super) struct Needs(Mutex<Vec<Need>>);

impl Needs {
    pub(super) fn add(&self, need: Need) {
        let path = need.path().map(Path::to_string_lossy).unwrap_or_default();
        let is_virtual = ["/proc/", "/sys/", "/dev/"].iter().any(|start| path.starts_with(start));
        if is_virtual || INCIDENTAL.iter().any(|part| path.contains(part)) {
            return;
        }
        let mut needs = self.0.lock();
        needs.retain(|known| *known != need);
        needs.insert(0, need);
        needs.truncate(MOST_NAMED);
    }

    /// The line for the agent, if there is anything to tell.
    pub(super) fn note(&self, has_failed: bool, home: Option<&Path>) -> Option<String> {
        let needs = self.0.lock();
        // An installer of git hooks, such as husky, succeeds even if it has installed none.
        let told: Vec<_> = needs.iter().filter(|need| has_failed || matches!(need, Need::GitSettings(_))).collect();
        let what = told.iter().map(|need| need.words()).reduce(|all, one| format!("{all}, and from {one}"))?;
        let mut grants: Vec<_> = told.iter().filter_map(|need| need.grant(home)).collect();
        grants.sort();
        grants.dedup();
        let remedy = match shlex::try_quote(&grants.join(",")) {
            Ok(quoted) if !grants.is_empty() => format!(
                "{ASK_FOR_GRANT}={quoted} in front of the command asks a person for just that. The last resort is \
                 {RUN_OUTSIDE}=1"
            ),
            _ => format!("{RUN_OUTSIDE}=1 in front of the command asks a person to run it outside"),
        };
        Some(visible(&format!("Sayso's sandbox kept this from {what}. If it needs that, {remedy}.")).into_owned())
    }
}
