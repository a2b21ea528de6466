//! Names to addresses.

use std::net::IpAddr;

use async_trait::async_trait;
use hickory_resolver::TokioResolver;

#[async_trait]
pub trait Resolver: Send + Sync + 'static {
    async fn resolve(&self, host: &str) -> Result<Vec<IpAddr>, String>;
}

/// Follows the system's resolver settings and hosts file, without a thread for each look-up.
pub struct SystemResolver(Result<TokioResolver, String>);

impl Default for SystemResolver {
    /// A machine without DNS settings can still send to addresses, so only look-ups fail.
    fn default() -> Self {
        let resolver = TokioResolver::builder_tokio().and_then(|builder| builder.build());
        SystemResolver(resolver.map_err(|error| format!("cannot read the DNS settings: {error}")))
    }
}

#[async_trait]
impl Resolver for SystemResolver {
    async fn resolve(&self, host: &str) -> Result<Vec<IpAddr>, String> {
        match self.0.as_ref().map_err(String::clone)?.lookup_ip(host).await {
            Ok(found) => Ok(found.iter().collect()),
            Err(error) if error.is_no_records_found() => Err("the name has no address".into()),
            Err(error) => Err(error.to_string()),
        }
    }
}
