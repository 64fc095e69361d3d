//! The state file: an SQLite database with one table for each sort of row. `spec/state.md` gives its format.

use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::config::DbConfig;
use rusqlite::{Connection, ErrorCode, OptionalExtension, Result, Transaction, params};

use super::Unusable;
use crate::driver::network::journal::{Entry, Payload};
use crate::runtime::rows::*;

/// "Tila", in the header of the database.
const APPLICATION: i32 = 0x5469_6c61;
/// Every later release must go on reading the earlier versions.
const VERSION: i32 = 1;
/// A run that has just been killed may hold its lock a moment longer.
const LOCK_WAIT: Duration = Duration::from_millis(500);

const TABLES: &str = "
CREATE TABLE counters (name TEXT PRIMARY KEY, value INTEGER NOT NULL) STRICT, WITHOUT ROWID;
CREATE TABLE triggers (kind TEXT NOT NULL, name TEXT NOT NULL, form TEXT NOT NULL) STRICT;
CREATE TABLE agents (agent INTEGER PRIMARY KEY, name TEXT NOT NULL, parameters TEXT NOT NULL,
  life TEXT NOT NULL, in_group INTEGER, starter INTEGER) STRICT;
CREATE TABLE vars (agent INTEGER, name TEXT, value TEXT NOT NULL,
  PRIMARY KEY (agent, name)) STRICT, WITHOUT ROWID;
CREATE TABLE facts (agent INTEGER, age INTEGER, name TEXT NOT NULL, value TEXT NOT NULL,
  expires INTEGER, holder TEXT, since INTEGER, until INTEGER,
  PRIMARY KEY (agent, age)) STRICT, WITHOUT ROWID;
CREATE TABLE rules (agent INTEGER, position INTEGER, rule TEXT NOT NULL,
  PRIMARY KEY (agent, position)) STRICT, WITHOUT ROWID;
CREATE TABLE interests (agent INTEGER, source TEXT, terms TEXT, mirrored INTEGER NOT NULL,
  PRIMARY KEY (agent, source, terms)) STRICT, WITHOUT ROWID;
CREATE TABLE work (agent INTEGER, serial INTEGER, sort TEXT NOT NULL, name TEXT NOT NULL,
  sender TEXT, value TEXT, due INTEGER,
  PRIMARY KEY (agent, serial)) STRICT, WITHOUT ROWID;
CREATE TRIGGER remove_agent AFTER DELETE ON agents BEGIN
  DELETE FROM vars WHERE agent = old.agent;
  DELETE FROM facts WHERE agent = old.agent;
  DELETE FROM rules WHERE agent = old.agent;
  DELETE FROM interests WHERE agent = old.agent;
  DELETE FROM work WHERE agent = old.agent;
END;
";

/// Only the file of a node has these.
const NODE_TABLES: &str = "
CREATE TABLE IF NOT EXISTS node (one INTEGER PRIMARY KEY, standing TEXT NOT NULL) STRICT;
CREATE TABLE IF NOT EXISTS outbox (number INTEGER PRIMARY KEY, subject TEXT NOT NULL,
  payload BLOB NOT NULL, continues INTEGER NOT NULL) STRICT;
CREATE TABLE IF NOT EXISTS notices (key TEXT PRIMARY KEY, notice TEXT NOT NULL) STRICT;
CREATE TRIGGER IF NOT EXISTS leave_community AFTER DELETE ON node BEGIN
  DELETE FROM outbox;
  DELETE FROM notices;
END;
";

