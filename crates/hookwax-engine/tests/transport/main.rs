//! The real HTTP transport behind a stub resolver. Every address here is a loopback one.

use std::net::IpAddr;
use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use hookwax_core::Cause;
use hookwax_core::answer::Failure;
use hookwax_core::guard::{ChosenBy, Guard};
use hookwax_engine::transport::{
    HttpOptions, HttpTransport, Profile, Resolver, SendError, Transport,
};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpSocket, TcpStream};

/// Gives the next of its answers at each look-up: addresses with spaces between them.
struct Stub(Mutex<std::slice::Iter<'static, &'static str>>);

#[async_trait]
impl Resolver for Stub {
    async fn resolve(&self, _: &str) -> Result<Vec<IpAddr>, String> {
        let answer = self.0.lock().unwrap().next().ok_or("the name server is down")?;
        Ok(answer.split_whitespace().map(|address| address.parse().unwrap()).collect())
    }
}

fn transport(allowed: &[&str], answers: &'static [&'static str]) -> HttpTransport {
    let guard = Guard { allowed: allowed.iter().map(|network| network.parse().unwrap()).collect() };
    let resolver = Arc::new(Stub(Mutex::new(answers.iter())));
    HttpTransport::new(HttpOptions { guard, ca_pem: None, proxy: None, resolver }).unwrap()
}

/// One port on several addresses. Those that are not `listening` refuse connections.
struct Hosts {
    port: u16,
    _refusing: Vec<TcpSocket>,
}

fn bind(address: &str, port: u16) -> Option<TcpSocket> {
    let address: IpAddr = address.parse().unwrap();
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }.unwrap();
    socket.bind((address, port).into()).ok().map(|()| socket)
}

impl Hosts {
    fn start(listening: &[&str], refusing: &[&str]) -> Hosts {
        let on_one_port = |_| {
            let first = bind(listening[0], 0)?;
            let port = first.local_addr().unwrap().port();
            let rest = listening[1..].iter().chain(refusing).map(|address| bind(address, port));
            Some((port, [Some(first)].into_iter().chain(rest).collect::<Option<Vec<_>>>()?))
        };
        let (port, mut sockets) = (0..100).find_map(on_one_port).expect("no free port");
        for socket in sockets.drain(..listening.len()) {
            let listener = socket.listen(16).unwrap();
            tokio::spawn(async move {
                while let Ok((stream, _)) = listener.accept().await {
                    tokio::spawn(answer(stream));
                }
            });
        }
        Hosts { port, _refusing: sockets }
    }

    /// Gives the address that answered.
    async fn ask(
        &self,
        transport: &HttpTransport,
        who: ChosenBy,
        path: &str,
    ) -> Result<String, Failure> {
        let client =
            transport.client(Profile { chosen_by: who, ca_certificate: None, identity: None });
        let request = http::Request::post(format!("http://partner.test:{}{path}", self.port));
        match client.unwrap().send(request.body(Default::default()).unwrap()).await {
            Ok(response) => Ok(response.headers()["reached"].to_str().unwrap().to_owned()),
            Err(SendError::Failed(failure)) => Err(failure),
            Err(other) => panic!("{other}"),
        }
    }
}

/// Keeps the connection only for the path `/keep`.
async fn answer(stream: TcpStream) -> std::io::Result<()> {
    let address = stream.local_addr()?.ip();
    let (mut lines, mut connection) = (BufReader::new(stream).lines(), "close");
    while let Some(line) = lines.next_line().await? {
        if line.starts_with("POST /keep") {
            connection = "keep-alive";
        } else if line.is_empty() {
            let head =
                format!("HTTP/1.1 204 \r\nReached: {address}\r\nConnection: {connection}\r\n\r\n");
            lines.get_mut().write_all(head.as_bytes()).await?;
        }
    }
    Ok(())
}

#[tokio::test]
async fn a_name_that_turns_to_a_forbidden_address_is_refused_when_it_is_dialled() {
    let hosts = Hosts::start(&["127.0.0.1", "127.0.0.2"], &[]);
    let transport = transport(&["127.0.0.1/32"], &["127.0.0.1", "127.0.0.2", "::ffff:127.0.0.2"]);
    assert_eq!(hosts.ask(&transport, ChosenBy::Operator, "/").await.unwrap(), "127.0.0.1");
    for _ in 0..2 {
        let failure = hosts.ask(&transport, ChosenBy::Operator, "/").await.unwrap_err();
        assert!(failure.message.ends_with("--allow-network 127.0.0.2/32") && !failure.retryable);
    }
}

#[tokio::test]
async fn of_several_addresses_a_forbidden_one_is_never_tried() {
    let hosts = Hosts::start(&["127.0.0.2"], &["127.0.0.1"]);
    let transport = transport(&["127.0.0.1/32"], &["127.0.0.2 127.0.0.1"]);
    let failure = hosts.ask(&transport, ChosenBy::Operator, "/").await.unwrap_err();
    assert_eq!(failure.cause, Cause::Connection);
}

#[tokio::test]
async fn each_allowed_address_is_tried_until_one_listens() {
    for (listening, refusing) in [("127.0.0.1", "::1"), ("::1", "127.0.0.1")] {
        let hosts = Hosts::start(&[listening], &[refusing, "127.0.0.2"]);
        let transport = transport(&["127.0.0.0/8", "::1/128"], &["::1 127.0.0.2 127.0.0.1"]);
        assert_eq!(hosts.ask(&transport, ChosenBy::Operator, "/").await.unwrap(), listening);
    }
}

#[tokio::test]
async fn a_partners_url_does_not_ride_the_operators_pooled_connection() {
    let hosts = Hosts::start(&["127.0.0.1"], &[]);
    let transport = transport(&["127.0.0.1/32"], &["127.0.0.1"; 2]);
    hosts.ask(&transport, ChosenBy::Operator, "/keep").await.unwrap();
    let failure = hosts.ask(&transport, ChosenBy::Partner, "/keep").await.unwrap_err();
    assert_eq!(failure.cause, Cause::Blocked);
    assert!(!failure.message.contains("127.0.0.1"));
}

#[tokio::test]
async fn a_name_without_an_address_or_an_answer_is_retried_and_its_path_is_not_told() {
    let (hosts, transport) = (Hosts::start(&["127.0.0.1"], &[]), transport(&[], &[""]));
    for words in ["no address", "name server is down"] {
        let failure = hosts.ask(&transport, ChosenBy::Operator, "/token?token").await.unwrap_err();
        assert_eq!((failure.cause, failure.retryable), (Cause::Dns, true));
        assert!(failure.message.contains(words) && !failure.message.contains("token"));
    }
}
