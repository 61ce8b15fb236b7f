//! Who may use each route. `World::fill` says what a `{name}` can be.

use super::Need::{
    self, Agent, AnyToken, Everywhere, InProject, NoAgent, Nothing, Person, ProjectsAgent, SigningIn, Somewhere,
};
use super::Role::{Approver, Owner, Viewer};
use crate::team::CLIENT;

/// A request that works, and who may make it.
pub struct Route {
    pub(super) need: Need,
    pub method: &'static str,
    pub path: &'static str,
    pub body: &'static str,
    /// What those who are let in get.
    pub(super) status: u16,
}

const fn route(need: Need, method: &'static str, path: &'static str, body: &'static str, status: u16) -> Route {
    Route { need, method, path, body, status }
}

const fn get(need: Need, path: &'static str) -> Route {
    route(need, "GET", path, "", 200)
}

const fn form(need: Need, path: &'static str, fields: &'static str) -> Route {
    route(need, "POST", path, fields, 200)
}

const INITIALIZE: &str = r#"{"jsonrpc": "2.0", "id": 1, "method": "initialize",
    "params": {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "a", "version": "1"}}}"#;

#[rustfmt::skip]
pub const ROUTES: &[Route] = &[
    get(Nothing, "/healthz"),
    get(NoAgent, "/metrics"),
    get(Nothing, "/assets/{version}/{asset}"),
    get(Nothing, "/push.js"),
    get(SigningIn, "/signin"),
    // This server has no identity provider.
    route(Nothing, "GET", "/auth/oidc/start", "", 404),
    route(Nothing, "GET", "/auth/oidc/callback", "", 401),

    get(NoAgent, "/api/v1/openapi.json"),
    route(NoAgent, "POST", "/api/v1/login", r#"{"email": "ada@example.com", "password": "{password}", "name": "a"}"#, 201),
    route(Agent, "POST", "/api/v1/decide", r#"{"tool": "Bash", "input": {"command": "ls"}}"#, 200),
    route(Agent, "POST", "/api/v1/results", r#"{"decision": 0}"#, 404),
    get(InProject(Viewer), "/api/v1/decisions/{loss}/result"),
    get(Person, "/api/v1/losses"),
    get(InProject(Viewer), "/api/v1/losses?project={project}"),
    route(InProject(Approver), "DELETE", "/api/v1/losses/{loss}", "", 204),
    form(Person, "/ui/rows", r#"{"source": {"losses": "all"}}"#),
    form(InProject(Approver), "/ui/dismiss_loss", "id={loss}"),
    get(Person, "/api/v1/me"),
    get(Person, "/api/v1/approvals"),
    get(InProject(Viewer), "/api/v1/approvals?project={project}"),
    route(InProject(Approver), "POST", "/api/v1/approvals/{ask}", r#"{"decision": "allow"}"#, 200),
    get(InProject(Viewer), "/api/v1/approvals/{ask}"),
    get(Person, "/api/v1/missed"),
    get(InProject(Viewer), "/api/v1/missed?project={project}"),
    route(InProject(Approver), "POST", "/api/v1/missed/{missed}", "", 204),
    route(InProject(Approver), "DELETE", "/api/v1/missed/{missed}", "", 204),
    get(Person, "/api/v1/events"),
    get(Person, "/api/v1/decisions"),
    get(Person, "/api/v1/decisions?q={session}"),
    get(InProject(Viewer), "/api/v1/decisions?project={project}"),
    get(InProject(Viewer), "/api/v1/decisions/{entry}"),
    get(Person, "/api/v1/sessions"),
    route(InProject(Approver), "POST", "/api/v1/projects/{project}/sessions", r#"{"session_id": "{session}", "paused": true}"#, 204),
    get(Person, "/api/v1/projects"),
    route(Everywhere(Owner), "POST", "/api/v1/projects", r#"{"name": "new"}"#, 201),
    get(InProject(Viewer), "/api/v1/projects/{project}"),
    route(InProject(Owner), "DELETE", "/api/v1/projects/{project}", "", 204),
    route(InProject(Owner), "POST", "/api/v1/projects/{archived}/restore", "", 204),
    route(InProject(Viewer), "POST", "/api/v1/projects/{project}/replay", "{}", 200),
    get(InProject(Owner), "/api/v1/projects/{project}/deliveries"),
    get(InProject(Viewer), "/api/v1/projects/{project}/policy"),
    route(InProject(Owner), "PUT", "/api/v1/projects/{project}/policy", r#"{"ask": ["touch"], "deny": ["{session}"], "approval_timeout": 600}"#, 200),
    get(Person, "/api/v1/baseline"),
    route(Everywhere(Owner), "PUT", "/api/v1/baseline", "{}", 200),
    route(Everywhere(Owner), "POST", "/api/v1/projects/{project}/origins", r#"{"origin": "example.com/{unique}"}"#, 204),
    route(InProject(Owner), "DELETE", "/api/v1/projects/{project}/origins?origin={origin}", "", 204),
    get(Person, "/api/v1/unclaimed-origins"),
    get(Everywhere(Owner), "/api/v1/catch-all-counts"),
    get(AnyToken, "/api/v1/status"),
    route(Person, "PUT", "/api/v1/away", r#"{"seconds": 60}"#, 200),
    get(Person, "/api/v1/away"),
    route(Person, "DELETE", "/api/v1/away", "", 200),
    get(InProject(Owner), "/api/v1/projects/{project}/settings"),
    route(InProject(Owner), "PUT", "/api/v1/projects/{project}/settings", "{}", 200),
    get(InProject(Viewer), "/api/v1/projects/{project}/standing"),
    route(InProject(Approver), "POST", "/api/v1/projects/{project}/standing", r#"{"rules": ["Bash(ls)"], "span": "hour"}"#, 201),
    route(InProject(Approver), "DELETE", "/api/v1/standing/{standing}", "", 204),
    route(InProject(Approver), "POST", "/api/v1/standing/revoke", r#"{"ids": ["{standing}"]}"#, 204),
    get(InProject(Viewer), "/api/v1/projects/{project}/suggestions"),
    route(InProject(Approver), "POST", "/api/v1/projects/{project}/tokens", r#"{"name": "new"}"#, 201),
    route(Somewhere(Approver), "POST", "/api/v1/machine-tokens", r#"{"name": "new", "host": "laptop"}"#, 201),
    get(Person, "/api/v1/machines"),
    get(Person, "/api/v1/tokens"),
    // Nobody here has revoked it.
    route(Person, "POST", "/api/v1/tokens/{token}/restore", "", 404),
    route(InProject(Owner), "DELETE", "/api/v1/tokens/{token}", "", 204),
    get(Everywhere(Owner), "/api/v1/people"),
    route(Everywhere(Owner), "POST", "/api/v1/people", r#"{"name": "{unique}", "email": "{unique}@example.com", "roles": {}}"#, 201),
    route(Everywhere(Owner), "PUT", "/api/v1/people/{person}/roles", r#"{"everywhere": "owner"}"#, 204),
    route(Everywhere(Owner), "POST", "/api/v1/people/{person}/invitation", "", 201),
    // They have no password yet.
    route(Everywhere(Owner), "POST", "/api/v1/people/{person}/password-link", "", 409),
    route(Everywhere(Owner), "DELETE", "/api/v1/people/{person}", "", 204),

    route(ProjectsAgent, "POST", "/p/{project}/mcp", INITIALIZE, 200),
    route(ProjectsAgent, "GET", "/p/{project}/mcp", "", 405),
    route(ProjectsAgent, "DELETE", "/p/{project}/mcp", "", 405),
    // It is not sent as a WebSocket's upgrade.
    route(InProject(Approver), "GET", "/p/{project}/executor", "", 400),
    get(Nothing, "/.well-known/oauth-protected-resource/p/{project}/mcp"),
    get(Nothing, "/.well-known/oauth-authorization-server"),
    route(Nothing, "POST", "/oauth/register", CLIENT, 201),
    route(InProject(Approver), "GET", "/oauth/authorize?{authorization}", "", 200),
    route(InProject(Approver), "POST", "/oauth/authorize?{authorization}", "decision=allow&project={project}", 303),
    route(Nothing, "POST", "/oauth/token", "grant_type=refresh_token&refresh_token=unknown&client_id=a", 400),
    form(Nothing, "/oauth/revoke", "token=unknown"),

    get(Person, "/"),
    get(Person, "/away"),
    get(Person, "/watch"),
    get(Person, "/projects/baseline/policy/records?ask={ask}"),
    get(Person, "/account"),
    get(Person, "/welcome"),
    get(Person, "/projects"),
    get(Person, "/sessions"),
    get(Person, "/standing"),
    get(Person, "/machines"),
    get(Person, "/history"),
    get(InProject(Viewer), "/history/{entry}"),
    get(Person, "/history/export.csv"),
    get(Person, "/history/export.jsonl"),
    get(InProject(Viewer), "/projects/{project}"),
    get(InProject(Viewer), "/projects/{project}/agents"),
    get(InProject(Viewer), "/projects/{project}/session?id={session}"),
    get(InProject(Viewer), "/projects/{project}/policy"),
    // It draws a draft, and saves nothing.
    form(InProject(Viewer), "/projects/{project}/policy", "based_on=1"),
    get(InProject(Viewer), "/projects/{project}/policy/export/{file}"),
    get(InProject(Viewer), "/projects/{project}/policy/local"),
    get(InProject(Viewer), "/projects/{project}/policy/revisions"),
    get(InProject(Viewer), "/projects/{project}/policy/usage"),
    get(InProject(Viewer), "/projects/{project}/suggestions"),
    get(InProject(Owner), "/projects/{project}/settings"),
    get(Everywhere(Owner), "/checkout?origin={origin}"),
    get(Everywhere(Owner), "/people"),
    get(Everywhere(Owner), "/people/{person}"),

    form(SigningIn, "/ui/sign_in_by_link", "token={link}"),
    form(SigningIn, "/ui/sign_in_by_password", "email=ada@example.com&password={password}"),
    get(Person, "/ui/events"),
    form(Person, "/ui/waiting", ""),
    form(Person, "/ui/cards", r#"{"ids": ["{ask}"], "whole": true}"#),
    form(Person, "/ui/rows", r#"{"source": {"sessions": ""}}"#),
    form(Person, "/ui/rows", r#"{"source": "standing"}"#),
    form(Person, "/ui/rows", r#"{"source": {"history": "q={session}"}}"#),
    form(InProject(Viewer), "/ui/rows", r#"{"source": {"chart": "project={project}"}}"#),
    form(InProject(Viewer), "/ui/rows", r#"{"source": {"session_calls": ["{project}", "{session}"]}}"#),
    form(Everywhere(Owner), "/ui/rows", r#"{"source": "people"}"#),
    form(Person, "/ui/rows", r#"{"source": {"missed": "all"}}"#),
    form(InProject(Owner), "/ui/rows", r#"{"source": {"deliveries": "{project}"}}"#),
    form(InProject(Approver), "/ui/allow_missed", "id={missed}"),
    form(InProject(Approver), "/ui/dismiss_missed", "id={missed}"),
    form(InProject(Approver), "/ui/withdraw_allowance", "id={missed}"),
    // It leaves alone the tokens that the person may not revoke.
    form(Person, "/ui/revoke_machine", "person=owner&host=elsewhere"),
    form(InProject(Approver), "/ui/answer", "id={ask}&decision=allow"),
    // No standing approval outranks the ask rule that raised it.
    route(InProject(Approver), "POST", "/ui/approve_and_remember", "id={ask}&width=form&rules[form]=Bash(touch+*)&span=hour", 400),
    form(InProject(Approver), "/ui/revoke_standing", "project={project}&id={standing}"),
    form(InProject(Approver), "/ui/restore_standing", "ids={standing}"),
    // It leaves alone what the person may not revoke.
    form(Person, "/ui/revoke_standing_group", "group=5+all"),
    form(InProject(Approver), "/ui/change_session", "project={project}&session={session}&paused=false"),
    form(InProject(Approver), "/ui/add_agent_token", "project={project}&name=new&pipe=off"),
    form(InProject(Approver), "/ui/accept_suggestion", "project={project}&rule=Bash(ls)"),
    form(InProject(Viewer), "/ui/saved_policy", "project={project}"),
    form(InProject(Viewer), "/ui/assess_draft", r#"{"project": "{project}", "draft": {}, "trial": {}}"#),
    form(InProject(Owner), "/ui/edit_policy", r#"{"project": "{project}", "based_on": {revision}, "action": "save", "import": {},
        "draft": {"mode": "allow_all", "shell": "false", "ask": "touch", "deny": "{unique}", "approval_timeout": "600"}}"#),
    form(InProject(Owner), "/ui/restore_policy", "project={project}&based_on={revision}&number=3"),
    form(InProject(Owner), "/ui/config_set", "project={project}&command=/config+set+approval_timeout+601"),
    form(InProject(Owner), "/ui/revoke_credential", "id={token}"),
    // Nobody has just revoked such a token.
    route(Person, "POST", "/ui/restore_credential", "id=unknown", 404),
    form(InProject(Owner), "/ui/rename_project", "project={project}&name={session}"),
    form(InProject(Owner), "/ui/save_answering", "project={project}&dashboard_only=true"),
    form(InProject(Owner), "/ui/save_prompts", "project={project}&omit=true"),
    form(InProject(Owner), "/ui/save_webhook", "project={project}&url=&format=json"),
    route(InProject(Owner), "POST", "/ui/save_webhook", "project={project}&url=&format=json&test=true", 400),
    form(InProject(Owner), "/ui/set_watching", "project={project}"),
    form(InProject(Owner), "/ui/save_sharing", "project={project}"),
    form(Person, "/ui/go_away", "hours=1"),
    form(Person, "/ui/come_back", ""),
    form(Person, "/ui/dismiss_absence", ""),
    form(InProject(Owner), "/ui/save_reach", "project={project}"),
    form(InProject(Owner), "/ui/set_archived", "project={project}&archived=false"),
    route(Everywhere(Owner), "POST", "/ui/save_record", "text=names&based_on=1", 400),
    form(Everywhere(Owner), "/ui/remove_record", "name={unique}"),
    form(Everywhere(Owner), "/ui/add_project", "name={unique}"),
    form(Everywhere(Owner), "/ui/claim_origin", "origin=example.com/{unique}"),
    form(Everywhere(Owner), "/ui/move_origin", "origin=example.com/{unique}&project={project}"),
    form(Everywhere(Owner), "/ui/invite", "name={unique}&email={unique}@example.com"),
    form(Everywhere(Owner), "/ui/invite_again", "id={person}"),
    route(Everywhere(Owner), "POST", "/ui/password_link", "id={person}", 409),
    form(Everywhere(Owner), "/ui/save_roles", "id={person}&everywhere=owner"),
    form(Everywhere(Owner), "/ui/save_details", "id={person}&name={unique}&email={unique}@example.com"),
    form(Everywhere(Owner), "/ui/remove_person", "id={person}"),
    form(Person, "/ui/add_personal_token", "name=new"),
    form(Person, "/ui/pair_phone", ""),
    route(Person, "POST", "/ui/turn_on_push", "subscription[endpoint]=a&subscription[p256dh]=b&subscription[auth]=c", 400),
    route(Person, "POST", "/ui/test_push", "id=unknown", 404),
    route(Person, "POST", "/ui/turn_off_push", "id=unknown", 404),
    // A password that is taken would sign their browser out.
    route(Person, "POST", "/ui/set_password", "new=short", 400),
    // Last, as it ends each person's credential.
    form(Person, "/ui/sign_out", ""),
];
