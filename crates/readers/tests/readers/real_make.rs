//! Real make is the oracle, over generated Makefiles whose programs are stubs that log how they were started.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;

use fastrand::Rng;
use sayso_readers::UNKNOWN;

use crate::project::Project;

const PROGRAMS: [&str; 4] = ["p0", "p1", "p2", "p3"];

/// Writes makefiles in which a variable or a target only names earlier ones, so that none loops.
struct Generator {
    rng: Rng,
    /// Conditions and values may depend on what a program prints.
    has_doubts: bool,
}

impl Generator {
    fn pick(&mut self, options: &[&str]) -> String {
        options[self.rng.usize(..options.len())].into()
    }

    fn text(&mut self, variables: usize, depth: usize) -> String {
        const FORMS: &[&str] = &[
            "1 2",
            "$(subst a,b,1)",
            "$(patsubst %.c,o/%.o,1)",
            "$(strip 1)",
            "$(findstring a,1)",
            "$(sort 1 2)",
            "$(filter %.c a,1)",
            "$(filter-out 1,2)",
            "$(word 2,1)",
            "$(wordlist 2,3,1 2)",
            "$(words 1)",
            "$(dir 1)",
            "$(firstword 1)",
            "$(lastword 1)",
            "$(notdir 1)",
            "$(suffix 1)",
            "$(basename 1)",
            "$(addsuffix .c,1)",
            "$(addprefix d/,1)",
            "$(join 1,2)",
            "$(if 1,2,no)",
            "$(or 1,2)",
            "$(and 1,2)",
            "$(foreach w,1,x$w)",
            "$(call swap,1,2)",
            "1 \\\n  2",
        ];
        match self.rng.usize(..10) {
            0..=2 if variables > 0 => {
                let name = format!("V{}", self.rng.usize(..variables));
                self.pick(&["$(N)", "${N}", "$(N:.c=.h)", "$(N:d/%=%)", "$(flavor N)"]).replace('N', &name)
            }
            3 if self.has_doubts => self.pick(&["$(shell p0 asked)", "$(wildcard unlisted/*)"]),
            4..=7 if depth > 0 => {
                let form = self.pick(FORMS).replace("word 2", "word #").replace("2,3", "#,3");
                let fill = |character| match character {
                    '1' | '2' => self.text(variables, depth - 1),
                    '#' => "2".into(),
                    other => other.into(),
                };
                form.chars().map(fill).collect()
            }
            _ => self.pick(&["a", "b", "a.c", "d/b.c", "a b.c d/e", ""]),
        }
    }

    /// Puts some of the pieces under conditions.
    fn conditional(&mut self, variables: usize, piece: &mut dyn FnMut(&mut Self) -> String) -> String {
        if self.rng.usize(..3) > 0 {
            return piece(self);
        }
        let test = |generator: &mut Self| match generator.rng.usize(..4) {
            0 => format!("{} V{}", generator.pick(&["ifdef", "ifndef"]), generator.rng.usize(..6)),
            1 => format!("ifeq \"{}\" 'a'", generator.text(variables, 0)),
            _ => format!(
                "{} ({},{})",
                generator.pick(&["ifeq", "ifneq"]),
                generator.text(variables, 1),
                generator.pick(&["", "a"])
            ),
        };
        let mut text = format!("{}\n{}", test(self), self.conditional(variables, piece));
        if self.rng.bool() {
            text += &format!("else {}\n{}", test(self), piece(self));
        }
        if self.rng.bool() {
            text += &format!("else # otherwise\n{}", piece(self));
        }
        text + "endif\n"
    }

    fn assignment(&mut self, variable: usize) -> String {
        let form = self.pick(&[
            "N = T",
            "N:=T",
            "N ?= T",
            "N += T # more",
            "override N = T",
            "export N := T",
            "define N\nT\nendef",
        ]);
        form.replace('N', &format!("V{variable}")).replace('T', &self.text(variable, 2)) + "\n"
    }

    fn command(&mut self) -> String {
        let program =
            if self.rng.bool() { self.pick(&PROGRAMS) } else { self.pick(&["$(P)", "$(if $(V1),p1,p2)", "$(canned)"]) };
        let automatic = self.pick(&["", "$@", "$<", "$^", "$(@F)", "$$V2"]);
        format!("\t{}{program} {automatic} {}\n", self.pick(&["", "@", "-", " @"]), self.text(6, 2))
    }

    fn rule(&mut self, target: usize) -> String {
        let mut head = format!("t{target}:");
        for _ in 0..self.rng.usize(..3).min(target) {
            head += &self
                .pick(&[" tN", " tN", " d/fN.x", " sN.y", " eN", " | tN"])
                .replace('N', &self.rng.usize(..target).to_string());
            if head.contains('|') {
                break;
            }
        }
        let commands: String = (0..self.rng.usize(..3)).map(|_| self.conditional(6, &mut Self::command)).collect();
        format!("{head}{}\n{commands}", self.pick(&["", "", " ; p3 inline"]))
    }

