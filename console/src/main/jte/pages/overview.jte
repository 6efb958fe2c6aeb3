@import dev.muster.console.pages.*
@import dev.muster.console.view.*
@param PageContext context
@param OverviewPage page
!{var overview = page.overview();}
!{var verdict = page.verdict();}
<header id="verdict" class="verdict ${verdict.tone().style()}">
  @template.parts.icon(verdict.tone().style())
  <div>
    <h1>${verdict.word()}</h1>
    <p>${page.totals()}</p>
  </div>
  <div class="buttons">@template.parts.cell(page.heading().buttons())</div>
</header>
<div id="problems" class="problems">
  @for(var warning : overview.getWarningsList())
    @template.parts.callout(Tone.WARN, warning)
  @endfor
  @if(page.nodes().getFaulty() > 0)
    <section id="faulty-nodes" class="card problem bad">
      <header>
        @template.parts.icon("bad")
        <h2>${DisplayText.count(page.nodes().getFaulty(), "node")} with a fault</h2>
        @if(page.nodes().getFaulty() > page.faultyNodes().size())<a href="/nodes">See them all</a>@endif
      </header>
      @for(var node : page.faultyNodes())
        <article data-key="${node.getId()}">
          <footer>
            <p><strong>${node.getName()}</strong>: ${String.join("; ", node.getFaultsList())}</p>
            <a class="button" href="${PageUrl.node(node.getName()).toString()}">Check ${node.getName()}</a>
          </footer>
        </article>
      @endfor
    </section>
  @endif
  @template.parts.problems(page.problems())
  @if(overview.getProblemCount() > overview.getProblemsCount())
    @template.parts.callout(Tone.WARN, "These are the latest " + overview.getProblemsCount() + " of " + DisplayText.number(overview.getProblemCount()) + ". Each stack's page has all of its own.")
  @endif
</div>
@if(overview.getRolloutCount() > 0)
  <section id="rollouts" class="card">
    <header>
      <h2>Under way</h2>
      <span class="muted">${DisplayText.count(overview.getRolloutCount(), "service")}</span>
    </header>
    <ul class="rollouts">
      @for(var rollout : overview.getRolloutsList())
        !{var service = rollout.getService();}
        <li data-key="${service.getName()}">
          @template.parts.mark(StatusBadge.of(service.getHealth()))
          <div>@template.parts.cell(Cell.link(service.getName(), PageUrl::service).note(rollout.getActivity()))</div>
          <div>@template.parts.cell(RolloutCells.meter(service))</div>
          <div class="buttons lead">@template.parts.cell(RolloutCells.buttons(context, service))</div>
        </li>
      @endfor
    </ul>
  </section>
@endif
<div id="summaries" class="columns level">
  <section id="stacks" class="card">
    <header>
      <h2>Stacks</h2>
      @if(overview.getStackCount() > 0)<a class="more" href="/stacks">All ${DisplayText.number(overview.getStackCount())}</a>@endif
    </header>
    @if(overview.getStackCount() == 0)
      @template.parts.empty("stacks", "No stacks", "Deploy a file here, or with `muster deploy -f compose.yaml NAME`.")
    @else
      @template.parts.table(page.stacks())
    @endif
  </section>
  <section id="nodes" class="card">
    <header>
      <h2>Nodes</h2>
      <a class="more" href="/nodes">All ${DisplayText.number(page.nodes().getTotal())}</a>
    </header>
    <ul class="roster">
      @for(var node : page.nodes().getNodesList())
        <li data-key="${node.getId()}">
          <div>@template.parts.cell(Cell.link(node.getName(), PageUrl::node).note(NodesPage.role(node) + " · " + DisplayText.count(node.getTasks(), "task")))</div>
          @template.parts.status(StatusBadge.of(node))
        </li>
      @endfor
    </ul>
  </section>
</div>
@if(!page.events().rows().isEmpty())
  <section id="events" class="card">
    <header><h2>Recent events</h2><a class="more" href="/events">All events</a></header>
    @template.parts.table(page.events())
  </section>
@endif
