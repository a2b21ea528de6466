//! Which addresses a webhook may be sent to.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::sync::LazyLock;

use ipnet::IpNet;

static NOT_PUBLIC: LazyLock<Vec<(IpNet, &str)>> = LazyLock::new(|| {
    [
        ("0.0.0.0/8", "unspecified"),
        ("10.0.0.0/8", "private"),
        ("100.64.0.0/10", "carrier-grade NAT"),
        ("127.0.0.0/8", "loopback"),
        // Azure's platform address lies in public space.
        ("168.63.129.16/32", "cloud platform"),
        ("169.254.0.0/16", "link-local"),
        ("172.16.0.0/12", "private"),
        ("192.0.0.0/24", "reserved"),
        ("192.0.2.0/24", "documentation"),
        ("192.88.99.0/24", "reserved"),
        ("192.168.0.0/16", "private"),
        ("198.18.0.0/15", "benchmarking"),
        ("198.51.100.0/24", "documentation"),
        ("203.0.113.0/24", "documentation"),
        ("224.0.0.0/4", "multicast"),
        ("240.0.0.0/4", "reserved"),
        ("::1/128", "loopback"),
        ("2001::/23", "reserved"),
        ("2001:db8::/32", "documentation"),
        ("3fff::/20", "documentation"),
        ("fc00::/7", "private"),
        ("fe80::/10", "link-local"),
        ("ff00::/8", "multicast"),
        // All that is outside 2000::/3, the only range given out for global use.
        ("::/3", "reserved"),
        ("4000::/2", "reserved"),
        ("8000::/1", "reserved"),
    ]
    .map(|(network, kind)| (network.parse().expect("the table holds networks"), kind))
    .into()
});

/// What kind of address this is, unless it is a public one.
pub fn classify(address: IpAddr) -> Option<&'static str> {
    let address = match address {
        IpAddr::V6(v6) => embedded_ipv4(v6).map_or(address, IpAddr::V4),
        IpAddr::V4(_) => address,
    };
    NOT_PUBLIC.iter().find(|(network, _)| network.contains(&address)).map(|&(_, kind)| kind)
}

/// The IPv4 address that a mapped, NAT64 or 6to4 address leads to.
fn embedded_ipv4(address: Ipv6Addr) -> Option<Ipv4Addr> {
    match address.segments() {
        [0, 0, 0, 0, 0, 0xffff, high, low]
        | [0x64, 0xff9b, 0, 0, 0, 0, high, low]
        | [0x2002, high, low, ..] => Some(Ipv4Addr::from(u32::from(high) << 16 | u32::from(low))),
        _ => None,
    }
}

/// Who chose a URL. The allowed networks are the operator's, so only the operator may aim at them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ChosenBy {
    Operator,
    #[default]
    Partner,
}

#[derive(Clone, Debug, Default)]
pub struct Guard {
    pub allowed: Vec<IpNet>,
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{0}")]
pub struct Blocked(pub String);

impl Guard {
    pub fn check(&self, address: IpAddr, https: bool, chosen_by: ChosenBy) -> Result<(), Blocked> {
        let address = address.to_canonical();
        let allowed = self.allowed.iter().any(|network| network.contains(&address));
        let cause = match (classify(address), chosen_by) {
            (_, ChosenBy::Operator) if allowed => return Ok(()),
            (None, _) if https && !allowed => return Ok(()),
            // It names no address: a partner must not learn how inside names resolve.
            (_, ChosenBy::Partner) => {
                return Err(Blocked("the URL must use https and lead to a public address".into()));
            }
            (Some(kind), _) => format!("{address} is not a public address ({kind})"),
            (None, _) => format!("{address} would be reached by plain http; use https"),
        };
        let network = IpNet::from(address);
        Err(Blocked(format!(
            "{cause}; to permit it, start the server with --allow-network {network}"
        )))
    }

    /// Those of a name's addresses that may be dialled, or why the first may not.
    pub fn permitted(
        &self,
        addresses: &[IpAddr],
        https: bool,
        chosen_by: ChosenBy,
    ) -> Result<Vec<IpAddr>, Blocked> {
        let passes = |address: &IpAddr| self.check(*address, https, chosen_by).is_ok();
        let permitted: Vec<_> = addresses.iter().copied().filter(passes).collect();
        match addresses.iter().min() {
            Some(&first) if permitted.is_empty() => {
                self.check(first, https, chosen_by).map(|()| permitted)
            }
            _ => Ok(permitted),
        }
    }
}
