// Plays the frames that the page holds. All times are in milliseconds.

/** @typedef {[start: number, rows: [row: number, markup: string][]]} Frame */

/**
 * @template {Element} T
 * @param {string} id
 * @param {new () => T} kind
 * @returns {T}
 */
function element(id, kind) {
  const found = document.getElementById(id);
  if (!(found instanceof kind)) throw new Error("the page has no " + id);
  return found;
}

/** @returns {Promise<Frame[]>} */
function readFrames() {
  const packed = atob(element("frames", HTMLScriptElement).text);
  const bytes = Uint8Array.from(packed, (byte) => byte.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

/**
 * The position of the last of the rising `starts` that is not after `time`, or -1.
 * @param {number[]} starts
 * @param {number} time
 */
function latest(starts, time) {
  return starts.findLastIndex((start) => start <= time);
}

/** @param {number} time */
function clock(time) {
  const seconds = Math.floor(time / 1000);
  return `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`;
}

const [previous, play, next, again] = ["previous", "play", "next", "again"].map((id) =>
  element(id, HTMLButtonElement),
);
const seek = element("seek", HTMLInputElement);
const words = element("words", HTMLElement);
const position = element("position", HTMLElement);
const steps = Array.from(element("stops", HTMLOListElement).querySelectorAll("li"));
const end = Number(seek.max);

const frames = await readFrames();
const frameStarts = frames.map(([start]) => start);
// A recording of one screen has no steps, so it stops at each frame.
const stops = steps.length > 0 ? steps.map((step) => Number(step.dataset.start)) : frameStarts;

/** Each row's group, all that it ever shows and from when, and which of those it shows now. */
const rows = Array.from(element("screen", SVGSVGElement).children, (group) => ({
  group,
  starts: /** @type {number[]} */ ([]),
  versions: /** @type {string[]} */ ([]),
  shown: -1,
}));
for (const [start, changed] of frames) {
  for (const [row, markup] of changed) {
    rows[row].starts.push(start);
    rows[row].versions.push(markup);
  }
}

let time = 0;
/** Where playing ends. Nothing is playing unless this is later than `time`. */
let goal = 0;
let request = 0;

function draw() {
  for (const row of rows) {
    const version = latest(row.starts, time);
    if (version !== row.shown) {
      row.shown = version;
      // The program escaped all text when it wrote this markup.
      row.group.innerHTML = row.versions[version] ?? "";
    }
  }
  const stop = latest(stops, time);
  const caption = steps[stop]?.textContent ?? "";
  // A screen reader would speak the same words again.
  if (words.textContent !== caption) words.textContent = caption;
  play.textContent = goal > time ? "Pause" : "Play";
  previous.setAttribute("aria-disabled", String(time === 0));
  next.setAttribute("aria-disabled", String(stop === stops.length - 1));
  seek.value = String(time);
  position.textContent = `${clock(time)} / ${clock(end)}`;
  seek.setAttribute("aria-valuetext", position.textContent);
}

/**
 * Goes to one time, and plays until another if that is later.
 * @param {number} from
 * @param {number} until
 */
function go(from, until = from) {
  [time, goal] = [from, until];
  cancelAnimationFrame(request);
  let before = performance.now();
  const tick = () => {
    const now = performance.now();
    // A hidden tab gets no ticks, and should not have played on when it is shown again.
    time = Math.min(goal, time + Math.min(now - before, 250));
    before = now;
    draw();
    if (time < goal) request = requestAnimationFrame(tick);
  };
  draw();
  if (time < goal) request = requestAnimationFrame(tick);
}

/**
 * Plays one step, and waits on its last frame.
 * @param {number} stop
 */
function show(stop) {
  const last = frameStarts[latest(frameStarts, (stops[stop + 1] ?? Infinity) - 1)];
  go(stops[stop], Math.max(stops[stop], last));
}

function goForward() {
  const stop = latest(stops, time) + 1;
  if (stop < stops.length) show(stop);
}

function goBack() {
  const stop = latest(stops, time) - 1;
  if (stop >= 0) show(stop);
  else go(0);
}

function repeat() {
  show(latest(stops, time));
}

function playOrPause() {
  if (goal > time) go(time);
  else go(time < end ? time : 0, end);
}

/** @type {Record<string, (() => void) | undefined>} */
const KEYS = {
  " ": playOrPause,
  ArrowRight: goForward,
  PageDown: goForward,
  ArrowLeft: goBack,
  PageUp: goBack,
  r: repeat,
  R: repeat,
  Home: () => go(0),
  End: () => go(end),
};

previous.addEventListener("click", goBack);
play.addEventListener("click", playOrPause);
next.addEventListener("click", goForward);
again.addEventListener("click", repeat);
seek.addEventListener("input", () => go(Number(seek.value)));
// The keys mean the same whichever control has the focus. Enter still presses a button.
document.addEventListener("keydown", (event) => {
  const act = KEYS[event.key];
  if (!act || event.altKey || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  act();
});
document.addEventListener("keyup", (event) => {
  if (event.key === " ") event.preventDefault();
});

again.hidden = steps.length === 0;
element("trouble", HTMLElement).hidden = true;
element("controls", HTMLElement).hidden = false;
draw();
