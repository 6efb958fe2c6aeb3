/** The agent's calls to a gateway: joining, the session, logs and exec. */
@NullMarked
package dev.muster.agent.session;

import org.jspecify.annotations.NullMarked;
