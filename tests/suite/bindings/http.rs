//! HTTP, against a service on loopback.

use super::{Started, has_python, run_cleanly};

fn run_with_service(program: &str) {
    if has_python("http.server") {
        let server = Started::server(&["service.py"]);
        let api = "process Api = http \"http://127.0.0.1:{Args()[0]}/v1/\"\n";
        run_cleanly(&[api, program].concat(), &server.1);
    }
}

#[test]
fn values_stay_text_in_urls_and_headers() {
    run_with_service(
        r#"
        task Item(name: Text, q: Text) -> Text = Api "/items/{name}?q={q}"
        task Search(words: List(Text), page: Int?) -> Text = Api "search?all=1" { method: get }
        task Store(name: Text, key: Text, size: Int) -> Text = Api "/items/{name}" { method: put, headers: ["X-Key": key] }
        task Note(text: Text) -> Text = http "http://127.0.0.1:{Args()[0]}/notes" { send: text }

        Println(Item("../a b/ž?#", "x&y=1"))  --> GET /v1/items/..%2Fa%20b%2F%C5%BE%3F%23?q=x%26y%3D1 -
        Println(Item("..", "")) on failure e { Println(e.reason) }  --> ".." cannot be a part of a URL's path
        Println(Item("", "")) on failure e { Println(e.reason) }  --> an empty text cannot be a step of a URL's path
        task Page(suffix: Text) -> Text = Api "/page{suffix}?q={suffix}"
        Println(Page(""))  --> GET /v1/page?q= -
        Println(Search(["a&b", "c"], None))  --> GET /v1/search?all=1&words=a%26b&words=c -
        Println(Store("a", "k: 1", 3))  --> PUT /v1/items/a k: 1 {"size":3}
        Println(Store("a", "k\r\nX-Other: 1", 3)) on failure e { Println(Contains(e.reason, "the header \"X-Key\"")) }  --> True
        Println(Note("a \"note\""))  --> POST /notes - a "note"
        "#,
    );
}

#[test]
fn statuses_become_failures() {
    run_with_service(
        r#"
        task Get(path: Text) -> Text = Api "/{path}?secret=1"
        task Post(path: Text) -> Text = Api "/{path}" { method: post }
        task Count() -> Int = Api "/anything"

        for status in ["404", "403", "504", "500"] { Println(Get(status)) on failure e { Print("{e.kind},") } }
        Println()  --> Missing,Refused,Timeout,Failed,
        Println(Get("500")) on failure e { Println(Last(Split(e.reason, "/"))) }  --> 500 answered 500 Internal Server Error: as asked
        Println(Get("302"))  --> GET /moved -
        Println(Post("302")) on failure e { Println(e.kind) }  --> Failed
        Println(Get("latin"))  --> café
        Println(Get("packed")) on failure e { Println(Last(Split(e.reason, "/"))) }  --> packed answered in gzip, which Tila does not unpack
        Println(Count()) on failure e { Println(e.reason) }  --> the answer to `Count` does not fit `Int`: expected `Int`, found "GET /v1/anything -"
        "#,
    );
}

#[test]
fn a_time_out_closes_the_connection() {
    run_with_service(
        r#"
        task Hang() = Api "/hang"
        task WasClosed() -> Bool = Api "/closed"
        Hang() within 1s else Println(WasClosed())  --> True
        "#,
    );
}
