// Makes levels that are proven playable, checks levels, and plays them. Written by pcgrl.

const VERSION = 1;
const VERDICTS = ["playable", "unplayable", "unknown"];
const OUTCOMES = ["playing", "won", "lost"];
const CODES = {
  "-1": "no_win", "-2": "capped", "-3": "gave_up", "-10": "bad_size", "-11": "bad_tile",
  "-12": "bad_move", "-13": "bad_target", "-14": "bad_count", "-15": "impossible",
  "-16": "not_started", "-17": "no_start", "-18": "has_ended", "-19": "rules_failed",
  "-20": "bad_metric",
};
const MOST_COUNT = 2 ** 31 - 1;

export class GeneratorError extends Error {
  constructor(code, message) {
    super(message);
    this.name = "GeneratorError";
    this.code = code;
  }
}

export async function load(source = new URL("./WASM_FILE", import.meta.url)) {
  if (source instanceof URL && source.protocol === "file:") {
    const files = "node:fs/promises"; // not a literal, or a bundler would look for it
    source = await (await import(/* webpackIgnore: true */ /* @vite-ignore */ files)).readFile(source);
  } else if (source instanceof URL || typeof source === "string") {
    const response = await fetch(source);
    if (!response.ok) throw new Error(`${source} could not be loaded: ${response.status}`);
    source = await response.arrayBuffer();
  }
  return new Generator((await WebAssembly.instantiate(source)).instance.exports);
}

// The functions of the C header, with text in and out, and errors thrown.
class Library {
  constructor(wasm) {
    this.wasm = wasm;
    this.job = this.play = null; // those whose state the module holds
  }

  call(name, ...given) {
    return this.wasm[`game_${name}`](...given.map((each) => this.#passed(each)));
  }

  checked(name, ...given) {
    const code = this.call(name, ...given);
    if (code < 0) throw this.error(code);
    return code;
  }

  error(code) {
    return new GeneratorError(CODES[code], this.text("error", code));
  }

  text(name, ...given) {
    const at = this.call(name, ...given);
    const bytes = new Uint8Array(this.wasm.memory.buffer, at);
    return new TextDecoder().decode(bytes.subarray(0, bytes.indexOf(0)));
  }

  #passed(value) {
    if (typeof value !== "string") return value;
    const at = this.wasm.game_text();
    const room = new Uint8Array(this.wasm.memory.buffer, at, this.wasm.game_text_size());
    const { read, written } = new TextEncoder().encodeInto(value, room.subarray(0, -1));
    if (read < value.length || value.includes("\0")) throw this.error(read < value.length ? -10 : -11);
    room[written] = 0;
    return at;
  }
}

class Generator {
  #library;

