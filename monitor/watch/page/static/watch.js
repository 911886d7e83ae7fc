"use strict";

const ASK_EVERY_MS = 1000;
const LOST_AFTER_MS = 4000;
const banner = document.getElementById("lost");

let shown = "";
let heardAt = Date.now();

// Judged by the time since the last good answer, which also catches a phone that wakes with an old page on its screen.
function tick() {
  document.getElementById("clock").textContent = new Date().toLocaleTimeString();
  const silent = Math.abs(Date.now() - heardAt) > LOST_AFTER_MS;
  if (silent && banner.textContent !== banner.dataset.words) banner.textContent = banner.dataset.words;
  document.body.classList.toggle("lost", silent || !shown);
}

async function follow() {
  const answer = await fetch("present", { signal: AbortSignal.timeout(LOST_AFTER_MS) })
    .then((response) => response.json())
    .catch(() => null);
  if (answer?.fresh) {
    heardAt = Date.now();
    if (answer.html !== shown) document.querySelector("main").innerHTML = shown = answer.html;
    tick();
  }
  setTimeout(follow, ASK_EVERY_MS);
}

document.addEventListener("visibilitychange", tick);
setInterval(tick, 250);
follow();
