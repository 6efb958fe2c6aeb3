@import dev.muster.console.view.*
@param Table table
<div class="table">
  <table>
    <thead>
      <tr>
        @for(var heading : table.headings())
          <th scope="col">@if(heading.isEmpty())<span class="unseen">Actions</span>@else${heading}@endif</th>
        @endfor
      </tr>
    </thead>
    <tbody>
      @for(var row : table.rows())
        <tr data-key="${row.key()}">
          @for(int i = 0; i < row.cells().size(); i++)
            !{var heading = table.headings().get(i);}
            !{var cell = row.cells().get(i);}
            <td class="${cell.isEmpty() ? "blank" : heading.isEmpty() ? "actions" : cell.notes().isEmpty() ? "brief" : "long"}" data-label="${heading}">@template.parts.cell(cell)</td>
          @endfor
        </tr>
      @endfor
    </tbody>
  </table>
</div>
