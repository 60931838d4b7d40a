//! Tasks into the queue and out of it: the seen set, leases and commits.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;

use super::ledger::Ledger;
use crate::problem::Reason;
use crate::store::{Commit, End, Entry, Fingerprint, Grant, Group, Lease, Verdict, Want};

/// How many delayed or pushed tasks one lease moves to the queue, which bounds its time and memory.
const PROMOTIONS: i64 = 1000;

impl Ledger<'_> {
    /// Queues an entry unless the run has seen it.
    pub fn admit(&mut self, entry: &Entry) -> Result<()> {
        let is_new = entry.fingerprint.map_or(Ok(true), |fingerprint| self.see(fingerprint))?;
        if entry.is_request() {
            let (group, detail) =
                if is_new { (Group::Queued, "".into()) } else { (Group::Links, Reason::Duplicate.label()) };
            self.counts.add(group, detail, 1);
        }
        if is_new { self.enqueue(entry) } else { Ok(()) }
    }

    pub fn enqueue(&mut self, entry: &Entry) -> Result<()> {
        self.totals.last_task += 1;
        self.weigh(entry, 1);
        let Entry { lane, fingerprint, task, .. } = entry;
        let (id, rank) = (self.totals.last_task, rank(entry));
        match entry.due {
            None => self.make_due(lane, rank, id, *fingerprint, task),
            Some(due) => {
                let row = (due.as_millisecond(), id, lane, rank, fingerprint, task);
                self.execute("INSERT INTO waiting VALUES (?, ?, ?, ?, ?, ?)", row).map(drop)
            }
        }
    }

    fn make_due(&mut self, lane: &str, rank: i64, id: i64, fingerprint: Option<Fingerprint>, task: &str) -> Result<()> {
        self.execute("INSERT INTO queue VALUES (?, ?, ?, ?, ?)", (lane, rank, id, fingerprint, task))?;
        self.lanes.offer(lane, rank);
        Ok(())
    }

    /// Counts an entry into the queue's totals, or with -1 out of them.
    fn weigh(&mut self, entry: &Entry, sign: i64) {
        self.totals.tasks += sign;
        self.totals.requests += sign * i64::from(entry.is_request());
        self.totals.task_bytes += sign * entry.task.len() as i64;
    }

    pub fn lease(&mut self, want: Want) -> Result<Grant> {
        let (notes, is_rewound) = (if self.lanes.has_notes { Vec::new() } else { self.notes()? }, !self.lanes.loaded);
        self.lanes.has_notes = true;
        if is_rewound {
            self.load_lanes()?;
        }
        let is_over = self.totals.run != want.run as i64 || self.active_run()?.is_none();
        let (is_paused, session_resets): (bool, i64) = self.row("SELECT paused, session_resets FROM control", [])?;
        let tasks = if is_over || is_paused { 0 } else { want.tasks };
        self.promote()?;
        let sql = "SELECT coalesce(sum(amount), 0) FROM counts WHERE run = ? AND name = ? AND detail = ''";
        let pages_done = self.value::<i64>(sql, (self.totals.run, Group::Done.name()))? as u64;
        let pages_left =
            want.max_pages.map_or(u64::MAX, |max| max.saturating_sub(pages_done + self.lanes.leased() as u64));
        let wanted = tasks.min(usize::try_from(pages_left).unwrap_or(usize::MAX));
        if wanted > 0 {
            self.take_inbox()?;
        }

        let (mut leases, mut full) = (Vec::new(), Vec::new());
        while leases.len() < wanted
            && let Some((lane, rank)) = self.lanes.next()
        {
            match want.per_lane.saturating_sub(self.lanes.leased_in(&lane)) {
                0 => full.push((lane, rank)),
                room => self.lend_from(&lane, room.min(wanted - leases.len()), &mut leases)?,
            }
        }
        for (lane, rank) in full {
            self.lanes.offer(&lane, rank);
        }

        let next_due: Option<i64> = self.value("SELECT min(due) FROM waiting", [])?;
        Ok(Grant {
            leases,
            queued: self.totals.tasks as u64 + self.value::<bool>("SELECT EXISTS (SELECT 1 FROM inbox)", [])? as u64,
            state_bytes: self.totals.state_bytes as u64,
            session_resets: session_resets as u64,
            is_over,
            is_paused,
            is_superseded: false,
            is_rewound,
            queue_bytes: self.totals.task_bytes as u64,
            backlog_bytes: self.backlog_bytes()?,
            pages_done,
            notes,
            next_due: next_due
                .map(|due| Duration::from_millis((due - Timestamp::now().as_millisecond()).max(0) as u64)),
        })
    }

    /// Hops from lane to lane through the index, so a queue of any length opens at once.
    fn load_lanes(&mut self) -> Result<()> {
        let mut head: Vec<(String, i64)> = self.rows("SELECT lane, rank FROM queue ORDER BY lane, rank LIMIT 1", [])?;
        while let Some((lane, rank)) = head.pop() {
            self.lanes.offer(&lane, rank);
            head = self.rows("SELECT lane, rank FROM queue WHERE lane > ? ORDER BY lane, rank LIMIT 1", [lane])?;
        }
        self.lanes.loaded = true;
        Ok(())
    }

    fn promote(&mut self) -> Result<()> {
        let sql = "SELECT * FROM waiting WHERE due <= ? ORDER BY due, id LIMIT ?";
        let rows: Vec<(i64, i64, String, i64, Option<Fingerprint>, String)> =
            self.rows(sql, (Timestamp::now().as_millisecond(), PROMOTIONS))?;
        for (due, id, lane, rank, fingerprint, task) in rows {
            self.execute("DELETE FROM waiting WHERE due = ? AND id = ?", (due, id))?;
            self.make_due(&lane, rank, id, fingerprint, &task)?;
        }
        Ok(())
    }

    pub fn push(&self, entry: &Entry) -> Result<()> {
        let row = (&entry.lane, rank(entry), entry.fingerprint, &entry.task);
        self.execute("INSERT INTO inbox VALUES (NULL, ?, ?, ?, ?)", row).map(drop)
    }

    /// A pushed request is made whatever the seen set says, but keeps links to it from being followed.
    fn take_inbox(&mut self) -> Result<()> {
        let rows: Vec<(i64, String, i64, Option<Fingerprint>, String)> =
            self.rows("SELECT * FROM inbox ORDER BY id LIMIT ?", [PROMOTIONS])?;
        for (id, lane, rank, fingerprint, task) in rows {
            self.execute("DELETE FROM inbox WHERE id = ?", [id])?;
            fingerprint.map(|fingerprint| self.see(fingerprint)).transpose()?;
            self.admit(&Entry { lane, priority: -rank as i32, fingerprint: None, due: None, task })?;
        }
        Ok(())
    }

    /// Lends up to `room` of a lane's tasks, stopping where another lane has a more urgent one.
    fn lend_from(&mut self, lane: &Arc<str>, mut room: usize, leases: &mut Vec<Lease>) -> Result<()> {
        let rival = self.lanes.best_rank().unwrap_or(i64::MAX);
        let sql = "SELECT id, rank, fingerprint, task FROM queue WHERE lane = ? ORDER BY rank, id";
        let mut statement = self.connection.prepare_cached(sql)?;
        let mut rows = statement.query([&**lane])?;
        while let Some(row) = rows.next()? {
            let id = row.get(0)?;
            if self.lanes.is_leased(lane, id) {
                continue;
            }
            let rank: i64 = row.get(1)?;
            if room == 0 || rank > rival {
                self.lanes.offer(lane, rank);
                break;
            }
            room -= 1;
            let entry = Entry {
                lane: lane.to_string(),
                priority: -rank as i32,
                fingerprint: row.get(2)?,
                due: None,
                task: row.get(3)?,
            };
            leases.push(Lease { entry, id, token: self.lanes.lend(lane, id) });
        }
        Ok(())
    }

    pub fn commit(&mut self, commit: Commit) -> Result<Verdict> {
        let Lease { entry, id, token } = &commit.lease;
        if !self.lanes.holds(&entry.lane, *id, *token) {
            return Ok(Verdict::Stale);
        } else if !self.still_holds(&commit.harvest.reads)? {
            return Ok(Verdict::Conflict(commit.lease));
        }
        self.lanes.take_back(&entry.lane, *id);
        self.execute("DELETE FROM queue WHERE lane = ? AND rank = ? AND id = ?", (&entry.lane, rank(entry), id))?;
        self.weigh(entry, -1);
        // What an earlier run kept of this request is out of date.
        self.execute("DELETE FROM failures WHERE fingerprint = ?", [entry.fingerprint])?;

        let mut verdict = Verdict::Accepted;
        match &commit.end {
            End::Done { landing: Some(landing), .. } if !self.see(*landing)? => verdict = Verdict::Duplicate,
            End::Retry(again) | End::Postponed(again) => self.enqueue(again)?,
            End::Failed(failure) => self.keep_failure(self.totals.run, entry, failure)?,
            End::Done { .. } | End::Skipped(_) => {}
        }
        if verdict == Verdict::Accepted {
            commit.harvest.entries.iter().try_for_each(|entry| self.admit(entry))?;
            commit.harvest.items.iter().try_for_each(|item| self.post(item))?;
            commit.harvest.notes.iter().try_for_each(|note| self.save_note(note))?;
            commit.harvest.writes.iter().try_for_each(|(key, value)| self.save(key, value.as_deref()))?;
        }
        self.counts.tally(&commit, &verdict);
        Ok(verdict)
    }

    pub fn clear_queue(&mut self) -> Result<()> {
        self.connection.execute_batch("DELETE FROM queue; DELETE FROM waiting;")?;
        (self.totals.tasks, self.totals.requests, self.totals.task_bytes) = (0, 0, 0);
        self.totals.clearings += 1;
        Ok(())
    }
}

fn rank(entry: &Entry) -> i64 {
    -i64::from(entry.priority)
}
