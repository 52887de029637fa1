
// The page. It follows the generator's module, in one script.

const element = (id) => document.getElementById(id);
const data = JSON.parse(element("data").textContent);
const generator = await load(Uint8Array.from(atob(data.wasm), (char) => char.charCodeAt(0)));
const { width, height, moves, metrics } = generator.about;
const sheet = Object.assign(new Image(), { src: `data:image/png;base64,${data.sheet}` });
await sheet.decode();

const SLICE_MILLISECONDS = 10;
const LEAST_CELL_PIXELS = 16; // a larger level scrolls with the player
const KEY_NAMES = { arrowleft: "left", arrowright: "right", arrowup: "up", arrowdown: "down", " ": "space" };
const ARROWS = { left: "←", up: "↑", down: "↓", right: "→" };
const AROUND = [[0, -1], [1, -1], [1, 0], [1, 1], [0, 1], [-1, 1], [-1, 0], [-1, -1]];
const letters = new Map(moves.map(({ name, letter }) => [name, letter]));
const buttons = new Map();
const fields = new Map();
const held = new Set(); // the names of moves
const say = (text) => (element("status").textContent = text);
const pressed = []; // since the last tick
let job, play, rests, isRunning, isSolving, isResting;

// Making a level

async function make() {
  const seed = element("seed").value.trim();
  const targets = [...fields].map(([name, { input }]) => [name, input.value.trim()]).filter(([, text]) => text);
  try {
    const own = (job = generator.start(/^\d+$/.test(seed) ? BigInt(seed) : seed, new Map(targets)));
    history.replaceState(null, "", `#${new URLSearchParams([["seed", seed], ...targets.map(([name, text]) => [`target.${name}`, text])])}`);
    element("link").value = location.href;
    isRunning = isSolving = false;
    say("Making a level…");
    let level = null;
    while (!level) {
      await new Promise((resume) => setTimeout(resume));
      if (job !== own) return;
      for (const end = performance.now() + SLICE_MILLISECONDS; !level && performance.now() < end; ) level = own.work();
    }
    for (const [name, { value }] of fields) value.textContent = +level.metrics[name].toFixed(3);
    element("level").dataset.rows = level.rows.join("\n");
    play = generator.play(level.rows);
    play.best = level.solution?.length;
    takeBack(0);
    element("level").focus({ preventScroll: true });
  } catch (error) {
    report(error);
  }
}

function report(error) {
  if (!(error instanceof GeneratorError)) throw error;
  isRunning = isSolving = false;
  say(`${error.message[0].toUpperCase()}${error.message.slice(1)}.`);
}

function makeAnother() {
  element("seed").value = Math.floor(Math.random() * 1e6);
  make();
}

function followLink() {
  const given = new URLSearchParams(location.hash.slice(1));
  for (const [name, { input }] of fields) input.value = given.get(`target.${name}`) ?? "";
  element("seed").value = given.get("seed") ?? "";
  (given.has("seed") ? make : makeAnother)();
}

// Drawing

function draw() {
  const { pixels, looks } = data;
  const pen = element("level").getContext("2d");
  const cells = Array.from({ length: height }, (_, y) => Array.from({ length: width }, (_, x) => play.shown(x, y)));
  const within = (at, count) => Math.max(0, Math.min(count - 1, at));
  const has = (x, y, look) => cells[within(y, height)][within(x, width)].includes(look);
  const columns = sheet.width / pixels;
  const stamp = (index, x, y) =>
    pen.drawImage(sheet, (index % columns) * pixels, Math.floor(index / columns) * pixels, pixels, pixels, x * pixels, y * pixels, pixels, pixels);
  cells.forEach((row, y) => row.forEach((cell, x) => {
    stamp(0, x, y);
    for (const look of cell) {
      const open = AROUND.map(([dx, dy]) => !has(x + dx, y + dy, look));
      let shape = open.reduce((bits, is, bit) => bits | ((is || (bit % 2 && (open[bit - 1] || open[(bit + 1) % 8]))) << bit), 0);
      if (looks[look].inPairs) shape = (shape & 1) | ((x - row.findLastIndex((_, at) => at < x && !has(at, y, look))) % 2 ? 0 : 4);
      const picture = looks[look].shapes[shape & looks[look].edges];
      if (picture) stamp(picture, x, y);
    }
  }));
  const [view, side] = [element("view"), element("level").clientWidth / width];
  view.scrollTo((play.x + 0.5) * side - view.clientWidth / 2, (play.y + 0.5) * side - view.clientHeight / 2);
  const count = `${play.moves.length} ${play.moves.length === 1 ? "move" : "moves"}`;
  const best = play.best ? `; the best is ${play.best}` : "";
  const health = play.health === null ? "" : `Health ${play.health}; `;
  say({ playing: health + count + best, won: `Won in ${count}${best}!`, lost: "You died. Undo, or restart." }[play.outcome]);
  Object.assign(element("level").dataset, { outcome: play.outcome, moves: play.moves });
  for (const button of buttons.values()) button.classList.remove("hinted");
}

// Playing

function step(name) {
  if (play?.outcome !== "playing") return;
  const before = play.moves.length;
  if (data.runsOn && (isResting || name !== "wait")) rests.push(before);
  play.move(letters.get(name));
  isResting = name === "wait" && !play.hasChanged;
  if (!play.hasChanged && rests.at(-1) === before) rests.pop();
  if (play.hasChanged) draw();
}

