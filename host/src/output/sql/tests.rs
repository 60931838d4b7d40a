use proptest::prelude::*;
use serde_json::{Value, json};

use super::cell::Holds;
use super::*;
use crate::database::{DatabaseUrl, Dialect};
use crate::servers::{Database, MariaDb, Postgres, Sqlite};
use crate::store::Label;

struct Bench<'a> {
    database: &'a mut dyn Database,
    dialect: Dialect,
    runtime: tokio::runtime::Runtime,
}

impl Bench<'_> {
    /// Each field is `name:type`, and a `*` before it makes it part of the key.
    fn output(&self, table: &str, fields: &[&str]) -> SqlOutput {
        output(&self.database.url(), table, fields)
    }

    fn try_write(&self, output: &SqlOutput, items: &[Value]) -> Result<Vec<(usize, String)>> {
        let _runtime = self.runtime.enter();
        let item = |(at, json): (usize, &Value)| Item {
            json: json.to_string(),
            label: Label { id: format!("{at:032x}"), ..Label::default() },
            ..Item::default()
        };
        let (items, mut done, mut rejected) = (items.iter().enumerate().map(item).collect::<Vec<_>>(), 0, Vec::new());
        while done < items.len() {
            let written = output.write(&items[done..], None)?;
            rejected.extend(written.rejected.into_iter().map(|(at, why)| (done + at, why)));
            done += written.items;
        }
        Ok(rejected)
    }

    #[track_caller]
    fn write(&self, output: &SqlOutput, items: &[Value]) {
        assert_eq!(self.try_write(output, items).unwrap(), []);
    }

    #[track_caller]
    fn rejects(&self, output: &SqlOutput, items: &[Value]) -> Vec<usize> {
        self.try_write(output, items).unwrap().into_iter().map(|(at, _)| at).collect()
    }

    fn check(&self, output: &SqlOutput) -> Result<(), String> {
        let _runtime = self.runtime.enter();
        output.check().map_err(|error| format!("{error:#}"))
    }

    #[track_caller]
    fn rows(&self, sql: &str) -> Vec<String> {
        self.database.rows(sql)
    }

    fn pick<T>(&self, [mysql, postgres, sqlite]: [T; 3]) -> T {
        match self.dialect {
            Dialect::MySql => mysql,
            Dialect::Postgres => postgres,
            Dialect::Sqlite => sqlite,
        }
    }
}

fn output(url: &str, table: &str, fields: &[&str]) -> SqlOutput {
    let field = |field: &&str| {
        let (name, kind) = field.trim_start_matches('*').rsplit_once(':').unwrap();
        let kind = if kind == "list" { json!({"list": "text"}) } else { json!(kind) };
        json!({"name": name, "type": kind, "key": field.starts_with('*')})
    };
    let item = serde_json::from_value(json!({"name": "t", "fields": fields.iter().map(field).collect::<Vec<_>>()}));
    SqlOutput::new("o", &SqlTable { url: url.parse().unwrap(), table: table.into(), batch: 1000 }, &item.unwrap())
        .unwrap()
}

fn bench(database: &mut dyn Database) -> Bench<'_> {
    let dialect = database.url().parse::<DatabaseUrl>().unwrap().dialect();
    Bench { database, dialect, runtime: tokio::runtime::Runtime::new().unwrap() }
}

macro_rules! on_every_database {
    ($($name:ident),* $(,)?) => {$(
        mod $name {
            use super::*;

            #[test]
            fn mariadb() {
                $name(&mut bench(&mut MariaDb::start()));
            }

            #[test]
            fn postgres() {
                $name(&mut bench(&mut Postgres::start()));
            }

            #[test]
            fn sqlite() {
                $name(&mut bench(&mut Sqlite::start()));
            }
        }
    )*};
}

on_every_database!(
    values_come_back_as_they_went_in,
    each_key_has_one_row,
    a_table_that_is_there_is_used_and_only_grows,
    a_refused_item_blocks_no_other,
    nodes_share_a_new_table_and_outlast_an_outage,
);

