//! Queries, with their values as parameters.

use rusqlite::Connection;

use crate::command::{Outcome, folder_with, tila_in};

/// Also gives the rows that the table has afterwards.
fn on_shop(statements: &str) -> (Outcome, String) {
    let folder = folder_with(format!("relation Order(id: Int, customer: Text)\n{statements}"));
    let shop = Connection::open(folder.path().join("shop.db")).unwrap();
    let rows = "(1, 'a', x'00'), (2, 'o''b', NULL), (3, NULL, NULL)";
    shop.execute_batch(&format!(
        "CREATE TABLE orders (ID PRIMARY KEY, customer, scan); INSERT INTO orders VALUES {rows}"
    ))
    .unwrap();
    let outcome = tila_in(folder.path(), "run main.agent");
    (outcome, shop.query_row("SELECT group_concat(id) FROM orders", [], |row| row.get(0)).unwrap())
}

#[test]
fn a_hole_is_a_value_and_never_sql() {
    let program = r#"
        for name in ["x' OR '1'='1", "o'b"] { load Order from "shop.db" { query: "SELECT * FROM orders WHERE customer = {name}" } }
        save Order to csv stdout
        load Order from "shop.db" { query: "SELECT * FROM orders WHERE id IN (SELECT value FROM json_each({[1, 9]}))" }
        save Order to csv stdout"#;
    on_shop(program).0.assert(0, "id,customer\n2,o'b\n2,o'b\n1,a\n", "");
}

#[test]
fn a_load_that_fails_says_why_and_changes_nothing() {
    for (options, message) in [
        ("table: \"orders\"", "row 3, column 2 (`customer`): expected `Text`, found NULL"),
        ("", "no such table: Order"),
        ("query: \"SELECT id, scan AS customer FROM orders\"", "BLOB"),
        ("query: \"SELECT id FROM orders\"", "there is no column `customer`"),
        ("query: \"SELECT * FROM orders WHERE id = '{1}'\"", "without quotes"),
        ("query: \"SELECT * FROM orders WHERE id = :id\"", "`:id` has no value"),
        ("query: \"DELETE FROM orders RETURNING *\"", "only selects"),
        ("query: \"SELECT * FROM orders; DELETE FROM orders\"", "Multiple statements"),
    ] {
        let (outcome, rows) = on_shop(&format!("load Order from \"shop.db\" {{ {options} }}"));
        outcome.assert(1, "", message);
        assert_eq!(rows, "1,2,3");
    }
    on_shop("load Order from \"none.db\"").0.assert(1, "", "No such file");
}

#[test]
fn a_save_is_one_transaction() {
    let insert = "query: \"INSERT INTO orders VALUES (:id, :customer, {0})\"";
    for (ids, options, status, message, expected) in [
        ("7, 8", "table: \"orders\"", 0, "", "7,8"),
        ("7, 7", "table: \"orders\"", 1, "fact 2: UNIQUE", "1,2,3"),
        ("7, 8", insert, 0, "", "1,2,3,7,8"),
        ("7, 1", insert, 1, "fact 2: UNIQUE", "1,2,3"),
        ("7", "table: \"a\\\"; DROP TABLE orders; --\"", 0, "", "1,2,3"),
    ] {
        let (outcome, rows) =
            on_shop(&format!("save [Order(id, \"c\") for id in [{ids}]] to \"shop.db\" {{ {options} }}"));
        outcome.assert(status, "", message);
        assert_eq!(rows, expected);
    }
}
