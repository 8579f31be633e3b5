// Keeps the live check honest: what it shows is about the text in the form, or says that it is not.

const draft = document.getElementById("draft");
const check = document.getElementById("check");
const failed = document.getElementById("check-failed");
const signedOut = document.getElementById("check-signed-out");
let edits = 0;

function show(panel) {
  for (const each of [check, failed, signedOut]) each.hidden = each !== panel;
}

draft.addEventListener("input", () => {
  edits += 1;
  check.setAttribute("aria-busy", "true");
});
draft.addEventListener("htmx:beforeSend", ({ detail }) => (detail.xhr.edits = edits));
check.addEventListener("htmx:beforeSwap", ({ detail }) => {
  if (detail.xhr.edits !== edits) detail.shouldSwap = false;
});
check.addEventListener("htmx:afterSwap", () => {
  check.removeAttribute("aria-busy");
  show(check);
});
for (const name of ["htmx:responseError", "htmx:sendError", "htmx:timeout"]) {
  draft.addEventListener(name, ({ detail }) => show(detail.xhr.status === 401 ? signedOut : failed));
}

const recheck = () => htmx.trigger(draft, "recheck");
for (const button of document.querySelectorAll("[data-recheck]")) button.addEventListener("click", recheck);
addEventListener("focus", () => check.hidden && recheck());
// After Back or a reload, the browser refills the form but not the check.
addEventListener("pageshow", () => {
  const what = draft.querySelector("[name=what]");
  setTimeout(() => what.value !== what.defaultValue && recheck());
});