fn values_come_back_as_they_went_in(bench: &mut Bench) {
    let fields = ["*n:integer", "select:text", "a \"b` ?.$1 名:float", "price:decimal", "ok:boolean", "day:date"];
    let output = bench.output(
        "order",
        &[&fields[..], &["at:time", "local:datetime", "seen:timestamp", "tags:list", "any:json"]].concat(),
    );
    let item = |n: Value, text: &str, seen: &str| {
        json!({"n": n, "select": text, "a \"b` ?.$1 名": 0.1, "price": "12345678901234567890.123456789012345678901234567891",
            "ok": true, "day": "1899-12-31", "at": "23:59:59.999999", "local": "2024-01-02T03:04:05.000006", "seen": seen,
            "tags": ["丁", "\"", "\0"], "any": "x"})
    };
    let (text, seen) = ("😀 丁丁 '); DROP TABLE x; -- \\n \" ", "2040-01-02T03:04:05.123456Z");
    let mut nulls = item(json!(0), "", seen);
    nulls.as_object_mut().unwrap().values_mut().skip(1).for_each(|value| *value = Value::Null);
    let items = [
        item(json!(i64::MIN), text, seen),
        nulls,
        item(json!(u64::MAX), text, seen),
        item(json!(1), "a\0b", seen),
        item(json!(2), text, "2040-01-02T03:04:05.123456789Z"),
    ];
    assert_eq!(bench.rejects(&output, &items), bench.pick([&[2, 4][..], &[2, 3, 4], &[2]]));
    let moments = bench.pick([
        "1\t1899-12-31\t23:59:59.999999\t2024-01-02 03:04:05.000006\t2040-01-02 03:04:05.123456",
        "t\t1899-12-31\t23:59:59.999999\t2024-01-02 03:04:05.000006\t2040-01-02 03:04:05.123456+00",
        "1\t1899-12-31\t23:59:59.999999\t2024-01-02T03:04:05.000006\t2040-01-02T03:04:05.123456Z",
    ]);
    let (price, tags, table) = (items[0]["price"].as_str().unwrap(), &items[0]["tags"], bench.dialect.table("order"));
    assert_eq!(
        bench.rows(&format!("SELECT * FROM {table} WHERE n <= 0 ORDER BY n")),
        [format!("{}\t{text}\t0.1\t{price}\t{moments}\t{tags}\t\"x\"", i64::MIN), format!("0{}", "\tNULL".repeat(10))]
    );
    if bench.dialect != Dialect::Postgres {
        assert_eq!(bench.rows("SELECT hex(`select`) FROM `order` WHERE n = 1"), ["610062"]);
    }
}

fn each_key_has_one_row(bench: &mut Bench) {
    let long: String = (0..3000u32).filter_map(|n| char::from_u32(0x4e00 + n * n % 20_000)).collect();
    let keys = ["/a", "/A", "/a ", "/á", "", "😀", "😁", &format!("{long}1"), &format!("{long}2")];
    let output = bench.output("pages", &["*url:text", "n:integer"]);
    let items = |n| keys.iter().map(move |url| json!({"url": url, "n": n}));
    bench.write(&output, &items(1).collect::<Vec<_>>());
    bench.write(&output, &items(2).chain(items(3)).collect::<Vec<_>>());
    let (mut rows, mut expected) = (bench.rows("SELECT url, n FROM pages"), keys.map(|url| format!("{url}\t3")));
    rows.sort();
    expected.sort();
    assert_eq!(rows, expected);

    let output = bench.output("pairs", &["*a:text", "*b:text", "n:integer"]);
    bench.write(
        &output,
        &[("a", "bc", 1), ("ab", "c", 2), ("a", "bc", 3)].map(|(a, b, n)| json!({"a": a, "b": b, "n": n})),
    );
    assert_eq!(bench.rows("SELECT n FROM pairs ORDER BY n"), ["2", "3"]);

    // So many columns that the limit on placeholders decides the size of a statement.
    let names: Vec<_> = (0..300).map(|n| format!("c{n}:integer")).collect();
    let output = bench.output("keyless", &names.iter().map(String::as_str).collect::<Vec<_>>());
    let items = vec![(0..300).map(|n| (format!("c{n}"), n)).collect::<Value>(); 300];
    bench.write(&output, &items[..40]);
    bench.write(&output, &items);
    assert_eq!(bench.rows("SELECT count(*), sum(c299) FROM keyless"), ["300\t89700"]);
}

