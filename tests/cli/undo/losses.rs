//! A loss is told at once, and each call's result reaches the server.

use serde_json::{Value, json};

use crate::machine::Machine;

impl Machine {
    fn latest_result(&self) -> Value {
        self.get(&format!("/decisions/{}/result", self.latest()["id"]))
    }
}

#[test]
fn the_agent_and_the_inbox_hear_of_a_loss_with_the_command_that_puts_it_back() {
    let machine = Machine::at_work();
    machine.sh("git switch -qc spike && git commit -q --allow-empty -m Spike && git switch -q main && echo x > src/pay.js && git stash -q -- src/pay.js");
    for (call, lost) in [
        (machine.bash("rm plan.md"), "plan.md"),
        (machine.write_call("plan.md", "other text"), "plan.md"),
        (machine.bash("git show HEAD:src/cart.js > src/cart.js"), "src/cart.js"),
        (machine.hidden("rm -r data dist; exit 3"), "data/dev.sqlite"),
        (machine.hidden("cp .env.example .env"), ".env"),
        (machine.hidden("git checkout -q ."), "src/cart.js"),
        (machine.hidden("git stash clear"), "the stash"),
        (machine.hidden("git branch -qD spike"), "the branch spike"),
    ] {
        let told = call.run();
        let command = format!("sayso undo {}", machine.last_id());
        assert!(told.context().contains(&format!(": {lost}. ")) && told.context().contains(&command), "{}", told.after);
        let loss = &machine.get("/losses")["items"][0];
        assert_eq!((&loss["changes"]["lost"]["first"], &loss["call"]["id"]), (&json!([lost]), &machine.latest()["id"]));
        machine.undo(&[loss["changes"]["undo_id"].as_str().unwrap()]);
    }
}

#[test]
fn ordinary_work_is_no_loss() {
    let machine = Machine::at_work();
    machine.write("src/long.js", "function one() {\nreturn 1;\n}\n");
    for call in [
        machine.write_call("scratch.md", "one"),
        machine.write_call("scratch.md", "two"),
        machine.write_call("src/pay.js", "over a committed file"),
        machine.bash("sed -i.bak s/notes/ideas/ plan.md"),
        machine.bash("echo MORE=1 >> .env"),
        machine.hidden("sed -i.tmp 's/^return/  return/' src/long.js; rm -r scratch.md .env.example dist src/*.tmp"),
        machine.bash("mv plan.md plans.md"),
        machine.hidden("git stash -q"),
        machine.hidden("git stash pop -q"),
    ] {
        assert_eq!(call.run().context(), "", "{}", call.payload);
    }
    assert_eq!(machine.get("/losses")["items"], json!([]));
}

#[test]
fn the_server_gets_the_exit_status_and_the_paths_and_no_contents() {
    let machine = Machine::at_work();
    machine.hidden("rm data/dev.sqlite; echo hunter3 >> .env; for n in $(seq 60); do echo > new$n; done; exit 3").run();
    let result = machine.latest_result();
    let changes = &result["changes"];
    assert_eq!((&result["exit_status"], &result["failed"]), (&json!(3), &json!(true)));
    assert_eq!(
        (&changes["deleted"]["first"], &changes["changed"]["first"]),
        (&json!(["data/dev.sqlite"]), &json!([".env"]))
    );
    assert_eq!((&changes["made"]["count"], changes["made"]["first"].as_array().unwrap().len()), (&json!(60), 50));
    assert!(!result.to_string().contains("hunter"));

    machine.hidden("true").run();
    assert_eq!(machine.latest_result()["exit_status"], 0);
    machine.bash("cat missing").run();
    assert_eq!(machine.latest_result(), json!({ "exit_status": 1, "failed": true, "changes": null }));
}

#[test]
fn a_loss_while_the_server_is_away_reaches_the_inbox_with_the_next_call() {
    let mut machine = Machine::at_work();
    let call = machine.bash("rm plan.md");
    call.perform(&call.before());
    let payload = call.payload;
    machine.server.stop();
    assert!(super::Use { payload, ..machine.bash("") }.after(0).to_string().contains("plan.md"));
    machine.server.restart();
    machine.bash("touch next").run();
    assert_eq!(machine.get("/losses")["items"][0]["changes"]["lost"]["first"], json!(["plan.md"]));
}

#[test]
fn only_its_own_agent_reports_on_a_call_and_an_id_is_nothing_but_an_id() {
    let machine = Machine::at_work();
    machine.bash("rm plan.md").run();
    let own = machine.server.client(&machine.agent_token());
    let (id, stranger) = (machine.latest()["id"].take(), machine.server.project(json!({})));
    stranger.agent.post("/results", json!({ "decision": id })).expect(404);
    own.post("/results", json!({ "decision": id, "changes": { "undo_id": "1; rm -rf ~" } })).expect(400);
    machine.server.owner.send("DELETE", &format!("/losses/{id}"), "").expect(204);
    assert_eq!(machine.get("/losses")["items"], json!([]));
    assert_eq!(machine.latest_result()["changes"]["deleted"]["first"], json!(["plan.md"]));
}
