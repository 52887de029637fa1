/* drive COUNT METRIC LOW: prints the level and solution of each seed, and tries all the rest. */
#include <assert.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "game_levels.h"

int main(int count, char **given) {
    assert(game_work(1) == GAME_NOT_STARTED && game_move(0) == GAME_NOT_STARTED);
    assert(game_check(NULL, 0) == GAME_BAD_SIZE && game_check("\xff\n", 0) == GAME_BAD_TILE);
    assert(game_set_target(NULL, 0, 1) == GAME_BAD_METRIC && !*game_rows());
    assert(game_set_target(given[2], NAN, 1) == GAME_BAD_TARGET && isnan(game_metric("none")));
    assert(game_generate(0, -1) == GAME_BAD_COUNT && game_generate(0, 1) == GAME_GAVE_UP);
    assert(game_shown(-1, 1 << 30, 9) == -1 && *game_error(GAME_GAVE_UP));
    assert(game_set_target(given[2], atof(given[3]), INFINITY) == 0);
    for (int seed = 0; seed < atoi(given[1]); seed++) {
        assert(game_generate(seed, 0) == GAME_DONE && game_metric(given[2]) >= atof(given[3]));
        printf("%s%s\n", game_rows(), game_solution());
        assert(game_check(game_rows(), 0) == GAME_PLAYABLE);
        assert(!strcmp(game_checked_solution(), game_solution()));
    }
    char untidy[20000] = "\xef\xbb\xbf", *to = untidy + 3;
    for (const char *at = game_rows(); *at; at++) to += sprintf(to, *at == '\n' ? " \t\r%c" : "%c", *at);
    assert(game_check(untidy, 0) == GAME_PLAYABLE);
    untidy[4] = ' ';
    assert(game_check(untidy, 0) == GAME_BAD_TILE);
    size_t moves = 0;
    for (int outcome = game_play(game_rows()); outcome != GAME_WON; moves++)
        assert((outcome = game_move(game_hint(0))) >= 0);
    assert(moves == strlen(game_solution()) && game_move(0) == GAME_HAS_ENDED);
    return 0;
}