fn a_table_that_is_there_is_used_and_only_grows(bench: &mut Bench) {
    let name = bench.pick(["shop.goods", "public.goods", "main.goods"]);
    bench.rows(
        "CREATE TABLE goods (SKU varchar(4) PRIMARY KEY, price decimal(6, 2), mine int DEFAULT 7);
         CREATE TABLE loose (sku varchar(4), price decimal(6, 2)); INSERT INTO loose VALUES ('old', 1);
         CREATE TABLE needy (sku varchar(4) PRIMARY KEY, owner int NOT NULL);",
    );
    let output = bench.output(name, &["*sku:text", "price:decimal", "fresh:text"]);
    bench.check(&output).unwrap();
    assert!(bench.database.try_rows("SELECT fresh FROM goods").is_err());
    let new = |sku, price| json!({"sku": sku, "price": price, "fresh": "f"});
    let items = [
        json!({"sku": "a", "price": "1.25", "gone": 5}),
        json!({"price": "1.25"}),
        new("b", "2.75"),
        new("c", "2.755"),
        new("long  ", "1.25"),
        new("B", "9.99"),
    ];
    assert_eq!(bench.rejects(&output, &items), bench.pick([&[1, 3, 4, 5][..], &[1, 3, 4], &[1]]));
    assert_eq!(
        bench.rows("SELECT sku, price, mine, fresh, gone FROM goods WHERE sku IN ('a', 'b') ORDER BY sku"),
        ["a\t1.25\t7\tNULL\t5", "b\t2.75\t7\tf\tNULL"]
    );

    let keyed = bench.output("loose", &["*sku:text"]);
    assert!(bench.check(&keyed).unwrap_err().contains("no unique index"));
    assert!(bench.try_write(&keyed, &[json!({"sku": "a"})]).is_err());
    assert!(bench.check(&bench.output("needy", &["*sku:text"])).unwrap_err().contains("`owner`"));
    let keyless = bench.output("loose", &["sku:text"]);
    (0..2).for_each(|_| bench.write(&keyless, &[json!({"sku": "a"}), json!({"sku": "a"})]));
    assert_eq!(bench.rows("SELECT sku FROM loose ORDER BY sku"), ["a", "a", "old"]);
}

fn a_refused_item_blocks_no_other(bench: &mut Bench) {
    bench.rows("CREATE TABLE t (id int PRIMARY KEY, n int CHECK (n >= 0), code int UNIQUE)");
    let output = bench.output("t", &["*id:integer", "n:integer", "code:integer"]);
    let mut items: Vec<_> = (0..2500).map(|id| json!({"id": id, "n": 1, "code": id})).collect();
    items[999] = json!({"id": 998, "n": -1, "code": 998});
    items[1500]["code"] = json!(3);
    let rejected = bench.try_write(&output, &items).unwrap();
    assert!(matches!(&rejected[..], [(999, _), (1500, why)] if why.to_lowercase().contains("unique")), "{rejected:?}");
    assert_eq!(bench.rows("SELECT count(*), sum(n) FROM t"), ["2498\t2498"]);
}

