@import dev.muster.console.view.*
@param StackDiagram diagram
!{int left = diagram.cardX();}
<div class="diagram" tabindex="0" role="group" aria-label="The services, with their dependencies, networks, ports and volumes">
  <svg width="${diagram.width()}" height="${diagram.height()}">
    <defs>
      <marker id="arrow" markerWidth="6" markerHeight="6" refX="4" refY="3" orient="auto"><path d="M0 0L6 3L0 6z"></path></marker>
    </defs>
    @for(var row : diagram.rows())
      <line class="wire" x1="${left + StackDiagram.CARD_WIDTH}" x2="${row.end()}" y1="${row.y()}" y2="${row.y()}"></line>
    @endfor
    @for(var rail : diagram.rails())
      <g class="rail ${rail.health().tone().style()}">
        <title>The network ${rail.name()}: ${rail.health().word()}</title>
        <line class="stem" x1="${rail.x()}" x2="${rail.x()}" y1="28" y2="${rail.top()}"></line>
        <line x1="${rail.x()}" x2="${rail.x()}" y1="${rail.top()}" y2="${rail.bottom()}"></line>
        <rect x="${rail.x() - 57}" y="4" width="114" height="24" rx="12"></rect>
        <use class="icon" href="#icon-${rail.health().tone().style()}" x="${rail.x() - 51}" y="9" width="14" height="14"></use>
        <text x="${rail.x() + 7}" y="20" text-anchor="middle">${rail.label()}</text>
      </g>
    @endfor
    @for(var arc : diagram.arcs())
      <path class="arc" d="${arc.path()}" marker-end="url(#arrow)"><title>${arc.text()}</title></path>
    @endfor
    @for(var row : diagram.rows())
      !{var status = StatusBadge.of(row.service().getHealth());}
      <g data-key="${row.service().getName()}">
        @for(int x : row.joins())
          <circle class="join" cx="${x}" cy="${row.y()}" r="6"></circle>
        @endfor
        <a class="box ${status.tone().style()}" href="${PageUrl.service(row.service().getName()).toString()}">
          <title>${row.service().getName()} ${row.service().getReason()}</title>
          <rect x="${left}" y="${row.y() - StackDiagram.CARD_HEIGHT / 2}" width="${StackDiagram.CARD_WIDTH}" height="${StackDiagram.CARD_HEIGHT}" rx="10"></rect>
          <use class="icon" href="#icon-${status.tone().style()}" x="${left + 14}" y="${row.y() - 10}" width="20" height="20"></use>
          <text class="name" x="${left + 46}" y="${row.y() - 3}">${row.label()}</text>
          <text x="${left + 46}" y="${row.y() + 15}">${DisplayText.capitalized(status.word())}${row.service().getWanted() > 0 ? " · " + DisplayText.replicas(row.service()) : ""}</text>
        </a>
      </g>
    @endfor
    @for(var tag : diagram.tags())
      !{var health = tag.resource().health();}
      !{int right = tag.x() + StackDiagram.TAG_WIDTH;}
      <g class="tag ${health.tone().style()}">
        <title>${tag.resource().text()}: ${health.word()}</title>
        <rect x="${tag.x()}" y="${tag.y()}" width="${StackDiagram.TAG_WIDTH}" height="${StackDiagram.TAG_HEIGHT}" rx="6"></rect>
        <use class="icon kind" href="#icon-${tag.resource().icon()}" x="${tag.x() + 8}" y="${tag.y() + 7}" width="14" height="14"></use>
        <text x="${tag.x() + 28}" y="${tag.y() + 18}">${tag.label()}</text>
        <text class="health" x="${right - 28}" y="${tag.y() + 18}" text-anchor="end">${DisplayText.capitalized(health.word())}</text>
        <use class="icon" href="#icon-${health.tone().style()}" x="${right - 22}" y="${tag.y() + 7}" width="14" height="14"></use>
      </g>
    @endfor
  </svg>
</div>
<ul class="resources">
  @for(var tag : diagram.tags())
    <li>@template.parts.icon(tag.resource().icon())<span>${tag.resource().text()}</span>@template.parts.status(tag.resource().health())</li>
  @endfor
  @for(var rail : diagram.rails())
    <li>@template.parts.icon("networks")<span>${rail.name()}</span>@template.parts.status(rail.health())</li>
  @endfor
</ul>
<footer class="legend">
  <span>@template.parts.icon("depends") depends on</span>
  <span>@template.parts.icon("joins") is on the network</span>
  <span>@template.parts.icon("port") published port</span>
  <span>@template.parts.icon("volumes") volume or host path</span>
</footer>
