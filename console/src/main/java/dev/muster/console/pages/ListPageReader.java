package dev.muster.console.pages;

import dev.muster.api.v1.Credential;
import dev.muster.api.v1.ListCredentialsRequest;
import dev.muster.api.v1.ListCredentialsResponse;
import dev.muster.api.v1.ListEventsRequest;
import dev.muster.api.v1.ListEventsResponse;
import dev.muster.api.v1.ListFilesRequest;
import dev.muster.api.v1.ListFilesResponse;
import dev.muster.api.v1.ListNetworksRequest;
import dev.muster.api.v1.ListNetworksResponse;
import dev.muster.api.v1.ListServicesRequest;
import dev.muster.api.v1.ListServicesResponse;
import dev.muster.api.v1.ListStacksRequest;
import dev.muster.api.v1.ListTasksRequest;
import dev.muster.api.v1.ListTasksResponse;
import dev.muster.api.v1.Network;
import dev.muster.api.v1.StoredFile;
import dev.muster.console.client.ClusterReader;
import dev.muster.console.view.Cell;
import dev.muster.console.view.DisplayText;
import dev.muster.console.view.PageUrl;
import dev.muster.console.view.PagedList;
import dev.muster.console.view.Table;
import dev.muster.rest.ApiRoute;
import dev.muster.rules.ListPage;
import java.util.List;
import java.util.function.Function;
import java.util.function.Supplier;

/** Reads the pages that are one list. */
record ListPageReader(PageContext context, ClusterReader cluster) {
  private static final String DEPLOY_HINT =
      "Deploy a file here, or with `muster deploy -f compose.yaml NAME`.";

  PagedListPage stacks() {
    ListPage page = PagedList.pageOf(context.url());
    var request =
        ListStacksRequest.newBuilder()
            .setSearch(page.search())
            .setOffset(page.offset())
            .setLimit(page.limit());
    var found = cluster.stacks(request).get();
    var listing =
        new PagedList(
            context.url(), "stack", found.getTotal(), SharedTables.stacks(found.getStacksList()));
    return page(listing, context.deployButton("Deploy a stack", ""), DEPLOY_HINT);
  }

  PagedListPage services() {
    return page(services(services("").get()), Cell.of(), DEPLOY_HINT);
  }

  Supplier<ListServicesResponse> services(String stack) {
    ListPage page = PagedList.pageOf(context.url());
    return cluster.services(
        ListServicesRequest.newBuilder()
            .setStack(stack)
            .setSearch(page.search())
            .setOffset(page.offset())
            .setLimit(page.limit()));
  }

  PagedList services(ListServicesResponse found) {
    return new PagedList(
        context.url(),
        "service",
        found.getTotal(),
        SharedTables.services(context, found.getServicesList()));
  }

  PagedListPage tasks() {
    return page(tasks(tasks(ListTasksRequest.newBuilder()).get()), Cell.of(), DEPLOY_HINT);
  }

  Supplier<ListTasksResponse> tasks(ListTasksRequest.Builder request) {
    ListPage page = PagedList.pageOf(context.url());
    return cluster.tasks(
        request.setSearch(page.search()).setOffset(page.offset()).setLimit(page.limit()));
  }

  PagedList tasks(ListTasksResponse found) {
    return new PagedList(
        context.url(), "task", found.getTotal(), SharedTables.tasks(context, found.getTasksList()));
  }

  PagedListPage events() {
    PageUrl url = context.url();
    ListPage page = PagedList.pageOf(url);
    boolean byUsers = url.get("by").equals("users");
    var request =
        ListEventsRequest.newBuilder()
            .setByUsers(byUsers)
            .setSearch(page.search())
            .setOffset(page.offset())
            .setLimit(page.limit());
    ListEventsResponse found = cluster.events(request).get();
    Cell toggle =
        context.button(
            byUsers ? "Show all events" : "Show only what users did",
            ApiRoute.LIST_EVENTS,
            url.with("by", byUsers ? "" : "users").with(PageUrl.PAGE, ""));
    var listing =
        new PagedList(url, "event", found.getTotal(), SharedTables.events(found.getEventsList()));
    return page(listing, toggle, "Each change to the cluster appears here, with who asked for it.");
  }