    /// A makefile, and the file that it includes.
    fn files(&mut self) -> [String; 2] {
        let mut files = [String::from("swap = $2 $1\nP = p0\ninclude more.mk\n"), String::new()];
        files[1] += "define canned\np1 first\n@p2\nendef\n";
        for variable in [0, 1, 2, 3, 4, 5, 1, 2, 3] {
            files[self.rng.usize(..2)] += &self.conditional(variable, &mut |generator| generator.assignment(variable));
        }
        files[0] += &self.conditional(6, &mut |generator| format!("P = {}\n", generator.pick(&PROGRAMS)));
        for target in (0..5).rev() {
            files[0] += &self.rule(target);
        }
        files[0] += &format!("f%.x: t0\n\tp1 $* $@ $<\n{}", self.command());
        files[0] += "$(foreach n,0 1 2 3,s$n.y): s%.y: d/f%.x\n\tp2 $* $^\n";
        files[0] += "define make_e\ne$1:\n\tp3 $1 $$@ $$(V3)\nendef\n$(foreach n,0 1 2 3,$(eval $(call make_e,$n)))\n";
        files
    }
}

/// Runs a command among the stubs, and returns how each was started.
fn started(directory: &Path, command: &mut Command) -> Option<BTreeSet<String>> {
    let log = directory.join("log");
    fs::write(&log, "").unwrap();
    let path = format!("{}/bin:/usr/bin:/bin", directory.display());
    let output = command.current_dir(directory).env("PATH", path).env("LOG", &log).output().expect("make and sh exist");
    output.status.success().then(|| fs::read_to_string(log).unwrap().lines().map(str::to_owned).collect())
}

/// Calls `check` with what make started, what the lines that were read start, and whether anything was not known.
fn compare(has_doubts: bool, check: impl Fn(BTreeSet<String>, BTreeSet<String>, bool, &str)) {
    let scratch = tempfile::tempdir().unwrap();
    let directory = scratch.path();
    fs::create_dir(directory.join("bin")).unwrap();
    for name in PROGRAMS {
        // The shell that `$(shell)` starts takes what a stub prints, which is `a`.
        let stub = directory.join("bin").join(name);
        fs::write(&stub, format!("#!/bin/sh\necho {name} \"$@\" >> \"$LOG\"\necho a\n")).unwrap();
        fs::set_permissions(stub, fs::Permissions::from_mode(0o755)).unwrap();
    }
    let seeds = std::env::var("SAYSO_SEEDS").map_or(150, |count| count.parse().unwrap());
    let mut compared = 0;
    for seed in 0..seeds {
        let mut generator = Generator { rng: Rng::with_seed(seed), has_doubts };
        let [makefile, included] = generator.files();
        let files = [("Makefile", &*makefile), ("more.mk", &included)];
        files.iter().for_each(|(name, text)| fs::write(directory.join(name), text).unwrap());
        let command = generator.pick(&["make -r", "make -r t4 t3", "make -r t3 V1=a.c", "make -r t4 P=p3 V2=b"]);
        let mut make = Command::new("make");
        let Some(real) = started(directory, make.env_clear().args(command.split(' ').skip(1))) else { continue };
        let recipe = Project::at(directory.to_str().unwrap(), &files).read(&command);
        let subshell = |line: &sayso_readers::recipes::Line| {
            let exports: String =
                line.environment.iter().map(|(name, value)| format!("export {name}={value}\n")).collect();
            format!("(\n{exports}{}\n)\n", line.text)
        };
        let script: String = recipe.lines.iter().map(subshell).chain(["true".into()]).collect();
        fs::write(directory.join("script"), &script).unwrap();
        let read = started(directory, Command::new("sh").env_clear().arg("script")).unwrap();
        let has_doubt = !recipe.gaps.is_empty()
            || recipe.lines.iter().any(|line| line.text.trim_start_matches("${").starts_with(UNKNOWN));
        check(
            real,
            read,
            has_doubt,
            &format!("seed {seed}: {command}\n{makefile}\n-- more.mk\n{included}\n-- {:?}", recipe.gaps),
        );
        compared += 1;
    }
    assert!(compared * 10 >= seeds * 9, "make refused too many makefiles: {compared} of {seeds} were compared");
}

#[test]
fn where_all_is_known_the_lines_start_just_what_make_starts() {
    compare(false, |real, read, has_doubt, case| {
        assert!(!has_doubt, "{case}");
        assert_eq!(real, read, "{case}");
    });
}

#[test]
fn each_program_that_make_starts_is_in_a_line_or_is_reported_as_not_known() {
    let programs = |starts: BTreeSet<String>| starts.iter().map(|start| start[..2].to_owned()).collect::<BTreeSet<_>>();
    compare(true, |real, read, has_doubt, case| {
        assert!(has_doubt || programs(real).is_subset(&programs(read)), "{case}")
    });
}
