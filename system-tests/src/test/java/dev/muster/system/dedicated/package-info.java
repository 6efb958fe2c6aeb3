/** System tests that start their own clusters. They run before a shared one exists to idle. */
@NullMarked
package dev.muster.system.dedicated;

import org.jspecify.annotations.NullMarked;
