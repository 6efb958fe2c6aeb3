@import dev.muster.console.actions.*
@import dev.muster.console.pages.*
@import dev.muster.console.view.*
@param PageContext context
@param NodePage page
!{var node = page.node();}
<div id="problems" class="problems">
  @for(var fault : node.getFaultsList())
    @template.parts.callout(Tone.BAD, fault)
  @endfor
  @if(node.getDown() && !node.hasMaintenance())
    @template.parts.callout(Tone.QUIET, "Bring its agent back, or remove the node for good. Its containers may still be running." + (node.getManager() ? " A manager must first be demoted: `muster node demote " + node.getName() + "`." : ""))
  @endif
</div>
<section id="facts" class="card strip">@template.parts.facts(page.facts(), "stacked")</section>
<div id="details" class="columns even">
  <section id="capacity" class="card">
    <header><h2>Capacity</h2></header>
    <div class="body">@template.parts.facts(page.capacity(), "rows")</div>
  </section>
  <section id="labels" class="card">
    <header><h2>Labels</h2></header>
    <div class="body">
      <ul class="parts">
        @for(var name : node.getLabelsMap().keySet().stream().sorted().toList())
          <li class="chip" data-key="${name}">
            ${name}=${node.getLabelsMap().get(name)}
            @if(context.may(Action.REMOVE_LABEL))
              <a href="${context.confirming(Action.REMOVE_LABEL, node.getName(), name).toString()}" aria-label="Remove the label ${name}">@template.parts.icon("cross")</a>
            @endif
          </li>
        @endfor
        @if(node.getLabelsCount() == 0)
          <li class="muted">None. Constraints on node.labels read them.</li>
        @endif
      </ul>
      @if(context.may(Action.ADD_LABEL))
        <form id="label" class="fields" data-query>
          <input type="hidden" name="${PageUrl.ACTION}" value="${Action.ADD_LABEL.word()}">
          <input type="hidden" name="${PageUrl.TARGET}" value="${node.getName()}">
          <input name="${PageUrl.VALUE}" placeholder="zone=east" aria-label="A label, as NAME=VALUE" autocomplete="off" autocapitalize="off" required>
          <button class="button">Add</button>
        </form>
      @endif
    </div>
  </section>
</div>
@template.parts.usage(page.usage())
@if(node.getLinksCount() > 0)
  <section id="links" class="card">
    <header>
      <h2>Links to peers</h2>
      <span class="muted">${DisplayText.count(node.getLinksCount(), "node")} on its networks. A link counts as sound while neither end reports a fault.</span>
    </header>
    <ul class="replicas body">
      @for(var link : page.links())
        <li data-key="${link.getNode()}">
          <a href="${PageUrl.node(link.getNode()).toString()}">${link.getNode()}</a>
          @template.parts.status(StatusBadge.of(link.getState()))
        </li>
      @endfor
    </ul>
  </section>
@endif
@template.parts.listing("Tasks", page.tasks(), "Nothing runs on this node.", Cell.of())
@if(!page.events().rows().isEmpty())
  <section id="events" class="card">
    <header><h2>Recent events</h2></header>
    @template.parts.table(page.events())
  </section>
@endif
