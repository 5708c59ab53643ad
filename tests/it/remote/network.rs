//! What stands between mcpsel and a remote server: a private CA, a proxy, a load balancer.

use std::io::{ErrorKind, Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use rustls::pki_types::PrivatePkcs8KeyDer;
use serde_json::json;

use crate::harness::Home;
use crate::harness::http::{Http, Reply};
use crate::harness::mcp::Mcp;
use crate::harness::protocol::Protocol;

/// Copies both ways until one side ends. Both sides must have a short read timeout.
pub fn splice(mut near: impl Read + Write, mut far: TcpStream) -> std::io::Result<()> {
    fn step(from: &mut impl Read, to: &mut impl Write) -> std::io::Result<()> {
        let mut buffer = [0; 8192];
        match from.read(&mut buffer) {
            Ok(0) => Err(ErrorKind::UnexpectedEof.into()),
            Ok(count) => to.write_all(&buffer[..count]).and_then(|()| to.flush()),
            Err(error) if error.kind() == ErrorKind::WouldBlock => Ok(()),
            Err(error) => Err(error),
        }
    }
    loop {
        step(&mut near, &mut far)?;
        step(&mut far, &mut near)?;
    }
}

pub fn impatient(stream: TcpStream) -> TcpStream {
    stream.set_read_timeout(Some(Duration::from_millis(2))).unwrap();
    stream
}

/// Hands each connection to `serve` in a thread of its own, and returns the port.
pub fn accept(serve: impl Fn(TcpStream) -> std::io::Result<()> + Send + Sync + 'static) -> u16 {
    let (listener, serve) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::new(serve));
    let port = listener.local_addr().unwrap().port();
    std::thread::spawn(move || {
        for (stream, serve) in listener.incoming().flatten().map(|stream| (stream, serve.clone())) {
            std::thread::spawn(move || serve(stream));
        }
    });
    port
}

/// Puts TLS in front of a server. Returns the new address, and the certificate of its private CA.
pub fn behind_tls(url: &str) -> (String, String) {
    let mut authority = rcgen::CertificateParams::default();
    authority.is_ca = rcgen::IsCa::Ca(rcgen::BasicConstraints::Unconstrained);
    authority.distinguished_name.push(rcgen::DnType::CommonName, "Test CA");
    let [authority_key, key] = [(); 2].map(|()| rcgen::KeyPair::generate().unwrap());
    let authority = rcgen::CertifiedIssuer::self_signed(authority, authority_key).unwrap();
    let mut leaf = rcgen::CertificateParams::new(["127.0.0.1".to_owned()]).unwrap();
    // macOS refuses a server's certificate that lacks its purpose or lasts for years.
    leaf.extended_key_usages.push(rcgen::ExtendedKeyUsagePurpose::ServerAuth);
    leaf.not_before = (std::time::SystemTime::now() - Duration::from_hours(1)).into();
    leaf.not_after = leaf.not_before + Duration::from_hours(24);
    let chain = vec![leaf.signed_by(&key, &authority).unwrap().der().clone()];
    #[allow(deprecated, reason = "it is the provider that mcpsel is built with")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let config = rustls::ServerConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
    let key = PrivatePkcs8KeyDer::from(key.serialize_der()).into();
    let config = Arc::new(config.unwrap().with_no_client_auth().with_single_cert(chain, key).unwrap());
    let behind = url.trim_start_matches("http://").to_owned();
    let port = accept(move |stream| {
        let tls = rustls::ServerConnection::new(config.clone()).unwrap();
        splice(rustls::StreamOwned::new(tls, impatient(stream)), impatient(TcpStream::connect(&behind)?))
    });
    (format!("https://127.0.0.1:{port}"), authority.pem())
}

#[test]
fn a_private_ca_in_nodes_variable_is_trusted() {
    let (url, authority) = behind_tls(&Http::tagged("a").url);
    let mut home = Home::with_servers(json!({ "a": { "url": url } }));
    let damaged = "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n";
    home.set("NODE_EXTRA_CA_CERTS", home.write("ca.pem", format!("# Ours\n{damaged}{authority}")));
    home.run("test a").succeeds();
}

#[test]
#[cfg(target_os = "linux")]
fn an_unknown_ca_is_refused_with_the_variable_that_would_trust_it() {
    let (url, _) = behind_tls(&Http::tagged("a").url);
    let mut home = Home::with_servers(json!({ "a": { "url": url } }));
    home.set("NODE_EXTRA_CA_CERTS", home.path("missing.pem"));
    home.run("test a").fails(1, &["UnknownIssuer", "NODE_EXTRA_CA_CERTS"]);
}

#[test]
fn a_compressed_answer_is_read() {
    let web = Http::serve(|request, _| {
        Reply::of_mcp(&Protocol::default(), request).header("Content-Encoding", "gzip")
    });
    let home = Home::with_servers(json!({ "a": { "url": web.url } }));
    assert_eq!(home.run("call a echo '{\"text\":\"hi\"}'").succeeds().stdout, "hi\n");
}

#[test]
fn a_load_balancers_cookie_goes_back_beside_the_entrys_own() {
    let web = Http::serve(|request, _| match request.headers["cookie"].as_str() {
        "own=1" if request.json()["method"] == "initialize" => {
            Reply::of_mcp(&Protocol::default(), request).header("Set-Cookie", "node=7; Path=/; HttpOnly")
        }
        "own=1; node=7" => Reply::of_mcp(&Protocol::default(), request),
        _ => Reply::status(502),
    });
    let home = Home::with_servers(json!({ "a": { "url": web.url, "headers": { "Cookie": "own=1" } } }));
    assert_eq!(Mcp::launched(&home, "+a:echo", "a").opened().text("echo", json!({ "text": "hi" })), "hi");
}

#[test]
fn a_socks_proxy_is_used() {
    let (web, connections) = (Http::tagged("a"), Arc::new(AtomicUsize::new(0)));
    let count = connections.clone();
    let port = accept(move |mut stream| {
        let (mut greeting, mut request) = ([0; 3], [0; 10]);
        stream.read_exact(&mut greeting)?;
        stream.write_all(&[5, 0])?;
        stream.read_exact(&mut request)?;
        let [5, 1, 0, 1, 127, 0, 0, 1, high, low] = request else { panic!("{request:?}") };
        let far = TcpStream::connect((Ipv4Addr::LOCALHOST, u16::from_be_bytes([high, low])))?;
        count.fetch_add(1, Ordering::SeqCst);
        stream.write_all(&[5, 0, 0, 1, 0, 0, 0, 0, 0, 0])?;
        splice(impatient(stream), impatient(far))
    });
    let mut home = Home::with_servers(json!({ "a": { "url": web.url } }));
    home.set("ALL_PROXY", format!("socks5://127.0.0.1:{port}"));
    home.run("test a").succeeds();
    assert!(connections.load(Ordering::SeqCst) > 0);
}
