//! Who may host an agent, and what the others see when a host is lost.

use rustix::process::Signal;

use super::Site;

const PROBES: &str = "enum Level { Low, High }
concept Reading { degrees: Int; level: Level }
action Ping -> Int
agent Probe(key id: Int) {}
agent Meter {
  on start { Println(\"meter {Args()}\") }
  on request(Ping) { 1 }
}
agent Watcher {
  on start { Println(\"watching\") }
  when Unreachable(Meter) { Println(\"lost: {Meter.request(Ping) within 100ms else 0}\") }
  when no longer Unreachable(Meter) { Println(\"back: {Meter.request(Ping)}\") }
}";

#[test]
fn two_nodes_cannot_host_one_agent() {
    let Some(site) = Site::new(PROBES) else { return };
    let holder = site.node("--host Meter Probe:1/2");
    site.shows("meter");
    let whom = format!("already has a host: process {} at 127.0.0.1", holder.child.id());
    let rivals =
        [("Meter", "Meter"), ("Probe", "Probe:1/2"), ("Probe:3/4", "Probe:3/4"), ("Probe(4)", "Probe(4)")];
    for (mut rival, agent) in rivals.map(|(host, agent)| (site.node(&format!("--host {host}")), agent)) {
        rival.ends(2, &format!("`{agent}` {whom}"));
    }
    site.node("--host Probe:2/4 Probe(3) --until 1ms").ends(0, "");
    site.node("--host Main --simulate").ends(2, "it runs by the real clock");
    site.node("--host Meter --afresh").ends(2, &whom);
}

#[test]
fn of_nodes_that_start_at_once_one_gets_the_agent() {
    let Some(site) = Site::new(PROBES) else { return };
    let hosts = ["Meter", "Meter", "Meter Main", "Meter Probe"];
    let mut nodes = hosts.map(|host| site.node(&format!("--host {host}")));
    let ended = || nodes.iter_mut().filter_map(|node| node.has_ended().then_some(())).count() == 3;
    super::wait_until(ended, || site.everything());
    site.shows("meter");
    assert_eq!(site.output(), "meter []\n");
    assert_eq!(site.everything().matches("`Meter` already has a host").count(), 3, "{}", site.everything());
}

#[test]
fn a_lost_peer_shows_as_a_fact_and_a_time_out() {
    let Some(site) = Site::new(PROBES) else { return };
    let (_watcher, mut meter) = (site.node("--host Watcher"), site.node("--host Meter"));
    ["watching", "meter"].into_iter().for_each(|text| site.shows(text));
    meter.kill();
    site.shows("lost: 0\n");
    let _meter = site.node("--host Meter");
    site.shows("back: 1\n");
}

#[test]
fn a_node_that_has_been_replaced_does_not_act_again() {
    let program = "agent Clock { every 20ms { Println(Args()[0]) } }";
    let Some(site) = Site::new(program) else { return };
    let (mut first, _main) = (site.node("--host Clock -- first"), site.node("--host Main"));
    site.shows("first");
    first.signal(Signal::STOP);
    let second = site.node("--host Clock -- second");
    site.shows("second");
    first.signal(Signal::CONT);
    first.ends(1, &format!("`Clock` has been taken over by process {}", second.child.id()));
    // The signal may have come in the middle of a step.
    assert!(site.output().split_once("second").unwrap().1.matches("first").count() <= 1);
}

#[test]
fn a_program_that_does_not_fit_is_told_which_declaration_differs() {
    let Some(site) = Site::new(PROBES) else { return };
    let _meter = site.node("--host Meter");
    site.shows("meter");
    let edits = [
        (
            "degrees: Int",
            "degrees: Real",
            "the concept `Reading` differs in its slot degrees: it has `degrees: Real` here, and `degrees: Int` there",
        ),
        (
            "Low, High",
            "Low",
            "the enum `Level` differs in its variant High: it has nothing here, and `High` there",
        ),
        ("id: Int", "id: Text", "the agent `Probe` differs in its parameters: it has `(key id: Text)` here"),
        (
            "action Ping",
            "action Ping { loud: Bool default True }",
            "the action `Ping` differs in its slot loud",
        ),
    ];
    for (index, (old, new, message)) in edits.into_iter().enumerate() {
        let program = PROBES.replace(old, new).replace("request(Ping) {", "request(_: Ping) {");
        let program =
            if old == "action Ping" { program.replace("request(Ping)", "request(Ping())") } else { program };
        std::fs::write(site.path(&format!("{index}.agent")), program).unwrap();
        site.node_of(format!("{index}.agent"), "--host Main").ends(2, message);
    }
    std::fs::write(site.path("more.agent"), PROBES.replace("{ 1 }", "{ 2 }") + "\nconcept Extra {}").unwrap();
    site.node_of("more.agent", "--host Main --until 1ms").ends(0, "");
}

#[test]
fn a_state_file_that_is_out_of_step_with_the_server_is_refused() {
    let Some(mut site) = Site::new(PROBES) else { return };
    let flags = "--host Meter --state meter.db --until 1ms";
    site.node(flags).ends(0, "");
    std::fs::copy(site.path("meter.db"), site.path("copy.db")).unwrap();
    site.node(flags).ends(0, "");
    site.node("--host Meter --state copy.db").ends(2, "the state file is an old copy");
    site.node(&format!("{flags} --community other"))
        .ends(2, "the state file belongs to the community `Main-");
    let mut watcher = site.node("--host Watcher");
    site.shows("watching");
    site.server.kill();
    std::fs::remove_dir_all(site.server.store.path().join("jetstream")).unwrap();
    site.restart_server();
    watcher.ends(1, "the community has been deleted from the server");
    site.node(flags).ends(2, "or the server has lost its data");
    rusqlite::Connection::open(site.path("meter.db")).unwrap().execute("DELETE FROM node", []).unwrap();
    site.node(flags).ends(0, "");
}

#[test]
fn wrong_flags_are_explained() {
    let Some(site) = Site::new(PROBES) else { return };
    for (flags, message) in [
        ("--host Metre", "did you mean `Meter`?"),
        ("--except Probe:1/2", "`--except` takes whole kinds"),
        ("--except Main Probe Meter Watcher", "this node would host no agent"),
        ("--community a.b", "a community's name has up to 64"),
        ("--threads 2", "cannot be used with"),
        ("--nats-cert main.agent", "needs both"),
        ("--nats-ca main.agent", "main.agent is not a PEM file"),
        ("--nats-creds main.agent", "main.agent is not a NATS credentials file"),
    ] {
        site.node(flags).ends(2, message);
    }
}
