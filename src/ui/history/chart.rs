//! Decisions over the range of dates that the filters select, as stacked bars.

use std::fmt::Write as _;

use jiff::Timestamp;
use leptos::prelude::*;
use sayso_server::insight::{MOST_CHARTED, Timeline};
use sayso_model::Time;
use sayso_policy::Decision;

use super::search::Search;
use crate::ui::live::Row;
use crate::ui::parts::{LocalTime, number};
use crate::ui::{Failure, Visit};

const MOST_BARS: i64 = 64;
const HOUR: i64 = 60;
const DAY: i64 = 24 * HOUR;
/// The minutes that a bar may stand for. Past the last, it stands for whole days.
const BAR_LENGTHS: [i64; 9] = [1, 2, 5, 10, 30, HOUR, 3 * HOUR, 6 * HOUR, 12 * HOUR];

/// With no start given, the chart begins with the oldest project, and at least an hour ago.
pub(in crate::ui) async fn chart(visit: &Visit, query: &str) -> Result<Vec<Row>, Failure> {
    let filter = Search::parse(query).first_page().filter()?;
    let minute = |time: &Time| time.timestamp().as_second().div_euclid(60);
    let last = filter.until.as_ref().map_or_else(|| minute(&Time::now()), |until| minute(until) - 1);
    let oldest = visit.projects().list(&visit.caller).await?.iter().map(|project| minute(&project.created_at)).min();
    let first = filter.since.as_ref().map_or_else(|| oldest.unwrap_or(last).min(last - HOUR), minute).min(last);

    let shortest = (last - first) / MOST_BARS + 1;
    let length = BAR_LENGTHS.into_iter().find(|length| *length >= shortest).unwrap_or((shortest / DAY + 1) * DAY);
    let first = first - first.rem_euclid(length.min(HOUR));
    let bars = (last - first) / length + 1;
    let start = Time::from(Timestamp::from_second(first * 60).map_err(Failure::invalid)?);
    let [length, bars] = [length, bars].map(|value| u32::try_from(value).unwrap_or(1));
    let timeline = visit.insight().timeline(&visit.caller, &filter, &start, length, bars).await?;
    Ok(Row::only(view(timeline, start, filter.until)))
}

fn view(Timeline { bars, cut_short, .. }: Timeline, start: Time, end: Option<Time>) -> AnyView {
    let totals: Vec<usize> = (0..Decision::ALL.len()).map(|place| bars.iter().map(|bar| bar[place]).sum()).collect();
    let legend = Decision::ALL.iter().zip(&totals).map(|(decision, total)| {
        view! { <li class="dotted" data-tone=decision.as_str()><strong>{number(*total)}</strong>{format!(" {decision}")}</li> }
    });
    let tallest = bars.iter().map(|bar| bar.iter().sum::<usize>()).max().unwrap_or(0);
    let label = format!("Decisions over time: {}. The tallest bar is {tallest}.", describe(&totals));
    let scale = if cut_short {
        format!("Only the latest {} are counted", number(MOST_CHARTED))
    } else {
        format!("Tallest bar: {}", number(tallest))
    };
    let end = end.map_or_else(|| "now".into_any(), |time| view! { <LocalTime time /> }.into_any());
    view! {
        <figure class="chart">
            <figcaption class="page-header"><ul class="legend">{legend.collect_view()}</ul><span class="hint">{scale}</span></figcaption>
            <div role="img" aria-label=label inner_html=svg(&bars, tallest)></div>
            <p class="axis hint"><LocalTime time=start /><span>{end}</span></p>
        </figure>
    }
    .into_any()
}

fn describe(counts: &[usize]) -> String {
    let parts: Vec<_> =
        Decision::ALL.iter().zip(counts).map(|(decision, count)| format!("{} {decision}", number(*count))).collect();
    parts.join(", ")
}

fn svg(bars: &[[usize; 3]], tallest: usize) -> String {
    /// One deny among thousands of allows must still show.
    const THINNEST: f64 = 2.0;
    let mut svg = format!(r#"<svg viewBox="0 0 {} 100" preserveAspectRatio="none" aria-hidden="true">"#, bars.len());
    for (x, bar) in bars.iter().enumerate() {
        let _ = write!(svg, r#"<g><title>{}</title><rect x="{x}" width="1" height="100"/>"#, describe(bar));
        let mut y = 100.0;
        for (decision, &count) in Decision::ALL.iter().zip(bar).filter(|(_, count)| **count > 0) {
            let height = (count as f64 / tallest as f64 * (100.0 - 2.0 * THINNEST)).max(THINNEST);
            y -= height;
            let _ = write!(
                svg,
                r#"<rect data-tone="{decision}" x="{x}.12" y="{y:.1}" width="0.76" height="{height:.1}"/>"#
            );
        }
        svg += "</g>";
    }
    svg + "</svg>"
}
