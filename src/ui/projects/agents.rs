//! A project's agents: how to connect one, and the tokens that they hold.

use axum::extract::Path;
use axum::response::Response;
use leptos::prelude::*;
use leptos::server_fn::ServerFn;
use sayso_model::{NewToken, Pipe, Project, ProjectId, Role};

use crate::ui::layout::{ProjectHeader, ProjectTab};
use crate::ui::live::{Listing, Live, Source};
use crate::ui::parts::{Button, Field, Form, Panel, Select, Snippet, shown};
use crate::ui::{Done, Failure, Section, Visit};

const PIPE_MODES: &[(&str, &str)] = &[("off", "Off"), ("ask", "On: ask here"), ("deny", "On: deny asks")];

pub(super) async fn page(visit: Visit, Path(id): Path<ProjectId>) -> Result<Response, Failure> {
    let project = visit.projects().get(&visit.caller, &id).await?;
    let tokens = Listing::read(&visit, Source::AgentTokens(id)).await?;
    let (title, server) = (format!("Agents of {}", project.name), address(&visit));
    let body = move || {
        let connect = (project.role >= Role::Approver).then(|| connect(&project, &server));
        let list = list(&project, tokens);
        view! { <ProjectHeader project tab=ProjectTab::Agents /><div class="stack narrow">{list}{connect}</div> }.into_any()
    };
    Ok(visit.page(Section::Projects, &title, body).await)
}

fn address(visit: &Visit) -> String {
    visit.server.public_url.origin().ascii_serialization()
}

fn list(project: &Project, listing: Listing) -> AnyView {
    let form = (project.role >= Role::Approver).then(|| {
        let with = [("project", project.id.to_string())];
        view! {
            <footer>
                <Form action=AddAgentToken::PATH with inline=true clear=true>
                    <Field label="Token name"><input name="name" placeholder="ci" autocomplete="off" required /></Field>
                    <Field label="Pipe mode, for CI"><Select name="pipe" options=PIPE_MODES /></Field>
                    <Button>"Make a token"</Button>
                </Form>
            </footer>
        }
        .into_any()
    });
    view! {
        <Panel
            title="Tokens"
            about="An agent’s token can only submit calls. It cannot answer an ask or read the history."
        >
            <Live listing />
            {form}
        </Panel>
    }
    .into_any()
}

fn connect(project: &Project, server: &str) -> AnyView {
    let id = &project.id;
    let ways = [
        ("From a machine other than the server’s, first sign in there.", format!("sayso login {server}")),
        (
            "One agent, in the project’s directory. “sayso install --help” names the others.",
            format!("sayso install claude --project {id}"),
        ),
        (
            "A chat client: run this in the project’s directory, and give the client the address that it prints.",
            format!("sayso connect --project {id}"),
        ),
    ];
    let ways = ways.map(
        |(about, text)| view! { <li class="flex flex-col gap-1"><p class="muted">{about}</p><Snippet text /></li> },
    );
    let ways = Vec::from(ways);
    view! { <Panel title="Connect an agent"><ul class="flex flex-col gap-4 p-4">{ways}</ul></Panel> }.into_any()
}

#[server(prefix = "/ui", endpoint = "add_agent_token")]
async fn add_agent_token(project: ProjectId, name: String, pipe: Pipe) -> Result<Done, Failure> {
    let visit = Visit::current()?;
    let title = format!("The token “{}”", shown(&name));
    let token = visit.accounts().add_agent_token(&visit.caller, &project, &NewToken { name, pipe }, None).await?.token;
    let example = format!(
        "curl {}/api/v1/decide \\\n  -H 'Authorization: Bearer {token}' \\\n  \
         -H 'Content-Type: application/json' \\\n  \
         -d '{{\"tool\": \"Bash\", \"input\": {{\"command\": \"git push --force\"}}}}'",
        address(&visit)
    );
    let body = view! {
        <p class="muted">"Copy it now. Sayso keeps only its hash."</p>
        <Snippet text=token />
        <p class="muted">"Send this call to see a decision. Under the recommended policy it waits for your answer in the "<a href="/" target="_blank">"inbox"</a>". Nothing is run."</p>
        <Snippet text=example />
    };
    Ok(Done::show(title, body.into_any()))
}
