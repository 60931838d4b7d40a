//! Items on their way to a real Kafka broker, read back with the Java client.

use std::collections::BTreeSet;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use crate::support::{Authority, Kafka, Project, Record, Site, eventually, free_port, leaf, numbers, page, tree_page};

const PASSWORD: &str = "open-sesame";

/// A broker that creates no topics by itself, and has a second port that wants TLS and a login.
struct Shared {
    kafka: Kafka,
    secure_port: u16,
    certificate: String,
}

static SHARED: LazyLock<Shared> = LazyLock::new(|| {
    let (authority, secure_port) = (Authority::new(), free_port());
    authority.issue("IP:127.0.0.1", 2);
    let pem = |name| std::fs::read_to_string(authority.file(name)).unwrap();
    let login = "org.apache.kafka.common.security.plain.PlainLoginModule required";
    let properties = [
        "auto.create.topics.enable=false",
        "listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,SASL_SSL:SASL_SSL",
        "sasl.enabled.mechanisms=PLAIN",
        &format!("listener.name.sasl_ssl.plain.sasl.jaas.config={login} user_crawler=\"{PASSWORD}\";"),
        "ssl.keystore.type=PEM",
        &format!("ssl.keystore.key={}", pem("server.key").replace('\n', "\\n")),
        &format!("ssl.keystore.certificate.chain={}", pem("server.pem").replace('\n', "\\n")),
    ];
    let kafka = Kafka::start(&format!(",SASL_SSL://127.0.0.1:{secure_port}"), &properties);
    Shared { kafka, secure_port, certificate: pem("ca.pem") }
});

/// A site whose pages have these titles.
fn titled(titles: &[&str]) -> Site {
    let titles: Vec<String> = titles.iter().map(|title| title.to_string()).collect();
    Site::new(move |hit| match hit.target[1..].parse::<usize>() {
        Ok(index) => leaf(&titles[index]),
        Err(_) => page(&titles[0], (1..titles.len()).map(|index| format!("/{index}"))),
    })
}

fn to_topic(brokers: &str, topic: &str, rest: &str) -> String {
    format!("[[output]]\nkafka = {brokers:?}\ntopic = {topic:?}\n{rest}\n")
}

fn titles(records: &[Record]) -> Vec<String> {
    let mut titles: Vec<_> = records.iter().map(|record| record.value["title"].as_str().unwrap().to_owned()).collect();
    titles.sort();
    titles
}

#[test]
fn keys_land_on_the_java_clients_partitions_with_the_item_and_its_headers() {
    let (kafka, site, project) = (&SHARED.kafka, titled(&["21", "foobar", "abc"]), Project::new());
    kafka.create("keys", "--partitions 12");
    let outputs = [
        to_topic(&kafka.address, "keys", "key = 'title'"),
        to_topic(&kafka.address, "keys", "key = ['title', 'url']\nname = 'pairs'"),
    ];
    project.spider("s", "rules", &site.url, &outputs.concat()).run(&["check"]).exits(0);
    project.run(&["run", "--once"]).exits(0);

    let records = kafka.records("keys");
    let keyed = |key: &str| records.iter().find(|record| record.key == key).unwrap();
    assert_eq!(["21", "foobar", "abc"].map(|key| keyed(key).partition), [0, 6, 3]);
    assert_eq!(keyed("21").value, serde_json::json!({ "url": site.url, "title": "21" }));
    assert_eq!(keyed(&format!("[\"21\",{:?}]", site.url)).headers, keyed("21").headers);
    let headers = regex::Regex::new(r"^spider:s,type:\w+,id:[0-9a-f]{32}$").unwrap();
    assert!(records.len() == 6 && records.iter().all(|record| headers.is_match(&record.headers)), "{records:?}");
}

#[test]
fn an_item_that_is_too_large_is_set_aside_alone_and_can_be_retried() {
    let (large, huge) = ("l".repeat(20_000), "h".repeat(1_010_000));
    let (kafka, site, project) = (&SHARED.kafka, titled(&["a", "b", &large, "c", &huge, "d"]), Project::new());
    kafka.create("small", "--config max.message.bytes=10000");
    project.spider("s", "rules", &site.url, &to_topic(&kafka.address, "small", "name = 'bus'"));
    project.run(&["run", "--once"]).exits(1);
    project.run(&["failures", "s"]).prints("too large for Kafka");
    assert_eq!(titles(&kafka.records("small")), ["a", "b", "c", "d"]);

    kafka.create("roomy", "--config max.message.bytes=2000000");
    let roomy = to_topic(&kafka.address, "roomy", "name = 'bus'\nproperties.message.max.bytes = 2000000");
    project.spider("s", "rules", &site.url, &roomy).run(&["retry", "s"]).exits(0);
    project.run(&["run", "--once"]).exits(0);
    let retried = titles(&kafka.records("roomy"));
    assert!(retried.contains(&huge) && retried.contains(&large));
}

