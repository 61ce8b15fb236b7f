//! Which values in a file of credentials, or in the environment, are secrets.
//!
//! Masking `3000` or `postgres` everywhere would garble ordinary output. So a value that could be an ordinary word is
//! masked only beside its name, and one that the project's example file also holds is not masked at all.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::Read;
use std::path::Path;

use sayso_policy::is_secret_variable;

use crate::project::decode;

/// What the agent is shown in place of a secret.
pub(super) const MASK: &str = "[masked by Sayso]";

/// How much of a file is read.
const MOST_BYTES: u64 = 1 << 20;

/// The committed files from which people copy their `.env`.
const EXAMPLES: [&str; 4] = [".env.example", ".env.sample", ".env.template", ".env.dist"];

/// Each text to hide, and the text that takes its place.
#[derive(Default)]
pub(super) struct Secrets(pub(super) BTreeMap<String, String>);

impl Secrets {
    pub(super) fn of_environment() -> Self {
        let mut secrets = Self::default();
        for (name, value) in std::env::vars_os() {
            let (name, value) = (name.to_string_lossy(), value.to_string_lossy());
            // Sayso's own token can do nothing but submit calls.
            if is_secret_variable(&name) && !name.starts_with("SAYSO_TOKEN") {
                value.lines().for_each(|line| secrets.add_named(&format!("{name}="), line));
            }
        }
        secrets
    }

    pub(super) fn of_file(file: &Path) -> Self {
        let mut secrets = Self::of_text(&text_of(file));
        if !secrets.is_empty() {
            let examples = EXAMPLES.map(|name| text_of(&file.with_file_name(name)));
            secrets.0.retain(|secret, _| !examples.iter().any(|example| example.contains(secret)));
        }
        secrets
    }

    /// Reads the lines of a `.env`, INI, YAML, TOML, JSON, `.netrc` or PEM file alike.
    fn of_text(text: &str) -> Self {
        let mut secrets = Self::default();
        // A key in JSON has its line breaks escaped, and a program may print it with real ones.
        for line in text.split(['\n', '\r']).flat_map(|line| line.split("\\n")).flat_map(|line| line.split("\",")) {
            let (name, label, value) = assignment(line).unwrap_or(("", "", line));
            let name = in_capitals(name);
            if is_secret_variable(&name) {
                secrets.add_named(label, value);
            } else if !name.contains("PUBLIC") && !name.contains("PUBLISHABLE") {
                secrets.add_unnamed(value);
            }
        }
        secrets
    }

