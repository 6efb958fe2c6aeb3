package dev.muster.dockerapi;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.dockerapi.LoopbackGateway.Answer;
import dev.muster.dockerapi.LoopbackGateway.Caller;
import dev.muster.model.view.RecordKind;
import dev.muster.store.v1.DataClaim;
import dev.muster.store.v1.DataRecord;
import dev.muster.trust.CertificateRole;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.function.Consumer;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What a deployer's stack files may ask for, on a real gateway. Each test has a new stack. */
class DeployerGrantsTest {
  private static final String PROXY = "networks: {proxy: {external: true}}";

  private static LoopbackGateway gateway;
  private static int stacks;

  private String stack;
  private Caller deployer;

  @BeforeAll
  static void start(@TempDir Path home) throws IOException {
    gateway = new LoopbackGateway(home);
    gateway.admin.ok("PUT /v1/networks/proxy", "{}");
    gateway.admin.ok("PUT /v1/secrets/tls", "{\"content\":\"eA==\"}");
    gateway.admin.ok("PUT /v1/configs/site", "{\"content\":\"eA==\"}");
    String blog =
        "{services: {postgres: {image: db, networks: [default, proxy]}}, networks: {proxy: {external: true}}}";
    assertThat(gateway.admin.deploy("blog", blog).status()).isEqualTo(200);
  }

  @AfterAll
  static void stop() {
    gateway.close();
  }

  @BeforeEach
  void createDeployer() {
    stack = "shop" + ++stacks;
    deployer = gateway.user(stack, CertificateRole.DEPLOYER, List.of(stack));
  }