#[test]
fn tls_and_a_login_work_and_each_mistake_is_named_without_the_password() {
    let (shared, site, project) = (&*SHARED, Site::tree(3), Project::new());
    shared.kafka.create("secure", "");
    project.write("ca.pem", &shared.certificate);
    let run = |command: &[&str], topic: &str, password: &str, trust: &str| {
        let properties = format!(
            "[output.properties]\n'security.protocol' = 'SASL_SSL'\nsasl.mechanism = 'PLAIN'\n\
             sasl.username = 'crawler'\nsasl.password = '{password}'\n{trust}"
        );
        let output = to_topic(&format!("127.0.0.1:{}", shared.secure_port), topic, &properties);
        let done = project.spider("s", "rules", &site.url, &output).run(command);
        let shown = format!("{}{}", done.stdout, done.stderr);
        assert!(!shown.contains(password) && !shown.contains("rdkafka"), "{shown}");
        done
    };
    let trust = "ssl.ca.location = 'ca.pem'";
    run(&["check"], "secure", "wrong-word", trust).exits(1).says("Kafka refused the login");
    run(&["check"], "secure", PASSWORD, "").exits(1).says("certificate verify failed");
    run(&["check"], "absent", PASSWORD, trust).exits(1).says("Kafka has no topic `absent`");
    run(&["check"], "secure", PASSWORD, trust).exits(0).prints("password = \"***\"");
    run(&["run", "--once"], "secure", PASSWORD, trust).exits(0);
    assert_eq!(titles(&shared.kafka.records("secure")), numbers(3));
}

#[test]
fn items_wait_for_a_missing_topic_and_arrive_once_it_is_there() {
    let (kafka, site, project) = (&SHARED.kafka, Site::tree(20), Project::new());
    let host = project.spider("s", "rules", &site.url, &to_topic(&kafka.address, "late", "")).start(&["run"]);
    eventually("status says why", || project.run(&["status"]).stdout.contains("Kafka has no topic `late`"));
    kafka.create("late", "");
    eventually("the output recovers", || !project.run(&["status"]).stdout.contains("no topic"));
    drop(host);
    assert_eq!(titles(&kafka.records("late")), numbers(20));
}

#[test]
fn kills_of_the_host_and_of_the_broker_lose_nothing() {
    const PAGES: usize = 900;
    static SERVED_BELOW: AtomicUsize = AtomicUsize::new(PAGES - 1);
    let site = Site::new(|hit| {
        while hit.target[1..].parse().is_ok_and(|number: usize| number >= SERVED_BELOW.load(Ordering::SeqCst)) {
            std::thread::sleep(Duration::from_millis(20));
        }
        std::thread::sleep(Duration::from_millis(10));
        tree_page(hit, PAGES)
    });
    let (mut kafka, project) = (Kafka::start("", &["num.partitions=3"]), Project::new());
    let outputs = format!("{}[[output]]\nfile = 'out/s.jsonl'", to_topic(&kafka.address, "pages", "key = 'url'"));
    // This broker creates a topic at its first use.
    project.spider("s", "rules", &site.url, &outputs).run(&["check"]).exits(0);
    for pages in [150, 300, 450] {
        let _host = project.start(&["run", "--once"]);
        eventually("the crawl goes on", || site.hit_count() > pages);
    }
    let host = project.start(&["run", "--once"]);
    eventually("the crawl goes on", || site.hit_count() > 600);
    kafka.kill();
    SERVED_BELOW.store(PAGES, Ordering::SeqCst);
    host.finish().exits(1).says("Kafka can't be reached");
    assert_eq!(project.titles("s"), numbers(PAGES));
    project.run(&["status"]).prints("Kafka can't be reached");

    kafka.revive();
    let host = project.start(&["run"]);
    eventually("the output recovers", || !project.run(&["status"]).stdout.contains("can't be written"));
    drop(host);
    let records = kafka.records("pages");
    let mut arrived = titles(&records);
    arrived.dedup();
    assert_eq!(arrived, numbers(PAGES));
    // The last host may have begun a second run, whose items are new ones.
    let ids: BTreeSet<_> = records.iter().map(|record| &record.headers).collect();
    assert!((PAGES..=site.hit_count()).contains(&ids.len()));
}

#[test]
fn settings_that_are_wrong_or_would_lose_items_are_refused_at_load() {
    let (brokers, project) = (format!("127.0.0.1:{}", free_port()), Project::new());
    for (output, complaint) in [
        (to_topic(&brokers, "t", "properties.acks = 0"), "would let Kafka lose items"),
        (to_topic(&brokers, "t", "properties.lingr = 1"), "No such configuration property"),
        (to_topic(&brokers, "t", "properties.max.in.flight = 9"), "unusable properties"),
        (to_topic(&brokers, "t", "key = 'sku'"), "has `sku` in its key"),
        (to_topic(&brokers, "t", "file = 'a.csv'"), "output.file"),
        (to_topic(&brokers, "图书", ""), "can't name a Kafka topic"),
        (to_topic(&format!("kafka://{brokers}"), "t", ""), "must be brokers such as"),
        (format!("[[output]]\nkafka = {brokers:?}"), "output.topic: is missing"),
        ("[[output]]\ntopic = 't'".into(), "output.topic"),
    ] {
        project.spider("s", "rules", &format!("http://{brokers}/"), &output).run(&["check"]).exits(2).says(complaint);
    }
}
