package dev.muster.console.pages;

import dev.muster.console.actions.ActionRequest;
import dev.muster.console.actions.Confirmation;
import dev.muster.console.actions.Drafts;
import dev.muster.console.actions.Operation;
import dev.muster.console.actions.Operations;
import dev.muster.console.client.CallException;
import dev.muster.console.client.ClusterClient;
import dev.muster.console.client.ClusterReader;
import dev.muster.console.client.Measurements;
import dev.muster.console.view.Address;
import dev.muster.rest.ApiRoute;
import gg.jte.ContentType;
import gg.jte.TemplateEngine;
import gg.jte.output.StringOutput;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Executor;

/** Reads what an address shows, and renders it. Rendering changes nothing in the cluster. */
public final class ScreenRenderer {
  private static final int RECENT_OPERATIONS = 3;

  /** A screen's HTML, with the HTTP status of its page. */
  public record Rendered(int status, String html) {}

  private final TemplateEngine templates =
      TemplateEngine.createPrecompiled(
          null,
          ContentType.Html,
          ScreenRenderer.class.getClassLoader(),
          "dev.muster.console.templates");
  private final ClusterClient client;
  private final Executor threads;
  private final Operations operations;
  private final Drafts drafts;
  private final Measurements measurements;

  public ScreenRenderer(
      ClusterClient client,
      Executor threads,
      Operations operations,
      Drafts drafts,
      Measurements measurements) {
    this.measurements = measurements;
    this.client = client;
    this.threads = threads;
    this.operations = operations;
    this.drafts = drafts;
  }

  public Rendered render(Address address) {
    var visit = new Visit(address, client.identity());
    var cluster = new ClusterReader(client, threads, measurements);
    Page page;
    try {
      page = page(visit, cluster);
    } catch (CallException failure) {
      page = ErrorPage.of(address, failure);
    }
    var html = new StringOutput();
    templates.render("screen.jte", withDialog(visit, page, cluster), html);
    return new Rendered(page instanceof ErrorPage error ? error.status() : 200, html.toString());
  }

  private Page page(Visit visit, ClusterReader cluster) {
    Address address = visit.address();
    String name = address.part(1);
    List<String> pattern = new ArrayList<>(address.path());
    if (!name.isEmpty()) pattern.set(1, "*");
    var lists = new ListPages(visit, cluster);
    return switch (String.join("/", pattern)) {
      case "" -> OverviewPage.read(visit, cluster);
      case "stacks" -> lists.stacks();
      case "stacks/*" -> StackPage.read(visit, cluster, name);
      case "stacks/*/diff" -> DiffPage.read(visit, cluster, name);
      case "deploy" -> DeployPage.read(visit, cluster, drafts);
      case "services" -> lists.services();
      case "services/*" -> ServicePage.read(visit, cluster, name);
      case "logs/*" -> LogsPage.read(visit, cluster, name);
      case "shell/*" -> ShellPage.read(visit, cluster, name);
      case "tasks" -> lists.tasks();
      case "nodes" -> NodesPage.read(visit, cluster);
      case "nodes/*" -> NodePage.read(visit, cluster, name);
      case "events" -> lists.events();
      case "volumes" -> VolumesPage.read(visit, cluster);
      case "networks" -> lists.networks();
      case "secrets" -> lists.files("secret", ApiRoute.LIST_SECRETS);
      case "configs" -> lists.files("config", ApiRoute.LIST_CONFIGS);
      case "credentials" -> lists.credentials();
      default -> throw new CallException(CallException.Kind.NOT_FOUND, "there is no such page");
    };
  }

  private Screen withDialog(Visit visit, Page page, ClusterReader cluster) {
    Address address = visit.address();
    Optional<Operation> operation = operations.find(address.get(Address.OPERATION));
    Optional<Confirmation> confirmation = Optional.empty();
    String refusal = "";
    try {
      if (!address.get(Address.ACTION).isEmpty())
        confirmation = Optional.of(confirm(visit, cluster));
      else if (operation.isEmpty() && !address.get(Address.OPERATION).isEmpty())
        refusal = "this console no longer knows that action; the events say what came of it";
    } catch (CallException failure) {
      refusal = failure.getMessage();
    }
    String trouble =
        page instanceof ErrorPage error && error.status() == ErrorPage.UNREACHABLE
            ? error.message()
            : cluster.stale();
    List<Operation> recent = operations.latestFirst().stream().limit(RECENT_OPERATIONS).toList();
    return new Screen(visit, page, trouble, recent, confirmation, operation, refusal);
  }

  private static Confirmation confirm(Visit visit, ClusterReader cluster) {
    ActionRequest request = ActionRequest.of(visit.address());
    if (!visit.may(request.action()))
      throw CallException.refused(
          "this needs the role " + request.action().route().roles().describe());
    return Confirmation.of(request, cluster);
  }
}