  /** Frees the names that the test's stack took on shared networks. */
  @AfterEach
  void removeStack() {
    gateway.admin.send("DELETE /v1/stacks/" + stack, "");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
          path:/etc                    | volumes: ['/etc:/x']                    |
          path:/etc:ro                 | volumes: ['/etc/:/x:ro']                |
          path:/etc                    | volumes: ['/etc:/x:ro,Z']               |
          path:/var/run/docker.sock:ro | volumes: ['/var/run/docker.sock:/s:ro'] |
          path:/root                   | volumes: ['v:/x'] | volumes: {v: {driver_opts: {type: none, o: bind, device: /root}}}
          path:/root                   | volumes: ['v:/x'] | volumes: {v: {driver_opts: {type: tmpfs, o: 'ro,rbind', device: /root}}}
          path:/root                   | volumes: ['v:/x:ro'] | volumes: {v: {driver_opts: {type: none, o: bind, device: /root}}}
          path:/root                   | volumes: ['v:/x:ro'] | volumes: {v: {driver_opts: {type: none, o: 'bind,ro,rw', device: /root}}}
          path:/root:ro                | volumes: ['v:/x'] | volumes: {v: {driver_opts: {type: none, o: 'bind,ro', device: /root}}}
          driver_opts:ext4:/dev/sda1   | volumes: ['v:/x'] | volumes: {v: {driver_opts: {type: ext4, device: /dev/sda1}}}
          driver_opts:overlay:overlay  | volumes: ['v:/x'] | volumes: {v: {driver_opts: {type: overlay, device: overlay, o: lowerdir=/etc}}}
          driver:local-persist         | volumes: ['v:/x'] | volumes: {v: {driver: local-persist}}
          volume:blog_data             | volumes: ['v:/x'] | volumes: {v: {name: blog_data}}
          volume:blog_data             | volumes: ['v:/x'] | volumes: {v: {name: blog_data, external: true}}
          volume:{{.Node.Hostname}}    | volumes: ['v:/x'] | volumes: {v: {name: '{{.Node.Hostname}}'}}
          network:proxy                | networks: [n]     | networks: {n: {name: proxy, external: true}}
          network:blog_default         | networks: [n]     | networks: {n: {name: blog_default, external: true}}
          network:macvlan              | networks: [n]     | networks: {n: {name: macvlan, external: true}}
          network:unclaimed            | networks: [n]     | networks: {n: {name: unclaimed}}
          network:host                 | network_mode: host   |
          network:bridge               | network_mode: bridge |
          subnet:8.8.8.0/24            | networks: [n]     | networks: {n: {ipam: {config: [{subnet: 8.8.8.0/24}]}}}
          secret:tls                   | secrets: [tls]    | secrets: {tls: {external: true}}
          config:site                  | configs: [site]   | configs: {site: {external: true}}
          config:unclaimed             | configs: [c]      | configs: {c: {name: unclaimed, content: x}}
          port:22                      | ports: ['22:22']                        |
          port:7377                    | ports: ['7377:80']                      |
          port:7383                    | ports: ['7383-7387:80']                 |
          privileged                   | privileged: true                        |
          cap_add:SYS_ADMIN            | cap_add: [cap_sys_admin]                |
          cap_add:ALL                  | cap_add: [ALL]                          |
          security_opt:seccomp         | security_opt: ['seccomp:unconfined']    |
          devices:/dev/sda             | devices: [/dev/sda]                     |
          device_cgroup_rules:b 8:0 r  | device_cgroup_rules: ['b 8:0 r']        |
          gpus                         | gpus: all                               |
          pid:host                     | pid: host                               |
          ipc:host                     | ipc: host                               |
          uts:host                     | uts: host                               |
          cgroup:host                  | cgroup: host                            |
          userns_mode:host             | userns_mode: host                       |
          cgroup_parent:system.slice   | cgroup_parent: system.slice             |
          runtime:other                | runtime: other                          |
          annotations:org.systemd.x    | annotations: {org.systemd.x: y}         |
          logging:syslog               | logging: {driver: syslog}               |
          logging:default              | logging: {options: {syslog-address: x}} |
          oom_kill_disable             | oom_kill_disable: true                  |
          oom_score_adj                | oom_score_adj: -1000                    |
          cpu_rt_runtime               | cpu_rt_runtime: 100                     |
          """)
  void whatReachesOutsideTheStackNeedsItsGrant(String grant, String setting, String declarations) {
    String file = file(setting, declarations);
    assertNeeds(
        deployer.send("POST /v1/stacks/" + stack + "/plan?resolveImage=never", file), grant);
    assertNeeds(deployer.deploy(stack, file), grant);

    update("addGrants", grant);
    assertAllowed(deployer.deploy(stack, file));
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "ports: ['80:80', '443:443', '8080:80', '9000']",
        "volumes: ['v:/data', '/cache', 'slot:/slot', 'memory:/m'], tmpfs: [/tmp]",
        "cap_drop: [ALL], cap_add: [CHOWN, NET_BIND_SERVICE], read_only: true, user: '1000'",
        "security_opt: [no-new-privileges], sysctls: {net.core.somaxconn: 1024}, shm_size: 1g",
        "logging: {driver: json-file, options: {max-size: 1m}}, ulimits: {nofile: 9000}",
        "configs: [c], networks: {default: {aliases: [api.example.com]}}",
        "network_mode: none"
      })
  void anOrdinaryStackNeedsNoGrant(String setting) {
    String declarations =
        "configs: {c: {content: x}}, volumes: {v: {}, slot: {name: '{{.Service.Name}}-{{.Task.Slot}}'},"
            + " memory: {driver_opts: {type: tmpfs, device: tmpfs}}}";
    assertAllowed(deployer.deploy(stack, file(setting, declarations)));
  }

  @Test
  void aGrantIsForOneThingAlone() {
    update("addGrants", "path:/srv/shop:ro", "path:/srv/open", "network:proxy", "config:site");

    assertAllowed(deploy("volumes: ['/srv/shop:/a:ro', '/srv/open:/b:ro']"));
    assertNeeds(deploy("volumes: ['/srv/shop:/x']"), "path:/srv/shop");
    assertNeeds(deploy("volumes: ['/srv/open/link:/x']"), "path:/srv/open/link");
    assertNeeds(
        deploy("volumes: [{type: bind, source: '/srv/shop:ro', target: /x}]"),
        "path:/srv/shop:ro:rw");
    assertThat(
            deployer.deploy(stack, file("configs: [c]", "configs: {c: {name: site, content: x}}")))
        .satisfies(answer -> assertDenied(answer, "declare it external"));
    assertThat(deployer.send("DELETE /networks/proxy", "").status()).isEqualTo(403);
    assertThat(deployer.send("DELETE /configs/site", "").status()).isEqualTo(403);
    assertThat(deployer.ok("GET /v1/networks", "")).contains("proxy").doesNotContain("blog");
  }

  @Test
  void onASharedNetworkAServiceCannotTakeAnothersName() {
    update("addGrants", "network:proxy");

    for (String name : List.of("postgres", "Blog_Postgres", "tasks.blog_postgres", "example.com")) {
      String grant = "alias:" + name.toLowerCase(Locale.ROOT);
      String alias = "networks: {proxy: {aliases: [" + name + "]}}";
      assertNeeds(deployer.deploy(stack, file(alias, PROXY)), grant);
      assertNeeds(
          deployer.deploy(stack, file("networks: [proxy], hostname: " + name, PROXY)), grant);
    }
  }

  @Test
  void aNameInAnotherStacksPrefixIsRefusedBeforeThatStackUsesIt() {
    update("addGrants", "network:proxy");
    gateway.user(stack + "_staging", CertificateRole.DEPLOYER, List.of(stack + "_staging"));

    for (String name : List.of("blog_cache", "Blog_cache", stack + "_Staging_db"))
      assertNeeds(deployAlias(name), "alias:" + name.toLowerCase(Locale.ROOT));
    assertAllowed(deployAlias(stack + "_db"));
  }

  @Test
  void aNameThatAnotherStackFindsOnASecondSharedNetworkIsTaken() {
    update("addGrants", "network:proxy");
    gateway.admin.ok("PUT /v1/networks/data", "{}");
    String networks = "networks: {proxy: {external: true}, data: {external: true}}";
    String store = "{services: {redis: {image: db, networks: [data]}}, %s}";
    String wiki =
        "{services: {front: {image: web, networks: [default, proxy, data]}, db: {image: db}}, %s}";
    assertAllowed(gateway.admin.deploy("store", store.formatted(networks)));
    assertAllowed(gateway.admin.deploy("wiki", wiki.formatted(networks)));

    assertNeeds(deployAlias("redis"), "alias:redis");
    // DNS gives wiki its own.
    assertAllowed(deployAlias("db"));
  }

  @Test
  void onASharedNetworkAHostNameMustBeTheStacks() {
    update("addGrants", "network:proxy");
    String file = file("networks: {proxy: {aliases: [mine]}}, hostname: '%s'", PROXY);

    assertAllowed(deployer.deploy(stack, file.formatted("{{.Task.Name}}")));
    assertAllowed(deployer.deploy(stack, file.formatted("{{.Service.Name}}-{{.Task.Slot}}")));
    assertNeeds(deployer.deploy(stack, file.formatted("mine")), "alias:mine");
    String labelled = stack + "_x{{.Service.Labels.unset}}{{.Service.Labels.domain}}";
    assertNeeds(
        deployer.deploy(stack, file.formatted(labelled)),
        "alias:" + labelled.toLowerCase(Locale.ROOT));
    assertNeeds(
        deployer.deploy(stack, file.formatted(stack + "_x{{\".example.com\"}}")),
        "alias:" + stack + "_x.example.com");
  }

  @Test
  void anEnginesOwnNetworkKnowsNoStacks() {
    update("addGrants", "network:lan");
    String lan = "networks: {lan: {external: true}}";
    String mail = "{services: {smtp: {image: web, networks: [default, lan]}, db: {image: db}}, %s}";
    assertAllowed(gateway.admin.deploy("mail", mail.formatted(lan)));

    for (String name : List.of("smtp", "db")) {
      String alias = "networks: {lan: {aliases: [" + name + "]}}";
      assertNeeds(deployer.deploy(stack, file(alias, lan)), "alias:" + name);
    }
  }

  @Test
  void aNameThatAServiceHasStaysWhenAnotherStackTakesItToo() {
    update("addGrants", "network:proxy");
    String file =
        "{services: {early: {image: '%s', networks: [proxy]}}, networks: {proxy: {external: true}}}";
    assertAllowed(deployer.deploy(stack, file.formatted("one")));
    assertAllowed(gateway.admin.deploy("later", file.formatted("one")));

    assertAllowed(deployer.deploy(stack, file.formatted("two")));
  }

  @Test
  void aStackWhoseNameBeginsTheSameIsAnotherStack() {
    String staging = stack + "_staging";
    Caller other = gateway.user(staging, CertificateRole.DEPLOYER, List.of(staging));

    assertNeeds(
        deployer.deploy(stack, file("volumes: ['staging_v:/x']", "volumes: {staging_v: {}}")),
        "volume:" + staging + "_v");
    assertDenied(deployer.deploy(stack, "services: {staging_db: {image: db}}"), "is not in it");
    assertAllowed(deployer.deploy(stack, file("volumes: ['v:/x']", "volumes: {v: {}}")));
    assertAllowed(other.deploy(staging, file("volumes: ['v:/x']", "volumes: {v: {}}")));
  }

  @Test
  void aRemovedStacksVolumeStaysAnothers() {
    String volume = stack + "_old_data";
    var claim = DataClaim.newBuilder().setService(stack + "_old_db").setStack(stack + "_old");
    var data = DataRecord.newBuilder().setSource(volume).addClaims(claim).build();
    gateway.commit(proposal -> proposal.put(RecordKind.DATA, data));

    assertNeeds(
        deployer.deploy(stack, file("volumes: ['old_data:/x']", "volumes: {old_data: {}}")),
        "volume:" + volume);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "%s_staging {{- \"_data\"}}",
        "%s_staging {{- if .Task.Slot}}_data{{end}}",
        "%s_{{\"old_data\"}}",
        "%s_{{if .Task.Slot}}old_data{{end}}",
        "%s_old_data{{.Service.Labels.unset}}",
        "%s_old_db",
        "%s_old_db-1",
        "%s_old_db-{{.Task.Slot}}"
      })
  void aPlaceholderDoesNotHideWhoseVolumeItIs(String name) {
    gateway.user(stack + "_staging", CertificateRole.DEPLOYER, List.of(stack + "_staging"));
    var claim = DataClaim.newBuilder().setService(stack + "_old_db").setStack(stack + "_old");
    for (String source :
        List.of(stack + "_old_data", "{{.Service.Name}}", "{{.Service.Name}}-{{.Task.Slot}}")) {
      var data = DataRecord.newBuilder().setSource(source).addClaims(claim).build();
      gateway.commit(proposal -> proposal.put(RecordKind.DATA, data));
    }

    assertDenied(deployVolume("name: '" + name.replace("%s", stack) + "'"), " needs volume:");
    assertAllowed(deployVolume("name: '{{.Service.Name}}-{{.Task.Slot}}'"));
  }

  @Test
  void aLabelDoesNotStretchAGrantedPath() {
    update("addGrants", "path:/srv/{{.Service.Labels.dir}}", "path:/srv/shop");
    String setting =
        "volumes: [{type: bind, source: '/srv/{{.Service.Labels.dir}}', target: /x}], deploy: {labels: {dir: %s}}";

    assertNeeds(deploy(setting.formatted("../etc")), "path:/srv/../etc");
    assertAllowed(deploy(setting.formatted("shop")));
  }

  @Test
  void whyShowsOnlyTheRefusalsOfTheCallersStacks() {
    String staging = stack + "_staging";
    String refused = file("secrets: [missing]", "secrets: {missing: {external: true}}");
    assertThat(gateway.admin.deploy(staging, refused).status()).isNotEqualTo(200);
    assertAllowed(deploy("user: app"));
    assertThat(gateway.admin.ok("GET /v1/problems?target=" + staging, "")).contains("missing");

    gateway.admin.deploy(staging, refused);
    for (String target : List.of("", stack, staging))
      assertThat(deployer.send("GET /v1/problems?target=" + target, "").body())
          .doesNotContain("missing");
  }

  @Test
  void whatAnAdminDeployedIsNotTheDeployersToRollBackTo() {
    assertAllowed(gateway.admin.deploy(stack, file("privileged: true", null)));
    assertAllowed(deployer.send("POST /v1/services/" + stack + "_app/scale?replicas=2", ""));
    assertNeeds(deploy("privileged: true, command: [other]"), "privileged");
    assertAllowed(deploy("user: app"));

    assertNeeds(deployer.send("POST /v1/stacks/" + stack + "/rollback", ""), "privileged");
    assertNeeds(deployer.send("POST /v1/services/" + stack + "_app/rollback", ""), "privileged");
    assertNeeds(updateThroughDocker("&rollback=previous", spec -> {}), "privileged");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          network:host   | network_mode: host   | network_mode: 'service:app'
          network:host   | network_mode: host   | network_mode: 'service:link'
          network:bridge | network_mode: bridge | network_mode: 'service:app'
          network:proxy  | networks: [proxy]    | network_mode: 'service:app'
          port:26        | ports: ['26:26']     | network_mode: 'service:app'
          path:/etc      | volumes: ['/etc:/x'] | volumes_from: [app]
          path:/etc      | volumes: ['/etc:/x'] | volumes_from: [link]
          volume:blog_v  | volumes: ['v:/x']    | volumes_from: [app]
          """)
  void aSidecarNeedsTheGrantsOfWhatAnAdminGaveItsPartner(String grant, String app, String side) {
    String file =
        """
        services:
          app: {image: app, %s}
          link: {image: app, network_mode: 'service:app', volumes_from: [app]}
          %s
        networks: {proxy: {external: true}}
        volumes: {v: {name: blog_v, external: true}}
        """;
    assertAllowed(gateway.admin.deploy(stack, file.formatted(app, "")));
    String withSidecar = file.formatted(app, "side: {image: mine, " + side + "}");

    assertDenied(deployer.deploy(stack, withSidecar), "_side needs " + grant + "\\n");

    update("addGrants", grant);
    assertAllowed(deployer.deploy(stack, withSidecar));
  }

