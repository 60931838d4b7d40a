//! One spider's keys, and the errors for them.

use std::time::Duration;

use super::*;

fn hosts(text: &str) -> Vec<String> {
    let show = |rule: &HostRule| {
        let port = rule.port.map(|port| format!(":{port}")).unwrap_or_default();
        format!("{}{}{port}", if rule.subdomains { "*" } else { "" }, rule.host)
    };
    good(text).scope.hosts.iter().map(show).collect()
}

fn file(path: &str, format: Format) -> Destination {
    Destination::File { path: path.into(), format }
}

#[test]
fn an_empty_file_gets_the_polite_defaults() {
    let config = good("");
    assert_eq!(config.component, Component::File("/project/plugins/books.wasm".into()));
    assert_eq!(config.fetch.user_agent, concat!("silkpen/", env!("CARGO_PKG_VERSION")));
    assert_eq!((config.fetch.delay, config.fetch.per_host, config.fetch.robots), (Duration::from_millis(250), 2, true));
    assert_eq!((config.limits.memory, config.limits.run_time), (128 << 20, None));
    assert_eq!(config.outputs[0].destination, file("/project/out/books.jsonl", Format::JsonLines));
    assert_eq!(config.settings, "{}");
}

#[test]
fn all_problems_come_at_once_in_line_order_with_their_places() {
    let text = "start_urls = [\n'https://a.example',\n'b.example']\n[fetch]\ndealy = '1s'\nper_host = 0\n";
    let error = load(text, &["log.keep=many"]).unwrap_err().0;
    let expected = [
        r#"books.toml:3: start_urls: "b.example" has no scheme; begin it with https:// or http://"#,
        "books.toml:5: unknown key `fetch.dealy`; did you mean `fetch.delay`?",
        "books.toml:6: fetch.per_host: 0 must be a whole number from 1 to 100000",
        r#"--set: log.keep: "many" must be a whole number from 0 to 10000"#,
    ];
    assert_eq!(error.lines().collect::<Vec<_>>(), expected);
}

#[test]
fn an_unknown_key_names_the_nearest_right_one() {
    for (text, advice) in [
        ("delay = '1s'", "`fetch.delay`?"),
        ("[fetch]\nmax_depth = 1", "`scope.max_depth`?"),
        ("[fetch]\nstart_urls = []", "`start_urls`? It belongs at the top level"),
        ("[fetch]\nUser-Agent = 'a'", "`fetch.user_agent`?"),
        ("[fecth]\ndelay = '1s'", "`fetch`?"),
        ("'fetch.delay' = '1s'", "`fetch.delay`?"),
        ("[scope]\ndepth = 1", "`scope.max_depth`?"),
        ("DOWNLOAD_DELAY = 1", "`fetch.delay`?"),
        ("allowed_domains = []", "`scope.hosts`?"),
        ("[[output]]\nfiel = 'a.csv'", "`output.file`?"),
        ("[[outputs]]\nfile = 'a.csv'", "`output`?"),
        ("[store]\npath = 'a'", "belongs in silkpen.toml"),
        ("zzz = 1", "the nearest right key is"),
    ] {
        assert_has(&bad(text), advice);
    }
}

