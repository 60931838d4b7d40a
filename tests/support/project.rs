//! A project's folder, and the program run in it.

use std::fs;
use std::io::{Read, Seek};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::{Mutex, PoisonError};

use serde_json::Value;
use tempfile::TempDir;

use super::{Redis, eventually, free_port};

pub struct Project(TempDir);

impl Project {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// With its store on `redis` or else embedded, and no wait between requests.
    pub fn on_store(redis: Option<&Redis>) -> Self {
        let (project, store) = (Self::new(), redis.map(|redis| format!("store.redis = {:?}\n", redis.url)));
        project.write("silkpen.toml", store.unwrap_or_default() + "defaults.fetch.delay = \"0s\"\n");
        project
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> &Self {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
        self
    }

    /// Empty for a file that isn't there.
    pub fn read(&self, name: &str) -> String {
        String::from_utf8_lossy(&fs::read(self.path(name)).unwrap_or_default()).into_owned()
    }

    /// Adds a spider that doesn't wait between requests. `component` is `rules`, or as for [`Self::component`].
    pub fn spider(&self, name: &str, component: &str, url: &str, config: &str) -> &Self {
        if !self.path("silkpen.toml").exists() {
            self.write("silkpen.toml", "[defaults.fetch]\ndelay = \"0s\"\n");
        }
        let (component, settings) = match component {
            "rules" => (
                "rules".to_owned(),
                if config.contains("settings") { "" } else { "settings.fields.title = \"title\"\n" },
            ),
            built => {
                self.component(built);
                (format!("{built}.wasm"), "")
            }
        };
        self.write(
            &format!("plugins/{name}.toml"),
            format!("component = {component:?}\nstart_urls = [{url:?}]\n{settings}{config}"),
        )
    }

    /// Adds the built component of a spider in `tests/spiders`, or of an example.
    pub fn component(&self, name: &str) -> &Self {
        self.write(&format!("plugins/{name}.wasm"), built(name))
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        silkpen(self.0.path(), arguments)
    }

    pub fn start(&self, arguments: &[&str]) -> Running {
        Running::new(self.command(arguments))
    }

    pub fn run(&self, arguments: &[&str]) -> Done {
        self.start(arguments).finish()
    }

    pub fn items(&self, file: &str) -> Vec<Value> {
        parse_lines(&self.read(file))
    }

    /// Checks what a spider's errors.log says of the first URL that ends with `target`.
    #[track_caller]
    pub fn assert_failed(&self, spider: &str, target: &str, words: &str) {
        let errors = self.read(&format!("logs/{spider}/errors.log"));
        let is_its_url = |word: &str| word.starts_with("url=") && word.ends_with(&format!("/{target}"));
        let line = errors.lines().find(|line| line.split(' ').any(is_its_url));
        assert!(line.is_some_and(|line| line.contains(words)), "{target}: {line:?}");
    }

    /// The sorted titles in a spider's default output.
    pub fn titles(&self, spider: &str) -> Vec<String> {
        titles(&self.items(&format!("out/{spider}.jsonl")))
    }
}

pub fn once(project: &Project) -> Done {
    project.run(&["run", "--once"])
}

/// Crawls for titles, without waiting between requests.
pub fn crawl(url: &str, arguments: &[&str]) -> Done {
    Project::new().run(&[&["crawl", url, "--field", "title=title", "--set", "fetch.delay=0s"], arguments].concat())
}

/// The server of `silkpen demo --serve`, and its URL.
pub fn demo_site() -> (Running, String) {
    let port = free_port().to_string();
    let server = Running::new(silkpen(&std::env::temp_dir(), &["demo", "--serve", &port]));
    eventually("the demo site is up", || server.stderr().contains("Serving"));
    (server, format!("http://127.0.0.1:{port}/"))
}

fn silkpen(folder: &Path, arguments: &[&str]) -> Command {
    let mut command = Command::new(std::env::var_os("SILKPEN").unwrap_or(env!("CARGO_BIN_EXE_silkpen").into()));
    command.current_dir(folder).args(arguments).stdin(Stdio::null());
    command.env("CARGO_TARGET_DIR", Path::new(env!("CARGO_TARGET_TMPDIR")).join("spiders"));
    command
}

fn built(name: &str) -> Vec<u8> {
    static BUILT: Mutex<Vec<String>> = Mutex::new(Vec::new());
    let folders = ["../tests/spiders", ".."].map(|folder| Path::new(env!("CARGO_MANIFEST_DIR")).join(folder));
    let folder = folders.iter().find(|folder| folder.join("plugins").join(name).is_dir()).unwrap();
    let mut built = BUILT.lock().unwrap_or_else(PoisonError::into_inner);
    if !built.iter().any(|done| done == name) {
        let output = silkpen(folder, &["build", name]).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        built.push(name.to_owned());
    }
    fs::read(folder.join(format!("plugins/{name}.wasm"))).unwrap()
}

/// Killed if the test ends first.
pub struct Running {
    child: Child,
    stdout: fs::File,
    stderr: tempfile::NamedTempFile,
}

impl Running {
    pub fn new(mut command: Command) -> Self {
        let (stdout, stderr) = (tempfile::tempfile().unwrap(), tempfile::NamedTempFile::new().unwrap());
        let child = command.stdout(stdout.try_clone().unwrap()).stderr(stderr.reopen().unwrap()).spawn().unwrap();
        Self { child, stdout, stderr }
    }

    pub fn stderr(&self) -> String {
        String::from_utf8_lossy(&fs::read(self.stderr.path()).unwrap()).into_owned()
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// The URL that a host with `--listen` announces.
    pub fn dashboard(&self) -> String {
        let url = || Some(self.stderr().split_once("dashboard: ")?.1.split_once('\n')?.0.to_owned());
        eventually("it listens", || url().is_some());
        url().unwrap()
    }

    pub fn is_running(&mut self) -> bool {
        self.child.try_wait().unwrap().is_none()
    }

    pub fn signal(self, name: &str) -> Self {
        assert!(Command::new("kill").args(["-s", name, &self.child.id().to_string()]).status().unwrap().success());
        self
    }

    pub fn finish(mut self) -> Done {
        eventually("silkpen exits", || !self.is_running());
        let mut stdout = String::new();
        self.stdout.rewind().unwrap();
        self.stdout.read_to_string(&mut stdout).unwrap();
        Done { status: self.child.wait().unwrap().code(), stdout, stderr: self.stderr() }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
        if std::thread::panicking() {
            eprintln!("silkpen said:\n{}", self.stderr());
        }
    }
}

#[derive(Debug)]
pub struct Done {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Done {
    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, Some(status), "{}", self.stderr);
        self
    }

    #[track_caller]
    pub fn says(self, words: &str) -> Self {
        assert!(self.stderr.contains(words), "`{words}` is not in:\n{}", self.stderr);
        self
    }

    #[track_caller]
    pub fn prints(self, words: &str) -> Self {
        assert!(self.stdout.contains(words), "`{words}` is not in:\n{}", self.stdout);
        self
    }

    pub fn items(&self) -> Vec<Value> {
        parse_lines(&self.stdout)
    }

    pub fn titles(&self) -> Vec<String> {
        titles(&self.items())
    }
}

fn parse_lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap_or_else(|_| panic!("not JSON: {line}"))).collect()
}

fn titles(items: &[Value]) -> Vec<String> {
    let mut titles: Vec<_> = items.iter().map(|item| item["title"].as_str().unwrap_or_default().to_owned()).collect();
    titles.sort();
    titles
}
