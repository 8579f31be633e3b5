// Submits the Record button by script, so that a lost connection leaves the form as it is.

(() => {
  const TIMEOUT_MS = 90_000; // the model may read the text before it is recorded
  const form = document.getElementById("proposal");
  const unsent = document.getElementById("record-failed");
  let state = "idle";

  form.addEventListener("submit", async (event) => {
    const { submitter } = event;
    if (submitter?.name !== "record" || state === "refused") return;
    event.preventDefault();
    if (state === "sending") return;
    state = "sending";
    unsent.hidden = true;
    const body = new URLSearchParams(new FormData(form));
    body.set("record", submitter.value);
    const request = { method: "POST", body, headers: { Prefer: "return=minimal" }, redirect: "manual" };
    request.signal = AbortSignal.timeout(TIMEOUT_MS);
    const reply = await fetch(location.href, request).catch(() => null);
    if (reply?.status === 204) {
      location.assign(reply.headers.get("Location"));
    } else if (!reply || reply.status >= 500) {
      unsent.hidden = false;
    } else {
      // Nothing was written. An ordinary submit gets the page that shows the error.
      state = "refused";
      form.requestSubmit(submitter);
    }
    state = "idle";
  });
})();
