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
import dev.muster.api.v1.ListStacksResponse;
import dev.muster.api.v1.ListTasksRequest;
import dev.muster.api.v1.ListTasksResponse;
import dev.muster.api.v1.Network;
import dev.muster.api.v1.StoredFile;
import dev.muster.console.client.ClusterReader;
import dev.muster.console.view.Address;
import dev.muster.console.view.Cell;
import dev.muster.console.view.Listing;
import dev.muster.console.view.Table;
import dev.muster.console.view.Words;
import dev.muster.rest.ApiRoute;
import dev.muster.rules.ListPage;
import java.util.List;
import java.util.function.Supplier;

/** Reads the pages that are one list. */
record ListPages(Visit visit, ClusterReader cluster) {
  private static final String DEPLOY_HINT =
      "Deploy a file here, or with `muster deploy -f compose.yaml NAME`.";

  ListingPage stacks() {
    ListPage page = Listing.pageOf(visit.address());
    var request =
        ListStacksRequest.newBuilder()
            .setSearch(page.search())
            .setOffset(page.offset())
            .setLimit(page.limit());
    var found =
        cluster.start(ApiRoute.LIST_STACKS, request, ListStacksResponse.getDefaultInstance()).get();
    var listing =
        new Listing(
            visit.address(), "stack", found.getTotal(), Tables.stacks(found.getStacksList()));
    return page(listing, visit.deployButton("Deploy a stack", ""), DEPLOY_HINT);
  }

  ListingPage services() {
    return page(services(services("").get()), Cell.of(), DEPLOY_HINT);
  }

  Supplier<ListServicesResponse> services(String stack) {
    ListPage page = Listing.pageOf(visit.address());
    return cluster.services(
        ListServicesRequest.newBuilder()
            .setStack(stack)
            .setSearch(page.search())
            .setOffset(page.offset())
            .setLimit(page.limit()));
  }

  Listing services(ListServicesResponse found) {
    return new Listing(
        visit.address(),
        "service",
        found.getTotal(),
        Tables.services(visit, found.getServicesList()));
  }

  ListingPage tasks() {
    return page(tasks(tasks(ListTasksRequest.newBuilder()).get()), Cell.of(), DEPLOY_HINT);
  }

  Supplier<ListTasksResponse> tasks(ListTasksRequest.Builder request) {
    ListPage page = Listing.pageOf(visit.address());
    return cluster.tasks(
        request.setSearch(page.search()).setOffset(page.offset()).setLimit(page.limit()));
  }

  Listing tasks(ListTasksResponse found) {
    return new Listing(
        visit.address(), "task", found.getTotal(), Tables.tasks(visit, found.getTasksList()));
  }

  ListingPage events() {
    Address address = visit.address();
    ListPage page = Listing.pageOf(address);
    boolean byUsers = address.get("by").equals("users");
    var request =
        ListEventsRequest.newBuilder()
            .setByUsers(byUsers)
            .setSearch(page.search())
            .setOffset(page.offset())
            .setLimit(page.limit());
    ListEventsResponse found = cluster.events(request).get();
    Cell toggle =
        visit.button(
            byUsers ? "Show all events" : "Show only what users did",
            ApiRoute.LIST_EVENTS,
            address.with("by", byUsers ? "" : "users").with(Address.PAGE, ""));
    var listing =
        new Listing(address, "event", found.getTotal(), Tables.events(found.getEventsList()));
    return page(listing, toggle, "Each change to the cluster appears here, with who asked for it.");
  }

  ListingPage networks() {
    var found =
        cluster.start(
            ApiRoute.LIST_NETWORKS,
            ListNetworksRequest.newBuilder(),
            ListNetworksResponse.getDefaultInstance());
    Listing listing =
        Listing.of(
            visit.address(),
            "network",
            found.get().getNetworksList(),
            network -> network.getSpec().getName() + " " + network.getSubnet(),
            ListPages::networkTable);
    return page(
        listing, Cell.of(), "A stack makes its own, and `muster network create` a shared one.");
  }

  /** Lists secrets or configs. The API never gives their contents. */
  ListingPage files(String noun, ApiRoute route) {
    var found =
        cluster.start(route, ListFilesRequest.newBuilder(), ListFilesResponse.getDefaultInstance());
    Listing listing =
        Listing.of(
            visit.address(),
            noun,
            found.get().getFilesList(),
            StoredFile::getName,
            files ->
                Table.of(files, StoredFile::getName)
                    .column(Words.capitalized(noun), file -> Cell.text(file.getName()))
                    .column("Stack", file -> Cell.link(file.getStack(), Address::stack))
                    .column("Used by", file -> Cell.links(file.getServicesList(), Address::service))
                    .column("Labels", file -> Cell.chips(Words.labels(file.getLabelsMap())))
                    .column("Updated", file -> Cell.time(file.getUpdateTime()))
                    .build());
    return page(
        listing, Cell.of(), "Declare one in a stack's file, or see `muster " + noun + " --help`.");
  }

  ListingPage credentials() {
    var found =
        cluster.start(
            ApiRoute.LIST_CREDENTIALS,
            ListCredentialsRequest.newBuilder(),
            ListCredentialsResponse.getDefaultInstance());
    Listing listing =
        Listing.of(
            visit.address(),
            "credential",
            found.get().getCredentialsList(),
            credential -> credential.getName() + " " + credential.getRole(),
            this::credentialTable);
    return page(listing, Cell.of(), "Make one with `muster access create`.");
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
        .column("Stack", network -> Cell.link(network.getStack(), Address::stack))
        .column("Subnet", network -> Cell.code(network.getSubnet()))
        .column(
            "Free addresses",
            network ->
                Cell.text(
                    network.getConfinedTo().isEmpty()
                        ? Words.number(network.getFreeAddresses())
                        : ""))
        .column("Services", network -> Cell.links(network.getServicesList(), Address::service))
        .build();
  }

  private Table credentialTable(List<Credential> credentials) {
    Address byUsers = Address.of("events").with("by", "users");
    return Table.of(credentials, Credential::getName)
        .column("Credential", one -> Cell.text(one.getName()))
        .column("Role", one -> Cell.text(one.getRole()))
        .column("Stacks", one -> Cell.links(one.getStacksList(), Address::stack))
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
                visit.button(
                    "Events", ApiRoute.LIST_EVENTS, byUsers.with(Address.SEARCH, one.getName())))
        .build();
  }

  private static ListingPage page(Listing listing, Cell buttons, String hint) {
    return new ListingPage(Page.Heading.of(listing.noun() + "s", buttons), listing, hint);
  }
}
