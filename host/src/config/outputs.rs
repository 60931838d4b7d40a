//! The `[[output]]` tables.

use std::collections::HashSet;
use std::path::{Path, is_separator};

use super::reader::Reader;
use super::tree::Origin;
use super::values::{Parsed, choice, path, word};
use super::{Destination, Format, Output, file_pattern, kafka, sql};

const STDOUT: &str = "-";
const FORMATS: [(&str, Format); 4] =
    [("jsonl", Format::JsonLines), ("csv", Format::Csv), ("excel", Format::Excel), ("parquet", Format::Parquet)];
const FILE_KEYS: [&str; 2] = ["file", "format"];
const SQL_KEYS: [&str; 2] = ["table", "batch"];
const KAFKA_KEYS: [&str; 3] = ["topic", "key", "properties"];

/// Each output that is sound, and where it was written.
pub fn read(reader: &Reader<'_>, spider: &str, root: &Path) -> (Vec<Output>, Vec<Origin>) {
    let (mut names, mut has_stdout) = (HashSet::new(), false);
    let outputs = reader.each("output").into_iter().filter_map(|reader| {
        let output = one(&reader, spider, root)?;
        let named = reader.table.get("name");
        let is_stdout = matches!(output.destination, Destination::Stdout { .. });
        if is_stdout && has_stdout {
            reader.problem(reader.table, "file", "two outputs write to stdout; remove one");
        } else if !names.insert(output.name.clone()) {
            let why = format!("two outputs are known as {:?}; give each its own destination and `name`", output.name);
            reader.problem(named.unwrap_or(reader.table), if named.is_some() { "name" } else { "file" }, &why);
        }
        has_stdout |= is_stdout;
        Some((output, reader.table.get("file").unwrap_or(reader.table).origin.clone()))
    });
    outputs.unzip()
}

fn one(reader: &Reader<'_>, spider: &str, root: &Path) -> Option<Output> {
    let name = reader.optional("name", word);
    let items = reader.list("items", word);
    let (is_sql, is_kafka) = (reader.node("sql").is_some(), reader.node("kafka").is_some());
    if is_sql {
        refuse(reader, &["kafka"], "doesn't go with `sql`; give each an [[output]] of its own");
    } else {
        refuse(reader, &SQL_KEYS, "needs `sql`, the database's URL");
    }
    if !is_kafka {
        refuse(reader, &KAFKA_KEYS, "is for Kafka; name the brokers in output.kafka");
    }
    if is_sql || is_kafka {
        refuse(reader, &FILE_KEYS, "is for a file; give the file an [[output]] of its own");
    }
    let (destination, default_name) = if is_sql {
        sql::read(reader, spider, &items, root).map(|(table, name)| (Destination::Sql(table), name))?
    } else if is_kafka {
        kafka::read(reader, spider, root).map(|(kafka, name)| (Destination::Kafka(kafka), name))?
    } else {
        file(reader, spider, root)?
    };
    Some(Output { name: name.unwrap_or(default_name), items: (!items.is_empty()).then_some(items), destination })
}

fn refuse(reader: &Reader<'_>, keys: &[&str], why: &str) {
    for key in keys {
        if let Some(node) = reader.node(key) {
            reader.problem(node, key, why);
        }
    }
}

/// The destination, and the name that it has by default.
fn file(reader: &Reader<'_>, spider: &str, root: &Path) -> Option<(Destination, String)> {
    let format = reader.optional("format", choice(&FORMATS));
    let has_format = reader.table.get("format").is_some();
    let (file, format) = match reader.node("file") {
        Some(_) => reader.optional("file", |text| {
            let file = file_name(text)?;
            let format = if has_format { format } else { Some(format_of(&file)?) };
            if file == STDOUT && format == Some(Format::Parquet) {
                return Err("is stdout, which can't take Parquet; name a folder, such as items.parquet".into());
            }
            Ok((file, format))
        })?,
        None => (format!("out/{spider}.{}", extension(format)), format),
    };
    let format = format.unwrap_or(Format::JsonLines);
    let destination = if file == STDOUT {
        Destination::Stdout { format }
    } else {
        Destination::File { path: path(root, &file), format }
    };
    Some((destination, file))
}

fn extension(format: Option<Format>) -> &'static str {
    match format {
        None | Some(Format::JsonLines) => "jsonl",
        Some(Format::Csv | Format::Excel) => "csv",
        Some(Format::Parquet) => "parquet",
    }
}

fn file_name(text: &str) -> Parsed<String> {
    let file = word(text)?;
    if file.ends_with(is_separator) || Path::new(&file).file_name().is_none() {
        return Err("is a folder; add a file's name, such as items.jsonl".into());
    }
    file_pattern::check(&file).map(|()| file)
}

fn format_of(file: &str) -> Parsed<Format> {
    match Path::new(&file.to_lowercase()).extension().and_then(|extension| extension.to_str()) {
        None | Some("jsonl" | "ndjson" | "jl") => Ok(Format::JsonLines),
        Some("csv") => Ok(Format::Csv),
        Some("parquet") => Ok(Format::Parquet),
        Some(_) => {
            Err("has an extension of no known format; use .jsonl, .csv or .parquet, or set output.format".into())
        }
    }
}
