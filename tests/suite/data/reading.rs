//! Files as people save them give the same facts, or a message that names the cause.

use super::{run, utf16};
use crate::command::Outcome;

const CLEAN: &str = "name,unit_count,price\nCafé,1200,1234.5\n\"b, c\",3,-0.25\n";

/// Whatever has been loaded is shown, also after a failure.
fn load(name: &str, options: &str, bytes: &[u8]) -> Outcome {
    let program = format!(
        "concept Item {{ key name: Text; unit_count: Int in 0..5000; price: Real }}
         defer {{ if exists Item(_, _, _) {{ save Item to csv stdout }} }}
         load Item from \"{name}\" {{ {options} }}"
    );
    run(&program, &[(name, bytes)])
}

#[test]
fn every_way_to_save_a_csv_gives_the_same_facts() {
    for text in [
        CLEAN,
        &format!("\u{feff}{CLEAN}"),
        &CLEAN.replace('\n', "\r\n"),
        &CLEAN.replace('\n', "\r"),
        &CLEAN.replace('\n', "\n\n  \n,,\n"),
        &format!("The \"best, so far\nname,Stock list\n\n{CLEAN}"),
        "sep=;\nNAME;Unit Count;Price\nCafé;1.200;1.234,50\nb, c;3,0;−0,25",
        "name\tunitCount\tprice\nCafé\t1\u{a0}200\t1 234,5\nb, c\t3\t-,25\n",
        "price , note, unit-count, name,\n\"1,234.5\" , x, \"1,200\", Café ,\n-2.5E-1, , 3, \"b, c\",\n",
        "\"name\"|\"unit_count\"|\"price\"\n\"Café\"|\"1.2e3\"|\"1234.5\"\n\"\"|\"\"|\"\"\n\"b, c\"|\"3\"|\"-0.25\"\n",
    ] {
        println!("{text}");
        load("a.CSV", "", text.as_bytes()).assert(0, CLEAN, "");
    }
    load("a.txt", "", &utf16(&CLEAN.replace('\n', "\r\n"))).assert(0, CLEAN, "");
    load("a.csv", "encoding: \"windows-1252\"", &encoding_rs::WINDOWS_1252.encode(CLEAN).0)
        .assert(0, CLEAN, "");
    load("a.csv", "header: False", "Café;1200;1234,5\nb, c;3;-0,25".as_bytes()).assert(0, CLEAN, "");
    load("a.csv", "columns: [price: \"EUR\"]", CLEAN.replace("price", "eur").as_bytes()).assert(0, CLEAN, "");
    load("a.csv", "duplicates: last", CLEAN.replace("Café", "Café,1,1\nCafé").as_bytes())
        .assert(0, CLEAN, "");
}

#[test]
fn a_bad_row_fails_the_whole_load_with_its_place() {
    for (row, message) in [
        ("x,many,1", "line 6, column 2 (`unit_count`): expected `Int`, found \"many\""),
        ("x,1.5,1", "line 6, column 2 (`unit_count`): expected `Int`"),
        ("x,99999999999999999999,1", "expected `Int`"),
        ("x,5000,1", "line 6, column 2 (`unit_count`): "),
        ("x,1,NaN", "line 6, column 3 (`price`): expected `Real`"),
        ("x,1,1e999", "expected `Real`"),
        ("x,,1", "found an empty cell"),
        ("x,1", "line 6, column 3 (`price`): the row ends after 2 cells"),
        ("x,1,2,5", "line 6, column 4: \"5\" is past the last heading"),
        ("x,1,\"2,5\"", "does not have `.` as its decimal mark"),
        ("\"x,1,2\ny,1,2", "line 6, column 1: a quote opens here and never closes"),
        ("\"x\"y,1,2", "line 6, column 1: text follows a closing quote"),
        ("Café,1,1", "line 6: another fact has the same `name`, in line 2"),
        ("Total,1204,1235.25", "line 6, column 1: this looks like a row of totals"),
    ] {
        load("a.csv", "", format!("{CLEAN}\"two\nlines\",1,1\n{row}\n").as_bytes()).assert(1, "", message);
    }
}

