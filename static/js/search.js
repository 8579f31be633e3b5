// Asks for the answer to a question only if it was submitted from a search box in this tab.
// A call costs money, so typing, following a link and prefetching only offer a button.
{
  const KEY = "submitted question";
  const submitted = () => {
    try { return sessionStorage.getItem(KEY); } catch { return null; } // storage may be blocked
  };
  const keyOf = (path, question) => JSON.stringify([path, question.trim()]);
  const answerForm = () => document.querySelector("[data-question]"); // of the best project only

  const askIfSubmitted = () => {
    const form = answerForm();
    if (!form || form.dataset.asked || submitted() !== keyOf(location.pathname, form.dataset.question)) return;
    form.dataset.asked = "true";
    htmx.process(form);
    form.requestSubmit();
  };

  document.addEventListener("submit", ({ target }) => {
    if (!target.matches("[role=search]") || !target.elements.q) return;
    try { sessionStorage.setItem(KEY, keyOf(new URL(target.action).pathname, target.elements.q.value)); } catch {}
  }, true);
  document.addEventListener("DOMContentLoaded", askIfSubmitted);
  document.addEventListener("htmx:afterSettle", askIfSubmitted);

  // The answer to an earlier question is no longer wanted.
  document.addEventListener("htmx:beforeCleanupElement", ({ target }) => {
    if (target.matches?.("[data-question].htmx-request")) htmx.trigger(target, "htmx:abort");
  });

  document.addEventListener("htmx:afterRequest", ({ detail }) => {
    if (detail.elt.matches("[data-question]") && !detail.successful) detail.elt.querySelector("[data-failed]").hidden = false;
  });
}
