@import dev.muster.console.pages.*
@import dev.muster.console.view.*
@param NodesPage page
<section id="quorum" class="card">
  <header><h2>Managers</h2>@template.parts.status(page.quorum())</header>
  <ul class="replicas body">
    @for(var node : page.managers())
      <li data-key="${node.getId()}">
        <a href="${PageUrl.node(node.getName()).toString()}">${node.getName()}</a>
        @template.parts.status(StatusBadge.of(node.getManagerState()))
      </li>
    @endfor
  </ul>
</section>
@template.parts.listing("All nodes", page.nodes(), "Add one with `muster node add`.", Cell.of())
