/**
 * How commands find the cluster and call it. Calls use the JDK's HTTP client, which starts fast.
 */
@NullMarked
package dev.muster.cli.client;

import org.jspecify.annotations.NullMarked;
