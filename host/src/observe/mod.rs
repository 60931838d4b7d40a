//! What a spider tells its operator: logs and the words for a run's counters.

mod channels;
mod fill;
mod logs;
mod summary;
mod text;

pub use fill::{Fill, count_fill, falls};
pub(crate) use logs::log;
pub use logs::{Captured, Logs, is_spider_channel};
pub use summary::{Clues, account, likely_cause, progress};
pub use text::{counted, printable, shortened};