#[test]
fn a_bad_value_is_refused_with_its_cause_and_nothing_else() {
    for (text, cause) in [
        ("fetch.delay = 2", "ambiguous"),
        ("fetch.delay = '0.5'", "ambiguous"),
        ("fetch.delay = '-1s'", "not a duration"),
        ("fetch.delay = ['1s']", "single value"),
        ("fetch.timeout = '0s'", "at least 1ms"),
        ("fetch.timeout = '1000000000000000years'", "at most 365 days"),
        ("fetch.robots = 'no'", "true or false"),
        ("fetch.retries = 99999999999999999999", "not valid TOML"),
        ("fetch.allow_private = ['10.0.0.1:80']", "no port"),
        ("fetch.headers = 'Accept: a'", "must be a table"),
        ("fetch.headers.'a b' = 'c'", "header's name"),
        ("fetch.headers.a = \"b\\r\\nc: d\"", "line break"),
        ("fetch = 1", "must be a table"),
        ("[[fetch]]\ndelay = '1s'", "must be a table"),
        ("limits.memory = '5GiB'", "from 1 MiB to 4 GiB"),
        ("limits.queue = 'lots'", "not a size"),
        ("start_urls = 'localhost:8000'", "no scheme"),
        ("start_urls = 'ftp://a.example'", "only http and https"),
        ("start_urls = '${NOPE}'", "NOPE is not set"),
        ("scope.hosts = ['https://a.example/']", "not a URL"),
        ("scope.hosts = ['*.a.example']", "includes its subdomains"),
        ("scope.hosts = 'a.example,b.example'", "not one host"),
        ("scope.hosts = ['a.example:http']", "port"),
        ("scope.deny = ['(']", "unclosed group"),
        ("scope.deny = [\"\\d\"]", "single quotes"),
        ("fetch.delay = “1s”", "'“'"),
        ("fetch.delay =\u{a0}'1s'", "u{a0}"),
        ("settings.a = nan", "finite"),
        ("settings.a = '${a b}'", "$${"),
        ("output = []", "one or more"),
        ("[[output]]\nfile = 'a.json'", "output.format"),
        ("[[output]]\nfile = 'out/'", "folder"),
        ("output = [{ file = '-' }, { file = '-', name = 'b' }]", "stdout"),
        ("output = [{ file = 'a', name = 'n' }, { file = 'b', name = 'n' }]", "known as \"n\""),
    ] {
        let error = bad(text);
        assert_has(&error, cause);
        assert_eq!(error.lines().count(), 1, "{error}");
    }
}

#[test]
fn each_syntax_error_is_told_without_quoting_its_line() {
    let error = bad("a = hunter2\nb = 1\nc = 'open\n");
    assert_eq!(error.lines().map(|line| &line[..13]).collect::<Vec<_>>(), ["books.toml:1:", "books.toml:3:"]);
    assert!(!error.contains("hunter2"));
}

#[test]
fn durations_are_read_as_people_write_them() {
    for (text, millis) in [("0s", 0), ("0", 0), ("0.0", 0), ("1.5s", 1500), ("2m", 120_000), ("2M", 120_000)] {
        assert_eq!(load("", &[&format!("fetch.delay={text}")]).unwrap().fetch.delay.as_millis(), millis);
    }
}

#[test]
fn the_default_scope_is_the_start_hosts_with_and_without_www() {
    let text = "start_urls = ['https://WWW.A.example/', 'http://a.example', 'http://b.example:81', 'http://[::1]:82']";
    assert_eq!(hosts(text), ["www.a.example", "a.example", "b.example:81", "www.b.example:81", "[::1]:82"]);
}

#[test]
fn listed_hosts_are_normalised_and_include_subdomains() {
    let text = "scope.hosts = ['A.Example', '例子.中国:8080', '::1', '[::1]:81', '127.0.0.1']";
    assert_eq!(hosts(text), ["*a.example", "*xn--fsqu00a.xn--fiqs8s:8080", "[::1]", "[::1]:81", "127.0.0.1"]);
}

#[test]
fn start_urls_must_be_within_the_listed_hosts() {
    let text = |url: &str| format!("start_urls = '{url}'\nscope.hosts = ['a.example', 'b.example:443']");
    for url in ["http://x.y.a.example/", "http://a.example:81/", "https://b.example/"] {
        assert_eq!(good(&text(url)).start_urls[0].as_str(), url);
    }
    for place in ["xa.example", "b.example:81", "b.example"] {
        assert_has(&bad(&text(&format!("http://{place}/"))), &format!("add \"{place}\""));
    }
}

#[test]
fn private_places_are_addresses_ranges_or_names() {
    let network = |text: &str| PrivateRule::Network(text.parse().unwrap());
    assert_eq!(
        good("fetch.allow_private = ['10.1.2.3/8', '::1', 'Wiki.Corp']").fetch.allow_private,
        [network("10.0.0.0/8"), network("::1/128"), PrivateRule::Name("wiki.corp".into())]
    );
}

