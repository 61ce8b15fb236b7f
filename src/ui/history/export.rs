//! The rows of a search as a file, streamed a page at a time.

use axum::BoxError;
use axum::body::Body;
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
use futures::{StreamExt, stream};
use sayso_model::{Entry, Filter, Page};
use sayso_policy::{Call, visible};

use super::search::Search;
use crate::ui::{Failure, Visit};

const ROWS_AT_ONCE: u32 = 250;

/// The byte-order mark tells a spreadsheet that the file is UTF-8.
const CSV_HEADER: &str = "\u{feff}id,created_at,project_id,agent,session_id,tool,subject,decision,code,rule,reason,\
    answered_by,waited_ms,policy_revision,input,effects,person,machine\r\n";

type Encode = fn(Vec<Entry>) -> Result<Vec<u8>, BoxError>;

pub(super) async fn csv(visit: Visit, search: Search) -> Result<Response, Failure> {
    let body = rows(visit, &search, CSV_HEADER, to_csv).await?;
    let headers = [
        (CONTENT_TYPE, "text/csv; charset=utf-8"),
        (CONTENT_DISPOSITION, "attachment; filename=\"sayso-history.csv\""),
    ];
    Ok((headers, body).into_response())
}

pub(super) async fn jsonl(visit: Visit, search: Search) -> Result<Response, Failure> {
    let body = rows(visit, &search, "", to_jsonl).await?;
    let headers =
        [(CONTENT_TYPE, "application/jsonl"), (CONTENT_DISPOSITION, "attachment; filename=\"sayso-history.jsonl\"")];
    Ok((headers, body).into_response())
}

/// The first page is read before the answer starts, so that a refusal has its status. A later error breaks the
/// download, which a short file would hide.
async fn rows(visit: Visit, search: &Search, header: &'static str, encode: Encode) -> Result<Body, Failure> {
    let filter = Filter { limit: Some(ROWS_AT_ONCE), ..search.clone().first_page().filter()? };
    let first = visit.insight().history(&visit.caller, &filter).await?;
    let pages = stream::try_unfold(Some(first), move |page| {
        let (visit, filter) = (visit.clone(), filter.clone());
        async move {
            let Some(Page { items, next_cursor }) = page else { return Ok::<_, BoxError>(None) };
            let bytes = tokio::task::spawn_blocking(move || encode(items));
            let next = match next_cursor {
                Some(_) => Some(visit.insight().history(&visit.caller, &Filter { cursor: next_cursor, ..filter }).await?),
                None => None,
            };
            Ok(Some((bytes.await??, next)))
        }
    });
    Ok(Body::from_stream(stream::iter([Ok(Vec::from(header))]).chain(pages)))
}

fn to_jsonl(entries: Vec<Entry>) -> Result<Vec<u8>, BoxError> {
    let mut bytes = Vec::new();
    for entry in entries {
        serde_json::to_writer(&mut bytes, &entry)?;
        bytes.push(b'\n');
    }
    Ok(bytes)
}

fn to_csv(entries: Vec<Entry>) -> Result<Vec<u8>, BoxError> {
    let mut builder = csv::WriterBuilder::new();
    let mut writer =
        builder.quote_style(csv::QuoteStyle::NonNumeric).terminator(csv::Terminator::CRLF).from_writer(Vec::new());
    for entry in entries {
        let (call, verdict) = (Call::new(entry.tool, entry.input), entry.verdict);
        let cells: [&str; 18] = [
            &entry.id.to_string(),
            &entry.created_at.to_string(),
            &entry.project_id,
            &entry.agent,
            &entry.session_id.unwrap_or_default(),
            &call.tool,
            &call.command().map_or_else(|| call.paths().join("\n"), str::to_owned),
            verdict.decision.as_str(),
            verdict.code.as_str(),
            &verdict.rule.unwrap_or_default(),
            &verdict.reason,
            &entry.answered_by.unwrap_or_default(),
            &entry.waited_ms.map(|ms| ms.to_string()).unwrap_or_default(),
            &entry.policy_revision.to_string(),
            &call.input.to_string(),
            &verdict.effects.to_string(),
            &entry.person.unwrap_or_default(),
            &entry.machine.unwrap_or_default(),
        ];
        writer.write_record(cells.map(as_text))?;
    }
    Ok(writer.into_inner().map_err(|error| error.into_error())?)
}

/// A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first.
fn as_text(cell: &str) -> String {
    const FORMULA_STARTS: [char; 8] = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];
    let cell = visible(cell);
    if cell.trim_start().starts_with(FORMULA_STARTS) { format!("'{cell}") } else { cell.into_owned() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_formula_stays_text_however_it_starts() {
        for formula in ["=1+1", "+1", "-1+1", "@SUM(A1)", "\t=1", " \n=1", "＝1"] {
            assert_eq!(as_text(formula), format!("'{formula}"));
        }
        assert_eq!(as_text("\r=1"), r"\r=1");
        assert_eq!(as_text("ls -l a=b"), "ls -l a=b");
    }
}
