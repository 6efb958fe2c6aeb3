/** System tests on the shared fleet. They run last, since it takes processor time once it is up. */
@NullMarked
package dev.muster.system.threenodes;

import org.jspecify.annotations.NullMarked;
