/** Runs: tasks that run to their end once, beside a service's replicas. */
@NullMarked
package dev.muster.model.run;

import org.jspecify.annotations.NullMarked;
