// The plugin's panel. Its frame has a null origin, so it has no cookies or storage of its own, and
// calls the site's API with a token. Text from the site enters the page only as text nodes.

const TYPING_PAUSE_MS = 300;
const LANGUAGE_MODEL_PAUSE_MS = 1500; // each of its checks is a paid call
const TIMEOUT_MS = 90_000;
const PAGE_SIZE = 50;
const CLOSEST_SHOWN = 3;
const FILE_LINK = /^https:\/\/(?:www\.)?figma\.com\/(?:design|file|board)\/(\w+(?:\/branch\/\w+)?)/;

/** @param {string} id */
const byId = (id) => /** @type {HTMLInputElement} */ (document.getElementById(id));

/** @type {{api: string, project: string, tokens: string, whereDecided: string, maxLengths: object}} */
const site = JSON.parse(byId("site").textContent ?? "");
let token = "";
let checkPause = TYPING_PAUSE_MS;
let idempotencyKey = newKey();
/** @type {Place} */
let place;
/** @type {Submission | null} */
let unanswered = null;
let abandonedKey = ""; // of an unanswered submission that its author went back to edit

/** @param {ToFigma} pluginMessage */
function tellFigma(pluginMessage) {
  parent.postMessage({ pluginMessage }, "*");
}

// Building the page

/** @typedef {Node | string} Child */

/** @param {string} tag @param {string} className @param {Child[]} children */
function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

/** @param {string} className @param {() => void} onclick @param {Child[]} children */
function button(className, onclick, ...children) {
  return Object.assign(element("button", className, ...children), { onclick });
}

/** @param {string} path of a page in the project */
const openPage = (path) => () => tellFigma({ type: "open", url: site.project + path });
/** @param {string} kind @param {Child[]} children */
const notice = (kind, ...children) => element("div", `notice ${kind}`, ...children);
/** @param {string} text */
const hint = (text) => element("p", "hint", text);
/** @param {number} count @param {string} noun */
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

/** @param {string} text @param {number[][]} spans in code points, which are not string indexes */
function highlighted(text, spans) {
  const points = [...text];
  const parts = [];
  let done = 0;
  for (const [start, end] of spans.filter(([from, to]) => from < to)) {
    const marked = points.slice(Math.max(start, done), end).join("");
    parts.push(points.slice(done, start).join(""), element("mark", "", marked));
    done = Math.max(done, end);
  }
  return [...parts, points.slice(done).join("")];
}

/** @param {{seq: number, what: string}} entry @param {unknown[]} details @param {number[][]} spans */
function entryRow(entry, details, spans = []) {
  const statement = element("span", "statement", ...highlighted(entry.what, spans));
  const second = element("span", "hint", details.filter(Boolean).join(" · "));
  return button("row", openPage(`entries/${entry.seq}/`), statement, second);
}

/** @param {"connect" | "browse" | "write"} view */
function show(view) {
  for (const id of ["connect", "browse", "write"]) byId(id).hidden = id !== view;
  for (const id of ["browse", "write"]) byId(`show-${id}`).ariaCurrent = String(id === view);
  byId("tabs").hidden = view === "connect";
  byId({ connect: "token", browse: "query", write: "what" }[view]).focus();
}

// Calling the site

/**
 * Never throws. A failure has an `error` sentence, and the status 0 if the API did not answer.
 * @param {string} path
 * @param {{body?: object, key?: string, signal?: AbortSignal}} options
 * @returns {Promise<{status: number, data?: any, error?: string}>}
 */
async function call(path, { body, key, signal } = {}) {
  const timeout = AbortSignal.timeout(TIMEOUT_MS);
  let response, data;
  try {
    response = await fetch(site.api + path, {
      method: body ? "POST" : "GET",
      body: body && JSON.stringify(body),
      headers: {
        Authorization: `Bearer ${token}`,
        ...(body && { "Content-Type": "application/json" }),
        ...(key && { "Idempotency-Key": key }),
      },
      redirect: "error",
      signal: signal ? AbortSignal.any([signal, timeout]) : timeout,
    });
    data = await response.json();
  } catch {
    return { status: 0, error: `${new URL(site.api).host} did not answer.` };
  }
  const { status } = response;
  if (response.ok) return { status, data };
  if (status !== 401) return { status, error: data?.detail ?? `The site answered ${status}.` };
  const error = "The site does not accept this token. It may have been revoked.";
  forgetToken(error);
  return { status, error };
}

