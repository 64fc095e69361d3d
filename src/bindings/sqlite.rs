//! Rows from and to an SQLite file. Values are always bound as parameters.

use std::error::Error;

use rusqlite::types::{ToSqlOutput, ValueRef};
use rusqlite::{Connection, ErrorCode, OpenFlags, Statement, ToSql, TransactionBehavior};

use super::files::{MAX_DATA, too_much};
use crate::data::{Cell, Table};
use crate::runtime::exchange::Sql;
use crate::source::count;
use crate::value::json::same_name;

/// The instructions of SQLite's own machine that one `load` or `save` may take.
const MAX_INSTRUCTIONS: i32 = 500_000_000;

type Fallible<T> = Result<T, Box<dyn Error>>;

impl ToSql for Cell {
    fn to_sql(&self) -> rusqlite::Result<ToSqlOutput<'_>> {
        Ok(ToSqlOutput::Borrowed(match self {
            Cell::Null | Cell::Blob => ValueRef::Null,
            Cell::Int(number) => ValueRef::Integer(*number),
            Cell::Real(number) => ValueRef::Real(*number),
            Cell::Text(text) => ValueRef::Text(text.as_bytes()),
        }))
    }
}

pub fn query(sql: &Sql) -> Result<Table, String> {
    rows_of(sql).map_err(reason)
}

pub fn store(sql: &Sql, rows: &Table) -> Result<(), String> {
    put(sql, rows).map_err(reason)
}

fn reason(error: Box<dyn Error>) -> String {
    match error.downcast_ref().and_then(rusqlite::Error::sqlite_error_code) {
        Some(ErrorCode::OperationInterrupted) => {
            format!("the query takes more than {MAX_INSTRUCTIONS} steps")
        }
        _ => error.to_string(),
    }
}

/// The path is made absolute, since SQLite gives `:memory:`, `file:…` and the empty one other meanings.
fn open(sql: &Sql, flags: OpenFlags) -> Fallible<Connection> {
    let connection = Connection::open_with_flags(std::path::absolute(&sql.path)?, flags)?;
    connection.progress_handler(MAX_INSTRUCTIONS, Some(|| true))?;
    Ok(connection)
}

fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

/// Binds the query's holes, and gives the index and the name of every other parameter.
fn bind_holes(statement: &mut Statement, sql: &Sql) -> Fallible<Vec<(usize, String)>> {
    let (mut holes, mut named) = (Vec::new(), Vec::new());
    for index in 1..=statement.parameter_count() {
        match statement.parameter_name(index) {
            Some(name) => named.push((index, name.to_string())),
            None => holes.push(index),
        }
    }
    if holes.len() != sql.parameters.len() {
        let (written, found) = (count(sql.parameters.len(), "hole"), count(holes.len(), "parameter"));
        return Err(format!(
            "the query has {written} for {found}; write each value as a hole, without quotes around it"
        )
        .into());
    }
    holes
        .into_iter()
        .zip(&sql.parameters)
        .try_for_each(|(index, cell)| statement.raw_bind_parameter(index, cell))?;
    Ok(named)
}

fn rows_of(sql: &Sql) -> Fallible<Table> {
    // SQLite does not say why it cannot open a file.
    std::fs::metadata(&sql.path)?;
    let connection = open(sql, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
    let whole = format!("SELECT * FROM {}", quoted(&sql.table));
    let mut statement = connection.prepare(sql.query.as_ref().unwrap_or(&whole))?;
    if !statement.readonly() || statement.column_count() == 0 {
        return Err("the query of a `load` only selects".into());
    }
    if let Some((_, name)) = bind_holes(&mut statement, sql)?.first() {
        return Err(format!("`{name}` has no value; write it as a hole, as in `{{{}}}`", &name[1..]).into());
    }
    let mut table = Table {
        headings: statement.column_names().into_iter().map(String::from).collect(),
        cells: Vec::new(),
    };
    let (mut rows, mut size) = (statement.raw_query(), 0);
    while let Some(row) = rows.next()? {
        for column in 0..table.headings.len() {
            let cell = match row.get_ref(column)? {
                ValueRef::Null => Cell::Null,
                ValueRef::Integer(number) => Cell::Int(number),
                ValueRef::Real(number) => Cell::Real(number),
                ValueRef::Text(bytes) => {
                    str::from_utf8(bytes).map_or(Cell::Blob, |text| Cell::Text(text.into()))
                }
                ValueRef::Blob(_) => Cell::Blob,
            };
            size += size_of::<Cell>() + if let Cell::Text(text) = &cell { text.len() } else { 0 };
            table.cells.push(cell);
        }
        if size > MAX_DATA {
            return Err(too_much().into());
        }
    }
    Ok(table)
}

/// One transaction: the query for each row, or else the rows in place of the table's.
fn put(sql: &Sql, rows: &Table) -> Fallible<()> {
    let mut connection = open(sql, OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_CREATE)?;
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    let (table, width) = (quoted(&sql.table), rows.headings.len());
    let (mut statement, columns): (_, Vec<(usize, usize)>) = match &sql.query {
        Some(query) => {
            let mut statement = transaction.prepare(query)?;
            let column = |(index, name): (usize, String)| {
                let exact = rows.headings.iter().position(|heading| *heading == name[1..]);
                let column =
                    exact.or_else(|| rows.headings.iter().position(|heading| same_name(heading, &name[1..])));
                column.map(|column| (index, column)).ok_or(format!("`{name}` names no slot"))
            };
            let columns =
                bind_holes(&mut statement, sql)?.into_iter().map(column).collect::<Result<_, _>>()?;
            (statement, columns)
        }
        None => {
            let names: Vec<String> = rows.headings.iter().map(|heading| quoted(heading)).collect();
            let typed: Vec<String> =
                names.iter().enumerate().map(|(at, name)| format!("{name}{}", affinity(rows, at))).collect();
            transaction.execute_batch(&format!(
                "CREATE TABLE IF NOT EXISTS {table} ({}); DELETE FROM {table}",
                typed.join(", ")
            ))?;
            let insert = format!(
                "INSERT INTO {table} ({}) VALUES ({})",
                names.join(", "),
                vec!["?"; width].join(", ")
            );
            (transaction.prepare(&insert)?, (1..).zip(0..width).collect())
        }
    };
    for (row, number) in rows.cells.chunks(width).zip(1..) {
        columns.iter().try_for_each(|&(index, column)| statement.raw_bind_parameter(index, &row[column]))?;
        statement.raw_execute().map_err(|error| format!("fact {number}: {error}"))?;
    }
    drop(statement);
    Ok(transaction.commit()?)
}

/// A column gets a type only if all its cells have it, since SQLite would convert the others.
fn affinity(rows: &Table, column: usize) -> &'static str {
    let mut types =
        rows.cells.iter().skip(column).step_by(rows.headings.len()).filter_map(|cell| match cell {
            Cell::Null | Cell::Blob => None,
            Cell::Int(_) => Some(" INTEGER"),
            Cell::Real(_) => Some(" REAL"),
            Cell::Text(_) => Some(" TEXT"),
        });
    types.next().filter(|first| types.all(|other| other == *first)).unwrap_or_default()
}
