use crate::project::Project;

fn makefile(text: &str) -> Project {
    Project::of(&[("Makefile", text)])
}

#[test]
fn a_target_gives_the_lines_that_make_would_run() {
    let cases: &[(&str, &str, &[&str])] = &[
        ("SITE = ../blog\nclean:\n\trm -rf dist $(SITE)/posts\n", "make clean", &["rm -rf dist ../blog/posts"]),
        ("a: b\n\t@-one\nb: ; two # kept\nc:\n\tthree\n", "make", &["two # kept", "one"]),
        ("X ?= a\nt:\n\tgo $(X) $$HOME $(HOME) $(UNSET)\n", "make -j 4 t X=b", &["go b $HOME ${HOME}"]),
        ("t: X = own\nt: u\nu:\n\tgo $(X)\n", "make t", &["go own"]),
        ("%.o: %.c\n\tcc $< -o $@\napp: src/a.o\n\tld $^\n", "make app", &["cc src/a.c -o src/a.o", "ld src/a.o"]),
        ("app: app.o\n", "make CC=clang", &["clang   -c -o app.o app.c", "clang  app.o  -o app"]),
        ("drop-%:\n\tdropdb $*\n", "make drop-shop", &["dropdb shop"]),
        ("define two\n@one $1\ntwo\nendef\nt:\n\t$(call two,x)\n", "make t", &["one x", "two"]),
        ("define r\n$1:\n\tgo $1\nendef\n$(foreach n,a b,$(eval $(call r,$n)))\n", "make b", &["go b"]),
        (".ONESHELL:\nt:\n\tcd a\n\t@rm b\n", "make t", &["cd a\nrm b"]),
        ("SHELL = python3\nt:\n\tprint(1)\n", "make t", &["python3 -c 'print(1)'"]),
        ("t:\n\t$(MAKE) -C web live\n", "make t ENV=prod", &["make 'ENV=prod' -C web live"]),
        ("V := $(shell one)\nt:\n\ttwo\n\t+three\n\t$(MAKE) u\n", "make -n t", &["one", "three", "make -n u"]),
        ("Makefile: gen\n\tremake\nt:\n\tgo\n", "make t", &["remake", "go"]),
        ("ROOT := $(shell pwd)\nt:\n\trm -r $(ROOT)/a $(CURDIR)/b\n", "make t", &["rm -r /shop/a /shop/b"]),
        ("t:\n\t$(file >../out,x)\n", "make t", &[": > ../out"]),
        (".RECIPEPREFIX = >\nt:\n> go\n", "make t", &["go"]),
    ];
    for (text, command, lines) in cases {
        assert_eq!(makefile(text).lines(command), *lines, "{text}");
        let saved_on_windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        assert_eq!(makefile(&saved_on_windows).lines(command), *lines, "{text}");
    }
}

#[test]
fn what_only_run_time_tells_is_given_in_each_way_or_as_an_expansion() {
    let cases: &[(&str, &[&str])] = &[
        ("ifeq ($(shell os),a)\nD = x\nelse\nD = y\nendif\nt:\n\trm $(D)/z\n", &["os", "rm x/z", "rm y/z"]),
        ("t:\nifeq ($(shell os),a)\n\tone\nelse\n\ttwo\nendif\n", &["os", "one", "two"]),
        ("t:\n\t$(if $(shell os),one,two)\n", &["os", "one", "two"]),
        ("t:\n\trm '$(shell where)/a' \"b'$(HOME)\"\n", &["where", "rm ''\"$(where)\"'/a' \"b'${HOME}\""]),
        ("t:\n\trm $(subst a,b,$(HOME))\n", &["rm ${SAYSO_UNKNOWN}"]),
        ("t:\n\trm $(patsubst %.c,%.o,$(wildcard unlisted/*.c))\n", &["rm unlisted/*.o"]),
    ];
    for (text, lines) in cases {
        assert_eq!(makefile(text).lines("make t"), *lines, "{text}");
    }
}

#[test]
fn a_line_names_its_file_and_its_directory() {
    let files = [("web/Makefile", "include ../mk/*.mk\n"), ("mk/common.mk", "# live\nlive:\n\twrangler deploy\n")];
    assert_eq!(Project::of(&files).placed("make -C web live"), ["mk/common.mk:3 in /shop/web: wrangler deploy"]);
}

#[test]
fn the_values_of_a_file_of_secrets_are_in_no_result() {
    let files = [("Makefile", "include .env\nexport\ninfo:\n\t@echo $(KEY)\n"), (".env", "KEY=hunter2\n")];
    let recipe = Project::of(&files).read("make info");
    let line = &recipe.lines[0];
    assert_eq!((&*line.text, &line.private[..]), ("echo ${KEY}", &["/shop/.env".to_owned()][..]));
    assert_eq!(line.environment, [("KEY".into(), "\"${KEY}\"".into())]);
    assert!(!format!("{recipe:?}").contains("hunter2"));
}

#[test]
fn what_cannot_be_told_is_said() {
    let cases = [
        ("t:\n", "make other", "Makefile does not define `other`"),
        ("t:\n", "make ?", "Sayso cannot tell which target is run (Makefile)"),
        ("t:\n", "make -C web", "Makefile does not exist"),
        ("include unread.mk\nt:\n", "make", "unread.mk was not read"),
        ("include $(shell which)\nt:\n", "make", "Sayso cannot tell which makefile is read (Makefile, line 1)"),
        (
            "-include a.mk\nt:\na.mk:\n\tgo\n",
            "make",
            "Sayso cannot tell what `a.mk` holds once it is made (Makefile, line 4)",
        ),
    ];
    for (text, command, gap) in cases {
        assert_eq!(makefile(text).gaps(command), [gap]);
    }
    assert_eq!(makefile("t:\n\tgo\n").try_read("make --version"), None);
}
