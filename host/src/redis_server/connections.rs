//! A link's connections, at most one to each address.

use std::sync::Arc;
use std::time::Duration;

use foldhash::HashMap;
use parking_lot::Mutex;
use redis::aio::MultiplexedConnection;
use redis::io::tcp::TcpSettings;
use redis::{
    AsyncConnectionConfig, Client, ClientTlsConfig, ConnectionAddr, InfoDict, IntoConnectionInfo, RedisConnectionInfo,
    RedisError, RedisResult, TlsCertificates,
};
use tokio::sync::OnceCell;
use tokio::time::Instant;

use super::server::{Address, Login, Tls, Topology};
use super::{RedisServer, misconfigured, outage};

/// Servers and gateways close idle connections. A call that found out by failing couldn't be repeated safely.
const IDLE: Duration = Duration::from_secs(25);

type Opening = Arc<OnceCell<MultiplexedConnection>>;

pub struct Connections {
    pub server: RedisServer,
    open: Mutex<HashMap<Address, (Opening, Instant)>>,
}

#[derive(Clone, Copy)]
pub enum Peer {
    Data,
    Sentinel,
}

impl Connections {
    pub fn new(server: RedisServer) -> Self {
        Self { server, open: Mutex::default() }
    }

    /// Neither this nor the connection has a timeout: that is the caller's.
    pub async fn get(&self, address: &Address, peer: Peer) -> RedisResult<MultiplexedConnection> {
        let opening = {
            let (mut open, now) = (self.open.lock(), Instant::now());
            match open.get_mut(address) {
                Some((opening, used)) if now - *used < IDLE => {
                    *used = now;
                    opening.clone()
                }
                _ => open.entry(address.clone()).insert_entry((Opening::default(), now)).get().0.clone(),
            }
        };
        opening.get_or_try_init(|| Box::pin(self.open(address, peer))).await.cloned()
    }

    pub fn close(&self, address: &Address) {
        self.open.lock().remove(address);
    }

    async fn open(&self, address: &Address, peer: Peer) -> RedisResult<MultiplexedConnection> {
        let settings = &self.server.0;
        if let Peer::Sentinel = peer {
            let mut connection = self.dial(address, &settings.sentinel_login, 0).await?;
            // Sentinels often have no password, or else their master's.
            return match redis::cmd("PING").exec_async(&mut connection).await {
                Err(error) if error.code() == Some("NOAUTH") => self.dial(address, &settings.login, 0).await,
                _ => Ok(connection),
            };
        }
        let mut connection = self.dial(address, &settings.login, settings.db).await?;
        if let Topology::Sentinel { .. } = settings.topology {
            let info: InfoDict = redis::cmd("INFO").arg("replication").query_async(&mut connection).await?;
            if info.get::<String>("role").as_deref() != Some("master") {
                return Err(outage(format!("the sentinels name {address}, which is not a master now")));
            }
        }
        Ok(connection)
    }

    async fn dial(&self, address: &Address, login: &Login, db: u32) -> RedisResult<MultiplexedConnection> {
        let mut redis = RedisConnectionInfo::default().set_db(db.into());
        if let Some(user) = &login.user {
            redis = redis.set_username(user);
        }
        if let Some(password) = &login.password {
            redis = redis.set_password(password);
        }
        let info = |address: ConnectionAddr| {
            let tcp = TcpSettings::default().set_nodelay(true);
            address.into_connection_info().map(|info| info.set_redis_settings(redis).set_tcp_settings(tcp))
        };
        let Address { host, port } = address.clone();
        let client = match &self.server.0.tls {
            None => Client::open(info(ConnectionAddr::Tcp(host, port))?)?,
            Some(tls) => {
                let info = info(ConnectionAddr::TcpTls { host, port, insecure: false, tls_params: None })?;
                Client::build_with_tls(info, certificates(tls)?)
                    .map_err(|error| misconfigured("a TLS file that the URL names can't be used", error.to_string()))?
            }
        };
        let config = AsyncConnectionConfig::new().set_connection_timeout(None).set_response_timeout(None);
        client.get_multiplexed_async_connection_with_config(&config).await.map_err(explain_tls)
    }
}

/// The files are read for each connection, so that renewed ones take effect.
fn certificates(tls: &Tls) -> RedisResult<TlsCertificates> {
    let read = |path: &Option<String>| {
        let read = |path: &String| {
            std::fs::read(path).map_err(|error| {
                misconfigured("a TLS file that the URL names can't be read", format!("{path}: {error}"))
            })
        };
        path.as_ref().map(read).transpose()
    };
    let client = read(&tls.certificate)?.zip(read(&tls.key)?);
    let client_tls = client.map(|(client_cert, client_key)| ClientTlsConfig { client_cert, client_key });
    Ok(TlsCertificates { client_tls, root_cert: read(&tls.authority)? })
}

/// The library gives these as I/O errors, which would be waited out.
fn explain_tls(error: RedisError) -> RedisError {
    match error.to_string() {
        text if text.contains("invalid peer certificate") => {
            misconfigured("its certificate is refused (`?ssl_ca_certs=FILE` in the URL names a private CA)", text)
        }
        text if text.contains("CertificateRequired") => {
            misconfigured("it wants a client certificate (`?ssl_certfile=FILE&ssl_keyfile=FILE` in the URL)", text)
        }
        _ => error,
    }
}
