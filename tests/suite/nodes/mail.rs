//! What waits, what ends a community, and what a later run finds.

use rustix::process::Signal;

use super::{Site, wait_until};

const LETTERS: &str = "concept Letter { n: Int }
agent Reader { on inform(Letter(n)) { Println(\"read {n}\") } }
for word in Args() { if word = \"exit\" { exit 3 } else { Reader.inform(Letter(ToInt(word))) } }";

#[test]
fn mail_waits_for_a_node_that_has_not_started_and_is_taken_once() {
    let Some(mut site) = Site::new(LETTERS) else { return };
    let mut sender = site.node("--host Main -- 1 2");
    sender.says("note: mail waits for `Reader`, which has no host");
    sender.signal(Signal::TERM);
    sender.ends(143, "");
    site.node("--host Main -- 3 exit").ends(3, "");
    site.restart_server();
    let mut reader = site.node("--host Reader");
    site.shows("read 1\nread 2\nread 3\n");
    reader.signal(Signal::INT);
    reader.ends(130, "");
    assert_eq!(site.run("main.agent", &["--host Reader", "--host Main -- 4"], ""), "read 4\n");
}

#[test]
fn a_server_that_has_lost_its_latest_writes_is_noticed() {
    let Some(mut site) = Site::new(LETTERS) else { return };
    let send = |site: &Site, n| site.node(&format!("--host Main --state main.db --until 100ms -- {n}"));
    let shell = |site: &Site, line| {
        let done =
            std::process::Command::new("sh").args(["-c", line]).current_dir(&site.server.store).status();
        assert!(done.unwrap().success());
    };
    send(&site, 1).ends(0, "");
    shell(&site, "cp -R jetstream earlier");
    send(&site, 2).ends(0, "");
    site.server.kill();
    shell(&site, "rm -R jetstream && mv earlier jetstream");
    site.restart_server();
    let mut sender = site.node("--host Main --state main.db -- 3");
    sender.says("the server has lost part of the community's stream");
    wait_until(|| sender.has_ended(), || site.everything());
}

#[test]
fn a_node_says_whom_it_waits_for_and_needs_no_host_of_a_missing_script() {
    let Some(site) = Site::new("agent First {}\nagent Second {}") else { return };
    let mut first = site.node("--host First");
    first.says("note: this node waits for `Second`, which has no host");
    site.node("--host Second").ends(0, "");
    first.ends(0, "");
}

#[test]
fn afresh_drops_the_mail_that_waits() {
    let Some(site) = Site::new(LETTERS) else { return };
    site.node("--host Main -- 1 exit").ends(3, "");
    site.node("--simulate").ends(2, "it runs by the real clock, so no node has --simulate");
    assert_eq!(
        site.run("main.agent", &["--host Main", "--host Reader"], "--afresh --simulate -- 2"),
        "read 2\n"
    );
}

#[test]
fn an_exit_ends_the_nodes_that_are_up_and_no_later_run() {
    let program =
        "concept Tick {}\nagent Busy { on start { Println(\"up\") }; every 1ms { Idle.inform(Tick()) } }
        agent Idle { on inform(_: Tick) {} }\nexit 3";
    let Some(site) = Site::new(program) else { return };
    for round in 1..=2 {
        let mut busy = site.node("--host Busy");
        site.shows(&"up\n".repeat(round));
        site.node("--host Main Idle").ends(3, "");
        busy.ends(3, "");
    }
}

#[test]
fn until_ends_one_node_and_serve_keeps_one_up() {
    let Some(site) = Site::new(LETTERS) else { return };
    let mut reader = site.node("--host Reader --serve");
    for n in 1..=2 {
        site.node(&format!("--host Main --until 100ms -- {n}")).ends(0, "");
        site.shows(&format!("read {n}\n"));
    }
    assert!(!reader.has_ended());
}

#[test]
fn agents_can_be_regrouped_between_runs_whatever_their_keys() {
    let program = r#"agent Firm(key name: Text) { on start { Println("started {Count(name)}") } }
        for name in ["", "a.b *>", "Žluť 🐎", Repeat("é", 3000)] { start Found(name) }
        recipe Found(name: Text) { spawn Firm(name) }
        sleep 100ms
        exit 0"#;
    let Some(site) = Site::new(program) else { return };
    site.node("--host Main").ends(0, "");
    let started = |count| wait_until(|| site.output().lines().count() == count, || site.everything());
    let mut first = site.node("--host Firm(\"\")");
    started(1);
    first.signal(Signal::TERM);
    first.ends(143, "");
    let _shares = ["1/2", "2/4", "4/4"].map(|share| site.node(&format!("--host Firm:{share}")));
    started(4);
    let output = site.output();
    let mut lines: Vec<_> = output.lines().collect();
    lines.sort_unstable();
    assert_eq!(lines, ["started 0", "started 3000", "started 6", "started 6"]);
}

#[test]
fn messages_larger_than_the_servers_payload_get_through_and_the_stream_is_trimmed() {
    let program = "action Weigh { text: Text } -> Int
        agent Scale { on request(Weigh(text)) { Count(text) } }
        agent Unused(key id: Int) {}
        var total = 0
        for _ in 1..=20 { total := total + Scale.request(Weigh(Repeat(\"é\", 1500000))) }
        Println(total)";
    let Some(site) = Site::new(program) else { return };
    let _nodes = [site.node("--host Main --serve"), site.node("--host Scale --state scale.db")];
    site.shows("30000000\n");
    let stored = || {
        let files = walkdir::WalkDir::new(site.server.store.path()).into_iter().flatten();
        files.filter_map(|file| Some(file.metadata().ok()?.len())).sum::<u64>()
    };
    wait_until(|| stored() < 32 << 20, || format!("the server holds {} bytes", stored()));
}

#[test]
fn mail_that_shares_payloads_reaches_each_share() {
    let Some(site) = Site::new("") else { return };
    let nodes = ["--host Main", "--host Sink:1/2", "--host Sink:2/2 --state odd.db"];
    let output = site.run(super::example("bench/nodes.agent"), &nodes, "-- alternate 2000");
    assert!(output.starts_with("2001000 "), "{output}");
}

#[test]
fn an_interest_that_the_bucket_cannot_hold_is_refused() {
    let program = "relation Word(text: Text)\nagent Holder {}
        let long = Repeat(\"x\", 1100000)\ninterested in Word(text) from Holder where text = long";
    let Some(site) = Site::new(program) else { return };
    for flags in ["--community a", "--community b --state main.db"] {
        site.node(&format!("--host Main {flags}"))
            .ends(1, "the server's max_payload leaves room for 1048320");
    }
}

#[test]
fn a_late_node_finds_the_directory_and_the_interests() {
    let program = "concept Level { key tank: Int; litres: Int }
        role Gauge {}
        agent Panel: Gauge {
          interested in level: Level where level.litres > 10
          on start { Println(\"up\") }
          on inform(level: Level) from tank { Println(\"{tank} has {level.litres}\") }
        }
        agent Tank { after 0s { Println(Find(Gauge)); assert Level(1, 5); assert Level(2, 50) } }";
    let Some(site) = Site::new(program) else { return };
    let mut panel = site.node("--host Panel Main");
    site.shows("up\n");
    std::thread::sleep(std::time::Duration::from_millis(200));
    site.node("--host Tank").ends(0, "");
    panel.ends(0, "");
    assert_eq!(site.output(), "up\n[Panel]\nTank has 50\n");
}
