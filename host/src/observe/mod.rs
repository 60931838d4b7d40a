//! What a spider tells its operator: logs, what it has lately seen, and the words for a run's counters.

mod channels;
mod fill;
mod logs;
mod recent;
mod summary;
mod text;

pub use fill::{Fill, RUNS_COMPARED, Shape, count_fill, falls};
pub(crate) use logs::log;
pub use logs::{Captured, Logs, is_spider_channel};
pub use recent::{Glimpse, ITEMS as RECENT_ITEMS, NODE, Pulse, Recent};
pub use summary::{Clues, account, likely_cause, progress};
pub use text::{counted, printable, shortened, shown_json};