#[test]
fn an_outputs_format_follows_its_extension_unless_it_is_given() {
    let text = "output = [{file = 'a.CSV'}, {file = 'b.jl'}, {file = 'c.txt', format = 'csv'}, {format = 'csv'}, {file = '-'}]";
    let expected = [
        file("/project/a.CSV", Format::Csv),
        file("/project/b.jl", Format::JsonLines),
        file("/project/c.txt", Format::Csv),
        file("/project/out/books.csv", Format::Csv),
        Destination::Stdout { format: Format::JsonLines },
    ];
    assert_eq!(good(text).outputs.into_iter().map(|output| output.destination).collect::<Vec<_>>(), expected);
}

#[test]
fn set_amends_a_sole_output_and_will_not_choose_among_several() {
    let config = load("[[output]]\nfile = 'a.txt'", &["output.format=csv"]).unwrap();
    assert_eq!(config.outputs[0].destination, file("/project/a.txt", Format::Csv));
    let error = load("output = [{ file = 'a' }, { file = 'b' }]", &["output.format=csv"]).unwrap_err();
    assert_has(&error.0, "--set: output: must be a list");
}

#[test]
fn settings_keep_their_order_and_types() {
    let text = "[settings]\nz = 1\nday = 2024-05-01\n[settings.fields]\ny = ['a']\nb = 1.5\n[settings.all]";
    let config = load(text, &["settings.z=two", "settings.'a=b'=c=d"]).unwrap();
    assert_eq!(config.settings, r#"{"z":"two","day":"2024-05-01","fields":{"y":["a"],"b":1.5},"all":{},"a=b":"c=d"}"#);
}

#[test]
fn a_set_flag_needs_one_key_and_a_value() {
    for text in ["fetch.delay", "=1", "a b=1", "a..b=1"] {
        assert_has(&text.parse::<Override>().unwrap_err().0, "KEY=VALUE");
    }
}

#[test]
fn a_header_replaces_a_lower_layers_in_any_letter_case() {
    let text = "[fetch.headers]\nAccept = 'a'\nUser-Agent = 'mine'\nDNT = 1";
    let fetch = load(text, &["fetch.headers.accept=b", "fetch.headers.Accept=c"]).unwrap().fetch;
    assert_eq!(format!("{:?} {:?}", fetch.user_agent, fetch.headers), r#""mine" {"accept": "c", "dnt": "1"}"#);
}

#[test]
fn variables_are_expanded_only_in_the_values_that_count() {
    let text = "fetch.per_host = '${COUNT}'\n[settings]\na = ['<${COUNT}${COUNT}> $${COUNT} $5']\nb = '${NOPE}'";
    let config = load(text, &["settings.b=${PIN}"]).unwrap();
    assert_eq!((config.fetch.per_host, &*config.settings), (7, r#"{"a":["<77> ${COUNT} $5"],"b":"x9"}"#));
}

#[test]
fn a_standalone_table_is_taken_literally_and_can_be_overridden() {
    let table = toml::toml! { component = "rules" settings.follow = "${x}" output = [{ file = "a.csv" }] };
    let config = standalone("crawl", table, &overrides(&["fetch.retries=0"])).unwrap();
    assert_eq!((config.component, &*config.settings), (Component::Rules, r#"{"follow":"${x}"}"#));
    assert_eq!((config.fetch.retries, &config.outputs[0].destination), (0, &file("a.csv", Format::Csv)));
}

#[test]
fn the_effective_config_is_complete_and_loads_to_itself() {
    let effective = good("start_urls = 'http://a.example'\nsettings.day = 2024-05-01").effective;
    for line in [r#"component = "books.wasm""#, r#"delay = "250ms""#, r#"file = "out/books.jsonl""#, "day = 2024-05-01"]
    {
        assert_has(&effective, line);
    }
    assert_eq!(good(&effective).effective, effective);
}
