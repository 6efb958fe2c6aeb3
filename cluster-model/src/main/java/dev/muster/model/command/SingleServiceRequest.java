package dev.muster.model.command;

import dev.muster.api.v1.RegistryCredential;
import dev.muster.api.v1.ServiceSpec;
import dev.muster.store.v1.SwarmService;
import java.util.List;

/**
 * One service, to be made or changed apart from the rest of its stack, as Docker's clients do.
 *
 * @param stack empty if it belongs to none
 * @param sent what the client is to read back
 * @param digest what the client found the spec's image to stand for; empty if it did not look
 * @param resolve whether an image that the service runs already is looked up again
 * @param restart whether its tasks are replaced even if nothing differs
 * @param keepContents whether its secrets and configs keep the content that it has, not their
 *     latest
 * @param warnings about what was sent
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
