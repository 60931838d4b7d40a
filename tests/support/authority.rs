//! A private certificate authority, and nginx behind its certificates.

use std::process::Command;

use tempfile::TempDir;

use super::Nginx;

const NEW_KEY: &str = "-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes";

pub struct Authority(TempDir);

impl Authority {
    pub fn new() -> Self {
        let authority = Self(tempfile::tempdir().unwrap());
        authority.openssl(&format!("req -x509 {NEW_KEY} -subj /CN=authority -days 2 -keyout ca.key -out ca.pem"));
        authority
    }

    pub fn file(&self, name: &str) -> String {
        self.0.path().join(name).to_str().unwrap().into()
    }

    /// Writes `server.pem` and `server.key`. `name` is a subjectAltName, such as `IP:127.0.0.1`.
    pub fn issue(&self, name: &str, days: i32) -> &Self {
        std::fs::write(self.file("names"), format!("subjectAltName={name}")).unwrap();
        self.openssl(&format!("req {NEW_KEY} -subj /CN=server -keyout server.key -out request"));
        self.openssl(&format!(
            "x509 -req -in request -CA ca.pem -CAkey ca.key -days {days} -extfile names -out server.pem"
        ));
        self
    }

    /// Serves with the latest certificate, and returns the URL. `server` is the rest of the server's block.
    pub fn serve(&self, listen: &str, server: &str) -> (Nginx, String) {
        let (certificate, key) = (self.file("server.pem"), self.file("server.key"));
        let server =
            format!("ssl_certificate {certificate}; ssl_certificate_key {key}; default_type text/html; {server}");
        let nginx = Nginx::start(&format!("ssl {listen}"), &server);
        let url = format!("https://127.0.0.1:{}/", nginx.port);
        (nginx, url)
    }

    fn openssl(&self, arguments: &str) {
        let done = Command::new("openssl").current_dir(&self.0).args(arguments.split(' ')).output().unwrap();
        assert!(done.status.success(), "{}", String::from_utf8_lossy(&done.stderr));
    }
}
