// Keyboard shortcuts for the inbox. They act only while nothing is being typed.

document.addEventListener("keydown", (event) => {
  const typing = event.target.matches("select, textarea, input:not([type=checkbox])");
  if (typing || event.ctrlKey || event.metaKey || event.altKey) return;
  const rows = [...document.querySelectorAll("[data-conflict]")];
  const row = event.target.closest("[data-conflict]");
  const step = { j: 1, k: -1 }[event.key];
  if (step) rows[row ? rows.indexOf(row) + step : 0]?.querySelector(".title").focus();
  else if (event.key === "x") row?.querySelector("[type=checkbox]")?.click();
  else if (event.key === "d") document.getElementById("dismiss")?.click();
});
