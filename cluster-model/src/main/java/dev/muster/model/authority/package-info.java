/** The rotation of the cluster's authority, and who may join under it. */
@NullMarked
package dev.muster.model.authority;

import org.jspecify.annotations.NullMarked;
