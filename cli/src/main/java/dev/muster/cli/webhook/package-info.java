/** The commands that manage webhooks. */
@NullMarked
package dev.muster.cli.webhook;

import org.jspecify.annotations.NullMarked;
