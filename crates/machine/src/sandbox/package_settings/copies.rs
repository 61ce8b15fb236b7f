//! What confined code reads in place of a settings file that may hold tokens.
//!
//! Hiding such a file whole would send an install to the public registry, past the person's mirror.

use std::path::Path;

use sayso_policy::is_secret_variable;

use super::{elements, urls, without};

/// The hidden files in the home that have a copy.
const COPIED: [&str; 4] = [".npmrc", ".yarnrc.yml", ".m2/settings.xml", ".gradle/gradle.properties"];

/// The names of package managers, without an extension.
const INSTALLERS: [&str; 8] = ["npm", "npx", "npm-cli", "npx-cli", "pnpm", "yarn", "bun", "mvn"];

/// The words with which a package manager changes a registry.
const PUBLISHING: &[&str] =
    &["publish", "unpublish", "deprecate", "dist-tag", "owner", "access", "token", "deploy", "release:perform"];

/// A token for one of these is for publishing, and an install does without it.
const PUBLIC_REGISTRIES: [&str; 2] = ["registry.npmjs.org", "registry.yarnpkg.com"];

/// Who reads the file.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::sandbox) enum Reader {
    /// A package manager that is not publishing. It gets the tokens of private registries.
    Installer,
    Other,
}

impl Reader {
    /// The reader that has this command line.
    pub(in crate::sandbox) fn with(words: &[String]) -> Self {
        // A script's interpreter comes first, and npm writes its whole command into its first word.
        let mut programs = words.iter().take(2).flat_map(|word| [&**word, word.split(' ').next().unwrap_or_default()]);
        let is_maven = words.iter().any(|word| word == "org.codehaus.plexus.classworlds.launcher.Launcher");
        if is_maven || programs.any(is_installer) { Self::Installer } else { Self::Other }
    }
}

fn is_installer(program: &str) -> bool {
    Path::new(program).file_stem().is_some_and(|name| INSTALLERS.iter().any(|known| name == *known))
}

/// Whether starting this program would use a token for more than an install. `arguments` are read only if needed.
pub(in crate::sandbox) fn is_publishing(program: &str, arguments: impl FnOnce() -> Vec<String>) -> bool {
    is_installer(program) && arguments().iter().any(|word| PUBLISHING.contains(&word.as_str()))
}

/// Whether a real path is one of the files that have a copy.
pub(in crate::sandbox) fn has_a_copy(path: &Path, home: &Path) -> bool {
    COPIED.iter().any(|file| home.join(file).canonicalize().is_ok_and(|real| real == path))
}

pub(in crate::sandbox) fn without_secrets(text: &str, reader: Reader) -> String {
    if text.trim_start().starts_with('<') {
        return maven_without_secrets(text, reader);
    }
    let is_public = |text: &str| PUBLIC_REGISTRIES.iter().any(|host| text.contains(host));
    // A token that names no registry is for the default one.
    let has_a_mirror = text
        .lines()
        .any(|line| (line.starts_with("registry") || line.contains("npmRegistryServer")) && !is_public(line));
    let is_needed =
        |line: &str| reader == Reader::Installer && !is_public(line) && (line.starts_with("//") || has_a_mirror);
    let copy = |line: &str| {
        let name = line.split_once('=').filter(|(name, _)| !name.contains(": ")).or_else(|| line.split_once(": "));
        let is_comment = line.trim_start().starts_with(['#', ';']);
        if is_comment || (name.is_some_and(|(name, _)| is_secret(name)) && !is_needed(line)) {
            return None;
        }
        Some(if is_needed(line) { line.to_owned() } else { without_passwords(line) } + "\n")
    };
    text.lines().filter_map(copy).collect()
}

fn maven_without_secrets(text: &str, reader: Reader) -> String {
    let text = without(text, "<!--", "-->", |_| true);
    // A mirror or a repository names the server that has its password by an id.
    let is_needed = |server: &str| {
        let id = elements(server, "id").next();
        reader == Reader::Installer && elements(&text, "id").filter(|other| Some(*other) == id).count() > 1
    };
    let servers: String = elements(&text, "server")
        .filter(|server| is_needed(server))
        .map(|server| format!("<server>{server}</server>"))
        .collect();
    let rest = without(&text, "<server>", "</server>", |_| true);
    let blanked = rest.split_inclusive('<').map(|part| match part.split_once('>') {
        Some((name, _)) if !name.starts_with('/') && is_secret(name) && part.ends_with('<') => format!("{name}><"),
        _ => without_passwords(part),
    });
    blanked.collect::<String>().replacen("<servers>", &format!("<servers>{servers}"), 1)
}

fn is_secret(name: &str) -> bool {
    let name = name.rsplit(':').next().unwrap_or(name).trim().to_uppercase().replace(['.', '-'], "_");
    name != "ALWAYS_AUTH" && (is_secret_variable(&name) || name.ends_with("KEY") || name.ends_with("AUTHIDENT"))
}

/// The text without the name and password in each address.
fn without_passwords(text: &str) -> String {
    let has_one = urls(text.trim_end_matches('<')).any(|url| !url.username().is_empty() || url.password().is_some());
    match text.split_once("://").zip(text.rsplit_once('@')).filter(|_| has_one) {
        Some(((before, _), (_, after))) => format!("{before}://{after}"),
        None => text.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_installer_gets_a_token_and_only_that_of_a_private_registry() {
        for text in [
            "registry=https://me:MIRROR@a.test/\n//a.test/:_authToken=MIRROR\n//registry.npmjs.org/:_authToken=PUBLIC\n\
             # old: PUBLIC\ncafile=/kept",
            "npmRegistryServer: \"https://a.test\"\nnpmAuthToken: MIRROR==\nhttpsCaFilePath: /kept",
            "<settings><servers><server><id>a</id><password>MIRROR</password></server>\
             <server><id>central</id><password>PUBLIC</password></server></servers>\
             <mirror><id>a</id><url>https://a.test</url></mirror><gpg.passphrase>PUBLIC</gpg.passphrase><x>/kept</x></settings>",
        ] {
            for reader in [Reader::Installer, Reader::Other] {
                let copy = without_secrets(text, reader);
                assert!(copy.contains("a.test") && copy.contains("/kept") && !copy.contains("PUBLIC"), "{copy}");
                assert_eq!(copy.contains("MIRROR"), reader == Reader::Installer, "{copy}");
            }
        }
        assert_eq!(
            without_secrets("_authToken=PUBLIC\nsigningKey=PUBLIC\nfund=false", Reader::Installer),
            "fund=false\n"
        );
    }
}
