//! The person's own mirror, proxy and certificates, in the sandbox. These need npm.

use std::io::{BufRead, BufReader, Write};
use std::net::{SocketAddr, TcpListener};
use std::sync::mpsc::{self, Receiver};
use std::thread;

use serde_json::json;

use crate::machine::Machine;
use crate::shell::ran;

/// A server that answers every request with this JSON, and hands over each request's head in lower case.
fn serve(host: &str, body: &'static str) -> (SocketAddr, Receiver<String>) {
    let (listener, (sender, heads)) = (TcpListener::bind((host, 0)).unwrap(), mpsc::channel());
    let address = listener.local_addr().unwrap();
    thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty());
            _ = sender.send(lines.collect::<Vec<_>>().join("\n").to_lowercase());
            _ = write!(stream, "HTTP/1.1 200 OK\r\nconnection: close\r\ncontent-length: {}\r\n\r\n{body}", body.len());
        }
    });
    (address, heads)
}

fn set_rule(machine: &Machine, list: &str, rule: &str) {
    let mut policy = machine.policy();
    policy["permissions"][list] = json!([rule]);
    machine.set_policy(policy);
}

#[test]
fn npm_reaches_the_persons_mirror_with_its_token_which_other_code_cannot_read() {
    let machine = Machine::under("recommended", &[]);
    let (mirror, heads) = serve(
        "127.0.0.2",
        r#"{"name": "pad", "dist-tags": {"latest": "7.0.0"}, "versions": {"7.0.0": {"version": "7.0.0"}}}"#,
    );
    let settings = format!("registry=http://{mirror}/\nupdate-notifier=false\nfetch-retries=0\n");
    machine.write(
        "../.npmrc",
        format!("{settings}//{mirror}/:_authToken=mirrors\n//registry.npmjs.org/:_authToken=public\n"),
    );

    let viewed = machine.run_own("os.system('npm view pad version')");
    assert_eq!(viewed.output, "7.0.0\n", "{viewed:?}");
    assert!(heads.try_iter().any(|head| head.contains("bearer mirrors")));
    assert_eq!(machine.run_own("print(open('.npmrc').read(), end='')").output, settings);

    machine.write("package.json", r#"{"name": "pad", "version": "8.0.0"}"#);
    machine.run_own("os.system('cd shop && npm publish')");
    assert!(heads.try_iter().all(|head| !head.contains("mirrors")));

    set_rule(&machine, "deny", "WebFetch(domain:127.0.0.2)");
    assert!(machine.run_own("os.system('npm view other version')").errors.contains("may not reach 127.0.0.2"));
}

#[test]
fn an_allowed_host_is_reached_through_the_persons_proxy_and_no_other_is() {
    let machine = Machine::under("recommended", &["WebFetch(domain:other.internal)"]);
    set_rule(&machine, "allow", "WebFetch(domain:shop.internal)");
    let (proxy, heads) = serve("127.0.0.1", "{}");
    let run = |code: &str| {
        machine.write("code.txt", format!("import http.client as h, socket, urllib.request as r\n{code}"));
        machine.write("own.py", "exec(open('code.txt').read())");
        let address = format!("http://kim:p%40ss@{proxy}");
        ran(machine.shell(&machine.confined("python3 own.py")).env("http_proxy", &address).env("HTTPS_PROXY", &address))
    };
    assert_eq!(run("print(r.urlopen('http://shop.internal/a').read())").output, "b'{}'\n");
    let head = heads.try_recv().unwrap();
    assert!(
        head.starts_with("get http://shop.internal/a ") && head.contains("authorization: basic a2ltonbac3m="),
        "{head}"
    );

    // This client knows of no proxy.
    assert_eq!(run("print(socket.create_connection(('shop.internal', 443)).recv(2))").output, "b'{}'\n");
    assert!(heads.try_recv().unwrap().starts_with("connect shop.internal:443 "));

    let around = format!(
        "c = h.HTTPConnection('{proxy}'); c.request('GET', 'http://other.internal/'); print(c.getresponse().status)"
    );
    assert_eq!(run(&around).output, "403\n");
    assert!(heads.try_recv().is_err());
}

#[test]
fn an_authoritys_certificate_can_be_read_and_a_key_cannot() {
    let machine = Machine::under("recommended", &[]);
    machine.write("../corporate.pem", "-----BEGIN CERTIFICATE-----");
    machine.write("../client.pem", "-----BEGIN CERTIFICATE-----\n-----BEGIN PRIVATE KEY-----");
    assert_eq!(
        ["open('corporate.pem')", "open('client.pem')"].map(|code| machine.run_own(code).status),
        [Some(0), Some(1)]
    );
}

#[test]
fn the_jvm_is_told_of_the_proxy() {
    let machine = Machine::under("recommended", &[]);
    let told =
        machine.run_own("print(os.environ['https_proxy'].rsplit(':')[-1], os.environ['JAVA_TOOL_OPTIONS'])").output;
    let (port, options) = told.split_once(' ').unwrap();
    assert!(options.contains(&format!("-Dhttps.proxyHost=127.0.0.1 -Dhttps.proxyPort={port} ")), "{told}");
}
