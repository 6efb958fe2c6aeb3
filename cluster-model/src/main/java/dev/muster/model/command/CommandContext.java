package dev.muster.model.command;

import dev.muster.rules.Subnet;
import java.util.random.RandomGenerator;

/**
 * What changes draw on.
 *
 * @param addressPool where networks get their subnets
 * @param mtu of new networks that ask for none; zero leaves it to each node
 */
public record CommandContext(
    RandomGenerator random, Subnet addressPool, int mtu, SecretCipher vault) {}
