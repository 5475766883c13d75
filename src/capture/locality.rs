//! Refusing a server on another machine before anything is sent to it.

use std::net::{ToSocketAddrs, UdpSocket};

use anyhow::{Result, ensure};

use super::backend::NOT_HERE;
use crate::source::server::Server;

/// A tunnel or a container passes this check, and is found out by its process later.
pub fn require_this_machine(server: &Server) -> Result<()> {
    for host in server.hosts().iter().filter(|host| !host.starts_with(['/', '@'])) {
        // Only an address of this machine can be bound.
        let mut addresses = (&**host, 0).to_socket_addrs().into_iter().flatten();
        ensure!(
            addresses.any(|address| UdpSocket::bind(address).is_ok()),
            "--dsn names no host here: {NOT_HERE}"
        );
    }
    Ok(())
}
