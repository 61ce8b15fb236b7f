//! Tests, seeds and migrations whose database is on another machine.

use super::command::Scene;
use super::{Impact, address};
use crate::catalogue::WordRole;
use crate::destinations::Hosts;
use crate::effect::{Effect, Effects};
use crate::paths::{Site, normalise};
use crate::shell::{Action, Run, Script, Step};
use crate::text::words_of;
use crate::word::Word;

/// The variables from which frameworks take their database. Tests may have their own, with `TEST_` in front.
#[rustfmt::skip]
const VARIABLES: &[&str] = &[
    "DATABASE_URL", "DATABASE_URI", "DB_URL", "DB_URI", "DIRECT_URL", "POSTGRES_URL", "POSTGRES_PRISMA_URL", "MYSQL_URL",
    "MONGO_URL", "MONGO_URI", "MONGODB_URL", "MONGODB_URI", "SQLALCHEMY_DATABASE_URI", "SPRING_DATASOURCE_URL",
    "DATABASE_HOST", "DB_HOST", "PGHOST", "POSTGRES_HOST", "MYSQL_HOST", "MONGO_HOST",
];

const TESTING: &[&str] = &["test", "tests", "e2e", "spec", "rspec", "phpunit", "pest", "nextest"];
const MIGRATING: &[&str] =
    &["db", "database", "migrate", "migration", "migrations", "seed", "seeds", "fixtures", "loaddata", "alembic"];

/// A name with one of these is about the code of tests or migrations, and needs no database.
const OFFLINE: &[&str] =
    &["lint", "format", "fmt", "typecheck", "types", "build", "compile", "generate", "make", "new"];

/// The files that a framework loads by itself. Each overrides those before it.
const USUAL_FILES: [&str; 2] = [".env", ".env.local"];
const TEST_FILES: [&str; 3] = [".env.test", ".env.testing", ".env.test.local"];

/// The host that a variable's value names, if the variable is one that names a database.
pub(crate) fn database_host(name: &str, value: &str) -> Option<String> {
    VARIABLES.contains(&name.trim_start_matches("TEST_")).then_some(())?;
    let value = value.trim().split(" #").next()?.trim_matches(['"', '\'', ' ']);
    let is_an_address = name.ends_with("_HOST") || name.ends_with("PGHOST") || value.contains("://");
    // A password may hold any character, so everything up to the last `@` goes before the rest is parsed.
    let host = address::host(&Word::literal(value.rsplit('@').next()?, 0..0)).filter(|_| is_an_address);
    let is_a_name = |host: &String| host.chars().all(|c| c.is_ascii_alphanumeric() || ".-_:".contains(c));
    Some(host.filter(is_a_name).unwrap_or_default())
}

fn is_far(host: &str) -> bool {
    // A name with no dot is a service of the project's own containers.
    let is_own = [".docker.internal", ".test", ".ddev.site"].iter().any(|end| host.ends_with(end));
    host.contains('.') && !host.starts_with('.') && !is_own && !address::is_loopback(host)
}

/// Whether a step uses the project's database, and if so, whether it is a test.
fn use_of_database(script: &Script, run: &Run) -> Option<bool> {
    let (program, arguments) = (script.argv(run).first()?.program()?, script.arguments(run));
    let mut names: Vec<&str> = if program == "make" || program == "test" { Vec::new() } else { vec![&program] };
    if let Some(reading) = script.reading(run) {
        names
            .extend(arguments[..reading.named_by].iter().map(|word| &*word.text).filter(|word| !word.starts_with('-')));
        for value in &reading.values {
            let text = &*arguments[value.at].text;
            match value.role {
                WordRole::Task | WordRole::Script => names.push(text),
                // The next word may be the file's own subcommand, as in `manage.py migrate`.
                WordRole::Run | WordRole::ScriptOrProgram => {
                    let next = reading.after(value).first().map(|word| &*word.text);
                    names.extend(
                        text.rsplit('/').next().into_iter().chain(next.filter(|word| !word.contains(['/', '.']))),
                    );
                }
                _ => {}
            }
        }
    }
    let words: Vec<String> = names.into_iter().flat_map(words_of).collect();
    let has = |among: &[&str]| words.iter().any(|word| among.contains(&&**word));
    let is_a_test = has(TESTING) || run.record().is_some_and(|record| record.runs_tests);
    ((is_a_test || has(MIGRATING)) && !has(OFFLINE)).then_some(is_a_test)
}

