//! What `install`, `login` and `doctor` say of how a person's calls are treated: who reads them, and whether they wait.

use sayso_machine::client::{Api, ApiError};
use sayso_model::{Privacy, Status};

use super::output::{local_time, say};

pub(super) fn of(api: &Api) -> Result<Status, ApiError> {
    api.get("/status")
}

/// Each way in which calls are not gated as usual just now: a topic, the fact, and how to end it.
pub(super) fn exceptions(status: &Status) -> Vec<(&'static str, String, &'static str)> {
    let watched = status.watching.iter().map(|name| {
        let fact = format!("\"{name}\" is only watched: Sayso logs its calls, and stops only what the baseline stops.");
        ("watch", fact, "An owner turns the gate on in the dashboard, or with `sayso install --enforce`.")
    });
    let away = status.away_until.iter().map(|until| {
        let fact = format!("You are away until {}, so each ask goes to Missed at once.", local_time(until));
        ("away", fact, "`sayso away --off` ends that.")
    });
    watched.chain(away).collect()
}

pub(super) fn tell(api: &Api) -> anyhow::Result<()> {
    let status = of(api)?;
    say(status.privacy.in_words())?;
    Ok(exceptions(&status).into_iter().try_for_each(|(_, fact, end)| say(format!("{fact} {end}")))?)
}

/// Says who reads what, if the server is a team's.
pub(super) fn tell_of_team(api: &Api) -> anyhow::Result<()> {
    let privacy = of(api)?.privacy;
    Ok(if privacy == Privacy::Alone { Ok(()) } else { say(privacy.in_words()) }?)
}
