//! The life of a server, and what it does with messages that make no sense.

use serde_json::{Value, json};

use super::editor::Editor;

#[test]
fn the_status_tells_whether_the_end_was_announced() {
    for (shuts_down, exits, status) in
        [(true, true, 0), (true, false, 0), (false, true, 1), (false, false, 1)]
    {
        let mut editor = Editor::on(&[("main.agent", "Println(1)\n")]);
        if shuts_down {
            assert_eq!(editor.request("shutdown", Value::Null), Ok(Value::Null));
            assert!(editor.ask_at("hover", "main.agent", 0, json!({})).unwrap_err().starts_with("-32600"));
        }
        if exits {
            editor.notify("exit", Value::Null);
        }
        assert_eq!(editor.status(), Some(status));
    }
}

#[test]
fn nothing_is_served_before_initialize() {
    let mut editor = Editor::unstarted();
    assert!(editor.request("textDocument/hover", json!({})).unwrap_err().starts_with("-32002"));
    assert!(editor.request("initialize", Value::Null).is_ok());
    assert!(editor.request("initialize", json!({})).is_err());
    editor.open("main.agent", "Println(x)\n");
    assert_eq!(editor.diagnostics(), ["E0201 main.agent:1 x"], "it needs no workspace");
}

#[test]
fn a_bad_message_gets_an_error_and_the_next_is_served() {
    let mut editor = Editor::on(&[("main.agent", "let été = 1\n")]);
    assert!(editor.request("textDocument/colour", json!({})).unwrap_err().starts_with("-32601"));
    for params in
        [Value::Null, json!([1]), json!({ "textDocument": { "uri": "::" }, "position": { "line": -1 } })]
    {
        assert!(editor.request("textDocument/hover", params.clone()).unwrap_err().starts_with("-32602"));
        editor.notify("textDocument/didChange", params);
    }
    ["{ not json", "[]", ""].into_iter().for_each(|body| editor.send(body));
    editor.write(b"\xff\xfe\r\nContent-Length: many\r\n\r\n");
    editor.close("never-opened.agent");
    for method in ["hover", "definition", "completion", "signatureHelp", "documentHighlight"] {
        for (name, line, character) in
            [("main.agent", 0, u32::MAX), ("main.agent", u32::MAX, 0), ("absent.agent", 0, 0), ("", 0, 0)]
        {
            let place = json!({ "textDocument": { "uri": editor.uri(name) }, "position": { "line": line, "character": character } });
            assert!(editor.request(&format!("textDocument/{method}"), place).is_ok());
        }
    }
    assert_eq!(editor.counts.0, 3);
    assert!(editor.ask("hover", "main.agent", "é‸té", json!({})).unwrap().is_object());
}

#[test]
fn edits_that_wait_are_checked_together() {
    let long: String =
        (0..2000).map(|number| format!("fn F{number}(n: Int) -> Int {{ n + {number} }}\n")).collect();
    let mut editor = Editor::on(&[("long.agent", &long), ("main.agent", "")]);
    editor.open("main.agent", "");
    let change = |version: usize| {
        let document = json!({ "uri": editor.uri("main.agent"), "version": 100 + version });
        let params = json!({ "textDocument": document, "contentChanges": [{ "text": format!("import \"long.agent\"\nF{version}(x)") }] });
        let body =
            json!({ "jsonrpc": "2.0", "method": "textDocument/didChange", "params": params }).to_string();
        format!("Content-Length: {}\r\n\r\n{body}", body.len())
    };
    let burst: String = (0..200).map(change).collect();
    editor.write(burst.as_bytes());
    assert_eq!(editor.published()["main.agent"][0]["range"]["start"]["character"], "F199(".len());
    assert!(editor.counts.1 < 100, "{} checks", editor.counts.1);
}
