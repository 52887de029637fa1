/* The functions of levels.h. They turn text into the desk's arrays, and call the loop's kernels. */
#if defined(_WIN32)
#define GAME_API __declspec(dllexport)
#else
#define GAME_API __attribute__((visibility("default")))
#endif
#include "levels.h"
#include "frozen.h" /* the game's names and sizes, the places of the desk, and `packed` */

#define COUNT(array) (int)(sizeof array / sizeof *array)
#define DESK(type, name) ((type *)(memory + AT_##name))
#define NOTE(name) DESK(int64_t, notes)[name]
#define NAN __builtin_nan("")
/* A kernel returns whether it has raised an error, and writes its result through a pointer. */
#define KERNEL(name, ...) (wake(), ended(entry_##name(&result, &error, ##__VA_ARGS__)))

int entry_start(int64_t *, void **, int64_t, int64_t), entry_work(int64_t *, void **);
int entry_check(int64_t *, void **, int64_t, int64_t, int64_t);
int entry_play(int64_t *, void **, int64_t, int64_t);
int entry_move(int64_t *, void **, int64_t), entry_hint(int64_t *, void **, int64_t);
void link_tables(void), release_all(void);

_Alignas(64) unsigned char memory[MEMORY_SIZE];
static int64_t result;
static void *error;
static int has_level, is_checked, played_width, played_height;
static char rows_text[(4 * WIDTH + 1) * HEIGHT + 1], solution[2][4 * MOST_MOVES + 1];

/* Fills the memory, the first time. `packed` has a count of zeros, a count of bytes, and those. */
static void wake(void) {
    static int is_awake;
    if (is_awake) return;
    unsigned char *to = memory;
    for (const unsigned char *at = packed; at < packed + sizeof packed - 1;) {
        uint32_t counts[2] = {0, 0};
        for (int i = 0; i < 2; i++)
            do counts[i] = counts[i] << 7 | (*at & 127); while (*at++ & 128);
        for (to += counts[0]; counts[1]--;) *to++ = *at++;
    }
    link_tables();
    is_awake = 1;
}

static int ended(int status) {
    release_all();
    return status ? GAME_RULES_FAILED : (int)result;
}

/* Returns the length of `word` if `text` begins with it, or 0. */
static int begins(const char *text, const char *word) {
    int length = 0;
    while (word[length] && text[length] == word[length]) length++;
    return word[length] ? 0 : length;
}

static char *append(char *to, const char *word) {
    while ((*to = *word++)) to++;
    return to;
}

static int metric_named(const char *name) {
    for (int i = 0, length; name && i < COUNT(metrics); i++)
        if ((length = begins(name, metrics[i])) && !name[length]) return i;
    return -1;
}

/* A letter of the other case will do if it is no tile. */
static int read_tile(const char **text) {
    char other[2] = {(**text | 32) >= 'a' && (**text | 32) <= 'z' ? **text ^ 32 : 0, 0};
    for (int i = 0, length; i < 2 * COUNT(tiles); i++)
        if ((length = begins(i < COUNT(tiles) ? *text : other, tiles[i % COUNT(tiles)])))
            return *text += length, i % COUNT(tiles);
    return GAME_BAD_TILE;
}

static int ends_row(char c) { return !c || c == '\n' || c == '\r'; }

static int read_rows(const char *text, int *width, int *height) {
    int cells = *width = *height = 0;
    wake();
    if (text) text += begins(text, "\xef\xbb\xbf"); /* a byte order mark */
    while (text && *text) {
        int before = cells;
        while (!ends_row(*text)) {
            int tile = read_tile(&text);
            while (tile < 0 && (*text == ' ' || *text == '\t')) text++;
            if (tile < 0 && ends_row(*text)) break;
            if (tile < 0 || cells == MOST_CELLS) return tile < 0 ? tile : GAME_BAD_SIZE;
            DESK(uint8_t, given)[cells++] = tile;
        }
        if (cells > before && ++*height == 1) *width = cells;
        if (cells != *width * *height) return GAME_BAD_SIZE;
        text += *text != 0;
    }
    return cells ? 0 : GAME_BAD_SIZE;
}

static const char *spelt(char *text, const uint8_t *moves, int64_t count) {
    char *to = append(text, "");
    for (int64_t i = 0; i < count; i++) to = append(to, letters[moves[i]]);
    return text;
}

