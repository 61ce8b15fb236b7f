//! `sayso check --batch`: one JSON case a line in, one result a line out.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::ExitCode;

use anyhow::{Context, ensure};
use sayso_policy::{Call, Code, Decision, Engine, Facts, Policy, Verdict};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::cli::output::{json_line, one_line};

/// The longest line, which is the server's limit on a request.
const MAX_LINE: u64 = 8 << 20;

#[derive(Deserialize)]
struct Expectation {
    expect: Option<Decision>,
    expect_code: Option<Code>,
}

struct Judge {
    default: Engine,
    /// The last policy that a case brought, since cases come in runs that share one.
    last: Option<(Value, Engine)>,
}

pub(super) fn run(default: &Policy) -> anyhow::Result<ExitCode> {
    let mut judge = Judge { default: Engine::new(default), last: None };
    let (mut input, mut output) = (BufReader::new(io::stdin().lock()), io::BufWriter::new(io::stdout().lock()));
    let (mut failed, mut bad, mut line) = (false, false, Vec::new());
    for number in 1_u64.. {
        // A program that writes one case and waits must get its answer.
        if !input.buffer().contains(&b'\n') {
            super::unless_reader_left(output.flush())?;
        }
        line.clear();
        let length = input.by_ref().take(MAX_LINE + 1).read_until(b'\n', &mut line)?;
        let too_long = length as u64 > MAX_LINE;
        if length == 0 {
            break;
        } else if too_long && !line.ends_with(b"\n") {
            input.skip_until(b'\n')?;
        }
        let text = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line).trim_ascii();
        let result = match judge.case(text, too_long) {
            Ok(None) => continue,
            Ok(Some(judged)) => {
                if let Some(mismatch) = &judged.failed {
                    failed = true;
                    writeln!(io::stderr(), "line {number}: {mismatch}: {}", one_line(&judged.verdict.reason))?;
                }
                json_line(&judged)?
            }
            Err(error) => {
                bad = true;
                json_line(&json!({ "error": format!("line {number}: {error:#}") }))?
            }
        };
        super::unless_reader_left(writeln!(output, "{result}"))?;
    }
    Ok(ExitCode::from(if failed { 1 } else { 2 * u8::from(bad) }))
}

#[derive(Serialize)]
struct Judged {
    #[serde(flatten)]
    verdict: Verdict,
    /// What must run instead, if some of the call is confined.
    #[serde(skip_serializing_if = "Option::is_none")]
    input: Option<Value>,
    /// How the verdict differs from what was expected.
    #[serde(skip_serializing_if = "Option::is_none")]
    failed: Option<String>,
}

impl Judge {
    /// A blank line has no result.
    fn case(&mut self, line: &[u8], too_long: bool) -> anyhow::Result<Option<Judged>> {
        ensure!(!too_long, "it is longer than the limit of 8 MiB");
        ensure!(!line.contains(&0), "it holds NUL bytes. If the file is UTF-16, save it as UTF-8");
        if line.is_empty() {
            return Ok(None);
        }
        let mut case: Value = serde_json::from_slice(line).context("not valid JSON")?;
        let fields = case.as_object_mut().context("a case is a JSON object with `tool` and `input`")?;
        fields.retain(|_, value| !value.is_null());
        let call: Call = serde_path_to_error::deserialize(&case)?;
        ensure!(call.in_common_form().iter().all(|call| call.input.is_object()), "input: must be a JSON object");
        let facts: Facts = serde_path_to_error::deserialize(&case)?;
        let Expectation { expect, expect_code } = serde_path_to_error::deserialize(&case)?;
        let engine = self.engine(case.get("policy"))?;
        let verdict = engine.judge(&call, &facts);
        let confinement = verdict.confinement.as_ref();
        let input = confinement.and_then(|places| places.input_for(&call, &facts, &engine.path_limits(&facts)));
        let holds = expect.is_none_or(|decision| decision == verdict.decision)
            && expect_code.is_none_or(|code| code == verdict.code);
        let failed = (!holds).then(|| {
            let wanted: Vec<&str> =
                expect.map(Decision::as_str).into_iter().chain(expect_code.map(Code::as_str)).collect();
            format!("expected {}, got {} {}", wanted.join(" "), verdict.decision, verdict.code)
        });
        Ok(Some(Judged { verdict, input, failed }))
    }

    fn engine(&mut self, policy: Option<&Value>) -> anyhow::Result<&Engine> {
        let Some(policy) = policy else { return Ok(&self.default) };
        let known = match self.last.take().filter(|(last, _)| last == policy) {
            Some(known) => known,
            None => (policy.clone(), Engine::new(&Policy::from_value(policy.clone()).context("policy")?)),
        };
        Ok(&self.last.insert(known).1)
    }
}
