//! A table in MySQL, MariaDB, PostgreSQL or SQLite. Every write is an upsert, so a batch that comes again adds nothing.

mod cell;
mod design;
mod link;
mod table;
#[cfg(test)]
mod tests;
mod upsert;

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use parking_lot::Mutex;
use tokio::runtime::Handle;

use self::design::Design;
use self::link::{Fault, Link};
use self::table::Table;
use self::upsert::Upsert;
use super::{Output, Written};
use crate::config::{SqlTable, Usage};
use crate::schema::{ItemType, Members};
use crate::store::Item;

/// After this long a write reports how far it got, so that progress is kept and the host can stop.
const STINT: Duration = Duration::from_secs(3);

pub struct SqlOutput {
    config: SqlTable,
    design: Design,
    link: Mutex<Option<Link>>,
    has_begun: AtomicBool,
}

impl SqlOutput {
    pub fn new(name: &str, config: &SqlTable, item: &ItemType) -> Result<Self> {
        let design = Design::new(config.url.dialect(), &config.table, item);
        let design = design.map_err(|problem| Usage(format!("output {name}: {problem}")))?;
        Ok(Self { config: config.clone(), design, link: Mutex::default(), has_begun: AtomicBool::new(false) })
    }

    async fn rehearse(&self) -> Result<()> {
        if let Some(file) = self.config.url.file().filter(|file| !file.exists()) {
            let file = std::path::absolute(file)?;
            let folder = file.ancestors().find(|folder| folder.exists()).unwrap_or(&file);
            return tempfile::tempfile_in(folder).map(drop).with_context(|| format!("can't create {}", file.display()));
        }
        let mut link = Link::open(&self.config.url).await?;
        let table = Table::describe(&mut link, &self.config.table).await?;
        if let Some(change) = self.design.next_change(&table, &[])? {
            link.rehearse_change(&change).await.with_context(|| self.cannot_change(&table))?;
        }
        if let Some(column) = self.design.identity(&table).and_then(|identity| identity.columns.first().copied()) {
            let (name, column) = (&self.design.quoted, self.design.dialect.quote(&column.name));
            link.rehearse(&format!("INSERT INTO {name} ({column}) SELECT {column} FROM {name} WHERE 1 = 0")).await?;
            link.rehearse(&format!("UPDATE {name} SET {column} = {column} WHERE 1 = 0")).await?;
        }
        Ok(())
    }

    fn cannot_change(&self, table: &Table) -> String {
        format!("can't {} the table `{}`", if table.exists() { "add a column to" } else { "create" }, self.config.table)
    }

    /// Gives the table a column for each declared field and for each of `names`. It is looked at anew for each write,
    /// since its owner may change it at any time.
    async fn prepare(&self, link: &mut Link, names: &[&str]) -> Result<Table> {
        let mut last: Option<(String, Result<(), Fault>)> = None;
        loop {
            let table = Table::describe(link, &self.config.table).await?;
            let Some(change) = self.design.next_change(&table, names)? else { return Ok(table) };
            // A change that failed is no matter if another node has just made it.
            if let Some((_, outcome)) = last.take().filter(|(tried, _)| *tried == change) {
                outcome.with_context(|| self.cannot_change(&table))?;
                anyhow::bail!("{}: it is hidden from this user", self.cannot_change(&table));
            }
            let outcome = link.run(&change).await;
            last = Some((change, outcome));
        }
    }

    /// `written` tells how far it got, even after an error. The link is kept only if all went well.
    async fn deliver(&self, kept: &mut Option<Link>, items: &[Item], written: &mut Written) -> Result<()> {
        let mut link = match kept.take() {
            Some(link) => link,
            None => {
                self.create_file()?;
                Link::open(&self.config.url).await?
            }
        };
        let parse = |item| serde_json::from_str::<Members>(item).context("an item is not a JSON object");
        // Items of an older schema have other fields, and get statements of their own.
        let first = items.first().map(|item| parse(&item.json)).transpose()?.unwrap_or(Members(Vec::new()));
        let names: Vec<&str> = first.0.iter().map(|(name, _)| &**name).collect();
        let table = self.prepare(&mut link, &names).await?;
        let mut upsert = Upsert::new(&self.design, &table, &names, link.most_bytes)?;

        let began = Instant::now();
        'batches: for batch in items.chunks(self.config.batch) {
            let (start, mut rows) = (written.items, Vec::with_capacity(batch.len()));
            for item in batch {
                let Members(members) = parse(&item.json)?;
                if !members.iter().map(|(name, _)| name).eq(&names) {
                    break;
                }
                rows.push(upsert.row(&members, &item.label.id));
            }
            // A refused part is halved until the row at fault stands alone. The parts go in order, so the last wins.
            let mut parts = vec![&rows[..]];
            while let Some(part) = parts.pop().filter(|part| !part.is_empty()) {
                let mut refusal = None;
                match upsert.commit(&mut link, part.iter().flatten().collect()).await {
                    Ok(()) => {}
                    Err(Fault::Refused(why)) if part.len() == 1 => refusal = Some(why),
                    Err(Fault::Refused(_)) => {
                        let (front, back) = part.split_at(part.len() / 2);
                        parts.extend([back, front]);
                        continue;
                    }
                    Err(outage) => return Err(outage.into()),
                }
                for row in part {
                    let why = row.as_ref().err().cloned().or(refusal.take());
                    written.rejected.extend(why.map(|why| (written.items, why)));
                    written.items += 1;
                }
                if began.elapsed() > STINT {
                    break 'batches;
                }
            }
            if written.items < start + batch.len() {
                break;
            }
        }
        *kept = Some(link);
        Ok(())
    }

    fn create_file(&self) -> Result<()> {
        let Some(file) = self.config.url.file().filter(|file| !file.exists()) else { return Ok(()) };
        let create = || {
            file.parent().map(std::fs::create_dir_all).transpose()?;
            // Only SQLite may open it: closing a descriptor drops the locks that this process holds on the file.
            let created = rusqlite::Connection::open(file).map(drop);
            ensure!(created.is_ok(), "its folder can't be written to");
            Ok(())
        };
        create().with_context(|| format!("can't create {}", file.display()))
    }
}

impl Output for SqlOutput {
    /// SQLite too, whose lock another program may hold for a while.
    fn is_remote(&self) -> bool {
        true
    }

    fn check(&self) -> Result<()> {
        Handle::current().block_on(self.rehearse())
    }

    fn write(&self, items: &[Item], _mark: Option<&str>) -> Result<Written> {
        let (mut link, mut written, began) = (self.link.lock(), Written::default(), Instant::now());
        // The first write makes the table even for no items.
        if self.has_begun.swap(true, Ordering::Relaxed) && items.is_empty() {
            return Ok(written);
        }
        let was_kept = link.is_some();
        let mut outcome = Handle::current().block_on(self.deliver(&mut link, items, &mut written));
        // Servers close connections that have been idle, which is no outage.
        if outcome.is_err() && was_kept && written.items == 0 && began.elapsed() < STINT {
            outcome = Handle::current().block_on(self.deliver(&mut link, items, &mut written));
        }
        match outcome {
            Err(error) if written.items == 0 && !items.is_empty() => Err(error),
            // A fault that lasts is told by the next write that has items.
            _ => Ok(written),
        }
    }
}
