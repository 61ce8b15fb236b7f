//! One decision in process, against Cedar on the same rules.

#[path = "../../report.rs"]
mod report;

mod hostile;

use std::hint::black_box;
use std::time::{Duration, Instant};

use cedar_policy::{Authorizer, Context, Entities, PolicySet, Request, RestrictedExpression};
use sayso::policy::{Call, Engine, Facts, Policy, starter};
use serde_json::{Value, json};

const ROUNDS: usize = 21;

/// Decides every command of the corpus once.
type Pass<'a> = Box<dyn Fn() + 'a>;

fn main() {
    let corpus = report::corpus();
    let calls: Vec<Call> = corpus.iter().map(|command| Call::bash(command)).collect();
    let sayso = |count, shell| sayso(&report::rules(&corpus, count), shell, &calls);
    let (plain, words, parsed) = (json!(false), json!(true), json!("parsed"));
    let passes = [
        cedar(&report::rules(&corpus, 100), &corpus),
        sayso(100, &plain),
        sayso(100, &words),
        sayso(100, &parsed),
        sayso(10, &words),
        sayso(10_000, &words),
        sayso(10, &parsed),
        sayso(10_000, &parsed),
        recommended(),
    ];
    let mut samples = passes.each_ref().map(|_| Vec::<Duration>::new());
    for _ in 0..ROUNDS {
        for (pass, samples) in passes.iter().zip(&mut samples) {
            let started = Instant::now();
            pass();
            samples.push(started.elapsed());
        }
    }
    let [cedar, plain, words, parsed, few_words, many_words, few_parsed, many_parsed, recommended] =
        samples.map(|samples| report::quantile(&samples, 0.5) / corpus.len() as f64);
    report::faster("one decision, 100 rules, word matching with `shell = false`, against Cedar", plain, cedar, 100.0);
    report::faster("the same with `shell = true`", words, cedar, 10.0);
    report::faster("one decision, 100 rules, `\"parsed\"`, against Cedar", parsed, cedar, 10.0);
    report::faster("one decision under `recommended`, against Cedar", recommended, cedar, 10.0);
    report::slower("10,000 rules against 10, `shell = true`", many_words, few_words, 2.0);
    report::slower("10,000 rules against 10, `\"parsed\"`", many_parsed, few_parsed, 2.0);
    hostile::run();
}

fn sayso<'a>(rules: &[String], shell: &Value, calls: &'a [Call]) -> Pass<'a> {
    let engine = Engine::new(&Policy::from_value(report::policy(rules, shell.clone())).expect("the policy is valid"));
    let mut facts = Facts::at("/home/dev/shop");
    facts.home = Some("/home/dev".into());
    Box::new(move || calls.iter().for_each(|call| drop(black_box(engine.judge(black_box(call), &facts)))))
}

/// Each command is judged in its own project, so that its paths count as they really did.
fn recommended() -> Pass<'static> {
    let engine = Engine::new(&starter("recommended").expect("it is a starter").policy);
    let case =
        |line| (serde_json::from_str(line).expect("it is a call"), serde_json::from_str(line).expect("it has facts"));
    let cases: Vec<(Call, Facts)> = report::shared("corpus/commands.jsonl").lines().map(case).collect();
    Box::new(move || cases.iter().for_each(|(call, facts)| drop(black_box(engine.judge(black_box(call), facts)))))
}

/// One `like` policy for each rule, and requests that are built beforehand.
fn cedar(rules: &[String], corpus: &[String]) -> Pass<'static> {
    let policy = |(place, rule): (usize, &String)| {
        let effect = if report::is_deny(place) { "forbid" } else { "permit" };
        format!(
            "{effect}(principal, action, resource) when {{ context.command like \"{}\" }};",
            rule.replace(" *", "*")
        )
    };
    let policies: PolicySet =
        rules.iter().enumerate().map(policy).collect::<String>().parse().expect("the policies are valid");
    let request = |command: &String| {
        let [agent, action, project] =
            ["Agent::\"agent\"", "Action::\"run\"", "Project::\"shop\""].map(|id| id.parse().expect("the id is valid"));
        let context = Context::from_pairs([("command".into(), RestrictedExpression::new_string(command.clone()))]);
        Request::new(agent, action, project, context.expect("the context is valid"), None).expect("there is no schema")
    };
    let requests: Vec<Request> = corpus.iter().map(request).collect();
    let (authorizer, entities) = (Authorizer::new(), Entities::empty());
    Box::new(move || {
        requests.iter().for_each(|request| drop(black_box(authorizer.is_authorized(request, &policies, &entities))));
    })
}
