//! The person's settings for package managers, which name their mirrors and proxies.

mod copies;

use std::env;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use url::Url;

pub(super) use self::copies::{Reader, has_a_copy, is_publishing, without_secrets};
use super::scratch::locate;
use crate::client::variable;
use crate::project::read_text;

/// Relative to `$HOME`, unless they are absolute.
#[rustfmt::skip]
const FILES: &[&str] = &[
    ".npmrc", "/etc/npmrc", "/usr/etc/npmrc", "/usr/local/etc/npmrc", ".config/pnpm/rc", ".yarnrc", ".yarnrc.yml",
    ".bunfig.toml", ".config/pip/pip.conf", ".pip/pip.conf", "/etc/pip.conf", ".config/uv/uv.toml", "/etc/uv/uv.toml",
    ".condarc", ".cargo/config.toml", ".cargo/config", ".config/go/env", ".gemrc", ".bundle/config", ".m2/settings.xml",
    ".gradle/init.gradle", ".gradle/init.gradle.kts", ".gradle/gradle.properties",
];

/// The variables that name another such file.
const FILE_VARIABLES: [&str; 4] =
    ["npm_config_userconfig", "NPM_CONFIG_USERCONFIG", "PIP_CONFIG_FILE", "UV_CONFIG_FILE"];

/// How the variables of package managers start, in lower case.
const VARIABLES: &[&str] =
    &["npm_config_", "pnpm_config_", "yarn_", "bun_config_", "corepack_", "pip_", "uv_", "cargo_", "goproxy"];

/// A setting names a mirror if its name has one of these words.
const MIRROR_WORDS: &[&str] =
    &["registr", "index", "mirror", "url", "channel", "links", "source", "repo", "goproxy", "maven"];

/// Where the settings are. The hook finds this out, so a command cannot name a mirror by setting a variable.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct PackageSettings {
    files: Vec<PathBuf>,
    /// The variables, as lines of such a file.
    variables: Vec<String>,
}

/// The hosts that the settings name.
#[derive(Default)]
pub(super) struct Servers {
    pub(super) mirrors: Vec<Url>,
    pub(super) proxies: Vec<Url>,
}

impl PackageSettings {
    pub(super) fn find(root: &Path, home: &Path) -> Self {
        let named = FILE_VARIABLES.iter().filter_map(|name| variable(name)).map(PathBuf::from);
        let files = FILES.iter().map(|file| locate(file, home)).chain(named);
        let variables = env::vars_os().filter_map(|(name, value)| {
            let (name, value) = (name.to_str()?.to_lowercase(), value.into_string().ok()?);
            let is_a_setting = VARIABLES.iter().any(|start| name.starts_with(start)) && value.contains("://");
            is_a_setting.then(|| format!("{name}={value}"))
        });
        // Confined code could write a file in the project.
        let files = files.filter(|file| file.is_absolute() && !file.starts_with(root));
        Self { files: files.collect(), variables: variables.collect() }
    }

    pub(super) fn servers(&self) -> Servers {
        let mut servers = Servers::default();
        self.variables.iter().for_each(|line| servers.add_line(line));
        for text in self.files.iter().filter_map(|file| read_text(file).ok()) {
            servers.add_file(&text);
        }
        servers
    }
}

impl Servers {
    fn add_file(&mut self, text: &str) {
        if text.trim_start().starts_with('<') {
            return self.add_maven(&without(text, "<!--", "-->", |_| true));
        }
        text.lines().for_each(|line| self.add_line(line));
        let property = |name| text.lines().find_map(|line| line.strip_prefix(name)?.trim_start().strip_prefix('='));
        let (host, port) = (property("systemProp.https.proxyHost"), property("systemProp.https.proxyPort"));
        self.proxies.extend(host.and_then(|host| proxy_at(host, port)));
    }

