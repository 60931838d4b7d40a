//! The built program, run as its users run it, against servers on loopback.

mod support;

mod authoring;
mod crawling;
mod durability;
mod logs;
mod outputs;
mod sandbox;
mod spiders;
