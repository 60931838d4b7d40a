//! The SQL databases that outputs write to and sources read from: their URLs, their dialects, and connecting.

mod dialect;

use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use percent_encoding::percent_decode_str;
use sqlx::mysql::MySqlConnectOptions;
use sqlx::postgres::PgConnectOptions;
use sqlx::sqlite::SqliteConnectOptions;
use sqlx::{ConnectOptions, MySqlConnection, PgConnection, SqliteConnection};
use url::Url;

pub use self::dialect::{Affinity, Dialect, base_type, split_table};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// It is shown without its login and its options.
#[derive(Clone, PartialEq, Eq)]
pub struct DatabaseUrl(Place);

#[derive(Clone, PartialEq, Eq)]
enum Place {
    MySql(Url),
    Postgres(Url),
    Sqlite { written: String, path: PathBuf },
}

pub enum Connection {
    MySql(MySqlConnection),
    Postgres(PgConnection),
    Sqlite(SqliteConnection),
}

/// sqlx's three drivers share their methods' names but not their types.
macro_rules! on_each {
    ($any:expr, $connection:ident => $body:expr) => {
        match $any {
            $crate::database::Connection::MySql($connection) => $body,
            $crate::database::Connection::Postgres($connection) => $body,
            $crate::database::Connection::Sqlite($connection) => $body,
        }
    };
}
pub(crate) use on_each;

/// An error reads on from the value, as those of a config's other values do.
impl FromStr for DatabaseUrl {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (scheme, rest) = text.trim().split_once("://").unwrap_or_default();
        Ok(Self(match scheme.to_lowercase().as_str() {
            "mysql" | "mariadb" => Place::MySql(server::<MySqlConnectOptions>(text)?),
            "postgres" | "postgresql" => Place::Postgres(server::<PgConnectOptions>(text)?),
            "sqlite" if rest.contains('?') => return Err("has options, but a SQLite URL is only a path".into()),
            "sqlite" if rest.is_empty() || rest.ends_with('/') || rest.ends_with(":memory:") => {
                return Err("names no file; write one such as sqlite://items.db".into());
            }
            "sqlite" => {
                Place::Sqlite { written: rest.into(), path: (*percent_decode_str(rest).decode_utf8_lossy()).into() }
            }
            _ => return Err("must begin with mysql://, mariadb://, postgres:// or sqlite://".into()),
        }))
    }
}

fn server<Options: ConnectOptions>(text: &str) -> Result<Url, String> {
    const ENCODE: &str = "in a password, write / as %2F, ? as %3F and # as %23";
    let url = Url::parse(text.trim()).map_err(|error| format!("is not a URL ({error}); {ENCODE}"))?;
    if url.path().contains('@') || url.fragment().is_some() {
        return Err(format!("is ambiguous; {ENCODE}"));
    }
    if url.path().trim_matches('/').is_empty() {
        return Err("names no database; add one after the host, as in /shop".into());
    }
    Options::from_url(&url).map_err(|error| format!("has a bad option: {error}"))?;
    Ok(url)
}

impl DatabaseUrl {
    /// Takes a SQLite file's path as starting from `folder`.
    pub fn within(mut self, folder: &Path) -> Self {
        if let Place::Sqlite { path, .. } = &mut self.0 {
            *path = crate::config::path(folder, &path.to_string_lossy());
        }
        self
    }

    pub fn dialect(&self) -> Dialect {
        match self.0 {
            Place::MySql(_) => Dialect::MySql,
            Place::Postgres(_) => Dialect::Postgres,
            Place::Sqlite { .. } => Dialect::Sqlite,
        }
    }

    /// The file of a SQLite database.
    pub fn file(&self) -> Option<&Path> {
        if let Place::Sqlite { path, .. } = &self.0 { Some(path) } else { None }
    }

    /// The session speaks UTF-8 (utf8mb4) and is in UTC. A missing SQLite file is an error.
    pub async fn connect(&self) -> Result<Connection> {
        let connect = async {
            anyhow::Ok(match &self.0 {
                Place::MySql(url) => {
                    let options = MySqlConnectOptions::from_url(url)?.charset("utf8mb4").timezone("+00:00".to_owned());
                    Connection::MySql(options.disable_statement_logging().connect().await.map_err(plain)?)
                }
                // sqlx always asks PostgreSQL for UTF-8, UTC and ISO dates.
                Place::Postgres(url) => {
                    let options = PgConnectOptions::from_url(url)?.disable_statement_logging();
                    Connection::Postgres(options.connect().await.map_err(plain)?)
                }
                Place::Sqlite { path, .. } => {
                    let options = SqliteConnectOptions::new().filename(path).disable_statement_logging();
                    Connection::Sqlite(options.connect().await.map_err(plain)?)
                }
            })
        };
        let late = || anyhow!("no answer in {} s", CONNECT_TIMEOUT.as_secs());
        let connection = tokio::time::timeout(CONNECT_TIMEOUT, connect).await.unwrap_or_else(|_| Err(late()));
        connection.with_context(|| format!("can't connect to {self}"))
    }
}

/// The cause alone, which sqlx would tell twice.
pub fn plain(error: sqlx::Error) -> anyhow::Error {
    match error {
        sqlx::Error::Database(error) => anyhow!("{}", error.message()),
        sqlx::Error::Io(error) if error.kind() == std::io::ErrorKind::UnexpectedEof => {
            anyhow!("the server closed the connection")
        }
        sqlx::Error::Io(error) => error.into(),
        error => anyhow!("{error}"),
    }
}

impl fmt::Display for DatabaseUrl {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.0 {
            Place::MySql(url) | Place::Postgres(url) => {
                write!(f, "{}://{}", url.scheme(), &url[url::Position::BeforeHost..url::Position::AfterPath])
            }
            Place::Sqlite { written, .. } => write!(f, "sqlite://{written}"),
        }
    }
}

impl fmt::Debug for DatabaseUrl {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