    fn add_maven(&mut self, text: &str) {
        self.mirrors.extend(elements(text, "url").flat_map(urls));
        for proxy in elements(text, "proxy").filter(|proxy| elements(proxy, "active").next() != Some("false")) {
            let field = |name| elements(proxy, name).next();
            let Some(mut url) = field("host").and_then(|host| proxy_at(host, field("port"))) else { continue };
            _ = url.set_username(field("username").unwrap_or_default()).and(url.set_password(field("password")));
            self.proxies.push(url);
        }
    }

    /// Reads a line of any of the other formats, which all put a setting's name before its value.
    fn add_line(&mut self, line: &str) {
        let line = line.trim_start();
        let Some(start) = ["http://", "https://"].iter().filter_map(|scheme| line.find(scheme)).min() else { return };
        let name = line[..start].to_lowercase();
        if ["#", ";", "//", "init"].iter().any(|start| name.starts_with(start)) {
            return;
        }
        // A line with no name continues a list.
        let is_mirror = MIRROR_WORDS.iter().any(|word| name.contains(word)) || !name.contains(char::is_alphabetic);
        if is_mirror {
            // An index may be kept on GitHub, where anyone can receive an upload.
            self.mirrors.extend(urls(line).filter(|url| url.host_str() != Some("github.com")));
        } else if name.contains("proxy") {
            self.proxies.extend(urls(line));
        }
    }
}

fn proxy_at(host: &str, port: Option<&str>) -> Option<Url> {
    Url::parse(&format!("http://{}:{}", host.trim(), port.unwrap_or("8080").trim())).ok()
}

/// The HTTP addresses in a text, up to a comment.
fn urls(text: &str) -> impl Iterator<Item = Url> {
    let words = text.split(|c: char| c.is_whitespace() || "\"',|".contains(c)).take_while(|word| *word != "#");
    let url = |word: &str| Url::parse(&word[word.find("https://").or_else(|| word.find("http://"))?..]).ok();
    words.filter_map(url)
}

/// The content of each XML element of that name.
fn elements<'t>(text: &'t str, name: &str) -> impl Iterator<Item = &'t str> + use<'t> {
    let (open, close) = (format!("<{name}>"), format!("</{name}>"));
    let contents = text.split(&open).skip(1).filter_map(|rest| Some(rest.split_once(&close)?.0.trim()));
    contents.collect::<Vec<_>>().into_iter()
}

/// The text without those parts from `open` to `close` whose content is unwanted.
fn without(text: &str, open: &str, close: &str, is_unwanted: impl Fn(&str) -> bool) -> String {
    let mut parts = text.split(open);
    let mut kept = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let (content, rest) = part.split_once(close).unwrap_or((part, ""));
        kept.extend(if is_unwanted(content) { ["", rest] } else { [open, part] });
    }
    kept
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn mirrors_and_proxies_are_read_from_each_format() {
        for (text, mirrors, proxies) in [
            ("registry=https://a.test/npm/\n@x:registry=http://b.test:81\nhttps-proxy=http://p.test:3128", "a b", "p"),
            ("; registry=https://a.test\ninit-author-url=https://b.test\nhomepage=https://c.test", "", ""),
            (
                "[global]\nindex-url = https://u:p@a.test/simple # https://c.test\nextra-index-url =\n  https://b.test",
                "a b",
                "",
            ),
            ("registry = \"sparse+https://a.test/\"\nindex = \"https://github.com/x/y\"", "a", ""),
            ("GOPROXY=https://a.test,https://b.test|direct", "a b", ""),
            ("systemProp.https.proxyHost=p.test\nsystemProp.https.proxyPort=81", "", "p"),
            (
                "<settings xmlns=\"http://c.test\"><url>https://a.test</url><!-- <url>https://b.test</url> -->\
                 <proxy><host>p.test</host></proxy></settings>",
                "a",
                "p",
            ),
        ] {
            let mut servers = Servers::default();
            servers.add_file(text);
            let names =
                |urls: &[Url]| urls.iter().filter_map(Url::host_str).collect::<Vec<_>>().join(" ").replace(".test", "");
            assert_eq!((&*names(&servers.mirrors), &*names(&servers.proxies)), (mirrors, proxies), "{text}");
        }
    }
}
