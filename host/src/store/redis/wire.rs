//! The store's records as the scripts take and give them. `prelude.lua` describes the layouts.

use anyhow::{Context, Result};
use jiff::Timestamp;
use redis::ScriptInvocation;

use crate::store::{
    Commit, Counts, End, Entry, Fingerprint, Item, KeptFailure, Note, Position, Run, Standing, Verdict,
};

/// The length of the id that an entry has while it is in the queue.
pub const ID_LENGTH: usize = 13;

const DAMAGED: &str = "a record in Redis is damaged";

pub fn pack(entry: &Entry, task: &str) -> Vec<u8> {
    let mut bytes = format!("{}\0{:08x}", entry.lane, i32::MAX.abs_diff(entry.priority)).into_bytes();
    bytes.push(entry.fingerprint.is_some().into());
    bytes.extend(entry.fingerprint.iter().flat_map(|fingerprint| fingerprint.0.to_be_bytes()));
    bytes.extend_from_slice(task.as_bytes());
    bytes
}

pub fn unpack(bytes: &[u8], id_length: usize) -> Result<Entry> {
    let ([lane], rest) = fields(bytes)?;
    let (rank, rest) = rest.split_at_checked(8).context(DAMAGED)?;
    let (fingerprint, task) = match rest.get(id_length..).and_then(<[u8]>::split_first).context(DAMAGED)? {
        (0, task) => (None, task),
        (_, rest) => rest
            .split_first_chunk()
            .map(|(bytes, task)| (Some(Fingerprint(u128::from_be_bytes(*bytes))), task))
            .context(DAMAGED)?,
    };
    let priority = i32::MAX.wrapping_sub_unsigned(u32::from_str_radix(str::from_utf8(rank)?, 16)?);
    Ok(Entry { lane: lane.to_owned(), priority, fingerprint, due: None, task: str::from_utf8(task)?.to_owned() })
}

/// The first fields of a record, each of which ends in NUL, and the rest.
fn fields<const N: usize>(mut bytes: &[u8]) -> Result<([&str; N], &[u8])> {
    let mut fields = [""; N];
    for field in &mut fields {
        let end = memchr::memchr(0, bytes).context(DAMAGED)?;
        (*field, bytes) = (str::from_utf8(&bytes[..end])?, &bytes[end + 1..]);
    }
    Ok((fields, bytes))
}

fn optional(value: Option<&str>) -> String {
    value.map_or_else(|| "\0".to_owned(), |value| format!("\x01{value}"))
}

fn due(entry: &Entry) -> i64 {
    entry.due.map_or(0, Timestamp::as_millisecond)
}

pub fn put_notes(call: &mut ScriptInvocation, notes: &[Note]) {
    call.arg(notes.len());
    for Note { session, key, order, value } in notes {
        call.arg(format!("{session}\0{key}")).arg(order).arg(optional(value.as_deref()));
    }
}

pub fn put_commit(call: &mut ScriptInvocation, commit: &Commit) {
    let Commit { lease, end, harvest } = commit;
    call.arg(lease.token);
    match end {
        End::Done { landing: Some(landing), .. } => call.arg("landed").arg(1).arg(&landing.0.to_be_bytes()[..]),
        End::Retry(again) | End::Postponed(again) => {
            call.arg("again").arg(2).arg(pack(again, &again.task)).arg(due(again))
        }
        End::Failed(failure) => call
            .arg("failed")
            .arg(3)
            .arg(&*failure.reason.label())
            .arg(&failure.message)
            .arg(pack(&lease.entry, &failure.task)),
        End::Done { .. } | End::Skipped(_) => call.arg("").arg(0),
    };
    for values in [&harvest.reads, &harvest.writes] {
        call.arg(values.len());
        for (key, value) in values {
            call.arg(key).arg(optional(value.as_deref()));
        }
    }
    call.arg(harvest.entries.len());
    for entry in &harvest.entries {
        call.arg(pack(entry, &entry.task)).arg(due(entry));
    }
    call.arg(harvest.items.len());
    for item in &harvest.items {
        let change =
            item.change.map(|change| [&change.key.0.to_be_bytes()[..], &change.content.to_be_bytes()].concat());
        call.arg(item.head()).arg(&item.json).arg(change.unwrap_or_default());
    }
    put_notes(call, &harvest.notes);
    let mut counts = Counts::default();
    counts.tally(commit, &Verdict::Accepted);
    call.arg(counts.iter().count());
    for (group, detail, amount) in counts.iter() {
        call.arg([group.name(), detail].join(" ")).arg(amount);
    }
}

/// A note, and the node that wrote it.
pub fn note<'a>(field: &[u8], record: &'a [u8]) -> Result<(Note, &'a str)> {
    let (([session], key), ([order, node], value)) = (fields(field)?, fields(record)?);
    let value = value.strip_prefix(b"\x01").map(|value| String::from_utf8(value.to_vec())).transpose()?;
    Ok((Note { session: session.to_owned(), key: str::from_utf8(key)?.to_owned(), order: order.parse()?, value }, node))
}

pub fn item(record: &[u8], bytes: f64) -> Result<(Position, Item)> {
    let ([items, head], json) = fields(record)?;
    let item = Item::from_head(head, str::from_utf8(json)?.to_owned())?;
    Ok((Position { items: items.parse()?, bytes: bytes as u64 }, item))
}

pub fn failure(record: &[u8]) -> Result<KeptFailure> {
    let ([run, at, reason, length], rest) = fields(record)?;
    let (rest, id) = rest.split_at(memchr::memrchr(0, rest).context(DAMAGED)?);
    let (message, entry) = rest.split_at_checked(length.parse()?).context(DAMAGED)?;
    Ok(KeptFailure {
        id: str::from_utf8(&id[1..])?.parse()?,
        run: run.parse()?,
        at: Timestamp::from_millisecond(at.parse()?)?,
        reason: reason.to_owned(),
        message: str::from_utf8(message)?.to_owned(),
        task: unpack(entry, 0)?.task,
    })
}

pub fn run(parts: Vec<String>) -> Result<Run> {
    let ([id, started, ended, cut], counters) = parts.split_first_chunk().context(DAMAGED)?;
    let mut counts = Counts::default();
    for [counter, amount] in counters.as_chunks().0 {
        let (group, detail) = counter.split_once(' ').context(DAMAGED)?;
        counts.add_named(group, detail.to_owned(), amount.parse()?);
    }
    let (started, cut) =
        (Timestamp::from_millisecond(started.parse()?)?, Some(cut.clone()).filter(|cut| !cut.is_empty()));
    Ok(Run { id: id.parse()?, started, ended: time(ended.parse()?)?, cut, counts })
}

pub type RawStanding = (i64, i64, i64, bool, bool, bool);

pub fn standing((now, since, seeded_end, has_work, is_paused, is_superseded): RawStanding) -> Result<Standing> {
    let (now, since) = (Timestamp::from_millisecond(now)?, Timestamp::from_millisecond(since)?);
    Ok(Standing { now, since, seeded_end: time(seeded_end)?, has_work, is_paused, is_superseded })
}

/// The scripts have 0 for no time.
fn time(millisecond: i64) -> Result<Option<Timestamp>> {
    Ok((millisecond != 0).then(|| Timestamp::from_millisecond(millisecond)).transpose()?)
}
