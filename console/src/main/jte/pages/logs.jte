@import dev.muster.console.pages.*
@import dev.muster.console.view.*
@param LogsPage page
<section id="logs" class="card">
  <header>
    <form id="filter" class="fields" role="search" data-query>
      <select name="${LogsPage.TASK}" aria-label="Task" data-instant>
        <option value="">All tasks</option>
        @if(!page.listsTask())
          <option value="${page.task()}" selected>${page.task()}</option>
        @endif
        @for(var task : page.tasks())
          <option data-key="${task.getId()}" value="${task.getName()}" selected="${task.getName().equals(page.task())}">${task.getName()} (${StatusBadge.of(task).word()})</option>
        @endfor
      </select>
      <span class="search">
        @template.parts.icon("search")
        <input type="search" name="q" value="${page.search()}" placeholder="Search, then Enter" aria-label="Search the whole log" autocomplete="off">
      </span>
    </form>
  </header>
  <muster-logs data-key="${page.query()}" data-query="${page.query()}" data-search="${page.search()}" data-name="${page.task().isEmpty() ? page.target() : page.task()}" data-keep>
    <div class="lines" tabindex="0" role="log" aria-live="off" aria-label="Log lines"></div>
    <footer>
      <span class="state muted" role="status">Connecting…</span>
      <button type="button" class="button pause">Pause</button>
      <button type="button" class="button download">Download</button>
    </footer>
  </muster-logs>
</section>
