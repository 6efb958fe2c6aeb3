package dev.muster.model.command;

import dev.muster.api.v1.RegistryCredential;
import dev.muster.api.v1.ServiceSpec;
import dev.muster.store.v1.SwarmService;
import java.util.List;

/**
 * A request to create or update one service apart from the rest of its stack, as Docker clients do.
 *
 * @param stack empty if the service belongs to no stack
 * @param sent the spec as the client sent it, which the client expects to read back
 * @param digest the digest that the client resolved the image to; empty if it did not resolve it
 * @param resolve whether to resolve the image again even if the service runs it already
 * @param restart whether to replace the tasks even if nothing differs
 * @param keepContents whether to keep the service's current secret and config contents instead of
 *     taking the latest
 * @param warnings the warnings from parsing the sent spec
 */
public record SingleServiceRequest(
    String stack,
    ServiceSpec spec,
    SwarmService sent,
    String digest,
    boolean resolve,
    boolean restart,
    boolean keepContents,
    List<RegistryCredential> credentials,
    List<String> warnings) {}