/// The files that a step's framework loads by itself.
fn usual_files(script: &Script, step: &Step, site: &Site, is_a_test: bool) -> Vec<String> {
    let directories = [site.root()].into_iter().chain(script.directories(step, site).flatten());
    let names = || USUAL_FILES.iter().chain(TEST_FILES.iter().filter(move |_| is_a_test));
    directories.flat_map(|directory| names().map(move |name| format!("{directory}/{name}"))).collect()
}

/// The `.env` files that a step names, as `source .env.production` and `--env-file=.env.staging` do.
fn named_files(script: &Script, step: &Step, site: &Site) -> Vec<String> {
    let texts = script.words_of(step).iter().filter_map(|word| word.known()?.rsplit('=').next());
    let files = texts
        .filter(|text| text.rsplit('/').next().is_some_and(|name| name.starts_with(".env") || name.ends_with(".env")));
    let paths = |file| {
        script.directories(step, site).flatten().map(move |directory| normalise(&site.joined(directory, file, true)))
    };
    files.flat_map(paths).collect()
}

/// The `.env` files that a command may load for its database, or `None` if it uses no database.
pub(crate) fn database_files(script: &Script, site: &Site) -> Option<Vec<String>> {
    let used = script.steps.iter().filter_map(|step| match &step.action {
        Action::Run(run) => Some(usual_files(script, step, site, use_of_database(script, run)?)),
        _ => None,
    });
    let mut files = used.reduce(|all, more| [all, more].concat())?;
    files.extend(script.steps.iter().flat_map(|step| named_files(script, step, site)));
    files.sort();
    files.dedup();
    Some(files)
}

/// The databases that a command has chosen so far, by its own assignments and by the files that it has named.
#[derive(Default)]
pub(super) struct Chosen(Hosts);

impl Scene<'_> {
    /// Call this for each step in order, once its other effects are known.
    pub(super) fn judge_database(&self, impact: &mut Impact, chosen: &mut Chosen) {
        let Action::Run(run) = &self.step.action else { return };
        let (script, known) = (self.script, &self.site.facts.destinations);
        let hosts_in = |files: Vec<String>| files.into_iter().filter_map(|file| known.files.get(&file)).flatten();
        let copied = |(name, host): (&String, &String)| (name.clone(), host.clone());
        let assigned = script.environment(run).filter_map(|word| {
            let (name, value) = word.assignment()?;
            Some((name.to_owned(), database_host(name, value)?))
        });
        let assigned: Hosts = assigned.collect();
        // A program that shows or copies such a file does not load it.
        if !known.files.is_empty() && impact.effects != Effect::Secret.into() && !impact.effects.contains(Effect::Edit)
        {
            chosen.0.extend(hosts_in(named_files(script, self.step, self.site)).map(copied));
        }
        if run.words.is_empty() {
            return chosen.0.extend(assigned);
        }
        let is_unaimed = known.is_empty() && chosen.0.is_empty() && assigned.is_empty();
        let acts = !(impact.effects & Effects::of(&[Effect::Run, Effect::Edit, Effect::Unknown])).is_empty();
        if is_unaimed || !acts || !self.step.is_here() || impact.effects.contains(Effect::Publish) {
            return;
        }
        let Some(is_a_test) = use_of_database(script, run) else { return };
        // The environment overrides the files that a framework loads, and the command overrides both.
        let usual = hosts_in(usual_files(script, self.step, self.site, is_a_test));
        let hosts: Hosts = usual.chain(&known.environment).chain(&chosen.0).chain(&assigned).map(copied).collect();
        let for_tests = is_a_test && hosts.keys().any(|name| name.starts_with("TEST_"));
        let mut used = hosts.into_iter().filter(|(name, _)| name.starts_with("TEST_") == for_tests);
        if let Some((_, host)) = used.find(|(_, host)| is_far(host)) {
            impact.add(Effect::Publish, None);
            impact.database = Some(host);
        }
    }
}
