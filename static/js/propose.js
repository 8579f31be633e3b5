// Runs the live check, and marks its result as outdated when the text has changed.

const MODEL_TIMEOUT_MS = 60_000; // its first response waits for the models to load
const PAUSE_MS = 1500; // each call to a language model costs, so it waits for the typing to stop
const form = document.getElementById("proposal");
const draft = document.getElementById("draft");
const check = document.getElementById("check");
const failed = document.getElementById("check-failed");
const signedOut = document.getElementById("check-signed-out");
const hints = form.querySelectorAll("[data-live]:not(template)");
let edits = 0;
let isTyping = false;
let pause;
let afterPause = null;
let reading = new AbortController();

function show(panel) {
  for (const each of [check, failed, signedOut]) each.hidden = each !== panel;
}

function showHints(html) {
  const answer = parsed(html);
  for (const hint of hints) {
    const fresh = answer.querySelector(`template[data-live=${hint.dataset.live}]`);
    if (fresh && !hint.matches(":has(button:hover), :focus-within")) hint.replaceChildren(fresh.content);
  }
}

form.addEventListener("click", (click) => {
  if (!click.target.matches("[name=take_domain]")) return;
  click.preventDefault();
  const { domain } = form.elements;
  domain.value = click.target.value;
  domain.focus();
  click.target.closest("[data-live]")?.replaceChildren();
  for (const question of form.querySelectorAll(".domain-question")) question.remove();
  domain.dispatchEvent(new Event("input", { bubbles: true }));
});

function stopReading() {
  reading.abort(); // the server sees the connection close, and stops reading
  afterPause = null;
}

function endTyping() {
  clearTimeout(pause);
  isTyping = false;
  afterPause?.();
  afterPause = null;
}

// The panel names the answer that it still waits for, if any.
function askNext() {
  const answer = check.querySelector("[data-reading]")?.dataset.reading;
  if (answer === "language_model" && isTyping) afterPause = () => askTheModel(answer);
  else if (answer) askTheModel(answer);
}

async function askTheModel(answer) {
  const { signal } = (reading = new AbortController());
  refreshCsrfTokens();
  const body = new URLSearchParams(new FormData(form));
  body.set("answer", answer);
  const request = { method: "POST", body, headers: { "HX-Request": "true" } };
  request.signal = AbortSignal.any([signal, AbortSignal.timeout(MODEL_TIMEOUT_MS)]);
  const reply = await fetch(draft.getAttribute("hx-post"), request).catch(() => null);
  const html = reply?.status === 200 && (await reply.text().catch(() => ""));
  if (signal.aborted) return;
  if (html) {
    showHints(html);
    showModelsAnswer(check, html);
    return askNext();
  }
  if (reply?.status === 401) return show(signedOut);
  check.querySelector(".reading").hidden = true;
  check.querySelector(".model-failed").hidden = false;
}

draft.addEventListener("input", () => {
  edits += 1;
  stopReading();
  isTyping = true;
  clearTimeout(pause);
  pause = setTimeout(endTyping, PAUSE_MS);
  check.setAttribute("aria-busy", "true");
});
draft.addEventListener("focusout", endTyping);
draft.addEventListener("htmx:beforeSend", ({ detail }) => (detail.xhr.edits = edits));
check.addEventListener("htmx:beforeSwap", ({ detail }) => {
  const isCurrent = detail.shouldSwap && detail.xhr.edits === edits;
  detail.shouldSwap = false;
  if (!isCurrent) return;
  stopReading();
  showFirstAnswer(check, detail.serverResponse);
  showHints(detail.serverResponse);
  check.removeAttribute("aria-busy");
  show(check);
  askNext();
});
for (const name of ["htmx:responseError", "htmx:sendError", "htmx:timeout"]) {
  draft.addEventListener(name, ({ detail, target }) => target === draft && show(detail.xhr.status === 401 ? signedOut : failed));
}
check.addEventListener("change", ({ target }) => mirrorPick(check, target));

// A hidden verdict is not submitted.
form.addEventListener("submit", () => {
  const inputs = check.hidden ? [...check.querySelectorAll("input")] : [];
  for (const input of inputs) input.disabled = true;
  // The form has been read by then, and the page stays if the connection is lost.
  setTimeout(() => inputs.forEach((input) => (input.disabled = false)));
});

const recheck = () => htmx.trigger(draft, "recheck");
form.addEventListener("click", ({ target }) => target.matches("[data-recheck]") && recheck());
addEventListener("focus", () => check.hidden && recheck());
// After Back or a reload, the browser refills the form but not the check.
addEventListener("pageshow", () => {
  const what = draft.querySelector("[name=what]");
  setTimeout(() => (what.value !== what.defaultValue ? recheck() : isTyping || askNext()));
});

const notesOffer = document.getElementById("notes-offer");
const offerNotes = () => notesOffer?.toggleAttribute("hidden", !form.elements.what.value.trim().includes("\n"));
draft.addEventListener("input", offerNotes);
addEventListener("pageshow", () => setTimeout(offerNotes));
