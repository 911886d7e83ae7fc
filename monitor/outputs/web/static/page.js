import { takeCommands } from "./commands.js";
import { redraw } from "./redraw.js";
import { sound, soundLost } from "./sound.js";

const LOST_AFTER_MS = 2500;
const LONGEST_PRESS_MS = 2000;
const byId = (id) => document.getElementById(id);
const whyLost = byId("why-lost");
const drawn = new Map();

let present = {};
let heardAt = 0;
let pressedAt = 0;

// Nothing moves under a finger, or its press would land on something else. The banner never waits.
function showParts(parts) {
  const isPressed = Date.now() - pressedAt < LONGEST_PRESS_MS;
  for (const [id, html] of Object.entries(parts)) if (id === "banner" || !isPressed) redraw(byId(id), html);
}

function setLost(why) {
  document.body.classList.toggle("lost", Boolean(why));
  document.querySelector("main").inert = Boolean(why);
  if (whyLost.textContent !== why) whyLost.textContent = why;
  if (why) soundLost();
}

function loseContact() {
  if (heardAt) setLost(whyLost.dataset.silent.replace("%", new Date(heardAt).toLocaleTimeString()));
}

function showPresent(answer) {
  present = answer;
  heardAt = Date.now();
  showParts(answer.parts);
  setLost(answer.fresh ? "" : whyLost.dataset.stalled);
  if (answer.fresh) sound(answer.sounds);
}

const setBehind = (behind) => document.body.classList.toggle("behind", behind);

function showPast(answer) {
  setBehind(false);
  showParts(answer.parts);
  for (const [id, figure] of Object.entries(answer.figures)) {
    const text = JSON.stringify(figure);
    figure.layout.dragmode = false; // a wall display left zoomed in would hide the newest scans
    if (drawn.get(id) !== text) drawChart(byId(id), figure);
    drawn.set(id, text);
  }
}

async function follow(path, everyMs, patienceMs, show, fail) {
  for (;;) {
    try {
      const response = await fetch(`${path}?lang=${document.documentElement.lang}`, { signal: AbortSignal.timeout(patienceMs) });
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
  if (Math.abs(Date.now() - heardAt) > LOST_AFTER_MS) loseContact();
}

document.addEventListener("pointerdown", () => (pressedAt = Date.now()));
for (const release of ["click", "pointercancel"]) document.addEventListener(release, () => (pressedAt = 0));
document.addEventListener("visibilitychange", tick);
takeCommands(() => present);
setInterval(tick, 250);
follow("present", 500, LOST_AFTER_MS, showPresent, loseContact);
// The decision does not wait for the charting library to load.
addEventListener("load", () => follow("past", 1500, 10000, showPast, () => setBehind(true)));
