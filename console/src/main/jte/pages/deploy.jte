@import dev.muster.console.actions.*
@import dev.muster.console.pages.*
@import dev.muster.console.view.*
@import dev.muster.rules.*
@param PageContext context
@param DeployPage page
!{var form = page.form();}
<form id="deploy" class="columns" data-post="/deploy">
  <section id="file" class="card">
    <header class="fields">
      <label>Stack <input name="stack" value="${form.stack()}" placeholder="shop" autocomplete="off" required></label>
      <label class="button more">Upload a file <input id="upload" class="unseen" type="file" accept=".yaml,.yml,.json"></label>
    </header>
    <div class="editor">
      <pre id="gutter" aria-hidden="true" data-keep></pre>
      <textarea id="yaml" name="yaml" aria-label="The stack's file" placeholder="Paste a Compose or stack file" wrap="off" spellcheck="false" autocapitalize="off" required data-errors="${page.planned().map(PlannedDeploy::errorLines).orElse("")}">${"\n" + form.yaml()}</textarea>
    </div>
    <div class="options">
      <label>Variables, one NAME=VALUE on each line
        <textarea name="variables" rows="2" spellcheck="false" autocapitalize="off">${"\n" + form.variables()}</textarea>
      </label>
      <label class="check"><input type="checkbox" name="prune" checked="${form.prune()}"> Remove the stack's services that the file no longer has</label>
      <label class="check"><input type="checkbox" name="wait" checked="${form.waitForImage()}"> Wait for images that are not there yet</label>
    </div>
    <footer><button id="plan-button" class="button primary">Show the plan</button></footer>
  </section>
  <section id="plan" class="card" aria-live="polite">
    <header>
      <h2>Plan</h2>
      @if(page.planned().isPresent())
        <span class="muted" aria-hidden="true">@template.parts.time(ProtoTimes.timestamp(page.planned().get().time()))</span>
      @endif
    </header>
    @if(page.planned().isEmpty())
      @template.parts.empty("stacks", "Nothing changes yet", "The plan shows what a deploy would create, replace and remove. A file that needs other files, or a build, takes `muster deploy`.")
    @else
      !{var planned = page.planned().get();}
      <div class="body">
        @if(!planned.notice().isEmpty())
          @template.parts.callout(Tone.BUSY, planned.notice())
        @endif
        @template.parts.findings(Tone.BAD, planned.errors())
        @template.parts.findings(Tone.WARN, planned.warnings())
        @if(planned.plan().isPresent())
          @for(var problem : planned.plan().get().getProblemsList())
            @template.parts.callout(Tone.BAD, problem.getSummary() + " for " + problem.getService() + ": " + problem.getProblem().getMessage() + "\n" + problem.getAdvice())
          @endfor
          @if(planned.plan().get().getOpenPortsCount() > 0)
            @template.parts.callout(Tone.WARN, "Open to everyone: " + String.join(", ", planned.plan().get().getOpenPortsList()))
          @endif
        @endif
      </div>
      @if(planned.plan().isPresent())
        !{var plan = planned.plan().get();}
        <ul class="changes">
          @for(var change : plan.getChangesList())
            <li>
              <strong>${change.getService()}</strong>
              @template.parts.status(StatusBadge.of(change))
              @for(var step : DeployPage.steps(plan, change))
                <code>${step}</code>
              @endfor
            </li>
          @endfor
        </ul>
        <footer>
          !{boolean sound = plan.getProblemsCount() == 0;}
          <span class="muted">${sound ? "It deploys only if the plan still holds." : "With these problems it is refused, or its tasks wait. For an image that is still to come, tick “Wait for images”."}</span>
          <button id="deploy-button" class="button ${sound ? "primary" : ""}" name="approves" value="${planned.id()}">${sound ? "Deploy" : "Deploy anyway"}</button>
        </footer>
      @endif
    @endif
  </section>
</form>
