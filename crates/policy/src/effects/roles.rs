//! The effects of a command's operands, options' values and input, by their roles.

use super::command::Scene;
use super::secrets::{holds_a_secret, is_secret_variable};
use super::{Impact, address, awk, files, perl, scripts, sed, sql};
use crate::catalogue::{Inside, Prints, Reading, Value, WordRole};
use crate::effect::{Effect, Effects};
use crate::shell::{Action, Input};
use crate::word::Word;

const SENDS_A_FILE: &str = "sends a local file to another machine";
const SHOWS_A_VARIABLE: &str = "shows a variable that is named as a secret";
const SENDS_A_VARIABLE: &str = "sends a secret or a command's output to another machine";
const RUNS_INLINE_CODE: &str = "runs code that Sayso does not read";

impl Reading<'_> {
    /// Whether it names addresses, and all of them are this machine's.
    pub(super) fn talks_only_to_loopback(&self) -> bool {
        let mut hosts = self.with_role(WordRole::Url).map(|value| address::host(&value.word)).peekable();
        hosts.peek().is_some() && hosts.all(|host| host.is_some_and(|host| address::is_loopback(&host)))
    }
}

impl Scene<'_> {
    pub(super) fn judge_values(&self, impact: &mut Impact, reading: &Reading) {
        let is_local = reading.talks_only_to_loopback();
        for value in &reading.values {
            let mut own = Impact::default();
            self.judge_value(&mut own, reading, value, is_local);
            if value.of_option {
                own.added |= own.effects;
            }
            if !own.effects.is_empty() {
                impact.merge(own);
            }
        }
        self.judge_input(impact, reading);
    }

    fn judge_value(&self, impact: &mut Impact, reading: &Reading, value: &Value, is_local: bool) {
        let (word, site) = (&value.word, self.site);
        let is_skipped = reading.is_dry_run && !value.of_option;
        let is_stream = word.is("-");
        match value.role {
            WordRole::Word
            | WordRole::Text
            | WordRole::Name
            | WordRole::List
            | WordRole::Directory
            | WordRole::Instructions => {}
            WordRole::Write | WordRole::Move | WordRole::Delete | WordRole::DeleteTree | WordRole::Task
                if is_skipped => {}
            WordRole::Destination if reading.is_dry_run => {}
            WordRole::Write if is_stream && value.of_option => {}
            WordRole::Read | WordRole::Database | WordRole::Source | WordRole::Destination if is_stream => {}
            WordRole::Shown if holds_a_secret(word) => impact.add(Effect::Secret, Some(SHOWS_A_VARIABLE)),
            WordRole::Variable if word.known().is_none_or(is_secret_variable) => {
                impact.add(Effect::Secret, Some(SHOWS_A_VARIABLE))
            }
            WordRole::Shown | WordRole::Variable => {}
            WordRole::Source if address::is_remote(word) => impact.add(Effect::Fetch, None),
            WordRole::Destination if address::is_remote(word) => self.judge_upload(impact, reading),
            WordRole::Read | WordRole::Source | WordRole::Database => files::read(impact, &self.locate(word), site),
            WordRole::Checkout if self.is_beside_project(word) => {
                impact.add(Effect::Edit, Some("makes a checkout next to the project"))
            }
            WordRole::Write | WordRole::Checkout | WordRole::Destination => self.judge_write(impact, reading, value),
            WordRole::Move => self.judge_move(impact, word),
            WordRole::Delete => files::delete(impact, self.locate(word), false, site),
            WordRole::DeleteTree => files::delete(impact, self.locate_tree(word), true, site),
            // A script knows its own directories and processes, though Sayso cannot tell which they are.
            WordRole::Mount | WordRole::Process if self.step.is_in_a_file() && word.is_expanded() => {}
            WordRole::Mount => self.judge_mount(impact, word),
            WordRole::Url => self.judge_address(impact, word, is_local),
            WordRole::Send if is_local || reading.is_dry_run => files::read(impact, &self.locate(word), site),
            WordRole::Send => impact.add(Effect::Secret, Some(SENDS_A_FILE)),
            WordRole::Data => self.judge_data(impact, word, is_local),
            WordRole::Run | WordRole::Code if self.script.proven.contains(&self.index) => {}
            WordRole::SqlFile => files::read(impact, &self.locate(word), site),
            WordRole::Run if is_stream => impact.add_code(RUNS_INLINE_CODE),
            WordRole::Run => self.judge_file_of_code(impact, word, reading.after(value)),
            WordRole::Code => impact.add_code(RUNS_INLINE_CODE),
            WordRole::Sql => self.judge_sql(impact, reading, word.known()),
            WordRole::Sed if word.known().is_none_or(sed::may_act) => {
                impact.add_code("has a script that could write a file or run a command")
            }
            WordRole::Awk if word.known().is_none_or(awk::may_act) => {
                impact.add_code("has a program that could write a file or run a command")
            }
            WordRole::Awk if word.text.contains("ENVIRON") => impact.add(Effect::Secret, Some("reads the environment")),
            WordRole::Perl if word.known().is_none_or(perl::may_act) => impact.add_code(RUNS_INLINE_CODE),
            WordRole::Sed | WordRole::Awk | WordRole::Perl => {}
            // The walk has made steps of these, unless the program is only the file that another one runs.
            WordRole::Shell | WordRole::ShellWords | WordRole::Command if self.depth > 0 => {
                impact.add_code(RUNS_INLINE_CODE)
            }
            WordRole::Shell | WordRole::ShellWords | WordRole::Command => {}
            WordRole::ScriptOrProgram if word.is_a_file_of_code() => {
                self.judge_file_of_code(impact, word, reading.after(value))
            }
            WordRole::Task | WordRole::Script | WordRole::ScriptOrProgram => self.judge_task(impact, value),
            WordRole::Process if word.text.starts_with('%') => {
                impact.add(Effect::Run, Some("signals a job of its own"))
            }
            WordRole::Process => impact.add(Effect::System, Some("signals a process that may not be the agent's")),
        }
    }

    fn judge_write(&self, impact: &mut Impact, reading: &Reading, value: &Value) {
        let location = self.locate(&value.word);
        // An option's file is an output, which is written anew.
        let is_output = value.of_option || value.role == WordRole::Destination;
        let overwrites = reading.form.overwrites_unless.as_ref().map_or(is_output, |keeping| !reading.has_any(keeping));
        if !overwrites || self.is_absent(&location) {
            return files::write(impact, location, self.site);
        }
        let sources =
            reading.operands().filter(|own| matches!(own.role, WordRole::Read | WordRole::Move | WordRole::Source));
        // With one of these options, or from `dir/` or `dir/.`, a file may land under another name than its source's.
        let is_renamed = reading.has_option(&["-T", "--no-target-directory", "--parents"]);
        let path_of = |source: &Value| {
            let mut found = self.locate(&source.word);
            found.forms.pop().filter(|_| !is_renamed && !found.uncertain && !source.word.text.ends_with(['/', '.']))
        };
        files::replace(impact, location, sources.map(path_of).collect::<Option<_>>().unwrap_or_default(), self.site);
    }

    /// Git refuses a directory that holds anything, so a new checkout there replaces nothing.
    fn is_beside_project(&self, word: &Word) -> bool {
        let location = self.locate(word);
        let is_a_sibling = |path: &String| {
            let parents = [&**path, self.site.root()].map(|path| path.rsplit_once('/').map(|(parent, _)| parent));
            self.site.is_beside_project(path) && parents[0] == parents[1]
        };
        !location.uncertain && location.forms.iter().all(is_a_sibling)
    }

    fn judge_move(&self, impact: &mut Impact, word: &Word) {
        let location = self.locate(word);
        if location.forms.iter().any(|path| self.site.roots().contains(path)) {
            impact.add(Effect::System, Some("moves the project itself"));
        }
        files::read(impact, &location, self.site);
        files::move_away(impact, location, self.site);
    }

    /// Between two other machines, no local file is sent.
    fn judge_upload(&self, impact: &mut Impact, reading: &Reading) {
        impact.add(Effect::Publish, None);
        if !reading.with_role(WordRole::Source).all(|source| address::is_remote(&source.word)) {
            impact.add(Effect::Secret, Some(SENDS_A_FILE));
        }
    }

    fn judge_mount(&self, impact: &mut Impact, word: &Word) {
        let named = word.text.split(',').find_map(|field| field.strip_prefix("source=").or(field.strip_prefix("src=")));
        let host = named.or(word.text.split_once(':').map(|(host, _)| host)).unwrap_or_default();
        if word.is_expanded() && (host.is_empty() || host.contains(['$', '`'])) {
            impact.add(Effect::System, Some("gives a container a directory that is only known at run time"));
        } else if host.starts_with(['/', '.', '~']) {
            // Any other name is of a volume.
            let location = self.locate(&Word { home: true, ..Word::literal(host, 0..0) });
            files::read(impact, &location, self.site);
            files::write(impact, location, self.site);
        }
    }

    fn judge_address(&self, impact: &mut Impact, word: &Word, is_local: bool) {
        if word.head().get(..5).is_some_and(|scheme| scheme.eq_ignore_ascii_case("file:")) {
            let host = word.head()[5..].strip_prefix("//").map_or(0, |rest| 2 + rest.find('/').unwrap_or(0));
            return files::read(impact, &self.locate(&word.rest(5 + host)), self.site);
        }
        impact.add(Effect::Fetch, None);
        if address::host(word).is_some_and(|host| address::serves_credentials(&host)) {
            impact.add(Effect::Secret, Some(address::SHOWS_CREDENTIALS));
        } else if !is_local && carries_local_text(word) {
            impact.add(Effect::Secret, Some(SENDS_A_VARIABLE));
        }
    }

    fn judge_data(&self, impact: &mut Impact, word: &Word, is_local: bool) {
        // `@FILE`, `name=@FILE`, `name=<FILE` and `name@FILE` are all filled from a file.
        let after_name = word.head().trim_start_matches(|c: char| c.is_alphanumeric() || "_-.[]".contains(c));
        let file = ["@", "=@", "=<", ":=@", ":@"].iter().find_map(|mark| after_name.strip_prefix(mark));
        match file {
            Some(file) if is_local => {
                files::read(impact, &self.locate(&word.rest(word.head().len() - file.len())), self.site)
            }
            Some(_) => impact.add(Effect::Secret, Some(SENDS_A_FILE)),
            None if !is_local && carries_local_text(word) => impact.add(Effect::Secret, Some(SENDS_A_VARIABLE)),
            None => {}
        }
    }

    fn judge_task(&self, impact: &mut Impact, value: &Value) {
        self.add_here(impact, Effect::Run.into(), None);
        let Some(name) = value.word.known() else {
            return impact.add_hidden(Effects::HARMFUL, "runs a script that is only known at run time");
        };
        // `make VERSION=release` sets a variable.
        if !name.contains('=') {
            scripts::judge_name(impact, name);
        }
    }

    fn judge_sql(&self, impact: &mut Impact, reading: &Reading, text: Option<&str>) {
        let Some(text) = text else {
            impact.runs_code = true;
            return impact.add_hidden(
                Effects::of(&[Effect::Discard, Effect::Publish]),
                "runs SQL that the command does not show",
            );
        };
        let effects = sql::effects(text, reading.program);
        impact.added |= effects;
        if effects.contains(Effect::Unknown) {
            impact.add_code("runs SQL that Sayso cannot judge");
        }
        impact.add(effects & Effect::Discard, Some("deletes or overwrites data in a database"));
        impact.add(effects - Effect::Edit - Effect::Unknown - Effect::Discard, None);
        if !effects.contains(Effect::Edit) {
            return;
        }
        if !reading.form.operand_roles().any(|role| role == WordRole::Database) {
            return impact.add(Effect::Publish, Some("changes a database"));
        }
        impact.add(Effect::Edit, None);
        for database in reading.with_role(WordRole::Database) {
            let scheme = if database.word.head().starts_with("file:") { "file:".len() } else { 0 };
            files::write(impact, self.locate(&database.word.rest(scheme)), self.site);
        }
    }

    fn judge_input(&self, impact: &mut Impact, reading: &Reading) {
        let Action::Run(run) = &self.step.action else { return };
        let is_fed = run.input != Input::Nothing;
        if let Input::Text(text) = run.input
            && reading.prints() == Some(Prints::Input)
            && holds_a_secret(self.script.word(text))
        {
            impact.add(Effect::Secret, Some(SHOWS_A_VARIABLE));
        }
        let files = self.script.sql.get(&self.index).map_or(&[][..], Vec::as_slice);
        files.iter().for_each(|text| self.judge_sql(impact, reading, text.as_deref()));
        let named = reading.with_role(WordRole::SqlFile).count();
        if named > files.len() {
            self.judge_sql(impact, reading, None);
        }
        match reading.input() {
            Some(WordRole::Code) if self.script.proven.contains(&self.index) => {}
            Some(WordRole::Sql) if files.len() > named || (named > 0 && !is_fed) => {}
            Some(WordRole::Send) if is_fed && !reading.talks_only_to_loopback() => {
                impact.add(Effect::Secret, Some(SENDS_A_FILE))
            }
            Some(WordRole::Sql) if is_fed => self.judge_sql(impact, reading, self.text_of(run.input, 0).as_deref()),
            Some(WordRole::Sql) if reading.with_role(WordRole::Sql).next().is_some() => {}
            // The walk has made steps of a script on the input.
            Some(WordRole::Shell) if is_fed && reading.obeys_its_input() && self.depth == 0 => {}
            // With no input it waits at a prompt of its own, and what is typed there is not judged.
            Some(WordRole::Sql | WordRole::Code | WordRole::Shell)
                if reading.obeys_its_input() && (is_fed || !reading.is_told_what_to_do()) =>
            {
                impact.add_code(RUNS_INLINE_CODE);
            }
            Some(WordRole::Instructions) if is_fed && reading.is_bare() => {
                impact.add_code("takes its commands from its input")
            }
            Some(WordRole::Shell) if is_fed && reading.inside() == Inside::Remote => {
                impact.add(Effect::Secret, Some(SENDS_A_FILE))
            }
            Some(_) | None => {}
        }
    }

    /// The text of an input, if the command spells it out.
    fn text_of(&self, input: Input, pipes: usize) -> Option<String> {
        const LONGEST_PIPE: usize = 4;
        let before = match input {
            Input::Text(word) => return self.script.word(word).known().map(str::to_owned),
            Input::Pipe(step) if pipes < LONGEST_PIPE => &self.script.steps.get(step)?.action,
            Input::Pipe(_) | Input::Nothing | Input::File(_) | Input::Other => return None,
        };
        let Action::Run(run) = before else { return None };
        let arguments = self.script.arguments(run);
        match self.script.reading(run)?.prints()? {
            Prints::Input if arguments.is_empty() => self.text_of(run.input, pipes + 1),
            Prints::Arguments => {
                let texts = arguments.iter().skip_while(|word| word.is("-n") || word.is("-e")).map(Word::known);
                let text = texts.collect::<Option<Vec<_>>>()?.join(" ");
                // A format puts its arguments together in ways of its own.
                let is_format = arguments.len() > 1 && arguments[0].text.contains('%');
                (!is_format).then(|| text.strip_suffix("\\n").unwrap_or(&text).to_owned())
            }
            _ => None,
        }
    }
}

/// Whether a secret, or the output of a command, is part of a word.
fn carries_local_text(word: &Word) -> bool {
    holds_a_secret(word) || (word.is_expanded() && (word.text.contains("$(") || word.text.contains('`')))
}
