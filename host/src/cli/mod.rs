//! The command line: arguments, progress and messages.

pub mod author;
