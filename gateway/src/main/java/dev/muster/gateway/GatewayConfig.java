package dev.muster.gateway;

import dev.muster.rules.Subnet;
import dev.muster.trust.ManagerKeyStore;
import java.time.Duration;
import java.util.List;

/**
 * The settings of one gateway.
 *
 * @param port 0 lets the system choose
 * @param advertised the addresses at which other hosts can reach the gateway, the best first
 * @param mtu the default for new networks; zero leaves the choice to each node
 * @param lostAfter how long a node may be silent before its tasks are replaced
 * @param certificateLifetime applies to node certificates, which are renewed halfway through
 * @param extensions additional APIs to serve
 */
public record GatewayConfig(
    ManagerKeyStore keys,
    String host,
    int port,
    List<String> advertised,
    Subnet addressPool,
    int mtu,
    Duration lostAfter,
    Duration certificateLifetime,
    List<ApiExtension> extensions) {}
