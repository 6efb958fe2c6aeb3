/** {@code muster demo}: sets up an engine, a cluster and an example stack, and stops them again. */
@NullMarked
package dev.muster.cli.demo;

import org.jspecify.annotations.NullMarked;