/** Runs only the latest task: starting one cancels the previous one's wait and its request. */
function latestOnly() {
  let controller = new AbortController();
  return (/** @type {(signal: AbortSignal) => unknown} */ task, pause = 0) => {
    controller.abort();
    const { signal } = (controller = new AbortController());
    setTimeout(() => signal.aborted || task(signal), pause);
  };
}

// Connecting

function forgetToken(reason = "") {
  token = "";
  tellFigma({ type: "store", name: "token", value: null });
  byId("connect-status").replaceChildren(reason && notice("error", reason));
  show("connect");
}

/** Loads what the form needs, which also tests the token. Returns the error, if any. */
async function loadProject() {
  const [settings, domains] = await Promise.all([call("/settings"), call("/domains")]);
  if (settings.error || domains.error) return settings.error || domains.error;
  const asksLanguageModel = settings.data.check_method === "language_model";
  checkPause = asksLanguageModel ? LANGUAGE_MODEL_PAUSE_MS : TYPING_PAUSE_MS;
  byId("domains").replaceChildren();
  for (const { name } of domains.data.domains) byId("domains").append(new Option(name));
}

async function connect() {
  token = byId("token").value.trim();
  if (!/^[\w-]+$/.test(token)) return forgetToken("Paste the whole token, and nothing else.");
  const error = await loadProject();
  if (error) return forgetToken(error);
  byId("token").value = "";
  tellFigma({ type: "store", name: "token", value: token });
  start();
}

function start() {
  show(byId("what").value ? "write" : "browse");
  loadList();
  check();
}

// The decisions in force

const runListing = latestOnly();

function loadList({ offset = 0, pause = 0 } = {}) {
  const q = byId("query").value.trim();
  const query = `type=decision&status=in_force&limit=${PAGE_SIZE}&offset=${offset}`;
  const path = q ? `/search?${query}&${new URLSearchParams({ q })}` : `/entries?${query}`;
  byId("more").hidden = true;
  byId("list-status").replaceChildren(hint("Loading…"));
  runListing(async (signal) => {
    const { data, error } = await call(path, { signal });
    if (signal.aborted) return;
    if (!offset) byId("list").replaceChildren();
    if (error) {
      const retry = button("link", () => loadList({ offset }), "Try again");
      return byId("list-status").replaceChildren(notice("error", `${error} `, retry));
    }
    for (const entry of data.entries) {
      byId("list").append(entryRow(entry, [entry.domain, entry.timestamp.slice(0, 10), entry.why]));
    }
    const none = q ? "Nothing matches. Try other words." : "Nothing is in force yet. Start with “New decision”.";
    const some = `${counted(data.count, "decision")} ${q ? "found" : "in force"}`;
    const caveat = data.notice ? notice("warning", data.notice) : "";
    byId("list-status").replaceChildren(hint(data.count ? some : none), caveat);
    byId("more").hidden = byId("list").childElementCount >= data.count;
  }, pause);
}

// The check

const runCheck = latestOnly();

function typedFields() {
  const [what, why, domain] = ["what", "why", "domain"].map((id) => byId(id).value.trim());
  return { what, why, domain };
}

function check(pause = 0) {
  const body = typedFields();
  const panel = byId("check");
  if (!body.what) {
    panel.replaceChildren(hint("As you write, this compares it with what your team has decided."));
    return runCheck(() => {});
  }
  // Earlier warnings stay while the next check runs. An earlier "Nothing flagged" must not.
  const warnings = [...panel.querySelectorAll(".conflict")];
  for (const warning of warnings) warning.classList.add("outdated");
  panel.replaceChildren(element("h2", "", "Checking…"), ...warnings);
  runCheck(async (signal) => {
    const { data, error } = await call("/check", { body, signal });
    if (signal.aborted) return;
    if (!error) return panel.replaceChildren(...describeCheck(data));
    const failed = element("strong", "", "The check did not run");
    const retry = button("link", () => check(), "Try again");
    panel.replaceChildren(notice("error", failed, `, so there may be conflicts. ${error} `, retry));
  }, pause);
}

