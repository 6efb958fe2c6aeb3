package dev.muster.agent;

import dev.muster.trust.TlsCredentials;
import java.net.URI;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;

/**
 * How one agent is set up.
 *
 * @param folder where it keeps its assignments and its tasks' statuses; made if it is missing
 * @param tlsFolder where a renewed certificate goes, as node.pem
 * @param credentials the node's certificate, which also names its cluster
 * @param address by which the other nodes reach this one
 * @param dockerHost as in $DOCKER_HOST
 * @param apiFolder where a gateway on this host, if there is one, has its socket for tasks
 * @param kernelIngress whether the kernel carries published ports, if it can
 * @param pullBudget how long an image that is not found or refused is tried for
 * @param pullStallTimeout how long a pull may make no progress
 */
public record AgentConfig(
    Path folder,
    Path tlsFolder,
    TlsCredentials credentials,
    String nodeName,
    String address,
    List<URI> gateways,
    String dockerHost,
    Path apiFolder,
    boolean kernelIngress,
    Duration pullBudget,
    Duration pullStallTimeout) {}
