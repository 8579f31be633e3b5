// Saves each draft as it is edited, and checks one at a time: a check by meaning takes a second.

const TIMEOUT_MS = 60_000; // the first response waits for the models to load
const TYPING_PAUSE_MS = document.getElementById("sent-to") ? 1500 : 500; // a language model's calls cost
const form = document.getElementById("notes");
const meeting = document.getElementById("meeting");
const panelOf = (draft) => draft.querySelector("[data-check]");
const waiting = new Set();
let isSending = false;

function valuesOf(box) {
  const body = new URLSearchParams({ csrfmiddlewaretoken: refreshCsrfTokens() ?? form.elements.csrfmiddlewaretoken.value });
  for (const field of box.querySelectorAll(".field [name], [name$=version]")) body.set(field.name, field.value);
  if (box.dataset.draft) body.set("check", box.dataset.draft);
  return body;
}

function send(body, options) {
  const request = { method: "POST", body, headers: { "HX-Request": "true" }, ...options };
  return fetch(form.action, request).catch(() => null);
}

async function check(draft) {
  const body = valuesOf(draft);
  const reply = await send(body, { signal: AbortSignal.timeout(TIMEOUT_MS) });
  const html = reply?.status === 200 && (await reply.text().catch(() => ""));
  if (String(body) !== String(valuesOf(draft))) return; // the newer text is sent separately
  const panel = panelOf(draft);
  if (html) panel.innerHTML = html;
  panel.hidden = !html;
  panel.removeAttribute("aria-busy");
  draft.querySelector("[data-failed]").hidden = Boolean(html);
}

async function queue(draft) {
  waiting.add(draft);
  panelOf(draft).setAttribute("aria-busy", "true");
  if (isSending) return;
  isSending = true;
  for (const next of waiting) {
    waiting.delete(next);
    await check(next);
  }
  isSending = false;
}

const nearView = new IntersectionObserver((entries) => {
  for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
    nearView.unobserve(target);
    queue(target);
  }
}, { rootMargin: "100% 0px" });

for (const draft of form.querySelectorAll("[data-draft]")) {
  let pause;
  if (draft.querySelector("[data-unchecked]")) nearView.observe(draft);
  draft.addEventListener("input", () => {
    panelOf(draft).setAttribute("aria-busy", "true");
    clearTimeout(pause);
    pause = setTimeout(() => queue(draft), TYPING_PAUSE_MS);
  });
  // Leaving a box saves it at once, ahead of the checks that wait.
  draft.addEventListener("change", () => {
    const body = valuesOf(draft);
    body.delete("check");
    send(body);
  });
  // After Back, the browser refills the boxes but not their check.
  addEventListener("pageshow", () => setTimeout(() => {
    if ([...draft.querySelectorAll("textarea")].some((box) => box.value !== box.defaultValue)) queue(draft);
  }));
}
meeting?.addEventListener("change", () => send(valuesOf(meeting)));
