package dev.muster.model.command;

import dev.muster.rules.Subnet;
import java.util.random.RandomGenerator;

/**
 * The gateway's settings and helpers that commands need besides the proposal.
 *
 * @param addressPool the range that networks' subnets are allocated from
 * @param mtu the default for new networks; zero lets each node choose
 */
public record ChangeContext(
    RandomGenerator random, Subnet addressPool, int mtu, SecretCipher cipher) {}
