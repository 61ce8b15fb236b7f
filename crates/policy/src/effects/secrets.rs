//! Which files and variables hold credentials, by their names.

use crate::paths::{Site, beneath, segments};
use crate::wildcard::{glob_names, is_glob};
use crate::word::{Word, leading_name};

#[rustfmt::skip]
const FILES: &[&str] = &[
    ".env", ".envrc", ".dev.vars", ".netrc", "_netrc", ".pgpass", ".my.cnf", ".pypirc", ".git-credentials", ".htpasswd",
    ".vault-token", ".s3cfg", ".boto", ".dockercfg", "id_rsa", "id_dsa", "id_ecdsa", "id_ed25519", "kubeconfig",
    "local.settings.json", "deploy_key", "prod.tfvars", "production.tfvars", "secrets.tfvars",
    "credentials.json", ".credentials.json", "credentials.toml", "credentials.yml", "credentials.yaml", "secrets.json",
    "secrets.toml", "secrets.yml", "secrets.yaml", ".secrets", "terraform.tfvars", "oauth_creds.json", ".bash_history",
    ".zsh_history", ".psql_history", ".mysql_history",
];

const EXTENSIONS: &[&str] = &["env", "pem", "key", "p8", "p12", "pfx", "ppk", "jks", "keystore", "kdbx", "tfstate"];

/// A file whose name contains one of these is meant to be public.
const PUBLIC: &[&str] = &["example", "sample", "template", ".dist", ".defaults", ".schema", "pub", "cert", "chain"];

/// Directories of credentials, in anyone's home.
const DIRECTORIES: &[&str] = &[".ssh", ".aws", ".gnupg", ".kube", ".azure", ".password-store", ".secrets"];

/// The files in those directories that are not secret.
const PUBLIC_IN_THEM: &[&str] = &["/.ssh/config", "/.ssh/known_hosts", "/.ssh/authorized_keys", ".pub"];

#[rustfmt::skip]
const IN_THE_HOME: &[&str] = &[
    "/.npmrc", "/.yarnrc.yml", "/.docker/config.json", "/.config/gcloud", "/.config/gh", "/.config/glab-cli", "/.config/op",
    "/.config/doctl", "/.config/rclone", "/.config/sops", "/.config/sayso", "/.local/share/sayso", "/.local/share/keyrings",
    "/.cargo/credentials", "/.cargo/credentials.toml", "/.claude/.credentials.json", "/.gemini/oauth_creds.json",
    "/.qwen/oauth_creds.json", "/.pi/agent/auth.json", "/.local/share/opencode/auth.json", "/.config/git/credentials",
    "/.config/github-copilot", "/.cache/huggingface/token", "/.config/containers/auth.json", "/.Xauthority",
    "/.gem/credentials", "/.m2/settings.xml", "/.gradle/gradle.properties", "/.terraform.d",
    "/.fly", "/.oci", "/.claude.json", "/.codex/auth.json", "/.mozilla", "/.config/google-chrome", "/.config/chromium",
    "/Library/Keychains", "/Library/Cookies", "/Library/Application Support/sayso",
    "/Library/Application Support/Google/Chrome",
];

const ON_THE_MACHINE: &[&str] =
    &["/etc/shadow", "/etc/gshadow", "/etc/ssl/private", "/run/secrets", "/var/run/secrets"];

/// Whether reading this absolute path, which may be a glob or a directory, shows a credential.
pub(crate) fn is_credential(path: &str, site: &Site) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    // Source code may be in a directory of that name too.
    let is_data = || name.rsplit_once('.').is_none_or(|(_, end)| matches!(end, "json" | "yml" | "yaml" | "txt"));
    if is_named_as_one(name) || (path[..path.len() - name.len()].ends_with("/secrets/") && is_data()) {
        return true;
    }
    let is_one = |segment: &str| {
        segment.starts_with('.')
            && DIRECTORIES.iter().any(|own| segment.eq_ignore_ascii_case(own) || glob_names(segment, own))
    };
    if path.contains("/.") && segments(path).any(is_one) {
        return !PUBLIC_IN_THEM.iter().any(|public| path.ends_with(public));
    }
    // The remaining credentials are in the home, so they are in a project only if it contains the home.
    let holds_a_home = |root: &String| site.homes().iter().any(|home| beneath(root, home).is_some());
    if site.roots().iter().any(|root| beneath(root, path).is_some_and(|rest| rest.is_empty() || !holds_a_home(root))) {
        return false;
    }
    // A search of a directory reads all that is beneath it.
    let searched = path.trim_end_matches(['/', '*']);
    let overlaps = |own: &str, path: &str| beneath(own, path).is_some() || beneath(path, own).is_some();
    let in_home = |home: &String| match beneath(home, searched) {
        Some(rest) => IN_THE_HOME.iter().any(|own| overlaps(own, rest)),
        None => beneath(searched, home).is_some(),
    };
    let is_environment = path.starts_with("/proc/") && name == "environ";
    is_environment || site.homes().iter().any(in_home) || ON_THE_MACHINE.iter().any(|own| beneath(own, path).is_some())
}

