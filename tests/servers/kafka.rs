//! A real Apache Kafka broker on loopback, and Kafka's own Java tools to look at it with.

use std::io::Write;
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};

use crate::servers::{eventually, free_port};

pub struct Kafka {
    pub address: String,
    /// It ends the broker when its stdin closes, so also when the tests are killed.
    keeper: Child,
}

#[derive(Debug)]
pub struct Record {
    pub partition: u32,
    pub headers: String,
    pub key: String,
    pub value: serde_json::Value,
}

fn script() -> Command {
    let mut command = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../scripts/kafka"));
    // Nothing here runs for long enough to repay the optimising compiler.
    command.env("JDK_JAVA_OPTIONS", "-XX:TieredStopAtLevel=1");
    command
}

impl Kafka {
    /// `listeners` are added to the plain one, each behind a comma.
    pub fn start(listeners: &str, properties: &[&str]) -> Self {
        let [port, controller] = [free_port(), free_port()].map(|port| port.to_string());
        let listeners =
            format!("listeners=PLAINTEXT://127.0.0.1:{port},CONTROLLER://127.0.0.1:{controller}{listeners}");
        let mut command = script();
        command.args(["serve", &port, &controller, &listeners]).args(properties);
        let keeper = command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        let mut kafka = Self { address: format!("127.0.0.1:{port}"), keeper };
        eventually("Kafka listens", || {
            assert!(kafka.keeper.try_wait().unwrap().is_none(), "Kafka didn't start; scripts/test installs it");
            TcpStream::connect(&kafka.address).is_ok()
        });
        kafka
    }

    pub fn kill(&mut self) {
        writeln!(self.keeper.stdin.as_ref().unwrap(), "stop").unwrap();
        eventually("Kafka is gone", || TcpStream::connect(&self.address).is_err());
    }

    pub fn revive(&mut self) {
        writeln!(self.keeper.stdin.as_ref().unwrap(), "start").unwrap();
    }

    fn tool(&self, class: &str, arguments: &str) -> String {
        let mut command = script();
        command.args(["java", &format!("org.apache.kafka.tools.{class}"), "--bootstrap-server", &self.address]);
        let done = command.args(arguments.split_whitespace()).output().unwrap();
        assert!(done.status.success(), "{done:?}");
        String::from_utf8(done.stdout).unwrap()
    }

    /// `options` are those of `kafka-topics.sh`.
    pub fn create(&self, topic: &str, options: &str) {
        self.tool("TopicCommand", &format!("--create --topic {topic} {options}"));
    }

    pub fn records(&self, topic: &str) -> Vec<Record> {
        let ends = self.tool("GetOffsetShell", &format!("--topic {topic}"));
        let count: usize = ends.lines().map(|line| line.rsplit(':').next().unwrap().parse::<usize>().unwrap()).sum();
        let shown = "--property print.partition=true --property print.headers=true --property print.key=true";
        let arguments = format!("--topic {topic} --from-beginning --max-messages {count} --timeout-ms 30000 {shown}");
        let record = |line: &str| {
            let parts: Vec<_> = line.strip_prefix("Partition:").unwrap().splitn(4, '\t').collect();
            let (partition, value) = (parts[0].parse().unwrap(), serde_json::from_str(parts[3]).unwrap());
            Record { partition, headers: parts[1].into(), key: parts[2].into(), value }
        };
        self.tool("consumer.ConsoleConsumer", &arguments).lines().map(record).collect()
    }
}

impl Drop for Kafka {
    fn drop(&mut self) {
        // This closes its stdin first.
        let _ = self.keeper.wait();
    }
}
