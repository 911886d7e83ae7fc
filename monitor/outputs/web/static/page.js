"use strict";

const LOST_AFTER_MS = 2500;
const byId = (id) => document.getElementById(id);
const dialog = document.querySelector("dialog");
const form = dialog.querySelector("form");
const shown = new Map();

let present = {};
let heardAt = 0;
let command = {};

// Replacing a part that has not changed would swallow a press on one of its buttons.
function showChanged(contents, show) {
  for (const [id, content] of Object.entries(contents)) {
    const text = JSON.stringify(content);
    if (shown.get(id) !== text) show(byId(id), content);
    shown.set(id, text);
  }
}

const showParts = (parts) => showChanged(parts, (element, html) => (element.innerHTML = html));

function setLost(why) {
  document.body.classList.toggle("lost", Boolean(why));
  document.querySelector("main").inert = Boolean(why);
  if (byId("why-lost").textContent !== why) byId("why-lost").textContent = why;
}

function loseContact() {
  const since = heardAt ? ` since ${new Date(heardAt).toLocaleTimeString()}` : "";
  setLost(`No answer from the service${since}. What is below is out of date.`);
}

function showPresent(answer) {
  present = answer;
  heardAt = Date.now();
  showParts(answer.parts);
  setLost(answer.fresh ? "" : "The service has stopped deciding. What is below is out of date.");
}

const setBehind = (behind) => document.body.classList.toggle("behind", behind);

function showPast(answer) {
  setBehind(false);
  showParts(answer.parts);
  showChanged(answer.figures, (element, figure) => {
    figure.layout.dragmode = false; // a wall display left zoomed in would hide the newest scans
    drawChart(element, figure);
  });
}

async function follow(path, everyMs, patienceMs, show, fail) {
  for (;;) {
    try {
      const response = await fetch(path, { signal: AbortSignal.timeout(patienceMs) });
      if (!response.ok) throw new Error(response.statusText);
      show(await response.json());
    } catch {
      fail();
    }
    await new Promise((wake) => setTimeout(wake, everyMs));
  }
}

// This also catches a tablet that wakes up with an old decision on its screen.
function tick() {
  byId("clock").textContent = new Date().toLocaleTimeString();
  if (heardAt && Math.abs(Date.now() - heardAt) > LOST_AFTER_MS) loseContact();
}

function ask(button) {
  const { action, alarm, advice, fields = "" } = button.dataset;
  // Naming the batch on show keeps a dialog that was left open from acting on the next one.
  command = { action, alarm, batch: action === "start" ? null : present.batch };
  form.reset();
  for (const label of form.querySelectorAll("[data-field]")) {
    label.hidden = label.control.disabled = !fields.includes(label.dataset.field);
  }
  form.elements.who.value = sessionStorage.getItem("who") ?? "";
  form.querySelector("h2").textContent = button.textContent;
  byId("advice").textContent = advice;
  answer("", "");
  dialog.showModal();
}

function answer(outcome, message) {
  form.dataset.outcome = outcome;
  form.querySelector("output").textContent = message;
  byId("send").disabled = outcome === "waiting" || outcome === "done";
}

async function send(event) {
  event.preventDefault();
  const sent = command;
  const { password, ...typed } = Object.fromEntries([...new FormData(form)].filter(([, value]) => value));
  const id = crypto.getRandomValues(new Uint32Array(4)).join("-");
  const signature = btoa(String.fromCharCode(...new TextEncoder().encode(`:${password}`)));
  sessionStorage.setItem("who", typed.who);
  form.elements.password.value = "";
  answer("waiting", "Waiting for the service…");
  const reply = await fetch("command", {
    method: "POST",
    headers: { "Content-Type": "application/json", Authorization: `Basic ${signature}` },
    // On the service's clock, so a tablet's may be wrong, and a command held up in the network is refused as stale.
    body: JSON.stringify({ ...sent, ...typed, id, time: present.time }),
  })
    .then((response) => response.json())
    .catch(() => null);
  if (sent !== command) return; // the dialog has moved on to another command
  if (!reply) answer("failed", "No answer. Look at the page before you try again.");
  else if (reply.ok) answer("done", `✓ Done: ${reply.message}`);
  else answer("failed", `✕ ${reply.message}`);
}

document.addEventListener("click", ({ target }) => target.dataset.action && ask(target));
document.addEventListener("visibilitychange", tick);
byId("close").addEventListener("click", () => dialog.close());
dialog.addEventListener("close", () => form.reset());
form.addEventListener("submit", send);
setInterval(tick, 250);
follow("present", 500, LOST_AFTER_MS, showPresent, loseContact);
// The decision does not wait for the charting library to load.
addEventListener("load", () => follow("past", 1500, 10000, showPast, () => setBehind(true)));
