/** {@code muster backup}, and the passphrase option that it shares with {@code muster restore}. */
@NullMarked
package dev.muster.cli.backup;

import org.jspecify.annotations.NullMarked;