fn nodes_share_a_new_table_and_outlast_an_outage(bench: &mut Bench) {
    let outputs: Vec<_> = (0..4).map(|_| bench.output("t", &["*id:text"])).collect();
    bench.check(&outputs[0]).unwrap();
    let runtime = bench.runtime.handle();
    std::thread::scope(|scope| {
        for (n, output) in outputs.iter().enumerate() {
            scope.spawn(move || {
                let _runtime = runtime.enter();
                output.write(&[Item { json: format!(r#"{{"id":"{n}"}}"#), ..Item::default() }], None).unwrap();
            });
        }
    });
    bench.database.stop();
    assert!(bench.try_write(&outputs[0], &[json!({"id": "late"})]).is_err());
    bench.database.resume();
    outputs[..2].iter().for_each(|output| bench.write(output, &[json!({"id": "late"})]));
    assert_eq!(bench.rows("SELECT count(*) FROM t"), ["5"]);
}

#[test]
fn statements_keep_within_the_packet_and_a_larger_item_is_set_aside() {
    let mut server = MariaDb::start();
    server.rows("SET GLOBAL max_allowed_packet = 1048576");
    let bench = bench(&mut server);
    let items = [400, 400, 1100, 400, 1000].map(|kilobytes| json!({"body": "x".repeat(kilobytes * 1000)}));
    let rejected = bench.try_write(&bench.output("t", &["body:text"]), &items).unwrap();
    assert!(matches!(&rejected[..], [(2, why)] if why.contains("max_allowed_packet")), "{rejected:?}");
    assert_eq!(bench.rows("SELECT sum(length(body)) FROM t"), ["2200000"]);
}

#[test]
fn missing_rights_and_a_read_only_server_are_outages() {
    let servers: [&mut dyn Database; 2] = [&mut MariaDb::start(), &mut Postgres::start()];
    for server in servers {
        let bench = bench(server);
        let (user, url) = (bench.pick(["u@localhost", "u", ""]), bench.database.url());
        let url = url.replace("root@", "u@").replace("postgres@", "u@");
        bench.rows(&format!("CREATE TABLE t (id int PRIMARY KEY); CREATE USER {user}; GRANT SELECT ON t TO {user}"));
        let is_out = |table, why| {
            let output = output(&url, table, &["*id:integer"]);
            let failed = format!("{:#}", bench.try_write(&output, &[json!({"id": 1})]).unwrap_err());
            let checked = bench.check(&output).unwrap_err();
            assert!(failed.contains(why) && checked.contains(why), "{failed}\n{checked}");
        };
        is_out("t", "denied");
        is_out("absent", "denied");
        bench.rows(&format!("GRANT ALL ON t TO {user}"));
        bench.rows(bench.pick(["SET GLOBAL read_only = 1", "ALTER USER u SET default_transaction_read_only = on", ""]));
        is_out("t", "read-only");
    }
}

#[test]
fn a_transaction_that_fails_leaves_none_of_its_rows() {
    let mut server = Postgres::start();
    let bench = bench(&mut server);
    bench.rows(
        "CREATE TABLE t (id int PRIMARY KEY, tags text[]);
         CREATE FUNCTION jam() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE deadlock_detected; END $$;
         CREATE TRIGGER jam BEFORE INSERT ON t FOR EACH ROW WHEN (NEW.id = 1900) EXECUTE FUNCTION jam()",
    );
    let items: Vec<_> = (0..2000).map(|id| json!({"id": id, "tags": ["a\\\",", null]})).collect();
    let error = bench.try_write(&bench.output("t", &["*id:integer", "tags:list"]), &items).unwrap_err();
    assert!(error.to_string().contains("deadlock"));
    assert_eq!(bench.rows("SELECT count(*), min(tags[1]), min(tags[2]) FROM t"), ["1000\ta\\\",\tNULL"]);
}

#[test]
fn what_a_column_would_change_is_refused() {
    for (declared, kept, changed) in [
        ("int(11)", "5.0", "5.5"),
        ("bigint", "\"12\"", "\"012\""),
        ("decimal(10,2)", "1.5e-1", "1.5e-2"),
        ("float", "0.1", "16777217"),
        ("double", "0.1", "9007199254740993"),
        ("char(4)", "\" a\"", "\"a \""),
        ("varchar(2)", "\"丁丁\"", "\"ab \""),
        ("date", "\"2024-01-02T00:00:00\"", "\"2024-01-02T00:00:01\""),
        ("datetime", "\"2024-01-02T03:04:05Z\"", "\"2024-01-02T03:04:05.5Z\""),
        ("time(3)", "\"03:04:05.123\"", "\"2024-01-02T03:04:05\""),
    ] {
        let takes = |json| Holds::of(Dialect::MySql, declared).cell(Dialect::MySql, json, false).is_ok();
        assert_eq!((takes(kept), takes(changed)), (true, false), "{declared}");
    }
}

proptest! {
    #![proptest_config(crate::seeded::seeded())]

    #[test]
    fn a_double_takes_every_float_and_a_text_column_every_string(float in prop::num::f64::NORMAL, text: String) {
        let (float_json, text_json) = (json!(float).to_string(), json!(text).to_string());
        let cell = |declared, json| Holds::of(Dialect::Sqlite, declared).cell(Dialect::Sqlite, json, false);
        prop_assert_eq!(cell("REAL", &float_json), Ok(cell::Cell::Float(float)));
        prop_assert_eq!(cell("TEXT", &text_json), Ok(cell::Cell::Text(text.into())));
    }
}
