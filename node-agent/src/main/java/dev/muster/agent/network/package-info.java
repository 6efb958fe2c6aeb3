/**
 * Networks across hosts: which tasks get traffic, the names that lead to them, and the kernel that
 * carries it.
 */
@NullMarked
package dev.muster.agent.network;

import org.jspecify.annotations.NullMarked;