/// Reads and writes each table: its name, its order, and the record whose fields are its columns.
macro_rules! tables {
    ($($table:ident by $order:literal: $record:ident { $($field:ident),* })*) => {
        fn read(connection: &Connection) -> Result<Rows> {
            Ok(Rows { $($table: {
                let select = concat!("SELECT * FROM ", stringify!($table), " ORDER BY ", $order);
                let record = |row: &rusqlite::Row| {
                    let mut columns = 0_usize..;
                    Ok($record { $($field: row.get(columns.next().unwrap_or_default())?),* })
                };
                connection.prepare(select)?.query_map([], record)?.collect::<Result<_>>()?
            }),* })
        }

        fn write(transaction: &Transaction, rows: &Rows) -> Result<()> {
            $(if !rows.$table.is_empty() {
                let blanks = [$(stringify!($field)),*].map(|_| "?").join(", ");
                // A row that is replaced does not count as deleted, so an agent keeps what it holds.
                let mut insert = transaction.prepare(&format!("REPLACE INTO {} VALUES ({blanks})", stringify!($table)))?;
                for record in &rows.$table {
                    insert.execute(params![$(record.$field),*])?;
                }
            })*
            Ok(())
        }
    };
}

tables! {
    counters by "name": CounterRow { name, value }
    triggers by "rowid": TriggerRow { kind, name, form }
    agents by "agent": AgentRow { agent, name, parameters, life, group, starter }
    vars by "agent, name": VarRow { agent, name, value }
    facts by "agent, age": FactRow { agent, age, name, value, expires, holder, since, until }
    rules by "agent, position": RuleRow { agent, position, rule }
    interests by "agent, source, terms": InterestRow { agent, source, terms, mirrored }
    work by "agent, serial": WorkRow { agent, serial, sort, name, sender, value, due }
}

/// Locked for as long as it is open. Nothing is written to it before the first commit.
pub struct StateFile {
    connection: Connection,
    is_new: bool,
}

impl From<rusqlite::Error> for Unusable {
    fn from(error: rusqlite::Error) -> Unusable {
        match error.sqlite_error_code() {
            Some(ErrorCode::DatabaseBusy) => Unusable::InUse,
            Some(ErrorCode::NotADatabase) => Unusable::Foreign,
            Some(ErrorCode::CannotOpen) => Unusable::Other("it cannot be opened for writing".into()),
            _ => Unusable::Other(error.to_string()),
        }
    }
}

