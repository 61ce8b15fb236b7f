//! The calls that deleted or replaced work that git does not have, each with the command that puts it back.

use leptos::prelude::*;
use leptos::server_fn::ServerFn;
use sayso_model::{Loss, Role};
use sayso_policy::Call;

use super::waiting::Whose;
use crate::ui::live::Row;
use crate::ui::parts::{CallLine, Code, Control, LocalTime, Snippet, shown};
use crate::ui::{Done, Failure, Visit};

pub(in crate::ui) async fn loss_rows(visit: &Visit, whose: Whose) -> Result<Vec<Row>, Failure> {
    let is_own = |loss: &Loss| loss.call.person.as_ref() == Some(&visit.person.name);
    let row = |loss: Loss| {
        let may_dismiss = visit.caller.role_over(&loss.call.readership()) >= Some(Role::Approver);
        let dismiss = may_dismiss.then(|| Control::new("Dismiss", DismissLoss::PATH, &[("id", &loss.call.id.to_string())]));
        let is_own = is_own(&loss);
        Row::new(loss.call.id, describe(loss, is_own)).with(dismiss)
    };
    let all = visit.gate().losses(&visit.caller, None).await?.into_iter();
    Ok(all.filter(|loss| whose == Whose::All || is_own(loss)).map(row).collect())
}

fn describe(Loss { call, reported_at, changes }: Loss, is_own: bool) -> AnyView {
    let owner = call.person.filter(|_| !is_own).map(|person| format!("{person}’s ")).unwrap_or_default();
    let machine = call.machine.map(|machine| format!(" on {machine}")).unwrap_or_default();
    let directory = call.context.root.map(|text| view! { " in "<Code text /> });
    let more = changes.lost.count.saturating_sub(changes.lost.first.len());
    let files = changes.lost.first.into_iter().map(|text| view! { <li><Code text /></li> }).collect_view();
    let undo = (!changes.undo_id.is_empty()).then(|| view! { <Snippet text=format!("sayso undo {}", changes.undo_id) /> });
    view! {
        <div class="flex flex-col gap-2">
            <a class="plain-link one-line block" href=format!("/history/{}", call.id)><CallLine call=Call::new(call.tool, call.input) /></a>
            <ul class="lost-files text-sm">{files}{(more > 0).then(|| view! { <li class="hint">{format!("and {more} more")}</li> })}</ul>
            {undo}
            <p class="muted text-sm">{shown(&format!("{owner}{}{machine}", call.agent))}{directory}" · "<LocalTime time=reported_at relative=true /></p>
        </div>
    }
    .into_any()
}

#[server(prefix = "/ui", endpoint = "dismiss_loss")]
async fn dismiss_loss(id: i64) -> Result<Done, Failure> {
    let visit = Visit::current()?;
    visit.gate().dismiss_loss(&visit.caller, id).await?;
    Ok(Done::notice("Dismissed. The session’s page still has the command that puts it back."))
}
