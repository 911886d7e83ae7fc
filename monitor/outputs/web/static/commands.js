// The dialog in which a command is signed, and its answer.

const PATIENCE_MS = 185000; // a little over the service's own
const READING_MS = 1000; // for so long an answer cannot be closed, so that a double tap does not
const RESEND_WITHIN_MS = 120000;

const dialog = document.querySelector("dialog");
const form = dialog.querySelector("form");
const output = form.querySelector("output");
const { close, send } = form.elements;

let command = {};
let unanswered = null; // the id of this dialog's command, while its answer is missing
const resultsRead = new Map(); // by batch: how many it had when its record was last opened

// What the button said when it was pressed goes with the command, so the service refuses one that has gone stale.
function ask(button, present) {
  const { action, alarm, advice, seen, batch = action === "start" ? null : present.batch, fields = "" } = button.dataset;
  const results = action === "sign" ? Number(resultsRead.get(batch) ?? button.dataset.results) : undefined;
  command = { action, alarm, seen, batch, results };
  unanswered = null;
  form.reset();
  for (const label of form.querySelectorAll("[data-field]")) {
    label.hidden = label.control.disabled = !fields.split(" ").includes(label.dataset.field);
  }
  form.querySelector("h2").textContent = button.textContent;
  document.getElementById("advice").textContent = advice;
  answer("", "");
  dialog.showModal();
}

function answer(outcome, message) {
  form.dataset.outcome = outcome;
  output.textContent = message;
  send.disabled = form.querySelector("fieldset").disabled = outcome === "waiting" || outcome === "done";
}

// A command whose answer was lost keeps its id, and the service then only says what it did. In a new dialog it is a
// new command, except for a grab sample: that alone would do harm twice, so its id outlives even a reload.
function idFor({ who, seen, ...content }) {
  const gist = JSON.stringify(content);
  const last = content.action === "sample" ? JSON.parse(sessionStorage.getItem("sample")) : unanswered;
  const isSame = last?.gist === gist && Date.now() - last.sentAt < RESEND_WITHIN_MS;
  const id = isSame ? last.id : crypto.getRandomValues(new Uint32Array(4)).join("-");
  remember(content.action, { id, gist, sentAt: Date.now() });
  return id;
}

function remember(action, sent) {
  if (action === "sample") sessionStorage.setItem("sample", JSON.stringify(sent));
  else unanswered = sent;
}

async function post(content, password, time) {
  const id = idFor(content);
  const signature = btoa(String.fromCharCode(...new TextEncoder().encode(`:${password}`)));
  const reply = await fetch(`command?lang=${document.documentElement.lang}`, {
    method: "POST",
    headers: { "Content-Type": "application/json", Authorization: `Basic ${signature}` },
    // On the service's clock, so a tablet's may be wrong, and a command held up in the network is refused as stale.
    body: JSON.stringify({ ...content, id, time }),
    signal: AbortSignal.timeout(PATIENCE_MS),
  })
    .then((response) => response.json())
    .catch(() => null);
  if (reply?.code === "repeated" && !reply.earlier) return null; // it is still being carried out
  if (reply?.id === id) remember(content.action, null);
  return reply?.earlier ? { ...reply.earlier, isEarlier: true } : reply;
}

async function submit(present) {
  const sent = command;
  const { password, ...typed } = Object.fromEntries([...new FormData(form)].filter(([, value]) => value));
  form.elements.password.value = "";
  answer("waiting", output.dataset.waiting);
  close.disabled = true;
  setTimeout(() => (close.disabled = false), READING_MS);
  const reply = await post({ ...sent, ...typed }, password, present.time);
  const done = reply?.ok && `✓ ${output.dataset[reply.isEarlier ? "earlier" : "done"].replace("%", () => reply.message)}`;
  const message = done || `✕ ${reply?.message ?? output.dataset.unanswered}`;
  if (done && sent.action === "sign") resultsRead.delete(sent.batch);
  document.getElementById("last-answer").textContent = `${new Date().toLocaleTimeString()} ${message}`;
  if (sent === command) answer(done ? "done" : "failed", message); // or else the dialog has moved on to another
}

export function takeCommands(present) {
  document.addEventListener("click", ({ target }) => target.dataset.action && ask(target, present()));
  document.addEventListener("click", ({ target: { dataset } }) => dataset.record && resultsRead.set(dataset.record, dataset.results));
  close.addEventListener("click", () => dialog.close());
  dialog.addEventListener("close", () => dialog.open || form.reset());
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    submit(present());
  });
}