  @Test
  void aSidecarOfAnOrdinaryServiceNeedsNoGrant() {
    String file =
        """
        services:
          app: {image: app, volumes: [/cache]}
          side: {image: mine, network_mode: 'service:app', volumes_from: [app]}
        """;

    assertAllowed(deployer.deploy(stack, file));
  }

  @Test
  void dockersApiNeedsTheSameGrants() {
    assertAllowed(deploy("user: app"));
    var bind = JsonObject.of("Type", "bind", "Source", "/", "Target", "/host");
    var secret = JsonObject.of("SecretName", "tls", "File", JsonObject.of("Name", "tls"));

    assertNeeds(editContainer("Mounts", JsonArray.of(bind)), "path:/");
    assertNeeds(editContainer("CapabilityAdd", JsonArray.of("CAP_SYS_ADMIN")), "cap_add:SYS_ADMIN");
    assertNeeds(editContainer("Secrets", JsonArray.of(secret)), "secret:tls");
    assertDenied(
        updateThroughDocker(
            "", spec -> spec.put("Labels", JsonObject.of("com.docker.stack.namespace", "blog"))),
        "the stack blog");
    assertDenied(updateThroughDocker("", spec -> spec.put("Labels", new JsonObject())), "no stack");
    assertDenied(
        deployer.send("POST /secrets/create", "{\"Name\":\"lone\",\"Data\":\"eA==\"}"), "no stack");
    assertDenied(deployer.send("GET /networks/proxy", ""), "network:proxy");
    assertAllowed(editContainer("User", "other"));
  }

