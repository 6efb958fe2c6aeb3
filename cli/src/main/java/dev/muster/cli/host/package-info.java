/** Checks hosts, and installs and upgrades Muster on them as a service, here or over SSH. */
@NullMarked
package dev.muster.cli.host;

import org.jspecify.annotations.NullMarked;
