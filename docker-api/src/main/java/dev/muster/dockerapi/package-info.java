/**
 * The Swarm part of the Docker Engine API. It only translates requests and responses; the rules are
 * those of the native API.
 */
@NullMarked
package dev.muster.dockerapi;

import org.jspecify.annotations.NullMarked;