function takeBack(count) {
  play?.undo(count);
  rests = (rests ?? []).filter((at) => at < play?.moves.length);
  isRunning = isSolving = false; // time waits for the next key
  isResting = true;
  pressed.length = 0;
  if (play) draw();
}

// Where time runs on, it goes back to before the last key, or the same fall would follow.
const undo = () => takeBack(data.runsOn && play ? play.moves.length - (rests.at(-1) ?? 0) : 1);
const restart = () => takeBack(Infinity);

function press(name) {
  isSolving = false;
  held.add(name);
  if (!data.runsOn || buttons.get(name).classList.contains("hinted")) return step(name), held.clear();
  pressed.push(name);
  isRunning = true;
}

function tick() {
  const next = isSolving && hint();
  isSolving = Boolean(next);
  if (next) step(next);
  if (!isRunning) return;
  const steering = (name) => (data.holdsJump || !letters.has("jump right") ? name : name.replace(/^jump\b ?/, ""));
  const down = [...[...held].map(steering), ...pressed].filter(Boolean);
  const isWay = (name) => name === "left" || name === "right";
  const way = down.findLast(isWay);
  const leap = down.includes("jump") && letters.has("jump right") && (way ? `jump ${way}` : "jump");
  step(leap || pressed.findLast((name) => !isWay(name)) || way || down.at(-1) || "wait");
  pressed.length = 0;
}

function hint() {
  if (play?.outcome !== "playing") return null;
  isRunning = false;
  const letter = play.hint();
  const name = moves.find((move) => move.letter === letter)?.name;
  say(name ? `Hint: ${name}` : "There is no win from here. Undo, or restart.");
  buttons.get(name)?.classList.add("hinted");
  return name;
}

const guarded = (action) => (event) => {
  try {
    action(event);
  } catch (error) {
    report(error);
  }
};

function moveOf(event) {
  const key = KEY_NAMES[event.key.toLowerCase()] ?? event.key.toLowerCase();
  return [key, moves.find(({ name }) => data.keys[name].split(" ").includes(key))?.name];
}

function onKey(event) {
  const [key, name] = moveOf(event);
  const isForControl = event.target.matches("input") || (event.target.matches("button, summary") && key === "space");
  if (isForControl || event.ctrlKey || event.metaKey || event.altKey) return;
  const action = name ? () => (data.runsOn && event.repeat) || press(name) : { z: undo, u: undo, backspace: undo, r: restart, "?": hint }[key];
  if (action) event.preventDefault(), action();
}

function onSwipe(from) {
  element("level").onpointerup = guarded((to) => {
    const [dx, dy] = [to.clientX - from.clientX, to.clientY - from.clientY];
    const name = Math.abs(dx) > Math.abs(dy) ? (dx < 0 ? "left" : "right") : dy < 0 ? (letters.has("up") ? "up" : "jump") : "down";
    if (Math.hypot(dx, dy) > 20 && letters.has(name)) press(name), held.delete(name);
  });
}

// The controls. A game's names are only ever set as text.

const added = (parent, tag, properties) => parent.appendChild(Object.assign(document.createElement(tag), properties));
const order = (name) => (Object.keys(ARROWS).indexOf(name) + 5) % 5;
for (const { name } of [...moves].sort((one, other) => order(one.name) - order(other.name))) {
  const isArrow = Object.hasOwn(ARROWS, name);
  const button = added(element("moves"), "button", { textContent: isArrow ? ARROWS[name] : `${name} `, ariaLabel: name });
  if (!isArrow) added(button, "small", { textContent: data.keys[name].split(" ")[0] });
  button.onpointerdown = guarded((event) => (event.preventDefault(), press(name)));
  button.onpointerup = button.onpointerleave = button.onpointercancel = () => held.delete(name);
  button.onclick = guarded((event) => event.detail || (press(name), held.delete(name))); // by keyboard
  buttons.set(name, button);
}
for (const { name, target } of metrics) {
  const row = added(element("targets"), "tr");
  added(row, "td", { textContent: name });
  const input = added(added(row, "td"), "input", { placeholder: target ?? "any", ariaLabel: name });
  fields.set(name, { input, value: added(row, "td") });
}
Object.assign(element("level"), { width: width * data.pixels, height: height * data.pixels, onpointerdown: onSwipe });
element("level").style.width = `max(${LEAST_CELL_PIXELS * width}px, min(100%, ${(55 * width) / height}vh))`;
element("request").onsubmit = (event) => (event.preventDefault(), make());
element("another").onclick = makeAnother;
element("share").onclick = () => {
  Object.assign(element("link"), { hidden: false }).select();
  navigator.clipboard?.writeText(location.href).then(() => say("The link is copied."), () => {});
};
for (const [id, action] of Object.entries({ hint, undo, restart, solve: () => (isSolving = true) })) {
  element(id).onclick = guarded(() => (action(), element("level").focus({ preventScroll: true })));
}
element("hint").hidden = element("solve").hidden = !generator.about.hasWin;
addEventListener("keydown", guarded(onKey));
addEventListener("keyup", (event) => held.delete(moveOf(event)[1]));
addEventListener("blur", () => held.clear());
addEventListener("hashchange", followLink);
setInterval(guarded(tick), 1000 * data.moveSeconds);
followLink();