impl StateFile {
    /// Makes the file if there is none.
    pub fn open(path: &Path) -> Result<(StateFile, Rows), Unusable> {
        // SQLite gives some relative names, such as `:memory:`, a meaning of their own.
        let path = std::path::absolute(path).map_err(|error| Unusable::Other(error.to_string()))?;
        if path.is_dir() {
            return Err(Unusable::Other("it is a folder".into()));
        }
        if !path.parent().is_some_and(Path::is_dir) {
            return Err(Unusable::Other("its folder does not exist".into()));
        }
        let connection = Connection::open(&path)?;
        if connection.is_readonly("main")? {
            return Err(Unusable::Other("it is read-only".into()));
        }
        // Closing would fold the log that a crash has left into the file, even if the state is refused.
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, log_of(&path).exists())?;
        connection.busy_timeout(LOCK_WAIT)?;
        connection
            .execute_batch("PRAGMA locking_mode = EXCLUSIVE; PRAGMA synchronous = FULL; BEGIN EXCLUSIVE")?;
        let header = |name| connection.pragma_query_value(None, name, |row| row.get::<_, i32>(0));
        let is_new = header("application_id")? == 0 && header("schema_version")? == 0;
        let rows = match (header("application_id")?, header("user_version")?) {
            // SQLite takes a file of one byte for an empty one.
            _ if is_new && path.metadata().is_ok_and(|file| file.len() == 1) => {
                return Err(Unusable::Foreign);
            }
            _ if is_new => Rows::default(),
            (APPLICATION, VERSION) => read(&connection)?,
            (APPLICATION, version) => return Err(Unusable::Version { found: version, known: VERSION }),
            _ => return Err(Unusable::Foreign),
        };
        // In this locking mode, the lock outlasts the transaction.
        connection.execute_batch("ROLLBACK")?;
        Ok((StateFile { connection, is_new }, rows))
    }

    /// What it holds of a node, if it has been one.
    pub fn share(&self) -> Result<Option<Entry>, Unusable> {
        let connection = &self.connection;
        if !connection.table_exists(None, "node")? {
            return Ok(None);
        }
        let standing = connection.query_row("SELECT standing FROM node", [], |row| row.get(0));
        let Some(standing) = standing.optional()? else { return Ok(None) };
        let payload = |row: &rusqlite::Row| {
            let number = row.get::<_, i64>(0)? as u64;
            Ok(Payload { number, subject: row.get(1)?, bytes: row.get(2)?, continues: row.get(3)? })
        };
        let mut outbox = connection.prepare("SELECT * FROM outbox ORDER BY number")?;
        let mut notices = connection.prepare("SELECT * FROM notices ORDER BY rowid")?;
        Ok(Some(Entry {
            standing,
            outbox: outbox.query_map([], payload)?.collect::<Result<_>>()?,
            published: 0,
            notices: notices.query_map([], |row| row.try_into())?.collect::<Result<_>>()?,
        }))
    }

    /// Returns once the changes are on the disk.
    pub fn commit(&mut self, changes: &Changes, entry: Option<&Entry>) -> Result<(), Unusable> {
        if changes.is_first {
            self.connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, false)?;
            self.connection.pragma_update(None, "journal_mode", "WAL")?;
        }
        let transaction = self.connection.transaction()?;
        if std::mem::take(&mut self.is_new) {
            transaction.execute_batch(TABLES)?;
            transaction.pragma_update(None, "application_id", APPLICATION)?;
            transaction.pragma_update(None, "user_version", VERSION)?;
        }
        if changes.is_first {
            transaction.execute_batch("DELETE FROM triggers; DELETE FROM interests; DELETE FROM work")?;
        }
        remove(&transaction, "agents WHERE agent = ?", changes.removed_agents.iter().map(|&agent| [agent]))?;
        remove(&transaction, "facts WHERE agent = ? AND age = ?", changes.removed_facts.iter().copied())?;
        remove(&transaction, "work WHERE agent = ? AND serial = ?", changes.removed_work.iter().copied())?;
        write(&transaction, &changes.written)?;
        if let Some(entry) = entry {
            if changes.is_first {
                transaction.execute_batch(NODE_TABLES)?;
            }
            write_entry(&transaction, entry)?;
        }
        Ok(transaction.commit()?)
    }
}

fn write_entry(transaction: &Transaction, entry: &Entry) -> Result<()> {
    transaction.execute("REPLACE INTO node VALUES (1, ?)", [&entry.standing])?;
    transaction.execute("DELETE FROM outbox WHERE number <= ?", [entry.published as i64])?;
    let mut post = transaction.prepare("INSERT INTO outbox VALUES (?, ?, ?, ?)")?;
    for Payload { number, subject, bytes, continues } in &entry.outbox {
        post.execute(params![*number as i64, subject, bytes, continues])?;
    }
    for (key, notice) in &entry.notices {
        match notice {
            Some(notice) => transaction.execute("REPLACE INTO notices VALUES (?, ?)", [key, notice])?,
            None => transaction.execute("DELETE FROM notices WHERE key = ?", [key])?,
        };
    }
    Ok(())
}

fn remove(
    transaction: &Transaction,
    rows: &str,
    keys: impl ExactSizeIterator<Item: rusqlite::Params>,
) -> Result<()> {
    if keys.len() > 0 {
        let mut delete = transaction.prepare(&format!("DELETE FROM {rows}"))?;
        for key in keys {
            delete.execute(key)?;
        }
    }
    Ok(())
}

/// Where SQLite keeps the commits that it has yet to fold into the file.
fn log_of(path: &Path) -> PathBuf {
    let mut name = path.canonicalize().unwrap_or_else(|_| path.into()).into_os_string();
    name.push("-wal");
    name.into()
}
