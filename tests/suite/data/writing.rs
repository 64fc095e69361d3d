//! What is saved loads as the same facts, and a file is replaced whole or not at all.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::Command;

use serde_json::{Value as Json, json};

use super::folder_of;
use crate::command::tila_in;
use crate::support::{Random, for_each_seed};

const TERMS: &str = "
    enum Level { Low, High(by: Int) }
    individual Rex
    concept Entry {
      key id: Int; text: Text; maybe: Text?; titled: Text default \"none\"; real: Real; truth: Bool
      time: Time; span: Duration; level: Level; who: Indiv; texts: List(Text); some: Int? default 1
    }
    concept Special: Entry { extra: Text }
";

fn text(random: &mut Random) -> String {
    let pieces = [
        "=", "+", "-", "@", "'", "\"", ",", ";", "\t", "|", "\n", "\r", "\r\n", " ", "é", "1", "Total", "\0",
        "\u{feff}",
    ];
    (0..random.below(4)).map(|_| random.pick(&pieces)).collect()
}

fn entries(random: &mut Random) -> Json {
    let entry = |id| {
        let mut entry = json!({
            "id": id, "text": text(random), "maybe": random.one_in(2).then(|| text(random)), "titled": text(random),
            "real": random.pick(&[1.234, -0.1, 1e300, 5e-324, 1200.0]), "truth": random.one_in(2),
            "time": random.pick(&["1969-12-31T23:59:59.5Z", "2024-02-29"]), "span": random.pick(&["-1m30s", "0s", "3d"]),
            "level": random.pick(&[json!("Low"), json!({"@type": "High", "by": -2})]), "who": "Rex",
            "texts": [text(random)], "some": random.pick(&[None, Some(i64::MIN)]),
        });
        if random.one_in(3) {
            (entry["@type"], entry["extra"]) = (json!("Special"), json!(text(random)));
        }
        entry
    };
    (0..60).map(entry).collect()
}

#[test]
fn what_is_saved_loads_as_the_same_facts_and_holds_no_formula() {
    let mut places =
        vec!["\"o.csv\"", "\"o.tsv\"", "\"s.csv\" { separator: \";\" }", "\"o.json\"", "\"o.jsonl\""];
    places.extend(cfg!(feature = "sqlite").then_some("\"o.db\""));
    let trip = |place: &&str| {
        format!(
            "save all to {place}\nfor e in all {{ retract e }}\nload Entry from {place}\nPrintln([e for e: Entry] = all)\n"
        )
    };
    let trips: String = places.iter().map(trip).collect();
    let program = format!(
        "{TERMS}load Entry from \"in.json\"\nlet all = [e for e: Entry]\nPrintln(Count(all))\n{trips}"
    );
    for_each_seed(10, entries, |entries| {
        let folder = folder_of(&program, &[("in.json", entries.to_string().as_bytes())]);
        tila_in(folder.path(), "run main.agent").assert(
            0,
            &format!("60\n{}", "True\n".repeat(places.len())),
            "",
        );
        let mut reader = csv::Reader::from_path(folder.path().join("o.csv")).unwrap();
        for cell in
            reader.records().flat_map(|record| record.unwrap().iter().map(String::from).collect::<Vec<_>>())
        {
            assert!(
                !cell.starts_with(['=', '+', '-', '@', '\t', '\r']) || cell.parse::<f64>().is_ok(),
                "{cell:?}"
            );
        }
    });
}

const SAVES: &str =
    "relation Row(id: Int)\nsave [Row(id) for id in 0..Count(Args()) * 9999 + 1] to \"link.csv\"";

#[test]
fn a_saved_file_keeps_its_mode_and_its_links() {
    let folder = folder_of(SAVES, &[("real.csv", b"old")]);
    let real = folder.path().join("real.csv");
    fs::set_permissions(&real, fs::Permissions::from_mode(0o640)).unwrap();
    symlink("real.csv", folder.path().join("link.csv")).unwrap();
    tila_in(folder.path(), "run main.agent").assert(0, "", "");
    assert_eq!(fs::read_to_string(&real).unwrap(), "id\n0\n");
    assert_eq!(fs::metadata(&real).unwrap().permissions().mode() & 0o777, 0o640);
}

#[test]
fn a_write_that_fails_halfway_leaves_the_old_file_and_no_other() {
    let folder = folder_of(SAVES, &[("link.csv", b"old")]);
    let script = "trap '' XFSZ; ulimit -f 8; exec \"$0\" run main.agent -- many";
    let output = Command::new("sh")
        .args(["-c", script, env!("CARGO_BIN_EXE_tila")])
        .current_dir(&folder)
        .output()
        .unwrap();
    assert!(
        String::from_utf8_lossy(&output.stderr).contains("cannot save to `link.csv`: File too large"),
        "{output:?}"
    );
    assert_eq!(fs::read(folder.path().join("link.csv")).unwrap(), b"old");
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 2);
}