#[test]
fn a_file_that_cannot_be_read_says_why() {
    for (bytes, message) in [
        (&b""[..], "it is empty"),
        (b"name,unit_count,price\nCaf\xe9,1,1", "line 2, column 4: it is not UTF-8 text"),
        (b"n\0a\0m\0e\0", "utf-16le"),
        (b"PK\x03\x04", "save the sheet as CSV"),
        (b"a,1,1", "no header names the column"),
        (b"name,unit_count,prize\n", "`{ columns: [price: \"prize\"] }`"),
        (b"name,unit_count,Price,PRICE\n", "columns 3 and 4 are both `price`"),
        (b"name;unit_count;price\na;1;1.234", "may have a decimal mark or a thousands mark"),
        (b"name,unit_count,price\na,\"1,200\",1", "may have a decimal mark or a thousands mark"),
    ] {
        load("a.csv", "", bytes).assert(1, "", message);
    }
    let file = b"name;unit_count;price\na;1;1.234";
    load("a.csv", "decimal: \",\"", file).assert(0, "name,unit_count,price\na,1,1234.0\n", "");
}

#[test]
fn dates_that_could_be_read_two_ways_need_an_option() {
    let read = |options: &str, cell: &str| {
        let program =
            format!("relation At(time: Time)\nload At from \"a.csv\" {{ {options} }}\nsave At to csv stdout");
        run(&program, &[("a.csv", format!("time\n{cell}").as_bytes())])
    };
    for cell in [
        "2024-02-01 09:30",
        "2024/2/1 9:30:00",
        "01.02.2024 09:30",
        "2024-02-01T10:30+01:00",
        "2024-02-01T08:00:00-0130",
        "2024-02-01 11:30:00+02",
    ] {
        read("", cell).assert(0, "time\n2024-02-01T09:30:00Z\n", "");
    }
    read("", "1/2/2024").assert(1, "", "day_first");
    read("", "2023-02-29").assert(1, "", "expected `Time`");
    read("dates: day_first", "1/2/2024").assert(0, "time\n2024-02-01T00:00:00Z\n", "");
    read("dates: month_first", "1/2/2024").assert(0, "time\n2024-01-02T00:00:00Z\n", "");
}

#[test]
fn json_gives_the_same_facts_and_places_its_faults() {
    let [one, two] = [
        r#"{"name": "Café", "unitCount": 1200, "price": 1234.5, "more": [1]}"#,
        r#"{"name": "b, c", "unit_count": 3, "price": -0.25}"#,
    ];
    let wrapped = format!("{{\"items\": [{one}, {two}]}}");
    load("a.json", "", format!("\u{feff}[\r\n{one},\r\n{two}]").as_bytes()).assert(0, CLEAN, "");
    load("a.jsonl", "", format!("{one}\n\n{two}").as_bytes()).assert(0, CLEAN, "");
    load("a.jsonl", "", format!("[\n{one},\n{two}\n]").as_bytes()).assert(0, CLEAN, "");
    load("a", "", &utf16(&format!("{one}\n{two}\n"))).assert(0, CLEAN, "");
    load("a.json", "at: \"items\"", wrapped.as_bytes()).assert(0, CLEAN, "");
    for (name, text, message) in [
        ("a.json", wrapped, "say `{ at: \"items\" }`"),
        (
            "a.json",
            format!("[{one},\n {{\"name\": \"é\", \"price\": \"x\"}}]"),
            "line 2, column 25: at `price`",
        ),
        ("a.json", format!("[{one},\n{two},\n]"), "line 3, column 1: this is not JSON"),
        (
            "a.jsonl",
            format!("{one}\n{{\"name\":\n{two}"),
            "line 2, column 8: this is not JSON: it ends too soon",
        ),
        ("a.json", "[".repeat(100_000) + &"]".repeat(100_000), "this is not JSON"),
    ] {
        load(name, "", text.as_bytes()).assert(1, "", message);
    }
}