/**
 * @typedef {{seq: number, what: string, why: string, level: string, kind: string, reason: string,
 *   spans: {what: number[][]}}} Match
 * @typedef {{seq: number, what: string, status: string, reason: string}} CloseProposal
 * @param {{checked: number, notice?: string, matches: Match[], proposals: CloseProposal[]}} result
 */
function describeCheck({ checked, notice: caveat, matches, proposals }) {
  const warnings = matches.filter((match) => match.level === "conflict");
  const related = matches.filter((match) => match.level !== "conflict").slice(0, CLOSEST_SHOWN);
  let heading = "Nothing flagged";
  if (warnings.length) heading = counted(warnings.length, "possible conflict");
  else if (related.some((match) => match.kind === "duplicate")) heading = "Already decided";
  else if (proposals.length) heading = "Something close was proposed before";
  const limit = warnings.length ? "" : " That does not rule out a conflict.";
  return [
    element("h2", "", heading),
    hint(`${counted(checked, "decision")} checked.${limit}`),
    caveat ? notice("warning", caveat) : "",
    ...warnings.map((match) => {
      const row = entryRow(match, [match.why], match.spans.what);
      return notice("warning conflict", element("strong", "", match.reason), row);
    }),
    ...proposals.map((each) => {
      const status = each.status === "rejected" ? "Rejected" : "Waiting for a decision";
      return entryRow(each, [status, each.reason]);
    }),
    ...related.map((match) => {
      return entryRow(match, [match.kind === "duplicate" ? "Says the same" : "Related", match.why]);
    }),
  ];
}

// Recording

/** `crypto.randomUUID` needs a secure context, which this frame may not be. */
function newKey() {
  return crypto.getRandomValues(new Uint32Array(4)).join("-");
}

function showPlace() {
  if (unanswered) return; // its link is fixed, whatever is selected now
  byId("place").textContent = `Link to “${place.name}” in ${place.fileName}`;
  byId("file-link-field").hidden = Boolean(place.fileKey) || !byId("with-link").checked;
}

/** Empty if the file's key is not known. */
function frameLink() {
  const fileKey = place.fileKey || FILE_LINK.exec(byId("file-link").value.trim())?.[1];
  if (!fileKey) return "";
  const node = encodeURIComponent(place.nodeId.replaceAll(":", "-"));
  return `https://www.figma.com/${place.isBoard ? "board" : "design"}/${fileKey}/?node-id=${node}`;
}

/** @param {string} field @param {string} error */
function refuse(field, error) {
  byId("record-status").replaceChildren(notice("error", error));
  byId(field).focus();
}

/** @param {"decision" | "proposal"} type */
function record(type) {
  /** @type {Submission["body"]} */
  const body = { type, source: "figma", ...typedFields() };
  if (!body.what) return refuse("what", "Write what is decided first.");
  if (byId("with-link").checked) {
    const link = frameLink();
    if (!link) return refuse("file-link", "Paste this file's link, or untick “Link to”.");
    body.context = { [site.whereDecided]: link };
  }
  submit({ key: idempotencyKey, body });
}

/**
 * Until the site answers, the entry may or may not be in the ledger. So the form is locked, and
 * offers to send the same request again, even after the plugin was closed.
 * @param {Submission | null} submission
 */
function setUnanswered(submission) {
  unanswered = submission;
  tellFigma({ type: "store", name: "unanswered", value: submission });
  for (const id of ["fields", "record", "propose"]) byId(id).disabled = Boolean(submission);
  byId("record").hidden = byId("propose").hidden = false;
  byId("resend").hidden = true;
  showPlace();
}

