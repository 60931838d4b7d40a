//! Misbehaves as each page's title tells it to, after emitting an item that must then not count.

use std::hint::black_box;

use silkpen_sdk::Record;
use silkpen_sdk::prelude::*;

#[derive(Deserialize)]
struct Hostile {
    #[serde(default)]
    hang_at_load: bool,
}

#[derive(Item)]
struct Visit {
    title: String,
}

#[spider]
impl Hostile {
    fn describe(&self, _: &mut silkpen_sdk::Description) -> Result<()> {
        while black_box(self.hang_at_load) {}
        Ok(())
    }

    fn parse(&self, page: &Page) -> Result<()> {
        let title: String = page.first("title")?;
        emit(Visit { title: title.clone() })?;
        page.follow_all("a", Self::parse)?;
        let forever = |action: &dyn Fn(u64) -> Result<()>| (0..).try_for_each(|turn| action(black_box(turn)));
        match title.as_str() {
            "loop" => forever(&|_| Ok(())),
            "allocate" => forever(&|_| {
                black_box(vec![1u8; 1 << 20].leak());
                Ok(())
            }),
            "recurse" => bail!("came back with {}", recurse(0)),
            "panic" => panic!("the spider's own words"),
            "error" => bail!("red \x1b[31m\nforged line"),
            "items" => forever(&|_| emit(Visit { title: "x".repeat(1000) })),
            "requests" => forever(&|turn| page.follow(format!("/{turn}"), Self::parse)),
            "logs" => forever(&|turn| {
                info!("entry {turn}");
                Ok(())
            }),
            "channel" => {
                log!("../escape", "out");
                Ok(())
            }
            "handle" => {
                // SAFETY: a node is a plain number.
                let forged = unsafe { std::mem::transmute::<u32, Node>(4711) };
                bail!("read {}", forged.text())
            }
            "handles" => forever(&|_| page.select("*").map(drop)),
            "selector" => page.select("p:has(~ p:has(~ p:has(~ p:has(~ p:contains(absent)))))").map(drop),
            "undeclared" => Record::new("Visit").set("title", "t")?.set("titel", "t")?.emit(),
            _ => Ok(()),
        }
    }
}

#[expect(unconditional_recursion)]
fn recurse(depth: u64) -> u64 {
    black_box(recurse(black_box(depth + 1))) + 1
}
