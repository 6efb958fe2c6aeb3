/** System tests on the shared cluster of one node. */
@NullMarked
package dev.muster.system.onenode;

import org.jspecify.annotations.NullMarked;
