package dev.muster.faults;

import dev.muster.lab.ServiceEntry;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Finds the tasks' server processes in the kernel's process list, which works even while an engine
 * is paused.
 */
record TaskProcesses(String run) {
  /** One task's server. */
  record Server(String stack, String version, String task) {}

  /** A service whose server says in its arguments what it is. */
  ServiceEntry service(String image, String stack, String version) {
    return ServiceEntry.service("web", image)
        .with("environment", Map.of("TASK", "{{.Task.ID}}", "VERSION", version))
        .with("deploy.update_config.parallelism", 2)
        .running(
            "trap exit TERM; httpd -f -p 80 -h /www -r %s:%s:$VERSION:$TASK & wait"
                .formatted(run, stack));
  }

  List<Server> list() {
    Pattern mark = Pattern.compile(run + ":(\\w+):(\\w+):(\\w+)$");
    return ProcessHandle.allProcesses()
        .flatMap(process -> process.info().commandLine().stream())
        .map(mark::matcher)
        .filter(Matcher::find)
        .map(found -> new Server(found.group(1), found.group(2), found.group(3)))
        // A server forks for each request.
        .distinct()
        .toList();
  }

  List<Server> of(String stack) {
    return list().stream().filter(server -> server.stack().equals(stack)).toList();
  }
}