  constructor(wasm) {
    this.#library = new Library(wasm);
    this.about = JSON.parse(this.#library.text("about"));
    if (this.about.version !== VERSION) {
      throw new Error("this module and its .wasm file are not of the same export");
    }
  }

  get memoryBytes() {
    return this.#library.wasm.memory.buffer.byteLength;
  }

  generate(seed, targets, options) {
    return this.start(seed, targets, options).work(MOST_COUNT);
  }

  start(seed, targets, options) {
    const library = this.#library;
    const given = [seedOf(seed), countOf(options?.mostSteps)];
    const ranges = this.#rangesOf(targets ?? {});
    library.call("clear_targets");
    for (const range of ranges) library.checked("set_target", ...range);
    library.job = null;
    library.checked("start", ...given);
    const job = {
      work: (steps = 1) => {
        if (library.job !== job) throw new GeneratorError("not_started", "a later level was started");
        return library.checked("work", countOf(steps)) ? this.#level() : null;
      },
    };
    return (library.job = job);
  }

  check(rows, options) {
    const library = this.#library;
    const verdict = VERDICTS[library.checked("check", this.#textOf(rows), countOf(options?.cap))];
    const solution = library.text("checked_solution");
    const letters = this.about.moves.map((move) => move.letter);
    return {
      verdict,
      solution: verdict === "playable" && this.about.hasWin ? solution : null,
      metrics: this.#metrics("checked_metric"),
      needsExactTiming: [...solution].some((letter) => !letters.includes(letter)),
    };
  }

  play(rows) {
    return new Play(this.#library, this.about, this.#textOf(rows));
  }

  #level() {
    const library = this.#library;
    const level = {
      rows: library.text("rows").split("\n").slice(0, -1),
      solution: this.about.hasWin ? library.text("solution") : null,
      metrics: this.#metrics("metric"),
      steps: library.call("steps"),
    };
    for (let index = 0; library.call("room", index, 0) >= 0; index++) {
      const [room, x, y, turn] = [0, 1, 2, 3].map((part) => library.call("room", index, part));
      (level.rooms ??= []).push({ room, x, y, turn });
    }
    return level;
  }

  #metrics(from) {
    const values = this.about.metrics.map(({ name }) => [name, this.#library.call(from, name)]);
    return Object.fromEntries(values);
  }

  #rangesOf(targets) {
    if (typeof targets !== "object" || Array.isArray(targets)) {
      throw new GeneratorError("bad_target", 'targets are such as {solution_length: "30..40"}');
    }
    const names = this.about.metrics.map(({ name }) => name);
    return (targets instanceof Map ? [...targets] : Object.entries(targets)).map(([name, range]) => {
      if (!names.includes(name)) {
        throw new GeneratorError("bad_metric", `unknown metric ${String(name)}; there are ${names.join(", ")}`);
      }
      return [name, ...endsOf(name, range)];
    });
  }

  // The module knows only that a level is wrong, so this says where.
  #textOf(rows) {
    const given = typeof rows === "string" ? rows.split(/\r\n?|\n/) : rows;
    if (!Array.isArray(given) || !Array.from(given).every((row) => typeof row === "string")) {
      throw new GeneratorError("bad_size", "a level is a list of rows, or a text with one on each line");
    }
    const known = new Set(this.about.tiles.map((tile) => tile.char));
    const bare = (row) => (known.has(" ") ? row : row.trimEnd()).replace(/^\ufeff/, "");
    const lines = given.map(bare).filter((row) => row);
    if (lines.reduce((sum, row) => sum + row.length, 0) > 2 ** 15) throw this.#library.error(-10);
    lines.forEach((row, y) => {
      [...row].forEach((char, x) => {
        if (![char, char.toLowerCase(), char.toUpperCase()].some((each) => known.has(each))) {
          const place = `row ${y + 1}, column ${x + 1}`;
          throw new GeneratorError("bad_tile", `unknown tile ${JSON.stringify(char)} in ${place}`);
        }
      });
      if ([...row].length !== [...lines[0]].length) {
        throw new GeneratorError("bad_size", `row ${y + 1} is not as long as the first`);
      }
    });
    return lines.join("\n");
  }
}

// A play is its level and its moves, so any number of them can take turns in the module.
class Play {
  #library;
  #letters;
  #rows;
  #moves = [];

  constructor(library, about, rows) {
    [this.#library, this.#rows] = [library, rows];
    this.#letters = about.moves.map((move) => move.letter);
    this.#enter();
  }

  get moves() {
    return this.#moves.map((move) => this.#letters[move]).join("");
  }

  move(letter) {
    const move = this.#letters.indexOf(letter);
    this.#enter();
    this.#library.play = null; // until the move has been made
    this.#note(this.#library.checked("move", move));
    this.hasChanged = Boolean(this.#library.call("has_changed"));
    if (this.hasChanged) this.#moves.push(move);
    return this.outcome;
  }

  undo(count = 1) {
    this.#moves.length = Math.max(0, this.#moves.length - countOf(count));
    this.#library.play = null;
    this.#enter();
  }

  hint(options) {
    this.#enter();
    const move = this.#library.call("hint", countOf(options?.cap));
    if (move < 0 && !["no_win", "has_ended"].includes(CODES[move])) throw this.#library.error(move);
    return this.#letters[move] ?? null;
  }

  shown(x, y) {
    this.#enter();
    const isCell = [x, y].every((each) => Number.isInteger(each) && Math.abs(each) < MOST_COUNT);
    const looks = [0, 1, 2, 3, 4, 5, 6, 7].map((layer) => (isCell ? this.#library.wasm.game_shown(x, y, layer) : -1));
    return looks.filter((look) => look >= 0);
  }

  #enter() {
    if (this.#library.play === this) return;
    this.#library.play = null;
    let outcome = this.#library.checked("play", this.#rows);
    for (const move of this.#moves) outcome = this.#library.checked("move", move);
    this.#note(outcome);
  }

  #note(outcome) {
    this.#library.play = this;
    this.outcome = OUTCOMES[outcome];
    this.x = this.#library.call("player_x");
    this.y = this.#library.call("player_y");
    const health = this.#library.call("player_health");
    this.health = health < 0 ? null : health;
  }
}

function seedOf(seed) {
  if (!(Number.isSafeInteger(seed) || typeof seed === "bigint") || seed < 0 || seed >= 2n ** 64n) {
    throw new GeneratorError("bad_seed", "a seed is a whole number, from 0 up");
  }
  return BigInt(seed);
}

function countOf(count = 0) {
  if (!(Number.isInteger(count) || count === Infinity) || count < 0) {
    throw new GeneratorError("bad_count", "a count is a whole number, from 0 up");
  }
  return Math.min(count, MOST_COUNT);
}

function endsOf(name, range) {
  let ends = typeof range === "number" ? [range, range] : range;
  if (typeof range === "string" && /^(-?\d+(\.\d+)?)?(\.\.(-?\d+(\.\d+)?)?)?$/.test(range.replaceAll(" ", ""))) {
    const parts = range.replaceAll(" ", "").split("..").map((end) => (end ? Number(end) : null));
    ends = range.trim() && [parts[0], parts.at(-1)];
  }
  const isPair = Array.isArray(ends) && ends.length === 2;
  const [low, high] = isPair ? [ends[0] ?? -Infinity, ends[1] ?? Infinity] : [];
  if (typeof low !== "number" || typeof high !== "number" || !(low <= high)) {
    throw new GeneratorError("bad_target", `${name} needs a range, such as 40, "40..60" or [40, null]`);
  }
  return [low, high];
}
