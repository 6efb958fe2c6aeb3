package dev.muster.console.pages;

import dev.muster.console.actions.ActionConfirmation;
import dev.muster.console.actions.ActionProgress;
import dev.muster.console.actions.ActionRequest;
import dev.muster.console.actions.ActionRunner;
import dev.muster.console.actions.DeployApprovals;
import dev.muster.console.client.CallException;
import dev.muster.console.client.ClusterReader;
import dev.muster.console.view.PageUrl;
import dev.muster.rest.ApiRoute;
import dev.muster.trust.CertificateIdentity;
import gg.jte.ContentType;
import gg.jte.TemplateEngine;
import gg.jte.output.StringOutput;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;

/** Reads what a URL shows, and renders it. Rendering changes nothing in the cluster. */
public final class PageRenderer {
  private static final int RECENT_OPERATIONS = 3;

  /** A page's HTML, with its HTTP status. */
  public record Rendered(int status, String html) {}

  private final TemplateEngine templates =
      TemplateEngine.createPrecompiled(
          null,
          ContentType.Html,
          PageRenderer.class.getClassLoader(),
          "dev.muster.console.templates");
  private final Supplier<CertificateIdentity> user;
  private final Supplier<ClusterReader> readers;
  private final ActionRunner actions;
  private final DeployApprovals approvals;

  public PageRenderer(
      Supplier<CertificateIdentity> user,
      Supplier<ClusterReader> readers,
      ActionRunner actions,
      DeployApprovals approvals) {
    this.user = user;
    this.readers = readers;
    this.actions = actions;
    this.approvals = approvals;
  }

  public Rendered render(PageUrl url) {
    var context = new PageContext(url, user.get());
    ClusterReader cluster = readers.get();
    Page page;
    try {
      page = page(context, cluster);
    } catch (CallException failure) {
      page = ErrorPage.of(url, failure);
    }
    var html = new StringOutput();
    templates.render("layout.jte", withDialog(context, page, cluster), html);
    return new Rendered(page instanceof ErrorPage error ? error.status() : 200, html.toString());
  }

  private Page page(PageContext context, ClusterReader cluster) {
    PageUrl url = context.url();
    String name = url.part(1);
    List<String> pattern = new ArrayList<>(url.path());
    if (!name.isEmpty()) pattern.set(1, "*");
    var lists = new ListPageReader(context, cluster);
    return switch (String.join("/", pattern)) {
      case "" -> OverviewPage.read(context, cluster);
      case "stacks" -> lists.stacks();
      case "stacks/*" -> StackPage.read(context, cluster, name);
      case "stacks/*/diff" -> DiffPage.read(context, cluster, name);
      case "deploy" -> DeployPage.read(context, cluster, approvals);
      case "services" -> lists.services();
      case "services/*" -> ServicePage.read(context, cluster, name);
      case "logs/*" -> LogsPage.read(context, cluster, name);
      case "shell/*" -> ShellPage.read(context, cluster, name);
      case "tasks" -> lists.tasks();
      case "nodes" -> NodesPage.read(context, cluster);
      case "nodes/*" -> NodePage.read(context, cluster, name);
      case "events" -> lists.events();
      case "volumes" -> VolumesPage.read(context, cluster);
      case "networks" -> lists.networks();
      case "secrets" -> lists.files("secret", ApiRoute.LIST_SECRETS);
      case "configs" -> lists.files("config", ApiRoute.LIST_CONFIGS);
      case "credentials" -> lists.credentials();
      default -> throw new CallException(CallException.Kind.NOT_FOUND, "there is no such page");
    };
  }

  private PageLayout withDialog(PageContext context, Page page, ClusterReader cluster) {
    PageUrl url = context.url();
    Optional<ActionProgress> submitted = actions.find(url.get(PageUrl.PROGRESS));
    Optional<ActionConfirmation> confirmation = Optional.empty();
    String refusal = "";
    try {
      if (!url.get(PageUrl.ACTION).isEmpty()) confirmation = Optional.of(confirm(context, cluster));
      else if (submitted.isEmpty() && !url.get(PageUrl.PROGRESS).isEmpty())
        refusal = "this console no longer knows that action; the events say what came of it";
    } catch (CallException failure) {
      refusal = failure.getMessage();
    }
    String trouble =
        page instanceof ErrorPage error && error.status() == ErrorPage.UNREACHABLE
            ? error.message()
            : cluster.stale();
    List<ActionProgress> recent = actions.latestFirst().stream().limit(RECENT_OPERATIONS).toList();
    return new PageLayout(context, page, trouble, recent, confirmation, submitted, refusal);
  }

  private static ActionConfirmation confirm(PageContext context, ClusterReader cluster) {
    ActionRequest request = ActionRequest.of(context.url());
    if (!context.may(request.action()))
      throw CallException.refused(
          "this needs the role " + request.action().route().roles().describe());
    return ActionConfirmation.of(request, cluster);
  }
}
