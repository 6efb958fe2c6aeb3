package dev.muster.gateway;

import dev.muster.rules.Subnet;
import dev.muster.trust.CertificateAuthority;
import dev.muster.trust.TlsCredentials;
import java.time.Duration;
import java.util.List;

/**
 * How one gateway is set up.
 *
 * @param port 0 is chosen by the system
 * @param advertised the addresses by which other hosts may reach it, the best first
 * @param mtu of new networks that ask for none; zero leaves it to each node
 * @param lostAfter how long a node may be silent before its tasks are replaced
 * @param certificateLifetime of nodes' certificates, which are renewed halfway
 * @param extensions the other APIs that it serves
 */
public record GatewayConfig(
    CertificateAuthority authority,
    TlsCredentials manager,
    String host,
    int port,
    List<String> advertised,
    Subnet addressPool,
    int mtu,
    Duration lostAfter,
    Duration certificateLifetime,
    List<ApiExtension> extensions) {}