  PagedListPage networks() {
    var found =
        cluster.start(
            ApiRoute.LIST_NETWORKS,
            ListNetworksRequest.newBuilder(),
            ListNetworksResponse.getDefaultInstance());
    return wholeList(
        "network",
        found.get().getNetworksList(),
        network -> network.getSpec().getName() + " " + network.getSubnet(),
        ListPageReader::networkTable,
        "A stack makes its own, and `muster network create` a shared one.");
  }

  /** Lists secrets or configs. The API never gives their contents. */
  PagedListPage files(String noun, ApiRoute route) {
    var found =
        cluster.start(route, ListFilesRequest.newBuilder(), ListFilesResponse.getDefaultInstance());
    return wholeList(
        noun,
        found.get().getFilesList(),
        StoredFile::getName,
        files ->
            Table.of(files, StoredFile::getName)
                .column(DisplayText.capitalized(noun), file -> Cell.text(file.getName()))
                .column("Stack", file -> Cell.link(file.getStack(), PageUrl::stack))
                .column("Used by", file -> Cell.links(file.getServicesList(), PageUrl::service))
                .column("Labels", file -> Cell.chips(DisplayText.labels(file.getLabelsMap())))
                .column("Updated", file -> Cell.time(file.getUpdateTime()))
                .build(),
        "Declare one in a stack's file, or see `muster " + noun + " --help`.");
  }

  PagedListPage credentials() {
    var found =
        cluster.start(
            ApiRoute.LIST_CREDENTIALS,
            ListCredentialsRequest.newBuilder(),
            ListCredentialsResponse.getDefaultInstance());
    return wholeList(
        "credential",
        found.get().getCredentialsList(),
        credential -> credential.getName() + " " + credential.getRole(),
        this::credentialTable,
        "Make one with `muster access create`.");
  }

  private static Table networkTable(List<Network> networks) {
    return Table.of(networks, network -> network.getSpec().getName())
        .column(
            "Network",
            network ->
                Cell.text(network.getSpec().getName())
                    .note(network.getSpec().getInternal() ? "no route to the outside" : "")
                    .note(
                        network.getConfinedTo().isEmpty()
                            ? ""
                            : "only on " + network.getConfinedTo()))
        .column("Stack", network -> Cell.link(network.getStack(), PageUrl::stack))
        .column("Subnet", network -> Cell.code(network.getSubnet()))
        .column(
            "Free addresses",
            network ->
                Cell.text(
                    network.getConfinedTo().isEmpty()
                        ? DisplayText.number(network.getFreeAddresses())
                        : ""))
        .column("Services", network -> Cell.links(network.getServicesList(), PageUrl::service))
        .build();
  }

  private Table credentialTable(List<Credential> credentials) {
    PageUrl byUsers = PageUrl.of("events").with("by", "users");
    return Table.of(credentials, Credential::getName)
        .column("Credential", one -> Cell.text(one.getName()))
        .column("Role", one -> Cell.text(one.getRole()))
        .column("Stacks", one -> Cell.links(one.getStacksList(), PageUrl::stack))
        .column("Grants", one -> Cell.chips(one.getGrantsList()))
        .column(
            "Made",
            one ->
                Cell.time(one.getCreateTime())
                    .note(one.getCreator().isEmpty() ? "" : "by " + one.getCreator()))
        .column(
            "Expires",
            one -> one.hasExpireTime() ? Cell.time(one.getExpireTime()) : Cell.text("never"))
        .column(
            "",
            one ->
                context.button(
                    "Events", ApiRoute.LIST_EVENTS, byUsers.with(PageUrl.SEARCH, one.getName())))
        .build();
  }

  /** A page of a list that the API gives whole. */
  private <T> PagedListPage wholeList(
      String noun,
      List<T> entries,
      Function<T, String> searchText,
      Function<List<T>, Table> table,
      String hint) {
    return page(PagedList.of(context.url(), noun, entries, searchText, table), Cell.of(), hint);
  }

  private static PagedListPage page(PagedList listing, Cell buttons, String hint) {
    return new PagedListPage(Page.Heading.of(listing.noun() + "s", buttons), listing, hint);
  }
}
