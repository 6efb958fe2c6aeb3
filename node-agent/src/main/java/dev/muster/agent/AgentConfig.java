package dev.muster.agent;

import dev.muster.registry.DockerCredentialHelper;
import dev.muster.trust.TlsCredentials;
import java.net.URI;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;

/**
 * The settings of one agent.
 *
 * @param folder where the agent keeps its assignments and task statuses; created if missing
 * @param tlsFolder where the node's certificate and its private keys are kept
 * @param credentials the node's certificate, which also names its cluster
 * @param address the address at which other nodes reach this node
 * @param dockerHost as in $DOCKER_HOST
 * @param apiFolder where this host's gateway, if any, has its Docker API socket for tasks
 * @param kernelIngress whether the kernel carries published ports, if it can
 * @param pullBudget how long to retry an image that is not found or is refused
 * @param pullStallTimeout how long a pull may make no progress
 * @param credentialHelpers by registry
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
    Duration pullStallTimeout,
    Map<String, DockerCredentialHelper> credentialHelpers) {}
