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
      <g class="rail">
        <title>The network ${rail.name()}</title>
        <line class="stem" x1="${rail.x()}" x2="${rail.x()}" y1="28" y2="${rail.top()}"></line>
        <line x1="${rail.x()}" x2="${rail.x()}" y1="${rail.top()}" y2="${rail.bottom()}"></line>
        <rect x="${rail.x() - 50}" y="4" width="100" height="24" rx="12"></rect>
        <text x="${rail.x()}" y="20" text-anchor="middle">${rail.label()}</text>
      </g>
    @endfor
    @for(var arc : diagram.arcs())
      <path class="arc" d="${arc.path()}" marker-end="url(#arrow)"><title>${arc.text()}</title></path>
    @endfor
    @for(var row : diagram.rows())
      !{var status = Status.of(row.service().getHealth());}
      <g data-key="${row.service().getName()}">
        @for(int x : row.joins())
          <circle class="join" cx="${x}" cy="${row.y()}" r="6"></circle>
        @endfor
        <a class="box ${status.tone().style()}" href="${Address.service(row.service().getName()).toString()}">
          <title>${row.service().getName()} ${row.service().getReason()}</title>
          <rect x="${left}" y="${row.y() - StackDiagram.CARD_HEIGHT / 2}" width="${StackDiagram.CARD_WIDTH}" height="${StackDiagram.CARD_HEIGHT}" rx="10"></rect>
          <use class="icon" href="#icon-${status.tone().style()}" x="${left + 14}" y="${row.y() - 10}" width="20" height="20"></use>
          <text class="name" x="${left + 46}" y="${row.y() - 3}">${row.label()}</text>
          <text x="${left + 46}" y="${row.y() + 15}">${Words.capitalized(status.word())}${row.service().getWanted() > 0 ? " · " + Words.replicas(row.service()) : ""}</text>
        </a>
      </g>
    @endfor
    @for(var tag : diagram.tags())
      <g class="tag">
        <title>${tag.text()}</title>
        <rect x="${tag.x()}" y="${tag.y()}" width="${StackDiagram.TAG_WIDTH}" height="${StackDiagram.TAG_HEIGHT}" rx="6"></rect>
        <use class="icon" href="#icon-${tag.icon()}" x="${tag.x() + 7}" y="${tag.y() + 6}" width="14" height="14"></use>
        <text x="${tag.x() + 27}" y="${tag.y() + 17}">${tag.label()}</text>
      </g>
    @endfor
  </svg>
</div>
<footer class="legend">
  <span>@template.parts.icon("depends") depends on</span>
  <span>@template.parts.icon("joins") is on the network</span>
  <span>@template.parts.icon("port") published port</span>
  <span>@template.parts.icon("volumes") volume or host path</span>
</footer>
