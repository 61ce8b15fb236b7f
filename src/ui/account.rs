//! A person's own page: their password, browsers, notifications and tokens, pairing a phone, and the theme.

use axum::Router;
use axum::response::Response;
use axum::routing::get;
use leptos::prelude::*;
use leptos::server_fn::ServerFn;
use qrcode::QrCode;
use qrcode::render::svg;
use url::{Host, Url};
use sayso_model::{Credential, CredentialKind, Person};

use super::live::{Listing, Live, Source};
use super::parts::{Button, Choice, Field, Form, Notice, PageHeader, Panel, Snippet, Tone, shown};
use super::signin::SignOut;
use super::theme::ThemeChoice;
use super::{Done, Failure, Section, Visit, devices, standalone};

pub(super) fn routes() -> Router {
    Router::new().route("/account", get(page)).route("/welcome", get(welcome))
}

async fn page(visit: Visit) -> Result<Response, Failure> {
    let (person, manages_people) = (visit.person.clone(), visit.owns_all());
    let (signed_in, tokens) = (Listing::read(&visit, Source::OwnBrowsers).await?, Listing::read(&visit, Source::OwnTokens).await?);
    let (pushed_to, server_key) = (Listing::read(&visit, Source::OwnDevices).await?, visit.server.notifier.push_key());
    let binding = binding_link(&visit, "Link your single sign-on account");
    let body = move || {
        let provider = binding.map(|link| {
            let about = "Link it once if your provider gives Sayso no verified email address, or another than the one here.";
            view! { <Panel title="Single sign-on" about><p class="p-4">{link}</p></Panel> }
        });
        let people = manages_people.then(|| view! { <a class="button" href="/people">"Manage people"</a> });
        let details = super::people::details(&person).filter(|_| manages_people);
        let (about, password) = (format!("Signed in as {}", shown(&person.name)), password(&person));
        view! {
            <div class="stack narrow">
                <PageHeader title="Account" about>
                    <div class="flex gap-2">
                        {people}
                        <Form action=SignOut::PATH inline=true><Button>"Sign out"</Button></Form>
                    </div>
                </PageHeader>
                {browsers(signed_in)}{devices::panel(pushed_to, server_key)}{details}{password}{provider}{personal(tokens)}
                <div class="needs-wasm"><Panel title="Theme"><ThemeChoice /></Panel></div>
            </div>
        }
        .into_any()
    };
    Ok(visit.page(Section::Account, "Account", body).await)
}

/// Binds the visitor to their account at the identity provider, if the server has one.
fn binding_link(visit: &Visit, label: &'static str) -> Option<impl IntoView + use<>> {
    let href = format!("/auth/oidc/start?bind={}", visit.server.binding_proof(&visit.caller));
    visit.server.oidc.is_some().then(|| view! { <a class="button" href=href>{label}</a> })
}

/// Where an invitation or a password link leads.
async fn welcome(visit: Visit) -> Result<Response, Failure> {
    let is_own_token = |token: &Credential| token.person_id == visit.person.id && token.kind != CredentialKind::Browser;
    let has_tokens = visit.accounts().credentials(&visit.caller).await?.iter().any(is_own_token);
    let title = format!("Welcome, {}", visit.person.name);
    let binding = binding_link(&visit, "Use single sign-on instead");
    let body = move || {
        view! {
            <p class="muted">"Choose a password, so that you can sign in again."</p>
            {password_form(&visit.person, has_tokens)}
            {binding}
            <p class="hint"><a href="/">"Skip this"</a>" for now."</p>
        }
        .into_any()
    };
    Ok(standalone(&title, None, body).await)
}

fn password(person: &Person) -> AnyView {
    let form = if person.email.is_some() {
        password_form(person, true)
    } else {
        view! {
            <p class="muted">
                "This account signs in by the links of "<code>"sayso open"</code>
                ". For a password and your own name in the history, invite yourself as a person."
            </p>
        }
        .into_any()
    };
    view! { <Panel title="Password"><div class="p-4">{form}</div></Panel> }.into_any()
}

