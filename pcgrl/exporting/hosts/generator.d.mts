/** 40, "40..60", "40..", or two ends, where null leaves one open. */
export type Range = number | string | readonly [number | null, number | null];
/** Ranges by the metric's name, in place of those that were exported. */
export type Targets = Readonly<Record<string, Range>>;
/** A list of rows, or a text with one on each line. */
export type Rows = readonly string[] | string;
export type Outcome = "playing" | "won" | "lost";

export interface Level {
  rows: string[];
  /** The letters of a shortest win. It is null in a game that has no win. */
  solution: string | null;
  metrics: Record<string, number>;
  /** The work that it took. */
  steps: number;
  /**
   * With `--rooms`: each room's index in `about.rooms`, its top left cell, and how it is turned:
   * its quarter turns clockwise, plus 4 if it was first mirrored from left to right.
   */
  rooms?: { room: number; x: number; y: number; turn: number }[];
}

export interface Check {
  /** It is unknown where a search has reached its cap. */
  verdict: "playable" | "unplayable" | "unknown";
  solution: string | null;
  metrics: Record<string, number>;
  /** Whether only perfect timing wins. The solution then has a letter for each frame. */
  needsExactTiming: boolean;
}

export interface Job {
  /** Takes so many steps, of about a millisecond, or with physics several. Returns null until it is done. */
  work(steps?: number): Level | null;
}

export interface Play {
  readonly outcome: Outcome;
  readonly x: number;
  readonly y: number;
  /** It is null in a game without health. */
  readonly health: number | null;
  /** The letters of the moves that have changed anything. */
  readonly moves: string;
  /** Whether the last move did. */
  readonly hasChanged?: boolean;
  move(letter: string): Outcome;
  undo(count?: number): void;
  /** Returns the next move of a shortest win, or null if there is none. Past `cap`, it throws. */
  hint(options?: { cap?: number }): string | null;
  /** Returns what is on a cell now, lowest first, as indexes of `about.looks`. */
  shown(x: number, y: number): number[];
}

export interface About {
  version: number;
  game: string;
  width: number;
  height: number;
  hasWin: boolean;
  mostSteps: number;
  tiles: { name: string; char: string }[];
  /** The names of the tiles, and then of what else a play can show. */
  looks: string[];
  moves: { name: string; letter: string }[];
  /** A metric that is not in the goal has no target. */
  metrics: { name: string; target: string | null }[];
  rooms: string[];
}

export interface Generator {
  readonly about: About;
  readonly memoryBytes: number;
  /** Returns the level of a seed. It throws "gave_up" after `mostSteps`, or `about.mostSteps`. */
  generate(seed: number | bigint, targets?: Targets, options?: { mostSteps?: number }): Level;
  /** Begins the same level, to be made in slices. That ends any earlier job. */
  start(seed: number | bigint, targets?: Targets, options?: { mostSteps?: number }): Job;
  /** Judges a level of any size. A search stops at about `cap` states. */
  check(rows: Rows, options?: { cap?: number }): Check;
  play(rows: Rows): Play;
}

/** All that a generator throws. It can go on afterwards. */
export class GeneratorError extends Error {
  readonly code:
    | "bad_seed" | "bad_metric" | "bad_target" | "bad_count" | "bad_size" | "bad_tile" | "bad_move"
    | "impossible" | "gave_up" | "capped" | "not_started" | "no_start" | "has_ended" | "rules_failed";
}

/** Loads the .wasm file that lies beside this module, or else the one that is given. */
export function load(source?: URL | string | ArrayBuffer | Uint8Array): Promise<Generator>;