  @Test
  void aRemovedGrantOrStackIsGoneAtOnce() {
    update("addGrants", "pid:host");
    assertAllowed(deploy("pid: host"));
    update("removeGrants", "pid:host");
    assertNeeds(deploy("pid: host, user: other"), "pid:host");

    update("addStacks", "elsewhere");
    update("removeStacks", stack);
    assertThat(deployer.ok("GET /v1/services", "")).doesNotContain(stack);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          {"addGrants":["netwrok:proxy"]}    | it begins with one of path, volume
          {"addGrants":["path:srv"]}         | write it as path:/srv/data
          {"addGrants":["privileged:false"]} | write it as privileged
          {"addGrants":["network"]}          | write it as network:NAME
          {"removeGrants":["pid:host"]}      | does not have pid:host
          {"addStacks":["shop*"]}            | is not a stack's name
          """)
  void aMistypedScopeIsRefused(String body, String error) {
    Answer answer = gateway.admin.send("POST /v1/credentials/" + stack + "/update", body);

    assertThat(answer.status()).isIn(400, 404);
    assertThat(answer.body()).contains(error);
  }

  private static String file(String setting, String declarations) {
    return "{services: {app: {image: app, %s}}, %s}"
        .formatted(setting, declarations == null ? "" : declarations);
  }

  private Answer deploy(String setting) {
    return deployer.deploy(stack, file(setting, null));
  }

  private Answer deployAlias(String name) {
    return deployer.deploy(stack, file("networks: {proxy: {aliases: [" + name + "]}}", PROXY));
  }

  private Answer deployVolume(String declaration) {
    return deployer.deploy(stack, file("volumes: ['v:/x']", "volumes: {v: {" + declaration + "}}"));
  }

  private void update(String field, String... values) {
    String body = JsonObject.of(field, List.of(values)).encode();
    gateway.admin.ok("POST /v1/credentials/" + stack + "/update", body);
  }

  private Answer editContainer(String field, Object value) {
    return updateThroughDocker(
        "",
        spec ->
            spec.getJsonObject("TaskTemplate").getJsonObject("ContainerSpec").put(field, value));
  }

  private Answer updateThroughDocker(String query, Consumer<JsonObject> edit) {
    var service = new JsonObject(deployer.ok("GET /services/" + stack + "_app", ""));
    edit.accept(service.getJsonObject("Spec"));
    long version = service.getJsonObject("Version").getLong("Index");
    return deployer.send(
        "POST /services/" + stack + "_app/update?version=" + version + query,
        service.getJsonObject("Spec").encode());
  }

  private static void assertNeeds(Answer answer, String grant) {
    assertDenied(answer, " needs " + grant + "\\n");
  }

  private static void assertDenied(Answer answer, String why) {
    assertThat(answer.body()).contains(why);
    assertThat(answer.status()).isEqualTo(403);
  }

  private static void assertAllowed(Answer answer) {
    assertThat(answer.status()).as(answer.body()).isEqualTo(200);
  }
}