fn password_form(person: &Person, has_tokens: bool) -> AnyView {
    let email = person.email.clone();
    let current = person.has_password.then(|| {
        view! {
            <Field label="Current password">
                <input type="password" name="current" autocomplete="current-password" required />
            </Field>
        }
    });
    let end_tokens = view! {
        <Choice
            kind="checkbox"
            name="end_tokens"
            value="true"
            label="Also end all my tokens"
            hint="Do this if someone else may have known the old one. Your agents are denied until you install them again."
        />
    };
    let end_tokens = has_tokens.then_some(end_tokens);
    view! {
        <Form action=SetPassword::PATH clear=true>
            // A password manager files the password under this.
            <input type="email" value=email autocomplete="username" hidden />
            {current}
            <Field label="New password" hint="At least 10 characters. Your other browsers are signed out.">
                <input type="password" name="new" autocomplete="new-password" required />
            </Field>
            {end_tokens}
            <p><Button tone=Tone::Accent>"Set the password"</Button></p>
        </Form>
    }
    .into_any()
}

fn browsers(listing: Listing) -> AnyView {
    view! {
        <Panel title="Browsers" about="Revoking one signs it out at once.">
            <Live listing />
            <footer><Form action=PairPhone::PATH inline=true><Button>"Pair a phone"</Button></Form></footer>
        </Panel>
    }
    .into_any()
}

fn personal(listing: Listing) -> AnyView {
    view! {
        <Panel
            title="Tokens"
            about="A personal token can do all that you can, approving included. Never give one to an agent."
        >
            <Live listing />
            <footer>
                <Form action=AddPersonalToken::PATH inline=true clear=true>
                    <Field label="Token name"><input name="name" autocomplete="off" required /></Field>
                    <Button>"Make a personal token"</Button>
                </Form>
            </footer>
        </Panel>
    }
    .into_any()
}

#[server(prefix = "/ui", endpoint = "set_password")]
async fn set_password(current: Option<String>, new: String, end_tokens: Option<bool>) -> Result<Done, Failure> {
    let visit = Visit::current()?;
    visit.accounts().set_password(&visit.caller, &current.unwrap_or_default(), &new, end_tokens == Some(true)).await?;
    Ok(if visit.person.has_password { Done::notice("Your password has changed.") } else { Done::go("/") })
}

#[server(prefix = "/ui", endpoint = "add_personal_token")]
async fn add_personal_token(name: String) -> Result<Done, Failure> {
    let visit = Visit::current()?;
    let text = visit.accounts().add_personal_token(&visit.caller, &name).await?.token;
    let body = view! { <p class="muted">"Copy it now. Sayso keeps only its hash."</p><Snippet text /> };
    Ok(Done::show(format!("The token “{}”", shown(&name)), body.into_any()))
}

#[server(prefix = "/ui", endpoint = "pair_phone")]
async fn pair_phone() -> Result<Done, Failure> {
    let visit = Visit::current()?;
    // With `next`, the phone goes straight to the inbox, and is not offered a password.
    let text = format!("{}&next=/", visit.accounts().pairing_link(&visit.caller).await?);
    let code = QrCode::new(&text).map_err(|error| Failure::invalid(format!("The link fits no QR code: {error}")))?;
    let image = code.render::<svg::Color>().build();
    let image = image.find("<svg").map(|start| image[start..].to_owned()).unwrap_or_default();
    let unreachable = is_loopback(&visit.server.public_url).then(|| {
        view! {
            <Notice tone=Tone::Ask>
                "Only this machine can reach that address. Start Sayso with "<code>"--public-url"</code>
                " set to one that your phone can, such as a Tailscale name."
            </Notice>
        }
    });
    let body = view! {
        <p class="muted">"Scan this with the phone’s camera. It signs one browser in as you, within 15 minutes."</p>
        {unreachable}
        <div class="qr" role="img" aria-label="The sign-in link as a QR code" inner_html=image></div>
        <Snippet text />
    };
    Ok(Done::show("Pair a phone".to_owned(), body.into_any()))
}

fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback() || address.is_unspecified(),
        Some(Host::Ipv6(address)) => address.is_loopback() || address.is_unspecified(),
        Some(Host::Domain(name)) => name == "localhost",
        None => true,
    }
}
