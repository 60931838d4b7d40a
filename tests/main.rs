//! The built program, run as its users run it, against servers on loopback.

mod servers;
mod support;

mod authoring;
mod bodies;
mod budgets;
mod crawling;
mod durability;
mod examples;
mod feeding;
mod files;
mod incremental;
mod items;
mod kafka;
mod logs;
mod nodes;
mod outputs;
mod politeness;
mod proxies;
mod queries;
mod redirects;
mod redis_connections;
mod reload;
mod requests;
mod robots;
mod sandbox;
mod schedules;
mod sessions;
mod sitemaps;
mod sources;
mod spiders;
mod state;
mod text;
mod tls;
mod tools;
mod topologies;