/// Whether a directory is named as one that credentials are kept in.
pub(crate) fn holds_credentials(directory: &str) -> bool {
    segments(directory).next_back().is_some_and(|name| DIRECTORIES.contains(&name))
}

/// Where credentials are kept in the home and on the machine, apart from the files that are named as one.
pub(crate) fn credential_places(site: &Site) -> Vec<String> {
    let in_home =
        site.home().into_iter().flat_map(|home| IN_THE_HOME.iter().map(move |place| format!("{home}{place}")));
    in_home.chain(ON_THE_MACHINE.iter().map(|place| (*place).to_owned())).collect()
}

/// Whether a rule's pattern is about credentials, and not about a place that merely holds some.
pub(crate) fn names_a_credential(pattern: &str, site: &Site) -> bool {
    let path = site.joined(site.root(), pattern.trim_end_matches(['/', '*']), true);
    let is_around_them =
        site.homes().iter().any(|home| beneath(&path, home).is_some() || path == format!("{home}/.config"));
    !is_around_them && is_credential(&path.replace("//", "/"), site)
}

fn is_named_as_one(name: &str) -> bool {
    let is = |own: &&str| name.eq_ignore_ascii_case(own);
    let has_extension =
        name.rsplit_once('.').is_some_and(|(_, end)| EXTENSIONS.iter().any(|own| end.eq_ignore_ascii_case(own)));
    let starts = |start: &str| name.get(..start.len()).is_some_and(|own| own.eq_ignore_ascii_case(start));
    let is_key = name.ends_with(".json")
        && (["service-account", "service_account", "serviceaccount", "client_secret"].into_iter().any(starts)
            || name.contains("firebase-adminsdk"));
    // `*.json` is about a kind of file, and `.env*` about some by name.
    let could_be = is_glob(name) && !name.starts_with('*') && FILES.iter().any(|own| glob_names(name, own));
    let looks_so = has_extension || is_key || could_be || starts(".env.") || starts(".env-") || FILES.iter().any(is);
    looks_so && !PUBLIC.iter().any(|public| name.contains(public)) && !name.ends_with(".ts") && !name.ends_with(".js")
}

/// Whether a variable of the environment is named as a secret.
pub fn is_secret_variable(name: &str) -> bool {
    const ENDS: &[&str] = &["TOKEN", "SECRET", "SECRETS", "PASSWORD", "PASSWD", "PASSPHRASE", "CREDENTIALS", "APIKEY"];
    const WORDS: &[&str] = &["KEY", "PASS", "PAT", "DSN", "AUTH", "JWT", "COOKIE", "WEBHOOK"];
    const STORES: &[&str] = &["DATABASE", "DB", "POSTGRES", "MYSQL", "REDIS", "MONGO", "MONGODB", "AMQP", "CONNECTION"];
    let words = || name.split('_');
    let last = words().next_back().unwrap_or(name);
    let is_about_one =
        matches!(last, "PATH" | "FILE" | "DIR" | "SOCK" | "NAME") || words().any(|word| word == "PUBLIC");
    let is_address = matches!(last, "URL" | "URI" | "STRING") && words().any(|word| STORES.contains(&word));
    let is_secret = |word: &str| WORDS.contains(&word) || ENDS.iter().any(|end| word.ends_with(end));
    // These hold the names of git's settings.
    let is_about_one = is_about_one || name.starts_with("GIT_CONFIG_KEY_");
    !is_about_one && (is_address || name == "MYSQL_PWD" || words().any(is_secret))
}

/// Whether the value of such a variable is part of a word.
pub(super) fn holds_a_secret(word: &Word) -> bool {
    word.is_expanded() && expands_a_secret(&word.text[word.unknown.clone()])
}

/// The same for any text, whatever its quotes.
pub(crate) fn expands_a_secret(text: &str) -> bool {
    let shows = |after: &str| {
        let inside = after.strip_prefix('{').unwrap_or(after);
        let name = leading_name(inside);
        // `${NAME:+set}` only tells whether there is one.
        is_secret_variable(name) && !inside[name.len()..].trim_start_matches(':').starts_with('+')
    };
    text.split('$').skip(1).any(shows)
}
