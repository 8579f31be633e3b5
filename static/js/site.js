// Progressive enhancements for every page. Each page works without them.

for (const button of document.querySelectorAll("[data-copy]")) {
  button.hidden = false;
  button.addEventListener("click", async () => {
    const source = button.previousElementSibling;
    getSelection().selectAllChildren(source);
    // The clipboard needs HTTPS or localhost; elsewhere the text is left selected.
    const copied = await navigator.clipboard?.writeText(source.textContent).then(() => true, () => false);
    button.textContent = copied ? "Copied" : "Selected";
    setTimeout(() => (button.textContent = "Copy"), 1500);
  });
}

// Only the first response shows a secret, and a double click would discard that response.
for (const button of document.querySelectorAll("[data-shows-secret]")) {
  button.addEventListener("click", (click) => click.detail > 1 && click.preventDefault());
}

// Signing in again in another tab changes the CSRF token that this page was sent with.
function refreshCsrfTokens() {
  const token = document.cookie.match(/(?:^|; )csrftoken=(\w+)/)?.[1];
  for (const input of token ? document.getElementsByName("csrfmiddlewaretoken") : []) input.value = token;
  return token;
}
document.addEventListener("submit", refreshCsrfTokens, true);
document.addEventListener("htmx:configRequest", ({ detail }) => {
  const token = refreshCsrfTokens();
  if (token && detail.verb !== "get") detail.parameters.csrfmiddlewaretoken = token;
  if (detail.verb === "get") {
    for (const [name, value] of [...detail.formData]) if (value === "") detail.formData.delete(name);
  }
});

// A list whose fragment failed would no longer match its filters: load the whole page instead.
for (const name of ["htmx:responseError", "htmx:sendError"]) {
  document.addEventListener(name, ({ detail }) => {
    if (detail.requestConfig.verb === "get") location.assign(detail.pathInfo.finalRequestPath);
  });
}

document.addEventListener("click", ({ target }) => {
  for (const menu of document.querySelectorAll(".menu[open]")) menu.open = menu.contains(target);
});

document.addEventListener("keydown", ({ key }) => {
  const menu = key === "Escape" && document.querySelector(".menu[open]");
  if (!menu) return;
  menu.open = false;
  menu.querySelector("summary").focus();
});

document.addEventListener("submit", ({ target }) => {
  const paths = target.querySelector("[data-file-paths]");
  if (!paths) return;
  const files = [...target.querySelectorAll("[type=file]")].flatMap((input) => [...input.files]);
  paths.value = files.map((file) => file.webkitRelativePath || file.name).join("\n");
});

// A changed choice must be previewed before it can be confirmed.
for (const form of document.querySelectorAll("[data-updates]")) {
  form.addEventListener("change", () => {
    const outdated = document.getElementById(form.dataset.updates);
    outdated?.setAttribute("role", "status");
    outdated?.replaceChildren("You changed a choice. Update the preview, and then you can import.");
  });
}

const span = document.querySelector("output[data-pace]");
span?.form.elements.window_size.addEventListener("input", ({ target }) => {
  const days = Math.max(1, Math.round(span.dataset.pace * target.value));
  span.value = `${days.toLocaleString("en")} day${days === 1 ? "" : "s"}`;
});

// A new project's "today" is that of the person who makes it.
for (const input of document.querySelectorAll("[data-time-zone]")) {
  input.value = Intl.DateTimeFormat().resolvedOptions().timeZone ?? "";
}
