// A tune for each kind of news, the most urgent first. Pitches are in hertz.
const TUNES = { alarm: [988, 740, 988, 740, 988, 740], cut: [523, 659, 784, 1047], warning: [659, 659], sample: [880] };
const NOTE_S = 0.2;
const ALARM_EVERY_MS = 10000;

const audio = new AudioContext();
const button = document.getElementById("sound");
let heard = null;
let alarmedAt = 0;
let quietAtS = 0; // tunes that fall together follow each other

// Browsers stay silent until the page has been touched, so the button says when they are.
function showState() {
  const isOn = audio.state === "running";
  button.textContent = isOn ? button.dataset.on : button.dataset.off;
  button.classList.toggle("primary", !isOn);
}

function play(kind) {
  if (audio.state !== "running") return; // the notes would all sound at the first touch
  const startS = Math.max(audio.currentTime, quietAtS);
  quietAtS = startS + (TUNES[kind].length + 2) * NOTE_S;
  TUNES[kind].forEach((frequency, number) => {
    const note = new OscillatorNode(audio, { frequency, type: "triangle" });
    note.connect(audio.destination);
    note.start(startS + number * NOTE_S);
    note.stop(startS + (number + 0.8) * NOTE_S);
  });
  if (kind === "alarm") alarmedAt = Date.now();
}

export function sound(news) {
  const isNew = (kind) => heard && news[kind] !== null && String(news[kind]) !== String(heard[kind]);
  const repeats = news.alarm && Date.now() - alarmedAt > ALARM_EVERY_MS;
  for (const kind of Object.keys(TUNES)) if (isNew(kind) || (kind === "alarm" && repeats)) play(kind);
  heard = news;
}

export const soundLost = () => heard && sound({ ...heard, alarm: "lost" });

audio.addEventListener("statechange", showState);
for (const touch of ["click", "keydown"]) document.addEventListener(touch, () => audio.resume());
button.addEventListener("click", () => audio.resume().then(() => play("sample")));
showState();
