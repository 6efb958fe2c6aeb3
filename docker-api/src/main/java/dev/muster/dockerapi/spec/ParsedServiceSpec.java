package dev.muster.dockerapi.spec;

import dev.muster.api.v1.ServiceSpec;
import java.util.List;

/**
 * A Docker service spec, converted to Muster's spec by {@link SwarmSpecReader}.
 *
 * @param stack empty if the service belongs to no stack
 * @param digest the digest to which the client resolved the image's tag, or empty
 * @param warnings one for each field that is stored but has no effect
 */
public record ParsedServiceSpec(
    String stack, ServiceSpec spec, String digest, List<String> warnings) {}
