/* Makes levels that are proven playable, checks levels, and plays them. Written by pcgrl.
 *
 * The library is one generator: call it from one thread at a time. A level may be checked or played
 * while another is being made. Text is UTF-8, and a level is its rows with a line break after each.
 * A result's text stays as it is until the next call that makes a result of its kind. A function
 * that returns an int returns an error, which is below 0, for any input that it cannot take.
 */
#ifndef GAME_LEVELS_H
#define GAME_LEVELS_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#ifndef GAME_API
#define GAME_API
#endif

enum { GAME_WORKING, GAME_DONE };
enum { GAME_PLAYABLE, GAME_UNPLAYABLE, GAME_UNKNOWN };
enum { GAME_PLAYING, GAME_WON, GAME_LOST };
enum {
    GAME_NO_WIN = -1, GAME_CAPPED = -2, GAME_GAVE_UP = -3, GAME_BAD_SIZE = -10, GAME_BAD_TILE = -11,
    GAME_BAD_MOVE = -12, GAME_BAD_TARGET = -13, GAME_BAD_COUNT = -14, GAME_IMPOSSIBLE = -15,
    GAME_NOT_STARTED = -16, GAME_NO_START = -17, GAME_HAS_ENDED = -18, GAME_RULES_FAILED = -19,
    GAME_BAD_METRIC = -20
};

/* Returns a sentence about an error. */
GAME_API const char *game_error(int code);
/* Returns JSON with the game's name, the levels' size, and its tiles, moves, metrics and rooms. */
GAME_API const char *game_about(void);
/* These return NULL past the last one. */
GAME_API const char *game_metric_name(int index);
GAME_API const char *game_move_letter(int move);

/* Sets a metric's range for the levels that are started from now on. An end may be infinite. */
GAME_API int game_set_target(const char *metric, double low, double high);
/* Goes back to the targets that were exported. */
GAME_API void game_clear_targets(void);

/* Makes the level of a seed, and returns DONE. It gives up after `most_steps`, or with 0 after
 * "mostSteps" in `about`. A step is counted work: about a millisecond, or with physics several. */
GAME_API int game_generate(uint64_t seed, int most_steps);
/* Do the same in slices, which change nothing in the level. Both return WORKING until it is DONE. */
GAME_API int game_start(uint64_t seed, int most_steps);
GAME_API int game_work(int steps);
/* The level that is DONE. Without one, text is empty and a metric is NaN. */
GAME_API const char *game_rows(void);
GAME_API const char *game_solution(void);
GAME_API double game_metric(const char *name);
GAME_API int game_steps(void);
/* Returns, of one of the level's rooms: with `part` 0 which room it is, with 1 and 2 its x and y,
 * and with 3 its quarter turns clockwise, plus 4 if it was first mirrored. Past the last, it is -1. */
GAME_API int game_room(int index, int part);

/* Returns the verdict on any level. A search stops at about `cap` states, and the verdict is then
 * UNKNOWN. With 0 it goes as far as `pcgrl check` does. */
GAME_API int game_check(const char *rows, int cap);
GAME_API const char *game_checked_solution(void);
GAME_API double game_checked_metric(const char *name);

/* Begin a play of any level, and make a move. Both return PLAYING, WON or LOST. */
GAME_API int game_play(const char *rows);
GAME_API int game_move(int move);
/* Returns the next move of a shortest win from where the play stands; or NO_WIN, or CAPPED. */
GAME_API int game_hint(int cap);
GAME_API int game_player_x(void);
GAME_API int game_player_y(void);
GAME_API int game_player_health(void); /* -1 in a game without health */
/* Returns whether the last move has changed anything. */
GAME_API int game_has_changed(void);
/* Returns what is on a cell now, from layer 0 upward, as an index of "looks" in `about`; or -1. */
GAME_API int game_shown(int x, int y, int layer);

#ifdef __cplusplus
}
#endif
#endif