const char *game_error(int code) {
    switch (code) {
    case GAME_NO_WIN: return "there is no win from here";
    case GAME_CAPPED: return "the search reached its cap";
    case GAME_GAVE_UP: return "no level was found in so many steps: widen the targets, or allow more";
    case GAME_BAD_SIZE: return "a level needs rows of one length, of 1 to 1,024 cells, and at most 16,384 cells";
    case GAME_BAD_TILE: return "the level has a character that is no tile of this game";
    case GAME_BAD_MOVE: return "that is no move of this game";
    case GAME_BAD_TARGET: return "a target is a range from low to high, of numbers that its metric can have";
    case GAME_BAD_COUNT: return "a count of steps or states cannot be below 0";
    case GAME_IMPOSSIBLE: return "no level can meet these targets";
    case GAME_NOT_STARTED: return "nothing has been started";
    case GAME_NO_START: return "the level has no place to begin";
    case GAME_HAS_ENDED: return "the play has ended";
    case GAME_RULES_FAILED: return "the game's rules failed on this level, or memory ran out";
    case GAME_BAD_METRIC: return "that is no metric of this game";
    }
    return "";
}

const char *game_about(void) { return about; }
const char *game_metric_name(int i) { return i >= 0 && i < COUNT(metrics) ? metrics[i] : 0; }
const char *game_move_letter(int move) { return move >= 0 && move < MOVES ? letters[move] : 0; }

int game_set_target(const char *metric, double low, double high) {
    int index = metric_named(metric);
    if (index < 0 || !(low <= high)) return index < 0 ? GAME_BAD_METRIC : GAME_BAD_TARGET;
    wake();
    DESK(double, targets)[2 * index] = low, DESK(double, targets)[2 * index + 1] = high;
    return 0;
}

void game_clear_targets(void) {
    wake();
    for (int i = 0; i < 2 * COUNT(metrics); i++) DESK(double, targets)[i] = NAN;
}

int game_start(uint64_t seed, int most_steps) {
    has_level = 0;
    return KERNEL(start, seed, most_steps ? most_steps : MOST_STEPS);
}

int game_work(int steps) {
    int code = steps < 0 ? GAME_BAD_COUNT : has_level;
    while (steps-- > 0 && code == GAME_WORKING) code = KERNEL(work);
    has_level |= code == GAME_DONE;
    return code;
}

int game_generate(uint64_t seed, int most_steps) {
    int code = game_start(seed, most_steps);
    return code < 0 ? code : game_work(INT32_MAX);
}

const char *game_rows(void) {
    char *to = append(rows_text, "");
    for (int cell = 0; has_level && cell < WIDTH * HEIGHT; cell++)
        to = append(append(to, tiles[DESK(uint8_t, level)[cell]]), (cell + 1) % WIDTH ? "" : "\n");
    return rows_text;
}

const char *game_solution(void) {
    return spelt(solution[0], DESK(uint8_t, level_moves), has_level * NOTE(LEVEL_MOVES));
}

double game_metric(const char *name) {
    int index = metric_named(name);
    return has_level && index >= 0 ? DESK(double, level_values)[index] : NAN;
}

int game_steps(void) { return NOTE(STEPS); }

int game_room(int index, int part) {
    if (!has_level || index < 0 || index >= MOST_ROOMS || part < 0 || part > 3) return -1;
    for (int i = 0; i <= index; i++)
        if (DESK(int64_t, rooms)[4 * i] < 0) return -1;
    return DESK(int64_t, rooms)[4 * index + part];
}

int game_check(const char *rows, int cap) {
    int width, height, code = read_rows(rows, &width, &height);
    code = code ? code : KERNEL(check, width, height, cap);
    is_checked = code >= 0;
    return code;
}

const char *game_checked_solution(void) {
    return spelt(solution[1], DESK(uint8_t, checked_moves), is_checked * NOTE(CHECKED_MOVES));
}

double game_checked_metric(const char *name) {
    int index = metric_named(name);
    return is_checked && index >= 0 ? DESK(double, checked_values)[index] : NAN;
}

int game_play(const char *rows) {
    int fault = read_rows(rows, &played_width, &played_height);
    if (fault) played_width = played_height = 0; /* which ends the play before it */
    int code = KERNEL(play, played_width, played_height);
    played_width *= code >= 0;
    return fault ? fault : code;
}

int game_move(int move) { return KERNEL(move, move); }
int game_hint(int cap) { return KERNEL(hint, cap); }
int game_player_x(void) { return NOTE(PLAYER_X); }
int game_player_y(void) { return NOTE(PLAYER_Y); }
int game_player_health(void) { return NOTE(HEALTH); }
int game_has_changed(void) { return NOTE(CHANGED); }

int game_shown(int x, int y, int layer) {
    if (x < 0 || x >= played_width || y < 0 || y >= played_height) return -1;
    if (layer < 0 || layer >= LAYERS) return -1;
    return DESK(int32_t, picture)[(layer * played_height + y) * played_width + x];
}

#if defined(__wasm__)
/* JavaScript has no memory of its own in which to pass text. */
static char passed[6 * MOST_CELLS];
GAME_API char *game_text(void) { return passed; }
GAME_API int game_text_size(void) { return sizeof passed; }
#endif