    pub(super) fn add(&mut self, other: Self) {
        self.0.extend(other.0);
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn occur_in(&self, line: &str) -> bool {
        self.0.keys().any(|secret| line.contains(secret))
    }

    /// Adds a value whose name says that it is a secret. `label` is the text before it.
    fn add_named(&mut self, label: &str, value: &str) {
        let is_a_setting = value.len() < 4 || ["true", "false", "null", "none"].contains(&&*value.to_lowercase());
        let is_a_reference = ["$", "/", "./", "../", "~/", "{", "<"].iter().any(|start| value.starts_with(start));
        if value.contains("://") || is_a_reference {
            self.add_unnamed(value);
        } else if !is_a_setting {
            self.add_secret(label, value, "");
        }
    }

    /// Adds what looks like a secret whatever its name: the password in a URL, and any long random text.
    fn add_unnamed(&mut self, text: &str) {
        let authority = text.split_once("://").and_then(|(_, rest)| rest.rsplit_once('@'));
        if let Some((_, password)) =
            authority.and_then(|(login, _)| login.split_once(':')).filter(|(_, word)| word.len() >= 3)
        {
            self.add_secret(":", password, "@");
        }
        let is_in_a_token =
            |c: char| c.is_ascii_alphanumeric() || "+_-".contains(c) || (c == '/' && !text.contains("://"));
        for token in text.split(|c| !is_in_a_token(c)).filter(|token| looks_random(token)) {
            self.0.insert(token.to_owned(), MASK.to_owned());
        }
    }

    fn add_secret(&mut self, before: &str, secret: &str, after: &str) {
        let is_all = |is: fn(&u8) -> bool| secret.as_bytes().iter().all(is);
        let shortest = if is_all(u8::is_ascii_lowercase) || is_all(u8::is_ascii_digit) { 12 } else { 6 };
        let (before, after) = if secret.len() >= shortest { ("", "") } else { (before, after) };
        self.0.insert([before, secret, after].concat(), [before, MASK, after].concat());
    }
}

/// A regular file's text, or nothing.
pub(super) fn text_of(file: &Path) -> String {
    let mut bytes = Vec::new();
    if fs::metadata(file).is_ok_and(|file| file.is_file()) {
        _ = File::open(file).and_then(|file| file.take(MOST_BYTES).read_to_end(&mut bytes));
    }
    decode(&bytes)
}

/// The name in a line such as `export NAME="value" # note`, the text from the name to the value, and the value.
fn assignment(line: &str) -> Option<(&str, &str, &str)> {
    let line = line.trim_start_matches([' ', '\t', '#', '{', '"', '-']).trim_start_matches("export ");
    // `.netrc` has its names and values between blanks.
    let line = line.find(" password ").map_or(line, |at| &line[at + 1..]);
    let (name, rest) = line.split_at(line.find(|c: char| !c.is_ascii_alphanumeric() && !"_-.".contains(c))?);
    let after =
        rest.trim_start_matches(['"', ' ', '\t']).strip_prefix(['=', ':']).filter(|after| !after.starts_with("//"));
    let written = after.or(rest.strip_prefix(' ').filter(|_| name == "password"))?.trim_start();
    let (start, value) = match written.chars().next() {
        Some(quote @ ('"' | '\'' | '`')) => (1, written[1..].split(quote).next()?),
        _ => (0, written.split(" #").next()?.trim_end()),
    };
    // The last line of a key in Base64 ends in `=` too.
    (!value.trim_matches('=').is_empty()).then(|| (name, &line[..line.len() - written.len() + start], value))
}

/// `apiKey`, `api-key` and `api.key` as `API_KEY`.
fn in_capitals(name: &str) -> String {
    let (mut capitals, mut follows_a_small_letter) = (String::new(), false);
    for c in name.chars() {
        capitals.extend((follows_a_small_letter && c.is_ascii_uppercase()).then_some('_'));
        capitals.push(if c.is_ascii_alphanumeric() { c.to_ascii_uppercase() } else { '_' });
        follows_a_small_letter = c.is_ascii_lowercase();
    }
    capitals
}

/// A name such as `shop-uploads-2026-production` is long too, but is made of short words.
fn looks_random(token: &str) -> bool {
    let is_mixed = |piece: &str| {
        piece.len() >= 12
            && piece.contains(|c: char| c.is_ascii_digit())
            && piece.contains(|c: char| c.is_ascii_alphabetic())
    };
    token.len() >= 20 && token.split(['-', '_', '/']).any(is_mixed)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_are_found_in_each_format_and_settings_are_not() {
        for (text, expected) in [
            ("PAY_API_KEY=k7Qp2Zx9\nPORT=3000\nNODE_ENV=development\nAUTH_ENABLED=true", &["k7Qp2Zx9"][..]),
            ("export TOKEN=\"a b#c d9\" # rotated\r\nSECRET='x9y8z7w6'\r\n", &["a b#c d9", "x9y8z7w6"]),
            ("MODE=dev\rSECRET=x9y8z7w6\r", &["x9y8z7w6"]),
            ("# OLD_TOKEN=k7Qp2Zx9", &["k7Qp2Zx9"]),
            ("DB_PASSWORD=postgres", &["DB_PASSWORD=postgres"]),
            ("DATABASE_URL=postgres://app:s3cr3t!@db/shop\nREDIS_URL=redis://localhost", &["s3cr3t!"]),
            ("DATABASE_URL=postgres://postgres:postgres@localhost/shop", &[":postgres@"]),
            (
                "STRIPE=sk_live_4eC39HqLyjWDarjtT1zd\nBUCKET=shop-uploads-2026-production",
                &["sk_live_4eC39HqLyjWDarjtT1zd"],
            ),
            ("NEXT_PUBLIC_KEY=pk_live_4eC39HqLyjWDarjtT1zd\nKEY_FILE=./a.pem\nTOKEN=${OTHER}", &[]),
            (r#"{"user": "dev", "clientSecret": "Zx9Lm4Vb"}"#, &["Zx9Lm4Vb"]),
            ("smtp:\n  password: Zx9Lm4Vb\n  host: mail.example.com", &["Zx9Lm4Vb"]),
            ("machine example.com login dev password Zx9Lm4Vb", &["Zx9Lm4Vb"]),
            (
                "-----BEGIN KEY-----\nMC4CAQAwBQYDK2VwBCIEIJ1hsZ3v/VpguoRK9JLs\nk7Qp2Zx9Lm4Vb8Rt6Yw3Nc==\n-----END KEY-----",
                &["MC4CAQAwBQYDK2VwBCIEIJ1hsZ3v/VpguoRK9JLs", "k7Qp2Zx9Lm4Vb8Rt6Yw3Nc"],
            ),
        ] {
            assert_eq!(Vec::from_iter(Secrets::of_text(text).0.keys()), expected, "{text}");
        }
    }
}
