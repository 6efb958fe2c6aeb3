package dev.muster.dockerapi.spec;

import dev.muster.api.v1.ServiceSpec;
import java.util.List;

/**
 * What a spec in Docker's shape means.
 *
 * @param stack empty if it belongs to none
 * @param digest what the client found the image's tag to stand for; empty if it did not look
 * @param warnings one for each field that is stored and not honoured
 */
public record ParsedServiceSpec(
    String stack, ServiceSpec spec, String digest, List<String> warnings) {}
