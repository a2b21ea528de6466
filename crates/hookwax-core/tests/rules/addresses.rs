//! The address guard and URLs. Nothing here opens a socket.

use std::net::{IpAddr, Ipv4Addr};

use hookwax_core::endpoint::normalise_url;
use hookwax_core::guard::ChosenBy::{Operator, Partner};
use hookwax_core::guard::{Guard, classify};
use proptest::prelude::*;

fn ip(text: &str) -> IpAddr {
    text.parse().unwrap()
}

#[test]
fn each_range_is_named_up_to_its_edges_and_its_neighbours_are_public() {
    for (kind, addresses) in [
        (Some("unspecified"), "0.0.0.0 0.255.255.255"),
        (Some("loopback"), "127.0.0.1 127.255.255.255 ::1"),
        (Some("private"), "10.0.0.0 10.255.255.255 172.16.0.0 172.31.255.255 192.168.255.255"),
        (Some("private"), "fc00:: fdff::1"),
        (Some("carrier-grade NAT"), "100.64.0.0 100.127.255.255"),
        (Some("link-local"), "169.254.0.0 169.254.255.255 fe80::1 febf::1"),
        (Some("cloud platform"), "168.63.129.16"),
        (Some("documentation"), "192.0.2.1 198.51.100.1 203.0.113.1 2001:db8::1 3fff::1"),
        (Some("benchmarking"), "198.18.0.0 198.19.255.255"),
        (Some("multicast"), "224.0.0.1 239.255.255.255 ff02::1"),
        (Some("reserved"), "192.0.0.1 240.0.0.0 255.255.255.255 :: fec0::1 100::1"),
        (Some("reserved"), "::10.0.0.1 ::ffff:0:10.0.0.1 64:ff9b:1::1 2001::1"),
        (None, "1.0.0.0 9.255.255.255 11.0.0.0 100.63.255.255 100.128.0.0 126.255.255.255"),
        (None, "128.0.0.0 169.253.255.255 169.255.0.0 172.15.255.255 172.32.0.0 192.169.0.0"),
        (None, "198.17.255.255 198.20.0.0 223.255.255.255 2001:200::1 2a00::1"),
    ] {
        for address in addresses.split(' ') {
            assert_eq!(classify(ip(address)), kind, "{address}");
        }
    }
}

#[test]
fn only_the_operator_reaches_an_allowed_network_and_http_goes_nowhere_else() {
    let guard =
        Guard { allowed: vec!["10.1.0.0/16".parse().unwrap(), "11.1.0.0/16".parse().unwrap()] };
    for (address, https, operator, partner) in [
        ("11.0.0.1", true, true, true),
        ("11.0.0.1", false, false, false),
        ("11.1.0.1", true, true, false),
        ("10.1.0.1", false, true, false),
        ("::ffff:10.1.0.1", true, true, false),
        ("10.2.0.1", true, false, false),
    ] {
        let passes = |chosen_by| guard.check(ip(address), https, chosen_by).is_ok();
        assert_eq!((passes(Operator), passes(Partner)), (operator, partner), "{address} {https}");
    }
}

#[test]
fn of_a_names_addresses_only_the_permitted_are_left() {
    let found = ["10.0.0.1", "11.0.0.1", "64:ff9b::10.0.0.1", "2002:a00:1::"].map(ip);
    assert_eq!(Guard::default().permitted(&found, true, Operator), Ok(vec![found[1]]));
    assert!(Guard::default().permitted(&found[2..], true, Operator).is_err());
}

#[test]
fn a_url_is_saved_as_it_goes_on_the_request_line() {
    for (typed, saved) in [
        (" HTTPS://Example.COM:443 \n", "https://example.com/"),
        ("https://example.com/a/../b/#part", "https://example.com/b/"),
        ("https://bücher.example/ü?q=ü", "https://xn--bcher-kva.example/%C3%BC?q=%C3%BC"),
        ("https://example.com/[a]|%2f%zz", "https://example.com/%5Ba%5D%7C%2f%25zz"),
    ] {
        assert_eq!(normalise_url("url", typed).unwrap().as_str(), saved);
    }
    let long = format!("https://example.com/{}", "token".repeat(1000));
    for typed in
        ["token", "ftp://example.com/token", "https://token@a.example", "https://a:0", &long]
    {
        assert!(!normalise_url("url", typed).unwrap_err().0.contains("token"));
    }
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn an_ipv4_address_inside_an_ipv6_one_is_judged_as_itself(bits: u32) {
        let (v4, high, low) = (Ipv4Addr::from(bits), bits >> 16, bits & 0xffff);
        let forms = [format!("::ffff:{v4}"), format!("64:ff9b::{v4}"), format!("2002:{high:x}:{low:x}::1")];
        for form in forms {
            prop_assert_eq!(classify(ip(&form)), classify(v4.into()));
        }
    }

    #[test]
    fn the_setting_that_a_refusal_names_permits_the_address(address: IpAddr) {
        let refusal = Guard::default().check(address, false, Operator).unwrap_err().0;
        let network = refusal.split_once("--allow-network ").unwrap().1.parse().unwrap();
        let guard = Guard { allowed: vec![network] };
        prop_assert!(guard.check(address, false, Operator).is_ok());
    }

    #[test]
    fn a_saved_url_is_stable_and_its_path_is_the_one_that_is_sent(rest in "[ -~é/%.]{0,30}") {
        let saved = normalise_url("url", &format!("https://example.com/{rest}")).unwrap();
        prop_assert_eq!(&normalise_url("url", saved.as_str()).unwrap(), &saved);
        let sent: http::Uri = saved.as_str().parse().unwrap();
        prop_assert_eq!(sent.path(), saved.path());
    }
}
