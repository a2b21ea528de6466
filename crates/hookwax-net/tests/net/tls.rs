use std::sync::Arc;

use hookwax_net::{
    client,
    serve::Options,
    tls::{ServerTls, TlsError, client_config},
};
use http_body_util::Empty;
use hyper_util::rt::{TokioExecutor, TokioIo};
use tokio_rustls::TlsConnector;

use crate::serve::{SHORT, Server, closed, patient};

/// A certificate that is its own root, and its key.
fn identity() -> (String, String) {
    let made = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    (made.cert.pem(), made.signing_key.serialize_pem())
}

fn as_windows_saves_it(pem: &str) -> Vec<u8> {
    format!("\u{feff}{}\r\n", pem.replace('\n', "\r\n")).into()
}

async fn start(options: Options) -> (Server, Vec<u8>) {
    let (certificate, key) = identity();
    let certificate = as_windows_saves_it(&certificate);
    let tls = Some(ServerTls::from_pem(&certificate, &as_windows_saves_it(&key)).unwrap());
    (Server::start(Options { tls, ..options }).await, certificate)
}

#[tokio::test]
async fn the_client_trusts_an_extra_root_and_names_an_unknown_one() {
    let (server, root) = start(patient()).await;
    let url: http::Uri = format!("https://{}/", server.address).parse().unwrap();
    let trusting = client::new(client_config(&[&root], None).unwrap());
    assert_eq!(trusting.get(url.clone()).await.unwrap().status(), 200);
    let error = client::new(client_config(&[], None).unwrap()).get(url).await.unwrap_err();
    assert!(client::describe(&error).contains("invalid peer certificate"), "{error:?}");
}

#[tokio::test]
async fn the_listener_speaks_http2() {
    let (server, root) = start(patient()).await;
    let mut config = client_config(&[&root], None).unwrap();
    config.alpn_protocols = vec![b"h2".to_vec()];
    let (name, plain) = (server.address.ip().into(), server.send("").await);
    let stream = TlsConnector::from(Arc::new(config)).connect(name, plain).await.unwrap();
    let handshake =
        hyper::client::conn::http2::handshake(TokioExecutor::new(), TokioIo::new(stream));
    let (mut sender, connection) = handshake.await.unwrap();
    tokio::spawn(connection);
    let request = http::Request::get("https://127.0.0.1/").body(Empty::<bytes::Bytes>::new());
    assert_eq!(sender.send_request(request.unwrap()).await.unwrap().status(), 200);
}

#[tokio::test]
async fn a_handshake_that_stalls_is_closed() {
    let (server, _) = start(Options { header_timeout: SHORT, ..patient() }).await;
    closed(&mut server.send("\x16\x03\x01").await).await;
}

#[test]
fn each_wrong_file_gets_its_own_error() {
    let ((certificate, key), (_, other_key)) = (identity(), identity());
    let (certificate, key) = (certificate.as_bytes(), key.as_bytes());
    let error = |certificate, key| ServerTls::from_pem(certificate, key).unwrap_err();
    assert!(matches!(error(key, key), TlsError::NoCertificate(_)));
    assert!(matches!(error(certificate, certificate), TlsError::NoKey));
    assert!(matches!(error(certificate, other_key.as_bytes()), TlsError::KeyMismatch));
    assert!(matches!(client_config(&[b""], None), Err(TlsError::NoCertificate(_))));
    let mismatched = client_config(&[], Some((certificate, other_key.as_bytes())));
    assert!(matches!(mismatched, Err(TlsError::KeyMismatch)));
    let with_identity = client_config(&[], Some((certificate, key))).unwrap();
    assert!(with_identity.client_auth_cert_resolver.has_certs());
}