/** @param {string} cause */
function offerResend(cause) {
  const advice = "This may not be recorded yet. Sending it again cannot record it twice.";
  const edit = button("link", editUnanswered, "Edit it instead");
  byId("record-status").replaceChildren(notice("error", `${cause} ${advice} `, edit));
  byId("record").hidden = byId("propose").hidden = true;
  byId("resend").hidden = false;
}

/** The key stays, so the site refuses the edited text if the first one did arrive. */
function editUnanswered() {
  abandonedKey = idempotencyKey;
  setUnanswered(null);
  byId("record-status").replaceChildren();
}

/** @param {Submission} submission */
async function submit(submission) {
  setUnanswered(submission);
  byId("recorded").replaceChildren();
  byId("record-status").replaceChildren(hint("Recording…"));
  const { status, data, error } = await call("/capture", submission);
  if (error && (status === 0 || status === 429 || status >= 500)) return offerResend(error);
  setUnanswered(null);
  // After other refusals the key is kept, in case an earlier attempt did arrive.
  if (!error || status === 409) idempotencyKey = newKey();
  if (status === 409 && submission.key === abandonedKey) {
    return refuse("what", "Your earlier wording may be recorded already. Look before you record this too.");
  }
  if (error) return refuse("what", error);
  byId("record-status").replaceChildren();
  byId("recorded").replaceChildren(...describeCapture(data));
  byId("what").value = byId("why").value = "";
  byId("what").focus();
  check();
  loadList();
}

/**
 * @param {{seq: number, number: number, entry: {type: string, what: string}, conflicts: string[],
 *   notices?: string[]}} answer
 */
function describeCapture({ seq, number, entry, conflicts, notices = [] }) {
  const outcome = entry.type === "proposal" ? "Saved as proposal" : "Recorded as";
  const row = entryRow({ seq, what: entry.what }, []);
  return [
    notice("good", element("strong", "", `${outcome} #${number}`), row),
    ...notices.map((text) => notice("warning", text)),
    ...conflicts.map((id) => {
      const page = openPage(`conflicts/${Number(id.split("-").pop())}/`);
      return notice("warning", "It raised a possible conflict. ", button("link", page, `Settle ${id}`));
    }),
  ];
}

/** @param {Submission} submission */
function restore(submission) {
  const { what, why, domain, context } = submission.body;
  for (const [id, value] of Object.entries({ what, why, domain })) byId(id).value = value;
  byId("with-link").checked = Boolean(context);
  byId("place").textContent = "Link to the frame that was selected";
  idempotencyKey = submission.key;
  setUnanswered(submission);
  offerResend("The plugin closed before the site answered.");
}

// Events

for (const [id, maxLength] of Object.entries(site.maxLengths)) byId(id).maxLength = maxLength;
for (const id of ["what", "why", "domain"]) byId(id).oninput = () => check(checkPause);
byId("query").oninput = () => loadList({ pause: TYPING_PAUSE_MS });
byId("more").onclick = () => loadList({ offset: byId("list").childElementCount });
byId("show-browse").onclick = () => {
  show("browse");
  loadList();
};
byId("show-write").onclick = () => show("write");
byId("open-tokens").onclick = () => tellFigma({ type: "open", url: site.tokens });
byId("token").onkeydown = (event) => void (event.key === "Enter" && connect());
byId("save-token").onclick = connect;
byId("forget").onclick = () => forgetToken();
byId("fields").oninput = () => byId("record-status").replaceChildren();
byId("with-link").onchange = showPlace;
byId("record").onclick = () => record("decision");
byId("propose").onclick = () => record("proposal");
byId("resend").onclick = () => unanswered && submit(unanswered);

window.onmessage = (event) => {
  /** @type {ToUi | undefined} */
  const message = event.data?.pluginMessage;
  if (message?.type === "place") {
    place = message.place;
    showPlace();
  } else if (message?.type === "stored") {
    token = message.token;
    if (message.unanswered) restore(message.unanswered);
    if (!token) return show("connect");
    loadProject(); // the list reports a site that does not answer
    start();
  }
};
tellFigma({ type: "ready" });
